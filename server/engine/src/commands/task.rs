//! The `external` agent's side: taking the open task, and reporting it.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use ferry_agents::EXTERNAL;
use ferry_model::event::Ending;
use ferry_model::state::OpenTask;
use ferry_model::task::{Report, Role, Stage};
use ferry_model::{Error, LevelId, Result};
use serde::Serialize;

use crate::project::Project;
use crate::status;
use crate::tasks::handed_out;
use crate::tasks::workdir::Workdir;

/// A task for whoever wants to do it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Offer {
    /// What to report it by.
    pub id: u32,
    /// The part to play.
    pub role: Role,
    /// The step.
    pub stage: Stage,
    /// The level.
    pub level: LevelId,
    /// The folder to work in.
    pub dir: PathBuf,
    /// What to do.
    pub prompt: String,
}

/// The open task of the `external` agent, waiting up to `patience` for one. The wait ends
/// early when none can come: with no run, or while an escalation is open.
pub(crate) fn next(project: &Project, patience: Duration) -> Result<Option<Offer>> {
    /// A run that was started a moment ago may not hold its lock yet.
    const START_UP: Duration = Duration::from_secs(3);
    let started = Instant::now();
    loop {
        let stalled = !project.is_running() || project.state()?.awaits_answer();
        let offer = offer(project)?;
        let hopeless = stalled && started.elapsed() > START_UP;
        if offer.is_some() || hopeless || started.elapsed() >= patience {
            return Ok(offer);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
}

/// Why [`next`] has nothing to offer.
pub(crate) fn why_none(project: &Project) -> Result<String> {
    let status = status::of(project, &*project.state()?)?;
    Ok(match (status.escalations.first(), status.progress) {
        _ if status.done => "the migration is done".to_owned(),
        (Some(open), _) => format!("escalation {} waits for a person", open.escalation.id),
        (None, Some(progress)) => progress.step,
        (None, None) if let Some(Ending::Failed { message, .. }) = &status.ending => {
            format!("the run failed: {message}")
        }
        (None, None) if status.levels.iter().any(|level| level.proposal.is_some()) => {
            "no run is going on, and a proposal waits for a person's review".to_owned()
        }
        (None, None) => {
            "no run is going on; `ferry run --agent external --detach` starts one".to_owned()
        }
    })
}

/// Reports the open task. If no run is going on, the next one finds the report.
pub(crate) fn report(project: &Project, id: u32, report: &Report) -> Result<()> {
    let state = project.state()?;
    let task = state.open_task(id)?;
    if task.agent != EXTERNAL {
        let error = Error::refused(format!("task {id} is with the agent {}", task.agent));
        return Err(
            error.hint("to do tasks yourself, `ferry stop` and then `ferry run --agent external`")
        );
    }
    let mailbox = Workdir::of(&project.paths, task.stage.role()).mailbox();
    if mailbox.report(id).is_some() {
        return Err(Error::refused(format!("task {id} is already reported"))
            .hint("`ferry task next` gives the next one"));
    }
    mailbox.send_report(id, report)
}

fn offer(project: &Project) -> Result<Option<Offer>> {
    let state = project.state()?;
    let Some(OpenTask { task, .. }) = &state.task else { return Ok(None) };
    let workdir = Workdir::of(&project.paths, task.stage.role());
    // The mailbox is cleared for the next task, so look at it before trusting the state.
    let reported =
        workdir.mailbox().report(task.id).is_some() || project.state()?.open_task(task.id).is_err();
    if task.agent != EXTERNAL || reported {
        return Ok(None);
    }
    Ok(Some(Offer {
        id: task.id,
        role: task.stage.role(),
        stage: task.stage,
        level: task.level,
        dir: workdir.folder(),
        prompt: handed_out(project, &state)?,
    }))
}
