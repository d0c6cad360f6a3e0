//! A folder that cases run in, put back as it was after each.
//!
//! inotify names the paths that a case touched, so a case that writes nothing costs one system
//! call, and any other costs what it wrote, however large the project is.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use ferry_model::effects::{Entry, EntryChange, EntryKind, Timestamp};
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use crate::files;
use crate::scratch::Scratch;
use crate::usage::{Usage, Watcher};

/// The time of every file in a view, in seconds: the start of 2020.
pub(crate) const FILE_TIME: i64 = 1_577_836_800;

/// The most bytes of written files that one case may leave.
pub(crate) const MAX_WRITTEN: u64 = 256 << 20;

/// How many seconds a file's time may be off the clock and still count as the time of the run.
const CLOCK_SLACK: i64 = 2;

/// What belongs at a path.
#[derive(Debug, Clone)]
pub(crate) enum Node {
    Folder,
    Link(PathBuf),
    Copy { of: PathBuf, executable: bool },
    Held { bytes: Arc<[u8]>, executable: bool },
}

impl Node {
    fn mode(&self) -> u32 {
        match self {
            Self::Link(_) => 0o777,
            Self::Copy { executable: false, .. } | Self::Held { executable: false, .. } => 0o644,
            _ => 0o755,
        }
    }
}

/// What one case wants of a file or folder in place of the usual.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Attributes {
    pub(crate) mode: Option<u32>,
    pub(crate) time: Option<i64>,
}

/// What a case did to the view.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// New contents, or `None` for a removed file. A link's contents are its target.
    pub(crate) files: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// All that changed in any way, without its contents.
    pub(crate) entries: BTreeMap<PathBuf, EntryChange>,
    /// Some were too large to read.
    pub(crate) excessive: bool,
    /// The view was not put back, and must not be used again.
    pub(crate) spoiled: bool,
    /// The paths that the case used.
    pub(crate) usage: Usage,
    written: u64,
    /// Each inode as the case left it, since reading one can change its mode and its time.
    as_left: HashMap<u64, Metadata>,
}

#[derive(Debug)]
pub(crate) struct View {
    nodes: BTreeMap<PathBuf, Node>,
    /// The present case's exceptions.
    attributes: BTreeMap<PathBuf, Attributes>,
    /// When the view was made, in seconds since 1970.
    made_at: i64,
    /// When the present case began.
    begun_at: i64,
    watcher: Watcher,
    scratch: Scratch,
}

impl View {
    /// With `reads`, the view also reports the files that cases open.
    pub(crate) fn new(
        scratch: Scratch,
        mut nodes: BTreeMap<PathBuf, Node>,
        reads: bool,
    ) -> io::Result<Self> {
        nodes.extend(["", "tmp"].map(|folder| (folder.into(), Node::Folder)));
        let mut view = Self {
            nodes,
            attributes: BTreeMap::new(),
            made_at: now(),
            begun_at: now(),
            watcher: Watcher::new(reads)?,
            scratch,
        };
        view.make(Path::new(""))?;
        Ok(view)
    }

    pub(crate) fn root(&self) -> &Path {
        self.scratch.path()
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.nodes.contains_key(path)
    }

