//! `ferry ask` and `ferry threads`.

use clap::Args;
use ferry_engine::review::{Selection, Thread};
use ferry_model::{Digest, LevelId, Result};
use serde_json::json;

use super::review::{hash, line_of_crate, reminder};
use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Ask {
    /// The level, such as FL3.
    #[arg(value_name = "FLn")]
    level: LevelId,
    /// Ask about this line of the proposed crate, such as src/main.rs:12. Where a thread stands
    /// already, this is a reply in it.
    #[arg(long, value_name = "FILE:LINE", value_parser = line_of_crate)]
    at: Option<String>,
    /// Ask about this hunk: its id or number from `ferry diff rust FLn --hunks`.
    #[arg(long, value_name = "HUNK", conflicts_with = "at")]
    hunk: Option<String>,
    /// Refuse unless the proposal still has this hash.
    #[arg(long, value_name = "HASH", value_parser = hash)]
    proposal: Option<Digest>,
    /// The question.
    #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
    message: String,
}

impl Ask {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Self { level, at, hunk, proposal, message } = self;
        let project = context.project()?;
        let hunks = at.or(hunk).into_iter().collect();
        let asked = project.ask(&Selection { level, proposal, hunks }, &message)?;
        let text = format!(
            "{}{}\n`ferry threads {level}` will show the answer",
            asked.describe(level),
            reminder(&project)
        );
        context.console.report(&asked, text);
        Ok(Exit::Success)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Threads {
    /// Only those of this level.
    #[arg(value_name = "FLn")]
    level: Option<LevelId>,
}

impl Threads {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project_as_it_is()?;
        let threads = project.threads(self.level)?;
        let shown: Vec<String> = threads.iter().map(|it| show(it, reminder(&project))).collect();
        let text = if shown.is_empty() {
            "you have asked nothing; `ferry ask FLn --at FILE:LINE -m TEXT` does".to_owned()
        } else {
            shown.join("\n\n")
        };
        context.console.report(&json!({ "threads": threads }), text);
        Ok(Exit::Success)
    }
}

fn show(thread: &Thread, reminder: &str) -> String {
    let mut lines = vec![format!("{}, {}", thread.level, thread.place())];
    for message in &thread.messages {
        lines.push(format!("  {}: {}", message.speaker, message.text.replace('\n', "\n    ")));
    }
    if thread.awaiting {
        lines.push(format!("  (no answer yet{reminder})"));
    }
    lines.join("\n")
}
