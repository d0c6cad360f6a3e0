//! What a caller controls beyond a command, its stdin, its variables and its files' contents.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// The umask of a case that names none.
pub const DEFAULT_UMASK: u32 = 0o022;

/// The most pauses of one case that are honoured.
pub const MAX_PAUSES: usize = 64;

/// How a case is called. The default is an ordinary call through three pipes.
///
/// Paths start at the project's root. Any value can be run, so that a case stays valid when its
/// files or its stdin shrink: what no longer applies is passed over.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Caller {
    /// The umask, if it is not [`DEFAULT_UMASK`].
    #[serde(skip_serializing_if = "is_default")]
    pub umask: Option<u32>,
    /// Variables to remove, such as `HOME`. This wins over the case's `env`.
    #[serde(skip_serializing_if = "is_default")]
    pub unset: BTreeSet<String>,
    /// Whether stdin, stdout and stderr are a terminal of 80 by 24, on which stdin is typed.
    #[serde(skip_serializing_if = "is_default")]
    pub terminal: bool,
    /// Offsets that cut stdin into pieces. At each, the caller waits until the program does, and
    /// notes what it has printed. 0 is before the first byte, and stdin's length before its end.
    #[serde(skip_serializing_if = "is_default")]
    pub pauses: BTreeSet<usize>,
    /// Whether to observe the order of stdout and stderr on one pipe, or on one terminal. That takes
    /// a second run if the program writes to both, and the outcome still holds the two apart.
    #[serde(skip_serializing_if = "is_default")]
    pub one_pipe: bool,
    /// What becomes of stdout.
    #[serde(skip_serializing_if = "is_default")]
    pub stdout: Sink,
    /// Signals for the command's process group. They follow the last byte of stdin and precede its
    /// end, each once the program waits. Dying of one counts as exit status 128 plus its number.
    #[serde(skip_serializing_if = "is_default")]
    pub signals: Vec<Signal>,
    /// Folders to make, empty unless files are in them.
    #[serde(skip_serializing_if = "is_default")]
    pub folders: BTreeSet<String>,
    /// Symbolic links to make, each with its target, which need not exist. A link replaces a file,
    /// and never a folder.
    #[serde(skip_serializing_if = "is_default")]
    pub links: BTreeMap<String, String>,
    /// The permission bits of files and folders, carried or the project's. 0 makes one unreadable.
    #[serde(skip_serializing_if = "is_default")]
    pub modes: BTreeMap<String, u32>,
    /// The times of files and folders, in seconds since 1970, where they are not the start of 2020.
    #[serde(skip_serializing_if = "is_default")]
    pub times: BTreeMap<String, i64>,
    /// Whether the project looks as if it had just been built, with its objects in place, so that a
    /// whole suite's `make` builds nothing. It takes a recording with a `capture` table.
    #[serde(skip_serializing_if = "is_default")]
    pub built: bool,
}

impl Caller {
    /// The pauses that are honoured for a stdin of `length` bytes, in order.
    pub fn pauses_within(&self, length: usize) -> impl Iterator<Item = usize> {
        self.pauses.range(..=length).copied().take(MAX_PAUSES)
    }

    /// A clause for each way in which this is no ordinary call, for a person or an agent to read.
    pub fn describe(&self) -> Vec<String> {
        let mut clauses = Vec::new();
        clauses.extend(self.umask.map(|umask| format!("the umask is {umask:03o}")));
        clauses.extend(self.unset.iter().map(|name| format!("{name} is unset")));
        if self.terminal {
            clauses.push("stdin, stdout and stderr are a terminal".to_owned());
        }
        if !self.pauses.is_empty() {
            let offsets = crate::text::list(&self.pauses, 8);
            clauses.push(format!("stdin comes in pieces, with a pause at byte {offsets}"));
        }
        if self.one_pipe {
            clauses.push("the order of stdout and stderr counts, as with 2>&1".to_owned());
        }
        match self.stdout {
            Sink::Read => {}
            Sink::Full => clauses.push("stdout is /dev/full".to_owned()),
            Sink::Closed => clauses.push("stdout is a pipe whose reader has gone".to_owned()),
        }
        clauses.extend(self.signals.iter().map(|it| format!("{it} comes before stdin ends")));
        clauses.extend(self.folders.iter().map(|path| format!("{path} is a folder")));
        clauses.extend(self.links.iter().map(|(path, to)| format!("{path} is a link to {to}")));
        clauses.extend(self.modes.iter().map(|(path, mode)| format!("{path} has mode {mode:04o}")));
        clauses.extend(self.times.iter().map(|(path, time)| format!("{path} is dated @{time}")));
        clauses
    }
}

/// What becomes of a program's stdout.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sink {
    /// The caller reads all of it.
    #[default]
    Read,
    /// It is `/dev/full`, so every write fails.
    Full,
    /// It is a pipe with no reader. Dying of `SIGPIPE` counts as exit status 141.
    Closed,
}

/// A signal that a caller can send.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[expect(missing_docs, reason = "these are the system's own names")]
pub enum Signal {
    #[serde(alias = "SIGHUP")]
    Hup,
    #[serde(alias = "SIGINT")]
    Int,
    #[serde(alias = "SIGQUIT")]
    Quit,
    #[serde(alias = "SIGUSR1")]
    Usr1,
    #[serde(alias = "SIGUSR2")]
    Usr2,
    #[serde(alias = "SIGALRM")]
    Alrm,
    #[serde(alias = "SIGTERM")]
    Term,
    #[serde(alias = "SIGWINCH")]
    Winch,
}

impl fmt::Display for Signal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SIG{}", format!("{self:?}").to_uppercase())
    }
}
