//! Signs that a table records something other than what its author meant.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use bstr::ByteSlice;
use ferry_model::case::Outcome;
use ferry_model::config::Program;
use ferry_model::text::{clip, count, list, printable};
use regex::bytes::Regex;
use serde::{Deserialize, Serialize};

/// The endings of files that hold what a test should print.
const EXPECTED: [&str; 8] =
    ["expected", "expout", "stdout", "golden", "exp", "ok", "good", "output"];

/// A program that reads C has one of these words in it, and is rightly given C.
const C_WORDS: [&str; 4] = ["typedef", "ifdef", "sizeof", "#include"];

/// A reason to distrust the cases of one table.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Doubt {
    /// What is wrong with them.
    pub kind: DoubtKind,
    /// The cases.
    pub cases: Vec<String>,
    /// One line that says so, with the evidence.
    pub reason: String,
}

/// What is wrong with the cases of a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DoubtKind {
    /// They all end in much the same error.
    FailAlike,
    /// They give the program scripts for another interpreter.
    Scripts,
    /// They give the program test programs in C.
    CTests,
    /// They give the program what other cases should print.
    ExpectedOutputs,
}

impl DoubtKind {
    /// What the files are, or what the cases do, in a few words.
    pub fn describe(self) -> &'static str {
        match self {
            Self::FailAlike => "cases that all fail alike",
            Self::Scripts => "scripts for another interpreter",
            Self::CTests => "C test programs",
            Self::ExpectedOutputs => "expected outputs",
        }
    }

    /// What to do about it.
    pub fn hint(self) -> &'static str {
        match self {
            Self::FailAlike => {
                "the Rust would be held to this error; `run` may lack an option, a file or a `cwd`"
            }
            Self::Scripts => {
                "run them with their interpreter, as in `run = \"perl {file}\"`, or use `capture`"
            }
            Self::CTests => "they call the C's functions and not the program, so `exclude` them",
            Self::ExpectedOutputs => "`exclude` them, or name them under `expect`",
        }
    }
}

/// What is kept of a usable case, to judge its table by.
pub(super) struct Witness {
    pub(super) name: String,
    /// The file that the program is given, if the table gives it one.
    fed: Option<String>,
    /// The error that it ends in, unless the project expects that.
    complaint: Option<String>,
    /// Its file's siblings that hold just what it printed.
    printed: Vec<String>,
}

impl Witness {
    pub(super) fn new(
        root: &Path,
        name: &str,
        fed: Option<&str>,
        outcome: &Outcome,
        is_expected: bool,
    ) -> Self {
        let printed = fed.map(|file| siblings_holding(root, file, &outcome.stdout));
        Self {
            name: name.to_owned(),
            fed: fed.map(str::to_owned),
            complaint: complaint(outcome).filter(|_| !is_expected),
            printed: printed.unwrap_or_default(),
        }
    }
}

/// The doubts about each table, given its usable cases.
pub(super) fn find(
    root: &Path,
    program: &Program,
    binary: &[u8],
    tables: &[Vec<Witness>],
) -> Vec<Doubt> {
    let reads_c = C_WORDS.iter().any(|word| binary.contains_str(word));
    let printed: BTreeSet<&String> = tables.iter().flatten().flat_map(|it| &it.printed).collect();
    let mut doubts = Vec::new();
    for table in tables {
        let mut misfed: BTreeMap<DoubtKind, Vec<String>> = BTreeMap::new();
        for witness in table {
            let Some(file) = &witness.fed else { continue };
            let text = fs::read(root.join(file)).unwrap_or_default();
            let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
            let kind = if is_for_another(program, &text) {
                DoubtKind::Scripts
            } else if extension == "c" && !reads_c && has_main(&text) {
                DoubtKind::CTests
            } else if printed.contains(file) || EXPECTED.contains(&extension) {
                DoubtKind::ExpectedOutputs
            } else {
                continue;
            };
            misfed.entry(kind).or_default().push(witness.name.clone());
        }
        if misfed.is_empty() {
            doubts.extend(fail_alike(table));
        }
        for (kind, cases) in misfed {
            let reason =
                format!("the program is given {} as data: {}", kind.describe(), list(&cases, 3));
            doubts.push(Doubt { kind, cases, reason });
        }
    }
    doubts
}

fn fail_alike(table: &[Witness]) -> Option<Doubt> {
    let complaints: Vec<&String> =
        table.iter().map(|witness| witness.complaint.as_ref()).collect::<Option<_>>()?;
    let [first, _, ..] = complaints[..] else { return None };
    let words: BTreeSet<&str> = first.split_whitespace().collect();
    let is_alike = |other: &&String| {
        let others: BTreeSet<&str> = other.split_whitespace().collect();
        3 * words.intersection(&others).count() >= 2 * words.len().max(others.len())
    };
    if !complaints.iter().all(is_alike) {
        return None;
    }
    let cases: Vec<String> = table.iter().map(|witness| witness.name.clone()).collect();
    let reason =
        format!("all {} of a table fail alike. {}: {first}", count(cases.len(), "case"), cases[0]);
    Some(Doubt { kind: DoubtKind::FailAlike, cases, reason })
}

/// The first line of an error, which some programs print and then exit with 0.
fn complaint(outcome: &Outcome) -> Option<String> {
    static ERROR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i-u)error|usage|cannot|can't|invalid|unknown|undefined|no such|not (found|defined)",
        )
        .expect("the pattern is valid")
    });
    let line = if outcome.exit.success() {
        outcome.stderr.lines().find(|line| ERROR.is_match(line))?
    } else {
        outcome.stderr.lines().chain(outcome.stdout.lines()).next().unwrap_or_default()
    };
    let line = clip(&printable(&line.to_str_lossy()), 120);
    Some(if line.trim().is_empty() { outcome.exit.to_string() } else { line })
}

/// The other files with the stem of `file` that hold `stdout`.
fn siblings_holding(root: &Path, file: &str, stdout: &[u8]) -> Vec<String> {
    let path = Path::new(file);
    if stdout.is_empty() || fs::read(root.join(path)).is_ok_and(|own| own == stdout) {
        return Vec::new();
    }
    let endings = ["html", "tex", "xml", "json", "txt", "out", "ref", "res", "result", "ans"];
    let siblings = endings.iter().map(|ending| path.with_extension(ending));
    let holding = siblings.filter(|it| fs::read(root.join(it)).is_ok_and(|bytes| bytes == stdout));
    holding.map(|path| path.to_string_lossy().into_owned()).collect()
}

/// Whether the first line names a well-known interpreter that is not the program's own kind.
fn is_for_another(program: &Program, text: &[u8]) -> bool {
    static SHEBANG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)\A#!.*?[/ ](?:[a-z]*(sh)|(perl)|(python)[\d.]*|(ruby))\b")
            .expect("the pattern is valid")
    });
    SHEBANG.captures(text).is_some_and(|found| {
        let (_, [language]) = found.extract();
        !program.name.as_bytes().contains_str(language)
    })
}

fn has_main(text: &[u8]) -> bool {
    static MAIN: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\bmain\s*\(").expect("the pattern is valid"));
    MAIN.is_match(text)
}
