//! The files that are open in the editor.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ferry_engine::view::{LineMap, Place, Snapshot, Source, Spot, Text};
use tower_lsp::lsp_types::Url;

use crate::annotations::Annotations;
use crate::migration::Migration;
use crate::sync::lock;

/// The largest file that is read from disk to place something in it.
const MAX_BYTES: u64 = 16 << 20;

/// The latest version of each open file, by its path.
#[derive(Default)]
pub(crate) struct Documents(Mutex<BTreeMap<PathBuf, Arc<Document>>>);

/// One version of an open file. An edit makes a new one.
pub(crate) struct Document {
    /// The URI as the editor spells it.
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    source: Source,
    /// Set once this text has been on disk. It then holds no unsaved edit, even if the file on disk
    /// changes later.
    was_saved: AtomicBool,
    /// The annotations that were last made, with the snapshot that they were made from.
    annotations: Mutex<Option<(Weak<Snapshot>, Arc<Annotations>)>>,
}

impl Documents {
    pub(crate) fn get(&self, path: &Path) -> Option<Arc<Document>> {
        lock(&self.0).get(path).cloned()
    }

    pub(crate) fn all(&self) -> Vec<Arc<Document>> {
        lock(&self.0).values().cloned().collect()
    }

    pub(crate) fn insert(&self, document: Document) {
        lock(&self.0).insert(document.path.clone(), Arc::new(document));
    }

    pub(crate) fn remove(&self, path: &Path) {
        lock(&self.0).remove(path);
    }

    /// The editor's text of a file, or the disk's if the file is not open.
    pub(crate) fn current_text(&self, path: &Path) -> Option<Text> {
        match self.get(path) {
            Some(document) => Some(document.text().clone()),
            None => read(path),
        }
    }

    /// The file and line at which `spot` is now, after any edits.
    pub(crate) fn current_position(&self, migration: &Migration, spot: &Spot) -> (PathBuf, usize) {
        let path = migration.path(&spot.place);
        let line = match self.current_text(&path) {
            Some(text) => {
                LineMap::between(&spot.origin.text, &text).lines(spot.line..spot.line).start
            }
            None => spot.line,
        };
        (path, line)
    }
}

impl Document {
    pub(crate) fn new(uri: Url, path: PathBuf, version: i32, text: Text) -> Self {
        Self {
            uri,
            path,
            version,
            source: Source::new(text),
            was_saved: AtomicBool::new(false),
            annotations: Mutex::default(),
        }
    }

    pub(crate) fn text(&self) -> &Text {
        &self.source.text
    }

    pub(crate) fn mark_saved(&self) {
        self.was_saved.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_unsaved_edits(&self) -> bool {
        if self.was_saved.load(Ordering::Relaxed) {
            return false;
        }
        let on_disk = read(&self.path).unwrap_or_else(|| Text::new(String::new()));
        if on_disk.reads_like(self.text()) {
            self.mark_saved();
        }
        !self.was_saved.load(Ordering::Relaxed)
    }

    /// All that there is to show in the document. It is worked out once for each snapshot.
    pub(crate) fn annotations(
        &self,
        migration: &Migration,
        snapshot: &Arc<Snapshot>,
        place: &Place,
    ) -> Arc<Annotations> {
        if let Some((made_from, annotations)) = &*lock(&self.annotations)
            && made_from.as_ptr() == Arc::as_ptr(snapshot)
        {
            return Arc::clone(annotations);
        }
        let annotations = Arc::new(Annotations::of_open(migration, snapshot, place, &self.source));
        *lock(&self.annotations) = Some((Arc::downgrade(snapshot), Arc::clone(&annotations)));
        annotations
    }
}

/// The text of a regular file of a sensible size.
pub(crate) fn read(path: &Path) -> Option<Text> {
    let metadata = std::fs::metadata(path).ok()?;
    if !metadata.is_file() || metadata.len() > MAX_BYTES {
        return None;
    }
    Some(Text::decode(&std::fs::read(path).ok()?))
}
