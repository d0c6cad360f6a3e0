//! The user's own git repository, which Ferry only reads.

use std::path::{Path, PathBuf};

use git2::{Commit, FileMode, ObjectType, Oid, Repository, Sort};

/// How far back a history is searched.
const MAX_COMMITS: usize = 5_000;

/// The git repository whose working tree holds a folder.
pub struct Checkout {
    git: Repository,
    /// The top of its working tree.
    top: PathBuf,
}

/// What has happened since a commit.
#[derive(Debug, Default)]
pub struct History {
    /// The messages of the commits that have changed the files in question, oldest first.
    pub messages: Vec<String>,
    /// Every file of that commit that is now gone or different, with its [`blob_id`] then.
    pub replaced: Vec<(PathBuf, String)>,
}

impl Checkout {
    /// The innermost repository around `path`, which need not exist any more.
    pub fn around(path: &Path) -> Option<Self> {
        let git = Repository::discover(path.ancestors().find(|folder| folder.is_dir())?).ok()?;
        let top = git.workdir()?.canonicalize().ok()?;
        Some(Self { git, top })
    }

    /// Whether git leaves the file out of every commit.
    pub fn ignores(&self, file: &Path) -> bool {
        let Ok(path) = file.strip_prefix(&self.top) else { return false };
        self.git.is_path_ignored(path).unwrap_or(false)
            && self.git.index().is_ok_and(|index| index.get_path(path, 0).is_none())
    }

    /// The contents that git knows by this [`blob_id`].
    pub fn blob(&self, id: &str) -> Option<Vec<u8>> {
        Some(self.git.find_blob(id.parse().ok()?).ok()?.content().to_vec())
    }

    /// The history since the last commit in which some files had the given contents, if there is one.
    pub fn since(&self, files: &[(PathBuf, Option<&[u8]>)]) -> Option<History> {
        let inside = files.iter().filter_map(|(file, bytes)| {
            Some((file.strip_prefix(&self.top).ok()?, bytes.map(blob_id)))
        });
        let (paths, wanted): (Vec<_>, Vec<_>) = inside.unzip();
        let ids_at = |commit: &Commit<'_>| -> Option<Vec<Option<String>>> {
            let tree = commit.tree().ok()?;
            Some(paths.iter().map(|it| Some(tree.get_path(it).ok()?.id().to_string())).collect())
        };
        let mut walk = self.git.revwalk().ok()?;
        walk.set_sorting(Sort::TOPOLOGICAL | Sort::TIME).ok()?;
        walk.push_head().ok()?;
        let mut messages = Vec::new();
        for id in walk.take(MAX_COMMITS) {
            let commit = self.git.find_commit(id.ok()?).ok()?;
            let ids = ids_at(&commit)?;
            if ids == wanted {
                messages.reverse();
                return Some(History { messages, replaced: self.replaced_since(&commit)? });
            }
            if commit.parents().all(|parent| ids_at(&parent).as_ref() != Some(&ids)) {
                messages.push(String::from_utf8_lossy(commit.message_bytes()).trim().to_owned());
            }
        }
        None
    }

    fn replaced_since(&self, commit: &Commit<'_>) -> Option<Vec<(PathBuf, String)>> {
        let diff = self.git.diff_tree_to_workdir(Some(&commit.tree().ok()?), None).ok()?;
        let files = diff.deltas().map(|delta| delta.old_file());
        let regular =
            files.filter(|it| matches!(it.mode(), FileMode::Blob | FileMode::BlobExecutable));
        regular.map(|it| Some((self.top.join(it.path()?), it.id().to_string()))).collect()
    }
}

/// The name that git gives to these contents in any repository.
pub fn blob_id(bytes: &[u8]) -> String {
    Oid::hash_object(ObjectType::Blob, bytes).map(|id| id.to_string()).unwrap_or_default()
}

/// The commit that the git repository around `dir` has checked out, if there is one.
pub fn checked_out(dir: &Path) -> Option<String> {
    Some(Repository::discover(dir).ok()?.head().ok()?.target()?.to_string())
}

/// The branch that the git repository around `dir` has checked out: `HEAD` if it is on none.
pub fn checked_out_branch(dir: &Path) -> Option<String> {
    let git = Repository::discover(dir).ok()?;
    let head = git.head().ok()?;
    Some(String::from_utf8_lossy(head.shorthand_bytes()).into_owned())
}
