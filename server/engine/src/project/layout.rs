//! Every path and lock of a project. No other file spells out a name under `.ferry`.
//!
//! ```text
//! ferry.toml, ferry.plan.toml   the user's settings and plan
//! rust/                         the accepted crate
//!   ferry-baseline/             what a clone needs to carry on
//! .ferry/
//!   # What cannot be made again
//!   journal.db                  the events, the texts that they name, and a cache of results
//!   repo/                       every tree, and the journal's copy
//!   work/ROLE/, homes/ROLE/     an agent's folder and conversation, while its task is open
//!   drafts/                     comments that are being typed in an editor
//!
//!   # Written from the journal, for people and programs to read
//!   fuzz/generated/ID/          the kept cases
//!   fuzz/bugs-in-c/ID/          inputs that break the C
//!   seeds/                      the cases that an adversary wrote for a project with none
//!   view/, report.html          files for editors, and the report
//!
//!   # Caches and logs, which can be deleted at any moment
//!   recording/, index.json      the C's results, and the level of each case and line
//!   build/, c2rust/             cargo's cache, and c2rust's output if it fails the gates
//!   logs/, run.log              what agents did, and what a detached run printed
//!
//!   # Meaningful only while a process lives
//!   progress.json, unsaved/     what the run does, and which files editors have not saved
//!   work/doctor/, homes/doctor/ where an agent is tried
//!   *.lock
//! ```

use std::fs;
use std::path::{Path, PathBuf};

use ferry_model::task::Role;
use ferry_model::{Context, Error, Result, config, plan};
use ferry_oracle::tree::SEEDS;
use ferry_store::{Lock, folder};

/// The folder of files for editors, from the project's root.
pub(crate) const VIEW: &str = ".ferry/view";
/// The folder of comments that are being typed, from the project's root.
pub(crate) const DRAFTS: &str = ".ferry/drafts";

/// Where a project keeps things. All paths are absolute.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Paths {
    /// The folder with `ferry.toml`.
    pub root: PathBuf,
}

/// Proof that this process is the only one that plans, reduces and gives out tasks.
#[derive(Debug)]
pub(crate) struct RunLock {
    _held: Lock,
}

/// Something that only one process may do at a time. The others wait.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Turn {
    Baseline,
    Build,
    CountingBuild,
    GuidedBuild,
    Record,
    Trial,
    Upgrade,
    WriteCases,
    WriteView,
}

impl Paths {
    /// Looks for a project in `dir` and the folders above it. A journal marks one even while its
    /// `ferry.toml` is gone, as it may be on another branch.
    pub fn find(dir: &Path) -> Result<Self> {
        let dir = fs::canonicalize(dir).map_err(|cause| {
            Error::usage(format!("cannot enter {}: {cause}", dir.display())).hint("check the path")
        })?;
        let mut candidates = dir.ancestors().map(|root| Self { root: root.to_owned() });
        let found = candidates.find(|paths| paths.config().is_file() || paths.has_journal());
        found.ok_or_else(|| no_project(&dir))
    }

    /// The accepted crate.
    pub fn rust(&self) -> PathBuf {
        self.root.join("rust")
    }

    /// Something in `.ferry`.
    #[deprecated = "the names under `.ferry` are Ferry's own; use the method for the path"]
    pub fn state(&self, name: impl AsRef<Path>) -> PathBuf {
        self.own(name)
    }

    /// The C's recorded results.
    pub fn recording(&self) -> PathBuf {
        self.own("recording")
    }

    /// What a role's agent sees.
    pub fn workdir(&self, role: Role) -> PathBuf {
        self.workdirs().join(role.to_string())
    }

    /// What a role's agent sees.
    #[deprecated = "renamed to `workdir`"]
    pub fn desk(&self, role: Role) -> PathBuf {
        self.workdir(role)
    }

    /// What an agent said and did in a task, a line at a time.
    pub fn activity(&self, task: u32) -> PathBuf {
        self.logs().join(format!("task-{task}.log"))
    }

    /// What a detached run prints.
    pub fn run_log(&self) -> PathBuf {
        self.own("run.log")
    }

    pub(crate) fn config(&self) -> PathBuf {
        self.root.join(config::FILE)
    }

    pub(crate) fn plan(&self) -> PathBuf {
        self.root.join(plan::FILE)
    }

    pub(crate) fn baseline(&self) -> PathBuf {
        self.rust().join(folder::BASELINE)
    }

    /// All of `.ferry`.
    pub(crate) fn everything(&self) -> PathBuf {
        self.root.join(".ferry")
    }

    pub(crate) fn journal(&self) -> PathBuf {
        self.own("journal.db")
    }

    pub(crate) fn journal_copy(&self) -> PathBuf {
        self.repo().join("journal-copy.db")
    }

    pub(crate) fn has_journal(&self) -> bool {
        self.journal().is_file() || self.journal_copy().is_file()
    }

    pub(crate) fn repo(&self) -> PathBuf {
        self.own("repo")
    }

    pub(crate) fn workdirs(&self) -> PathBuf {
        self.own("work")
    }

    pub(crate) fn homes(&self) -> PathBuf {
        self.own("homes")
    }

    pub(crate) fn home(&self, role: Role) -> PathBuf {
        self.homes().join(role.to_string())
    }

