//! The `[program]`, `[[tests]]` and `[[bench]]` tables.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::{InsidePath, OneOrMany, Time};

/// The C program and how to build it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The Rust binary's name. Under this name the program is first on PATH in every case.
    #[serde(deserialize_with = "binary_name")]
    pub name: String,
    /// A shell command that builds the C, run in a copy of the project.
    pub build: String,
    /// The file that the build makes. Each case finds the program under test at this path.
    pub binary: InsidePath,
}

/// A family of cases: one for each matching file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Suite {
    /// A glob or a list of globs, relative to the project's root.
    pub files: OneOrMany,
    /// Globs of files to leave out.
    #[serde(default)]
    pub exclude: OneOrMany,
    /// The folder that the command runs in.
    #[serde(default)]
    pub cwd: InsidePath,
    /// A shell command. Ferry fills in `{bin}`, `{file}` and `{stem}`, quoted and relative to `cwd`.
    pub run: String,
    /// A file to feed to stdin where it exists, such as `"{stem}.in"`, relative to `cwd`.
    pub stdin: Option<String>,
    /// How long one case may take.
    #[serde(default = "default_timeout")]
    pub timeout: Time,
    /// Environment variables to set.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
}

fn default_timeout() -> Time {
    Time::seconds(10)
}

fn binary_name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_');
    if name.starts_with(|c: char| c.is_ascii_alphabetic()) && name.chars().all(allowed) {
        return Ok(name);
    }
    let rule = "start with a letter, and use only letters, digits, - and _";
    Err(serde::de::Error::custom(format!("\"{name}\" cannot name a Rust binary: {rule}")))
}
