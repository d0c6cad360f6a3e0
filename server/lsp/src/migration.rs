//! One project, as this server holds it.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use ferry_engine::observe::Progress;
use ferry_engine::view::{Buffers, Place, Reading, Snapshot, Viewer};
use ferry_engine::{Host, Project};
use ferry_model::{Error, Result, config};

use crate::job_queue::JobQueue;
use crate::sync::lock;

/// A project that the editor has open.
pub(crate) struct Migration {
    /// Its folder as the editor spells it, which may lead through links.
    pub root: PathBuf,
    pub viewer: Viewer,
    pub jobs: JobQueue,
    /// Evidence is being measured.
    pub is_measuring: AtomicBool,
    pub buffers: Mutex<Buffers>,
    pub reading: Mutex<Reading>,
    /// While a search that the editor started is going on, the journal's position at its start.
    pub search_began: Mutex<Option<u64>>,
    shown: Mutex<Option<Arc<Snapshot>>>,
}

/// What a run is doing. This changes while the snapshot stays the same, so it is read apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct RunState {
    pub progress: Option<Progress>,
    /// The run has nothing to do until a person acts.
    pub waiting: bool,
}

impl Migration {
    pub(crate) fn open(root: &Path, host: Host) -> Result<Self> {
        Ok(Self {
            root: root.to_owned(),
            viewer: Viewer::new(Project::open(root, host)?),
            jobs: JobQueue::default(),
            is_measuring: AtomicBool::new(false),
            buffers: Mutex::default(),
            reading: Mutex::default(),
            search_began: Mutex::default(),
            shown: Mutex::default(),
        })
    }

    pub(crate) fn project(&self) -> &Project {
        &self.viewer.project
    }

    pub(crate) fn path(&self, place: &Place) -> PathBuf {
        self.root.join(place.path())
    }

    /// The snapshot that the editor is shown. Once there is one, this waits for nothing.
    pub(crate) fn shown(&self) -> Result<Arc<Snapshot>> {
        let shown = lock(&self.shown).clone();
        shown.map_or_else(|| self.refresh(), Ok)
    }

    /// Shows `snapshot` from now on, unless a later one is shown already.
    pub(crate) fn set_shown(&self, snapshot: &Arc<Snapshot>) {
        let mut shown = lock(&self.shown);
        if shown.as_ref().is_none_or(|shown| shown.revision < snapshot.revision) {
            *shown = Some(Arc::clone(snapshot));
        }
    }

    /// What the run is doing now, given what it did when it was `last` looked at.
    pub(crate) fn run_state(&self, last: &RunState) -> Result<RunState> {
        let Some(progress) = self.project().progress() else { return Ok(RunState::default()) };
        // A whole status is slow to make, and a run starts or stops waiting only with a new step.
        let waiting = match &last.progress {
            Some(before) if before.step == progress.step => last.waiting,
            _ => self.project().status()?.waiting,
        };
        Ok(RunState { progress: Some(progress), waiting })
    }

    /// The migration as it is at this instant.
    pub(crate) fn refresh(&self) -> Result<Arc<Snapshot>> {
        self.viewer.snapshot().inspect(|snapshot| self.set_shown(snapshot))
    }
}

/// The folder of the project that `path` is in. Copies of a project within `.ferry` do not count.
pub(crate) fn root_of(path: &Path) -> Option<&Path> {
    let state = path.ancestors().filter(|folder| folder.ends_with(".ferry")).last();
    state.unwrap_or(path).ancestors().find(|folder| folder.join(config::FILE).is_file())
}

pub(crate) fn no_project(folder: Option<&Path>) -> Error {
    let folder = folder.map_or("the workspace".into(), |folder| folder.to_string_lossy());
    Error::usage(format!("there is no {} in {folder}", config::FILE))
        .hint("`ferry init` writes one for your C project; `ferry demo` tries Ferry on an example")
}
