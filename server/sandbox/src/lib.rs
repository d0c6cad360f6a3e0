//! Runs a process confined, with limits.
//!
//! Ferry runs its own executable twice on the way to a confined program:
//!
//! ```text
//! Ferry ─▶ watcher ─▶ [bwrap] ─▶ supervisor ─▶ program
//! ```
//!
//! The watcher ends when Ferry does. The supervisor adopts every orphan, enforces the limits, and kills
//! all that is left when the program or the watcher ends.

mod bubblewrap;
mod confinement;
mod console;
mod feed;
mod helper;
mod process_tree;
mod remedy;
mod rules;
mod session;
mod streams;
mod supervisor;
mod system;
mod terminal;
mod toolchain;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use ferry_model::config::{SandboxConfig, SandboxKind};
use ferry_model::{Error, Result};

pub use confinement::{Confinement, Job, Limits, Output, SYSTEM_PATH};
pub use console::Console;
pub use helper::run_helper_if_asked;
pub use session::Session;
pub use system::system_path;
pub use toolchain::Toolchain;

use helper::{Mechanism, Spec};

/// The way that this machine confines processes.
#[derive(Debug, Clone)]
pub struct Sandbox {
    mechanism: Mechanism,
    read: Vec<PathBuf>,
    limits: Limits,
    /// Why this is not bubblewrap, if Ferry had the choice.
    fallback: Option<Error>,
}

impl Sandbox {
    /// The configured sandbox, or else the strongest that works here.
    pub fn detect(config: &SandboxConfig) -> Result<Self> {
        if let Some(path) = config.read.iter().find(|path| !path.is_absolute()) {
            return Err(Error::usage(format!("sandbox.read lists {}", path.display()))
                .hint("give an absolute path"));
        }
        if let Some(kind) = config.kind {
            return Self::start(kind, config).map_err(|error| {
                let choose = "remove sandbox.kind from ferry.toml to let Ferry choose";
                Error::usage(format!("{kind} does not work here: {error}")).hint(match kind {
                    SandboxKind::Bubblewrap => format!("{}; or {choose}", remedy::for_bubblewrap()),
                    SandboxKind::Landlock | SandboxKind::None => choose.to_owned(),
                })
            });
        }
        let why = match Self::start(SandboxKind::Bubblewrap, config) {
            Ok(sandbox) => return Ok(sandbox),
            Err(error) => error,
        };
        tracing::info!("passing over bubblewrap: {why}");
        let remedy = remedy::for_bubblewrap();
        match Self::start(SandboxKind::Landlock, config) {
            Ok(sandbox) => {
                let fallback = Error::usage(format!("bubblewrap does not work here: {why}"));
                Ok(Self { fallback: Some(fallback.hint(remedy)), ..sandbox })
            }
            Err(error) => {
                let message =
                    format!("no sandbox works here: bubblewrap: {why}; Landlock: {error}");
                Err(Error::usage(message).hint(format!(
                    "{remedy}; or use Linux 5.19 or later with Landlock; or, on a disposable \
                     machine, set `kind = \"none\"` under [sandbox]"
                )))
            }
        }
    }

    /// Why Ferry has fallen back on a weaker sandbox than bubblewrap, and how to mend that.
    pub fn fallback(&self) -> Option<&Error> {
        self.fallback.as_ref()
    }

    /// Which sandbox this is.
    pub fn kind(&self) -> SandboxKind {
        match self.mechanism {
            Mechanism::Bubblewrap(_) => SandboxKind::Bubblewrap,
            Mechanism::Landlock => SandboxKind::Landlock,
            Mechanism::None => SandboxKind::None,
        }
    }

