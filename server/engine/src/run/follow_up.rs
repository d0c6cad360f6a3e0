//! What has to follow a person's decision or edit while no run is going on. A run does all of this
//! by itself, so each of these returns at once while there is one.

use ferry_model::Result;
use ferry_model::config::ReviewMode;
use ferry_model::state::State;
use ferry_model::workflow::Policy;

use super::steps;
use crate::output::suite;
use crate::project::events::EventSink;
use crate::project::observe::Observer;
use crate::project::{Project, baseline, basis};
use crate::review::{landing, suite_folder};
use crate::session::Session;
use crate::{levels, refine, status, upstream};

/// Judges what a decision has altered, and gives a port that it has finished its suite. The decision
/// stands whatever happens here, so a failure is a warning.
pub(crate) fn after_decision(project: &Project, observer: &dyn Observer) {
    if let Err(error) = recheck(project, observer) {
        observer.warning(&error);
    }
    refresh_suite(project, observer);
}

/// The same after a person has saved edits to `rust/`.
pub(crate) fn after_edits(project: &Project, observer: &dyn Observer) -> Result<()> {
    if !project.is_running() && project.state()?.landed.is_some() {
        landing::take_in_edits(project)?;
    }
    recheck(project, observer)?;
    refresh_suite(project, observer);
    Ok(())
}

/// Judges the levels that have no verdict, and restacks those above them. Returns `false` if that is
/// left to a run.
pub(crate) fn recheck(project: &Project, observer: &dyn Observer) -> Result<bool> {
    if !has_unjudged(&*project.state()?) {
        return Ok(!project.is_running());
    }
    let Some(lock) = project.paths.try_run_lock()? else { return Ok(false) };
    let events = EventSink::new(project, observer, Some(&lock))?;
    if project.config()?.tests.is_empty() {
        return refine::rejudge_without_c(&events).map(|()| true);
    }
    let session = Session::with(events)?;
    let state = project.state()?;
    // A verdict names a level's spec, so that has to follow from the project as it is now.
    let is_reduced = state.levels.iter().any(|level| level.reduction.is_some());
    if is_reduced && basis::first_change(project, &state)?.is_some() {
        upstream::bring_up_to_date(&session, &lock)?;
    }
    let policy = steps::policy(&session.config, state.roles.clone());
    steps::catch_up(&session, &Policy { review: ReviewMode::Later, ..policy })?;
    baseline::write(project)?;
    Ok(true)
}

/// Writes the suite if the migration is done and has none. A failure is a warning.
pub(crate) fn refresh_suite(project: &Project, observer: &dyn Observer) {
    let refresh = || {
        let state = project.state()?;
        let is_due =
            state.is_done() && !project.is_running() && !suite_folder::exists(&project.paths);
        if is_due && status::outdated(project, &state)?.is_none() {
            suite::write(&Session::open(project, observer)?)?;
        }
        Ok(())
    };
    refresh().unwrap_or_else(|error| observer.warning(&error));
}

/// Records, plans and reduces what is out of date, for a command that needs the levels' C. Unlike
/// the others here, it is refused while a run is going on.
pub(crate) fn prepare(project: &Project, observer: &dyn Observer) -> Result<()> {
    let lock = project.paths.run_lock()?;
    let session = Session::with(EventSink::new(project, observer, Some(&lock))?)?;
    upstream::bring_up_to_date(&session, &lock)
}

/// Applies the plan as it is now, and reduces the levels again if they had been reduced.
pub(crate) fn replan(project: &Project, observer: &dyn Observer) -> Result<()> {
    let Some(lock) = project.paths.try_run_lock()? else { return Ok(()) };
    let session = Session::with(EventSink::new(project, observer, Some(&lock))?)?;
    if upstream::is_followed(&session)? {
        return Ok(());
    }
    let was_reduced = project.state()?.levels.iter().any(|level| level.reduction.is_some());
    let planned = levels::plan(&session, &lock)?;
    if was_reduced { levels::reduce(&session, &lock, planned) } else { Ok(()) }
}

fn has_unjudged(state: &State) -> bool {
    let mut levels = state.live().iter().chain(&state.refinement);
    levels.any(|level| level.work.is_some() && level.verdict().is_none())
}
