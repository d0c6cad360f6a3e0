//! `ferry reach`: finding an input that runs one line of the Rust, and keeping it as a case.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use ferry_fuzz::{Findings, Sample, Search};
use ferry_model::case::Case;
use ferry_model::event::Ending;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::task::{Role, Stage};
use ferry_model::text::{count, list};
use ferry_model::{Error, LevelId, Result};
use ferry_oracle::Guided;
use ferry_oracle::rust::Counting;
use serde::Serialize;

use super::fuzz::{TIMEOUT, unbuilt};
use crate::cases::{Found, corpus, folders};
use crate::checks::{self, Candidate};
use crate::gates::comparison::Comparison;
use crate::gates::generated;
use crate::gates::pursuit::{Approach, Pursuit, RustLine, Witness};
use crate::orchestrator::Orchestrator;
use crate::project::observe::Observer;
use crate::roles::line_seeker::LineSeeker;
use crate::session::Session;
use crate::tasks::Interrupt;

/// How long the search lasts unless a person says otherwise.
pub const DEFAULT_SECONDS: u64 = 30;

/// The longest search that can be asked for: a day.
pub const MAX_SECONDS: u64 = 24 * 3600;

/// A line to run, and its crate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Goal {
    /// The crate, and the level that it is held to.
    pub candidate: Candidate,
    /// The line.
    pub line: RustLine,
}

/// What came of looking for an input that runs a line.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Reach {
    /// The line's file, from the crate's root.
    pub file: String,
    /// The line, counted from 1.
    pub line: u32,
    /// The cases that ran the line before. With any, nothing was looked for.
    pub already_run_by: Vec<String>,
    /// The new case, if an input was found.
    pub found: Option<Reaching>,
    /// How many inputs the search ran.
    pub executed: usize,
    /// On how many of those the Rust differs from the C. Only one that runs the line is kept.
    pub diverged: usize,
    /// Why inputs that did run the line were not kept.
    pub unfit: Vec<String>,
    /// What the adversary did, or why it was not asked, if nothing was found.
    pub adversary: Option<String>,
}

/// A kept case that runs the line.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reaching {
    /// Its name.
    pub case: String,
    /// The lowest level that is held to it.
    pub level: Option<LevelId>,
    /// What found it.
    pub by: Finder,
    /// The command that runs it.
    pub command: String,
    /// The file with its input. The rest of the case lies in the same `generated/ID` folder.
    pub input: PathBuf,
    /// How the Rust differs from the C on it, if it does.
    pub difference: Option<Finding>,
}

/// What can find an input.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Finder {
    /// The guided search.
    Search,
    /// The adversary's agent.
    Adversary,
}

/// Searches for `time`, and then asks the adversary.
pub(crate) fn find(session: &Session<'_>, goal: &Goal, time: Duration) -> Result<Reach> {
    let Goal { candidate, line } = goal;
    let Session { cargo, events, .. } = session;
    let oracle = session.oracle();
    let (files, mut requirements) = checks::load(session, candidate)?;
    requirements.policy.allow_unsafe = true;
    let policy = &requirements.policy;
    events.step("building the crate");
    let build = cargo.build(&files, policy)?;
    let rust = build.binary.ok_or_else(|| unbuilt(&build.findings))?;
    let counting = cargo.counting(&files, policy)?.ok_or_else(|| unbuilt(&[]))?;
    ensure_code(&counting, line)?;

    events.step("running the cases");
    let kept: Vec<Case> = requirements.kept.iter().map(ferry_fuzz::patient).collect();
    let known: Vec<&Case> = requirements.cases.iter().map(|it| &it.case).chain(&kept).collect();
    let Approach { reaching, near } = Approach::of(oracle, &counting, line, &known)?;
    let mut reach = Reach { file: line.file.clone(), line: line.number, ..Reach::default() };
    if !reaching.is_empty() {
        reach.already_run_by = reaching.iter().map(|case| case.name.clone()).collect();
        return Ok(reach);
    }

    events.step("building both programs for the search");
    // Without optimisation each function keeps its own code, so that the search can aim at one.
    let (guided, _) = ferry_pool::join(
        || cargo.guided(&files, policy, false),
        || oracle.guided_c(requirements.reduced_c()),
    );
    let aim: BTreeSet<String> = line.function.iter().cloned().collect();
    let mut comparison = Comparison::new(oracle, &requirements, &rust)?;
    comparison.guide(guided?.map(|program| Guided::new(program).with_changes(&aim)))?;
    let given = comparison.parents(TIMEOUT);
    let mutator = comparison.mutator(&given, &files);
    let pursuit = Pursuit {
        oracle,
        line,
        counting: &counting,
        comparison: &comparison,
        mutator: &mutator,
        unfit: Mutex::default(),
    };
    let parents = [given, requirements.kept.clone()].concat();
    let mut witness = search(session, &pursuit, &parents, &near, time, &mut reach)?;
    let mut finder = Finder::Search;

    let level = level_of(&*session.project.state()?, candidate);
    if witness.is_none() {
        let example = near.first().or(known.first()).map(|case| case.command.as_str());
        let requirements = &requirements;
        let seeker = LineSeeker {
            session,
            pursuit: &pursuit,
            candidate,
            files: &files,
            requirements,
            example,
        };
        match ask_adversary(session, &seeker, level)? {
            Ok(written) => witness = Some(written),
            Err(why) => reach.adversary = Some(why),
        }
        finder = Finder::Adversary;
    }
    reach.unfit = pursuit.reasons();
    reach.found = witness.map(|witness| keep(session, witness, level, finder)).transpose()?;
    Ok(reach)
}

