//! `ferry gc`.

use std::fs;

use ferry_model::task::Role;
use ferry_model::{Context, Result};

use crate::project::Project;
use crate::project::layout::Turn;
use crate::tasks::workdir::Workdir;

/// Removes build products, logs, cached results and idle agents' folders. Returns how many bytes
/// that freed.
pub(crate) fn collect_garbage(project: &Project) -> Result<u64> {
    let paths = &project.paths;
    let _no_run = paths.run_lock()?;
    let _no_build = paths.wait_for(Turn::Build)?;
    let _no_counting = paths.wait_for(Turn::CountingBuild)?;
    let size = || {
        let entries = walkdir::WalkDir::new(paths.everything()).into_iter().flatten();
        entries.filter_map(|entry| entry.metadata().ok()).map(|it| it.len()).sum::<u64>()
    };
    let before = size();
    let mut garbage = vec![paths.build(), paths.logs(), paths.view()];
    // An open task goes on in its folder and its conversation.
    if project.state()?.task.is_none() {
        for role in Role::ALL {
            Workdir::of(paths, role).rescue(&project.repo)?;
            garbage.extend([paths.workdir(role), paths.home(role)]);
        }
    }
    for path in garbage.into_iter().filter(|path| path.exists()) {
        fs::remove_dir_all(&path).cannot(format_args!("remove {}", path.display()))?;
    }
    project.journal.clear_cache()?;
    Ok(before.saturating_sub(size()))
}
