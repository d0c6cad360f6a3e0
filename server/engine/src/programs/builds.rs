//! The further builds of the C that generated cases run on. Each is made when it is first needed.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::thread;
use std::time::Instant;

use ferry_fuzz::{Build, Difference, Disturbance, Programs, Run, Side};
use ferry_model::case::{BreakingInput, Case, Outcome};
use ferry_model::coverage::Coverage;
use ferry_model::trace::{Trace, Tracing};
use ferry_model::{Digest, Error, Files, Result};
use ferry_oracle::c::{self, Flavor, Rebuilder};
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, Runner, compare};

use super::disturbed::Disturbed;
use super::guides::{Guides, Tracers};
use super::memory::{Watching, lacks_runtime};
use super::{Oracle, Places};

/// Builds of the original C with instruments, and the runners of generated cases.
#[derive(Default)]
pub(crate) struct ExtraBuilds {
    pub(super) rebuilder: Rebuilder,
    traced: OnceLock<Result<Artifacts>>,
    sanitized: OnceLock<Result<Artifacts>>,
    pub(super) disturbed: Disturbed,
    pub(super) tracers: Tracers,
    pub(super) watching: Watching,
    has_begun_others: AtomicBool,
    runners: OnceLock<[Runner; 5]>,
}

impl<'a> Oracle<'a> {
    /// The C, built to tell which lines it runs.
    pub(crate) fn traced(&self) -> Result<&'a Artifacts> {
        let build = || self.build_extra(&Overlay::new(), Flavor::Coverage);
        self.extra_builds.traced.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    /// The C, built with ASan and UBSan.
    pub(crate) fn sanitized(&self) -> Result<&'a Artifacts> {
        let explain = |error: Error| {
            let message = format!("the C does not build with ASan and UBSan: {}", error.message);
            let remedy = error.hint.as_deref().unwrap_or("mend the build");
            let hint = format!(
                "{remedy}. Generated cases need the sanitizers to tell a bug in the C from one in \
                 the Rust; set `count = 0` under [fuzz] to go without"
            );
            Error { message, ..error }.hint(hint)
        };
        let build = || self.build_once(&Overlay::new(), Flavor::Sanitized).map_err(explain);
        self.extra_builds.sanitized.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    /// The same. A case that needs it most often goes on to need the traced and the disturbed
    /// builds, so those are made at the same time.
    fn sanitized_and_others(&self) -> Result<&'a Artifacts> {
        if self.extra_builds.has_begun_others.swap(true, Ordering::Relaxed) {
            return self.sanitized();
        }
        thread::scope(|scope| {
            // Their errors come up again when they are first used.
            scope.spawn(|| self.traced());
            scope.spawn(|| self.disturbed());
            self.sanitized()
        })
    }

    /// The lines of the original C that a case runs.
    pub(crate) fn lines_run_by(&self, case: &Case) -> Result<Coverage> {
        let run = self.runner_of(Build::Traced).run(self.traced()?, case)?;
        Ok(run.hits.map(|hits| hits.lines()).unwrap_or_default())
    }

    /// The lines of the original C that any of the cases runs.
    pub(crate) fn lines_run_by_any(&self, cases: &[Case]) -> Result<Coverage> {
        let cases: Vec<&Case> = cases.iter().collect();
        let mut lines = Coverage::default();
        self.runner_of(Build::Traced).run_all(self.traced()?, &cases, |_, run| {
            if let Some(hits) = run.hits {
                lines.merge(&hits.lines());
            }
            ControlFlow::Continue(())
        })?;
        Ok(lines)
    }

    /// Changing a runner's program costs as much as running it, so each build has its own runner.
    pub(super) fn runner_of(&self, build: Build) -> &'a Runner {
        let make = || Runner::in_memory(self.sandbox, self.recording);
        let [plain, level, sanitized, traced, rust] = self.extra_builds.runners.get_or_init(make);
        match build {
            Build::Plain => plain,
            Build::Level => level,
            Build::Sanitized => sanitized,
            Build::Traced => traced,
            Build::Rust => rust,
        }
    }

    fn build_extra(&self, changes: &Overlay, flavor: Flavor) -> Result<Artifacts> {
        self.observer.step("building the C for generated cases");
        Ok(self.build_c(changes, flavor)??)
    }

    /// Builds the C with `changes`, unless that has been done for this recording.
    fn build_once(&self, changes: &Overlay, flavor: Flavor) -> Result<Artifacts> {
        Ok(self.try_build_once(changes, flavor)??)
    }

    /// The same, where the C may well fail to build. The inner error is the C's own.
    pub(crate) fn try_build_once(
        &self,
        changes: &Overlay,
        flavor: Flavor,
    ) -> Result<Result<Artifacts, c::Failure>> {
        let parts = changes
            .iter()
            .flat_map(|(path, text)| [path.as_bytes(), text.as_deref().unwrap_or_default()]);
        let fingerprint = self.recording.summary.fingerprint.as_ref();
        let key = Digest::of_all(parts.chain([fingerprint, flavor.linked_source().as_bytes()]));
        // The build lies in the recording, so that it goes when the recording is replaced.
        let path = self.recording.source().with_file_name(format!("{flavor:?}-{key}"));
        if let Ok(saved) = Artifacts::kept(&path) {
            return Ok(Ok(saved));
        }
        tracing::debug!("no {flavor:?} build of the C is saved under {}", key.short());
        self.observer.step("building the C for generated cases");
        let built = self.build_c(changes, flavor)?;
        if let Ok(built) = &built {
            // The file is only a cache, so without it the build is made again.
            let _ = built.keep(&path);
        }
        Ok(built)
    }
}

