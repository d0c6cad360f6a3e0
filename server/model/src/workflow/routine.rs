//! Settling what is routine, so that only decisions reach a person.

use super::Step;
use crate::escalation::{Answer, Choice, Subject};
use crate::event::Event;
use crate::review::Author;
use crate::state::{Round, State};
use crate::task::Reply;

/// A rule that keeps answering the same level is a loop, and the person should see it.
const MAX_RULINGS_PER_LEVEL: usize = 3;

/// The log's line for going on where a person would otherwise be asked whether to.
pub(super) fn reason_to_go_on(
    last: Option<&Round>,
    rounds: usize,
    stalls: usize,
    patience: usize,
) -> Option<String> {
    if matches!(last?.reply, Reply::Fault(_)) {
        return Some("the report was malformed, so the gates stood in for it".to_owned());
    }
    (stalls == 0 && rounds > 0 && rounds.is_multiple_of(patience))
        .then(|| format!("still improving after {rounds} rounds, so it goes on"))
}

/// Answers an open escalation as the person said to answer its kind.
pub(super) fn by_standing_rule(state: &State) -> Option<Step> {
    state.open_escalations().find_map(|open| {
        let mut rules = state.standing_rules();
        let (_, rule) = rules.rfind(|(first, _)| first.subject.kind() == open.subject.kind())?;
        let grants_nothing = match open.subject {
            Subject::Key | Subject::Budget { .. } => false,
            Subject::Stuck => true,
            _ => rule.choice != Choice::Accept,
        };
        let answers = state.questions.iter().filter(|q| q.escalation.level == open.level);
        let rulings = answers.flat_map(|q| &q.answer).filter(|a| a.by == Author::Ferry).count();
        let applies = grants_nothing && !open.subject.pauses_on(rule.choice);
        let answer = Answer { standing: false, by: Author::Ferry, ..rule.clone() };
        (applies && rulings < MAX_RULINGS_PER_LEVEL)
            .then(|| Step::write(Event::Answered { id: open.id, answer }))
    })
}
