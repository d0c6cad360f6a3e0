//! A case, and what a program did with it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// One run of the program under test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// Unique in the project: the file's path, then `#2`, `#3`… if several tables match that file.
    pub name: String,
    /// The file that the case was made from, relative to the project's root.
    pub file: String,
    /// Where the command runs, relative to the project's root.
    pub cwd: String,
    /// A shell command, with its placeholders filled in.
    pub command: String,
    /// The file to feed to stdin, relative to the project's root. Without one, stdin is empty.
    pub stdin: Option<String>,
    /// Variables to set on top of Ferry's fixed environment.
    pub env: BTreeMap<String, String>,
    /// How long the command may take.
    pub timeout: Duration,
}

/// How a process ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exit {
    /// It exited with this status.
    Code(i32),
    /// This signal killed it.
    Signal(i32),
    /// Ferry stopped it at its timeout.
    TimedOut,
    /// Ferry stopped it for writing too much.
    OutputLimit,
}

impl Exit {
    /// Whether it exited with status 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::OutputLimit => f.write_str("stopped at the output limit"),
        }
    }
}

/// Everything observable that a program did with a case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Outcome {
    /// How the command ended.
    pub exit: Exit,
    /// Its standard output.
    pub stdout: Vec<u8>,
    /// Its standard error.
    pub stderr: Vec<u8>,
    /// The project's files that it changed, by path: their new bytes, or `None` where removed.
    pub files: BTreeMap<String, Option<Vec<u8>>>,
}
