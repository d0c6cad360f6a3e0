//! The `[sandbox]` table.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How builds and cases are confined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SandboxConfig {}
