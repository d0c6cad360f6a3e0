//! The user's tree: which of its files are the project, copying them, and noticing a change.

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use ferry_model::config::{Config, InsidePath};
use ferry_model::{Context, Digest, Error, Result};

use crate::files::{fill, is_executable, is_object, relative, remove, write};

/// The most files that a project may have.
pub const MAX_FILES: usize = 100_000;

/// The most bytes that a project's files may hold together.
pub const MAX_BYTES: u64 = 1 << 30;

/// The cases that an agent wrote for a project that had none. Of all that is Ferry's, only this
/// folder counts as part of the project.
pub const SEEDS: &str = ".ferry/seeds";

/// Changed (`Some`) or deleted (`None`) files, by path from the root.
pub type Overlay = BTreeMap<String, Option<Vec<u8>>>;

/// Copies the project, with its files' times, but without version control, caches and Ferry's own
/// files. A link that leads out of the project is replaced by what it leads to.
pub fn copy_project(root: &Path, to: &Path) -> Result<()> {
    copy(root, &list(root)?, to)
}

/// Changes and deletes files under `root`.
pub fn apply(overlay: &Overlay, root: &Path) -> Result<()> {
    for (name, contents) in overlay {
        let path = root.join(InsidePath::try_from(name.clone()).map_err(Error::usage)?.as_str());
        let executable = path.metadata().is_ok_and(|old| is_executable(&old));
        match contents {
            Some(bytes) => fs::create_dir_all(path.parent().unwrap_or(root))
                .and_then(|()| write(&path, bytes, executable)),
            None => remove(&path),
        }
        .cannot(format_args!("write {name}"))?;
    }
    Ok(())
}

/// A hash of the whole project and of the settings that a recording depends on. Building in the
/// user's tree does not change it.
///
/// After its first call, a process reads only the files that have changed.
pub fn fingerprint(root: &Path, config: &Config) -> Result<Digest> {
    let mut parts = vec![Digest::of_value(&(&config.program, &config.tests, &config.bench))];
    for entry in list(root)? {
        if !is_product(&entry.path, config)
            && let Some(contents) = contents(root, &entry)?
        {
            parts.extend([Digest::of(entry.path.as_os_str().as_encoded_bytes()), contents]);
        }
    }
    Ok(Digest::of_all(parts))
}

/// Whether this is a ported file or an object, which a build in the user's tree leaves there.
pub(crate) fn is_product(path: &Path, config: &Config) -> bool {
    let program = &config.program;
    let library = program.library.iter().map(|library| &library.file);
    let ported = [&program.binary].into_iter().chain(program.more.iter().map(|it| &it.binary));
    is_object(path) || ported.chain(library).any(|file| path == Path::new(file.as_str()))
}

/// The hash of a file's contents and mode, or of a link's target. A folder has none.
pub(crate) fn contents(root: &Path, Entry { path, kind }: &Entry) -> Result<Option<Digest>> {
    match kind {
        Kind::Folder => Ok(None),
        Kind::Link(target) => Ok(Some(Digest::of(target.as_os_str().as_encoded_bytes()))),
        Kind::File(metadata) => hash(&root.join(path), metadata)
            .map(Some)
            .cannot(format_args!("read {}", path.display())),
    }
}

/// Where `path` leads once its links are followed, if that exists under `root`.
pub(crate) fn real_path(root: &Path, path: &Path) -> Option<PathBuf> {
    let real = root.join(path).canonicalize().ok()?;
    Some(real.strip_prefix(root.canonicalize().ok()?).ok()?.to_owned())
}

fn hash(path: &Path, metadata: &Metadata) -> io::Result<Digest> {
    type Stamp = (u64, u64, i64, i64);
    static KNOWN: LazyLock<Mutex<HashMap<PathBuf, (Stamp, Digest)>>> =
        LazyLock::new(Mutex::default);

    let stamp = (metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, digest)) = known.get(path).filter(|(seen, _)| *seen == stamp) {
        return Ok(digest.clone());
    }
    let digest = Digest::of_all([fs::read(path)?, vec![is_executable(metadata).into()]]);
    // A file that changed just now could change again within the same tick of the clock.
    let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(metadata.ctime().unsigned_abs());
    if changed.elapsed().is_ok_and(|age| age > Duration::from_secs(3)) {
        known.insert(path.into(), (stamp, digest.clone()));
    }
    Ok(digest)
}

/// Something in the project, by its path from the root.
#[derive(Debug, Clone)]
pub(crate) struct Entry {
    pub(crate) path: PathBuf,
    pub(crate) kind: Kind,
}

#[derive(Debug, Clone)]
pub(crate) enum Kind {
    Folder,
    File(Metadata),
    Link(PathBuf),
}

/// The project's entries, in order, each folder before what is in it.
pub(crate) fn list(root: &Path) -> Result<Vec<Entry>> {
    walk(root, Owner::User)
}

