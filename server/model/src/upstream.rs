//! A change of the C that comes after the port is complete, as levels on top of the ladder.

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::coverage::Coverage;
use crate::event::Rung;

/// A level that brings the port up to a change of the C, or to a part of a large one.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Update {
    /// Its place in the ladder.
    #[serde(flatten)]
    pub rung: Rung,
    /// The C without its changes, in the layout that it has with them.
    pub before: TreeId,
    /// What it changes.
    pub changes: Vec<Changed>,
}

impl Update {
    /// How many lines of C it changes.
    pub fn size(&self) -> usize {
        self.changes.iter().map(|changed| changed.size).sum()
    }

    /// The names of the functions that it adds or changes.
    pub fn functions(&self) -> impl Iterator<Item = &String> {
        let differences = self.changes.iter().map(|changed| &changed.difference);
        differences.filter(|it| it.is_function && it.change != Fate::Removed).map(|it| &it.name)
    }
}

/// A definition that an update changes.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Changed {
    /// The definition.
    #[serde(flatten)]
    pub difference: Difference,
    /// How many of its lines differ. One that is gone counts as a line.
    pub size: usize,
    /// The lines that a case has to run to meet the change: a function's own that differ, or else
    /// those that name the definition.
    pub lines: Coverage,
}

impl Changed {
    /// Whether running `lines` meets the change: all of a function's, or one use of anything else.
    pub fn is_run_by(&self, lines: &Coverage) -> bool {
        let is_whole = !self.difference.is_function || self.lines.without(lines).is_empty();
        is_whole && self.lines.overlaps(lines)
    }
}

/// A function, type, variable or macro in which two versions of the C differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Difference {
    /// Its name.
    pub name: String,
    /// It is a function.
    pub is_function: bool,
    /// What has become of it.
    pub change: Fate,
    /// Its file, from the project's root. For one that is removed, this is where it was.
    pub file: String,
    /// Its line there, counted from 1.
    pub line: u32,
}

/// What a new version of the C has done to a definition.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Fate {
    /// It is new.
    Added,
    /// Its code differs.
    Changed,
    /// It is gone.
    Removed,
}

crate::text::display_as_in_json!(Fate);

/// What running the old C beside the new has shown about an update.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Contrast {
    /// The given and the kept cases on which the two differ.
    pub witnesses: Vec<Witness>,
    /// The witnesses show all that the update changes, so Rust that passes them has the change.
    pub shows_all: bool,
    /// The changes that code can meet, and that by themselves alter no witness's result as far as is
    /// known. Rust without them may pass.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unshown: Vec<Difference>,
    /// Why the two could not be compared, if they could not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_search: Option<String>,
}

impl Contrast {
    /// The part that says what was not measured, if anything was not.
    pub fn omissions(&self) -> Option<Self> {
        let open = Self { witnesses: Vec::new(), shows_all: false, ..self.clone() };
        (open != Self::default()).then_some(open)
    }
}

/// A case on which the old C and the new differ.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Witness {
    /// The case's name.
    pub case: String,
    /// How the old C's result differs from the new one's.
    pub difference: String,
    /// What the sanitizers say of the old C, if it touches memory that is not its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory_error: Option<String>,
}
