//! Watching a live agent through one task: its words, its cost, its silence and how it ends.
//!
//! The agent's driver runs on another thread and sends [`Event`]s, so that a slow [`Watch`] never
//! holds up the conversation.

use std::fs::File;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use ferry_model::Result;
use ferry_model::config::AgentConfig;
use ferry_model::task::{Fault, FaultKind, Reply, Report, Spend};
use ferry_model::text::{clip, printable, tail};

use crate::faults::Cause;
use crate::meter::{Meter, Reading};
use crate::secrets::Secrets;
use crate::{Finished, Job, Watch, interruption, reply};

const TICK: Duration = Duration::from_millis(50);
/// How long an agent that has reported may be silent before its turn is taken as over.
const AFTER_REPORT: Duration = Duration::from_secs(30);
/// The most bytes of one message; an agent that says more is babbling.
const MAX_MESSAGE: usize = 4 << 20;

/// What a driver tells of its agent. Each one breaks the silence.
#[derive(Debug)]
pub(crate) enum Event {
    /// A sign of life, and no more.
    Alive,
    /// A piece of a message.
    Said(String),
    /// A tool call, which also ends the message before it.
    Did(String),
    /// A figure of what it has used.
    Used(Reading),
    /// The turn is over.
    Ended(Result<(), Fault>),
}

pub(crate) fn died() -> Fault {
    Fault::new(FaultKind::Crashed, "the agent's process ended")
}

pub(crate) fn channel() -> (SyncSender<Event>, Receiver<Event>) {
    mpsc::sync_channel(4096)
}

/// One agent's time on one task.
pub(crate) struct TaskMonitor<'a> {
    job: &'a Job,
    watch: &'a mut dyn Watch,
    config: &'a AgentConfig,
    secrets: &'a Secrets,
    started: Instant,
    meter: Meter,
    /// What the agent has said since its last tool call, and how many bytes of it were shown.
    message: String,
    shown: usize,
    last_call: String,
    _attended: File,
}

impl<'a> TaskMonitor<'a> {
    pub(crate) fn begin(
        job: &'a Job,
        watch: &'a mut dyn Watch,
        config: &'a AgentConfig,
        secrets: &'a Secrets,
    ) -> Result<Self> {
        job.mailbox.sweep(job.task.id);
        Ok(Self {
            _attended: job.mailbox.attend()?,
            job,
            watch,
            config,
            secrets,
            started: Instant::now(),
            meter: Meter::new(config.price),
            message: String::new(),
            shown: 0,
            last_call: String::new(),
        })
    }

    /// Whether the task's report waits in the mailbox.
    pub(crate) fn has_report(&self) -> bool {
        self.job.mailbox.report(self.job.task.id).is_some()
    }

    /// Follows the agent until its turn ends, or with `None` until the watch says to stop.
    /// `has_died` is asked whenever the agent is quiet.
    pub(crate) fn follow(
        &mut self,
        events: &Receiver<Event>,
        mut has_died: impl FnMut() -> bool,
    ) -> Option<Result<(), Fault>> {
        // Silence is counted in ticks, so neither a slow watch nor a sleeping laptop adds to it.
        let mut silence = Duration::ZERO;
        let (mut polled, mut told) = (Instant::now(), Instant::now());
        loop {
            match events.recv_timeout(TICK) {
                Ok(event) => {
                    silence = Duration::ZERO;
                    if let Some(ending) = self.take(event) {
                        return Some(ending);
                    }
                }
                Err(RecvTimeoutError::Timeout) => silence += TICK,
                Err(RecvTimeoutError::Disconnected) => return Some(Err(died())),
            }
            if silence > 20 * TICK && has_died() {
                return Some(Err(died()));
            }
            if silence > self.config.silence.0 || (silence > AFTER_REPORT && self.has_report()) {
                let message = format!("silent for {}", self.config.silence);
                return Some(Err(Fault::new(FaultKind::Hung, message)));
            }
            if told.elapsed() >= Duration::from_secs(1) {
                self.watch.spend(self.spend());
                told = Instant::now();
            }
            if polled.elapsed() >= TICK {
                self.watch.poll().continue_value()?;
                polled = Instant::now();
            }
        }
    }

