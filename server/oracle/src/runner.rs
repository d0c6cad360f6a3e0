//! Running a binary on cases, each in a clean view of the project.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::num::NonZero;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use ferry_model::Result;
use ferry_model::case::{Case, Outcome};
use ferry_model::config::Program;
use ferry_sandbox::Sandbox;

use crate::scratch::{self, Scratch};
use crate::slot::Slot;
use crate::tree::{self, Entry, Kind};
use crate::{Artifacts, Hits, Mismatch, RecordedCase, Recording, compare};

/// Runs cases, from any number of threads.
///
/// Its sandboxes are costly to start and cheap to reuse, so keep it. To alternate quickly between
/// binaries, keep one for each.
#[derive(Debug)]
pub struct Runner {
    sandbox: Sandbox,
    program: Program,
    stage: PathBuf,
    scratch: fn() -> Result<Scratch>,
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
}

impl Runner {
    /// A runner for the project as it was recorded.
    pub fn new(sandbox: &Sandbox, recording: &Recording) -> Self {
        Self::on_stage(sandbox, &recording.program, &recording.stage())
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
        let copies = (2 * N * cores()) as u64;
        let fits = tree::list_built(&recording.stage()).is_ok_and(|entries| {
            scratch::fits_in_memory(copies * entries.into_iter().map(size).sum::<u64>())
        });
        let scratch = if fits { Scratch::in_memory } else { Scratch::new };
        [(); N].map(|()| Self { scratch, ..Self::new(sandbox, recording) })
    }

    pub(crate) fn on_stage(sandbox: &Sandbox, program: &Program, stage: &Path) -> Self {
        let (sandbox, program) = (sandbox.clone(), program.clone());
        Self {
            sandbox,
            program,
            stage: stage.into(),
            scratch: Scratch::new,
            idle: Mutex::default(),
        }
    }

    /// Runs one case, which need not be a recorded one: set its `files` and `stdin` at will.
    pub fn run(&self, binary: &Artifacts, case: &Case) -> Result<Run> {
        let idle = {
            let mut idle = self.idle();
            let ready = idle.iter().rposition(|slot| slot.holds(binary));
            ready.or(idle.len().checked_sub(1)).map(|index| idle.swap_remove(index))
        };
        let mut slot = match idle {
            Some(slot) => slot,
            None => Slot::new(&self.sandbox, &self.program, &self.stage, (self.scratch)()?)?,
        };
        let (run, reusable) = slot.run(&self.program, binary, case)?;
        if reusable {
            self.idle().push(slot);
        }
        Ok(run)
    }

    /// Runs cases on every core. As runs end, `each` gets them on this thread, with their index.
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
        let workers = cores().min(cases.len());
        let next = &AtomicUsize::new(0);
        thread::scope(|scope| {
            let (sender, runs) = mpsc::sync_channel(workers);
            for sender in vec![sender; workers] {
                scope.spawn(move || {
                    loop {
                        let index = next.fetch_add(1, Ordering::Relaxed);
                        let Some(case) = cases.get(index) else { break };
                        if sender.send((index, self.run(binary, case))).is_err() {
                            break;
                        }
                    }
                });
            }
            for (index, run) in runs {
                if each(index, run?)?.is_break() {
                    break;
                }
            }
            Ok(())
        })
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
        let queue: Vec<&Case> = order.iter().map(|&index| &cases[index].case).collect();
        let mut failures = BTreeMap::new();
        self.try_run_all(binary, &queue, |place, run| {
            let recorded = cases[order[place]];
            let mismatch = compare(&recorded.case, &recording.expected(recorded)?, &run.outcome);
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

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}
