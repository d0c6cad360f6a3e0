//! Touching files in folders that a worker can write, and so can fill with traps.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;

/// The first `limit` bytes of a plain file; a link, a pipe or a device is refused.
pub(crate) fn read(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("not a plain file"));
    }
    let mut bytes = Vec::new();
    file.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The value in a plain file of at most `limit` bytes.
pub(crate) fn read_json<T: DeserializeOwned>(path: &Path, limit: u64) -> Option<T> {
    let parsed = serde_json::from_slice(&read(path, limit).ok()?);
    // The parser's message can quote the file, which may hold a key.
    parsed.inspect_err(|_| tracing::warn!("ignoring {}, which is damaged", path.display())).ok()
}

/// Replaces the file at `path`, a plain relative path, without leaving `root`: whatever stands
/// where a folder should be, a link included, is removed. No worker may be running.
pub(crate) fn write_under(root: &Path, path: impl AsRef<Path>, bytes: &[u8]) -> io::Result<()> {
    fs::create_dir_all(root)?;
    let mut folder = root.to_owned();
    for part in path.as_ref().parent().into_iter().flatten() {
        folder.push(part);
        if !folder.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
            let _ = fs::remove_file(&folder);
            fs::create_dir(&folder)?;
        }
    }
    let target = root.join(path);
    if target.symlink_metadata().is_ok_and(|metadata| metadata.is_dir()) {
        fs::remove_dir_all(&target)?;
    }
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(target)?;
    Ok(())
}
