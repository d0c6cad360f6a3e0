//! Cutting a proposal into the hunks that a person decides: new Rust is a hunk for each item.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use bstr::ByteSlice;
use ferry_model::hunk::{self, Hunk};
use ferry_model::{Digest, Files};
use ferry_syntax::rust::{self, Item, ItemKind};

use crate::project::embedded;

/// A proposal's hunks.
#[derive(Debug)]
pub(crate) struct Cut {
    /// In order of path and line.
    pub hunks: Vec<Hunk>,
    /// The ids that the hunks which go by item would have had as plain runs of lines.
    pub split: Vec<String>,
    frames: Vec<Frame>,
}

/// The lines around the members of an `impl`, a trait or a module that was split. They go with its
/// first and last member, and stay for as long as any member does.
#[derive(Debug)]
struct Frame {
    path: String,
    head: Range<usize>,
    tail: Range<usize>,
    /// The text of its head.
    heading: String,
}

impl Cut {
    /// The hunks from `old` to `new`. Earlier releases split nothing, so a hunk that is among
    /// `decided` as a whole stays whole.
    pub(crate) fn new(old: &Files, new: &Files, decided: &BTreeMap<String, bool>) -> Self {
        Self::with_items(old, new, decided, |_| None)
    }

    /// The same for a caller that may know the items of a file of `new`, which it gives by its path.
    pub(crate) fn with_items<'a>(
        old: &Files,
        new: &Files,
        decided: &BTreeMap<String, bool>,
        known: impl Fn(&str) -> Option<&'a [Item]>,
    ) -> Self {
        let mut wholes = Vec::new();
        let mut frames = Vec::new();
        let mut parsed = HashMap::new();
        let mut hunks = hunk::between_split(old, new, |hunk| {
            let Some(bytes) = new.get(&hunk.path) else { return Vec::new() };
            if !hunk.path.ends_with(".rs")
                || decided.contains_key(&hunk.id)
                || embedded::is_in_kit(&hunk.path, bytes)
            {
                return Vec::new();
            }
            let parse = || rust::items(&bytes.to_str_lossy());
            let items = match known(&hunk.path) {
                Some(items) => items,
                None => parsed.entry(hunk.path.clone()).or_insert_with(parse).as_slice(),
            };
            let mut splitter = Splitter { hunk, starts: Vec::new(), frames: Vec::new() };
            if !splitter.split(items) {
                return Vec::new();
            }
            wholes.push((hunk.id.clone(), hunk.path.clone(), hunk.new.clone()));
            frames.extend(splitter.frames);
            splitter.starts
        });
        let is_piece = |hunk: &&mut Hunk| {
            wholes
                .iter()
                .any(|(_, path, lines)| *path == hunk.path && lines.contains(&hunk.new.start))
        };
        let mut twins = HashMap::<Digest, usize>::new();
        for piece in hunks.iter_mut().filter(|hunk| hunk.old.is_empty()).filter(is_piece) {
            let content = content(piece, &frames);
            let twin = twins.entry(content.clone()).or_default();
            *twin += 1;
            piece.id = Digest::of(format!("item {content} {twin}")).short().to_owned();
        }
        Self { hunks, split: wholes.into_iter().map(|(id, ..)| id).collect(), frames }
    }

    /// `old`, with the hunks that `keep` chooses.
    pub(crate) fn apply(&self, old: &Files, new: &Files, keep: impl Fn(&Hunk) -> bool) -> Files {
        let (kept, dropped): (Vec<_>, Vec<_>) = self.hunks.iter().partition(|hunk| keep(hunk));
        let mut chosen: Vec<Hunk> = kept.iter().copied().cloned().collect();
        for Frame { path, head, tail, .. } in &self.frames {
            let is_member = |hunk: &&Hunk| {
                hunk.path == *path && hunk.new.start < tail.start && head.end < hunk.new.end
            };
            if !kept.iter().any(is_member) {
                continue;
            }
            for lines in [head, tail] {
                let holds = |hunk: &&&Hunk| hunk.path == *path && hunk.new.contains(&lines.start);
                let holder = dropped.iter().find(holds);
                chosen.extend(holder.map(|&hunk| Hunk { new: lines.clone(), ..hunk.clone() }));
            }
        }
        chosen.sort_by_key(|hunk| (hunk.path.clone(), hunk.new.start, hunk.old.start));
        hunk::splice(old, new, &chosen)
    }
}

/// What a piece's id is made from: its item and the heads around it. Which piece has a frame's lines
/// and the blank ones changes when a neighbour is added, and a decision has to outlast that.
fn content(piece: &Hunk, frames: &[Frame]) -> Digest {
    let around = frames.iter().filter(|frame| {
        frame.path == piece.path
            && frame.head.start < piece.new.end
            && piece.new.start < frame.tail.end
    });
    let around: Vec<&Frame> = around.collect();
    let is_frame =
        |line: &usize| around.iter().any(|it| it.head.contains(line) || it.tail.contains(line));
    let lines = piece.new.clone().zip(piece.added.split_inclusive('\n'));
    let own: String = lines.filter(|(line, _)| !is_frame(line)).map(|(_, text)| text).collect();
    let headings: Vec<&str> = around.iter().map(|frame| frame.heading.trim()).collect();
    Digest::of_value(&(&piece.path, headings, own.trim()))
}

/// Finds where one hunk can be split.
struct Splitter<'a> {
    hunk: &'a Hunk,
    starts: Vec<usize>,
    frames: Vec<Frame>,
}

