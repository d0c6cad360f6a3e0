//! Ferry's extensions to LSP: the `ferry/…` methods, the results of commands, and their payloads.
//!
//! These types are a released interface, which `docs/protocol.md` describes. A field may be added,
//! but none may change or go. An absent value is sent as `null`.

mod evidence;

use std::collections::BTreeMap;
use std::path::PathBuf;

use ferry_engine::check::Checked;
use ferry_engine::evidence::{Assessed, Located};
use ferry_engine::observe::Progress;
use ferry_engine::review::{Asked, Decided, MessageKind, Selection, Speaker};
use ferry_engine::status::{Behind, LevelStatus, Omission, OpenEscalation, Waiver};
use ferry_engine::view::{self, CaseStatus, FileChange};
use ferry_model::budget::Estimate;
use ferry_model::event::{Ending, Record};
use ferry_model::gate::Finding;
use ferry_model::review::Author;
use ferry_model::task::{Role, Spend, Task};
use ferry_model::{Digest, LevelId, hunk};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize, Serializer};
use tower_lsp::lsp_types::{Location, Range, Url};

pub(crate) use self::evidence::*;

/// A request that the server answers. The trait of `lsp_types` is not used, since it would have
/// the engine's types be readable from JSON, which the server never needs.
pub(crate) trait Request: 'static {
    type Params: DeserializeOwned + Send + 'static;
    type Result: Serialize + Send + 'static;
    const METHOD: &'static str;
}

/// A notification that the server sends to an editor that has asked for them.
pub(crate) trait Notification {
    type Params: Serialize;
    const METHOD: &'static str;
}

pub(crate) enum StatusRequest {}

impl Request for StatusRequest {
    type Params = NoParams;
    type Result = Vec<ProjectStatus>;
    const METHOD: &'static str = "ferry/status";
}

pub(crate) enum ProposalRequest {}

impl Request for ProposalRequest {
    type Params = LevelParams;
    type Result = Proposal;
    const METHOD: &'static str = "ferry/proposal";
}

pub(crate) enum HunksRequest {}

impl Request for HunksRequest {
    type Params = DocumentParams;
    type Result = Vec<PlacedHunk>;
    const METHOD: &'static str = "ferry/hunks";
}

pub(crate) enum CasesRequest {}

impl Request for CasesRequest {
    type Params = ProjectParams;
    type Result = Vec<Case>;
    const METHOD: &'static str = "ferry/cases";
}

pub(crate) enum ActivityRequest {}

impl Request for ActivityRequest {
    type Params = ProjectParams;
    type Result = Option<Activity>;
    const METHOD: &'static str = "ferry/activity";
}

pub(crate) enum EventsRequest {}

impl Request for EventsRequest {
    type Params = ProjectParams;
    type Result = Vec<Event>;
    const METHOD: &'static str = "ferry/events";
}

pub(crate) enum AgentsRequest {}

impl Request for AgentsRequest {
    type Params = ProjectParams;
    type Result = Agents;
    const METHOD: &'static str = "ferry/agents";
}

pub(crate) enum DidChangeStatus {}

impl Notification for DidChangeStatus {
    type Params = ProjectStatus;
    const METHOD: &'static str = "ferry/didChangeStatus";
}

pub(crate) enum DidChangeCases {}

impl Notification for DidChangeCases {
    type Params = DidChangeCasesParams;
    const METHOD: &'static str = "ferry/didChangeCases";
}

pub(crate) enum DidAct {}

impl Notification for DidAct {
    type Params = Activity;
    const METHOD: &'static str = "ferry/didAct";
}

pub(crate) enum DidCheck {}

impl Notification for DidCheck {
    type Params = DidCheckParams;
    const METHOD: &'static str = "ferry/checked";
}

/// Any object, whose keys are ignored.
#[derive(Debug, Deserialize)]
pub(crate) struct NoParams {}

#[derive(Debug, Deserialize)]
pub(crate) struct ProjectParams {
    /// May be left out while the workspace has only one project.
    pub root: Option<PathBuf>,
}

#[derive(Debug, Deserialize)]
pub(crate) struct LevelParams {
    pub root: Option<PathBuf>,
    pub level: LevelId,
}

