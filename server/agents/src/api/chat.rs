//! The built-in agent's conversation.
//!
//! It only grows, since any change voids the server's cache and the model's signed thinking. When it
//! is too long, the model sums it up, and a new one starts from the prompt and that summary.

use std::path::PathBuf;

use ferry_model::Digest;
use ferry_model::task::{Fault, FaultKind};
use ferry_model::text::clip;
use genai::chat::{
    ChatMessage, ChatResponse, ChatRole, ContentPart, MessageContent, StopReason, ToolResponse,
};
use serde_json::Value;

use super::server::{self, Refusal, Server};
use crate::meter::Tokens;
use crate::{Job, files, interruption};

/// Code takes a little more than this, so the estimate errs towards sending less.
const BYTES_PER_TOKEN: usize = 3;

const SUM_UP: &str = "This conversation is about to be replaced by your summary of it. Call no \
    tool. Write what you will need to go on: what you have done and decided, what you learned \
    about the C and the crate, what failed and why, and what comes next. Your current task will \
    be given again, and the files stay as they are.";

/// What a model said in one step.
pub(super) struct Answer {
    pub(super) text: String,
    /// Each tool's name and arguments. There are none if the answer has a flaw.
    pub(super) calls: Vec<(String, Value)>,
    pub(super) flaw: Option<Flaw>,
    /// What to send back as the model's own words, if it gave any that can be.
    message: Option<ChatMessage>,
}

/// Why an answer cannot be acted on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flaw {
    CutOff,
    BrokenCall,
    Refused,
}

/// The conversation of one agent, which is kept in its home.
pub(super) struct Chat<'a> {
    server: &'a Server,
    /// Is told of every request's tokens.
    count: &'a dyn Fn(Tokens),
    prompt: &'a str,
    messages: Vec<ChatMessage>,
    max_bytes: usize,
    home: PathBuf,
    file: String,
    cache_key: String,
}

impl<'a> Chat<'a> {
    /// Takes up the conversation with the job's prompt. `context` is its limit in tokens.
    pub(super) fn resume(
        server: &'a Server,
        job: &'a Job,
        context: u32,
        count: &'a dyn Fn(Tokens),
    ) -> Self {
        let owner = Digest::of(format!("{} {}", job.task.agent, server.identity()));
        let file = format!(".ferry-chat-{}", owner.short());
        let kept = files::read_json(&job.home.join(&file), 64 << 20).filter(|_| !job.task.fresh);
        let mut messages: Vec<ChatMessage> = kept.unwrap_or_default();
        // A prompt that got no answer is replaced, unless it has a summary as its second part.
        messages.pop_if(|last| last.role == ChatRole::User && last.content.len() == 1);
        let reminder = interruption::reminder(job).filter(|_| !messages.is_empty());
        let mut chat = Self {
            server,
            count,
            prompt: &job.prompt,
            messages,
            max_bytes: context as usize * BYTES_PER_TOKEN,
            home: job.home.clone(),
            cache_key: format!(
                "ferry-{}",
                Digest::of(job.home.join(&file).to_string_lossy().as_bytes()).short()
            ),
            file,
        };
        chat.tell(reminder.as_deref().unwrap_or(&job.prompt));
        chat
    }

    /// Adds words of Ferry's own.
    pub(super) fn tell(&mut self, text: &str) {
        if self.messages.last().is_some_and(|last| last.role != ChatRole::Assistant) {
            // Some servers insist that the two sides take turns.
            self.messages.push(ChatMessage::assistant("[No reply.]"));
        }
        self.messages.push(ChatMessage::user(text));
        self.save();
    }

    /// Asks the model for its next step.
    pub(super) async fn ask(&mut self) -> Result<Answer, Fault> {
        // A prompt that is too long by itself must not cost a summary at every step.
        if self.messages.iter().map(ChatMessage::size).sum::<usize>() > self.max_bytes
            && self.steps() > 1
        {
            self.start_over().await?;
        }
        loop {
            match self.send(self.messages.clone()).await {
                Ok(answer) => return Ok(answer),
                Err(Refusal::TooLong(_) | Refusal::StaleThinking(_)) if self.steps() > 0 => {
                    self.start_over().await?;
                }
                Err(Refusal::TooLong(it) | Refusal::StaleThinking(it) | Refusal::Other(it)) => {
                    return Err(it);
                }
                Err(Refusal::BrokenCall { tokens, cut_off }) => {
                    (self.count)(tokens);
                    let flaw = Some(if cut_off { Flaw::CutOff } else { Flaw::BrokenCall });
                    return Ok(Answer {
                        text: String::new(),
                        calls: Vec::new(),
                        flaw,
                        message: None,
                    });
                }
            }
        }
    }

