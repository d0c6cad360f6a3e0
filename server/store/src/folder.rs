//! Crates on disk, read and written as trees.

use std::fs;
use std::io::{ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use ferry_model::{Context, Error, Files, Result};

/// The most that a crate's files may hold together.
pub const MAX_BYTES: u64 = 256 << 20;
/// The most files that a crate may have.
pub const MAX_FILES: usize = 50_000;

/// Where a finished crate carries the cases. Ferry writes it, so it is no part of the crate's tree.
pub const SUITE: &str = "tests/ferry";

/// Where a finished library carries the script that links it. Ferry writes that too.
pub const PACKAGE: &str = "capi/ferry";

/// Where an accepted crate carries what a clone needs to go on. Ferry writes that too.
pub const BASELINE: &str = "ferry-baseline";

/// The regular files under `dir`, without cargo's `target`, Ferry's three folders, `.git` and
/// editors' swap files. Links are not followed. A folder that does not exist is empty.
pub fn read(dir: &Path) -> Result<Files> {
    let (mut files, mut room) = (Files::new(), MAX_BYTES);
    let mut folders = vec![String::new()];
    while let Some(folder) = folders.pop() {
        let action = format!("read {}", dir.join(&folder).display());
        let entries = match fs::read_dir(dir.join(&folder)) {
            Err(error) if error.kind() == ErrorKind::NotFound => continue,
            entries => entries.cannot(&action)?,
        };
        for entry in entries {
            let entry = entry.cannot(&action)?;
            let Ok(name) = entry.file_name().into_string() else { continue };
            let (path, kind) = (format!("{folder}{name}"), entry.file_type().cannot(&action)?);
            if ["target", SUITE, PACKAGE, BASELINE].contains(&&*path) || is_litter(&name) {
                continue;
            }
            if kind.is_dir() {
                folders.push(format!("{path}/"));
            } else if kind.is_file() {
                let mut bytes = Vec::new();
                let file = fs::File::open(entry.path()).cannot(&action)?;
                file.take(room + 1).read_to_end(&mut bytes).cannot(&action)?;
                room = room.checked_sub(bytes.len() as u64).ok_or_else(|| too_large(dir))?;
                files.insert(path, bytes);
            }
            if files.len() + folders.len() > MAX_FILES {
                return Err(too_large(dir));
            }
        }
    }
    Ok(files)
}

/// Changes `dir`, which holds `old`, to hold `new`. Other files are left alone, and each file is
/// replaced whole or not at all.
pub fn update(dir: &Path, old: &Files, new: &Files) -> Result<()> {
    for gone in old.keys().filter(|path| !new.contains_key(*path)) {
        let path = dir.join(gone);
        fs::remove_file(&path).cannot(format_args!("remove {}", path.display()))?;
        let mut parents = path.ancestors().skip(1).take_while(|parent| *parent != dir);
        parents.try_for_each(fs::remove_dir).ok();
    }
    let mut changed = new.iter().filter(|(path, bytes)| old.get(*path) != Some(bytes));
    changed.try_for_each(|(path, bytes)| write(&dir.join(path), bytes))
}

/// Makes `dir`, which is Ferry's own, hold `files` and no link that an agent may have left.
pub fn replace(dir: &Path, files: &Files) -> Result<()> {
    let action = format!("clear {}", dir.display());
    fs::create_dir_all(dir).cannot(&action)?;
    // The folder itself stays, since a running agent may stand in it; so does cargo's cache.
    for entry in fs::read_dir(dir).cannot(&action)? {
        let entry = entry.cannot(&action)?;
        match entry.file_type().cannot(&action)?.is_dir() {
            true if entry.file_name() == "target" => {}
            true => fs::remove_dir_all(entry.path()).cannot(&action)?,
            false => fs::remove_file(entry.path()).cannot(&action)?,
        }
    }
    update(dir, &Files::new(), files)
}

/// Replaces the file at `path` whole or not at all, keeping its permissions.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    let write = || {
        fs::create_dir_all(parent)?;
        let permissions =
            fs::metadata(path).map_or(fs::Permissions::from_mode(0o666), |m| m.permissions());
        let mut draft =
            tempfile::Builder::new().prefix(DRAFT).permissions(permissions).tempfile_in(parent)?;
        draft.write_all(bytes)?;
        draft.persist(path).map(drop).map_err(|failed| failed.error)
    };
    write().cannot(format_args!("write {}", path.display()))
}

const DRAFT: &str = ".ferry-draft";

fn is_litter(name: &str) -> bool {
    let swap = name.starts_with('.') && name.ends_with(".swp");
    name.eq_ignore_ascii_case(".git") || name.starts_with(DRAFT) || name.ends_with('~') || swap
}

fn too_large(dir: &Path) -> Error {
    let limit = format!("{} MB or {MAX_FILES} files", MAX_BYTES >> 20);
    Error::usage(format!("{} holds more than {limit}", dir.display()))
        .hint("move build products and data out of the crate; only its `target` folder is skipped")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_update_touches_only_what_changed_and_links_are_not_followed() {
        let dir = tempfile::tempdir().unwrap();
        let old = Files::from([("a/b/gone.rs".into(), vec![1]), ("kept.rs".into(), vec![2])]);
        let new = Files::from([("a".into(), vec![3]), ("kept.rs".into(), vec![2])]);
        replace(dir.path(), &old).unwrap();
        write(&dir.path().join("target/debug/x"), b"built").unwrap();
        write(&dir.path().join(SUITE).join("main.rs"), b"Ferry's").unwrap();
        std::os::unix::fs::symlink("kept.rs", dir.path().join("link.rs")).unwrap();
        assert_eq!(read(dir.path()).unwrap(), old);

        update(dir.path(), &old, &new).unwrap();
        assert_eq!(read(dir.path()).unwrap(), new);
        assert!(
            dir.path().join("link.rs").is_symlink() && dir.path().join("target/debug/x").exists()
        );
    }
}
