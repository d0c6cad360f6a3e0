//! Writing events, and passing the news on: to an observer, to other processes, and to `run.notify`.

use std::fs;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use ferry_model::budget::Estimate;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Error, Result};
use serde::{Deserialize, Serialize};

use super::Project;
use super::layout::RunLock;
use super::observe::{Observer, Progress};

/// How often other processes are told of progress within one step.
const PUBLISH_EVERY: Duration = Duration::from_millis(200);

/// What the holder of the run lock is doing, as other processes read it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Published {
    #[serde(flatten)]
    pub progress: Progress,
    /// It has nothing to do until a person acts.
    #[serde(default)]
    pub waiting: bool,
}

/// What the run is doing, if there is one.
pub(crate) fn published(project: &Project) -> Option<Published> {
    if !project.is_running() {
        return None;
    }
    serde_json::from_slice(&fs::read(project.paths.progress()).ok()?).ok()
}

/// The engine's way to the journal while it works. As an [`Observer`], it passes everything on.
pub(crate) struct EventSink<'a> {
    pub project: &'a Project,
    /// Set if this process is the one that runs the project.
    pub run_lock: Option<&'a RunLock>,
    observer: &'a dyn Observer,
    memory: Mutex<Memory>,
}

struct Memory {
    /// The last event that the observer has been told of.
    told: u64,
    published: Option<(String, Instant)>,
    /// The last `run.notify` that could be read, for when `ferry.toml` no longer can.
    notify: Option<String>,
    /// A person has been notified since the run last began to wait.
    has_notified: bool,
}

impl<'a> EventSink<'a> {
    pub(crate) fn new(
        project: &'a Project,
        observer: &'a dyn Observer,
        run_lock: Option<&'a RunLock>,
    ) -> Result<Arc<Self>> {
        let memory = Mutex::new(Memory {
            told: project.state()?.seq,
            published: None,
            notify: project.config().ok().and_then(|config| config.run.notify),
            has_notified: false,
        });
        Ok(Arc::new(Self { project, run_lock, observer, memory }))
    }

    /// The latest state, after telling the observer what led to it.
    pub(crate) fn state(&self) -> Result<Arc<State>> {
        self.ensure_in_place()?;
        let state = self.project.state()?;
        let mut memory = self.memory();
        if state.seq > memory.told {
            for entry in self.project.journal.entries(memory.told)? {
                memory.told = entry.seq;
                self.observer.event(&entry);
            }
        }
        Ok(state)
    }

    /// Appends `event`, and returns the state right after it.
    pub(crate) fn append(&self, event: Event) -> Result<Arc<State>> {
        self.append_if(|_| true, event)
    }

    /// The same, but refused unless `still_holds` for the state right before it.
    pub(crate) fn append_if(
        &self,
        still_holds: impl FnOnce(&State) -> bool,
        event: Event,
    ) -> Result<Arc<State>> {
        self.ensure_in_place()?;
        let question = match &event {
            Event::Escalated { escalation } => Some(escalation.question.clone()),
            _ => None,
        };
        let after = self.project.journal.transact(|state| match still_holds(state) {
            true => Ok(event),
            false => Err(Error::refused("the migration has changed meanwhile").hint("try again")),
        })?;
        self.state()?;
        if let Some(question) = question {
            self.notify(&question);
        }
        Ok(after)
    }

    /// Runs the user's `run.notify`. Its outcome is the user's own business.
    pub(crate) fn notify(&self, message: &str) {
        let mut memory = self.memory();
        if let Ok(config) = self.project.config() {
            memory.notify = config.run.notify;
        }
        memory.has_notified = true;
        let Some(command) = &memory.notify else { return };
        tracing::debug!("running `run.notify` for: {message}");
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", command]).env("FERRY_MESSAGE", message.replace('\0', ""));
        shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        if self.project.paths.root.is_dir() {
            shell.current_dir(&self.project.paths.root);
        }
        match shell.spawn() {
            Ok(mut child) => drop(std::thread::spawn(move || child.wait())),
            Err(error) => tracing::warn!("cannot start `run.notify`: {error}"),
        }
    }

    /// Notifies a person that the run has begun to wait, unless they have just been told why.
    pub(crate) fn notify_of_wait(&self, message: &str) {
        if !self.memory().has_notified {
            self.notify(message);
        }
        self.memory().has_notified = false;
    }

    /// Shows that the run has nothing to do until a person acts.
    pub(crate) fn show_waiting(&self, step: &str) {
        let progress = Progress { step: step.to_owned(), done: 0, total: 0 };
        self.observer.progress(&progress);
        self.publish(Published { progress, waiting: true });
    }

    /// What was measured while the project's folder moved away says nothing about any crate.
    fn ensure_in_place(&self) -> Result<()> {
        if self.project.is_displaced() {
            let error = Error::system("the project's folder was moved, or its journal removed");
            return Err(error.hint("run the command again; finished work is kept"));
        }
        Ok(())
    }

    fn publish(&self, published: Published) {
        let step = &published.progress.step;
        let mut memory = self.memory();
        let is_recent =
            |(last, at): &(String, Instant)| last == step && at.elapsed() < PUBLISH_EVERY;
        if self.run_lock.is_none()
            || memory.published.as_ref().is_some_and(is_recent)
            || self.project.is_displaced()
        {
            return;
        }
        // The file is only a view, so a run does not fail for want of it.
        let json = serde_json::to_vec(&published).unwrap_or_default();
        let _ = ferry_store::folder::write(&self.project.paths.progress(), &json);
        memory.published = Some((published.progress.step, Instant::now()));
    }

    fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Observer for EventSink<'_> {
    fn progress(&self, progress: &Progress) {
        self.observer.progress(progress);
        self.publish(Published { progress: progress.clone(), waiting: false });
    }

    fn activity(&self, line: &str) {
        self.observer.activity(line);
    }

    fn warning(&self, warning: &Error) {
        self.observer.warning(warning);
    }

    fn estimate(&self, estimate: &Estimate) {
        self.observer.estimate(estimate);
    }

    fn waiting(&self) {
        self.observer.waiting();
    }
}
