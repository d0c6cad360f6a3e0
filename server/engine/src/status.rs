//! Where a migration stands, as every client shows it.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use ferry_model::budget::{Estimate, Scope};
use ferry_model::config::Config;
use ferry_model::escalation::{Choice, Escalation, Subject};
use ferry_model::event::{Ending, Record};
use ferry_model::gate::Verdict;
use ferry_model::state::{Level, State};
use ferry_model::task::{Role, Spend, Task};
use ferry_model::text::{count, list};
use ferry_model::{Digest, LevelId, LevelState, Result};
use ferry_oracle::Summary;
use serde::Serialize;

use crate::cases::index::Index;
use crate::omissions;
pub use crate::omissions::{Omission, OmissionKind};
use crate::project::observe::Progress;
use crate::project::{Project, basis, events};
use crate::upstream::behind;
pub use crate::upstream::behind::{Behind, Porting};

/// Where a migration stands.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Status {
    /// Every level is accepted, and `rust/` as it is now has passed the top level's gates for the C,
    /// the cases and the settings as they are now.
    pub done: bool,
    /// What has changed since the verdicts below were given, so that a run has to look again.
    pub outdated: Option<String>,
    /// What the C has changed since the port in `rust/` was complete.
    pub behind: Vec<Behind>,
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

impl Status {
    /// What has to follow the word "done", so that it never stands alone: `, with 3 omissions`.
    pub fn caveat(&self) -> String {
        match self.omissions.len() {
            0 => String::new(),
            omissions => format!(", with {}", count(omissions, "omission")),
        }
    }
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
    /// The levels of its stride, lowest first, if there are several. The last has the proposal.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stride: Vec<LevelId>,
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

/// Where the migration stands in `state`, with the project as it is now.
pub(crate) fn of(project: &Project, state: &State) -> Result<Status> {
    let outdated = outdated(project, state)?;
    let done = state.is_done() && outdated.is_none();
    let published = events::published(project);
    let open = |escalation: &Escalation| OpenEscalation {
        on_accept: escalation.effect(Choice::Accept),
        on_reject: escalation.effect(Choice::Reject),
        escalation: escalation.clone(),
    };
    let roles: BTreeSet<Role> = state.charges.iter().map(|charge| charge.role).collect();
    let refinement = state.refinement.as_ref().filter(|level| level.work.is_some());
    Ok(Status {
        done,
        outdated,
        behind: if done { Vec::new() } else { behind::all(project, state)? },
        running: project.is_running(),
        waiting: published.as_ref().is_some_and(|published| published.waiting),
        progress: published.map(|published| published.progress),
        ending: state.ending.clone(),
        record: state.record.clone(),
        levels: ladder(project, state),
        refinement: refinement.map(|level| level_status(state, level)),
        task: state.task.as_ref().map(|open| open.task.clone()),
        escalations: state.open_escalations().map(open).collect(),
        waivers: waivers(state),
        omissions: Omissions::load(project, state).with(omissions::last_pass(state)),
        spend: state.spent(Scope::Total),
        spend_by_role: roles.into_iter().map(|it| (it, state.spent(Scope::Role(it)))).collect(),
        estimate: state.estimate(),
        undo: state.decisions.last().map(|decision| decision.what.clone()),
    })
}

/// What has changed since the verdicts in `state` were given, as a clause.
pub(crate) fn outdated(project: &Project, state: &State) -> Result<Option<String>> {
    if state.is_done() {
        let landed = state.landed.as_ref().map(|tree| project.repo.read(tree)).transpose()?;
        if landed != Some(project.rust_files()?) {
            return Ok(Some("rust/ has changed".to_owned()));
        }
    } else if state.basis.is_none() || state.live().iter().all(|level| level.verdict().is_none()) {
        return Ok(None);
    }
    basis::first_change(project, state)
}

/// What a person has excused, and that still holds.
pub(crate) fn waivers(state: &State) -> Vec<Waiver> {
    let excuses = |granted: &&Escalation| {
        !matches!(
            granted.subject,
            Subject::Stuck | Subject::Crates { .. } | Subject::Key | Subject::Budget { .. }
        )
    };
    let waiver = |granted: &Escalation| Waiver {
        escalation: granted.id,
        level: granted.level,
        cases: granted.subject.cases().to_vec(),
        question: granted.question.clone(),
        reason: granted.happened.clone(),
    };
    state.granted().filter(excuses).map(waiver).collect()
}

/// What no verdict on the project covers. It is read once, for any number of verdicts.
pub(crate) struct Omissions {
    of_project: Vec<Omission>,
    config: Option<Config>,
}

impl Omissions {
    pub(crate) fn load(project: &Project, state: &State) -> Self {
        let config = project.config().ok();
        // After a pull, the recording on disk is of the project as it was.
        let is_latest = |it: &Summary| {
            state.record.as_ref().is_none_or(|record| record.fingerprint == it.fingerprint)
        };
        let summary = Summary::load(&project.paths.recording()).ok().flatten().filter(is_latest);
        let of_project =
            omissions::of_project(&project.paths, state, config.as_ref(), summary.as_ref());
        Self { of_project, config }
    }

