//! What the server knows of one editor: its settings, its open files and their projects.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};

use ferry_engine::Host;
use ferry_engine::view::Place;
use ferry_model::{Error, Result};

use crate::document::{Document, Documents};
use crate::editor::Editor;
use crate::migration::{Migration, no_project, root_of};
use crate::settings::Settings;
use crate::sync::lock;

/// Everything that outlives one message. No lock here is held across anything slow.
pub(crate) struct Session {
    pub editor: Editor,
    pub documents: Documents,
    host: Host,
    settings: Mutex<Settings>,
    folders: Mutex<BTreeSet<PathBuf>>,
    /// The open projects, by the real paths of their folders.
    migrations: Mutex<BTreeMap<PathBuf, Arc<Migration>>>,
    wake: mpsc::Sender<()>,
}

/// An open document, with the project that it is in and what it is to that project.
pub(crate) struct ProjectDocument {
    pub document: Arc<Document>,
    pub migration: Arc<Migration>,
    pub place: Place,
}

/// The projects of the workspace's folders and open files.
#[derive(Default)]
pub(crate) struct Discovery {
    pub migrations: Vec<Arc<Migration>>,
    /// Why others could not be opened.
    pub errors: Vec<Error>,
}

impl Session {
    /// `wake` is sent a message whenever the editor may have to be told something.
    pub(crate) fn new(
        host: Host,
        editor: Editor,
        settings: Settings,
        wake: mpsc::Sender<()>,
    ) -> Self {
        Self {
            editor,
            documents: Documents::default(),
            host,
            settings: Mutex::new(settings),
            folders: Mutex::default(),
            migrations: Mutex::default(),
            wake,
        }
    }

    /// Has the thread that follows the projects look at them now.
    pub(crate) fn wake_follower(&self) {
        // Sending fails only once the server is exiting, when there is nobody left to tell.
        let _ = self.wake.send(());
    }

    pub(crate) fn settings(&self) -> Settings {
        lock(&self.settings).clone()
    }

    pub(crate) fn set_settings(&self, settings: Settings) {
        *lock(&self.settings) = settings;
    }

    pub(crate) fn first_folder(&self) -> Option<PathBuf> {
        lock(&self.folders).first().cloned()
    }

    pub(crate) fn change_folders(&self, added: Vec<PathBuf>, removed: &[PathBuf]) {
        let mut folders = lock(&self.folders);
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(added);
    }

    /// The project that `path` is in, and what the file is to it.
    pub(crate) fn locate(&self, path: &Path) -> Result<(Arc<Migration>, Place)> {
        let root = root_of(path).ok_or_else(|| no_project(Some(path)))?;
        let place = Place::of(&path.strip_prefix(root).unwrap_or(path).to_string_lossy());
        let real_root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        let known = lock(&self.migrations).get(&real_root).cloned();
        if let Some(migration) = known {
            return Ok((migration, place));
        }
        let opened = Arc::new(Migration::open(root, self.host.clone())?);
        // Another thread may have opened the project meanwhile, and all have to share one.
        let migration = Arc::clone(lock(&self.migrations).entry(real_root).or_insert(opened));
        self.wake_follower();
        Ok((migration, place))
    }

    /// `document` in its project, if it is in one.
    pub(crate) fn in_project(&self, document: Arc<Document>) -> Option<ProjectDocument> {
        let (migration, place) = self.locate(&document.path).ok()?;
        Some(ProjectDocument { document, migration, place })
    }

    /// The open documents that are in this project.
    pub(crate) fn documents_of(&self, migration: &Arc<Migration>) -> Vec<ProjectDocument> {
        let open = self.documents.all().into_iter().filter_map(|it| self.in_project(it));
        open.filter(|it| Arc::ptr_eq(&it.migration, migration)).collect()
    }

    pub(crate) fn discover(&self) -> Discovery {
        let mut paths: Vec<PathBuf> = lock(&self.folders).iter().cloned().collect();
        paths.extend(self.documents.all().iter().map(|document| document.path.clone()));
        lock(&self.migrations).retain(|_, migration| !migration.viewer.is_orphaned());
        let mut found = Discovery::default();
        for root in paths.iter().filter_map(|path| root_of(path)) {
            match self.locate(root) {
                Ok((migration, _)) if found.has(&migration) => {}
                Ok((migration, _)) => found.migrations.push(migration),
                Err(error) => found.errors.push(error),
            }
        }
        found
    }

    /// The project at `root`, or without one the only project.
    pub(crate) fn migration(&self, root: Option<&Path>) -> Result<Arc<Migration>> {
        if let Some(root) = root {
            let (migration, _) = self.locate(root)?;
            return Ok(migration);
        }
        let Discovery { migrations, errors } = self.discover();
        match migrations.as_slice() {
            [only] => Ok(Arc::clone(only)),
            [] => Err(errors.into_iter().next().unwrap_or_else(|| no_project(None))),
            _ => Err(Error::usage("the workspace has several projects").hint("name one as `root`")),
        }
    }

    /// Notes which hunks the open files have, so that those that come later are not accepted unseen.
    pub(crate) fn note_reading(&self, migration: &Arc<Migration>) {
        // The follower reports a project that cannot be read.
        let Ok(snapshot) = migration.shown() else { return };
        let open = self.documents_of(migration);
        lock(&migration.reading).note(&snapshot, open.iter().map(|it| &it.place));
    }

    /// Keeps decisions, made here or anywhere, from changing the files that have unsaved edits.
    pub(crate) fn declare_unsaved(&self, migration: &Arc<Migration>) -> Result<()> {
        // The lock is taken first, so that an older list cannot overwrite a newer one.
        let mut buffers = lock(&migration.buffers);
        let unsaved: Vec<Place> = self
            .documents_of(migration)
            .into_iter()
            .filter(|open| matches!(open.place, Place::Rust(_) | Place::Plan))
            .filter(|open| open.document.has_unsaved_edits())
            .map(|open| open.place)
            .collect();
        buffers.declare(migration.project(), &unsaved)
    }
}

impl Discovery {
    pub(crate) fn has(&self, migration: &Arc<Migration>) -> bool {
        self.migrations.iter().any(|known| Arc::ptr_eq(known, migration))
    }
}
