//! The Rust's coverage at each level. It takes a build and a run of the cases, so it is measured
//! only on request, and remembered.

use ferry_model::state::Level;
use ferry_model::{Digest, Result};

use crate::gates::requirements::Target;
use crate::judging;
use crate::project::Project;
use crate::project::observe::Observer;
use crate::session::Session;

/// Measures each level that has Rust and has changed since it was last measured.
pub(crate) fn measure(session: &Session<'_>) -> Result<()> {
    let project = session.project;
    let state = project.state()?;
    for (done, level) in state.levels.iter().enumerate() {
        let (Some(work), None) = (&level.work, known(project, level)) else { continue };
        session.events.part_of_step(&format!("measuring {}", level.id), done, state.levels.len());
        let requirements = judging::requirements(session, &state, Target::Level(level.id))?;
        let cases: Vec<_> = requirements.cases.iter().map(|recorded| &recorded.case).collect();
        let files = project.repo.read(&work.tree)?;
        let runner = session.oracle().runner;
        let percent = session.cargo.coverage(&files, &requirements.policy, runner, &cases)?;
        project.journal.cache(&key(level), &percent)?;
    }
    Ok(())
}

/// The percentage of the level's Rust that its cases run, if that has been measured.
pub(super) fn known(project: &Project, level: &Level) -> Option<f64> {
    project.journal.cached(&key(level)).ok()?
}

fn key(level: &Level) -> Digest {
    let tree = level.work.as_ref().map(|work| &work.tree);
    Digest::of_value(&("coverage", tree, level.reduction.as_ref().map(|reduction| &reduction.key)))
}
