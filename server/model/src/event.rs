//! Everything that can happen to a migration. The journal is a list of these.
//!
//! An event records a fact or a decision, never the policy behind it, so every later release can
//! fold a journal. What is too long for an event is a text or a tree that the event names by its hash.

use serde::{Deserialize, Serialize};

use crate::baseline::Inheritance;
use crate::case::{BreakingInput, KeptCase};
use crate::config::Roles;
use crate::escalation::{Answer, Cause, Escalation};
use crate::gate::Verdict;
use crate::review::{Author, Closing, Comment, Manner, Proposal};
use crate::task::{Reply, Spend, Task};
use crate::upstream::{Contrast, Update};
use crate::{Digest, LevelId, TreeId};

/// An event in its place in the journal.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    /// Counts up from 1.
    pub seq: u64,
    /// Milliseconds since 1970.
    pub time: u64,
    /// What happened.
    #[serde(flatten)]
    pub event: Event,
}

/// One thing that happened.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[expect(missing_docs, reason = "each variant's comment covers its fields")]
pub enum Event {
    /// An orchestrator took the lock, with these agents.
    RunStarted { roles: Box<Roles> },
    /// A person asked the run to end: `now`, or after the task in hand.
    HaltRequested { now: bool },
    /// The orchestrator left of its own accord.
    RunEnded { ending: Ending },
    /// The C was built and its cases were run.
    Recorded { record: Record },
    /// The plan was applied, and gave the ladder these levels, lowest first. If Ferry has just
    /// `drafted` it, no name in it is a person's.
    Planned {
        levels: Vec<Rung>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        drafted: bool,
    },
    /// A level has C of its own.
    Reduced { level: LevelId, reduction: Reduction },
    /// Work on a level began on top of `base`, with `tree` as its first crate. With `first`, the
    /// work is for the stride from that level up to `level`.
    Started {
        level: LevelId,
        base: TreeId,
        tree: TreeId,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        first: Option<LevelId>,
    },
    /// The stride that ended at `level` now ends at `to`, which takes over its Rust.
    Shortened { level: LevelId, to: LevelId },
    /// The level had nothing left to port, so no agent was given it.
    Spared { level: LevelId },
    /// An agent was given a task. The prompt is stored by its hash.
    TaskOpened { task: Task, prompt: Digest },
    /// The open task cost this much before it was interrupted. It stays open.
    Spent { task: u32, spend: Spend },
    /// The open task ended and left `tree` behind.
    TaskEnded { task: u32, reply: Reply, spend: Spend, tree: TreeId },
    /// The gates judged the level's tree.
    Judged { level: LevelId, verdict: Verdict },
    /// A `bad-test` or `infeasible` claim was tried against the C, and holds for these cases.
    ClaimTried { level: LevelId, upheld: Vec<String>, evidence: String },
    /// The claim that is being tried is about every input with this cause.
    CauseNamed { level: LevelId, cause: Cause },
    /// A cleanup broke the gates, so the level went back to the tree that was reviewed.
    Reverted { level: LevelId, tree: TreeId },
    /// The level was merged onto a new base.
    Restacked { level: LevelId, base: TreeId, tree: TreeId, conflicts: Vec<Comment> },
    /// Ferry found more for the translator to do, such as a change in the C.
    Commented { level: LevelId, comments: Vec<Comment> },
    /// The level waits for a person's review.
    Proposed { level: LevelId, proposal: Proposal },
    /// A tree search made the crate safer; `verdict` is the result's.
    Refined { base: TreeId, verdict: Verdict },
    /// A person kept or dropped hunks. They land when the last one is decided. A journal of format
    /// 2 or earlier has no `manner`.
    HunksDecided {
        level: LevelId,
        proposal: Digest,
        hunks: Vec<String>,
        kept: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        manner: Option<Manner>,
    },
    /// A person made these hunks pending again, and withdrew the `comments` that sent them back.
    HunksReopened { level: LevelId, proposal: Digest, hunks: Vec<String>, comments: Vec<Comment> },
    /// A person asked the translator something about a proposal, and rejected nothing. A reply
    /// names the event that began its `thread`.
    Asked { level: LevelId, proposal: Digest, question: Comment, thread: Option<u64> },
    /// No agent could answer the question at this place in the journal.
    Unanswered { question: u64, why: String },
    /// A person sent the level, or these hunks of it, back to the translator.
    Rejected { level: LevelId, proposal: Digest, hunks: Vec<String>, comments: Vec<Comment> },
    /// The proposal went into `rust/`, which held `before` and now holds `tree`. There is no
    /// `closing` if every hunk was decided ahead, nor in a journal of format 2 or earlier.
    Accepted {
        level: LevelId,
        proposal: Digest,
        before: TreeId,
        tree: TreeId,
        by: Author,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        closing: Option<Closing>,
    },
    /// A person's own edits made `rust/` hold `tree`.
    Edited { tree: TreeId },
    /// A person listed a C function under `level`. The texts are the plan before and after.
    Moved { function: String, level: LevelId, before: Digest, after: Digest },
    /// The work on `level` and above was discarded. `rust/` held `before` and now holds `tree`.
    /// The lower levels of its stride keep the stride's Rust, to be reworked.
    RolledBack { level: LevelId, before: TreeId, tree: TreeId },
    /// The decision at this place in the journal was taken back.
    Undone { decision: u64 },
    /// A question waits for a person.
    Escalated { escalation: Escalation },
    /// A question was answered.
    Answered { id: u32, answer: Answer },
    /// Ferry dealt with something that would otherwise have been a question. The words are for
    /// the log alone.
    Settled { level: LevelId, what: String },
    /// Every level's C and spec now follow from the project as `basis` describes it.
    Prepared { basis: Basis },
    /// An edit gave the C lines that no case runs, after `level` had Rust. `before` is the whole C
    /// as it was.
    CodeGained { level: LevelId, before: TreeId },
    /// These generated cases are kept from now on, each in place of any other of its name.
    CasesKept { cases: Vec<KeptCase> },
    /// A person removed these kept cases.
    CasesDropped { names: Vec<String> },
    /// An input was found that breaks the C.
    BugFound { bug: BreakingInput },
    /// The corpus gained the `count` inputs in the text `inputs`, which has one to a line.
    CorpusGrew { inputs: Digest, count: usize },
    /// An adversary's inputs, the files of `tree`, became the first cases of the project.
    Seeded { tree: TreeId },
    /// The inputs that an adversary wrote for `level` were run.
    Probed { level: LevelId, tally: ProbeTally },
    /// The task with this id, open or about to be, is for the request `key`.
    Requested { task: u32, key: Digest },
    /// An edit to the C moved the line that this escalation waived.
    WaiverMoved { id: u32, line: u32 },
    /// These new cases need the feature that this escalation waived.
    WaiverExtended { id: u32, cases: Vec<String> },
    /// The line that this escalation waived was rewritten, so its answer no longer holds.
    WaiverLapsed { id: u32 },
    /// An open escalation no longer needs an answer.
    Withdrawn { id: u32 },
    /// A refinement has come as far as the text `checkpoint` says.
    Checkpointed { checkpoint: Digest },
    /// The C has changed since the port was complete, and has `cases` cases now. These updates
    /// take the place of any that are not in `rust/`. There are none if only its layout differs.
    /// `reductions` has the C of each, or with none that of the top level.
    Followed { updates: Vec<Update>, cases: usize, reductions: Vec<(LevelId, Reduction)> },
    /// The old C and the new were run side by side for the update `level`.
    Contrasted { level: LevelId, contrast: Contrast },
    /// The whole C `c` is built by the files of `scripts`.
    ScriptsKept { c: TreeId, scripts: TreeId },
    /// Ferry wrote the baseline with this hash into `rust/`.
    Shared { baseline: Digest },
    /// The journal took over the baseline with this hash, which another had written.
    Inherited { baseline: Digest, inheritance: Box<Inheritance> },
    /// The journal took in what format 1 kept in other files.
    Upgraded { imported: Box<Imported> },
}

