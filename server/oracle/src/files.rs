//! Small operations on files and paths.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

/// Writes a file that can be run at once.
pub(crate) fn write(path: &Path, bytes: &[u8], executable: bool) -> io::Result<()> {
    let file = fill(path, bytes, executable)?;
    if executable {
        // Another thread's child may hold the descriptor until it execs, and running the file
        // would fail as busy. The lock lasts exactly as long as any such copy.
        file.lock()?;
        drop(file);
        File::open(path)?.lock_shared()?;
    }
    Ok(())
}

/// Cuts an old file to length after writing, as ext4 flushes one that was emptied first.
pub(crate) fn fill(path: &Path, bytes: &[u8], executable: bool) -> io::Result<File> {
    let mode = if executable { 0o755 } else { 0o644 };
    let mut file =
        File::options().write(true).create(true).truncate(false).mode(mode).open(path)?;
    file.write_all(bytes)?;
    let now = file.metadata()?;
    if now.len() > bytes.len() as u64 {
        file.set_len(bytes.len() as u64)?;
    }
    if now.mode() & 0o7777 != mode {
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    Ok(file)
}

/// Removes whatever is at `path`, even if a program has taken the permissions off its folders.
pub(crate) fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Err(_) => Ok(()),
        Ok(metadata) if !metadata.is_dir() => fs::remove_file(path),
        Ok(_) => fs::remove_dir_all(path).or_else(|_| {
            fs::set_permissions(path, Permissions::from_mode(0o700))?;
            fs::read_dir(path)?.try_for_each(|entry| remove(&entry?.path()))?;
            fs::remove_dir(path)
        }),
    }
}

pub(crate) fn is_executable(metadata: &Metadata) -> bool {
    metadata.mode() & 0o100 != 0
}

/// Whether a compiler or an archiver makes files of this name.
pub(crate) fn is_object(path: &Path) -> bool {
    let extensions = ["o", "lo", "obj", "a", "la", "gcda", "gcno"];
    path.extension().is_some_and(|found| extensions.iter().any(|known| found == *known))
}

/// How `path` is reached from the folder `from`. Both start at the same place.
pub(crate) fn relative(path: &Path, from: &Path) -> PathBuf {
    let shared = path.iter().zip(from).take_while(|(a, b)| a == b).count();
    let up = from.iter().skip(shared).map(|_| "..".as_ref());
    let way: PathBuf = up.chain(path.iter().skip(shared)).collect();
    if way.as_os_str().is_empty() { ".".into() } else { way }
}

/// `path` without `.` and `..`, unless it climbs above its start.
pub(crate) fn normalize(path: &Path) -> Option<PathBuf> {
    let mut normal = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => normal.pop().then_some(())?,
            other => normal.push(other),
        }
    }
    Some(normal)
}
