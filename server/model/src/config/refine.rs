//! The `[refine]` table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How `ferry refine` searches for a safer version of each function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct RefineConfig {
    /// Whether the rewrite rules run before any model is asked.
    pub rules: bool,
    /// The shape of the search.
    pub strategy: Strategy,
    /// Whether each model also rewrites from a diagnosis of inputs that tell C and Rust apart.
    pub virtual_fuzzing: bool,
    /// How many rewrites and repairs may follow one another.
    pub depth: u32,
    /// How many questions the models get for one function.
    pub queries: u32,
    /// No further question is asked about a function once it has cost this many tokens.
    pub tokens: u64,
    /// How strongly the search prefers branches that it has seldom tried.
    pub exploration: Weight,
    /// What a fall in the unsafe counts is worth in the reward, beside compiling.
    pub safety_weight: Weight,
}

impl Default for RefineConfig {
    fn default() -> Self {
        Self {
            rules: true,
            strategy: Strategy::Tree,
            virtual_fuzzing: true,
            depth: 5,
            queries: 20,
            tokens: 400_000,
            exploration: Weight(std::f64::consts::SQRT_2),
            safety_weight: Weight(2.0),
        }
    }
}

/// The shape of the search.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Strategy {
    /// Monte Carlo tree search over every model, taking the best success.
    Tree,
    /// One rewrite by the first model, repaired until it passes.
    Sequential,
}

/// A finite number, zero or more.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Weight(pub f64);

impl TryFrom<f64> for Weight {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        if number.is_finite() && number >= 0.0 {
            Ok(Self(number))
        } else {
            Err(format!("{number} is not a weight, which is zero or more"))
        }
    }
}
