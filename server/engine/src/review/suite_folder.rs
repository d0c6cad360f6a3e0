//! The folders in `rust/` where a finished port carries its cases, and a library the script that
//! links it. They are no part of the crate's tree.

use std::fs;

use ferry_model::{Context, Error, Files, Result};
use ferry_store::folder::{self, PACKAGE, SUITE};

use crate::project::Paths;

/// The first file to be written in each. It tells Ferry's folder from a person's of the same name.
const MARK: (&str, &str) = (".gitattributes", "# Written by Ferry.\n*.pack -text -diff\n");

/// Whether the folder of cases is there, and Ferry wrote it.
pub(crate) fn exists(paths: &Paths) -> bool {
    is_ours(paths, SUITE)
}

/// The files in the folder `name`, which is refused if it is a person's.
pub(crate) fn read(paths: &Paths, name: &str) -> Result<Files> {
    let files = folder::read(&paths.rust().join(name))?;
    if !files.is_empty() && !is_ours(paths, name) {
        return Err(Error::refused(format!("rust/{name} is not Ferry's"))
            .hint("rename it, and `ferry run` writes its own files there"));
    }
    Ok(files)
}

/// Makes the folder `name` hold `files`.
pub(crate) fn write(paths: &Paths, name: &str, mut files: Files) -> Result<()> {
    files.insert(MARK.0.to_owned(), MARK.1.into());
    folder::update(&paths.rust().join(name), &read(paths, name)?, &files)
}

/// The files of both folders, by their paths from the crate's root.
pub(crate) fn read_all(paths: &Paths) -> Result<Files> {
    let mut all = Files::new();
    for name in [SUITE, PACKAGE] {
        let files = folder::read(&paths.rust().join(name))?.into_iter();
        all.extend(files.map(|(path, bytes)| (format!("{name}/{path}"), bytes)));
    }
    Ok(all)
}

/// Removes the folders, for when what they say of the migration may no longer hold.
pub(super) fn remove(paths: &Paths) -> Result<()> {
    for name in [SUITE, PACKAGE].into_iter().filter(|name| is_ours(paths, name)) {
        let dir = paths.rust().join(name);
        fs::remove_dir_all(&dir).cannot(format_args!("remove {}", dir.display()))?;
        // The folder above goes too, unless the crate has files of its own there.
        let _ = fs::remove_dir(dir.parent().unwrap_or(&dir));
    }
    Ok(())
}

fn is_ours(paths: &Paths, name: &str) -> bool {
    let mark = fs::read(paths.rust().join(name).join(MARK.0));
    mark.is_ok_and(|mark| mark.starts_with(b"# Written by Ferry"))
}
