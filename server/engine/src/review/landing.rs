//! The only code that writes `rust/`. A person's own edits there are merged, never dropped.

use ferry_model::event::Event;
use ferry_model::review::{Anchor, Author, Closing};
use ferry_model::state::State;
use ferry_model::{Digest, Error, Files, LevelId, Result, TreeId};
use ferry_store::{folder, merge};

use super::{Decided, suite_folder};
use crate::hunks::Cut;
use crate::project::Project;
use crate::project::unsaved::ensure_rust_saved;

/// Merges the proposal into `rust/`, without the hunks that `closing` or an earlier decision dropped.
pub(crate) fn land(
    project: &Project,
    level: LevelId,
    seen: Option<&Digest>,
    closing: Option<Closing>,
    by: Author,
) -> Result<Decided> {
    let repo = &project.repo;
    let mut decided = Decided::Conflicted;
    project.journal.transact(|state| {
        let proposal = state.acceptable(level, seen)?;
        let mut kept = state.work(level)?.hunks.clone();
        let base = repo.read(&proposal.base)?;
        let result = repo.read(&proposal.result)?;
        let cut = Cut::new(&base, &result, &kept);
        if let Some(closing) = &closing {
            kept.extend(closing.hunks.iter().map(|id| (id.clone(), closing.kept)));
        }
        let chosen = cut.apply(&base, &result, |hunk| kept.get(&hunk.id) != Some(&false));
        let on_disk = project.rust_files()?;
        // An empty `rust/` was deleted, not edited. One that holds the result already was written
        // by a process that was killed before it could journal that.
        let own = if on_disk.is_empty() || on_disk == chosen { &base } else { &on_disk };
        let before = keep_own(project, state, own)?;
        let merged = merge(&base, own, &chosen)?;
        if let Some(Anchor { file, .. }) = merged.conflicts.first() {
            if level == LevelId::REFINE {
                let error = Error::refused(format!("rust/{file} has changed since it was refined"));
                return Err(error.hint("run `ferry refine --rust rust` on it as it is now"));
            }
            return Ok(Event::Edited { tree: before });
        }
        if by == Author::Person {
            ensure_rust_saved(&project.paths, &on_disk, &merged.files)?;
        }
        let tree = repo.write(&merged.files)?;
        if level != LevelId::REFINE {
            suite_folder::remove(&project.paths)?;
        }
        folder::update(&project.paths.rust(), &on_disk, &merged.files)?;
        decided = Decided::Landed { altered: tree != proposal.result };
        Ok(Event::Accepted { level, proposal: proposal.hash(), before, tree, by, closing })
    })?;
    Ok(decided)
}

/// Makes in `rust/` each of `changes`, which lead from one tree to another. Returns what it held
/// before, and what it holds now.
pub(super) fn replay<'a>(
    project: &Project,
    state: &State,
    changes: impl IntoIterator<Item = (&'a TreeId, &'a TreeId)>,
) -> Result<(TreeId, TreeId)> {
    let repo = &project.repo;
    let on_disk = project.rust_files()?;
    let mut files = match &state.landed {
        // An empty `rust/` was deleted, not edited.
        Some(landed) if on_disk.is_empty() => repo.read(landed)?,
        _ => on_disk.clone(),
    };
    let before = keep_own(project, state, &files)?;
    for (from, to) in changes {
        let merged = merge(&repo.read(from)?, &files, &repo.read(to)?)?;
        if let Some(Anchor { file, .. }) = merged.conflicts.first() {
            let error = Error::refused(format!("that would lose your own edits to rust/{file}"));
            return Err(error.hint("take them back or move them aside, and try again"));
        }
        files = merged.files;
    }
    ensure_rust_saved(&project.paths, &on_disk, &files)?;
    let after = repo.write(&files)?;
    folder::update(&project.paths.rust(), &on_disk, &files)?;
    Ok((before, after))
}

/// Journals a person's own edits to `rust/`, so that the gates see them. Returns whether there
/// were any.
pub(crate) fn take_in_edits(project: &Project) -> Result<bool> {
    if !has_edits(project, &*project.state()?)? {
        return Ok(false);
    }
    // The files are read again where no decision can change them meanwhile.
    project.journal.transact(|state| {
        Ok(Event::Edited { tree: keep_own(project, state, &project.rust_files()?)? })
    })?;
    Ok(true)
}

/// Whether `rust/` holds something other than what Ferry last saw or put there.
pub(crate) fn has_edits(project: &Project, state: &State) -> Result<bool> {
    let on_disk = project.rust_files()?;
    let landed = state.landed.as_ref().map(|tree| project.repo.read(tree)).transpose()?;
    Ok(!on_disk.is_empty() && Some(on_disk) != landed)
}

/// Writes `rust/` again if it is gone.
pub(crate) fn restore_if_deleted(project: &Project) -> Result<()> {
    let on_disk = project.rust_files()?;
    match &project.state()?.landed {
        Some(landed) if on_disk.is_empty() => {
            folder::update(&project.paths.rust(), &on_disk, &project.repo.read(landed)?)
        }
        _ => Ok(()),
    }
}

/// Stores `files`, which `rust/` holds. If a person has edited them, they go on the branch `yours`.
fn keep_own(project: &Project, state: &State, files: &Files) -> Result<TreeId> {
    let tree = project.repo.write(files)?;
    if !files.is_empty() && state.landed.as_ref() != Some(&tree) {
        project.repo.keep("yours", &tree, "Keep your own edits to rust/")?;
    }
    Ok(tree)
}
