//! A copy of the C project with the Rust program in it, which is put back as it was for each case.

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::fs::{self, File, FileTimes, Metadata, Permissions};
use std::io::{self, Write};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::time::{Duration, SystemTime};

use crate::call::{self, Call, FORK};
use crate::case::Case;
use crate::entry::{self, Entry};
use crate::pack::{self, path};
use crate::program;

/// The workspace's path when the C ran.
const RECORDED_AT: &str = "/ferry";

/// Where NixOS and Guix keep what other systems have in `/usr/bin`.
const PROFILES: [&str; 2] = ["/run/current-system/sw/bin", "/run/current-system/profile/bin"];

/// How the pack spells `$HOME` and `$TMPDIR`.
const TEMPORARY: &str = "/tmp";

/// Every file is dated 2020-01-01, so one with another date has been written.
const DATE: i64 = 1_577_836_800;

#[derive(Clone, Copy)]
enum Node<'a> {
    Folder,
    Link(&'a Path),
    File { bytes: &'a [u8], executable: bool },
}

type Tree<'a> = BTreeMap<&'a Path, Node<'a>>;

/// All that is in the project and in the temporary folder.
type Survey = BTreeMap<PathBuf, Metadata>;

pub struct Workspace<'a> {
    root: PathBuf,
    project: Tree<'a>,
}

impl<'a> Workspace<'a> {
    /// `built` are the files under test, each with its place in the project.
    pub fn new(number: usize, pack: &'a [u8], built: &'a [(&str, Vec<u8>)]) -> Self {
        let mut project = Tree::new();
        for (key, values) in pack::records(pack) {
            let node = match key {
                "folder" => Node::Folder,
                "link" => Node::Link(path(values[1])),
                _ => Node::File { bytes: values[1], executable: key == "script" },
            };
            project.insert(path(values[0]), node);
        }
        for (place, bytes) in built {
            add(&mut project, Path::new(place), Node::File { bytes, executable: true });
        }

        let temp = env::temp_dir().canonicalize().expect("there is a temporary folder");
        let root = temp.join(format!("ferry-suite-{}-{number}", process::id()));
        for folder in ["", "bin", "project", "tmp"] {
            fs::create_dir(root.join(folder)).expect("the workspace is new");
        }
        for (name, place) in program::ON_PATH {
            symlink(Path::new("../project").join(place), root.join("bin").join(name))
                .expect("the workspace is writable");
        }
        Self { root, project }
    }

    /// Builds a library and its test programs, and returns them with their places.
    pub fn prepare(&self, script: &str) -> io::Result<Vec<(&'static str, Vec<u8>)>> {
        self.restore(&self.project)?;
        let status = Command::new("/bin/sh")
            .args(["-c", script])
            .current_dir(self.root.join("project"))
            .env("CRATE", env!("CARGO_MANIFEST_DIR"))
            .env("OUT", self.root.join("tmp"))
            .status()?;
        if !status.success() {
            return Err(io::Error::other(status.to_string()));
        }
        let read = |&place: &&'static str| Ok((place, fs::read(self.place(Path::new(place)))?));
        program::PREPARED.iter().map(read).collect()
    }

    /// The first way in which the program does not do what the C did.
    pub fn judge(&self, case: &Case<'a>) -> io::Result<Option<String>> {
        let mut tree = self.project.clone();
        add(&mut tree, Path::new(case.cwd), Node::Folder);
        for &(name, bytes) in &case.carried {
            let executable = bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF");
            add(&mut tree, name, Node::File { bytes, executable });
        }
        for &name in &case.folders {
            add(&mut tree, name, Node::Folder);
        }
        for &(name, target) in &case.links {
            if !matches!(tree.get(name), Some(Node::Folder)) {
                add(&mut tree, name, Node::Link(target));
            }
        }
        let fault = self.judge_in(&tree, case);
        // Carried files have the common date, so the next case would take them for the project's.
        case.carried.iter().try_for_each(|(name, _)| remove(&self.place(name)))?;
        fault
    }

    fn judge_in(&self, tree: &Tree, case: &Case) -> io::Result<Option<String>> {
        let before = self.lay_out(tree, case)?;
        let start = now();
        let Call { status, stdout, stderr, stdin_read, late_at } = self.run(case, "")?;
        let after = self.survey()?;
        let stderr = self.mask(&stderr);
        let fault = (status.code() != Some(case.status))
            .then(|| format!("{status}, expected {}", case.status))
            .or_else(|| case.difference("stdout", case.stdout, &self.mask(&stdout)))
            .or_else(|| case.difference("stderr", case.stderr?, &stderr))
            .or_else(|| self.wrong_file(tree, case, &after))
            .or_else(|| self.wrong_entry(case, &before, &after, start))
            .or_else(|| Some(format!("holds output back after byte {} of stdin", late_at?)))
            .or_else(|| {
                let allowed = case.stdin_read.as_ref().filter(|it| !it.contains(&stdin_read))?;
                Some(format!("read {stdin_read} bytes of stdin, expected {allowed:?}"))
            });
        if fault.is_some() || case.order.is_empty() {
            return Ok(fault);
        }

        self.lay_out(tree, case)?;
        let both = self.run(case, "exec 2>&1; ")?.stdout;
        self.survey()?;
        let order = call::interleaving(&stderr, &self.mask(&both));
        Ok(case.order.iter().find_map(|(line, allowed)| {
            let before = order.get(*line).filter(|before| !allowed.contains(before))?;
            let number = line + 1;
            Some(format!(
                "with 2>&1, stderr line {number} follows {before} bytes, expected {allowed:?}"
            ))
        }))
    }

