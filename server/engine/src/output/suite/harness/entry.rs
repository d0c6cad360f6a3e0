//! What is in a folder, apart from its bytes.

use std::collections::BTreeMap;
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use crate::case::Case;

/// How many seconds a file's time may be before a run and still count as the time of the run.
const CLOCK_SLACK: i64 = 2;

/// A file, folder, link, fifo or socket, in the words of the pack.
#[derive(Clone, PartialEq)]
pub struct Entry {
    pub kind: String,
    pub mode: String,
    pub names: String,
    pub modified: String,
}

impl Entry {
    /// A time from `start` to `end`, in seconds since 1970, only says when the case ran.
    pub fn of(found: &Metadata, start: i64, end: i64) -> Self {
        let kind = match found.file_type() {
            it if it.is_file() => "file",
            it if it.is_dir() => "folder",
            it if it.is_symlink() => "link",
            it if it.is_fifo() => "fifo",
            _ => "socket",
        };
        let is_the_clock = (start - CLOCK_SLACK..=end + CLOCK_SLACK).contains(&found.mtime());
        Self {
            kind: kind.to_owned(),
            mode: format!("{:04o}", found.mode() & 0o7777),
            names: if found.is_file() { found.nlink() } else { 1 }.to_string(),
            modified: match found.mtime_nsec() {
                _ if is_the_clock => "now".to_owned(),
                0 => format!("@{}", found.mtime()),
                nanoseconds => format!("@{}.{nanoseconds:09}", found.mtime()),
            },
        }
    }
}

/// How `got` is not what is wanted, as the rest of a sentence about its path.
pub fn difference(case: &Case, wanted: Option<&Entry>, got: Option<&Entry>) -> Option<String> {
    let counts = |aspect| !case.ignored.contains(&aspect);
    let (wanted, got) = match (wanted, got) {
        (Some(wanted), Some(got)) if wanted.kind == got.kind => (wanted, got),
        (None, None) => return None,
        (wanted, got) => {
            let [wanted, got] = [wanted, got]
                .map(|entry| entry.map_or("absent".to_owned(), |it| format!("a {}", it.kind)));
            let has_bytes = |kind: &str| matches!(kind, "a file" | "a link");
            let matters = counts("kinds") || has_bytes(&wanted) != has_bytes(&got);
            return matters.then(|| format!("is {got}, expected {wanted}"));
        }
    };
    if counts("modes") && wanted.mode != got.mode {
        Some(format!("has mode {}, expected {}", got.mode, wanted.mode))
    } else if counts("kinds") && wanted.names != got.names {
        Some(format!("has a link count of {}, expected {}", got.names, wanted.names))
    } else if counts("times") && got.kind != "link" && wanted.modified != got.modified {
        Some(format!("is dated {}, expected {}", got.modified, wanted.modified))
    } else {
        None
    }
}

/// All that is under `root`, as it was found. What its owner could not use is then opened up.
pub fn walk(root: &Path) -> io::Result<BTreeMap<PathBuf, Metadata>> {
    let mut all = BTreeMap::new();
    let mut folders = vec![PathBuf::new()];
    while let Some(folder) = folders.pop() {
        fs::set_permissions(root.join(&folder), Permissions::from_mode(0o755))?;
        for entry in fs::read_dir(root.join(&folder))? {
            let entry = entry?;
            let name = folder.join(entry.file_name());
            let found = entry.metadata()?;
            if found.is_dir() {
                folders.push(name.clone());
            } else if found.is_file() && found.mode() & 0o400 == 0 {
                fs::set_permissions(entry.path(), Permissions::from_mode(0o600))?;
            }
            all.insert(name, found);
        }
    }
    Ok(all)
}
