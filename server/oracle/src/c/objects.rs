//! What a build leaves beside the project that cases see. Only a whole suite gets it, so that its
//! `make` finds nothing to build.

use std::fs;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::{Context, Result};
use walkdir::WalkDir;

use super::BuildDir;
use crate::files;
use crate::slot::WORKSPACE;
use crate::view::Node;

/// The folder that holds it, beside the stage.
const OBJECTS: &str = "objects";

/// The file that has the workspace's path as the build saw it, beside the stage.
const BUILT_IN: &str = "built-in";

impl BuildDir<'_> {
    /// Copies the files that `stage` lacks, but for the ported ones, and those that name this folder.
    pub(crate) fn keep_objects(&self, stage: &Path) -> Result<()> {
        let project = self.project();
        let objects = folder(stage);
        let inside = self.inside.as_os_str().as_bytes();
        let ported = self.program.ported_files();
        let copy = || {
            files::remove(&objects)?;
            fs::create_dir_all(&objects)?;
            fs::write(stage.with_file_name(BUILT_IN), inside)?;
            for entry in WalkDir::new(&project) {
                let entry = entry?;
                let path = entry.path().strip_prefix(&project).map_err(io::Error::other)?;
                let is_staged = stage.join(path).symlink_metadata().is_ok();
                let may_name_folder = self.inside != Path::new(WORKSPACE) && self.made(path);
                if !entry.file_type().is_file()
                    || ported.iter().any(|file| path == Path::new(file.as_str()))
                    || is_staged && (!may_name_folder || stage.join(path).is_symlink())
                {
                    continue;
                }
                let bytes = fs::read(entry.path())?;
                if !is_staged || bytes.contains_str(inside) {
                    let to = objects.join(path);
                    fs::create_dir_all(to.parent().unwrap_or(&objects))?;
                    files::fill(&to, &bytes, files::is_executable(&entry.path().metadata()?))?;
                }
            }
            io::Result::Ok(())
        };
        copy().cannot("keep the build's objects")
    }
}

/// Where the objects that go with `stage` are.
pub(crate) fn folder(stage: &Path) -> PathBuf {
    stage.with_file_name(OBJECTS)
}

/// The objects by their paths from the project's root, for a workspace that cases see at `inside`.
pub(crate) fn nodes(stage: &Path, inside: &str) -> io::Result<Vec<(PathBuf, Node)>> {
    let objects = folder(stage);
    let built_in = fs::read(stage.with_file_name(BUILT_IN))?;
    let mut nodes = Vec::new();
    for entry in WalkDir::new(&objects).sort_by_file_name() {
        let entry = entry?;
        if !entry.file_type().is_file() {
            continue;
        }
        let executable = files::is_executable(&entry.path().metadata()?);
        let mut node = Node::Copy { of: entry.path().to_owned(), executable };
        // Under Landlock each workspace has a path of its own, which makefiles and CTest's lists hold.
        if built_in != inside.as_bytes() {
            let bytes = fs::read(entry.path())?;
            if built_in.len() == inside.len() || !bytes.contains(&0) {
                node = Node::Held { bytes: bytes.replace(&built_in, inside).into(), executable };
            }
        }
        let path = entry.path().strip_prefix(&objects).map_err(io::Error::other)?;
        nodes.push((path.to_owned(), node));
    }
    Ok(nodes)
}