    /// What it loses against bubblewrap.
    pub fn weaknesses(&self) -> Vec<&'static str> {
        match self.mechanism {
            Mechanism::Bubblewrap(_) => Vec::new(),
            Mechanism::Landlock => rules::weaknesses(),
            Mechanism::None => {
                vec!["nothing is confined: agents, builds and cases can do all that you can"]
            }
        }
    }

    /// The limits that `[sandbox]` sets.
    pub fn limits(&self) -> Limits {
        self.limits
    }

    /// Whether every confined process can read `path`.
    pub fn shows(&self, path: &Path) -> bool {
        self.mechanism == Mechanism::None
            || system::paths().chain(self.read.iter().cloned()).any(|root| path.starts_with(root))
    }

    /// A `PATH` with the system's programs, and after them those of the user's that can be read, such
    /// as a compiler in `sandbox.read`.
    pub fn search_path(&self) -> String {
        let mut folders: Vec<String> = system_path().split(':').map(str::to_owned).collect();
        for folder in self.shown_folders(&std::env::var("PATH").unwrap_or_default()) {
            if !folders.contains(&folder) {
                folders.push(folder);
            }
        }
        folders.join(":")
    }

    /// The folders of a `PATH` that confined processes can read. A hidden link to one, such as a Nix
    /// profile, is replaced by its target.
    pub fn shown_folders(&self, path: &str) -> Vec<String> {
        let shown = |folder: &str| {
            if self.shows(folder.as_ref()) {
                return Some(folder.to_owned());
            }
            let target = std::fs::canonicalize(folder).ok().filter(|target| self.shows(target))?;
            target.into_os_string().into_string().ok()
        };
        path.split(':').filter(|folder| folder.starts_with('/')).filter_map(shown).collect()
    }

    /// Where a confined process finds its [`Confinement::workspace`].
    pub fn inside(&self, workspace: &Path) -> PathBuf {
        match self.mechanism {
            Mechanism::Bubblewrap(_) => bubblewrap::WORKSPACE.into(),
            Mechanism::Landlock | Mechanism::None => workspace.into(),
        }
    }

    /// Where a confined process finds its [`Confinement::console`].
    pub fn console_inside(&self, console: &Path) -> PathBuf {
        self.mechanism.console_inside(console)
    }

    /// A command for a long-lived program: add arguments and streams, and spawn it from any thread.
    ///
    /// Killing the child ends all of its descendants. A signal shows as 128 plus its number.
    pub fn command(&self, confinement: &Confinement, program: impl AsRef<OsStr>) -> Command {
        let mut command = self.helper(confinement);
        command.arg(program);
        command
    }

    /// A sandbox that stays up, so that each job costs little more than a bare spawn.
    pub fn session(&self, confinement: &Confinement) -> Result<Session> {
        Session::start(self.helper(confinement))
    }

    /// Runs one job in a sandbox of its own.
    pub fn run(&self, confinement: &Confinement, job: &Job) -> Result<Output> {
        self.session(confinement)?.run(job)
    }

    fn start(kind: SandboxKind, config: &SandboxConfig) -> Result<Self> {
        let mechanism = match kind {
            SandboxKind::Bubblewrap => Mechanism::Bubblewrap(bubblewrap::find()?),
            SandboxKind::Landlock => {
                rules::require(rules::version())?;
                Mechanism::Landlock
            }
            SandboxKind::None => Mechanism::None,
        };
        let default = Limits::default();
        let limits = Limits {
            memory: config.memory_mib.map_or(default.memory, |mib| u64::from(mib.get()) << 20),
            processes: config.processes.map_or(default.processes, |most| most.get() as usize),
            ..default
        };
        let sandbox = Self { mechanism, read: config.read.clone(), limits, fallback: None };
        let trial =
            sandbox.run(&Confinement::default(), &Job::shell(":", Duration::from_secs(60)))?;
        if !trial.exit.success() {
            return Err(Error::system(String::from_utf8_lossy(&trial.stderr).trim()));
        }
        tracing::debug!("the sandbox is {kind}");
        Ok(sandbox)
    }

    fn helper(&self, confinement: &Confinement) -> Command {
        let mut confinement = confinement.clone();
        confinement.read.extend(system::paths().chain(self.read.iter().cloned()));
        Spec { mechanism: self.mechanism.clone(), confinement, ferry: std::process::id() }.command()
    }
}

#[cfg(test)]
helper_for_tests!();

#[cfg(test)]
mod tests;
