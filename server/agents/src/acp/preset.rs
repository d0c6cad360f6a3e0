//! What it takes to run each known agent unattended.
//!
//! Left alone, these agents retry a rate limit in silence for minutes, so each is told to give up
//! early: Ferry does the waiting, where it can be seen and stopped.

use ferry_model::config::{AgentConfig, Preset};
use serde_json::json;

/// How to start one agent.
#[derive(Default)]
pub(super) struct Recipe {
    pub(super) command: Vec<String>,
    /// The npm package, at the version that the tests use.
    pub(super) package: &'static str,
    /// The variables that can hold its key, the usual one first. With none, it needs no key.
    pub(super) keys: &'static [&'static str],
    /// Where it keeps a login, in the home folder.
    pub(super) login: &'static str,
    /// The variable that names its server, which goes wherever the key goes.
    pub(super) url_variable: Option<&'static str>,
    pub(super) env: Vec<(&'static str, String)>,
    /// A settings file in its home.
    pub(super) settings: Option<(&'static str, String)>,
    /// The mode in which it neither asks a model for permission nor nests a sandbox.
    pub(super) mode: Option<&'static str>,
}

impl Recipe {
    /// `has_key` is false when the agent goes by a login file.
    pub(super) fn of(preset: Preset, config: &AgentConfig, has_key: bool) -> Self {
        match preset {
            Preset::Claude => claude(config),
            Preset::Codex => codex(config, has_key),
            Preset::Gemini => gemini(config, has_key),
            Preset::Opencode => opencode(config),
            Preset::Qwen => qwen(config),
        }
    }
}

fn claude(config: &AgentConfig) -> Recipe {
    let mut env = vec![
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1".to_owned()),
        ("CLAUDE_CODE_MAX_RETRIES", "1".to_owned()),
        // `ferry check` can take longer than the shell tool's usual two minutes.
        ("BASH_DEFAULT_TIMEOUT_MS", "600000".to_owned()),
    ];
    env.extend(config.model.clone().map(|model| ("ANTHROPIC_MODEL", model)));
    Recipe {
        command: words("claude-agent-acp"),
        package: "@agentclientprotocol/claude-agent-acp@0.101.0",
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        login: ".claude/.credentials.json",
        url_variable: Some("ANTHROPIC_BASE_URL"),
        env,
        mode: Some("default"),
        ..Recipe::default()
    }
}

fn codex(config: &AgentConfig, has_key: bool) -> Recipe {
    // A JSON string is a TOML string too.
    let mut settings =
        config.model.iter().map(|it| format!("model = {}\n", json!(it))).collect::<String>();
    settings += "check_for_update_on_startup = false\nanalytics.enabled = false\n";
    if has_key {
        let url = json!(config.url.as_deref().unwrap_or("https://api.openai.com/v1"));
        settings += &format!(
            "model_provider = \"ferry\"\n\
             [model_providers.ferry]\n\
             name = \"Ferry\"\n\
             base_url = {url}\n\
             env_key = \"CODEX_API_KEY\"\n\
             wire_api = \"responses\"\n\
             request_max_retries = 1\n\
             stream_max_retries = 1\n"
        );
    }
    Recipe {
        command: words("codex-acp"),
        package: "@agentclientprotocol/codex-acp@2.13.0",
        keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        login: ".codex/auth.json",
        env: vec![("NO_BROWSER", "1".to_owned())],
        settings: Some((".codex/config.toml", settings)),
        mode: Some("agent-full-access"),
        ..Recipe::default()
    }
}

fn gemini(config: &AgentConfig, has_key: bool) -> Recipe {
    let mut command = words("gemini --acp");
    command.extend(config.model.iter().flat_map(|model| ["-m".to_owned(), model.clone()]));
    let auth = if has_key { "gemini-api-key" } else { "oauth-personal" };
    let settings = json!({
        "security": {"auth": {"selectedType": auth}},
        "general": {"maxAttempts": 1, "enableAutoUpdate": false, "enableAutoUpdateNotification": false},
        "privacy": {"usageStatisticsEnabled": false},
        // Landlock offers no terminal, and `ferry check` can be silent for minutes.
        "tools": {"shell": {"enableInteractiveShell": false, "inactivityTimeout": 600}},
        // Its file tools keep to the crate unless told of the desk around it.
        "context": {"includeDirectories": [".."]},
    });
    Recipe {
        command,
        package: "@google/gemini-cli@0.72.0",
        keys: &["GEMINI_API_KEY"],
        login: ".gemini/oauth_creds.json",
        url_variable: Some("GOOGLE_GEMINI_BASE_URL"),
        env: vec![("GEMINI_CLI_TRUST_WORKSPACE", "true".to_owned())],
        settings: Some((".gemini/settings.json", settings.to_string())),
        mode: Some("default"),
    }
}

fn opencode(config: &AgentConfig) -> Recipe {
    let mut settings = json!({"autoupdate": false, "share": "disabled", "snapshot": false});
    match (&config.model, &config.url) {
        (Some(model), Some(url)) => {
            settings["model"] = format!("ferry/{model}").into();
            settings["provider"] = json!({"ferry": {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": url, "apiKey": "{env:OPENCODE_API_KEY}"},
                "models": {model: {}},
            }});
        }
        (Some(model), None) => settings["model"] = model.as_str().into(),
        (None, _) => {}
    }
    Recipe {
        command: words("opencode acp"),
        package: "opencode-ai@1.19.5",
        keys: &["OPENCODE_API_KEY"],
        login: ".local/share/opencode/auth.json",
        env: vec![("OPENCODE_CONFIG_CONTENT", settings.to_string())],
        ..Recipe::default()
    }
}

fn qwen(config: &AgentConfig) -> Recipe {
    let settings = json!({
        "general": {"enableAutoUpdate": false},
        "privacy": {"usageStatisticsEnabled": false},
        "tools": {"shell": {"enableInteractiveShell": false}},
        "model": {"generationConfig": {"maxRetries": 0}},
    });
    Recipe {
        command: words("qwen --acp"),
        package: "@qwen-code/qwen-code@0.24.4",
        keys: &["OPENAI_API_KEY"],
        login: ".qwen/oauth_creds.json",
        url_variable: Some("OPENAI_BASE_URL"),
        env: config.model.clone().map(|model| ("OPENAI_MODEL", model)).into_iter().collect(),
        settings: Some((".qwen/settings.json", settings.to_string())),
        mode: Some("default"),
    }
}

fn words(command: &str) -> Vec<String> {
    command.split(' ').map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hints_name_the_versions_that_are_tested() {
        let tested = include_str!("../../../../tests/agents/package.json");
        for preset in Preset::ALL {
            let package = Recipe::of(preset, &AgentConfig::default(), true).package;
            let (name, version) = package.rsplit_once('@').unwrap();
            assert!(tested.contains(&format!("\"{name}\": \"{version}\"")), "{package}");
        }
    }
}
