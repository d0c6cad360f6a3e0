//! Carrying out commands. Each calls the engine once or twice, and says or shows what came of it.

mod decide;
mod show;
mod steer;

use std::path::PathBuf;
use std::sync::Arc;

use ferry_engine::Project;
use ferry_engine::view::{Place, Topic};
use ferry_model::Result;
use serde_json::{Value, json};

use crate::command::{Command, Manner};
use crate::extension::with;
use crate::jobs::{self, Job};
use crate::migration::Migration;
use crate::session::Session;
use crate::to_proto;

/// What a command has for the person.
enum Outcome {
    /// Something to say.
    Said(String),
    /// A file to open at a line, or without one outside the editor.
    View(PathBuf, Option<usize>),
    /// Nothing yet.
    Pending,
}

/// An outcome, and what else the command's result holds.
struct Reply(Outcome, Value);

/// One command on its way.
struct Call<'a> {
    session: &'a Arc<Session>,
    migration: Arc<Migration>,
    manner: Manner,
}

pub(crate) fn execute(session: &Arc<Session>, command: Command, manner: Manner) -> Result<Value> {
    let quiet = manner.quiet;
    let reply = match &command {
        Command::Init => steer::init(session, manner.root),
        Command::Send { path, .. }
        | Command::ShowAtLevel { path, .. }
        | Command::ShowCounterpart { path, .. } => {
            Call { session, migration: session.locate(path)?.0, manner }.run(command)
        }
        _ => Call { session, migration: session.migration(manner.root.as_deref())?, manner }
            .run(command),
    };
    session.ring();
    let Reply(outcome, more) = reply?;
    let result = match &outcome {
        Outcome::Said(message) => json!({ "message": message }),
        Outcome::View(path, line) => {
            json!({ "path": to_proto::path(path), "line": line.unwrap_or(0) })
        }
        Outcome::Pending => json!({}),
    };
    match outcome {
        Outcome::Said(message) if !quiet => session.editor.say(message),
        Outcome::View(path, line) if !quiet => session.editor.open(&path, line)?,
        _ => {}
    }
    Ok(with(result, more))
}

impl Call<'_> {
    fn run(&self, command: Command) -> Result<Reply> {
        self.session.declare_unsaved(&self.migration)?;
        let reply = self.dispatch(command)?;
        // Whatever the editor asks next is answered as things are after the command. Should that
        // fail, the command has still been carried out, and the follower reports the failure.
        self.migration.refresh().ok();
        Ok(reply)
    }

    fn dispatch(&self, command: Command) -> Result<Reply> {
        match command {
            Command::Init => steer::init(self.session, Some(self.migration.root.clone())),
            Command::ShowStatus => Ok(self.view(&Place::Status, 0)),
            Command::Start { until, agent, review } => self.start(until, agent, review),
            Command::Pause => self.pause(),
            Command::Stop => self.stop(),
            Command::Check { level, cases } => Ok(self.check(level, cases.unwrap_or_default())),
            Command::MoveToLevel { level, function, file } => {
                self.move_to_level(level, &function, file)
            }
            Command::Refine { function } => self.refine(function),
            Command::Accept(selection) => self.accept(&selection),
            Command::Reject { selection, message } => {
                self.reject(&selection, &message.unwrap_or_default())
            }
            Command::Comment(selection) => self.draft(Topic::Comment(selection)),
            Command::Answer { id, choice, message, standing } => {
                self.answer(id, choice, &message.unwrap_or_default(), standing)
            }
            Command::Reply { id } => self.draft(Topic::Reply(id)),
            Command::Send { path, choice, standing } => self.send(&path, choice, standing),
            Command::Undo => self.undo(),
            Command::Rollback { level, redo } => self.rollback(level, redo == Some(true)),
            Command::ShowDiff { language, level } => self.show_diff(language, level),
            Command::ShowAtLevel { path, level } => self.show_at_level(&path, level),
            Command::ShowCounterpart { path, line } => self.show_counterpart(path, line),
            Command::ShowEscalation { id } => self.show_escalation(id),
            Command::ShowCase { case } => self.show_case(case),
            Command::ShowLog => self.show_log(),
            Command::ShowReport => self.show_report(),
            Command::ShowSearch => self.show_search(),
        }
    }

    fn project(&self) -> &Project {
        self.migration.project()
    }

    fn submit(&self, job: Job) {
        jobs::submit(self.session, &self.migration, job);
    }

    fn view(&self, place: &Place, line: usize) -> Reply {
        Reply(Outcome::View(self.migration.path(place), Some(line)), Value::Null)
    }
}

impl Reply {
    fn said(message: impl Into<String>) -> Self {
        Self(Outcome::Said(message.into()), Value::Null)
    }

    fn with(self, more: Value) -> Self {
        Self(self.0, with(more, self.1))
    }
}
