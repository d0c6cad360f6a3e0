//! Watching a project's own suite run, so that each of its calls of the program becomes a case.
//!
//! The spy of [`split`](super::split) takes the notes. A driver's call that cannot stand alone as it
//! is stays with its driver, but a suite is too coarse to fall back on. So its calls are made to
//! stand alone: `paths` rewrites what is absolute or temporary, and `carried` picks their files.

mod call;
mod carried;
mod names;
mod paths;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::case::{Case, Exit};
use ferry_model::config::{Program, Suite};
use ferry_model::text::{printable, tail};
use ferry_model::{Context, Digest, Error, Result};
use ferry_sandbox::Sandbox;
use serde::{Deserialize, Serialize};

use self::names::Names;
use super::recording::STAGE;
use super::split::Spy;
use super::{Remark, split};
use crate::c::{BuildDir, Flavor};
use crate::scratch::Scratch;
use crate::tree::{self, Overlay};
use crate::usage::Usage;
use crate::{Run, Runner, cases, files};

/// The most calls that are kept of one suite.
const MAX_CALLS: usize = 20_000;

/// What came of watching one suite.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capture {
    /// The command that runs the suite.
    pub command: String,
    /// How many of its scripts called the program. Calls with no script count as one.
    pub tests: usize,
    /// How many different calls they made.
    pub calls: usize,
    /// How many of those became cases.
    pub cases: usize,
    /// The others, each with what keeps it from standing alone.
    pub left: Vec<Remark>,
}

/// A call of the suite's that can stand alone.
pub(super) struct Call {
    pub(super) case: Case,
    /// How it ended within the suite, if it did.
    pub(super) status: Option<i32>,
}

/// What the calls of one suite have in common.
pub(super) struct Watched<'a> {
    pub(super) program: &'a Program,
    pub(super) spy: &'a Spy,
    pub(super) stage: &'a Path,
    pub(super) table: &'a Suite,
    /// The case that runs the whole suite.
    pub(super) whole: &'a Case,
}

impl Watched<'_> {
    /// The whole suite, ready to be run with the spy, which knows a suite by the file `start`.
    pub(super) fn case(&self) -> Case {
        let mut case = split::watched(self.whole);
        // Files' times are coarse, so the pause keeps the suite's first files newer than `start`.
        case.command = format!(": >\"$GCOV_PREFIX/start\"; sleep 0.02\n{}", case.command);
        case
    }

    /// The distinct calls that the spy noted in `run`, in the order in which they started.
    pub(super) fn calls(&self, run: Run) -> Result<(Capture, Vec<Call>)> {
        let command = &self.whole.command;
        let is_written = |path: &str| run.outcome.files.contains_key(path);
        let library = self.program.library.as_ref().map(|library| library.file.as_str());
        if self.spy.real.keys().map(String::as_str).chain(library).any(is_written) {
            return Err(Error::usage(format!("`{command}` builds the program again")).hint(
                "it would test the C in place of the Rust; have `capture` only run the tests, as \
                 `make -o all check` or `meson test --no-rebuild` does",
            ));
        }
        let excluded = cases::globs(self.table.exclude.as_slice())?;
        let mut names = Names::new(self.stage, self.whole)?;
        let mut capture = Capture { command: command.clone(), ..Capture::default() };
        let mut tests = BTreeSet::new();
        let mut seen = HashSet::new();
        let mut calls = Vec::new();
        let mut has_called = false;
        for notes in split::by_process(run.probes) {
            let Some(noted) = call::Noted::read(self, &notes, &run.workspace) else { continue };
            has_called = true;
            let test = names.test(&noted);
            if Path::new(&test).ancestors().any(|part| excluded.is_match(part)) {
                continue;
            }
            tests.insert(test.clone());
            let (case, mut obstacle) = noted.to_case(self);
            if !seen.insert(Digest::of_value(&case)) {
                continue;
            }
            let name = names.next(&test, &noted, &case);
            if excluded.is_match(&name) {
                continue;
            }
            capture.calls += 1;
            if calls.len() == MAX_CALLS {
                obstacle = Some("the suite makes over 20,000 calls");
            }
            match obstacle {
                Some(reason) => capture.left.push(Remark { case: name, reason: reason.into() }),
                None => {
                    let case = Case { name, file: test, ..case };
                    calls.push(Call { case, status: noted.status() });
                }
            }
        }
        if !has_called {
            let said = [run.outcome.stdout, run.outcome.stderr].concat();
            let said = printable(&tail(&said.to_str_lossy(), 8));
            let binary = match self.program.library {
                Some(_) => "a program that `build` makes and that uses the library",
                None => self.program.binary.as_str(),
            };
            let message =
                format!("`{command}` never calls {binary} ({})\n{said}", run.outcome.exit);
            return Err(Error::usage(message.trim_end()).hint(
                "check `capture` in ferry.toml: it runs in a built copy of the project, without \
                 the network, and must call the program there and not an installed one",
            ));
        }
        if run.outcome.exit.stopped() {
            let reason = format!("{}, so its later calls are missing", run.outcome.exit);
            capture.left.push(Remark { case: command.clone(), reason });
        }
        capture.tests = tests.len();
        capture.cases = calls.len();
        Ok((capture, calls))
    }
}

