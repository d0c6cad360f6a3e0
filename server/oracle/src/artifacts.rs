//! The programs and libraries under test.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ferry_model::config::InsidePath;
use ferry_model::{Context, Digest, Result};

use crate::files;
use crate::gcov::Notes;

/// The files that one build yields, which a case's view swaps together: the program, and any
/// further programs and libraries.
///
/// They are held in memory, so that no later build can change them, and are cheap to clone.
#[derive(Clone)]
pub struct Artifacts {
    /// The file that cases find at `program.binary`.
    pub(crate) program: Arc<[u8]>,
    /// The other files, by their paths from the project's root.
    pub(crate) others: Arc<BTreeMap<String, Arc<[u8]>>>,
    digest: Digest,
    /// What the counters mean, if this is C that was built for coverage.
    pub(crate) notes: Option<Arc<Notes>>,
    /// Whether this is Rust that was built for coverage.
    pub(crate) profiled: bool,
    /// Whether this is the script that notes a driver's calls.
    pub(crate) is_spy: bool,
}

/// The former name of [`Artifacts`].
#[deprecated = "renamed to `Artifacts`"]
pub type Binary = Artifacts;

impl Artifacts {
    /// One program, an executable or a script, with these contents.
    pub fn new(bytes: impl Into<Arc<[u8]>>) -> Self {
        let program = bytes.into();
        let digest = Digest::of(&program);
        Self {
            program,
            others: Arc::default(),
            digest,
            notes: None,
            profiled: false,
            is_spy: false,
        }
    }

    /// Reads one program.
    pub fn load(path: &Path) -> Result<Self> {
        fs::read(path).map(Self::new).cannot(format_args!("read {}", path.display()))
    }

    /// Adds a program or a library, which cases find at `path` in the project.
    #[must_use]
    pub fn with_file(mut self, path: &InsidePath, bytes: impl Into<Arc<[u8]>>) -> Self {
        Arc::make_mut(&mut self.others).insert(path.as_str().to_owned(), bytes.into());
        let others = self.files().flat_map(|(path, bytes)| [path.as_bytes(), bytes]);
        self.digest = Digest::of_all([&*self.program].into_iter().chain(others));
        self
    }

    /// The same files with `script` in the program's place, and the program moved to `path`.
    #[must_use]
    pub fn behind(self, script: &[u8], path: &InsidePath) -> Self {
        let program = self.program.clone();
        Self { program: script.into(), ..self }.with_file(path, program)
    }

    /// The paths and contents of the files that [`Self::with_file`] added.
    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.others.iter().map(|(path, bytes)| (path.as_str(), &**bytes))
    }

    /// Writes the program alone, without the further files or what its counters mean.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write(path, &self.program, true).cannot(format_args!("write {}", path.display()))
    }

    /// The hash of all the files. For one program, it is the hash of that program's contents.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }
}

impl fmt::Debug for Artifacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Artifacts({})", self.digest.short())
    }
}
