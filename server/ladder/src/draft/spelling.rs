//! How a user spells what a level adds: its keywords, options and signs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_syntax::c::Kind;

use super::added::{self, Added, quoted};
use super::words;
use crate::growth::Growth;
use crate::program::{Case, NodeId, Program};

/// A level is known by at most this many words, and this many signs.
const MAX_WORDS: usize = 3;
const MAX_SIGNS: usize = 5;

pub(super) struct Spellings<'a> {
    program: &'a Program,
    growth: &'a Growth<'a>,
    /// The C's string and character literals.
    literals: BTreeSet<&'a str>,
    /// Those by which it finds the rows of tables.
    keys: BTreeSet<&'a str>,
    /// The option that each arm of a `switch` on `getopt` is for.
    options: BTreeMap<NodeId, String>,
    /// The words that the levels so far are known by.
    taken: BTreeSet<String>,
    /// For each word, how many of their cases have it.
    seen: BTreeMap<String, usize>,
}

impl<'a> Spellings<'a> {
    pub(super) fn new(program: &'a Program, growth: &'a Growth) -> Self {
        let lines = program.files.iter().flat_map(|file| file.text.split(|&byte| byte == b'\n'));
        let literals = lines.flat_map(added::literals).collect();
        let keys = (0..program.nodes.len()).filter_map(|node| program.key(node)).collect();
        let options = option_arms(program);
        let (taken, seen) = Default::default();
        Self { program, growth, literals, keys, options, taken, seen }
    }

    /// Those of the next level up, which adds these cases, the most telling first.
    pub(super) fn next(&mut self, level: usize, cases: &[usize], added: &Added) -> Vec<String> {
        let mut spellings = self.words(cases, added);
        spellings.extend(self.signs(level));
        spellings
    }

    /// The keywords and options that these cases are the first to have, and the other literals of
    /// the C that many of them have and few cases below do. Those that the level's own C spells
    /// come first, and need fewer cases.
    fn words(&mut self, cases: &[usize], added: &Added) -> Vec<String> {
        let program = self.program;
        let cases = cases.iter().map(|&case| &program.cases[case]).filter(|it| !it.driver);
        let cases: Vec<&Case> = cases.collect();
        let mut counts: BTreeMap<String, usize> = BTreeMap::new();
        for word in cases.iter().flat_map(|case| self.typed_in(case)) {
            *counts.entry(word).or_default() += 1;
        }
        let is_added = |word: &str| is_among(word, &added.literals);
        let is_telling = |&(word, &count): &(&String, &usize)| {
            let below = self.seen.get(word).copied().unwrap_or(0);
            let is_keyword = self.keys.contains(word.as_str()) || word.starts_with('-');
            let share = if is_keyword { 20 } else { 4 };
            let is_shared = count * share >= cases.len() && (count > 1 || cases.len() < share / 2);
            let is_first = is_keyword && below == 0 && is_added(word);
            let is_news = is_first || (is_shared && count > below * 2);
            is_news && (is_keyword || is_added(word)) && !self.taken.contains(word)
        };
        let mut words: Vec<String> =
            counts.iter().filter(is_telling).map(|(word, _)| word.clone()).collect();
        words.sort_by_key(|word| (!is_added(word), Reverse(counts[word])));
        words.truncate(MAX_WORDS);
        self.taken.extend(words.iter().cloned());
        for (word, count) in counts {
            *self.seen.entry(word).or_default() += count;
        }
        words
    }

    /// The literals of the C that a case types. A captured call's name has its options in full,
    /// where its words have only `-k` of `-kf` and `-a` of `-ascii`.
    fn typed_in(&self, case: &Case) -> BTreeSet<String> {
        let mut typed = case.words.own.clone();
        // A script's options show only in the code that it runs.
        let arms = self.options.iter().filter(|(arm, _)| case.runs.binary_search(arm).is_ok());
        if !typed.iter().any(|word| word.starts_with('-')) {
            typed.extend(arms.map(|(_, option)| option.clone()));
        }
        let arguments = words::test_and_call(&case.name).1.split('_');
        for option in arguments.filter(|it| it.len() > 2 && !it.starts_with("--")) {
            let Some(letters) = option.strip_prefix('-') else { continue };
            let flags = letters.chars().map(|letter| format!("-{letter}"));
            if self.literals.contains(option) {
                typed.retain(|word| word.len() != 2 || !option.starts_with(word.as_str()));
                typed.insert(option.to_owned());
            } else if flags.clone().all(|flag| is_among(&flag, &self.literals)) {
                typed.extend(flags.filter(|flag| flag.ends_with(char::is_alphabetic)));
            }
        }
        typed.retain(|word| {
            let is_number = word.starts_with(|first: char| first.is_ascii_digit());
            word.len() > 1 && !is_number && is_among(word, &self.literals)
        });
        typed
    }

    /// The signs on the labels of new arms, in the function that has most of them.
    fn signs(&self, level: usize) -> Option<String> {
        let program = self.program;
        let mut by_function: BTreeMap<NodeId, Vec<&str>> = BTreeMap::new();
        for node in 0..program.nodes.len() {
            let (piece, text) = (program.piece(node), &program.file(node).text);
            let is_new = piece.kind == Kind::Arm
                && program.nodes[node].is_run
                && self.growth.arrival(node) == Some(level);
            let Some(function) = program.function_of(node).filter(|_| is_new) else { continue };
            let labels = piece.labels.iter().flat_map(|label| quoted(&text[label.clone()], b'\''));
            let is_sign =
                |it: &&str| matches!(it.as_bytes(), [sign] if sign.is_ascii_punctuation());
            let signs = labels.filter(is_sign).filter(|it| !r#"(){}[],;:"\"#.contains(it));
            by_function.entry(function.code).or_default().extend(signs);
        }
        let mut signs = by_function.into_values().max_by_key(Vec::len).filter(|it| it.len() > 2)?;
        signs.truncate(MAX_SIGNS);
        Some(signs.join(" "))
    }
}

/// The arms that start with a letter, in the functions that call `getopt` or one of its kin.
fn option_arms(program: &Program) -> BTreeMap<NodeId, String> {
    let mut options = BTreeMap::new();
    for function in &program.functions {
        let nodes = program.subtree(function.code);
        let mut mentions = nodes.clone().flat_map(|node| &program.piece(node).mentions);
        if !mentions.any(|name| name.contains("getopt")) {
            continue;
        }
        for node in nodes.filter(|&node| program.piece(node).kind == Kind::Arm) {
            let text = &program.file(node).text;
            let labels = program.piece(node).labels.iter();
            let mut letters = labels.flat_map(|label| quoted(&text[label.clone()], b'\''));
            let letter = letters.find(|it| matches!(it.as_bytes(), [b'a'..=b'z' | b'A'..=b'Z']));
            options.extend(letter.map(|letter| (node, format!("-{letter}"))));
        }
    }
    options
}

/// A short option is spelled in C by its letter, and a long one maybe without its dashes.
fn is_among(word: &str, literals: &BTreeSet<&str>) -> bool {
    literals.contains(word) || literals.contains(word.trim_start_matches('-'))
}
