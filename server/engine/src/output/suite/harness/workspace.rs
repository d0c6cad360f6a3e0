//! A copy of the C project with the Rust program in it, which is put back as it was for each case.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Output, Stdio};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};
use std::{env, thread};

use crate::case::Case;
use crate::pack::{self, path};
use crate::program;

/// The workspace's path when the C ran.
const RECORDED_AT: &str = "/ferry";

/// Every file is dated 2020-01-01, so one with another date has been written.
const DATE: Duration = Duration::from_secs(1_577_836_800);

/// Held to start a process and to write a file. A child that inherits an open script keeps it busy.
static FORK: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy)]
enum Node<'a> {
    Folder,
    Link(&'a Path),
    File { bytes: &'a [u8], executable: bool },
}

type Tree<'a> = BTreeMap<&'a Path, Node<'a>>;

pub struct Workspace<'a> {
    root: PathBuf,
    project: Tree<'a>,
}

impl<'a> Workspace<'a> {
    pub fn new(number: usize, pack: &'a [u8], binary: &'a [u8]) -> Self {
        let mut project = Tree::new();
        for (key, values) in pack::records(pack) {
            let node = match key {
                "folder" => Node::Folder,
                "link" => Node::Link(path(values[1])),
                _ => Node::File { bytes: values[1], executable: key == "script" },
            };
            project.insert(path(values[0]), node);
        }
        add(
            &mut project,
            Path::new(program::PLACE),
            Node::File { bytes: binary, executable: true },
        );

        let temp = env::temp_dir().canonicalize().expect("there is a temporary folder");
        let root = temp.join(format!("ferry-suite-{}-{number}", process::id()));
        for folder in ["", "bin", "project"] {
            fs::create_dir(root.join(folder)).expect("the workspace is new");
        }
        symlink(Path::new("../project").join(program::PLACE), root.join("bin").join(program::NAME))
            .expect("the workspace is writable");
        Self { root, project }
    }

    /// The first way in which the program does not do what the C did.
    pub fn judge(&self, case: &Case<'a>) -> io::Result<Option<String>> {
        let mut tree = self.project.clone();
        add(&mut tree, Path::new(case.cwd), Node::Folder);
        for &(name, bytes) in &case.carried {
            let executable = bytes.starts_with(b"#!") || bytes.starts_with(b"\x7fELF");
            add(&mut tree, name, Node::File { bytes, executable });
        }
        self.lay_out(&tree, case)?;
        let Output { status, stdout, stderr } = self.run(case)?;
        let fault = (status.code() != Some(case.status))
            .then(|| format!("{status}, expected {}", case.status))
            .or_else(|| case.difference("stdout", case.stdout, &self.mask(&stdout)))
            .or_else(|| case.difference("stderr", case.stderr?, &self.mask(&stderr)))
            .or(self.wrong_file(&tree, case)?);
        // Carried files have the common date, so the next case would take them for the project's.
        case.carried.iter().try_for_each(|(name, _)| remove(&self.place(name)))?;
        Ok(fault)
    }

    fn lay_out(&self, tree: &Tree, case: &Case) -> io::Result<()> {
        remove(&self.root.join("tmp"))?;
        fs::create_dir(self.root.join("tmp"))?;
        case.carried.iter().try_for_each(|(name, _)| remove(&self.place(name)))?;
        for name in self.changed(tree)? {
            let place = self.place(&name);
            remove(&place)?;
            match tree.get(&*name) {
                None => {}
                Some(Node::Folder) => fs::create_dir(place)?,
                Some(Node::Link(target)) => symlink(target, place)?,
                Some(&Node::File { bytes, executable }) => {
                    let (_no_fork, mode) = (FORK.lock(), if executable { 0o755 } else { 0o644 });
                    let mut file =
                        File::options().write(true).create_new(true).mode(mode).open(place)?;
                    file.write_all(bytes)?;
                    file.set_modified(SystemTime::UNIX_EPOCH + DATE)?;
                }
            }
        }
        Ok(())
    }

