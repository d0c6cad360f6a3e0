//! The state of a migration: a fold over the journal's events.

mod fold;
mod guard;
mod replan;
mod work;

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::Serialize;

pub use work::{Round, Work};

use crate::config::Roles;
use crate::escalation::{Answer, Choice, Escalation, Subject};
use crate::event::{Ending, Record, Reduction};
use crate::gate::Verdict;
use crate::review::Proposal;
use crate::task::{Role, Spend, Task};
use crate::text::list;
use crate::{Digest, Error, LevelId, LevelState, Result, TreeId};

/// Everything that the journal says, up to one event.
#[derive(Debug, Clone, Default)]
pub struct State {
    /// The last event that is folded in.
    pub seq: u64,
    /// The agents of the latest run.
    pub roles: Roles,
    /// What the latest run has been asked to do about ending.
    pub halt: Option<Halt>,
    /// Why the latest run ended; `None` while it runs, or if it was killed.
    pub ending: Option<Ending>,
    /// The latest recording.
    pub record: Option<Record>,
    /// The ladder, lowest first.
    pub levels: Vec<Level>,
    /// The tree search's result, as the level [`LevelId::REFINE`].
    pub refinement: Option<Level>,
    /// What Ferry last saw or put in `rust/`.
    pub landed: Option<TreeId>,
    /// The task in hand. There is at most one.
    pub task: Option<OpenTask>,
    /// How many tasks there have been.
    pub tasks: u32,
    /// What each task cost.
    pub charges: Vec<Charge>,
    /// Every escalation that was not withdrawn, oldest first.
    pub questions: Vec<Question>,
    /// How many escalations there have been.
    pub escalations: u32,
    /// The decisions that can still be undone, oldest first.
    pub decisions: Vec<Arc<Decision>>,
}

/// A request to end the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Halt {
    /// After the task in hand.
    Pause,
    /// At once.
    Stop,
}

/// One level of the ladder.
#[derive(Debug, Clone)]
pub struct Level {
    /// Its id for life.
    pub id: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// How many cases it and the levels below it have.
    pub cases: usize,
    /// Its C, once it is reduced.
    pub reduction: Option<Reduction>,
    /// Its Rust, once it is started.
    pub work: Option<Arc<Work>>,
}

impl Level {
    /// The verdict on the level's present tree against its present spec.
    pub fn verdict(&self) -> Option<&Verdict> {
        let work = self.work.as_ref()?;
        let held_to = |spec: &Digest| self.reduction.as_ref().is_none_or(|now| now.spec == *spec);
        work.verdict.as_ref().filter(|verdict| verdict.tree == work.tree && held_to(&verdict.spec))
    }

    /// The latest proposal. Its hunks can be decided even while the translator reworks it.
    pub fn proposal(&self) -> Option<&Proposal> {
        self.work.as_ref()?.proposal.as_ref()
    }

    fn landed(&self) -> Option<&TreeId> {
        self.work.as_ref()?.landed.as_ref()
    }
}

/// The task that an agent is working on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct OpenTask {
    /// The task.
    pub task: Task,
    /// The hash under which its prompt is stored.
    pub prompt: Digest,
}

/// What a task cost.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Charge {
    /// The task's id.
    pub task: u32,
    /// Its level.
    pub level: LevelId,
    /// Its role.
    pub role: Role,
    /// The cost.
    pub spend: Spend,
}

impl Charge {
    /// Charges `spend` to `task`.
    pub fn new(task: &Task, spend: Spend) -> Self {
        Self { task: task.id, level: task.level, role: task.stage.role(), spend }
    }
}

/// An escalation, and its answer once it has one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Question {
    /// The escalation.
    #[serde(flatten)]
    pub escalation: Escalation,
    /// The answer.
    pub answer: Option<Answer>,
}

/// A decision, with what it replaced.
#[derive(Debug, Clone)]
pub struct Decision {
    /// Its place in the journal.
    pub seq: u64,
    /// What was decided, to follow "undid".
    pub what: String,
    /// What `rust/` held before and after, if it changed.
    pub rust: Option<(TreeId, TreeId)>,
    answered: Option<u32>,
    works: Vec<(LevelId, Option<Arc<Work>>)>,
    landed: Option<TreeId>,
}

impl State {
    /// The level with this id.
    pub fn level(&self, id: LevelId) -> Result<&Level> {
        self.reviewable().find(|level| level.id == id).ok_or_else(|| {
            let error = Error::usage(format!("there is no level {id}"));
            match self.levels.as_slice() {
                [] => error.hint("`ferry run --until plan` makes the levels"),
                all => error.hint(format!("the levels are {}", list(all.iter().map(|l| l.id), 40))),
            }
        })
    }

