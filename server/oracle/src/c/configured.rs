//! What the project's configure step left behind, kept so that later builds start after it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::{Context, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::BuildDir;
use super::steps::Steps;
use crate::files;
use crate::tree::Overlay;
use crate::usage::Usage;

/// The folder with the files that the step wrote, and the file that describes it. Both lie beside
/// the recorded source.
const FOLDER: &str = "configured";
const NOTES: &str = "configured.json";

/// One run of the configure step on the original project.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Configured {
    command: String,
    /// The workspace's path as the step saw it, which its files may hold.
    inside: String,
    /// The project's files that it read or changed.
    used: BTreeSet<String>,
    removed: Vec<String>,
}

impl Configured {
    /// The one that is kept beside `source`, if it is of these steps.
    pub(super) fn load(source: &Path, steps: &Steps<'_>) -> Option<Self> {
        let notes = fs::read(source.with_file_name(NOTES)).ok()?;
        serde_json::from_slice(&notes).ok().filter(|it: &Self| it.command == steps.configure)
    }

    /// Whether the step would do the same in `source` with `overlay` applied. It may have looked
    /// for a file or listed the sources without opening any, so the set of those must stay.
    pub(super) fn holds_for(&self, source: &Path, overlay: &Overlay) -> bool {
        overlay.iter().all(|(path, text)| match (text, source.join(path).exists()) {
            (None, exists) => !exists,
            (Some(_), false) => path.ends_with(".h") || path.starts_with('.'),
            (Some(text), true) => {
                !self.used.contains(path) || fs::read(source.join(path)).is_ok_and(|it| it == *text)
            }
        })
    }
}

impl BuildDir<'_> {
    /// Keeps beside `source` what the configure step has just done here, unless it has compiled a
    /// part of the program, which each flavor has to do for itself.
    pub(super) fn keep_configured(
        &self,
        source: &Path,
        steps: &Steps<'_>,
        usage: &Usage,
    ) -> Result<()> {
        let project = self.project();
        let folder = source.with_file_name(FOLDER);
        let notes = source.with_file_name(NOTES);
        let keep = || {
            files::remove(&notes)?;
            files::remove(&folder)?;
            let is_written = |path: &Path| self.made(path) || usage.changed.contains(path);
            let written = copy(&project, &folder, is_written, |bytes| bytes)?;
            let binary = Path::new(self.program.binary.as_str());
            if written.iter().any(|path| files::is_object(path) || path == binary) {
                return files::remove(&folder);
            }
            let name = |path: &PathBuf| path.to_string_lossy().into_owned();
            let is_gone = |path: &&PathBuf| project.join(path).symlink_metadata().is_err();
            let configured = Configured {
                command: steps.configure.to_owned(),
                inside: name(&self.inside),
                used: self.before.keys().filter(|path| usage.has(path)).map(name).collect(),
                removed: usage.removed.iter().filter(is_gone).map(name).collect(),
            };
            fs::write(&notes, serde_json::to_vec(&configured)?)
        };
        keep().cannot("keep what the configure step made")
    }

    /// Does to this folder what the configure step did to `source`, and says whether it could.
    pub(super) fn resume(&self, source: &Path, configured: &Configured) -> Result<bool> {
        let inside = self.inside.as_os_str().as_bytes();
        let folder = source.with_file_name(FOLDER);
        // Under Landlock each workspace has a path of its own, and some files hold its length too.
        if inside.len() != configured.inside.len() || !folder.is_dir() {
            return Ok(false);
        }
        let project = self.project();
        let restore = || {
            configured.removed.iter().try_for_each(|path| files::remove(&project.join(path)))?;
            copy(&folder, &project, |_| true, |bytes| bytes.replace(&configured.inside, inside))
        };
        restore().cannot("restore what the configure step made")?;
        Ok(true)
    }
}

/// Copies all folders and links and the `wanted` files, with their times, and returns those files.
/// It follows no link on either side. `adapt` gets each file's contents and each link's target.
fn copy(
    from: &Path,
    to: &Path,
    wanted: impl Fn(&Path) -> bool,
    adapt: impl Fn(Vec<u8>) -> Vec<u8>,
) -> io::Result<Vec<PathBuf>> {
    let mut copied = Vec::new();
    fs::create_dir_all(to)?;
    for entry in WalkDir::new(from).min_depth(1) {
        let entry = entry?;
        let path = entry.path().strip_prefix(from).map_err(io::Error::other)?;
        let new = to.join(path);
        let kind = entry.file_type();
        if kind.is_dir() && !new.symlink_metadata().is_ok_and(|it| it.is_dir()) {
            files::remove(&new)?;
            fs::create_dir(&new)?;
        } else if kind.is_symlink() {
            let target = adapt(entry.path().read_link()?.as_os_str().as_bytes().to_vec());
            files::remove(&new)?;
            symlink(OsStr::from_bytes(&target), &new)?;
        } else if kind.is_file() && wanted(path) {
            let old = entry.path().metadata()?;
            files::remove(&new)?;
            files::write(&new, &adapt(fs::read(entry.path())?), files::is_executable(&old))?;
            File::open(&new)?.set_modified(old.modified()?)?;
            copied.push(path.to_owned());
        }
    }
    Ok(copied)
}
