//! What one case shows, with every excuse ruled out before the Rust is blamed.

use std::collections::BTreeMap;
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::coverage::{Coverage, SourceFile};
use ferry_model::trace::{Mark, Trace, Tracing};
use serde::{Deserialize, Serialize};

use crate::undefined::{self, Disturbance, Soundness};

/// The time for a second look at a case, as a multiple of the time for the first.
const PATIENCE: u32 = 20;

/// How many more times both programs run before a difference is believed.
const RERUNS: usize = 3;

/// How a program ends when its reader has gone, which is a matter of timing.
const BROKEN_PIPE: Exit = Exit::Signal(13);

/// The programs that a case can run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Build {
    /// The original C, as its project builds it.
    Plain,
    /// The original C, counting what it executes.
    Traced,
    /// The original C under ASan and UBSan.
    Sanitized,
    /// The C of the level that the Rust has reached.
    Level,
    /// The port.
    Rust,
}

/// One of the two programs that are compared.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    /// The C of the level that the Rust has reached.
    C,
    /// The port.
    Rust,
}

/// What a build did with a case.
#[derive(Debug, Clone)]
pub struct Run {
    /// What it showed.
    pub outcome: Outcome,
    /// From [`Build::Traced`]: each counter that is not zero, as its index and its count.
    pub counters: Vec<(usize, u64)>,
    /// From [`Build::Sanitized`]: the report, if there was one.
    pub report: Option<String>,
}

impl Run {
    /// The run as a search sees it, with its counters as blocks.
    pub fn into_trace(self) -> Trace {
        let mark = |&(index, count): &(usize, u64)| Mark {
            place: index as u16,
            count: count.min(255) as u8,
            is_block: true,
            is_changed: false,
        };
        let marks = self.counters.iter().map(mark).collect();
        let work = self.counters.iter().map(|(_, count)| count).sum();
        Trace { outcome: self.outcome, marks, work, misses: Vec::new() }
    }
}

/// How two outcomes differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// One line.
    pub summary: String,
    /// Expected against actual.
    pub diff: String,
}

/// The outside world, as the search sees it.
pub trait Programs: Sync {
    /// Runs a case in a sandbox.
    fn run(&self, build: Build, case: &Case) -> Result<Run>;
    /// Runs a case on a build that reports what it runs and compares. By default, only the counters
    /// of [`Build::Traced`] are to be had.
    fn trace(&self, side: Side, case: &Case, _tracing: Tracing) -> Result<Trace> {
        let build = if side == Side::C { Build::Traced } else { Build::Rust };
        self.run(build, case).map(Run::into_trace)
    }
    /// The lines of the original C that a case executes.
    fn lines(&self, case: &Case) -> Result<Coverage>;
    /// Compares two outcomes, as strictly as the case asks.
    fn compare(&self, case: &Case, expected: &Outcome, actual: &Outcome) -> Option<Difference>;
    /// Whether the C stopped at code that was cut from the level.
    fn reached_cut(&self, outcome: &Outcome) -> bool;
    /// Whether to drop the work that is left.
    fn out_of_time(&self) -> bool;
    /// Runs a case on the disturbed C. Returns `None` if that is not to be had.
    fn run_disturbed(&self, _how: Disturbance, _case: &Case) -> Result<Option<Run>> {
        Ok(None)
    }
    /// Whether UBSan complains at this place on a given case too, so that users live with it.
    fn is_relied_on(&self, _place: &str) -> Result<bool> {
        Ok(false)
    }
    /// Takes a sanitizer's report that did not change the C's answer to a case.
    fn note_harmless(&self, _case: &Case, _report: &str) {}
    /// Whether a case, which the C answers with `seen`, meets a condition that a person has waived.
    fn meets_waived_condition(&self, _case: &Case, _seen: &Outcome) -> Result<bool> {
        Ok(false)
    }
    /// Whether the Rust has unsafe code, so that it can go wrong where its outcome is right.
    fn watches_memory(&self) -> bool {
        false
    }
    /// The memory error or the leak that the Rust has on a case and the C lacks.
    fn memory_fault(&self, _case: &Case) -> Result<Option<Difference>> {
        Ok(None)
    }
}

/// What a case shows.
#[derive(Debug)]
pub enum Verdict {
    /// The Rust does what the C does.
    Agrees,
    /// It does not.
    Diverges(Box<Divergence>),
    /// The C's behaviour is undefined, as this line says, so the Rust may do anything.
    BugInC(String),
    /// The case belongs to a higher level.
    Waits,
    /// The two differ in a way that a person has allowed.
    Waived,
    /// The C is too slow on it, or does not do the same twice.
    Unusable,
}

