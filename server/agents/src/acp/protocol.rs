//! One turn of the Agent Client Protocol. No other module knows the protocol's types.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::SyncSender;
use std::thread;

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::schema::{
    CancelNotification, ContentBlock, ContentChunk, Implementation, InitializeRequest,
    LoadSessionRequest, NewSessionRequest, PermissionOptionKind, PromptRequest,
    RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate,
    SetSessionModeRequest, StopReason, Usage,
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
use crate::monitor::{Event, Tokens, died};
use crate::reply;

/// The longest line of the protocol; a longer one is dropped.
const MAX_LINE: u64 = 64 << 20;

/// One prompt, in a new or a reloaded session.
pub(super) struct Turn {
    pub(super) dir: PathBuf,
    pub(super) prompt: String,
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
        let connection = Client
            .v1()
            .on_receive_notification(
                async |notification: SessionNotification, _| {
                    let news = prompted.load(Ordering::Relaxed).then_some(notification.update);
                    self.send(news.and_then(|update| self.event(update)).unwrap_or(Event::Alive));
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
                    let session = self.open(&agent).await?;
                    prompted.store(true, Ordering::Relaxed);
                    let prompt =
                        PromptRequest::new(session.clone(), vec![self.prompt.clone().into()]);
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
        let ending = block_on(connection).map_err(|error| fault(&error)).and_then(|answer| {
            if let Some(usage) = &answer.usage {
                self.send(Event::UsedInAll(tokens(usage)));
            }
            ending(answer.stop_reason)
        });
        self.send(Event::Ended(ending));
    }

    async fn open(&self, agent: &ConnectionTo<Agent>) -> Result<SessionId, Error> {
        let can = agent.send_request(hello()).block_task().await?.agent_capabilities;
        self.send(Event::Alive);

        let mut session = self.memory.session().filter(|_| can.load_session).map(SessionId::new);
        if let Some(id) = session.clone() {
            let load = LoadSessionRequest::new(id, &self.dir);
            if let Err(error) = agent.send_request(load).block_task().await {
                if is_closed(&error) {
                    self.memory.forget();
                    return Err(error);
                }
                if fault(&error).kind != FaultKind::Crashed {
                    // The server is at fault, so the session is worth another try.
                    return Err(error);
                }
                self.send(Event::Did(format!("start afresh: {}", error.message)));
                session = None;
            }
        }
        let session = match session {
            Some(session) => session,
            None => {
                let new =
                    agent.send_request(NewSessionRequest::new(&self.dir)).block_task().await?;
                self.memory.start(new.session_id.to_string());
                new.session_id
            }
        };
        if let Some(mode) = self.mode.clone() {
            let request = SetSessionModeRequest::new(session.clone(), mode);
            agent.send_request(request).block_task().await?;
        }
        Ok(session)
    }

    fn event(&self, update: SessionUpdate) -> Option<Event> {
        match update {
            // Qwen Code counts each request on a message with no text.
            SessionUpdate::AgentMessageChunk(ContentChunk { meta: Some(meta), .. })
                if let Some(Ok(usage)) = meta.get("usage").map(Usage::deserialize) =>
            {
                Some(Event::Used(tokens(&usage)))
            }
            SessionUpdate::AgentMessageChunk(ContentChunk {
                content: ContentBlock::Text(text),
                ..
            }) => Some(Event::Said(text.text)),
            // Claude Code announces a call before it knows the arguments, and names it later.
            SessionUpdate::ToolCall(call) if call.raw_input == Some(json!({})) => None,
            SessionUpdate::ToolCall(call) => Some(Event::Did(call.title)),
            SessionUpdate::ToolCallUpdate(call) => call.fields.title.map(Event::Did),
            // Its `used` is the size of the context, not what was spent.
            SessionUpdate::UsageUpdate(usage) => {
                let cost = usage.cost.filter(|cost| cost.currency == "USD")?;
                Some(Event::Cost(self.memory.bill(cost.amount)))
            }
            _ => None,
        }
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

fn tokens(usage: &Usage) -> Tokens {
    // Agents differ on whether input includes the cache, but their totals agree.
    let (cached, output) = (usage.cached_read_tokens.unwrap_or(0), usage.output_tokens);
    let input = usage.total_tokens.saturating_sub(cached).saturating_sub(output);
    Tokens { input, cached, output }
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

fn fault(error: &Error) -> Fault {
    if is_closed(error) {
        return died();
    }
    let text = match &error.data {
        Some(data) => format!("{}: {data}", error.message),
        None => error.message.clone(),
    };
    let status = match error.code {
        ErrorCode::AUTH_REQUIRED => Some(401),
        // Gemini CLI passes on the HTTP status as the code.
        code => u16::try_from(code.value()).ok().or_else(|| leading_status(error)),
    };
    reply::server_fault(status, &text).unwrap_or_else(|| Fault::new(FaultKind::Crashed, text))
}
