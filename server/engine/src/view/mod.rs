//! A migration as editors see it: [`Snapshot`]s that place everything on a line of a file, and the
//! read-only files of `.ferry/view/`. Nothing here knows a protocol.

mod cases;
mod conversation;
mod counterpart;
mod draft;
mod evidence;
mod files;
mod goal;
mod news;
pub mod pages;
mod place;
mod program;
mod proposal_pages;
mod reading;
mod rework;
mod snapshot;
mod source;
mod trial;
mod unsaved;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use ferry_model::upstream::Difference;
use ferry_model::{Result, TreeId};

pub use cases::{CaseState, CaseStatus};
pub use conversation::Remark;
pub use counterpart::{Counterpart, Counterparts, Original};
pub use draft::Topic;
pub use files::{FileChange, Pair};
pub use news::{Activity, News, Tail};
pub use place::Place;
pub use program::{CFunction, Program};
pub use reading::Reading;
pub use snapshot::{LevelCrate, Snapshot, Spot};
pub use source::{Change, Crate, RustFunction, Source};
pub use trial::{CaseFiles, Cause};
pub use unsaved::Buffers;

use crate::project::{Project, baseline};
use crate::status;
pub use crate::text::{LineMap, Text};
use crate::upstream::behind;
use evidence::Measurements;
use rework::Rejections;
use source::Library;
use trial::Trial;

/// How often the C and the cases are compared with what the verdicts were given for.
const LOOK_AT_THE_C: Duration = Duration::from_secs(1);

/// Counts the snapshots of all viewers, so that a project that is opened again does not start over.
static REVISIONS: AtomicU64 = AtomicU64::new(0);

/// Watches a project for an editor, and keeps its view files up to date.
pub struct Viewer {
    /// The project.
    pub project: Project,
    memory: Mutex<Memory>,
}

#[derive(Default)]
struct Memory {
    latest: Option<(Stamp, Arc<Snapshot>)>,
    library: Library,
    rejections: Rejections,
    /// What each diff among the view files was last written from.
    written: BTreeMap<Place, (TreeId, TreeId)>,
    /// The checks that a person has asked for since the Rust last changed.
    trials: Vec<Trial>,
    measurements: Measurements,
    /// The suspects that were last asked for.
    cause: Option<Arc<Cause>>,
    /// How many trials and measurements there have ever been.
    additions: usize,
    /// What had changed since the verdicts, and when that was last looked at.
    outdated: Option<(Outdated, Instant)>,
}

/// Changes whenever a snapshot would.
#[derive(PartialEq, Eq)]
struct Stamp {
    seq: u64,
    running: bool,
    additions: usize,
    outdated: Option<Outdated>,
    program: [FileStamp; 2],
    files: Vec<FileStamp>,
}

/// The first change in the project, and all that the Rust is behind in.
type Outdated = (Option<String>, Vec<Difference>);

type FileStamp = Option<(SystemTime, u64, u64)>;

impl Viewer {
    /// Starts to watch `project`.
    pub fn new(project: Project) -> Self {
        Self { project, memory: Mutex::default() }
    }

    /// Whether the project or its journal has been removed, so that it must be opened anew.
    pub fn is_orphaned(&self) -> bool {
        self.project.is_displaced()
    }

    /// The migration as it is now. While nothing changes, this is quick and gives the same snapshot.
    pub fn snapshot(&self) -> Result<Arc<Snapshot>> {
        let memory = &mut *self.memory();
        let project = &self.project;
        let stamp = self.stamp(memory)?;
        let has_files = project.paths.root.join(Place::Status.path()).exists();
        let program = match &memory.latest {
            Some((last, snapshot)) if *last == stamp && has_files => {
                return Ok(Arc::clone(snapshot));
            }
            Some((last, snapshot)) if last.program == stamp.program => {
                Arc::clone(&snapshot.program)
            }
            _ => Arc::new(Program::load(project)),
        };
        // A pull may have brought another baseline. One that is unfit is reported by any command.
        if let Err(error) = baseline::take_over(project, None) {
            tracing::warn!("the baseline is not taken over: {error}");
        }
        let state = project.state()?;
        let status = status::of(project, &state)?;
        let rust = memory.library.of_files(&project.rust_files()?);
        let started = state.live().iter().chain(&state.refinement).filter(|it| it.work.is_some());
        let crates = started.map(|it| LevelCrate::load(&state, it, project, memory));
        let crates = crates.collect::<Result<_>>()?;
        let mut cases = cases::recorded(&program, &project.paths.root);
        cases.extend(cases::kept(&project.paths, &state));
        let escalated = Vec::new();
        let cause = memory.cause.clone();
        let revision = REVISIONS.fetch_add(1, Ordering::Relaxed);
        let mut snapshot =
            Snapshot { revision, state, status, program, rust, crates, cases, escalated, cause };
        trial::apply(&mut memory.trials, &mut snapshot);
        snapshot.escalated = snapshot.place_escalations();

        if !has_files {
            memory.written.clear();
        }
        files::write_all(project, &snapshot, &mut memory.written)?;
        let snapshot = Arc::new(snapshot);
        memory.latest = Some((stamp, Arc::clone(&snapshot)));
        memory.library.tidy();
        memory.measurements.retain(|level, _| snapshot.crate_of(*level).is_some());
        Ok(snapshot)
    }

    fn stamp(&self, memory: &mut Memory) -> Result<Stamp> {
        let project = &self.project;
        let paths = &project.paths;
        let state = project.state()?;
        if memory.outdated.as_ref().is_none_or(|(_, at)| at.elapsed() > LOOK_AT_THE_C) {
            let first_change = status::outdated(project, &state)?;
            let mut differences = Vec::new();
            if first_change.is_some() || !state.is_done() {
                differences = behind::differences(project, &state)?;
            }
            memory.outdated = Some(((first_change, differences), Instant::now()));
        }
        let rust = walkdir::WalkDir::new(paths.rust()).into_iter();
        let rust = rust.filter_entry(|it| it.depth() != 1 || it.file_name() != "target").flatten();
        let files = [paths.config(), paths.plan()].into_iter();
        let files =
            files.chain(rust.filter(|it| it.file_type().is_file()).map(|it| it.into_path()));
        Ok(Stamp {
            seq: state.seq,
            running: project.is_running(),
            additions: memory.additions,
            outdated: memory.outdated.as_ref().map(|(outdated, _)| outdated.clone()),
            program: [paths.recording(), paths.index()].map(|it| stamp(&it)),
            files: files.map(|path| stamp(&path)).collect(),
        })
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        // All of it is a cache, and a panic leaves each part whole.
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn stamp(path: &Path) -> FileStamp {
    let metadata = fs::metadata(path).ok()?;
    Some((metadata.modified().ok()?, metadata.len(), metadata.ino()))
}
