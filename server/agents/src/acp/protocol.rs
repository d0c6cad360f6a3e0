//! One turn of the Agent Client Protocol. No other module knows the protocol's types.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, ContentChunk, Implementation, InitializeRequest,
    LoadSessionRequest, Meta, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate,
    SetSessionModeRequest, StopReason, ToolCallStatus, Usage, UsageUpdate,
};
use agent_client_protocol::v1::{ConnectionTo, Responder};
use agent_client_protocol::{
    Agent, Client, Error, ErrorCode, Lines, UntypedMessage, is_connection_terminated,
    is_incoming_transport_closed, on_receive_notification, on_receive_request,
};
use ferry_model::task::{Fault, FaultKind};
use futures::channel::{mpsc, oneshot};
use futures::executor::block_on;
use futures::future::{Either, select};
use futures::{Sink, SinkExt, Stream};
use serde::Deserialize;
use serde_json::json;

use super::memory::Memory;
use super::preset::Dialect;
use crate::faults::Cause;
use crate::meter::{Reading, Tokens};
use crate::monitor::{Event, died};
use crate::reset;

/// The longest line of the protocol; a longer one is dropped.
const MAX_LINE: u64 = 64 << 20;
/// Claude Code's tools that need a process after the turn, a person, or a folder beside the crate.
const UNFIT_TOOLS: [&str; 6] =
    ["CronCreate", "EnterPlanMode", "EnterWorktree", "Monitor", "ScheduleWakeup", "Workflow"];

/// One prompt, in a new or a reloaded session.
pub(super) struct Turn {
    pub(super) dir: PathBuf,
    pub(super) prompt: String,
    /// What to say in its place if the session can be loaded.
    pub(super) reminder: Option<String>,
    pub(super) dollars_left: Option<f64>,
    pub(super) dialect: Dialect,
    pub(super) mode: Option<String>,
    pub(super) memory: Memory,
    pub(super) events: SyncSender<Event>,
}

impl Turn {
    /// Talks to the agent until it answers, dies, or the sender of `cancel` is dropped.
    pub(super) fn take(
        self,
        stdin: impl Write + Send + 'static,
        stdout: impl Read + Send + 'static,
        cancel: oneshot::Receiver<()>,
    ) {
        // Loading a session repeats its whole history, which is not news.
        let prompted = AtomicBool::new(false);
        // When the limit that has been reached ends, in seconds since 1970.
        let resets_at = AtomicU64::new(0);
        let connection = Client
            .v1()
            .on_receive_notification(
                async |notification: SessionNotification, _| {
                    self.send(Event::Alive);
                    if prompted.load(Ordering::Relaxed) {
                        self.pass_on(notification.update, &resets_at);
                    }
                    Ok(())
                },
                on_receive_notification!(),
            )
            .on_receive_request(
                async |request: RequestPermissionRequest, responder, _| {
                    let title = request.tool_call.fields.title.clone();
                    self.send(title.map_or(Event::Alive, Event::Did));
                    responder.respond(allow(&request))
                },
                on_receive_request!(),
            )
            // Left to the library, a request that names a session would wait for a handler.
            .on_receive_request(
                async |_: UntypedMessage, responder: Responder, _| {
                    responder.respond_with_error(Error::method_not_found())
                },
                on_receive_request!(),
            )
            .connect_with(
                Lines::new(outgoing(stdin), lines(stdout)),
                async |agent: ConnectionTo<Agent>| {
                    let (session, prompt) = self.open(&agent).await?;
                    prompted.store(true, Ordering::Relaxed);
                    let prompt = PromptRequest::new(session.clone(), vec![prompt.into()]);
                    let answer = Box::pin(agent.send_request(prompt).block_task());
                    match select(answer, cancel).await {
                        Either::Left((answer, _)) => answer,
                        Either::Right((_, answer)) => {
                            agent.send_notification(CancelNotification::new(session))?;
                            answer.await
                        }
                    }
                },
            );
        let mut ending =
            block_on(connection).map_err(|error| fault(&error, self.dialect)).and_then(|answer| {
                if let Some(usage) = &answer.usage {
                    self.used(Reading::UsedInAll(self.tokens(usage)));
                }
                ending(answer.stop_reason)
            });
        if let Err(fault) = &mut ending
            && fault.kind == FaultKind::Unavailable
        {
            let stated = reset::seconds_until(resets_at.load(Ordering::Relaxed));
            fault.retry_after = stated.or(fault.retry_after);
        }
        self.send(Event::Ended(ending));
    }

