//! `ferry fuzz`: a search that runs for a set time.

use std::fmt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use ferry_fuzz::{Findings, Search};
use ferry_model::case::Case;
use ferry_model::gate::Finding;
use ferry_model::text::{count, printable};
use ferry_model::{Error, LevelState, Result};
use serde::Serialize;

use super::kept::finding;
use super::{Trial, without};
use crate::Lab;
use crate::check::Candidate;

/// How long the C may take on an input. Endless loops are common, and each costs this much.
const TIMEOUT: Duration = Duration::from_millis(40);

/// How many divergences one search shrinks.
const MAX_DIVERGENCES: usize = 20;

/// How often the corpus is saved, so that an interrupted search loses little.
const SAVE_EVERY: Duration = Duration::from_secs(20);

/// How to search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct FuzzOptions {
    /// For how long, once everything is built.
    pub time: Duration,
    /// The same seed and corpus give the same inputs.
    pub seed: u64,
    /// Stop at the first divergence.
    pub first: bool,
}

/// What a search found.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Fuzzed {
    /// How many inputs ran, not counting the tries of shrinking.
    pub executed: usize,
    /// How long that took.
    pub seconds: f64,
    /// On how many the C and the Rust were compared.
    pub compared: usize,
    /// How many reach code of a higher level.
    pub waiting: usize,
    /// How many differ in a way that is waived.
    pub waived: usize,
    /// One for each cause. Each is now a permanent case.
    pub divergences: Vec<Diverged>,
    /// Inputs that break the C itself.
    pub bugs_in_c: Vec<Bug>,
    /// How many generated inputs reach something in the C that no earlier one does.
    pub corpus: usize,
    /// How many lines of the C the given cases do not run.
    pub unreached_before: usize,
    /// How many of those the corpus does not run either.
    pub unreached: usize,
}

/// An input on which the C and the Rust differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Diverged {
    /// The file with the shrunk input. The rest of the case lies in the same `generated/ID` folder.
    pub input: PathBuf,
    /// The command that runs it.
    pub command: String,
    /// The C functions that it runs, the most suspect first.
    pub functions: Vec<String>,
    /// How many inputs were put down to this cause.
    pub count: usize,
    /// The case's name, and expected against actual.
    #[serde(flatten)]
    pub finding: Finding,
}

/// An input that breaks the C.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Bug {
    /// The file with the input.
    pub input: PathBuf,
    /// What the sanitizer said, or how the C crashed.
    pub report: String,
}

