//! What a ladder is made from: the C, and what each case did with it.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use ferry_model::case::Outcome;
use ferry_model::coverage::{Coverage, Function, SourceFile};
use ferry_model::text::line_at;
use ferry_syntax::c;

use crate::PackedCoverage;

/// The program and its recorded cases.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// The sources and headers that go into the binary, generated ones too.
    pub sources: Vec<Source>,
    /// The cases that judge the program, without those that were set aside.
    pub cases: Vec<Trace>,
    /// The paths of the sources that are never cut: a library's public headers.
    pub whole: BTreeSet<String>,
    /// The names that other code uses: a library's exports, and the words of its test programs.
    pub used_outside: BTreeSet<String>,
}

/// A file of C.
#[derive(Debug, Clone)]
pub struct Source {
    /// What the compiler saw in it.
    pub facts: SourceFile,
    /// Its bytes. Those of a generated file tell which functions the generated code refers to.
    pub text: Vec<u8>,
    /// The lines of the `#if` branches that the build never compiles. Only the top level has them.
    pub uncompiled: Vec<RangeInclusive<u32>>,
}

impl Source {
    /// A yacc grammar. The compiler saw only the parser that was made from it.
    pub fn grammar(path: String, text: Vec<u8>) -> Self {
        let rules_end = text.windows(3).rposition(|it| it == b"\n%%").map_or(0, |at| at + 3);
        let line = |offset| line_at(&text, rules_end + offset);
        let functions = c::functions(&text[rules_end..]).into_iter().map(|it| Function {
            name: it.name,
            first_line: line(it.name_range.start),
            last_line: line(it.extent.end - 1),
        });
        let functions = functions.collect();
        let facts = SourceFile { path, generated: false, functions, executable: BTreeSet::new() };
        Self { facts, text, uncompiled: Vec::new() }
    }
}

/// What the original program did with one case.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// The case's name.
    pub name: String,
    /// The lines that it executed. A case with none belongs to the top level.
    pub packed: PackedCoverage,
    /// More such lines, from a caller that has too few cases to need packing.
    pub coverage: Coverage,
    /// It exited with status 0.
    pub succeeds: bool,
    /// It wrote to stdout.
    pub prints: bool,
    /// It is a shell driver whose calls of the program are also cases of their own.
    pub driver: bool,
    /// What it says to the program.
    pub words: Words,
}

/// The [`words`] that a case gives the program. Those that the C lacks can be left out.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Words {
    /// In its arguments and its own files. An option keeps its dashes.
    pub own: BTreeSet<String>,
    /// On stdin and in the project's other files, which are mere data if the first hold a program.
    pub fed: BTreeSet<String>,
}

impl Trace {
    /// The trace of a case that is not a driver.
    pub fn new(name: String, coverage: Coverage, outcome: &Outcome) -> Self {
        let (succeeds, prints) = (outcome.exit.success(), !outcome.stdout.is_empty());
        Self { name, coverage, succeeds, prints, ..Self::default() }
    }
}

impl Survey {
    /// The name of every case, for [`ferry_model::plan::Plan::parse`].
    pub fn case_names(&self) -> Vec<String> {
        self.cases.iter().map(|case| case.name.clone()).collect()
    }

    /// Every function as `path:name`, for [`ferry_model::plan::Plan::parse`].
    pub fn code_names(&self) -> Vec<String> {
        let files = self.sources.iter().map(|source| &source.facts).filter(|file| !file.generated);
        files
            .flat_map(|file| file.functions.iter().map(|it| format!("{}:{}", file.path, it.name)))
            .collect()
    }
}

/// The words in a text, as C would spell a name.
pub fn words(text: &[u8]) -> impl Iterator<Item = &str> {
    let words = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    words.filter(|word| !word.is_empty()).filter_map(|word| str::from_utf8(word).ok())
}
