//! Taking things back: one decision, or whole levels. A person's own edits to `rust/` stay.

use ferry_model::event::Event;
use ferry_model::state::{Decision, State};
use ferry_model::{Error, LevelId, Result, TreeId};

use super::{Selection, landing, naming, plan_file, suite_folder};
use crate::project::Project;

/// A decision that has been taken back.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undone {
    /// What it was, worded to follow "undid".
    pub what: String,
    /// The hunk at which the review goes on, if the decision was about a proposal.
    pub hunk: Option<Selection>,
    /// The plan has changed back, and has to be applied again.
    pub changed_plan: bool,
}

/// Takes back the latest decision that still stands.
pub(crate) fn undo(project: &Project) -> Result<Undone> {
    let Some(decision) = project.state()?.decisions.last().cloned() else {
        let error = Error::refused("there is nothing to undo");
        return Err(error.hint("`ferry log` shows what has happened"));
    };
    // The journal's texts cannot be read inside its transaction.
    let plans = match &decision.plan {
        Some((before, after)) => {
            Some((project.journal.text(before)?, project.journal.text(after)?))
        }
        None => None,
    };
    let state = project.journal.transact(|state| {
        let event = Event::Undone { decision: decision.seq };
        state.check(&event)?;
        if let Some((before, after)) = &decision.rust {
            landing::replay(project, state, [(after, before)])?;
        }
        if let Some((before, after)) = &plans {
            plan_file::revert(project, before, after)?;
        }
        suite_folder::remove(&project.paths)?;
        Ok(event)
    })?;
    let mut undone =
        Undone { what: decision.what.clone(), hunk: None, changed_plan: plans.is_some() };
    if let Some((hunk, place)) = first_hunk(project, &state, &decision) {
        undone.what += &format!(", at {place}");
        undone.hunk = Some(hunk);
    }
    Ok(undone)
}

/// The first hunk that `decision` named, or else its level's first pending one, with its place.
fn first_hunk(
    project: &Project,
    state: &State,
    decision: &Decision,
) -> Option<(Selection, String)> {
    let (level, named) = decision.reviewed()?;
    let review = super::of(&project.repo, state, level, None).ok()?;
    let first = review.hunks.iter().find(|it| match named {
        [] => it.kept.is_none(),
        _ => named.contains(&it.hunk.id),
    })?;
    let hunks = vec![first.hunk.id.clone()];
    let selection = Selection { level, proposal: Some(review.proposal.clone()), hunks };
    Some((selection, naming::place(&first.hunk)))
}

/// Goes back to the end of `level`, or with `redo` to its start. Returns the first level whose Rust
/// is discarded.
pub(crate) fn rollback(project: &Project, level: LevelId, redo: bool) -> Result<LevelId> {
    let mut first = level;
    project.journal.transact(|state| {
        state.level(level)?;
        let from_level = state.levels.iter().skip_while(|it| it.id != level);
        let Some(discarded) = from_level.skip(usize::from(!redo)).find(|it| it.work.is_some())
        else {
            let error = Error::refused(format!("no level after {level} has any Rust"));
            let hint = format!("`ferry rollback {level} --redo` discards {level} itself");
            return Err(error.hint(hint));
        };
        first = discarded.id;
        // Only what the proposals brought is taken out, the newest first, so a person's edits stay.
        let (before, tree) = match state.landings_from(first) {
            [] => {
                let landed = state.landed.clone().unwrap_or_else(TreeId::empty);
                (landed.clone(), landed)
            }
            landings => {
                let reversed = landings.iter().rev().map(|it| (&it.after, &it.before));
                landing::replay(project, state, reversed)?
            }
        };
        suite_folder::remove(&project.paths)?;
        Ok(Event::RolledBack { level: first, before, tree })
    })?;
    Ok(first)
}
