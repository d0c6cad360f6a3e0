//! A person's decisions, and what has to follow them.

use std::path::Path;

use ferry_engine::Project;
use ferry_engine::review::{Decided, Selection, followers, remainder};
use ferry_engine::view::Topic;
use ferry_engine::{RunOptions, Until};
use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::{Digest, Error, LevelId, Result};

use super::{Context, steer};
use crate::errors::with_hint;
use crate::ext::{CommandResult, FollowUp};
use crate::job_queue::Job;
use crate::migration::Migration;
use crate::sync::lock;

pub(super) fn accept(context: &Context<'_>, selection: &Selection) -> Result<CommandResult> {
    let snapshot = context.migration.refresh()?;
    let project = context.migration.project();
    if let Some(kept) = project.to_accept(selection)? {
        lock(&context.migration.reading).ensure_seen(&snapshot, &kept, &context.options.visited)?;
    }
    let decided = project.accept(selection)?;
    after_decision(context, selection.level, decided)
}

pub(super) fn reject(
    context: &Context<'_>,
    selection: &Selection,
    message: &str,
) -> Result<CommandResult> {
    let decided = context.migration.project().reject(selection, message)?;
    after_decision(context, selection.level, decided)
}

pub(super) fn ask(
    context: &Context<'_>,
    selection: &Selection,
    message: &str,
) -> Result<CommandResult> {
    let asked = context.migration.project().ask(selection, message)?;
    // Whoever asks a question after ending the run does not expect to pay for further levels.
    let snapshot = context.migration.refresh()?;
    let highest = snapshot.proposals().filter(|it| it.level != LevelId::REFINE).last();
    let was_waiting = snapshot.state.ending == Some(Ending::Waiting);
    let until = highest.filter(|_| !was_waiting).map(|proposal| Until::Level(proposal.level));
    let follow_up = resume(context, asked.describe(selection.level), until);
    Ok(CommandResult::Asked { follow_up, asked })
}

pub(super) fn answer(
    context: &Context<'_>,
    id: u32,
    choice: Choice,
    message: &str,
    standing: bool,
) -> Result<CommandResult> {
    let project = context.migration.project();
    let state = project.state()?;
    let pauses = state.open_escalations().any(|it| it.id == id && it.subject.pauses_on(choice));
    project.answer(id, choice, message, standing)?;
    let message = format!("escalation {id} is answered");
    Ok(CommandResult::Answered(follow_up(context, message, !pauses)))
}

pub(super) fn send_draft(
    context: &Context<'_>,
    path: &Path,
    choice: Option<Choice>,
    standing: bool,
) -> Result<CommandResult> {
    let viewer = &context.migration.viewer;
    let (_, place) = context.session.locate(path)?;
    let Some(topic) = viewer.topic(&place) else {
        return Err(Error::refused("that draft has been sent already"));
    };
    let text = context.session.documents.current_text(path);
    let words = text.map(|text| Topic::words(text.as_str())).unwrap_or_default();
    if words.is_empty() {
        let hint = "type under its first line, and send it again";
        return Err(Error::usage("the draft is empty").hint(hint));
    }
    let result = match topic {
        Topic::Comment(selection) => reject(context, &selection, &words)?,
        Topic::Question(selection) => ask(context, &selection, &words)?,
        Topic::Reply(id) => answer(context, id, choice.unwrap_or(Choice::Reply), &words, standing)?,
    };
    viewer.discard(&place);
    Ok(result)
}

pub(super) fn undo(
    context: &Context<'_>,
    level: Option<LevelId>,
    proposal: Option<Digest>,
    hunks: Vec<String>,
) -> Result<CommandResult> {
    let project = context.migration.project();
    let undone = match level {
        _ if hunks.is_empty() => project.take_back()?,
        Some(level) => project.reopen(&Selection { level, proposal, hunks })?,
        None => return Err(Error::usage("`hunks` needs a `level`").hint("nothing was undone")),
    };
    if undone.changed_plan {
        context.submit(Job::Replan);
    }
    recheck(context)?;
    Ok(CommandResult::Undone { message: format!("undid {}", undone.what), hunk: undone.hunk })
}