    fn run(&self, case: &Case) -> io::Result<Output> {
        let (root, binary) = (self.root.display(), self.place(Path::new(program::PLACE)));
        let beside = binary.parent().unwrap_or(&binary).display();
        let moved = |value: &str| value.replace(&format!("{RECORDED_AT}/"), &format!("{root}/"));
        let mut command = Command::new("/usr/bin/timeout");
        command
            .args(["-s", "KILL", &(10 * case.seconds.max(1)).to_string(), "/bin/sh", "-c"])
            .arg(format!("umask 022; {}", case.command))
            .current_dir(self.place(Path::new(case.cwd)))
            .env_clear()
            .env("PATH", format!("{root}/bin:{beside}:/usr/local/bin:/usr/bin:/bin"))
            .envs([("HOME", self.root.join("tmp")), ("TMPDIR", self.root.join("tmp"))])
            .envs([("LC_ALL", "C"), ("TZ", "UTC")])
            .envs(case.env.iter().map(|(name, value)| (name, moved(value))))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut child = {
            let _no_writing = FORK.lock();
            command.spawn()?
        };
        let stdin = child.stdin.take();
        thread::scope(|scope| {
            // A program need not read all of its input.
            scope.spawn(|| stdin.map(|mut pipe| pipe.write_all(case.stdin)));
            child.wait_with_output()
        })
    }

    fn wrong_file(&self, tree: &Tree, case: &Case) -> io::Result<Option<String>> {
        let mut names = if case.other_files { BTreeSet::new() } else { self.changed(tree)? };
        names.extend(case.files.keys().map(|name| name.to_path_buf()));
        Ok(names.iter().find_map(|name| {
            let before = match tree.get(&**name) {
                Some(&Node::File { bytes, .. }) => Some(bytes),
                _ => None,
            };
            let place = self.place(name);
            if place.is_symlink() {
                return None;
            }
            let actual = place.is_file().then(|| fs::read(&place).unwrap_or_default());
            let what = name.display().to_string();
            match (case.files.get(&**name).copied().unwrap_or(before), actual) {
                (Some(wanted), Some(got)) => case.difference(&what, wanted, &self.mask(&got)),
                (Some(_), None) => Some(format!("{what} is missing")),
                (None, Some(_)) => Some(format!("{what} should not be there")),
                (None, None) => None,
            }
        }))
    }

    /// The paths at which the project is not `tree`, each folder before what is in it.
    fn changed(&self, tree: &Tree) -> io::Result<BTreeSet<PathBuf>> {
        let mut changed: BTreeSet<_> = tree.keys().map(|name| name.to_path_buf()).collect();
        let mut folders = vec![PathBuf::new()];
        while let Some(folder) = folders.pop() {
            for entry in fs::read_dir(self.place(&folder))? {
                let entry = entry?;
                let (name, found) = (folder.join(entry.file_name()), entry.metadata()?);
                let intact = match tree.get(&*name) {
                    None => false,
                    Some(Node::Folder) => found.is_dir(),
                    Some(Node::Link(target)) => {
                        entry.path().read_link().is_ok_and(|it| it == *target)
                    }
                    Some(Node::File { bytes, .. }) => {
                        found.modified()? == SystemTime::UNIX_EPOCH + DATE
                            && found.len() == bytes.len() as u64
                    }
                };
                folders.extend(found.is_dir().then(|| name.clone()));
                if intact {
                    changed.remove(&name);
                } else {
                    changed.insert(name);
                }
            }
        }
        Ok(changed)
    }

    /// `bytes`, with the workspace's path spelled as the C saw it.
    fn mask(&self, mut bytes: &[u8]) -> Vec<u8> {
        let (root, mut masked) = (self.root.as_os_str().as_encoded_bytes(), Vec::new());
        while let Some(at) = bytes.windows(root.len()).position(|window| window == root) {
            masked.extend(bytes[..at].iter().chain(RECORDED_AT.as_bytes()));
            bytes = &bytes[at + root.len()..];
        }
        masked.extend(bytes);
        masked
    }

    fn place(&self, name: &Path) -> PathBuf {
        self.root.join("project").join(name)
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