/// The project from which the levels were last made. While it still matches, their verdicts hold.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// The recording's fingerprint.
    pub fingerprint: Digest,
    /// The text that lists what the recording depends on.
    pub dependencies: Digest,
    /// The hash of the settings that the gates go by.
    pub settings: Digest,
    /// The whole C.
    pub c: TreeId,
}

/// What became of an adversary's inputs.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ProbeTally {
    /// How many it wrote.
    pub written: usize,
    /// On how many the C and the Rust could be compared.
    pub compared: usize,
    /// How many ran C that nothing ran before.
    pub added_coverage: usize,
    /// On how many the Rust differed.
    pub diverged: usize,
}

/// What a journal of format 1 kept in side files and in its cache.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Imported {
    /// The kept cases.
    pub kept: Vec<KeptCase>,
    /// The text that holds the corpus.
    pub corpus: Option<Digest>,
    /// The request that each task was for.
    pub requests: Vec<(u32, Digest)>,
    /// The text that says how far a refinement had come.
    pub checkpoint: Option<Digest>,
    /// The basis of the levels, if they were up to date.
    pub basis: Option<Basis>,
}

/// Why a run ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "why", rename_all = "kebab-case")]
pub enum Ending {
    /// Every level is accepted.
    Done,
    /// It came as far as `--until` asked.
    Reached,
    /// Only a person can move it on.
    Waiting,
    /// A person paused or stopped it.
    Halted,
    /// An error ended it.
    Failed {
        /// The error.
        message: String,
        /// What to do about it.
        hint: Option<String>,
    },
}

/// The figures of a recording.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Names the project's files and settings as they were recorded.
    pub fingerprint: Digest,
    /// The cases that can judge a port.
    pub cases: usize,
    /// The cases that were set aside.
    pub flaky: usize,
    /// The cases that a program that does nothing passes.
    pub weak: usize,
    /// The percentage of the C's lines that the cases run.
    pub coverage: f64,
    /// How long recording took.
    pub seconds: f64,
}

/// A level's place in the ladder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rung {
    /// Its id for life.
    pub id: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// How many cases it and the levels below it have.
    pub cases: usize,
}

/// A level's C.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Reduction {
    /// The sources and headers.
    pub c: TreeId,
    /// Their non-blank lines.
    pub c_lines: usize,
    /// Names everything that the cuts depend on, so that they are made only once.
    pub key: Digest,
    /// Names everything that the gates hold the Rust to. A verdict for another spec is void.
    pub spec: Digest,
    /// How long reducing took.
    pub seconds: f64,
    /// Set once a simplifier has had its turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub simplified: Option<Simplified>,
}

/// What a simplifier changed about a level, beyond its C.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Simplified {
    /// The C as the cuts left it.
    pub cut: TreeId,
    /// The level's cases that need what was removed, and so wait for a higher level.
    pub dropped: Vec<String>,
}