    /// Counts what an agent that was told to stop still says of its cost.
    pub(crate) fn settle(&mut self, events: &Receiver<Event>) {
        for event in events.try_iter().take(4096) {
            if let Event::Used(reading) = event {
                self.meter.take(reading);
            }
        }
    }

    pub(crate) fn dollars_left(&self) -> Option<f64> {
        self.watch.dollars_left()
    }

    /// The outcome of a turn that ended so. A report in the mailbox outweighs a later fault.
    pub(crate) fn end(mut self, ending: Option<Result<(), Fault>>) -> Option<Finished> {
        self.show(self.message.len());
        let spend = self.spend();
        self.watch.spend(spend);
        let ending = ending?;
        let report = match self.job.mailbox.report(self.job.task.id) {
            Some(report) => Ok(report),
            None => ending.and_then(|()| self.spoken_report()),
        };
        // An agent that ended its turn at the limit has not failed, and its task stays open.
        if report.is_err() && self.dollars_left() == Some(0.0) {
            return None;
        }
        let clean = |text: &str, limit| printable(&clip(&self.secrets.redact(text), limit));
        let reply = match report {
            Ok(it) => Reply::Report(Report { message: clean(&it.message, 100_000), ..it }),
            Err(it) => Reply::Fault(Fault { message: clean(&it.message, 2_000), ..it }),
        };
        let finished = Finished { reply, spend };
        interruption::note(self.job, &finished);
        Some(finished)
    }

    fn spoken_report(&self) -> Result<Report, Fault> {
        reply::report_in(&self.message).ok_or_else(|| {
            let last = tail(self.message.trim(), 3);
            // Codex ends a failed turn as if all were well, with the error as its last words. The
            // built-in agent's last words are always the model's.
            let cause = Cause::of(&[], None, &last).filter(|_| self.config.api.is_none());
            cause.map(|cause| cause.fault(&last)).unwrap_or_else(|| {
                let words = if last.is_empty() { "nothing" } else { &last };
                Fault::new(FaultKind::Malformed, format!("no status; the agent said: {words}"))
            })
        })
    }

    fn take(&mut self, event: Event) -> Option<Result<(), Fault>> {
        match event {
            Event::Alive => {}
            Event::Said(text) if self.message.len() + text.len() > MAX_MESSAGE => {
                return Some(Err(Fault::new(FaultKind::Malformed, "a message passed 4 MiB")));
            }
            Event::Said(text) => {
                // Only whole lines are shown, since a key may arrive in two pieces.
                let end = text.rfind('\n').map(|newline| self.message.len() + newline);
                self.message.push_str(&text);
                self.show(end.unwrap_or(self.shown));
            }
            // Agents repeat a call's title as it progresses.
            Event::Did(call) if call == self.last_call && self.message.is_empty() => {}
            Event::Did(call) => {
                self.show(self.message.len());
                (self.message, self.shown) = (String::new(), 0);
                self.log(&format!("> {call}"));
                self.last_call = call;
            }
            Event::Used(reading) => {
                self.meter.take(reading);
                self.watch.spend(self.spend());
            }
            Event::Ended(ending) => return Some(ending),
        }
        None
    }

    fn show(&mut self, end: usize) {
        let text = self.message[self.shown..end].to_owned();
        self.shown = end;
        text.lines().filter(|line| !line.trim().is_empty()).for_each(|line| self.log(line));
    }

    fn log(&mut self, text: &str) {
        let line = self.secrets.redact(text).replace('\n', " ");
        self.watch.activity(&printable(&clip(line.trim_end(), 400)));
    }

    fn spend(&self) -> Spend {
        Spend { seconds: self.started.elapsed().as_secs_f64(), ..self.meter.spend() }
    }
}
