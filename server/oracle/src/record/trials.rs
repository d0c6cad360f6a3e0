//! The passes over the cases that decide which of them can judge a port.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;
use std::path::Path;
use std::thread;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::config::{Aspect, InsidePath, Program, Suite};
use ferry_model::coverage::Coverage;
use ferry_model::text::{clip, printable};
use ferry_model::{Context, Error, Result};

use super::capture::{Capture, Watched};
use super::doubts::Witness;
use super::pack::{Pack, PackedOutcome, Span};
use super::recording::Watch;
use super::split::Spy;
use super::{Origin, Progress, Remark, SLOWDOWN, effects, split};
use crate::c::library::NOT_USABLE;
use crate::cases::{self, Expectation, Found, Relaxations};
use crate::usage::Usage;
use crate::{Artifacts, Hits, Run, Runner, Timing, compare};

const SAVE: &str = "save the recording";

/// A case, and what is known of it so far.
pub(super) struct Trial {
    pub(super) case: Case,
    pub(super) origin: Origin,
    /// The place of its table among the `[[tests]]`.
    pub(super) table: usize,
    expectation: Expectation,
    /// How a captured call ended within its suite.
    status_in_suite: Option<i32>,
    /// It runs no line of the program.
    pub(super) idle: bool,
    pub(super) expected: Option<PackedOutcome>,
    pub(super) coverage: Option<Span>,
    pub(super) calls: Option<Span>,
    pub(super) elapsed: Duration,
    pub(super) weak: bool,
    pub(super) set_aside: Option<String>,
    pub(super) unsteady: Option<String>,
    pub(super) unsteady_aspects: BTreeSet<Aspect>,
    pub(super) watch: Option<Watch>,
    pub(super) suspect: Option<String>,
    pub(super) disagreement: Option<String>,
}

impl Trial {
    fn new(case: Case, origin: Origin, table: usize, expectation: Expectation) -> Self {
        Self {
            case,
            origin,
            table,
            expectation,
            status_in_suite: None,
            idle: false,
            expected: None,
            coverage: None,
            calls: None,
            elapsed: Duration::ZERO,
            weak: false,
            set_aside: None,
            unsteady: None,
            unsteady_aspects: BTreeSet::new(),
            watch: None,
            suspect: None,
            disagreement: None,
        }
    }

    /// What the first pass kept, unless the case has been set aside.
    fn outcome(&self, pack: &Pack) -> Result<Option<Outcome>> {
        let packed = self.expected.as_ref().filter(|_| self.set_aside.is_none());
        packed.map(|packed| pack.outcome(packed)).transpose().cannot(SAVE)
    }
}

pub(super) struct Passes<'a> {
    pub(super) program: &'a Program,
    pub(super) tables: &'a [Suite],
    pub(super) stage: &'a Path,
    pub(super) runner: Runner,
    pub(super) pack: Pack,
    /// What the cases have used while they ran the C.
    pub(super) usage: Usage,
    /// What came of the tables with `capture`, by their places.
    pub(super) captures: BTreeMap<usize, Capture>,
    /// The lines that usable cases run, whole suites aside.
    pub(super) outside_suites: Coverage,
    pub(super) progress: &'a mut dyn FnMut(Progress),
}