/// A crate's program and the C that it is held to.
pub(crate) struct Pair<'a> {
    oracle: Oracle<'a>,
    plain: Artifacts,
    level: Artifacts,
    rust: Artifacts,
    pub deadline: Option<Instant>,
    /// Without these, a search follows only gcov's counters of the original C.
    pub guides: Option<Guides<'a>>,
    /// For each waived condition, a build of the C that crashes where it holds.
    pub trapped: Vec<Artifacts>,
    /// The lines of the C that have a library read a line, with all its keys for editing.
    pub line_editing: Coverage,
    /// A library's port as it is [watched](Oracle::watched) for memory errors.
    pub watched: Option<Artifacts>,
    /// The smallest input for each harmless report.
    harmless: Mutex<BTreeMap<String, Case>>,
}

impl<'a> Pair<'a> {
    /// `reduced` is the level's sources, unless they are the original's.
    pub(crate) fn new(
        oracle: Oracle<'a>,
        reduced: Option<&Files>,
        rust: &Artifacts,
    ) -> Result<Self> {
        let plain = oracle.recording.artifacts()?;
        let level = match reduced {
            // A gate needs the guided build anyway, and it serves as well as a quick one.
            Some(c) => match oracle.guided_c(reduced)? {
                Some(guided) => guided,
                None => oracle.build_once(&oracle.overlay(c.clone()), Flavor::Quick)?,
            },
            None => plain.clone(),
        };
        Ok(Self {
            oracle,
            plain,
            level,
            rust: rust.clone(),
            deadline: None,
            guides: None,
            trapped: Vec::new(),
            line_editing: Coverage::default(),
            watched: None,
            harmless: Mutex::default(),
        })
    }

    /// The sanitizers' reports so far that did not change the C's answer, each once.
    pub(crate) fn harmless_reports(&self) -> Vec<BreakingInput> {
        let as_input = |(report, case)| BreakingInput { case, report, harmless: true };
        self.harmless().clone().into_iter().map(as_input).collect()
    }

