//! The `[agents.NAME]` tables.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// An agent of your own.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AgentConfig {}
