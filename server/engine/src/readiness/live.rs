//! Giving an agent one tiny task, which asks its model and so costs money.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_agents::{EXTERNAL, Job, Response, Watch};
use ferry_model::task::{Reply, Spend, Status};
use ferry_model::{Error, Result};
use ferry_store::folder;

use super::Workshop;
use super::desk::{Desk, MAIN};
use crate::project::observe::Observer;

/// An agent that takes more than any of these has lost its way.
const MAX_TIME: Duration = Duration::from_mins(5);
const MAX_USD: f64 = 1.0;
const MAX_TOKENS: u64 = 300_000;

impl Workshop<'_> {
    /// Has the agent edit a file, run a command and report. Also returns what that cost, even if it
    /// failed.
    pub(crate) fn give_a_task(&self, name: &str, observer: &dyn Observer) -> (Result<()>, Spend) {
        let mut spend = Spend::default();
        (self.follow_a_task(name, observer, &mut spend), spend)
    }

    fn follow_a_task(&self, name: &str, observer: &dyn Observer, spend: &mut Spend) -> Result<()> {
        let table = self.config.agents.get(name);
        if table.map_or(name == EXTERNAL, |table| table.replay.is_some()) {
            return Err(Error::usage("this agent has no model to try").hint("leave out `--live`"));
        }
        let mut agent = self.connect(name)?;
        let desk = Desk::lay_out(self.paths, self.host, name)?;
        let job = &desk.job;
        observer.step(&format!("a tiny task by {name}"));
        let mut watch =
            Watcher { job, observer, spend, started: Instant::now(), has_checked: false };
        let finished = agent.work(job, &mut watch)?;
        let has_checked = watch.has_checked;

        let Some(finished) = finished else {
            return Err(Error::usage("it was stopped, since it took too long or too much")
                .hint("`-v` shows what it does"));
        };
        *spend = finished.spend;
        let report = match finished.reply {
            Reply::Report(report) => report,
            Reply::Fault(fault) => {
                return Err(Error::usage(format!("{}: {}", fault.kind, fault.message))
                    .hint("check the agent's key or login, its `model` and its `url`"));
            }
        };
        let lack = if report.status != Status::Done {
            format!("it reported {}: {}", report.status, report.message)
        } else if !is_mended(job) {
            format!("it reported done, but did not mend {MAIN}")
        } else if !has_checked {
            "it reported done, but did not run `ferry check`".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::usage(lack)
            .hint("`-v` shows what it does; its model has to be able to use tools"))
    }
}

fn is_mended(job: &Job) -> bool {
    let files = folder::read(&job.dir).unwrap_or_default();
    files.get(MAIN).is_some_and(|text| text.contains_str("\"hello"))
}

struct Watcher<'a> {
    job: &'a Job,
    observer: &'a dyn Observer,
    spend: &'a mut Spend,
    started: Instant,
    has_checked: bool,
}

impl Watch for Watcher<'_> {
    fn activity(&mut self, line: &str) {
        tracing::debug!("the agent: {line}");
        self.observer.activity(line);
    }

    fn spend(&mut self, so_far: Spend) {
        *self.spend = so_far;
    }

    fn dollars_left(&self) -> Option<f64> {
        Some((MAX_USD - self.spend.usd).max(0.0))
    }

    fn poll(&mut self) -> ControlFlow<()> {
        if let Some((ticket, _)) = self.job.mailbox.take_request() {
            let ok = is_mended(self.job);
            let text = if ok { "ok" } else { "FAILED: src/main.rs does not print `hello`" };
            let response = Response { text: text.to_owned(), ok };
            self.has_checked |= self.job.mailbox.respond(ticket, &response).is_ok();
        }
        let Spend { usd, tokens, .. } = *self.spend;
        if self.started.elapsed() > MAX_TIME || usd > MAX_USD || tokens > MAX_TOKENS {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }
}
