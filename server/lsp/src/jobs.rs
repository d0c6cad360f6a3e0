//! The worker that does a project's background jobs, which are those that build.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferry_engine::check::Checked;
use ferry_engine::observe::Observer;
use ferry_engine::view::Snapshot;
use ferry_model::text::count;
use ferry_model::{LevelId, Result};

use crate::editor::{Editor, ProgressObserver};
use crate::errors::{catch_panic, with_hint};
use crate::ext::{DidCheck, DidFindSuspects};
use crate::job_queue::Job;
use crate::migration::Migration;
use crate::session::Session;
use crate::to_ext;

/// Queues `job`, and starts the project's worker if it has none.
pub(crate) fn submit(session: &Arc<Session>, migration: &Arc<Migration>, job: Job) {
    let needs_worker = migration.jobs.push(job);
    if !needs_worker {
        return;
    }
    let session = Arc::clone(session);
    let migration = Arc::clone(migration);
    std::thread::spawn(move || {
        let editor = &session.editor;
        while let Some(job) = migration.jobs.pop() {
            let result = catch_panic("a background job crashed", || run(editor, &migration, job));
            if let Err(error) = result {
                editor.show_error(&error);
            }
            session.wake_follower();
        }
    });
}

/// Measures the evidence for `level`, unless a measurement is under way. It has a thread of its own,
/// so that nothing which a person asks for has to wait.
pub(crate) fn measure(
    session: &Arc<Session>,
    migration: &Arc<Migration>,
    snapshot: &Arc<Snapshot>,
    level: LevelId,
) {
    if migration.is_measuring.swap(true, Ordering::AcqRel) {
        return;
    }
    let (session, migration) = (Arc::clone(session), Arc::clone(migration));
    let snapshot = Arc::clone(snapshot);
    std::thread::spawn(move || {
        // A person who edits `rust/` need not be told at each save that it does not build.
        let is_proposed = snapshot.proposal(level).is_ok();
        let shown = ProgressObserver::new(&session.editor);
        let observer: &dyn Observer = if is_proposed { &shown } else { &() };
        let measure = || {
            migration.viewer.measure(&snapshot, level, observer);
            Ok(())
        };
        match catch_panic("measuring the evidence crashed", measure) {
            Ok(()) => migration.is_measuring.store(false, Ordering::Release),
            // The flag stays set, since the same would happen again at once.
            Err(error) => session.editor.show_error(&error),
        }
        session.wake_follower();
    });
}

fn run(editor: &Editor, migration: &Migration, job: Job) -> Result<()> {
    let project = migration.project();
    let observer = ProgressObserver::new(editor);
    match job {
        Job::Recheck => project.recheck_edits(&observer),
        Job::Replan => match project.replan(&observer) {
            // An error on a line of the plan shows as a diagnostic already.
            Err(error) if error.location.is_some() => Ok(()),
            result => result,
        },
        Job::Start(_) if project.is_running() => Ok(()),
        Job::Start(options) => project.detach(&options).map(drop),
        Job::Reach { goal, time } => {
            let reach = ferry_engine::Session::open(project, &observer)?.reach(&goal, time)?;
            if reach.found.is_some() {
                // This job's own worker takes it, so no other has to be started.
                let _ = migration.jobs.push(Job::Recheck);
            }
            if reach.ok() {
                editor.show_info(reach.summary());
            } else {
                editor.show_warning(reach.summary());
            }
            Ok(())
        }
        Job::Suspects { case } => match migration.viewer.find_cause(&case, &observer) {
            Ok(cause) => {
                editor.notify_ext::<DidFindSuspects>(|| to_ext::suspects(migration, &cause));
                Ok(())
            }
            Err(error) => migration.viewer.outline_cause(&case, &with_hint(&error)).and(Err(error)),
        },
        Job::Compare { case, done } => {
            let result = migration.viewer.compare_case(&case, &observer);
            drop(done);
            result.map(drop)
        }
        Job::Check { id, level, cases, quiet } => {
            let result = migration.viewer.check(level, &cases, &observer);
            editor.notify_ext::<DidCheck>(|| {
                let snapshot = migration.refresh();
                let known = snapshot.as_ref().map_or(&[][..], |snapshot| &snapshot.cases);
                to_ext::checked(migration, known, id, &cases, &result)
            });
            if !quiet {
                show_checked(editor, &result?);
            }
            Ok(())
        }
    }
}

fn show_checked(editor: &Editor, checked: &Checked) {
    let cases = count(checked.passed + checked.failed, "case");
    let tally = format!("{} of {cases} pass", checked.passed);
    match checked.findings.first() {
        Some(first) => editor.show_warning(format!("{tally}; {first}")),
        None => editor.show_info(tally),
    }
}
