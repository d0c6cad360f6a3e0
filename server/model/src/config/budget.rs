//! The `[budget]` tables.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

use super::Time;
use crate::task::{Role, Spend};

/// What the agents may spend. A limit that is reached pauses the run with a question.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Budget {
    /// For the whole migration.
    pub total: Limit,
    /// For each level.
    pub level: Limit,
    /// For each task.
    pub task: Limit,
    /// For a role, over the whole migration.
    pub roles: BTreeMap<Role, Limit>,
}

/// A limit on spending. What is left out is unlimited.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Limit {
    /// US dollars, as the agents report them.
    #[serde(deserialize_with = "dollars")]
    pub usd: Option<f64>,
    /// Input and output tokens together.
    pub tokens: Option<NonZeroU64>,
    /// Agents' time at work.
    pub time: Option<Time>,
}

impl Limit {
    /// How much of the limit `spend` uses: 1 is all of it.
    pub fn share(&self, spend: Spend) -> f64 {
        let shares = [
            self.usd.map(|usd| spend.usd / usd),
            self.tokens.map(|tokens| spend.tokens as f64 / tokens.get() as f64),
            self.time.map(|time| spend.seconds / time.0.as_secs_f64()),
        ];
        shares.into_iter().flatten().fold(0.0, f64::max)
    }
}

fn dollars<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match Option::<f64>::deserialize(deserializer)? {
        Some(usd) if usd.is_nan() || usd <= 0.0 => {
            Err(serde::de::Error::custom("a limit in dollars must be above 0"))
        }
        usd => Ok(usd),
    }
}
