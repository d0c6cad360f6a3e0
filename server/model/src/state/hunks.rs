//! What a person's decisions on hunks do to a level's work.

use super::Work;
use crate::review::{Comment, Manner};

impl Work {
    /// Keeps or drops `hunks`.
    pub(super) fn decide(&mut self, hunks: Vec<String>, kept: bool, manner: Option<Manner>) {
        for hunk in hunks {
            self.make_pending(&hunk);
            self.manners.extend(manner.map(|manner| (hunk.clone(), manner)));
            self.hunks.insert(hunk, kept);
        }
        self.is_held = false;
        self.note_reading();
    }

    /// Sends `hunks`, or with none the whole level, back to the translator.
    pub(super) fn reject(&mut self, hunks: Vec<String>, comments: Vec<Comment>) {
        for hunk in hunks {
            self.make_pending(&hunk);
            self.hunks.insert(hunk.clone(), false);
            self.sent_back.insert(hunk);
        }
        self.owes_proposal = true;
        self.request(comments);
        self.note_reading();
    }

    /// Makes `hunks` pending, and withdraws `comments`. If those were all that the translator had
    /// to do, and it has not begun, the level is in review again.
    pub(super) fn reopen_hunks(&mut self, hunks: &[String], comments: &[Comment], is_busy: bool) {
        for hunk in hunks {
            self.make_pending(hunk);
        }
        self.comments.retain(|comment| !comments.contains(comment));
        let is_untouched = !is_busy
            && self.recent().is_empty()
            && self.proposal.as_ref().is_some_and(|proposal| self.is_described_by(proposal));
        if !comments.is_empty() && self.comments.is_empty() && is_untouched {
            self.due = false;
            self.owes_proposal = false;
        }
        self.note_reading();
    }

    /// Gives each of `hunks` the decision that it had in `earlier`.
    pub(super) fn restore_hunks(&mut self, hunks: &[String], earlier: &Self) {
        for hunk in hunks {
            self.make_pending(hunk);
            let Some(&kept) = earlier.hunks.get(hunk) else { continue };
            if earlier.sent_back.contains(hunk) {
                // Once the translator has answered, a hunk that was sent back is pending.
                if !self.owes_proposal {
                    continue;
                }
                self.sent_back.insert(hunk.clone());
            }
            self.manners.extend(earlier.manners.get(hunk).map(|manner| (hunk.clone(), *manner)));
            self.hunks.insert(hunk.clone(), kept);
        }
    }

    /// Notes that a person has had the present proposal before them.
    pub(super) fn note_reading(&mut self) {
        self.is_read = true;
    }

    fn make_pending(&mut self, hunk: &str) {
        self.hunks.remove(hunk);
        self.sent_back.remove(hunk);
        self.manners.remove(hunk);
    }
}
