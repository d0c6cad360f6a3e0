//! What it takes to run each known agent unattended.
//!
//! Left alone, these agents retry a rate limit in silence for minutes, so each is told to give up
//! early: Ferry does the waiting, where it can be seen and stopped.

use ferry_model::config::{AgentConfig, Cloud, Preset};
use ferry_model::{Error, Result};
use serde_json::json;

use super::sign_in::{SignIn, Way};
use crate::agent_sandbox::AgentSandbox;
use crate::{Environment, gateway};

/// How long an agent's shell waits for a command. `ferry check` can take many minutes.
const SHELL_SECONDS: u32 = 20 * 60;

/// The npm package, at the version that the tests use.
pub(super) fn package(preset: Preset) -> &'static str {
    match preset {
        Preset::Claude => "@agentclientprotocol/claude-agent-acp@0.101.0",
        Preset::Codex => "@agentclientprotocol/codex-acp@2.13.0",
        Preset::Gemini => "@google/gemini-cli@0.72.0",
        Preset::Opencode => "opencode-ai@1.19.5",
        Preset::Qwen => "@qwen-code/qwen-code@0.24.4",
    }
}

pub(super) fn command(preset: Preset, config: &AgentConfig) -> Vec<String> {
    let words: &[&str] = match (preset, &config.model) {
        (Preset::Claude, _) => &["claude-agent-acp"],
        (Preset::Codex, _) => &["codex-acp"],
        (Preset::Gemini, Some(model)) => &["gemini", "--acp", "-m", model],
        (Preset::Gemini, None) => &["gemini", "--acp"],
        (Preset::Opencode, _) => &["opencode", "acp"],
        (Preset::Qwen, _) => &["qwen", "--acp"],
    };
    words.iter().map(|&word| word.to_owned()).collect()
}

/// How to set up one agent.
#[derive(Default)]
pub(super) struct Recipe {
    env: Vec<(&'static str, String)>,
    /// The user's variables that it needs: plain ones, secret ones, and those that name a file.
    inherited: &'static [&'static str],
    inherited_secrets: &'static [&'static str],
    inherited_paths: &'static [&'static str],
    /// Where an organisation keeps its rules for this agent.
    policy: Option<&'static str>,
    /// A settings file in its home.
    pub(super) settings: Option<(&'static str, String)>,
    /// The mode in which it neither asks a model for permission nor nests a sandbox.
    pub(super) mode: Option<&'static str>,
    pub(super) dialect: Dialect,
}

/// Where an agent departs from the protocol's usual meaning.
#[derive(Clone, Copy, Default)]
pub(super) struct Dialect {
    /// Its total of tokens leaves out the thinking.
    pub(super) counts_thinking_apart: bool,
    /// It gives the status 500 to every error whose status it has lost.
    pub(super) guesses_500: bool,
}

impl Recipe {
    pub(super) fn of(
        preset: Preset,
        config: &AgentConfig,
        sign_in: &SignIn,
        host: &Environment,
    ) -> Result<Self> {
        match preset {
            Preset::Claude => Ok(claude(config, sign_in, host)),
            Preset::Codex => Ok(codex(config, sign_in)),
            Preset::Gemini => Ok(gemini(config, sign_in)),
            Preset::Opencode => opencode(config, sign_in),
            Preset::Qwen => qwen(config, sign_in, host),
        }
    }

    pub(super) fn apply(&self, place: &mut AgentSandbox, host: &Environment) {
        self.env.iter().for_each(|(name, value)| place.set(name, value));
        // Agents word the end of a limit in local time.
        place.set("TZ", "UTC");
        self.inherited.iter().for_each(|name| place.pass(host, name));
        self.inherited_secrets.iter().for_each(|name| place.pass_secret(host, name));
        self.inherited_paths.iter().for_each(|name| place.pass_path(host, name));
        place.read.extend(self.policy.map(Into::into));
    }
}

