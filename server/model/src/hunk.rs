//! The differences between two trees, as hunks that can be decided one by one.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::ops::Range;

use bstr::ByteSlice;
use serde::Serialize;
use similar::group_diff_ops;

use crate::{Digest, Files, diff};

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
    between_split(old, new, |_| Vec::new())
}

/// The same, with a hunk that only adds text split before each line that `starts` gives for it.
/// Those are lines of the new file within the hunk, in order.
pub fn between_split(
    old: &Files,
    new: &Files,
    mut starts: impl FnMut(&Hunk) -> Vec<usize>,
) -> Vec<Hunk> {
    let mut hunks = Vec::new();
    for path in changed(old, new) {
        let sides = [lines(old.get(path)), lines(new.get(path))];
        let mut pieces = Vec::new();
        for whole in named(path, &sides, spans(&sides)) {
            let starts = if whole.old.is_empty() { starts(&whole) } else { Vec::new() };
            let mut start = whole.new.start;
            for end in starts.into_iter().chain([whole.new.end]) {
                pieces.push((whole.old.clone(), start..end));
                start = end;
            }
        }
        hunks.extend(named(path, &sides, pieces));
    }
    hunks
}

/// `old`, with those of its hunks towards `new` that `keep` chooses.
pub fn apply(old: &Files, new: &Files, keep: impl Fn(&Hunk) -> bool) -> Files {
    splice(old, new, between(old, new).iter().filter(|hunk| keep(hunk)))
}

/// `old`, with the lines of `new` that `hunks` name. They must be in order of path and line.
pub fn splice<'a>(old: &Files, new: &Files, hunks: impl IntoIterator<Item = &'a Hunk>) -> Files {
    let mut result = old.clone();
    let hunks: Vec<&Hunk> = hunks.into_iter().collect();
    for in_file in hunks.chunk_by(|a, b| a.path == b.path) {
        let path = &in_file[0].path;
        let Some(wanted) = new.get(path) else {
            result.remove(path);
            continue;
        };
        let (mut text, wanted) = (lines(old.get(path)), lines(Some(wanted)));
        for hunk in in_file.iter().rev() {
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
        let hunks = diff::unified(&before, &after);
        if !hunks.is_empty() {
            let _ = write!(patch, "--- {old_name}\n+++ {new_name}\n{hunks}");
        }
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

/// The lines of a file before and after.
type Sides<'a> = [Vec<&'a [u8]>; 2];

/// Lines that go, and the lines that come in their place.
type Span = (Range<usize>, Range<usize>);

fn spans([before, after]: &Sides<'_>) -> Vec<Span> {
    let ops = diff::readable(before, after);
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
    spans
}

fn named(path: &str, [before, after]: &Sides<'_>, spans: Vec<Span>) -> Vec<Hunk> {
    let mut seen = BTreeMap::new();
    let hunk = |(old, new): Span| {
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

        #[test]
        fn the_pieces_of_split_hunks_give_the_new_tree_too(old in tree(), new in tree()) {
            let pieces = between_split(&old, &new, |hunk| hunk.new.clone().skip(1).collect());
            prop_assert_eq!(&splice(&old, &new, &pieces), &new);
            let ids: BTreeSet<_> = pieces.iter().map(|hunk| &hunk.id).collect();
            prop_assert_eq!(ids.len(), pieces.len());
        }
    }
}
