//! Work for an agent that is no round of a level's translation: a plan, a simpler C, inputs, a rewrite.
//!
//! Its tasks are in the journal under its key, so it is never paid for twice, and it has the same
//! budgets and [fault policy](super::recovery) as any other task.

use std::time::Duration;

use super::questions::Topic;
use super::recovery::{Failure, Recovery};
use super::{Assignment, over_budget};
use crate::config::Budget;
use crate::escalation::Escalation;
use crate::event::Event;
use crate::state::{Attempt, State};
use crate::task::{Stage, Task};
use crate::{Digest, LevelId, TreeId};

/// One reply that is wanted from a role.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Request<'a> {
    /// Tells it from every other request of the project.
    pub key: Digest,
    /// The level that its tasks name.
    pub level: LevelId,
    /// Which step it is.
    pub stage: Stage,
    /// The agents that may answer it, in the order in which they take over.
    pub agents: &'a [String],
    /// The agent starts without its earlier conversation.
    pub fresh: bool,
    /// What the agent's folder holds at the start.
    pub start: TreeId,
}

/// Where a [`Request`] stands.
#[derive(Debug, Clone, PartialEq)]
pub enum Standing<'a> {
    /// This task gave a usable reply.
    Answered(&'a Attempt),
    /// This has to happen first.
    Needs(TaskStep),
}

/// The steps that a task can call for.
#[derive(Debug, Clone, PartialEq)]
pub enum TaskStep {
    /// Give an agent a task.
    Open(Assignment),
    /// Carry on with the task that is open.
    Resume(Task),
    /// Close the open task, which is for something else.
    Abandon(Task),
    /// Write an event that takes no work.
    Write(Box<Event>),
    /// Nothing can be done until a person answers.
    Wait,
}

impl TaskStep {
    fn write(event: Event) -> Self {
        Self::Write(Box::new(event))
    }
}

impl From<Escalation> for TaskStep {
    fn from(escalation: Escalation) -> Self {
        Self::write(Event::Escalated { escalation })
    }
}

impl Request<'_> {
    /// The reply to the request, or the next step towards one.
    pub fn standing<'s>(&self, state: &'s State, budget: &Budget) -> Standing<'s> {
        let step = match self.pursue(state, state.attempts(&self.key)) {
            Standing::Needs(step) => step,
            answered => return answered,
        };
        let step = match &state.task {
            Some(open) => self.settle_open_task(state, &open.task),
            None => self.unless_asked_in_vain(state, step),
        };
        if let TaskStep::Resume(task) | TaskStep::Open(Assignment { task, .. }) = &step
            && let Some(question) = over_budget(state, budget, task)
        {
            return Standing::Needs(ask_once(state, question.into()));
        }
        Standing::Needs(ask_once(state, step))
    }

    /// What the agent's folder holds for the next task: what the last one left unfinished, if
    /// anything. An agent that takes over after a whole answer was found wanting starts over.
    pub fn starting_tree<'s>(&'s self, state: &'s State) -> &'s TreeId {
        let unfinished = state.attempts(&self.key).filter(|it| it.fault(&self.start).is_some());
        let left = unfinished.map(|attempt| &attempt.tree);
        left.filter(|tree| **tree != TreeId::empty()).last().unwrap_or(&self.start)
    }

    /// Applies the fault policy to the tasks that have ended, oldest first.
    pub(super) fn pursue<'s>(
        &self,
        state: &State,
        attempts: impl Iterator<Item = &'s Attempt>,
    ) -> Standing<'s> {
        // What an agent did counts for nothing once a person has taken it out of the role.
        let attempts: Vec<_> = attempts.filter(|it| self.agents.contains(&it.task.agent)).collect();
        if let Some(usable) = attempts.iter().find(|it| it.fault(&self.start).is_none()) {
            return Standing::Answered(usable);
        }
        let mut failures = Vec::new();
        let mut before = &self.start;
        for attempt in &attempts {
            let changed = attempt.tree != *before && attempt.tree != TreeId::empty();
            if changed {
                before = &attempt.tree;
            }
            if attempt.task.id > state.patience_renewed_at
                && let Some(fault) = attempt.fault(&self.start)
            {
                failures.push(Failure { task: &attempt.task, fault, changed });
            }
        }
        failures.reverse();
        let agent = failures.first().map(|last| &last.task.agent).or(self.agents.first());
        let task = Task {
            id: state.tasks + 1,
            level: self.level,
            stage: self.stage,
            agent: agent.cloned().unwrap_or_default(),
            fresh: self.fresh,
        };
        let topic = Topic::of_request(self.level, self.stage, &attempts);
        let retry = Assignment { task, delay: Duration::ZERO, settled: None };
        Standing::Needs(Recovery { state, topic, agents: self.agents }.after(&failures, retry))
    }

    /// Goes on with the open task if it is this request's, and otherwise closes it.
    fn settle_open_task(&self, state: &State, task: &Task) -> TaskStep {
        let is_same_work = task.level == self.level
            && task.stage == self.stage
            && self.agents.contains(&task.agent)
            && !state.is_probe(task);
        if is_same_work && state.requests.get(&task.id) == Some(&self.key) {
            TaskStep::Resume(task.clone())
        } else if is_same_work && matches!(self.stage, Stage::Plan | Stage::Probe) {
            // A plan or a set of inputs is checked against the project as it is by then, so one
            // that was begun before the project changed is still worth finishing.
            TaskStep::write(Event::Requested { task: task.id, key: self.key.clone() })
        } else {
            TaskStep::Abandon(task.clone())
        }
    }

    /// Withdraws the question about an agent that a person has replaced in place of answering.
    fn unless_asked_in_vain(&self, state: &State, step: TaskStep) -> TaskStep {
        let is_stale =
            |open: &&Escalation| open.level == self.level && state.is_about_request(open);
        match (&step, state.open_escalations().find(is_stale)) {
            (TaskStep::Open(_), Some(stale)) => TaskStep::write(Event::Withdrawn { id: stale.id }),
            _ => step,
        }
    }
}

/// Waits in place of asking a question that is open already.
fn ask_once(state: &State, step: TaskStep) -> TaskStep {
    if let TaskStep::Write(event) = &step
        && let Event::Escalated { escalation: new } = &**event
        && state
            .open_escalations()
            .any(|open| open.level == new.level && open.subject == new.subject)
    {
        return TaskStep::Wait;
    }
    step
}
