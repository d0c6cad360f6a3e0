//! Every action that Ferry can take, each once. The command line, the language server and MCP only
//! spell them differently.
//!
//! A [`Project`] reads the journal and takes a person's decisions, and is quick to open. A [`Lab`]
//! adds what it takes to build and run programs. [`run`] is the orchestrator. Nothing here prints:
//! what happens goes to an [`Observer`].

pub mod check;
mod chores;
mod claim;
mod control;
mod crew;
pub mod demo;
mod desk;
pub mod doctor;
mod errand;
mod export;
pub mod fuzz;
mod gates;
mod history;
pub mod index;
pub mod init;
mod junit;
mod lab;
mod ladder;
pub mod log;
pub mod observe;
mod project;
mod prompt;
pub mod refine;
mod report;
pub mod review;
mod run;
mod speed;
pub mod status;
mod suite;
pub mod task;
mod undo;
pub mod view;

pub use export::Language;
pub use history::HISTORY_BRANCH;
pub use lab::Lab;
pub use observe::Observer;
pub use project::{Host, Paths, Project};
pub use run::{RunOptions, Until, run};

#[cfg(test)]
ferry_sandbox::helper_for_tests!();
