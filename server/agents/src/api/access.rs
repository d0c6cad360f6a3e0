//! Which server the built-in agent talks to, and with which key.

use ferry_model::config::{AgentConfig, Api};
use ferry_model::{Error, Result};

use crate::Environment;
use crate::gateway::{self, TOKEN as GATEWAY_TOKEN};

pub(super) struct Access {
    pub(super) url: String,
    pub(super) key: String,
    /// The key goes in `Authorization`, beside the format's own header.
    pub(super) is_bearer: bool,
}

/// What a vendor's own libraries go by.
struct Vendor {
    url: &'static str,
    key: &'static str,
    /// The variable that names a gateway, and the path that the libraries add to its value.
    gateway: (&'static str, &'static str),
}

impl Access {
    pub(super) fn find(api: Api, config: &AgentConfig, host: &Environment) -> Result<Self> {
        if config.cloud.is_some() {
            return Err(Error::usage("`cloud` needs an agent program")
                .hint("give the built-in agent the cloud's `url`, and its API key in `key_env`"));
        }
        let vendor = vendor(api);
        // A key that is exported beside a gateway's address is that gateway's.
        let exported = vendor.as_ref().and_then(|Vendor { gateway: (variable, path), .. }| {
            let url = host.var(variable)?.trim_end_matches('/');
            Some(format!("{}{path}", url.strip_suffix(path).unwrap_or(url)))
        });
        let named = config.url.clone().or(exported);
        let has_token =
            api == Api::Anthropic && named.is_some() && host.var(GATEWAY_TOKEN).is_some();
        let own_key = vendor.as_ref().map(|it| it.key);
        let mut usual_key = if has_token { Some(GATEWAY_TOKEN) } else { own_key };
        if let Some(Vendor { gateway: (variable, _), .. }) = vendor
            && let Some(key) = usual_key.filter(|key| host.var(key).is_some())
            && config.key_env.is_none()
            && gateway::is_another(host, variable, named.as_deref())
        {
            let second = own_key.filter(|own| has_token && host.var(own).is_some());
            usual_key = Some(second.ok_or_else(|| gateway::wrong_server(key, variable))?);
        }
        let url = named.or(vendor.map(|it| it.url.to_owned())).ok_or_else(|| {
            Error::usage("the key `url` is missing")
                .hint("give the server's base URL, such as \"http://localhost:8080/v1\"")
        })?;
        let name = config.key_env.as_deref().or(usual_key).filter(|name| !name.is_empty());
        let key = match name {
            None => "none",
            Some(name) => host.var(name).ok_or_else(|| {
                Error::usage(format!("{name} is not set"))
                    .hint("export the key, or name another variable in `key_env`")
            })?,
        };
        Ok(Self { url, key: key.to_owned(), is_bearer: name == Some(GATEWAY_TOKEN) })
    }
}

fn vendor(api: Api) -> Option<Vendor> {
    match api {
        Api::Anthropic => Some(Vendor {
            url: "https://api.anthropic.com/v1",
            key: "ANTHROPIC_API_KEY",
            gateway: ("ANTHROPIC_BASE_URL", "/v1"),
        }),
        Api::Openai => Some(Vendor {
            url: "https://api.openai.com/v1",
            key: "OPENAI_API_KEY",
            gateway: ("OPENAI_BASE_URL", ""),
        }),
        Api::Gemini => Some(Vendor {
            url: "https://generativelanguage.googleapis.com/v1beta",
            key: "GEMINI_API_KEY",
            gateway: ("GOOGLE_GEMINI_BASE_URL", "/v1beta"),
        }),
        Api::OpenaiCompatible => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_server_gets_the_second_key_and_not_the_gateways() {
        let vars = [
            ("ANTHROPIC_BASE_URL", "http://gw.test"),
            ("ANTHROPIC_AUTH_TOKEN", "of-gateway"),
            ("ANTHROPIC_API_KEY", "of-vendor"),
        ];
        let vars = vars.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let host = Environment { vars, ..Environment::default() };
        for (url, key) in [("http://gw.test/v1", "of-gateway"), ("http://other.test", "of-vendor")]
        {
            let config = AgentConfig { url: Some(url.to_owned()), ..AgentConfig::default() };
            assert_eq!(Access::find(Api::Anthropic, &config, &host).unwrap().key, key);
        }
    }
}
