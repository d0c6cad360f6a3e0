//! The programs and libraries under test.

use std::collections::BTreeMap;
use std::fmt;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use ferry_model::config::{InsidePath, Program};
use ferry_model::{Context, Digest, Result};

use crate::files;
use crate::gcov::Notes;
use crate::tree::{self, Kind};

/// The ending of the folder in which the files after the first are kept.
const OTHERS: &str = "files";

/// The files that one build yields, which a case's view swaps together: the program, and any
/// further programs and libraries.
///
/// They are held in memory, so that no later build can change them, and are cheap to clone.
#[derive(Clone)]
pub struct Artifacts {
    /// The first of the [ported files](Program::ported_files): the program, or else the library.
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

    /// A build's files by their paths in the project, the first of the ported ones first.
    pub(crate) fn of_files(files: Vec<(String, Vec<u8>)>) -> Self {
        let mut files = files.into_iter().map(|(path, bytes)| (path, Arc::from(bytes)));
        let first = files.next().map(|(_, bytes)| bytes).unwrap_or_default();
        Self { others: Arc::new(files.collect()), ..Self::new(first) }.hashed()
    }

    /// Adds a program or a library, which cases find at `path` in the project.
    #[must_use]
    pub fn with_file(mut self, path: &InsidePath, bytes: impl Into<Arc<[u8]>>) -> Self {
        Arc::make_mut(&mut self.others).insert(path.as_str().to_owned(), bytes.into());
        self.hashed()
    }

    /// Adds those files of `other` that these lack, such as the test programs of a library.
    #[must_use]
    pub fn beside(mut self, other: &Self) -> Self {
        let mut others = (*other.others).clone();
        others.extend(self.others.iter().map(|(path, bytes)| (path.clone(), bytes.clone())));
        self.others = Arc::new(others);
        self.hashed()
    }

    /// The file that cases of `program` find at `path`, if it is one of these.
    pub fn get(&self, program: &Program, path: &str) -> Option<&Arc<[u8]>> {
        if is_first(program, path) { Some(&self.program) } else { self.others.get(path) }
    }

    /// Puts each of `files` at its path for cases of `program`, in place of whatever was there.
    #[must_use]
    pub fn replacing(
        mut self,
        program: &Program,
        files: impl IntoIterator<Item = (String, Arc<[u8]>)>,
    ) -> Self {
        for (path, bytes) in files {
            if is_first(program, &path) {
                self.program = bytes;
            } else {
                Arc::make_mut(&mut self.others).insert(path, bytes);
            }
        }
        self.hashed()
    }

    /// The bytes of every file.
    pub(crate) fn contents(&self) -> impl Iterator<Item = &[u8]> {
        [&self.program].into_iter().chain(self.others.values()).map(AsRef::as_ref)
    }

    fn hashed(mut self) -> Self {
        self.digest = if self.others.is_empty() {
            Digest::of(&self.program)
        } else {
            let others = self.files().flat_map(|(path, bytes)| [path.as_bytes(), bytes]);
            Digest::of_all([&*self.program].into_iter().chain(others))
        };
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

    /// Writes all the files for [`Self::kept`], which finds the whole of them or nothing.
    pub fn keep(&self, path: &Path) -> Result<()> {
        let draft = path.with_added_extension(std::process::id().to_string());
        let write = || {
            if !self.others.is_empty() {
                for (name, bytes) in self.files() {
                    let file = draft.join(name);
                    fs::create_dir_all(file.parent().unwrap_or(&draft))?;
                    fs::write(file, bytes)?;
                }
                // This fails if another process has kept the same build meanwhile.
                fs::rename(&draft, path.with_added_extension(OTHERS))
                    .or_else(|_| files::remove(&draft))?;
            }
            files::write(&draft, &self.program, true)?;
            fs::rename(&draft, path)
        };
        write().cannot(format_args!("write {}", path.display()))
    }

    /// Reads what [`Self::keep`] wrote.
    pub fn kept(path: &Path) -> Result<Self> {
        let mut artifacts = Self::load(path)?;
        let folder = path.with_added_extension(OTHERS);
        if !folder.exists() {
            return Ok(artifacts);
        }
        let entries = tree::list_built(&folder)?.into_iter();
        for entry in entries.filter(|entry| matches!(entry.kind, Kind::File(_))) {
            let name = entry.path.to_string_lossy().into_owned();
            let bytes = fs::read(folder.join(&name)).cannot(format_args!("read {name}"))?;
            Arc::make_mut(&mut artifacts.others).insert(name, bytes.into());
        }
        Ok(artifacts.hashed())
    }

    /// The hash of all the files. For one program, it is the hash of that program's contents.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }
}

fn is_first(program: &Program, path: &str) -> bool {
    program.ported_files().first().is_some_and(|first| first.as_str() == path)
}

impl fmt::Debug for Artifacts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Artifacts({})", self.digest.short())
    }
}
