//! A case, and what a program did with it.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::caller::Caller;
use crate::config::Relaxation;
use crate::effects::Effects;
use crate::{LevelId, is_default};

/// One run of the program under test.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Case {
    /// Unique in the project: the file's path, then `#2`, `#3`… if several tables match that file.
    /// A driver's calls are named after it: `T.expr@1`, `T.expr@2`…
    pub name: String,
    /// The file that the case was made from, relative to the project's root.
    pub file: String,
    /// Where the command runs, relative to the project's root.
    pub cwd: String,
    /// A shell command, with its placeholders filled in.
    pub command: String,
    /// What it is fed, through a pipe.
    pub stdin: Bytes,
    /// Files that it carries, by path from the project's root. They add to the project's or replace them.
    pub files: BTreeMap<String, Bytes>,
    /// Variables to set on top of Ferry's fixed environment.
    pub env: BTreeMap<String, String>,
    /// How long the command may take.
    pub timeout: Duration,
    /// The differences that do not count.
    pub relax: Relaxation,
    /// The caller's further inputs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub caller: Caller,
}

impl Case {
    /// A case that runs `command` at the project's root, with no input.
    pub fn new(name: impl Into<String>, command: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            file: String::new(),
            cwd: String::new(),
            command: command.into(),
            stdin: Bytes::default(),
            files: BTreeMap::new(),
            env: BTreeMap::new(),
            timeout: DEFAULT_TIMEOUT,
            relax: Relaxation::default(),
            caller: Caller::default(),
        }
    }
}

/// A generated case that has been shown, and so is kept for good.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeptCase {
    /// The case, whose name is `generated/ID`.
    pub case: Case,
    /// The lowest level that is held to it; `None` if it was found outside any level.
    pub level: Option<LevelId>,
    /// Which of that level's draws it came from, if a gate found it.
    pub round: Option<usize>,
}

/// An input that breaks the C itself.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct BreakingInput {
    /// The input.
    pub case: Case,
    /// What the sanitizer said, or how the C crashed.
    pub report: String,
    /// Every build of the C gives the same answer all the same, so the Rust is held to it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub harmless: bool,
}

/// How long a case may take unless its table says otherwise.
pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

/// Any bytes. In JSON they are a string of one character a byte, so that ASCII stays readable.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Bytes(pub Vec<u8>);

impl Bytes {
    /// The bytes on one line, with those that are not printable text spelled out.
    pub fn to_text(&self) -> String {
        let mut text = String::new();
        for chunk in self.0.utf8_chunks() {
            text += &crate::text::printable(chunk.valid()).replace('\n', "\\n");
            text += &chunk.invalid().escape_ascii().to_string();
        }
        text
    }
}

impl From<Bytes> for String {
    fn from(Bytes(bytes): Bytes) -> Self {
        if bytes.is_ascii() {
            return Self::from_utf8_lossy(&bytes).into_owned();
        }
        bytes.into_iter().map(char::from).collect()
    }
}

impl TryFrom<String> for Bytes {
    type Error = std::char::TryFromCharError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        if text.is_ascii() {
            return Ok(Self(text.into_bytes()));
        }
        text.chars().map(u8::try_from).collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Debug for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        bstr::BStr::new(&self.0).fmt(f)
    }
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
    /// Ferry stopped it for using too much memory.
    MemoryLimit,
    /// Ferry stopped it for starting too many processes.
    ProcessLimit,
}

impl Exit {
    /// Whether it exited with status 0.
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }

    /// Whether Ferry stopped it. A busy machine can cause that, so the result is not to be cached.
    pub fn stopped(self) -> bool {
        !matches!(self, Self::Code(_) | Self::Signal(_))
    }

    /// Whether a signal killed it, or a shell reports that a fault killed its last command.
    pub fn crashed(self) -> bool {
        // 128 + SIGILL, SIGABRT, SIGBUS, SIGFPE and SIGSEGV.
        matches!(self, Self::Signal(_) | Self::Code(132 | 134 | 135 | 136 | 139))
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::Signal(signal) => write!(f, "killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::OutputLimit => f.write_str("stopped at the output limit"),
            Self::MemoryLimit => f.write_str("stopped at the memory limit"),
            Self::ProcessLimit => f.write_str("stopped at the process limit"),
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
    /// All else that its caller could see.
    pub effects: Effects,
}

impl Outcome {
    /// The outcome of a program that only ends.
    pub fn new(exit: Exit) -> Self {
        Self {
            exit,
            stdout: Vec::new(),
            stderr: Vec::new(),
            files: BTreeMap::new(),
            effects: Effects::default(),
        }
    }
}
