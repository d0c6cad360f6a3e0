//! Running a crate's own tests, for a crate that has no C behind it.

use std::fs;
use std::path::Path;
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::gate::Finding;
use ferry_model::text::tail;
use ferry_model::{Context, Digest, Error, Result};
use ferry_sandbox::Sandbox;

use super::Toolchain;
use super::cargo::{self, Cargo};
use crate::machine::{self, Room};
use crate::tree;

/// How long the tests may take once they are built.
const TEST_TIMEOUT: Duration = Duration::from_secs(5 * 60);

/// What came of `cargo test`.
#[derive(Debug, Default)]
pub struct Tested {
    /// Why the crate or its tests do not build. If there are any, no test ran.
    pub errors: Vec<Finding>,
    /// How many tests passed.
    pub passed: usize,
    /// The names of the tests that failed.
    pub failing: Vec<String>,
    /// What cargo said, if the tests were built and did not all pass.
    pub failure: Option<Finding>,
    /// Whether the sandbox stopped cargo at a limit, so that the verdict is not to be cached.
    pub transient: bool,
}

/// Builds and runs the tests of the crate in `source`, in the sandbox.
///
/// The manifest must have a `[workspace]` table and must be a person's own, since its dependencies
/// are fetched outside the sandbox. Callers must take turns in `build_dir`.
pub fn test(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    source: &Path,
    build_dir: &Path,
) -> Result<Tested> {
    for folder in ["target", "home", "vendor"] {
        fs::create_dir_all(build_dir.join(folder)).cannot("prepare to test")?;
    }
    let build_dir = build_dir.canonicalize().cannot("prepare to test")?;
    let source = source.canonicalize().cannot("prepare to test")?;
    machine::check_cargo_folder(&build_dir)?;
    fetch(toolchain, &source, &build_dir)?;

    let cargo = Cargo::new(sandbox, toolchain, &source, &build_dir.join("vendor"), &build_dir)
        .env("RUSTC_BOOTSTRAP", "1");
    let compiled = cargo.compile(&["test", "--no-run"])?;
    if !compiled.succeeded {
        let mut errors = compiled.findings;
        errors.retain(|finding| finding.rule != "warning");
        return Ok(Tested { errors, transient: compiled.stopped, ..Tested::default() });
    }

    let output = cargo.run(&["test", "--no-fail-fast"], TEST_TIMEOUT)?;
    let report = output.stdout.to_str_lossy();
    let mut tested = Tested { transient: output.exit.stopped(), ..Tested::default() };
    for line in report.lines() {
        match line.strip_prefix("test ").and_then(|result| result.rsplit_once(" ... ")) {
            Some((_, "ok")) => tested.passed += 1,
            Some((name, "FAILED")) => tested.failing.push(name.to_owned()),
            _ => {}
        }
    }
    if !output.exit.success() {
        Room::of(&build_dir).require()?;
        let detail = format!("{}\n{}", tail(&report, 40), tail(&output.stderr.to_str_lossy(), 10));
        tested.failure = Some(Finding::new("case", "`cargo test` fails").detail(detail));
    }
    Ok(tested)
}

/// Fetches the crate's dependencies, unless its manifests are those of the last fetch.
fn fetch(toolchain: &Toolchain, source: &Path, build_dir: &Path) -> Result<()> {
    let mut manifests = Vec::new();
    for entry in tree::list_crate(source)? {
        if entry.path.ends_with("Cargo.toml") || entry.path.ends_with("Cargo.lock") {
            manifests.push(fs::read(source.join(&entry.path)).cannot("read the crate's manifest")?);
        }
    }
    let key = Digest::of_all(manifests);
    let stamp = build_dir.join("fetched");
    if fs::read(&stamp).is_ok_and(|fetched| fetched == key.as_ref()) {
        return Ok(());
    }
    let manifest = format!("--manifest-path={}", source.join("Cargo.toml").display());
    let output = cargo::vendor(toolchain, build_dir, &[&manifest, "vendor"])?;
    if !output.status.success() {
        let said = tail(&output.stderr.to_str_lossy(), 8);
        return Err(Error::usage(format!("cannot fetch the crate's dependencies:\n{said}"))
            .hint("they must come from crates.io or lie inside the crate's folder"));
    }
    // Cargo removes the folder if there is nothing to put in it.
    fs::create_dir_all(build_dir.join("vendor")).cannot("prepare to test")?;
    fs::write(stamp, key).cannot("note the fetched crates")
}