    /// The folder and the home of an agent that is only being tried.
    pub(crate) fn trial_workdir_and_home(&self) -> (PathBuf, PathBuf) {
        (self.workdirs().join("doctor"), self.homes().join("doctor"))
    }

    /// The folder under which a kept case has the folder of its name.
    pub(crate) fn found_cases(&self) -> PathBuf {
        self.own("fuzz")
    }

    pub(crate) fn kept_cases(&self) -> PathBuf {
        self.found_cases().join("generated")
    }

    pub(crate) fn bugs_in_c(&self) -> PathBuf {
        self.found_cases().join("bugs-in-c")
    }

    pub(crate) fn seeds(&self) -> PathBuf {
        self.root.join(SEEDS)
    }

    pub(crate) fn view(&self) -> PathBuf {
        self.root.join(VIEW)
    }

    pub(crate) fn report(&self) -> PathBuf {
        self.own("report.html")
    }

    pub(crate) fn index(&self) -> PathBuf {
        self.own("index.json")
    }

    pub(crate) fn build(&self) -> PathBuf {
        self.own("build")
    }

    /// Where a crate is written to be built, and cargo's cache for it.
    pub(crate) fn crate_and_target(&self) -> (PathBuf, PathBuf) {
        (self.build().join("crate"), self.build().join("target"))
    }

    /// The same for the build that guides a search, which is made beside the real one.
    pub(crate) fn guided_crate_and_target(&self) -> (PathBuf, PathBuf) {
        (self.build().join("guided/crate"), self.build().join("guided/target"))
    }

    /// The same for the build that counts what each case runs.
    pub(crate) fn counting_crate_and_target(&self) -> (PathBuf, PathBuf) {
        (self.build().join("counting/crate"), self.build().join("counting/target"))
    }

    /// Where a crate is written for `cargo test`, and the folder around that which cargo uses.
    pub(crate) fn tested_crate_and_build(&self) -> (PathBuf, PathBuf) {
        (self.build().join("test/crate"), self.build().join("test"))
    }

    pub(crate) fn transpiled(&self) -> PathBuf {
        self.own("c2rust")
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.own("logs")
    }

    pub(crate) fn progress(&self) -> PathBuf {
        self.own("progress.json")
    }

    pub(crate) fn unsaved(&self) -> PathBuf {
        self.own("unsaved")
    }

    /// Where journal format 1 had the corpus.
    pub(crate) fn format_1_corpus(&self) -> PathBuf {
        self.found_cases().join("corpus.jsonl")
    }

    /// Where journal format 1 had a refinement's checkpoint.
    pub(crate) fn format_1_checkpoint(&self) -> PathBuf {
        self.own("refine.json")
    }

    /// Waits until no other process is doing this.
    pub(crate) fn wait_for(&self, turn: Turn) -> Result<Lock> {
        Lock::wait(&self.own(match turn {
            Turn::Baseline => "baseline.lock",
            Turn::Build => "build.lock",
            Turn::CountingBuild => "counting.lock",
            Turn::GuidedBuild => "guided.lock",
            Turn::Record => "record.lock",
            Turn::Trial => "trial.lock",
            Turn::Upgrade => "upgrade.lock",
            Turn::WriteCases => "cases.lock",
            Turn::WriteView => "view.lock",
        }))
    }

    /// Takes the run lock; `None` if another process has it.
    pub(crate) fn try_run_lock(&self) -> Result<Option<RunLock>> {
        Ok(Lock::take(&self.own("run.lock"))?.map(|held| RunLock { _held: held }))
    }

    pub(crate) fn run_lock(&self) -> Result<RunLock> {
        self.try_run_lock()?.ok_or_else(already_running)
    }

    pub(crate) fn is_run_locked(&self) -> bool {
        Lock::is_held(&self.own("run.lock"))
    }

    /// Keeps `.ferry` out of the user's commits.
    pub(super) fn hide_from_git(&self) -> Result<()> {
        write_if_missing(&self.own(".gitignore"), "*\n")
    }

    /// Makes each folder that cannot be made again a nested repository, since those are all that
    /// `git clean -xdf` leaves alone. `.ferry` itself cannot be one: git would no longer read the
    /// `.gitignore` in it.
    pub(super) fn shield_from_git_clean(&self) -> Result<()> {
        write_if_missing(&self.repo().join(".git"), "gitdir: .\n")?;
        for shielded in [self.workdirs(), self.homes(), self.found_cases(), self.root.join(DRAFTS)]
        {
            let git = shielded.join(".git");
            if !git.join("HEAD").exists() {
                for part in ["objects", "refs"] {
                    fs::create_dir_all(git.join(part)).cannot("set up .ferry")?;
                }
                folder::write(&git.join("HEAD"), b"ref: refs/heads/main\n")?;
            }
        }
        Ok(())
    }

    fn own(&self, name: impl AsRef<Path>) -> PathBuf {
        self.everything().join(name)
    }
}

fn write_if_missing(path: &Path, text: &str) -> Result<()> {
    if path.exists() { Ok(()) } else { folder::write(path, text.as_bytes()) }
}

pub(crate) fn already_running() -> Error {
    Error::usage("a run is already going on in this project")
        .hint("`ferry status` shows what it does, and `ferry stop` ends it")
}

pub(super) fn no_project(dir: &Path) -> Error {
    Error::usage(format!("there is no {} in {} or above it", config::FILE, dir.display()))
        .hint("`ferry init` writes one for your C project; `ferry demo` tries Ferry on an example")
}