impl Splitter<'_> {
    /// Returns `false` if the hunk holds only a part of some item. Dropping a piece of such a hunk
    /// would leave half an item behind.
    fn split(&mut self, items: &[Item]) -> bool {
        let added = self.hunk.new.clone();
        let touches = |item: &&Item| item.lines.start < added.end && added.start < item.lines.end;
        let mut previous: Option<&Item> = None;
        for item in items.iter().filter(touches) {
            let inside = inside(item);
            if item.lines.start < added.start || added.end < item.lines.end {
                let is_among_members = inside.is_some_and(|it| {
                    it.start.saturating_sub(1) <= added.start && added.end <= it.end + 1
                }) && item.lines.start < added.start
                    && added.end < item.lines.end;
                return is_among_members && self.split(&item.members);
            }
            if let Some(previous) = previous
                && previous.lines.end <= item.lines.start
                && (previous.kind, item.kind) != (ItemKind::Import, ItemKind::Import)
            {
                self.starts.push(item.lines.start);
            }
            if let Some(inside) = inside.filter(|_| item.kind != ItemKind::Test) {
                let (head, tail) = (item.lines.start..inside.start, inside.end..item.lines.end);
                let lines = self.hunk.added.split_inclusive('\n').skip(head.start - added.start);
                let heading = lines.take(head.len()).collect();
                self.frames.push(Frame { path: self.hunk.path.clone(), head, tail, heading });
                self.split(&item.members);
            }
            previous = Some(item);
        }
        true
    }
}

/// The lines from an item's first member to its last, if its braces have lines of their own.
fn inside(item: &Item) -> Option<Range<usize>> {
    let inside = item.members.first()?.lines.start..item.members.last()?.lines.end;
    (item.lines.start < inside.start && inside.end < item.lines.end).then_some(inside)
}

#[cfg(test)]
mod tests {
    use super::*;

    const NEW: &str = "//! Doc.\nuse a;\nuse b;\n\n/// One.\nfn one() {\n}\n\n\
                       impl A {\n    fn two() {}\n\n    fn three() {}\n}\n";

    fn file(text: &str) -> Files {
        Files::from([("a.rs".to_owned(), text.into())])
    }

    fn starts(old: &Files, new: &str) -> Vec<usize> {
        let cut = Cut::new(old, &file(new), &BTreeMap::new());
        cut.hunks.iter().map(|hunk| hunk.new.start).collect()
    }

    fn without(dropped: &[&str]) -> String {
        let (old, new) = (Files::new(), file(NEW));
        let keep = |hunk: &Hunk| !dropped.iter().any(|name| hunk.added.contains(name));
        let applied = Cut::new(&old, &new, &BTreeMap::new()).apply(&old, &new, keep);
        applied["a.rs"].to_str_lossy().into_owned()
    }

    #[test]
    fn a_new_file_is_a_hunk_for_each_item() {
        assert_eq!(starts(&Files::new(), NEW), [0, 4, 8, 11]);
        assert_eq!(without(&[]), NEW);
    }

    #[test]
    fn an_impl_keeps_its_braces_for_as_long_as_it_has_a_member() {
        assert!(without(&["two"]).ends_with("impl A {\n    fn three() {}\n}\n"));
        assert!(without(&["three"]).ends_with("impl A {\n    fn two() {}\n\n}\n"));
        assert!(without(&["two", "three"]).ends_with("fn one() {\n}\n\n"));
    }

    #[test]
    fn items_that_are_added_to_a_file_are_split_unless_the_hunk_cuts_through_one() {
        let old = file("impl A {\n    fn a() {}\n}\n");
        let new = "impl A {\n    fn a() {}\n    fn b() {}\n    fn c() {}\n}\n";
        assert_eq!(starts(&old, new), [2, 3]);
        let old = file("fn a() {\n    x();\n}\n");
        assert_eq!(starts(&old, "fn a() {\n    y()\n}\nfn b() {}\nfn c() {\n    x();\n}\n"), [1]);
    }

    #[test]
    fn an_item_keeps_its_id_among_new_neighbours_but_not_in_another_impl() {
        let ids = |old: &Files, new: &str| -> Vec<String> {
            Cut::new(old, &file(new), &BTreeMap::new()).hunks.into_iter().map(|it| it.id).collect()
        };
        let before = ids(&Files::new(), NEW);
        let grown = NEW
            .replace("    fn two", "    fn first() {}\n\n    fn two")
            .replace("three() {}\n", "three() {}\n\n    fn last() {}\n");
        let after = ids(&Files::new(), &(grown + "\nfn end() {}\n"));
        assert!(before.iter().all(|id| after.contains(id)), "{before:?} {after:?}");
        assert_ne!(before[3], ids(&Files::new(), &NEW.replace("impl A", "impl B"))[3]);

        let old = file("fn a() {}\n");
        let alone = ids(&old, "fn a() {}\n\nfn b() {}\n");
        assert_eq!(alone[0], ids(&old, "fn a() {}\n\nfn b() {}\n\nfn c() {}\n")[0]);
    }

    #[test]
    fn a_file_that_an_earlier_release_decided_as_a_whole_stays_whole() {
        let (old, new) = (Files::new(), file(NEW));
        let whole = hunk::between(&old, &new);
        let decided = BTreeMap::from([(whole[0].id.clone(), false)]);
        assert_eq!(Cut::new(&old, &new, &decided).hunks, whole);
    }
}
