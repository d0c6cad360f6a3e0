//! Finding the project's files that are still being written, as a log is.
//!
//! A recording leaves them out. Otherwise a case that reads every file would depend on the log of
//! the very run that records it, and no recording would ever be up to date.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use bstr::ByteSlice;

use super::kinds;
use crate::tree::{Entry, Kind};

/// The files that some process has open for writing alone. An editor or a database opens a file for
/// reading too.
pub(super) struct OpenLogs(HashSet<(u64, u64)>);

impl OpenLogs {
    pub(super) fn find() -> Self {
        let mut files = HashSet::new();
        for process in fs::read_dir("/proc").into_iter().flatten().flatten() {
            // Until it execs, a child holds copies of descriptors that this process has since closed.
            if is_a_child(&process.path()) {
                continue;
            }
            for descriptor in
                fs::read_dir(process.path().join("fd")).into_iter().flatten().flatten()
            {
                // The link's own mode tells how the file was opened.
                let is_write_only =
                    descriptor.metadata().is_ok_and(|link| link.mode() & 0o600 == 0o200);
                if is_write_only && let Ok(file) = descriptor.path().metadata() {
                    files.insert((file.dev(), file.ino()));
                }
            }
        }
        Self(files)
    }

    pub(super) fn has(&self, entry: &Entry) -> bool {
        let Kind::File(file) = &entry.kind else { return false };
        self.0.contains(&(file.dev(), file.ino())) && !kinds::is_source(&entry.path)
    }
}

/// Whether this process is the parent of the one that has this folder in `/proc`.
fn is_a_child(process: &Path) -> bool {
    let line = format!("\nPPid:\t{}\n", std::process::id());
    fs::read(process.join("status")).is_ok_and(|status| status.contains_str(line))
}
