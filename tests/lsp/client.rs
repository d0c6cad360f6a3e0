//! The least that is an editor.

use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::project::Project;

/// Only ends a test that would otherwise hang.
const PATIENCE: Duration = Duration::from_secs(300);

pub(crate) struct Client {
    server: Child,
    inbox: Receiver<Value>,
    /// All that the server has sent.
    pub heard: Vec<Value>,
    /// Leaves the server's requests unanswered, as a person who is away would.
    pub is_away: bool,
    pub root: PathBuf,
    last_id: i64,
}

pub(crate) fn uri(path: &Path) -> String {
    Url::from_file_path(path).unwrap().into()
}

impl Client {
    /// An editor that knows nothing of Ferry.
    pub(crate) fn start(project: &Project) -> Self {
        Self::start_with(project, &[&project.root], &["utf-16"], json!(null))
    }

    /// An editor that asks for the `ferry/…` notifications.
    pub(crate) fn start_with_notifications(project: &Project) -> Self {
        Self::start_with(project, &[&project.root], &["utf-8"], json!({ "notifications": true }))
    }

    pub(crate) fn start_with(
        project: &Project,
        folders: &[&Path],
        encodings: &[&str],
        options: Value,
    ) -> Self {
        let mut command = project.command();
        let command = command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut server = command.spawn().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, inbox) = mpsc::channel();
        std::thread::spawn(move || {
            std::iter::from_fn(|| receive(&mut stdout)).try_for_each(|it| sender.send(it))
        });
        let root = folders[0].to_owned();
        let mut client =
            Self { server, inbox, heard: Vec::new(), is_away: false, root, last_id: 0 };
        let folders: Vec<_> =
            folders.iter().map(|it| json!({ "uri": uri(it), "name": "" })).collect();
        let literals =
            json!({ "codeActionLiteralSupport": { "codeActionKind": { "valueSet": [] } } });
        let capabilities = json!({
            "general": { "positionEncodings": encodings },
            "textDocument": { "codeAction": literals },
            "window": { "workDoneProgress": true, "showDocument": { "support": true } },
        });
        let params = json!({
            "workspaceFolders": folders,
            "capabilities": capabilities,
            "initializationOptions": options,
        });
        assert_eq!(
            client.request("initialize", params)["capabilities"]["positionEncoding"],
            encodings[0]
        );
        client.notify("initialized", json!({}));
        client
    }

    pub(crate) fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = json!("2.0");
        let body = message.to_string();
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin
            .write_all(format!("Content-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send(json!({ "method": method, "params": params }));
    }

    /// Sends a request, and returns its id.
    pub(crate) fn ask(&mut self, method: &str, params: Value) -> i64 {
        self.last_id += 1;
        self.send(json!({ "id": self.last_id, "method": method, "params": params }));
        self.last_id
    }

    pub(crate) fn response(&mut self, id: i64) -> Value {
        self.until(|heard| {
            heard.iter().rfind(|it| it["id"] == id && it["method"].is_null()).cloned()
        })
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        let mut response = self.response(id);
        assert!(response["error"].is_null(), "{method}: {response}");
        response["result"].take()
    }

    pub(crate) fn execute(&mut self, name: &str, argument: Value) -> Value {
        self.click(&json!({ "command": format!("ferry.{name}"), "arguments": [argument] }))
    }

    /// Runs the command of a lens or a code action.
    pub(crate) fn click(&mut self, command: &Value) -> Value {
        self.request("workspace/executeCommand", command.clone())
    }

    /// The message with which a command is refused.
    pub(crate) fn refusal(&mut self, command: &Value) -> String {
        let id = self.ask("workspace/executeCommand", command.clone());
        let response = self.response(id);
        assert_eq!(response["error"]["code"], -32803, "{response}");
        response["error"]["message"].as_str().unwrap().to_owned()
    }

    /// Listens until `found` finds something in what has been heard.
    pub(crate) fn until<T>(&mut self, found: impl Fn(&[Value]) -> Option<T>) -> T {
        loop {
            if let Some(found) = found(&self.heard) {
                return found;
            }
            let message = self.inbox.recv_timeout(PATIENCE).unwrap_or_else(|cause| {
                let last: Vec<_> = self.heard.iter().rev().take(12).map(Value::to_string).collect();
                panic!("{cause}; heard, latest first:\n{}", last.join("\n"))
            });
            if message["method"].is_string() && !message["id"].is_null() && !self.is_away {
                let result = (message["method"] == "window/showDocument")
                    .then(|| json!({ "success": true }));
                self.send(json!({ "id": message["id"], "result": result }));
            }
            self.heard.push(message);
        }
    }

    /// The parameters of the latest message of `method` for which `holds` holds, once there is one.
    pub(crate) fn hear(&mut self, method: &str, holds: impl Fn(&Value) -> bool) -> Value {
        self.until(|heard| {
            heard
                .iter()
                .rfind(|it| it["method"] == method && holds(&it["params"]))
                .map(|it| it["params"].clone())
        })
    }

    /// The diagnostics of `file` that have `code`, once there are `count` of them.
    pub(crate) fn marks(&mut self, file: &str, code: &str, count: usize) -> Vec<Value> {
        let path = self.root.join(file);
        let is_about = |it: &&Value| {
            let uri = it["params"]["uri"].as_str().and_then(|uri| Url::parse(uri).ok());
            it["method"] == "textDocument/publishDiagnostics"
                && uri.unwrap().to_file_path().unwrap() == path
        };
        self.until(|heard| {
            let all = heard.iter().rfind(is_about)?["params"]["diagnostics"].as_array()?;
            Some(all.iter().filter(|it| it["code"] == code).cloned().collect::<Vec<_>>())
                .filter(|it| it.len() == count)
        })
    }

    pub(crate) fn document(&self, file: impl AsRef<Path>) -> Value {
        json!({ "uri": uri(&self.root.join(file)) })
    }

    pub(crate) fn open(&mut self, file: &str) {
        self.open_as(file, &std::fs::read_to_string(self.root.join(file)).unwrap());
    }

    pub(crate) fn open_as(&mut self, file: &str, text: &str) {
        let uri = uri(&self.root.join(file));
        let item = json!({ "uri": uri, "languageId": "", "version": 0, "text": text });
        self.notify("textDocument/didOpen", json!({ "textDocument": item }));
    }

    /// Types `text` in place of what is between two positions.
    pub(crate) fn edit(&mut self, file: &str, from: (u32, u32), to: (u32, u32), text: &str) {
        self.last_id += 1;
        let document = json!({ "uri": uri(&self.root.join(file)), "version": self.last_id });
        let change =
            json!({ "range": { "start": position(from), "end": position(to) }, "text": text });
        self.notify(
            "textDocument/didChange",
            json!({ "textDocument": document, "contentChanges": [change] }),
        );
    }

    pub(crate) fn at(&mut self, method: &str, file: &str, at: (u32, u32)) -> Value {
        let params = json!({ "textDocument": self.document(file), "position": position(at) });
        self.request(&format!("textDocument/{method}"), params)
    }

    /// Each lens as `LINE TITLE`.
    pub(crate) fn lenses(&mut self, file: &str) -> Vec<String> {
        let lenses =
            self.request("textDocument/codeLens", json!({ "textDocument": self.document(file) }));
        let show = |it: &Value| {
            format!("{} {}", it["range"]["start"]["line"], it["command"]["title"].as_str().unwrap())
        };
        lenses.as_array().into_iter().flatten().map(show).collect()
    }

    /// The command of the code action on `line` that has `title`.
    pub(crate) fn action(&mut self, file: &str, line: u64, title: &str) -> Value {
        let at = position((line as u32, 0));
        let params = json!({
            "textDocument": self.document(file),
            "range": { "start": at, "end": at },
            "context": { "diagnostics": [] },
        });
        let actions = self.request("textDocument/codeAction", params);
        let found = actions.as_array().unwrap().iter().find(|it| it["title"] == title);
        found.unwrap_or_else(|| panic!("no `{title}` in {actions:#}"))["command"].clone()
    }

    /// Chooses that code action.
    pub(crate) fn choose(&mut self, file: &str, line: u64, title: &str) -> Value {
        let command = self.action(file, line, title);
        self.click(&command)
    }

    /// Says `exit`, and waits for the server to end while its input stays open.
    pub(crate) fn exit(mut self) -> ExitStatus {
        self.send(json!({ "method": "exit" }));
        let end =
            std::iter::repeat_with(|| self.inbox.recv_timeout(PATIENCE)).find_map(Result::err);
        assert_eq!(end, Some(RecvTimeoutError::Disconnected));
        self.server.wait().unwrap()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.server.kill().and_then(|()| self.server.wait()).ok();
    }
}

pub(crate) fn line(of: &Value) -> u64 {
    of["range"]["start"]["line"].as_u64().unwrap()
}

fn position((line, character): (u32, u32)) -> Value {
    json!({ "line": line, "character": character })
}

fn receive(stdout: &mut BufReader<ChildStdout>) -> Option<Value> {
    let mut headers = stdout.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let length = headers.next()?.strip_prefix("Content-Length: ")?.parse().ok()?;
    headers.for_each(drop);
    let mut body = vec![0; length];
    stdout.read_exact(&mut body).ok()?;
    serde_json::from_slice(&body).ok()
}
