//! Ferry's vocabulary and rules: levels, cases, events and the workflow. Nothing here does I/O.

pub mod baseline;
pub mod budget;
pub mod caller;
pub mod case;
pub mod config;
pub mod coverage;
pub mod diff;
mod digest;
pub mod effects;
mod error;
pub mod escalation;
pub mod event;
pub mod gate;
pub mod hunk;
mod level;
pub mod measure;
pub mod plan;
pub mod review;
pub mod state;
pub mod task;
pub mod text;
pub mod trace;
mod tree;
pub mod upstream;
pub mod workflow;

pub use digest::Digest;
pub use error::{Context, Error, ErrorKind, Location, Result};
pub use level::{LevelId, LevelState};
pub use tree::{Files, TreeId};

/// A field that was added later is left out while it has its default, so that no digest moves.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
