//! The folder of JSON files through which a worker talks to the orchestrator.
//!
//! The worker may put anything there, so reading follows no link, blocks on no pipe and stops at a
//! size limit, and what does not parse is ignored.

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use ferry_model::case::Bytes;
use ferry_model::task::Report;
use ferry_model::text::clip;
use ferry_model::{Context, Error, Result};
use serde::{Deserialize, Serialize};

use crate::files::read_json;

/// The largest request or report, in bytes of JSON.
const MAX_BYTES: u64 = 1 << 20;
/// The most characters of a response or of a report's message; the rest is cut.
const MAX_TEXT: usize = 100_000;
/// How many files are looked at in one go, however many a worker makes.
const MAX_ENTRIES: usize = 10_000;

/// Something that a worker wants run for it, as advice.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// `ferry check`: the gates, on the crate as it is now.
    Check {
        /// Only this case.
        case: Option<String>,
    },
    /// `ferry try`: the C and the Rust side by side.
    Try {
        /// The program's arguments.
        args: Vec<String>,
        /// Its standard input.
        stdin: Vec<u8>,
        /// Files of the worker's own that the arguments name.
        #[serde(default)]
        files: BTreeMap<String, Bytes>,
    },
}

/// The answer to a [`Request`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Response {
    /// What to show the worker.
    pub text: String,
    /// Whether the gates passed, or the two programs agreed.
    pub ok: bool,
}

/// The right to answer one request.
#[derive(Debug)]
pub struct Ticket(PathBuf);

/// One worker's mailbox.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mailbox {
    dir: PathBuf,
}

impl Mailbox {
    /// The environment variable in which a sandboxed worker finds its mailbox.
    pub const VARIABLE: &str = "FERRY_MAILBOX";

    /// The mailbox in `dir`, which is made when it is first needed.
    pub fn new(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    /// The folder.
    pub fn path(&self) -> &Path {
        &self.dir
    }

    /// For the worker: asks, and waits for the answer for as long as its task is being attended.
    pub fn request(&self, request: &Request) -> Result<Response> {
        let unique = tempfile::Builder::new().prefix(".").tempfile_in(self.made()?);
        let unique = unique.cannot("write to the mailbox")?;
        let stem = unique.path().file_name().unwrap_or_default().to_string_lossy();
        let asked = self.dir.join(format!("{}.request", stem.trim_start_matches('.')));
        let answered = asked.with_extension("response");
        self.write(&asked, request)?;
        loop {
            let attended = self.is_attended();
            if let Some(response) = read_json(&answered, MAX_BYTES) {
                let _ = fs::remove_file(&answered);
                return Ok(response);
            }
            if !attended {
                let _ = fs::remove_file(&asked);
                return Err(Error::refused("no run is waiting on this task")
                    .hint("start `ferry run` again, then repeat the command"));
            }
            thread::sleep(Duration::from_millis(20));
        }
    }

    /// For the worker: reports a task. The report waits, even if no run is going on.
    pub fn send_report(&self, task: u32, report: &Report) -> Result<()> {
        let report = Report { status: report.status, message: clip(&report.message, MAX_TEXT) };
        self.write(&self.report_path(task), &report)
    }

    /// For the orchestrator: removes a waiting request, if there is one.
    pub fn take_request(&self) -> Option<(Ticket, Request)> {
        let entries = fs::read_dir(&self.dir).ok()?.flatten().take(MAX_ENTRIES);
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "request"))
            .find_map(|path| {
                let request = read_json(&path, MAX_BYTES);
                fs::remove_file(&path).ok()?;
                Some((Ticket(path.with_extension("response")), request?))
            })
    }

    /// For the orchestrator: answers a request.
    pub fn respond(&self, Ticket(path): Ticket, response: &Response) -> Result<()> {
        if path.is_dir() {
            // The worker blocked its own answer.
            return Ok(());
        }
        self.write(&path, &Response { text: clip(&response.text, MAX_TEXT), ok: response.ok })
    }

    /// For the orchestrator: the report of a task, if the worker has sent one. It stays in place.
    pub fn report(&self, task: u32) -> Option<Report> {
        read_json(&self.report_path(task), MAX_BYTES)
    }

    /// Tells workers that their requests will be answered, until the lock is dropped or Ferry dies.
    pub(crate) fn attend(&self) -> Result<File> {
        let lock = File::open(self.made()?).cannot("open the mailbox")?;
        // A worker's probe holds the lock for an instant; one that keeps it only harms itself.
        for _ in 0..100 {
            if lock.try_lock().is_ok() {
                break;
            }
            thread::sleep(Duration::from_millis(5));
        }
        Ok(lock)
    }

    /// Removes what earlier tasks left behind.
    pub(crate) fn sweep(&self, task: u32) {
        let entries = fs::read_dir(&self.dir).into_iter().flatten().flatten();
        for path in entries.map(|entry| entry.path()).take(MAX_ENTRIES) {
            if path.extension().is_some_and(|it| it == "report") && path != self.report_path(task) {
                let _ = fs::remove_file(path);
            }
        }
    }

    /// A task is published a moment before it is attended, so a first no is not believed.
    fn is_attended(&self) -> bool {
        (0..40).any(|_| {
            let locked = File::open(&self.dir).is_ok_and(|dir| dir.try_lock_shared().is_err());
            if !locked {
                thread::sleep(Duration::from_millis(25));
            }
            locked
        })
    }

    fn report_path(&self, task: u32) -> PathBuf {
        self.dir.join(format!("{task}.report"))
    }

    fn made(&self) -> Result<&Path> {
        fs::create_dir_all(&self.dir).cannot("make the mailbox")?;
        // A worker may have taken the permissions away.
        let _ = fs::set_permissions(&self.dir, Permissions::from_mode(0o700));
        Ok(&self.dir)
    }

    fn write(&self, path: &Path, value: &impl Serialize) -> Result<()> {
        let json = serde_json::to_vec(value).cannot("encode a message")?;
        if json.len() as u64 > MAX_BYTES {
            return Err(Error::usage("the request is larger than the mailbox's limit of 1 MiB")
                .hint("use less input: a quarter of that always fits"));
        }
        let mut file =
            tempfile::NamedTempFile::new_in(self.made()?).cannot("write to the mailbox")?;
        file.write_all(&json).cannot("write to the mailbox")?;
        file.persist(path).cannot("write to the mailbox")?;
        Ok(())
    }
}