fn ensure_code(counting: &Counting, line: &RustLine) -> Result<()> {
    let regions = counting.regions.iter().filter(|region| region.file == line.file);
    let lines = regions.flat_map(|region| region.lines());
    match lines.min_by_key(|number| number.abs_diff(line.number)) {
        Some(nearest) if nearest == line.number => Ok(()),
        Some(nearest) => Err(Error::usage(format!("{line} has no code that could run")).hint(
            format!("the nearest line that has some is {nearest}; a macro counts where it is used"),
        )),
        None => Err(Error::usage(format!("the program has no code from {}", line.file))
            .hint("name a line in a function that is compiled into the program")),
    }
}

/// The guided search. Half of its parents run the line's function.
fn search(
    session: &Session<'_>,
    pursuit: &Pursuit<'_>,
    parents: &[Case],
    near: &[&Case],
    time: Duration,
    reach: &mut Reach,
) -> Result<Option<Witness>> {
    let Session { project, recording, events, config, .. } = session;
    let state = project.state()?;
    let focus: Vec<Case> = near.iter().copied().cloned().collect();
    let sample = Sample { parents, focus: &focus, count: 0, seed: config.fuzz.seed };
    let judge = pursuit.comparison.judge();
    let mut search = Search::for_sample(judge, pursuit.mutator, sample, Findings::counting())?;
    search.collect_leads();
    search.offer(&corpus::load(&project.journal, &state, recording)?)?;
    let started = Instant::now();
    loop {
        reach.executed = search.findings.executed;
        reach.diverged = search.findings.diverged;
        let witness = pursuit.find_among(&search.take_leads())?;
        if witness.is_some() || started.elapsed() >= time {
            return Ok(witness);
        }
        let step = format!("looking for an input that runs {}", pursuit.line);
        events.part_of_step(&step, started.elapsed().as_secs() as usize, time.as_secs() as usize);
        if !search.step()? {
            return Ok(None);
        }
    }
}

