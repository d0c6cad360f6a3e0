//! The `[sandbox]` table.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How agents, builds and cases are confined.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SandboxConfig {
    /// The sandbox to use. By default, bubblewrap where it works, else Landlock.
    pub kind: Option<SandboxKind>,
    /// Absolute paths to show beside the system's folders, such as a compiler's under `/opt`.
    pub read: Vec<PathBuf>,
    /// The memory that one agent, build or case may use, in MiB. By default, 4096.
    pub memory_mib: Option<NonZeroU32>,
    /// The processes that one agent, build or case may have at once. By default, 512.
    pub processes: Option<NonZeroU32>,
}

/// A way to confine a process.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SandboxKind {
    /// Namespaces, set up by `bwrap`.
    Bubblewrap,
    /// The kernel's own access rules, which need nothing installed.
    Landlock,
    /// No confinement, only limits: for a machine that is itself disposable.
    None,
}

crate::text::display_as_in_json!(SandboxKind);
