//! The built-in agent's tools.
//!
//! Each is a command in the sandbox, which has no key and no network. Ferry's own process opens no
//! path that a model names, so there is no second set of rules about what may be touched.

use std::ffi::OsString;
use std::io::{self, Read, Write};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_model::task::{Report, Status};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::Job;
use crate::agent_sandbox::AgentSandbox;
use crate::process::Process;

/// The most that a command may print, and so the largest file that can be edited.
const MAX_OUTPUT: usize = 8 << 20;
/// The most bytes of a result that the model is shown.
const MAX_SHOWN: usize = 30_000;
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub(super) const GUIDE: &str = "You are a careful programmer working alone: nobody will answer a \
    question. Use the tools to do the task; relative paths start at the crate's root. Make calls \
    that do not depend on each other in one reply; they run in order. When the conversation grows \
    long it is replaced by your summary, so read a file again rather than recall it. End by \
    calling `report`, which does what `ferry task done` does.";

/// A tool as the model is told of it.
pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) purpose: &'static str,
    /// Required strings; `line` alone is an optional number.
    parameters: &'static [&'static str],
}

pub(super) const ALL: &[Tool] = &[
    Tool {
        name: "read",
        purpose: "Shows a file with line numbers, 600 lines at a time, from `line` on.",
        parameters: &["path", "line"],
    },
    Tool {
        name: "write",
        purpose: "Creates or replaces a file, and the folders above it.",
        parameters: &["path", "content"],
    },
    Tool {
        name: "edit",
        purpose: "Replaces `old`, which must occur exactly once in the file, with `new`.",
        parameters: &["path", "old", "new"],
    },
    Tool { name: "list", purpose: "Lists the files below a folder.", parameters: &["path"] },
    Tool {
        name: "search",
        purpose: "Finds lines that match an extended regular expression, in a file or below a folder.",
        parameters: &["pattern", "path"],
    },
    Tool {
        name: "shell",
        purpose: "Runs a bash command in the crate's root. There is no network. Each command gets \
                  a new $TMPDIR and no process outlives it, so keep scratch files in `~/`.",
        parameters: &["command"],
    },
    Tool {
        name: "report",
        purpose: "Ends the task. `status` is done, more-work, blocked, infeasible or bad-test.",
        parameters: &["status", "message"],
    },
];

impl Tool {
    pub(super) fn schema(&self) -> Value {
        let kind = |name| json!({"type": if name == "line" { "integer" } else { "string" }});
        let properties: Map<_, _> =
            self.parameters.iter().map(|&it| (it.into(), kind(it))).collect();
        let required: Vec<_> = self.parameters.iter().filter(|&&it| it != "line").collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}

#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "kebab-case")]
pub(super) enum Call {
    Read { path: String, line: Option<usize> },
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String },
    List { path: String },
    Search { pattern: String, path: String },
    Shell { command: String },
    Report { status: Status, message: String },
}

impl Call {
    /// An error is worded for the model.
    pub(super) fn parse(name: &str, arguments: &Value) -> Result<Self, String> {
        serde_json::from_value(json!({"tool": name, "arguments": arguments}))
            .map_err(|it| it.to_string())
    }

    pub(super) fn title(&self) -> String {
        match self {
            Self::Read { path, .. } => format!("read {path}"),
            Self::Write { path, .. } => format!("write {path}"),
            Self::Edit { path, .. } => format!("edit {path}"),
            Self::List { path } => format!("list {path}"),
            Self::Search { pattern, path } => format!("search {path} for {pattern}"),
            Self::Shell { command } => command.clone(),
            Self::Report { status, .. } => format!("report {status}"),
        }
    }
}

/// The tools, for one task.
pub(super) struct Toolbox<'a> {
    pub(super) job: &'a Job,
    pub(super) place: &'a AgentSandbox,
    /// Asked while a command runs; with a no, it is killed.
    pub(super) go_on: &'a dyn Fn() -> bool,
}

