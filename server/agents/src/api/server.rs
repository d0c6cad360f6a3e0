//! Requests to a model's server, and what comes back. Only this and `chat` know genai.

use std::error::Error as _;
use std::time::{Duration, SystemTime};

use ferry_model::config::{Api, Effort};
use ferry_model::task::{Fault, FaultKind};
use ferry_model::{Context, Error, Result};
use genai::adapter::AdapterKind;
use genai::chat::{
    CacheControl, ChatMessage, ChatOptions, ChatRequest, ChatResponse, ChatRole, ReasoningEffort,
    Tool, Usage,
};
use genai::resolver::{AuthData, Endpoint};
use genai::{Client, ModelIden, ServiceTarget, webc};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use reqwest::{NoProxy, Proxy, Url};
use serde_json::{Value, json};

use super::access::Access;
use super::tools;
use crate::Environment;
use crate::faults::Cause;
use crate::meter::Tokens;

/// How servers say that a conversation does not fit. They have no common code for it.
const TOO_LONG: [&str; 7] = [
    "context length",
    "context size",
    "context window",
    "context_length_exceeded",
    "request_too_large",
    "token count",
    "too long",
];
/// How they refuse thinking that another conversation or another account produced.
const STALE_THINKING: [&str; 3] = ["in `thinking` block", "encrypted content", "thought signature"];

/// A model, and the way to reach it.
pub(super) struct Server {
    client: Client,
    target: ServiceTarget,
    options: ChatOptions,
    /// It takes a key by which requests find the same cache.
    takes_cache_key: bool,
}

/// Why a request brought no reply.
pub(super) enum Refusal {
    /// The server answered, and charged for it, but a tool call in the reply cannot be read.
    BrokenCall {
        tokens: Tokens,
        cut_off: bool,
    },
    TooLong(Fault),
    StaleThinking(Fault),
    Other(Fault),
}

impl Server {
    pub(super) fn new(
        api: Api,
        model: &str,
        effort: Option<Effort>,
        access: &Access,
        host: &Environment,
    ) -> Result<Self> {
        let base = Url::parse(&format!("{}/", access.url.trim_end_matches('/'))).ok();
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
        let mut name = model.to_owned();
        let mut extra = json!({});
        if api != Api::Gemini && ReasoningEffort::from_model_name(model).0.is_some() {
            // genai would take the end of `qwen3-max` for an effort, and ask for `qwen3`.
            name.push('-');
            extra["model"] = model.into();
        }
        if api == Api::Openai && !model.starts_with("gpt-4") {
            // The server stores nothing, so the model's reasoning lasts only if it comes back here.
            extra["include"] = json!(["reasoning.encrypted_content"]);
        }
        let mut options = ChatOptions::default().with_capture_raw_body(true).with_extra_body(extra);
        options.reasoning_effort =
            effort.and_then(|it| ReasoningEffort::from_keyword(&it.to_string()));
        if access.is_bearer {
            options =
                options.with_extra_headers(("Authorization", format!("Bearer {}", access.key)));
        }
        let client = Client::builder().with_reqwest(http_client(&base, host)?).build();
        Ok(Self {
            client: client.cannot("set up the model's client")?,
            target: ServiceTarget {
                endpoint: Endpoint::from_owned(base.as_str()),
                auth: AuthData::from_single(access.key.as_str()),
                model: ModelIden::new(adapter, name),
            },
            options,
            // Some other servers refuse a field that they do not know.
            takes_cache_key: api == Api::Openai
                || (model.contains("gpt-") && !model.contains("-oss")),
        })
    }

    /// All that a request holds beside its messages. Signed thinking is valid only as long as this
    /// stays the same.
    pub(super) fn identity(&self) -> String {
        let tools = tools::ALL.iter().map(|tool| json!([tool.name, tool.purpose, tool.schema()]));
        json!([self.target.model.to_string(), tools::GUIDE, Vec::from_iter(tools)]).to_string()
    }

