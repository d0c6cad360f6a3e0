//! The words in names and comments.

use std::collections::{BTreeSet, HashMap};

/// A comment's first clause names a function only if it has at most this many words.
const MAX_SUMMARY_WORDS: usize = 5;

/// The folder of a case's file.
pub(super) fn folder(case: &str) -> &str {
    case.rsplit_once('/').map_or("", |(folder, _)| folder)
}

/// What a case's name shares with its closest kin: its driver, or else its folder.
pub(super) fn family(case: &str) -> &str {
    case.rsplit_once('#').map_or_else(|| folder(case), |(driver, _)| driver)
}

/// What a case's name says that it is about: its family, and each word of its path.
pub(super) fn topics(case: &str) -> BTreeSet<String> {
    split(case).into_iter().chain([format!("{}/", family(case))]).collect()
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
    let end = text.find(|it: char| !it.is_alphabetic() && !" -".contains(it)).unwrap_or(text.len());
    let mut words: Vec<&str> = text[..end].split_whitespace().collect();
    let is_clause = text[end..].starts_with(['.', ',', ';', ':', '(', '*']);
    // A last word of one letter is a parameter, or the start of some code.
    let had_parameter = words.pop_if(|word| word.len() == 1).is_some();
    let fits = (1..=MAX_SUMMARY_WORDS).contains(&words.len()) && (is_clause || had_parameter);
    fits.then(|| words.join(" ").to_lowercase())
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
