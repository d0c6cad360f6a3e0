//! The `[run]`, `[roles]` and `[rust]` tables.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InsidePath, OneOrMany};
use crate::task::Role;

/// How a run proceeds.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RunConfig {
    /// When a person reviews the levels.
    pub review: ReviewMode,
    /// How many rounds without progress an agent gets before it is replaced or a person is asked.
    pub patience: NonZeroU32,
    /// How many levels one task translates. With `"auto"`, Ferry follows the agent's pace.
    pub stride: Stride,
    /// A shell command to run when a question or a proposal waits, and when a detached run stops.
    /// It finds the text in the environment variable `FERRY_MESSAGE`.
    pub notify: Option<String>,
    /// A folder of prompt templates. Each replaces the built-in one of its name.
    pub prompts: Option<InsidePath>,
}

impl Default for RunConfig {
    fn default() -> Self {
        const PATIENCE: NonZeroU32 = NonZeroU32::new(5).expect("five is not zero");
        Self {
            review: ReviewMode::default(),
            patience: PATIENCE,
            stride: Stride::SINGLE,
            notify: None,
            prompts: None,
        }
    }
}

/// How many levels one task translates.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", expecting = "expected \"auto\", or a number of levels from 1")]
pub enum Stride {
    /// A few thousand lines of C at first, and then more or fewer as the agent manages.
    Auto,
    /// So many levels.
    #[serde(untagged)]
    Levels(NonZeroU32),
}

impl Stride {
    /// Every level by itself.
    pub const SINGLE: Self = Self::Levels(NonZeroU32::MIN);
}

/// When a person reviews the levels.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReviewMode {
    /// The run waits at every level.
    Each,
    /// The agents go on while proposals queue.
    #[default]
    Later,
    /// What passes the gates is accepted.
    None,
}

crate::text::display_as_in_json!(ReviewMode);

/// Which agent plays which role.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Roles {
    /// Writes the crate's `DESIGN.md` before the first level. Without one, that step is left out.
    pub designer: OneOrMany,
    /// Writes the Rust. With a list, each agent takes over when the one before it is stuck.
    pub translator: OneOrMany,
    /// Reads each level that passed. Without one, that step is left out.
    pub reviewer: OneOrMany,
    /// Advises when a level stalls, and picks among the legal next steps. Without one, rules do.
    pub manager: OneOrMany,
    /// Reworks the measured draft of the plan. Without one, the draft is the plan.
    pub planner: OneOrMany,
    /// Removes features from each level's C outright. Without one, the cuts stand.
    pub simplifier: OneOrMany,
    /// Proposes inputs that reach C that no case runs. Without one, that step is left out.
    pub adversary: OneOrMany,
    /// Rewrites functions in `ferry refine`. With a list, each is one model of the search.
    pub refiner: OneOrMany,
}

impl Roles {
    /// These roles, with `agent` as designer, translator and reviewer.
    #[must_use]
    pub fn filled_by(self, agent: &str) -> Self {
        let agent = || OneOrMany::One(agent.to_owned());
        Self { designer: agent(), translator: agent(), reviewer: agent(), ..self }
    }

    /// The agents of a role, in the order in which they are tried.
    pub fn of(&self, role: Role) -> &[String] {
        match role {
            Role::Designer => self.designer.as_slice(),
            Role::Translator => self.translator.as_slice(),
            Role::Reviewer => self.reviewer.as_slice(),
            Role::Manager => self.manager.as_slice(),
            Role::Planner => self.planner.as_slice(),
            Role::Simplifier => self.simplifier.as_slice(),
            Role::Adversary => self.adversary.as_slice(),
            Role::Refiner => self.refiner.as_slice(),
        }
    }
}

/// What the Rust may use.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RustConfig {
    /// The crates that it may depend on. Any other is a question for a person.
    pub crates: Vec<String>,
}
