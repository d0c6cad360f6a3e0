//! `ferry doctor`.

use clap::Args;
use ferry_engine::Observer;
use ferry_engine::doctor::{Check, Health, examine, try_live};
use serde_json::json;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Doctor {
    /// Try this agent too.
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Also give that agent one tiny real task, and show its cost. This asks its model.
    #[arg(long, requires = "agent")]
    live: bool,
}

impl Doctor {
    pub(super) fn run(self, context: &Context) -> Exit {
        let project = context.project_as_it_is();
        context.console.step("trying the tools and the agents");
        let mut checks = examine(&context.host, &project, self.agent.as_deref());
        let mut spend = None;
        if self.live
            && let Some(agent) = &self.agent
            && checks
                .iter()
                .any(|it| it.name == format!("agent {agent}") && it.health == Health::Ok)
        {
            let (check, cost) = try_live(&context.host, &project, agent, &context.console);
            checks.push(check);
            spend = Some(cost);
        }
        let ok = checks.iter().all(|check| check.health != Health::Error);
        let mut result = json!({ "ok": ok, "checks": checks });
        if let Some(spend) = spend {
            result["spend"] = json!(spend);
        }
        context.console.report(&result, checks.iter().map(row).collect::<String>());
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
    let message = message.replace('\n', &format!("\n{:11}", ""));
    format!("{mark:8} {name}: {message}\n{hint}")
}
