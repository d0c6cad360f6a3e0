//! A person's decisions: on hunks, on levels and on escalations.

pub(crate) mod landing;
mod naming;
pub(crate) mod plan_file;
pub(crate) mod record;
pub(crate) mod since;
pub(crate) mod strides;
pub(crate) mod suite_folder;
pub(crate) mod summary;
pub(crate) mod threads;
pub(crate) mod undo;

use ferry_model::escalation::{Answer, Choice};
use ferry_model::event::Event;
use ferry_model::hunk::Hunk;
use ferry_model::review::{Author, Closing, Comment, Manner, Proposal};
use ferry_model::state::State;
use ferry_model::text::{count, list};
use ferry_model::{Digest, Error, ErrorKind, Files, LevelId, Result};
use ferry_store::Repo;
use serde::{Deserialize, Serialize};

pub use self::record::{Amount, LevelRecord};
pub use self::since::SinceReview;
pub use self::strides::remainder;
pub use self::summary::{Account, Figures, Size, StrideLevel, Summary};
pub use self::threads::{Asked, Message, MessageKind, Speaker, Thread};
pub use self::undo::Undone;
use crate::evidence;
use crate::hunks::Cut;
use crate::project::Project;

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
    /// It is not kept because it went back with a comment, and not because it was dropped.
    pub sent_back: bool,
}

/// What a decision is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    /// The level.
    pub level: LevelId,
    /// The proposal that the person saw. The decision is refused if there is another by now.
    pub proposal: Option<Digest>,
    /// Hunks, each by id, by number from 1, or by `FILE:LINE` in the proposed crate. A file's path
    /// stands for its pending hunks. Empty for the whole level.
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
        self.describe_in(&State::default(), level)
    }

    /// The same, for a level that may be part of a stride in `state`.
    pub fn describe_in(self, state: &State, id: LevelId) -> String {
        let level = strides::title(state, id);
        match self {
            Self::Noted { pending: 0 } => {
                format!("noted; {level} lands in its turn, unless it comes back to you changed")
            }
            Self::Noted { pending } => {
                format!("noted; {} of {level} still to decide", count(pending, "hunk"))
            }
            Self::SentBack if id == LevelId::REFINE => {
                "the refinement is discarded, and rust/ is untouched".to_owned()
            }
            Self::SentBack => format!("{level} goes back to the translator"),
            Self::Landed { altered: false } => format!("{level} is in rust/"),
            Self::Landed { altered: true } => {
                format!("{level} is in rust/ with your changes, and goes through the gates again")
            }
            Self::Conflicted => {
                format!(
                    "{level} collides with your edits, so rust/ is untouched; in a run, the \
                     translator merges them and proposes {level} again"
                )
            }
        }
    }
}

/// What has to be added to the news that `level` has landed, given the state after that: the levels
/// above it that landed too, since all their hunks had been decided, and the questions still open.
pub fn followers(state: &State, level: LevelId) -> String {
    let level = state.head(level);
    let above = state.levels.iter().skip_while(|it| it.id != level).skip(1);
    let landed = above.filter(|it| it.is_in_rust()).map(|it| state.stride_name(it.id));
    let landed: Vec<String> = landed.collect();
    let questions = state.open_inquiries().filter(|it| it.level == level).count();
    let mut news = String::new();
    if !landed.is_empty() {
        news += &format!("; {}, which you had decided, landed too", list(landed, 8));
    }
    if questions > 0 {
        news += &format!("; the translator will still answer {}", count(questions, "question"));
    }
    news
}

/// The level's proposal in `state`. With `seen`, it must be the one that has that hash.
pub(crate) fn of(
    repo: &Repo,
    state: &State,
    level: LevelId,
    seen: Option<&Digest>,
) -> Result<Review> {
    let proposal = state.proposal(level, seen)?;
    let work = state.work(level)?;
    let hunks =
        Cut::new(&repo.read(&proposal.base)?, &repo.read(&proposal.result)?, &work.hunks).hunks;
    let reviewed = |hunk: Hunk| Reviewed {
        kept: work.hunks.get(&hunk.id).copied(),
        sent_back: work.sent_back.contains(&hunk.id),
        hunk,
    };
    Ok(Review { proposal: proposal.hash(), hunks: hunks.into_iter().map(reviewed).collect() })
}

/// The ids of the proposal's folded hunks that are pending. No hunks would stand for the whole
/// level in a selection, so that is an error.
pub(crate) fn pending_folded(project: &Project, level: LevelId) -> Result<Vec<String>> {
    let state = project.state()?;
    let head = state.head(level);
    state.proposal(head, None)?;
    let decided = &state.work(head)?.hunks;
    let own = strides::hunks_of(project, &state, level)?;
    let assessment = evidence::assess(project, &state, head, None)?;
    let folded = assessment.folded().filter(|id| own.as_ref().is_none_or(|own| own.contains(*id)));
    let pending: Vec<_> = folded.filter(|id| !decided.contains_key(*id)).cloned().collect();
    if pending.is_empty() {
        let error = Error::refused(format!("{level} has no folded hunk that is pending"));
        return Err(error.hint(format!("`ferry diff rust {level} --hunks` lists its hunks")));
    }
    Ok(pending)
}

