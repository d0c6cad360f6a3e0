//! Telling the editor things, from any thread and without ever waiting for it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use ferry_engine::Observer;
use ferry_engine::observe::Progress;
use ferry_model::{Error, Result};
use futures::future::BoxFuture;
use tokio::runtime::Handle;
use tokio::sync::{mpsc, watch};
use tower::ServiceExt;
use tower_lsp::lsp_types::notification::{self, Notification};
use tower_lsp::lsp_types::request::{self, Request};
use tower_lsp::lsp_types::{self as lsp, MessageType, WorkDoneProgress};
use tower_lsp::{Client, jsonrpc};

use crate::capabilities::Capabilities;
use crate::errors::with_hint;
use crate::ext;
use crate::to_proto;

/// The title of every progress bar.
const PROGRESS_TITLE: &str = "Ferry";

/// The editor at the other end.
pub(crate) struct Editor {
    pub capabilities: Capabilities,
    client: Client,
    runtime: Handle,
    /// Notifications, which leave in the order in which they were made.
    outbox: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    next_progress_token: AtomicU64,
}

/// A progress bar in the editor. It ends when this is dropped.
pub(crate) struct ProgressBar(watch::Sender<Option<Progress>>);

/// Shows the engine's progress in the editor. The bar appears with the first report.
pub(crate) struct ProgressObserver<'a> {
    editor: &'a Editor,
    bar: OnceLock<ProgressBar>,
}

impl Editor {
    /// Must be called on the runtime.
    pub(crate) fn new(client: Client, capabilities: Capabilities) -> Self {
        let (outbox, mut queued) = mpsc::unbounded_channel::<BoxFuture<'static, ()>>();
        tokio::spawn(async move {
            while let Some(send) = queued.recv().await {
                send.await;
            }
        });
        Self {
            capabilities,
            client,
            runtime: Handle::current(),
            outbox,
            next_progress_token: AtomicU64::new(0),
        }
    }

    pub(crate) fn notify<N: Notification<Params: Send> + 'static>(&self, params: N::Params) {
        let client = self.client.clone();
        self.enqueue(async move { client.send_notification::<N>(params).await });
    }

    /// Sends one of Ferry's own notifications. `params` is called only if the editor wants them.
    pub(crate) fn notify_ext<N: ext::Notification>(&self, params: impl FnOnce() -> N::Params) {
        if !self.capabilities.notifications {
            return;
        }
        let message =
            jsonrpc::Request::build(N::METHOD).params(to_proto::value(&params())).finish();
        let client = self.client.clone();
        self.enqueue(async move {
            // Sending fails only once the editor has gone.
            let _ = client.oneshot(message).await;
        });
    }

    pub(crate) fn show_info(&self, message: impl Into<String>) {
        self.show_message(MessageType::INFO, message.into());
    }

    pub(crate) fn show_warning(&self, message: impl Into<String>) {
        self.show_message(MessageType::WARNING, message.into());
    }

    pub(crate) fn show_error(&self, error: &Error) {
        self.show_message(MessageType::ERROR, with_hint(error));
    }

    /// Opens a file. An editor that cannot be asked to is told the file's name.
    pub(crate) fn open(&self, view: &ext::View) -> Result<()> {
        let path = &view.path.0;
        if !self.capabilities.show_document {
            self.show_info(format!("open {}:{}", path.display(), view.line + 1));
            return Ok(());
        }
        let mut params = lsp::ShowDocumentParams {
            uri: to_proto::uri(path)?,
            external: None,
            take_focus: Some(true),
            selection: None,
        };
        if view.external {
            params.external = Some(true);
        } else {
            params.selection = Some(to_proto::lines(view.line..view.line));
        }
        self.request::<request::ShowDocument>(params);
        Ok(())
    }

    /// Has the editor ask again for its lenses and hints.
    pub(crate) fn refresh(&self) {
        if self.capabilities.refresh_lenses {
            self.request::<request::CodeLensRefresh>(());
        }
        if self.capabilities.refresh_hints {
            self.request::<request::InlayHintRefreshRequest>(());
        }
    }

    pub(crate) fn progress_bar(&self) -> ProgressBar {
        let (sender, updates) = watch::channel(None);
        if self.capabilities.progress {
            let number = self.next_progress_token.fetch_add(1, Ordering::Relaxed);
            let token = lsp::NumberOrString::String(format!("ferry/{number}"));
            self.runtime.spawn(report_progress(self.client.clone(), token, updates));
        }
        ProgressBar(sender)
    }

    fn show_message(&self, typ: MessageType, message: String) {
        self.notify::<notification::ShowMessage>(lsp::ShowMessageParams { typ, message });
    }

    fn enqueue(&self, send: impl Future<Output = ()> + Send + 'static) {
        // The outbox closes only once the server is exiting, when there is nobody left to tell.
        let _ = self.outbox.send(Box::pin(send));
    }

    /// tower-lsp panics on an answer that nobody waits for, so each request has a task of its own,
    /// which no cancellation drops.
    fn request<R: Request<Params: Send, Result: Send> + 'static>(&self, params: R::Params) {
        let client = self.client.clone();
        self.runtime.spawn(async move { client.send_request::<R>(params).await });
    }
}

impl ProgressBar {
    pub(crate) fn show(&self, progress: &Progress) {
        self.0.send_if_modified(|shown| {
            let has_changed = shown.as_ref() != Some(progress);
            *shown = Some(progress.clone());
            has_changed
        });
    }
}

impl<'a> ProgressObserver<'a> {
    pub(crate) fn new(editor: &'a Editor) -> Self {
        Self { editor, bar: OnceLock::new() }
    }
}

impl Observer for ProgressObserver<'_> {
    fn progress(&self, progress: &Progress) {
        self.bar.get_or_init(|| self.editor.progress_bar()).show(progress);
    }

    fn warning(&self, warning: &Error) {
        let params =
            lsp::LogMessageParams { typ: MessageType::WARNING, message: with_hint(warning) };
        self.editor.notify::<notification::LogMessage>(params);
    }
}

/// Keeps one progress bar up to date until the sender of `updates` is dropped.
async fn report_progress(
    client: Client,
    token: lsp::ProgressToken,
    mut updates: watch::Receiver<Option<Progress>>,
) {
    let create = lsp::WorkDoneProgressCreateParams { token: token.clone() };
    if client.send_request::<request::WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let send = |value| {
        let value = lsp::ProgressParamsValue::WorkDone(value);
        let params = lsp::ProgressParams { token: token.clone(), value };
        client.send_notification::<notification::Progress>(params)
    };
    let title = PROGRESS_TITLE.to_owned();
    send(WorkDoneProgress::Begin(lsp::WorkDoneProgressBegin { title, ..Default::default() })).await;
    while updates.changed().await.is_ok() {
        let Some(Progress { step, done, total, .. }) = updates.borrow_and_update().clone() else {
            continue;
        };
        let percentage = (100 * done).checked_div(total).map(|percent| percent.min(100) as u32);
        let report =
            lsp::WorkDoneProgressReport { message: Some(step), percentage, cancellable: None };
        send(WorkDoneProgress::Report(report)).await;
    }
    send(WorkDoneProgress::End(lsp::WorkDoneProgressEnd::default())).await;
}
