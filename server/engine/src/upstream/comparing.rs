//! Running the old C beside the new for the pending updates, and journalling what that shows.

use ferry_model::coverage::Coverage;
use ferry_model::event::Event;
use ferry_model::upstream::{Changed, Contrast, Update};
use ferry_model::{Error, Files, Result};

use crate::cases::{Found, corpus};
use crate::gates::cause::lines_of_functions;
use crate::gates::contrast::{self, Sighting, Versions};
use crate::gates::requirements::Target;
use crate::judging;
use crate::project::observe::Observer;
use crate::session::Session;

/// How many witnesses the journal keeps for an update.
const MAX_WITNESSES: usize = 100;

/// Compares the two versions, unless that has been done. What the search finds is kept as cases, so
/// the Rust is held to the new C wherever that is known to differ.
pub(super) fn old_with_new(session: &Session<'_>, old_and_new: (&Files, &Files)) -> Result<()> {
    let Session { project, recording, events, .. } = session;
    let oracle = session.oracle();
    let state = events.state()?;
    let updates: Vec<&Update> =
        state.pending_updates().iter().filter_map(|level| state.update(level.id)).collect();
    let is_compared =
        |it: &&Update| state.contrast(it.rung.id).is_some_and(|it| it.no_search.is_none());
    if updates.iter().all(is_compared) {
        return Ok(());
    }
    // An input that broke the old C is the likeliest to show a fix.
    let mut known: Vec<_> = state.bugs_in_c.values().map(|bug| bug.case.clone()).collect();
    known.extend(corpus::load(&project.journal, &state, recording)?.into_iter().rev());
    let versions = Versions {
        oracle,
        requirements: &judging::requirements(session, &state, Target::Program)?,
        old: super::past::project(session, &state)?,
        changes: updates.iter().flat_map(|update| &update.changes).collect(),
        known,
    };
    let mut no_search = None;
    let mut sightings = versions.compare()?.unwrap_or_else(|failure| {
        let warning = Error::usage(format!("the old C cannot be compared with the new: {failure}"));
        events.warning(&warning.hint(
            "the Rust is still held to the new C; if you mend `build` so that it serves both \
             versions, the next run compares them",
        ));
        no_search = Some(failure.message);
        Vec::new()
    });
    let masked = super::singly::masked_changes(&versions, old_and_new, &mut sightings)?;

    // A case belongs to the highest update whose functions it runs.
    let functions = |update: &&Update| {
        lines_of_functions(
            &update.functions().cloned().collect::<Vec<_>>(),
            &recording.summary.sources,
        )
    };
    let functions: Vec<Coverage> = updates.iter().map(functions).collect();
    let shown_by_any = contrast::lines_of_witnesses(&sightings);
    let mut found = Found::default();
    let mut by_update = vec![Vec::new(); updates.len()];
    for mut sighting in sightings {
        let place = functions.iter().rposition(|lines| lines.overlaps(&sighting.lines));
        let place = place.unwrap_or_default();
        if sighting.is_new {
            found.add(&mut sighting.case, Some(updates[place].rung.id), None);
        }
        by_update[place].push(sighting);
    }
    found.save(events, oracle)?;

    for (update, sightings) in updates.iter().zip(by_update) {
        let shown = contrast::lines_of_witnesses(&sightings);
        let shows = |lines: &Coverage, changed: &Changed| {
            changed.is_run_by(lines) && !masked.contains(&changed.difference)
        };
        let shows_all = update.changes.iter().all(|changed| shows(&shown, changed));
        let mut witnesses: Vec<_> = sightings.iter().filter_map(Sighting::witness).collect();
        witnesses.sort_by_key(|witness| witness.memory_error.is_none());
        witnesses.truncate(MAX_WITNESSES);
        let is_unshown = |it: &&Changed| !it.lines.is_empty() && !shows(&shown_by_any, it);
        let unshown = update.changes.iter().filter(is_unshown);
        let unshown = unshown.map(|changed| changed.difference.clone()).collect();
        let contrast = Contrast { witnesses, shows_all, unshown, no_search: no_search.clone() };
        if state.contrast(update.rung.id) != Some(&contrast) {
            events.append(Event::Contrasted { level: update.rung.id, contrast })?;
        }
    }
    Ok(())
}
