//! `ferry fuzz`: a search that runs for a set time.

use std::fmt;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant};

use ferry_fuzz::{Findings, Search};
use ferry_model::case::Case;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::text::{count, printable};
use ferry_model::{Error, Files, LevelId, Result};
use ferry_oracle::{Artifacts, Guided};
use serde::Serialize;

use crate::cases::{Found, corpus, folders};
use crate::checks::{self, Candidate};
use crate::gates::Judgement;
use crate::gates::boundary::SameInterface;
use crate::gates::comparison::Comparison;
use crate::gates::requirements::{Requirements, Target};
use crate::judging;
use crate::project::observe::Observer;
use crate::session::Session;

/// How long the C may take on an input. Most endless loops run out of fuel long before.
pub(super) const TIMEOUT: Duration = Duration::from_millis(40);

/// After how many divergences a search stops.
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
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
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
    /// How many were excused, since the C is undefined on them.
    pub excused: usize,
    /// Where a library's exports, signatures or layouts are not the C's. Nothing is searched then.
    pub interface: Vec<Finding>,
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

impl Fuzzed {
    /// Whether nothing speaks against the crate.
    pub fn ok(&self) -> bool {
        self.divergences.is_empty() && self.interface.is_empty()
    }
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
    /// Every build of the C gives the same answer all the same, so the Rust is held to it.
    pub harmless: bool,
}

/// What a search compares with the C.
struct Built<'a> {
    requirements: Requirements<'a>,
    files: Files,
    rust: Artifacts,
    /// The same with instruments, if it builds so.
    guided: Option<Artifacts>,
}

/// Searches for inputs on which `candidate` and the C differ. With no candidate, it only grows the
/// corpus and looks for bugs in the C.
pub(crate) fn search(
    session: &Session<'_>,
    candidate: Option<&Candidate>,
    options: FuzzOptions,
) -> Result<Fuzzed> {
    let Session { project, recording, events, .. } = session;
    let oracle = session.oracle();
    let state = project.state()?;
    let Built { requirements, files, rust, guided } = thread::scope(|scope| {
        // The C is built meanwhile. Its errors come up again when these builds are first used.
        scope.spawn(|| {
            oracle.guided_c(None)?;
            oracle.traced().and_then(|_| oracle.sanitized()).and_then(|_| oracle.disturbed())
        });
        match candidate {
            Some(candidate) => build(session, &state, candidate),
            None => Ok(Built {
                requirements: judging::requirements(session, &state, Target::Program)?,
                files: Files::new(),
                rust: recording.artifacts()?,
                guided: None,
            }),
        }
    })?;
    let mut boundary = Judgement::default();
    boundary.artifacts = candidate.map(|_| rust.clone());
    let interface = SameInterface { oracle, cargo: &session.cargo, requirements: &requirements };
    let boundary = boundary.go_on(&files, &[&interface])?;
    if !boundary.passes() {
        return Ok(Fuzzed { interface: boundary.findings().to_vec(), ..Fuzzed::default() });
    }
    // With no crate, the C stands in for it.
    let guided = if candidate.is_some() { guided } else { oracle.guided_c(None)? };
    let mut comparison = Comparison::new(oracle, &requirements, &rust)?;
    comparison.guide(guided.map(Guided::new))?;
    comparison.watch_memory(boundary.watched);
    let given = comparison.parents(TIMEOUT);
    let mutator = comparison.mutator(&given, &files);

    let started = Instant::now();
    let mut saved = started;
    comparison.end_at(started + options.time);
    let findings = Findings::new(if options.first { 1 } else { MAX_DIVERGENCES });
    let mut search = Search::new(comparison.judge(), &mutator, &given, options.seed, findings)?;
    let corpus = corpus::load(&project.journal, &state, recording)?;
    search.offer(&[&requirements.kept[..], &corpus].concat())?;
    while started.elapsed() < options.time && !search.findings.is_full() {
        let inputs = count(search.findings.executed, "input");
        let step = format!("{inputs}, {}", count(search.findings.divergences.len(), "divergence"));
        let seconds = started.elapsed().as_secs() as usize;
        events.part_of_step(&step, seconds, options.time.as_secs() as usize);
        if !search.step()? {
            let error = Error::usage("no case can be mutated");
            return Err(error.hint("add a case that the C runs in under two seconds"));
        }
        if saved.elapsed() > SAVE_EVERY {
            corpus::grow(events, recording, search.kept())?;
            saved = Instant::now();
        }
    }
    let seconds = started.elapsed().as_secs_f64();
    corpus::grow(events, recording, search.kept())?;
    let corpus = search.kept().to_vec();
    conclude(session, search.findings, &comparison, &corpus, seconds)
}

