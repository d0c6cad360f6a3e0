//! A project on disk: where things are, its settings, and its journal.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_model::config::{self, Config};
use ferry_model::state::State;
use ferry_model::task::Role;
use ferry_model::{Context, Error, Files, Result};
use ferry_store::{Journal, Lock, Repo, folder};

/// The process that Ferry runs in. The engine learns of it only through this.
#[derive(Clone, Default)]
pub struct Host {
    /// The `ferry` program.
    pub ferry: PathBuf,
    /// The environment variables.
    pub vars: BTreeMap<String, String>,
}

/// A folder with a `ferry.toml`.
pub struct Project {
    /// Where things are.
    pub paths: Paths,
    /// The process that opened it.
    pub host: Host,
    /// Its events.
    pub journal: Journal,
    /// Its trees.
    pub repo: Repo,
}

impl Project {
    /// Opens the project that `dir` is in.
    pub fn open(dir: &Path, host: Host) -> Result<Self> {
        let paths = Paths::find(dir)?;
        let ignore = paths.state(".gitignore");
        if !ignore.exists() {
            folder::write(&ignore, b"*\n")?;
        }
        let journal = Journal::open(&paths.state("journal.db"))?;
        Ok(Self { journal, repo: Repo::open(&paths.state("repo"))?, paths, host })
    }

    /// The settings as `ferry.toml` has them now.
    pub fn config(&self) -> Result<Config> {
        Config::parse(&self.read_text(config::FILE)?.ok_or_else(|| no_project(&self.paths.root))?)
    }

    /// The state after the latest event.
    pub fn state(&self) -> Result<Arc<State>> {
        self.journal.state()
    }

    /// Whether an orchestrator is at work.
    pub fn is_running(&self) -> bool {
        Lock::is_held(&self.paths.run_lock())
    }

    /// What `rust/` holds now.
    pub fn rust_files(&self) -> Result<Files> {
        folder::read(&self.paths.rust())
    }

    /// The text of one of the user's settings files, or `None` if there is none.
    pub fn read_text(&self, name: &str) -> Result<Option<String>> {
        let file = match File::open(self.paths.root.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.cannot(format_args!("open {name}"))?,
        };
        let mut bytes = Vec::new();
        let mut capped = file.take(config::MAX_BYTES as u64 + 1);
        capped.read_to_end(&mut bytes).cannot(format_args!("read {name}"))?;
        if bytes.len() > config::MAX_BYTES {
            let error = Error::usage(format!("{name} is over {} MB", config::MAX_BYTES >> 20));
            return Err(error.hint("name files with globs, not one by one"));
        }
        Ok(Some(config::decode(&bytes)))
    }
}

/// Where a project keeps things. All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    /// The folder with `ferry.toml`.
    pub root: PathBuf,
}

impl Paths {
    /// Looks for `ferry.toml` in `dir` and the folders above it.
    pub fn find(dir: &Path) -> Result<Self> {
        let dir = fs::canonicalize(dir).map_err(|cause| {
            Error::usage(format!("cannot enter {}: {cause}", dir.display())).hint("check the path")
        })?;
        let root = dir.ancestors().find(|folder| folder.join(config::FILE).is_file());
        Ok(Self { root: root.ok_or_else(|| no_project(&dir))?.to_owned() })
    }

    /// The accepted crate.
    pub fn rust(&self) -> PathBuf {
        self.root.join("rust")
    }

    /// Something in `.ferry`.
    pub fn state(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(".ferry").join(name)
    }

    /// The C's recorded results.
    pub fn recording(&self) -> PathBuf {
        self.state("recording")
    }

    /// What a role's agent sees.
    pub fn desk(&self, role: Role) -> PathBuf {
        self.state("work").join(role.to_string())
    }

    /// What an agent said and did in a task, a line at a time.
    pub fn activity(&self, task: u32) -> PathBuf {
        self.state("logs").join(format!("task-{task}.log"))
    }

    /// What a detached run prints.
    pub fn run_log(&self) -> PathBuf {
        self.state("run.log")
    }

    pub(crate) fn run_lock(&self) -> PathBuf {
        self.state("run.lock")
    }
}

fn no_project(dir: &Path) -> Error {
    Error::usage(format!("there is no {} in {} or above it", config::FILE, dir.display()))
        .hint("`ferry init` writes one for your C project; `ferry demo` tries Ferry on an example")
}
