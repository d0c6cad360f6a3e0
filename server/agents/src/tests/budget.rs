use ferry_model::task::Role;

use super::*;
use crate::{check_budget, check_reported};

const PRICE: &str = "price = { input = 1, output = 2 }";

fn before_the_run(agent: &str, limit: &str, table: &str) -> Result<String, String> {
    let tables =
        format!("[roles]\nreviewer = '{agent}'\n[budget]\n{limit}\n[agents.{agent}]\n{table}");
    let config = config(&tables).unwrap();
    check_budget(&config, &config.roles, &Role::ALL).map_err(|error| error.message)
}

#[test]
fn dollars_are_limited_only_where_they_are_known() {
    for (agent, table) in [
        ("codex", ""),
        ("gemini", ""),
        ("qwen", ""),
        ("opencode", "url = 'http://localhost'"),
        ("it", "api = 'anthropic'"),
    ] {
        for scope in ["total", "level", "task", "roles.reviewer"] {
            let limit = format!("{scope}.usd = 5");
            let refusal = before_the_run(agent, &limit, table).unwrap_err();
            assert!(refusal.starts_with("a limit in dollars cannot be kept"), "{refusal}");
            before_the_run(agent, &limit, &format!("{table}\n{PRICE}")).unwrap();
        }
        before_the_run(agent, "roles.planner.usd = 5\ntotal.time = '1h'", table).unwrap();
    }
    before_the_run("claude", "total = { usd = 5, tokens = 5 }", "").unwrap();
    before_the_run("it", "total.usd = 5", "replay = 'a.tape'").unwrap();
    before_the_run("opencode", "task.tokens = 5", "").unwrap_err();
}

#[test]
fn a_command_of_the_users_is_judged_by_its_first_task() {
    let line = before_the_run("it", "total.usd = 5", "command = ['it']").unwrap();
    assert_eq!(line, "a limit is set; a run stops if the first task of `it` shows no cost");

    let task = Project::new().job.task;
    let after = |table: &str, usd| {
        let tables = format!("[budget]\ntotal.usd = 5\n[agents.it]\ncommand = ['it']\n{table}");
        check_reported(&config(&tables).unwrap(), &task, Spend { usd, ..Spend::default() })
    };
    assert!(after(PRICE, 0.0).unwrap_err().message.ends_with("did task 1 and counted no dollars"));
    after("", 0.01).unwrap();
    after("price = { input = 0, output = 0 }", 0.0).unwrap();
}
