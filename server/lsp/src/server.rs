//! The protocol's methods. A notification is applied before its first await, since handlers that
//! await finish in any order. A request reads its document there too, and goes on in another thread.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use ferry_engine::Host;
use ferry_engine::view::{Place, Text};
use futures::future::BoxFuture;
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::{GotoImplementationParams, GotoImplementationResponse};
use tower_lsp::lsp_types::{self as lsp, Url};
use tower_lsp::{Client, ClientSocket, LanguageServer, LspService, LspServiceBuilder};

use crate::capabilities::Capabilities;
use crate::document::Document;
use crate::editor::Editor;
use crate::execute::execute;
use crate::ext;
use crate::ext_requests;
use crate::follow;
use crate::from_proto;
use crate::job_queue::Job;
use crate::jobs;
use crate::requests::AnnotatedDocument;
use crate::session::Session;
use crate::settings::Settings;
use crate::sync::lock;
use crate::to_proto;

pub(crate) struct Backend {
    host: Host,
    client: Client,
    session: OnceLock<Arc<Session>>,
    /// The channel that wakes the follower. It is made with the session at `initialize`, and waits
    /// here because the follower may send nothing before `initialized`.
    wake: Mutex<Option<mpsc::Receiver<()>>>,
    was_shut_down: Arc<AtomicBool>,
}

/// The standard methods, and Ferry's own requests.
pub(crate) fn service(host: Host) -> (LspService<Backend>, ClientSocket) {
    let mut builder = LspService::build(|client| Backend::new(host, client));
    builder = route::<ext::StatusRequest>(builder, ext_requests::status);
    builder = route::<ext::ProposalRequest>(builder, ext_requests::proposal);
    builder = route::<ext::HunksRequest>(builder, ext_requests::hunks);
    builder = route::<ext::CounterpartsRequest>(builder, ext_requests::counterparts);
    builder = route::<ext::CoverageRequest>(builder, ext_requests::coverage);
    builder = route::<ext::CasesRequest>(builder, ext_requests::cases);
    builder = route::<ext::ActivityRequest>(builder, ext_requests::activity);
    builder = route::<ext::AgentsRequest>(builder, ext_requests::agents);
    builder = route::<ext::EventsRequest>(builder, ext_requests::events);
    builder.finish()
}

fn route<R: ext::Request>(
    builder: LspServiceBuilder<Backend>,
    handler: fn(&Session, R::Params) -> ferry_model::Result<R::Result>,
) -> LspServiceBuilder<Backend> {
    builder.custom_method(R::METHOD, move |backend: &Backend, params: R::Params| {
        backend.answer(move |session| handler(session, params))
    })
}

impl Backend {
    fn new(host: Host, client: Client) -> Self {
        Self {
            host,
            client,
            session: OnceLock::new(),
            wake: Mutex::default(),
            was_shut_down: Arc::default(),
        }
    }

    /// Tells, at any later time, whether the editor has asked for a shutdown.
    pub(crate) fn was_shut_down(&self) -> impl Fn() -> bool + use<> {
        let flag = Arc::clone(&self.was_shut_down);
        move || flag.load(Ordering::Relaxed)
    }

