//! Conversations about a proposal: a person's questions, and the translator's answers.

use std::fmt;

use ferry_model::event::Event;
use ferry_model::review::{Anchor, Author, Comment};
use ferry_model::state::{Inquiry, Outcome, State};
use ferry_model::{Error, LevelId, Result, TreeId};
use ferry_store::Repo;
use serde::Serialize;

use super::Selection;
use crate::project::{Project, upgrade};
use crate::text::{LineMap, Text};

/// The most characters that a question may have.
const MAX_QUESTION: usize = 10_000;

/// The questions on one line, or on a level as a whole, with their answers.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Thread {
    /// The place of its first question in the journal.
    pub id: u64,
    /// The level.
    pub level: LevelId,
    /// The file, from the crate's root; `None` for the whole level.
    pub file: Option<String>,
    /// The line in the level's present crate, counted from 1; `None` also if the file is gone.
    pub line: Option<u32>,
    /// A question in it waits for its answer.
    pub awaiting: bool,
    /// What has been said, oldest first.
    pub messages: Vec<Message>,
    /// The level landed while a question in it was open.
    #[serde(skip)]
    pub outlasted_review: bool,
}

/// One turn in a conversation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Message {
    /// What sort of turn it is.
    pub kind: MessageKind,
    /// Whose turn it is.
    pub speaker: Speaker,
    /// Their words.
    pub text: String,
    /// The translator has yet to answer it.
    pub awaiting: bool,
}

/// What a message is for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum MessageKind {
    /// It asks, and rejects nothing.
    Question,
    /// It follows a question or a comment.
    Answer,
    /// It asks for a change, or remarks on the code.
    Comment,
}

/// Who speaks in a conversation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Speaker {
    /// The person who owns the migration.
    Person,
    /// The translating agent.
    Translator,
    /// The reviewing agent.
    Reviewer,
    /// Ferry's own rules.
    Ferry,
}

impl From<Author> for Speaker {
    fn from(author: Author) -> Self {
        match author {
            Author::Person => Self::Person,
            Author::Reviewer => Self::Reviewer,
            Author::Ferry => Self::Ferry,
        }
    }
}

/// The speaker as the person is told of them.
impl fmt::Display for Speaker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Person => "You",
            Self::Translator => "The translator",
            Self::Reviewer => "The reviewer",
            Self::Ferry => "Ferry",
        })
    }
}

/// A question that has been put.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
pub struct Asked {
    /// The thread that it stands in.
    pub thread: u64,
    /// The thread was there before.
    pub is_reply: bool,
}

impl Asked {
    /// What became of the question, for the person who asked.
    pub fn describe(self, level: LevelId) -> String {
        let what = if self.is_reply { "reply" } else { "question" };
        format!("the translator gets your {what}, and {level} stays as it is")
    }
}

impl Thread {
    /// Where it stands: `FILE:LINE`, or what is left of that.
    pub fn place(&self) -> String {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => format!("{file}:{line}"),
            (Some(file), None) => file.clone(),
            (None, _) => "the whole level".to_owned(),
        }
    }
}

impl Message {
    /// The translator's answer.
    pub(crate) fn answer(text: &str) -> Self {
        let text = text.trim().to_owned();
        Self { kind: MessageKind::Answer, speaker: Speaker::Translator, text, awaiting: false }
    }

    /// A question, and then what came of it.
    pub(crate) fn of_inquiry(inquiry: &Inquiry) -> Vec<Self> {
        let question = Self {
            kind: MessageKind::Question,
            speaker: Speaker::Person,
            text: inquiry.question.text.clone(),
            awaiting: inquiry.outcome.is_none(),
        };
        match &inquiry.outcome {
            None => vec![question],
            Some(Outcome::Answer(words)) => vec![question, Self::answer(words)],
            Some(Outcome::Failure(why)) => {
                let text = format!("No agent could answer ({why}). Ask again to try once more.");
                vec![question, Self { speaker: Speaker::Ferry, ..Self::answer(&text) }]
            }
        }
    }
}

