//! Carrying the work over when a person edits the plan.

use std::sync::Arc;

use super::{Level, State, Work};
use crate::event::Rung;

impl State {
    pub(super) fn replan(&mut self, rungs: Vec<Rung>) {
        let mut old = std::mem::take(&mut self.levels);
        for Rung { id, name, cases } in rungs {
            let kept = old.iter().position(|level| level.id == id).map(|index| old.remove(index));
            let (reduction, work) = kept.map_or((None, None), |kept| (kept.reduction, kept.work));
            self.levels.push(Level { id, name, cases, reduction, work });
        }
        for gone in old.into_iter().rev() {
            self.withdraw(gone.id);
            if let Some(work) = gone.work.filter(|work| work.landed.is_none()) {
                self.inherit(work);
            }
        }
        self.adopt(self.landed.clone());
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
        } else if let Some(top) = self.levels.last() {
            self.withdraw(top.id);
            if let Some(work) = self.levels.last_mut().and_then(|top| top.work.as_mut()) {
                Arc::make_mut(work).tree = orphan.tree.clone();
            }
        }
    }
}
