//! A program that waits just before its `main`, in a sandbox, and forks for each case.

use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, ChildStdout, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use ferry_model::caller::{DEFAULT_UMASK, Sink};
use ferry_model::case::Exit;
use ferry_model::config::Program;
use ferry_model::{Context, Result};
use ferry_sandbox::{Job, Output, Sandbox};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;

use super::MAP_VARIABLE;
use crate::slot;

/// What the runtime says first, and the most that it takes in a request.
const READY: u32 = 0x7972_6566;
const MAX_STRINGS: usize = 1 << 18;
const MAX_WORDS: usize = 1 << 12;
const MAX_STREAM: usize = 8 << 20;

/// A job's timeout counts processor time, so that a busy machine does not meet it. A job that
/// sleeps is stopped after this many times as long.
const PATIENCE: u32 = 8;

/// How long the server may stay silent beyond that before it counts as broken.
const SILENCE: Duration = Duration::from_secs(20);

#[derive(Debug)]
pub(super) struct Server {
    watcher: Child,
    replies: ChildStdout,
    /// The folder that jobs' folders are relative to.
    cwd: PathBuf,
    /// It has answered all that it was asked, so it is sure to end when its stdin closes.
    is_waiting: bool,
}

impl Server {
    /// Whether a job needs no more than three pipes, and fits in a request.
    pub(super) fn can_run(job: &Job) -> bool {
        let caller = &job.caller;
        let words = job.argv.iter().map(|word| word.len());
        let variables = job.env.iter().map(|(name, value)| name.len() + value.len());
        !caller.terminal
            && caller.pauses.is_empty()
            && caller.signals.is_empty()
            && caller.stdout == Sink::Read
            && job.argv.len() <= MAX_WORDS
            && job.stdin.len() <= MAX_STREAM
            && words.chain(variables).map(|length| length + 2).sum::<usize>() < MAX_STRINGS / 2
    }

    /// Starts the project's file `binary`, as it is installed in `workspace`. Returns `None` if it does not serve.
    pub(super) fn start(
        sandbox: &Sandbox,
        program: &Program,
        binary: &str,
        workspace: &Path,
        map: &str,
    ) -> Option<Self> {
        let mut confinement = slot::confinement(sandbox, program, workspace);
        confinement.env.insert(MAP_VARIABLE.to_owned(), map.to_owned());
        confinement.env.insert("FERRY_GUIDE_SERVE".to_owned(), String::new());
        let mut command = sandbox.command(&confinement, confinement.cwd.join(binary));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut watcher = command.spawn().ok()?;
        let replies = watcher.stdout.take()?;
        let mut server = Self { watcher, replies, cwd: confinement.cwd, is_waiting: false };
        server.is_waiting = server.words(SILENCE).is_ok_and(|words| words == [READY]);
        if server.is_waiting {
            tracing::debug!("the program serves cases by forking");
        } else {
            tracing::info!("the program does not serve, so each case starts it afresh");
        }
        server.is_waiting.then_some(server)
    }

    /// Runs a job to its end. After an error, the server is of no more use.
    pub(super) fn run(&mut self, job: &Job) -> Result<Output> {
        self.is_waiting = false;
        let output = self.exchange(job).cannot("have the program fork for a case")?;
        self.is_waiting = true;
        Ok(output)
    }

    fn exchange(&mut self, job: &Job) -> io::Result<Output> {
        let started = Instant::now();
        let request = self.request(job);
        self.watcher.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?.write_all(&request)?;
        let [status, ending, has_orphans, stdin_read, stdout_length, stderr_length] =
            self.words(job.timeout * PATIENCE + SILENCE)?;
        if has_orphans != 0 {
            return Err(io::Error::other("the case left a process behind"));
        }
        let stdout = self.bytes(stdout_length)?;
        let stderr = self.bytes(stderr_length)?;
        let status = ExitStatus::from_raw(status.cast_signed());
        let exit = match ending {
            0 => status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code),
            1 => Exit::TimedOut,
            _ => Exit::OutputLimit,
        };
        Ok(Output {
            exit,
            stdout,
            stderr,
            elapsed: started.elapsed(),
            peak_memory: 0,
            stdin_read: Some(stdin_read as usize),
            pauses: Vec::new(),
            killed_by_caller: false,
        })
    }

    /// The runtime's `struct request`, and what follows it.
    fn request(&self, job: &Job) -> Vec<u8> {
        let cwd: PathBuf = self.cwd.join(&job.cwd).components().collect();
        let mut variables = vec![format!("PWD={}", cwd.display())];
        variables.extend(job.env.iter().map(|(name, value)| format!("{name}={value}")));
        // A name by itself makes `putenv` remove the variable.
        variables.extend(job.caller.unset.iter().cloned());
        let mut strings = Vec::new();
        let words = [cwd.as_os_str()].into_iter().chain(job.argv.iter().map(AsRef::as_ref));
        for string in words.map(OsStrExt::as_bytes).chain(variables.iter().map(String::as_bytes)) {
            strings.extend_from_slice(string);
            strings.push(0);
        }
        let milliseconds = |time: Duration| time.as_millis().clamp(1, 1 << 30) as u32;
        let header = [
            job.argv.len() as u32,
            variables.len() as u32,
            strings.len() as u32,
            job.stdin.len() as u32,
            milliseconds(job.timeout),
            milliseconds(job.timeout * PATIENCE),
            job.caller.umask.unwrap_or(DEFAULT_UMASK),
            rustix::thread::sched_getcpu() as u32,
        ];
        [header.map(u32::to_ne_bytes).as_flattened(), &strings, &job.stdin].concat()
    }

    fn words<const N: usize>(&mut self, within: Duration) -> io::Result<[u32; N]> {
        let within = Timespec::try_from(within).map_err(io::Error::other)?;
        let mut replies = [PollFd::new(&self.replies, PollFlags::IN)];
        if retry_on_intr(|| poll(&mut replies, Some(&within)))? == 0 {
            return Err(io::ErrorKind::TimedOut.into());
        }
        let mut words = [[0; 4]; N];
        self.replies.read_exact(words.as_flattened_mut())?;
        Ok(words.map(u32::from_ne_bytes))
    }

    fn bytes(&mut self, length: u32) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; MAX_STREAM.min(length as usize)];
        self.replies.read_exact(&mut bytes)?;
        Ok(bytes)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        if !self.is_waiting {
            self.watcher.kill().ok();
        }
        // Waiting closes the server's stdin, which ends it.
        self.watcher.wait().ok();
    }
}