/// The entries of a tree that Ferry has built, with its build folders and its links as they are.
pub(crate) fn list_built(root: &Path) -> Result<Vec<Entry>> {
    walk(root, Owner::Build)
}

/// The entries of a crate, with its links as they are.
pub(crate) fn list_crate(root: &Path) -> Result<Vec<Entry>> {
    walk(root, Owner::Agent)
}

/// Who made a tree.
#[derive(Clone, Copy, PartialEq)]
enum Owner {
    User,
    Build,
    Agent,
}

fn walk(root: &Path, owner: Owner) -> Result<Vec<Entry>> {
    let real_root = root.canonicalize().cannot(format_args!("read {}", root.display()))?;
    let mut entries = Vec::new();
    let mut bytes = 0;
    let mut folders = vec![PathBuf::new()];
    if has_seeds(&real_root, owner) {
        let way = Path::new(SEEDS).ancestors().filter(|folder| folder.parent().is_some());
        entries.extend(way.map(|folder| Entry { path: folder.into(), kind: Kind::Folder }));
        folders.push(SEEDS.into());
    }
    while let Some(folder) = folders.pop() {
        let reading = || format!("read {}", root.join(&folder).display());
        for found in fs::read_dir(real_root.join(&folder)).cannot(reading())? {
            let path = folder.join(found.cannot(reading())?.file_name());
            let Some(kind) = classify(&real_root, &path, owner) else { continue };
            match &kind {
                Kind::Folder => folders.push(path.clone()),
                Kind::File(metadata) => bytes += metadata.len(),
                Kind::Link(_) => {}
            }
            if entries.len() >= MAX_FILES || bytes > MAX_BYTES {
                let gib = MAX_BYTES >> 30;
                let path = path.display();
                return Err(Error::usage(format!(
                    "the project is over the limit of {MAX_FILES} files and {gib} GiB, at {path}"
                ))
                .hint(
                    "move away what the build and cases do not need, or put a CACHEDIR.TAG in it",
                ));
            }
            entries.push(Entry { path, kind });
        }
    }
    entries.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(entries)
}

fn has_seeds(root: &Path, owner: Owner) -> bool {
    let seeds = root.join(SEEDS);
    let is_trusted = match owner {
        Owner::User => true,
        Owner::Build => seeds.canonicalize().is_ok_and(|real| real == seeds),
        Owner::Agent => false,
    };
    is_trusted && fs::read_dir(seeds).is_ok_and(|mut entries| entries.next().is_some())
}

fn classify(root: &Path, path: &Path, owner: Owner) -> Option<Kind> {
    if is_left_out(path) {
        return None;
    }
    let full = root.join(path);
    let mut metadata = full.symlink_metadata().ok()?;
    if metadata.is_symlink() {
        let Ok(real) = full.canonicalize() else { return full.read_link().ok().map(Kind::Link) };
        if let Ok(inside) = real.strip_prefix(root) {
            return Some(Kind::Link(relative(inside, path.parent()?)));
        }
        if owner != Owner::User {
            // Following it would let a confined program read any file through Ferry.
            return full.read_link().ok().map(Kind::Link);
        }
        if root.starts_with(&real) || full.parent()?.canonicalize().ok()?.starts_with(&real) {
            return None;
        }
        metadata = real.metadata().ok()?;
    }
    if metadata.is_dir() {
        // These mark caches, and build folders that only work where they were made.
        let marks = ["CACHEDIR.TAG", "CMakeCache.txt", "meson-private"];
        return (owner == Owner::Build || !marks.iter().any(|mark| full.join(mark).exists()))
            .then_some(Kind::Folder);
    }
    metadata.is_file().then_some(Kind::File(metadata))
}

pub(crate) fn is_left_out(path: &Path) -> bool {
    const AT_THE_ROOT: [&str; 4] = ["rust", "ferry.toml", "ferry.plan.toml", ".env"];
    const ANYWHERE: [&str; 9] = [
        ".ferry",
        ".git",
        ".hg",
        ".jj",
        ".svn",
        ".idea",
        ".vscode",
        "CMakeCache.txt",
        "CMakeFiles",
    ];
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let editor_file = name.starts_with(".#") || name.starts_with('.') && name.ends_with(".swp");
    editor_file
        || ANYWHERE.contains(&&*name)
        || path.to_str().is_some_and(|path| AT_THE_ROOT.contains(&path))
}

pub(crate) fn copy(root: &Path, entries: &[Entry], to: &Path) -> Result<()> {
    fs::create_dir_all(to).cannot(format_args!("make {}", to.display()))?;
    for Entry { path, kind } in entries {
        let new = to.join(path);
        match kind {
            Kind::Folder => fs::create_dir_all(new),
            Kind::Link(target) => remove(&new).and_then(|()| symlink(target, new)),
            Kind::File(old) => fs::read(root.join(path))
                .and_then(|bytes| fill(&new, &bytes, is_executable(old)))
                .and_then(|file| file.set_modified(old.modified()?)),
        }
        .cannot(format_args!("copy {}", path.display()))?;
    }
    Ok(())
}
