//! The methods and payloads for evidence, counterparts and suspects.

use ferry_engine::Language;
use ferry_model::LevelId;
use serde::Serialize;
use tower_lsp::lsp_types::{Location, Range};

use super::{DocumentParams, FilePath, Notification, ProjectParams, Request};

pub(crate) enum CounterpartsRequest {}

impl Request for CounterpartsRequest {
    type Params = DocumentParams;
    type Result = Vec<Counterpart>;
    const METHOD: &'static str = "ferry/counterparts";
}

pub(crate) enum CoverageRequest {}

impl Request for CoverageRequest {
    type Params = ProjectParams;
    type Result = Vec<Coverage>;
    const METHOD: &'static str = "ferry/coverage";
}

pub(crate) enum DidFindSuspects {}

impl Notification for DidFindSuspects {
    type Params = Suspects;
    const METHOD: &'static str = "ferry/didFindSuspects";
}

/// How far a proposal's evidence has come.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum EvidenceState {
    Pending,
    Measured,
    Failed,
}

/// A function of a document, and the same function in the other language.
#[derive(Debug, Serialize)]
pub(crate) struct Counterpart {
    /// The lines of the function in the document.
    pub range: Range,
    pub language: Language,
    pub name: String,
    /// All the lines of the counterpart.
    pub location: Location,
    pub is_part: bool,
}

/// How many cases run each line of a level's crate.
#[derive(Debug, Serialize)]
pub(crate) struct Coverage {
    pub level: LevelId,
    pub cases: usize,
    pub files: Vec<FileCoverage>,
}

#[derive(Debug, Serialize)]
pub(crate) struct FileCoverage {
    pub path: FilePath,
    /// Each line that has code, counted from 0, with the number of cases that run it.
    pub lines: Vec<(u32, usize)>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Suspects {
    pub root: FilePath,
    pub case: String,
    /// What was compared, in words.
    pub basis: String,
    pub suspects: Vec<Suspect>,
    /// The arguments with which `ferry` runs the case under a debugger.
    pub debug: Vec<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Suspect {
    /// The name of the Rust function, or of the C function if it has no Rust.
    pub name: String,
    /// All of it in one line.
    pub text: String,
    pub rust: Option<Location>,
    pub c: Option<Location>,
}