/// Builds the candidate. `rust/` in the middle of a migration is held to its highest accepted level.
fn build<'a>(session: &'a Session<'_>, state: &State, candidate: &Candidate) -> Result<Built<'a>> {
    let mut level = candidate.level;
    if level.is_none() && candidate.dir == session.project.paths.rust() {
        level = level_in_rust(state);
    }
    let (files, mut requirements) =
        checks::load(session, &Candidate { level, ..candidate.clone() })?;
    requirements.policy.allow_unsafe = true;
    session.events.step("building the crate");
    let cargo = &session.cargo;
    let policy = &requirements.policy;
    let (build, guided) =
        ferry_pool::join(|| cargo.build(&files, policy), || cargo.guided(&files, policy, true));
    let build = build?;
    let rust = build.binary.ok_or_else(|| unbuilt(&build.findings))?;
    Ok(Built { requirements, files, rust, guided: guided? })
}

/// The highest accepted level, unless that is the whole program.
pub(crate) fn level_in_rust(state: &State) -> Option<LevelId> {
    let in_rust = state.live().first().filter(|it| it.is_in_rust() && !state.is_top(it.id));
    in_rust.map(|it| it.id)
}

/// Keeps what the search found, and sums it up.
fn conclude(
    session: &Session<'_>,
    findings: Findings,
    comparison: &Comparison<'_>,
    corpus: &[Case],
    seconds: f64,
) -> Result<Fuzzed> {
    let paths = &session.project.paths;
    let oracle = session.oracle();
    let compared = findings.compared();
    let mut found = Found::default();
    found.add_bugs_in_c(&findings, comparison.harmless_reports());
    let mut divergences = Vec::new();
    for (mut divergence, count) in findings.divergences {
        found.add(&mut divergence.case, None, None);
        divergences.push(Diverged {
            input: folders::input_of_case(paths, &divergence.case),
            finding: comparison.explain(&divergence)?,
            command: divergence.case.command,
            functions: divergence.functions,
            count,
        });
    }
    found.save(&session.events, oracle)?;

    // A bug that was known before is saved with the input that first showed it.
    let state = session.project.state()?;
    let saved = found.bugs_in_c.iter().filter_map(|bug| state.bugs_in_c.get(&bug.report));
    let bugs_in_c = saved.map(|bug| Bug {
        input: folders::input_of_bug(paths, bug),
        report: bug.report.clone(),
        harmless: bug.harmless,
    });
    let unreached = oracle.unreached_lines();
    Ok(Fuzzed {
        executed: findings.executed,
        seconds,
        compared,
        waiting: findings.waiting,
        waived: findings.waived,
        excused: findings.excused,
        interface: Vec::new(),
        divergences,
        bugs_in_c: bugs_in_c.collect(),
        corpus: corpus.len(),
        unreached_before: unreached.len(),
        unreached: unreached.without(&oracle.lines_run_by_any(corpus)?).len(),
    })
}

impl fmt::Display for Fuzzed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.interface.is_empty() {
            self.interface.iter().try_for_each(|finding| writeln!(f, "{finding}"))?;
            return f.write_str("FAILED: the library's interface is not the C's");
        }
        for Diverged { input, count: times, finding, .. } in &self.divergences {
            writeln!(f, "{} ({})", finding.message, count(*times, "input"))?;
            let detail = finding.detail.iter().flat_map(|detail| detail.lines());
            detail.into_iter().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f, "    Saved as {}\n", input.display())?;
        }
        for Bug { input, report, harmless } in &self.bugs_in_c {
            let what = if *harmless { "harmless, and compared as usual" } else { "bug in the C" };
            writeln!(f, "{what}: {}\n    Saved as {}\n", printable(report), input.display())?;
        }
        let Self {
            unreached_before: before, unreached, seconds, compared, waiting, waived, ..
        } = self;
        write!(f, "{} in {seconds:.0} s: {compared} compared", count(self.executed, "input"))?;
        for (number, what) in
            [(waiting, "for a higher level"), (waived, "waived"), (&self.excused, "undefined")]
        {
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

pub(super) fn unbuilt(findings: &[Finding]) -> Error {
    let why = findings.first().map(|finding| format!(": {finding}")).unwrap_or_default();
    Error::usage(format!("the crate does not build{why}")).hint("`ferry check` shows every error")
}
