//! Naming the C by its contents as git does, so that a baseline need hold no copy of it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use ferry_model::text::list;
use ferry_model::{Error, Files, config};
use ferry_store::{Checkout, blob_id, folder};

use crate::project::Project;

/// What version control carries of a project to its clones.
pub(crate) struct Sharing {
    root: PathBuf,
    checkout: Option<Checkout>,
}

impl Sharing {
    pub(crate) fn of(project: &Project) -> Self {
        let root = project.paths.root.clone();
        // A repository that ignores the whole project is not the project's.
        let checkout = Checkout::around(&root).filter(|it| !it.ignores(&root.join(config::FILE)));
        Self { root, checkout }
    }

    /// Whether no clone gets the file at `path`.
    pub(crate) fn ignores(&self, path: impl AsRef<Path>) -> bool {
        self.checkout.as_ref().is_some_and(|checkout| checkout.ignores(&self.root.join(path)))
    }

    /// The id of each file. Those that a clone could not find by it are added to `copies`.
    pub(super) fn name(&self, files: Files, copies: &mut Files) -> BTreeMap<String, String> {
        let mut ids = BTreeMap::new();
        for (path, bytes) in files {
            let id = blob_id(&bytes);
            if self.ignores(&path) || self.look_up(&path, &id).is_none() {
                copies.insert(id.clone(), bytes);
            }
            ids.insert(path, id);
        }
        ids
    }

    /// The files that `ids` name, and the paths of those that are nowhere to be found.
    pub(super) fn find(
        &self,
        ids: &BTreeMap<String, String>,
        copies: &Files,
    ) -> (Files, Vec<String>) {
        let mut files = Files::new();
        let mut missing = Vec::new();
        for (path, id) in ids {
            match copies.get(id).cloned().or_else(|| self.look_up(path, id)) {
                Some(bytes) => drop(files.insert(path.clone(), bytes)),
                None => missing.push(path.clone()),
            }
        }
        (files, missing)
    }

    /// The contents `id`, from the file itself or from the history of its repository.
    fn look_up(&self, path: &str, id: &str) -> Option<Vec<u8>> {
        let file = self.root.join(path);
        let on_disk = fs::read(&file).ok().filter(|bytes| blob_id(bytes) == id);
        on_disk.or_else(|| Checkout::around(&file)?.blob(id))
    }
}

pub(super) fn not_found(missing: &[String]) -> Error {
    Error::usage(format!(
        "the Rust may be behind: {} changed since it was ported, and git lacks the earlier version",
        list(missing, 5)
    ))
    .hint(format!(
        "in a shallow clone, run `git fetch --unshallow`; or put that version in place for one \
         `ferry status`; or remove rust/{} to start over from the crate",
        folder::BASELINE
    ))
}
