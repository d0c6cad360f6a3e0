//! Learning which of the project's files a build or a case uses.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{panic, thread};

use ferry_model::{Context, Result};
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::tree::{self, Kind};

/// The paths that programs used.
#[derive(Debug, Default)]
pub(crate) struct Usage {
    /// The files that were opened.
    pub(crate) opened: BTreeSet<PathBuf>,
    /// The folders that were listed.
    pub(crate) listed: BTreeSet<PathBuf>,
    /// What was made, written, moved or removed. A folder stands for all that is in it, so the
    /// empty path, which lost events give, stands for everything.
    pub(crate) changed: BTreeSet<PathBuf>,
    /// The part of `changed` that was moved away or removed.
    pub(crate) removed: BTreeSet<PathBuf>,
}

impl Usage {
    pub(crate) fn merge(&mut self, other: Self) {
        self.opened.extend(other.opened);
        self.listed.extend(other.listed);
        self.changed.extend(other.changed);
        self.removed.extend(other.removed);
    }

    /// The part that concerns `folder`, with paths from there.
    pub(crate) fn within(&self, folder: &str) -> Self {
        let inside = |paths: &BTreeSet<PathBuf>| -> BTreeSet<PathBuf> {
            paths.iter().filter_map(|path| Some(path.strip_prefix(folder).ok()?.into())).collect()
        };
        let mut changed = inside(&self.changed);
        changed.extend(self.changed.get(Path::new("")).cloned());
        Self {
            opened: inside(&self.opened),
            listed: inside(&self.listed),
            changed,
            removed: inside(&self.removed),
        }
    }

    /// Whether a program opened or changed the file at `path`.
    pub(crate) fn has(&self, path: &Path) -> bool {
        self.opened.contains(path) || path.ancestors().any(|above| self.changed.contains(above))
    }
}

/// Reports what is done in some folders under one root, through inotify.
#[derive(Debug)]
pub(crate) struct Watcher {
    inotify: OwnedFd,
    events: WatchFlags,
    folders: HashMap<i32, PathBuf>,
}

impl Watcher {
    /// It reports changes, and with `reads` also what is opened.
    pub(crate) fn new(reads: bool) -> io::Result<Self> {
        let mut events = WatchFlags::ALL_EVENTS - WatchFlags::ACCESS - WatchFlags::CLOSE_NOWRITE;
        events.set(WatchFlags::OPEN, reads);
        let inotify =
            inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(explain)?;
        Ok(Self { inotify, events, folders: HashMap::new() })
    }

    /// Starts to watch the entries of `folder`, which is a path from `root`.
    pub(crate) fn add(&mut self, root: &Path, folder: &Path) -> io::Result<()> {
        let watch = inotify::add_watch(&self.inotify, root.join(folder), self.events);
        self.folders.insert(watch.map_err(explain)?, folder.into());
        Ok(())
    }

    /// What has been done since the last call.
    pub(crate) fn take(&mut self) -> io::Result<Usage> {
        let mut buffer = [MaybeUninit::uninit(); 8192];
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        let mut usage = Usage::default();
        loop {
            let event = match events.next() {
                Err(Errno::AGAIN) => return Ok(usage),
                event => event?,
            };
            let kind = event.events();
            if kind.contains(ReadFlags::IGNORED) {
                self.folders.remove(&event.wd());
                continue;
            }
            // An overflow of the queue has no folder, and so stands for the whole root.
            let mut path = self.folders.get(&event.wd()).cloned().unwrap_or_default();
            path.extend(event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())));
            if kind.intersects(ReadFlags::DELETE | ReadFlags::MOVED_FROM) {
                usage.removed.insert(path.clone());
            }
            if kind.contains(ReadFlags::OPEN | ReadFlags::ISDIR) {
                usage.listed.insert(path);
            } else if kind.contains(ReadFlags::OPEN) {
                usage.opened.insert(path);
            } else {
                usage.changed.insert(path);
            }
        }
    }
}

/// Runs `work`, and also returns what was used under `root` meanwhile.
pub(crate) fn observe<T>(root: &Path, work: impl FnOnce() -> T) -> Result<(T, Usage)> {
    let action = "watch the build";
    let entries = tree::list_built(root)?;
    let mut watcher = Watcher::new(true).cannot(action)?;
    watcher.add(root, Path::new("")).cannot(action)?;
    for entry in &entries {
        if matches!(entry.kind, Kind::Folder) {
            watcher.add(root, &entry.path).cannot(action)?;
        }
    }
    thread::scope(|scope| {
        let (working, ended) = mpsc::channel::<()>();
        // A long build would overflow the queue if that were read only at the end.
        let reader = scope.spawn(move || {
            let mut usage = Usage::default();
            while ended.recv_timeout(Duration::from_millis(20)) == Err(RecvTimeoutError::Timeout) {
                usage.merge(watcher.take()?);
            }
            usage.merge(watcher.take()?);
            io::Result::Ok(usage)
        });
        let result = work();
        drop(working);
        let usage = reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause));
        let mut usage = usage.cannot(action)?;
        // Through a hard link, a file can have been read under a name that nothing watches.
        let is_linked = |path: &PathBuf| {
            root.join(path).metadata().is_ok_and(|it| it.is_file() && it.nlink() > 1)
        };
        usage.opened.extend(entries.into_iter().map(|entry| entry.path).filter(is_linked));
        Ok((result, usage))
    })
}

fn explain(errno: Errno) -> io::Error {
    match errno {
        Errno::MFILE => io::Error::other("raise the sysctl fs.inotify.max_user_instances"),
        Errno::NOSPC => io::Error::other("raise the sysctl fs.inotify.max_user_watches"),
        other => other.into(),
    }
}
