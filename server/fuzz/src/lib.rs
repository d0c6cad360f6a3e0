//! Generates cases on which a C program and its port differ. Nothing here does I/O: programs run
//! behind the [`Programs`] trait, and all chance comes from a seed.
//!
//! A [`Mutator`] makes a new case from old ones, and a [`Judge`] says what a case shows. A
//! [`Search`] follows the C's coverage for as long as it is asked to; a [`draw`] is a fixed sample
//! that ignores coverage, and so comes out the same on any machine. Both gather [`Findings`].

mod dictionary;
mod draw;
mod findings;
mod judge;
mod mutate;
mod part;
mod search;
mod shell;
mod shrink;
mod token;
mod undefined;

pub use dictionary::Dictionary;
pub use draw::{Sample, draw, input_digest};
pub use findings::{BugInC, Findings};
pub use judge::{Build, Difference, Divergence, Judge, Programs, Quirk, Run, Verdict, patient};
pub use mutate::Mutator;
pub use part::{MAX_BYTES, Names, size};
pub use search::Search;
pub use undefined::{Disturbance, Soundness, examine, places_in};

#[cfg(test)]
mod tests;