/// Asks the translator about one line or hunk, or with none about the whole level. Where a thread
/// stands already, the question is a reply in it.
pub(crate) fn ask(project: &Project, selection: &Selection, message: &str) -> Result<Asked> {
    let level = selection.level;
    let message = message.trim();
    if message.is_empty() {
        return Err(Error::usage("the question is empty").hint("give it with `-m TEXT`"));
    }
    if message.chars().nth(MAX_QUESTION).is_some() {
        let error = Error::usage(format!("the question has more than {MAX_QUESTION} characters"));
        return Err(error.hint("shorten it; the translator can read the crate and the C itself"));
    }
    upgrade::ensure_done(project)?;
    let repo = &project.repo;
    let state = project.state()?;
    let review = super::of(repo, &state, level, selection.proposal.as_ref())?;
    let anchor = match review.targets(&selection.hunks, false)?.as_slice() {
        [] => None,
        [target] => {
            Some(target.anchor(&super::readable_files(repo, state.proposal(level, None)?)?)?)
        }
        _ => {
            let error = Error::usage("a question is about one line or one hunk");
            return Err(error.hint("name one, or none to ask about the whole level"));
        }
    };
    let is_here = |thread: &&Thread| {
        thread.file.as_ref() == anchor.as_ref().map(|at| &at.file)
            && thread.line.is_none_or(|line| Some(line) == anchor.as_ref().map(|at| at.line))
    };
    let thread = of(repo, &state, level)?.iter().rfind(is_here).map(|thread| thread.id);
    let question = Comment { anchor, ..Comment::new(Author::Person, message) };
    let proposal = review.proposal.clone();
    let after = project.journal.append(Event::Asked { level, proposal, question, thread })?;
    Ok(Asked { thread: thread.unwrap_or(after.seq), is_reply: thread.is_some() })
}

/// The threads of `level`, or of every level.
pub(crate) fn list(repo: &Repo, state: &State, level: Option<LevelId>) -> Result<Vec<Thread>> {
    if let Some(level) = level {
        return of(repo, state, state.head(state.level(level)?.id));
    }
    let mut threads = Vec::new();
    for level in &state.levels {
        threads.extend(of(repo, state, level.id)?);
    }
    Ok(threads)
}

/// The threads of a level, oldest first, on the lines of its proposal or else of its crate.
pub(crate) fn of(repo: &Repo, state: &State, level: LevelId) -> Result<Vec<Thread>> {
    let inquiries: Vec<&Inquiry> = state.inquiries().filter(|it| it.level == level).collect();
    let mut threads = Vec::new();
    for first in inquiries.iter().filter(|it| it.id == it.thread) {
        let work = state.work(level)?;
        let now = work.proposal.as_ref().map_or(&work.tree, |proposal| &proposal.result);
        let own: Vec<_> = inquiries.iter().filter(|it| it.thread == first.id).collect();
        // The latest question has the least way to go to the present crate.
        let latest = own.last().copied().unwrap_or(first);
        let anchor = latest.question.anchor.as_ref();
        let line = anchor.map(|anchor| follow(repo, anchor, &latest.tree, now)).transpose()?;
        threads.push(Thread {
            id: first.id,
            level,
            file: anchor.map(|anchor| anchor.file.clone()),
            line: line.flatten(),
            awaiting: own.iter().any(|it| it.outcome.is_none()),
            messages: own.iter().flat_map(|it| Message::of_inquiry(it)).collect(),
            outlasted_review: own.iter().any(|it| it.outlasted_review),
        });
    }
    Ok(threads)
}

/// The line of the tree `now` that `anchor` named in the tree `then`.
fn follow(repo: &Repo, anchor: &Anchor, then: &TreeId, now: &TreeId) -> Result<Option<u32>> {
    if then == now {
        return Ok(Some(anchor.line));
    }
    let text =
        |tree| -> Result<_> { Ok(repo.read(tree)?.get(&anchor.file).map(|it| Text::decode(it))) };
    let (Some(old), Some(new)) = (text(then)?, text(now)?) else { return Ok(None) };
    let line = (anchor.line as usize).saturating_sub(1);
    let moved = LineMap::between(&old, &new).lines(line..line).start as u32 + 1;
    // What stood at the end of the file and is gone would be past its last line.
    Ok(Some(moved.min(new.as_str().lines().count().max(1) as u32)))
}
