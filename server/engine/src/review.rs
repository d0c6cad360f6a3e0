//! A person's review: deciding hunks and levels, and merging what is accepted into `rust/`.

use ferry_model::config::ReviewMode;
use ferry_model::event::Event;
use ferry_model::hunk::{self, Hunk};
use ferry_model::review::{Anchor, Author, Comment};
use ferry_model::state::State;
use ferry_model::text::{clip, count, list};
use ferry_model::workflow::Policy;
use ferry_model::{Digest, Error, LevelId, Result};
use ferry_store::{Lock, folder, merge};
use serde::{Deserialize, Serialize};

use crate::observe::Reporter;
use crate::{Lab, Observer, Project};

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

impl Project {
    /// The level's proposal.
    pub fn review(&self, level: LevelId) -> Result<Review> {
        self.review_in(&*self.state()?, level, None)
    }

    /// Keeps the selected hunks, or all that are pending. The level lands once none is pending.
    pub fn accept(&self, selection: &Selection) -> Result<Decided> {
        self.decide(selection, true)
    }

    /// Sends the level or the selected hunks back with `message`. Without one, the hunks are dropped.
    pub fn reject(&self, selection: &Selection, message: &str) -> Result<Decided> {
        let (level, message) = (selection.level, message.trim());
        if level == LevelId::REFINE && selection.hunks.is_empty() {
            let proposal = self.state()?.proposal(level, selection.proposal.as_ref())?.hash();
            let (hunks, comments) = (Vec::new(), vec![Comment::new(Author::Person, message)]);
            self.journal.append(Event::Rejected { level, proposal, hunks, comments })?;
            return Ok(Decided::SentBack);
        }
        if message.is_empty() && selection.hunks.is_empty() {
            return Err(Error::usage("a rejection needs a reason")
                .hint("tell the translator with `-m TEXT`"));
        }
        if message.is_empty() || level == LevelId::REFINE {
            return self.decide(selection, false);
        }
        let review = self.review_in(&*self.state()?, level, selection.proposal.as_ref())?;
        let chosen = review.select(&selection.hunks)?;
        let comment = Comment::new(Author::Person, message);
        let anchored =
            chosen.iter().map(|hunk| Comment { anchor: Some(anchor(hunk)), ..comment.clone() });
        let comments = if chosen.is_empty() { vec![comment.clone()] } else { anchored.collect() };
        let hunks = chosen.iter().map(|hunk| hunk.id.clone()).collect();
        self.journal.append(Event::Rejected {
            level,
            proposal: review.proposal.clone(),
            hunks,
            comments,
        })?;
        Ok(Decided::SentBack)
    }

    /// Puts through the gates what decisions have changed, and restacks the proposals above it. A
    /// run does that by itself, so this returns `false` at once while there is one.
    pub fn recheck(&self, observer: &dyn Observer) -> Result<bool> {
        let Some(_no_run) = Lock::take(&self.paths.run_lock())? else { return Ok(false) };
        let state = self.state()?;
        let unjudged =
            |level: &ferry_model::state::Level| level.work.is_some() && level.verdict().is_none();
        if state.live().iter().chain(&state.refinement).any(unjudged) {
            if self.config()?.tests.is_empty() {
                return crate::refine::judge_without_c(self, observer).map(|()| true);
            }
            let lab = Lab::with(self, Reporter::new(self, observer, false)?)?;
            lab.do_chores(&Policy {
                review: ReviewMode::Later,
                ..lab.policy(state.roles.clone())
            })?;
        }
        Ok(true)
    }

    fn decide(&self, selection: &Selection, kept: bool) -> Result<Decided> {
        let (level, state) = (selection.level, self.state()?);
        let review = self.review_in(&state, level, selection.proposal.as_ref())?;
        let pending = || review.hunks.iter().filter(|it| it.kept.is_none()).map(|it| &it.hunk);
        let whole = selection.hunks.is_empty();
        let chosen = if whole { pending().collect() } else { review.select(&selection.hunks)? };
        let left = pending().filter(|hunk| !chosen.contains(hunk)).count();
        let hunks: Vec<String> = chosen.iter().map(|hunk| hunk.id.clone()).collect();
        match state.acceptable(level, None) {
            Ok(_) if left == 0 => {
                let decisions: Vec<_> = hunks.into_iter().map(|id| (id, kept)).collect();
                return self.land(level, Some(&review.proposal), &decisions, Author::Person);
            }
            // While the translator reworks one hunk, the rest can be accepted ahead.
            Err(error)
                if whole
                    && (hunks.is_empty()
                        || !review.hunks.iter().any(|it| it.kept == Some(false))) =>
            {
                return Err(error);
            }
            _ => {}
        }
        self.journal.append(Event::HunksDecided {
            level,
            proposal: review.proposal.clone(),
            hunks,
            kept,
        })?;
        Ok(Decided::Noted { pending: left })
    }

    /// Merges the proposal into `rust/`, without the hunks that are dropped by `last` or earlier.
    pub(crate) fn land(
        &self,
        level: LevelId,
        seen: Option<&Digest>,
        last: &[(String, bool)],
        by: Author,
    ) -> Result<Decided> {
        let mut decided = Decided::Conflicted;
        self.journal.transact(|state| {
            let proposal = state.acceptable(level, seen)?;
            let mut kept = state.work(level)?.hunks.clone();
            kept.extend(last.iter().cloned());
            let (base, result) =
                (self.repo.read(&proposal.base)?, self.repo.read(&proposal.result)?);
            let chosen = hunk::apply(&base, &result, |hunk| kept.get(&hunk.id) != Some(&false));
            let on_disk = self.rust_files()?;
            // An empty folder was deleted, not edited; one that equals the result is a kill's leftover.
            let own = if on_disk.is_empty() || on_disk == chosen { &base } else { &on_disk };
            let (merged, before) = (merge(&base, own, &chosen)?, self.repo.write(own)?);
            if let Some(Anchor { file, .. }) = merged.conflicts.first() {
                if level == LevelId::REFINE {
                    let error =
                        Error::refused(format!("rust/{file} has changed since it was refined"));
                    return Err(error.hint("run `ferry refine --rust rust` on it as it is now"));
                }
                return Ok(Event::Edited { tree: before });
            }
            if by == Author::Person {
                self.spare_unsaved_rust(&on_disk, &merged.files)?;
            }
            let tree = self.repo.write(&merged.files)?;
            if level != LevelId::REFINE {
                self.remove_suite()?;
            }
            folder::update(&self.paths.rust(), &on_disk, &merged.files)?;
            decided = Decided::Landed { altered: tree != proposal.result };
            Ok(Event::Accepted { level, proposal: proposal.hash(), before, tree, by })
        })?;
        Ok(decided)
    }

    fn review_in(&self, state: &State, level: LevelId, seen: Option<&Digest>) -> Result<Review> {
        let (proposal, decided) = (state.proposal(level, seen)?, &state.work(level)?.hunks);
        let hunks =
            hunk::between(&self.repo.read(&proposal.base)?, &self.repo.read(&proposal.result)?);
        let reviewed = |hunk: Hunk| Reviewed { kept: decided.get(&hunk.id).copied(), hunk };
        Ok(Review { proposal: proposal.hash(), hunks: hunks.into_iter().map(reviewed).collect() })
    }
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
