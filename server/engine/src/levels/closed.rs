//! The level of each case and line in a closed ladder, which is worked out without cutting any C.

use std::collections::HashMap;

use ferry_ladder::Survey;
use ferry_model::plan::{self, Plan};
use ferry_model::state::State;
use ferry_model::upstream::{Difference, Fate};
use ferry_model::{LevelId, Result};

use crate::cases::index::{FileIndex, Index};
use crate::session::Session;

/// A case stays where the plan has it, unless it runs a function that a pending update changes. A
/// function is at the last update that changed it, or else at the lowest level of its cases.
pub(crate) fn index(session: &Session<'_>, state: &State, survey: &Survey) -> Result<Index> {
    let ids: Vec<LevelId> = state.levels.iter().map(|level| level.id).collect();
    let top = ids.len().saturating_sub(1);
    let unplanned = ids.iter().rposition(|id| state.update(*id).is_none()).unwrap_or_default();
    let planned = planned_places(session, state, survey)?;
    let place_of = |name: &String| planned.get(name).copied().unwrap_or(unplanned);
    let mut places: Vec<usize> = survey.cases.iter().map(|case| place_of(&case.name)).collect();

    let mut index = Index::default();
    for source in survey.sources.iter().filter(|source| !source.facts.generated) {
        let path = &source.facts.path;
        let mut file = FileIndex::default();
        for function in &source.facts.functions {
            let name = &function.name;
            let enters = |at: &usize| {
                survey.cases[*at].packed.of(path).is_some_and(|lines| lines.enters(function))
            };
            let cases: Vec<usize> = (0..survey.cases.len()).filter(enters).collect();
            let lowest = cases.iter().map(|at| places[*at]).min().unwrap_or(unplanned);
            let changes = |id: &&LevelId| {
                state.update(**id).is_some_and(|it| it.functions().any(|other| other == name))
            };
            let level = *ids.iter().rfind(changes).unwrap_or(&ids[lowest]);
            file.functions.insert(name.clone(), level);
            file.lines.push((function.first_line..=function.last_line, level));
            file.runs
                .insert(name.clone(), cases.iter().map(|at| &survey.cases[*at].name).collect());
        }
        index.files.insert(path.clone(), file);
    }

    let first_pending = ids.len() - state.pending_updates().len();
    for (place, id) in ids.iter().enumerate().skip(first_pending) {
        for changed in state.update(*id).into_iter().flat_map(|update| &update.changes) {
            for case in cases_entering(survey, &changed.difference).unwrap_or_default() {
                places[case] = place;
            }
        }
    }
    index.levels = ids.into_iter().map(|id| (id, Vec::new())).collect();
    for (case, place) in survey.cases.iter().zip(places) {
        // A whole suite has no lines of its own, and may run anything.
        let place = if case.packed.lines() == 0 { top } else { place };
        index.levels[place].1.push(case.name.clone());
    }
    Ok(index)
}

/// The cases that run a function, by index. `None` unless the compiler has seen it by that name.
pub(crate) fn cases_entering(survey: &Survey, function: &Difference) -> Option<Vec<usize>> {
    if !function.is_function || function.change == Fate::Removed {
        return None;
    }
    let source = survey.sources.iter().find(|source| source.facts.path == function.file)?;
    let compiled = source.facts.functions.iter().find(|it| it.name == function.name)?;
    let enters = |at: &usize| {
        survey.cases[*at].packed.of(&function.file).is_some_and(|lines| lines.enters(compiled))
    };
    Some((0..survey.cases.len()).filter(enters).collect())
}

/// The place in the ladder of each case that the plan names. The plan only labels the cases now, so
/// one that is gone or broken names none.
fn planned_places(
    session: &Session<'_>,
    state: &State,
    survey: &Survey,
) -> Result<HashMap<String, usize>> {
    let text = session.project.read_text(plan::FILE)?.unwrap_or_default();
    let parsed = Plan::parse(&text, &survey.case_names(), &survey.code_names()).ok();
    let mut places = HashMap::new();
    for level in parsed.into_iter().flat_map(|parsed| parsed.plan.levels) {
        if let Some(place) = state.position(level.id).filter(|_| state.update(level.id).is_none()) {
            places.extend(level.cases.into_iter().map(|case| (case, place)));
        }
    }
    Ok(places)
}
