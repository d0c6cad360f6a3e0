//! Keeping each waiver true to its cause while the C and the cases change.

use ferry_model::escalation::{Cause, Escalation, Place};
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Files, Result};

use crate::gates::cause;
use crate::programs::Oracle;

/// The events that bring the waivers of `state` up to date. `is_same_c` says that only the cases
/// can have changed since the last time.
pub(super) fn events(oracle: Oracle<'_>, state: &State, is_same_c: bool) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for waiver in state.granted() {
        match &waiver.covers {
            Some(Cause::Undefined { place, .. }) => {
                events.extend(follow_line(waiver, place, &oracle.written_c()?));
            }
            // After an edit to the C, cases that never needed the feature may run its functions.
            Some(Cause::Feature { functions, .. }) if is_same_c && !functions.is_empty() => {
                events.extend(take_new_cases(oracle, state, waiver, functions)?);
            }
            _ => {}
        }
    }
    Ok(events)
}

fn follow_line(waiver: &Escalation, place: &Place, c: &Files) -> Option<Event> {
    match cause::present_line(place, c) {
        None => Some(Event::WaiverLapsed { id: waiver.id }),
        Some(line) if line != place.line => Some(Event::WaiverMoved { id: waiver.id, line }),
        Some(_) => None,
    }
}

fn take_new_cases(
    oracle: Oracle<'_>,
    state: &State,
    waiver: &Escalation,
    functions: &[String],
) -> Result<Option<Event>> {
    let lines = cause::lines_of_functions(functions, &oracle.recording.summary.sources);
    let waived = state.waived_cases();
    let mut cases = oracle.given_cases_running(&lines)?;
    cases.retain(|name| !waived.contains(name.as_str()));
    Ok((!cases.is_empty()).then_some(Event::WaiverExtended { id: waiver.id, cases }))
}
