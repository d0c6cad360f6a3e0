//! From a table in `ferry.toml` to an agent that is ready to start.

use std::ffi::OsString;

use ferry_model::config::{AgentConfig, Preset};
use ferry_model::{Error, Result};
use ferry_sandbox::Sandbox;

use super::Acp;
use super::preset::Recipe;
use crate::Environment;
use crate::agent_sandbox::AgentSandbox;

/// A proxy's address can hold a password.
const PROXIES: [&str; 4] = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
const CERTIFICATES: [&str; 3] = ["SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS"];

impl Acp {
    pub(crate) fn new(
        preset: Option<Preset>,
        config: AgentConfig,
        sandbox: &Sandbox,
        host: &Environment,
    ) -> Result<Self> {
        let has_key = config.login.is_empty() || config.key_env.is_some() || config.url.is_some();
        let recipe = preset.map(|it| Recipe::of(it, &config, has_key)).unwrap_or_default();
        let mut place = AgentSandbox::new(&config, sandbox, host)?;
        let argv = admit_command(&mut place, &config, &recipe, host)?;
        open_network(&mut place, host);
        if preset.is_some() && has_key {
            pass_key(&mut place, &config, &recipe, host)?;
        }
        let url = recipe.url_variable.and_then(|name| {
            Some((name, config.url.as_deref().or_else(|| host.var(name))?.to_owned()))
        });
        for (name, value) in recipe.env.iter().cloned().chain(url) {
            place.env.entry(name.to_owned()).or_insert(value);
        }
        let user_home = host.home();
        if let Some(login) = config.login.iter().find(|it| !user_home.join(it.as_str()).is_file()) {
            return Err(Error::usage(format!(
                "the login file ~/{} does not exist",
                login.as_str()
            ))
            .hint("log in with the agent's own program first, or correct `login`"));
        }
        Ok(Self { config, recipe, argv, place, user_home })
    }
}

fn admit_command(
    place: &mut AgentSandbox,
    config: &AgentConfig,
    recipe: &Recipe,
    host: &Environment,
) -> Result<Vec<OsString>> {
    let (command, hint) = if config.command.is_empty() {
        (&recipe.command, format!("install it with `npm install -g {}`", recipe.package))
    } else {
        (&config.command, "install it, or correct `command`".to_owned())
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

fn open_network(place: &mut AgentSandbox, host: &Environment) {
    place.network = true;
    for name in PROXIES {
        place.pass_secret(host, name);
    }
    for name in CERTIFICATES.into_iter().chain(["NO_PROXY", "no_proxy"]) {
        let Some(value) = host.var(name) else { continue };
        place.env.entry(name.to_owned()).or_insert_with(|| value.to_owned());
        place.read.extend(CERTIFICATES.contains(&name).then(|| host.expand(value)));
    }
}

fn pass_key(
    place: &mut AgentSandbox,
    config: &AgentConfig,
    recipe: &Recipe,
    host: &Environment,
) -> Result<()> {
    let usual = recipe.keys[0];
    let names = config.key_env.as_deref().map_or_else(|| recipe.keys.to_vec(), |name| vec![name]);
    if let Some((name, key)) = names.iter().find_map(|name| Some((*name, host.var(name)?))) {
        // Any other variable for a plain API key is one that the agent is not set up to read.
        let known = name.ends_with("_TOKEN") && recipe.keys.contains(&name);
        place.env.insert(if known { name } else { usual }.to_owned(), key.to_owned());
        place.secrets.add(key);
    } else if let Some(key) = recipe.keys.iter().find_map(|name| config.env.get(*name)) {
        place.secrets.add(key);
    } else if config.key_env.is_some() || config.pass_env.iter().all(|it| host.var(it).is_none()) {
        return Err(Error::usage(format!("{} is not set", names[0])).hint(format!(
            "export the key; or in the agent's table use your login with `login = [\"{}\"]`, \
             or name other credentials in `pass_env`",
            recipe.login
        )));
    }
    Ok(())
}