    /// Asks for the reply to `messages`. `cache_key` is the same for a whole conversation.
    pub(super) async fn send(
        &self,
        mut messages: Vec<ChatMessage>,
        cache_key: &str,
    ) -> Result<ChatResponse, Refusal> {
        if self.target.model.adapter_kind == AdapterKind::Anthropic {
            // The first mark is where the last request ended: the server looks only 20 blocks back
            // from a mark. The usual five minutes would not outlast the gates.
            let asked = messages.iter_mut().rev().filter(|it| it.role != ChatRole::Assistant);
            for message in asked.take(2) {
                message.options = Some(CacheControl::Ephemeral1h.into());
            }
        }
        let mut options = self.options.clone();
        // Without the key, genai turns caching off for OpenAI's newer models.
        options.prompt_cache_key = self.takes_cache_key.then(|| cache_key.to_owned());
        let tools = tools::ALL.iter().map(|tool| {
            Tool::new(tool.name).with_description(tool.purpose).with_schema(tool.schema())
        });
        let request = ChatRequest::new(messages).with_system(tools::GUIDE).with_tools(tools);
        let response = self.client.exec_chat(self.target.clone(), request, Some(&options)).await;
        response.map_err(|error| refusal(&error))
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
    let for_all = var("all_proxy").filter(|proxy| proxy.starts_with("http"));
    if let Some(proxy) = var(&format!("{}_proxy", base.scheme())).or(for_all) {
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

pub(super) fn tokens(usage: &Usage) -> Tokens {
    let count = |tokens: Option<i32>| u64::try_from(tokens.unwrap_or(0)).unwrap_or(0);
    let details = usage.prompt_tokens_details.clone().unwrap_or_default();
    let cached = count(details.cached_tokens);
    let all_written = count(details.cache_creation_tokens);
    let for_an_hour = count(details.cache_creation_details.and_then(|it| it.ephemeral_1h_tokens));
    let prompt = count(usage.prompt_tokens);
    Tokens {
        input: prompt.saturating_sub(cached + all_written),
        cached,
        written: all_written.saturating_sub(for_an_hour),
        written_for_an_hour: for_an_hour,
        // Some servers count thinking only in the total.
        output: count(usage.completion_tokens)
            .max(count(usage.total_tokens).saturating_sub(prompt)),
    }
}

fn refusal(error: &genai::Error) -> Refusal {
    let malformed = |text| Refusal::Other(Fault::new(FaultKind::Malformed, text));
    match error {
        genai::Error::WebModelCall { webc_error, .. } => match webc_error {
            webc::Error::ResponseFailedStatus { status, body, headers } => {
                let text = format!("HTTP {status}: {body}");
                let body = serde_json::from_str(body).unwrap_or_default();
                of_response(Some(status.as_u16()), &body, text, retry_after(headers))
            }
            webc::Error::Reqwest(error) => Refusal::Other(of_connection(error)),
            other => malformed(other.to_string()),
        },
        // The whole error would quote the whole conversation.
        genai::Error::ChatResponseGeneration { response_body: body, cause, .. } => {
            broken_call(body).unwrap_or_else(|| of_response(None, body, cause.clone(), None))
        }
        other => malformed(other.to_string()),
    }
}

/// What an error in a response means. Gateways send some with the status 200.
pub(super) fn of_response(
    status: Option<u16>,
    body: &Value,
    text: String,
    wait: Option<u64>,
) -> Refusal {
    let places = ["/error/details/0/reason", "/error/code", "/error/type", "/error/status"];
    let kinds: Vec<&str> = places.iter().filter_map(|it| body.pointer(it)?.as_str()).collect();
    let status = status.or_else(|| body.pointer("/error/code")?.as_u64()?.try_into().ok());
    let lower = text.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let malformed = Fault::new(FaultKind::Malformed, text.as_str());
    match Cause::of(&kinds, status, &text) {
        Some(Cause::Outage) => {
            let fault = Cause::Outage.fault(&text);
            Refusal::Other(Fault { retry_after: wait.or(fault.retry_after), ..fault })
        }
        Some(cause) => Refusal::Other(cause.fault(&text)),
        None if status == Some(413) || says(&TOO_LONG) => Refusal::TooLong(malformed),
        None if says(&STALE_THINKING) => Refusal::StaleThinking(malformed),
        None => Refusal::Other(malformed),
    }
}

/// A name that is not found or a refused connection can heal. A certificate cannot.
fn of_connection(error: &reqwest::Error) -> Fault {
    let causes = std::iter::successors(error.source(), |&cause| cause.source());
    let text = causes.fold(error.to_string(), |text, cause| format!("{text}: {cause}"));
    let cause = if error.is_builder() { Some(Cause::Key) } else { Cause::of(&[], None, &text) };
    cause.unwrap_or(Cause::Outage).fault(&text)
}

/// OpenAI's two formats hold a call's arguments as text, and genai refuses the whole reply if that
/// is no JSON.
fn broken_call(body: &Value) -> Option<Refusal> {
    let is_responses = body["output"].as_array().is_some_and(|items| !items.is_empty());
    let (sent, details, written) = match body.pointer("/choices/0/message/tool_calls") {
        Some(_) => ("prompt_tokens", "prompt_tokens_details", "completion_tokens"),
        None if is_responses => ("input_tokens", "input_tokens_details", "output_tokens"),
        None => return None,
    };
    let usage = &body["usage"];
    let usage = json!({
        "prompt_tokens": usage[sent],
        "prompt_tokens_details": usage[details],
        "completion_tokens": usage[written],
        "total_tokens": usage["total_tokens"],
    });
    let cut_off = body["choices"][0]["finish_reason"] == "length" || body["status"] == "incomplete";
    let tokens = tokens(&serde_json::from_value(usage).unwrap_or_default());
    Some(Refusal::BrokenCall { tokens, cut_off })
}

fn retry_after(headers: &HeaderMap) -> Option<u64> {
    let value = headers.get(RETRY_AFTER)?.to_str().ok()?;
    value.parse().ok().or_else(|| {
        let wait = httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now());
        Some(wait.map_or(0, |wait| wait.as_secs() + 1))
    })
}
