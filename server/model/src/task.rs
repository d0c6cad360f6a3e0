//! What an agent is asked to do, and what it says afterwards.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign};
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::text::{clip, display_as_in_json, duration};
use crate::{Error, LevelId};

/// One piece of work for one agent.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Task {
    /// Counts up from 1 over the life of a project.
    pub id: u32,
    /// The level that the work is for.
    pub level: LevelId,
    /// Which step it is.
    pub stage: Stage,
    /// The name of the agent that does it.
    pub agent: String,
    /// The agent must start without its earlier conversation.
    pub fresh: bool,
}

/// A step that takes an agent.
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
    /// Read a stalled level's history, and say what to try next.
    Advise,
    /// Turn the measured ladder into one of features.
    Plan,
    /// Remove a feature from a level's C outright.
    Simplify,
    /// Write inputs that reach C that no case runs.
    Probe,
    /// Make one function of an unsafe crate safer.
    Refine,
    /// Answer a person's question about a proposal, and change nothing.
    Answer,
}

impl Stage {
    /// Who does this step.
    pub fn role(self) -> Role {
        match self {
            Self::Design => Role::Designer,
            Self::Translate | Self::Investigate | Self::Cleanup | Self::Answer => Role::Translator,
            Self::Review => Role::Reviewer,
            Self::Advise => Role::Manager,
            Self::Plan => Role::Planner,
            Self::Simplify => Role::Simplifier,
            Self::Probe => Role::Adversary,
            Self::Refine => Role::Refiner,
        }
    }

    /// Whether the step is a round of a level's translation.
    pub fn is_round(self) -> bool {
        !matches!(self, Self::Plan | Self::Simplify | Self::Probe | Self::Refine | Self::Answer)
    }

    /// Whether the agent may write in its folder.
    pub fn writes(self) -> bool {
        !matches!(self, Self::Review | Self::Advise | Self::Answer)
    }
}

/// A part that an agent can play.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    /// Orders the C's features into levels.
    Planner,
    /// Removes features from the C.
    Simplifier,
    /// Decides ownership, error handling and module layout before the first level.
    Designer,
    /// Writes the Rust.
    Translator,
    /// Reads the Rust, and changes nothing.
    Reviewer,
    /// Advises when a level stalls, and changes nothing.
    Manager,
    /// Looks for inputs that no case covers.
    Adversary,
    /// Makes unsafe Rust safer.
    Refiner,
}

impl Role {
    /// Every role, in the order of the flow.
    pub const ALL: [Self; 8] = [
        Self::Planner,
        Self::Simplifier,
        Self::Designer,
        Self::Translator,
        Self::Reviewer,
        Self::Manager,
        Self::Adversary,
        Self::Refiner,
    ];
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

impl Reply {
    /// The claim, if there is one.
    pub fn status(&self) -> Option<Status> {
        match self {
            Self::Report(report) => Some(report.status),
            Self::Fault(_) => None,
        }
    }

    /// The agent's words, or its server's.
    pub fn message(&self) -> &str {
        match self {
            Self::Report(Report { message, .. }) | Self::Fault(Fault { message, .. }) => message,
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Report(report) => report.status.fmt(f)?,
            Self::Fault(fault) => fault.kind.fmt(f)?,
        }
        match self.message().trim().lines().next() {
            Some(line) => write!(f, ": {}", clip(line, 160)),
            None => Ok(()),
        }
    }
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
    /// Only a person can mend it: the key, the account, the model's name or a certificate.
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

impl Spend {
    /// The cost of `factor` times the work.
    #[must_use]
    pub fn times(self, factor: f64) -> Self {
        let tokens = (self.tokens as f64 * factor) as u64;
        Self { tokens, usd: self.usd * factor, seconds: self.seconds * factor }
    }
}

impl Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let tokens = self.tokens.saturating_add(other.tokens);
        Self { tokens, usd: self.usd + other.usd, seconds: self.seconds + other.seconds }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(spends: I) -> Self {
        spends.fold(Self::default(), Add::add)
    }
}

impl fmt::Display for Spend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.usd > 0.0 {
            write!(f, "${:.2}, ", self.usd)?;
        }
        match self.tokens {
            0 => {}
            few @ ..10_000 => write!(f, "{few} tokens, ")?,
            many => write!(f, "{}k tokens, ", many / 1000)?,
        }
        f.write_str(&duration(self.seconds))
    }
}

display_as_in_json!(Stage, Role, Status, FaultKind);
