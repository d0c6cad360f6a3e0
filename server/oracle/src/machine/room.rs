//! How much more a file system can hold.

use std::path::{Path, PathBuf};

use ferry_model::{Error, ErrorKind, Result};
use rustix::fs::statvfs;

use crate::scratch::parent_name;
use crate::view::MAX_WRITTEN;

/// With less free space than this, a failed write says nothing about the program that made it.
const MIN_BYTES: u64 = 16 << 20;

/// Likewise for the number of files that can still be made.
const MIN_FILES: u64 = 64;

/// What is free under a folder at one moment.
#[derive(Debug, Clone)]
pub(crate) struct Room {
    folder: PathBuf,
    bytes: u64,
    files: u64,
}

impl Room {
    /// A file system that states no limit, or that cannot be asked, counts as endless.
    pub(crate) fn of(folder: &Path) -> Self {
        let mut room = Self { folder: folder.into(), bytes: u64::MAX, files: u64::MAX };
        if let Ok(status) = statvfs(folder) {
            if status.f_blocks > 0 {
                room.bytes = status.f_bavail.saturating_mul(status.f_frsize);
            }
            if status.f_files > 0 {
                room.files = status.f_favail;
            }
        }
        room
    }

    pub(crate) fn is_short(&self) -> bool {
        self.bytes < MIN_BYTES || self.files < MIN_FILES
    }

    /// Whether a case can write all that it may, and the file system still not be short.
    pub(crate) fn is_ample(&self) -> bool {
        self.holds(MAX_WRITTEN)
    }

    /// Whether a case can write this many bytes, or a few in any event, and the file system still
    /// not be short.
    pub(crate) fn holds(&self, bytes: u64) -> bool {
        self.bytes >= MIN_BYTES + bytes.max(MIN_BYTES) && self.files >= 2 * MIN_FILES
    }

    /// Fails if the file system is full or nearly so.
    pub(crate) fn require(&self) -> Result<()> {
        if self.is_short() { Err(self.error()) } else { Ok(()) }
    }

    /// Adds this room to an error from filling its folder, if lack of room may be the cause.
    pub(crate) fn explain(&self, error: Error) -> Error {
        if self.is_ample() || error.kind != ErrorKind::System {
            return error;
        }
        let short = self.error();
        Error { message: format!("{error}; {short}"), ..short }
    }

    /// Says that this room is too little.
    pub(crate) fn error(&self) -> Error {
        let left = if self.files < 2 * MIN_FILES {
            format!("only {} more files can be made", self.files)
        } else {
            format!("only {} MiB is free", self.bytes >> 20)
        };
        let again = "free some disk space there and run the command again";
        let temporary = std::env::temp_dir();
        let is_scratch = |real: PathBuf| self.folder.starts_with(real.join(parent_name()));
        if self.folder == temporary || temporary.canonicalize().is_ok_and(is_scratch) {
            let shown = temporary.display();
            Error::system(format!("the temporary folder {shown} is too full: {left}"))
                .hint(format!("{again}, or set TMPDIR to another folder"))
        } else {
            let shown = self.folder.display();
            Error::system(format!("the disk that holds {shown} is too full: {left}")).hint(again)
        }
    }
}
