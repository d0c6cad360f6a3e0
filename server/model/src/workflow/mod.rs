//! What a run does next: a pure function of the state.
//!
//! A level goes design, translate, gates, review, cleanup, gates, proposal; `translation` picks each
//! step. Any other work for an agent is a [`Request`]. Both share the fault policy in `recovery`.
//! All of it only proposes: the guard in [`crate::state`] has the last word.

mod answering;
mod pace;
mod questions;
mod recovery;
mod request;
mod routine;
#[cfg(test)]
mod tests;
mod translation;

use std::time::Duration;

pub use questions::budget as budget_question;
pub use recovery::back_off;
pub use request::{Request, Standing, TaskStep};

use crate::config::{Budget, ReviewMode, Roles, Stride};
use crate::escalation::{Escalation, Subject};
use crate::event::{Ending, Event};
use crate::review::Proposal;
use crate::state::{Charge, Level, State};
use crate::task::{Role, Spend, Task};
use crate::{LevelId, LevelState, TreeId};

/// The settings that steer a run.
#[derive(Debug, Clone, PartialEq)]
pub struct Policy {
    /// Which agent plays which role.
    pub roles: Roles,
    /// When a person reviews.
    pub review: ReviewMode,
    /// How many rounds without progress an agent gets.
    pub patience: usize,
    /// How many levels one task translates.
    pub stride: Stride,
    /// What the agents may spend.
    pub budget: Budget,
    /// The last level to work on.
    pub until: Option<LevelId>,
}

/// One thing for the orchestrator to do.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Step {
    /// Begin a level on top of `base`, or with `first` the stride from there up to it.
    Start { level: LevelId, base: TreeId, first: Option<LevelId> },
    /// Merge a level onto the new `base` under it, or its rework with a person's edits.
    Restack { level: LevelId, base: TreeId },
    /// Put the level's tree through the gates.
    Judge(LevelId),
    /// Try a `bad-test` or `infeasible` claim against the C.
    TryClaim(LevelId),
    /// Give an agent a task.
    Open(Assignment),
    /// Carry on with the task that is open.
    Resume(Task),
    /// Close the open task, which an earlier run left and nothing waits for any more.
    Abandon(Task),
    /// Run the inputs that the adversary left in the tree `inputs`.
    RunProbes { level: LevelId, inputs: TreeId },
    /// Write an event that takes no work.
    Write(Box<Event>),
    /// Accept the level's proposal, since nobody reviews.
    Accept(LevelId),
    /// There is nothing to do.
    End(Ending),
}

/// A task, and what comes before it.
#[derive(Debug, Clone, PartialEq)]
pub struct Assignment {
    /// The task.
    pub task: Task,
    /// How long to back off first.
    pub delay: Duration,
    /// What Ferry settled by giving it, as a line for the log.
    pub settled: Option<String>,
}

impl Step {
    fn write(event: Event) -> Self {
        Self::Write(Box::new(event))
    }
}

impl From<Escalation> for Step {
    fn from(escalation: Escalation) -> Self {
        Self::write(Event::Escalated { escalation })
    }
}

impl From<TaskStep> for Step {
    fn from(step: TaskStep) -> Self {
        match step {
            TaskStep::Open(assignment) => Self::Open(assignment),
            TaskStep::Resume(task) => Self::Resume(task),
            TaskStep::Abandon(task) => Self::Abandon(task),
            TaskStep::Write(event) => Self::Write(event),
            TaskStep::Wait => Self::End(Ending::Waiting),
        }
    }
}

impl Policy {
    /// The next step.
    pub fn next(&self, state: &State) -> Step {
        if let Some(step) = self.chore(state) {
            return step;
        }
        // The run has come to the levels, so no request is waiting for its agent any more.
        let is_stale = |open: &&Escalation| {
            state.is_about_request(open) || self.is_about_former_adversary(state, open)
        };
        if let Some(stale) = state.open_escalations().find(is_stale) {
            return Step::write(Event::Withdrawn { id: stale.id });
        }
        let step = match (state.next_inquiry(), &state.task) {
            (Some(inquiry), _) => answering::next(state, self, inquiry),
            _ if state.awaits_answer() => return Step::End(Ending::Waiting),
            (None, Some(open)) if self.wants(state, &open.task) => Step::Resume(open.task.clone()),
            (None, Some(open)) => Step::Abandon(open.task.clone()),
            (None, None) => self.advance(state),
        };
        if let Step::Resume(task) | Step::Open(Assignment { task, .. }) = &step
            && let Some(question) = over_budget(state, &self.budget, task)
        {
            return question.into();
        }
        step
    }

