//! What a clone of the project takes over from the journal that accepted its Rust.

use serde::{Deserialize, Serialize};

use crate::TreeId;
use crate::case::{BreakingInput, KeptCase};
use crate::event::{Basis, Record, Rung};
use crate::gate::Verdict;
use crate::state::Question;
use crate::upstream::Contrast;

/// How far a migration has come, and what people have decided in it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    /// The ladder, lowest first, without the updates that are not accepted yet.
    pub levels: Vec<Standing>,
    /// The waivers, the standing rules, and the answers about crates and quirks.
    pub answers: Vec<Question>,
    /// The recording's figures.
    pub record: Option<Record>,
    /// The verdict on `rust/`, if it passes.
    pub verdict: Option<Verdict>,
}

/// A level in a [`Ledger`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Standing {
    /// Its place in the ladder.
    #[serde(flatten)]
    pub rung: Rung,
    /// The non-blank lines of its C.
    pub c_lines: usize,
    /// It is in `rust/`.
    pub accepted: bool,
    /// What comparing the old C with the new has left unmeasured, if the level is an update.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unmeasured: Option<Contrast>,
}

/// A baseline, with its files stored as trees.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inheritance {
    /// The levels and the decisions.
    pub ledger: Ledger,
    /// What `rust/` holds.
    pub rust: TreeId,
    /// The project for which the ledger's verdict was given. Its C is the C that was ported.
    pub basis: Basis,
    /// The build scripts that go with that C.
    pub scripts: TreeId,
    /// The cases that an adversary wrote for a project with none.
    pub seeds: Option<TreeId>,
    /// The kept cases.
    pub kept: Vec<KeptCase>,
    /// The inputs that break the C.
    pub bugs_in_c: Vec<BreakingInput>,
}
