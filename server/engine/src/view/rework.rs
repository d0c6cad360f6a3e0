//! What a person sent back and what the translator made of it. The state forgets both as soon as
//! the level is proposed again, which is just when the person wants to see them.

use std::collections::BTreeMap;

use ferry_model::event::Event;
use ferry_model::review::Comment;
use ferry_model::state::Work;
use ferry_model::task::Stage;
use ferry_model::{LevelId, Result, TreeId};
use ferry_store::Journal;

/// The rejections of the levels that have not landed since.
#[derive(Default)]
pub(super) struct Rejections {
    /// How far the journal has been read.
    seq: u64,
    last_task: u32,
    proposed: BTreeMap<LevelId, TreeId>,
    all: Vec<Rejection>,
    /// The comments that were withdrawn, each lot with its level and its place in the journal.
    withdrawn: Vec<(u64, LevelId, Vec<Comment>)>,
}

/// A comment that the translator has dealt with.
pub(super) struct Answered {
    pub comment: Comment,
    /// What the translator reported afterwards.
    pub answer: String,
    /// The crate that the comment is about.
    pub tree: TreeId,
}

struct Rejection {
    seq: u64,
    level: LevelId,
    /// The crate that the person read.
    tree: TreeId,
    /// The last task that was opened too early to hear of it.
    last_task: u32,
    comments: Vec<Comment>,
}

impl Rejections {
    /// Each comment that `work` has dealt with.
    pub(super) fn answered(
        &mut self,
        journal: &Journal,
        level: LevelId,
        work: &Work,
    ) -> Result<Vec<Answered>> {
        let has_person_spoken = work.recent().len() < work.rounds.len();
        if work.proposal.is_none() || !has_person_spoken {
            return Ok(Vec::new());
        }
        self.follow(journal)?;
        let mut said = Vec::new();
        for rejection in self.all.iter().filter(|it| it.level == level) {
            let Some(answer) = rejection.answer(work) else { continue };
            for comment in &rejection.comments {
                if !work.comments.contains(comment) && !self.is_withdrawn(rejection, comment) {
                    said.push(Answered {
                        comment: comment.clone(),
                        answer: answer.to_owned(),
                        tree: rejection.tree.clone(),
                    });
                }
            }
        }
        Ok(said)
    }

    fn is_withdrawn(&self, rejection: &Rejection, comment: &Comment) -> bool {
        self.withdrawn.iter().any(|(seq, level, comments)| {
            *seq > rejection.seq && *level == rejection.level && comments.contains(comment)
        })
    }

    fn follow(&mut self, journal: &Journal) -> Result<()> {
        for entry in journal.entries(self.seq)? {
            self.seq = entry.seq;
            match entry.event {
                Event::TaskOpened { task, .. } => self.last_task = task.id,
                Event::Proposed { level, proposal } => {
                    self.proposed.insert(level, proposal.result);
                }
                Event::Rejected { level, comments, .. } => {
                    let Some(tree) = self.proposed.get(&level).cloned() else { continue };
                    let (seq, last_task) = (self.seq, self.last_task);
                    self.all.push(Rejection { seq, level, tree, last_task, comments });
                }
                Event::HunksReopened { level, comments, .. } => {
                    self.withdrawn.push((self.seq, level, comments));
                }
                Event::Undone { decision } => {
                    self.all.retain(|it| it.seq != decision);
                    self.withdrawn.retain(|(seq, ..)| *seq != decision);
                }
                Event::Started { level, .. } | Event::Accepted { level, .. } => {
                    self.all.retain(|it| it.level != level);
                }
                _ => {}
            }
        }
        Ok(())
    }
}

impl Rejection {
    fn answer<'a>(&self, work: &'a Work) -> Option<&'a str> {
        let mut later = work.rounds.iter().filter(|it| it.task.id > self.last_task);
        let round =
            later.find(|it| it.task.stage == Stage::Translate && it.reply.status().is_some())?;
        Some(round.reply.message())
    }
}
