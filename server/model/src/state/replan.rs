//! Carrying the work over when a person edits the plan.

use std::sync::Arc;

use super::{Level, State, Work, strides};
use crate::event::Rung;
use crate::{LevelId, TreeId};

impl State {
    pub(super) fn replan(&mut self, rungs: Vec<Rung>) {
        let mut old = std::mem::take(&mut self.levels);
        for Rung { id, name, cases } in rungs {
            let earlier = old.iter().find(|level| level.id == id);
            let reduction = earlier.and_then(|level| level.reduction.clone());
            let work = earlier.and_then(|level| level.work.clone());
            self.levels.push(Level { id, name, cases, reduction, work });
        }
        self.replace_lost_heads(&mut old);
        self.follow_reordering(&old);
        self.reopen_above_unaccepted(&old);
        for gone in old.into_iter().rev() {
            if self.position(gone.id).is_some() {
                continue;
            }
            self.withdraw(gone.id);
            if let Some(work) = gone.work.filter(|work| work.landed.is_none()) {
                self.inherit(work);
            }
        }
        self.adopt(self.landed.clone());
    }

    /// When the head of a stride leaves the plan, the highest of its levels that stay takes over the
    /// Rust. `old` is changed to match, as if that level had been the head all along.
    fn replace_lost_heads(&mut self, old: &mut [Level]) {
        for position in 0..old.len() {
            let head = old[position].id;
            let is_lost = old[position].work.is_some() && self.position(head).is_none();
            let Some((first, _)) = strides::span(old, position).filter(|_| is_lost) else {
                continue;
            };
            let staying = (first..position).filter_map(|at| Some((self.position(old[at].id)?, at)));
            let Some((_, heir)) = staying.max() else { continue };
            let Some(work) = old[position].work.take() else { continue };
            for landing in self.landings.iter_mut().filter(|landing| landing.level == head) {
                landing.level = old[heir].id;
            }
            self.hand_down(head, old[heir].id, Arc::clone(&work));
            old[heir].work = Some(work);
        }
    }

    /// A level that moves below others already holds their Rust, since it was written on top of
    /// them. So it takes over their base, and they keep only what has changed in them since.
    fn follow_reordering(&mut self, old: &[Level]) {
        let unaccepted = |level: &Level| {
            let work = level.work.as_ref().filter(|work| work.landed.is_none())?;
            self.position(level.id).map(|_| (level.id, work.base.clone()))
        };
        let old_order: Vec<(LevelId, TreeId)> = old.iter().filter_map(unaccepted).collect();
        let new_order: Vec<LevelId> = self.levels.iter().map(|level| level.id).collect();

        // The levels before this old position are all held by the level that was placed last.
        let mut held = 0;
        for id in new_order {
            let Some(position) = old_order.iter().position(|(old, _)| *old == id) else { continue };
            let (_, base) = &old_order[held.min(position + 1)];
            self.edit(id, |work| work.base = base.clone());
            held = held.max(position + 1);
        }
    }

    /// Every level under the highest one in `rust/` counts as accepted. So when the plan puts a
    /// level there that nobody accepted, the accepted levels above it go back to review.
    fn reopen_above_unaccepted(&mut self, old: &[Level]) {
        let highest_landed = |levels: &[Level]| levels.iter().rposition(|it| it.landed().is_some());
        let (Some(old_top), Some(new_top), Some(rust)) =
            (highest_landed(old), highest_landed(&self.levels), self.landed.clone())
        else {
            return;
        };
        let has_more_cases = self.levels[new_top].cases > old[old_top].cases;
        let is_unaccepted = |level: &Level| match old.iter().position(|it| it.id == level.id) {
            Some(old_position) => old_position > old_top,
            // A new level that brings no new case was split off from accepted ones.
            None => has_more_cases,
        };
        let Some(first) = self.levels[..new_top].iter().position(is_unaccepted) else { return };
        for level in &mut self.levels[first..] {
            if let Some(work) = level.work.as_mut().filter(|work| work.landed.is_some()) {
                Arc::make_mut(work).reopen_on(&rust);
            }
        }
    }

    /// Finds a level to take over the unreviewed Rust of one that left the plan.
    fn inherit(&mut self, orphan: Arc<Work>) {
        let mut works = self.levels.iter_mut().filter_map(|level| level.work.as_mut());
        if let Some(above) = works.find(|work| work.base == orphan.tree && work.landed.is_none()) {
            Arc::make_mut(above).base = orphan.base.clone();
            return;
        }
        let started = self.levels.iter().rposition(|level| level.work.is_some());
        if let Some(next) = self.levels.get_mut(started.map_or(0, |index| index + 1)) {
            next.work = Some(orphan);
        } else if let Some(top) = self.levels.last().map(|top| top.id) {
            self.withdraw(top);
            self.edit(top, |work| work.tree = orphan.tree.clone());
        }
    }
}
