//! Keeping a key that is exported beside a gateway's address from any other server.

use ferry_model::Error;
use reqwest::Url;

use crate::Environment;

/// A gateway for Anthropic's format takes this variable's value as a bearer token.
pub(crate) const TOKEN: &str = "ANTHROPIC_AUTH_TOKEN";

/// Whether the user's `variable` names a gateway, and that is not the server at `url`.
pub(crate) fn is_another(host: &Environment, variable: &str, url: Option<&str>) -> bool {
    let Some(exported) = host.var(variable) else { return false };
    let server = |url: &str| Url::parse(url).ok().map(|url| url.origin());
    url.is_none_or(|url| url != exported && server(url) != server(exported))
}

/// The refusal to send `key`, which belongs to the gateway in `variable`, to another server.
pub(crate) fn wrong_server(key: &str, variable: &str) -> Error {
    Error::usage(format!("{key} is for the gateway in {variable}, but `url` names another server"))
        .hint("name the variable with that server's key in `key_env`, even if it is the same one")
}
