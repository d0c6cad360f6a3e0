//! The protocol's methods. A notification is applied before its first await, since handlers that
//! await finish in any order. A request reads its document there too, and goes on in another thread.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, mpsc};

use ferry_engine::Host;
use ferry_engine::view::{Place, Text};
use serde_json::Value;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::request::{GotoImplementationParams, GotoImplementationResponse};
use tower_lsp::lsp_types::{self as lsp, Url};
use tower_lsp::{Client, LanguageServer};

use crate::capabilities::Capabilities;
use crate::document::Document;
use crate::editor::Editor;
use crate::jobs::{self, Job};
use crate::requests::Reader;
use crate::session::{Session, Settings};
use crate::{execute, follow, from_proto, lock, to_proto};

pub(crate) struct Backend {
    host: Host,
    client: Client,
    session: OnceLock<Arc<Session>>,
    /// The other end of the session's bell, until the follower takes it.
    bell: Mutex<Option<mpsc::Receiver<()>>>,
    was_shut_down: Arc<AtomicBool>,
}

impl Backend {
    pub(crate) fn new(host: Host, client: Client) -> Self {
        let (session, bell, was_shut_down) = Default::default();
        Self { host, client, session, bell, was_shut_down }
    }

    /// Tells, at any later time, whether the editor has asked for a shutdown.
    pub(crate) fn was_shut_down(&self) -> impl Fn() -> bool + use<> {
        let flag = Arc::clone(&self.was_shut_down);
        move || flag.load(Ordering::Relaxed)
    }

    /// Does `work` in another thread, where a panic ends only this request.
    pub(crate) async fn answer<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Arc<Session>) -> ferry_model::Result<T> + Send + 'static,
    ) -> Result<T> {
        let session = Arc::clone(self.session.get().ok_or_else(Error::invalid_request)?);
        let done = tokio::task::spawn_blocking(move || work(&session)).await;
        let panicked =
            |cause| Error { message: format!("{cause}").into(), ..Error::internal_error() };
        done.map_err(panicked)?.map_err(to_proto::error)
    }

    /// Answers from the document as it is now. One that is in no project has nothing to show.
    async fn read<T: Send + 'static>(
        &self,
        uri: &Url,
        work: impl FnOnce(Reader<'_>) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Some(path) = from_proto::path(uri) else { return Ok(None) };
        let document = self.session.get().and_then(|session| session.document(&path));
        self.answer(move |session| Ok(Reader::new(session, path, document).and_then(work))).await
    }

    fn change(&self, change: impl FnOnce(&Arc<Session>) -> Option<()>) {
        if let Some(session) = self.session.get() {
            change(session);
            session.ring();
        }
    }
}

#[tower_lsp::async_trait]
impl LanguageServer for Backend {
    async fn initialize(&self, params: lsp::InitializeParams) -> Result<lsp::InitializeResult> {
        let settings = Settings::parse(params.initialization_options.unwrap_or_default());
        let settings = settings.map_err(to_proto::error)?;
        let can = Capabilities::resolve(&params.capabilities, settings.notifications);
        let (bell, rung) = mpsc::channel();
        let session =
            Session::new(self.host.clone(), Editor::new(self.client.clone(), can), settings, bell);
        let folders = params.workspace_folders.into_iter().flatten().map(|folder| folder.uri);
        lock(&session.folders)
            .extend(folders.chain(params.root_uri).filter_map(|it| from_proto::path(&it)));
        *lock(&self.bell) = Some(rung);
        self.session.set(Arc::new(session)).map_err(|_| Error::invalid_request())?;
        let version = Some(env!("CARGO_PKG_VERSION").to_owned());
        let server_info = Some(lsp::ServerInfo { name: "ferry".to_owned(), version });
        Ok(lsp::InitializeResult { capabilities: can.of_server(), server_info })
    }

    async fn initialized(&self, _: lsp::InitializedParams) {
        self.change(|session| lock(&self.bell).take().map(|bell| follow::spawn(session, bell)));
    }

    async fn shutdown(&self) -> Result<()> {
        self.was_shut_down.store(true, Ordering::Relaxed);
        Ok(())
    }

    async fn did_open(&self, params: lsp::DidOpenTextDocumentParams) {
        let lsp::TextDocumentItem { uri, version, text, .. } = params.text_document;
        self.change(|session| {
            let document =
                Document::new(uri.clone(), from_proto::path(&uri)?, version, Text::new(text));
            lock(&session.documents).insert(document.path.clone(), Arc::new(document)).map(drop)
        });
    }

