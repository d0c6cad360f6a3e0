//! Serving one editor on standard input and output.

use std::sync::Arc;

use ferry_engine::Host;
use ferry_model::{Context, Result};
use serde_json::{Map, Value};
use tokio::sync::Notify;
use tower::ServiceExt;
use tower_lsp::Server;
use tower_lsp::jsonrpc::Request;

use crate::server;

/// How many messages are handled at once. With tower-lsp's four, four slow ones hold up the rest.
const CONCURRENCY: usize = 256;

/// Serves one editor on standard input and output, until it says `exit` or goes away. Returns
/// whether it asked for a shutdown first.
pub fn serve(host: Host) -> Result<bool> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build();
    let runtime = runtime.cannot("start the language server")?;
    let was_shut_down = runtime.block_on(serve_until_exit(host));
    // A normal shutdown would wait for the thread that is blocked reading standard input.
    runtime.shutdown_background();
    Ok(was_shut_down)
}

async fn serve_until_exit(host: Host) -> bool {
    let (service, socket) = server::service(host);
    let was_shut_down = service.inner().was_shut_down();
    let exit = Arc::new(Notify::new());
    let exit_sender = Arc::clone(&exit);
    // tower-lsp notices an `exit` only when the next message comes, so it is caught here.
    let service = service.map_request(move |request: Request| {
        if request.method() == "exit" {
            exit_sender.notify_one();
        }
        normalize_empty_params(request)
    });
    let server = Server::new(tokio::io::stdin(), tokio::io::stdout(), socket);
    tokio::select! {
        () = server.concurrency_level(CONCURRENCY).serve(service) => {}
        () = exit.notified() => {}
    }
    was_shut_down()
}

/// Clients spell "no parameters" as nothing, `null`, `[]` or `{}`, and for each method tower-lsp
/// takes only one of them.
fn normalize_empty_params(request: Request) -> Request {
    let (method, id, params) = request.into_parts();
    let takes_none = method == "shutdown" || method == "exit";
    let takes_object = method == "initialized" || method.starts_with("ferry/");
    let params = match params {
        _ if takes_none => None,
        Some(Value::Object(object)) => Some(Value::Object(object)),
        _ if takes_object => Some(Value::Object(Map::new())),
        other => other,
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
