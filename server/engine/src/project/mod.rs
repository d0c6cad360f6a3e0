//! A project on disk: where things are, its settings, and its journal.

pub(crate) mod baseline;
pub(crate) mod basis;
pub(crate) mod embedded;
pub(crate) mod events;
pub(crate) mod layout;
pub mod observe;
pub(crate) mod unsaved;
pub(crate) mod upgrade;

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ferry_agents::Environment;
use ferry_model::config::{self, Config};
use ferry_model::state::State;
use ferry_model::{Context, Error, Files, Result};
use ferry_store::{Journal, Repo, damaged, folder};

pub use self::layout::Paths;

/// The process that Ferry runs in.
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
    /// The root, held open so that it can be found again after a move.
    root: File,
    /// The journal's inode when it was opened.
    journal_inode: Option<u64>,
    /// Why the baseline in `rust/` could not be taken over then.
    baseline_fault: Option<Error>,
}

impl Project {
    /// Opens the project that `dir` is in.
    pub fn open(dir: &Path, host: Host) -> Result<Self> {
        let paths = Paths::find(dir)?;
        paths.hide_from_git()?;
        let repo = Repo::open(&paths.repo())?;
        paths.shield_from_git_clean()?;
        // The branches are looked at first, since another process may be starting the project now.
        let has_trees = repo.has_branches()?;
        let journal = Journal::open_with_copy(&paths.journal(), &paths.journal_copy())?;
        if has_trees && journal.state()?.seq == 0 {
            return Err(damaged("the journal is empty, though .ferry/repo holds levels"));
        }
        let root = File::open(&paths.root).cannot("open the project's folder")?;
        let journal_inode = inode(&paths.journal());
        let mut project =
            Self { paths, host, journal, repo, root, journal_inode, baseline_fault: None };
        upgrade::if_needed(&project)?;
        project.baseline_fault = baseline::take_over(&project, None).err();
        Ok(project)
    }

    /// What a person should hear about how the project was opened.
    pub fn warning(&self) -> Option<Error> {
        let Some(cause) = self.journal.restored_because() else {
            return self.baseline_fault.clone();
        };
        let warning =
            format!("the journal was lost or damaged ({cause}), and is restored from its copy");
        Some(Error::system(warning).hint("nothing needs doing; `ferry log` shows what it holds"))
    }

    /// The same project as it is now, if its folder has been moved or its journal replaced since
    /// it was opened.
    pub fn reopened(&self) -> Result<Option<Self>> {
        if !self.is_displaced() {
            return Ok(None);
        }
        let link = format!("/proc/self/fd/{}", self.root.as_raw_fd());
        let paths = Paths { root: fs::read_link(link).cannot("find the project's folder")? };
        if !paths.has_journal() {
            let error = Error::system(format!("{} is gone", self.paths.everything().display()));
            return Err(
                error.hint("if you moved the project, `ferry run` goes on in its new place")
            );
        }
        tracing::info!("opening the project again, in {}", paths.root.display());
        Self::open(&paths.root, self.host.clone()).map(Some)
    }

    /// The settings as `ferry.toml` has them now.
    pub fn config(&self) -> Result<Config> {
        let text = self.read_text(config::FILE)?;
        Config::parse(&text.ok_or_else(|| layout::no_project(&self.paths.root))?)
    }

    /// The state after the latest event.
    pub fn state(&self) -> Result<Arc<State>> {
        self.journal.state()
    }

    /// Whether an orchestrator is at work.
    pub fn is_running(&self) -> bool {
        self.paths.is_run_locked()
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

    /// Whether [`Self::paths`] no longer lead to the journal that is open.
    pub(crate) fn is_displaced(&self) -> bool {
        inode(&self.paths.journal()) != self.journal_inode
    }

    pub(crate) fn agent_environment(&self) -> Environment {
        Environment { root: self.paths.root.clone(), vars: self.host.vars.clone() }
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|metadata| metadata.ino())
}
