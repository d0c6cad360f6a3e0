//! The orchestrator: asks the workflow what to do next, and does it.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferry_model::config::{ReviewMode, Roles};
use ferry_model::event::{Ending, Event};
use ferry_model::state::State;
use ferry_model::task::{Role, Stage};
use ferry_model::workflow::{Assignment, Policy, Step};
use ferry_model::{Digest, Error, ErrorKind, LevelId, Result, config, plan};
use ferry_oracle::tree;
use ferry_sandbox::Sandbox;
use ferry_store::{Lock, folder};

use crate::observe::{Progress, Reporter};
use crate::{Lab, Observer, Project};

/// How often a waiting run looks at the journal, and at the user's files.
const TICK: Duration = Duration::from_millis(100);
const LOOK_AT_FILES: Duration = Duration::from_secs(2);

/// How to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunOptions {
    /// Where to stop; by default, when the migration is done.
    pub until: Option<Until>,
    /// The designer, translator and reviewer; by default those of `ferry.toml`, or else of the last run.
    pub agent: Option<String>,
    /// When a person reviews; by default as `ferry.toml` says.
    pub review: Option<ReviewMode>,
    /// Wait for a person, rather than end with [`Ending::Waiting`].
    pub stay: bool,
}

/// A point at which a run stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// The plan is written.
    Plan,
    /// Every level has its C.
    Reduce,
    /// This level is translated.
    Level(LevelId),
}

impl FromStr for Until {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "plan" => Ok(Self::Plan),
            "reduce" => Ok(Self::Reduce),
            _ => text.parse().map(Self::Level).map_err(|_| {
                Error::usage(format!("`{text}` is not plan, reduce or a level id like FL3"))
            }),
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan => f.write_str("plan"),
            Self::Reduce => f.write_str("reduce"),
            Self::Level(level) => level.fmt(f),
        }
    }
}

/// Runs or resumes the migration, as the project's one orchestrator.
pub fn run(project: &Project, options: &RunOptions, observer: &dyn Observer) -> Result<Ending> {
    let _only_run = project.take_run_lock()?;
    let reporter = Reporter::new(project, observer, true)?;
    let mut run = Run { project, options, reporter, under_way: false };
    let roles = project.crew(options)?;
    run.reporter.append(Event::RunStarted { roles: Box::new(roles) })?;
    let outcome = run.follow_the_files();
    let failed = |error: Error| Ending::Failed { message: error.to_string(), hint: error.hint };
    let journalled =
        run.reporter.append(Event::RunEnded { ending: outcome.clone().unwrap_or_else(failed) });
    outcome.and_then(|ending| journalled.map(|_| ending))
}

impl Project {
    /// Records, plans and reduces what is out of date, for a command that needs the levels' C.
    pub fn prepare(&self, observer: &dyn Observer) -> Result<()> {
        let _only_run = self.take_run_lock()?;
        let lab = Lab::with(self, Reporter::new(self, observer, true)?)?;
        lab.reduce(&mut lab.plan()?)
    }

    pub(crate) fn take_run_lock(&self) -> Result<Lock> {
        Lock::take(&self.paths.run_lock())?.ok_or_else(already_running)
    }

    /// The run's agents. What would fail at their first task fails here, before anything is spent.
    pub(crate) fn crew(&self, options: &RunOptions) -> Result<Roles> {
        let config = self.config()?;
        let roles = match (&options.agent, config.roles.clone()) {
            (Some(agent), configured) => configured.filled_by(agent),
            (None, configured) if configured.of(Role::Translator).is_empty() => {
                let Roles { designer, translator, reviewer, .. } = self.state()?.roles.clone();
                Roles { designer, translator, reviewer, ..configured }
            }
            (None, configured) => configured,
        };
        if !matches!(options.until, Some(Until::Plan | Until::Reduce)) {
            let (sandbox, environment) = (Sandbox::detect(&config.sandbox)?, self.environment());
            let needed = Role::ALL.into_iter().filter(|role| *role != Role::Refiner);
            for name in needed.flat_map(|role| roles.of(role)).collect::<BTreeSet<_>>() {
                ferry_agents::check(name, &config, &sandbox, &environment)?;
            }
        }
        Ok(roles)
    }
}

pub(crate) fn already_running() -> Error {
    Error::usage("a run is already going on in this project")
        .hint("`ferry status` shows what it does, and `ferry stop` ends it")
}

