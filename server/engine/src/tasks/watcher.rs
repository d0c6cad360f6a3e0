//! Watching an agent at work: its requests, its log, and when it has to stop.

use std::fs::{self, File};
use std::io::Write;
use std::ops::ControlFlow;
use std::time::Instant;

use ferry_agents::{EXTERNAL, Job, Response, Watch};
use ferry_model::config::Budget;
use ferry_model::state::{Charge, Halt};
use ferry_model::task::Spend;
use ferry_model::{Context, Error, Result};

use super::Role;
use crate::project::events::EventSink;
use crate::project::observe::Observer;

pub(super) struct Watcher<'a> {
    events: &'a EventSink<'a>,
    budget: &'a Budget,
    role: &'a dyn Role,
    job: &'a Job,
    log: File,
    started: Instant,
    spend: Spend,
    /// The last event that [`Role::meanwhile`] has been called for.
    seen: u64,
    failure: Option<Error>,
}

impl<'a> Watcher<'a> {
    pub(super) fn new(
        events: &'a EventSink<'a>,
        budget: &'a Budget,
        role: &'a dyn Role,
        job: &'a Job,
    ) -> Result<Self> {
        let paths = &events.project.paths;
        let open = || {
            fs::create_dir_all(paths.logs())?;
            File::options().create(true).append(true).open(paths.activity(job.task.id))
        };
        Ok(Self {
            events,
            budget,
            role,
            job,
            log: open().cannot("keep an agent's log")?,
            started: Instant::now(),
            spend: Spend::default(),
            seen: 0,
            failure: None,
        })
    }

    /// What the task has cost since this began to watch it.
    pub(super) fn spent(&self) -> Spend {
        Spend { seconds: self.started.elapsed().as_secs_f64(), ..self.spend }
    }

    /// The error on Ferry's own side that made this stop the agent, if one did.
    pub(super) fn into_failure(self) -> Option<Error> {
        self.failure
    }

    fn should_go_on(&mut self) -> Result<bool> {
        let Job { task, mailbox, dir, .. } = self.job;
        let state = self.events.state()?;
        let is_halted = match state.halt {
            Some(Halt::Stop) => true,
            // Nothing is lost by not waiting for a worker who is outside the run.
            Some(Halt::Pause) => task.agent == EXTERNAL,
            None => false,
        };
        let is_over_budget =
            state.over_budget(self.budget, &Charge::new(task, self.spent())).is_some();
        if is_halted || is_over_budget || state.open_task(task.id).is_err() {
            return Ok(false);
        }
        let request = mailbox.take_request();
        if request.is_none() && self.seen == state.seq {
            return Ok(true);
        }
        self.seen = state.seq;
        if let Some((ticket, request)) = request {
            let response = self.role.check(task, dir, request).unwrap_or_else(|error| Response {
                text: format!("error: {error}\n{}", error.hint.as_deref().unwrap_or_default()),
                ok: false,
            });
            mailbox.respond(ticket, &response)?;
        }
        self.role.meanwhile()?;
        self.events.step(&format!("{}: {} by {}", task.level, task.stage, task.agent));
        Ok(true)
    }
}

impl Watch for Watcher<'_> {
    fn activity(&mut self, line: &str) {
        // The log is a courtesy. A full disk is reported by the journal.
        let _ = writeln!(self.log, "{line}");
        self.events.activity(line);
    }

    fn spend(&mut self, so_far: Spend) {
        self.spend = so_far;
    }

    fn dollars_left(&self) -> Option<f64> {
        let pending = Charge::new(&self.job.task, self.spent());
        self.events.state().ok()?.dollars_left(self.budget, &pending)
    }

    fn poll(&mut self) -> ControlFlow<()> {
        match self.should_go_on() {
            Ok(true) => return ControlFlow::Continue(()),
            Ok(false) => {}
            Err(error) => self.failure = Some(error),
        }
        ControlFlow::Break(())
    }
}
