//! Everything that can happen to a migration. The journal is a list of these.
//!
//! An event records a fact or a decision, never the policy behind it, so a journal folds to the
//! same state in every later release.

use serde::{Deserialize, Serialize};

use crate::config::Roles;
use crate::escalation::{Answer, Escalation};
use crate::gate::Verdict;
use crate::review::{Author, Comment, Proposal};
use crate::task::{Reply, Spend, Task};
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
    /// The ladder has these levels, lowest first.
    Planned { levels: Vec<Rung> },
    /// A level has C of its own.
    Reduced { level: LevelId, reduction: Reduction },
    /// Work on a level began on top of `base`, with `tree` as its first crate.
    Started { level: LevelId, base: TreeId, tree: TreeId },
    /// An agent was given a task. The prompt is stored by its hash.
    TaskOpened { task: Task, prompt: Digest },
    /// The open task cost this much before it was interrupted. It stays open.
    Spent { task: u32, spend: Spend },
    /// The open task ended and left `tree` behind.
    TaskEnded { task: u32, reply: Reply, spend: Spend, tree: TreeId },
    /// The gates judged the level's tree.
    Judged { level: LevelId, verdict: Verdict },
    /// A `bad-test` claim was tried against the C, which misbehaved on these cases.
    ClaimTried { level: LevelId, upheld: Vec<String>, evidence: String },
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
    /// A person kept or dropped hunks. They land when the last one is decided.
    HunksDecided { level: LevelId, proposal: Digest, hunks: Vec<String>, kept: bool },
    /// A person sent the level, or these hunks of it, back to the translator.
    Rejected { level: LevelId, proposal: Digest, hunks: Vec<String>, comments: Vec<Comment> },
    /// The proposal went into `rust/`, which held `before` and now holds `tree`.
    Accepted { level: LevelId, proposal: Digest, before: TreeId, tree: TreeId, by: Author },
    /// A person's own edits made `rust/` hold `tree`.
    Edited { tree: TreeId },
    /// The work on `level` and above was discarded. `rust/` held `before` and now holds `tree`.
    RolledBack { level: LevelId, before: TreeId, tree: TreeId },
    /// The decision at this place in the journal was taken back.
    Undone { decision: u64 },
    /// A question waits for a person.
    Escalated { escalation: Escalation },
    /// A question was answered.
    Answered { id: u32, answer: Answer },
    /// The delegator dealt with something that would otherwise have been a question.
    Settled { level: LevelId, what: String },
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
