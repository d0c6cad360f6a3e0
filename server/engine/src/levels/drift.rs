//! What an edit to the C means for the levels that have Rust.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use ferry_model::coverage::Coverage;
use ferry_model::event::{Event, Reduction};
use ferry_model::review::{Author, Comment};
use ferry_model::state::State;
use ferry_model::text::clip;
use ferry_model::{Files, LevelId, Result, TreeId, hunk};
use ferry_store::Repo;
use similar::ChangeTag;

pub(crate) const MAX_DIFF: usize = 20_000;

/// The events that tell the levels of `before` how the C has changed. `reduced` is the new C of
/// the levels that have one, and `unreached` the lines of the new C that no case runs.
pub(super) fn events(
    repo: &Repo,
    before: &State,
    reduced: &BTreeMap<LevelId, Reduction>,
    unreached: &Coverage,
) -> Result<Vec<Event>> {
    let Some(top) = before.levels.last() else { return Ok(Vec::new()) };
    let old_whole = match &before.basis {
        Some(basis) => Some(&basis.c),
        None => top.reduction.as_ref().map(|old| &old.c),
    };
    let (Some(old_whole), Some(new_whole)) = (old_whole, reduced.get(&top.id)) else {
        return Ok(Vec::new());
    };
    let (old, new) = versions(repo, old_whole, &new_whole.c)?;
    let mut events = Vec::new();
    if ferry_syntax::c::changes(&old, &new).is_empty() {
        return Ok(events);
    }
    if top.work.is_some() && !gained_lines(&old, &new, unreached).is_empty() {
        events.push(Event::CodeGained { level: top.id, before: old_whole.clone() });
    }

    // Each changed line goes to the lowest level that holds it and can still change.
    let mut unclaimed = changed_lines(&old, &new);
    for level in before.live().iter().filter(|level| level.work.is_some()) {
        let Some(new) = reduced.get(&level.id) else { continue };
        let (old, new) = match &level.reduction {
            Some(old) => versions(repo, &old.c, &new.c)?,
            // The C of a level that came with a baseline is not known, so it hears of all changes.
            None => versions(repo, old_whole, &new_whole.c)?,
        };
        let own = changed_lines(&old, &new);
        if !own.is_disjoint(&unclaimed) {
            unclaimed.retain(|line| !own.contains(line));
            let diff = clip(&hunk::unified(&old, &new), MAX_DIFF);
            let comments = vec![Comment::new(Author::Ferry, comment(&diff))];
            events.push(Event::Commented { level: level.id, comments });
        }
    }
    Ok(events)
}

/// The words that tell a translator of `diff`.
pub(crate) fn comment(diff: &str) -> String {
    format!("The C has changed since this level was translated.\n```diff\n{diff}```")
}

/// Those of the `unreached` lines of `new` that are new code. A line that was only moved is not,
/// nor is an edit that leaves no more statements than it found.
pub(crate) fn gained_lines(old: &Files, new: &Files, unreached: &Coverage) -> Coverage {
    let edits = edits(old, new);
    let removed: HashSet<&[u8]> = edits.iter().flat_map(|edit| &edit.removed).copied().collect();
    let statements = |line: &[u8]| line.iter().filter(|byte| **byte == b';').count();
    let mut gained = Coverage::default();
    for Edit { path, added, removed: replaced } in &edits {
        let came: usize = added.iter().map(|(_, line)| statements(line)).sum();
        let went: usize = replaced.iter().map(|line| statements(line)).sum();
        let Some(unreached) = unreached.0.get(*path).filter(|_| came > went) else { continue };
        for (number, line) in added {
            if unreached.contains(number) && !removed.contains(line) {
                gained.0.entry((*path).clone()).or_default().insert(*number);
            }
        }
    }
    gained
}

fn versions(repo: &Repo, old: &TreeId, new: &TreeId) -> Result<(Files, Files)> {
    let mut old = repo.read(old)?;
    let mut new = repo.read(new)?;
    // Only fine cuts have the grammar, so its coming or going is no edit.
    old.retain(|path, _| !path.ends_with(".y") || new.contains_key(path));
    new.retain(|path, _| !path.ends_with(".y") || old.contains_key(path));
    Ok((old, new))
}

/// Each line that went, came or moved, with its file.
fn changed_lines(old: &Files, new: &Files) -> BTreeSet<(String, Vec<u8>)> {
    let mut lines = BTreeSet::new();
    for Edit { path, removed, added } in edits(old, new) {
        let changed = removed.into_iter().chain(added.into_iter().map(|(_, line)| line));
        lines.extend(changed.map(|line| (path.clone(), line.to_vec())));
    }
    lines
}

/// One run of changed lines, without their indentation.
struct Edit<'a> {
    path: &'a String,
    removed: Vec<&'a [u8]>,
    /// Each with its number in the new file.
    added: Vec<(u32, &'a [u8])>,
}

/// How `new` differs from `old`, blank lines and indentation aside.
fn edits<'a>(old: &'a Files, new: &'a Files) -> Vec<Edit<'a>> {
    let numbered_lines = |files: &'a Files, path: &String| -> (Vec<u32>, Vec<&'a [u8]>) {
        let lines = files.get(path).into_iter().flat_map(|text| text.split(|byte| *byte == b'\n'));
        (1..).zip(lines.map(<[u8]>::trim_ascii)).filter(|(_, line)| !line.is_empty()).unzip()
    };
    let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    let mut edits = Vec::new();
    for path in paths.into_iter().filter(|path| old.get(*path) != new.get(*path)) {
        let (_, old_lines) = numbered_lines(old, path);
        let (numbers, new_lines) = numbered_lines(new, path);
        for operation in ferry_model::diff::readable(&old_lines, &new_lines) {
            let mut edit = Edit { path, removed: Vec::new(), added: Vec::new() };
            for change in operation.iter_changes(&old_lines, &new_lines) {
                match (change.tag(), change.new_index()) {
                    (ChangeTag::Delete, _) => edit.removed.push(change.value()),
                    (ChangeTag::Insert, Some(at)) => edit.added.push((numbers[at], change.value())),
                    _ => {}
                }
            }
            if !edit.removed.is_empty() || !edit.added.is_empty() {
                edits.push(edit);
            }
        }
    }
    edits
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether the edit is a change, and which lines it gains if no case runs any.
    fn examine(old: &str, new: &str) -> (bool, Vec<u32>) {
        let [old, new] = [old, new].map(|text| Files::from([("a.c".into(), text.into())]));
        let unreached = Coverage([("a.c".to_owned(), (1..10).collect())].into());
        let gained = gained_lines(&old, &new, &unreached).0.into_values().flatten().collect();
        (!changed_lines(&old, &new).is_empty(), gained)
    }

    #[test]
    fn order_counts_as_a_change_and_layout_does_not() {
        assert_eq!(examine("a();\nb();\n", "b();\na();\n"), (true, vec![]));
        assert_eq!(examine("a();\na();\n", "a();\n"), (true, vec![]));
        assert_eq!(examine("a();\nb();\n", "\n  a();\r\n\tb();\r\n"), (false, vec![]));
    }

    #[test]
    fn only_more_statements_are_gained_code() {
        assert_eq!(examine("a(1);\nb();\n", "a(\n2);\nb();\n"), (true, vec![]));
        assert_eq!(examine("a();\nb();\n", "a();\n\nif (x)\nc();\nb();\n"), (true, vec![3, 4]));
    }
}