    /// Those, and what a `verdict` that passes let through or could not measure.
    pub(crate) fn with(&self, verdict: Option<&Verdict>) -> Vec<Omission> {
        let mut all = self.of_project.clone();
        if let (Some(verdict), Some(config)) = (verdict, &self.config) {
            all.extend(omissions::by_verdict(verdict, config));
        }
        all.sort_by_key(|omission| omission.kind);
        all
    }
}

/// What the migration is doing or waiting for, in one sentence.
pub fn headline(status: &Status) -> String {
    let in_review = status.levels.iter().filter(|level| level.proposal.is_some()).count();
    match (&status.task, &status.ending, &status.outdated) {
        _ if status.done => format!("The migration is done{}.", status.caveat()),
        _ if !status.escalations.is_empty() => "An escalation waits for your answer.".to_owned(),
        (Some(task), ..) if status.running => {
            let level = status.levels.iter().find(|level| level.id == task.level);
            let first = level.and_then(|level| level.stride.first());
            let from = first.map(|first| format!("{first} to ")).unwrap_or_default();
            format!("{from}{}: {} by {}.", task.level, task.stage, task.agent)
        }
        (_, Some(Ending::Failed { message, .. }), _) => format!("The run failed: {message}"),
        _ if in_review > 0 => format!("{} to review.", count(in_review, "proposal")),
        _ if status.running => "A run is going on.".to_owned(),
        _ if !status.behind.is_empty() => {
            let names = status.behind.iter().map(|behind| &behind.difference.name);
            format!("The Rust is behind the C in {}.", list(names, 3))
        }
        (.., Some(change)) => format!("The port has to be judged again: {change}."),
        _ if status.record.is_none() => "The migration has not started.".to_owned(),
        _ => "No run is going on.".to_owned(),
    }
}

/// A level inside a stride has no verdict of its own. Its cases are among those of the stride's.
fn ladder(project: &Project, state: &State) -> Vec<LevelStatus> {
    let waived = state.waived_cases();
    let index = LazyCell::new(|| Index::load(project));
    let cases_not_waived = |level: &Level| {
        if waived.is_empty() {
            return Some(level.cases);
        }
        let cases = index.as_ref()?.cases_up_to(level.id);
        Some(cases.filter(|case| !waived.contains(case.as_str())).count())
    };
    let status = |level: &Level| {
        let mut status = level_status(state, level);
        if let [_, .., head] = state.stride(level.id)
            && head.id != level.id
        {
            let passes = head.verdict().is_some_and(|verdict| verdict.pass().is_some());
            status.passed = passes.then(|| cases_not_waived(level)).flatten();
            status.verdict = Some(format!("is judged with {}", head.id));
        }
        status
    };
    state.levels.iter().map(status).collect()
}

fn level_status(state: &State, level: &Level) -> LevelStatus {
    let stride = state.stride(level.id);
    LevelStatus {
        stride: if stride.len() > 1 { stride.iter().map(|it| it.id).collect() } else { Vec::new() },
        id: level.id,
        name: level.name.clone(),
        state: state.state_of(level),
        cases: level.cases,
        c_lines: state.c_lines(level),
        passed: level.verdict().map(|verdict| verdict.passed),
        verdict: level.verdict().map(ToString::to_string),
        proposal: level.proposal().map(|proposal| proposal.hash()),
        spend: state.spent(Scope::Level(level.id)),
    }
}
