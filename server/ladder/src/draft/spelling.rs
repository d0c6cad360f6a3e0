//! How a user spells what a level adds: its keywords, options and signs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_syntax::c::Kind;

use crate::growth::Growth;
use crate::program::{Case, NodeId, Program};

/// A name has at most this many words, and this many signs.
const MAX_WORDS: usize = 5;
const MAX_SIGNS: usize = 8;

pub(super) struct Spellings<'a> {
    program: &'a Program,
    growth: &'a Growth<'a>,
    /// The C's string and character literals.
    literals: BTreeSet<&'a str>,
    /// Those by which it finds the rows of tables.
    keys: BTreeSet<&'a str>,
    /// The words that the levels so far are known by.
    taken: BTreeSet<&'a str>,
    /// For each word, how many of their cases have it.
    seen: BTreeMap<&'a str, usize>,
}

impl<'a> Spellings<'a> {
    pub(super) fn new(program: &'a Program, growth: &'a Growth) -> Self {
        let lines = program.files.iter().flat_map(|file| file.text.split(|&byte| byte == b'\n'));
        let literals =
            lines.flat_map(|line| quoted(line, b'"').chain(quoted(line, b'\''))).collect();
        let keys = (0..program.nodes.len()).filter_map(|node| program.key(node)).collect();
        Self { program, growth, literals, keys, taken: BTreeSet::new(), seen: BTreeMap::new() }
    }

    /// Those of the next level up, which adds these cases.
    pub(super) fn next(&mut self, level: usize, cases: &[usize]) -> Vec<String> {
        let mut spellings: Vec<String> = self.words(cases).into_iter().map(str::to_owned).collect();
        if spellings.len() < MAX_WORDS {
            spellings.extend(self.signs(level));
        }
        spellings
    }

    /// The keywords and options that these cases are the first to have, and the other literals of
    /// the C that many of them have and few cases below do.
    fn words(&mut self, cases: &[usize]) -> Vec<&'a str> {
        let program = self.program;
        let cases = cases.iter().map(|&case| &program.cases[case]).filter(|it| !it.driver);
        let cases: Vec<&Case> = cases.collect();
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for word in cases.iter().flat_map(|case| &case.words.own).filter(|it| self.is_literal(it)) {
            *counts.entry(word).or_default() += 1;
        }
        let is_telling = |&(word, &count): &(&&str, &usize)| {
            let below = self.seen.get(word).copied().unwrap_or(0);
            let share = if self.keys.contains(word) || word.starts_with('-') { 20 } else { 4 };
            let is_shared = count * share >= cases.len() && (count > 1 || cases.len() < share / 2);
            is_shared && count > below * 2 && !self.taken.contains(word)
        };
        let mut words: Vec<&str> =
            counts.iter().filter(is_telling).map(|(word, _)| *word).collect();
        words.sort_by_key(|word| Reverse(counts[word]));
        words.truncate(MAX_WORDS);
        self.taken.extend(&words);
        counts.into_iter().for_each(|(word, count)| *self.seen.entry(word).or_default() += count);
        words
    }

    /// A short option is spelled in C by its letter, and a long one maybe without its dashes.
    fn is_literal(&self, word: &str) -> bool {
        word.len() > 1
            && !word.starts_with(|first: char| first.is_ascii_digit())
            && [word, word.trim_start_matches('-')].iter().any(|it| self.literals.contains(it))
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

/// What stands between each pair of these quotes on a line.
fn quoted(line: &[u8], quote: u8) -> impl Iterator<Item = &str> {
    let inside = line.split(move |&byte| byte == quote).skip(1).step_by(2);
    inside.filter_map(|text| str::from_utf8(text).ok())
}
