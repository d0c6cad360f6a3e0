//! Telling the editor things, from any thread and without ever waiting for it.

use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use ferry_engine::observe::Progress;
use ferry_model::{Error, Result};
use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{self, Notification};
use tower_lsp::lsp_types::request::{self, Request};
use tower_lsp::lsp_types::{self as lsp, MessageType, WorkDoneProgress};

use crate::capabilities::Capabilities;
use crate::to_proto;

/// The editor at the other end.
pub(crate) struct Editor {
    pub can: Capabilities,
    client: Client,
    runtime: Handle,
    /// Notifications, which leave in the order in which they were made.
    outbox: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    meters: AtomicU64,
}

/// A progress bar in the editor. It ends when this is dropped.
pub(crate) struct Meter(watch::Sender<Option<Progress>>);

impl Editor {
    /// Must be called on the runtime.
    pub(crate) fn new(client: Client, can: Capabilities) -> Self {
        let (outbox, mut letters) = mpsc::unbounded_channel::<BoxFuture<'static, ()>>();
        tokio::spawn(async move {
            while let Some(letter) = letters.recv().await {
                letter.await;
            }
        });
        Self { can, client, runtime: Handle::current(), outbox, meters: AtomicU64::new(0) }
    }

    pub(crate) fn notify<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        // Nobody reads the outbox once the server is on its way out.
        let _ =
            self.outbox.send(Box::pin(async move { client.send_notification::<N>(params).await }));
    }

    pub(crate) fn say(&self, message: impl Into<String>) {
        self.show_message(MessageType::INFO, message.into());
    }

    pub(crate) fn warn(&self, message: impl Into<String>) {
        self.show_message(MessageType::WARNING, message.into());
    }

    pub(crate) fn complain(&self, error: &Error) {
        self.show_message(MessageType::ERROR, to_proto::message(error));
    }

    pub(crate) fn log(&self, error: &Error) {
        let params =
            lsp::LogMessageParams { typ: MessageType::WARNING, message: to_proto::message(error) };
        self.notify::<notification::LogMessage>(params);
    }

    /// Opens a file at `line`, or without one in the program that the system has for it.
    pub(crate) fn open(&self, path: &Path, line: Option<usize>) -> Result<()> {
        if !self.can.show_document {
            self.say(format!("open {}:{}", path.display(), line.unwrap_or(0) + 1));
            return Ok(());
        }
        self.ask::<request::ShowDocument>(lsp::ShowDocumentParams {
            uri: to_proto::uri(path)?,
            external: line.is_none().then_some(true),
            take_focus: Some(true),
            selection: line.map(|line| to_proto::lines(line..line)),
        });
        Ok(())
    }

    /// Has the editor ask again for its lenses and hints.
    pub(crate) fn refresh(&self) {
        if self.can.refresh_lenses {
            self.ask::<request::CodeLensRefresh>(());
        }
        if self.can.refresh_hints {
            self.ask::<request::InlayHintRefreshRequest>(());
        }
    }

    pub(crate) fn meter(&self, title: &str) -> Meter {
        let (meter, readings) = watch::channel(None);
        if self.can.progress {
            let token = format!("ferry/{}", self.meters.fetch_add(1, Ordering::Relaxed));
            let token = lsp::NumberOrString::String(token);
            self.runtime.spawn(report(self.client.clone(), token, title.to_owned(), readings));
        }
        Meter(meter)
    }

    fn show_message(&self, typ: MessageType, message: String) {
        self.notify::<notification::ShowMessage>(lsp::ShowMessageParams { typ, message });
    }

    /// tower-lsp panics on an answer that nobody waits for, so each request has a task of its own,
    /// which no cancellation drops.
    fn ask<R: Request<Params: Send, Result: Send> + 'static>(&self, params: R::Params) {
        let client = self.client.clone();
        self.runtime.spawn(async move { client.send_request::<R>(params).await });
    }
}

impl Meter {
    pub(crate) fn show(&self, progress: &Progress) {
        self.0.send_if_modified(|shown| shown.replace(progress.clone()).as_ref() != Some(progress));
    }
}

async fn report(
    client: Client,
    token: lsp::ProgressToken,
    title: String,
    mut readings: watch::Receiver<Option<Progress>>,
) {
    let create = lsp::WorkDoneProgressCreateParams { token: token.clone() };
    if client.send_request::<request::WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let send = |value| {
        let value = lsp::ProgressParamsValue::WorkDone(value);
        client.send_notification::<notification::Progress>(lsp::ProgressParams {
            token: token.clone(),
            value,
        })
    };
    send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin { title, ..Default::default() })).await;
    while readings.changed().await.is_ok() {
        let Some(Progress { step, done, total }) = readings.borrow_and_update().clone() else {
            continue;
        };
        let percentage = (100 * done).checked_div(total).map(|percent| percent.min(100) as u32);
        let report =
            lsp::WorkDoneProgressReport { message: Some(step), percentage, cancellable: None };
        send(WorkDoneProgress::Report(report)).await;
    }
    send(WorkDoneProgress::End(lsp::WorkDoneProgressEnd::default())).await;
}
