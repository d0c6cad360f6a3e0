//! Finding Rust.

use std::path::{Path, PathBuf};
use std::process::Command;

use ferry_model::{Error, Result};

/// The user's default Rust toolchain, called without rustup so that it works in a sandbox.
#[derive(Debug, Clone)]
pub struct Toolchain {
    /// What `rustc -V` prints.
    pub version: String,
    /// The folder that holds the compiler and its libraries.
    pub sysroot: PathBuf,
}

impl Toolchain {
    /// The toolchain of the `rustc` on `PATH`, or else of the one that rustup installed.
    pub fn find() -> Result<Self> {
        let home = std::env::home_dir().map(|home| home.join(".cargo"));
        let cargo_home = std::env::var_os("CARGO_HOME").map(PathBuf::from).or(home);
        let mut candidates =
            ["rustc".into()].into_iter().chain(cargo_home.map(|home| home.join("bin/rustc")));
        let found = candidates.find_map(|rustc| {
            let sysroot = ask(&rustc, &["--print", "sysroot"])?.into();
            let toolchain = Self { version: ask(&rustc, &["-V"])?, sysroot };
            toolchain.tool("cargo").is_file().then_some(toolchain)
        });
        found.ok_or_else(|| {
            Error::usage("there is no Rust toolchain")
                .hint("install rustc and cargo from https://rustup.rs")
        })
    }

    /// The path of `cargo`, `rustc` or another of its programs.
    pub fn tool(&self, name: &str) -> PathBuf {
        self.sysroot.join("bin").join(name)
    }
}

/// Asks from `/`, where no project's `rust-toolchain.toml` applies.
fn ask(rustc: &Path, args: &[&str]) -> Option<String> {
    let output = Command::new(rustc).args(args).current_dir("/").output().ok()?;
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}
