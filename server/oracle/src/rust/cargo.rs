//! Calling cargo: in the sandbox to compile, and outside it only to fetch crates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::gate::Finding;
use ferry_model::text::tail;
use ferry_model::{Context, Result};
use ferry_sandbox::{Confinement, Job, Output, Sandbox};

use super::{TIMEOUT, Toolchain, diagnostics};
use crate::machine::{self, Room};

/// Cargo in the sandbox: offline, and without anyone's configuration.
pub(super) struct Cargo<'a> {
    sandbox: &'a Sandbox,
    confinement: Confinement,
    program: PathBuf,
    build_dir: &'a Path,
    /// The arguments that every call ends with.
    arguments: Vec<String>,
}

/// What came of compiling a crate.
pub(super) struct Compiled {
    pub(super) succeeded: bool,
    /// After a failure there is at least one that is not a warning.
    pub(super) findings: Vec<Finding>,
    /// Whether the sandbox stopped cargo at one of its limits.
    pub(super) stopped: bool,
}

impl<'a> Cargo<'a> {
    /// Works on the crate in `source`, with the fetched crates in `vendor`. The folders `target` and
    /// `home` must exist in `build_dir`.
    pub(super) fn new(
        sandbox: &'a Sandbox,
        toolchain: &Toolchain,
        source: &Path,
        vendor: &Path,
        build_dir: &'a Path,
    ) -> Self {
        let target = build_dir.join("target");
        let home = build_dir.join("home");
        let own: Vec<_> = toolchain.program_folders().iter().map(|folder| text(folder)).collect();
        let env = [
            ("PATH", format!("{}:{}", own.join(":"), sandbox.search_path())),
            ("CARGO_HOME", text(&home)),
            ("CARGO_TARGET_DIR", text(&target)),
            ("CLIPPY_CONF_DIR", text(&home)),
        ];
        // Cargo reads configuration from the folders above its own, so it starts in `/`.
        let confinement = Confinement {
            read: [toolchain.folders(), vec![vendor.into()]].concat(),
            write: vec![source.into(), target, home],
            env: BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value))),
            limits: sandbox.limits(),
            ..Confinement::default()
        };
        let arguments = vec![
            "--offline".to_owned(),
            format!("--jobs={}", ferry_pool::jobs()),
            format!("--manifest-path={}", text(&source.join("Cargo.toml"))),
            "--config=source.crates-io.replace-with='fetched'".to_owned(),
            format!("--config=source.fetched.directory={}", toml::Value::from(text(vendor))),
        ];
        Self { sandbox, confinement, program: toolchain.tool("cargo"), build_dir, arguments }
    }

    /// Sets an environment variable.
    pub(super) fn env(mut self, name: &str, value: &str) -> Self {
        self.confinement.env.insert(name.to_owned(), value.to_owned());
        self
    }

    /// Has cargo call `script` in place of rustc for the crate itself.
    pub(super) fn wrapper(mut self, script: &Path) -> Self {
        self.confinement.read.push(script.into());
        self.env("RUSTC_WORKSPACE_WRAPPER", &text(script))
    }

    /// Runs a command that only compiles. A failure that the machine caused is an error.
    pub(super) fn compile(&self, command: &[&str]) -> Result<Compiled> {
        let output =
            self.run(&[command, &["--quiet", "--message-format=json"]].concat(), TIMEOUT)?;
        let mut findings = diagnostics::findings(&output.stdout);
        let succeeded = output.exit.success();
        if !succeeded {
            let said = output.stderr.to_str_lossy();
            // A message that points at a line can quote the crate's text, so it proves nothing.
            let unplaced = findings.iter().filter(|finding| finding.file.is_none());
            let mut log: Vec<_> =
                unplaced.filter_map(|finding| finding.detail.as_deref()).collect();
            log.push(&said);
            machine::check_failed_build(self.build_dir, output.exit, &log.join("\n"))?;
            if findings.iter().all(|finding| finding.rule == "warning") {
                let cause = said.lines().find_map(|line| line.strip_prefix("error: "));
                let cause = cause.map_or_else(|| output.exit.to_string(), str::to_owned);
                let finding = Finding::new("build", format!("the build failed: {cause}"));
                findings.insert(0, finding.detail(tail(&said, 30)));
            }
        }
        Ok(Compiled { succeeded, findings, stopped: output.exit.stopped() })
    }

    pub(super) fn run(&self, command: &[&str], timeout: Duration) -> Result<Output> {
        Room::of(self.build_dir).require()?;
        let program = text(&self.program);
        let mut argv = vec![program.as_str()];
        argv.extend(command);
        argv.extend(self.arguments.iter().map(String::as_str));
        tracing::debug!("running {}", argv.join(" "));
        self.start(&Job::new(argv, timeout))
    }

    /// Runs a shell script where cargo would run.
    pub(super) fn shell(&self, script: &str) -> Result<Output> {
        self.start(&Job::shell(script, TIMEOUT))
    }

    fn start(&self, job: &Job) -> Result<Output> {
        // A sandbox fails if its temporary folder is cleaned away, and the next makes a new one.
        let output = self.sandbox.run(&self.confinement, job).or_else(|error| {
            tracing::info!("running cargo again: {error}");
            self.sandbox.run(&self.confinement, job)
        })?;
        tracing::debug!("cargo ended after {:.1?}: {}", output.elapsed, output.exit);
        Ok(output)
    }
}

/// Runs `cargo vendor` in `folder`, outside the sandbox and with the user's registry settings. It
/// compiles nothing.
pub(super) fn vendor(
    toolchain: &Toolchain,
    folder: &Path,
    arguments: &[&str],
) -> Result<process::Output> {
    tracing::debug!("running cargo vendor {} in {}", arguments.join(" "), folder.display());
    let output = Command::new(toolchain.tool("cargo"))
        .args(["vendor", "--quiet", "--respect-source-config"])
        .args(arguments)
        .env("RUSTC", toolchain.tool("rustc"))
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .cannot("run cargo")?;
    if !output.status.success() {
        Room::of(folder).require()?;
    }
    Ok(output)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