fn claude(config: &AgentConfig, sign_in: &SignIn, host: &Environment) -> Recipe {
    let mut env = vec![
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
        ("CLAUDE_CODE_MAX_RETRIES", "1".to_owned()),
        // A model that ends its turn to wait for a command would end the task, and kill the command.
        ("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".to_owned()),
        ("BASH_DEFAULT_TIMEOUT_MS", (SHELL_SECONDS * 1000).to_string()),
    ];
    let (switch, url_variable) = match sign_in.way {
        Way::Cloud(Cloud::Bedrock) => {
            (Some("CLAUDE_CODE_USE_BEDROCK"), "ANTHROPIC_BEDROCK_BASE_URL")
        }
        Way::Cloud(Cloud::Vertex) => (Some("CLAUDE_CODE_USE_VERTEX"), "ANTHROPIC_VERTEX_BASE_URL"),
        _ => (None, "ANTHROPIC_BASE_URL"),
    };
    env.extend(switch.map(|name| (name, "1".to_owned())));
    env.extend(sign_in.url.clone().map(|url| (url_variable, url)));
    env.extend(config.model.clone().map(|model| ("ANTHROPIC_MODEL", model)));
    // Custom headers often hold a gateway's key.
    let takes_headers = (sign_in.url.is_some() || switch.is_some())
        && !gateway::is_another(host, "ANTHROPIC_BASE_URL", sign_in.url.as_deref());
    Recipe {
        env,
        // Gateways and clouds have their own names for the models.
        inherited: &[
            "ANTHROPIC_BEDROCK_BASE_URL",
            "ANTHROPIC_DEFAULT_HAIKU_MODEL",
            "ANTHROPIC_DEFAULT_OPUS_MODEL",
            "ANTHROPIC_DEFAULT_SONNET_MODEL",
            "ANTHROPIC_VERTEX_BASE_URL",
            "CLAUDE_CODE_CERT_STORE",
            "CLAUDE_CODE_SKIP_BEDROCK_AUTH",
            "CLAUDE_CODE_SKIP_VERTEX_AUTH",
        ],
        inherited_secrets: if takes_headers {
            &["CLAUDE_CODE_CLIENT_KEY_PASSPHRASE", "ANTHROPIC_CUSTOM_HEADERS"]
        } else {
            &["CLAUDE_CODE_CLIENT_KEY_PASSPHRASE"]
        },
        inherited_paths: &["CLAUDE_CODE_CLIENT_CERT", "CLAUDE_CODE_CLIENT_KEY"],
        policy: Some("/etc/claude-code"),
        mode: Some("default"),
        ..Recipe::default()
    }
}

fn codex(config: &AgentConfig, sign_in: &SignIn) -> Recipe {
    // A JSON string is a TOML string too.
    let mut settings =
        config.model.iter().map(|it| format!("model = {}\n", json!(it))).collect::<String>();
    settings += "check_for_update_on_startup = false\nanalytics.enabled = false\n";
    match (sign_in.way, &sign_in.url) {
        (Way::Cloud(_), url) => {
            settings += "model_provider = \"amazon-bedrock\"\n";
            let line = |url| format!("model_providers.amazon-bedrock.base_url = {}\n", json!(url));
            settings.extend(url.iter().map(line));
        }
        (Way::Key, url) | (Way::Other, url @ Some(_)) => {
            let url = json!(url.as_deref().unwrap_or("https://api.openai.com/v1"));
            settings += &format!(
                "model_provider = \"ferry\"\n\
                 [model_providers.ferry]\n\
                 name = \"Ferry\"\n\
                 base_url = {url}\n\
                 wire_api = \"responses\"\n\
                 request_max_retries = 1\n\
                 stream_max_retries = 1\n"
            );
            if sign_in.way == Way::Key {
                settings += "env_key = \"CODEX_API_KEY\"\n";
            }
        }
        (_, Some(url)) => settings += &format!("openai_base_url = {}\n", json!(url)),
        (_, None) => {}
    }
    Recipe {
        env: vec![("NO_BROWSER", "1".to_owned())],
        policy: Some("/etc/codex"),
        settings: Some((".codex/config.toml", settings)),
        mode: Some("agent-full-access"),
        ..Recipe::default()
    }
}

