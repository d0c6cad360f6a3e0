//! Starting a run in the background, and ending one from outside.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ferry_model::event::Event;
use ferry_model::text::tail;
use ferry_model::{Context, Error, Result};

use super::RunOptions;
use crate::project::Project;
use crate::project::layout::already_running;

const TICK: Duration = Duration::from_millis(20);
/// How long a run gets to end after a stop.
const STOP_WITHIN: Duration = Duration::from_secs(30);

/// Starts a run that outlives this process. Returns its process id once it holds the project.
pub(crate) fn detach(project: &Project, options: &RunOptions) -> Result<u32> {
    options.roles(project, Some(&()))?;
    let mut args = vec!["run".to_owned(), "--background".to_owned()];
    args.extend(options.until.map(|until| format!("--until={until}")));
    args.extend(options.agent.as_ref().map(|agent| format!("--agent={agent}")));
    args.extend(options.review.map(|review| format!("--review={review}")));
    launch(project, &args)
}

/// Starts a refinement of `rust/`, or of one function there, in the same way.
pub(crate) fn detach_refinement(
    project: &Project,
    agent: Option<&str>,
    function: Option<&str>,
) -> Result<u32> {
    let mut args = vec!["refine".to_owned(), "--review=later".to_owned()];
    if project.paths.rust().is_dir() {
        args.push("--rust=rust".to_owned());
    }
    args.extend(agent.map(|agent| format!("--agent={agent}")));
    args.extend(function.map(|function| format!("--function={function}")));
    launch(project, &args)
}

/// Asks the run to end after the task in hand. Returns whether there was a run.
pub(crate) fn pause(project: &Project) -> Result<bool> {
    halt(project, false)
}

/// Ends the run, and returns when it is gone. Returns whether there was a run.
pub(crate) fn stop(project: &Project) -> Result<bool> {
    let was_running = halt(project, true)?;
    let started = Instant::now();
    while project.is_running() {
        if started.elapsed() > STOP_WITHIN {
            let error = Error::system("the run does not answer");
            return Err(error.hint("kill its process; the next run resumes from the journal"));
        }
        std::thread::sleep(TICK);
    }
    Ok(was_running)
}

fn halt(project: &Project, now: bool) -> Result<bool> {
    let is_running = project.is_running();
    // A run whose folder has just been moved or cleaned is without its lock for a moment.
    let state = project.state()?;
    let may_come_back = state.is_run_unended() && state.halt.is_none();
    if is_running || may_come_back {
        project.journal.append(Event::HaltRequested { now })?;
    }
    Ok(is_running)
}

fn launch(project: &Project, args: &[String]) -> Result<u32> {
    let Project { paths, host, .. } = project;
    if project.is_running() {
        return Err(already_running());
    }
    let log = File::create(paths.run_log()).cannot("create the run's log")?;
    let mut command = Command::new(&host.ferry);
    command.arg("-C").arg(&paths.root).args(args);
    command.stdin(Stdio::null());
    command.stdout(log.try_clone().cannot("create the run's log")?).stderr(log);
    command.env_clear().envs(&host.vars).current_dir(&paths.root).process_group(0);

    let before = project.state()?.seq;
    tracing::debug!("starting `ferry {}`", args.join(" "));
    let mut child = command.spawn().cannot("start the run")?;
    loop {
        let has_ended = child.try_wait().cannot("wait for the run")?.is_some();
        let entries = project.journal.entries(before)?;
        if entries.iter().any(|entry| matches!(entry.event, Event::RunStarted { .. })) {
            let id = child.id();
            std::thread::spawn(move || child.wait());
            return Ok(id);
        }
        if has_ended {
            let log = fs::read_to_string(paths.run_log()).unwrap_or_default();
            return Err(Error::usage(format!("the run did not start:\n{}", tail(&log, 10))));
        }
        std::thread::sleep(TICK);
    }
}
