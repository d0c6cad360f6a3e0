//! Building the C with the project's own command.

mod branches;
mod diagnose;
mod shims;
mod survey;

use std::collections::{BTreeMap, HashMap};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use ferry_model::case::Exit;
use ferry_model::config::Program;
use ferry_model::{Context, Error, Result};
use ferry_sandbox::{Confinement, Job, Sandbox, Session};

pub use branches::Branch;
pub use survey::Compile;
pub(crate) use survey::Survey;

use crate::Artifacts;
use crate::files;
use crate::scratch::Scratch;
use crate::slot::PROJECT;
use crate::tree::{self, Entry, Kind, Overlay};
use crate::view::FILE_TIME;

/// How long a build may take.
pub const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// What is added to the project's own compiler flags.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    /// Nothing.
    Plain,
    /// No optimisation, for the shortest build.
    Quick,
    /// Counters, so that each run has [`Hits`](crate::Hits).
    Coverage,
    /// AddressSanitizer and UndefinedBehaviorSanitizer.
    Sanitized,
}

/// A build that made its binary.
#[derive(Debug)]
pub struct Build {
    /// The program.
    pub binary: Artifacts,
    /// All that the build printed.
    pub log: String,
}

/// A build that did not.
#[derive(Debug)]
pub struct Failure {
    /// Why, for a person.
    pub error: Error,
    /// All that the build printed.
    pub log: String,
    /// A timeout, memory or the disk is to blame, so the verdict is not to be cached.
    pub transient: bool,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// A clean build of a copy of `tree` with `overlay` applied. Variants can be built in parallel.
pub fn build(
    sandbox: &Sandbox,
    program: &Program,
    tree: &Path,
    overlay: &Overlay,
    flavor: Flavor,
) -> Result<Result<Build, Failure>> {
    let mut build_dir = BuildDir::new(sandbox, program, tree, overlay, flavor)?;
    let mut built = build_dir.build()?;
    if let (Ok(build), Flavor::Coverage) = (&mut built, flavor) {
        build.binary.notes = Some(Arc::new(survey::notes(&build_dir, &build.binary)?));
    }
    Ok(built)
}

/// A copy of the project in a sandbox, with shims for compilers.
pub(crate) struct BuildDir<'a> {
    program: &'a Program,
    session: Session,
    scratch: Scratch,
    /// The workspace's path as the build sees it.
    inside: PathBuf,
    /// When each file was last changed before the build.
    before: HashMap<PathBuf, SystemTime>,
}

impl<'a> BuildDir<'a> {
    pub(crate) fn new(
        sandbox: &Sandbox,
        program: &'a Program,
        tree: &Path,
        overlay: &Overlay,
        flavor: Flavor,
    ) -> Result<Self> {
        let scratch = Scratch::new()?;
        let inside = sandbox.inside(scratch.path());
        let path = shims::install(sandbox, scratch.path(), flavor)?;
        let project = scratch.path().join(PROJECT);
        tree::copy_project(tree, &project)?;
        tree::apply(overlay, &project)?;
        files::remove(&project.join(program.binary.as_str())).cannot("remove the old binary")?;
        let before = age_products(&project)?;

        let env = [
            ("PATH", path),
            ("HOME", inside.join("tmp").to_string_lossy().into_owned()),
            ("LC_ALL", "C".into()),
            ("TZ", "UTC".into()),
            ("SOURCE_DATE_EPOCH", FILE_TIME.to_string()),
            ("CCACHE_DISABLE", "1".into()),
            // Tools that the build makes and runs are instrumented too.
            ("ASAN_OPTIONS", "detect_leaks=0".into()),
        ];
        let session = sandbox.session(&Confinement {
            workspace: Some(scratch.path().into()),
            env: BTreeMap::from(env.map(|(name, value)| (name.to_owned(), value))),
            cwd: inside.join(PROJECT),
            limits: sandbox.limits(),
            ..Confinement::default()
        })?;
        Ok(Self { program, session, scratch, inside, before })
    }

