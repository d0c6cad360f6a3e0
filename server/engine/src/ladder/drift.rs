//! Which translated levels an edit to the C affects.

use std::collections::BTreeSet;

use ferry_model::event::Event;
use ferry_model::review::{Author, Comment};
use ferry_model::state::{Level, State};
use ferry_model::text::clip;
use ferry_model::{Files, Result, hunk};
use ferry_store::Repo;

const MAX_DIFF: usize = 20_000;

/// A comment for each level that has Rust and that is the lowest to hold a line that the user
/// changed. `reduced` are the events that replace the C in `before`.
pub(super) fn comments(repo: &Repo, before: &State, reduced: &[Event]) -> Result<Vec<Event>> {
    let versions = |level: &Level| -> Result<Option<(Files, Files)>> {
        let new = reduced.iter().find_map(|event| match event {
            Event::Reduced { level: id, reduction } if *id == level.id => Some(reduction),
            _ => None,
        });
        let Some((old, new)) = level.reduction.as_ref().zip(new) else { return Ok(None) };
        let (mut old, mut new) = (repo.read(&old.c)?, repo.read(&new.c)?);
        // Only fine cuts have the grammar, so its coming or going is no edit.
        old.retain(|path, _| !path.ends_with(".y") || new.contains_key(path));
        new.retain(|path, _| !path.ends_with(".y") || old.contains_key(path));
        Ok(Some((old, new)))
    };
    let Some((old, new)) = before.levels.last().map(versions).transpose()?.flatten() else {
        return Ok(Vec::new());
    };
    let mut unclaimed = changed_lines(&old, &new);
    let mut events = Vec::new();
    for level in before.live().iter().filter(|level| level.work.is_some()) {
        let Some((old, new)) = versions(level)? else { continue };
        let own = changed_lines(&old, &new);
        if !own.is_disjoint(&unclaimed) {
            unclaimed.retain(|line| !own.contains(line));
            let diff = clip(&hunk::unified(&old, &new), MAX_DIFF);
            let text =
                format!("The C has changed since this level was translated.\n```diff\n{diff}```");
            events.push(Event::Commented {
                level: level.id,
                comments: vec![Comment::new(Author::Ferry, text)],
            });
        }
    }
    Ok(events)
}

/// Each line that went or came, with its file.
fn changed_lines(old: &Files, new: &Files) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    for hunk in hunk::between(old, new) {
        let removed: BTreeSet<&str> = hunk.removed.lines().map(str::trim).collect();
        let added: BTreeSet<&str> = hunk.added.lines().map(str::trim).collect();
        let changed = removed.symmetric_difference(&added).filter(|line| !line.is_empty());
        lines.extend(changed.map(|line| format!("{}:{line}", hunk.path)));
    }
    lines
}
