//! How a preset proves who it works for, and to which server.

use ferry_model::config::{AgentConfig, Cloud, Preset};
use ferry_model::{Error, Result};

use crate::Environment;
use crate::agent_sandbox::AgentSandbox;
use crate::gateway::{self, TOKEN as GATEWAY_TOKEN};

/// The way that an agent signs in.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Way {
    /// A key for the vendor or for a gateway.
    Key,
    /// A subscription's long-lived token.
    Token,
    /// The files in `login`.
    Login,
    Cloud(Cloud),
    /// Whatever `pass_env` names.
    Other,
}

/// The way, and the server if it is not the vendor's own.
pub(super) struct SignIn {
    pub(super) way: Way,
    pub(super) url: Option<String>,
    /// The two in a few words.
    pub(super) description: String,
}

/// What a preset's vendor offers.
struct Offer {
    /// The variables that can hold a key. The agent is given it in the first.
    keys: &'static [&'static str],
    /// The variable for a subscription's long-lived token.
    token: Option<&'static str>,
    /// The variable in which users name a gateway.
    gateway: Option<&'static str>,
    clouds: &'static [Cloud],
    /// The ways without a key, for a hint.
    otherwise: &'static str,
}

fn offer(preset: Preset) -> Offer {
    match preset {
        Preset::Claude => Offer {
            keys: &["ANTHROPIC_API_KEY"],
            token: Some("CLAUDE_CODE_OAUTH_TOKEN"),
            gateway: Some("ANTHROPIC_BASE_URL"),
            clouds: &[Cloud::Bedrock, Cloud::Vertex],
            otherwise: "for a subscription, run `claude setup-token` and export its token as \
                        CLAUDE_CODE_OAUTH_TOKEN; or set `cloud` in the agent's table",
        },
        Preset::Codex => Offer {
            keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
            token: Some("CODEX_ACCESS_TOKEN"),
            gateway: Some("OPENAI_BASE_URL"),
            clouds: &[Cloud::Bedrock],
            otherwise: "for a subscription, export CODEX_ACCESS_TOKEN or set \
                        `login = [\".codex/auth.json\"]` in the agent's table; or set `cloud` there",
        },
        Preset::Gemini => Offer {
            keys: &["GEMINI_API_KEY"],
            token: None,
            gateway: Some("GOOGLE_GEMINI_BASE_URL"),
            clouds: &[Cloud::Vertex],
            otherwise: "or set `cloud = \"vertex\"` in the agent's table",
        },
        Preset::Opencode => Offer {
            keys: &["OPENCODE_API_KEY"],
            token: None,
            gateway: None,
            clouds: &[Cloud::Bedrock, Cloud::Vertex],
            otherwise: "or in the agent's table name a provider's key in `pass_env`, or set `cloud`",
        },
        Preset::Qwen => Offer {
            keys: &["OPENAI_API_KEY"],
            token: None,
            gateway: Some("OPENAI_BASE_URL"),
            clouds: &[],
            otherwise: "or name its variable in `key_env`",
        },
    }
}

impl SignIn {
    /// Finds the way, and puts the key in `place` if there is one.
    pub(super) fn find(
        preset: Preset,
        config: &AgentConfig,
        place: &mut AgentSandbox,
        host: &Environment,
    ) -> Result<Self> {
        let offer = offer(preset);
        if let Some(cloud) = config.cloud {
            if !offer.clouds.contains(&cloud) {
                return Err(Error::usage(format!("{preset} has no way to sign in to {cloud}"))
                    .hint("remove `cloud`, and reach it with `url` and `key_env`"));
            }
            return Ok(Self::new(Way::Cloud(cloud), config.url.clone(), &cloud.to_string()));
        }
        let of_table = |name: &str| config.env.get(name).map(String::as_str);
        let gateway = offer.gateway.and_then(|name| of_table(name).or(host.var(name)));
        let url = config.url.as_deref().or(gateway).map(str::to_owned);
        if !config.login.is_empty() && config.key_env.is_none() && config.url.is_none() {
            return Ok(Self::new(Way::Login, url, "your login"));
        }

        let takes_gateway_token = preset == Preset::Claude;
        let gateway_token = host.var(GATEWAY_TOKEN).filter(|_| takes_gateway_token);
        // Without a gateway the token would go to the vendor, who should see only its own.
        let is_stray = url.is_none() && gateway_token.is_some_and(|it| !it.starts_with("sk-ant-"));
        let mut names = offer.keys.to_vec();
        if takes_gateway_token && !is_stray {
            names.insert(if url.is_some() { 0 } else { names.len() }, GATEWAY_TOKEN);
        }
        names.extend(offer.token);
        let way = |name| if Some(name) == offer.token { Way::Token } else { Way::Key };

        let mut wanted = config.key_env.as_deref().map_or_else(|| names.clone(), |name| vec![name]);
        // The first key that is exported beside a gateway's address is that gateway's.
        let other = offer.gateway.filter(|name| gateway::is_another(host, name, url.as_deref()));
        let mut refusal = None;
        if let Some(variable) = other
            && config.key_env.is_none()
            && let Some(first) = wanted.iter().position(|name| host.var(name).is_some())
            && way(wanted[first]) == Way::Key
        {
            refusal = Some(gateway::wrong_server(wanted.remove(first), variable));
        }
        if let Some((name, key)) = wanted.iter().find_map(|name| Some((*name, host.var(name)?)))
            && !(is_stray && name == GATEWAY_TOKEN)
        {
            let is_token = name.ends_with("_TOKEN") && names.contains(&name);
            place
                .env
                .insert(if is_token { name } else { offer.keys[0] }.to_owned(), key.to_owned());
            place.secrets.add(key);
            return Ok(Self::new(way(name), url, name));
        }
        if let Some((name, key)) = names.iter().find_map(|name| Some((*name, of_table(name)?))) {
            place.secrets.add(key);
            return Ok(Self::new(way(name), url, name));
        }
        if config.key_env.is_none() && config.pass_env.iter().any(|it| host.var(it).is_some()) {
            return Ok(Self::new(Way::Other, url, "`pass_env`"));
        }
        if let Some(refusal) = refusal {
            return Err(refusal);
        }
        if is_stray {
            return Err(Error::usage(format!("{GATEWAY_TOKEN} is set, but no gateway is named"))
                .hint("export ANTHROPIC_BASE_URL, or set `url` in the agent's table"));
        }
        let missing = config.key_env.as_deref().unwrap_or(offer.keys[0]);
        Err(Error::usage(format!("{missing} is not set"))
            .hint(format!("export the key; {}", offer.otherwise)))
    }

    fn new(way: Way, url: Option<String>, with: &str) -> Self {
        // A password may stand before the host, and a key after it.
        let host = url.as_deref().and_then(|url| reqwest::Url::parse(url).ok());
        let at = host.as_ref().and_then(|url| url.host_str()).map(|host| format!(" at {host}"));
        Self { way, url, description: format!("{with}{}", at.unwrap_or_default()) }
    }
}
