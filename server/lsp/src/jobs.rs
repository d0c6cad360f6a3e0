//! Work that builds. It is done in the background, one job at a time for each project.

use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, mpsc};

use ferry_engine::observe::Progress;
use ferry_engine::{Observer, RunOptions};
use ferry_model::text::count;
use ferry_model::{Error, LevelId, Result};

use crate::editor::{Editor, Meter};
use crate::migration::Migration;
use crate::session::Session;
use crate::{extension, lock};

/// Something to do in the background.
#[derive(Debug)]
pub(crate) enum Job {
    /// Put `rust/` through the gates after an edit or a decision.
    Recheck,
    /// Apply the plan after an edit.
    Replan,
    /// Start a run, once the jobs before this one have let go of the project.
    Start(RunOptions),
    /// Run the gates for a person.
    Check { id: u64, level: Option<LevelId>, cases: Vec<String>, quiet: bool },
    /// Write a case's view files, and hang up when they are there.
    Compare { case: String, _done: mpsc::Sender<()> },
}

/// A project's jobs.
#[derive(Default)]
pub(crate) struct Jobs {
    queue: Mutex<Queue>,
    checks: AtomicU64,
}

#[derive(Default)]
struct Queue {
    waiting: VecDeque<Job>,
    has_worker: bool,
    /// The job in hand holds the project as a run would.
    holds_project: bool,
}

impl Job {
    fn holds_project(&self) -> bool {
        matches!(self, Self::Recheck | Self::Replan)
    }
}

impl Jobs {
    pub(crate) fn next_check(&self) -> u64 {
        self.checks.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Whether a run that started now might find the project taken by one of these.
    pub(crate) fn hold_project(&self) -> bool {
        let queue = lock(&self.queue);
        queue.holds_project || queue.waiting.iter().any(Job::holds_project)
    }

    fn next(&self) -> Option<Job> {
        let mut queue = lock(&self.queue);
        let job = queue.waiting.pop_front();
        (queue.has_worker, queue.holds_project) =
            (job.is_some(), job.as_ref().is_some_and(Job::holds_project));
        job
    }
}

pub(crate) fn submit(session: &Arc<Session>, migration: &Arc<Migration>, job: Job) {
    let mut queue = lock(&migration.jobs.queue);
    let is_same = |other: &Job| std::mem::discriminant(other) == std::mem::discriminant(&job);
    if job.holds_project() && queue.waiting.iter().any(is_same) {
        return;
    }
    queue.waiting.push_back(job);
    if std::mem::replace(&mut queue.has_worker, true) {
        return;
    }
    let (session, migration) = (Arc::clone(session), Arc::clone(migration));
    std::thread::spawn(move || {
        while let Some(job) = migration.jobs.next() {
            let done = catch_unwind(AssertUnwindSafe(|| work(&session, &migration, job)));
            if let Err(error) =
                done.unwrap_or_else(|_| Err(Error::system("a background job crashed")))
            {
                session.editor.complain(&error);
            }
            session.ring();
        }
    });
}

fn work(session: &Session, migration: &Migration, job: Job) -> Result<()> {
    let (editor, project) = (&session.editor, migration.project());
    let watcher = Watcher::new(editor);
    match job {
        Job::Recheck => project.recheck_edits(&watcher),
        // An error in the plan is a diagnostic already.
        Job::Replan => project
            .replan(&watcher)
            .or_else(|it| if it.location.is_some() { Ok(()) } else { Err(it) }),
        Job::Start(_) if project.is_running() => Ok(()),
        Job::Start(options) => project.detach(&options).map(drop),
        Job::Compare { case, _done } => migration.viewer.compare_case(&case, &watcher).map(drop),
        Job::Check { id, level, cases, quiet } => {
            let checked = migration.viewer.check(level, &cases, &watcher);
            extension::tell_checked(editor, migration, id, &cases, &checked);
            match checked {
                _ if quiet => {}
                Ok(checked) => {
                    let cases = count(checked.passed + checked.failed, "case");
                    let tally = format!("{} of {cases} pass", checked.passed);
                    match checked.findings.first() {
                        Some(first) => editor.warn(format!("{tally}; {first}")),
                        None => editor.say(tally),
                    }
                }
                Err(error) => editor.complain(&error),
            }
            Ok(())
        }
    }
}

/// Shows the engine's progress in the editor, from the first time that there is any.
pub(crate) struct Watcher<'a> {
    editor: &'a Editor,
    meter: std::sync::OnceLock<Meter>,
}

impl<'a> Watcher<'a> {
    pub(crate) fn new(editor: &'a Editor) -> Self {
        Self { editor, meter: std::sync::OnceLock::new() }
    }
}

impl Observer for Watcher<'_> {
    fn progress(&self, progress: &Progress) {
        self.meter.get_or_init(|| self.editor.meter("Ferry")).show(progress);
    }

    fn warning(&self, warning: &Error) {
        self.editor.log(warning);
    }
}
