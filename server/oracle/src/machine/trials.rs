//! Trying the machine's compilers on a line of code, in the sandbox and as real builds use them.

use std::env::split_paths;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ferry_model::config::Config;
use ferry_model::text::{printable, tail};
use ferry_model::{Error, Result};
use ferry_sandbox::{Sandbox, Toolchain};

pub use super::network::shared_file_system;
pub use super::passes::Passes;
use crate::c::{self, Flavor, shims};
use crate::rust::{self, Crate, Policy};
use crate::scratch::Scratch;
use crate::tree::{self, Overlay};

const COMPILERS: [&str; 3] = ["cc", "gcc", "clang"];

const C: &str = "#include <stdio.h>\nint main(void) { return puts(\"\") < 0; }\n";

/// A crate with a library, since compiling one takes more of a sandbox than a program does.
const CRATE: [(&str, &str); 3] = [
    ("Cargo.toml", "[package]\nname = \"trial\"\nedition = \"2024\"\n"),
    ("src/lib.rs", "pub fn run() {}\n"),
    ("src/main.rs", "fn main() {\n    trial::run();\n}\n"),
];

/// A trial that passed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Passed {
    /// What was seen to work.
    pub message: String,
    /// What a person should know all the same.
    pub warnings: Vec<Error>,
}

/// Builds and runs a line of C with coverage.
pub fn coverage(sandbox: &Sandbox) -> Result<Passed> {
    let hint = "install gcc or clang with the C library's headers; for coverage, clang also needs \
        its runtime libraries (libclang-rt-dev or compiler-rt)";
    c_with(sandbox, Flavor::Coverage, "coverage", hint)
}

/// Builds and runs a line of C with the sanitizers.
pub fn sanitizers(sandbox: &Sandbox) -> Result<Passed> {
    let hint = "generated cases need them. Install their libraries: libasan-static and \
        libubsan-static on Fedora and RHEL, and libclang-rt-dev or compiler-rt for clang. If only \
        running fails, lift `ulimit -v`, or lower vm.mmap_rnd_bits to 28 with sysctl. To go \
        without, set `count = 0` under [fuzz]";
    c_with(sandbox, Flavor::Sanitized, "ASan and UBSan", hint)
}

/// Builds a small crate as the gates do.
pub fn rust(sandbox: &Sandbox, toolchain: &Toolchain) -> Result<Passed> {
    toolchain.require_recent()?;
    let scratch = Scratch::new()?;
    let dir = scratch.path().join("crate");
    tree::apply(&overlay(&CRATE), &dir)?;
    let target = scratch.path().join("build");
    let krate = Crate { dir: &dir, target: &target, name: "trial", policy: &Policy::default() };
    let built = rust::build(sandbox, toolchain, krate)?;
    if built.binary.is_some() {
        return Ok(Passed { message: toolchain.version.clone(), warnings: Vec::new() });
    }
    let said = built.findings.iter().map(|it| it.detail.as_deref().unwrap_or(&it.message));
    let said = printable(&tail(&said.collect::<Vec<_>>().join("\n"), 12));
    let message = format!("{} builds no crate in the sandbox:\n{said}", toolchain.version);
    Err(Error::usage(message).hint(
        "if it needs files outside /usr and its own folder, add them to sandbox.read in \
         ferry.toml; or install Rust from https://rustup.rs",
    ))
}

/// A warning, if the user's shell finds a compiler that builds do not.
pub fn hidden_compiler(sandbox: &Sandbox) -> Option<Error> {
    let users = std::env::var_os("PATH")?;
    let of_builds = shims::folders(sandbox).join(":");
    COMPILERS.into_iter().find_map(|name| {
        let (folder, real) = find(name, &users)?;
        let is_used = find(name, of_builds.as_ref()).is_some_and(|(_, used)| used == real);
        // A compiler cache is no other compiler.
        if is_used || sandbox.shows(&folder) || real.ends_with("ccache") {
            return None;
        }
        let folder = folder.display();
        let message = format!("builds do not use your {name}, since the sandbox hides {folder}");
        Some(Error::usage(message).hint("add the compiler's installation to sandbox.read"))
    })
}

/// Passes if any compiler does, since Ferry cannot know which of them a project calls.
fn c_with(sandbox: &Sandbox, flavor: Flavor, instruments: &str, hint: &str) -> Result<Passed> {
    let path = sandbox.search_path();
    let mut tried = Vec::new();
    let mut warnings = Vec::new();
    for name in COMPILERS {
        let Some((_, real)) = find(name, path.as_ref()) else { continue };
        // All of a compiler cache's links lead to the same program.
        if tried.contains(&real) && !real.ends_with("ccache") {
            continue;
        }
        tried.push(real);
        match build_and_run(sandbox, name, flavor)? {
            Ok(version) => {
                let message = format!("{version} builds and runs a program with {instruments}");
                return Ok(Passed { message, warnings });
            }
            Err(said) => {
                let message =
                    format!("{name} makes no working program with {instruments}:\n{said}");
                warnings.push(Error::usage(message).hint(hint));
            }
        }
    }
    Err(warnings.into_iter().next().unwrap_or_else(|| {
        Error::usage("there is no cc, gcc or clang in the sandbox").hint(
            "install gcc or clang; if it is outside /usr, put it on PATH and its folder in sandbox.read",
        )
    }))
}

/// The compiler's version, or the end of what went wrong.
fn build_and_run(
    sandbox: &Sandbox,
    compiler: &str,
    flavor: Flavor,
) -> Result<Result<String, String>> {
    let build = format!("{compiler} --version && {compiler} -o trial trial.c && ./trial");
    let settings = format!("[program]\nname = 'trial'\nbinary = 'trial'\nbuild = '{build}'");
    let program = Config::parse(&settings)?.program;
    let empty = Scratch::new()?;
    Ok(match c::build(sandbox, &program, empty.path(), &overlay(&[("trial.c", C)]), flavor)? {
        Ok(built) => Ok(printable(built.log.lines().next().unwrap_or(compiler))),
        Err(failure) => {
            // The version's text ends with an empty line.
            let said = failure.log.split_once("\n\n").map_or(&*failure.log, |(_, rest)| rest);
            let said = if said.trim().is_empty() { &failure.error.message } else { said };
            Err(printable(&tail(said.trim(), 6)))
        }
    })
}

/// The first folder of `path` that has this program, and the program's real path.
fn find(name: &str, path: &OsStr) -> Option<(PathBuf, PathBuf)> {
    split_paths(path).filter(|folder| folder.is_absolute()).find_map(|folder| {
        let real = folder.join(name).canonicalize().ok().filter(|real| Path::is_file(real))?;
        Some((folder, real))
    })
}

fn overlay(files: &[(&str, &str)]) -> Overlay {
    files.iter().map(|&(name, text)| (name.to_owned(), Some(text.into()))).collect()
}
