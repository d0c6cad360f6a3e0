//! `ferry check` and `ferry try`, given from outside a run: by a person, or by the `external` agent.

use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::Result;
use ferry_model::task::{Role, Stage, Task};
use ferry_sandbox::Sandbox;

use crate::checks::{self, Candidate, Checked};
use crate::project::Project;
use crate::project::events::EventSink;
use crate::project::layout::Turn;
use crate::project::observe::Observer;
use crate::roles::{driver, planner, seeds, simplifier};
use crate::session::Session;
use crate::tasks::workdir::Workdir;

/// The crate that a command given in `cwd` means: an agent's if `cwd` is in its working directory,
/// also once its task has ended, and otherwise `rust/`.
pub(crate) fn candidate(project: &Project, cwd: &Path) -> Result<Candidate> {
    let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
    let workdirs = Role::ALL.map(|role| Workdir::of(&project.paths, role));
    let workdir = workdirs.iter().find(|workdir| cwd.starts_with(workdir.root()));
    Ok(Candidate {
        dir: workdir.map_or_else(|| project.paths.rust(), Workdir::folder),
        level: task_in(project, &cwd)?.map(|task| task.level),
    })
}

/// Checks the driver or the first inputs in `dir`, if the open task is to write those there. The
/// project has no recording to go by until that task is done.
pub(crate) fn first_cases(
    project: &Project,
    dir: &Path,
    observer: &dyn Observer,
) -> Result<Option<Response>> {
    if task_in(project, dir)?.is_none_or(|task| task.stage != Stage::Probe) {
        return Ok(None);
    }
    let config = project.config()?;
    if !driver::is_due(&config) && !seeds::are_due(&config) {
        return Ok(None);
    }
    let sandbox = Sandbox::detect(&config.sandbox)?;
    let events = EventSink::new(project, observer, None)?;
    let _one_recorder = project.paths.wait_for(Turn::Record)?;
    if driver::is_due(&config) {
        driver::check(&events, &sandbox, dir).map(Some)
    } else {
        seeds::check(&events, &config, &sandbox, dir).map(Some)
    }
}

/// Checks a crate, or the documents or the C in the folder of a planner or a simplifier at work.
pub(crate) fn check(
    session: &Session<'_>,
    candidate: &Candidate,
    case: Option<&str>,
) -> Result<Checked> {
    match task_in(session.project, &candidate.dir)? {
        Some(Task { stage: Stage::Plan, .. }) => planner::check(session, &candidate.dir),
        Some(Task { stage: Stage::Simplify, level, .. }) => {
            simplifier::check(session, level, &candidate.dir)
        }
        _ => checks::check(session, candidate, case),
    }
}

pub(crate) fn serve(
    session: &Session<'_>,
    candidate: &Candidate,
    request: Request,
) -> Result<Response> {
    match request {
        Request::Check { case } => Ok(check(session, candidate, case.as_deref())?.into_response()),
        request => checks::serve(session, candidate, request),
    }
}

/// The open task, if `dir` is in its working directory.
fn task_in(project: &Project, dir: &Path) -> Result<Option<Task>> {
    let task = project.state()?.task.as_ref().map(|open| open.task.clone());
    Ok(task.filter(|task| dir.starts_with(project.paths.workdir(task.stage.role()))))
}
