//! Finding the Rust toolchain, which builds and agents both use from inside a sandbox.

use std::collections::BTreeMap;
use std::env::split_paths;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ferry_model::{Error, Result};

/// The oldest Rust that builds the kit.
const OLDEST: (u32, u32) = (1, 87);

/// The programs that some systems, such as NixOS, install apart from the compiler.
const COMPANIONS: [&str; 3] = ["cargo", "clippy-driver", "rustfmt"];

type Variables = BTreeMap<OsString, OsString>;

/// The user's default Rust toolchain, called without rustup so that it works in a sandbox.
#[derive(Debug, Clone)]
pub struct Toolchain {
    /// What `rustc -V` prints.
    pub version: String,
    /// The folder that holds the compiler and its libraries.
    pub sysroot: PathBuf,
    /// The folders of those of its programs that are not under `sysroot`.
    apart: Vec<PathBuf>,
}

impl Toolchain {
    /// The toolchain of the `rustc` on `PATH`, or the one that rustup installed if there is no other
    /// or the other is too old.
    pub fn find() -> Result<Self> {
        Self::find_with(std::env::vars_os())
    }

    /// The same for a user with these environment variables.
    pub fn find_with(
        variables: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>,
    ) -> Result<Self> {
        let variables: Variables =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        let folder = |name: &str| variables.get(&OsString::from(name)).map(PathBuf::from);
        let cargo_home = folder("CARGO_HOME").or_else(|| Some(folder("HOME")?.join(".cargo")));
        let rustups = cargo_home.map(|home| home.join("bin/rustc"));
        let mut too_old = None;
        for rustc in on_path("rustc", &variables).into_iter().chain(rustups) {
            match Self::of(&rustc, &variables) {
                Some(found) if found.require_recent().is_ok() => return Ok(found),
                found => too_old = too_old.or(found),
            }
        }
        too_old.ok_or_else(|| {
            Error::usage("there is no Rust toolchain")
                .hint("install rustc and cargo from https://rustup.rs")
        })
    }

    /// Fails if it is too old for the crates that Ferry starts.
    pub fn require_recent(&self) -> Result<()> {
        let number = self.version.split(' ').nth(1).unwrap_or_default();
        let mut parts = number.split('.').map(str::parse::<u32>);
        match (parts.next(), parts.next()) {
            (Some(Ok(major)), Some(Ok(minor))) if (major, minor) < OLDEST => {
                let (major, minor) = OLDEST;
                let place = self.sysroot.display();
                let message = format!("Rust {number} in {place} is older than {major}.{minor}");
                Err(Error::usage(message)
                    .hint("run `rustup update`, or install Rust from https://rustup.rs"))
            }
            _ => Ok(()),
        }
    }

    /// The path of `cargo`, `rustc` or another of its programs.
    pub fn tool(&self, name: &str) -> PathBuf {
        let mut places = self.program_folders().into_iter().map(|folder| folder.join(name));
        places.find(|path| path.is_file()).unwrap_or_else(|| self.sysroot.join("bin").join(name))
    }

    /// What has to be on `PATH` for it.
    pub fn program_folders(&self) -> Vec<PathBuf> {
        [self.sysroot.join("bin")].into_iter().chain(self.apart.clone()).collect()
    }

    /// What a sandbox has to show for it.
    pub fn folders(&self) -> Vec<PathBuf> {
        [self.sysroot.clone()].into_iter().chain(self.apart.clone()).collect()
    }

    fn of(rustc: &Path, variables: &Variables) -> Option<Self> {
        let sysroot = PathBuf::from(ask(rustc, &["--print", "sysroot"], variables)?);
        let mut apart = Vec::new();
        if !sysroot.join("bin/cargo").is_file() {
            let programs = COMPANIONS.iter().filter_map(|name| on_path(name, variables));
            let real = programs.filter_map(|program| program.canonicalize().ok());
            apart.extend(real.filter_map(|program| program.parent().map(Path::to_owned)));
            // What stands beside rustup is only its proxy, for some other compiler.
            apart.retain(|folder| !folder.join("rustup").exists());
        }
        let toolchain = Self { version: ask(rustc, &["-V"], variables)?, sysroot, apart };
        toolchain.tool("cargo").is_file().then_some(toolchain)
    }
}

fn on_path(name: &str, variables: &Variables) -> Option<PathBuf> {
    let folders = split_paths(variables.get(&OsString::from("PATH"))?);
    folders.map(|folder| folder.join(name)).find(|path| path.is_absolute() && path.is_file())
}

/// Asks from `/`, where no project's `rust-toolchain.toml` applies.
fn ask(rustc: &Path, args: &[&str], variables: &Variables) -> Option<String> {
    let mut command = Command::new(rustc);
    command.args(args).env_clear().envs(variables).current_dir("/").stdin(Stdio::null());
    let output = command.output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Makes a program in `prefix/bin` that answers as this version of rustc does. A shell writes
    /// it, since a file that this process has just written may still be open in a forked test.
    fn install(prefix: &Path, name: &str, version: &str) {
        fs::create_dir_all(prefix.join("bin")).unwrap();
        let answers = format!("echo rustc {version} || echo {}", prefix.display());
        let mut shell = Command::new("sh");
        shell.args(["-c", r#"echo "$1" >"$0" && chmod +x "$0""#]);
        shell.arg(prefix.join("bin").join(name));
        shell.arg(format!("#!/bin/sh\n[ $1 = -V ] && {answers}"));
        assert!(shell.status().unwrap().success());
    }

    #[test]
    fn an_old_rust_gives_way_to_rustups_and_is_refused_alone() {
        let root = tempfile::tempdir().unwrap();
        let (system, rustup) = (root.path().join("usr"), root.path().join(".cargo"));
        let find =
            || Toolchain::find_with([("PATH", system.join("bin")), ("HOME", root.path().into())]);
        assert_eq!(find().unwrap_err().message, "there is no Rust toolchain");
        for name in ["rustc", "cargo"] {
            install(&system, name, "1.75.0");
        }
        let error = find().unwrap().require_recent().unwrap_err();
        assert!(error.message.starts_with("Rust 1.75.0 in "), "{error}");
        for name in ["rustc", "cargo"] {
            install(&rustup, name, "1.100.0-nightly");
        }
        assert_eq!(find().unwrap().sysroot, rustup);
    }

    #[test]
    fn cargo_may_be_apart_from_the_compiler_unless_it_is_rustups() {
        let root = tempfile::tempdir().unwrap();
        let (compiler, other) = (root.path().join("rustc"), root.path().join("cargo"));
        install(&compiler, "rustc", "1.95.0");
        install(&other, "cargo", "");
        let path = format!("{}/bin:{}/bin", compiler.display(), other.display());
        let found = Toolchain::find_with([("PATH", &path)]).unwrap();
        assert_eq!(found.tool("cargo"), other.join("bin/cargo"));
        assert_eq!(found.folders(), [compiler, other.join("bin")]);
        install(&other, "rustup", "");
        assert!(Toolchain::find_with([("PATH", &path)]).is_err());
    }
}