/// Keeps or drops the selected hunks, or all that are pending. The level lands once none is pending.
pub(crate) fn decide(project: &Project, selection: &Selection, kept: bool) -> Result<Decided> {
    decide_as(project, selection, kept, None)
}

/// The same, with the `manner` given if the person did not name the hunks as `selection` does.
fn decide_as(
    project: &Project,
    selection: &Selection,
    kept: bool,
    manner: Option<Manner>,
) -> Result<Decided> {
    let level = selection.level;
    let state = project.state()?;
    let review = of(&project.repo, &state, level, selection.proposal.as_ref())?;
    let is_whole = selection.hunks.is_empty();
    let pending = || review.hunks.iter().filter(|it| it.kept.is_none());
    let mut chosen =
        if is_whole { pending().collect() } else { review.select(&selection.hunks, kept)? };
    // A decision that is made twice, as by a key that repeats, is one decision to undo.
    chosen.retain(|it| it.kept != Some(kept) || it.sent_back);
    let left = pending().filter(|it| !chosen.contains(it)).count();
    let hunks: Vec<String> = chosen.iter().map(|it| it.hunk.id.clone()).collect();
    let manner = manner.unwrap_or_else(|| review.manner(&selection.hunks, &chosen));
    // While the translator reworks one hunk, the rest can be accepted ahead.
    let is_reworked = review.hunks.iter().any(|it| it.kept == Some(false));
    match state.acceptable(level, None) {
        Ok(_) if left == 0 => {
            let closing = (!hunks.is_empty()).then_some(Closing { hunks, kept, manner });
            let seen = Some(&review.proposal);
            let decided = landing::land(project, level, seen, closing, Author::Person)?;
            land_decided(project)?;
            return Ok(decided);
        }
        Err(error) if is_whole && (hunks.is_empty() || !is_reworked) => return Err(error),
        _ => {}
    }
    if !hunks.is_empty() {
        let proposal = review.proposal.clone();
        let manner = Some(manner);
        project.journal.append(Event::HunksDecided { level, proposal, hunks, kept, manner })?;
    }
    Ok(Decided::Noted { pending: left })
}

/// Lands each level whose turn has come, and whose hunks a person has all decided ahead.
pub(crate) fn land_decided(project: &Project) -> Result<()> {
    loop {
        let state = project.state()?;
        let mut levels = state.live().iter().map(|level| level.id);
        let Some(level) = levels.find(|level| state.acceptable(*level, None).is_ok()) else {
            return Ok(());
        };
        if !state.work(level)?.may_land_by_itself() {
            return Ok(());
        }
        let review = of(&project.repo, &state, level, None)?;
        if review.hunks.iter().any(|it| it.kept.is_none()) {
            return Ok(());
        }
        match landing::land(project, level, Some(&review.proposal), None, Author::Person) {
            Ok(Decided::Landed { .. }) => {}
            Ok(_) => return Ok(()),
            // Unsaved edits are in the way, or another process was first. A level that has not
            // landed stays in review, where accepting it says why.
            Err(error) if error.kind == ErrorKind::Refused => return Ok(()),
            Err(error) => return Err(error),
        }
    }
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
    let state = project.state()?;
    let review = of(&project.repo, &state, level, selection.proposal.as_ref())?;
    let files = readable_files(&project.repo, state.proposal(level, None)?)?;

    let mut hunks = Vec::new();
    let mut comments = Vec::new();
    for target in review.targets(&selection.hunks, false)? {
        let anchor = Some(target.anchor(&files)?);
        let comment = Comment { anchor, ..Comment::new(Author::Person, message) };
        if !comments.contains(&comment) {
            comments.push(comment);
        }
        if let Some(reviewed) = target.hunk()
            && !hunks.contains(&reviewed.hunk.id)
        {
            hunks.push(reviewed.hunk.id.clone());
        }
    }
    if comments.is_empty() {
        comments.push(Comment::new(Author::Person, message));
    }
    let proposal = review.proposal.clone();
    project.journal.append(Event::Rejected { level, proposal, hunks, comments })?;
    Ok(Decided::SentBack)
}

/// The files of a proposal that can be commented on. A removed file is read on the side that has it.
fn readable_files(repo: &Repo, proposal: &Proposal) -> Result<Files> {
    let mut files = repo.read(&proposal.base)?;
    files.extend(repo.read(&proposal.result)?);
    Ok(files)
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
