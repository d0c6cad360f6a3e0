//! Building the C with the project's own command.

mod branches;
mod configured;
mod diagnose;
pub(crate) mod library;
pub(crate) mod objects;
mod rebuild;
pub(crate) mod shims;
mod steps;
mod survey;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use bstr::ByteSlice;
use ferry_model::case::Exit;
use ferry_model::config::{LIBRARY_FILE, Program};
use ferry_model::{Context, Error, ErrorKind, Result};
use ferry_sandbox::{Confinement, Job, Output, Sandbox, Session};

pub use branches::Branch;
pub use rebuild::{Rebuilder, Variant};
pub use survey::Compile;
pub(crate) use survey::Survey;

use self::steps::Steps;
use crate::Artifacts;
use crate::files;
use crate::machine::{self, Room};
use crate::scratch::Scratch;
use crate::slot::PROJECT;
use crate::tree::{self, Entry, Kind, Overlay};
use crate::usage::{self, Usage};
use crate::view::FILE_TIME;

/// How long a build may take.
pub const TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// How often a build is started, when something keeps removing its folder.
const ATTEMPTS: u32 = 3;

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
    /// Surroundings that expose undefined behaviour: optimisation, fresh memory that is filled, and
    /// AddressSanitizer with more and wider red zones.
    Disturbed,
    /// No optimisation, and hooks that report to a [`Tracer`](crate::Tracer). Without one it runs
    /// like any other build.
    Guided,
    /// No optimisation, debug information, and the hook that [`Runner::debug`](crate::Runner::debug)
    /// needs.
    Debug,
}

impl Flavor {
    /// The C of Ferry's own that goes into such a build, and so into the key of a saved one.
    pub fn linked_source(self) -> &'static str {
        match self {
            Self::Disturbed => include_str!("disturb.c"),
            Self::Guided => crate::guide::RUNTIME,
            Self::Debug => crate::debug::RUNTIME,
            Self::Coverage => include_str!("flush.c"),
            Self::Plain | Self::Quick | Self::Sanitized => "",
        }
    }
}

/// A build that made its binary.
#[derive(Debug)]
pub struct Build {
    /// The programs and the library.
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
    /// Whether the sandbox stopped the build at a limit, so that the verdict is not to be cached.
    pub transient: bool,
    /// The program, if the build had made it before it failed, as in tests of its own.
    pub binary: Option<Artifacts>,
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        failure.error
    }
}

/// A clean build of a copy of `tree` with `overlay` applied. Variants can be built in parallel.
///
/// A build that the machine spoils, as with a full disk or a killed compiler, is an error and not a
/// [`Failure`].
pub fn build(
    sandbox: &Sandbox,
    program: &Program,
    tree: &Path,
    overlay: &Overlay,
    flavor: Flavor,
) -> Result<Result<Build, Failure>> {
    BuildDir::with(sandbox, program, tree, overlay, flavor, |build_dir| {
        let output = build_dir.run(&program.build)?;
        build_dir.finish(output)
    })
}

/// A copy of the project in a sandbox, with shims for compilers.
pub(crate) struct BuildDir<'a> {
    program: &'a Program,
    flavor: Flavor,
    session: Session,
    scratch: Scratch,
    /// The workspace's path as the build sees it.
    inside: PathBuf,
    /// When each file was last changed before the build.
    before: HashMap<PathBuf, SystemTime>,
    /// Whether a missing file could have changed the result unnoticed, as after a failed build, or
    /// after one whose tree is recorded.
    needs_every_file: bool,
}