impl Passes<'_> {
    /// Runs the cases, then the calls of the suites and of those that turn out to be drivers.
    pub(super) fn expect(
        &mut self,
        found: Vec<Found<'_>>,
        binary: &Artifacts,
        spy: &Spy,
    ) -> Result<Vec<Trial>> {
        let suites: Vec<_> = found.iter().map(|found| found.suite).collect();
        let trial = |found: Found<'_>| {
            let table = self.tables.iter().position(|table| std::ptr::eq(table, found.suite));
            let origin = if found.suite.capture.is_some() { Origin::Suite } else { Origin::File };
            Trial::new(found.case, origin, table.unwrap_or_default(), found.expectation)
        };
        let mut files: Vec<_> = found.into_iter().map(trial).collect();
        self.keep_outcomes("running the cases", &mut files, binary)?;

        // A driver whose own result varies can still make sound calls, but one that hangs is left.
        let drivers = files.iter().enumerate().filter(|(index, trial)| {
            trial.origin == Origin::File
                && suites[*index].split != Some(false)
                && cases::direct_call(self.program, &trial.case).is_none()
                && trial.expected.is_some()
        });
        let drivers = drivers.map(|(index, trial)| (index, split::watched(&trial.case)));
        let program = self.program;
        let stage = self.stage;
        let mut calls = BTreeMap::new();
        self.pass("splitting drivers", &spy.artifacts, drivers.collect(), |_, index, run| {
            let made = split::calls(program, stage, &files[index].case, run.probes);
            let fewest = if suites[index].split.is_some() { 1 } else { split::WORTH_SPLITTING };
            if made.len() >= fewest {
                files[index].origin = Origin::Driver;
                calls.insert(index, made);
            }
            Ok(())
        })?;

        let mut trials = Vec::new();
        for (index, file) in files.into_iter().enumerate() {
            let table = file.table;
            let captured = self.capture(&file, spy)?;
            trials.push(file);
            trials.extend(captured);
            let Some(calls) = calls.remove(&index) else { continue };
            let relaxations = Relaxations::of(suites[index])?;
            trials.extend(calls.into_iter().map(|call| {
                let call = Case { relax: relaxations.for_case(&call.name), ..call };
                Trial::new(call, Origin::Call, table, Expectation::default())
            }));
        }
        self.keep_outcomes("running the drivers' calls", &mut trials, binary)?;
        trials.retain(|trial| self.is_as_in_suite(trial));
        Ok(trials)
    }

    /// The calls that `whole` makes, if it is a suite that does not hang.
    fn capture(&mut self, whole: &Trial, spy: &Spy) -> Result<Vec<Trial>> {
        if whole.origin != Origin::Suite || whole.expected.is_none() {
            return Ok(Vec::new());
        }
        let table = &self.tables[whole.table];
        let Self { program, stage, .. } = *self;
        let watched = Watched { program, spy, stage, table, whole: &whole.case };
        let mut seen = None;
        self.pass("watching the suite", &spy.artifacts, vec![(0, watched.case())], |_, _, run| {
            seen = Some(watched.calls(run)?);
            Ok(())
        })?;
        let (capture, calls) = seen.unwrap_or_default();
        self.captures.insert(whole.table, capture);
        let relaxations = Relaxations::of(table)?;
        let trials = calls.into_iter().map(|call| {
            let case = Case { relax: relaxations.for_case(&call.case.name), ..call.case };
            let trial = Trial::new(case, Origin::Captured, whole.table, Expectation::default());
            Trial { status_in_suite: call.status, ..trial }
        });
        Ok(trials.collect())
    }

    /// Whether a captured call ends alone as it did in its suite. If not, it lacks something that
    /// the suite gave it, and is left to the suite.
    fn is_as_in_suite(&mut self, trial: &Trial) -> bool {
        let (Some(status), Some(alone)) = (trial.status_in_suite, &trial.expected) else {
            return true;
        };
        let in_suite = Exit::Code(status);
        if alone.exit != in_suite
            && let Some(capture) = self.captures.get_mut(&trial.table)
        {
            let reason = format!("{} alone, but {in_suite} in the suite", alone.exit);
            capture.left.push(Remark { case: trial.case.name.clone(), reason });
        }
        alone.exit == in_suite
    }

    /// What the usable cases of each table show, with the project's files at `root`.
    pub(super) fn witnesses(&self, root: &Path, trials: &[Trial]) -> Result<Vec<Vec<Witness>>> {
        let mut tables: Vec<Vec<Witness>> = self.tables.iter().map(|_| Vec::new()).collect();
        let is_own = |trial: &&Trial| !matches!(trial.origin, Origin::Call | Origin::Suite);
        for trial in trials.iter().filter(is_own) {
            let Some(outcome) = trial.outcome(&self.pack)? else { continue };
            let Suite { run, stdin, .. } = &self.tables[trial.table];
            let is_fed = run.starts_with("{bin}")
                && (run.contains("{file}") || stdin.as_deref() == Some("{file}"));
            let fed = is_fed.then_some(trial.case.file.as_str());
            let is_expected = !trial.expectation.files.is_empty() && trial.disagreement.is_none();
            let witness = Witness::new(root, &trial.case.name, fed, &outcome, is_expected);
            tables[trial.table].push(witness);
        }
        Ok(tables)
    }

    /// Runs the cases again with the coverage build, and returns the lines that usable ones run.
    pub(super) fn measure(&mut self, trials: &mut [Trial], binary: &Artifacts) -> Result<Coverage> {
        let is_direct = |trial: &Trial| cases::direct_call(self.program, &trial.case).is_some();
        if binary.contents().any(|bytes| bytes.contains_str("time\0"))
            || !trials.iter().all(is_direct)
        {
            // A case that reads the clock is to see another second than it did before.
            let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            thread::sleep(Duration::from_millis(1010 - u64::from(now.subsec_millis())));
        }
        let mut total = Coverage::default();
        let mut outside_suites = Coverage::default();
        let ported = self.program.ported_files();
        let slower = |case: &Case| Case { timeout: case.timeout * SLOWDOWN, ..case.clone() };
        let mut queue: Vec<_> =
            usable(trials).map(|(index, trial)| (index, slower(&trial.case))).collect();
        queue.sort_by_key(|(index, _)| std::cmp::Reverse(trials[*index].elapsed));
        self.pass_with_c("measuring coverage", binary, queue, |pack, index, run| {
            let trial = &mut trials[index];
            let Some(mut expected) = trial.outcome(pack)? else { return Ok(()) };
            let is_written = |path: &&str| matches!(run.outcome.files.get(*path), Some(Some(_)));
            if let Some(program_path) = ported.iter().map(InsidePath::as_str).find(is_written) {
                trial.set_aside = Some(format!(
                    "it builds {program_path} again, as make does without its objects, and so would \
                     not test the Rust; a table with `capture` runs such a suite"
                ));
                return Ok(());
            }
            if trial.origin == Origin::Suite
                && compare(&trial.case, &expected, &run.outcome).is_some()
            {
                cases::whole::ignore_report(&mut trial.case);
                trial.unsteady = Some("all that it prints".to_owned());
            }
            if compare(&trial.case, &expected, &run.outcome).is_some() {
                let dropped = effects::keep_steady(&trial.case, &mut expected, &run.outcome);
                if let Some(mismatch) = compare(&trial.case, &expected, &run.outcome) {
                    let summary = mismatch.summary;
                    trial.set_aside = Some(format!("varies between two builds: {summary}"));
                    return Ok(());
                }
                trial.unsteady = Some(dropped.names);
                trial.unsteady_aspects = dropped.aspects;
                trial.expected = Some(pack.add_outcome(&expected).cannot(SAVE)?);
            }
            let calls = run.hits.as_ref().map(Hits::calls).unwrap_or_default();
            trial.calls = Some(pack.add_calls(&calls).cannot(SAVE)?);
            let lines = run.hits.map(|hits| hits.lines()).unwrap_or_default();
            trial.coverage = Some(pack.add_coverage(&lines).cannot(SAVE)?);
            trial.idle = lines.is_empty();
            let mut said = expected.stderr.lines();
            if trial.idle
                && let Some(reason) = said.find_map(|line| line.strip_prefix(NOT_USABLE.as_bytes()))
            {
                trial.set_aside = Some(reason.to_str_lossy().into_owned());
                trial.idle = false;
            }
            total.merge(&lines);
            if trial.origin != Origin::Suite {
                outside_suites.merge(&lines);
            }
            Ok(())
        })?;
        self.outside_suites = outside_suites;
        Ok(total)
    }

    /// Looks at when the C's output arrives, in the cases where that can matter, and keeps the look for
    /// those in which the C flushes on purpose.
    pub(super) fn watch(&mut self, trials: &mut [Trial], binary: &Artifacts) -> Result<()> {
        let mut cases = BTreeMap::new();
        for (index, trial) in trials.iter().enumerate() {
            // A driver's calls are cases too, and much shorter ones.
            if !matches!(trial.origin, Origin::Driver | Origin::Suite)
                && let Some(expected) = trial.outcome(&self.pack)?
                && let Some(caller) = effects::watchful_caller(&trial.case, &expected)
            {
                cases.insert(index, Case { caller, ..trial.case.clone() });
            }
        }
        let step = "watching the streams";
        let queue = cases.clone().into_iter().collect();
        let mut queue_again = Vec::new();
        self.pass_with_c(step, binary, queue, |_, index, run| {
            let mut case = cases[&index].clone();
            let timing = Timing::of(&case, &run.outcome);
            if timing.pauses.is_empty() {
                case.caller.pauses.clear();
            }
            case.caller.one_pipe = !timing.order.is_empty();
            if case.caller != trials[index].case.caller {
                queue_again.push((index, case, timing));
            }
            Ok(())
        })?;

        // A second look, for only what the first one found, shows whether the C repeats that.
        let queue = queue_again.iter().map(|(index, case, _)| (*index, case.clone())).collect();
        let found: BTreeMap<_, _> =
            queue_again.into_iter().map(|(index, case, timing)| (index, (case, timing))).collect();
        self.pass_with_c(step, binary, queue, |pack, index, run| {
            let trial = &mut trials[index];
            let Some(mut expected) = trial.outcome(pack)? else { return Ok(()) };
            let (case, first) = &found[&index];
            let second = Timing::of(case, &run.outcome);
            let seen = run.outcome.effects.clone();
            expected.effects.stdin_read = expected.effects.stdin_read.and(seen.stdin_read);
            expected.effects.pauses = seen.pauses;
            expected.effects.order = seen.order;
            let repeats = first.pauses == second.pauses && first.order == second.order;
            if repeats && compare(case, &expected, &run.outcome).is_none() {
                let effects = pack.add_effects(&expected.effects).cannot(SAVE)?;
                trial.watch = Some(Watch { caller: case.caller.clone(), effects });
            }
            Ok(())
        })
    }

    /// Finds the cases that a program which does nothing passes.
    pub(super) fn find_weak(&mut self, trials: &mut [Trial]) -> Result<()> {
        let silence = Outcome::new(Exit::Code(0));
        let mut queue = Vec::new();
        for (index, trial) in trials.iter_mut().enumerate() {
            let Some(expected) = trial.outcome(&self.pack)? else { continue };
            if cases::direct_call(self.program, &trial.case).is_some() {
                trial.weak =
                    expected.exit.success() && compare(&trial.case, &expected, &silence).is_none();
            } else {
                let timeout =
                    trial.case.timeout.min(trial.elapsed * SLOWDOWN + Duration::from_secs(2));
                queue.push((index, Case { timeout, ..trial.case.clone() }));
            }
        }
        let nothing = b"#!/bin/sh\n".as_slice();
        let ported = self.program.ported_files().into_iter();
        let ported = ported.map(|path| (path.as_str().to_owned(), nothing.into()));
        let idle = Artifacts::new(nothing).replacing(self.program, ported);
        self.pass("looking for weak cases", &idle, queue, |pack, index, run| {
            let trial = &mut trials[index];
            let passes = |expected| compare(&trial.case, &expected, &run.outcome).is_none();
            trial.weak = trial.outcome(pack)?.is_some_and(passes);
            Ok(())
        })
    }

    fn keep_outcomes(
        &mut self,
        step: &'static str,
        trials: &mut [Trial],
        binary: &Artifacts,
    ) -> Result<()> {
        let fresh = usable(trials).filter(|(_, trial)| trial.expected.is_none());
        let queue = fresh.map(|(index, trial)| (index, trial.case.clone())).collect();
        self.pass_with_c(step, binary, queue, |pack, index, Run { outcome, elapsed, .. }| {
            let trial = &mut trials[index];
            trial.elapsed = elapsed;
            trial.set_aside = match outcome.exit {
                Exit::TimedOut => Some(format!("timed out after {:?}", trial.case.timeout)),
                exit if exit.stopped() => Some(exit.to_string()),
                exit if exit.crashed() => Some(format!("the C crashes: {exit}")),
                _ => None,
            };
            if trial.set_aside.is_none() {
                trial.suspect = suspicion(&outcome);
                trial.disagreement = trial.expectation.disagreement(&outcome);
                if trial.origin == Origin::Suite && !outcome.exit.success() {
                    trial.disagreement = Some(format!("the suite fails: {}", outcome.exit));
                }
                trial.expected = Some(pack.add_outcome(&outcome).cannot(SAVE)?);
            }
            Ok(())
        })
    }

    /// A pass that notes what the cases use. Other passes run scripts of Ferry's in the C's place.
    fn pass_with_c(
        &mut self,
        step: &'static str,
        binary: &Artifacts,
        queue: Vec<(usize, Case)>,
        mut each: impl FnMut(&mut Pack, usize, Run) -> Result<()>,
    ) -> Result<()> {
        let mut usage = Usage::default();
        self.pass(step, binary, queue, |pack, index, mut run| {
            usage.merge(std::mem::take(&mut run.usage));
            each(pack, index, run)
        })?;
        self.usage.merge(usage);
        Ok(())
    }

    fn pass(
        &mut self,
        step: &'static str,
        binary: &Artifacts,
        queue: Vec<(usize, Case)>,
        mut each: impl FnMut(&mut Pack, usize, Run) -> Result<()>,
    ) -> Result<()> {
        let cases: Vec<_> = queue.iter().map(|(_, case)| case).collect();
        let mut done = 0;
        self.runner.try_run_all(binary, &cases, |place, run| {
            // With more room the C might have kept within its limit, so this is not its behaviour.
            if let Some(room) = &run.filled
                && !room.is_ample()
            {
                let error = room.error();
                let message = format!("cannot record {}: {error}", cases[place].name);
                return Err(Error { message, ..error });
            }
            each(&mut self.pack, queue[place].0, run)?;
            done += 1;
            (self.progress)(Progress { step, done, total: cases.len() });
            Ok(ControlFlow::Continue(()))
        })
    }
}

fn usable(trials: &[Trial]) -> impl Iterator<Item = (usize, &Trial)> {
    trials.iter().enumerate().filter(|(_, trial)| trial.set_aside.is_none())
}

/// The sign, if any, that the case never got as far as testing the program.
fn suspicion(outcome: &Outcome) -> Option<String> {
    let is_a_shells = |line: &&[u8]| {
        line.ends_with(b": not found")
            || line.ends_with(b": command not found")
            || line.contains_str("/tmp/") && line.ends_with(b"Permission denied")
    };
    let shown = |line: &[u8]| clip(&printable(&line.to_str_lossy()), 120);
    let said = outcome.stderr.lines().chain(outcome.stdout.lines().take(1000)).find(is_a_shells);
    match (said, outcome.exit) {
        (Some(line), _) => Some(shown(line)),
        (None, exit @ Exit::Code(126 | 127)) => Some(match outcome.stderr.lines().next() {
            Some(line) => format!("{exit}: {}", shown(line)),
            None => exit.to_string(),
        }),
        _ => None,
    }
}
