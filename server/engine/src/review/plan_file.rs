//! Editing the plan for a person, and taking such an edit back.

use ferry_model::event::Event;
use ferry_model::plan::Renaming;
use ferry_model::{Error, Files, LevelId, Result, plan};
use ferry_store::{folder, merge};

use crate::project::{Project, unsaved};

/// Lists a C function under `level` in the plan.
pub(crate) fn move_to_level(
    project: &Project,
    file: &str,
    function: &str,
    level: LevelId,
) -> Result<()> {
    if project.state()?.is_closed() {
        let error = Error::refused("the port is complete, so the plan is no longer applied");
        return Err(error.hint("from here on, each change of the C makes a level of its own"));
    }
    let text = read(project)?;
    let edited = plan::move_code(&text, &format!("{file}:{function}"), level)?;
    if edited == text {
        return Ok(());
    }
    let before = project.journal.put_text(&text)?;
    let after = project.journal.put_text(&edited)?;
    project.journal.transact(|_| {
        write(project, edited.as_bytes())?;
        Ok(Event::Moved { function: function.to_owned(), level, before, after })
    })?;
    Ok(())
}

/// Makes those of the `renamings` that still apply to the plan as it is now. Returns whether any did.
pub(crate) fn rename(project: &Project, renamings: &[Renaming]) -> Result<bool> {
    let text = read(project)?;
    let edited = plan::rename(&text, renamings)?;
    if edited == text {
        return Ok(false);
    }
    write(project, edited.as_bytes()).map(|()| true)
}

/// Takes out of the plan the edit that made `after` of `before`. Later edits stay.
pub(super) fn revert(project: &Project, before: &str, after: &str) -> Result<()> {
    let as_tree = |text: &str| Files::from([(plan::FILE.to_owned(), text.into())]);
    let merged = merge(&as_tree(after), &as_tree(&read(project)?), &as_tree(before))?;
    match merged.files.get(plan::FILE) {
        Some(text) if merged.conflicts.is_empty() => write(project, text),
        _ => {
            let error = Error::refused(format!("that would lose your own edits to {}", plan::FILE));
            Err(error.hint("take them back, and try again"))
        }
    }
}

fn read(project: &Project) -> Result<String> {
    unsaved::ensure_saved(&project.paths, |path| path == plan::FILE)?;
    project
        .read_text(plan::FILE)?
        .ok_or_else(|| Error::refused("there is no plan yet").hint("run `ferry run --until plan`"))
}

fn write(project: &Project, text: &[u8]) -> Result<()> {
    let path = project.paths.plan();
    folder::write(&path.canonicalize().unwrap_or(path), text)
}
