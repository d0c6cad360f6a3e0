//! Temporary folders that do not pile up, even when Ferry is killed.

use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use ferry_model::{Error, Result};
use rustix::fs::{StatVfsMountFlags, statvfs};

use crate::files;
use crate::machine::{self, OTHER_TMPDIR};

/// A folder in memory, where files are made and removed several times faster.
pub(crate) const MEMORY: &str = "/dev/shm";

/// The one folder beside the scratch folders that outlasts its maker.
pub(crate) const PASSES: &str = "passes";

/// What must stay free in memory, for the files that programs write and for everyone else.
const HEADROOM: u64 = 2 << 30;

/// A folder with a `tmp` in it, fit to be a sandbox's workspace. It is locked while in use, and
/// whoever next makes one removes those that are not.
#[derive(Debug)]
pub(crate) struct Scratch {
    path: PathBuf,
    lock: File,
}

impl Scratch {
    /// One in the temporary folder.
    pub(crate) fn new() -> Result<Self> {
        Self::within(&std::env::temp_dir())
    }

    /// One in the temporary folder or in [`MEMORY`].
    pub(crate) fn within(folder: &Path) -> Result<Self> {
        // A temporary folder that never existed is a mistake, but one that has gone was cleaned.
        static HAS_WORKED: AtomicBool = AtomicBool::new(false);
        if HAS_WORKED.load(Ordering::Relaxed) {
            DirBuilder::new().recursive(true).mode(0o700).create(folder).ok();
        }
        let shown = folder.display();
        if machine::is_noexec(folder) {
            let message = format!("the temporary folder {shown} is mounted noexec");
            return Err(Error::system(message).hint(OTHER_TMPDIR));
        }
        let scratch = Self::claim(folder).map_err(|cause| {
            Error::cannot(format_args!("use the temporary folder {shown}"), &cause)
                .hint(OTHER_TMPDIR)
        })?;
        HAS_WORKED.store(true, Ordering::Relaxed);
        Ok(scratch)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the folder has been removed, as when someone cleans the temporary folder.
    pub(crate) fn is_gone(&self) -> bool {
        match (self.path.metadata(), self.lock.metadata()) {
            (Ok(now), Ok(held)) => now.ino() != held.ino(),
            _ => true,
        }
    }

    fn claim(within: &Path) -> io::Result<Self> {
        let user = rustix::process::geteuid().as_raw();
        let parent = within.canonicalize()?.join(parent_name());
        DirBuilder::new().recursive(true).mode(0o700).create(&parent)?;
        if parent.symlink_metadata()?.uid() != user {
            return Err(io::Error::other(format!("{} is another user's", parent.display())));
        }
        // Held so that no one sweeps a folder between its making and its locking.
        let turn = File::open(&parent)?;
        turn.lock()?;
        for entry in fs::read_dir(&parent)?.flatten().filter(|it| it.file_name() != PASSES) {
            if File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
                files::remove(&entry.path()).ok();
            }
        }
        let path = tempfile::Builder::new().prefix("").rand_bytes(10).tempdir_in(&parent)?.keep();
        let lock = File::open(&path)?;
        lock.lock()?;
        fs::create_dir(path.join("tmp"))?;
        Ok(Self { path, lock })
    }
}

/// The name of the folder that holds all of this user's scratch folders.
pub(crate) fn parent_name() -> String {
    format!("ferry-{}", rustix::process::geteuid().as_raw())
}

/// Whether this many bytes of files and programs can be kept in memory, and run from there.
pub(crate) fn fits_in_memory(bytes: u64) -> bool {
    let barred = StatVfsMountFlags::NOEXEC | StatVfsMountFlags::RDONLY;
    let has_room = statvfs(MEMORY).is_ok_and(|it| {
        !it.f_flag.intersects(barred) && it.f_bavail * it.f_frsize > bytes + HEADROOM
    });
    has_room && Scratch::within(Path::new(MEMORY)).is_ok()
}

impl Drop for Scratch {
    fn drop(&mut self) {
        files::remove(&self.path).ok();
    }
}