impl Lab<'_> {
    /// Searches for inputs on which `candidate` and the C differ. With no candidate, it only grows
    /// the corpus and looks for bugs in the C.
    pub fn fuzz(&self, candidate: Option<&Candidate>, options: FuzzOptions) -> Result<Fuzzed> {
        let state = self.project.state()?;
        let (standard, rust) = thread::scope(|scope| {
            // Their errors come up again when they are first used.
            scope.spawn(|| self.builds.traced(self).and_then(|_| self.builds.sanitized(self)));
            let Some(candidate) = candidate else {
                return Ok((self.standard(&state, None)?, self.recording.binary()?));
            };
            let accepted =
                state.levels.iter().rfind(|level| state.state_of(level) == LevelState::Accepted);
            let accepted =
                accepted.filter(|_| candidate.dir == self.project.paths.rust() && !state.is_done());
            let level = candidate.level.or(accepted.map(|level| level.id));
            let (files, mut standard) = self.load(&Candidate { level, ..candidate.clone() })?;
            standard.policy.allow_unsafe = true;
            self.reporter.progress("building the crate", 0, 0);
            let build = self.build(&files, &standard.policy)?;
            Ok::<_, Error>((standard, build.binary.ok_or_else(|| unbuilt(&build.findings))?))
        })?;
        let given = self.seeds(&standard.cases, TIMEOUT);
        let trial = Trial::new(self, &state, &standard, &rust)?;
        let mutator = trial.mutator(&given);

        let (started, mut saved) = (Instant::now(), Instant::now());
        let trial = trial.until(started + options.time);
        let findings = Findings::new(if options.first { 1 } else { MAX_DIVERGENCES });
        let mut search = Search::new(trial.judge(), &mutator, &given, options.seed, findings)?;
        let kept = self.kept_up_to(standard.level)?.into_iter().map(|kept| kept.case);
        search.offer(&kept.chain(self.corpus()).collect::<Vec<_>>())?;
        while started.elapsed() < options.time && (!options.first || search.findings.diverged == 0)
        {
            let Findings { executed, divergences, .. } = &search.findings;
            let step = format!(
                "{}, {}",
                count(*executed, "input"),
                count(divergences.len(), "divergence")
            );
            self.reporter.progress(
                step,
                started.elapsed().as_secs() as usize,
                options.time.as_secs() as usize,
            );
            if !search.step()? {
                let error = Error::usage("no case can be mutated");
                return Err(error.hint("add a case that the C runs in under two seconds"));
            }
            if saved.elapsed() > SAVE_EVERY {
                self.grow_corpus(search.kept())?;
                saved = Instant::now();
            }
        }
        let seconds = started.elapsed().as_secs_f64();
        self.grow_corpus(search.kept())?;
        let corpus = search.kept().to_vec();
        let fuzzed = self.conclude_search(search.findings, &corpus, seconds)?;
        if !fuzzed.divergences.is_empty() {
            self.void_verdicts()?;
        }
        Ok(fuzzed)
    }

    /// Tells a migration that has ended about new cases, so that it no longer counts as done.
    fn void_verdicts(&self) -> Result<()> {
        if self.project.state()?.is_done()
            && let Ok(_only_run) = self.project.take_run_lock()
        {
            self.reduce(&mut self.plan()?)?;
        }
        Ok(())
    }

    fn conclude_search(&self, findings: Findings, corpus: &[Case], seconds: f64) -> Result<Fuzzed> {
        let (compared, mut divergences) = (findings.compared(), Vec::new());
        for (mut found, count) in findings.divergences {
            let input = self.keep(&mut found, None, None)?;
            let finding = finding(&found);
            divergences.push(Diverged {
                input,
                command: found.case.command,
                functions: found.functions,
                count,
                finding,
            });
        }
        let mut bugs_in_c = Vec::new();
        for bug in findings.bugs_in_c {
            bugs_in_c
                .push(Bug { input: self.keep_bug(&bug.case, &bug.report)?, report: bug.report });
        }
        let before = without(&self.executable(), &self.recording.summary.coverage);
        Ok(Fuzzed {
            executed: findings.executed,
            seconds,
            compared,
            waiting: findings.waiting,
            waived: findings.waived,
            divergences,
            bugs_in_c,
            corpus: corpus.len(),
            unreached_before: before.len(),
            unreached: without(&before, &self.builds.all_lines(self, corpus)?).len(),
        })
    }
}

impl fmt::Display for Fuzzed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Diverged { input, count: times, finding, .. } in &self.divergences {
            writeln!(f, "{} ({})", finding.message, count(*times, "input"))?;
            let detail = finding.detail.iter().flat_map(|detail| detail.lines());
            detail.into_iter().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f, "    Saved as {}\n", input.display())?;
        }
        for Bug { input, report } in &self.bugs_in_c {
            writeln!(f, "bug in the C: {}\n    Saved as {}\n", printable(report), input.display())?;
        }
        let Self {
            unreached_before: before, unreached, seconds, compared, waiting, waived, ..
        } = self;
        write!(f, "{} in {seconds:.0} s: {compared} compared", count(self.executed, "input"))?;
        for (number, what) in [(waiting, "for a higher level"), (waived, "waived")] {
            if *number > 0 {
                write!(f, ", {number} {what}")?;
            }
        }
        writeln!(
            f,
            "\nlines of the C that nothing runs: {before} before, {unreached} with the corpus"
        )?;
        match self.divergences.len() {
            0 => f.write_str("ok: no divergence"),
            found => write!(
                f,
                "FAILED: {}, now part of `ferry check` and the gates",
                count(found, "divergence")
            ),
        }
    }
}

fn unbuilt(findings: &[Finding]) -> Error {
    let why = findings.first().map(|finding| format!(": {finding}")).unwrap_or_default();
    Error::usage(format!("the crate does not build{why}")).hint("`ferry check` shows every error")
}