    async fn did_change(&self, params: lsp::DidChangeTextDocumentParams) {
        let lsp::VersionedTextDocumentIdentifier { uri, version } = params.text_document;
        self.change(|session| {
            let (path, encoding) = (from_proto::path(&uri)?, session.editor.can.encoding);
            let (old, changes) = (session.document(&path)?.text().clone(), params.content_changes);
            let text =
                changes.into_iter().fold(old, |text, it| from_proto::edited(&text, it, encoding));
            let document = Document::new(uri, path.clone(), version, text);
            lock(&session.documents).insert(path, Arc::new(document)).map(drop)
        });
    }

    async fn did_save(&self, params: lsp::DidSaveTextDocumentParams) {
        let Some(path) = from_proto::path(&params.text_document.uri) else { return };
        self.change(|session| session.document(&path).map(|document| document.mark_saved()));
        let follow_up = self.answer(move |session| {
            let (migration, place) = session.locate(&path)?;
            let state = Arc::clone(&migration.shown()?.state);
            match place {
                Place::Rust(_) if state.landed.is_some() => {
                    jobs::submit(session, &migration, Job::Recheck)
                }
                Place::Plan if !state.levels.is_empty() => {
                    jobs::submit(session, &migration, Job::Replan)
                }
                _ => {}
            }
            Ok(())
        });
        // A file that is in no project needs none.
        follow_up.await.ok();
    }

    async fn did_close(&self, params: lsp::DidCloseTextDocumentParams) {
        let path = from_proto::path(&params.text_document.uri);
        self.change(|session| lock(&session.documents).remove(&path?).map(drop));
    }

    async fn did_change_configuration(&self, mut params: lsp::DidChangeConfigurationParams) {
        self.change(|session| {
            match Settings::parse(params.settings.get_mut("ferry")?.take()) {
                Ok(settings) => *lock(&session.settings) = settings,
                Err(error) => session.editor.complain(&error),
            }
            Some(())
        });
    }

    async fn did_change_workspace_folders(&self, params: lsp::DidChangeWorkspaceFoldersParams) {
        let lsp::WorkspaceFoldersChangeEvent { added, removed } = params.event;
        let paths = |folders: Vec<lsp::WorkspaceFolder>| {
            folders.into_iter().filter_map(|it| from_proto::path(&it.uri)).collect::<Vec<_>>()
        };
        let (added, removed) = (paths(added), paths(removed));
        self.change(|session| {
            let mut folders = lock(&session.folders);
            folders.retain(|folder| !removed.contains(folder));
            folders.extend(added);
            Some(())
        });
    }

    async fn code_lens(&self, params: lsp::CodeLensParams) -> Result<Option<Vec<lsp::CodeLens>>> {
        self.read(&params.text_document.uri, |reader| Some(reader.lenses())).await
    }

    async fn code_action(
        &self,
        params: lsp::CodeActionParams,
    ) -> Result<Option<lsp::CodeActionResponse>> {
        let lsp::CodeActionParams { text_document, range, context, .. } = params;
        self.read(&text_document.uri, move |reader| Some(reader.actions(range, context.only))).await
    }

    async fn inlay_hint(
        &self,
        params: lsp::InlayHintParams,
    ) -> Result<Option<Vec<lsp::InlayHint>>> {
        self.read(&params.text_document.uri, move |reader| Some(reader.hints(params.range))).await
    }

    async fn hover(&self, params: lsp::HoverParams) -> Result<Option<lsp::Hover>> {
        let at = params.text_document_position_params;
        self.read(&at.text_document.uri, move |reader| reader.hover(at.position)).await
    }

    async fn completion(
        &self,
        params: lsp::CompletionParams,
    ) -> Result<Option<lsp::CompletionResponse>> {
        let at = params.text_document_position;
        self.read(&at.text_document.uri, move |reader| reader.completions(at.position)).await
    }

    async fn goto_implementation(
        &self,
        params: GotoImplementationParams,
    ) -> Result<Option<GotoImplementationResponse>> {
        let at = params.text_document_position_params;
        self.read(&at.text_document.uri, move |reader| {
            let (path, line) = reader.counterpart(at.position.line as usize)?;
            to_proto::location(&path, line).ok().map(Into::into)
        })
        .await
    }

    async fn execute_command(&self, params: lsp::ExecuteCommandParams) -> Result<Option<Value>> {
        self.answer(move |session| {
            let (command, manner) = from_proto::command(params)?;
            execute::execute(session, command, manner).map(Some)
        })
        .await
    }
}
