//! The cases that are worth a run on a build which tells exactly what they reach.

use std::collections::HashSet;

use ferry_model::case::Case;

use super::screen::Feature;

#[derive(Default)]
pub(super) struct Leads {
    cases: Vec<Case>,
    /// Each way through the changed functions that a case has taken, as its sorted features.
    paths: HashSet<Vec<u32>>,
}

impl Leads {
    /// A new feature is not the only sign, since two places can share one, and since the first case
    /// to show one may turn out to be of no use. A case with no features was not traced at all.
    pub(super) fn consider(&mut self, case: &Case, features: &[Feature], has_new_feature: bool) {
        let changed = features.iter().filter(|feature| feature.is_changed);
        let mut path: Vec<u32> = changed.map(|feature| feature.id).collect();
        path.sort_unstable();
        if self.paths.insert(path) || has_new_feature || features.is_empty() {
            self.cases.push(case.clone());
        }
    }

    pub(super) fn take(&mut self) -> Vec<Case> {
        std::mem::take(&mut self.cases)
    }
}
