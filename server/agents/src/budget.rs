//! Whether the agents tell enough of their cost for a budget to be kept.

use std::collections::BTreeSet;

use ferry_model::config::{AgentConfig, Budget, Config, Limit, Preset, Roles};
use ferry_model::task::{Role, Spend, Task};
use ferry_model::text::list;
use ferry_model::{Error, Result};

use crate::EXTERNAL;

/// What an agent tells of its cost.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Tells {
    /// Ferry starts nothing that costs money.
    Free,
    Tokens,
    Dollars,
    Both,
    /// Only a task can show it.
    Unknown,
}

/// Refuses a limit that an agent in one of the roles `at_work` could pass unnoticed. Otherwise it
/// says in a line what the limits cover.
pub fn check_budget(config: &Config, roles: &Roles, at_work: &[Role]) -> Result<String> {
    let mut unknown = BTreeSet::new();
    let mut is_external = false;
    for &role in at_work {
        let (in_dollars, in_tokens) = limited(&config.budget, role);
        for name in roles.of(role).iter().filter(|_| in_dollars || in_tokens) {
            match tells(config, name) {
                Tells::Tokens if in_dollars && price_of(config, name).is_none() => {
                    let why = format!("the agent `{name}` tells no cost");
                    return Err(cannot_keep("dollars", &why).hint(format!(
                        "set `price = {{ input = …, output = …, cached = … }}` under \
                         [agents.{name}], in dollars per million tokens; or limit `tokens` instead"
                    )));
                }
                Tells::Dollars if in_tokens => {
                    let why = format!("the agent `{name}` counts only a task's last request");
                    return Err(cannot_keep("tokens", &why).hint("limit `usd` or `time` instead"));
                }
                Tells::Dollars if price_of(config, name).is_none() && has_url(config, name) => {
                    let why = format!("the agent `{name}` knows no price for a model at `url`");
                    return Err(cannot_keep("dollars", &why)
                        .hint(format!("set `price` under [agents.{name}]")));
                }
                Tells::Unknown => drop(unknown.insert(format!("`{name}`"))),
                Tells::Free => is_external |= name == EXTERNAL,
                _ => {}
            }
        }
    }
    let mut line = "a limit is set".to_owned();
    if !unknown.is_empty() {
        let names = list(unknown, 4);
        line += &format!("; a run stops if the first task of {names} shows no cost");
    }
    if is_external {
        line += "; of an external worker's cost it covers only the time";
    }
    Ok(line)
}

/// The same for what only work can show: `task` has been reported, and `spent` is all that its
/// agent has cost.
pub fn check_reported(config: &Config, task: &Task, spent: Spend) -> Result<()> {
    let name = &task.agent;
    let (in_dollars, in_tokens) = limited(&config.budget, task.stage.role());
    let costs_nothing = price_of(config, name).is_some_and(|(input, output)| input + output == 0.0);
    let unit = match tells(config, name) {
        Tells::Free => return Ok(()),
        _ if in_dollars && spent.usd == 0.0 && !costs_nothing => "dollars",
        _ if in_tokens && spent.tokens == 0 => "tokens",
        _ => return Ok(()),
    };
    let why = format!("the agent `{name}` did task {} and counted no {unit}", task.id);
    Err(cannot_keep(unit, &why).hint(format!(
        "limit `time` instead; or, if it counts tokens, set `price` under [agents.{name}]"
    )))
}

/// Whether a role's dollars are limited, and whether its tokens are.
fn limited(budget: &Budget, role: Role) -> (bool, bool) {
    let shared = [&budget.total, &budget.level, &budget.task];
    let limits: Vec<&Limit> = shared.into_iter().chain(budget.roles.get(&role)).collect();
    (limits.iter().any(|it| it.usd.is_some()), limits.iter().any(|it| it.tokens.is_some()))
}

fn tells(config: &Config, name: &str) -> Tells {
    let plain = AgentConfig::default();
    let table = config.agents.get(name).unwrap_or(&plain);
    let namesake = Preset::ALL.into_iter().find(|preset| preset.to_string() == name);
    match table.preset.or(namesake) {
        _ if table.replay.is_some() => Tells::Free,
        _ if table.api.is_some() => Tells::Tokens,
        Some(Preset::Claude) => Tells::Both,
        Some(Preset::Codex | Preset::Gemini | Preset::Qwen) => Tells::Tokens,
        Some(Preset::Opencode) => Tells::Dollars,
        None if table.command.is_empty() => Tells::Free,
        None => Tells::Unknown,
    }
}

/// The prices of input and of output.
fn price_of(config: &Config, name: &str) -> Option<(f64, f64)> {
    config.agents.get(name)?.price.map(|price| (price.input, price.output))
}

fn has_url(config: &Config, name: &str) -> bool {
    config.agents.get(name).is_some_and(|table| table.url.is_some())
}

fn cannot_keep(unit: &str, why: &str) -> Error {
    Error::usage(format!("a limit in {unit} cannot be kept, since {why}"))
}
