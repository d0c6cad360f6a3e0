//! The program under test.

use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ferry_model::{Context, Digest, Result};

use crate::files;
use crate::gcov::Notes;

/// An executable, held in memory and cheap to clone, so that no later build can change it.
#[derive(Clone)]
pub struct Binary {
    pub(crate) bytes: Arc<[u8]>,
    digest: Digest,
    /// What its counters mean, if it was built for coverage.
    pub(crate) notes: Option<Arc<Notes>>,
    /// It is Rust that was built for coverage.
    pub(crate) profiled: bool,
}

impl Binary {
    /// An executable or a script with these contents.
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        let bytes = bytes.into();
        Self { digest: Digest::of(&bytes), bytes, notes: None, profiled: false }
    }

    /// Reads an executable.
    pub fn load(path: &Path) -> Result<Self> {
        fs::read(path).map(Self::new).cannot(format_args!("read {}", path.display()))
    }

    /// Writes the executable. What its counters mean is not saved.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write(path, &self.bytes, true).cannot(format_args!("write {}", path.display()))
    }

    /// The hash of its contents.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }
}

impl fmt::Debug for Binary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Binary({})", self.digest.short())
    }
}
