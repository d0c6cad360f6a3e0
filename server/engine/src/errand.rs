//! A task outside a level's workflow: within the budget, through outages, and never paid for twice.

use std::time::Duration;

use ferry_model::budget::Scope;
use ferry_model::escalation::Subject;
use ferry_model::event::{Ending, Event};
use ferry_model::state::{Charge, State};
use ferry_model::task::{Fault, FaultKind, Reply, Report, Spend, Stage, Task};
use ferry_model::workflow::{back_off, budget_question};
use ferry_model::{Digest, Error, Files, LevelId, Result, TreeId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::crew::Dispatcher;

/// A result, or why the run has to end before there is one.
pub(crate) type OrEnding<T> = Result<T, Ending>;

pub(crate) struct Errand<'a> {
    /// Tells it from every other errand of the project.
    pub key: Digest,
    pub level: LevelId,
    pub stage: Stage,
    pub agent: &'a str,
    /// The agent starts without its earlier conversation.
    pub fresh: bool,
    pub template: &'a str,
    pub values: Value,
    /// What the agent's folder holds at the start.
    pub files: &'a Files,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Said {
    /// `None` if the agent failed.
    pub report: Option<Report>,
    /// The folder as the agent left it.
    pub tree: TreeId,
    pub tokens: u64,
}

impl Dispatcher<'_> {
    /// What the agent made of the errand.
    pub(crate) fn send(&self, errand: &Errand<'_>) -> Result<OrEnding<Said>> {
        let (project, &Errand { level, stage, fresh, .. }) = (self.project, errand);
        if let Some(said) = project.journal.cached(&errand.key)? {
            return Ok(Ok(said));
        }
        let (task_key, mut outages) = (Digest::of_all([errand.key.as_str(), "task"]), 0);
        loop {
            let state = self.reporter.state()?;
            let left_open =
                project.journal.cached(&task_key)?.and_then(|id| state.open_task(id).ok());
            let left_open = left_open.filter(|task| task.agent == errand.agent);
            let new = || Task {
                id: state.tasks + 1,
                level,
                stage,
                agent: errand.agent.to_owned(),
                fresh,
            };
            let task = left_open.cloned().unwrap_or_else(new);
            if let Some(ending) = self.reason_to_end(&state, &task)? {
                return Ok(Err(ending));
            }
            if left_open.is_none() {
                state.task.iter().try_for_each(|open| self.abandon(&open.task))?;
                project.journal.cache(&task_key, &task.id)?;
                let prompt = self.render(errand.template, &task, errand.values.clone())?;
                self.open_task(&task, errand.files, &prompt)?;
            }
            let Some((reply, files)) = self.attend(&task, &mut || Ok(()))? else { continue };
            let report = match reply {
                Reply::Report(report) => Some(report),
                Reply::Fault(fault)
                    if matches!(fault.kind, FaultKind::Unavailable | FaultKind::Unauthorized) =>
                {
                    outages += 1;
                    self.outlast(&task, &fault, outages)?;
                    continue;
                }
                Reply::Fault(_) => None,
            };
            let tokens = project.state()?.spent(Scope::Task(task.id)).tokens;
            let said = Said { report, tree: project.repo.write(&files)?, tokens };
            return project.journal.cache(&errand.key, &said).map(|()| Ok(said));
        }
    }

    /// Closes an errand that an earlier run left open, and that nothing waits for any more.
    pub(crate) fn close_errand(&self) -> Result<()> {
        let state = self.project.state()?;
        let mut errands = state.task.iter().filter(|open| !open.task.stage.is_round());
        errands.try_for_each(|open| self.abandon(&open.task))
    }

    /// Waits for an agent's server, or until a person ends the run.
    pub(crate) fn hold_off(&self, agent: &str, delay: Duration) -> Result<()> {
        const TICK: Duration = Duration::from_millis(100);
        let (started, step) = (std::time::Instant::now(), format!("waiting for {agent}'s server"));
        while started.elapsed() < delay && self.reporter.state()?.halt.is_none() {
            self.reporter.progress(
                &step,
                started.elapsed().as_secs() as usize,
                delay.as_secs() as usize,
            );
            std::thread::sleep(TICK);
        }
        Ok(())
    }

    fn reason_to_end(&self, state: &State, task: &Task) -> Result<Option<Ending>> {
        if state.halt.is_some() {
            return Ok(Some(Ending::Halted));
        }
        let charge = Charge::new(task, Spend::default());
        let Some(scope) = state.over_budget(&self.config.budget, &charge) else { return Ok(None) };
        if !state.open_escalations().any(|open| open.subject == Subject::Budget { scope }) {
            let escalation = budget_question(state, task.level, scope);
            self.reporter.append(Event::Escalated { escalation })?;
        }
        Ok(Some(Ending::Waiting))
    }

    /// Waits for a server to come back, unless waiting cannot help.
    fn outlast(&self, task: &Task, fault: &Fault, outages: usize) -> Result<()> {
        let Some(delay) = back_off(fault, outages).filter(|_| fault.kind == FaultKind::Unavailable)
        else {
            let error =
                Error::system(format!("{} is {}: {}", task.agent, fault.kind, fault.message));
            return Err(
                error.hint("check its key and its server; the same command then goes on from here")
            );
        };
        let what = format!("{}: {}; trying again in {} s", task.agent, fault.kind, delay.as_secs());
        self.reporter.append(Event::Settled { level: task.level, what })?;
        self.hold_off(&task.agent, delay)
    }
}
