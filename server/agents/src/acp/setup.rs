//! From a table in `ferry.toml` to an agent that is ready to start.

use std::ffi::OsString;

use ferry_model::config::{AgentConfig, Preset};
use ferry_model::{Error, Result};
use ferry_sandbox::Sandbox;

use super::login::Login;
use super::preset::{self, Recipe};
use super::sign_in::SignIn;
use super::{Acp, cloud, network};
use crate::Environment;
use crate::agent_sandbox::AgentSandbox;

impl Acp {
    pub(crate) fn new(
        preset: Option<Preset>,
        config: AgentConfig,
        sandbox: &Sandbox,
        host: &Environment,
    ) -> Result<Self> {
        if config.effort.is_some() {
            return Err(Error::usage("`effort` needs an `api`")
                .hint("tell an agent program through its own variable, in `env`"));
        }
        let mut place = AgentSandbox::new(&config, sandbox, host)?;
        let argv = admit_command(&mut place, &config, preset, host)?;
        network::open(&mut place, host);
        let mut logins = Vec::new();
        let mut recipe = Recipe::default();
        let mut signs_in = None;
        if let Some(preset) = preset {
            let sign_in = SignIn::find(preset, &config, &mut place, host)?;
            recipe = Recipe::of(preset, &config, &sign_in, host)?;
            recipe.apply(&mut place, host);
            signs_in = Some(sign_in.description);
        }
        if let Some(cloud) = config.cloud {
            logins = cloud::pass(cloud, &mut place, host)?;
        }
        for path in &config.login {
            logins.push(Login::find(&host.home(), path.as_str())?);
        }
        Ok(Self { config, recipe, argv, place, logins, signs_in })
    }
}

fn admit_command(
    place: &mut AgentSandbox,
    config: &AgentConfig,
    preset: Option<Preset>,
    host: &Environment,
) -> Result<Vec<OsString>> {
    let (command, hint) = match preset {
        Some(preset) if config.command.is_empty() => {
            let hint = format!("install it with `npm install -g {}`", preset::package(preset));
            (preset::command(preset, config), hint)
        }
        _ => (config.command.clone(), "install it, or correct `command`".to_owned()),
    };
    let mut argv = vec![place.admit(host, &command[0], &hint)?];
    for word in &command[1..] {
        // The agent starts in the crate, where a script of the project's is out of sight.
        let file = host.expand(word).canonicalize().ok().filter(|file| file.is_file());
        match file.filter(|_| word.contains(['.', '/']) && config.wrapper.is_empty()) {
            Some(file) => {
                place.read.extend(host.installation(&file));
                argv.push(file.into());
            }
            None => argv.push(word.into()),
        }
    }
    Ok(argv)
}
