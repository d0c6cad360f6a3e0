//! The differences between two trees, as hunks that can be decided one by one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use serde::Serialize;
use similar::{Algorithm, TextDiff, capture_diff_slices, group_diff_ops};

use crate::{Digest, Files};

/// One run of changed lines in one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Hunk {
    /// Made from the path and the changed text, so it survives changes elsewhere.
    pub id: String,
    /// The file, relative to the tree's root.
    pub path: String,
    /// The lines that go, counted from 0 in the old file.
    pub old: Range<usize>,
    /// The lines that come, counted from 0 in the new file.
    pub new: Range<usize>,
    /// The text that goes.
    pub removed: String,
    /// The text that comes.
    pub added: String,
}

/// The hunks that turn `old` into `new`, in order of path and line.
pub fn between(old: &Files, new: &Files) -> Vec<Hunk> {
    changed(old, new).flat_map(|path| in_file(path, old.get(path), new.get(path))).collect()
}

/// `old`, with those of its hunks towards `new` that `keep` chooses.
pub fn apply(old: &Files, new: &Files, keep: impl Fn(&Hunk) -> bool) -> Files {
    let mut result = old.clone();
    for path in changed(old, new) {
        let hunks = in_file(path, old.get(path), new.get(path));
        let kept: Vec<&Hunk> = hunks.iter().filter(|hunk| keep(hunk)).collect();
        if kept.is_empty() {
            continue;
        }
        let Some(wanted) = new.get(path) else {
            result.remove(path);
            continue;
        };
        let (mut text, wanted) = (lines(old.get(path)), lines(Some(wanted)));
        for hunk in kept.into_iter().rev() {
            text.splice(hunk.old.clone(), wanted[hunk.new.clone()].iter().copied());
        }
        result.insert(path.clone(), text.concat());
    }
    result
}

/// A unified diff from `old` to `new`, as `patch -p1` reads it.
pub fn unified(old: &Files, new: &Files) -> String {
    let mut patch = String::new();
    for path in changed(old, new) {
        let side = |files: &Files, prefix: &str| match files.get(path) {
            Some(bytes) => (format!("{prefix}/{path}"), crate::config::decode(bytes)),
            None => ("/dev/null".to_owned(), String::new()),
        };
        let ((old_name, before), (new_name, after)) = (side(old, "a"), side(new, "b"));
        let diff = TextDiff::configure().algorithm(Algorithm::Patience).diff_lines(&before, &after);
        let _ = write!(patch, "{}", diff.unified_diff().header(&old_name, &new_name));
    }
    patch
}

fn changed<'a>(old: &'a Files, new: &'a Files) -> impl Iterator<Item = &'a String> {
    let paths: BTreeSet<&String> = old.keys().chain(new.keys()).collect();
    paths.into_iter().filter(|path| old.get(*path) != new.get(*path))
}

fn lines(bytes: Option<&Vec<u8>>) -> Vec<&[u8]> {
    bytes.map(|bytes| bytes.lines_with_terminator().collect()).unwrap_or_default()
}

fn in_file(path: &str, old: Option<&Vec<u8>>, new: Option<&Vec<u8>>) -> Vec<Hunk> {
    let (before, after) = (lines(old), lines(new));
    let ops = capture_diff_slices(Algorithm::Patience, &before, &after);
    // Changes up to two lines apart are one thought, and so one hunk.
    let mut spans: Vec<_> = group_diff_ops(ops, 1)
        .iter()
        .filter_map(|group| {
            let mut edits = group.iter().filter(|op| op.tag() != similar::DiffTag::Equal);
            let first = edits.next()?;
            let last = edits.next_back().unwrap_or(first);
            Some((
                first.old_range().start..last.old_range().end,
                first.new_range().start..last.new_range().end,
            ))
        })
        .collect();
    if spans.is_empty() {
        // An empty file came or went.
        spans.push((0..0, 0..0));
    }
    let mut seen = BTreeMap::new();
    let hunk = |(old, new): (Range<usize>, Range<usize>)| {
        let (removed, added) = (before[old.clone()].concat(), after[new.clone()].concat());
        let content = Digest::of_all([path.as_bytes(), &removed, &added]);
        let twin: &mut u32 = seen.entry(content.clone()).or_default();
        *twin += 1;
        let id = Digest::of(format!("{content}{twin}")).short().to_owned();
        let (removed, added) = (removed.to_str_lossy().into(), added.to_str_lossy().into());
        Hunk { id, path: path.to_owned(), old, new, removed, added }
    };
    spans.into_iter().map(hunk).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn file(text: &str) -> Files {
        Files::from([("a.rs".to_owned(), text.into())])
    }

    fn tree() -> impl Strategy<Value = Files> {
        let text = "([abc]\r?\n){0,20}d?".prop_map(String::into_bytes);
        prop::collection::btree_map("[xy]", text, 0..3)
    }

    #[test]
    fn one_hunk_of_two_applies_alone_and_the_other_keeps_its_id() {
        let (old, new) = (file("a\n1\n2\n3\nb\n"), file("A\nA\n1\n2\n3\nB\n"));
        let [first, second] = &between(&old, &new)[..] else { panic!("expected two hunks") };
        let half = apply(&old, &new, |hunk| hunk == first);
        assert_eq!(half, file("A\nA\n1\n2\n3\nb\n"));
        assert_eq!(between(&half, &new)[0].id, second.id);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn all_hunks_give_the_new_tree_and_none_the_old(old in tree(), new in tree()) {
            prop_assert_eq!(&apply(&old, &new, |_| true), &new);
            prop_assert_eq!(&apply(&old, &new, |_| false), &old);
            let hunks = between(&old, &new);
            let ids: BTreeSet<_> = hunks.iter().map(|hunk| &hunk.id).collect();
            prop_assert_eq!(ids.len(), hunks.len());
        }
    }
}