/// A suite that has been watched once, for a caller that has yet to choose one.
#[derive(Debug, Clone)]
pub struct Sighting {
    /// Its calls, none of which has been run alone yet.
    pub capture: Capture,
    /// How it ended.
    pub exit: Exit,
    /// The project's files that it opened, or is likely to have.
    pub opened: BTreeSet<PathBuf>,
}

/// Builds the project once, and watches the `capture` of each table in turn, for at most `patience`.
/// `each` gets the table's place and what it did, and says whether to go on. The inner error is the
/// suite's own.
pub fn watch_suites(
    root: &Path,
    program: &Program,
    sandbox: &Sandbox,
    tables: &[Suite],
    patience: Duration,
    mut each: impl FnMut(usize, Result<Sighting>) -> bool,
) -> Result<()> {
    let scratch = Scratch::new()?;
    let stage = scratch.path().join(STAGE);
    let unchanged = Overlay::new();
    let spy = BuildDir::with(sandbox, program, root, &unchanged, Flavor::Quick, |build_dir| {
        let (binary, _) = build_dir.build_observed()?;
        files::remove(&stage).cannot("copy the built project")?;
        let clients = build_dir.link_clients()?;
        build_dir.stage(&binary, &stage)?;
        build_dir.keep_objects(&stage)?;
        Spy::new(program, &binary, &stage, &clients.usable)
    })?;
    let runner = Runner::for_recording(sandbox, program, &stage);
    for (index, found) in cases::find(root, program, tables)?.iter().enumerate() {
        let whole = &found.case;
        let watched = Watched { program, spy: &spy, stage: &stage, table: found.suite, whole };
        let mut run = runner.run(&spy.artifacts, &Case { timeout: patience, ..watched.case() })?;
        let exit = run.outcome.exit;
        let opened = opened(root, std::mem::take(&mut run.usage))?;
        let sighting = watched.calls(run).map(|(capture, _)| Sighting { capture, exit, opened });
        if !each(index, sighting) {
            break;
        }
    }
    Ok(())
}

/// A long suite opens more files than the kernel reports. It is then taken to have opened all the
/// files beside those that it is known to have.
fn opened(root: &Path, usage: Usage) -> Result<BTreeSet<PathBuf>> {
    if !usage.changed.contains(Path::new("")) {
        return Ok(usage.opened);
    }
    let folders: BTreeSet<_> = usage.opened.iter().map(|file| file.parent()).collect();
    let files = tree::list(root)?.into_iter().map(|entry| entry.path);
    Ok(files.filter(|file| folders.contains(&file.parent())).collect())
}
