//! Where a migration stands, as every client shows it.

pub(crate) mod omissions;

use std::collections::BTreeMap;

use ferry_model::budget::{Estimate, Scope};
use ferry_model::escalation::{Choice, Escalation, Subject};
use ferry_model::event::{Ending, Record};
use ferry_model::state::{Level, Question, State};
use ferry_model::task::{Role, Spend, Task};
use ferry_model::{Digest, LevelId, LevelState, Result};
use serde::Serialize;

pub use self::omissions::{Omission, OmissionKind};
use crate::Project;
use crate::observe::Progress;

/// Where a migration stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Status {
    /// Every level is accepted, and `rust/` is what passed the top level's gates.
    pub done: bool,
    /// Why it is not done although every level is accepted: what has changed since the verdict.
    pub outdated: Option<String>,
    /// An orchestrator is at work.
    pub running: bool,
    /// It has nothing to do until a person acts.
    pub waiting: bool,
    /// What it is doing.
    pub progress: Option<Progress>,
    /// Why the last run ended.
    pub ending: Option<Ending>,
    /// The recording's figures.
    pub record: Option<Record>,
    /// The ladder, lowest first.
    pub levels: Vec<LevelStatus>,
    /// The result of `ferry refine`.
    pub refinement: Option<LevelStatus>,
    /// The task in hand.
    pub task: Option<Task>,
    /// The escalations that wait for an answer.
    pub escalations: Vec<OpenEscalation>,
    /// What a person has excused.
    pub waivers: Vec<Waiver>,
    /// Everything that is waived, set aside, left out or not measured.
    pub omissions: Vec<Omission>,
    /// What the agents have cost.
    pub spend: Spend,
    /// The same, by role.
    pub spend_by_role: BTreeMap<Role, Spend>,
    /// What they are likely to cost from here.
    pub estimate: Estimate,
    /// The decision that `undo` would take back.
    pub undo: Option<String>,
}

/// Where one level stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LevelStatus {
    /// Its id.
    pub id: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// How far it has come.
    pub state: LevelState,
    /// How many cases it and the levels below it have.
    pub cases: usize,
    /// The non-blank lines of its C; 0 until it is reduced.
    pub c_lines: usize,
    /// How many cases its Rust passed when it was last judged.
    pub passed: Option<usize>,
    /// That verdict, in words.
    pub verdict: Option<String>,
    /// The hash of its proposal.
    pub proposal: Option<Digest>,
    /// What its tasks have cost.
    pub spend: Spend,
}

/// An escalation, with what each answer would do.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct OpenEscalation {
    /// The escalation.
    #[serde(flatten)]
    pub escalation: Escalation,
    /// What accepting does.
    pub on_accept: String,
    /// What rejecting does.
    pub on_reject: String,
}

/// Something that a person has excused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Waiver {
    /// The escalation that granted it.
    pub escalation: u32,
    /// The level at which it came up.
    pub level: LevelId,
    /// The cases that need not pass. Empty where the waiver is for something else.
    pub cases: Vec<String>,
    /// The question that was accepted.
    pub question: String,
    /// The reason that was put to the person.
    pub reason: String,
}

impl Project {
    /// Where the migration stands now.
    pub fn status(&self) -> Result<Status> {
        self.status_in(&*self.state()?)
    }

    pub(crate) fn status_in(&self, state: &State) -> Result<Status> {
        let landed =
            state.landed.as_ref().filter(|_| state.is_done()).map(|tree| self.repo.read(tree));
        let done = match landed {
            Some(landed) => landed? == self.rust_files()?,
            None => false,
        };
        let open = |escalation: &Escalation| OpenEscalation {
            on_accept: escalation.subject.effect(Choice::Accept),
            on_reject: escalation.subject.effect(Choice::Reject),
            escalation: escalation.clone(),
        };
        let roles = state.charges.iter().map(|charge| charge.role);
        let roles = roles.collect::<std::collections::BTreeSet<_>>();
        Ok(Status {
            done,
            outdated: (state.is_done() && !done).then(|| "rust/ has changed".to_owned()),
            running: self.is_running(),
            waiting: self.progress().is_some_and(|progress| progress.step == Progress::WAITING),
            omissions: all_omissions(self, state),
            progress: self.progress(),
            ending: state.ending.clone(),
            record: state.record.clone(),
            levels: state.levels.iter().map(|level| level_status(state, level)).collect(),
            refinement: state
                .refinement
                .as_ref()
                .filter(|level| level.work.is_some())
                .map(|level| level_status(state, level)),
            task: state.task.as_ref().map(|open| open.task.clone()),
            escalations: state.open_escalations().map(open).collect(),
            waivers: state.questions.iter().filter_map(waiver).collect(),
            spend: state.spent(Scope::Total),
            spend_by_role: roles
                .into_iter()
                .map(|role| (role, state.spent(Scope::Role(role))))
                .collect(),
            estimate: state.estimate(),
            undo: state.decisions.last().map(|decision| decision.what.clone()),
        })
    }
}

fn level_status(state: &State, level: &Level) -> LevelStatus {
    LevelStatus {
        id: level.id,
        name: level.name.clone(),
        state: state.state_of(level),
        cases: level.cases,
        c_lines: level.reduction.as_ref().map_or(0, |reduction| reduction.c_lines),
        passed: level.verdict().map(|verdict| verdict.passed),
        verdict: level.verdict().map(ToString::to_string),
        proposal: level.proposal().map(|proposal| proposal.hash()),
        spend: state.spent(Scope::Level(level.id)),
    }
}

fn waiver(Question { escalation, answer }: &Question) -> Option<Waiver> {
    let accepted = answer.as_ref()?.choice == Choice::Accept;
    let excuses = !matches!(
        escalation.subject,
        Subject::Stuck | Subject::Crates { .. } | Subject::Key | Subject::Budget { .. }
    );
    (accepted && excuses).then(|| Waiver {
        escalation: escalation.id,
        level: escalation.level,
        cases: escalation.subject.cases().to_vec(),
        question: escalation.question.clone(),
        reason: escalation.happened.clone(),
    })
}

fn all_omissions(project: &Project, state: &State) -> Vec<Omission> {
    let mut all = omissions::by_answers(state);
    all.extend(match ferry_oracle::Summary::load(&project.paths.recording()) {
        Ok(Some(summary)) => omissions::by_recording(&summary),
        _ => omissions::by_figures(state),
    });
    if let Ok(config) = project.config() {
        all.extend(omissions::by_settings(&config));
        let mut verdicts = state.live().iter().filter_map(Level::verdict);
        if let Some(verdict) = verdicts.rfind(|verdict| verdict.pass().is_some()) {
            all.extend(omissions::by_verdict(verdict, &config));
        }
    }
    all.sort_by_key(|omission| omission.kind);
    all
}
