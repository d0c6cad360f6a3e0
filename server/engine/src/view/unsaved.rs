//! The files that have unsaved edits in some editor. No decision, from any process, changes those.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use ferry_model::{Context, Error, Files, Result};
use ferry_store::{Lock, folder};

use super::Place;
use crate::Project;

const DIR: &str = "unsaved";

/// One editor's list of unsaved files. It counts for as long as that editor lives.
#[derive(Debug, Default)]
pub struct Buffers {
    listed: BTreeSet<String>,
    held: Option<(PathBuf, Lock)>,
}

impl Buffers {
    /// Tells the project's other processes that just these files have unsaved edits here.
    pub fn declare(&mut self, project: &Project, places: &[Place]) -> Result<()> {
        let paths: BTreeSet<String> = places.iter().map(Place::path).collect();
        if paths == self.listed {
            return Ok(());
        }
        if paths.is_empty() {
            self.withdraw();
        } else {
            let list = project.paths.state(DIR).join(format!("{}.json", std::process::id()));
            folder::write(&list, &serde_json::to_vec(&paths).cannot("list the unsaved files")?)?;
            if self.held.is_none() {
                self.held = Some((list.clone(), Lock::wait(&list.with_extension("lock"))?));
            }
        }
        self.listed = paths;
        Ok(())
    }

    fn withdraw(&mut self) {
        if let Some((list, _lock)) = self.held.take() {
            // Without its lock, a list that stays behind counts for nothing.
            let _ = (fs::remove_file(&list), fs::remove_file(list.with_extension("lock")));
        }
    }
}

impl Project {
    /// Refuses to take `rust/` from `old` to `new` if that changes a file with unsaved edits.
    pub(crate) fn spare_unsaved_rust(&self, old: &Files, new: &Files) -> Result<()> {
        self.spare_unsaved(
            |place| matches!(place, Place::Rust(file) if old.get(file) != new.get(file)),
        )
    }

    pub(super) fn spare_unsaved(&self, changes: impl Fn(&Place) -> bool) -> Result<()> {
        let entries = fs::read_dir(self.paths.state(DIR)).into_iter().flatten().flatten();
        let lists = entries.map(|entry| entry.path()).filter(|path| {
            path.extension() == Some("json".as_ref()) && Lock::is_held(&path.with_extension("lock"))
        });
        let read = |list| serde_json::from_slice::<Vec<String>>(&fs::read(list).ok()?).ok();
        match lists.filter_map(read).flatten().find(|path| changes(&Place::of(path))) {
            Some(path) => Err(Error::refused(format!("{path} has unsaved edits in an editor"))
                .hint("save or revert it, and try again; saved edits are merged")),
            None => Ok(()),
        }
    }
}
