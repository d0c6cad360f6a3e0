//! What a confined process may do, what it is asked to do, and what it did.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use ferry_model::caller::Caller;
use ferry_model::case::Exit;
use ferry_model::effects::Pause;
use serde::{Deserialize, Serialize};

/// Where most systems have their programs. [`system_path`](crate::system_path) knows this one's.
pub const SYSTEM_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// What a process may touch, beside the system's folders and a temporary folder of its own.
///
/// Paths that do not exist are passed over.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Confinement {
    /// Files and folders that it may read and run.
    pub read: Vec<PathBuf>,
    /// Files and folders that it may also change.
    pub write: Vec<PathBuf>,
    /// Paths inside those that it may not read after all.
    pub hidden: Vec<PathBuf>,
    /// A folder that it may change, and finds at [`Sandbox::inside`](crate::Sandbox::inside).
    /// The `tmp` in it, which must exist, is then the temporary folder.
    pub workspace: Option<PathBuf>,
    /// A [`Console`](crate::Console) that it may use, and finds at
    /// [`Sandbox::console_inside`](crate::Sandbox::console_inside). Jobs' output is shown there too.
    pub console: Option<PathBuf>,
    /// Whether it may use the network.
    pub network: bool,
    /// Its whole environment, but for `TMPDIR` and a default `PATH`. This can hold keys, so it
    /// never goes on a command line.
    #[serde(skip)]
    pub env: BTreeMap<String, String>,
    /// Where it starts, as it sees that folder. By default, `/`.
    pub cwd: PathBuf,
    /// What it may use up.
    pub limits: Limits,
}

/// Caps on a process and all of its descendants together.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limits {
    /// Bytes of resident memory.
    pub memory: u64,
    /// Processes at once.
    pub processes: usize,
    /// Bytes of stdout and stderr, where Ferry collects them.
    pub output: usize,
    /// Bytes in any one file that it writes.
    pub file_size: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { memory: 4 << 30, processes: 512, output: 64 << 20, file_size: 4 << 30 }
    }
}

/// A program to run to its end.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Job {
    /// The program, then its arguments.
    pub argv: Vec<OsString>,
    /// Where it starts, relative to the confinement's `cwd`.
    pub cwd: PathBuf,
    /// Variables to set on top of the confinement's.
    pub env: BTreeMap<String, String>,
    /// What it is fed, through a pipe.
    #[serde(skip)]
    pub stdin: Vec<u8>,
    /// How long it may take, not counting time that the machine spends asleep.
    pub timeout: Duration,
    /// How it is called. The sandbox makes no files, so it passes over what this says of them. With
    /// `one_pipe`, all output comes as stdout.
    pub caller: Caller,
}

impl Job {
    /// Runs a program with arguments.
    pub fn new(argv: impl IntoIterator<Item = impl Into<OsString>>, timeout: Duration) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), timeout, ..Self::default() }
    }

    /// Runs a shell command.
    pub fn shell(command: &str, timeout: Duration) -> Self {
        Self::new(["/bin/sh", "-c", command], timeout)
    }
}

/// What a [`Job`] did.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Output {
    /// How it ended. As in a shell, 127 means a missing program and 126 one that cannot be run.
    pub exit: Exit,
    /// Its standard output.
    #[serde(skip)]
    pub stdout: Vec<u8>,
    /// Its standard error.
    #[serde(skip)]
    pub stderr: Vec<u8>,
    /// The time from its start to its end.
    pub elapsed: Duration,
    /// The most resident memory that one of its processes had, in bytes.
    pub peak_memory: u64,
    /// How many bytes it took from stdin, if that was a pipe.
    pub stdin_read: Option<usize>,
    /// What had arrived at each of the caller's pauses at which it waited.
    pub pauses: Vec<Pause>,
    /// Whether a signal killed it that its caller had sent, or had caused by closing stdout.
    pub killed_by_caller: bool,
}