    /// Whether `escalation` is about an adversary that a person has replaced in place of answering.
    fn is_about_former_adversary(&self, state: &State, escalation: &Escalation) -> bool {
        let Ok(level) = state.level(escalation.level) else { return false };
        let Some(work) = &level.work else { return false };
        let Some(probe) = work.probes.last() else { return false };
        matches!(escalation.subject, Subject::Stuck | Subject::Key)
            && level.verdict().is_some_and(|verdict| verdict.pass().is_some())
            && !work.due
            && work.rounds.iter().all(|round| round.task.id < probe.task.id)
            && !self.roles.of(Role::Adversary).contains(&probe.task.agent)
    }

    /// Whether a task that is open is still one for its agent.
    fn wants(&self, state: &State, task: &Task) -> bool {
        (task.stage.is_round() || state.is_probe(task))
            && self.roles.of(task.stage.role()).contains(&task.agent)
    }

    /// The next step that needs neither an agent nor a person. A chore can be done while an agent
    /// works on another level, or with no run at all.
    pub fn chore(&self, state: &State) -> Option<Step> {
        if let Some(step) = routine::by_standing_rule(state) {
            return Some(step);
        }
        for level in self.reach(state).chain(&state.refinement) {
            let Some(work) = level.work.as_ref().filter(|_| !state.is_busy(level.id)) else {
                continue;
            };
            if work.displaced.is_some() {
                return Some(Step::Restack { level: level.id, base: work.base.clone() });
            }
            if level.id != LevelId::REFINE && work.landed.is_none() {
                match state.floor(level) {
                    None => continue,
                    Some(base) if base != work.base => {
                        return Some(Step::Restack { level: level.id, base });
                    }
                    Some(_) => {}
                }
            }
            let step = match state.state_of(level) {
                _ if level.verdict().is_none() => Step::Judge(level.id),
                LevelState::Translating if level.id != LevelId::REFINE => {
                    translation::next(state, self, level, work)
                }
                LevelState::InReview
                    if self.review == ReviewMode::None
                        && state.acceptable(level.id, None).is_ok() =>
                {
                    Step::Accept(level.id)
                }
                _ => continue,
            };
            // New cases may settle a question about untested code, so it holds up no verdict.
            let holds_up = |open: &Escalation| {
                state.head(open.level) == level.id
                    && (open.subject != Subject::Unverified || level.verdict().is_some())
            };
            let asked = state.open_escalations().any(holds_up);
            if !asked && !matches!(step, Step::Open(_)) {
                return Some(step);
            }
        }
        None
    }

    /// The step for the lowest level that needs an agent.
    fn advance(&self, state: &State) -> Step {
        let mut in_review = false;
        for level in self.reach(state) {
            match (state.state_of(level), &level.work, state.floor(level)) {
                (LevelState::Accepted, ..) => {}
                (LevelState::InReview, ..) if self.review == ReviewMode::Each => {
                    return Step::End(Ending::Waiting);
                }
                (LevelState::InReview, ..) => in_review = true,
                (_, Some(work), _) => return translation::next(state, self, level, work),
                (LevelState::Reduced, None, Some(base)) => {
                    let last = pace::last_level(state, self, level);
                    let first = (last != level.id).then_some(level.id);
                    return Step::Start { level: last, base, first };
                }
                _ => break,
            }
        }
        Step::End(match in_review {
            true => Ending::Waiting,
            false if state.is_done() => Ending::Done,
            false => Ending::Reached,
        })
    }

    /// The live levels up to [`Self::until`]. A stride that has begun counts as its head.
    fn reach<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Level> {
        let last = self.until.and_then(|until| state.position(state.head(until)));
        let beyond = last.map_or(0, |last| state.levels.len() - last - 1);
        let live = state.live();
        live[..live.len().saturating_sub(beyond)].iter().filter(|it| state.head(it.id) == it.id)
    }
}

/// Whether a run that started now would come to a level or a question that needs its agents.
pub fn has_work(state: &State, review: ReviewMode) -> bool {
    if state.next_inquiry().is_some() {
        return true;
    }
    let mut states = state.levels.iter().map(|level| state.state_of(level));
    let goes_past = |state: &LevelState| match state {
        LevelState::InReview => review != ReviewMode::Each,
        other => *other == LevelState::Accepted,
    };
    let next = states.find(|state| !goes_past(state));
    next.is_some_and(|next| next < LevelState::InReview) && !state.awaits_answer()
}

/// The question whether to go on, if `task` would have an agent work past a limit.
fn over_budget(state: &State, budget: &Budget, task: &Task) -> Option<Escalation> {
    let scope = state.over_budget(budget, &Charge::new(task, Spend::default()))?;
    Some(questions::budget(state, task.level, scope))
}

fn propose(level: LevelId, proposal: Proposal) -> Step {
    Step::write(Event::Proposed { level, proposal })
}