    /// Returns what the case will find.
    fn lay_out(&self, tree: &Tree, case: &Case) -> io::Result<Survey> {
        remove(&self.root.join("tmp"))?;
        fs::create_dir(self.root.join("tmp"))?;
        case.carried.iter().try_for_each(|(name, _)| remove(&self.place(name)))?;
        self.restore(tree)?;
        let mut found = self.survey()?;
        let has_attributes = |name: &Path| found.get(name).is_some_and(|it| !it.is_symlink());
        for (name, _) in found.iter().filter(|(_, it)| it.is_dir()) {
            set_time(&self.place(name), DATE)?;
        }
        for &(name, time) in case.times.iter().filter(|(name, _)| has_attributes(name)) {
            set_time(&self.place(name), time)?;
        }
        for &(name, mode) in case.modes.iter().filter(|(name, _)| has_attributes(name)) {
            fs::set_permissions(self.place(name), Permissions::from_mode(mode))?;
        }
        for (name, metadata) in &mut found {
            *metadata = self.place(name).symlink_metadata()?;
        }
        Ok(found)
    }

    /// Makes the project's files those of `tree`.
    fn restore(&self, tree: &Tree) -> io::Result<()> {
        for name in self.changed(tree, &self.survey()?) {
            let place = self.place(&name);
            remove(&place)?;
            match tree.get(&*name) {
                None => {}
                Some(Node::Folder) => fs::create_dir(place)?,
                Some(Node::Link(target)) => symlink(target, place)?,
                Some(&Node::File { bytes, executable }) => {
                    let _no_fork = FORK.lock();
                    File::create_new(&place)?.write_all(bytes)?;
                    fs::set_permissions(&place, Permissions::from_mode(usual_mode(executable)))?;
                    set_time(&place, DATE)?;
                }
            }
        }
        Ok(())
    }

    /// `prelude` is shell text to run first.
    fn run(&self, case: &Case, prelude: &str) -> io::Result<Call> {
        let (root, binary) = (self.root.display(), self.place(Path::new(program::ON_PATH[0].1)));
        let beside = binary.parent().unwrap_or(&binary).display();
        let moved = |value: &str| value.replace(&format!("{RECORDED_AT}/"), &format!("{root}/"));
        let library = program::PREPARED.first().and_then(|file| Path::new(file).parent());
        let profile = PROFILES.into_iter().find(|folder| Path::new(folder).is_dir());
        let more_path = profile.map(|folder| format!(":{folder}")).unwrap_or_default();
        let mut command = Command::new(Path::new(profile.unwrap_or("/usr/bin")).join("timeout"));
        command
            .args(["-s", "KILL", &(10 * case.seconds.max(1)).to_string(), "/bin/sh", "-c"])
            .arg(format!("{prelude}umask {}; {}", case.umask.unwrap_or("022"), case.command))
            .current_dir(self.place(Path::new(case.cwd)))
            .env_clear()
            .env("PATH", format!("{root}/bin:{beside}:/usr/local/bin:/usr/bin:/bin{more_path}"))
            .envs([("HOME", self.root.join("tmp")), ("TMPDIR", self.root.join("tmp"))])
            .envs([("LC_ALL", "C"), ("TZ", "UTC")])
            .envs(library.map(|folder| ("LD_LIBRARY_PATH", self.place(folder))))
            .envs(case.env.iter().map(|(name, value)| (name, moved(value))));
        for name in &case.unset {
            command.env_remove(name);
        }
        call::run(command, case)
    }

    fn wrong_file(&self, tree: &Tree, case: &Case, after: &Survey) -> Option<String> {
        let mut names = if case.other_files { BTreeSet::new() } else { self.changed(tree, after) };
        names.extend(case.files.keys().map(|name| name.to_path_buf()));
        names.iter().filter(|name| !self.went_to_the_real_tmp(name)).find_map(|name| {
            let before = match tree.get(&**name) {
                Some(&Node::File { bytes, .. }) => Some(bytes),
                Some(Node::Link(target)) => Some(target.as_os_str().as_encoded_bytes()),
                _ => None,
            };
            let place = self.place(name);
            let actual = match place.read_link() {
                Ok(target) => Some(target.into_os_string().into_vec()),
                Err(_) => place.is_file().then(|| fs::read(&place).unwrap_or_default()),
            };
            let what = name.display().to_string();
            match (case.files.get(&**name).copied().unwrap_or(before), actual) {
                (Some(wanted), Some(got)) => {
                    // The C's `$TMPDIR` was `/tmp`, and its `$HOME` another name for that.
                    let [wanted, got] = [wanted, &self.mask(&got)]
                        .map(|text| replace(text, &format!("{RECORDED_AT}/tmp"), TEMPORARY));
                    case.difference(&what, &wanted, &got)
                }
                (Some(_), None) => Some(format!("{what} is missing")),
                (None, Some(_)) => Some(format!("{what} should not be there")),
                (None, None) => None,
            }
        })
    }

