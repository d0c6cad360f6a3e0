//! The adversary: an agent that proposes inputs for the C that nothing reaches.
//!
//! Nothing that it says counts. Its inputs are run, and only those that add coverage, diverge or
//! need a later level are kept.

use std::fmt::Write;
use std::slice;

use ferry_fuzz::{Findings, Search};
use ferry_model::coverage::Coverage;
use ferry_model::event::{Event, ProbeTally};
use ferry_model::state::State;
use ferry_model::text::{count, list};
use ferry_model::{LevelId, Result, TreeId};
use serde_json::json;

use super::inputs::{Input, MAX_INPUTS, unusable};
use crate::cases::{Found, corpus};
use crate::gates::comparison::Comparison;
use crate::gates::generated::{MAX_SHOWN, TIMEOUT};
use crate::gates::listing;
use crate::gates::requirements::Target;
use crate::session::Session;
use crate::tasks::Prompt;
use crate::{judging, levels};

/// How many unreached lines a prompt lists.
const MAX_LISTED: usize = 300;

/// The prompt lists the level's own lines that no case and no input of the corpus runs.
pub(super) fn prompt(session: &Session<'_>, state: &State, level: LevelId) -> Result<Prompt> {
    let oracle = session.oracle();
    let corpus = corpus::load(&session.project.journal, state, &session.recording)?;
    let stride = state.stride(level);
    let updates = stride.iter().filter_map(|level| state.update(level.id));
    let changes: Vec<_> = updates.flat_map(|update| &update.changes).collect();
    let mut unreached =
        levels::index(session, state)?.arriving_in(stride, &oracle.unreached_lines());
    if !changes.is_empty() {
        let reached = &session.recording.summary.coverage;
        unreached = Coverage::default();
        for changed in changes.iter().filter(|changed| !changed.is_run_by(reached)) {
            unreached.merge(&changed.lines.without(reached));
        }
    }
    let requirements = judging::requirements(session, state, Target::Level(level))?;
    let known = [&corpus[..], &requirements.kept].concat();
    let unreached = unreached.without(&oracle.lines_run_by_any(&known)?);
    let listed = listing::with_code(&unreached, &oracle.written_c()?, MAX_LISTED);
    let values = json!({
        "level": { "id": level, "name": state.level(level)?.name },
        "unreached": listed.iter().map(|line| format!("{line}\n")).collect::<String>(),
        "unlisted": unreached.len().saturating_sub(MAX_LISTED),
        "example": requirements.cases.last().map(|recorded| &recorded.case.command),
        "most": MAX_INPUTS,
        "comments": state.work(level)?.comments,
        "is_update": !changes.is_empty(),
        "unshown": state.unshown_changes(stride),
    });
    Ok(Prompt { template: "adversary.md".to_owned(), values })
}

/// Runs the inputs in the tree `written` on the level's Rust, and keeps those that are worth it.
pub(crate) fn run_inputs(
    session: &Session<'_>,
    state: &State,
    level: LevelId,
    written: &TreeId,
) -> Result<()> {
    let Session { project, recording, events, .. } = session;
    let oracle = session.oracle();
    let written = project.repo.read(written)?;
    let inputs = Input::all(oracle.program, &written).map(|input| input.case(oracle.program));
    let inputs: Vec<_> = inputs.collect();
    let mut tally = ProbeTally { written: inputs.len(), ..ProbeTally::default() };
    let mut for_later = Vec::new();

    // The crate that is judged is the level's, whatever the adversary did to its copy.
    let requirements = judging::requirements(session, state, Target::Level(level))?;
    let files = project.repo.read(&state.work(level)?.tree)?;
    if let Some(rust) = session.cargo.build(&files, &requirements.policy)?.binary {
        let comparison = Comparison::new(oracle, &requirements, &rust)?;
        let given = comparison.parents(TIMEOUT);
        let mutator = comparison.mutator(&given, &files);
        let findings = Findings::apart(MAX_SHOWN);
        let mut search = Search::new(comparison.judge(), &mutator, &given, 0, findings)?;
        search.offer(&corpus::load(&project.journal, state, recording)?)?;
        let known = search.kept().len();
        let compared_before = search.findings.compared();
        let diverged_before = search.findings.diverged;
        for input in inputs {
            let waiting_before = search.findings.waiting;
            search.offer(slice::from_ref(&input))?;
            if search.findings.waiting > waiting_before {
                for_later.push(input);
            }
        }
        tally.compared = search.findings.compared() - compared_before;
        tally.added_coverage = search.kept().len() - known;
        tally.diverged = search.findings.diverged - diverged_before;

        corpus::grow(events, recording, &[&search.kept()[known..], &for_later].concat())?;
        let mut found = Found::default();
        found.add_bugs_in_c(&search.findings, comparison.harmless_reports());
        for (mut divergence, _) in search.findings.divergences {
            found.add(&mut divergence.case, Some(level), None);
        }
        found.save(events, oracle)?;
    }
    events.append(Event::Probed { level, tally })?;
    let mut what = format!(
        "of the adversary's {}, {} could be compared, {} added coverage and {} diverged",
        count(tally.written, "input"),
        tally.compared,
        tally.added_coverage,
        tally.diverged
    );
    if !for_later.is_empty() {
        let _ = write!(what, "; kept {} for a later level", for_later.len());
    }
    let unusable = unusable(&written);
    if !unusable.is_empty() {
        let _ = write!(what, "; left out {}, with no `args` that can be read", list(unusable, 5));
    }
    events.append(Event::Settled { level, what }).map(drop)
}
