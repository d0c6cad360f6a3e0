//! The files that have unsaved edits in some editor. No decision, from any process, changes those.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use ferry_model::{Context, Error, Files, Result};
use ferry_store::{Lock, folder};

use super::Paths;

/// One editor's list of unsaved files. It counts for as long as that editor lives.
#[derive(Debug, Default)]
pub(crate) struct UnsavedList {
    listed: BTreeSet<String>,
    held: Option<(PathBuf, Lock)>,
}

impl UnsavedList {
    /// Makes `files`, by path from the project's root, the whole list.
    pub(crate) fn set(&mut self, paths: &Paths, files: BTreeSet<String>) -> Result<()> {
        if files == self.listed {
            return Ok(());
        }
        if files.is_empty() {
            self.withdraw();
        } else {
            let list = paths.unsaved().join(format!("{}.json", std::process::id()));
            folder::write(&list, &serde_json::to_vec(&files).cannot("list the unsaved files")?)?;
            if self.held.is_none() {
                self.held = Some((list.clone(), Lock::wait(&list.with_extension("lock"))?));
            }
        }
        self.listed = files;
        Ok(())
    }

    fn withdraw(&mut self) {
        if let Some((list, _lock)) = self.held.take() {
            // Without its lock, a list that stays behind counts for nothing.
            let _ = fs::remove_file(&list);
            let _ = fs::remove_file(list.with_extension("lock"));
        }
    }
}

/// Refuses to take `rust/` from `old` to `new` if that changes a file with unsaved edits.
pub(crate) fn ensure_rust_saved(paths: &Paths, old: &Files, new: &Files) -> Result<()> {
    let changes = |file: &str| old.get(file) != new.get(file);
    ensure_saved(paths, |path| path.strip_prefix("rust/").is_some_and(changes))
}

/// Refuses if a file that `is_changed` has unsaved edits.
pub(crate) fn ensure_saved(paths: &Paths, is_changed: impl Fn(&str) -> bool) -> Result<()> {
    let entries = fs::read_dir(paths.unsaved()).into_iter().flatten().flatten();
    let lists = entries.map(|entry| entry.path()).filter(|path| {
        path.extension() == Some("json".as_ref()) && Lock::is_held(&path.with_extension("lock"))
    });
    let read = |list| serde_json::from_slice::<Vec<String>>(&fs::read(list).ok()?).ok();
    match lists.filter_map(read).flatten().find(|path| is_changed(path)) {
        Some(path) => Err(Error::refused(format!("{path} has unsaved edits in an editor"))
            .hint("save or revert it, and try again; saved edits are merged")),
        None => Ok(()),
    }
}
