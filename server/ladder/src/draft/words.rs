//! The words in names.

use std::collections::{BTreeSet, HashMap};

use crate::file::file_name;
use crate::program::Program;

/// With fewer folders than this, the folders of the cases are not features.
const MIN_FOLDERS: usize = 5;

/// The folder of a case's file.
pub(super) fn folder(case: &str) -> &str {
    case.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// What a case's name shares with its closest kin: its driver, or else its folder.
pub(super) fn family(case: &str) -> &str {
    let call = case.rsplit_once('@').filter(|(_, call)| !call.contains('/'));
    call.map_or_else(|| folder(case), |(driver, _)| driver)
}

/// The file that a case comes from, and what the name of a captured call says of its arguments.
pub(super) fn test_and_call(case: &str) -> (&str, &str) {
    let name = file_name(case);
    let (test, call) = name.rsplit_once('@').unwrap_or((name, ""));
    let call = call.split('~').next().unwrap_or(call);
    let is_digest = |end: &str| end.len() == 4 && end.bytes().all(|it| it.is_ascii_hexdigit());
    match call.rsplit_once('.') {
        Some((said, end)) if is_digest(end) => (test, said),
        _ if call == "plain" => (test, ""),
        _ => (test, call),
    }
}

/// The folders that each hold a feature's cases, if that is how the cases are filed.
pub(super) fn feature_folders(program: &Program) -> BTreeSet<&str> {
    let all: BTreeSet<&str> = program.cases.iter().map(|case| folder(&case.name)).collect();
    let parents: BTreeSet<&str> = all.iter().map(|it| folder(it)).collect();
    let leaves: BTreeSet<&str> = all.difference(&parents).copied().collect();
    if leaves.len() < MIN_FOLDERS { BTreeSet::new() } else { leaves }
}

/// What a case is about: by its folder if that is one of `folders`, else by its file's name.
pub(super) fn topics(case: &str, folders: &BTreeSet<&str>) -> BTreeSet<String> {
    if folders.contains(folder(case)) {
        split(folder(case)).into_iter().chain([format!("{}/", folder(case))]).collect()
    } else {
        split(file_name(case)).into_iter().collect()
    }
}

/// The words of a name, in lower case: `wrenNewList2` has `wren`, `new` and `list`.
pub(super) fn split(name: &str) -> Vec<String> {
    let (mut words, mut previous) = (vec![String::new()], ' ');
    for letter in name.chars() {
        if !letter.is_alphabetic() || (letter.is_uppercase() && previous.is_lowercase()) {
            words.push(String::new());
        }
        if let Some(word) = words.last_mut().filter(|_| letter.is_alphabetic()) {
            word.extend(letter.to_lowercase());
        }
        previous = letter;
    }
    words.retain(|word| word.chars().count() > 1);
    words
}

/// How often each word starts a function's name.
pub(super) struct Vocabulary {
    /// The first words that say nothing, since so many names start with them.
    prefixes: BTreeSet<String>,
}

impl Vocabulary {
    pub(super) fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let (common, mut counts) = (names.len() / 8 + 3, HashMap::<String, usize>::new());
        for first in names.filter_map(|name| split(name).into_iter().next()) {
            *counts.entry(first).or_default() += 1;
        }
        counts.retain(|_, count| *count >= common);
        Self { prefixes: counts.into_keys().collect() }
    }

    /// `wrenCollectGarbage` as `collect garbage`, and `read_utf8` as `read utf8`.
    pub(super) fn phrase(&self, name: &str) -> String {
        let mut spaced = String::new();
        let mut previous = ' ';
        for letter in name.chars() {
            if letter.is_uppercase() && previous.is_lowercase() {
                spaced.push(' ');
            }
            spaced.push(if letter.is_alphanumeric() { letter } else { ' ' });
            previous = letter;
        }
        let spaced = spaced.to_lowercase();
        match &spaced.split_whitespace().collect::<Vec<_>>()[..] {
            [] | [_] => name.trim_start_matches('.').to_owned(),
            [first, rest @ ..] if self.prefixes.contains(*first) => rest.join(" "),
            words => words.join(" "),
        }
    }
}
