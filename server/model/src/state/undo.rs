//! Taking a decision back.
//!
//! Undo takes back the decision, not the work that agents have done since. The exceptions are a
//! rejection and a rollback: they asked for other Rust, so undoing them brings the earlier Rust back.

use std::sync::Arc;

use super::{Landing, State, Work};
use crate::event::Event;
use crate::review::{Author, Comment};
use crate::text::count;
use crate::{Digest, LevelId, TreeId};

/// A decision, with what it replaced.
#[derive(Debug, Clone)]
pub struct Decision {
    /// Its place in the journal.
    pub seq: u64,
    /// What was decided, worded to follow "undid".
    pub what: String,
    /// What `rust/` held before and after, if it changed.
    pub rust: Option<(TreeId, TreeId)>,
    /// The texts of the plan before and after, if it changed.
    pub plan: Option<(Digest, Digest)>,
    kind: Kind,
    levels: Vec<Earlier>,
    landed: Option<TreeId>,
    landings: Vec<Landing>,
    whole_c: Option<TreeId>,
}

impl Decision {
    /// The level whose proposal it was about, and the hunks that it named.
    pub fn reviewed(&self) -> Option<(LevelId, &[String])> {
        let hunks = match &self.kind {
            Kind::Hunks(hunks) | Kind::Rejection { hunks, .. } | Kind::Reopening { hunks, .. } => {
                hunks.as_slice()
            }
            Kind::Acceptance => &[],
            Kind::Rollback | Kind::Answer(_) | Kind::Move | Kind::Question => return None,
        };
        Some((self.levels.first()?.id, hunks))
    }

    /// Whether it put `level` into `rust/`.
    pub fn landed(&self, level: LevelId) -> bool {
        matches!(self.kind, Kind::Acceptance) && self.levels.iter().any(|it| it.id == level)
    }
}

#[derive(Debug, Clone)]
enum Kind {
    Acceptance,
    Rejection { hunks: Vec<String>, comments: Vec<Comment> },
    Hunks(Vec<String>),
    Reopening { hunks: Vec<String>, comments: Vec<Comment> },
    Question,
    Rollback,
    Answer(u32),
    Move,
}

/// A level as it was just before a decision.
#[derive(Debug, Clone)]
struct Earlier {
    id: LevelId,
    work: Option<Arc<Work>>,
    c: Option<TreeId>,
}

impl State {
    /// Keeps what `event` is about to replace, if it is a decision.
    pub(super) fn remember(&mut self, event: &Event) {
        let mut rust = None;
        let mut plan = None;
        let (kind, what, levels) = match event {
            Event::Accepted { level, before, tree, .. } => {
                rust = Some((before.clone(), tree.clone()));
                (Kind::Acceptance, format!("accepting {level}"), vec![*level])
            }
            Event::Rejected { level, hunks, comments, .. } => {
                let kind = Kind::Rejection { hunks: hunks.clone(), comments: comments.clone() };
                (kind, format!("rejecting {level}"), vec![*level])
            }
            Event::HunksDecided { level, hunks, .. } => {
                let what = format!("deciding {} of {level}", count(hunks.len(), "hunk"));
                (Kind::Hunks(hunks.clone()), what, vec![*level])
            }
            Event::HunksReopened { level, hunks, comments, .. } => {
                let what = format!("reopening {} of {level}", count(hunks.len(), "hunk"));
                let kind = Kind::Reopening { hunks: hunks.clone(), comments: comments.clone() };
                (kind, what, vec![*level])
            }
            Event::Asked { level, .. } => {
                (Kind::Question, format!("asking about {level}"), Vec::new())
            }
            Event::RolledBack { level, before, tree } => {
                rust = Some((before.clone(), tree.clone()));
                let mut levels = self.ids_from(*level);
                // The level below is changed too if it takes over what `rust/` then holds.
                if before != tree {
                    levels.extend(self.below_stride(*level).map(|below| below.id));
                }
                levels.extend(self.remainder_below(*level).map(|(head, _)| head));
                (Kind::Rollback, format!("discarding {level} and above"), levels)
            }
            Event::Answered { id, answer } if answer.by == Author::Person => {
                let asked = self.open_escalations().filter(|escalation| escalation.id == *id);
                let levels = asked.map(|escalation| escalation.level).collect();
                (Kind::Answer(*id), format!("answering escalation {id}"), levels)
            }
            Event::Moved { function, level, before, after } => {
                plan = Some((before.clone(), after.clone()));
                (Kind::Move, format!("moving {function} to {level}"), Vec::new())
            }
            _ => return,
        };
        let earlier = |id| Earlier {
            id,
            work: self.level(id).ok().and_then(|level| level.work.clone()),
            c: self.c_of(id),
        };
        let decision = Decision {
            seq: self.seq,
            what,
            rust,
            plan,
            kind,
            levels: levels.into_iter().map(earlier).collect(),
            landed: self.landed.clone(),
            landings: self.landings.clone(),
            whole_c: self.whole_c(),
        };
        self.decisions.push(Arc::new(decision));
    }

