//! The levels that follow changes of the C.
//!
//! The first change after the port is complete *closes* the ladder: the plan is no longer applied,
//! and no level is reduced again. Each level under an update is history, and is not judged again.

use std::sync::Arc;

use super::{Level, State, Work};
use crate::escalation::Subject;
use crate::event::Rung;
use crate::upstream::{Contrast, Difference, Update};
use crate::{LevelId, TreeId};

impl State {
    /// Whether the ladder grows only by updates.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// What the level changes, if it is an update that this journal has made.
    pub fn update(&self, id: LevelId) -> Option<&Update> {
        self.updates.get(&id).map(Arc::as_ref)
    }

    /// What the old C and the new do differently at an update, once they have been compared.
    pub fn contrast(&self, id: LevelId) -> Option<&Contrast> {
        self.contrasts.get(&id).map(Arc::as_ref)
    }

    /// What the updates among `levels` change, with no input known on which that shows.
    pub fn unshown_changes(&self, levels: &[Level]) -> Vec<&Difference> {
        let contrasts = levels.iter().filter_map(|level| self.contrast(level.id));
        contrasts.flat_map(|contrast| &contrast.unshown).collect()
    }

    /// The highest level in `rust/`, once that holds the whole program.
    pub fn ported(&self) -> Option<&Level> {
        let highest = self.levels.iter().rfind(|level| level.is_in_rust())?;
        (self.closed || self.is_top(highest.id)).then_some(highest)
    }

    /// The updates that are not in `rust/`, lowest first.
    pub fn pending_updates(&self) -> &[Level] {
        let ported = self.ported().and_then(|ported| self.position(ported.id));
        ported.map_or(&[], |ported| &self.levels[ported + 1..])
    }

    /// The build scripts that go with the whole C `c`, if they were kept.
    pub fn scripts_of(&self, c: &TreeId) -> Option<&TreeId> {
        self.scripts.get(c)
    }

    /// Closes the ladder, and makes `updates` the pending ones. The program has `cases` cases now.
    pub(super) fn follow(&mut self, updates: Vec<Update>, cases: usize) {
        let Some(ported) = self.ported().and_then(|ported| self.position(ported.id)) else {
            return;
        };
        let earlier = self.levels.split_off(ported + 1);
        for level in &earlier {
            let update = updates.iter().find(|update| update.rung.id == level.id);
            if update.map(|it| &it.changes) != self.update(level.id).map(|it| &it.changes) {
                self.lapse_unverified(level.id);
                self.contrasts.remove(&level.id);
            }
            if update.is_none() {
                self.withdraw(level.id);
                self.updates.remove(&level.id);
            }
        }
        // An earlier decision was about the C as it was, and undoing it could not bring that back.
        if !self.closed || !earlier.iter().map(|it| it.id).eq(updates.iter().map(|it| it.rung.id)) {
            self.decisions.clear();
        }
        self.closed = true;

        for update in updates {
            let Rung { id, name, cases } = update.rung.clone();
            let known = earlier.iter().find(|level| level.id == id);
            let reduction = known.and_then(|level| level.reduction.clone());
            let work = known.and_then(|level| level.work.clone());
            self.levels.push(Level { id, name, cases, reduction, work });
            self.updates.insert(id, Arc::new(update));
        }
        match self.levels.get(ported + 1).map(|first| first.id) {
            Some(first) => self.carry_rework_up(self.levels[ported].id, first),
            None => {
                self.levels[ported].cases = cases;
                self.adopt(self.landed.clone());
            }
        }
    }

    /// Gives the first update what agents have done, or were asked to do, since `ported` landed.
    fn carry_rework_up(&mut self, ported: LevelId, first: LevelId) {
        let Ok(work) = self.work(ported).cloned() else { return };
        let Some(landed) = work.landed else { return };
        self.withdraw(ported);
        self.edit(ported, |work| {
            work.land(landed.clone());
            work.due = false;
            work.comments.clear();
        });
        if work.tree != landed || work.due {
            let mut carried = Work::new(landed, work.tree);
            carried.comments = work.comments;
            carried.started_at = self.seq;
            self.replace_work(first, Some(Arc::new(carried)));
        }
    }

    /// Opens the ladder again after a rollback into the levels of the plan. They are then reduced
    /// from the C as it is now, and each hears of the changes that concern it.
    pub(super) fn reopen_ladder(&mut self, from: LevelId) {
        if !self.closed || self.update(from).is_some() {
            return;
        }
        for id in std::mem::take(&mut self.updates).into_keys() {
            self.lapse_unverified(id);
            self.levels.retain(|level| level.id != id);
        }
        self.contrasts.clear();
        self.closed = false;
        self.basis = None;
    }

    /// Ends the waivers of the level's untested code, since that code has changed.
    pub(super) fn lapse_unverified(&mut self, level: LevelId) {
        let waivers = self.granted().filter(|it| it.level == level);
        let waivers = waivers.filter(|it| it.subject == Subject::Unverified);
        let ids: Vec<u32> = waivers.map(|waiver| waiver.id).collect();
        self.lapsed.extend(ids);
    }
}
