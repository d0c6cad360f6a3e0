//! Keeping each level's Rust on top of the Rust below it.

use ferry_model::event::Event;
use ferry_model::review::{Author, Comment};
use ferry_model::state::State;
use ferry_model::{LevelId, Result, TreeId};
use ferry_store::{Merged, Repo, merge};

use crate::project::events::EventSink;

/// Merges a level onto `base`, or its rework with a person's edits if those have displaced it.
pub(crate) fn restack(repo: &Repo, state: &State, level: LevelId, base: TreeId) -> Result<Event> {
    let work = state.work(level)?;
    let (old, below, own) = match &work.displaced {
        Some(rework) => (&rework.base, &work.tree, &rework.tree),
        None => (&work.base, &base, &work.tree),
    };
    let Merged { files, conflicts } =
        merge(&repo.read(old)?, &repo.read(below)?, &repo.read(own)?)?;
    let tree = repo.write(&files)?;
    commit_rust(repo, state, level, &tree, "Restack on the level below")?;
    let text = "The code under this level has changed here too, by a person's wish or hand. Resolve \
                the conflict, keeping that change (`below`) and what this level adds.";
    let comment = |anchor| Comment { anchor: Some(anchor), ..Comment::new(Author::Ferry, text) };
    let conflicts = conflicts.into_iter().map(comment).collect();
    Ok(Event::Restacked { level, base, tree, conflicts })
}

/// Restacks each level that waits for review onto the one below, if that waits too. Before the two
/// change places, this keeps an old difference between them from reading as the lower one's edit.
pub(super) fn straighten(events: &EventSink<'_>) -> Result<()> {
    let state = events.state()?;
    let live = state.live().iter().map(|level| level.id);
    let levels: Vec<LevelId> = live.filter(|level| state.head(*level) == *level).collect();
    for pair in levels.windows(2) {
        let state = events.state()?;
        let (Ok(below), Ok(above)) = (state.work(pair[0]), state.work(pair[1])) else { continue };
        let is_busy = state.task.as_ref().is_some_and(|open| pair.contains(&open.task.level));
        if below.landed.is_none() && !below.due && !is_busy && above.base != below.tree {
            events.append(restack(&events.project.repo, &state, pair[1], below.tree.clone())?)?;
        }
    }
    Ok(())
}

/// Commits `tree` on the level's branch of Rust.
pub(crate) fn commit_rust(
    repo: &Repo,
    state: &State,
    level: LevelId,
    tree: &TreeId,
    message: &str,
) -> Result<()> {
    let below =
        state.below_stride(level).map(|below| format!("rust/{}", below.id)).unwrap_or_default();
    repo.commit(&format!("rust/{level}"), &below, tree, message)
}
