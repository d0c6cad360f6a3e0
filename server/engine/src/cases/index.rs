//! Which level each case and each line of C belongs to: the plan, worked out and kept for readers
//! that must not do that work themselves.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::ops::RangeInclusive;

use ferry_model::coverage::Coverage;
use ferry_model::state::Level;
use ferry_model::{Context, LevelId, Result};
use ferry_store::folder;
use serde::{Deserialize, Serialize};

use crate::project::Project;

/// The plan, applied to the recorded program.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Index {
    /// Each level with the cases that it adds, lowest first.
    pub levels: Vec<(LevelId, Vec<String>)>,
    /// The C files, by path from the project's root.
    pub files: BTreeMap<String, FileIndex>,
    /// The levels for which the plan names only cases that were set aside.
    #[serde(default)]
    pub all_set_aside: BTreeSet<LevelId>,
}

/// The levels within one C file.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileIndex {
    /// The level at which each function arrives.
    pub functions: BTreeMap<String, LevelId>,
    /// The level at which each run of lines arrives, counted from 1.
    pub lines: Vec<(RangeInclusive<u32>, LevelId)>,
    /// The cases that run each function.
    #[serde(default)]
    pub runs: BTreeMap<String, Runs>,
}

/// The cases that run a function.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Runs {
    /// How many there are.
    pub count: usize,
    /// The names of the first few.
    pub first: Vec<String>,
}

impl<'a> FromIterator<&'a String> for Runs {
    fn from_iter<I: IntoIterator<Item = &'a String>>(cases: I) -> Self {
        const NAMED: usize = 5;
        let mut cases = cases.into_iter().fuse();
        let first: Vec<String> = cases.by_ref().take(NAMED).cloned().collect();
        Self { count: first.len() + cases.count(), first }
    }
}

impl Index {
    /// The project's index, or `None` before there is a plan.
    pub fn load(project: &Project) -> Option<Self> {
        let json = fs::read(project.paths.index()).ok()?;
        let unreadable = |error: &_| tracing::warn!("index.json is made again: {error}");
        serde_json::from_slice(&json).inspect_err(unreadable).ok()
    }

    /// The cases of `level` and of the levels below it.
    pub fn cases_up_to(&self, level: LevelId) -> impl Iterator<Item = &String> {
        let count = self.levels.iter().position(|(id, _)| *id == level).map_or(0, |top| top + 1);
        self.levels[..count].iter().flat_map(|(_, cases)| cases)
    }

    /// The level that adds `case`.
    pub fn level_of(&self, case: &str) -> Option<LevelId> {
        self.levels.iter().find(|(_, cases)| cases.iter().any(|c| c == case)).map(|(id, _)| *id)
    }

    /// The cases that `level` adds.
    pub(crate) fn cases_of(&self, level: LevelId) -> impl Iterator<Item = &String> {
        self.levels.iter().filter(move |(id, _)| *id == level).flat_map(|(_, cases)| cases)
    }

    /// Those of `lines` that arrive at `level`.
    pub(crate) fn arriving_at(&self, level: LevelId, mut lines: Coverage) -> Coverage {
        for (file, lines) in &mut lines.0 {
            let runs = self.files.get(file).map_or(&[][..], |file| &file.lines);
            lines.retain(|line| runs.iter().any(|(run, at)| *at == level && run.contains(line)));
        }
        lines
    }

    /// Those of `lines` that arrive at any of `levels`.
    pub(crate) fn arriving_in(&self, levels: &[Level], lines: &Coverage) -> Coverage {
        let mut arriving = Coverage::default();
        for level in levels {
            arriving.merge(&self.arriving_at(level.id, lines.clone()));
        }
        arriving
    }

    pub(crate) fn save(&self, project: &Project) -> Result<()> {
        folder::write(&project.paths.index(), &serde_json::to_vec(self).cannot("encode the index")?)
    }
}
