//! What a prompt says of the change of the C that an update follows.

use ferry_model::state::State;
use ferry_model::text::{clip, list};
use ferry_model::upstream::Update;
use ferry_model::{Files, LevelId, Result};
use serde_json::{Value, json};

use crate::session::Session;
use crate::upstream::{behind, past};

/// How many commits a prompt quotes, and how many characters of each.
const MAX_COMMITS: usize = 60;
const MAX_MESSAGE: usize = 800;
/// How many cases it describes.
const MAX_WITNESSES: usize = 30;

/// The variable `update` for the stride that ends at `head`, whose crate is `rust`. It is `null`
/// for a level of the plan.
pub(super) fn describe(
    session: &Session<'_>,
    state: &State,
    head: LevelId,
    rust: &Files,
) -> Result<Value> {
    let stride = state.stride(head);
    let updates: Vec<&Update> = stride.iter().filter_map(|level| state.update(level.id)).collect();
    if updates.is_empty() {
        return Ok(Value::Null);
    }
    let changes = updates.iter().flat_map(|update| &update.changes);
    let changes = behind::with_rust(changes.map(|it| it.difference.clone()).collect(), rust);
    let contrasts = stride.iter().filter_map(|level| state.contrast(level.id));
    let witnesses: Vec<_> = contrasts.flat_map(|contrast| &contrast.witnesses).collect();
    let (described, named) = witnesses.split_at(witnesses.len().min(MAX_WITNESSES));
    let commits = past::commit_messages(session, state)?;
    let latest = &commits[commits.len().saturating_sub(MAX_COMMITS)..];
    Ok(json!({
        "changes": changes,
        "commits": latest.iter().map(|message| clip(message, MAX_MESSAGE)).collect::<Vec<_>>(),
        "earlier_commits": commits.len() - latest.len(),
        "unshown": state.unshown_changes(stride),
        "cases": described,
        "more_cases": list(named.iter().map(|witness| &witness.case), MAX_WITNESSES),
    }))
}
