//! A conversation with a model's server. No other module knows genai.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use ferry_model::config::Api;
use ferry_model::task::{Fault, FaultKind};
use ferry_model::{Context, Digest, Error, Result};
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatRequest, ChatResponse, ChatRole, Tool, ToolResponse, Usage,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{NoProxy, Proxy, Url};
use serde_json::Value;

use super::tools;
use crate::monitor::Tokens;
use crate::{Environment, Job, files, reply};

/// Code takes a little more than this, so the estimate errs towards sending less.
const BYTES_PER_TOKEN: usize = 3;

/// A model, and the way to reach it.
pub(super) struct Server {
    client: Client,
    target: ServiceTarget,
}

impl Server {
    pub(super) fn new(
        api: Api,
        url: &str,
        model: &str,
        key: &str,
        host: &Environment,
    ) -> Result<Self> {
        let base = Url::parse(&format!("{}/", url.trim_end_matches('/'))).ok();
        let base =
            base.filter(|url| matches!(url.scheme(), "http" | "https")).ok_or_else(|| {
                Error::usage("`url` is not a web address")
                    .hint("give the server's base URL, such as \"http://localhost:8080/v1\"")
            })?;
        let adapter = match api {
            Api::Anthropic => AdapterKind::Anthropic,
            Api::Openai => AdapterKind::OpenAIResp,
            Api::Gemini => AdapterKind::Gemini,
            Api::OpenaiCompatible => AdapterKind::OpenAI,
        };
        let client = Client::builder().with_reqwest(http_client(&base, host)?).build();
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(base.as_str()),
            auth: AuthData::from_single(key),
            model: ModelIden::new(adapter, model),
        };
        Ok(Self { client: client.cannot("set up the model's client")?, target })
    }
}

fn http_client(base: &Url, host: &Environment) -> Result<reqwest::Client> {
    // It fails only if a provider is installed already.
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but builds far faster")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        // A redirect would carry the key to another host.
        .redirect(reqwest::redirect::Policy::none())
        .connect_timeout(Duration::from_secs(30))
        // Each task has a runtime of its own, which a pooled connection would not survive.
        .pool_max_idle_per_host(0)
        .no_proxy();
    let var = |name: &str| host.var(&name.to_uppercase()).or_else(|| host.var(name));
    if let Some(proxy) = var(&format!("{}_proxy", base.scheme())) {
        let direct = format!("localhost,127.0.0.1,::1,{}", var("no_proxy").unwrap_or_default());
        let proxy = Proxy::all(proxy).cannot("use the proxy")?;
        builder = builder.proxy(proxy.no_proxy(NoProxy::from_string(&direct)));
    }
    if base.scheme() == "http" {
        // A local server then works on a machine that has no certificates.
        builder = builder.tls_certs_only([]);
    }
    builder.build().cannot("set up HTTPS").map_err(|it| it.hint("install `ca-certificates`"))
}

/// What a model said in one step.
pub(super) struct Answer {
    pub(super) text: String,
    /// Each tool's name and arguments.
    pub(super) calls: Vec<(String, Value)>,
    pub(super) tokens: Tokens,
    pub(super) cut_off: bool,
    message: ChatMessage,
}

/// The conversation of one agent, which is kept in its home.
pub(super) struct Chat<'a> {
    server: &'a Server,
    messages: Vec<ChatMessage>,
    max_bytes: usize,
    home: PathBuf,
    file: String,
}

impl<'a> Chat<'a> {
    /// Takes up the conversation with the job's prompt. `context` is its limit in tokens.
    pub(super) fn resume(server: &'a Server, job: &Job, context: u32) -> Self {
        // One model's signed thoughts are refused by another.
        let owner = Digest::of(format!("{} {}", job.task.agent, server.target.model));
        let file = format!(".ferry-chat-{}", owner.short());
        let kept = files::read_json(&job.home.join(&file), 64 << 20).filter(|_| !job.task.fresh);
        let mut messages: Vec<ChatMessage> = kept.unwrap_or_default();
        messages.pop_if(|unanswered| unanswered.role == ChatRole::User);
        messages.push(ChatMessage::user(job.prompt.as_str()));
        let max_bytes = context as usize * BYTES_PER_TOKEN;
        let chat = Self { server, messages, max_bytes, home: job.home.clone(), file };
        chat.save();
        chat
    }

    /// Asks the model for its next step.
    pub(super) async fn ask(&mut self) -> Result<Answer, Fault> {
        if self.bytes() > self.max_bytes {
            // Shrinking voids the server's cache, so it is done seldom and by much.
            self.shrink_to(self.max_bytes / 2);
        }
        loop {
            match self.send().await {
                Ok(response) => return Ok(answer(response)),
                Err(error) => {
                    let fault = fault(&error);
                    if !(is_too_long(&fault) && self.shrink_to(self.bytes() / 2)) {
                        return Err(fault);
                    }
                }
            }
        }
    }

