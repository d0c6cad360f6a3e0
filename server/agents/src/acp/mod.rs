//! Agents that are programs speaking the Agent Client Protocol.
//!
//! Each task gets a new process, so nothing of the agent's runs while the gates do. The
//! conversation goes on because the process loads the session that the last one left in its home.

mod cloud;
mod greeting;
mod login;
mod memory;
mod network;
mod preset;
mod protocol;
mod setup;
mod sign_in;

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use ferry_model::config::AgentConfig;
use ferry_model::task::{Fault, FaultKind};
use ferry_model::text::tail;
use ferry_model::{Context, Result};
use futures::channel::oneshot;

use self::login::Login;
use self::memory::Memory;
use self::preset::Recipe;
use self::protocol::Turn;
use crate::agent_sandbox::AgentSandbox;
use crate::monitor::{self, TaskMonitor};
use crate::process::Process;
use crate::{Agent, Finished, Job, Rehearsal, Watch, files, interruption};

/// How long an agent gets to save its session and leave before it is killed.
const GRACE: Duration = Duration::from_secs(2);

pub(crate) struct Acp {
    config: AgentConfig,
    recipe: Recipe,
    argv: Vec<OsString>,
    place: AgentSandbox,
    logins: Vec<Login>,
    /// How it signs in, in a few words, if Ferry knows.
    signs_in: Option<String>,
}

impl Agent for Acp {
    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>> {
        self.furnish(job)?;
        let mut monitor = TaskMonitor::begin(job, watch, &self.config, &self.place.secrets)?;
        let ending = if monitor.has_report() { Some(Ok(())) } else { self.run(job, &mut monitor)? };
        Ok(monitor.end(ending))
    }

    fn rehearse(&mut self, job: &Job) -> Result<Rehearsal> {
        self.furnish(job)?;
        self.greet(job)?.try_tools(&self.place, job)
    }
}

impl Acp {
    pub(crate) fn describe(&self) -> String {
        let words: Vec<_> = self.argv.iter().map(|word| word.to_string_lossy()).collect();
        let with = self.signs_in.as_ref().map(|way| format!(", with {way}")).unwrap_or_default();
        self.place.secrets.redact(&(words.join(" ") + &with))
    }

    /// Puts settings and logins in the agent's home.
    fn furnish(&mut self, job: &Job) -> Result<()> {
        self.place.prepare(job)?;
        if let Some((path, text)) = &self.recipe.settings {
            files::write_under(&job.home, path, text.as_bytes())
                .cannot(format_args!("write {path}"))?;
        }
        for login in &self.logins {
            login.lend(&job.home, &mut self.place.secrets)?;
        }
        Ok(())
    }

    fn run(&self, job: &Job, monitor: &mut TaskMonitor) -> Result<Option<Result<(), Fault>>> {
        let mut command = self.place.command(job, &self.argv);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().cannot("start the agent")?;
        let piped = "all three streams were piped";
        let (stdin, stdout) = (child.stdin.take().expect(piped), child.stdout.take().expect(piped));
        let last_words = last_lines(child.stderr.take().expect(piped));
        let mut process = Process(child);

        let (sender, events) = monitor::channel();
        let (cancel, cancelled) = oneshot::channel();
        let turn = Turn {
            dir: job.dir.clone(),
            prompt: job.prompt.clone(),
            reminder: interruption::reminder(job),
            dollars_left: monitor.dollars_left(),
            dialect: self.recipe.dialect,
            mode: self.config.mode.clone().or(self.recipe.mode.map(str::to_owned)),
            memory: Memory::open(job),
            events: sender,
        };
        let driver = thread::spawn(move || turn.take(stdin, stdout, cancelled));
        let mut ending = monitor.follow(&events, || process.has_ended());

        drop(cancel);
        let deadline = Instant::now() + GRACE;
        while !process.has_ended() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(10));
            monitor.settle(&events);
        }
        drop(process);
        monitor.settle(&events);
        drop(events);
        // With the process gone its pipes are closed, so the driver is done.
        let _ = driver.join();
        if let Some(Err(fault)) = &mut ending
            && *fault == monitor::died()
            && let Ok(words) = last_words.recv_timeout(GRACE)
        {
            fault.message = format!("{}\n{words}", fault.message).trim_end().to_owned();
        }
        if let Some(Err(fault)) = &mut ending
            && fault.kind == FaultKind::Unauthorized
            && self.logins.iter().any(Login::is_single_use)
        {
            fault.message += &format!("\n\n{}", login::EXPIRES);
        }
        Ok(ending)
    }
}

/// Drains `stderr`, and sends its last lines when it closes.
fn last_lines(stderr: impl Read + Send + 'static) -> mpsc::Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut stderr = BufReader::new(stderr);
        let (mut kept, mut line) = (String::new(), Vec::new());
        while let Ok(1..) = stderr.by_ref().take(1 << 16).read_until(b'\n', &mut line) {
            kept = tail(&format!("{kept}\n{}", String::from_utf8_lossy(&line)), 10);
            line.clear();
        }
        sender.send(kept.trim().to_owned())
    });
    receiver
}
