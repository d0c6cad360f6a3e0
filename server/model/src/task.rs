//! What an agent is asked to do, and what it says afterwards.

use std::ops::AddAssign;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::text::display_as_in_json;
use crate::{Error, LevelId};

/// One piece of work for one agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Counts up from 1 over the life of a project.
    pub id: u32,
    /// The level that the work is for.
    pub level: LevelId,
    /// Which step of the level's workflow it is.
    pub stage: Stage,
    /// The name of the agent that does it.
    pub agent: String,
    /// The agent must start without its earlier conversation.
    pub fresh: bool,
}

/// A step of a level's workflow that takes an agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    /// Survey the whole C and write the crate's `DESIGN.md`.
    Design,
    /// Write or fix the level's Rust.
    Translate,
    /// Find out why the last round went nowhere.
    Investigate,
    /// Read the Rust that passed, and approve it or ask for changes.
    Review,
    /// Tidy what the reviewer pointed at, without changing behaviour.
    Cleanup,
}

impl Stage {
    /// Who does this step.
    pub fn role(self) -> Role {
        match self {
            Self::Design => Role::Designer,
            Self::Translate | Self::Investigate | Self::Cleanup => Role::Translator,
            Self::Review => Role::Reviewer,
        }
    }
}

/// A part that an agent can play.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Decides ownership, error handling and module layout before the first level.
    Designer,
    /// Writes the Rust.
    Translator,
    /// Reads the Rust, and changes nothing.
    Reviewer,
}

/// How a task ended.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    /// The agent reported.
    Report(Report),
    /// The agent gave nothing usable.
    Fault(Fault),
}

/// What an agent claims about its work. A claim steers the next task; it never passes a level.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    /// The claim.
    pub status: Status,
    /// The agent's own words.
    pub message: String,
}

/// The claims that an agent can make.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// Finished. From a reviewer: approved.
    Done,
    /// Not finished yet. From a reviewer: changes are needed.
    MoreWork,
    /// Stuck.
    Blocked,
    /// It cannot be done in safe Rust.
    Infeasible,
    /// A case expects the wrong thing.
    BadTest,
}

impl FromStr for Status {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        serde_json::from_value(text.into()).map_err(|_| {
            Error::usage(format!(
                "`{text}` is not done, more-work, blocked, infeasible or bad-test"
            ))
        })
    }
}

/// Why a task ended without a report.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    /// What kind of failure it was.
    pub kind: FaultKind,
    /// What the agent or its server said, with keys removed.
    pub message: String,
    /// How many seconds the server asked Ferry to wait.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after: Option<u64>,
}

impl Fault {
    /// A fault that names no time to wait.
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), retry_after: None }
    }
}

/// The ways in which an agent fails to report.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FaultKind {
    /// Its process died.
    Crashed,
    /// It went silent for too long.
    Hung,
    /// It finished without a status, or its output was cut off.
    Malformed,
    /// Its server is rate-limiting or down.
    Unavailable,
    /// Its server rejected the key.
    Unauthorized,
}

/// What a task cost, as far as its agent tells.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// Input and output tokens together.
    pub tokens: u64,
    /// US dollars.
    pub usd: f64,
    /// Time at work.
    pub seconds: f64,
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        self.tokens += other.tokens;
        self.usd += other.usd;
        self.seconds += other.seconds;
    }
}

display_as_in_json!(Stage, Role, Status, FaultKind);
