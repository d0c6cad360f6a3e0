//! The `[agents.NAME]` tables.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{InsidePath, Time};

/// An agent of your own. One of `preset`, `command`, `api` and `replay` says what it is; a table
/// named after a preset changes that preset.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AgentConfig {
    /// The known agent to start from.
    pub preset: Option<Preset>,
    /// A program that speaks the Agent Client Protocol on stdio, and its arguments. With a preset,
    /// it replaces the preset's command.
    pub command: Vec<String>,
    /// Use Ferry's own agent, talking to a server in this format.
    pub api: Option<Api>,
    /// Play this tape, a file in the project.
    pub replay: Option<InsidePath>,
    /// The model, for a preset or an `api`.
    pub model: Option<String>,
    /// The server's base URL, for a preset or an `api`, if it is not the vendor's own.
    pub url: Option<String>,
    /// The name of the environment variable that holds the key, if it is not the usual one.
    pub key_env: Option<String>,
    /// The cloud that serves a preset's model. The agent gets your credentials for that cloud.
    pub cloud: Option<Cloud>,
    /// How hard an `api` agent's model thinks, if not as its server decides.
    pub effort: Option<Effort>,
    /// Variables to set for the agent. Keep keys out of this file: use `pass_env`.
    pub env: BTreeMap<String, String>,
    /// Variables that the agent inherits from Ferry. Their values are kept out of logs.
    pub pass_env: Vec<String>,
    /// Further files and folders that the agent may read. `~/` is your home folder.
    pub read: Vec<String>,
    /// Files to copy from your home folder to the agent's, such as ".codex/auth.json". A preset's
    /// login is copied without the token that renews it.
    pub login: Vec<InsidePath>,
    /// The session mode to select, by the agent's own name for it.
    pub mode: Option<String>,
    /// A command that runs the agent in your own container, in place of Ferry's sandbox. The
    /// agent's command is appended to it.
    pub wrapper: Vec<String>,
    /// How long the agent may be silent before it counts as hung.
    pub silence: Time,
    /// What tokens cost, for an agent that reports no money.
    pub price: Option<Price>,
    /// How many tokens of conversation an `api` agent may send at once.
    pub context: u32,
}

impl Default for AgentConfig {
    fn default() -> Self {
        Self {
            preset: None,
            command: Vec::new(),
            api: None,
            replay: None,
            model: None,
            url: None,
            key_env: None,
            cloud: None,
            effort: None,
            env: BTreeMap::new(),
            pass_env: Vec::new(),
            read: Vec::new(),
            login: Vec::new(),
            mode: None,
            wrapper: Vec::new(),
            silence: Time::seconds(15 * 60),
            price: None,
            context: 120_000,
        }
    }
}

/// A coding agent that Ferry knows how to start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Claude Code.
    Claude,
    /// Codex.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// opencode.
    Opencode,
    /// Qwen Code.
    Qwen,
}

impl Preset {
    /// Every preset.
    pub const ALL: [Self; 5] =
        [Self::Claude, Self::Codex, Self::Gemini, Self::Opencode, Self::Qwen];
}

/// The format that a model's server speaks.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    Openai,
    /// Google's Gemini API.
    Gemini,
    /// Chat Completions, as llama.cpp, Ollama, vLLM and most gateways serve it.
    OpenaiCompatible,
}

/// A cloud that serves other vendors' models.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Cloud {
    /// Amazon Bedrock.
    Bedrock,
    /// Google's Vertex AI.
    Vertex,
}

/// How hard a model thinks. Not every model knows every step.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Effort {
    /// Little.
    Low,
    /// Somewhat.
    Medium,
    /// Much.
    High,
    /// More than that.
    Xhigh,
    /// As much as it can.
    Max,
}

crate::text::display_as_in_json!(Preset, Api, Cloud, Effort);

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens sent.
    pub input: f64,
    /// For tokens written, thinking included.
    pub output: f64,
    /// For tokens read from the server's cache. Without it they cost as much as `input`.
    pub cached: Option<f64>,
    /// For tokens that the server says it wrote to its cache. Without it they cost 1.25 times
    /// `input`, or twice `input` if they are kept for an hour.
    pub cache_write: Option<f64>,
}
