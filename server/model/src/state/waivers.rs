//! How a waiver follows the C and the cases after it was granted.

use super::State;
use crate::escalation::{Cause, Escalation, Subject};

impl State {
    pub(super) fn move_waiver(&mut self, id: u32, line: u32) {
        if let Some(Escalation { covers: Some(Cause::Undefined { place, .. }), .. }) =
            self.escalation_mut(id)
        {
            place.line = line;
        }
    }

    pub(super) fn extend_waiver(&mut self, id: u32, more: Vec<String>) {
        if let Some(Escalation { subject: Subject::Infeasible { cases }, .. }) =
            self.escalation_mut(id)
        {
            cases.extend(more);
        }
        self.void_verdicts();
    }

    pub(super) fn end_waiver(&mut self, id: u32) {
        self.lapsed.insert(id);
        self.void_verdicts();
    }

    fn escalation_mut(&mut self, id: u32) -> Option<&mut Escalation> {
        self.questions.iter_mut().map(|it| &mut it.escalation).find(|it| it.id == id)
    }

    fn void_verdicts(&mut self) {
        for id in self.live().iter().map(|level| level.id).collect::<Vec<_>>() {
            self.edit(id, |work| work.verdict = None);
        }
        self.requirements_changed_at = self.seq;
    }
}
