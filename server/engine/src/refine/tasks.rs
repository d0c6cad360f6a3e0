//! One question to one model, as a task: within the budget, through outages, and never paid twice.

use std::time::{Duration, Instant};

use ferry_model::escalation::{Choice, Escalation, Subject};
use ferry_model::event::{Ending, Event};
use ferry_model::state::{Charge, State};
use ferry_model::task::{Fault, FaultKind, Reply, Report, Spend, Stage, Task};
use ferry_model::workflow::back_off;
use ferry_model::{Digest, Error, Files, LevelId, Result, TreeId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Refiner;
use super::ledger::Ledger;
use crate::crew::Dispatcher;

const TICK: Duration = Duration::from_millis(100);

pub(super) struct Question<'a> {
    /// Tells it from every other question of the project.
    pub key: Digest,
    pub agent: &'a str,
    pub template: &'a str,
    pub values: Value,
    /// The crate that the model starts from.
    pub files: &'a Files,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Said {
    /// `None` if the agent failed.
    pub report: Option<Report>,
    /// The crate as the model left it.
    pub tree: TreeId,
    pub tokens: u64,
}

impl Refiner<'_> {
    /// What the model said, or why the run has to end first.
    pub(super) fn ask(
        &self,
        ledger: &mut Ledger,
        question: &Question<'_>,
    ) -> Result<Result<Said, Ending>> {
        let Dispatcher { project, reporter, .. } = self.dispatcher;
        if let Some(said) = project.journal.cached(&question.key)? {
            return Ok(Ok(said));
        }
        let mut outages = 0;
        loop {
            let state = reporter.state()?;
            let left_open = state.task.as_ref().map(|open| &open.task);
            let left_open =
                left_open.filter(|task| ledger.asked == Some((task.id, question.key.clone())));
            let task = left_open.cloned().unwrap_or_else(|| Task {
                id: state.tasks + 1,
                level: LevelId::REFINE,
                stage: Stage::Refine,
                agent: question.agent.to_owned(),
                fresh: true,
            });
            if let Some(ending) = self.reason_to_end(&state, &task)? {
                return Ok(Err(ending));
            }
            if left_open.is_none() {
                self.close_stale_task()?;
                ledger.asked = Some((task.id, question.key.clone()));
                ledger.save(project)?;
                let prompt =
                    self.dispatcher.render(question.template, &task, question.values.clone())?;
                self.dispatcher.open_task(&task, question.files, &prompt)?;
            }
            let Some((reply, files)) = self.dispatcher.attend(&task, &mut || Ok(()))? else {
                continue;
            };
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
            let tokens = project.state()?.spent(ferry_model::budget::Scope::Task(task.id)).tokens;
            let said = Said { report, tree: project.repo.write(&files)?, tokens };
            return project.journal.cache(&question.key, &said).map(|()| Ok(said));
        }
    }

    /// Closes a refiner's task that an earlier run left open. A translation's holds work that is
    /// nowhere else, so it is not this run's to close.
    pub(super) fn close_stale_task(&self) -> Result<()> {
        match &self.dispatcher.project.state()?.task {
            Some(open) if open.task.stage == Stage::Refine => self.dispatcher.abandon(&open.task),
            Some(open) if !self.models.is_empty() => Err(Error::refused(format!(
                "task {} of {} is still open",
                open.task.id, open.task.level
            ))
            .hint("let `ferry run` finish it, and `ferry pause` there")),
            _ => Ok(()),
        }
    }

    fn reason_to_end(&self, state: &State, task: &Task) -> Result<Option<Ending>> {
        let Dispatcher { config, reporter, .. } = self.dispatcher;
        if state.halt.is_some() {
            return Ok(Some(Ending::Halted));
        }
        let Some(scope) = state.over_budget(&config.budget, &Charge::new(task, Spend::default()))
        else {
            return Ok(None);
        };
        let subject = Subject::Budget { scope };
        if !state.open_escalations().any(|open| open.subject == subject) {
            let escalation = Escalation {
                id: state.escalations + 1,
                level: LevelId::REFINE,
                subject,
                question: format!(
                    "The budget for {scope} is used up at {}. Go on?",
                    state.spent(scope)
                ),
                happened:
                    "`ferry refine` goes on from here; with `--agent none` it proposes what it has."
                        .to_owned(),
                tried: Vec::new(),
                evidence: Vec::new(),
                recommended: Choice::Accept,
            };
            reporter.append(Event::Escalated { escalation })?;
        }
        Ok(Some(Ending::Waiting))
    }

    /// Waits for a server to come back, unless waiting cannot help.
    fn outlast(&self, task: &Task, fault: &Fault, outages: usize) -> Result<()> {
        let reporter = self.dispatcher.reporter;
        let Some(delay) = back_off(fault, outages).filter(|_| fault.kind == FaultKind::Unavailable)
        else {
            let error =
                Error::usage(format!("{} is {}: {}", task.agent, fault.kind, fault.message));
            return Err(
                error.hint("check its key and its server; `ferry refine` then goes on from here")
            );
        };
        let what = format!("{}: {}; trying again in {} s", task.agent, fault.kind, delay.as_secs());
        reporter.append(Event::Settled { level: task.level, what })?;
        let started = Instant::now();
        while started.elapsed() < delay && reporter.state()?.halt.is_none() {
            std::thread::sleep(TICK);
        }
        Ok(())
    }
}
