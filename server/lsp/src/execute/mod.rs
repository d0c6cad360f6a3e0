//! Carrying out commands. Each calls the engine once or twice, and says or shows what came of it.

mod decide;
mod show;
mod steer;

use std::sync::Arc;

use ferry_engine::view::{Place, Topic};
use ferry_model::Result;

use crate::command::{Command, CommandOptions};
use crate::editor::Editor;
use crate::ext::{CommandResult, FollowUp};
use crate::job_queue::Job;
use crate::jobs;
use crate::migration::Migration;
use crate::session::Session;

/// What a command that changes something is carried out with.
struct Context<'a> {
    session: &'a Arc<Session>,
    migration: &'a Arc<Migration>,
    options: &'a CommandOptions,
}

impl Context<'_> {
    fn submit(&self, job: Job) {
        jobs::submit(self.session, self.migration, job);
    }
}

pub(crate) fn execute(
    session: &Arc<Session>,
    command: Command,
    options: &CommandOptions,
) -> Result<CommandResult> {
    let result = match command {
        // This is the one command that needs no project, since it makes one.
        Command::Init => steer::init(session, options.root.clone()),
        _ => execute_in_project(session, command, options),
    };
    session.wake_follower();
    let result = result?;
    if !options.quiet {
        present(&session.editor, &result)?;
    }
    Ok(result)
}

fn execute_in_project(
    session: &Arc<Session>,
    command: Command,
    options: &CommandOptions,
) -> Result<CommandResult> {
    let migration = session.migration(command.path().or(options.root.as_deref()))?;
    session.declare_unsaved(&migration)?;
    session.note_reading(&migration);
    let result = dispatch(&Context { session, migration: &migration, options }, command)?;
    // Whatever the editor asks next has to be answered as things are after the command. Should
    // this fail, the command has still been carried out, and the follower reports the failure.
    migration.refresh().ok();
    Ok(result)
}

fn dispatch(context: &Context<'_>, command: Command) -> Result<CommandResult> {
    let Context { session, migration, .. } = context;
    match command {
        Command::Init => steer::init(session, Some(migration.root.clone())),
        Command::Start { until, agent, review } => steer::start(context, until, agent, review),
        Command::Pause => steer::pause(migration.project()),
        Command::Stop => steer::stop(migration.project()),
        Command::Check { level, cases } => {
            Ok(steer::check(context, level, cases.unwrap_or_default()))
        }
        Command::Reach { path, line, seconds } => steer::reach(context, &path, line, seconds),
        Command::MoveToLevel { level, function, file } => {
            steer::move_to_level(context, level, &function, file.as_deref())
        }
        Command::Refine { function } => {
            steer::refine(migration, &session.settings(), function.as_deref())
        }
        Command::Accept(selection) => decide::accept(context, &selection),
        Command::Reject { selection, message } => {
            decide::reject(context, &selection, &message.unwrap_or_default())
        }
        Command::Comment(selection) => show::draft(migration, Topic::Comment(selection)),
        Command::Ask { selection, message: None } => {
            show::draft(migration, Topic::Question(selection))
        }
        Command::Ask { selection, message: Some(message) } => {
            decide::ask(context, &selection, &message)
        }
        Command::Answer { id, choice, message, standing } => {
            let message = message.unwrap_or_default();
            decide::answer(context, id, choice, &message, standing.unwrap_or(false))
        }
        Command::Reply { id } => show::draft(migration, Topic::Reply(id)),
        Command::Send { path, choice, standing } => {
            decide::send_draft(context, &path, choice, standing.unwrap_or(false))
        }
        Command::Undo { level, proposal, hunks } => {
            decide::undo(context, level, proposal, hunks.unwrap_or_default())
        }
        Command::Rollback { level, redo } => {
            decide::rollback(context, level, redo.unwrap_or(false))
        }
        Command::ShowStatus => Ok(show::page(migration, &Place::Status)),
        Command::ShowDiff { language, level } => show::diff(migration, language, level),
        Command::ShowSummary { level } => show::summary(migration, level),
        Command::ShowSinceReview { level } => show::since_review(migration, level),
        Command::ShowHunk(selection) => show::hunk(migration, &selection),
        Command::ShowAtLevel { path, level } => show::at_level(session, &path, level),
        Command::ShowCounterpart { path, line } => show::counterpart(session, path, line),
        Command::ShowEscalation { id } => show::escalation(migration, id),
        Command::ShowCase { case } => show::case(context, case),
        Command::ShowSuspects { case } => show::suspects(context, case),
        Command::ShowSuspect { rank, language } => show::suspect(context, rank, language),
        Command::ShowLog => Ok(show::page(migration, &migration.viewer.show_log()?)),
        Command::ShowReport => show::report(migration),
        Command::ShowSearch => Ok(show::page(migration, &migration.viewer.show_search()?)),
    }
}

/// Shows a result through standard LSP, for a caller that does not show it itself.
fn present(editor: &Editor, result: &CommandResult) -> Result<()> {
    match result {
        CommandResult::Answered(FollowUp { message, warning: true, .. })
        | CommandResult::Asked { follow_up: FollowUp { message, warning: true, .. }, .. }
        | CommandResult::Decided { follow_up: FollowUp { message, warning: true, .. }, .. } => {
            editor.show_warning(message);
            Ok(())
        }
        CommandResult::Message { message }
        | CommandResult::Undone { message, .. }
        | CommandResult::Answered(FollowUp { message, .. })
        | CommandResult::Asked { follow_up: FollowUp { message, .. }, .. }
        | CommandResult::Decided { follow_up: FollowUp { message, .. }, .. } => {
            editor.show_info(message);
            Ok(())
        }
        CommandResult::View(view)
        | CommandResult::Diff { view, .. }
        | CommandResult::Case { view, .. } => editor.open(view),
        // The job reports its own outcome when it ends.
        CommandResult::Job { .. } => Ok(()),
    }
}
