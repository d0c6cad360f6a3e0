//! The folder in `rust/` where a finished port carries its cases. It is no part of the crate's tree.

use std::fs;
use std::path::PathBuf;

use ferry_model::{Context, Result};
use ferry_store::folder;

use crate::project::Paths;

/// The first file to be written there. It tells Ferry's folder from a person's of the same name.
pub(crate) const MARK: (&str, &str) = (".gitattributes", "# Written by Ferry.\n*.pack -text\n");

pub(crate) fn path(paths: &Paths) -> PathBuf {
    paths.rust().join(folder::SUITE)
}

/// Whether the folder is there, and Ferry wrote it.
pub(crate) fn exists(paths: &Paths) -> bool {
    fs::read(path(paths).join(MARK.0)).is_ok_and(|mark| mark.starts_with(b"# Written by Ferry"))
}

/// Removes the folder, for when what it says of the migration may no longer hold.
pub(super) fn remove(paths: &Paths) -> Result<()> {
    let dir = path(paths);
    if exists(paths) {
        fs::remove_dir_all(&dir).cannot(format_args!("remove {}", dir.display()))?;
        // `tests` goes too, unless the crate has tests of its own.
        let _ = fs::remove_dir(dir.parent().unwrap_or(&dir));
    }
    Ok(())
}
