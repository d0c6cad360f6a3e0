//! How the engine tells what it is doing.

use ferry_model::Error;
use ferry_model::budget::Estimate;
use ferry_model::event::Entry;
use serde::{Deserialize, Serialize};

/// Whoever shows a person what the engine does. `()` shows nothing.
pub trait Observer: Sync {
    /// The journal has a new event, from this process or another.
    fn event(&self, _entry: &Entry) {}
    /// The step in hand, and how far it is.
    fn progress(&self, _progress: &Progress) {}
    /// A line of what an agent says or does.
    fn activity(&self, _line: &str) {}
    /// Something that a person should know, but that stops nothing.
    fn warning(&self, _warning: &Error) {}
    /// A level is about to start, and the levels ahead are likely to cost this much.
    fn estimate(&self, _estimate: &Estimate) {}
    /// The run has nothing to do until a person acts.
    fn waiting(&self) {}

    /// Tells [`Self::progress`] of a step whose length is not known.
    fn step(&self, step: &str) {
        self.part_of_step(step, 0, 0);
    }

    /// Tells [`Self::progress`] that `done` of a step's `total` parts are done.
    fn part_of_step(&self, step: &str, done: usize, total: usize) {
        self.progress(&Progress { step: step.to_owned(), done, total });
    }
}

impl Observer for () {}

/// How far a step is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// What is being done.
    pub step: String,
    /// How many of its parts are done.
    pub done: usize,
    /// How many parts it has; 0 where that is not known.
    pub total: usize,
}

impl Progress {
    /// The step of a run that has nothing to do until a person acts.
    pub const WAITING: &str = "waiting for you";
}
