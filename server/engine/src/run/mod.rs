//! A migration's run: it records, plans and reduces, and then does what the workflow says.

pub(crate) mod control;
pub(crate) mod follow_up;
mod options;
mod scaffold;
mod steps;
mod user_files;

use std::sync::Arc;
use std::time::{Duration, Instant};

use ferry_model::config::Roles;
use ferry_model::event::Ending;
use ferry_model::state::{Level, State};
use ferry_model::task::Role;
use ferry_model::workflow::{Policy, Step};
use ferry_model::{Error, ErrorKind, LevelState, Result};
use ferry_sandbox::Sandbox;

pub(crate) use self::options::usable_agents;
pub use self::options::{RunOptions, Until};
use self::user_files::UserFiles;
use crate::orchestrator::Orchestrator;
use crate::output::suite;
use crate::project::events::EventSink;
use crate::project::layout::RunLock;
use crate::project::observe::{Observer, Progress};
use crate::project::{Project, baseline};
use crate::review::landing;
use crate::roles::translator::LevelRoles;
use crate::roles::{driver, planner, seeds, simplifier};
use crate::session::Session;
use crate::tasks::{Interrupt, Next, TaskLoop};
use crate::{levels, upstream};

/// How often a waiting run looks at the journal.
const TICK: Duration = Duration::from_millis(100);
/// How often it looks at the user's files.
const LOOK_AT_FILES: Duration = Duration::from_secs(2);
/// How long it gives a checkout or a save to finish, once it has seen a file change.
const SETTLE: Duration = Duration::from_millis(300);

/// Runs or resumes the migration, as the project's one orchestrator.
pub fn run(project: &Project, options: &RunOptions, observer: &dyn Observer) -> Result<Ending> {
    let roles = options.roles(project, None)?;
    let mut memory =
        Memory { branch: user_files::branch(project), is_translating: false, last_warning: None };
    Orchestrator { observer, roles, unattended: options.stay }.run(project, |events, lock| {
        let ending = Run { events, lock, options, memory: &mut memory }.follow_the_files()?;
        Ok((ending.clone(), ending))
    })
}

/// What a run keeps in mind when it starts over.
struct Memory {
    /// The git branch that the run works on.
    branch: Option<String>,
    /// Set once translation has begun. From then on a broken `ferry.toml` pauses the run and does
    /// not end it.
    is_translating: bool,
    /// The broken file that a person was last told of.
    last_warning: Option<Error>,
}

struct Run<'a, 'p> {
    events: &'a Arc<EventSink<'p>>,
    lock: &'a RunLock,
    options: &'a RunOptions,
    memory: &'a mut Memory,
}

impl Run<'_, '_> {
    /// Migrates, and starts over from the recording whenever the user's files change.
    fn follow_the_files(&mut self) -> Result<Ending> {
        let project = self.events.project;
        loop {
            match self.migrate() {
                Ok(()) => std::thread::sleep(SETTLE),
                // The question is about a planner's, a simplifier's or an adversary's work.
                Err(Interrupt::Ends(Ending::Waiting)) if self.options.stay => {
                    let state = self.events.state()?;
                    if state.open_escalations().next().is_some() {
                        self.announce_wait();
                        self.wait(&state, &UserFiles::now(project), Progress::WAITING)?;
                    }
                }
                Err(Interrupt::Ends(ending)) => return Ok(ending),
                // A file that is saved half-edited must not end days of work.
                Err(Interrupt::Fails(error))
                    if error.kind == ErrorKind::Usage
                        && self.memory.is_translating
                        && self.options.stay =>
                {
                    self.wait_for_fix(error)?;
                }
                Err(Interrupt::Fails(error)) => return Err(error),
            }
            if self.events.state()?.halt.is_some() {
                return Ok(Ending::Halted);
            }
        }
    }

