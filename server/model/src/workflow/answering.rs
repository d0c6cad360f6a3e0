//! The next step for a person's question to the translator.
//!
//! It has the fault policy of every task, with one difference. Where that would ask a person, the
//! question is closed with the reason, since an escalation would hold up the level.

use super::{Policy, Request, Standing, Step, TaskStep};
use crate::event::Event;
use crate::state::{Inquiry, State};
use crate::task::{Role, Stage};

pub(super) fn next(state: &State, policy: &Policy, inquiry: &Inquiry) -> Step {
    let agents = policy.roles.of(Role::Translator);
    if let Some(open) = &state.task {
        let task = open.task.clone();
        return if agents.contains(&task.agent) { Step::Resume(task) } else { Step::Abandon(task) };
    }
    let request = Request {
        key: inquiry.key(),
        level: inquiry.level,
        stage: Stage::Answer,
        agents: from_author(state, inquiry, agents),
        fresh: false,
        start: inquiry.tree.clone(),
    };
    match request.pursue(state, state.attempts(&request.key)) {
        Standing::Needs(TaskStep::Open(assignment)) => {
            let task = assignment.task.id;
            if state.requests.get(&task) == Some(&request.key) {
                Step::Open(assignment)
            } else {
                Step::write(Event::Requested { task, key: request.key })
            }
        }
        // A report would have closed the question, so every task has ended in a fault.
        _ => {
            let last = state.attempts(&request.key).last();
            let why = last.map(ToString::to_string).unwrap_or_default();
            Step::write(Event::Unanswered { question: inquiry.id, why })
        }
    }
}

/// The translators, from the one that last worked on the level.
fn from_author<'a>(state: &State, inquiry: &Inquiry, agents: &'a [String]) -> &'a [String] {
    let rounds = state.work(inquiry.level).map_or(&[][..], |work| &work.rounds);
    let author = rounds.iter().rfind(|round| round.task.stage == Stage::Translate);
    let position = author.and_then(|round| agents.iter().position(|it| *it == round.task.agent));
    &agents[position.unwrap_or(0)..]
}