pub(super) fn rollback(context: &Context<'_>, level: LevelId, redo: bool) -> Result<CommandResult> {
    let before = context.migration.project().state()?;
    let first = context.migration.project().rollback(level, redo)?;
    recheck(context)?;
    let message = format!(
        "discarded the Rust of {first} and above; undo brings it back{}",
        remainder(&before, first)
    );
    Ok(CommandResult::message(message))
}

fn after_decision(
    context: &Context<'_>,
    level: LevelId,
    decided: Decided,
) -> Result<CommandResult> {
    let state = context.migration.project().state()?;
    let needs_run = match decided {
        // A run would translate the levels, which nobody asks for by deciding on a refinement.
        _ if level == LevelId::REFINE => false,
        Decided::SentBack => true,
        // Accepting asks nothing of the agents, so it does not resume a run that a person ended.
        Decided::Landed { .. } => state.ending == Some(Ending::Waiting),
        // Whoever accepts does not expect to pay for a merge, so that waits for them to start it.
        Decided::Noted { .. } | Decided::Conflicted => false,
    };
    recheck(context)?;
    let mut message = decided.describe_in(&state, level);
    if matches!(decided, Decided::Landed { .. }) {
        message += &followers(&state, level);
    }
    let mut follow_up = follow_up(context, message, needs_run);
    follow_up.warning |= decided == Decided::Conflicted;
    Ok(CommandResult::Decided { follow_up, decided })
}

/// Queues the gates for any Rust that a decision has left without a verdict. The same job writes
/// the test suite of a finished crate. A run that is going on does both itself.
fn recheck(context: &Context<'_>) -> Result<()> {
    let state = context.migration.project().state()?;
    let mut levels = state.live().iter().chain(&state.refinement);
    let is_unjudged = levels.any(|level| level.work.is_some() && level.verdict().is_none());
    if (is_unjudged || state.is_done()) && !has_run(context.migration) {
        context.submit(Job::Recheck);
    }
    Ok(())
}

/// Starts a run if one is needed and none is going on, and adds to `message` what came of that.
/// The decision stands even if no run can start, so this returns no error.
fn follow_up(context: &Context<'_>, message: String, needs_run: bool) -> FollowUp {
    if !needs_run {
        return FollowUp { message, resumed: false, warning: false };
    }
    resume(context, message, None)
}

/// The same where a run is needed, which goes no further than `until`.
fn resume(context: &Context<'_>, mut message: String, until: Option<Until>) -> FollowUp {
    let project = context.migration.project();
    if let Some(id) = blocking_escalation(project) {
        message += &format!("; the agents wait until escalation {id} is answered");
    }
    let options = RunOptions { until, ..context.session.settings().run_options() };
    let should_start = context.options.resume.unwrap_or(true)
        && !has_run(context.migration)
        && project.has_work(options.review).unwrap_or(false);
    if !should_start {
        return FollowUp { message, resumed: false, warning: false };
    }
    match steer::launch(context, options) {
        Ok(()) => FollowUp {
            message: format!("{message}; the run goes on"),
            resumed: true,
            warning: false,
        },
        Err(error) => {
            let message = format!("{message}, but no run could start: {}", with_hint(&error));
            FollowUp { message, resumed: false, warning: true }
        }
    }
}

/// The escalation that has to be answered before the agents can go on.
fn blocking_escalation(project: &Project) -> Option<u32> {
    let state = project.state().ok()?;
    // The translator answers a question even while an escalation holds up the levels.
    if !state.awaits_answer() || state.next_inquiry().is_some() {
        return None;
    }
    state.open_escalations().next().map(|escalation| escalation.id)
}

/// The server's own jobs lock the project as a run does, and do not count as one.
fn has_run(migration: &Migration) -> bool {
    migration.project().is_running() && !migration.jobs.holds_project()
}
