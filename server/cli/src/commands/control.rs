//! `ferry pause`, `stop` and `gc`.

use ferry_model::Result;
use serde_json::json;

use crate::{Context, Exit};

pub(super) fn pause(context: &Context) -> Result<Exit> {
    let was_running = context.project_as_it_is()?.pause()?;
    Ok(halted(context, was_running, "the run ends after the task in hand; `ferry run` goes on"))
}

pub(super) fn stop(context: &Context) -> Result<Exit> {
    let was_running = context.project_as_it_is()?.stop()?;
    Ok(halted(context, was_running, "stopped; `ferry run` goes on"))
}

pub(super) fn gc(context: &Context) -> Result<Exit> {
    let freed = context.project_as_it_is()?.collect_garbage()?;
    context
        .console
        .report(&json!({ "freed_bytes": freed }), format_args!("freed {} MB", freed >> 20));
    Ok(Exit::Success)
}

fn halted(context: &Context, was_running: bool, text: &str) -> Exit {
    let text = if was_running { text } else { "no run is going on" };
    context.console.report(&json!({ "was_running": was_running }), text);
    Exit::Success
}
