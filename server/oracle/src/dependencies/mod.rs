//! What a recording depends on, and whether any of it has changed.

use std::fmt;
use std::path::Path;

use ferry_model::config::Config;
use ferry_model::{Digest, Result};
use serde::{Deserialize, Serialize};

use crate::tree;

/// The settings and files that a recording depends on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Dependencies {
    fingerprint: Digest,
}

/// Why a recording is out of date. It displays as a clause, such as "src/a.c has changed".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Change(String);

impl Dependencies {
    /// Depends on the whole tree, for a recording of which only the
    /// [`fingerprint`](tree::fingerprint) is known.
    pub fn of_fingerprint(fingerprint: Digest) -> Self {
        Self { fingerprint }
    }

    /// The first reason to record the project at `root` again, if there is one.
    pub fn first_change(&self, root: &Path, config: &Config) -> Result<Option<Change>> {
        let is_same = tree::fingerprint(root, config)? == self.fingerprint;
        Ok((!is_same).then(|| Change("the project's files or settings have changed".into())))
    }
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
