//! A level's C and Rust as files, and what it adds to the level below.

use std::path::Path;

use ferry_model::state::{Level, State};
use ferry_model::{Error, Files, LevelId, Result, TreeId};
use ferry_oracle::tree;
use ferry_store::Repo;
use serde::{Deserialize, Serialize};

use crate::programs::Oracle;

/// One side of a level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    /// Its reduced C.
    C,
    /// Its translation.
    Rust,
}

/// The level's trees before and after what it adds. For Rust that waits for review, these are the
/// proposal's. A level inside a stride has the Rust of the whole stride.
pub(crate) fn trees(state: &State, language: Language, id: LevelId) -> Result<(TreeId, TreeId)> {
    let id = if language == Language::Rust { state.head(id) } else { id };
    let level = state.level(id)?;
    if language == Language::C && state.is_closed() && level.reduction.is_none() {
        let error = Error::refused(format!("{id} came with the baseline, which has no C for it"));
        return Err(error.hint("only the top level and later updates have their own"));
    }
    Ok(match (language, level.proposal()) {
        (Language::C, _) => (c_before(state, id)?, c_of(level)?),
        (Language::Rust, Some(proposal)) => (proposal.base.clone(), proposal.result.clone()),
        (Language::Rust, None) => {
            state.work(id).map(|work| (work.base.clone(), work.tree.clone()))?
        }
    })
}

/// The files of those two trees.
pub(crate) fn sides(
    repo: &Repo,
    state: &State,
    language: Language,
    id: LevelId,
) -> Result<(Files, Files)> {
    let (old, new) = trees(state, language, id)?;
    Ok((repo.read(&old)?, repo.read(&new)?))
}

/// The C before and after the stride that ends at `head`, which is what its task has to port.
pub(crate) fn c_to_port(repo: &Repo, state: &State, head: LevelId) -> Result<(Files, Files)> {
    let before = c_before(state, state.stride(head).first().map_or(head, |first| first.id))?;
    Ok((repo.read(&before)?, repo.read(&c_of(state.level(head)?)?)?))
}

/// The C that the level adds to. Nothing is known of the C below a level that came with a baseline.
fn c_before(state: &State, id: LevelId) -> Result<TreeId> {
    match (state.update(id), state.below(id)) {
        (Some(update), _) => Ok(update.before.clone()),
        (None, Some(below)) if below.reduction.is_some() || !state.is_inherited(id) => c_of(below),
        (None, _) => Ok(TreeId::empty()),
    }
}

pub(crate) fn c_of(level: &Level) -> Result<TreeId> {
    level.reduction.as_ref().map(|reduction| reduction.c.clone()).ok_or_else(|| {
        Error::refused(format!("{} has no C of its own yet", level.id))
            .hint("run `ferry run --until reduce`")
    })
}

/// Copies the project as it was recorded, with the C of `level` if there is one.
pub(crate) fn copy_c(
    oracle: Oracle<'_>,
    repo: &Repo,
    level: Option<&Level>,
    to: &Path,
) -> Result<()> {
    tree::copy_project(&oracle.recording.source(), to)?;
    let Some(level) = level else { return Ok(()) };
    tree::apply(&oracle.overlay(repo.read(&c_of(level)?)?), to)
}
