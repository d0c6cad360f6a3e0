//! What a migration and a refinement share: being the project's one run, from its first event to its last.

use std::sync::Arc;
use std::time::Duration;

use ferry_model::config::Roles;
use ferry_model::event::{Ending, Event};
use ferry_model::{Error, ErrorKind, Result};

use crate::project::Project;
use crate::project::events::EventSink;
use crate::project::layout::RunLock;
use crate::project::observe::Observer;

/// How long a failure waits to see whether the project is being moved or cleaned.
const SETTLE: Duration = Duration::from_millis(500);

/// One run.
pub(crate) struct Orchestrator<'a> {
    pub observer: &'a dyn Observer,
    pub roles: Roles,
    /// Nobody may be watching, so `run.notify` is told of every ending.
    pub unattended: bool,
}

impl Orchestrator<'_> {
    /// Does `work` under the run lock. If the project's folder is moved or cleaned meanwhile, the
    /// project is opened again and `work` starts over, which resumes it from the journal.
    pub(crate) fn run<T>(
        &self,
        project: &Project,
        mut work: impl FnMut(&Arc<EventSink<'_>>, &RunLock) -> Result<(T, Ending)>,
    ) -> Result<T> {
        let mut reopened: Option<Project> = None;
        loop {
            let current = reopened.as_ref().unwrap_or(project);
            let lock = current.paths.run_lock()?;
            let events = EventSink::new(current, self.observer, Some(&lock))?;
            if reopened.is_none() {
                events.append(Event::RunStarted { roles: Box::new(self.roles.clone()) })?;
            }
            let mut outcome = work(&events, &lock);
            if outcome.as_ref().is_err_and(|error| error.kind == ErrorKind::System) {
                std::thread::sleep(SETTLE);
            }
            match current.reopened() {
                Ok(Some(project)) => {
                    drop(events);
                    drop(lock);
                    reopened = Some(project);
                    continue;
                }
                Ok(None) => {}
                Err(gone) => outcome = Err(gone),
            }
            return self.end(&events, outcome);
        }
    }

    fn end<T>(&self, events: &EventSink<'_>, outcome: Result<(T, Ending)>) -> Result<T> {
        let ending = match &outcome {
            Ok((_, ending)) => ending.clone(),
            Err(error) => failure(error),
        };
        let journalled = events.append(Event::RunEnded { ending: ending.clone() });
        match ending {
            Ending::Failed { message, .. } => events.notify(&format!("The run failed: {message}")),
            _ if !self.unattended => {}
            Ending::Done => events.notify("The run has ended, with nothing left to do."),
            Ending::Reached => events.notify("The run has come as far as was asked."),
            Ending::Halted => events.notify(HALTED),
            Ending::Waiting => events.notify_of_wait("The run has ended, and waits for you."),
        }
        let (result, _) = outcome?;
        journalled.map(|_| result)
    }
}

const HALTED: &str = "The run has stopped on request.";

/// Journals the end of a run that was asked to stop and is about to end its process at once.
pub(crate) fn abort(project: &Project) -> Result<()> {
    let events = EventSink::new(project, &(), None)?;
    events.append(Event::RunEnded { ending: Ending::Halted })?;
    events.notify(HALTED);
    Ok(())
}

fn failure(error: &Error) -> Ending {
    Ending::Failed { message: error.to_string(), hint: error.hint.clone() }
}