    fn wrong_entry(
        &self,
        case: &Case,
        before: &Survey,
        after: &Survey,
        start: i64,
    ) -> Option<String> {
        let end = now();
        let entry = |survey: &Survey, name: &Path| Some(Entry::of(survey.get(name)?, start, end));
        let mut names: BTreeSet<&Path> = case.entries.keys().copied().collect();
        if !case.other_files {
            names.extend(before.keys().chain(after.keys()).map(PathBuf::as_path));
        }
        names.retain(|name| !case.passed_over.iter().any(|top| name.starts_with(top)));
        names.into_iter().filter(|name| !self.went_to_the_real_tmp(name)).find_map(|name| {
            let old = entry(before, name);
            let mut got = entry(after, name);
            // Even a scratch file that is gone again has touched its folder.
            if let (Some(old), Some(got)) = (&old, &mut got) {
                let is_folder = old.kind == "folder" && got.kind == "folder";
                if is_folder && got.modified == "now" {
                    got.modified.clone_from(&old.modified);
                }
            }
            let wanted = case.entries.get(name).unwrap_or(&old);
            let how = entry::difference(case, wanted.as_ref(), got.as_ref())?;
            Some(format!("{} {how}", name.display()))
        })
    }

    /// With no sandbox, a case that spells out `/tmp` shares that folder with everything else.
    fn went_to_the_real_tmp(&self, name: &Path) -> bool {
        let is_absent = |path: &Path| path.symlink_metadata().is_err();
        name.starts_with(TEMPORARY) && is_absent(&self.place(name)) && !is_absent(name)
    }

    fn survey(&self) -> io::Result<Survey> {
        let mut all = entry::walk(&self.root.join("project"))?;
        let temporary = entry::walk(&self.root.join("tmp"))?.into_iter();
        all.extend(temporary.map(|(name, found)| (Path::new(TEMPORARY).join(name), found)));
        Ok(all)
    }

    /// The paths at which the project is not `tree`, each folder before what is in it.
    fn changed(&self, tree: &Tree, survey: &Survey) -> BTreeSet<PathBuf> {
        let mut changed: BTreeSet<_> = tree.keys().map(|name| name.to_path_buf()).collect();
        for (name, found) in survey.iter().filter(|(name, _)| name.is_relative()) {
            let intact = match tree.get(&**name) {
                None => false,
                Some(Node::Folder) => found.is_dir(),
                Some(Node::Link(target)) => {
                    self.place(name).read_link().is_ok_and(|it| it == *target)
                }
                Some(&Node::File { bytes, executable }) => {
                    (found.mtime(), found.mtime_nsec(), found.nlink()) == (DATE, 0, 1)
                        && found.mode() & 0o7777 == usual_mode(executable)
                        && found.len() == bytes.len() as u64
                }
            };
            if intact {
                changed.remove(name);
            } else {
                changed.insert(name.clone());
            }
        }
        changed
    }

    /// `bytes`, with the workspace's path spelled as the C saw it.
    fn mask(&self, bytes: &[u8]) -> Vec<u8> {
        replace(bytes, &self.root.to_string_lossy(), RECORDED_AT)
    }

    fn place(&self, name: &Path) -> PathBuf {
        match name.strip_prefix(TEMPORARY) {
            Ok(name) => self.root.join("tmp").join(name),
            Err(_) => self.root.join("project").join(name),
        }
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.root);
    }
}

/// Adds a node and the folders that it needs. A folder leaves what is there, which may be a link.
fn add<'a>(tree: &mut Tree<'a>, name: &'a Path, node: Node<'a>) {
    for folder in name.ancestors().filter(|folder| !folder.as_os_str().is_empty()) {
        tree.entry(folder).or_insert(Node::Folder);
    }
    if !matches!(node, Node::Folder) {
        tree.insert(name, node);
    }
}

fn remove(path: &Path) -> io::Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn replace(mut bytes: &[u8], from: &str, to: &str) -> Vec<u8> {
    let mut replaced = Vec::new();
    while let Some(at) = bytes.windows(from.len()).position(|window| window == from.as_bytes()) {
        replaced.extend(bytes[..at].iter().chain(to.as_bytes()));
        bytes = &bytes[at + from.len()..];
    }
    replaced.extend(bytes);
    replaced
}

fn usual_mode(executable: bool) -> u32 {
    if executable { 0o755 } else { 0o644 }
}

fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as i64
}

fn set_time(path: &Path, seconds: i64) -> io::Result<()> {
    let distance = Duration::from_secs(seconds.unsigned_abs());
    let epoch = SystemTime::UNIX_EPOCH;
    let time = if seconds < 0 { epoch - distance } else { epoch + distance };
    File::open(path)?.set_times(FileTimes::new().set_modified(time).set_accessed(time))
}