    /// Does `work` in another thread, where a panic ends only this request.
    fn answer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Session>) -> ferry_model::Result<T> + Send + 'static,
    ) -> BoxFuture<'static, Result<T>> {
        let session = self.session.get().cloned();
        Box::pin(async move {
            let session = session.ok_or_else(Error::invalid_request)?;
            match tokio::task::spawn_blocking(move || work(&session)).await {
                Ok(result) => result.map_err(to_proto::error),
                Err(panic) => {
                    Err(Error { message: panic.to_string().into(), ..Error::internal_error() })
                }
            }
        })
    }

    /// Answers from the document as it is now. One that is in no project has nothing to show.
    async fn read<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(AnnotatedDocument<'_>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(path) = from_proto::path(uri) else { return Ok(None) };
        let document = self.session.get().and_then(|session| session.documents.get(&path));
        self.answer(move |session| {
            Ok(AnnotatedDocument::new(session, path, document).and_then(work))
        })
        .await
    }

    /// Applies a notification to the session, and has the follower look at the result.
    fn change(&self, change: impl FnOnce(&Arc<Session>)) {
        if let Some(session) = self.session.get() {
            change(session);
            session.wake_follower();
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let settings = Settings::parse(params.initialization_options.unwrap_or_default());
        let settings = settings.map_err(to_proto::error)?;
        let capabilities = Capabilities::resolve(&params.capabilities, settings.notifications);
        let editor = Editor::new(self.client.clone(), capabilities);
        let (wake_sender, wake_receiver) = mpsc::channel();
        let session = Session::new(self.host.clone(), editor, settings, wake_sender);
        let mut folders = folder_paths(&params.workspace_folders.unwrap_or_default());
        folders.extend(params.root_uri.as_ref().and_then(from_proto::path));
        session.change_folders(folders, &[]);
        *lock(&self.wake) = Some(wake_receiver);
        self.session.set(Arc::new(session)).map_err(|_| Error::invalid_request())?;
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(lsp::ServerInfo { name: "ferry".to_owned(), version });
        Ok(lsp::InitializeResult { capabilities: capabilities.of_server(), server_info })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.change(|session| {
            if let Some(wake) = lock(&self.wake).take() {
                follow::spawn(session, wake);
            }
        });
    }

    async fn shutdown(&self) -> Result<()> {
        self.was_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        let Some(path) = from_proto::path(&uri) else { return };
        let document = Document::new(uri, path, version, Text::new(text));
        self.change(|session| session.documents.insert(document));
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        let Some(path) = from_proto::path(&uri) else { return };
        self.change(|session| {
            let Some(old) = session.documents.get(&path) else { return };
            let mut text = old.text().clone();
            for change in params.content_changes {
                text = from_proto::edited(&text, change, session.editor.capabilities.encoding);
            }
            session.documents.insert(Document::new(uri, path, version, text));
        });
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        let Some(path) = from_proto::path(&params.text_document.uri) else { return };
        self.change(|session| {
            if let Some(document) = session.documents.get(&path) {
                document.mark_saved();
            }
        });
        let follow_up = self.answer(move |session| {
            let (migration, place) = session.locate(&path)?;
            let snapshot = migration.shown()?;
            let job = match place {
                Place::Rust(_) if snapshot.state.landed.is_some() => Job::Recheck,
                Place::Plan if !snapshot.state.levels.is_empty() => Job::Replan,
                _ => return Ok(()),
            };
            jobs::submit(session, &migration, job);
            Ok(())
        });
        // This fails for a file that is in no project, which needs no follow-up.
        follow_up.await.ok();
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        let Some(path) = from_proto::path(&params.text_document.uri) else { return };
        self.change(|session| session.documents.remove(&path));
    }

    async fn did_change_configuration(&self, mut params: lsp::DidChangeConfigurationParams) {
        let Some(settings) = params.settings.get_mut("ferry") else { return };
        self.change(|session| match Settings::parse(settings.take()) {
            Ok(settings) => session.set_settings(settings),
            Err(error) => session.editor.show_error(&error),
        });
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let added = folder_paths(&params.event.added);
        let removed = folder_paths(&params.event.removed);
        self.change(|session| session.change_folders(added, &removed));
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        self.read(&params.text_document.uri, |file| Some(file.lenses())).await
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        let lsp::CodeActionParams { text_document, range, context, .. } = params;
        self.read(&text_document.uri, move |file| Some(file.actions(range, context.only))).await
    }

    async fn inlay_hint(
        &self,
        params: lsp::InlayHintParams,
    ) -> Result<Option<Vec<lsp::InlayHint>>> {
        self.read(&params.text_document.uri, move |file| Some(file.hints(params.range))).await
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        let at = params.text_document_position_params;
        self.read(&at.text_document.uri, move |file| file.hover(at.position)).await
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> Result<Option<lsp::CompletionResponse>> {
        let at = params.text_document_position;
        self.read(&at.text_document.uri, move |file| file.completions(at.position)).await
    }

    async fn goto_implementation(
        &self,
        params: GotoImplementationParams,
    ) -> Result<Option<GotoImplementationResponse>> {
        let at = params.text_document_position_params;
        self.read(&at.text_document.uri, move |file| {
            let (path, line) = file.counterpart(at.position.line as usize)?;
            to_proto::location(&path, line).ok().map(Into::into)
        })
        .await
    }

    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> Result<Option<Value>> {
        self.answer(move |session| {
            let (command, options) = from_proto::command(params)?;
            let result = execute(session, command, &options)?;
            Ok(Some(to_proto::value(&result)))
        })
        .await
    }
}

fn folder_paths(folders: &[lsp::WorkspaceFolder]) -> Vec<PathBuf> {
    folders.iter().filter_map(|folder| from_proto::path(&folder.uri)).collect()
}
