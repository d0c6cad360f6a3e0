//! From an agent's name to the agent.

use std::fs;

use ferry_model::config::{AgentConfig, Config, Preset};
use ferry_model::text::{list, nearest};
use ferry_model::{Error, Result};
use ferry_sandbox::Sandbox;

use crate::acp::Acp;
use crate::api::Builtin;
use crate::external::External;
use crate::{Agent, Environment, Replay, Tape};

/// The name of the agent that is whoever runs `ferry task`.
pub const EXTERNAL: &str = "external";

/// The agent called `name`. It starts nothing until it is given a task.
pub fn connect(
    name: &str,
    config: &Config,
    sandbox: &Sandbox,
    environment: &Environment,
) -> Result<Box<dyn Agent>> {
    resolve(name, config, sandbox, environment).map(|(agent, _)| agent)
}

/// Checks that the agent's program and key are there, and describes it in a line. This starts
/// nothing and spends nothing, so it cannot tell whether the server accepts the key.
pub fn check(
    name: &str,
    config: &Config,
    sandbox: &Sandbox,
    environment: &Environment,
) -> Result<String> {
    resolve(name, config, sandbox, environment).map(|(_, description)| description)
}

type Described = (Box<dyn Agent>, String);

fn resolve(
    name: &str,
    config: &Config,
    sandbox: &Sandbox,
    host: &Environment,
) -> Result<Described> {
    let preset = Preset::ALL.into_iter().find(|preset| preset.to_string() == name);
    let table = match config.agents.get(name) {
        Some(table) => table.clone(),
        None if preset.is_some() => AgentConfig::default(),
        None if name == EXTERNAL => {
            return Ok((Box::new(External), "whoever runs `ferry task next`".to_owned()));
        }
        None => return Err(unknown(name, config)),
    };
    build(table, preset, sandbox, host)
        .map_err(|error| Error { message: format!("agent `{name}`: {}", error.message), ..error })
}

/// `namesake` is the preset that the table is named after.
fn build(
    table: AgentConfig,
    namesake: Option<Preset>,
    sandbox: &Sandbox,
    host: &Environment,
) -> Result<Described> {
    let is_program = table.preset.is_some() || !table.command.is_empty();
    let prices = table.price.map(|it| [Some(it.input), Some(it.output), it.cached, it.cache_write]);
    if !prices.into_iter().flatten().flatten().all(|price| price.is_finite() && price >= 0.0) {
        return Err(Error::usage("a price is not an amount of money").hint(
            "give US dollars per million tokens, such as `price = { input = 3, output = 15 }`",
        ));
    }
    match (is_program, table.api, &table.replay) {
        (_, None, None) if is_program || namesake.is_some() => {
            let preset = table.preset.or(namesake);
            if preset.is_none()
                && [&table.model, &table.url, &table.key_env].iter().any(|it| it.is_some())
            {
                return Err(Error::usage(
                    "`model`, `url` and `key_env` need a `preset` or an `api`",
                )
                .hint("tell your own command through its arguments, `env` and `pass_env`"));
            }
            let agent = Acp::new(preset, table, sandbox, host)?;
            let description = agent.describe();
            Ok((Box::new(agent), description))
        }
        (false, Some(api), None) => {
            let agent = Builtin::new(api, table, sandbox, host)?;
            let description = agent.describe();
            Ok((Box::new(agent), description))
        }
        (false, None, Some(path)) => {
            let path = path.as_str();
            let bytes = fs::read(host.root.join(path)).map_err(|cause| {
                Error::usage(format!("cannot read the tape {path}: {cause}"))
                    .hint("correct `replay`")
            })?;
            Ok((Box::new(Replay::new(Tape::parse(path, &bytes)?)), format!("a replay of {path}")))
        }
        _ => Err(Error::usage("its table does not say what it is")
            .hint("set exactly one of `preset`, `command`, `api` and `replay`")),
    }
}

fn unknown(name: &str, config: &Config) -> Error {
    let presets = Preset::ALL.iter().map(Preset::to_string);
    let others = presets.chain([EXTERNAL.to_owned()]).filter(|it| !config.agents.contains_key(it));
    let known: Vec<String> = config.agents.keys().cloned().chain(others).collect();
    let nearest = nearest(name, known.iter().map(String::as_str)).unwrap_or(EXTERNAL);
    Error::usage(format!("there is no agent called `{name}`")).hint(format!(
        "did you mean `{nearest}`? Choose from {}, or add [agents.{name}] to ferry.toml",
        list(&known, 12)
    ))
}