    /// The paths of all that belongs at and under `top`.
    pub(crate) fn paths<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
        self.under(top).map(|(path, _)| path)
    }

    pub(crate) fn has_folder(&self, path: &Path) -> bool {
        matches!(self.nodes.get(path), Some(Node::Folder))
    }

    /// Changes what belongs at `path`, and returns what belonged there.
    pub(crate) fn set(&mut self, path: &Path, node: Option<Node>) -> io::Result<Option<Node>> {
        let old = match node {
            Some(node) => self.nodes.insert(path.into(), node),
            None => self.nodes.remove(path),
        };
        self.restore(path)?;
        Ok(old)
    }

    /// `path`, with the links among the folders above it followed.
    pub(crate) fn resolve(&self, path: &Path) -> Option<PathBuf> {
        let mut resolved = PathBuf::new();
        for part in path.parent()? {
            resolved.push(part);
            if let Some(Node::Link(target)) = self.nodes.get(&resolved) {
                resolved = files::normalize(&resolved.parent()?.join(target))?;
            }
            let folder = matches!(self.nodes.get(&resolved), None | Some(Node::Folder));
            (folder && resolved.is_relative()).then_some(())?;
        }
        Some(resolved.join(path.file_name()?))
    }

    /// Sets a case's attributes, and forgets Ferry's own changes. To be called just before the case
    /// runs. It fails if someone else has removed a part of the view.
    pub(crate) fn begin(
        &mut self,
        mut attributes: BTreeMap<PathBuf, Attributes>,
    ) -> io::Result<()> {
        let removed = self.watcher.take()?.removed;
        let is_missing =
            |path: &PathBuf| self.has(path) && self.root().join(path).symlink_metadata().is_err();
        if removed.iter().any(is_missing) {
            return Err(self.cleaned());
        }
        // A mode would go through a link to whatever it names, which can be outside the view.
        attributes.retain(|path, _| !matches!(self.nodes.get(path), None | Some(Node::Link(_))));
        // A folder comes after what is in it, which its mode may put out of reach.
        for (path, wanted) in attributes.iter_mut().rev() {
            let full = self.root().join(path);
            if let Some(mode) = wanted.mode {
                fs::set_permissions(&full, Permissions::from_mode(mode))?;
            }
            if let Some(time) = wanted.time {
                set_time_to(&full, time)?;
                // A file system moves a time that it cannot hold.
                wanted.time = Some(full.symlink_metadata()?.mtime());
            }
        }
        if !attributes.is_empty() {
            self.watcher.take()?;
        }
        self.attributes = attributes;
        self.begun_at = now();
        Ok(())
    }

    fn cleaned(&self) -> io::Error {
        io::Error::other(format!("something removed files from {}", self.root().display()))
    }

    /// Collects and undoes what has changed since [`Self::begin`].
    pub(crate) fn finish(&mut self) -> io::Result<Changes> {
        if self.scratch.is_gone() {
            return Err(self.cleaned());
        }
        let mut usage = self.watcher.take()?;
        let touched = &usage.changed;
        // The sandbox holds on to these two folders, so they cannot be made anew.
        let spoiled = ["", "tmp"].iter().any(|folder| touched.contains(Path::new(folder)));
        let mut changes = Changes { spoiled, ..Changes::default() };
        let outermost = |path: &&PathBuf| !path.ancestors().skip(1).any(|up| touched.contains(up));
        let touched: Vec<_> = touched.iter().filter(outermost).collect();
        for path in &touched {
            self.collect(path, &mut changes)?;
        }
        if changes.spoiled {
            changes = Changes { spoiled: true, as_left: changes.as_left, ..Changes::default() };
            self.collect(Path::new(""), &mut changes)?;
            usage.changed.insert(PathBuf::new());
        } else {
            for path in std::mem::take(&mut self.attributes).into_keys() {
                if !touched.iter().any(|top| path.starts_with(top)) {
                    let full = self.root().join(&path);
                    fs::set_permissions(&full, Permissions::from_mode(self.nodes[&path].mode()))?;
                    set_time(&full)?;
                }
            }
            touched.into_iter().try_for_each(|path| self.restore(path))?;
        }
        Ok(Changes { usage, ..changes })
    }

    fn under<'a>(&'a self, top: &'a Path) -> impl Iterator<Item = (&'a PathBuf, &'a Node)> {
        self.nodes.range(top.to_owned()..).take_while(move |(path, _)| path.starts_with(top))
    }

    fn collect(&self, top: &Path, changes: &mut Changes) -> io::Result<()> {
        let wanted = self.under(top).filter(|(_, node)| !matches!(node, Node::Folder));
        changes.files.extend(wanted.map(|(path, _)| (path.clone(), None)));
        for (path, node) in self.under(top) {
            let before = Some(self.entry_before(path, node));
            changes.entries.insert(path.clone(), EntryChange { before, after: None });
        }
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            let full = self.root().join(&path);
            let Ok(metadata) = full.symlink_metadata() else { continue };
            let as_left = changes.as_left.entry(metadata.ino()).or_insert_with(|| metadata.clone());
            let before = changes.entries.remove(&path).and_then(|change| change.before);
            let after = Some(self.entry_after(as_left, before.as_ref()));
            let change = EntryChange { before, after };
            if change.before != change.after {
                changes.entries.insert(path.clone(), change.clone());
            }
            if !metadata.is_symlink() && metadata.mode() & 0o600 != 0o600
                || metadata.is_dir() && !files::is_executable(&metadata)
            {
                fs::set_permissions(&full, Permissions::from_mode(0o700))?;
            }
            let bytes = if metadata.is_dir() {
                for entry in fs::read_dir(&full)? {
                    pending.push(path.join(entry?.file_name()));
                }
                continue;
            } else if metadata.is_symlink() {
                full.read_link()?.into_os_string().into_vec()
            } else if !metadata.is_file() {
                continue;
            } else if changes.written + metadata.len() > MAX_WRITTEN {
                changes.excessive = true;
                continue;
            } else {
                // Through a hard link, a file elsewhere can have changed with no event.
                changes.spoiled |= metadata.nlink() > 1;
                fs::read(&full)?
            };
            let same = match self.nodes.get(&path) {
                None | Some(Node::Folder) => false,
                Some(Node::Link(target)) => target.as_os_str().as_bytes() == bytes,
                Some(Node::Copy { of, .. }) => fs::read(of)? == bytes,
                Some(Node::Held { bytes: held, .. }) => **held == bytes,
            };
            if same {
                changes.files.remove(&path);
            } else {
                changes.written += bytes.len() as u64;
                changes.entries.insert(path.clone(), change);
                changes.files.insert(path, Some(bytes));
            }
        }
        Ok(())
    }

    fn entry_before(&self, path: &Path, node: &Node) -> Entry {
        let Attributes { mode, time } = self.attributes.get(path).copied().unwrap_or_default();
        Entry {
            kind: match node {
                Node::Folder => EntryKind::Folder,
                Node::Link(_) => EntryKind::Link,
                Node::Copy { .. } | Node::Held { .. } => EntryKind::File,
            },
            mode: mode.unwrap_or(node.mode()),
            names: 1,
            modified: Some(Timestamp { seconds: time.unwrap_or(FILE_TIME), nanoseconds: 0 }),
            accessed: None,
            contents: None,
        }
    }

    /// What a case left, without the times that only say when it ran.
    fn entry_after(&self, metadata: &Metadata, before: Option<&Entry>) -> Entry {
        let kind = match metadata.file_type() {
            it if it.is_file() => EntryKind::File,
            it if it.is_dir() => EntryKind::Folder,
            it if it.is_symlink() => EntryKind::Link,
            it if it.is_fifo() => EntryKind::Fifo,
            _ => EntryKind::Socket,
        };
        let unless_since = |start: i64, seconds, nanoseconds| {
            let is_the_clock = (start - CLOCK_SLACK..=now() + CLOCK_SLACK).contains(&seconds);
            (!is_the_clock).then_some(Timestamp { seconds, nanoseconds })
        };
        let old_time = before.filter(|before| before.kind == kind).and_then(|it| it.modified);
        let mut modified = unless_since(self.begun_at, metadata.mtime(), metadata.mtime_nsec());
        if kind == EntryKind::Folder {
            // Even a scratch file that is gone again has touched its folder.
            modified = modified.or(old_time);
        }
        // An earlier case may have read the file that this time was copied from.
        let accessed = unless_since(self.made_at, metadata.atime(), metadata.atime_nsec());
        Entry {
            kind,
            mode: metadata.mode() & 0o7777,
            names: if kind == EntryKind::File { metadata.nlink() } else { 1 },
            modified,
            accessed: accessed.filter(|&time| time.seconds != FILE_TIME && Some(time) != old_time),
            contents: None,
        }
    }

    fn restore(&mut self, top: &Path) -> io::Result<()> {
        let full = self.root().join(top);
        // Writing over a file is much cheaper than making one, and keeps its place in its folder.
        let is_reusable =
            matches!(self.nodes.get(top), Some(Node::Copy { .. } | Node::Held { .. }))
                && full.symlink_metadata().is_ok_and(|file| file.is_file() && file.nlink() == 1);
        if !is_reusable {
            files::remove(&full)?;
        }
        self.make(top)?;
        full.parent().map_or(Ok(()), set_time)
    }

    fn make(&mut self, top: &Path) -> io::Result<()> {
        for (path, node) in self.under(top) {
            let full = self.root().join(path);
            match node {
                Node::Folder => {
                    fs::create_dir_all(&full)?;
                    fs::set_permissions(&full, Permissions::from_mode(0o755))?;
                }
                Node::Link(target) => symlink(target, &full)?,
                Node::Copy { of, executable } => files::write(&full, &fs::read(of)?, *executable)?,
                Node::Held { bytes, executable } => files::write(&full, bytes, *executable)?,
            }
        }
        for (path, _) in self.under(top) {
            set_time(&self.root().join(path))?;
        }
        let folders = self.under(top).filter(|(_, node)| matches!(node, Node::Folder));
        for folder in folders.map(|(path, _)| path.clone()).collect::<Vec<_>>() {
            self.watcher.add(self.scratch.path(), &folder)?;
        }
        Ok(())
    }
}

pub(crate) fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs().cast_signed()
}

fn set_time(path: &Path) -> io::Result<()> {
    set_time_to(path, FILE_TIME)
}

fn set_time_to(path: &Path, seconds: i64) -> io::Result<()> {
    let time = Timespec { tv_sec: seconds, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
