//! What a ladder is made from: the C, and what each case did with it.

use std::ops::RangeInclusive;

use ferry_model::case::Outcome;
use ferry_model::coverage::{Coverage, SourceFile};

/// The program and its recorded cases.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// The sources and headers that go into the binary, generated ones too.
    pub sources: Vec<Source>,
    /// The cases that judge the program, without those that were set aside.
    pub cases: Vec<Trace>,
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

/// What the original program did with one case.
#[derive(Debug, Clone, Default)]
pub struct Trace {
    /// The case's name.
    pub name: String,
    /// The lines that it executed.
    pub coverage: Coverage,
    /// It exited with status 0.
    pub succeeds: bool,
    /// It wrote to stdout.
    pub prints: bool,
    /// It is a shell driver whose calls of the program are also cases of their own.
    pub driver: bool,
}

impl Trace {
    /// The trace of a case that is not a driver.
    pub fn new(name: String, coverage: Coverage, outcome: &Outcome) -> Self {
        let (succeeds, prints) = (outcome.exit.success(), !outcome.stdout.is_empty());
        Self { name, coverage, succeeds, prints, driver: false }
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
