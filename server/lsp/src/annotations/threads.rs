//! The annotations with which a review goes back and forth: asking, replying, undoing one hunk, and
//! the way to a proposal's summary and to what has changed in it.

use ferry_engine::Language;
use ferry_engine::review::Selection;
use ferry_engine::view::{LevelCrate, Place};
use ferry_model::LevelId;
use ferry_model::hunk::Hunk;

use super::{ANYWHERE, Annotator, offers};
use crate::command::Command;

impl Annotator<'_> {
    /// Annotates a file that shows a proposal. One in `rust/` does not have the proposed text, so
    /// it only leads to the pages.
    pub(super) fn conversation(&mut self) {
        if !self.is_open {
            return;
        }
        let snapshot = self.snapshot;
        if let Place::Diff(Language::Rust, level) = self.place
            && let Ok(proposal) = snapshot.proposal(*level)
        {
            self.lenses(0, offers::proposal_pages(proposal));
        }
        let Some(proposal) = snapshot.proposal_at(self.place) else { return };
        self.offer(ANYWHERE, offers::proposal_pages(proposal));
        for (hunk, kept, lines) in snapshot.hunks_in(self.place, self.text) {
            if proposal.place_of(hunk).0 != *self.place {
                continue;
            }
            if let Some(kept) = kept {
                let undo = undo(proposal, hunk);
                let decision = match kept {
                    true => "accepted",
                    false if snapshot.is_sent_back(proposal.level, hunk) => "sent back",
                    false => "dropped",
                };
                self.lenses(lines.start, [undo.clone().titled(format!("{decision} · Undo"))]);
                self.offer(lines, [undo.titled("Undo the decision on this hunk")]);
                continue;
            }
            if let Some(ask) = ask(proposal, vec![hunk.id.clone()])
                && matches!(self.place, Place::Result(..))
            {
                self.lenses(lines.start, [ask.titled("Ask…")]);
            }
            if proposal.since.as_ref().is_some_and(|since| since.has_changed(hunk)) {
                let show = Command::ShowSinceReview { level: proposal.level };
                self.lenses(lines.start, [show.titled("Changed since your review")]);
            }
        }
        self.replies(proposal);
    }

    /// Annotates a proposal's summary, or the diff of what has changed in it.
    pub(super) fn proposal_page(&mut self, level: LevelId) {
        let Ok(proposal) = self.snapshot.proposal(level) else { return };
        let mut actions = vec![offers::show_diff(Language::Rust, level)];
        actions.extend(self.by_risk(proposal));
        actions.extend(offers::proposal_pages(proposal));
        actions.retain(|action| match action.command {
            Command::ShowSummary { .. } => *self.place != Place::Summary(level),
            Command::ShowSinceReview { .. } => *self.place != Place::SinceReview(level),
            _ => true,
        });
        actions
            .extend(ask(proposal, Vec::new()).map(|it| it.titled(format!("Ask about {level}…"))));
        self.lenses(0, actions.clone());
        self.offer(ANYWHERE, actions);
    }

    /// Puts a lens on each thread in this file, with which the person replies.
    fn replies(&mut self, proposal: &LevelCrate) {
        for thread in &proposal.threads {
            let first = proposal.remarks.iter().find(|it| it.thread == Some(thread.id));
            let spot = first.and_then(|it| it.spot.as_ref()).filter(|it| it.place == *self.place);
            if let Some(spot) = spot
                && let Some(reply) = ask(proposal, vec![thread.place()])
            {
                let title = if thread.awaiting { "no answer yet · Reply…" } else { "Reply…" };
                let line = self.line_of(spot);
                self.lenses(line, [reply.titled(title)]);
            }
        }
    }
}

/// The command that opens a draft for a question. A refinement has no translator to ask.
fn ask(proposal: &LevelCrate, hunks: Vec<String>) -> Option<Command> {
    let level = proposal.level;
    let selection = Selection { level, proposal: proposal.proposal.clone(), hunks };
    (level != LevelId::REFINE).then_some(Command::Ask { selection, message: None })
}

fn undo(proposal: &LevelCrate, hunk: &Hunk) -> Command {
    Command::Undo {
        level: Some(proposal.level),
        proposal: proposal.proposal.clone(),
        hunks: Some(vec![hunk.id.clone()]),
    }
}
