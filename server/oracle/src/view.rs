//! A folder that cases run in, put back as it was after each.
//!
//! inotify names the paths that a case touched, so a case that writes nothing costs one system
//! call, and any other costs what it wrote, however large the project is.

use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{AtFlags, CWD, Timespec, Timestamps};

use crate::files;
use crate::scratch::Scratch;
use crate::usage::{Usage, Watcher};

/// The time of every file in a view, in seconds: the start of 2020.
pub(crate) const FILE_TIME: i64 = 1_577_836_800;

/// The most bytes of written files that one case may leave.
pub(crate) const MAX_WRITTEN: u64 = 256 << 20;

/// What belongs at a path.
#[derive(Debug, Clone)]
pub(crate) enum Node {
    Folder,
    Link(PathBuf),
    Copy { of: PathBuf, executable: bool },
    Held { bytes: Arc<[u8]>, executable: bool },
}

/// What a case did to the view.
#[derive(Debug, Default)]
pub(crate) struct Changes {
    /// New contents, or `None` for a removed file. A link's contents are its target.
    pub(crate) files: BTreeMap<PathBuf, Option<Vec<u8>>>,
    /// Some were too large to read.
    pub(crate) excessive: bool,
    /// The view was not put back, and must not be used again.
    pub(crate) spoiled: bool,
    /// The paths that the case used.
    pub(crate) usage: Usage,
    written: u64,
}

#[derive(Debug)]
pub(crate) struct View {
    nodes: BTreeMap<PathBuf, Node>,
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
        let mut view = Self { nodes, watcher: Watcher::new(reads)?, scratch };
        view.make(Path::new(""))?;
        Ok(view)
    }

    pub(crate) fn root(&self) -> &Path {
        self.scratch.path()
    }

    pub(crate) fn has(&self, path: &Path) -> bool {
        self.nodes.contains_key(path)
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

    /// Forgets Ferry's own changes. To be called just before a case runs. It fails if someone else
    /// has removed a part of the view.
    pub(crate) fn begin(&mut self) -> io::Result<()> {
        let removed = self.watcher.take()?.removed;
        let is_missing =
            |path: &PathBuf| self.has(path) && self.root().join(path).symlink_metadata().is_err();
        if removed.iter().any(is_missing) { Err(self.cleaned()) } else { Ok(()) }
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
            changes = Changes { spoiled: true, ..Changes::default() };
            self.collect(Path::new(""), &mut changes)?;
            usage.changed.insert(PathBuf::new());
        } else {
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
        let mut pending = vec![top.to_owned()];
        while let Some(path) = pending.pop() {
            let full = self.root().join(&path);
            let Ok(metadata) = full.symlink_metadata() else { continue };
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
                changes.files.insert(path, Some(bytes));
            }
        }
        Ok(())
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

fn set_time(path: &Path) -> io::Result<()> {
    let time = Timespec { tv_sec: FILE_TIME, tv_nsec: 0 };
    let times = Timestamps { last_access: time, last_modification: time };
    Ok(rustix::fs::utimensat(CWD, path, &times, AtFlags::SYMLINK_NOFOLLOW)?)
}
