//! The task loop: giving tasks to agents until the workflow wants something else.
//!
//! Every role runs through this one loop. What follows a crash, an outage or a spent budget is
//! decided in [`ferry_model::workflow`]; a [`Role`] only says how to prompt, prepare and check.

mod outage;
mod prompt;
mod request;
#[cfg(test)]
mod tests;
mod watcher;
pub(crate) mod workdir;

use std::cell::Cell;
use std::path::Path;
use std::time::SystemTime;

use ferry_agents::{Agent, Finished, Job, Request, Response};
use ferry_model::config::Config;
use ferry_model::event::{Ending, Event};
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::task::{Fault, FaultKind, Reply, Spend, Task};
use ferry_model::workflow::Assignment;
use ferry_model::{Digest, Error, ErrorKind, Files, Result, TreeId};
use ferry_sandbox::Sandbox;
use ferry_store::folder;

pub(crate) use self::prompt::{Prompt, cue, handed_out};
pub(crate) use self::request::{Answer, Ask, Examined, Rounds};
use self::watcher::Watcher;
use self::workdir::Workdir;
use crate::levels::stack::commit_rust;
use crate::project::events::EventSink;

/// What differs between the roles.
pub(crate) trait Role {
    /// What the agent is told.
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt>;

    /// Lays out what the agent may read beside its own folder.
    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()>;

    /// Answers the agent's `ferry check` or `ferry try` for its folder `dir`.
    fn check(&self, task: &Task, dir: &Path, request: Request) -> Result<Response>;

    /// Does what can be done while the agent works. It is called whenever the journal has moved.
    fn meanwhile(&self) -> Result<()> {
        Ok(())
    }
}

/// What a prompt is made from.
pub(crate) struct Brief<'a> {
    pub state: &'a State,
    pub task: &'a Task,
    /// What the agent's folder holds.
    pub files: &'a Files,
    /// What was wrong with that, if it is the agent's own last answer.
    pub findings: &'a [Finding],
    /// How many answers the agent has given to this request before.
    pub round: u32,
}

/// Why work that needs agents stops short of its result.
#[derive(Debug)]
pub(crate) enum Interrupt {
    /// The run has to end, or to wait for a person.
    Ends(Ending),
    Fails(Error),
}

impl From<Error> for Interrupt {
    fn from(error: Error) -> Self {
        Self::Fails(error)
    }
}

/// What the loop does next.
pub(crate) enum Next<'a, T> {
    Open(Assignment, Start<'a>),
    /// Go on with the open task. Its folder is laid out from the tree if it has been deleted.
    Resume(Task, TreeId),
    Abandon(Task),
    /// The state has moved on, so ask again.
    Again,
    End(Ending),
    Finished(T),
}

/// Where a new task starts from.
pub(crate) struct Start<'a> {
    pub tree: TreeId,
    /// The request that the task is for, if it is no part of a level's own workflow.
    pub request: Option<&'a Digest>,
    pub findings: &'a [Finding],
    pub round: u32,
}

impl Start<'_> {
    /// The start of a task of a level's own workflow.
    pub(crate) fn of_level(tree: TreeId) -> Self {
        Self { tree, request: None, findings: &[], round: 0 }
    }
}

/// Reaches an agent by its name.
type Connect<'a> = Box<dyn Fn(&str) -> Result<Box<dyn Agent>> + 'a>;

/// Gives out a project's tasks, one at a time.
pub(crate) struct TaskLoop<'a> {
    events: &'a EventSink<'a>,
    config: &'a Config,
    connect: Connect<'a>,
    /// When an agent last ended a task in this loop.
    last_ended: Cell<Option<SystemTime>>,
}

impl<'a> TaskLoop<'a> {
    pub(crate) fn new(events: &'a EventSink<'a>, config: &'a Config, sandbox: &'a Sandbox) -> Self {
        let environment = events.project.agent_environment();
        let connect = move |name: &str| ferry_agents::connect(name, config, sandbox, &environment);
        Self { events, config, connect: Box::new(connect), last_ended: Cell::new(None) }
    }

