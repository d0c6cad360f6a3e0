//! Writing a project's first `ferry.toml`, by trying what is likely and keeping what works.

mod build;
mod capture;
mod family;
mod guess;
mod library;
mod plain;
mod render;
mod runner;
mod trial;

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use ferry_model::config::{self, Program, SandboxConfig};
use ferry_model::{Context, Error, Result};
use ferry_oracle::tree;
use ferry_sandbox::Sandbox;
use serde::Serialize;
use walkdir::WalkDir;

pub use self::capture::Captured;
pub use self::guess::Table;
use self::runner::Runner;
pub use self::trial::Unusable;
use crate::project::observe::{Observer, Progress};

/// What the person already knows.
#[derive(Debug, Clone, Default)]
pub struct Known {
    /// The command that builds the C.
    pub build: Option<String>,
    /// The file that it builds.
    pub binary: Option<String>,
    /// Its library is to be ported, with every program that it installs.
    pub library: bool,
}

/// What went into a new `ferry.toml`.
#[derive(Debug, Serialize)]
pub struct Setup {
    /// The file that was written.
    pub path: PathBuf,
    /// The program and how to build it.
    pub program: Program,
    /// The other programs that the build makes.
    pub other_binaries: Vec<String>,
    /// The libraries that it makes, if a program is ported without them.
    pub other_libraries: Vec<String>,
    /// The project's own suite, if watching it gave cases.
    pub suite: Option<Captured>,
    /// The `[[tests]]` tables for loose inputs.
    pub tests: Vec<Table>,
    /// The `[[bench]]` tables.
    pub bench: Vec<Table>,
    /// Globs of files that look like cases, but that no command was found for.
    pub left_out: Vec<String>,
    /// Those of them that the program would wrongly have been given as data, each with what it is.
    pub unusable: Vec<Unusable>,
}

/// Works out how to build and test the C project in `dir`, and writes its `ferry.toml`.
pub fn init(dir: &Path, known: &Known, observer: &dyn Observer) -> Result<Setup> {
    let root = fs::canonicalize(dir).map_err(|cause| {
        Error::usage(format!("cannot enter {}: {cause}", dir.display())).hint("check the path")
    })?;
    let path = root.join(config::FILE);
    if path.symlink_metadata().is_ok() {
        return Err(Error::usage(format!("{} exists already", path.display()))
            .hint("`ferry doctor` checks it; to start afresh, move it away"));
    }
    let bench = Workbench::new(&root, observer)?;
    let (mut program, others) = build::find(&bench, known)?;
    let is_library = |file: &String| file.ends_with(".a") || split(file).1.contains(".so");
    let (other_libraries, other_binaries) = others.into_iter().partition(is_library);
    let (mut slow, mut families): (Vec<_>, Vec<_>) =
        family::find(&bench.files).into_iter().partition(|f| f.slow);
    let suite = capture::find(&bench, &program)?;
    if !program.has_first() {
        // There is no program to feed loose inputs to.
        slow.clear();
        families.clear();
    }
    if let Some(suite) = &suite {
        families.retain(|family| family.files.len() > trial::STRAYS && !suite.uses(family));
    }
    for family in families.iter_mut().take(trial::MAX_FAMILIES) {
        Runner::of(&bench, family).inform(family);
        family.options = runner::options(&bench, &program, family);
    }
    let timed: Vec<_> = families.extract_if(.., |family| family.slow).collect();
    runner::build_helpers(&bench, &mut program, &families)?;
    let trial::Chosen { tables: tests, mut left_out, unusable } =
        trial::choose(&bench, &program, &families, suite.is_some() || !program.has_first())?;
    let unlike = timed.iter().filter(|family| guess::like(family, &tests).is_none());
    left_out.extend(unlike.map(|family| family.glob.clone()));
    slow.extend(timed);
    let bench = slow.iter().filter_map(|family| guess::like(family, &tests)).collect();

    let setup = Setup {
        path,
        program,
        other_binaries,
        other_libraries,
        suite,
        tests,
        bench,
        left_out,
        unusable,
    };
    File::create_new(&setup.path)
        .and_then(|mut file| file.write_all(render::toml(&setup).as_bytes()))
        .cannot(format_args!("write {}", setup.path.display()))?;
    if setup.tests.is_empty() && setup.suite.is_none() && setup.program.has_first() {
        observer.warning(&Error::usage("found no cases, and a migration needs some").hint(
            "save typical inputs or small shell scripts in tests/, one to a file, and fill in \
             [[tests]] in ferry.toml. They need no expected output: Ferry takes that from the C",
        ));
    }
    Ok(setup)
}

/// A copy of the project, and what it takes to try things on it.
struct Workbench<'a> {
    /// The name of the project's folder.
    name: String,
    /// The copy's root.
    root: PathBuf,
    /// Its files, in order, without hidden ones.
    files: Vec<String>,
    scratch: tempfile::TempDir,
    sandbox: Sandbox,
    observer: &'a dyn Observer,
}

impl<'a> Workbench<'a> {
    fn new(project: &Path, observer: &'a dyn Observer) -> Result<Self> {
        let scratch = tempfile::tempdir().cannot("make a temporary folder")?;
        let root = scratch.path().join("project");
        tree::copy_project(project, &root)?;
        let walk = WalkDir::new(&root).sort_by_file_name().into_iter();
        let files = walk
            .filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."))
            .flatten()
            .filter(|entry| entry.path().is_file())
            .filter_map(|entry| Some(entry.path().strip_prefix(&root).ok()?.to_str()?.to_owned()))
            .collect();
        let name = project.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let sandbox = Sandbox::detect(&SandboxConfig::default())?;
        Ok(Self { name, root, files, scratch, sandbox, observer })
    }

    /// A file's text; empty if it cannot be read.
    fn read(&self, file: &str) -> String {
        config::decode(&fs::read(self.root.join(file)).unwrap_or_default())
    }

    fn progress(&self, step: impl Into<String>, done: usize, total: usize) {
        self.observer.progress(&Progress { step: step.into(), done, total });
    }
}

/// A path's folder, empty at the root, and its last part.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

#[cfg(test)]
mod tests;
