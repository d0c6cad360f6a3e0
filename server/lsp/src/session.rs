//! What the server knows of one editor: its settings, its open files and their projects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

use ferry_engine::Host;
use ferry_engine::view::{LineMap, Place, Spot};
use ferry_model::config::ReviewMode;
use ferry_model::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::document::{self, Document};
use crate::editor::Editor;
use crate::migration::{Migration, no_project, root_of};
use crate::notes::{Code, Mark};
use crate::{from_proto, lock};

/// What a person can set in the editor.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub notifications: bool,
    pub agent: Option<String>,
    pub review: Option<ReviewMode>,
    dim_later_levels: Option<bool>,
    show_uncovered: Option<bool>,
}

impl Settings {
    /// An empty string stands for an unset value, as in editors' settings pages.
    pub(crate) fn parse(value: Value) -> Result<Self> {
        let mut value = from_proto::object(value);
        if let Some(settings) = value.as_object_mut() {
            settings.retain(|_, value| value != "");
        }
        Self::deserialize(value).map_err(|cause| {
            Error::usage(format!("bad settings: {cause}")).hint("docs/protocol.md lists them")
        })
    }

    pub(crate) fn shows(&self, mark: &Mark) -> bool {
        match mark.code {
            Code::LevelInHand { .. } | Code::LaterLevel { .. } => {
                self.dim_later_levels != Some(false)
            }
            Code::Uncovered => self.show_uncovered != Some(false),
            _ => true,
        }
    }
}

/// Everything that outlives one message. No lock here is held across anything slow.
pub(crate) struct Session {
    pub host: Host,
    pub editor: Editor,
    pub settings: Mutex<Settings>,
    pub folders: Mutex<BTreeSet<PathBuf>>,
    pub documents: Mutex<BTreeMap<PathBuf, Arc<Document>>>,
    /// By the real path of their folders.
    migrations: Mutex<BTreeMap<PathBuf, Arc<Migration>>>,
    bell: mpsc::Sender<()>,
}

/// An open document in its project.
pub(crate) struct Filed {
    pub document: Arc<Document>,
    pub migration: Arc<Migration>,
    pub place: Place,
}

impl Session {
    /// `bell` is rung whenever the editor may have to be told something.
    pub(crate) fn new(
        host: Host,
        editor: Editor,
        settings: Settings,
        bell: mpsc::Sender<()>,
    ) -> Self {
        let (folders, documents, migrations) = Default::default();
        Self { host, editor, settings: settings.into(), folders, documents, migrations, bell }
    }

    pub(crate) fn ring(&self) {
        // Nobody listens once the server is on its way out.
        let _ = self.bell.send(());
    }

    pub(crate) fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    pub(crate) fn document(&self, path: &Path) -> Option<Arc<Document>> {
        lock(&self.documents).get(path).cloned()
    }

    /// The project that `path` is in, and what the file is to it.
    pub(crate) fn locate(&self, path: &Path) -> Result<(Arc<Migration>, Place)> {
        let root = root_of(path).ok_or_else(|| no_project(Some(path)))?;
        let place = Place::of(&path.strip_prefix(root).unwrap_or(path).to_string_lossy());
        let real = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let known = lock(&self.migrations).get(&real).cloned();
        if let Some(migration) = known {
            return Ok((migration, place));
        }
        let opened = Arc::new(Migration::open(root, self.host.clone())?);
        self.ring();
        Ok((Arc::clone(lock(&self.migrations).entry(real).or_insert(opened)), place))
    }

    /// `document` in its project, if it is in one.
    pub(crate) fn file(&self, document: Arc<Document>) -> Option<Filed> {
        let (migration, place) = self.locate(&document.path).ok()?;
        Some(Filed { document, migration, place })
    }

    /// The open documents that are in a project.
    pub(crate) fn filed(&self) -> Vec<Filed> {
        let documents: Vec<_> = lock(&self.documents).values().cloned().collect();
        documents.into_iter().filter_map(|document| self.file(document)).collect()
    }

    /// The projects of the workspace's folders and open files, and why any could not be opened.
    pub(crate) fn discover(&self) -> (Vec<Arc<Migration>>, Vec<Error>) {
        let mut paths: Vec<PathBuf> = lock(&self.folders).iter().cloned().collect();
        paths.extend(lock(&self.documents).keys().cloned());
        lock(&self.migrations).retain(|_, migration| !migration.viewer.is_orphaned());
        let (mut found, mut errors) = (Vec::<Arc<Migration>>::new(), Vec::new());
        for root in paths.iter().filter_map(|path| root_of(path)) {
            match self.locate(root) {
                Ok((migration, _)) if found.iter().any(|it| Arc::ptr_eq(it, &migration)) => {}
                Ok((migration, _)) => found.push(migration),
                Err(error) => errors.push(error),
            }
        }
        (found, errors)
    }

    /// The project at `root`, or without one the only project.
    pub(crate) fn migration(&self, root: Option<&Path>) -> Result<Arc<Migration>> {
        if let Some(root) = root {
            return Ok(self.locate(root)?.0);
        }
        match self.discover() {
            (mut found, _) if found.len() == 1 => Ok(found.remove(0)),
            (found, errors) if found.is_empty() => {
                Err(errors.into_iter().next().unwrap_or_else(|| no_project(None)))
            }
            _ => Err(Error::usage("the workspace has several projects").hint("name one as `root`")),
        }
    }

    /// Keeps decisions, made here or anywhere, from changing the files that have unsaved edits.
    pub(crate) fn declare_unsaved(&self, migration: &Arc<Migration>) -> Result<()> {
        let mut buffers = lock(&migration.buffers);
        let unsaved = self.filed().into_iter().filter(|it| {
            Arc::ptr_eq(&it.migration, migration)
                && matches!(it.place, Place::Rust(_) | Place::Plan)
                && it.document.has_unsaved_edits()
        });
        buffers.declare(migration.project(), &unsaved.map(|it| it.place).collect::<Vec<_>>())
    }

    /// Where `spot` is now, in the editor's text of its file or else in the disk's.
    pub(crate) fn follow(&self, migration: &Migration, spot: &Spot) -> (PathBuf, usize) {
        let path = migration.path(&spot.place);
        let map = |text: &_| LineMap::between(&spot.origin.text, text);
        let map = match self.document(&path) {
            Some(document) => Some(map(document.text())),
            None => document::read(&path).as_ref().map(map),
        };
        (path, map.map_or(spot.line, |map| map.lines(spot.line..spot.line).start))
    }
}
