//! The words that a level's cases share in their names.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::added::Added;
use super::words;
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

    /// The words that few other cases have, and that a third of `cases` have. Fewer will do if
    /// the level's C has the word too, and such words come first.
    pub(super) fn of(&self, cases: &[usize], added: &Added) -> Vec<String> {
        let topic = |(stem, kin): (String, Kin)| {
            let here = kin.cases.len();
            let anywhere = self.suite[&stem].cases.len();
            let is_telling = here * 2 > anywhere && anywhere * 2 <= self.program.cases.len();
            let words = kin.words.into_iter().filter(|(word, _)| self.known.contains(word));
            let (word, _) = words.max_by_key(|(word, count)| (*count, word.len()))?;
            let is_added = added.words.contains(&word);
            let is_shared = match is_added {
                true => here * 8 >= cases.len(),
                false => here > 1 && here * 3 >= cases.len(),
            };
            (is_shared && is_telling).then_some((!is_added, Reverse(here), word))
        };
        let stems = by_stem(self.program, cases.iter().copied());
        let mut topics: Vec<_> = stems.into_iter().filter_map(topic).collect();
        topics.sort();
        topics.into_iter().map(|(.., word)| word).collect()
    }
}

/// The words in the name of a case's file, and in those of the files that a captured call names.
fn words_of(case: &str) -> impl Iterator<Item = String> {
    let (test, call) = words::test_and_call(case);
    let files = call.split('_').filter(|it| it.contains('.') && !it.starts_with('-'));
    // `t.sub` and `T.expr` have their word where other names have an extension.
    let stems = std::iter::once(test).chain(files).map(|name| match name.rsplit_once('.') {
        Some((stem, _)) if stem.len() > 2 => stem,
        _ => name,
    });
    stems.flat_map(words::split).filter(|word| word.len() >= STEM)
}

fn by_stem(program: &Program, cases: impl Iterator<Item = usize>) -> BTreeMap<String, Kin> {
    let mut stems: BTreeMap<String, Kin> = BTreeMap::new();
    for case in cases {
        for word in words_of(&program.cases[case].name) {
            let kin = stems.entry(word.chars().take(STEM).collect()).or_default();
            kin.cases.insert(case);
            *kin.words.entry(word).or_default() += 1;
        }
    }
    stems
}