    /// The session, and what to say in it.
    async fn open(&self, agent: &ConnectionTo<Agent>) -> Result<(SessionId, String), Error> {
        let can = agent.send_request(hello()).block_task().await?.agent_capabilities;
        self.send(Event::Alive);

        let mut session = self.memory.session().filter(|_| can.load_session).map(SessionId::new);
        if let Some(id) = session.clone() {
            let load = LoadSessionRequest::new(id, &self.dir).meta(self.options());
            if let Err(error) = agent.send_request(load).block_task().await {
                if is_closed(&error) {
                    self.memory.forget();
                    return Err(error);
                }
                if fault(&error, self.dialect).kind != FaultKind::Crashed {
                    // The server is at fault, so the session is worth another try.
                    return Err(error);
                }
                self.send(Event::Did(format!("start afresh: {}", error.message)));
                session = None;
            }
        }
        let reminder = self.reminder.as_ref().filter(|_| session.is_some());
        let prompt = reminder.unwrap_or(&self.prompt).clone();
        let session = match session {
            Some(session) => session,
            None => {
                let request = NewSessionRequest::new(&self.dir).meta(self.options());
                let new = agent.send_request(request).block_task().await?;
                self.memory.start(new.session_id.to_string());
                new.session_id
            }
        };
        if let Some(mode) = self.mode.clone() {
            let request = SetSessionModeRequest::new(session.clone(), mode);
            agent.send_request(request).block_task().await?;
        }
        Ok((session, prompt))
    }

    /// Settings that only Claude Code reads.
    fn options(&self) -> Meta {
        // A suggestion for the user's next prompt is a paid request over the whole conversation.
        let mut options = json!({ "disallowedTools": UNFIT_TOOLS, "promptSuggestions": false });
        if let Some(dollars) = self.dollars_left.filter(|dollars| *dollars > 0.0) {
            // It tells its cost only when a turn ends, so it has to keep to the limit itself.
            options["maxBudgetUsd"] = dollars.into();
        }
        Meta::from_iter([("claudeCode".to_owned(), json!({ "options": options }))])
    }

    fn pass_on(&self, update: SessionUpdate, resets_at: &AtomicU64) {
        match update {
            // Qwen Code counts each request on a message with no text.
            SessionUpdate::AgentMessageChunk(ContentChunk { meta: Some(meta), .. })
                if let Some(Ok(usage)) = meta.get("usage").map(Usage::deserialize) =>
            {
                self.used(Reading::Used(self.tokens(&usage)));
            }
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(text),
                ..
            }) => self.send(Event::Said(text.text)),
            // Claude Code announces a call before it knows the arguments, and names it later.
            SessionUpdate::ToolCall(call) if call.raw_input == Some(json!({})) => {}
            SessionUpdate::ToolCall(call) => self.tool(Some(call.title), Some(call.status)),
            SessionUpdate::ToolCallUpdate(call) => self.tool(call.fields.title, call.fields.status),
            SessionUpdate::UsageUpdate(usage) => {
                if let Some(time) = limit_in(&usage) {
                    resets_at.store(time, Ordering::Relaxed);
                }
                self.used(Reading::Context(usage.used));
                if let Some(cost) = usage.cost.filter(|cost| cost.currency == "USD") {
                    self.used(Reading::Cost(self.memory.bill(cost.amount)));
                }
            }
            _ => {}
        }
    }

    fn tool(&self, title: Option<String>, status: Option<ToolCallStatus>) {
        if let Some(title) = title {
            self.send(Event::Did(title));
        }
        if matches!(status, Some(ToolCallStatus::Completed | ToolCallStatus::Failed)) {
            self.used(Reading::ToolEnded);
        }
    }

    /// Agents differ on whether input includes the cache, so it is worked out from the total.
    fn tokens(&self, usage: &Usage) -> Tokens {
        let sum = |parts: &[u64]| parts.iter().copied().fold(0, u64::saturating_add);
        let cached = usage.cached_read_tokens.unwrap_or(0);
        let written = usage.cached_write_tokens.unwrap_or(0);
        let thinking = usage.thought_tokens.unwrap_or(0);
        let mut total = usage.total_tokens;
        let mut output = usage.output_tokens;
        let without_cache = sum(&[usage.input_tokens, output, thinking]);
        if self.dialect.counts_thinking_apart {
            total = sum(&[total, thinking]);
        }
        // Codex's output includes the thinking, and then the parts exceed the total.
        if total == without_cache || total == sum(&[without_cache, cached, written]) {
            output = sum(&[output, thinking]);
        }
        let input = total.saturating_sub(sum(&[cached, written, output]));
        Tokens { input, cached, written, written_for_an_hour: 0, output }
    }

    fn used(&self, reading: Reading) {
        self.send(Event::Used(reading));
    }

    fn send(&self, event: Event) {
        // Nobody listens any more after a stop.
        let _ = self.events.send(event);
    }
}

