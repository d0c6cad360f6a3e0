//! How many levels a stride takes.

use super::Policy;
use crate::config::Stride;
use crate::gate::Score;
use crate::state::{Level, Round, State, Work};
use crate::task::{Stage, Status};
use crate::{LevelId, LevelState};

/// The most lines of C in the first stride, unless its first level alone has more.
const FIRST_LINES: usize = 3_000;

/// The highest level of the stride that starts at `first`.
pub(super) fn last_level(state: &State, policy: &Policy, first: &Level) -> LevelId {
    let ahead = &state.levels[state.position(first.id).unwrap_or_default()..];
    let is_ready = |level: &&Level| state.state_of(level) == LevelState::Reduced;
    let ready = ahead.iter().take_while(is_ready).count();
    let until = ahead.iter().position(|level| Some(level.id) == policy.until);
    let most = until.map_or(ready, |until| ready.min(until + 1));
    let wanted = match policy.stride {
        Stride::Levels(levels) => levels.get() as usize,
        Stride::Auto => {
            let lines = pace(state, first.id);
            (1..=most).take_while(|count| state.lines_added(&ahead[..*count]) <= lines).count()
        }
    };
    ahead[wanted.min(most).saturating_sub(1)].id
}

/// The level at which the stride of `head` ends once it is halved, if it can be.
pub(super) fn halfway(state: &State, head: LevelId) -> Option<LevelId> {
    let stride = state.stride(head);
    let to = stride.get((stride.len() / 2).checked_sub(1)?)?.id;
    state.check_shortening(head, to).is_ok().then_some(to)
}

/// How many lines of C the agents can take at once, going by the strides below `next`.
///
/// Each stride that had to be halved doubles the number of easy ones that it takes to speed up
/// again, so an agent at its limit is seldom pushed past it.
fn pace(state: &State, next: LevelId) -> usize {
    let mut lines = FIRST_LINES;
    let mut setbacks = 0;
    let mut easy_ones_owed = 0;
    for head in state.heads().take_while(|level| level.id != next) {
        let Some(work) = head.work.as_ref().filter(|_| !state.is_inherited(head.id)) else {
            continue;
        };
        let own = state.lines_added(state.stride(head.id));
        if work.was_shortened {
            lines = own;
            easy_ones_owed = 2_usize.saturating_pow(setbacks);
            setbacks += 1;
        } else if setbacks == 0 && 2 * own >= lines && was_ported_ahead(work) {
            lines = usize::MAX;
        } else if was_easy(work) {
            easy_ones_owed = easy_ones_owed.saturating_sub(1);
            if easy_ones_owed == 0 {
                lines = lines.max(2 * own);
            }
        }
    }
    lines
}

/// Whether the stride found its Rust written already. The levels above may well be too, and then one
/// verdict and one review serve for all of them.
fn was_ported_ahead(work: &Work) -> bool {
    let first = work.rounds.iter().find(|round| round.task.stage == Stage::Translate);
    first.is_none_or(|round| !round.changed && round.reply.status() == Some(Status::Done))
}

/// Whether every round that the translator reported on passed the gates or came nearer to it.
fn was_easy(work: &Work) -> bool {
    let is_report = |it: &&Round| it.task.stage == Stage::Translate && it.reply.status().is_some();
    work.rounds.iter().filter(is_report).all(|it| it.progressed || it.score == Some(Score::Passing))
}
