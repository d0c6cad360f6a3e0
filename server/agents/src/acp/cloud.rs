//! Handing an agent the user's credentials for Bedrock or Vertex AI.

use std::fs;

use ferry_model::config::Cloud;
use ferry_model::{Error, Result};

use super::login::Login;
use crate::Environment;
use crate::agent_sandbox::AgentSandbox;

const AWS_SETTINGS: [&str; 6] = [
    "AWS_DEFAULT_REGION",
    "AWS_EC2_METADATA_DISABLED",
    "AWS_PROFILE",
    "AWS_REGION",
    "AWS_ROLE_ARN",
    "AWS_ROLE_SESSION_NAME",
];
const AWS_KEYS: [&str; 3] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN"];
/// How a container gets its role.
const AWS_CONTAINER: [&str; 3] = [
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
];
const AWS_TOKEN_FILES: [&str; 2] =
    ["AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE"];
const GOOGLE_SETTINGS: [&str; 5] = [
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "CLOUD_ML_REGION",
    "GOOGLE_CLOUD_LOCATION",
    "GOOGLE_CLOUD_PROJECT",
    "GOOGLE_CLOUD_QUOTA_PROJECT",
];

/// Passes the narrowest credentials that the user has for `cloud`. Returns the files to copy.
pub(super) fn pass(
    cloud: Cloud,
    place: &mut AgentSandbox,
    host: &Environment,
) -> Result<Vec<Login>> {
    match cloud {
        Cloud::Bedrock => Ok(bedrock(place, host)),
        Cloud::Vertex => vertex(place, host).map(|()| Vec::new()),
    }
}

fn bedrock(place: &mut AgentSandbox, host: &Environment) -> Vec<Login> {
    let has_api_key = host.var("AWS_BEARER_TOKEN_BEDROCK").is_some();
    if has_api_key || host.var("AWS_ACCESS_KEY_ID").is_some() {
        // A profile cannot be found without the files.
        let settings = AWS_SETTINGS.into_iter().filter(|name| *name != "AWS_PROFILE");
        settings.for_each(|name| place.pass(host, name));
        let keys: &[&str] = if has_api_key { &["AWS_BEARER_TOKEN_BEDROCK"] } else { &AWS_KEYS };
        keys.iter().for_each(|name| place.pass_secret(host, name));
        return Vec::new();
    }
    AWS_SETTINGS.into_iter().for_each(|name| place.pass(host, name));
    AWS_CONTAINER.into_iter().for_each(|name| place.pass_secret(host, name));
    AWS_TOKEN_FILES.into_iter().for_each(|name| place.pass_path(host, name));
    pass_file(place, host, "AWS_CONFIG_FILE", "~/.aws/config");
    pass_file(place, host, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials");
    // No variable can name the tokens of single sign-on, so they are copied.
    let cache = fs::read_dir(host.expand("~/.aws/sso/cache")).into_iter().flatten().flatten();
    let paths = cache.map(|entry| format!(".aws/sso/cache/{}", entry.file_name().display()));
    let paths = paths.filter(|path| path.ends_with(".json"));
    paths.filter_map(|path| Login::find(&host.home(), &path).ok()).collect()
}

fn vertex(place: &mut AgentSandbox, host: &Environment) -> Result<()> {
    GOOGLE_SETTINGS.into_iter().for_each(|name| place.pass(host, name));
    for name in host.vars.keys().filter(|name| name.starts_with("VERTEX_REGION_")) {
        place.pass(host, name);
    }
    place.pass_secret(host, "GOOGLE_API_KEY");
    let needed = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_API_KEY", "GOOGLE_CLOUD_PROJECT"];
    if !needed.iter().any(|name| place.env.contains_key(*name)) {
        return Err(Error::usage("no project on Vertex AI is named")
            .hint("export GOOGLE_CLOUD_PROJECT, or ANTHROPIC_VERTEX_PROJECT_ID for Claude Code"));
    }
    let usual = "~/.config/gcloud/application_default_credentials.json";
    pass_file(place, host, "GOOGLE_APPLICATION_CREDENTIALS", usual);
    Ok(())
}

/// Shows the file that `variable` names, or else the `usual` one, for which the agent would look
/// in its private home.
fn pass_file(place: &mut AgentSandbox, host: &Environment, variable: &str, usual: &str) {
    if host.var(variable).is_none() && host.expand(usual).is_file() {
        place.set(variable, &host.expand(usual).to_string_lossy());
    }
    place.pass_path(host, variable);
    if let Some(Ok(bytes)) = place.env.get(variable).map(fs::read) {
        place.secrets.add_tokens_in(&bytes);
    }
}
