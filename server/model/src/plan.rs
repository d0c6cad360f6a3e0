//! `ferry.plan.toml`: the levels in order, each with its cases and its code.

use crate::LevelId;

/// The name of the plan file, at the project's root.
pub const FILE: &str = "ferry.plan.toml";

/// The levels, lowest first. There is at least one, and every case is in exactly one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    /// Lowest first.
    pub levels: Vec<PlannedLevel>,
}

/// What one level adds to the level below it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PlannedLevel {
    /// Its id for life.
    pub id: LevelId,
    /// The feature that it adds.
    pub name: String,
    /// The names of the cases that it adds.
    pub cases: Vec<String>,
    /// The functions that it adds, as `path:name`.
    pub code: Vec<String>,
}
