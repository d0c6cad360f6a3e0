//! The words in names and comments.

use std::collections::{BTreeSet, HashMap};

use crate::file::file_name;
use crate::program::Program;

/// With fewer folders than this, the folders of the cases are not features.
const MIN_FOLDERS: usize = 5;

/// A comment's first clause names a function only if it has at most this many words.
const MAX_SUMMARY_WORDS: usize = 7;

/// Words that a summary neither starts nor ends with.
const FILLER: [&str; 11] =
    ["a", "after", "an", "and", "from", "in", "of", "on", "returns", "the", "to"];

/// The folder of a case's file.
pub(super) fn folder(case: &str) -> &str {
    case.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// What a case's name shares with its closest kin: its driver, or else its folder.
pub(super) fn family(case: &str) -> &str {
    let call = case.rsplit_once('@').filter(|(_, call)| !call.contains('/'));
    call.map_or_else(|| folder(case), |(driver, _)| driver)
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

/// The first clause of a comment, if it is short and all words.
pub(super) fn summary(comment: &[u8]) -> Option<String> {
    let comment = String::from_utf8_lossy(comment);
    let text = comment.trim_start_matches(|it: char| it.is_whitespace() || "/*!".contains(it));
    let end = text.find(|it: char| !it.is_alphanumeric() && !" -/=".contains(it));
    let (clause, rest) = text.split_at(end.unwrap_or(text.len()));
    let clause = clause.to_lowercase();
    let mut words: Vec<&str> =
        clause.split_whitespace().skip_while(|it| FILLER.contains(it)).collect();
    let length = words.len();
    // A last word of one letter is a parameter, or the start of some code.
    while words.pop_if(|word| word.len() == 1 || FILLER.contains(word)).is_some() {}
    let has_ended = rest.starts_with(['.', ',', ';', ':', '(', '*']) || words.len() < length;
    (has_ended && (1..=MAX_SUMMARY_WORDS).contains(&words.len())).then(|| words.join(" "))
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

    /// `wrenCollectGarbage` as `collect garbage`.
    pub(super) fn phrase(&self, name: &str) -> String {
        match &split(name)[..] {
            [] | [_] => name.to_owned(),
            [first, rest @ ..] if self.prefixes.contains(first) => rest.join(" "),
            words => words.join(" "),
        }
    }
}
