//! Saying why a level that was accepted has to be judged again.

use std::collections::HashSet;

use ferry_model::state::{Level, State};
use ferry_model::text::{count, list};
use ferry_model::{Error, LevelId, LevelState, Result};

use super::{Planned, reduce};
use crate::cases::index::Index;
use crate::session::Session;

/// The warning, if new cases take the highest accepted level back to the gates. `state` and `before`
/// are the journal and the index from before the plan was applied.
pub(super) fn by_new_cases(
    session: &Session<'_>,
    state: &State,
    before: Option<&Index>,
    planned: &Planned,
) -> Result<Option<Error>> {
    let is_accepted = |level: &&Level| state.state_of(level) == LevelState::Accepted;
    let Some(accepted) = state.live().first().filter(is_accepted) else {
        return Ok(None);
    };
    let id = accepted.id;
    let Some(rung) = planned.rungs.iter().find(|rung| rung.id == id) else { return Ok(None) };
    let key = reduce::key(session, planned, id)?;
    if accepted.reduction.as_ref().is_none_or(|old| old.key == key) {
        return Ok(None);
    }
    let reason = match before.map(|before| new_cases(before, &planned.index, id)) {
        Some((own, _)) if !own.is_empty() => {
            format!("it is now held to {}: {}", count(own.len(), "new case"), list(own, 5))
        }
        Some((_, higher)) if !higher.is_empty() => {
            format!("its C is cut anew, given what these new cases run: {}", list(higher, 5))
        }
        // The index is only a cache, and without it the cases can be counted but not named.
        None if rung.cases > accepted.cases => {
            format!("it is now held to {}", count(rung.cases - accepted.cases, "new case"))
        }
        _ => return Ok(None),
    };
    let warning = Error::usage(format!("{id} was accepted, and is judged again, since {reason}"));
    Ok(Some(warning.hint(
        "it stays accepted if its Rust passes. A case joins the level whose entry in \
         ferry.plan.toml matches it, or else the lowest that has its code; name it at a later \
         level to have it wait",
    )))
}

/// The cases that `before` lacks, each with its level: those up to `accepted`, and those above it.
fn new_cases(before: &Index, now: &Index, accepted: LevelId) -> (Vec<String>, Vec<String>) {
    let known: HashSet<&String> = before.levels.iter().flat_map(|(_, cases)| cases).collect();
    let (mut own, mut higher) = (Vec::new(), Vec::new());
    let mut is_above = false;
    for (level, cases) in &now.levels {
        let new = cases.iter().filter(|case| !known.contains(case));
        let side = if is_above { &mut higher } else { &mut own };
        side.extend(new.map(|case| format!("{case} (at {level})")));
        is_above |= *level == accepted;
    }
    (own, higher)
}
