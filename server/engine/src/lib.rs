//! Every action that Ferry can take, each once. The command line, the language server and MCP only
//! spell them differently.
//!
//! A [`Project`] reads the journal and takes a person's decisions, and is quick to open. A
//! [`Session`] adds what it takes to build and run programs. [`run`] is the orchestrator. Nothing
//! here prints: what happens goes to an [`Observer`].
//!
//! The modules are layers, and each uses only those below it. `docs/architecture.md` lists them,
//! and a test holds the code to that list.

mod api;
mod cases;
mod checks;
mod commands;
pub mod evidence;
mod gates;
mod hunks;
mod judging;
mod levels;
mod markdown;
mod omissions;
mod orchestrator;
mod output;
mod programs;
mod project;
mod readiness;
pub mod refine;
mod replacing;
pub mod review;
mod roles;
mod run;
mod session;
pub mod status;
mod tasks;
mod text;
mod upstream;
pub mod view;

pub use cases::index;
pub use commands::{demo, doctor, init};
pub use levels::trees::Language;
pub use output::history::HISTORY_BRANCH;
pub use project::observe::{self, Observer};
pub use project::{Host, Paths, Project};
pub use run::{RunOptions, Until, run};
pub use session::Session;

/// A project with its C recorded.
#[deprecated = "renamed to `Session`"]
pub type Lab<'a> = Session<'a>;

/// The gates on request.
pub mod check {
    pub use crate::checks::{Candidate, Checked};
}

/// A case under a debugger.
pub mod debug {
    pub use crate::commands::debug::{DebugOptions, Debuggee};
}

/// A search for inputs on which the C and the Rust differ.
pub mod fuzz {
    pub use crate::commands::fuzz::{Bug, Diverged, FuzzOptions, Fuzzed};
}

/// Finding an input that runs a line of the Rust.
pub mod reach {
    pub use crate::commands::reach::{DEFAULT_SECONDS, Finder, Goal, MAX_SECONDS, Reach, Reaching};
    pub use crate::gates::pursuit::RustLine;
}

/// The journal in words.
pub mod log {
    pub use crate::output::describe::{describe, is_bookkeeping};
}

/// The `external` agent's side of a task.
pub mod task {
    pub use ferry_agents::{Mailbox, Request, Response};

    pub use crate::commands::task::Offer;
}

#[cfg(test)]
mod tests;

#[cfg(test)]
ferry_sandbox::helper_for_tests!();
