//! What a recording depends on, and whether any of it has changed.
//!
//! While recording, Ferry sees which files are opened and which folders are listed. It cannot see a
//! program look for a file that is not there, so it judges a new file by its kind, its folder, and
//! whether anything that was read names it.

mod inventory;
mod kinds;
mod learn;
mod logs;
mod makefiles;
mod manifest;
mod mentions;
mod stored_path;

use std::fmt;
use std::path::Path;

use ferry_model::config::Config;
use ferry_model::{Digest, Result};
use serde::{Deserialize, Serialize};

pub(crate) use learn::Snapshot;
pub use manifest::{Manifest, c_files};

use self::inventory::Inventory;
use crate::tree;

/// The settings and files that a recording depends on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependencies {
    fingerprint: Digest,
    /// Without this, the recording depends on the whole tree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    inventory: Option<Box<Inventory>>,
}

/// Why a recording is out of date. It displays as a clause, such as "src/a.c has changed".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change(String);

impl Dependencies {
    /// Depends on the whole tree, for a recording of which only the
    /// [`fingerprint`](tree::fingerprint) is known.
    pub fn of_fingerprint(fingerprint: Digest) -> Self {
        Self { fingerprint, inventory: None }
    }

    /// The first reason to record the project at `root` again, if there is one.
    ///
    /// After its first call, a process reads only the files that have changed.
    pub fn first_change(&self, root: &Path, config: &Config) -> Result<Option<Change>> {
        if let Some(inventory) = &self.inventory {
            return inventory.first_change(root, config, &self.fingerprint);
        }
        let is_same = tree::fingerprint(root, config)? == self.fingerprint;
        Ok((!is_same).then(|| Change("the project's files or settings have changed".into())))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