fn no_translator() -> Error {
    Error::usage("the levels are ready, but no agent is named to translate them").hint(
        "run `ferry run --agent claude` (or codex, gemini, opencode, qwen), or `--agent external` \
         to do the tasks yourself; or set `translator` under [roles] in ferry.toml",
    )
}

struct Run<'a> {
    project: &'a Project,
    options: &'a RunOptions,
    reporter: Arc<Reporter<'a>>,
    /// The user's files were once good enough to start the agents.
    under_way: bool,
}

impl Run<'_> {
    /// Migrates, and starts over from the recording whenever the user's files change.
    fn follow_the_files(&mut self) -> Result<Ending> {
        loop {
            match self.migrate() {
                Ok(Some(ending)) => return Ok(ending),
                Ok(None) => {}
                // A file that is saved half-edited must not end days of work.
                Err(error)
                    if error.kind == ErrorKind::Usage && self.under_way && self.options.stay =>
                {
                    self.reporter.observer.warning(&error);
                    self.wait(
                        &*self.reporter.state()?,
                        &self.inputs(),
                        &format!("waiting for a fix: {error}"),
                    )?;
                    if self.reporter.state()?.halt.is_some() {
                        return Ok(Ending::Halted);
                    }
                }
                Err(error) => return Err(error),
            }
        }
    }

    /// Returns `None` when the user's files have changed.
    fn migrate(&mut self) -> Result<Option<Ending>> {
        let (project, until) = (self.project, self.options.until);
        let mut inputs = self.inputs();
        let roles = project.crew(self.options)?;
        if let Some(agent) = roles.of(Role::Adversary).first()
            && project.config()?.tests.is_empty()
        {
            return match project.seed(agent, &self.reporter)? {
                Ok(()) => Ok(None),
                Err(ending) => self.end_or_wait(ending, &inputs),
            };
        }
        let lab = Lab::with(project, Arc::clone(&self.reporter))?;
        let planner = roles.of(Role::Planner).first().map(|agent| lab.consult_planner(agent));
        if let Some(Err(ending)) = planner.transpose()? {
            return self.end_or_wait(ending, &inputs);
        }
        let mut planned = lab.plan()?;
        inputs.plan = inputs.plan.or_else(|| self.inputs().plan);
        if until == Some(Until::Plan) {
            return Ok(Some(Ending::Reached));
        }
        let policy = self.policy(&lab, roles)?;
        lab.reduce(&mut planned)?;
        drop(planned);
        let simplifier =
            policy.roles.of(Role::Simplifier).first().map(|agent| lab.consult_simplifier(agent));
        if let Some(Err(ending)) = simplifier.transpose()? {
            return self.end_or_wait(ending, &inputs);
        }
        if until == Some(Until::Reduce) {
            return Ok(Some(Ending::Reached));
        }
        if policy.roles.of(Role::Translator).is_empty() {
            return Err(no_translator());
        }
        lab.toolchain()?;
        self.under_way = true;
        if project.state()?.levels.iter().all(|level| level.work.is_none()) {
            lab.take_in_edits()?;
        }
        let mut worked = true;
        loop {
            let state = self.reporter.state()?;
            if state.halt.is_some() {
                return Ok(Some(Ending::Halted));
            }
            if state.task.is_none() && self.inputs() != inputs {
                return Ok(None);
            }
            let outcome = match policy.next(&state) {
                Step::End(Ending::Waiting) if self.options.stay => {
                    if std::mem::replace(&mut worked, false) {
                        self.reporter.observer.waiting();
                    }
                    self.wait(&state, &inputs, Progress::WAITING)?;
                    if self.inputs() != inputs {
                        return Ok(None);
                    }
                    continue;
                }
                Step::End(Ending::Done) if lab.take_in_edits()? => continue,
                Step::End(Ending::Done) => {
                    lab.write_suite().unwrap_or_else(|it| self.reporter.observer.warning(&it));
                    return Ok(Some(Ending::Done));
                }
                Step::End(ending) => return Ok(Some(ending)),
                Step::Open(assignment) => self.open(&lab, &state, assignment),
                Step::Resume(task) if is_wanted(&policy, &task) => {
                    lab.dispatcher().attend(&task, &mut || lab.do_chores(&policy)).map(drop)
                }
                Step::Resume(task)
                    if task.stage == Stage::Probe && state.work(task.level).is_ok() =>
                {
                    lab.probe(&task)
                }
                Step::Resume(task) => lab.dispatcher().abandon(&task),
                chore => lab.chore(&state, chore, &policy),
            };
            worked = true;
            lab.unless_overtaken(&state, outcome)?;
        }
    }

    /// Ends the run before it has come to the levels; or waits for a person, to start over then.
    fn end_or_wait(&self, ending: Ending, inputs: &Inputs) -> Result<Option<Ending>> {
        let state = self.reporter.state()?;
        if ending != Ending::Waiting || !self.options.stay {
            return Ok(Some(ending));
        }
        if state.open_escalations().next().is_some() {
            self.reporter.observer.waiting();
            self.wait(&state, inputs, "waiting for you")?;
        }
        Ok(None)
    }

    fn open(
        &self,
        lab: &Lab<'_>,
        state: &State,
        Assignment { task, delay, settled }: Assignment,
    ) -> Result<()> {
        if let Some(what) = settled {
            self.reporter.append(Event::Settled { level: task.level, what })?;
        }
        lab.dispatcher().hold_off(&task.agent, delay)?;
        if self.reporter.state()?.halt.is_some() {
            return Ok(());
        }
        let work = state.work(task.level)?;
        let files = self.project.repo.read(&work.tree)?;
        let prompt = match task.stage {
            Stage::Probe => lab.probe_prompt(state, &task)?,
            _ => lab.round_prompt(state, &task, &files)?,
        };
        // A person may have spoken meanwhile, and the prompt must not miss that.
        let now = self.reporter.state()?;
        if !now.work(task.level).is_ok_and(|now| std::ptr::eq(now, work)) {
            return Ok(());
        }
        lab.dispatcher().open_task(&task, &files, &prompt)
    }

    /// Returns when the journal has moved on from `state`, or the user's files from `inputs`.
    fn wait(&self, state: &State, inputs: &Inputs, reason: &str) -> Result<()> {
        self.reporter.progress(reason, 0, 0);
        let mut looked = Instant::now();
        while self.reporter.state()?.seq == state.seq {
            std::thread::sleep(TICK);
            if looked.elapsed() > LOOK_AT_FILES {
                if self.inputs() != *inputs {
                    break;
                }
                looked = Instant::now();
            }
        }
        Ok(())
    }

    fn policy(&self, lab: &Lab<'_>, roles: Roles) -> Result<Policy> {
        let state = self.project.state()?;
        let until = match self.options.until {
            Some(Until::Level(level)) => Some(state.level(level)?.id),
            _ => None,
        };
        let review = self.options.review.unwrap_or(lab.config.run.review);
        Ok(Policy { until, review, ..lab.policy(roles) })
    }

    fn inputs(&self) -> Inputs {
        let project = self.project;
        let text = |name| project.read_text(name).ok().flatten();
        let tree =
            project.config().and_then(|config| tree::fingerprint(&project.paths.root, &config));
        Inputs { config: text(config::FILE), plan: text(plan::FILE), tree: tree.ok() }
    }
}

