//! Questions for a person, and their answers.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::LevelId;
use crate::budget::Scope;
use crate::gate::Finding;
use crate::review::Author;
use crate::text::{count, list};

/// A question that the rules cannot settle. Its level waits for the answer.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Escalation {
    /// Counts up from 1 over the life of a project.
    pub id: u32,
    /// The level that waits.
    pub level: LevelId,
    /// What it is about, and so what accepting grants.
    pub subject: Subject,
    /// The question, in one sentence.
    pub question: String,
    /// What happened, often in an agent's words.
    pub happened: String,
    /// What was tried, oldest first.
    pub tried: Vec<String>,
    /// What the gates found.
    pub evidence: Vec<Finding>,
    /// The answer that Ferry recommends.
    pub recommended: Choice,
    /// What accepting covers beyond the subject's cases: every input with this cause.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub covers: Option<Cause>,
}

impl Escalation {
    /// What follows from `choice`.
    pub fn effect(&self, choice: Choice) -> String {
        let effect = self.subject.effect(choice);
        let inputs = match self.covers.as_ref().filter(|_| choice == Choice::Accept) {
            Some(Cause::Undefined { place, .. }) => format!("comes to {place}"),
            Some(Cause::Feature { functions, .. }) if !functions.is_empty() => {
                format!("runs {}", list(functions, 8))
            }
            _ => return effect,
        };
        format!("{effect} The Rust may differ on any generated input that {inputs}.")
    }
}

/// Why the Rust may differ from the C on a whole kind of input.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Cause {
    /// An agent says that the C is undefined, in a way that no tool shows.
    Undefined {
        /// Where.
        #[serde(flatten)]
        place: Place,
        /// How many given cases came there and passed when it was asked. Many mean that the
        /// waiver covers far more than the undefined inputs.
        passing: usize,
        /// A sanitizer's report about that line has proved harmless.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        harmless: bool,
    },
    /// A feature is left out of the port.
    Feature {
        /// What the agent called it.
        name: String,
        /// The C functions that only it needs.
        functions: Vec<String>,
    },
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undefined { place, .. } => write!(f, "undefined behaviour at {place}"),
            Self::Feature { name, .. } if name.is_empty() => f.write_str("an unnamed feature"),
            Self::Feature { name, functions } if functions.is_empty() => {
                write!(f, "the feature \"{name}\"")
            }
            Self::Feature { name, functions } => {
                write!(f, "the feature \"{name}\", in {}", list(functions, 8))
            }
        }
    }
}

/// A line of the original C.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    /// Relative to the project's root.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// The line without its indentation, by which it is found again after an edit.
    pub text: String,
    /// A C expression. With one, only those inputs count that make it true at this line.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)?;
        self.when.iter().try_for_each(|condition| write!(f, " when `{condition}`"))
    }
}

/// What an escalation is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Subject {
    /// An agent says that the work cannot be done in safe Rust.
    Infeasible {
        /// The cases that fail for it.
        cases: Vec<String>,
    },
    /// An agent says that the C is undefined on some cases, and a tool or its own line bears it out.
    BadTest {
        /// The cases on which the C misbehaves.
        cases: Vec<String>,
    },
    /// The level adds code that no case runs.
    Unverified,
    /// Generated cases hold the Rust to quirks of the C, such as its hash order.
    Quirks,
    /// Every remedy has been tried.
    Stuck,
    /// The Rust depends on crates that are not on the allowed list.
    Crates {
        /// Their names.
        crates: Vec<String>,
    },
    /// An agent cannot use its server until a person mends its key, its account or its settings.
    Key,
    /// A spending limit is reached.
    Budget {
        /// Which limit.
        scope: Scope,
    },
}

impl Subject {
    /// The word for this kind of subject, as JSON has it.
    pub fn kind(&self) -> String {
        let json = serde_json::to_value(self).unwrap_or_default();
        json["kind"].as_str().unwrap_or_default().to_owned()
    }

    /// The cases that accepting waives.
    pub fn cases(&self) -> &[String] {
        match self {
            Self::Infeasible { cases } | Self::BadTest { cases } => cases,
            _ => &[],
        }
    }

    /// Whether `choice` leaves nothing for the run to do but pause.
    pub fn pauses_on(&self, choice: Choice) -> bool {
        let only_a_person_can_help =
            matches!(self, Self::Unverified | Self::Stuck | Self::Key | Self::Budget { .. });
        only_a_person_can_help && choice == Choice::Reject
    }

    /// What follows from `choice` for this subject. [`Escalation::effect`] says all of it.
    pub fn effect(&self, choice: Choice) -> String {
        if self.pauses_on(choice) {
            return "The run pauses.".to_owned();
        }
        match (self, choice) {
            (Self::Quirks, Choice::Accept) => {
                "Generated cases may differ in order, random numbers and error text.".to_owned()
            }
            (_, Choice::Reply) => "The run goes on, and the agent gets your words.".to_owned(),
            (Self::Crates { .. }, Choice::Reject) => "The translator does without.".to_owned(),
            (Self::Quirks, _) => "The translator has to match them.".to_owned(),
            (_, Choice::Reject) => "The translator tries again, with your message.".to_owned(),
            (Self::Infeasible { cases }, _) if cases.is_empty() => {
                "The translator leaves the feature out; cases that then fail come back to you."
                    .to_owned()
            }
            (Self::Infeasible { cases } | Self::BadTest { cases }, _) => {
                format!("Waives {}: {}.", count(cases.len(), "case"), list(cases, 8))
            }
            (Self::Unverified, _) => "The level goes on untested, listed as waived.".to_owned(),
            (Self::Stuck, _) => "The agents get a new set of rounds.".to_owned(),
            (Self::Crates { crates }, _) => format!("Allows {}.", list(crates, 8)),
            (Self::Key, _) => "The agent is tried again.".to_owned(),
            (Self::Budget { .. }, _) => "Allows as much again.".to_owned(),
        }
    }
}

/// The ways to answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Choice {
    /// Yes.
    Accept,
    /// No.
    Reject,
    /// Neither: the message says what to do.
    Reply,
}

crate::text::display_as_in_json!(Choice);

/// The answer to an escalation.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// Yes, no, or words alone.
    pub choice: Choice,
    /// Words for the agents.
    pub message: String,
    /// The answer is a standing rule: its words go into every later task, and it answers later
    /// questions of its kind, except where that would waive a case, allow a crate or spend past a
    /// limit.
    pub standing: bool,
    /// A person, or Ferry by a standing rule.
    pub by: Author,
}
