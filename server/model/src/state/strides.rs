//! Strides: runs of levels that are translated, judged and proposed as one.
//!
//! A stride's work belongs to its highest level, its *head*, so its tree is held to that level's
//! spec and stands on the tree below its lowest level. The other levels have no work of their own.
//! A level that is translated alone is a stride of one, and its own head.

use std::sync::Arc;

use super::{Level, State, Work};
use crate::review::{Author, Comment};
use crate::upstream::Update;
use crate::{Error, LevelId, LevelState, Result};

impl State {
    /// The levels of the stride that holds `id`, lowest first. It is empty for an unknown level.
    pub fn stride(&self, id: LevelId) -> &[Level] {
        let Some(position) = self.position(id) else {
            return if id == LevelId::REFINE { self.refinement.as_slice() } else { &[] };
        };
        match span(&self.levels, position) {
            Some((first, head)) => &self.levels[first..=head],
            None => &self.levels[position..=position],
        }
    }

    /// The level that has the Rust of `id`: the highest of its stride.
    pub fn head(&self, id: LevelId) -> LevelId {
        self.stride(id).last().map_or(id, |head| head.id)
    }

    /// The level under the stride that holds `id`.
    pub fn below_stride(&self, id: LevelId) -> Option<&Level> {
        self.below(self.stride(id).first()?.id)
    }

    /// The levels that are not inside a stride, lowest first.
    pub fn heads(&self) -> impl Iterator<Item = &Level> {
        self.levels.iter().filter(|level| self.head(level.id) == level.id)
    }

    /// The stride that holds `id` in words: `FL2`, or `FL2 to FL5`.
    pub fn stride_name(&self, id: LevelId) -> String {
        match self.stride(id) {
            [first, .., head] => format!("{} to {}", first.id, head.id),
            _ => id.to_string(),
        }
    }

    /// How many lines of C `levels`, which follow one another, add to the level below them, or
    /// change if they are updates.
    pub(crate) fn lines_added(&self, levels: &[Level]) -> usize {
        let updates: Vec<_> = levels.iter().filter_map(|level| self.update(level.id)).collect();
        if !updates.is_empty() {
            return updates.into_iter().map(Update::size).sum();
        }
        let lines = |level: &Level| self.c_lines(level);
        let below = levels.first().and_then(|first| self.below(first.id));
        levels.last().map_or(0, lines).saturating_sub(below.map_or(0, lines))
    }

    /// The levels from `first` to `last`, or none if `first` is not the lower.
    pub(super) fn levels_between(&self, first: LevelId, last: LevelId) -> &[Level] {
        match (self.position(first), self.position(last)) {
            (Some(first), Some(last)) if first <= last => &self.levels[first..=last],
            _ => &[],
        }
    }

    /// Whether the levels from `first` to `last` are all ready to be translated.
    pub(super) fn can_start(&self, first: LevelId, last: LevelId) -> bool {
        let levels = self.levels_between(first, last);
        !levels.is_empty() && levels.iter().all(|it| self.state_of(it) == LevelState::Reduced)
    }

    /// Refuses to end the stride of `head` at `to`, unless that is inside it and no person has been
    /// offered its Rust.
    pub(crate) fn check_shortening(&self, head: LevelId, to: LevelId) -> Result<()> {
        let work = self.work(head)?;
        let is_inside = to != head && self.head(to) == head;
        if is_inside && work.proposal.is_none() && work.landed.is_none() && !self.is_busy(head) {
            return Ok(());
        }
        Err(Error::refused(format!("the stride of {head} cannot end at {to} now")))
    }

    /// Ends the stride of `head` at `to`, which takes over the Rust and what it has cost.
    pub(super) fn shorten(&mut self, head: LevelId, to: LevelId) {
        let Some(work) = self.level(head).ok().and_then(|level| level.work.clone()) else { return };
        for charge in &mut self.charges {
            if work.rounds.iter().any(|round| round.task.id == charge.task) {
                charge.level = to;
            }
        }
        self.replace_work(head, None);
        self.hand_down(head, to, work);
        self.edit(to, |work| {
            work.was_shortened = true;
            work.approved = None;
            work.renew_patience();
        });
    }

    /// Gives `to` the `work` that was that of `head`.
    pub(super) fn hand_down(&mut self, head: LevelId, to: LevelId, work: Arc<Work>) {
        self.redirect_decisions(head, to, work.started_at);
        self.replace_work(to, Some(work));
        self.edit(to, |work| work.verdict = None);
    }

    /// What remains of a stride when its levels from `level` on are discarded: the level that is
    /// then its head, and that level's work. No tree ends there, so the translator has to make one.
    pub(super) fn remainder_below(&self, level: LevelId) -> Option<(LevelId, Arc<Work>)> {
        let head = self.head(level);
        let last_kept = self.below(level).filter(|below| self.head(below.id) == head)?.id;
        let mut work = self.work(head).ok()?.clone();
        if !work.awaits_first_task() {
            let text = format!(
                "A person has rolled the port back to {last_kept}. The crate still has the Rust of \
                 the levels from {level} to {head}. Take out what only those need, and leave the \
                 rest as it is."
            );
            work.request([Comment::new(Author::Ferry, text)]);
        }
        work.verdict = None;
        work.approved = None;
        work.proposal = None;
        work.landed = None;
        work.displaced = None;
        work.is_held = true;
        Some((last_kept, Arc::new(work)))
    }
}

/// The positions of the lowest level and of the head of the started stride that holds the level at
/// `position`. A level that a new plan puts between the two belongs to the stride.
pub(super) fn span(levels: &[Level], position: usize) -> Option<(usize, usize)> {
    let head = position + levels[position..].iter().position(|level| level.work.is_some())?;
    let covers = &levels[head].work.as_ref()?.covers;
    let bare = levels[..head].iter().rposition(|it| it.work.is_some()).map_or(0, |at| at + 1);
    let first = (bare..head).find(|at| covers.contains(&levels[*at].id)).unwrap_or(head);
    (first <= position).then_some((first, head))
}
