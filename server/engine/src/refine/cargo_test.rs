//! `cargo test` as the check, for a crate that has no C behind it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_model::gate::{Finding, Gate, Verdict};
use ferry_model::text::{clip, tail};
use ferry_model::{Context, Digest, Error, Files, Result};
use ferry_oracle::rust::{TIMEOUT, Toolchain};
use ferry_sandbox::{Confinement, Job, SYSTEM_PATH};
use ferry_store::{Lock, folder};

use crate::crew::Dispatcher;
use crate::gates::Inspection;

/// How long the tests may take once they are built.
const TEST_TIMEOUT: Duration = Duration::from_secs(5 * 60);
const MAX_DETAIL: usize = 4000;

/// Builds and runs the crate's tests in the sandbox.
pub(super) fn inspect(
    dispatcher: Dispatcher<'_>,
    files: &Files,
    blank: Verdict,
) -> Result<Inspection> {
    let Dispatcher { project, sandbox, reporter, .. } = dispatcher;
    let (toolchain, yard) = (Toolchain::find()?, project.paths.state("build/test"));
    let _alone = Lock::wait(&project.paths.state("build.lock"))?;
    reporter.progress("running cargo test", 0, 0);
    let [source, target, home, vendor] =
        ["crate", "target", "home", "vendor"].map(|it| yard.join(it));
    // Written afresh, so that cargo cannot take an earlier candidate's build for this one's.
    folder::replace(&source, &Files::new())?;
    folder::replace(&source, &standalone(files))?;
    [&target, &home, &vendor].iter().try_for_each(fs::create_dir_all).cannot("prepare to test")?;
    fetch(&toolchain, files, &yard)?;

    let text = |path: &Path| path.to_string_lossy().into_owned();
    let env = [
        ("PATH", format!("{}:{SYSTEM_PATH}", text(&toolchain.sysroot.join("bin")))),
        ("CARGO_HOME", text(&home)),
        ("CARGO_TARGET_DIR", text(&target)),
        ("RUSTC_BOOTSTRAP", "1".to_owned()),
    ];
    let confinement = Confinement {
        read: vec![toolchain.sysroot.clone(), vendor.clone()],
        write: vec![source.clone(), target, home],
        env: BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value))),
        limits: sandbox.limits(),
        ..Confinement::default()
    };
    let cargo = |flag: &str, timeout| {
        let argv = [
            &text(&toolchain.tool("cargo")),
            "test",
            "--offline",
            flag,
            &format!("--manifest-path={}", text(&source.join("Cargo.toml"))),
            "--config=source.crates-io.replace-with='fetched'",
            &format!("--config=source.fetched.directory={}", toml_edit::Value::from(text(&vendor))),
        ];
        sandbox.run(&confinement, &Job::new(argv, timeout))
    };

    let mut inspection = Inspection { verdict: blank, binary: None, transient: false };
    let (started, mut output) = (Instant::now(), cargo("--no-run", TIMEOUT)?);
    if output.exit.success() {
        output = cargo("--no-fail-fast", TEST_TIMEOUT)?;
        let (report, said) = (output.stdout.to_str_lossy(), output.stderr.to_str_lossy());
        let results =
            report.lines().filter_map(|line| line.strip_prefix("test ")?.rsplit_once(" ... "));
        let named = |wanted| results.clone().filter(move |(_, result)| *result == wanted);
        inspection.verdict.passed = named("ok").count();
        inspection.verdict.failing = named("FAILED").map(|(name, _)| name.to_owned()).collect();
        let failure = Finding::new("case", "`cargo test` fails")
            .detail(tail(&report, 40) + "\n" + &tail(&said, 10));
        inspection.conclude(
            Gate::Cases,
            started,
            Vec::from_iter((!output.exit.success()).then_some(failure)),
        );
    } else {
        inspection.conclude(Gate::Build, started, errors(&output.stderr.to_str_lossy()));
    }
    inspection.transient = output.exit.stopped();
    Ok(inspection)
}

/// The compiler's errors, from what cargo printed. There is at least one.
fn errors(said: &str) -> Vec<Finding> {
    let messages =
        said.split("\nerror").skip(1).filter(|it| !it.starts_with(": could not compile"));
    let finding = |message: &str| {
        let title =
            message.lines().next().and_then(|line| line.split_once(": ")).map_or("", |it| it.1);
        let detail = message.split("\n\n").next().unwrap_or(message);
        Finding::new("error", title).detail(clip(&format!("error{detail}"), MAX_DETAIL))
    };
    let mut findings: Vec<Finding> = messages.map(finding).collect();
    if findings.is_empty() {
        findings.push(Finding::new("build", "the build failed").detail(tail(said, 30)));
    }
    findings
}

/// The crate, told not to look for a workspace in the folders above.
fn standalone(files: &Files) -> Files {
    let mut files = files.clone();
    if let Some(manifest) = files.get_mut("Cargo.toml").filter(|it| !it.contains_str("[workspace"))
    {
        manifest.extend(b"\n[workspace]\n");
    }
    files
}

/// Fetches the dependencies of the first crate that a run sees, which is the person's own: no
/// candidate may change a manifest. This is outside the sandbox, and compiles nothing.
fn fetch(toolchain: &Toolchain, files: &Files, yard: &Path) -> Result<()> {
    let manifests = files
        .iter()
        .filter(|(path, _)| path.ends_with("Cargo.toml") || path.ends_with("Cargo.lock"));
    let (key, stamp) = (Digest::of_all(manifests.map(|(_, bytes)| bytes)), yard.join("fetched"));
    if fs::read(&stamp).is_ok_and(|fetched| fetched == key.as_ref()) {
        return Ok(());
    }
    let output = Command::new(toolchain.tool("cargo"))
        .args([
            "vendor",
            "--quiet",
            "--respect-source-config",
            "--manifest-path=crate/Cargo.toml",
            "vendor",
        ])
        .env("RUSTC", toolchain.tool("rustc"))
        .current_dir(yard)
        .stdin(Stdio::null())
        .output()
        .cannot("run cargo")?;
    if !output.status.success() {
        let error = Error::usage(format!(
            "cannot fetch the crate's dependencies:\n{}",
            tail(&output.stderr.to_str_lossy(), 8)
        ));
        return Err(error.hint("they must come from crates.io or lie inside the crate's folder"));
    }
    fs::create_dir_all(yard.join("vendor")).cannot("prepare to test")?;
    folder::write(&stamp, key.as_ref())
}
