//! `ferry task`.

use std::time::Duration;

use clap::Subcommand;
use ferry_engine::task::Mailbox;
use ferry_model::Result;
use ferry_model::task::{Report, Status};
use serde_json::json;

use super::one_of;
use crate::{Context, Exit};

#[derive(Debug, Subcommand)]
pub(crate) enum Task {
    /// Show the open task. Exit status 1 if there is none.
    Next {
        /// Wait this long for one, while a run is going on.
        #[arg(long, value_name = "SECONDS", default_value = "0", value_parser = seconds)]
        wait: Duration,
    },
    /// Report a task.
    Done {
        /// The task's id.
        id: u32,
        /// How it went. From a reviewer, `done` approves and `more-work` asks for changes.
        #[arg(long, value_parser = one_of::<Status>(&["done", "more-work", "blocked", "infeasible", "bad-test"]))]
        status: Status,
        /// What you did or found.
        #[arg(short, long, value_name = "TEXT", allow_hyphen_values = true)]
        message: Option<String>,
    },
}

impl Task {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Next { wait } => {
                let project = context.project_as_it_is()?;
                let Some(offer) = project.next_task(wait)? else {
                    let reason = project.why_no_task()?;
                    context.console.report(
                        &json!({ "reason": reason }),
                        format_args!("no open task: {reason}"),
                    );
                    return Ok(Exit::Negative);
                };
                let head = format!(
                    "task {}: {} of {}, to {}, in {}",
                    offer.id,
                    offer.role,
                    offer.level,
                    offer.stage,
                    offer.dir.display()
                );
                context.console.report(&offer, format_args!("{head}\n\n{}", offer.prompt));
            }
            Self::Done { id, status, message } => {
                let report = Report { status, message: message.unwrap_or_default() };
                match own_mailbox(context) {
                    Some(mailbox) => mailbox.send_report(id, &report)?,
                    None => context.project_as_it_is()?.report_task(id, &report)?,
                }
                context.console.report(
                    &json!({ "id": id, "status": status }),
                    format_args!("task {id} is reported"),
                );
            }
        }
        Ok(Exit::Success)
    }
}

/// The mailbox of the sandboxed worker that gave this command. Such a worker sees no project.
pub(super) fn own_mailbox(context: &Context) -> Option<Mailbox> {
    context.host.vars.get(Mailbox::VARIABLE).map(Mailbox::new)
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    seconds.ok_or("give a number of seconds")
}