impl<'a> BuildDir<'a> {
    /// Does `work` in a new folder, and again in another if that one is cleaned away meanwhile.
    pub(crate) fn with<T>(
        sandbox: &Sandbox,
        program: &'a Program,
        tree: &Path,
        overlay: &Overlay,
        flavor: Flavor,
        work: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let make = || {
            let scratch = Scratch::new()?;
            let room = Room::of(scratch.path());
            room.require()?;
            Self::new(sandbox, program, tree, overlay, flavor, scratch)
                .map_err(|error| room.explain(error))
        };
        let mut missing_before = BTreeSet::new();
        for attempt in 1..=ATTEMPTS {
            let mut build_dir = match make() {
                Err(error) if error.kind == ErrorKind::System && attempt < ATTEMPTS => {
                    tracing::info!("trying again in a new folder: {error}");
                    continue;
                }
                made => made?,
            };
            let result = work(&mut build_dir);
            if !build_dir.is_gone() {
                if result.is_ok() && !build_dir.needs_every_file {
                    return result;
                }
                // A build that removes files does so every time, and a cleaner does not.
                let missing = build_dir.missing();
                if missing.is_empty() || missing == missing_before || attempt == ATTEMPTS {
                    return result;
                }
                missing_before = missing;
            }
            tracing::info!("files were removed from {}", build_dir.scratch.path().display());
        }
        let temporary = std::env::temp_dir();
        let message = format!("something keeps removing the build from {}", temporary.display());
        Err(Error::system(message).hint(machine::OTHER_TMPDIR))
    }

    fn new(
        sandbox: &Sandbox,
        program: &'a Program,
        tree: &Path,
        overlay: &Overlay,
        flavor: Flavor,
        scratch: Scratch,
    ) -> Result<Self> {
        let folder = scratch.path().display();
        tracing::debug!("building the C ({flavor:?}) in {folder}: {}", program.build);
        let inside = sandbox.inside(scratch.path());
        let more_flags = library::flags(program.library.as_ref(), flavor);
        let path = shims::install(sandbox, scratch.path(), flavor, &more_flags)?;
        let project = scratch.path().join(PROJECT);
        tree::copy_project(tree, &project)?;
        tree::apply(overlay, &project)?;
        let library = program.library.iter().map(|library| library.file.clone());
        for product in program.ported_files().into_iter().chain(library) {
            files::remove(&project.join(product.as_str())).cannot("remove the old binary")?;
        }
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
        Ok(Self { program, flavor, session, scratch, inside, before, needs_every_file: false })
    }

    /// Runs a build that has to succeed, and also returns the files that it used.
    pub(crate) fn build_observed(&mut self) -> Result<(Artifacts, Usage)> {
        let (output, usage) = self.run_observed(&self.program.build)?;
        Ok((self.conclude(output)??.binary, usage))
    }

    /// The same, and keeps what the configure step made beside `source`, for a [`Rebuilder`].
    pub(crate) fn build_keeping_configured(&mut self, source: &Path) -> Result<(Artifacts, Usage)> {
        let Some(steps) = Steps::of(&self.program.build) else { return self.build_observed() };
        let (mut output, mut usage) = self.run_observed(steps.configure)?;
        if output.exit.success() {
            self.keep_configured(source, &steps, &usage)?;
        }
        if let Exit::Code(status) = output.exit {
            let (rest, more) = self.run_observed(&steps.rest(status))?;
            output = Output { stdout: [output.stdout, rest.stdout].concat(), ..rest };
            usage.merge(more);
        }
        Ok((self.conclude(output)??.binary, usage))
    }

    fn run_observed(&mut self, command: &str) -> Result<(Output, Usage)> {
        self.needs_every_file = true;
        let (output, usage) = usage::observe(&self.project(), || self.run(command))?;
        Ok((output?, usage))
    }

    /// Runs the project's build command, or a part of it.
    fn run(&mut self, command: &str) -> Result<Output> {
        let job = Job::shell(&format!("exec 2>&1; {command}"), TIMEOUT);
        let output = self.session.run(&job)?;
        tracing::debug!("the build ended after {:.1?}: {}", output.elapsed, output.exit);
        Ok(output)
    }

    /// What came of the build, with the notes that a build for coverage needs.
    fn finish(&mut self, output: Output) -> Result<Result<Build, Failure>> {
        let mut built = self.conclude(output)?;
        if let (Ok(build), Flavor::Coverage) = (&mut built, self.flavor) {
            build.binary.notes = Some(Arc::new(survey::notes(self, &build.binary)?));
        }
        Ok(built)
    }

