//! Running a binary on cases, each in a clean view of the project.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use ferry_model::Result;
use ferry_model::case::{Case, Outcome};
use ferry_model::config::Program;
use ferry_sandbox::Sandbox;

use crate::machine::{self, Room};
use crate::scratch::{self, Scratch};
use crate::slot::Slot;
use crate::tree::{self, Entry, Kind};
use crate::usage::Usage;
use crate::{Artifacts, Hits, Mismatch, RecordedCase, Recording, compare, timing};

/// How often a case is tried, when something keeps removing its view.
const ATTEMPTS: u32 = 4;

/// Runs cases, from any number of threads.
///
/// Its sandboxes are costly to start and cheap to reuse, so keep it. To alternate quickly between
/// binaries, keep one for each.
#[derive(Debug)]
pub struct Runner {
    sandbox: Sandbox,
    program: Program,
    stage: PathBuf,
    /// The folder that holds the views.
    temporary: PathBuf,
    /// Whether runs report the files that they open.
    reads: bool,
    idle: Mutex<Vec<Slot>>,
}

/// What a binary did with a case.
#[derive(Debug)]
pub struct Run {
    /// What it is judged by.
    pub outcome: Outcome,
    /// The time from the command's start to its end.
    pub elapsed: Duration,
    /// The most resident memory that one process had, in bytes. It is never below a few MiB.
    pub peak_memory: u64,
    /// What it executed, if it was built for coverage.
    pub hits: Option<Hits>,
    /// What the sanitizers reported, in any of the case's processes.
    pub sanitizer: Option<String>,
    /// All that instrumentation wrote, by path from its folder.
    pub(crate) probes: BTreeMap<PathBuf, Vec<u8>>,
    /// The project's paths that it used.
    pub(crate) usage: Usage,
    /// If it filled the disk, the room that it started with.
    pub(crate) filled: Option<Room>,
    /// The workspace's path as the case saw it, and as `probes` spell it.
    pub(crate) workspace: String,
}

impl Runner {
    /// A runner for the project as it was recorded.
    pub fn new(sandbox: &Sandbox, recording: &Recording) -> Self {
        Self {
            reads: false,
            ..Self::for_recording(sandbox, &recording.program, &recording.stage())
        }
    }

    /// Runners that work in memory if the machine has room for all of them, and else like any other.
    ///
    /// File systems differ in such things as the order of a folder's entries, so compare what these
    /// runners show only with each other, and never with the recording.
    pub fn in_memory<const N: usize>(sandbox: &Sandbox, recording: &Recording) -> [Self; N] {
        let size = |entry: Entry| match entry.kind {
            Kind::File(metadata) => metadata.len(),
            Kind::Folder | Kind::Link(_) => 0,
        };
        let copies = (2 * N * ferry_pool::jobs()) as u64;
        let fits = tree::list_built(&recording.stage()).is_ok_and(|entries| {
            scratch::fits_in_memory(copies * entries.into_iter().map(size).sum::<u64>())
        });
        let temporary = if fits { scratch::MEMORY.into() } else { std::env::temp_dir() };
        [(); N].map(|()| Self { temporary: temporary.clone(), ..Self::new(sandbox, recording) })
    }

    /// A runner whose runs report the files that they open.
    pub(crate) fn for_recording(sandbox: &Sandbox, program: &Program, stage: &Path) -> Self {
        Self {
            sandbox: sandbox.clone(),
            program: program.clone(),
            stage: stage.into(),
            temporary: std::env::temp_dir(),
            reads: true,
            idle: Mutex::default(),
        }
    }

    /// Runs one case, which need not be a recorded one: set its `files` and `stdin` at will.
    ///
    /// A disk that is full or nearly so is an error. A program that fills it is over its limit.
    pub fn run(&self, binary: &Artifacts, case: &Case) -> Result<Run> {
        let mut run = self.run_with_room(binary, case, false)?;
        let Outcome { exit, stdout, stderr, effects, .. } = &mut run.outcome;
        // One pipe does not tell which stream a byte came from, so it takes both runs to know.
        if case.caller.one_pipe && !exit.stopped() && !stdout.is_empty() && !stderr.is_empty() {
            let both = self.run_with_room(binary, case, true)?.outcome.stdout;
            effects.order = timing::interleaving(stdout, stderr, &both).unwrap_or_default();
        }
        Ok(run)
    }

    fn run_with_room(&self, binary: &Artifacts, case: &Case, one_pipe: bool) -> Result<Run> {
        let attempt = || self.run_undisturbed(binary, case, one_pipe);
        let run = machine::share_disk(&self.temporary, attempt)?;
        match &run.filled {
            Some(room) if !room.holds(0) => Err(room.error()),
            _ => Ok(run),
        }
    }

