//! One call of a tool, in a process of its own.
//!
//! Killing that process stops any build or case at once, since no sandbox outlives its Ferry, and is
//! as safe as any other kill. The call comes as a line of JSON, and [`Message`]s go back.

use std::io::{self, Write};
use std::path::Path;
use std::process::Stdio;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferry_engine::observe::Progress;
use ferry_engine::{Host, Observer};
use ferry_model::{Context, Error, Result};
use rmcp::RoleServer;
use rmcp::model::{CallToolRequestParams, JsonObject, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::process::Command;

/// The longest silence towards a client that asked for progress. Some give up after a minute.
const HEARTBEAT: Duration = Duration::from_secs(5);

/// The shortest time between two reports on the same step.
const PACE: Duration = Duration::from_millis(500);

/// A tool's text, or that of its error.
type Answer = Result<String, String>;

#[derive(Serialize, Deserialize)]
enum Message {
    Progress(String),
    Answer(Answer),
}

/// In the server: has a new process do the call, and passes its progress on until it answers or the
/// client cancels.
pub(super) async fn make(
    root: &Path,
    host: &Host,
    request: CallToolRequestParams,
    context: &RequestContext<RoleServer>,
) -> Result<Answer> {
    // This path holds even if an upgrade has replaced the file.
    let mut command = Command::new("/proc/self/exe");
    command.arg0("ferry").arg("-C").arg(root).args(["mcp", "--call"]).envs(&host.vars);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut child = command.spawn().cannot("start the call")?;
    let mut stdin = child.stdin.take().expect("stdin is piped");
    let mut lines = BufReader::new(child.stdout.take().expect("stdout is piped")).lines();
    let call = serde_json::json!([request.name, request.arguments.unwrap_or_default()]);
    stdin.write_all(format!("{call}\n").as_bytes()).await.cannot("start the call")?;

    let mut step = "starting".to_owned();
    // The protocol wants a number that only grows, and the steps' lengths are not known ahead.
    let mut reports = 0.0;
    loop {
        let line = tokio::select! {
            () = context.ct.cancelled() => {
                child.kill().await.cannot("stop the call")?;
                return Ok(Err("the call was cancelled".to_owned()));
            }
            line = tokio::time::timeout(HEARTBEAT, lines.next_line()) => line,
        };
        if let Ok(line) = line {
            let line = line.cannot("follow the call")?;
            let line = line.ok_or_else(|| Error::system("the call ended without an answer"))?;
            match serde_json::from_str(&line).cannot("follow the call")? {
                Message::Progress(news) => step = news,
                Message::Answer(answer) => {
                    child.wait().await.cannot("end the call")?;
                    return Ok(answer);
                }
            }
        }
        if let Some(token) = context.meta.get_progress_token() {
            reports += 1.0;
            let report = ProgressNotificationParam::new(token, reports).with_message(&step);
            // This fails only once the client has cancelled or left.
            context.peer.notify_progress(report).await.ok();
        }
    }
}

/// In the call's process: reads the call, and does it with `work`.
pub(super) fn answer(
    work: impl FnOnce(&str, JsonObject, &dyn Observer) -> Result<String>,
) -> Result<()> {
    let mut line = String::new();
    io::stdin().read_line(&mut line).cannot("read the call")?;
    let (name, arguments): (String, JsonObject) =
        serde_json::from_str(&line).cannot("read the call")?;
    // The input closes when the server ends, however that happens.
    std::thread::spawn(|| {
        io::copy(&mut io::stdin(), &mut io::sink()).ok();
        std::process::exit(0);
    });
    let answer = work(&name, arguments, &Reporter::default()).map_err(|error| match &error.hint {
        Some(hint) => format!("error: {error}\nhint: {hint}"),
        None => format!("error: {error}"),
    });
    send(&Message::Answer(answer)).cannot("answer the call")
}

/// Holds the step that was last reported, and when.
#[derive(Default)]
struct Reporter(Mutex<Option<(String, Instant)>>);

impl Observer for Reporter {
    fn progress(&self, Progress { step, done, total }: &Progress) {
        let mut last = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if last.as_ref().is_some_and(|(told, at)| told == step && at.elapsed() < PACE) {
            return;
        }
        *last = Some((step.clone(), Instant::now()));
        let text = if *total == 0 { step.clone() } else { format!("{step}: {done} of {total}") };
        send(&Message::Progress(text)).ok();
    }
}

fn send(message: &Message) -> io::Result<()> {
    writeln!(io::stdout(), "{}", serde_json::to_string(message)?)
}
