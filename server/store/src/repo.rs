//! The private git repository: every tree that Ferry has seen, and a branch for each level.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ferry_model::{Context, Error, Files, Result, TreeId};
use git2::{ErrorCode, FileMode, ObjectType, Oid, Repository, RepositoryInitOptions, Signature};

use crate::database::damaged;

/// The bare repository in `.ferry/repo`.
#[derive(Debug, Clone)]
pub struct Repo(PathBuf);

impl Repo {
    /// Opens the repository at `path`, or creates one there.
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            // Built aside and renamed, so that a kill leaves either all of it or nothing.
            let parent = path.parent().unwrap_or(path);
            let draft = tempfile::tempdir_in(parent).cannot("create the private repository")?;
            create(draft.path()).map_err(unusable)?;
            if let Err(error) = std::fs::rename(draft.path(), path)
                && !path.exists()
            {
                return Err(Error::cannot("create the private repository", &error));
            }
        }
        Ok(Self(path.to_owned()))
    }

    /// Stores a tree.
    pub fn write(&self, files: &Files) -> Result<TreeId> {
        let files: Vec<_> = files.iter().map(|(path, bytes)| (path.as_str(), &bytes[..])).collect();
        Ok(TreeId(write_tree(&self.git()?, &files).map_err(unusable)?.to_string()))
    }

    /// The files of a stored tree.
    pub fn read(&self, tree: &TreeId) -> Result<Files> {
        let (git, mut files) = (self.git()?, Files::new());
        let read = tree.0.parse().and_then(|oid| read_tree(&git, oid, "", &mut files));
        read.map_err(|error| damaged(format!("tree {tree}: {}", error.message())))?;
        Ok(files)
    }

    /// Commits `tree` on `branch`. A new branch starts from `parent`, if that branch exists.
    pub fn commit(&self, branch: &str, parent: &str, tree: &TreeId, message: &str) -> Result<()> {
        let git = self.git()?;
        let tip = |name: &str| git.find_reference(&format!("refs/heads/{name}"))?.peel_to_commit();
        let reference = format!("refs/heads/{branch}");
        let commit = || {
            let parent = tip(branch).or_else(|_| tip(parent)).ok();
            let (author, tree) =
                (Signature::now("Ferry", "ferry@localhost")?, git.find_tree(tree.0.parse()?)?);
            let message = message.replace('\0', "");
            let oid =
                git.commit(None, &author, &author, &message, &tree, parent.as_ref().as_slice())?;
            git.reference(&reference, oid, true, "").map(drop)
        };
        match commit() {
            Err(error) if error.code() == ErrorCode::Locked => {
                // Git's locks outlive a killed process. The journal, not the branch, is the record.
                let _ = std::fs::remove_file(self.0.join(format!("{reference}.lock")));
                commit()
            }
            done => done,
        }
        .map_err(unusable)
    }

    /// Commits `tree` on `branch`, unless that is what the branch holds already.
    pub fn keep(&self, branch: &str, tree: &TreeId, message: &str) -> Result<()> {
        let git = self.git()?;
        let tip =
            git.find_reference(&format!("refs/heads/{branch}")).and_then(|it| it.peel_to_tree());
        if tip.is_ok_and(|tip| tip.id().to_string() == tree.0) {
            return Ok(());
        }
        self.commit(branch, "", tree, message)
    }

    /// Whether anything has been committed.
    pub fn has_branches(&self) -> Result<bool> {
        let git = self.git()?;
        let mut branches = git.branches(None).map_err(|error| damaged(error.message()))?;
        Ok(branches.next().is_some())
    }

    fn git(&self) -> Result<Repository> {
        Repository::open_bare(&self.0).map_err(|error| damaged(error.message()))
    }
}

fn create(path: &Path) -> Result<(), git2::Error> {
    let git = Repository::init_opts(
        path,
        RepositoryInitOptions::new().bare(true).external_template(false),
    )?;
    // The journal names trees, so they have to reach the disk before it does.
    git.config()?.set_bool("core.fsyncObjectFiles", true)?;
    write_tree(&git, &[]).map(drop)
}

fn write_tree(git: &Repository, files: &[(&str, &[u8])]) -> Result<Oid, git2::Error> {
    let mut tree = git.treebuilder(None)?;
    let mut folders: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for &(path, bytes) in files {
        match path.split_once('/') {
            Some((folder, rest)) => folders.entry(folder).or_default().push((rest, bytes)),
            None => drop(tree.insert(path, git.blob(bytes)?, FileMode::Blob.into())?),
        }
    }
    for (name, files) in folders {
        tree.insert(name, write_tree(git, &files)?, FileMode::Tree.into())?;
    }
    tree.write()
}

fn read_tree(
    git: &Repository,
    oid: Oid,
    prefix: &str,
    files: &mut Files,
) -> Result<(), git2::Error> {
    for entry in &git.find_tree(oid)? {
        let path = format!("{prefix}{}", String::from_utf8_lossy(entry.name_bytes()));
        if entry.kind() == Some(ObjectType::Tree) {
            read_tree(git, entry.id(), &format!("{path}/"), files)?;
        } else {
            files.insert(path, git.find_blob(entry.id())?.content().to_vec());
        }
    }
    Ok(())
}

fn unusable(error: git2::Error) -> Error {
    Error::cannot("write the private repository", &error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tree_comes_back_as_it_went_in_and_a_dead_lock_stops_no_commit() {
        let dir = tempfile::tempdir().unwrap();
        let repo = Repo::open(&dir.path().join("repo")).unwrap();
        let files = Files::from([("src/é b.rs".into(), b"\xff\r\n".into()), ("a".into(), vec![])]);
        let tree = repo.write(&files).unwrap();
        assert_eq!(repo.read(&tree).unwrap(), files);
        assert_eq!(repo.write(&Files::new()).unwrap(), TreeId::empty());

        repo.commit("FL0", "", &TreeId::empty(), "first").unwrap();
        std::fs::write(dir.path().join("repo/refs/heads/FL1.lock"), "").unwrap();
        repo.commit("FL1", "FL0", &tree, "second").unwrap();
        let git = repo.git().unwrap();
        let first = git.revparse_single("FL1~").unwrap().peel_to_commit().unwrap();
        assert_eq!(first.message_bytes(), b"first");
    }
}
