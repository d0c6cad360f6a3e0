//! The state of a migration: a fold over the journal's events.

mod cases;
mod fold;
mod guard;
mod hunks;
mod inheriting;
mod inquiry;
mod names;
mod replan;
mod strides;
mod undo;
mod updates;
mod waivers;
mod work;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use inquiry::{Inquiry, Outcome};
pub use undo::Decision;
pub use work::{Attempt, Rework, Round, Work};

use crate::case::{BreakingInput, KeptCase};
use crate::config::Roles;
use crate::escalation::{Answer, Cause, Choice, Escalation, Subject};
use crate::event::{Basis, Ending, Record, Reduction};
use crate::gate::Verdict;
use crate::review::{Author, Comment, Proposal};
use crate::task::{Role, Spend, Stage, Task};
use crate::text::list;
use crate::upstream::{Contrast, Update};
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
    /// A run has started at some time.
    has_run: bool,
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
    /// What each agent's tasks cost together, by its name.
    pub(crate) spent_by_agent: BTreeMap<String, Spend>,
    /// Every escalation that was not withdrawn, oldest first.
    pub questions: Vec<Question>,
    /// How many escalations there have been.
    pub escalations: u32,
    /// The decisions that can still be undone, oldest first.
    pub decisions: Vec<Arc<Decision>>,
    /// What the levels were last made from.
    pub basis: Option<Basis>,
    /// The whole C as it was before edits first gave it lines that no case runs.
    pub c_before_gains: Option<TreeId>,
    /// The generated cases that are kept, by name.
    pub kept: BTreeMap<String, Arc<KeptCase>>,
    /// The inputs that break the C, by their report.
    pub bugs_in_c: BTreeMap<String, Arc<BreakingInput>>,
    /// The texts that hold the corpus, oldest first.
    pub corpus: Vec<Digest>,
    /// The cases that an adversary wrote for a project with none.
    pub seeds: Option<TreeId>,
    /// The text that says how far the latest refinement has come.
    pub checkpoint: Option<Digest>,
    /// The last event that may have changed what the gates require: a kept case or a waiver.
    pub requirements_changed_at: u64,
    /// What a person has told the agent of a request that was stuck.
    pub advice: Vec<String>,
    /// The request that each task is for, by the task's id.
    pub(crate) requests: BTreeMap<u32, Digest>,
    /// The id of the last task before a person let stuck or refused agents try again.
    pub(crate) patience_renewed_at: u32,
    /// The tasks that have ended and belong to no level's work, by id.
    attempts: BTreeMap<u32, Arc<Attempt>>,
    /// A person's questions to the translator, oldest first.
    inquiries: Vec<Inquiry>,
    /// What each acceptance that still stands did to `rust/`, oldest first.
    landings: Vec<Landing>,
    /// The waivers that an edit to the C has ended, by adding untested code or rewriting their line.
    lapsed: BTreeSet<u32>,
    cases_changed_at: u64,
    /// The names that Ferry drafted and that nobody has changed since.
    drafted_names: BTreeMap<LevelId, String>,
    /// The id of the last task before that draft.
    drafted_at: u32,
    /// The plan is no longer applied, and the ladder grows only by updates.
    closed: bool,
    updates: BTreeMap<LevelId, Arc<Update>>,
    contrasts: BTreeMap<LevelId, Arc<Contrast>>,
    /// The build scripts of each whole C that the levels have been made from.
    scripts: BTreeMap<TreeId, TreeId>,
    baseline: Option<Digest>,
    /// The levels that came with a baseline, each with the lines of its C.
    inherited: BTreeMap<LevelId, usize>,
}

/// What accepting a proposal did to `rust/`. A person's own edits are in both trees.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Landing {
    /// The proposal's level.
    pub level: LevelId,
    /// What `rust/` held before.
    pub before: TreeId,
    /// What it held afterwards.
    pub after: TreeId,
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
    /// Its Rust, once it is started. Of a stride, only the highest level has this.
    pub work: Option<Arc<Work>>,
}

impl Level {
    /// The verdict on the level's present tree against its present spec.
    pub fn verdict(&self) -> Option<&Verdict> {
        let work = self.work.as_ref()?;
        let held_to = |spec: &Digest| self.reduction.as_ref().is_none_or(|now| now.spec == *spec);
        let verdict = work.verdict.as_ref()?;
        let is_enough = !verdict.preliminary || work.awaits_first_task();
        (verdict.tree == work.tree && held_to(&verdict.spec) && is_enough).then_some(verdict)
    }

    /// The latest proposal. Its hunks can be decided even while the translator reworks it.
    pub fn proposal(&self) -> Option<&Proposal> {
        self.work.as_ref()?.proposal.as_ref()
    }

    /// Whether the level has been accepted into `rust/`. It may have been changed since.
    pub fn is_in_rust(&self) -> bool {
        self.landed().is_some()
    }

    /// Whether the crate that the level started from passes cases that run all the C that it adds,
    /// and nobody has asked for anything else.
    pub(crate) fn has_nothing_to_port(&self) -> bool {
        let is_untouched = |work: &Arc<Work>| {
            work.awaits_first_task() && work.rounds.is_empty() && work.comments.is_empty()
        };
        self.work.as_ref().is_some_and(is_untouched)
            && self.verdict().is_some_and(|it| it.pass().is_some() && it.runs_all_that_is_added)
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
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    /// The escalation.
    #[serde(flatten)]
    pub escalation: Escalation,
    /// The answer.
    pub answer: Option<Answer>,
}

impl Question {
    /// The question with its answer, as the translator gets them.
    fn as_comment(&self) -> Option<Comment> {
        let answer = self.answer.as_ref()?;
        let question = &self.escalation.question;
        let text = format!("{question} Answer: {}. {}", answer.choice, answer.message);
        Some(Comment::new(Author::Person, text.trim_end()))
    }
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

