//! The generated cases that are kept, and the verdicts that a change to them voids.

use std::sync::Arc;

use super::State;
use crate::LevelId;
use crate::case::KeptCase;

impl State {
    /// The kept cases that `level` is held to, or with `None` those of the whole program.
    pub fn kept_up_to(&self, level: Option<LevelId>) -> impl Iterator<Item = &KeptCase> {
        let above = level.map(|level| self.ids_from(level)).unwrap_or_default();
        let is_above = move |own: LevelId| above.iter().skip(1).any(|id| *id == own);
        self.kept.values().map(Arc::as_ref).filter(move |kept| !kept.level.is_some_and(&is_above))
    }

    pub(super) fn add_cases(&mut self, cases: Vec<KeptCase>) {
        self.kept.extend(cases.into_iter().map(|kept| (kept.case.name.clone(), Arc::new(kept))));
    }

    /// Keeps `cases`. A verdict that passed without one of them no longer counts.
    pub(super) fn keep_cases(&mut self, cases: Vec<KeptCase>) {
        let position = |kept: &KeptCase| kept.level.and_then(|level| self.position(level));
        let lowest = cases.iter().map(|kept| position(kept).unwrap_or(0)).min().unwrap_or(0);
        let superseded = self.levels.len() - self.live().len();
        let affected = self.levels.iter().skip(lowest.max(superseded)).chain(&self.refinement);
        for id in affected.map(|level| level.id).collect::<Vec<_>>() {
            self.edit(id, |work| work.void_pass());
        }
        self.add_cases(cases);
        self.cases_changed_at = self.seq;
    }

    /// Forgets the cases with these names. A verdict that failed on one of them no longer counts.
    pub(super) fn drop_cases(&mut self, names: &[String]) {
        self.kept.retain(|name, _| !names.contains(name));
        for id in self.reviewable().map(|level| level.id).collect::<Vec<_>>() {
            self.edit(id, |work| {
                work.verdict.take_if(|verdict| verdict.failing.iter().any(|it| names.contains(it)));
            });
        }
        self.cases_changed_at = self.seq;
    }
}