    /// The ladder's levels, then the refinement.
    pub fn reviewable(&self) -> impl Iterator<Item = &Level> {
        self.levels.iter().chain(&self.refinement)
    }

    /// The level under `id` in the ladder.
    pub fn below(&self, id: LevelId) -> Option<&Level> {
        self.levels.windows(2).find(|pair| pair[1].id == id).map(|pair| &pair[0])
    }

    /// The levels that can still change: the highest that is in `rust/`, and those above it.
    pub fn live(&self) -> &[Level] {
        let highest = self.levels.iter().rposition(|level| level.landed().is_some());
        &self.levels[highest.unwrap_or(0)..]
    }

    /// How far `level` has come.
    pub fn state_of(&self, level: &Level) -> LevelState {
        if level.id != LevelId::REFINE && !self.live().iter().any(|live| live.id == level.id) {
            return LevelState::Accepted;
        }
        let Some(work) = &level.work else {
            return level.reduction.as_ref().map_or(LevelState::Planned, |_| LevelState::Reduced);
        };
        let passes = level.verdict().is_some_and(|verdict| self.clears(level.id, verdict));
        if !passes || work.due || self.is_busy(level.id) {
            LevelState::Translating
        } else if work.landed.as_ref() == Some(&work.tree) {
            LevelState::Accepted
        } else if work.proposal.as_ref().is_some_and(|proposal| work.is_described_by(proposal)) {
            LevelState::InReview
        } else {
            LevelState::Translating
        }
    }

    /// Whether every level is accepted.
    pub fn is_done(&self) -> bool {
        self.levels.last().is_some_and(|top| self.state_of(top) == LevelState::Accepted)
    }

    /// The tree that `level` has to stand on, once the level below it holds still.
    pub fn floor(&self, level: &Level) -> Option<TreeId> {
        match self.live().windows(2).find(|pair| pair[1].id == level.id) {
            Some([below, _]) if self.state_of(below) < LevelState::InReview => None,
            Some([below, _]) => below.work.as_ref().map(|work| work.tree.clone()),
            _ => Some(self.landed.clone().unwrap_or_else(TreeId::empty)),
        }
    }

    /// The escalations that wait for an answer.
    pub fn open_escalations(&self) -> impl Iterator<Item = &Escalation> {
        self.questions.iter().filter(|q| q.answer.is_none()).map(|q| &q.escalation)
    }

    /// Whether an open escalation keeps the agents from working. One about a level's Rust does not
    /// hold up the reworking of a level below it.
    pub fn awaits_answer(&self) -> bool {
        let in_hand = self.live().iter().find(|level| self.state_of(level) < LevelState::InReview);
        self.open_escalations().any(|open| {
            matches!(open.subject, Subject::Key | Subject::Budget { .. })
                || in_hand.is_none_or(|level| level.id == open.level)
        })
    }

    /// The escalations that were answered with `choice`.
    pub fn answered(&self, choice: Choice) -> impl Iterator<Item = &Escalation> {
        let chosen = move |q: &&Question| q.answer.as_ref().is_some_and(|a| a.choice == choice);
        self.questions.iter().filter(chosen).map(|question| &question.escalation)
    }

    /// The escalations that were accepted.
    pub fn granted(&self) -> impl Iterator<Item = &Escalation> {
        self.answered(Choice::Accept)
    }

    /// The cases that a person has waived.
    pub fn waived_cases(&self) -> BTreeSet<&str> {
        self.granted().flat_map(|granted| granted.subject.cases()).map(String::as_str).collect()
    }

    /// The crates about which a person answered with `choice`.
    pub fn crates(&self, choice: Choice) -> impl Iterator<Item = &String> {
        self.answered(choice).flat_map(|escalation| match &escalation.subject {
            Subject::Crates { crates } => crates.as_slice(),
            _ => &[],
        })
    }

    /// The answers that stand as rules, each with the question that it first answered.
    pub fn standing_rules(&self) -> impl DoubleEndedIterator<Item = (&Escalation, &Answer)> {
        self.questions.iter().filter_map(|question| {
            Some((&question.escalation, question.answer.as_ref().filter(|a| a.standing)?))
        })
    }

    /// Whether `verdict` lets the level go on: it passed, and what is untested is waived.
    pub(crate) fn clears(&self, level: LevelId, verdict: &Verdict) -> bool {
        let waives = |e: &Escalation| e.level == level && e.subject == Subject::Unverified;
        verdict.pass().is_some() && (!verdict.unverified || self.granted().any(waives))
    }

    /// Whether an agent is working on the level's Rust.
    pub(crate) fn is_busy(&self, level: LevelId) -> bool {
        let round = self.task.as_ref().filter(|open| open.task.stage.is_round());
        round.is_some_and(|open| open.task.level == level)
    }
}