    /// Does what `next` makes of each state, until it is finished or the run has to end.
    pub(crate) fn run<'s, T>(
        &self,
        role: &dyn Role,
        mut next: impl FnMut(&State) -> Result<Next<'s, T>>,
    ) -> Result<T, Interrupt> {
        loop {
            let state = self.events.state()?;
            if state.halt.is_some() {
                return Err(Interrupt::Ends(Ending::Halted));
            }
            let outcome = match next(&state) {
                Ok(Next::Finished(result)) => return Ok(result),
                Ok(Next::End(ending)) => return Err(Interrupt::Ends(ending)),
                Ok(Next::Open(assignment, start)) => self.open(role, &state, assignment, &start),
                Ok(Next::Resume(task, tree)) => self.resume(role, &state, &task, &tree),
                Ok(Next::Abandon(task)) => self.abandon(&task),
                Ok(Next::Again) => Ok(()),
                Err(error) => Err(error),
            };
            unless_overtaken(self.events, &state, outcome)?;
        }
    }

    /// Closes a task that an earlier run left open. Its folder is kept as its result.
    pub(crate) fn abandon(&self, task: &Task) -> Result<()> {
        tracing::info!("closing task {}, which nothing waits for", task.id);
        let fault = Fault::new(FaultKind::Crashed, "the run was interrupted");
        self.end(task, Reply::Fault(fault), Spend::default())
    }

    fn open(
        &self,
        role: &dyn Role,
        state: &State,
        assignment: Assignment,
        start: &Start<'_>,
    ) -> Result<()> {
        let Assignment { task, delay, settled } = assignment;
        let project = self.events.project;
        // A run that has just started tries at once, since a person may have mended the cause.
        let until = self.last_ended.get().map(|ended| ended + delay);
        if let Some(what) = settled
            && (until.is_some() || delay.is_zero())
        {
            self.events.append(Event::Settled { level: task.level, what })?;
        }
        if let Some(until) = until {
            outage::wait(self.events, &task.agent, until)?;
        }
        if self.events.state()?.halt.is_some() {
            return Ok(());
        }
        let files = project.repo.read(&start.tree)?;
        let Start { findings, round, .. } = *start;
        let brief = Brief { state, task: &task, files: &files, findings, round };
        let prompt = prompt::render(project, self.config, &brief, role.prompt(&brief)?)?;
        self.lay_out(role, state, &task, &files)?;

        if let Some(key) = start.request {
            self.events.append(Event::Requested { task: task.id, key: key.clone() })?;
        }
        // A person may have spoken meanwhile, and the prompt must not miss that.
        let work_in = |state: &State| state.work(task.level).ok().map(std::ptr::from_ref);
        let prompt = project.journal.put_text(&prompt)?;
        let opened = Event::TaskOpened { task: task.clone(), prompt };
        self.events.append_if(|now| work_in(now) == work_in(state), opened).map(drop)
    }

    fn lay_out(&self, role: &dyn Role, state: &State, task: &Task, files: &Files) -> Result<()> {
        let project = self.events.project;
        let workdir = Workdir::of(&project.paths, task.stage.role());
        workdir.hand_over(&project.repo, files)?;
        role.prepare(state, task, &workdir)
    }

    /// Has the open task's agent work on it, and journals how that ends.
    fn resume(&self, role: &dyn Role, state: &State, task: &Task, start: &TreeId) -> Result<()> {
        let project = self.events.project;
        let workdir = Workdir::of(&project.paths, task.stage.role());
        if !workdir.folder().is_dir() {
            self.lay_out(role, state, task, &project.repo.read(start)?)?;
        }
        let job = Job {
            task: task.clone(),
            prompt: handed_out(project, state)?,
            cue: state.work(task.level).map(cue).unwrap_or_default().to_owned(),
            dir: workdir.folder(),
            writable: task.stage.writes(),
            mailbox: workdir.mailbox(),
            desk: workdir.root().to_owned(),
            home: project.paths.home(task.stage.role()),
            ferry: project.host.ferry.clone(),
        };
        let mut agent = (self.connect)(&task.agent)?;
        let mut watcher = Watcher::new(self.events, &self.config.budget, role, &job)?;
        let finished = agent.work(&job, &mut watcher);
        let spent_so_far = watcher.spent();
        let finished = watcher.into_failure().map_or(finished, Err);

        if project.state()?.open_task(task.id).is_err() {
            // A person took back what the task was about.
            workdir.rescue(&project.repo)?;
            return finished.map(drop);
        }
        match finished {
            Ok(Some(Finished { reply, spend })) if !project.is_displaced() => {
                self.last_ended.set(Some(SystemTime::now()));
                let has_reported = reply.status().is_some();
                self.end(task, reply, spend)?;
                if has_reported {
                    let spent = self.events.state()?.spent_by(&task.agent);
                    ferry_agents::check_reported(self.config, task, spent)?;
                }
                Ok(())
            }
            interrupted => {
                // The cost counts even if the project has moved, so this goes past the sink's check.
                project.journal.append(Event::Spent { task: task.id, spend: spent_so_far })?;
                interrupted.map(drop)
            }
        }
    }

    /// Closes the open task with what its folder holds now.
    fn end(&self, task: &Task, mut reply: Reply, spend: Spend) -> Result<()> {
        let project = self.events.project;
        let state = self.events.state()?;
        let unchanged = || match state.work(task.level) {
            Ok(work) if task.stage.is_round() => work.tree.clone(),
            _ => TreeId::empty(),
        };
        let dir = Workdir::of(&project.paths, task.stage.role()).folder();
        let tree = match folder::read(&dir) {
            // A folder that is gone as a whole was deleted, and not emptied by the agent.
            Ok(_) if !dir.is_dir() => unchanged(),
            Ok(files) => project.repo.write(&files)?,
            // The agent has filled its folder past the limit on a crate.
            Err(error) if error.kind == ErrorKind::Usage => {
                reply = Reply::Fault(Fault::new(FaultKind::Malformed, error.message));
                unchanged()
            }
            Err(error) => return Err(error),
        };
        if task.stage.is_round() && task.stage.writes() {
            let Task { id, stage, agent, .. } = task;
            let message = format!("Task {id}, {stage} by {agent}\n\n{}", reply.message());
            commit_rust(&project.repo, &state, task.level, &tree, &message)?;
        }
        self.events.append(Event::TaskEnded { task: task.id, reply, spend, tree }).map(drop)
    }
}

/// Forgives a refusal if another process has moved the state on since `state`.
pub(crate) fn unless_overtaken(
    events: &EventSink<'_>,
    state: &State,
    outcome: Result<()>,
) -> Result<()> {
    match outcome {
        Err(error) if error.kind == ErrorKind::Refused && events.state()?.seq > state.seq => {
            tracing::info!("a step is dropped, since the state has moved on: {error}");
            Ok(())
        }
        outcome => outcome,
    }
}
