//! What the gates measure, beyond passing or failing.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::count;

/// How a crate did on generated cases that no agent had seen: the estimate of its correctness.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unseen {
    /// On how many it matched the C.
    pub agreed: usize,
    /// On how many the two were compared.
    pub compared: usize,
}

impl Unseen {
    /// The share that matched; 100 if none was compared.
    pub fn percent(self) -> f64 {
        if self.compared == 0 { 100.0 } else { 100.0 * self.agreed as f64 / self.compared as f64 }
    }
}

impl fmt::Display for Unseen {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Rounded down, so that 100% means all.
        let percent = (self.percent() * 10.0).floor() / 10.0;
        write!(f, "{} of {} ({percent}%)", self.agreed, count(self.compared, "unseen case"))
    }
}

/// A crate's use of time and memory, as multiples of the C's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Speed {
    /// Over all inputs.
    pub time: f64,
    /// The peak, over all inputs.
    pub memory: f64,
    /// It is past `speed.warn`, by more than noise explains.
    pub slow: bool,
    /// The inputs, the one with the highest ratio first.
    pub inputs: Vec<Timing>,
}

impl Speed {
    /// The slowest input, if the Rust is slower than the C on it and the total hides that.
    pub(crate) fn outlier(&self) -> Option<&Timing> {
        self.inputs.first().filter(|it| it.rust > it.c * (1.25 * self.time).max(1.1))
    }
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.2} times the C's time and {:.1} times its memory", self.time, self.memory)
    }
}

/// The best times for one input.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    /// The case or the bench.
    pub case: String,
    /// The C's, in seconds.
    pub c: f64,
    /// The Rust's, in seconds.
    pub rust: f64,
}

impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {:.3} s against the C's {:.3} s", self.case, self.rust, self.c)
    }
}
