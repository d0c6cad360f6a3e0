//! Taking things back: one decision, or whole levels. A person's own edits to `rust/` stay.

use ferry_model::event::Event;
use ferry_model::{Error, LevelId, Result, TreeId};

use super::{landing, suite_folder};
use crate::project::Project;

/// Takes back the latest decision that still stands, and says what it was.
pub(crate) fn undo(project: &Project) -> Result<String> {
    let mut what = String::new();
    project.journal.transact(|state| {
        let decision = state.decisions.last().ok_or_else(|| {
            Error::refused("there is nothing to undo").hint("`ferry log` shows what has happened")
        })?;
        if let Some((before, after)) = &decision.rust {
            landing::replay(project, state, [(after, before)])?;
        }
        suite_folder::remove(&project.paths)?;
        what.clone_from(&decision.what);
        Ok(Event::Undone { decision: decision.seq })
    })?;
    Ok(what)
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
