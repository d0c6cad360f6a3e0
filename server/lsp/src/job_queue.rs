//! The queue of one project's background jobs, which are done one at a time.

use std::collections::VecDeque;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use ferry_engine::RunOptions;
use ferry_engine::reach::Goal;
use ferry_model::LevelId;

use crate::sync::lock;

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
    /// Look for an input that runs a line.
    Reach { goal: Goal, time: Duration },
    /// Find the suspects for a failing case.
    Suspects { case: String },
    /// Write a case's view files. Dropping `done` tells the receiver that they are there.
    Compare { case: String, done: mpsc::Sender<()> },
}

#[derive(Default)]
pub(crate) struct JobQueue {
    state: Mutex<QueueState>,
    last_check_id: AtomicU64,
}

#[derive(Default)]
struct QueueState {
    waiting: VecDeque<Job>,
    has_worker: bool,
    /// The job in hand holds the project's lock, as a run would.
    holds_project: bool,
}

impl Job {
    fn holds_project(&self) -> bool {
        matches!(self, Self::Recheck | Self::Replan)
    }
}

impl JobQueue {
    pub(crate) fn next_check_id(&self) -> u64 {
        self.last_check_id.fetch_add(1, Ordering::Relaxed) + 1
    }

    /// Whether a run that started now might find the project locked by one of these jobs.
    pub(crate) fn holds_project(&self) -> bool {
        let state = lock(&self.state);
        state.holds_project || state.waiting.iter().any(Job::holds_project)
    }

    /// Queues `job`, unless it is a recheck or a replan and the same is waiting already. Returns
    /// whether the caller has to start a worker, which then pops jobs until there are none.
    #[must_use]
    pub(crate) fn push(&self, job: Job) -> bool {
        let mut state = lock(&self.state);
        let is_same = |other: &Job| mem::discriminant(other) == mem::discriminant(&job);
        if job.holds_project() && state.waiting.iter().any(is_same) {
            return false;
        }
        state.waiting.push_back(job);
        let needs_worker = !state.has_worker;
        state.has_worker = true;
        needs_worker
    }

    /// The worker's next job. A worker that gets none must end.
    pub(crate) fn pop(&self) -> Option<Job> {
        let mut state = lock(&self.state);
        let job = state.waiting.pop_front();
        state.has_worker = job.is_some();
        state.holds_project = job.as_ref().is_some_and(Job::holds_project);
        job
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_worker_gets_each_recheck_once_and_holds_the_project_meanwhile() {
        let queue = JobQueue::default();
        assert!(queue.push(Job::Recheck));
        assert!(!queue.push(Job::Recheck));
        assert!(matches!(queue.pop(), Some(Job::Recheck)));
        assert!(queue.holds_project());

        // The job in hand may have read the files before this edit, so another is queued.
        assert!(!queue.push(Job::Recheck));
        assert!(matches!(queue.pop(), Some(Job::Recheck)));
        assert!(queue.pop().is_none());
        assert!(!queue.holds_project());
        assert!(queue.push(Job::Replan));
    }
}
