//! One version of a file that is open in the editor.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use ferry_engine::view::{Place, Snapshot, Source, Text};
use tower_lsp::lsp_types::Url;

use crate::lock;
use crate::migration::Migration;
use crate::notes::Notes;

/// The largest file that is read from disk to place something in it.
const MAX_BYTES: u64 = 16 << 20;

/// One version of an open file. An edit makes a new one.
pub(crate) struct Document {
    /// As the editor spells it.
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    pub source: Source,
    /// The disk has had this very text, so it holds no edit, even if the disk has moved on since.
    was_saved: AtomicBool,
    notes: Mutex<Option<(Weak<Snapshot>, Arc<Notes>)>>,
}

impl Document {
    pub(crate) fn new(uri: Url, path: PathBuf, version: i32, text: Text) -> Self {
        let (was_saved, notes) = Default::default();
        Self { uri, path, version, source: Source::new(text), was_saved, notes }
    }

    pub(crate) fn text(&self) -> &Text {
        &self.source.text
    }

    pub(crate) fn mark_saved(&self) {
        self.was_saved.store(true, Ordering::Relaxed);
    }

    pub(crate) fn has_unsaved_edits(&self) -> bool {
        let is_on_disk =
            || read(&self.path).unwrap_or(Text::new(String::new())).reads_like(self.text());
        if !self.was_saved.load(Ordering::Relaxed) && is_on_disk() {
            self.mark_saved();
        }
        !self.was_saved.load(Ordering::Relaxed)
    }

    /// All that there is to show in it. That is worked out once for each snapshot.
    pub(crate) fn notes(
        &self,
        migration: &Migration,
        snapshot: &Arc<Snapshot>,
        place: &Place,
    ) -> Arc<Notes> {
        let known = lock(&self.notes).clone();
        if let Some((_, notes)) = known.filter(|(of, _)| of.as_ptr() == Arc::as_ptr(snapshot)) {
            return notes;
        }
        let notes = Arc::new(Notes::of_open(migration, snapshot, place, &self.source));
        *lock(&self.notes) = Some((Arc::downgrade(snapshot), Arc::clone(&notes)));
        notes
    }
}

/// The text of a regular file of a sensible size.
pub(crate) fn read(path: &Path) -> Option<Text> {
    std::fs::metadata(path).ok().filter(|it| it.is_file() && it.len() <= MAX_BYTES)?;
    Some(Text::decode(&std::fs::read(path).ok()?))
}
