//! Temporary folders that do not pile up, even when Ferry is killed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use ferry_model::{Context, Result};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::files;

const MEMORY: &str = "/dev/shm";

/// What must stay free in memory, for the files that programs write and for everyone else.
const HEADROOM: u64 = 2 << 30;

/// A folder with a `tmp` in it, fit to be a sandbox's workspace. It is locked while in use, and
/// whoever next makes one removes those that are not.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    _lock: File,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let temporary = std::env::temp_dir();
        Self::claim(&temporary).cannot(format_args!("make a folder in {}", temporary.display()))
    }

    /// One in memory, where files are made and removed several times faster. Ask [`fits_in_memory`].
    pub(crate) fn in_memory() -> Result<Self> {
        Self::claim(Path::new(MEMORY)).cannot(format_args!("make a folder in {MEMORY}"))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    fn claim(within: &Path) -> io::Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let shelf = within.canonicalize()?.join(format!("ferry-{user}"));
        DirBuilder::new().recursive(true).mode(0o700).create(&shelf)?;
        if shelf.symlink_metadata()?.uid() != user {
            return Err(io::Error::other(format!("{} is another user's", shelf.display())));
        }
        // Held so that no one sweeps a folder between its making and its locking.
        let turn = File::open(&shelf)?;
        turn.lock()?;
        for entry in fs::read_dir(&shelf)?.flatten() {
            if File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                files::remove(&entry.path()).ok();
            }
        }
        let path = tempfile::Builder::new().prefix("").rand_bytes(10).tempdir_in(&shelf)?.keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        fs::create_dir(path.join("tmp"))?;
        Ok(Self { path, _lock: lock })
    }
}

/// Whether this many bytes of files and programs can be kept in memory, and run from there.
pub(crate) fn fits_in_memory(bytes: u64) -> bool {
    let barred = StatVfsMountFlags::NOEXEC | StatVfsMountFlags::RDONLY;
    let has_room = statvfs(MEMORY).is_ok_and(|it| {
        !it.f_flag.intersects(barred) && it.f_bavail * it.f_frsize > bytes + HEADROOM
    });
    has_room && Scratch::in_memory().is_ok()
}

impl Drop for Scratch {
    fn drop(&mut self) {
        files::remove(&self.path).ok();
    }
}
