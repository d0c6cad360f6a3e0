//! The `[[tests]]` and `[[bench]]` tables.

use std::collections::{BTreeMap, BTreeSet};

use regex::bytes::{Regex, RegexBuilder};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InsidePath, OneOrMany, Time};
use crate::caller::Signal;
use crate::is_default;

/// A family of cases: one for each matching file, or for each call that a suite makes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// A shell command that runs the project's own tests, such as `"make check"`, in place of `files`
    /// and `run`. Each call that it makes of the program is a case.
    #[serde(default, skip_serializing_if = "is_default")]
    pub capture: Option<String>,
    /// A glob or a list of globs, relative to the project's root. A table without `capture` needs it.
    #[serde(default)]
    pub files: OneOrMany,
    /// Globs of files to leave out. With `capture`, globs of scripts or of cases' names.
    #[serde(default)]
    pub exclude: OneOrMany,
    /// The folder that the command runs in.
    #[serde(default)]
    pub cwd: InsidePath,
    /// A shell command. Ferry fills in `{bin}`, `{file}` and `{stem}`, quoted and relative to `cwd`.
    /// With `{argv}`, each file is a TRACTOR test vector, and that stands for its arguments. A table
    /// without `capture` needs it.
    #[serde(default)]
    pub run: String,
    /// A file to feed to stdin where it exists, such as `"{stem}.in"`, relative to `cwd`.
    pub stdin: Option<String>,
    /// How long one case may take. The whole of a captured suite may take 30 times as long.
    #[serde(default = "default_timeout")]
    pub timeout: Time,
    /// Environment variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// Environment variables to remove, such as `"HOME"`.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unset: BTreeSet<String>,
    /// The umask in octal, such as `"077"`. By default it is 022.
    #[serde(default, skip_serializing_if = "is_default")]
    pub umask: Option<Umask>,
    /// Whether stdin, stdout and stderr are a terminal.
    #[serde(default, skip_serializing_if = "is_default")]
    pub terminal: bool,
    /// Signals to send in turn, such as `"INT"`, each once the program has all of stdin and waits.
    #[serde(default, skip_serializing_if = "is_default")]
    pub signals: Vec<Signal>,
    /// Whether each call that a driver makes of the program becomes a case of its own. By default,
    /// that is so for a driver that makes five calls or more.
    pub split: Option<bool>,
    /// The project's own expectations. Ferry says where the C disagrees with them.
    #[serde(default)]
    pub expect: Sidecars,
    /// Differences that do not count.
    #[serde(default)]
    pub relax: Vec<Relaxation>,
}

/// Files that say what a case should do, such as `"{stem}.out"`, relative to `cwd`. Each is used
/// where it exists.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Sidecars {
    /// Holds the standard output.
    pub stdout: Option<String>,
    /// Holds the standard error.
    pub stderr: Option<String>,
    /// Holds the lines of both, as `2>&1` gives them.
    pub output: Option<String>,
    /// Holds the exit status.
    pub status: Option<String>,
}

/// Differences between two results that do not count.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Relaxation {
    /// Globs of the names of the cases that this is for. By default, all of the table's.
    pub cases: OneOrMany,
    /// Text to mask in all output: `addresses`, `times`, `paths`, or a regular expression.
    pub filters: Vec<Filter>,
    /// Lines may come in any order.
    pub unordered: bool,
    /// Standard error is not compared.
    pub ignore_stderr: bool,
    /// Globs of written files that are not compared, relative to the project's root.
    pub ignore_files: Vec<String>,
    /// Further things that are not compared.
    #[serde(skip_serializing_if = "is_default")]
    pub ignore: BTreeSet<Aspect>,
}

/// Something that a caller can observe, and that a case can do without.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Aspect {
    /// The permission bits of files and folders.
    Modes,
    /// The times of files and folders.
    Times,
    /// Folders, fifos and sockets, and whether a file is a link.
    Kinds,
    /// All that is in `$HOME`, `$TMPDIR` and `/tmp`.
    TemporaryFiles,
    /// How much of stdin is read.
    StdinRead,
    /// Whether output arrives before more input is read.
    Flushing,
    /// The order of stdout and stderr on one pipe.
    StreamOrder,
}

impl Aspect {
    /// What it is, as a person would say it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Modes => "files' modes",
            Self::Times => "files' times",
            Self::Kinds => "folders, links and fifos",
            Self::TemporaryFiles => "files in $HOME and $TMPDIR",
            Self::StdinRead => "how much of stdin is read",
            Self::Flushing => "when output arrives",
            Self::StreamOrder => "the order of stdout and stderr",
        }
    }
}

/// A umask in octal, such as `"077"`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
pub struct Umask(pub u32);

impl TryFrom<String> for Umask {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match u32::from_str_radix(&text, 8) {
            Ok(bits) if bits <= 0o777 => Ok(Self(bits)),
            _ => Err(format!("\"{text}\" is not a umask in octal, such as \"077\"")),
        }
    }
}

impl From<Umask> for String {
    fn from(Umask(bits): Umask) -> Self {
        format!("{bits:03o}")
    }
}

impl Relaxation {
    /// Also allows what `other` allows.
    pub fn merge(&mut self, other: &Self) {
        self.filters.extend_from_slice(&other.filters);
        self.unordered |= other.unordered;
        self.ignore_stderr |= other.ignore_stderr;
        self.ignore_files.extend_from_slice(&other.ignore_files);
        self.ignore.extend(&other.ignore);
    }
}

/// `addresses`, `times`, `paths`, or a regular expression.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Filter(String);

impl Filter {
    /// Matches the text to mask, in output that need not be UTF-8.
    pub fn regex(&self) -> Regex {
        compile(&self.0).expect("a filter is checked as it is read")
    }
}

impl TryFrom<String> for Filter {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match compile(&text) {
            Ok(_) => Ok(Self(text)),
            Err(error) => {
                let cause = crate::text::tail(&error.to_string(), 1).replace("error: ", "");
                Err(format!("\"{text}\" is not a regular expression: {cause}"))
            }
        }
    }
}

fn compile(filter: &str) -> Result<Regex, regex::Error> {
    let pattern = match filter {
        "addresses" => r"\b0x[0-9a-fA-F]{6,16}\b",
        "times" => concat!(
            r"\b(\d{4}-\d\d-\d\d[T ]?|[A-Z][a-z]{2} [A-Z][a-z]{2} +\d+ )?\d\d?:\d\d:\d\d(\.\d+)?",
            r"|\b\d{4}-\d\d-\d\d\b|\b\d+(\.\d+)? ?(ns|us|ms|s|secs?|seconds?)\b",
        ),
        "paths" => r"\B(/[\w.+-]+){2,}",
        pattern => pattern,
    };
    RegexBuilder::new(pattern).unicode(false).multi_line(true).build()
}

fn default_timeout() -> Time {
    Time(crate::case::DEFAULT_TIMEOUT)
}
