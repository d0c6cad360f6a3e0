//! A person's decisions: `ferry accept`, `reject`, `answer`, `undo` and `rollback`.

use std::num::NonZeroU32;

use clap::{ArgGroup, Args};
use ferry_engine::review::{Decided, Selection, followers, remainder};
use ferry_engine::{Observer, Project};
use ferry_model::escalation::Choice;
use ferry_model::{Digest, Error, LevelId, Result};
use serde_json::json;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Accept {
    #[command(flatten)]
    selection: Chosen,
    /// Only the pending hunks that are folded: the kit's files, lock files, tables and reformatting.
    #[arg(long)]
    folded: bool,
}

impl Accept {
    pub(super) fn run(mut self, context: &Context) -> Result<Exit> {
        if self.folded {
            self.selection.hunks.extend(context.project()?.pending_folded(self.selection.level)?);
        }
        self.selection.decide(context, Project::accept)
    }
}

/// What a decision is about.
#[derive(Debug, Args)]
struct Chosen {
    /// The level, such as FL3; or `refine`.
    #[arg(value_name = "FLn")]
    level: LevelId,
    /// Only this hunk: its id or number from `ferry diff rust FLn --hunks`, or a line of it as
    /// FILE:LINE. A file's path stands for the hunks that are pending there.
    #[arg(long = "hunk", value_name = "HUNK")]
    hunks: Vec<String>,
    /// Refuse unless the proposal still has this hash.
    #[arg(long, value_name = "HASH", value_parser = hash)]
    proposal: Option<Digest>,
}

impl Chosen {
    fn decide(
        self,
        context: &Context,
        decide: impl Fn(&Project, &Selection) -> Result<Decided>,
    ) -> Result<Exit> {
        let Self { level, hunks, proposal } = self;
        let project = context.project()?;
        let decided = decide(&project, &Selection { level, proposal, hunks })?;
        project.follow_up(&context.console);
        let state = project.state()?;
        // What landed as it was proposed has no new verdict to tell of.
        let is_altered = matches!(decided, Decided::Conflicted | Decided::Landed { altered: true });
        let verdict = if is_altered { state.level(state.head(level))?.verdict() } else { None };
        let mut text = match (decided, verdict) {
            (Decided::Landed { .. }, Some(verdict)) => {
                let name = state.stride_name(level);
                format!("{name} is in rust/ with your changes, and {verdict}")
            }
            (Decided::SentBack, _) if level == LevelId::REFINE => decided.describe(level),
            (Decided::SentBack | Decided::Conflicted, _) => {
                format!("{}{}", decided.describe_in(&state, level), reminder(&project))
            }
            _ => decided.describe_in(&state, level),
        };
        if matches!(decided, Decided::Landed { .. }) {
            text += &followers(&state, level);
        }
        context.console.report(&decided, text);
        let fails = verdict.is_some_and(|verdict| verdict.pass().is_none());
        Ok(Exit::verdict(!fails && decided != Decided::Conflicted))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Reject {
    #[command(flatten)]
    selection: Chosen,
    /// Comment on this line of the proposed crate, such as src/main.rs:12.
    #[arg(long, value_name = "FILE:LINE", requires = "message", value_parser = line_of_crate)]
    at: Vec<String>,
    /// What the translator should change. Without it, the hunks are dropped.
    #[arg(
        short,
        long,
        value_name = "TEXT",
        required_unless_present = "hunks",
        allow_hyphen_values = true
    )]
    message: Option<String>,
}

impl Reject {
    pub(super) fn run(mut self, context: &Context) -> Result<Exit> {
        let is_blank = self.message.as_ref().is_some_and(|message| message.trim().is_empty());
        if is_blank && self.at.is_empty() && !self.selection.hunks.is_empty() {
            let warning = Error::usage("the comment is empty, so this drops the hunks");
            context.console.warning(&warning.hint("`ferry undo` takes that back"));
        }
        let message = self.message.unwrap_or_default();
        // Without words the hunk at that line would be dropped, which `--at` does not ask for.
        if !self.at.is_empty() && message.trim().is_empty() {
            let error = Error::usage("the comment is empty");
            return Err(error.hint("tell the translator with `-m TEXT`"));
        }
        self.selection.hunks.extend(self.at);
        self.selection.decide(context, |project, selection| project.reject(selection, &message))
    }
}

