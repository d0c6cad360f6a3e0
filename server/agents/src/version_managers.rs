//! Finding the program behind a version manager's shim.
//!
//! A shim needs its manager's variables, settings and folders, and writes to some of them. So the
//! manager is asked outside the sandbox, and the program that it names is run in place of the shim.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ferry_model::{Error, Result};

use crate::Environment;

/// These keep their shims in `shims/`, below a folder that is named after them.
const WITH_SHIMS_FOLDER: [&str; 4] = ["asdf", "mise", "nodenv", "pyenv"];

/// The program that `found` stands for, which is `found` itself unless that is a shim.
pub(crate) fn resolve(host: &Environment, found: PathBuf) -> Result<PathBuf> {
    let name = found.file_name().unwrap_or_default().to_string_lossy();
    let target = found.canonicalize().unwrap_or_else(|_| found.clone());
    if target.ends_with("bin/snap") {
        return Err(Error::usage(format!("`{name}` is a snap, which cannot start in the sandbox"))
            .hint("install it in another way, and put that first on PATH"));
    }
    let Some(manager) = manager_of(host, &found, &target) else { return Ok(found) };
    let mut which = Command::new(&manager);
    which.args(["which", &name]).env_clear().envs(&host.vars).current_dir(&host.root);
    let answer = which.stdin(Stdio::null()).output().ok().filter(|it| it.status.success());
    let answer = answer.map(|it| String::from_utf8_lossy(&it.stdout).trim().to_owned());
    answer.filter(|path| path.starts_with('/')).and_then(|path| host.find(&path)).ok_or_else(|| {
        Error::usage(format!("`{name}` is a shim that leads to no program"))
            .hint(format!("see what `{} which {name}` says in the project", manager.display()))
    })
}

fn manager_of(host: &Environment, shim: &Path, target: &Path) -> Option<PathBuf> {
    if target.ends_with("volta-shim") {
        return Some(target.with_file_name("volta"));
    }
    let root = shim.parent().filter(|folder| folder.ends_with("shims"))?.parent()?;
    if target.ends_with("mise") {
        return Some(target.to_owned());
    }
    // A manager's folder can have any name, and then its scripts name it.
    let is_small = target.metadata().is_ok_and(|it| it.len() < 4096);
    let script = is_small.then(|| fs::read_to_string(target).ok()).flatten().unwrap_or_default();
    let folder = root.file_name()?.to_string_lossy();
    let is_it = |name: &&str| folder.contains(name) || script.contains(&format!("{name} exec"));
    let name = WITH_SHIMS_FOLDER.into_iter().find(is_it)?;
    host.find(name).or_else(|| host.find(&root.join("bin").join(name).to_string_lossy()))
}

/// The folders of Homebrew that a program in its `Cellar` loads libraries and certificates from.
pub(crate) fn homebrew(program: &Path) -> Vec<PathBuf> {
    let cellar = program.ancestors().find(|folder| folder.ends_with("Cellar"));
    let Some(prefix) = cellar.and_then(Path::parent) else { return Vec::new() };
    let parts = ["Cellar", "opt", "lib", "etc/ca-certificates", "etc/openssl@3"];
    parts.map(|part| prefix.join(part)).into()
}
