//! A person's decisions: on hunks, on levels and on escalations.

pub(crate) mod landing;
pub(crate) mod suite_folder;
pub(crate) mod undo;

use ferry_model::escalation::{Answer, Choice};
use ferry_model::event::Event;
use ferry_model::hunk::{self, Hunk};
use ferry_model::review::{Anchor, Author, Comment};
use ferry_model::state::State;
use ferry_model::text::{clip, count, list};
use ferry_model::{Digest, Error, LevelId, Result};
use ferry_store::Repo;
use serde::{Deserialize, Serialize};

use crate::project::Project;

/// How much of a rejected hunk its comment quotes.
const MAX_QUOTE: usize = 2_000;

/// A proposal, hunk by hunk.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Review {
    /// The proposal's hash.
    pub proposal: Digest,
    /// Its hunks, in order of path and line.
    pub hunks: Vec<Reviewed>,
}

/// A hunk, and what a person has made of it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reviewed {
    /// The hunk.
    #[serde(flatten)]
    pub hunk: Hunk,
    /// `None` while it is pending.
    pub kept: Option<bool>,
}

/// What a decision is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// The level.
    pub level: LevelId,
    /// The proposal that the person saw. The decision is refused if there is another by now.
    pub proposal: Option<Digest>,
    /// Hunks, each by id, by number from 1, or by its file's path. Empty for the whole level.
    #[serde(default)]
    pub hunks: Vec<String>,
}

/// What came of a decision.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Decided {
    /// It is noted, and nothing lands yet.
    Noted {
        /// How many hunks are undecided. With none, the level waits for the translator or the gates.
        pending: usize,
    },
    /// The translator gets the comment.
    SentBack,
    /// The level is in `rust/`.
    Landed {
        /// Dropped hunks or the person's own edits make it differ from what passed the gates.
        altered: bool,
    },
    /// The person's own edits collide with it. `rust/` is untouched; the translator merges them.
    Conflicted,
}

impl Decided {
    /// What became of `level`, for the person who decided.
    pub fn describe(self, level: LevelId) -> String {
        match self {
            Self::Noted { pending: 0 } => {
                format!("noted; {level} lands when you accept its next proposal")
            }
            Self::Noted { pending } => {
                format!("noted; {} of {level} still to decide", count(pending, "hunk"))
            }
            Self::SentBack if level == LevelId::REFINE => {
                "the refinement is discarded, and rust/ is untouched".to_owned()
            }
            Self::SentBack => format!("{level} goes back to the translator"),
            Self::Landed { altered: false } => format!("{level} is in rust/"),
            Self::Landed { altered: true } => {
                format!("{level} is in rust/ with your changes, and goes through the gates again")
            }
            Self::Conflicted => {
                format!(
                    "{level} collides with your edits, so rust/ is untouched; the translator merges them"
                )
            }
        }
    }
}

/// The level's proposal in `state`. With `seen`, it must be the one that has that hash.
pub(crate) fn of(
    repo: &Repo,
    state: &State,
    level: LevelId,
    seen: Option<&Digest>,
) -> Result<Review> {
    let proposal = state.proposal(level, seen)?;
    let decided = &state.work(level)?.hunks;
    let hunks = hunk::between(&repo.read(&proposal.base)?, &repo.read(&proposal.result)?);
    let reviewed = |hunk: Hunk| Reviewed { kept: decided.get(&hunk.id).copied(), hunk };
    Ok(Review { proposal: proposal.hash(), hunks: hunks.into_iter().map(reviewed).collect() })
}

