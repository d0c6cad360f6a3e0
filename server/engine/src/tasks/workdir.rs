//! A role's working directory: the only part of the project that its agent sees.
//!
//! It holds `rust/`, the folder that the agent works in, and `mailbox/`, for its requests and its
//! report. Each role lays out what else the agent may read.

use std::path::{Path, PathBuf};

use ferry_agents::Mailbox;
use ferry_model::task::Role;
use ferry_model::{ErrorKind, Files, Result};
use ferry_store::{Repo, folder};

use crate::project::Paths;

pub(crate) struct Workdir {
    root: PathBuf,
    role: Role,
}

impl Workdir {
    pub(crate) fn of(paths: &Paths, role: Role) -> Self {
        Self { root: paths.workdir(role), role }
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// The folder that the agent works in.
    pub(crate) fn folder(&self) -> PathBuf {
        self.root.join("rust")
    }

    pub(crate) fn mailbox(&self) -> Mailbox {
        Mailbox::new(self.root.join("mailbox"))
    }

    /// Makes `files` the folder to work in, for a new task.
    pub(super) fn hand_over(&self, repo: &Repo, files: &Files) -> Result<()> {
        self.rescue(repo)?;
        folder::replace(&self.folder(), files)?;
        // A task that was laid out but never journalled may have left a report under this id.
        folder::replace(self.mailbox().path(), &Files::new())
    }

    /// Commits what the folder holds on the branch `folders/ROLE`. A task that was withdrawn has
    /// left its edits nowhere else.
    pub(crate) fn rescue(&self, repo: &Repo) -> Result<()> {
        let files = match folder::read(&self.folder()) {
            Err(error) if error.kind == ErrorKind::Usage => {
                tracing::warn!("the {}'s folder cannot be kept: {error}", self.role);
                return Ok(());
            }
            files => files?,
        };
        if files.is_empty() {
            return Ok(());
        }
        let message = format!("Keep what the {} left in its folder", self.role);
        repo.keep(&format!("folders/{}", self.role), &repo.write(&files)?, &message)
    }
}
