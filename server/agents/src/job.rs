//! What every agent is given, and what it gives back.

use std::ops::ControlFlow;
use std::path::PathBuf;

use ferry_model::Result;
use ferry_model::task::{Reply, Spend, Task};

use crate::{Mailbox, Rehearsal};

/// Someone or something that does tasks.
pub trait Agent: Send {
    /// Does one task, and returns `None` if `watch` said to stop first.
    ///
    /// Whatever goes wrong with the agent or its server is a [`Reply::Fault`]; an error means that
    /// Ferry's own side failed. No process that this call starts outlives it. A report that already
    /// waits in the mailbox is returned at once.
    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>>;

    /// Starts the programs that `job` would start, to see that they work, and asks no model. The
    /// job's folder has to hold a crate.
    fn rehearse(&mut self, _job: &Job) -> Result<Rehearsal> {
        Ok(Rehearsal::default())
    }
}

/// A task, and the place to do it in. All paths are absolute.
#[derive(Debug, Clone)]
pub struct Job {
    /// The task.
    pub task: Task,
    /// What the agent is told.
    pub prompt: String,
    /// One word for why the task was set, such as `rejected`, or empty. It tells apart steps of a
    /// [`Tape`](crate::Tape) that start from the same crate.
    pub cue: String,
    /// The only part of the project that the agent may read. It holds `dir` and the mailbox.
    pub desk: PathBuf,
    /// The crate's root, where the agent starts.
    pub dir: PathBuf,
    /// Whether the agent may change `dir`.
    pub writable: bool,
    /// Where the agent leaves its requests and its report.
    pub mailbox: Mailbox,
    /// A private home folder that lasts between tasks and keeps the conversation. One per role.
    pub home: PathBuf,
    /// The `ferry` program, which the agent finds on its `PATH`.
    pub ferry: PathBuf,
}

/// How a task ended, and what it cost.
#[derive(Debug, Clone, PartialEq)]
pub struct Finished {
    /// The report, or the reason why there is none.
    pub reply: Reply,
    /// The cost of this task alone.
    pub spend: Spend,
}

/// The orchestrator's eye on an agent at work. It is only called on the thread that called
/// [`Agent::work`].
pub trait Watch {
    /// One printable line of what the agent says or does, with keys removed.
    fn activity(&mut self, line: &str);

    /// The task's cost so far.
    fn spend(&mut self, so_far: Spend);

    /// How many more US dollars the task may cost, if they are limited. An agent that tells its
    /// cost only at the end is told to stop there by itself.
    fn dollars_left(&self) -> Option<f64> {
        None
    }

    /// Asked about every 50 ms whether to go on. Time spent in here is not the agent's silence.
    fn poll(&mut self) -> ControlFlow<()>;
}