/// A case on which the C is sound and the Rust does something else.
#[derive(Debug, Clone)]
pub struct Divergence {
    /// The input.
    pub case: Case,
    /// What the C did.
    pub expected: Outcome,
    /// What the Rust did.
    pub actual: Outcome,
    /// The two, compared.
    pub difference: Difference,
    /// The C functions that the case runs, starting with those whose lines the fewest given cases run.
    pub functions: Vec<String>,
    /// Set if the difference may be one that nobody needs kept.
    pub quirk: Option<Quirk>,
}

/// Behaviour that comes from the C's internals rather than from its purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Quirk {
    /// The same lines in another order, as from a hash table.
    Order,
    /// The numbers of `rand` or `random`.
    Random,
    /// The wording of an error that both programs stop at.
    ErrorText,
}

impl Quirk {
    /// What differs, as a person would say it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Order => "the order of lines",
            Self::Random => "random numbers",
            Self::ErrorText => "error text",
        }
    }
}

/// Decides what cases show.
#[derive(Clone, Copy)]
pub struct Judge<'a> {
    /// Runs the cases.
    pub programs: &'a dyn Programs,
    /// The original C's files.
    pub sources: &'a [SourceFile],
    /// For each file and line of the C, how many of the given cases execute it.
    pub popularity: &'a BTreeMap<String, BTreeMap<u32, usize>>,
    /// The lines of the C that draw random numbers.
    pub random: &'a Coverage,
    /// A case that runs one of these lines may differ.
    pub waived: &'a Coverage,
    /// A difference that is only a [`Quirk`] is allowed.
    pub relax_quirks: bool,
}