/// The adversary's input, or else a sentence that says why there is none.
fn ask_adversary(
    session: &Session<'_>,
    seeker: &LineSeeker<'_>,
    level: Option<LevelId>,
) -> Result<Result<Witness, String>> {
    let project = session.project;
    let state = project.state()?;
    let agents = session.config.roles.of(Role::Adversary);
    let not_asked = |why: &str| Ok(Err(format!("The adversary was not asked, since {why}.")));
    let open = state.task.as_ref().map(|open| &open.task);
    if agents.is_empty() {
        return not_asked("ferry.toml names no `adversary` under [roles]");
    } else if project.is_running() {
        return not_asked("a run is going on; `ferry pause` ends it after its task");
    } else if open.is_some_and(|task| task.stage != Stage::Probe || state.is_probe(task)) {
        return not_asked("a stopped run has left a task open; `ferry run` finishes it");
    }
    ferry_agents::check_budget(&session.config, &session.config.roles, &[Role::Adversary])?;
    for name in agents {
        ferry_agents::check(name, &session.config, &session.sandbox, &project.agent_environment())?;
    }

    // A task needs a level, which decides what C its agent gets. The top one has the whole program.
    let level = level.or(state.levels.last().map(|top| top.id)).unwrap_or(LevelId::new(0));
    // A decision starts the next run by itself only if the last one ended waiting for it.
    let ending =
        state.ending.clone().filter(|it| *it == Ending::Waiting).unwrap_or(Ending::Reached);
    // The session tells its own observer of every event.
    let orchestrator =
        Orchestrator { observer: &(), roles: state.roles.clone(), unattended: false };
    orchestrator.run(project, |events, _| {
        events
            .step(&format!("asking the adversary for an input that runs {}", seeker.pursuit.line));
        let none = |why: &str, ending| Ok((Err(why.to_owned()), ending));
        match seeker.ask(level, agents) {
            Ok(Some(witness)) => Ok((Ok(witness), ending.clone())),
            Ok(None) => {
                none("The adversary found none either; `ferry log` has its words.", ending.clone())
            }
            Err(Interrupt::Ends(Ending::Waiting)) => none(
                "The adversary cannot go on until you answer the escalation in `ferry status`.",
                Ending::Waiting,
            ),
            Err(Interrupt::Ends(ending)) => none("The adversary was stopped.", ending),
            Err(Interrupt::Fails(error)) => Err(error),
        }
    })
}

/// The level that answers for the crate: its own, or the top one if the crate is the whole port.
fn level_of(state: &State, candidate: &Candidate) -> Option<LevelId> {
    let top = state.levels.last().filter(|top| top.work.is_some()).map(|top| top.id);
    candidate.level.filter(|level| *level != LevelId::REFINE).or(top)
}

fn keep(
    session: &Session<'_>,
    mut witness: Witness,
    level: Option<LevelId>,
    by: Finder,
) -> Result<Reaching> {
    let mut found = Found::default();
    witness.case.timeout = witness.case.timeout.max(generated::TIMEOUT);
    found.add(&mut witness.case, level, None);
    found.save(&session.events, session.oracle())?;
    Ok(Reaching {
        difference: witness.finding(),
        input: folders::input_of_case(&session.project.paths, &witness.case),
        case: witness.case.name,
        command: witness.case.command,
        level,
        by,
    })
}

impl Reach {
    /// Whether a case runs the line now, and no new difference has come to light on it.
    pub fn ok(&self) -> bool {
        let agrees = self.found.as_ref().is_some_and(|found| found.difference.is_none());
        agrees || !self.already_run_by.is_empty()
    }

    /// The outcome in a few sentences.
    pub fn summary(&self) -> String {
        let line = format!("{}:{}", self.file, self.line);
        if !self.already_run_by.is_empty() {
            return format!("{line} is already run by {}.", list(&self.already_run_by, 3));
        }
        let Some(Reaching { case, level, by, difference, .. }) = &self.found else {
            let inputs = count(self.executed, "input");
            let mut sentences = vec![format!(
                "No input was found that runs {line}, though there may be one. The search tried {inputs}."
            )];
            sentences
                .extend(self.unfit.iter().take(3).map(|it| format!("One ran the line, but {it}.")));
            sentences.extend(self.adversary.clone());
            return sentences.join(" ");
        };
        let finder = if *by == Finder::Search { "search" } else { "adversary" };
        let of_level = level.map(|level| format!(" of {level}")).unwrap_or_default();
        let verdict = match difference {
            Some(_) => "The Rust differs from the C on it.",
            None => "The Rust does what the C does on it.",
        };
        format!(
            "The {finder} found an input that runs {line}. {verdict} It is now the case {case}{of_level}."
        )
    }
}

impl fmt::Display for Reach {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", self.summary())?;
        let differs = self.found.as_ref().is_some_and(|found| found.difference.is_some());
        if let Some(Reaching { command, input, difference, .. }) = &self.found {
            let detail = difference.as_ref().and_then(|finding| finding.detail.clone());
            let detail = detail.unwrap_or_else(|| format!("$ {command}"));
            detail.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            writeln!(f, "    Saved as {}", input.display())?;
        }
        if self.diverged > 0 && !differs {
            let inputs = count(self.diverged, "other input");
            writeln!(f, "The two programs differed on {inputs}; `ferry fuzz` keeps such inputs.")?;
        }
        Ok(())
    }
}
