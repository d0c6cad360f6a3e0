//! Running cargo on a crate that is held in memory.

use std::path::Path;
use std::sync::OnceLock;

use bstr::ByteSlice;
use ferry_model::case::Case;
use ferry_model::gate::Finding;
use ferry_model::{Files, Result};
use ferry_oracle::rust::{self, Build, Checked, Counting, Crate, Policy, Tested, Toolchain};
use ferry_oracle::{Artifacts, Runner};
use ferry_sandbox::Sandbox;
use ferry_store::folder;

use crate::project::Paths;
use crate::project::layout::Turn;

/// Builds crates in the sandbox. Every build happens in one folder, so that cargo's cache serves
/// them all.
pub(crate) struct Cargo {
    paths: Paths,
    sandbox: Sandbox,
    program: String,
    toolchain: OnceLock<Result<Toolchain>>,
}

impl Cargo {
    pub(crate) fn new(paths: &Paths, sandbox: &Sandbox, program: &str) -> Self {
        Self {
            paths: paths.clone(),
            sandbox: sandbox.clone(),
            program: program.to_owned(),
            toolchain: OnceLock::new(),
        }
    }

    pub(crate) fn toolchain(&self) -> Result<&Toolchain> {
        self.toolchain.get_or_init(Toolchain::find).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn build(&self, files: &Files, policy: &Policy) -> Result<Build> {
        self.on_disk(files, policy, |krate| rust::build(&self.sandbox, self.toolchain()?, krate))
    }

    pub(crate) fn clippy(&self, files: &Files, policy: &Policy) -> Result<Vec<Finding>> {
        self.on_disk(files, policy, |krate| rust::clippy(&self.sandbox, self.toolchain()?, krate))
    }

    /// The percentage of the crate's lines that `cases` run; `None` if it does not build.
    pub(crate) fn coverage(
        &self,
        files: &Files,
        policy: &Policy,
        runner: &Runner,
        cases: &[&Case],
    ) -> Result<Option<f64>> {
        self.on_disk(files, policy, |krate| {
            rust::coverage(&self.sandbox, self.toolchain()?, krate, runner, cases)
        })
    }

    /// The crate's program, built to count what it runs; `None` if it does not build. This has a
    /// folder of its own, so that it never keeps the gates waiting.
    pub(crate) fn counting(&self, files: &Files, policy: &Policy) -> Result<Option<Counting>> {
        let _alone = self.paths.wait_for(Turn::CountingBuild)?;
        let (dir, target) = self.paths.counting_crate_and_target();
        folder::replace(&dir, files)?;
        let krate = Crate { dir: &dir, target: &target, name: &self.program, policy };
        rust::counting(&self.sandbox, self.toolchain()?, krate)
    }

    /// The crate's program with instruments for a search; `None` if it does not build so. This has
    /// a folder of its own, so that it can run beside [`Self::build`].
    pub(crate) fn guided(
        &self,
        files: &Files,
        policy: &Policy,
        is_optimised: bool,
    ) -> Result<Option<Artifacts>> {
        let _alone = self.paths.wait_for(Turn::GuidedBuild)?;
        let (dir, target) = self.paths.guided_crate_and_target();
        folder::replace(&dir, files)?;
        let krate = Crate { dir: &dir, target: &target, name: &self.program, policy };
        rust::guided(&self.sandbox, self.toolchain()?, krate, is_optimised)
    }

    /// The crate's program for a debugger.
    pub(crate) fn debuggable(&self, files: &Files, policy: &Policy) -> Result<Build> {
        self.on_disk(files, policy, |krate| {
            rust::debuggable(&self.sandbox, self.toolchain()?, krate)
        })
    }

    /// The crate's library for the gates on its boundary, or why it does not build so.
    pub(crate) fn checked(
        &self,
        files: &Files,
        policy: &Policy,
    ) -> Result<Result<Checked, Vec<Finding>>> {
        self.on_disk(files, policy, |krate| rust::checked(&self.sandbox, self.toolchain()?, krate))
    }

    /// Writes the crate's library to `dir` as the C's is installed, or says why it does not build.
    pub(crate) fn install(
        &self,
        files: &Files,
        policy: &Policy,
        dir: &Path,
    ) -> Result<Result<(), Vec<Finding>>> {
        self.on_disk(files, policy, |krate| {
            rust::install(&self.sandbox, self.toolchain()?, krate, dir)
        })
    }

    /// Runs the crate's own tests.
    pub(crate) fn test(&self, files: &Files) -> Result<Tested> {
        let _alone = self.paths.wait_for(Turn::Build)?;
        let (source, build) = self.paths.tested_crate_and_build();
        let mut files = files.clone();
        // Without this table, cargo looks for a workspace in the folders above.
        if let Some(manifest) = files.get_mut("Cargo.toml")
            && !manifest.contains_str("[workspace")
        {
            manifest.extend(b"\n[workspace]\n");
        }
        folder::replace(&source, &files)?;
        rust::test(&self.sandbox, self.toolchain()?, &source, &build)
    }

    fn on_disk<T>(
        &self,
        files: &Files,
        policy: &Policy,
        work: impl FnOnce(Crate<'_>) -> Result<T>,
    ) -> Result<T> {
        let _alone = self.paths.wait_for(Turn::Build)?;
        let (dir, target) = self.paths.crate_and_target();
        folder::replace(&dir, files)?;
        work(Crate { dir: &dir, target: &target, name: &self.program, policy })
    }
}
