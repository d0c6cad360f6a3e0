//! How the engine tells what it is doing.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use ferry_model::budget::Estimate;
use ferry_model::event::{Entry, Event};
use ferry_model::state::State;
use ferry_model::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::Project;

/// How often other processes are told of progress within one step.
const PUBLISH_EVERY: Duration = Duration::from_millis(200);
const PROGRESS_FILE: &str = "progress.json";

/// Whoever shows a person what the engine does. `()` shows nothing.
pub trait Observer: Sync {
    /// The journal has a new event, from this process or another.
    fn event(&self, _entry: &Entry) {}
    /// The step in hand, and how far it is.
    fn progress(&self, _progress: &Progress) {}
    /// A line of what an agent says or does.
    fn activity(&self, _line: &str) {}
    /// Something that a person should know, but that stops nothing.
    fn warning(&self, _warning: &Error) {}
    /// A level is about to start, and the levels ahead are likely to cost this much.
    fn estimate(&self, _estimate: &Estimate) {}
    /// The run has nothing to do until a person acts.
    fn waiting(&self) {}
}

impl Observer for () {}

/// How far a step is.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// What is being done.
    pub step: String,
    /// How many of its parts are done.
    pub done: usize,
    /// How many parts it has; 0 where that is not known.
    pub total: usize,
}

impl Progress {
    /// The step of a run that has nothing to do until a person acts.
    pub const WAITING: &str = "waiting for you";
}

impl Project {
    /// What the orchestrator is doing, if one is at work.
    pub fn progress(&self) -> Option<Progress> {
        let json = fs::read(self.paths.state(PROGRESS_FILE)).ok().filter(|_| self.is_running())?;
        serde_json::from_slice(&json).ok()
    }

    /// Runs the user's notification command. Its outcome is the user's own business.
    pub(crate) fn notify(&self, command: &str, message: &str) {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).current_dir(&self.paths.root);
        shell.env("FERRY_MESSAGE", message.replace('\0', ""));
        shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if let Ok(mut child) = shell.spawn() {
            std::thread::spawn(move || child.wait());
        }
    }
}

/// Passes a project's news on to an observer, and an orchestrator's progress to other processes.
pub(crate) struct Reporter<'a> {
    project: &'a Project,
    pub(crate) observer: &'a dyn Observer,
    /// Whether this process holds the run lock.
    pub(crate) orchestrates: bool,
    told: Mutex<u64>,
    published: Mutex<Option<(String, Instant)>>,
}

impl<'a> Reporter<'a> {
    pub(crate) fn new(
        project: &'a Project,
        observer: &'a dyn Observer,
        orchestrates: bool,
    ) -> Result<Arc<Self>> {
        let told = Mutex::new(project.state()?.seq);
        Ok(Arc::new(Self { project, observer, orchestrates, told, published: Mutex::default() }))
    }

    /// The latest state, after telling the observer what led to it.
    pub(crate) fn state(&self) -> Result<Arc<State>> {
        let state = self.project.state()?;
        let mut told = self.told.lock().unwrap_or_else(PoisonError::into_inner);
        if state.seq > *told {
            for entry in self.project.journal.entries(*told)? {
                *told = entry.seq;
                self.observer.event(&entry);
            }
        }
        Ok(state)
    }

    pub(crate) fn append(&self, event: Event) -> Result<Arc<State>> {
        self.project.journal.append(event)?;
        self.state()
    }

    pub(crate) fn progress(&self, step: impl Into<String>, done: usize, total: usize) {
        let progress = Progress { step: step.into(), done, total };
        self.observer.progress(&progress);
        let mut last = self.published.lock().unwrap_or_else(PoisonError::into_inner);
        let fresh =
            |(step, at): &(String, Instant)| *step == progress.step && at.elapsed() < PUBLISH_EVERY;
        if self.orchestrates && !last.as_ref().is_some_and(fresh) {
            // Only a view: a run does not fail for want of it.
            let json = serde_json::to_vec(&progress).unwrap_or_default();
            let _ = ferry_store::folder::write(&self.project.paths.state(PROGRESS_FILE), &json);
            *last = Some((progress.step, Instant::now()));
        }
    }
}
