//! All that is said about a level's Rust, each turn on its line.

use std::sync::Arc;

use ferry_model::Result;
use ferry_model::review::{Anchor, Author, Comment};
use ferry_model::state::{State, Work};

use super::{Crate, LevelCrate, Memory, Spot};
use crate::project::Project;
use crate::review::{Message, MessageKind, Speaker, Thread, threads};

/// A comment, a question or an answer, in its place.
#[derive(Debug, Clone)]
pub struct Remark {
    /// What is said, and by whom.
    pub message: Message,
    /// The thread of questions that it belongs to.
    pub thread: Option<u64>,
    /// The place that it named when it was made.
    pub anchor: Option<Anchor>,
    /// Where it shows; `None` if it is about the whole level, or its file is gone.
    pub spot: Option<Spot>,
}

impl Remark {
    /// The same as a comment, which has no translator among its authors.
    pub fn as_comment(&self) -> Comment {
        let words = &self.message.text;
        let (author, text) = match self.message.speaker {
            Speaker::Person => (Author::Person, words.clone()),
            Speaker::Reviewer => (Author::Reviewer, words.clone()),
            Speaker::Ferry => (Author::Ferry, words.clone()),
            Speaker::Translator if words.is_empty() => {
                (Author::Ferry, "The translator has had this, and says nothing.".to_owned())
            }
            Speaker::Translator => (Author::Ferry, format!("The translator answers: {words}")),
        };
        Comment { author, text, anchor: self.anchor.clone() }
    }

    fn of_comment(comment: Comment, awaiting: bool, spot: Option<Spot>) -> Self {
        let Comment { author, text, anchor } = comment;
        let message =
            Message { kind: MessageKind::Comment, speaker: author.into(), text, awaiting };
        Self { message, thread: None, anchor, spot }
    }
}

impl LevelCrate {
    /// Places what has been said about the level.
    pub(super) fn load_conversation(
        &mut self,
        state: &State,
        project: &Project,
        memory: &mut Memory,
    ) -> Result<()> {
        let work = state.work(self.level)?;
        self.load_answered(work, project, memory)?;
        self.load_outstanding(work, project, memory)?;
        self.threads = threads::of(&project.repo, state, self.level)?;
        // Landing ends a conversation, unless the person has yet to read its answer.
        self.threads.retain(|thread| !self.landed || thread.outlasted_review);
        let turns: Vec<Remark> = self.threads.iter().flat_map(|it| self.turns(it)).collect();
        self.remarks.extend(turns);
        self.comments = self.remarks.iter().map(|it| (it.as_comment(), it.spot.clone())).collect();
        Ok(())
    }

    /// Places each comment that the translator has dealt with, and then its answer.
    fn load_answered(&mut self, work: &Work, project: &Project, memory: &mut Memory) -> Result<()> {
        for answered in memory.rejections.answered(&project.journal, self.level, work)? {
            let origin = memory.library.tree(&project.repo, &answered.tree)?;
            // The rework may have removed the file.
            let anchor = answered.comment.anchor.as_ref();
            let anchor = anchor.filter(|it| self.change.result.contains_key(&it.file));
            let spot = self.spot_of(&origin, anchor);
            let comment = Remark::of_comment(answered.comment, false, spot);
            let answer = Remark { message: Message::answer(&answered.answer), ..comment.clone() };
            self.remarks.extend([comment, answer]);
            self.origins.push(origin);
        }
        Ok(())
    }

    /// Places the reviewer's last remarks, and the comments that the translator has to act on.
    fn load_outstanding(
        &mut self,
        work: &Work,
        project: &Project,
        memory: &mut Memory,
    ) -> Result<()> {
        let latest = memory.library.tree(&project.repo, &work.tree)?;
        let reviewed = work.approved.as_ref().unwrap_or(&work.tree);
        let reviewed = memory.library.tree(&project.repo, reviewed)?;
        let remarks = if self.landed { Vec::new() } else { work.remarks() };
        for comment in remarks.into_iter().chain(work.comments.iter().cloned()) {
            let origin = match comment.author {
                Author::Person => &self.change.result,
                Author::Reviewer => &reviewed,
                Author::Ferry => &latest,
            };
            let spot = self.spot_of(origin, comment.anchor.as_ref());
            let awaiting = comment.author == Author::Person && work.due;
            self.remarks.push(Remark::of_comment(comment, awaiting, spot));
        }
        self.origins.extend([latest, reviewed]);
        Ok(())
    }

    fn turns(&self, thread: &Thread) -> Vec<Remark> {
        let place = thread.file.clone().zip(thread.line);
        let anchor = place.map(|(file, line)| Anchor { file, line, quote: String::new() });
        let spot = self.spot_of(&self.change.result, anchor.as_ref());
        let turn = |message: &Message| Remark {
            message: message.clone(),
            thread: Some(thread.id),
            anchor: anchor.clone(),
            spot: spot.clone(),
        };
        thread.messages.iter().map(turn).collect()
    }

    fn spot_of(&self, origin: &Arc<Crate>, anchor: Option<&Anchor>) -> Option<Spot> {
        anchor.and_then(|anchor| self.spot(origin, &anchor.file, anchor.line))
    }
}
