//! The words that a case gives the program.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::Read;
use std::path::PathBuf;

use ferry_ladder::{Source, Words, words};
use ferry_model::case::Case;

/// How much of a file is read for its words.
const MAX_BYTES: u64 = 1 << 20;

/// Finds the words of cases that the C has too.
pub(super) struct Speller<'a> {
    known: HashSet<&'a str>,
    /// The project that the cases run in.
    root: PathBuf,
    /// The known words of the files that have been read, since many cases may share one.
    files: HashMap<String, BTreeSet<&'a str>>,
}

impl<'a> Speller<'a> {
    pub(super) fn new(sources: &'a [Source], root: PathBuf) -> Self {
        let known = sources.iter().flat_map(|source| words(&source.text)).collect();
        Self { known, root, files: HashMap::new() }
    }

    /// The words of `case`, whose command names the project's files `inputs`.
    pub(super) fn words(&mut self, case: &Case, inputs: &[String]) -> Words {
        let is_path =
            |word: &&str| inputs.iter().any(|path| path.ends_with(word.trim_matches('\'')));
        let arguments = || case.command.split_whitespace().skip(1).filter(|word| !is_path(word));
        let carried = case.files.values().map(|bytes| &bytes.0[..]);
        let mut own: BTreeSet<&str> =
            arguments().map(str::as_bytes).chain(carried).flat_map(|it| self.known(it)).collect();
        own.extend(arguments().filter_map(option));
        let mut fed = self.known(&case.stdin.0);
        for path in inputs {
            if *path == case.file { &mut own } else { &mut fed }.extend(self.file(path));
        }
        let [own, fed] = [own, fed].map(|words| words.into_iter().map(str::to_owned).collect());
        Words { own, fed }
    }

    fn known(&self, text: &[u8]) -> BTreeSet<&'a str> {
        words(text).filter_map(|word| self.known.get(word).copied()).collect()
    }

    /// A file that cannot be read has no words, and a trial mends what follows from that.
    fn file(&mut self, path: &str) -> &BTreeSet<&'a str> {
        if !self.files.contains_key(path) {
            let (mut text, file) = (Vec::new(), self.root.join(path));
            if file.is_file() {
                _ = File::open(file).and_then(|it| it.take(MAX_BYTES).read_to_end(&mut text));
            }
            self.files.insert(path.to_owned(), self.known(&text));
        }
        &self.files[path]
    }
}

/// The option that an argument starts with: `-F` of `-F:`, and `--tabs` of `--tabs=4`.
fn option(argument: &str) -> Option<&str> {
    let argument = argument.trim_start_matches(['\'', '"']);
    let option = match argument.starts_with("--") {
        true => argument.split(['=', '\'', '"']).next()?,
        false => argument.get(..2).filter(|it| it.starts_with('-'))?,
    };
    option.ends_with(|last: char| last.is_ascii_alphabetic()).then_some(option)
}