    /// Adds a step, with one result for each of its calls.
    pub(super) fn record(&mut self, answer: Answer, results: Vec<String>) {
        let calls = answer.message.content.tool_calls().into_iter().zip(results);
        let results: Vec<_> =
            calls.map(|(call, it)| ToolResponse::from_tool_call(call, it)).collect();
        if results.is_empty() && answer.text.trim().is_empty() {
            // Servers refuse a conversation that holds an empty message.
            return;
        }
        self.messages.push(answer.message);
        if !results.is_empty() {
            self.messages.push(ChatMessage::from(results));
        }
        self.save();
    }

    async fn send(&self) -> Result<ChatResponse, Box<genai::Error>> {
        let Server { client, target } = self.server;
        let mut messages = self.messages.clone();
        if target.model.adapter_kind == AdapterKind::Anthropic
            && let Some(last) = messages.last_mut()
        {
            // The other servers cache without being asked.
            last.options = Some(CacheControl::Ephemeral.into());
        }
        let tools = tools::ALL.iter().map(|tool| {
            Tool::new(tool.name).with_description(tool.purpose).with_schema(tool.schema())
        });
        let request = ChatRequest::new(messages).with_system(tools::GUIDE).with_tools(tools);
        client.exec_chat(target.clone(), request, None).await.map_err(Box::new)
    }

    /// Forgets earlier tasks and then this one's oldest steps, but never its prompt or its last
    /// step. Returns whether anything went.
    fn shrink_to(&mut self, bytes: usize) -> bool {
        let before = self.messages.len();
        let prompt = self.messages.iter().rposition(|message| message.role == ChatRole::User);
        self.messages.drain(..prompt.unwrap_or(0));
        while self.bytes() > bytes && self.messages.len() > 3 {
            // A call and its results go together.
            self.messages.drain(1..3);
        }
        self.messages.len() < before
    }

    fn bytes(&self) -> usize {
        self.messages.iter().map(ChatMessage::size).sum()
    }

    /// Losing the file only costs a fresh conversation, so failing to write it is no error.
    fn save(&self) {
        let json = serde_json::to_vec(&self.messages).unwrap_or_default();
        let _ = files::write_under(&self.home, &self.file, &json);
    }
}

fn answer(response: ChatResponse) -> Answer {
    let calls = response.content.tool_calls().into_iter();
    let calls = calls.map(|call| (call.fn_name.clone(), call.fn_arguments.clone())).collect();
    let text = response.content.texts().join("\n");
    Answer {
        calls,
        tokens: tokens(&response.usage),
        cut_off: response.stop_reason.as_ref().is_some_and(|reason| reason.is_max_tokens()),
        message: response
            .into_assistant_message_for_tool_use()
            .unwrap_or_else(|| ChatMessage::assistant(text.as_str())),
        text,
    }
}

fn tokens(usage: &Usage) -> Tokens {
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or(0)).unwrap_or(0);
    let cached = count(usage.prompt_tokens_details.as_ref().and_then(|it| it.cached_tokens));
    let input = count(usage.prompt_tokens).saturating_sub(cached);
    Tokens { input, cached, output: count(usage.completion_tokens) }
}

fn fault(error: &genai::Error) -> Fault {
    let malformed = |text| Fault::new(FaultKind::Malformed, text);
    match error {
        genai::Error::WebModelCall { webc_error, .. } => match webc_error {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                let text = format!("HTTP {status}: {body}");
                match reply::server_fault(Some(status.as_u16()), &text) {
                    Some(it) => {
                        Fault { retry_after: retry_after(headers).or(it.retry_after), ..it }
                    }
                    None => malformed(text),
                }
            }
            webc::Error::Reqwest(error) => {
                let causes =
                    std::iter::successors(Some(error as &dyn std::error::Error), |it| it.source());
                let causes: Vec<_> = causes.map(ToString::to_string).collect();
                Fault::new(FaultKind::Unavailable, causes.join(": "))
            }
            other => malformed(other.to_string()),
        },
        // The whole error would quote the whole conversation.
        genai::Error::ChatResponseGeneration { cause, .. } => malformed(cause.clone()),
        other => malformed(other.to_string()),
    }
}

fn is_too_long(fault: &Fault) -> bool {
    let phrases = ["context length", "context size", "context window", "too long", "token count"];
    fault.kind == FaultKind::Malformed && phrases.iter().any(|it| fault.message.contains(it))
}

fn retry_after(headers: &HeaderMap) -> Option<u64> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().ok().or_else(|| {
        let wait = httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now());
        Some(wait.map_or(0, |wait| wait.as_secs() + 1))
    })
}
