//! `ferry run`.

use std::io::IsTerminal;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::Args;
use ferry_engine::{Project, RunOptions, Until};
use ferry_model::Result;
use ferry_model::config::ReviewMode;
use ferry_model::event::Ending;
use ferry_model::state::Halt;
use serde_json::json;

use super::{one_of, status};
use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Run {
    /// Stop after `plan`, after `reduce`, or after this level.
    #[arg(long, value_name = "plan|reduce|FLn")]
    until: Option<Until>,
    /// The designer, translator and reviewer: claude, codex, gemini, opencode, qwen, external, or
    /// one of ferry.toml's.
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// When you review: at each level, later, or not at all.
    #[arg(long, value_parser = one_of::<ReviewMode>(&["each", "later", "none"]))]
    review: Option<ReviewMode>,
    /// Run in the background, and wait there for your answers.
    #[arg(long)]
    detach: bool,
    /// This is the process that `--detach` started.
    #[arg(long, hide = true)]
    background: bool,
}

impl Run {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let stay = self.background || has_terminal();
        let options =
            RunOptions { until: self.until, agent: self.agent, review: self.review, stay };
        if self.detach {
            let pid = project.detach(&options)?;
            let log = project.paths.run_log();
            let text = format!(
                "the run goes on in the background; see `ferry status` and {}",
                log.display()
            );
            context.console.report(&json!({ "pid": pid, "log": log }), text);
            return Ok(Exit::Success);
        }
        let ending = orchestrate(context, &project, &options)?;
        conclude(context, &project, &ending)
    }
}

pub(super) fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Runs the migration in this process.
pub(super) fn orchestrate(
    context: &Context,
    project: &Project,
    options: &RunOptions,
) -> Result<Ending> {
    stoppable(context, project, || ferry_engine::run(project, options, &context.console))
}

/// Does an orchestrator's work. A stop that finds it deep in a build ends the process, which is as
/// safe as any other kill.
pub(super) fn stoppable<T>(context: &Context, project: &Project, work: impl FnOnce() -> T) -> T {
    const TICK: Duration = Duration::from_millis(500);
    const GRACE_TICKS: usize = 6;
    let (alive, ended) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        scope.spawn(move || {
            let mut ticks = 0;
            let mut reopened: Option<Project> = None;
            while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if let Ok(Some(project)) = reopened.as_ref().unwrap_or(project).reopened() {
                    reopened = Some(project);
                }
                let project = reopened.as_ref().unwrap_or(project);
                let stopping = project.state().is_ok_and(|state| state.halt == Some(Halt::Stop));
                ticks = if stopping { ticks + 1 } else { 0 };
                if ticks > GRACE_TICKS {
                    let _ = project.abort_run();
                    context.console.clear();
                    std::process::exit(Exit::Success as i32);
                }
            }
        });
        let _alive = alive;
        work()
    })
}

/// Shows where the run has left the migration.
pub(super) fn conclude(context: &Context, project: &Project, ending: &Ending) -> Result<Exit> {
    status::show(context, project.reopened()?.as_ref().unwrap_or(project))?;
    Ok(if *ending == Ending::Waiting { Exit::Waiting } else { Exit::Success })
}
