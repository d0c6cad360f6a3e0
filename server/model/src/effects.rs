//! What a caller can observe beyond the exit status, the two streams and the project's files' bytes.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::case::Bytes;
use crate::text::clip;

/// How paths spell the folder that is `$HOME`, `$TMPDIR` and `/tmp`.
pub const TEMPORARY: &str = "/tmp";

/// The most characters of an entry's contents that are shown.
const SHOWN: usize = 200;

/// The further things that a program did. The default is a program that did none of them.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects {
    /// The paths that it changed in any way. Each starts at the project's root or with [`TEMPORARY`].
    pub entries: BTreeMap<Bytes, EntryChange>,
    /// The paths at and under which `entries` prove nothing, since the C does not repeat them. The
    /// empty path stands for all.
    pub unsteady: Vec<Bytes>,
    /// How many bytes it took from stdin, where that is known.
    pub stdin_read: Option<usize>,
    /// What had arrived at each of the caller's pauses at which the program waited.
    pub pauses: Vec<Pause>,
    /// For each line of stderr, how many bytes of stdout came before it on one pipe. It is empty
    /// where that was not observed.
    pub order: Vec<usize>,
}

impl Effects {
    /// A line for each entry that a person could not guess from the outcome's `files`.
    pub fn describe(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for (path, change) in &self.entries {
            let name = path.to_text();
            match &change.after {
                Some(entry) if entry.is_ordinary() => {}
                Some(entry) => lines.push(format!("{name} is {entry}")),
                None if change.before.as_ref().is_some_and(|it| it.kind == EntryKind::Folder) => {
                    lines.push(format!("the folder {name} is removed"));
                }
                None => {}
            }
        }
        lines
    }
}

/// What a program had printed when it waited for more input.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pause {
    /// The bytes of stdin that it had been given.
    pub stdin: usize,
    /// The bytes of stdout that had arrived.
    pub stdout: usize,
    /// The bytes of stderr that had arrived.
    pub stderr: usize,
}

/// What was at a path before a run, and what is there after it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct EntryChange {
    /// `None` if the path is new.
    pub before: Option<Entry>,
    /// `None` if it was removed.
    pub after: Option<Entry>,
}

/// Something in a folder.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Entry {
    /// What it is.
    pub kind: EntryKind,
    /// Its permission bits.
    pub mode: u32,
    /// How many names a file has. It is 1 for all else.
    pub names: u64,
    /// When it was modified, unless that was during the run.
    pub modified: Option<Timestamp>,
    /// When it was read, if the program set that time.
    pub accessed: Option<Timestamp>,
    /// A file's bytes or a link's target, unless the outcome's `files` account for them.
    pub contents: Option<Bytes>,
}

impl Entry {
    /// Whether this is what writing one of the project's files leaves, under the usual umask.
    fn is_ordinary(&self) -> bool {
        let has_no_times = self.modified.is_none() && self.accessed.is_none();
        (self.kind, self.mode, self.names) == (EntryKind::File, 0o644, 1)
            && has_no_times
            && self.contents.is_none()
    }
}

/// What an [`Entry`] is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryKind {
    /// A regular file.
    File,
    /// A folder.
    Folder,
    /// A symbolic link.
    Link,
    /// A named pipe.
    Fifo,
    /// A socket, or anything else.
    Socket,
}

impl fmt::Display for EntryKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::File => "file",
            Self::Folder => "folder",
            Self::Link => "link",
            Self::Fifo => "fifo",
            Self::Socket => "socket",
        })
    }
}

/// A file's time.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Timestamp {
    /// Seconds since 1970.
    pub seconds: i64,
    /// Nanoseconds on top of those.
    pub nanoseconds: i64,
}

/// As `date -d` and `touch -d` read it.
impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.nanoseconds {
            0 => write!(f, "@{}", self.seconds),
            nanoseconds => write!(f, "@{}.{nanoseconds:09}", self.seconds),
        }
    }
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a {}", self.kind)?;
        if self.kind != EntryKind::Link {
            write!(f, " of mode {:04o}", self.mode)?;
        }
        if self.names > 1 {
            write!(f, " with {} names", self.names)?;
        }
        if let Some(time) = self.modified {
            write!(f, ", dated {time}")?;
        }
        if let Some(time) = self.accessed {
            write!(f, ", last read {time}")?;
        }
        if let Some(contents) = &self.contents {
            let start = Bytes(contents.0.iter().copied().take(4 * SHOWN).collect());
            write!(f, ", holding \"{}\"", clip(&start.to_text(), SHOWN))?;
        }
        Ok(())
    }
}
