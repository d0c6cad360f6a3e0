//! The `[speed]` table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Time;

/// The gate of speed. Its limits are the Rust's time as a multiple of the C's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SpeedConfig {
    /// Past this, the translator gets one round with the slowest inputs, and you get a warning.
    pub warn: Ratio,
    /// Past this, the level fails. By default there is no such limit.
    pub limit: Option<Ratio>,
    /// Inputs are taken until one run of them all takes the C this long.
    pub time: Time,
}

impl Default for SpeedConfig {
    fn default() -> Self {
        Self { warn: Ratio(1.5), limit: None, time: Time::seconds(2) }
    }
}

/// A number above zero.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
pub struct Ratio(pub f64);

impl TryFrom<f64> for Ratio {
    type Error = String;

    fn try_from(number: f64) -> Result<Self, String> {
        let valid = number > 0.0 && number.is_finite();
        valid
            .then_some(Self(number))
            .ok_or(format!("{number} is not a ratio above zero, such as 1.5"))
    }
}