    fn harmless(&self) -> MutexGuard<'_, BTreeMap<String, Case>> {
        self.harmless.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Programs for Pair<'_> {
    fn run(&self, build: Build, case: &Case) -> Result<Run> {
        let program = match build {
            Build::Plain => &self.plain,
            Build::Level => &self.level,
            Build::Sanitized => self.oracle.sanitized_and_others()?,
            Build::Traced => self.oracle.traced()?,
            Build::Rust => &self.rust,
        };
        let run = self.oracle.runner_of(build).run(program, case)?;
        if build == Build::Sanitized && lacks_runtime(&run.outcome) {
            return self.run(Build::Plain, case);
        }
        let counters = run.hits.iter().flat_map(|hits| hits.counters()).collect();
        Ok(Run { outcome: run.outcome, counters, report: run.sanitizer })
    }

    fn trace(&self, side: Side, case: &Case, tracing: Tracing) -> Result<Trace> {
        let guided = self.guides.as_ref().and_then(|guides| guides.trace(side, case, tracing));
        let build = if side == Side::C { Build::Traced } else { Build::Rust };
        guided.unwrap_or_else(|| self.run(build, case).map(Run::into_trace))
    }

    fn lines(&self, case: &Case) -> Result<Coverage> {
        self.oracle.lines_run_by(case)
    }

    fn compare(&self, case: &Case, expected: &Outcome, actual: &Outcome) -> Option<Difference> {
        compare(case, expected, actual).map(|it| Difference { summary: it.summary, diff: it.diff })
    }

    fn reached_cut(&self, outcome: &Outcome) -> bool {
        ferry_ladder::stopped_at(outcome).is_some()
    }

    fn out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }

    fn run_disturbed(&self, how: Disturbance, case: &Case) -> Result<Option<Run>> {
        self.oracle.run_disturbed(how, case)
    }

    fn is_relied_on(&self, place: &str) -> Result<bool> {
        self.oracle.is_relied_on(place)
    }

    fn note_harmless(&self, case: &Case, report: &str) {
        // The digest breaks ties, so that the order of threads does not count.
        let rank = |case: &Case| (ferry_fuzz::size(case), ferry_fuzz::input_digest(case));
        let mut harmless = self.harmless();
        if harmless.get(report).is_none_or(|known| rank(case) < rank(known)) {
            harmless.insert(report.to_owned(), case.clone());
        }
    }

    fn watches_memory(&self) -> bool {
        self.watched.is_some()
    }

    fn memory_fault(&self, case: &Case) -> Result<Option<Difference>> {
        let Some(watched) = &self.watched else { return Ok(None) };
        let fault = self.oracle.memory_fault(watched, case, Places::Unwanted)?;
        Ok(fault.map(|fault| Difference { summary: fault.message, diff: String::new() }))
    }

    fn meets_waived_condition(&self, case: &Case, seen: &Outcome) -> Result<bool> {
        if !self.line_editing.is_empty()
            && is_more_than_typing(case)
            && self.line_editing.overlaps(&self.oracle.lines_run_by(case)?)
        {
            return Ok(true);
        }
        for trapped in &self.trapped {
            let outcome = self.oracle.runner_of(Build::Level).run(trapped, case)?.outcome;
            if !outcome.exit.stopped() && compare(case, seen, &outcome).is_some() {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether `case` would test a line editor's keys or its knowledge of terminals. Those belong to a
/// library that is not being ported.
fn is_more_than_typing(case: &Case) -> bool {
    let is_typed = |byte: &u8| byte.is_ascii_graphic() || matches!(byte, b' ' | b'\n');
    let sets_terminal = case.env.contains_key("TERM") || case.caller.unset.contains("TERM");
    case.caller.terminal || sets_terminal || !case.stdin.0.iter().all(is_typed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_plain_text_through_a_pipe_is_no_test_of_a_line_editor() {
        let is_more = |change: fn(&mut Case)| {
            let mut case = Case::new("typed", "./shell");
            case.stdin.0 = b"print(1 + 2)\n".to_vec();
            change(&mut case);
            is_more_than_typing(&case)
        };
        assert!(!is_more(|_| ()));
        assert!(is_more(|case| case.stdin.0.push(0x1b)));
        assert!(is_more(|case| case.stdin.0.push(0xe9)));
        assert!(is_more(|case| case.caller.terminal = true));
        assert!(is_more(|case| case.env.extend([("TERM".into(), "vt100".into())])));
    }
}
