//! `ferry doctor`.

use clap::Args;
use ferry_engine::doctor::{Check, Health, examine};
use serde_json::json;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// Check this agent too.
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
}

impl Doctor {
    pub(super) fn run(self, context: &Context) -> Exit {
        let checks = examine(&context.host, &context.project_as_it_is(), self.agent.as_deref());
        let ok = checks.iter().all(|check| check.health != Health::Error);
        context.console.report(
            &json!({ "ok": ok, "checks": checks }),
            checks.iter().map(row).collect::<String>(),
        );
        Exit::verdict(ok)
    }
}

fn row(Check { name, health, message, hint }: &Check) -> String {
    let mark = match health {
        Health::Ok => "ok",
        Health::Warning => "warning",
        Health::Error => "error",
    };
    let hint = hint.as_ref().map(|hint| format!("{:8} hint: {hint}\n", "")).unwrap_or_default();
    format!("{mark:8} {name}: {message}\n{hint}")
}