    /// Makes the decisions on the work that began at the event `started_at` follow it from the
    /// level `from` to the level `to`. A rollback is about every level from its own on, so it stays.
    pub(super) fn redirect_decisions(&mut self, from: LevelId, to: LevelId, started_at: u64) {
        let since = self.decisions.iter_mut().rev().take_while(|it| it.seq > started_at);
        for decision in since.take_while(|it| !matches!(it.kind, Kind::Rollback)) {
            let decision = Arc::make_mut(decision);
            let levels = decision.levels.iter_mut().map(|earlier| &mut earlier.id);
            let landings = decision.landings.iter_mut().map(|landing| &mut landing.level);
            levels.chain(landings).filter(|id| **id == from).for_each(|id| *id = to);
        }
    }

    /// Takes back the latest decision.
    pub(super) fn undo(&mut self) {
        let Some(decision) = self.decisions.pop() else { return };
        for earlier in &decision.levels {
            match &earlier.work {
                Some(work) if self.must_keep_work(&decision.kind, earlier.id, work) => {
                    self.take_back_only(&decision.kind, earlier.id, work);
                }
                _ => self.restore(&decision, earlier),
            }
            if matches!(decision.kind, Kind::Acceptance) {
                self.edit(earlier.id, |work| {
                    work.is_held = true;
                    work.note_reading();
                });
            }
        }
        if decision.rust.is_some() {
            self.landings.clone_from(&decision.landings);
            self.adopt(decision.landed.clone());
        }
        match decision.kind {
            Kind::Answer(id) => self.reopen(id),
            Kind::Question => self.forget_inquiry(decision.seq),
            _ => {}
        }
    }

    /// Whether putting the level back as it was would throw away more than the decision asked for.
    fn must_keep_work(&self, kind: &Kind, level: LevelId, earlier: &Work) -> bool {
        let Ok(now) = self.work(level) else { return false };
        let has_moved_on = self.is_busy(level) || now.rounds.len() != earlier.rounds.len();
        match kind {
            Kind::Hunks(_) | Kind::Reopening { .. } => true,
            Kind::Answer(_) => has_moved_on,
            Kind::Acceptance => has_moved_on || now.due,
            // An earlier comment had already asked for the rework.
            Kind::Rejection { .. } => earlier.due,
            Kind::Rollback | Kind::Move | Kind::Question => false,
        }
    }

    /// Takes the decision's own marks off the level's work, and leaves the rest as it is.
    fn take_back_only(&mut self, kind: &Kind, level: LevelId, earlier: &Work) {
        let answer_comment = match kind {
            Kind::Answer(id) => self.question(*id).and_then(|question| question.as_comment()),
            _ => None,
        };
        self.edit(level, |work| match kind {
            Kind::Hunks(hunks) => work.restore_hunks(hunks, earlier),
            Kind::Reopening { hunks, comments } => {
                // The comments name lines of the proposal that they were made on.
                if !comments.is_empty() && work.proposal == earlier.proposal {
                    work.reject(Vec::new(), comments.clone());
                }
                work.restore_hunks(hunks, earlier);
            }
            Kind::Rejection { hunks, comments } => {
                work.restore_hunks(hunks, earlier);
                work.comments.retain(|comment| !comments.contains(comment));
            }
            Kind::Answer(_) => {
                work.comments.retain(|comment| Some(comment) != answer_comment.as_ref());
                work.verdict = None;
            }
            Kind::Acceptance => {
                work.landed.clone_from(&earlier.landed);
                work.proposal.clone_from(&earlier.proposal);
                work.hunks.clone_from(&earlier.hunks);
                work.manners.clone_from(&earlier.manners);
                work.last_read.clone_from(&earlier.last_read);
            }
            Kind::Rollback | Kind::Move | Kind::Question => {}
        });
    }

    /// Puts the level back as it was, and then tells it what it has missed since.
    fn restore(&mut self, decision: &Decision, earlier: &Earlier) {
        self.replace_work(earlier.id, earlier.work.clone());
        if self.cases_changed_at > decision.seq {
            self.edit(earlier.id, |work| work.verdict = None);
        }
        if self.whole_c() != decision.whole_c && self.c_of(earlier.id) != earlier.c {
            let text = "The C has changed since this level was translated. Compare the crate with \
                        the C as it is now, and port what differs.";
            self.edit(earlier.id, |work| work.request([Comment::new(Author::Ferry, text)]));
        }
    }

    fn reopen(&mut self, id: u32) {
        let Some(question) = self.questions.iter_mut().find(|it| it.escalation.id == id) else {
            return;
        };
        question.answer = None;
        // The levels above may have passed only by what the answer granted.
        let level = question.escalation.level;
        for above in self.ids_from(level).into_iter().skip(1) {
            self.edit(above, |work| work.verdict = None);
        }
    }

    fn c_of(&self, level: LevelId) -> Option<TreeId> {
        Some(self.level(level).ok()?.reduction.as_ref()?.c.clone())
    }

    fn whole_c(&self) -> Option<TreeId> {
        self.c_of(self.levels.last()?.id)
    }
}
