//! What the levels were made from, and whether the project still matches that.

use ferry_model::config::Config;
use ferry_model::state::State;
use ferry_model::{Digest, Result};
use ferry_oracle::Dependencies;

use super::Project;

/// What has changed in the project since the levels were made from it, as a clause.
pub(crate) fn first_change(project: &Project, state: &State) -> Result<Option<String>> {
    let Some(basis) = &state.basis else {
        return Ok(Some("the levels have not been compared with the project as it is".to_owned()));
    };
    let config = match project.config() {
        Ok(config) => config,
        Err(error) => return Ok(Some(error.to_string())),
    };
    if gate_settings(&config) != basis.settings {
        return Ok(Some("the [rust], [fuzz] or [speed] table has changed".to_owned()));
    }
    let dependencies: Dependencies = project.journal.value(&basis.dependencies)?;
    Ok(match dependencies.first_change(&project.paths.root, &config) {
        Ok(change) => change.map(|change| change.to_string()),
        Err(error) => Some(error.to_string()),
    })
}

/// The hash of the settings that the gates go by.
pub(crate) fn gate_settings(config: &Config) -> Digest {
    Digest::of_value(&(&config.rust, &config.fuzz, &config.speed))
}

/// The spec of a level whose cuts have the hash `key`. `fuzzed` names the kept cases that were
/// found outside any level.
///
/// Journals store this hash, so a change to how it is made voids every stored verdict.
pub(crate) fn spec<'a>(
    key: &Digest,
    config: &Config,
    fuzzed: impl Iterator<Item = &'a String>,
) -> Digest {
    let settings = (&config.rust, &config.fuzz, &config.speed, Digest::of_all(fuzzed));
    Digest::of_all([key, &Digest::of_value(&settings)])
}