    /// Adds a step, with one result for each of its calls.
    pub(super) fn record(&mut self, answer: Answer, results: Vec<String>) {
        let Some(message) = answer.message else { return };
        let calls = message.content.tool_calls().into_iter().zip(results);
        let results: Vec<_> =
            calls.map(|(call, it)| ToolResponse::from_tool_call(call, it)).collect();
        self.messages.push(message);
        if !results.is_empty() {
            self.messages.push(ChatMessage::from(results));
        }
        self.save();
    }

    async fn send(&self, messages: Vec<ChatMessage>) -> Result<Answer, Refusal> {
        let response = self.server.send(messages, &self.cache_key).await?;
        (self.count)(server::tokens(&response.usage));
        match &response.captured_raw_body {
            Some(body) if body["error"].is_object() => {
                Err(server::of_response(None, body, body["error"].to_string(), None))
            }
            _ => Ok(answer(response)),
        }
    }

    /// Replaces the conversation with one message: the prompt, a summary, and the last step.
    async fn start_over(&mut self) -> Result<(), Fault> {
        let last_step = self.messages.iter().rposition(|it| it.role == ChatRole::Assistant);
        // What comes before the last step has been sent once, so it fits, and is in the cache.
        let (earlier, latest) = self.messages.split_at(last_step.unwrap_or(0));
        let mut request = earlier.to_vec();
        request.extend([ChatMessage::assistant("[No reply.]"), ChatMessage::user(SUM_UP)]);
        let summary = match self.send(request).await {
            Ok(answer) if answer.calls.is_empty() => answer.text,
            Err(Refusal::Other(fault)) if fault.kind != FaultKind::Malformed => return Err(fault),
            Err(Refusal::BrokenCall { tokens, .. }) => {
                (self.count)(tokens);
                String::new()
            }
            _ => String::new(),
        };
        let room = self.max_bytes / 4;
        let summary = match summary.trim() {
            "" => self.transcript(earlier, 200),
            summary => summary.to_owned(),
        };
        let notes = format!(
            "## Your notes\n\nThe conversation grew too long, and began again. Some of these \
             notes may be about an earlier task.\n\n{}\n\n## What happened after the notes\n\n{}",
            last_bytes(&summary, room),
            last_bytes(&self.transcript(latest, room / 2), room),
        );
        let parts = [self.prompt.to_owned(), notes].map(ContentPart::Text);
        self.messages = vec![ChatMessage::user(MessageContent::from_parts(parts))];
        self.save();
        Ok(())
    }

    /// The messages as plain text without the prompt, with each part cut to `limit` characters.
    fn transcript(&self, messages: &[ChatMessage], limit: usize) -> String {
        let mut lines = Vec::new();
        for message in messages {
            let speaker = if message.role == ChatRole::Assistant { "You" } else { "Ferry" };
            for part in message.content.parts() {
                let line = match part {
                    ContentPart::Text(text) if text != self.prompt => {
                        format!("{speaker} said: {text}")
                    }
                    ContentPart::ToolCall(call) => {
                        format!("You called {} with {}", call.fn_name, call.fn_arguments)
                    }
                    ContentPart::ToolResponse(result) => format!("Result: {}", result.content),
                    _ => continue,
                };
                lines.push(clip(&line, limit));
            }
        }
        lines.join("\n")
    }

    fn steps(&self) -> usize {
        self.messages.iter().filter(|message| message.role == ChatRole::Assistant).count()
    }

    /// Losing the file only costs a fresh conversation, so failing to write it is no error.
    fn save(&self) {
        let json = serde_json::to_vec(&self.messages).unwrap_or_default();
        let _ = files::write_under(&self.home, &self.file, &json);
    }
}

fn last_bytes(text: &str, limit: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(limit))..]
}

fn answer(response: ChatResponse) -> Answer {
    let text = response.content.texts().join("\n");
    let flaw = match &response.stop_reason {
        Some(StopReason::MaxTokens(_)) => Some(Flaw::CutOff),
        Some(StopReason::ContentFilter(_)) => Some(Flaw::Refused),
        Some(reason) if reason.raw() == "MALFORMED_FUNCTION_CALL" => Some(Flaw::BrokenCall),
        _ => None,
    };
    // A call that was cut off may lack half of a file, and still parse.
    let calls = response.content.tool_calls().into_iter().filter(|_| flaw.is_none());
    let calls: Vec<_> = calls.map(|it| (it.fn_name.clone(), it.fn_arguments.clone())).collect();
    let message = if !calls.is_empty() {
        response.into_assistant_message_for_tool_use()
    } else if text.trim().is_empty() {
        // Servers refuse a conversation that holds an empty message.
        None
    } else if flaw.is_some() {
        Some(ChatMessage::assistant(text.as_str()))
    } else {
        // The thinking stays, since a server may refuse later thinking if some is left out.
        Some(ChatMessage::assistant(response.content))
    };
    Answer { text, calls, flaw, message }
}
