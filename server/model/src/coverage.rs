//! What the compiler and the cases reveal about the C.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

/// A set of lines, counted from 1, in files named relative to the project's root.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Coverage(pub BTreeMap<String, BTreeSet<u32>>);

impl Coverage {
    /// The set of one line.
    pub fn of_line(file: &str, line: u32) -> Self {
        Self([(file.to_owned(), [line].into())].into())
    }

    /// Whether the two sets share a line. It is quickest if this is the smaller.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.iter().any(|(file, own)| other.0.get(file).is_some_and(|it| !it.is_disjoint(own)))
    }

    /// How many lines the set holds.
    pub fn len(&self) -> usize {
        self.0.values().map(BTreeSet::len).sum()
    }

    /// Whether the set holds no line.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether the set holds a line of `function`, which is defined in `file`.
    pub fn enters(&self, file: &str, function: &Function) -> bool {
        let span = function.first_line..=function.last_line.max(function.first_line);
        self.0.get(file).is_some_and(|lines| lines.range(span).next().is_some())
    }

    /// The lines that are in this set and not in `other`.
    #[must_use]
    pub fn without(&self, other: &Self) -> Self {
        let rest = self.0.iter().map(|(file, lines)| match other.0.get(file) {
            Some(others) => (file.clone(), lines - others),
            None => (file.clone(), lines.clone()),
        });
        Self(rest.collect())
    }

    /// Adds every line of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (file, lines) in &other.0 {
            self.0.entry(file.clone()).or_default().extend(lines);
        }
    }
}

/// How often one run called each function, by file and name.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Calls(pub BTreeMap<String, BTreeMap<String, u64>>);

/// A source or header of the project that goes into the binary.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Relative to the project's root.
    pub path: String,
    /// The build writes this file, so it is neither cut nor counted.
    pub generated: bool,
    /// The functions that it defines, as the compiler saw them.
    pub functions: Vec<Function>,
    /// The lines that the compiler made code for.
    pub executable: BTreeSet<u32>,
}

/// A C function's definition.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Function {
    /// Its name after macro expansion.
    pub name: String,
    /// The line of its name.
    pub first_line: u32,
    /// The line of its closing brace.
    pub last_line: u32,
}
