//! Telling the machine's faults from those of a program, a crate or a cut.

mod build_log;
mod network;
mod passes;
mod room;
mod sharing;
pub mod trials;

use std::fs;
use std::path::Path;

use ferry_model::{Context, Error, Result};
use rustix::fs::{StatVfsMountFlags, statvfs};

pub(crate) use build_log::check_failed_build;
pub(crate) use room::Room;
pub(crate) use sharing::{share_disk, watch_disk};

use crate::scratch::Scratch;

/// What to do about a temporary folder that Ferry cannot use.
pub(crate) const OTHER_TMPDIR: &str = "set TMPDIR to a folder where you can write and run programs";

/// Checks quickly that the temporary folder can hold and run programs, and that cargo can build in
/// the project at `root`.
pub fn check_machine(root: &Path) -> Result<()> {
    let scratch = Scratch::new()?;
    Room::of(scratch.path()).require()?;
    // Only a write shows that the user's quota is used up.
    fs::write(scratch.path().join("probe"), vec![1; 1 << 20])
        .cannot(format_args!("write in the temporary folder {}", std::env::temp_dir().display()))
        .map_err(|error| error.hint(OTHER_TMPDIR))?;
    check_cargo_folder(&root.canonicalize().cannot(format_args!("read {}", root.display()))?)
}

/// Checks that cargo can build in `folder`, which is a canonical path in the project.
pub(crate) fn check_cargo_folder(folder: &Path) -> Result<()> {
    let obstacle = match folder.to_str() {
        None => Some("bytes that are not UTF-8"),
        // Cargo joins its folders with colons to make `LD_LIBRARY_PATH`.
        Some(path) if path.contains(':') => Some("a colon"),
        Some(_) => None,
    };
    let shown = folder.display();
    if let Some(obstacle) = obstacle {
        return Err(Error::system(format!(
            "cargo cannot build in {shown}: the path has {obstacle}"
        ))
        .hint(format!("rename or move the project so that its path is without {obstacle}")));
    }
    if is_noexec(folder) {
        return Err(Error::system(format!("cargo cannot build in {shown}: it is mounted noexec"))
            .hint("move the project to a file system where programs can run"));
    }
    Ok(())
}

/// Whether the file system of `folder` refuses to run programs.
pub(crate) fn is_noexec(folder: &Path) -> bool {
    statvfs(folder).is_ok_and(|status| status.f_flag.contains(StatVfsMountFlags::NOEXEC))
}
