//! The project as it was when it was ported, and the commits since.

use std::fs;

use ferry_model::state::State;
use ferry_model::{Files, Result, TreeId};
use ferry_oracle::tree::Overlay;
use ferry_store::{Checkout, History};

use crate::project::baseline::Sharing;
use crate::session::Session;

/// The messages of the commits that have changed the C since it was ported, oldest first.
pub(crate) fn commit_messages(session: &Session<'_>, state: &State) -> Result<Vec<String>> {
    Ok(history(session, state)?.map(|(_, history)| history.messages).unwrap_or_default())
}

/// The changes that turn the recorded project into the one that was ported. Ferry has kept its C
/// and its build scripts, and only git has any other file that those may need.
pub(super) fn project(session: &Session<'_>, state: &State) -> Result<Overlay> {
    let project = session.project;
    let mut files = Files::new();
    if let Some((checkout, history)) = history(session, state)? {
        for (file, id) in
            history.replaced.iter().filter(|it| !it.0.starts_with(project.paths.rust()))
        {
            let path = file.strip_prefix(&project.paths.root).ok().and_then(|path| path.to_str());
            files.extend(path.map(str::to_owned).zip(checkout.blob(id)));
        }
    }
    if let Some(c) = last_whole_c(state) {
        for tree in state.scripts_of(c).into_iter().chain([c]) {
            files.extend(project.repo.read(tree)?);
        }
    }
    let mut overlay = session.oracle().overlay(files);
    // A script that is written again is newer than what it makes, and so would be run again.
    let source = session.recording.source();
    overlay.retain(|path, old| *old != fs::read(source.join(path)).ok());
    Ok(overlay)
}

/// The repository that holds the changed C, and its history since a commit with the ported files.
fn history(session: &Session<'_>, state: &State) -> Result<Option<(Checkout, History)>> {
    let project = session.project;
    let Some(tree) = last_whole_c(state) else { return Ok(None) };
    let old = project.repo.read(tree)?;
    let new = super::whole_c(session, &old)?;
    let sharing = Sharing::of(project);
    let paths = new.keys().chain(old.keys().filter(|path| !new.contains_key(*path)));
    let changed = paths.filter(|path| old.get(*path) != new.get(*path) && !sharing.ignores(path));
    let earlier = |path: &String| (project.paths.root.join(path), old.get(path).map(Vec::as_slice));
    let files: Vec<_> = changed.map(earlier).collect();
    let checkout = files.first().and_then(|(file, _)| Checkout::around(file));
    Ok(checkout.and_then(|checkout| checkout.since(&files).map(|history| (checkout, history))))
}

/// The latest C in `rust/` that the project really had. An update below the top of a large change
/// has a mixture of two versions, which need not build.
fn last_whole_c(state: &State) -> Option<&TreeId> {
    let ported = state.position(state.ported()?.id)?;
    let reductions = state.levels[..=ported].iter().rev().filter_map(|it| it.reduction.as_ref());
    let mut trees = reductions.map(|reduction| &reduction.c);
    trees.clone().find(|tree| state.scripts_of(tree).is_some()).or_else(|| trees.next())
}