/// Only shakes hands, which opens no session and asks no model. Gives the agent's name and version,
/// if it tells them.
pub(super) fn greet(
    stdin: impl Write + Send + 'static,
    stdout: impl Read + Send + 'static,
) -> Result<Option<String>, String> {
    let connection = Client.v1().connect_with(
        Lines::new(outgoing(stdin), lines(stdout)),
        async |agent: ConnectionTo<Agent>| agent.send_request(hello()).block_task().await,
    );
    match block_on(connection) {
        Ok(answer) => Ok(answer.agent_info.map(|it| format!("{} {}", it.name, it.version))),
        Err(error) if is_closed(&error) => Err("its process ended".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

/// The default capabilities offer neither files nor a terminal: the agent uses its own, inside the
/// sandbox.
fn hello() -> InitializeRequest {
    InitializeRequest::new(ProtocolVersion::V1)
        .client_info(Implementation::new("ferry", env!("CARGO_PKG_VERSION")))
}

fn outgoing(stdin: impl Write + Send + 'static) -> impl Sink<String, Error = io::Error> + Send {
    futures::sink::unfold(stdin, async |mut stdin, line: String| {
        stdin.write_all((line + "\n").as_bytes()).map(|()| stdin)
    })
}

/// The lines of `stdout` that can be messages; banners and stray logging are left out.
fn lines(stdout: impl Read + Send + 'static) -> impl Stream<Item = io::Result<String>> {
    let (mut sender, receiver) = mpsc::channel(16);
    thread::spawn(move || {
        let mut stdout = BufReader::new(stdout);
        let mut line = Vec::new();
        while let Ok(1..) = stdout.by_ref().take(MAX_LINE).read_until(b'\n', &mut line) {
            let text = String::from_utf8_lossy(&line).trim().to_owned();
            if text.starts_with('{') && block_on(sender.send(Ok(text))).is_err() {
                break;
            }
            line.clear();
        }
    });
    receiver
}

/// The sandbox decides what an agent can do, so it may try anything.
fn allow(request: &RequestPermissionRequest) -> RequestPermissionResponse {
    let option = [PermissionOptionKind::AllowOnce, PermissionOptionKind::AllowAlways]
        .iter()
        .find_map(|kind| request.options.iter().find(|option| option.kind == *kind));
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}

/// When Claude Code's subscription can be used again, or 0 if it can be now.
fn limit_in(usage: &UsageUpdate) -> Option<u64> {
    let limit = usage.meta.as_ref()?.get("_claude/rateLimit")?;
    Some(limit["resetsAt"].as_u64().filter(|_| limit["status"] == "rejected").unwrap_or(0))
}

fn ending(reason: StopReason) -> Result<(), Fault> {
    let why = match reason {
        StopReason::EndTurn => return Ok(()),
        StopReason::MaxTokens => "the reply was cut off at the output limit",
        StopReason::MaxTurnRequests => "the agent reached its limit of steps",
        StopReason::Refusal => "the model refused",
        _ => "the agent broke off its turn",
    };
    Err(Fault::new(FaultKind::Malformed, why))
}

fn is_closed(error: &Error) -> bool {
    is_incoming_transport_closed(error) || is_connection_terminated(error)
}

/// Qwen Code starts an error's details with the HTTP status.
fn leading_status(error: &Error) -> Option<u16> {
    error.data.as_ref()?.get("details")?.as_str()?.split(' ').next()?.parse().ok()
}

fn fault(error: &Error, dialect: Dialect) -> Fault {
    if is_closed(error) {
        return died();
    }
    let text = match &error.data {
        Some(data) => format!("{}: {data}", error.message),
        None => error.message.clone(),
    };
    let status = match error.code {
        ErrorCode::AUTH_REQUIRED => Some(401),
        code if code.value() == 500 && dialect.guesses_500 => None,
        // Gemini CLI passes on the HTTP status as the code.
        code => u16::try_from(code.value()).ok().or_else(|| leading_status(error)),
    };
    let field = |name: &str| error.data.as_ref()?.get(name)?.as_str();
    let kinds: Vec<&str> = ["errorKind", "codexErrorInfo"].into_iter().filter_map(field).collect();
    match Cause::of(&kinds, status, &text) {
        Some(cause) => cause.fault(&text),
        None => Fault::new(FaultKind::Crashed, text),
    }
}
