//! What an instrumented program tells a search about one run.

use crate::case::Outcome;

/// How to trace a run.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tracing {
    /// How many blocks of code the program may run before it counts as timed out. Unlike a time,
    /// this limit is met at the same point on any machine.
    pub fuel: Option<u64>,
    /// Whether to report the comparisons that failed.
    pub misses: bool,
}

/// What a program did with a case, and how it got there.
#[derive(Debug, Clone)]
pub struct Trace {
    /// What it showed. This only points at suspects: a verdict needs the real programs.
    pub outcome: Outcome,
    /// Each place that it reached, once, in no particular order.
    pub marks: Vec<Mark>,
    /// How many blocks of code it ran.
    pub work: u64,
    /// Some of the comparisons that failed, if they were asked for.
    pub misses: Vec<Miss>,
}

/// A block of code, or one way for a comparison to come out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Mark {
    /// A hash, which two places can share.
    pub place: u16,
    /// How often it was reached, up to 255.
    pub count: u8,
    /// It is a block, and not a comparison.
    pub is_block: bool,
    /// It lies in a function that has changed since the last verdict.
    pub is_changed: bool,
}

/// A comparison whose two sides were not equal.
#[derive(Debug, Clone, PartialEq)]
pub struct Miss {
    /// The place of the mark that equal sides would have left.
    pub place: u16,
    /// The second operand is a constant of the program, so only the first can come from the input.
    pub is_constant: bool,
    /// The two sides.
    pub operands: Operands,
}

/// The two sides of a comparison.
#[derive(Debug, Clone, PartialEq)]
pub enum Operands {
    /// Whole numbers, or characters.
    Integers(i64, i64),
    /// Floating-point numbers.
    Floats(f64, f64),
    /// The starts of two strings.
    Texts(Vec<u8>, Vec<u8>),
}
