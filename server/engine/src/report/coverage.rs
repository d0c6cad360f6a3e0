//! The Rust's coverage at each level. It takes a build and a run of the cases, so it is measured
//! only on request, and remembered.

use ferry_model::state::Level;
use ferry_model::{Digest, Result};
use ferry_oracle::rust;

use crate::{Lab, Project};

impl Lab<'_> {
    /// Measures each level that has Rust and has changed since it was last measured.
    pub fn measure_coverage(&self) -> Result<()> {
        let (project, state) = (self.project, self.project.state()?);
        for (done, level) in state.levels.iter().enumerate() {
            let Some(work) = level.work.as_ref().filter(|_| known(project, level).is_none()) else {
                continue;
            };
            self.reporter.progress(format!("measuring {}", level.id), done, state.levels.len());
            let standard = self.standard(&state, Some(level.id))?;
            let cases: Vec<_> = standard.cases.iter().map(|recorded| &recorded.case).collect();
            let percent =
                self.in_workshop(&project.repo.read(&work.tree)?, &standard.policy, |krate| {
                    rust::coverage(&self.sandbox, self.toolchain()?, krate, &self.runner, &cases)
                })?;
            project.journal.cache(&key(level), &percent)?;
        }
        Ok(())
    }
}

/// The percentage of the level's Rust that its cases run, if that has been measured.
pub(super) fn known(project: &Project, level: &Level) -> Option<f64> {
    project.journal.cached(&key(level)).ok()?
}

fn key(level: &Level) -> Digest {
    let tree = level.work.as_ref().map(|work| &work.tree);
    Digest::of_value(&("coverage", tree, level.reduction.as_ref().map(|reduction| &reduction.key)))
}
