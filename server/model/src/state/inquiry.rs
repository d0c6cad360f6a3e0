//! A person's questions about proposals. They stand apart from a level's work, since they change
//! nothing in it, and outlast its landing.

use super::State;
use crate::escalation::Subject;
use crate::review::Comment;
use crate::task::{Reply, Stage, Task};
use crate::{Digest, Error, LevelId, Result, TreeId};

/// One question to the translator.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inquiry {
    /// Its place in the journal.
    pub id: u64,
    /// The id of the question that began its thread, which may be its own.
    pub thread: u64,
    /// The level that it is about.
    pub level: LevelId,
    /// The crate that the person was reading.
    pub tree: TreeId,
    /// What they asked, and where in that crate.
    pub question: Comment,
    /// What came of it; `None` while an answer is awaited.
    pub outcome: Option<Outcome>,
    /// The level landed before anything had come of it.
    pub outlasted_review: bool,
}

/// What came of a question.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Outcome {
    /// The translator said this.
    Answer(String),
    /// No agent could answer, for this reason.
    Failure(String),
}

impl Inquiry {
    /// The key of the request that its tasks are for.
    pub(crate) fn key(&self) -> Digest {
        Digest::of(format!("question {}", self.id))
    }
}

impl State {
    /// The questions about Rust that has not been discarded since, oldest first.
    pub fn inquiries(&self) -> impl DoubleEndedIterator<Item = &Inquiry> {
        let stands = |inquiry: &&Inquiry| {
            self.work(inquiry.level).is_ok_and(|work| work.started_at < inquiry.id)
        };
        self.inquiries.iter().filter(stands)
    }

    /// The questions that wait for an answer, oldest first.
    pub fn open_inquiries(&self) -> impl Iterator<Item = &Inquiry> {
        self.inquiries().filter(|inquiry| inquiry.outcome.is_none())
    }

    /// The open question that `task` is to answer.
    pub fn inquiry_of(&self, task: &Task) -> Option<&Inquiry> {
        let key = self.requests.get(&task.id).filter(|_| task.stage == Stage::Answer)?;
        self.open_inquiries().find(|inquiry| inquiry.key() == *key)
    }

    /// The question to answer now. An escalation about a level's Rust does not hold it up, but one
    /// about a key or a budget does.
    pub fn next_inquiry(&self) -> Option<&Inquiry> {
        let mut subjects = self.open_escalations().map(|open| &open.subject);
        if subjects.any(|subject| matches!(subject, Subject::Key | Subject::Budget { .. })) {
            return None;
        }
        match &self.task {
            Some(open) => self.inquiry_of(&open.task),
            None => self.open_inquiries().next(),
        }
    }

    pub(super) fn check_question(&self, level: LevelId, thread: Option<u64>) -> Result<()> {
        if level == LevelId::REFINE {
            let error = Error::refused("a refinement has no translator to ask");
            return Err(error.hint("`ferry report` shows what its search changed"));
        }
        let begins = |id| self.inquiries().any(|it| it.thread == id && it.level == level);
        match thread {
            Some(id) if !begins(id) => Err(Error::refused(format!("{level} has no thread {id}"))
                .hint(format!("`ferry threads {level}` lists them"))),
            _ => Ok(()),
        }
    }

    pub(super) fn ask(&mut self, level: LevelId, question: Comment, thread: Option<u64>) {
        let Ok(proposal) = self.proposal(level, None) else { return };
        self.inquiries.push(Inquiry {
            id: self.seq,
            thread: thread.unwrap_or(self.seq),
            level,
            tree: proposal.result.clone(),
            question,
            outcome: None,
            outlasted_review: false,
        });
    }

    /// Takes a report as the answer to the question that `task` is for, whatever its status.
    pub(super) fn take_answer(&mut self, task: &Task, reply: &Reply) {
        if let Reply::Report(report) = reply
            && let Some(id) = self.inquiry_of(task).map(|inquiry| inquiry.id)
        {
            self.close_inquiry(id, Outcome::Answer(report.message.trim().to_owned()));
        }
    }

    pub(super) fn close_inquiry(&mut self, id: u64, outcome: Outcome) {
        if let Some(inquiry) = self.inquiries.iter_mut().find(|inquiry| inquiry.id == id) {
            inquiry.outcome = Some(outcome);
        }
    }

    /// Notes the questions that are open as `level` lands.
    pub(super) fn carry_inquiries_over(&mut self, level: LevelId) {
        for inquiry in self.inquiries.iter_mut().filter(|inquiry| inquiry.level == level) {
            inquiry.outlasted_review = inquiry.outcome.is_none();
        }
    }

    /// Forgets a question, with its answer or the task that was to give one.
    pub(super) fn forget_inquiry(&mut self, id: u64) {
        let in_hand = self.task.as_ref().and_then(|open| self.inquiry_of(&open.task));
        if in_hand.is_some_and(|inquiry| inquiry.id == id) {
            self.task = None;
        }
        self.inquiries.retain(|inquiry| inquiry.id != id);
    }
}
