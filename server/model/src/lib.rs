//! Ferry's vocabulary and rules: levels, cases, events and the workflow. Nothing here does I/O.

pub mod case;
pub mod config;
pub mod coverage;
mod digest;
mod error;
pub mod gate;
mod level;
pub mod plan;
pub mod task;
pub mod text;

pub use digest::Digest;
pub use error::{Context, Error, ErrorKind, Location, Result};
pub use level::{LevelId, LevelState};
