//! The `[fuzz]` table.

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

/// The gate of generated cases.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct FuzzConfig {
    /// How many cases to generate for a verdict; 0 turns the gate off. By default, one for every
    /// three lines of the level's C, from 200 to 3,000.
    pub count: Option<usize>,
    /// The percentage of them that must match the C once the rounds are used up.
    #[serde(deserialize_with = "percentage")]
    pub threshold: f64,
    /// How many times a level goes back to the translator for any divergence at all.
    pub rounds: usize,
    /// Another seed gives other cases.
    pub seed: u64,
    /// C functions that the Rust need not match: a generated case that runs one may differ.
    pub waive: Vec<String>,
    /// Whether generated cases hold the Rust to the C's hash order, random numbers and error text.
    pub quirks: Quirks,
}

impl Default for FuzzConfig {
    fn default() -> Self {
        Self {
            count: None,
            threshold: 99.0,
            rounds: 3,
            seed: 0,
            waive: vec![],
            quirks: Quirks::Ask,
        }
    }
}

impl FuzzConfig {
    /// How many cases to generate for a level with that many lines of C.
    pub fn count_for(&self, c_lines: usize) -> usize {
        self.count.unwrap_or((c_lines / 3).clamp(200, 3000))
    }
}

/// What to do about behaviour that comes from the C's internals rather than from its purpose.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Quirks {
    /// Keep them, and ask once if they hold a level up after its rounds.
    Ask,
    /// Keep them.
    Keep,
    /// Allow the Rust to differ in them.
    Relax,
}

fn percentage<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match f64::deserialize(deserializer)? {
        number @ 0.0..=100.0 => Ok(number),
        number => {
            Err(serde::de::Error::custom(format!("{number} is not a percentage from 0 to 100")))
        }
    }
}
