//! The words that a level's cases share in their names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::words;
use crate::file::file_name;
use crate::program::Program;

/// Words that start with this many letters in common are kin, as `outfile` and `outdir` are.
const STEM: usize = 3;

/// The cases with a word of one stem, and how often each such word occurs.
#[derive(Default)]
struct Kin {
    cases: BTreeSet<usize>,
    words: BTreeMap<String, usize>,
}

pub(super) struct Topics<'a> {
    program: &'a Program,
    /// The words of the C and its comments. Any other is likely an abbreviation or a person.
    known: BTreeSet<String>,
    suite: BTreeMap<String, Kin>,
}

impl<'a> Topics<'a> {
    pub(super) fn new(program: &'a Program) -> Self {
        let texts = program.files.iter().map(|file| String::from_utf8_lossy(&file.text));
        let known = texts.flat_map(|text| words::split(&text)).collect();
        Self { program, known, suite: by_stem(program, 0..program.cases.len()) }
    }

    /// The words that a fifth of `cases` have, and few other cases, each with how many have it.
    pub(super) fn of(&self, cases: &[usize]) -> Vec<(String, usize)> {
        let topic = |(stem, kin): (String, Kin)| {
            let (here, anywhere) = (kin.cases.len(), self.suite[&stem].cases.len());
            let is_shared = here > 1 && here * 5 >= cases.len();
            let is_telling = here * 2 > anywhere && anywhere * 2 <= self.program.cases.len();
            let words = kin.words.into_iter().filter(|(word, _)| self.known.contains(word));
            let (word, _) = words.max_by_key(|(word, count)| (*count, word.len()))?;
            (is_shared && is_telling).then_some((word, here))
        };
        let stems = by_stem(self.program, cases.iter().copied());
        let mut topics: Vec<_> = stems.into_iter().filter_map(topic).collect();
        topics.sort_by_key(|(_, count)| Reverse(*count));
        topics
    }
}

fn by_stem(program: &Program, cases: impl Iterator<Item = usize>) -> BTreeMap<String, Kin> {
    let mut stems: BTreeMap<String, Kin> = BTreeMap::new();
    for case in cases {
        for word in words::split(file_name(&program.cases[case].name)) {
            let kin = stems.entry(word.chars().take(STEM).collect()).or_default();
            kin.cases.insert(case);
            *kin.words.entry(word).or_default() += 1;
        }
    }
    stems
}