/// Keeps or drops the selected hunks, or all that are pending. The level lands once none is pending.
pub(crate) fn decide(project: &Project, selection: &Selection, kept: bool) -> Result<Decided> {
    let level = selection.level;
    let state = project.state()?;
    let review = of(&project.repo, &state, level, selection.proposal.as_ref())?;
    let pending = || review.hunks.iter().filter(|it| it.kept.is_none()).map(|it| &it.hunk);
    let is_whole = selection.hunks.is_empty();
    let chosen = if is_whole { pending().collect() } else { review.select(&selection.hunks)? };
    let left = pending().filter(|hunk| !chosen.contains(hunk)).count();
    let hunks: Vec<String> = chosen.iter().map(|hunk| hunk.id.clone()).collect();
    // While the translator reworks one hunk, the rest can be accepted ahead.
    let is_reworked = review.hunks.iter().any(|it| it.kept == Some(false));
    match state.acceptable(level, None) {
        Ok(_) if left == 0 => {
            let last: Vec<_> = hunks.into_iter().map(|id| (id, kept)).collect();
            return landing::land(project, level, Some(&review.proposal), &last, Author::Person);
        }
        Err(error) if is_whole && (hunks.is_empty() || !is_reworked) => return Err(error),
        _ => {}
    }
    let proposal = review.proposal.clone();
    project.journal.append(Event::HunksDecided { level, proposal, hunks, kept })?;
    Ok(Decided::Noted { pending: left })
}

/// Sends the level or the selected hunks back with `message`. Without one, the hunks are dropped.
pub(crate) fn reject(project: &Project, selection: &Selection, message: &str) -> Result<Decided> {
    let level = selection.level;
    let message = message.trim();
    // A refinement has no translator to go back to, so its hunks can only be dropped.
    let has_translator = level != LevelId::REFINE;
    if selection.hunks.is_empty() {
        if message.is_empty() && has_translator {
            let error = Error::usage("a rejection needs a reason");
            return Err(error.hint("tell the translator with `-m TEXT`"));
        }
    } else if message.is_empty() || !has_translator {
        return decide(project, selection, false);
    }
    let review = of(&project.repo, &*project.state()?, level, selection.proposal.as_ref())?;
    let chosen = review.select(&selection.hunks)?;
    let comment = Comment::new(Author::Person, message);
    let anchored = |hunk: &&Hunk| Comment { anchor: Some(anchor(hunk)), ..comment.clone() };
    let comments = if chosen.is_empty() {
        vec![comment.clone()]
    } else {
        chosen.iter().map(anchored).collect()
    };
    let hunks = chosen.iter().map(|hunk| hunk.id.clone()).collect();
    let proposal = review.proposal.clone();
    project.journal.append(Event::Rejected { level, proposal, hunks, comments })?;
    Ok(Decided::SentBack)
}

/// Answers an escalation, once. With `standing`, the answer becomes a rule.
pub(crate) fn answer(
    project: &Project,
    id: u32,
    choice: Choice,
    message: &str,
    standing: bool,
) -> Result<()> {
    let message = message.trim().to_owned();
    if choice == Choice::Reply && message.is_empty() {
        let error = Error::usage("the answer is empty");
        return Err(error.hint("give `--accept`, `--reject` or `-m TEXT`"));
    }
    let answer = Answer { choice, message, standing, by: Author::Person };
    project.journal.append(Event::Answered { id, answer }).map(drop)
}

impl Review {
    fn select(&self, names: &[String]) -> Result<Vec<&Hunk>> {
        let hunks = || self.hunks.iter().map(|it| &it.hunk).zip(1usize..);
        let is = |name: &str, (hunk, number): &(&Hunk, usize)| {
            hunk.id == name || hunk.path == name || number.to_string() == name
        };
        if let Some(unknown) = names.iter().find(|name| !hunks().any(|hunk| is(name, &hunk))) {
            let known = list(
                hunks()
                    .map(|(hunk, _)| format!("{} ({}:{})", hunk.id, hunk.path, hunk.new.start + 1)),
                6,
            );
            return Err(Error::refused(format!("the proposal has no hunk `{unknown}`"))
                .hint(format!("it has {known}")));
        }
        Ok(hunks()
            .filter(|hunk| names.iter().any(|name| is(name, hunk)))
            .map(|(hunk, _)| hunk)
            .collect())
    }
}

fn anchor(hunk: &Hunk) -> Anchor {
    let quote = clip(if hunk.added.is_empty() { &hunk.removed } else { &hunk.added }, MAX_QUOTE);
    Anchor { file: hunk.path.clone(), line: hunk.new.start as u32 + 1, quote }
}
