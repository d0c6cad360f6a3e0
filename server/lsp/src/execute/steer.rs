//! The commands that set work going, and end it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_engine::init::{self, Known};
use ferry_engine::reach::{DEFAULT_SECONDS, MAX_SECONDS};
use ferry_engine::{Project, RunOptions, Until};
use ferry_model::config::{self, ReviewMode};
use ferry_model::{Error, LevelId, Result};

use super::Context;
use crate::editor::ProgressObserver;
use crate::ext::{CommandResult, View};
use crate::job_queue::Job;
use crate::migration::Migration;
use crate::session::Session;
use crate::settings::Settings;
use crate::sync::lock;

const NO_RUN: &str = "no run is going on";

pub(super) fn init(session: &Session, root: Option<PathBuf>) -> Result<CommandResult> {
    let Some(root) = root.or_else(|| session.first_folder()) else {
        return Err(Error::usage("no folder is open").hint("name one as `root`"));
    };
    init::init(&root, &Known::default(), &ProgressObserver::new(&session.editor))?;
    Ok(CommandResult::View(View::at(root.join(config::FILE), 0)))
}

pub(super) fn start(
    context: &Context<'_>,
    until: Option<String>,
    agent: Option<String>,
    review: Option<ReviewMode>,
) -> Result<CommandResult> {
    let defaults = context.session.settings().run_options();
    let mut options = RunOptions {
        until: until.map(|until| until.parse()).transpose()?,
        agent: agent.or(defaults.agent),
        review: review.or(defaults.review),
        ..defaults
    };
    let mut message = "the run has started, and goes on if you close the editor";
    let translates = !matches!(options.until, Some(Until::Plan | Until::Reduce));
    if translates && !context.migration.project().has_translator(&options)? {
        options.until = Some(Until::Reduce);
        message = "no agent is named, so the run ends once it has made the levels; to have them \
                   translated, set `translator` under [roles] in ferry.toml and start again";
    }
    launch(context, options)?;
    Ok(CommandResult::message(message))
}

pub(super) fn pause(project: &Project) -> Result<CommandResult> {
    let was_running = project.pause()?;
    let message = if was_running { "the run ends after the task in hand" } else { NO_RUN };
    Ok(CommandResult::message(message))
}

pub(super) fn stop(project: &Project) -> Result<CommandResult> {
    let was_running = project.stop()?;
    let message = if was_running { "the run has stopped" } else { NO_RUN };
    Ok(CommandResult::message(message))
}

pub(super) fn check(
    context: &Context<'_>,
    level: Option<LevelId>,
    cases: Vec<String>,
) -> CommandResult {
    let id = context.migration.jobs.next_check_id();
    context.submit(Job::Check { id, level, cases, quiet: context.options.quiet });
    CommandResult::Job { job: id }
}

pub(super) fn reach(
    context: &Context<'_>,
    path: &Path,
    line: usize,
    seconds: Option<u64>,
) -> Result<CommandResult> {
    let seconds = seconds.unwrap_or(DEFAULT_SECONDS);
    if seconds > MAX_SECONDS {
        let error = Error::usage(format!("a search cannot last {seconds} seconds"));
        return Err(error.hint(format!("give at most {MAX_SECONDS}")));
    }
    let (migration, place) = context.session.locate(path)?;
    let number = u32::try_from(line).unwrap_or(u32::MAX).saturating_add(1);
    let goal = migration.viewer.goal(&place, number, None)?;
    let message = format!("looking for an input that runs {}", goal.line);
    context.submit(Job::Reach { goal, time: Duration::from_secs(seconds) });
    Ok(CommandResult::message(message))
}

pub(super) fn move_to_level(
    context: &Context<'_>,
    level: LevelId,
    function: &str,
    file: Option<&str>,
) -> Result<CommandResult> {
    let snapshot = context.migration.refresh()?;
    let found = snapshot.program.all_functions().find(|(path, candidate)| {
        candidate.name == function && file.is_none_or(|file| file == *path)
    });
    let Some((file, _)) = found else {
        return Err(Error::usage(format!("the C has no function `{function}`")));
    };
    context.migration.project().move_to_level(file, function, level)?;
    context.submit(Job::Replan);
    Ok(CommandResult::message(format!(
        "the plan now lists {function} under {level}; undo takes that back"
    )))
}

pub(super) fn refine(
    migration: &Migration,
    settings: &Settings,
    function: Option<&str>,
) -> Result<CommandResult> {
    let project = migration.project();
    project.detach_refinement(settings.agent.as_deref(), function)?;
    *lock(&migration.search_began) = Some(project.state()?.seq);
    Ok(CommandResult::message(
        "the search has started; anything safer comes as the proposal `refine`",
    ))
}

/// Starts a run now, or as soon as the server's own jobs have let go of the project.
pub(super) fn launch(context: &Context<'_>, options: RunOptions) -> Result<()> {
    if context.migration.jobs.holds_project() {
        context.submit(Job::Start(options));
    } else {
        context.migration.project().detach(&options)?;
    }
    Ok(())
}
