//! What a crate is held to.

use std::collections::BTreeSet;
use std::fmt;

use ferry_model::case::Case;
use ferry_model::config::FuzzConfig;
use ferry_model::escalation::Cause;
use ferry_model::{Files, LevelId};
use ferry_oracle::RecordedCase;
use ferry_oracle::rust::Policy;

/// What a crate is meant to be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Target {
    /// A safe port of this level's C.
    Level(LevelId),
    /// A safe port of the whole program.
    Program,
    /// The whole program on its way from unsafe Rust.
    Refinement,
}

impl Target {
    /// The target that a command or an event names by a level's id, or by none.
    pub(crate) fn named(level: Option<LevelId>) -> Self {
        match level {
            None => Self::Program,
            Some(LevelId::REFINE) => Self::Refinement,
            Some(level) => Self::Level(level),
        }
    }

    /// Its level in the ladder, if it has one.
    pub(crate) fn level(self) -> Option<LevelId> {
        match self {
            Self::Level(level) => Some(level),
            Self::Program | Self::Refinement => None,
        }
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Level(level) => level.fmt(f),
            Self::Program | Self::Refinement => f.write_str("the crate"),
        }
    }
}

/// Everything that the gates hold a crate to.
pub(crate) struct Requirements<'a> {
    pub target: Target,
    /// The given cases that it must pass.
    pub cases: Vec<&'a RecordedCase>,
    /// The generated cases that were kept, which it must pass too.
    pub kept: Vec<Case>,
    /// The given cases that it would have to pass, but for a person's waiver.
    pub waived: Vec<String>,
    /// What it may use.
    pub policy: Policy,
    /// The C that it ports, without generated sources.
    pub c: Files,
    /// That C is less than the whole program.
    pub is_reduced: bool,
    /// How generated cases may differ.
    pub allowances: Allowances<'a>,
}

impl Requirements<'_> {
    /// The C that the crate ports, unless that is the whole program.
    pub(crate) fn reduced_c(&self) -> Option<&Files> {
        self.is_reduced.then_some(&self.c)
    }

    pub(crate) fn c_lines(&self) -> usize {
        self.c.values().flatten().filter(|&&byte| byte == b'\n').count()
    }
}

/// What a person has excused on generated cases.
pub(crate) struct Allowances<'a> {
    pub settings: &'a FuzzConfig,
    /// Every waived case of the project.
    pub waived_names: BTreeSet<String>,
    /// Those that were waived for a line of the C. With any other, all the code that only waived
    /// cases run may differ.
    pub waived_for_a_line: BTreeSet<String>,
    /// An input with one of these causes may differ.
    pub causes: Vec<Cause>,
    /// So may one that runs any of these functions, which a later update changes.
    pub changed_later: Vec<String>,
    /// The kept cases that are waived.
    pub waived_kept: Vec<Case>,
    /// Order, random numbers and error text may differ.
    pub relax_quirks: bool,
}
