//! Generates cases on which a C program and its port differ. Nothing here does I/O: programs run
//! behind the [`Programs`] trait, and all chance comes from a seed.
//!
//! A [`Mutator`] makes a new case from old ones, and a [`Judge`] says what a case shows. A
//! [`Search`] follows what the C and the Rust run and compare, for a time or for a gate's [`draw`] of
//! so many cases, and gathers [`Findings`].

mod dictionary;
mod direct;
mod draw;
mod findings;
mod judge;
mod mutate;
mod part;
mod reach;
mod search;
mod shell;
mod shrink;
mod token;
mod undefined;

pub use dictionary::Dictionary;
pub use direct::sole_command;
pub use draw::{Sample, draw, input_digest};
pub use findings::{BugInC, Findings};
pub use judge::{
    Build, Difference, Divergence, Judge, Programs, Quirk, Run, Side, Verdict, patient,
};
pub use mutate::Mutator;
pub use part::{MAX_BYTES, Names, size};
pub use reach::smallest_reaching;
pub use search::Search;
pub use undefined::{Disturbance, Soundness, examine, memory_error, places_in};

#[cfg(test)]
mod tests;