pub(super) fn hash(text: &str) -> serde_json::Result<Digest> {
    serde_json::from_value(text.into())
}

/// `FILE:LINE`, with the file named from the crate's root even if it was from the project's.
pub(super) fn line_of_crate(text: &str) -> std::result::Result<String, &'static str> {
    let place = text.trim_start_matches("./");
    let place = place.strip_prefix("rust/").unwrap_or(place);
    match place.rsplit_once(':') {
        Some((file, line)) if !file.is_empty() && line.parse::<NonZeroU32>().is_ok() => {
            Ok(place.to_owned())
        }
        _ => Err("expected a file and a line from 1, such as src/main.rs:12"),
    }
}

#[derive(Debug, Args)]
#[command(group(ArgGroup::new("answer").required(true).multiple(true).args(["accept", "reject", "message"])))]
pub(crate) struct Answer {
    /// The escalation's number.
    id: u32,
    /// Yes.
    #[arg(long, conflicts_with = "reject")]
    accept: bool,
    /// No.
    #[arg(long)]
    reject: bool,
    /// Words for the agents.
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: Option<String>,
    /// Make it a standing rule: it goes into every later task, and answers later questions of this
    /// kind unless that would waive a case, allow a crate or spend past a limit.
    #[arg(long)]
    always: bool,
}

impl Answer {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project_as_it_is()?;
        let choice = match (self.accept, self.reject) {
            (true, _) => Choice::Accept,
            (_, true) => Choice::Reject,
            _ => Choice::Reply,
        };
        project.answer(self.id, choice, &self.message.unwrap_or_default(), self.always)?;
        let text = format!("escalation {} is answered{}", self.id, reminder(&project));
        context.console.report(&json!({ "id": self.id, "choice": choice }), text);
        Ok(Exit::Success)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Rollback {
    /// The last level to keep.
    #[arg(value_name = "FLn")]
    level: LevelId,
    /// Discard that level too.
    #[arg(long)]
    redo: bool,
}

impl Rollback {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project_as_it_is()?;
        let before = project.state()?;
        let first = project.rollback(self.level, self.redo)?;
        project.follow_up(&context.console);
        let text = format!(
            "discarded the Rust of {first} and above; `ferry undo` brings it back{}",
            remainder(&before, first)
        );
        context.console.report(&json!({ "discarded_from": first }), text);
        Ok(Exit::Success)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Undo {
    /// The level of the hunk.
    #[arg(value_name = "FLn", requires = "hunks")]
    level: Option<LevelId>,
    /// Make this hunk pending again, and leave every other decision: its id, its number or a line
    /// of it as FILE:LINE. A file's path stands for the hunks that are decided there.
    #[arg(long = "hunk", value_name = "HUNK", requires = "level")]
    hunks: Vec<String>,
    /// Refuse unless the proposal still has this hash.
    #[arg(long, value_name = "HASH", requires = "level", value_parser = hash)]
    proposal: Option<Digest>,
}

impl Undo {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Self { level, hunks, proposal } = self;
        let project = context.project_as_it_is()?;
        let what = match level {
            Some(level) => project.reopen(&Selection { level, proposal, hunks })?.what,
            None => project.undo()?,
        };
        project.follow_up(&context.console);
        context.console.report(&json!({ "undone": what }), format_args!("undid {what}"));
        Ok(Exit::Success)
    }
}

pub(super) fn reminder(project: &Project) -> &'static str {
    if project.is_running() { "" } else { "; `ferry run` goes on" }
}
