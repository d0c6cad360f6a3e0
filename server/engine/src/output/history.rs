//! The accepted levels as a git history, in a repository of its own.

use std::fs;
use std::path::Path;

use ferry_model::text::list;
use ferry_model::{Context, Error, Result};
use ferry_store::{Repo, folder};

use super::export::require_empty;
use crate::project::Project;
use crate::review::suite_folder;

/// The branch that [`Project::export_history`](crate::Project::export_history) writes.
pub const HISTORY_BRANCH: &str = "rust";

/// Makes `dir`, which must be empty or new, a bare git repository with a commit for each
/// accepted level or stride. The last one has the crate's suite too, if there is one. Returns their number.
pub(crate) fn export(project: &Project, dir: &Path) -> Result<usize> {
    let state = project.state()?;
    let landed: Vec<_> = state
        .reviewable()
        .filter_map(|it| Some((it, it.work.as_ref()?.landed.as_ref()?)))
        .collect();
    if landed.is_empty() {
        return Err(Error::refused("no level is accepted yet")
            .hint("`ferry status` shows where the migration stands"));
    }
    require_empty(dir)?;
    fs::remove_dir(dir).cannot(format_args!("replace {}", dir.display()))?;
    let history = Repo::open(dir)?;
    for ((level, tree), number) in landed.iter().zip(1..) {
        let mut files = project.repo.read(tree)?;
        if number == landed.len() {
            files.extend(suite_folder::read_all(&project.paths)?);
        }
        let verdict = level.verdict().map(|verdict| format!("\nIt {verdict}.\n"));
        let stride = state.stride(level.id);
        let names = list(stride.iter().map(|level| &level.name), 3);
        let mut message = format!("{}: {names}\n", state.stride_name(level.id));
        if stride.len() > 1 {
            message += "\n";
            message.extend(stride.iter().map(|level| format!("- {}: {}\n", level.id, level.name)));
        }
        message.extend(verdict);
        history.commit(HISTORY_BRANCH, "", &history.write(&files)?, &message)?;
    }
    folder::write(&dir.join("HEAD"), format!("ref: refs/heads/{HISTORY_BRANCH}\n").as_bytes())?;
    Ok(landed.len())
}
