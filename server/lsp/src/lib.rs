//! The language server. Protocol types stop here.
//!
//! Notifications change the [`Session`](session::Session) in order, before their first await.
//! Requests are answered off the main thread, from a document's [`Notes`](notes::Notes). One thread
//! [follows](follow) the projects and tells the editor what changed, and each project has one more
//! for [jobs](jobs) that build. `docs/protocol.md` is the reference.

mod capabilities;
mod command;
mod document;
mod editor;
mod execute;
mod extension;
mod follow;
mod from_proto;
mod jobs;
mod migration;
mod notes;
mod requests;
mod schema;
mod server;
mod session;
mod to_proto;

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use ferry_engine::Host;
use ferry_model::{Context, Result};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tower::ServiceExt;
use tower_lsp::jsonrpc::Request;
use tower_lsp::{LspService, Server};

use crate::server::Backend;

/// How many messages are handled at once. With tower-lsp's four, four slow ones hold up the rest.
const CONCURRENCY: usize = 256;

/// Serves one editor on standard input and output, until it says `exit` or goes away. Returns
/// whether it asked for a shutdown first.
pub fn serve(host: Host) -> Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.cannot("start the language server")?;
    let was_shut_down = runtime.block_on(async {
        let (service, socket) = LspService::build(|client| Backend::new(host, client))
            .custom_method("ferry/status", Backend::status)
            .custom_method("ferry/proposal", Backend::proposal)
            .custom_method("ferry/hunks", Backend::hunks)
            .custom_method("ferry/cases", Backend::cases)
            .custom_method("ferry/activity", Backend::activity)
            .custom_method("ferry/events", Backend::events)
            .finish();
        let (was_shut_down, exit) = (service.inner().was_shut_down(), Arc::new(Notify::new()));
        let exiting = Arc::clone(&exit);
        // tower-lsp notices an `exit` only when the next message comes.
        let service = service.map_request(move |request: Request| {
            if request.method() == "exit" {
                exiting.notify_one();
            }
            lenient(request)
        });
        let server = Server::new(tokio::io::stdin(), tokio::io::stdout(), socket);
        tokio::select! {
            () = server.concurrency_level(CONCURRENCY).serve(service) => {}
            () = exit.notified() => {}
        }
        was_shut_down()
    });
    // Waiting would be waiting for the thread that reads standard input.
    runtime.shutdown_background();
    Ok(was_shut_down)
}

/// Clients spell "no parameters" as nothing, `null`, `[]` or `{}`; tower-lsp takes only one of them.
fn lenient(request: Request) -> Request {
    let (method, id, params) = request.into_parts();
    let params = match &*method {
        "shutdown" | "exit" => None,
        own if own == "initialized" || own.starts_with("ferry/") => {
            params.filter(Value::is_object).or(Some(json!({})))
        }
        _ => params,
    };
    let mut request = Request::build(method);
    if let Some(id) = id {
        request = request.id(id);
    }
    if let Some(params) = params {
        request = request.params(params);
    }
    request.finish()
}

/// Locks `mutex` even after a panic, which ends one request and not the server.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
