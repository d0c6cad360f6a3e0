//! `ferry.toml`: how to build and test the C, and how to run the migration.

mod agent;
mod budget;
mod fuzz;
pub(crate) mod parse;
mod program;
mod refine;
mod run;
mod sandbox;
mod speed;
mod suite;
mod tables;
mod value;

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use agent::*;
pub use budget::*;
pub use fuzz::*;
pub use parse::{MAX_BYTES, decode};
pub use program::*;
pub use refine::*;
pub use run::*;
pub use sandbox::*;
pub use speed::*;
pub use suite::*;
pub use value::*;

use crate::Result;

/// The name of the configuration file, at the project's root.
pub const FILE: &str = "ferry.toml";

/// A project's configuration.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The C program and how to build it. Write `[[program]]` for each of several.
    #[serde(default = "program::none", deserialize_with = "program::tables")]
    #[schemars(with = "program::Table", !default)]
    pub program: Program,
    /// The C library and how to build it, in place of `[program]` or beside it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<Library>,
    /// The cases: one for each file that a table matches, or for each call that it captures.
    #[serde(default, deserialize_with = "tables::tests")]
    pub tests: Vec<Suite>,
    /// Long-running inputs, used only to compare speed.
    #[serde(default, deserialize_with = "tables::bench")]
    pub bench: Vec<Suite>,
    /// Which agent plays which role.
    #[serde(default)]
    pub roles: Roles,
    /// Agents of your own, by name.
    #[serde(default)]
    pub agents: BTreeMap<String, AgentConfig>,
    /// How a run proceeds.
    #[serde(default)]
    pub run: RunConfig,
    /// What the agents may spend.
    #[serde(default)]
    pub budget: Budget,
    /// What the Rust may use.
    #[serde(default)]
    pub rust: RustConfig,
    /// The gate of generated cases.
    #[serde(default)]
    pub fuzz: FuzzConfig,
    /// The gate of speed.
    #[serde(default)]
    pub speed: SpeedConfig,
    /// How `ferry refine` searches.
    #[serde(default)]
    pub refine: RefineConfig,
    /// How builds and cases are confined.
    #[serde(default)]
    pub sandbox: SandboxConfig,
}

impl Config {
    /// Reads the text of a `ferry.toml`. An error names the line.
    pub fn parse(text: &str) -> Result<Self> {
        let mut config: Self = parse::toml(FILE, text)?;
        config.program = program::joined(config.program, config.library.clone())
            .map_err(|error| error.at(FILE, 1))?;
        Ok(config)
    }
}

#[cfg(test)]
mod tests;