    /// Returns when the user's files have changed, and is interrupted when the run ends.
    fn migrate(&mut self) -> Result<(), Interrupt> {
        let project = self.events.project;
        self.ensure_own_branch()?;
        baseline::take_over(project, Some(self.lock))?;
        let mut files = UserFiles::settings_now(project);
        let roles = self.options.roles(project, Some(&**self.events))?;
        let config = project.config()?;
        let mut writers =
            [Role::Adversary, Role::Translator].into_iter().map(|role| roles.of(role));
        if driver::is_due(&config)
            && let Some(agents) = writers.find(|agents| !agents.is_empty())
        {
            let sandbox = Sandbox::detect(&config.sandbox)?;
            return driver::run(self.events, &config, &sandbox, agents);
        }
        let has_adversary = !roles.of(Role::Adversary).is_empty();
        if seeds::are_due(&config) && has_adversary {
            let sandbox = Sandbox::detect(&config.sandbox)?;
            return seeds::run(self.events, &config, &sandbox, roles.of(Role::Adversary));
        }
        let session = Session::with(Arc::clone(self.events))?;
        files.depend_on(&session.recording);
        match self.migrate_recorded(&session, roles, files) {
            // Any cache may be deleted at any moment, and is then made again.
            Err(Interrupt::Fails(error))
                if !session.recording.stage().exists() && !project.is_displaced() =>
            {
                tracing::warn!("starting over, since the recording was deleted: {error}");
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn migrate_recorded(
        &mut self,
        session: &Session<'_>,
        roles: Roles,
        mut files: UserFiles,
    ) -> Result<(), Interrupt> {
        let tasks = TaskLoop::new(&session.events, &session.config, &session.sandbox);
        if upstream::is_followed(session)? {
            upstream::follow(session, self.lock)?;
        } else {
            self.build_ladder(session, &tasks, &roles, &mut files)?;
        }
        baseline::write(session.project)?;
        if matches!(self.options.until, Some(Until::Plan | Until::Reduce)) {
            return Err(Interrupt::Ends(Ending::Reached));
        }
        let policy = self.policy(session, roles)?;
        // A complete port may need no agent: its C was only reformatted, or it is a fresh clone.
        if policy.roles.of(Role::Translator).is_empty() && !self.events.state()?.is_closed() {
            return Err(no_translator().into());
        }
        session.cargo.toolchain()?;
        self.memory.is_translating = true;
        self.memory.last_warning = None;
        self.translate(session, &tasks, &policy, &files)
    }

    /// Plans, reduces and simplifies, as far as the run is to go.
    fn build_ladder(
        &self,
        session: &Session<'_>,
        tasks: &TaskLoop<'_>,
        roles: &Roles,
        files: &mut UserFiles,
    ) -> Result<(), Interrupt> {
        planner::run(session, tasks, roles.of(Role::Planner))?;
        let planned = levels::plan(session, self.lock)?;
        files.adopt_new_plan(session.project);
        if self.options.until == Some(Until::Plan) {
            return Ok(());
        }
        // A level that `--until` names wrongly is refused before the long part.
        self.policy(session, roles.clone())?;
        levels::reduce(session, self.lock, planned)?;
        if !roles.of(Role::Simplifier).is_empty() {
            simplifier::run(session, tasks, roles.of(Role::Simplifier))?;
        }
        Ok(())
    }

    fn translate(
        &mut self,
        session: &Session<'_>,
        tasks: &TaskLoop<'_>,
        policy: &Policy,
        files: &UserFiles,
    ) -> Result<(), Interrupt> {
        let project = session.project;
        // The first level starts from whatever a person has put in `rust/`, and so do an update and
        // the rework of a level that is there already: they may have mended it themselves.
        let state = project.state()?;
        let is_reworked =
            |level: &Level| level.is_in_rust() && state.state_of(level) == LevelState::Translating;
        if state.live().iter().all(|level| level.work.is_none())
            || (state.task.is_none() && state.live().first().is_some_and(is_reworked))
        {
            landing::take_in_edits(project)?;
        }
        let roles = LevelRoles { session, catch_up: &|| steps::catch_up(session, policy) };
        let mut has_worked = true;
        tasks.run(&roles, |state| {
            if state.task.is_none()
                && (self.has_changed(files, state)? || steps::name_levels(session, state)?)
            {
                return Ok(Next::Finished(()));
            }
            let step = policy.next(state);
            if let Step::Open(_) = step
                && policy.roles.of(Role::Translator).is_empty()
            {
                return Err(no_translator());
            }
            let next = steps::take(session, state, step, policy)?;
            baseline::write(project)?;
            match next {
                Next::End(Ending::Waiting) if self.options.stay => {
                    if std::mem::take(&mut has_worked) {
                        self.announce_wait();
                    }
                    self.wait(state, files, Progress::WAITING)?;
                    let has_changed = self.has_changed(files, state)?;
                    Ok(if has_changed { Next::Finished(()) } else { Next::Again })
                }
                Next::End(Ending::Done) if landing::take_in_edits(project)? => Ok(Next::Again),
                Next::End(Ending::Done) => {
                    landing::restore_if_deleted(project)?;
                    suite::write(session).unwrap_or_else(|error| self.events.warning(&error));
                    Ok(Next::End(Ending::Done))
                }
                next => {
                    has_worked = true;
                    Ok(next)
                }
            }
        })
    }

    /// Whether the run has to start over. A new branch on which nothing differs becomes its own.
    fn has_changed(&mut self, files: &UserFiles, state: &State) -> Result<bool> {
        let project = self.events.project;
        if let Some(change) = files.first_change(project) {
            tracing::info!("starting over, since {change}");
            return Ok(true);
        }
        if baseline::is_foreign(project)? {
            tracing::info!("starting over, since version control has brought another baseline");
            return Ok(true);
        }
        let branch = user_files::branch(project);
        if branch != self.memory.branch {
            if landing::has_edits(project, state)? {
                return Ok(true);
            }
            self.memory.branch = branch;
        }
        Ok(false)
    }

    /// Another branch's C and Rust are not edits to this one's, and no agent should be paid for them.
    fn ensure_own_branch(&mut self) -> Result<()> {
        match (user_files::branch(self.events.project), &self.memory.branch) {
            (Some(now), Some(own)) if now != *own => {
                let message =
                    format!("the run works on the branch {own}, but {now} is checked out");
                let hint = format!("check out {own} again, or stop the run and start one on {now}");
                Err(Error::usage(message).hint(hint))
            }
            (now, _) => {
                self.memory.branch = now;
                Ok(())
            }
        }
    }

    fn announce_wait(&self) {
        self.events.waiting();
        self.events.notify_of_wait("The run waits for you.");
    }

    fn wait_for_fix(&mut self, error: Error) -> Result<()> {
        let reason = format!("waiting for a fix: {error}");
        // Saying it again would make a log in the project grow, and so look like the fix.
        if self.memory.last_warning.as_ref() != Some(&error) {
            self.events.warning(&error);
            self.events.notify(&format!("The run is {reason}"));
            self.memory.last_warning = Some(error);
        }
        self.wait(&*self.events.state()?, &UserFiles::now(self.events.project), &reason)
    }

    /// Returns when the journal has moved on from `state`, or the user's files from `files`.
    fn wait(&self, state: &State, files: &UserFiles, reason: &str) -> Result<()> {
        let project = self.events.project;
        let branch = user_files::branch(project);
        self.events.show_waiting(reason);
        let mut looked = Instant::now();
        while state.halt.is_none() && self.events.state()?.seq == state.seq {
            std::thread::sleep(TICK);
            if looked.elapsed() > LOOK_AT_FILES {
                if files.first_change(project).is_some() || user_files::branch(project) != branch {
                    break;
                }
                looked = Instant::now();
            }
        }
        Ok(())
    }

    fn policy(&self, session: &Session<'_>, roles: Roles) -> Result<Policy> {
        let until = match self.options.until {
            Some(Until::Level(level)) => Some(session.project.state()?.level(level)?.id),
            _ => None,
        };
        let review = self.options.review.unwrap_or(session.config.run.review);
        Ok(Policy { until, review, ..steps::policy(&session.config, roles) })
    }
}

fn no_translator() -> Error {
    Error::usage("the levels are ready, but no agent is named to translate them").hint(
        "run `ferry run --agent claude` (or codex, gemini, opencode, qwen), or `--agent external` \
         to do the tasks yourself; or set `translator` under [roles] in ferry.toml",
    )
}