impl Judge<'_> {
    /// Runs a case on the level's C and on the Rust.
    pub fn judge(&self, case: &Case) -> Result<Verdict> {
        self.judge_against(case, &self.outcome(Build::Level, case)?)
    }

    /// As [`Judge::judge`], with all the time that a busy machine may need.
    pub fn judge_patiently(&self, case: &Case) -> Result<Verdict> {
        self.judge_against(case, &self.outcome(Build::Level, &patient(case))?)
    }

    /// As [`Judge::judge_patiently`], with the checks that are too slow for any case but one that is
    /// about to be shown.
    pub(crate) fn confirm(&self, case: &Case) -> Result<Verdict> {
        let verdict = self.judge_patiently(case)?;
        let Verdict::Diverges(found) = &verdict else { return Ok(verdict) };
        Ok(self.objection_when(Disturbance::Valgrind, case, &found.expected)?.unwrap_or(verdict))
    }

    /// `seen` is what one build of the C did with the case.
    pub(crate) fn judge_against(&self, case: &Case, seen: &Outcome) -> Result<Verdict> {
        if seen.exit.stopped() || seen.exit == BROKEN_PIPE {
            return Ok(Verdict::Unusable);
        } else if self.programs.reached_cut(seen) {
            return Ok(Verdict::Waits);
        } else if !seen.exit.crashed() && self.same(case, seen, &self.outcome(Build::Rust, case)?) {
            return self.judge_memory(case, seen);
        }
        if self.programs.reached_cut(&self.outcome(Build::Level, case)?) {
            return Ok(Verdict::Waits);
        }
        // A waived feature differs on every input that uses it, so this spares many reruns.
        let known_lines = if self.waived.is_empty() || seen.exit.crashed() {
            None
        } else {
            Some(self.programs.lines(&patient(case))?)
        };
        if known_lines.as_ref().is_some_and(|lines| self.waived.overlaps(lines)) {
            return Ok(Verdict::Waived);
        }
        if let Some(objection) = self.objection(case, seen)? {
            return Ok(objection);
        }
        let actual = self.outcome(Build::Rust, &patient(case))?;
        let Some(difference) = self.programs.compare(case, seen, &actual) else {
            return Ok(Verdict::Agrees);
        };
        // A memory error explains a difference, and may be why that does not repeat.
        let memory_fault = self.programs.memory_fault(case)?;
        if memory_fault.is_none() && !self.is_steady(case, seen, &actual)? {
            return Ok(Verdict::Unusable);
        }
        let lines = known_lines.map_or_else(|| self.programs.lines(&patient(case)), Ok)?;
        let quirk = self.quirk(seen, &actual, &lines).filter(|_| memory_fault.is_none());
        let difference = memory_fault.unwrap_or(difference);
        if (self.relax_quirks && quirk.is_some())
            || self.programs.meets_waived_condition(&patient(case), seen)?
        {
            return Ok(Verdict::Waived);
        }
        if let Some(objection) = self.objection_when(Disturbance::Surroundings, case, seen)? {
            return Ok(objection);
        }
        let functions = self.functions(&lines);
        let (case, expected) = (case.clone(), seen.clone());
        let divergence = Divergence { case, expected, actual, difference, functions, quirk };
        Ok(Verdict::Diverges(Box::new(divergence)))
    }

    /// The verdict on a case to which both programs answer `seen`.
    fn judge_memory(&self, case: &Case, seen: &Outcome) -> Result<Verdict> {
        let Some(difference) = self.programs.memory_fault(case)? else {
            return Ok(Verdict::Agrees);
        };
        let lines = self.programs.lines(&patient(case))?;
        if self.waived.overlaps(&lines) {
            return Ok(Verdict::Waived);
        }
        Ok(Verdict::Diverges(Box::new(Divergence {
            case: case.clone(),
            expected: seen.clone(),
            actual: seen.clone(),
            difference,
            functions: self.functions(&lines),
            quirk: None,
        })))
    }

    /// Whether the C always gives `seen` and the Rust never does. They take turns, so that a case
    /// that reads the clock or races with a child process cannot count.
    fn is_steady(&self, case: &Case, seen: &Outcome, actual: &Outcome) -> Result<bool> {
        let case = &patient(case);
        let repeats = |build| Ok(self.same(case, seen, &self.outcome(build, case)?));
        for _ in 0..if actual.exit.stopped() { 0 } else { RERUNS } {
            if !repeats(Build::Plain)? || repeats(Build::Rust)? {
                return Ok(false);
            }
        }
        repeats(Build::Plain)
    }

    /// Why `seen` is not the C's true answer to a case, if the sanitizers show that it is not.
    pub(crate) fn objection(&self, case: &Case, seen: &Outcome) -> Result<Option<Verdict>> {
        undefined::sanitize(self.programs, case, seen).map(objection_from)
    }

    /// The same for a disturbance of the C.
    pub(crate) fn objection_when(
        &self,
        disturbance: Disturbance,
        case: &Case,
        seen: &Outcome,
    ) -> Result<Option<Verdict>> {
        undefined::disturb(self.programs, disturbance, case, seen).map(objection_from)
    }

    pub(crate) fn outcome(&self, build: Build, case: &Case) -> Result<Outcome> {
        Ok(self.programs.run(build, case)?.outcome)
    }

    pub(crate) fn same(&self, case: &Case, expected: &Outcome, actual: &Outcome) -> bool {
        self.programs.compare(case, expected, actual).is_none()
    }

    fn functions(&self, lines: &Coverage) -> Vec<String> {
        let mut ranked = Vec::new();
        for source in self.sources {
            let Some(executed) = lines.0.get(&source.path) else { continue };
            let runs = |line| self.popularity.get(&source.path)?.get(line).copied();
            for function in &source.functions {
                let span = function.first_line..=function.last_line.max(function.first_line);
                let rarest = executed.range(span).map(|line| runs(line).unwrap_or(0)).min();
                ranked.extend(rarest.map(|rarest| (rarest, &function.name)));
            }
        }
        ranked.sort();
        ranked.into_iter().map(|(_, name)| name.clone()).collect()
    }

    fn quirk(&self, expected: &Outcome, actual: &Outcome, lines: &Coverage) -> Option<Quirk> {
        let sorted = |text: &[u8]| {
            let mut lines: Vec<_> = text.lines().map(<[u8]>::to_vec).collect();
            lines.sort();
            lines
        };
        let both_complain = !expected.stderr.is_empty() && !actual.stderr.is_empty();
        let is_reworded = both_complain && expected.stderr != actual.stderr;
        if expected.exit != actual.exit {
            None
        } else if self.random.overlaps(lines) {
            Some(Quirk::Random)
        } else if expected.files != actual.files
            || expected.effects.entries != actual.effects.entries
        {
            None
        } else if expected.stdout == actual.stdout {
            (is_reworded && !expected.exit.success()).then_some(Quirk::ErrorText)
        } else {
            let reordered = expected.stdout.len() == actual.stdout.len()
                && sorted(&expected.stdout) == sorted(&actual.stdout);
            (reordered && expected.stderr == actual.stderr).then_some(Quirk::Order)
        }
    }
}

fn objection_from(soundness: Soundness) -> Option<Verdict> {
    match soundness {
        Soundness::Sound => None,
        Soundness::Undefined(report) => Some(Verdict::BugInC(report)),
        Soundness::Unknown => Some(Verdict::Unusable),
    }
}

/// `case` with all the time that a busy machine may need.
pub fn patient(case: &Case) -> Case {
    Case { timeout: (case.timeout * PATIENCE).max(Duration::from_secs(3)), ..case.clone() }
}
