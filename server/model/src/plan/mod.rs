//! `ferry.plan.toml`: the levels in order, each with its cases and its code.

mod edit;
mod parse;
mod render;
#[cfg(test)]
mod tests;

pub use edit::{Renaming, move_code, rename};

use crate::{Error, LevelId};

/// The name of the plan file, at the project's root.
pub const FILE: &str = "ferry.plan.toml";

/// The most levels that a plan may have.
pub const MAX_LEVELS: usize = 500;

/// The most characters in a name that Ferry or a designer gives, so that it fits a sidebar.
pub const MAX_NAME: usize = 40;

/// How a drafted name starts if no case runs the level's code.
pub const UNTESTED: &str = "untested: ";

const VERSION: i64 = 1;

/// The levels, lowest first. There is at least one, and no case is in two.
///
/// A level's place is its position here, not its id: ids stay when a person reorders the levels.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Plan {
    /// How closely each level's C is cut.
    pub cuts: Cuts,
    /// Lowest first.
    pub levels: Vec<PlannedLevel>,
}

/// How closely a level's C is cut to what its cases need.
///
/// Each keeps its rules for good: other C would send every translated level back to the gates.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cuts {
    /// Functions, long branches, and the declarations that only they use.
    #[default]
    Coarse,
    /// Also short branches, struct members, stores that nothing reads, and keywords.
    Fine,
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
    /// The functions that it adds whole, as `path:name`, on top of the code that its cases run.
    pub code: Vec<String>,
}

/// A plan file, read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Parsed {
    /// The plan, without the cases that the file does not mention.
    pub plan: Plan,
    /// Entries that match nothing, each with its line.
    pub warnings: Vec<Error>,
    /// The line of each level's `[[level]]`, counted from 1, in the plan's order.
    pub lines: Vec<u32>,
}

impl Plan {
    /// How many levels lie below the one with this id.
    ///
    /// # Errors
    /// If the plan has no such level.
    pub fn position(&self, id: LevelId) -> crate::Result<usize> {
        self.levels.iter().position(|level| level.id == id).ok_or_else(|| {
            let ids = crate::text::list(self.levels.iter().map(|level| level.id), 30);
            Error::usage(format!("the plan has no level {id}")).hint(format!("it has {ids}"))
        })
    }
}