    pub(crate) fn build(&mut self) -> Result<Result<Build, Failure>> {
        let command = format!("exec 2>&1; {}", self.program.build);
        let output = self.session.run(&Job::shell(&command, TIMEOUT))?;
        let log = [output.stdout, output.stderr].concat().to_str_lossy().into_owned();
        let binary = if output.exit.success() {
            self.binary()
        } else {
            Err(diagnose::failed_build(output.exit, &log))
        };
        Ok(match binary {
            Ok(binary) => Ok(Build { binary, log }),
            Err(error) => Err(Failure { error, transient: ran_short(output.exit, &log), log }),
        })
    }

    /// Copies the built project, without the binary and the objects that it was made of.
    pub(crate) fn stage(&self, binary: &Artifacts, to: &Path) -> Result<()> {
        let project = self.project();
        let mut entries = self.entries()?;
        entries.retain(|entry| {
            let is_binary = matches!(&entry.kind, Kind::File(metadata)
                if metadata.len() == binary.program.len() as u64
                    && fs::read(project.join(&entry.path)).is_ok_and(|copy| copy == *binary.program));
            !(is_binary
                || entry.path == Path::new(self.program.binary.as_str())
                || files::is_object(&entry.path) && self.made(&entry.path))
        });
        tree::copy(&project, &entries, to)
    }

    fn binary(&self) -> Result<Artifacts> {
        let made: Vec<_> = self.entries()?.into_iter().map(|entry| entry.path).collect();
        let made: Vec<_> = made.into_iter().filter(|path| self.made(path)).collect();
        diagnose::binary(&self.project(), self.program.binary.as_str(), &made)
    }

    fn project(&self) -> PathBuf {
        self.scratch.path().join(PROJECT)
    }

    /// The files after the build. Unlike the user's, a build folder made here is part of the tree.
    fn entries(&self) -> Result<Vec<Entry>> {
        tree::list_built(&self.project())
    }

    /// Whether the build wrote this file.
    fn made(&self, path: &Path) -> bool {
        let now = self.project().join(path).symlink_metadata().ok().filter(fs::Metadata::is_file);
        now.is_some_and(|now| now.modified().ok().as_ref() != self.before.get(path))
    }

    /// The path from the project's root of a file that a compiler in `cwd` names.
    fn locate(&self, cwd: &str, file: &str) -> Option<String> {
        let path = self.inside.join(PROJECT).join(cwd).join(file);
        let here = self.scratch.path().join(path.strip_prefix(&self.inside).ok()?);
        let real = here.canonicalize().ok()?;
        Some(real.strip_prefix(self.project()).ok()?.to_string_lossy().into_owned())
    }
}

/// Whether a build failed for want of time, memory or disk.
pub(crate) fn ran_short(exit: Exit, log: &str) -> bool {
    let signs = ["No space left", "quota exceeded", "out of memory", "Cannot allocate memory"];
    let killed = ["Killed signal", "SIGKILL"];
    exit.stopped() || signs.iter().chain(&killed).any(|sign| log.contains(sign))
}

/// Dates objects and executables back, so that the build makes anew those that it knows how to make
/// and keeps any that are data. Returns the time of every file.
fn age_products(project: &Path) -> Result<HashMap<PathBuf, SystemTime>> {
    let long_ago = SystemTime::UNIX_EPOCH + Duration::from_secs(1_000_000);
    let mut times = HashMap::new();
    for Entry { path, kind } in tree::list(project)? {
        let Kind::File(metadata) = kind else { continue };
        let full = project.join(&path);
        let time = if files::is_object(&path) || files::is_executable(&metadata) && is_elf(&full) {
            File::open(full).and_then(|file| file.set_modified(long_ago)).map(|()| long_ago)
        } else {
            metadata.modified()
        };
        let time = time.cannot(format_args!("date {}", path.display()))?;
        times.insert(path, time);
    }
    Ok(times)
}

fn is_elf(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && magic == *b"\x7fELF"
}
