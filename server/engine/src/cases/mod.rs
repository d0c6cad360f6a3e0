//! The cases beyond the recording: those that were generated and kept, the corpus, and the level of each.

pub(crate) mod corpus;
pub(crate) mod folders;
pub mod index;

use ferry_fuzz::{BugInC, Findings, input_digest};
use ferry_model::case::{BreakingInput, Case, KeptCase};
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{LevelId, Result};
use ferry_oracle::Recording;

use crate::programs::Oracle;
use crate::project::baseline;
use crate::project::events::EventSink;

/// What a gate, a search or an agent has turned up, until it is saved.
#[derive(Debug, Default)]
pub(crate) struct Found {
    pub cases: Vec<KeptCase>,
    pub bugs_in_c: Vec<BreakingInput>,
}

impl Found {
    /// Adds `case`, and gives it the name under which it is kept.
    pub(crate) fn add(&mut self, case: &mut Case, level: Option<LevelId>, round: Option<usize>) {
        case.name = format!("generated/{}", input_digest(case).short());
        self.cases.push(KeptCase { case: case.clone(), level, round });
    }

    pub(crate) fn add_bugs_in_c(&mut self, findings: &Findings, harmless: Vec<BreakingInput>) {
        for BugInC { case, report } in findings.bugs_in_c.iter().cloned() {
            self.bugs_in_c.push(BreakingInput { case, report, harmless: false });
        }
        // A report that harmed one input is listed as harmful.
        let is_harmful =
            |it: &BreakingInput| findings.bugs_in_c.iter().any(|bug| bug.report == it.report);
        self.bugs_in_c.extend(harmless.into_iter().filter(|it| !is_harmful(it)));
    }

    /// The event that keeps the cases which `state` lacks, or has at another level.
    pub(crate) fn keeping(&self, state: &State) -> Option<Event> {
        let is_news = |new: &&KeptCase| match state.kept.get(&new.case.name) {
            Some(known) => new.level.is_some() && new.level != known.level,
            None => true,
        };
        let cases: Vec<KeptCase> = self.cases.iter().filter(is_news).cloned().collect();
        (!cases.is_empty()).then_some(Event::CasesKept { cases })
    }

    /// Journals what is new, and gives it folders.
    pub(crate) fn save(&self, events: &EventSink<'_>, oracle: Oracle<'_>) -> Result<()> {
        if self.cases.is_empty() && self.bugs_in_c.is_empty() {
            return Ok(());
        }
        let state = events.state()?;
        if let Some(event) = self.keeping(&state) {
            events.append(event)?;
        }
        let is_news = |bug: &&BreakingInput| {
            state.bugs_in_c.get(&bug.report).is_none_or(|known| known.harmless && !bug.harmless)
        };
        for bug in self.bugs_in_c.iter().filter(is_news) {
            events.append(Event::BugFound { bug: bug.clone() })?;
        }
        baseline::refresh(events.project);
        folders::reconcile(events, oracle)
    }
}

/// The kept cases that `level` is held to, waived ones too, as they are run today.
pub(crate) fn kept(state: &State, recording: &Recording, level: Option<LevelId>) -> Vec<Case> {
    state.kept_up_to(level).map(|kept| as_run_today(kept.case.clone(), recording)).collect()
}

/// A saved case, with the filters that the case it came from has today.
fn as_run_today(mut case: Case, recording: &Recording) -> Case {
    if let Some(parent) = recording.case(&case.file) {
        case.relax = parent.case.relax.clone();
    }
    case
}