impl Toolbox<'_> {
    /// What to tell the model.
    pub(super) fn call(&self, call: Call) -> String {
        let text = self.try_call(call).unwrap_or_else(|failure| format!("error: {failure}"));
        let text = self.place.secrets.redact(&text);
        if text.len() <= MAX_SHOWN {
            return if text.is_empty() { "ok".to_owned() } else { text };
        }
        let head = &text[..text.floor_char_boundary(MAX_SHOWN / 2)];
        let tail = &text[text.ceil_char_boundary(text.len() - MAX_SHOWN / 2)..];
        format!("{head}\n[{} bytes left out]\n{tail}", text.len() - head.len() - tail.len())
    }

    fn try_call(&self, call: Call) -> Result<String, String> {
        let output = match call {
            Call::Read { path, line } => return Ok(page(&self.read(&path)?, line.unwrap_or(1))),
            Call::Write { path, content } => self.write(&path, content.as_bytes())?,
            Call::Edit { path, old, new } => {
                self.write(&path, &edit(&self.read(&path)?, &old, &new)?)?
            }
            Call::List { path } => {
                let list = r#"cd -- "$1" && find . -name target -prune -o ! -type d -print | sort"#;
                self.sh(list, &[&self.expand(&path)], b"")?
            }
            Call::Search { pattern, path } => {
                let search = r#"grep -rnIE --exclude-dir=target -e "$1" -- "$2" || echo no match"#;
                self.sh(search, &[&pattern, &self.expand(&path)], b"")?
            }
            Call::Shell { command } => {
                let bash = r#"exec "$(command -v bash || echo sh)" -c "$1""#;
                self.sh(bash, &[&command], b"")?
            }
            Call::Report { status, message } => {
                let sent =
                    self.job.mailbox.send_report(self.job.task.id, &Report { status, message });
                return sent.map(|()| String::new()).map_err(|error| error.message);
            }
        };
        Ok(output.to_str_lossy().into_owned())
    }

    /// Otherwise a scratch file in `~/` would end up in a folder of that name in the crate.
    fn expand(&self, path: &str) -> String {
        match path.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.job.home.display()),
            None => path.to_owned(),
        }
    }

    fn read(&self, path: &str) -> Result<Vec<u8>, String> {
        self.sh(r#"exec cat < "$1""#, &[&self.expand(path)], b"")
    }

    fn write(&self, path: &str, bytes: &[u8]) -> Result<Vec<u8>, String> {
        self.sh(r#"mkdir -p -- "$(dirname -- "$1")" && cat > "$1""#, &[&self.expand(path)], bytes)
    }

    /// What a script printed on both streams. Its arguments stay text.
    fn sh(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        let argv = ["sh", "-c", script, "sh"].into_iter().chain(arguments.iter().copied());
        let argv: Vec<_> = argv.map(OsString::from).collect();
        match self.run(&argv, input).map_err(|error| error.to_string())? {
            (_, output) if output.len() > MAX_OUTPUT => Err("more than 8 MiB of output".to_owned()),
            (Some(0), output) => Ok(output),
            (Some(status), output) => Err(format!("exit status {status}\n{}", output.as_bstr())),
            (None, output) => Err(format!("killed\n{}", output.as_bstr())),
        }
    }

    fn run(&self, argv: &[OsString], input: &[u8]) -> io::Result<(Option<i32>, Vec<u8>)> {
        let (reader, writer) = io::pipe()?;
        let mut command = self.place.command(self.job, argv);
        command.stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
        let mut process = Process(command.spawn()?);
        // It holds the pipe open.
        drop(command);
        let stdin = process.0.stdin.take();
        let mut output = Vec::new();
        let status = thread::scope(|scope| {
            scope.spawn(|| stdin.map(|mut stdin| stdin.write_all(input)));
            scope.spawn(|| reader.take(MAX_OUTPUT as u64 + 1).read_to_end(&mut output));
            let deadline = Instant::now() + TIMEOUT;
            while !process.has_ended() && (self.go_on)() && Instant::now() < deadline {
                thread::sleep(Duration::from_millis(10));
            }
            let status = process.0.try_wait();
            drop(process);
            status
        })?;
        Ok((status.and_then(|status| status.code()), output))
    }
}

fn page(file: &[u8], first: usize) -> String {
    let mut page = String::new();
    for (line, number) in file.lines().zip(1..).skip(first.saturating_sub(1)) {
        if !page.is_empty() && (number >= first + 600 || page.len() + line.len() > MAX_SHOWN - 100)
        {
            return page + &format!("[the file goes on at line {number}]");
        }
        page += &format!("{number}\t{}\n", line.as_bstr());
    }
    page + "[end of file]"
}

fn edit(file: &[u8], old: &str, new: &str) -> Result<Vec<u8>, String> {
    // `read` shows no carriage returns, so the model writes none.
    let crlf = file.contains_str("\r\n") && !old.contains('\r');
    let [old, new] =
        [old, new].map(|text| if crlf { text.replace('\n', "\r\n") } else { text.into() });
    match file.find_iter(&old).count() {
        1 => Ok(file.replace(old, new)),
        count => Err(format!("`old` occurs {count} times; it must occur once")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_schema_describes_a_call() {
        for tool in ALL {
            let required = tool.schema()["required"].as_array().unwrap().clone();
            let arguments = required.iter().map(|it| (it.as_str().unwrap().into(), json!("done")));
            let call = Call::parse(tool.name, &Value::Object(arguments.collect()));
            assert_eq!(call.err(), None, "{}", tool.name);
        }
    }

    #[test]
    fn an_edit_keeps_line_ends_and_other_bytes() {
        assert_eq!(edit(b"\xe9\r\na\r\nb", "a\nb", "c\nd").unwrap(), b"\xe9\r\nc\r\nd");
        assert_eq!(edit(b"a a", "a", "").unwrap_err(), "`old` occurs 2 times; it must occur once");
    }

    #[test]
    fn a_long_file_comes_in_pages() {
        let file = "x\n".repeat(601);
        assert!(page(file.as_bytes(), 1).ends_with("600\tx\n[the file goes on at line 601]"));
        assert_eq!(page(file.as_bytes(), 601), "601\tx\n[end of file]");
    }
}