#[derive(Debug, Deserialize)]
pub(crate) struct DocumentParams {
    pub uri: Url,
}

/// An absolute path. JSON cannot spell bytes that are not UTF-8, so those are replaced.
#[derive(Debug)]
pub(crate) struct FilePath(pub PathBuf);

impl Serialize for FilePath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0.to_string_lossy())
    }
}

/// All that `ferry status --json` says, with the proposals and the places that an editor needs.
#[derive(Debug, Serialize)]
pub(crate) struct ProjectStatus {
    pub root: FilePath,
    /// Answers and notifications can overtake each other, and this tells which is the later.
    pub revision: u64,
    pub done: bool,
    /// Why the port is not done although every level is accepted.
    pub outdated: Option<String>,
    /// What the C has changed since it was ported.
    pub behind: Vec<Behind>,
    pub running: bool,
    /// The run has nothing to do until a person acts.
    pub waiting: bool,
    pub progress: Option<Progress>,
    pub ending: Option<Ending>,
    pub record: Option<Record>,
    pub levels: Vec<LevelStatus>,
    pub refinement: Option<LevelStatus>,
    /// How many of a level's own cases `rust/` fails, for the levels that have any.
    pub failing: BTreeMap<LevelId, usize>,
    /// How many of a level's `cases` are waived, for the levels that have any.
    pub waived: BTreeMap<LevelId, usize>,
    pub task: Option<Task>,
    /// In the order in which they land.
    pub proposals: Vec<ProposalSummary>,
    pub escalations: Vec<Escalation>,
    pub waivers: Vec<Waiver>,
    pub omissions: Vec<Omission>,
    pub spend: Spend,
    pub spend_by_role: BTreeMap<Role, Spend>,
    pub estimate: Estimate,
    pub undo: Option<String>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Escalation {
    #[serde(flatten)]
    pub escalation: OpenEscalation,
    /// The file that has the whole of it, in Markdown.
    pub view: FilePath,
    /// Where its inline thread belongs.
    pub location: Option<Location>,
}

#[derive(Debug, Serialize)]
pub(crate) struct ProposalSummary {
    pub level: LevelId,
    pub name: Option<String>,
    pub proposal: Option<Digest>,
    /// The proposal can land now.
    pub ready: bool,
    pub hunks: usize,
    pub pending: usize,
    pub evidence: EvidenceState,
}

#[derive(Debug, Serialize)]
pub(crate) struct Proposal {
    #[serde(flatten)]
    pub summary: ProposalSummary,
    pub diff: FilePath,
    pub files: Vec<ProposedFile>,
    /// The C functions that the level adds, and for which no Rust was found.
    pub unported: Vec<Located>,
    pub comments: Vec<Comment>,
    #[serde(rename = "summary")]
    pub summary_page: FilePath,
    /// Absent unless the proposal has changed since the person last reviewed it.
    pub since_review: Option<SinceReview>,
}

#[derive(Debug, Serialize)]
pub(crate) struct SinceReview {
    pub diff: FilePath,
    pub files: Vec<Pair>,
}

/// One file before and after a level.
#[derive(Debug, Serialize)]
pub(crate) struct Pair {
    /// Relative to the root of the tree.
    pub file: String,
    pub base: FilePath,
    pub result: FilePath,
    pub change: FileChange,
}

#[derive(Debug, Serialize)]
pub(crate) struct ProposedFile {
    #[serde(flatten)]
    pub pair: Pair,
    pub hunks: Vec<Hunk>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Hunk {
    #[serde(flatten)]
    pub hunk: hunk::Hunk,
    /// Absent while the hunk is pending, and false once it is dropped or sent back.
    pub kept: Option<bool>,
    /// It went back with a comment, and was not dropped.
    pub sent_back: bool,
    /// It is new or has changed since the person last reviewed the level.
    pub changed_since_review: bool,
    #[serde(flatten)]
    pub assessed: Assessed,
}

/// A hunk, with the lines that it has in one document.
#[derive(Debug, Serialize)]
pub(crate) struct PlacedHunk {
    #[serde(flatten)]
    pub hunk: Hunk,
    pub root: FilePath,
    pub level: LevelId,
    pub proposal: Option<Digest>,
    pub side: Side,
    pub range: Range,
}

/// Whether a document holds a hunk's removed text or its added text.
#[derive(Debug, Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Side {
    Base,
    Result,
}

#[derive(Debug, Serialize)]
pub(crate) struct Comment {
    pub author: Author,
    pub text: String,
    /// Absent, like `location`, for a comment on the whole level.
    pub file: Option<String>,
    pub location: Option<Location>,
    pub kind: MessageKind,
    pub speaker: Speaker,
    /// The speaker's own words, with nothing of Ferry's around them.
    pub body: String,
    pub awaiting: bool,
    /// Set for questions and their answers.
    pub thread: Option<u64>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Case {
    #[serde(flatten)]
    pub case: CaseStatus,
    pub path: FilePath,
}

#[derive(Debug, Serialize)]
pub(crate) struct Activity {
    pub root: FilePath,
    #[serde(flatten)]
    pub activity: view::Activity,
}

/// Whether a run needs to be given an agent, and which could be.
#[derive(Debug, Serialize)]
pub(crate) struct Agents {
    /// A setting, `ferry.toml` or the last run names the translator.
    pub named: bool,
    pub usable: Vec<String>,
}

/// An event of the journal, in words.
#[derive(Debug, Serialize)]
pub(crate) struct Event {
    pub seq: u64,
    /// Milliseconds since 1970.
    pub time: u64,
    pub text: String,
}

#[derive(Debug, Serialize)]
pub(crate) struct DidChangeCasesParams {
    pub root: FilePath,
}

#[derive(Debug, Serialize)]
pub(crate) struct DidCheckParams {
    pub root: FilePath,
    /// The number that `ferry.check` answered with.
    pub job: u64,
    #[serde(flatten)]
    pub outcome: CheckOutcome,
    pub cases: Vec<Case>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum CheckOutcome {
    Ran(Checked),
    /// The gates could not run. The counts are zero and the findings empty, and are sent so that a
    /// client can read both outcomes alike.
    Failed {
        passed: usize,
        failed: usize,
        findings: Vec<Finding>,
        error: String,
    },
}

/// The result of `workspace/executeCommand`. The command decides which variant it is.
#[derive(Debug, Serialize)]
#[serde(untagged)]
pub(crate) enum CommandResult {
    Message {
        message: String,
    },
    /// A check has been queued, and its outcome follows as `ferry/checked`.
    Job {
        job: u64,
    },
    Undone {
        message: String,
        /// Where the review goes on.
        hunk: Option<Selection>,
    },
    Answered(FollowUp),
    Asked {
        #[serde(flatten)]
        follow_up: FollowUp,
        #[serde(flatten)]
        asked: Asked,
    },
    Decided {
        #[serde(flatten)]
        follow_up: FollowUp,
        #[serde(flatten)]
        decided: Decided,
    },
    View(View),
    Diff {
        #[serde(flatten)]
        view: View,
        files: Vec<Pair>,
    },
    Case {
        #[serde(flatten)]
        view: View,
        expected: FilePath,
        actual: FilePath,
    },
}

/// What came of a decision or an answer.
#[derive(Debug, Serialize)]
pub(crate) struct FollowUp {
    pub message: String,
    /// The server has started a run to act on it.
    pub resumed: bool,
    /// Things did not go on as the person would expect, so the message has to stay in sight.
    pub warning: bool,
}

/// A file to open.
#[derive(Debug, Serialize)]
pub(crate) struct View {
    pub path: FilePath,
    /// Counted from 0.
    pub line: usize,
    /// The file is for another program, such as a browser.
    #[serde(skip)]
    pub external: bool,
}

/// The `data` of the error with which a request is refused.
#[derive(Debug, Serialize)]
pub(crate) struct Refusal {
    pub message: String,
    pub hint: Option<String>,
}

impl View {
    pub(crate) fn at(path: PathBuf, line: usize) -> Self {
        Self { path: FilePath(path), line, external: false }
    }

    pub(crate) fn external(path: PathBuf) -> Self {
        Self { path: FilePath(path), line: 0, external: true }
    }
}

impl CommandResult {
    pub(crate) fn message(message: impl Into<String>) -> Self {
        Self::Message { message: message.into() }
    }
}