fn gemini(config: &AgentConfig, sign_in: &SignIn) -> Recipe {
    const VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
    let names_vertex =
        config.env.contains_key(VERTEX) || config.pass_env.iter().any(|it| it == VERTEX);
    let (auth, url_variable) = match sign_in.way {
        Way::Cloud(_) => ("vertex-ai", "GOOGLE_VERTEX_BASE_URL"),
        Way::Other if names_vertex => ("vertex-ai", "GOOGLE_VERTEX_BASE_URL"),
        Way::Login => ("oauth-personal", "GOOGLE_GEMINI_BASE_URL"),
        _ => ("gemini-api-key", "GOOGLE_GEMINI_BASE_URL"),
    };
    let settings = json!({
        "security": {"auth": {"selectedType": auth}},
        "general": {"maxAttempts": 1, "enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        // Landlock offers no terminal.
        "tools": {"shell": {"enableInteractiveShell": false, "inactivityTimeout": SHELL_SECONDS}},
        // Its file tools keep to the crate unless told of the desk around it.
        "context": {"includeDirectories": [".."]},
    });
    let mut env = vec![("GEMINI_CLI_TRUST_WORKSPACE", "true".to_owned())];
    env.extend(sign_in.url.clone().map(|url| (url_variable, url)));
    Recipe {
        env,
        // A login works only with a licence, which belongs to a project.
        inherited: &["GOOGLE_CLOUD_PROJECT"],
        inherited_paths: &["GEMINI_CLI_SYSTEM_SETTINGS_PATH"],
        policy: Some("/etc/gemini-cli"),
        settings: Some((".gemini/settings.json", settings.to_string())),
        mode: Some("default"),
        dialect: Dialect { counts_thinking_apart: true, guesses_500: true },
        ..Recipe::default()
    }
}

fn opencode(config: &AgentConfig, sign_in: &SignIn) -> Result<Recipe> {
    let mut settings = json!({"autoupdate": false, "share": "disabled", "snapshot": false});
    match (&config.model, &sign_in.url) {
        (Some(model), Some(url)) => {
            let mut facts = json!({});
            if let Some(price) = config.price {
                // It counts only a task's last request, but adds up the cost of all.
                facts["cost"] = json!({
                    "input": price.input,
                    "output": price.output,
                    "cache_read": price.cached.unwrap_or(price.input),
                    "cache_write": price.cache_write.unwrap_or(price.input),
                });
            }
            settings["model"] = format!("ferry/{model}").into();
            settings["provider"] = json!({"ferry": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": url, "apiKey": "{env:OPENCODE_API_KEY}"},
                "models": {model: facts},
            }});
        }
        (Some(model), None) => settings["model"] = model.as_str().into(),
        // It would take its own vendor's model, and send the key and the code there.
        (None, url) if url.is_some() || config.cloud.is_some() => return Err(needs("model")),
        (None, _) => {}
    }
    let env = vec![
        ("OPENCODE_CONFIG_CONTENT", settings.to_string()),
        ("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", (SHELL_SECONDS * 1000).to_string()),
    ];
    Ok(Recipe { env, policy: Some("/etc/opencode"), ..Recipe::default() })
}

fn qwen(config: &AgentConfig, sign_in: &SignIn, host: &Environment) -> Result<Recipe> {
    let named = config.env.get("OPENAI_MODEL").map(String::as_str).or(host.var("OPENAI_MODEL"));
    let model = config.model.as_deref().or(named);
    // It takes a key only together with a model and a server, and otherwise calls the key bad.
    if sign_in.way == Way::Key {
        model.ok_or_else(|| needs("model"))?;
        sign_in.url.as_ref().ok_or_else(|| needs("url"))?;
    }
    let mut env = Vec::from_iter(model.map(|model| ("OPENAI_MODEL", model.to_owned())));
    env.extend(sign_in.url.clone().map(|url| ("OPENAI_BASE_URL", url)));
    let settings = json!({
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        // It allows no more than ten minutes.
        "tools": {"shell": {"enableInteractiveShell": false, "defaultTimeoutMs": 600_000}},
        "model": {"generationConfig": {"maxRetries": 0}},
    });
    Ok(Recipe {
        env,
        policy: Some("/etc/qwen-code"),
        settings: Some((".qwen/settings.json", settings.to_string())),
        mode: Some("default"),
        ..Recipe::default()
    })
}

fn needs(key: &str) -> Error {
    Error::usage(format!("the key `{key}` is missing"))
        .hint("set it in the agent's table, as your provider gives it")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_name_the_versions_that_are_tested() {
        let tested = include_str!("../../../../tests/agents/package.json");
        for package in Preset::ALL.map(package) {
            let (name, version) = package.rsplit_once('@').unwrap();
            assert!(tested.contains(&format!("\"{name}\": \"{version}\"")), "{package}");
        }
    }
}