    /// What came of the build. A failure that the machine caused is an error.
    fn conclude(&mut self, output: Output) -> Result<Result<Build, Failure>> {
        let log = [output.stdout, output.stderr].concat().to_str_lossy().into_owned();
        let binary = if output.exit.success() {
            self.binary()
        } else {
            Err(diagnose::failed_build(output.exit, &log))
        };
        match binary {
            Ok(binary) => Ok(Ok(Build { binary, log })),
            Err(error) if error.kind == ErrorKind::System => Err(error),
            Err(error) => {
                self.needs_every_file = true;
                machine::check_failed_build(self.scratch.path(), output.exit, &log)?;
                let transient = output.exit.stopped();
                let binary = if transient { None } else { self.binary().ok() };
                Ok(Err(Failure { error, log, transient, binary }))
            }
        }
    }

    /// Whether the folder, or Ferry's own part of it, has been removed.
    fn is_gone(&self) -> bool {
        self.scratch.is_gone() || !shims::are_installed(self.scratch.path())
    }

    /// The project's files that are no longer here, apart from objects.
    fn missing(&self) -> BTreeSet<PathBuf> {
        let project = self.project();
        let is_missing = |path: &&PathBuf| !files::is_object(path) && !project.join(path).exists();
        self.before.keys().filter(is_missing).cloned().collect()
    }

    /// Copies the built project, without the ported files and the objects that they were made of. A
    /// second name of such a file becomes a link, so that it leads to whichever one is under test.
    pub(crate) fn stage(&self, built: &Artifacts, to: &Path) -> Result<()> {
        let project = self.project();
        let mut entries = self.entries()?;
        entries.retain(|entry| !(files::is_object(&entry.path) && self.made(&entry.path)));
        for ported in self.program.ported_files() {
            let Some(bytes) = built.get(self.program, ported.as_str()) else { continue };
            let ported = Path::new(ported.as_str());
            entries.retain(|entry| entry.path != ported);
            for entry in &mut entries {
                let is_copy = matches!(&entry.kind, Kind::File(metadata)
                    if metadata.len() == bytes.len() as u64
                        && fs::read(project.join(&entry.path)).is_ok_and(|copy| copy == **bytes));
                if is_copy {
                    let folder = entry.path.parent().unwrap_or(Path::new(""));
                    entry.kind = Kind::Link(files::relative(ported, folder));
                }
            }
        }
        tree::copy(&project, &entries, to)
    }

    /// The ported files, and any test programs that have to be built as the library was.
    fn binary(&mut self) -> Result<Artifacts> {
        let program = self.program;
        let mut made = self.made_files()?;
        let mut library = None;
        if let Some(settings) = &program.library {
            library = Some((LIBRARY_FILE.to_owned(), self.shared_object(settings, &made)?));
            // A program may load this library, and no other of the project's.
            let own = format!("lib{}.so", settings.link_name());
            made.retain(|path| {
                !path.file_name().unwrap_or_default().to_string_lossy().starts_with(&own)
            });
        }
        let mut files = Vec::new();
        for ported in program.ported() {
            let name = ported.binary.as_str();
            files.push((name.to_owned(), diagnose::binary(&self.project(), name, &made)?));
        }
        files.extend(library);
        if !matches!(self.flavor, Flavor::Plain | Flavor::Quick | Flavor::Coverage) {
            for client in self.link_clients()?.usable {
                let name = client.as_str();
                let bytes =
                    fs::read(self.project().join(name)).cannot(format_args!("read {name}"))?;
                files.push((name.to_owned(), bytes));
            }
        }
        Ok(Artifacts::of_files(files))
    }

    /// Every file that the build wrote.
    fn made_files(&self) -> Result<Vec<PathBuf>> {
        let paths = self.entries()?.into_iter().map(|entry| entry.path);
        Ok(paths.filter(|path| self.made(path)).collect())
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
