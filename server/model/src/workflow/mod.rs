//! What a run does next: a pure function of the state.
//!
//! A level goes design, translate, gates, review, cleanup, gates, proposal. The [`manager`] picks
//! the remedy when a round goes wrong, and the [`delegator`] keeps routine matters from the person.
//! Both only propose: the guard in [`crate::state`] has the last word.

mod delegator;
mod manager;
mod questions;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use delegator::back_off;
pub use questions::budget as budget_question;

use crate::config::{Budget, ReviewMode, Roles};
use crate::escalation::{Escalation, Subject};
use crate::event::{Ending, Event};
use crate::review::Proposal;
use crate::state::{Charge, Level, State};
use crate::task::{Spend, Task};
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
    /// What the agents may spend.
    pub budget: Budget,
    /// The last level to work on.
    pub until: Option<LevelId>,
}

/// One thing for the orchestrator to do.
#[derive(Debug, Clone, PartialEq)]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Step {
    /// Begin a level on top of `base`.
    Start { level: LevelId, base: TreeId },
    /// Merge a level onto the new `base` under it.
    Restack { level: LevelId, base: TreeId },
    /// Put the level's tree through the gates.
    Judge(LevelId),
    /// Try a `bad-test` claim against the C.
    TryClaim(LevelId),
    /// Give an agent a task.
    Open(Assignment),
    /// Carry on with the task that is open.
    Resume(Task),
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
    /// What the delegator settled by giving it.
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

impl Policy {
    /// The next step.
    pub fn next(&self, state: &State) -> Step {
        if let Some(step) = self.chore(state) {
            return step;
        }
        if state.awaits_answer() {
            return Step::End(Ending::Waiting);
        }
        let step = match &state.task {
            Some(open) => Step::Resume(open.task.clone()),
            None => self.advance(state),
        };
        if let Step::Resume(task) | Step::Open(Assignment { task, .. }) = &step
            && let Some(scope) =
                state.over_budget(&self.budget, &Charge::new(task, Spend::default()))
        {
            return questions::budget(state, task.level, scope).into();
        }
        step
    }

    /// The next step that needs neither an agent nor a person. A chore can be done while an agent
    /// works on another level, or with no run at all.
    pub fn chore(&self, state: &State) -> Option<Step> {
        if let Some(step) = delegator::by_standing_rule(state) {
            return Some(step);
        }
        for level in self.reach(state).chain(&state.refinement) {
            let Some(work) = level.work.as_ref().filter(|_| !state.is_busy(level.id)) else {
                continue;
            };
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
                    manager::next(state, self, level, work)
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
                open.level == level.id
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
                (_, Some(work), _) => return manager::next(state, self, level, work),
                (LevelState::Reduced, None, Some(base)) => {
                    return Step::Start { level: level.id, base };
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

    /// The live levels up to [`Self::until`].
    fn reach<'a>(&self, state: &'a State) -> impl Iterator<Item = &'a Level> {
        let last = state.levels.iter().position(|level| Some(level.id) == self.until);
        let beyond = last.map_or(0, |last| state.levels.len() - last - 1);
        let live = state.live();
        live[..live.len().saturating_sub(beyond)].iter()
    }
}

fn propose(level: LevelId, proposal: Proposal) -> Step {
    Step::write(Event::Proposed { level, proposal })
}