    /// Where the level stands in the ladder, counted from 0. Ids need not be in order.
    pub fn position(&self, id: LevelId) -> Option<usize> {
        self.levels.iter().position(|level| level.id == id)
    }

    /// Whether `id` is the highest level, whose C is the whole program.
    pub fn is_top(&self, id: LevelId) -> bool {
        self.levels.last().is_some_and(|top| top.id == id)
    }

    /// The level under `id` in the ladder.
    pub fn below(&self, id: LevelId) -> Option<&Level> {
        self.levels.windows(2).find(|pair| pair[1].id == id).map(|pair| &pair[0])
    }

    /// The levels that can still change: the highest that is in `rust/`, and those above it.
    /// While there are updates to port, only those can.
    pub fn live(&self) -> &[Level] {
        if !self.pending_updates().is_empty() {
            return self.pending_updates();
        }
        let highest = self.levels.iter().rposition(|level| level.landed().is_some());
        &self.levels[highest.unwrap_or(0)..]
    }

    /// How far `level` has come.
    pub fn state_of(&self, level: &Level) -> LevelState {
        if level.id != LevelId::REFINE && !self.live().iter().any(|live| live.id == level.id) {
            return LevelState::Accepted;
        }
        let Some(work) = &level.work else {
            return match self.stride(level.id) {
                [_, .., head] => self.state_of(head),
                _ if level.reduction.is_some() => LevelState::Reduced,
                _ => LevelState::Planned,
            };
        };
        let passes = level.verdict().is_some_and(|verdict| self.clears(level.id, verdict));
        if !passes || work.due || self.is_busy(level.id) {
            LevelState::Translating
        } else if work.landed.as_ref() == Some(&work.tree) {
            LevelState::Accepted
        } else if !work.owes_proposal
            && work.proposal.as_ref().is_some_and(|proposal| work.is_described_by(proposal))
        {
            LevelState::InReview
        } else {
            LevelState::Translating
        }
    }

    /// Whether every level is accepted. The project may have changed since.
    pub fn is_done(&self) -> bool {
        self.levels.last().is_some_and(|top| self.state_of(top) == LevelState::Accepted)
    }

    /// Whether the latest run has started and not ended. It may have been killed.
    pub fn is_run_unended(&self) -> bool {
        self.has_run && self.ending.is_none()
    }

    /// The tree that `level` has to be built on; `None` while the level below is with the agents.
    pub fn floor(&self, level: &Level) -> Option<TreeId> {
        let first = self.stride(level.id).first().unwrap_or(level);
        match self.live().windows(2).find(|pair| pair[1].id == first.id) {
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
                || in_hand.is_none_or(|level| self.head(level.id) == self.head(open.level))
        })
    }

    /// The escalations that were answered with `choice`.
    pub fn answered(&self, choice: Choice) -> impl Iterator<Item = &Escalation> {
        let chosen = move |q: &&Question| q.answer.as_ref().is_some_and(|a| a.choice == choice);
        self.questions.iter().filter(chosen).map(|question| &question.escalation)
    }

    /// The escalations that were accepted, and whose answer still holds.
    pub fn granted(&self) -> impl Iterator<Item = &Escalation> {
        self.answered(Choice::Accept).filter(|granted| !self.lapsed.contains(&granted.id))
    }

    /// The cases that a person has waived.
    pub fn waived_cases(&self) -> BTreeSet<&str> {
        self.granted().flat_map(|granted| granted.subject.cases()).map(String::as_str).collect()
    }

    /// The causes that a person has waived.
    pub fn waived_causes(&self) -> impl Iterator<Item = &Cause> {
        self.granted().filter_map(|granted| granted.covers.as_ref())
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

    /// The acceptances that discarding `level` and the levels above it takes back, oldest first.
    pub fn landings_from(&self, level: LevelId) -> &[Landing] {
        let discarded = self.ids_from(self.stride(level).first().map_or(level, |first| first.id));
        let first = self.landings.iter().position(|landing| discarded.contains(&landing.level));
        &self.landings[first.unwrap_or(self.landings.len())..]
    }

    /// Whether `task` asks the adversary for inputs at a level that has Rust.
    pub fn is_probe(&self, task: &Task) -> bool {
        task.stage == Stage::Probe
            && !self.requests.contains_key(&task.id)
            && self.work(task.level).is_ok()
    }

    /// The tasks for the request `key` that have ended, oldest first.
    pub(crate) fn attempts<'s>(&'s self, key: &Digest) -> impl Iterator<Item = &'s Attempt> {
        let tasks = self.requests.iter().filter(move |(_, own)| *own == key);
        tasks.filter_map(|(task, _)| self.attempts.get(task)).map(Arc::as_ref)
    }

    /// Whether `escalation` is about the agent of a request, and not about a level's Rust.
    pub(crate) fn is_about_request(&self, escalation: &Escalation) -> bool {
        matches!(escalation.subject, Subject::Stuck | Subject::Key)
            && (escalation.level == LevelId::REFINE || self.work(escalation.level).is_err())
    }

    fn question(&self, id: u32) -> Option<&Question> {
        self.questions.iter().find(|question| question.escalation.id == id)
    }

    /// The ids of `level` and the levels above it.
    fn ids_from(&self, level: LevelId) -> Vec<LevelId> {
        self.levels.iter().map(|level| level.id).skip_while(|id| *id != level).collect()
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
