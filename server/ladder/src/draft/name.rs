//! Naming a level in a few of the project's own words, and never in those of a comment.
//!
//! A name such as `-k, -r: sort, compare rows` has what a user types to get the feature
//! (`spelling`), what its tests are called (`topic`), and the largest things that it adds (`thing`).

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_model::plan::{MAX_NAME, UNTESTED};
use ferry_model::text;

use super::added::Added;
use super::spelling::Spellings;
use super::thing::Things;
use super::topic::Topics;
use super::words;
use crate::growth::Growth;
use crate::program::{Function, Program};

/// Each half of a name lists at most this many entries.
const MAX_ENTRIES: usize = 3;

/// A name for each level of `growth`, given the cases that each adds.
pub(super) fn names(program: &Program, growth: &Growth, cases: &[Vec<usize>]) -> Vec<String> {
    let added = Added::all(program, growth);
    let things = Things::new(program, growth);
    let topics = Topics::new(program);
    let mut spellings = Spellings::new(program, growth);
    // What the lowest level's cases spell is no news in any other.
    spellings.next(0, &cases[0], &added[0]);

    let mut names = vec!["core".to_owned()];
    let mut taken = BTreeSet::new();
    for (level, (cases, added)) in cases.iter().zip(&added).enumerate().skip(1) {
        let mut typed = Vec::new();
        let mut entries = Vec::new();
        if !things.are_filed() {
            typed = fitting(spellings.next(level, cases, added), &[], MAX_NAME / 2);
            entries = topics.of(cases, added);
            entries.retain(|topic| !taken.contains(topic) && !is_said(topic, &typed));
            entries.truncate(MAX_ENTRIES - 1);
        }
        entries.extend(largest(things.labels(level, cases, added), &taken));
        let typed_list = typed.join(", ");
        let room = if typed.is_empty() { MAX_NAME } else { MAX_NAME - width(&typed_list) - 2 };
        let entries = fitting(entries, &typed, room);
        let name = match (typed.is_empty(), entries.is_empty()) {
            (true, true) => after_a_case(program, cases),
            (false, false) => format!("{typed_list}: {}", entries.join(", ")),
            _ => typed_list + &entries.join(", "),
        };
        taken.extend(entries);
        names.push(unlike(name, &names));
    }
    names
}

/// The name of a level whose `functions` no case runs.
pub(super) fn untested(program: &Program, functions: &[&Function]) -> String {
    let mut functions = functions.to_vec();
    functions.sort_by_cached_key(|function| Reverse(program.lines_below(function.code)));
    let room = MAX_NAME - UNTESTED.len();
    let names = functions.iter().map(|function| text::clip(&function.name, room - 1));
    format!("{UNTESTED}{}", fitting(names, &[], room).join(", "))
}

/// The labels that count for enough, largest first. One that a lower level has counts for less,
/// and only where it still comes first.
fn largest(labels: BTreeMap<String, usize>, taken: &BTreeSet<String>) -> Vec<String> {
    let mut ranked: Vec<(String, usize)> = labels.into_iter().collect();
    for (_, lines) in ranked.iter_mut().filter(|(label, _)| taken.contains(label)) {
        *lines /= 3;
    }
    ranked.sort_by_key(|(_, lines)| Reverse(*lines));
    let least = ranked.first().map_or(0, |(_, lines)| lines / 5);
    ranked.retain(|(_, lines)| *lines >= least);
    let labels = ranked.into_iter().enumerate().filter_map(|(rank, (label, _))| {
        if taken.contains(&label) {
            (rank == 0).then(|| format!("more {label}"))
        } else {
            Some(label)
        }
    });
    labels.collect()
}

/// The first few `entries` that say something new and, as a list, fit in `room` characters.
fn fitting(entries: impl IntoIterator<Item = String>, said: &[String], room: usize) -> Vec<String> {
    let mut chosen: Vec<String> = Vec::new();
    for entry in entries {
        let used: usize = chosen.iter().map(|it| width(it) + 2).sum();
        let is_new = !is_said(&entry, said) && !is_said(&entry, &chosen);
        if chosen.len() < MAX_ENTRIES && is_new && used + width(&entry) <= room {
            chosen.push(entry);
        }
    }
    chosen
}

/// Whether `entry` is in the list already, or every word of it is.
fn is_said(entry: &String, list: &[String]) -> bool {
    let said: BTreeSet<String> = list.iter().flat_map(|it| words::split(it)).collect();
    let mut own = words::split(entry);
    own.retain(|word| word != "more");
    list.contains(entry) || (!own.is_empty() && own.iter().all(|word| said.contains(word)))
}

/// The name of a level that has no better one.
fn after_a_case(program: &Program, cases: &[usize]) -> String {
    let test = cases.first().map(|&case| words::test_and_call(&program.cases[case].name).0);
    let name = test.unwrap_or_default().replace(|it: char| it == '_' || it.is_control(), " ");
    if name.trim().is_empty() { "more".to_owned() } else { text::clip(name.trim(), MAX_NAME - 1) }
}

/// `name`, with a number if one of the `others` has it.
fn unlike(name: String, others: &[String]) -> String {
    let short = text::clip(&name, MAX_NAME - 4);
    let numbered = (2..).map(|number| format!("{short} {number}"));
    std::iter::once(name).chain(numbered).find(|it| !others.contains(it)).unwrap_or_default()
}

fn width(text: &str) -> usize {
    text.chars().count()
}
