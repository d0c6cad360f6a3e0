//! Taking things back: the latest decision, the one on a hunk, or whole levels.
//! A person's own edits to `rust/` stay.

use ferry_model::event::Event;
use ferry_model::review::{Anchor, Author, Comment};
use ferry_model::state::{Decision, Level, State};
use ferry_model::text::count;
use ferry_model::{Error, LevelId, Result, TreeId};

use super::{Reviewed, Selection, landing, naming, plan_file, suite_folder};
use crate::project::{Project, upgrade};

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

/// Makes the selected hunks pending again, and withdraws the comments that sent them back. Every
/// other decision stands. A file stands for its hunks that are decided.
pub(crate) fn reopen(project: &Project, selection: &Selection) -> Result<Undone> {
    let level = selection.level;
    upgrade::ensure_done(project)?;
    let state = project.state()?;
    if state.work(level)?.landed.is_some() && state.proposal(level, None).is_err() {
        return Err(has_landed(&state, level));
    }
    let review = super::of(&project.repo, &state, level, selection.proposal.as_ref())?;
    let (files, names): (Vec<String>, Vec<String>) =
        selection.hunks.iter().cloned().partition(|name| review.has_file(name));
    let named = review.select(&names, false)?;
    let is_named = |it: &&Reviewed| named.contains(it) || files.contains(&it.hunk.path);
    let decided = review.hunks.iter().filter(|it| it.kept.is_some());
    let chosen: Vec<&Reviewed> = decided.filter(is_named).collect();
    let Some(first) = chosen.first() else {
        let error = Error::refused("that has not been decided, so there is nothing to undo");
        return Err(error.hint(format!("`ferry diff rust {level} --hunks` shows what has")));
    };

    let mut comments = state.work(level)?.comments.clone();
    comments.retain(|comment| chosen.iter().any(|it| sent_back(comment, it)));
    let hunks = chosen.iter().map(|it| it.hunk.id.clone()).collect();
    let proposal = review.proposal.clone();
    let after =
        project.journal.append(Event::HunksReopened { level, proposal, hunks, comments })?;

    let place = naming::place(&first.hunk);
    let mut what = format!("deciding {} of {level}, at {place}", count(chosen.len(), "hunk"));
    let is_in_hand = after.task.as_ref().is_some_and(|open| open.task.level == level);
    if is_in_hand && after.work(level)?.due && chosen.iter().any(|it| it.sent_back) {
        what += "; the translator may be acting on your comment already";
    }
    let hunks = vec![first.hunk.id.clone()];
    let hunk = Some(Selection { level, proposal: Some(review.proposal.clone()), hunks });
    Ok(Undone { what, hunk, changed_plan: false })
}

/// Whether `comment` is one with which a person sent back the hunk.
fn sent_back(comment: &Comment, reviewed: &Reviewed) -> bool {
    let is_on_hunk = |at: &Anchor| naming::holds(&reviewed.hunk, &at.file, at.line);
    reviewed.sent_back
        && comment.author == Author::Person
        && comment.anchor.as_ref().is_some_and(is_on_hunk)
}

/// The refusal for a hunk of a level that is in `rust/`, with the ways that are left.
fn has_landed(state: &State, level: LevelId) -> Error {
    let later = state.decisions.iter().rev().position(|decision| decision.landed(level));
    let hint = match later {
        Some(0) => "`ferry undo` takes the landing back; then name the hunk again".to_owned(),
        Some(later) => format!(
            "edit rust/ yourself; or run `ferry undo` {} times, which also takes back the {} \
             since, and name the hunk again",
            later + 1,
            count(later, "decision")
        ),
        None => format!(
            "edit rust/ yourself, or discard the level with `ferry rollback {level} --redo`"
        ),
    };
    Error::refused(format!("{level} has landed, so one hunk of it cannot be undone")).hint(hint)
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
        let has_rust = |it: &&Level| state.work(state.head(it.id)).is_ok();
        let Some(discarded) = from_level.skip(usize::from(!redo)).find(has_rust) else {
            let error = Error::refused(format!("no level after {level} has any Rust"));
            let hint = format!("`ferry rollback {level} --redo` discards {level} itself");
            return Err(error.hint(hint));
        };
        first = discarded.id;
        state.check_rollback(first)?;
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