    /// Runs the case again if the temporary folder may have been cleaned under it.
    fn run_undisturbed(&self, binary: &Artifacts, case: &Case, one_pipe: bool) -> Result<Run> {
        let mut removed_before = Vec::new();
        for attempt in 1..ATTEMPTS {
            match self.run_once(binary, case, one_pipe) {
                Ok(run) => {
                    // A case that removes files does so every time, and a cleaner does not.
                    let removed = unexplained_removals(case, &run.outcome);
                    if removed.is_empty() || removed == removed_before {
                        return Ok(run);
                    }
                    removed_before = removed;
                }
                Err(error) => {
                    tracing::info!("trying again in a new folder: {error}");
                    self.idle().clear();
                    thread::sleep(Duration::from_millis(50) * (attempt - 1));
                }
            }
        }
        self.run_once(binary, case, one_pipe)
    }

    fn run_once(&self, binary: &Artifacts, case: &Case, one_pipe: bool) -> Result<Run> {
        let idle = {
            let mut idle = self.idle();
            let ready = idle.iter().rposition(|slot| slot.holds(binary));
            ready.or(idle.len().checked_sub(1)).map(|index| idle.swap_remove(index))
        };
        let mut slot = idle.map_or_else(|| self.new_slot(), Ok)?;
        let (run, reusable) = slot.run(&self.program, binary, case, one_pipe)?;
        if reusable {
            self.idle().push(slot);
        }
        Ok(run)
    }

    pub(crate) fn new_slot(&self) -> Result<Slot> {
        let scratch = Scratch::within(&self.temporary)?;
        let room = Room::of(scratch.path());
        let slot = Slot::new(&self.sandbox, &self.program, &self.stage, scratch, self.reads);
        slot.map_err(|error| room.explain(error))
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Runs cases on the thread pool. As runs end, `each` gets them on this thread, with their index.
    pub fn run_all(
        &self,
        binary: &Artifacts,
        cases: &[&Case],
        mut each: impl FnMut(usize, Run) -> ControlFlow<()>,
    ) -> Result<()> {
        self.try_run_all(binary, cases, |index, run| Ok(each(index, run)))
    }

    pub(crate) fn try_run_all(
        &self,
        binary: &Artifacts,
        cases: &[&Case],
        mut each: impl FnMut(usize, Run) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let run = |index: usize| self.run(binary, cases[index]);
        let flow = ferry_pool::stream(cases.len(), run, |index, run| {
            match run.and_then(|run| each(index, run)) {
                Ok(flow) => flow.map_break(Ok),
                Err(error) => ControlFlow::Break(Err(error)),
            }
        });
        flow.break_value().unwrap_or(Ok(()))
    }

    /// Runs recorded cases, and returns those that fail, in the order given.
    pub fn check<'a>(
        &self,
        recording: &Recording,
        binary: &Artifacts,
        cases: &[&'a RecordedCase],
        mut each: impl FnMut(&RecordedCase, Option<&Mismatch>) -> ControlFlow<()>,
    ) -> Result<Vec<(&'a RecordedCase, Mismatch)>> {
        // Slow cases start first, so that none is left running alone at the end.
        let mut order: Vec<usize> = (0..cases.len()).collect();
        order.sort_by_key(|&index| Reverse(cases[index].elapsed.as_millis() / 100));
        let watched: Vec<_> = order.iter().map(|&index| cases[index].watched()).collect();
        let queue: Vec<&Case> = watched.iter().map(AsRef::as_ref).collect();
        let mut failures = BTreeMap::new();
        self.try_run_all(binary, &queue, |place, run| {
            let recorded = cases[order[place]];
            let expected = recording.expected_when_watched(recorded)?;
            if let Some(room) = &run.filled {
                let written: usize = expected.files.values().flatten().map(Vec::len).sum();
                if !room.holds(written as u64) {
                    return Err(room.error());
                }
            }
            let mismatch = compare(queue[place], &expected, &run.outcome);
            let flow = each(recorded, mismatch.as_ref());
            failures.extend(mismatch.map(|mismatch| (order[place], (recorded, mismatch))));
            Ok(flow)
        })?;
        Ok(failures.into_values().collect())
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Slot>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The files that are gone after a run, though the case neither brought nor named them.
fn unexplained_removals(case: &Case, outcome: &Outcome) -> Vec<String> {
    let is_its_own = |path: &str| {
        case.files.contains_key(path)
            || case.command.contains(path.rsplit('/').next().unwrap_or(path))
    };
    let removed =
        outcome.files.iter().filter(|(path, contents)| contents.is_none() && !is_its_own(path));
    removed.map(|(path, _)| path.clone()).collect()
}