/// The user's files, as far as a run depends on them.
#[derive(PartialEq, Eq)]
struct Inputs {
    config: Option<String>,
    plan: Option<String>,
    tree: Option<Digest>,
}

/// Whether a task that an earlier run left open is still one for its agent.
fn is_wanted(policy: &Policy, task: &ferry_model::task::Task) -> bool {
    task.stage.is_round() && policy.roles.of(task.stage.role()).contains(&task.agent)
}

impl Lab<'_> {
    /// The policy of `ferry.toml`, with these agents.
    pub(crate) fn policy(&self, roles: Roles) -> Policy {
        let (run, budget) = (&self.config.run, self.config.budget.clone());
        Policy {
            roles,
            review: run.review,
            patience: run.patience.get() as usize,
            budget,
            until: None,
        }
    }

    /// Journals a person's own edits to `rust/`, so that the gates see them. Returns whether there
    /// were any. A `rust/` that is gone is written again.
    fn take_in_edits(&self) -> Result<bool> {
        let (project, files) = (self.project, self.project.rust_files()?);
        let landed = project.state()?.landed.clone();
        if files.is_empty() {
            let accepted = landed.map(|tree| project.repo.read(&tree)).transpose()?;
            folder::update(&project.paths.rust(), &files, &accepted.unwrap_or_default())?;
            return Ok(false);
        }
        let tree = project.repo.write(&files)?;
        let edited = landed.as_ref() != Some(&tree);
        if edited {
            self.reporter.append(Event::Edited { tree })?;
        }
        Ok(edited)
    }
}
