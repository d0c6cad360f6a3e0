//! The parent of every confined program. It has one thread.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use ferry_model::caller::{Caller, DEFAULT_UMASK, Sink};
use ferry_model::case::Exit;
use ferry_model::effects::Pause;
use ferry_model::text::printable;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{Mode, OFlags};
use rustix::io::retry_on_intr;
use rustix::process::{self, DumpableBehavior, Pid, Resource, Rlimit};
use tempfile::TempDir;

use crate::feed::{Wait, system_signal};
use crate::helper::{Mechanism, Spec, watch};
use crate::process_tree::{self, Ended, Reaped};
use crate::rules::Rules;
use crate::streams::Streams;
use crate::{Confinement, Job, Output, session};

/// How often memory and processes are counted.
const TICK: Duration = Duration::from_millis(100);

/// The most that one wait counts towards a timeout. A longer one means that the machine slept.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// How long processes that a program left behind may go on writing to its output.
const GRACE: Duration = Duration::from_millis(500);

/// How long a caller waits for a busy program to wait, before going on regardless.
const PATIENCE: Duration = Duration::from_secs(1);

/// The shortest time between two looks at whether a program waits.
const GLANCE: Duration = Duration::from_micros(200);

/// The kind of error with which a job ends if the watcher has ended first.
pub(crate) const ABANDONED: io::ErrorKind = io::ErrorKind::ConnectionAborted;

pub(crate) struct Supervisor {
    confinement: Confinement,
    rules: Option<Rules>,
    /// Readable once the watcher has ended.
    lifeline: OwnedFd,
    tmp: PathBuf,
    /// The temporary folder, if the supervisor had to make one itself.
    made_tmp: Option<TempDir>,
    /// Where output is shown as it comes.
    console: Option<File>,
}

impl Supervisor {
    pub(crate) fn new(spec: Spec, lifeline: OwnedFd) -> io::Result<Self> {
        let Spec { mechanism, confinement, .. } = spec;
        // In a session of its own, the supervisor outlives a signal to Ferry's group and can clean up,
        // and no program can type into Ferry's terminal.
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        process::umask(Mode::from_raw_mode(DEFAULT_UMASK));
        lower(Resource::Core, 0)?;
        lower(Resource::Fsize, confinement.limits.file_size)?;

        let (tmp, made_tmp) = match (&mechanism, &confinement.workspace) {
            (Mechanism::Bubblewrap(_), _) => ("/tmp".into(), None),
            (_, Some(workspace)) => (workspace.join("tmp"), None),
            (_, None) => {
                let made = TempDir::with_prefix_in("ferry-", "/tmp")?;
                (made.path().into(), Some(made))
            }
        };
        let rules = (mechanism == Mechanism::Landlock).then(|| Rules::new(&confinement, &tmp));
        let rules = rules.transpose().map_err(io::Error::other)?;
        // The terminal must not become the supervisor's own, or no job could take it.
        let flags = OFlags::WRONLY | OFlags::NOCTTY | OFlags::CLOEXEC;
        let open = |path| rustix::fs::open(mechanism.console_inside(path), flags, Mode::empty());
        let console = confinement.console.as_deref().map(open).transpose()?.map(File::from);
        Ok(Self { confinement, rules, lifeline, tmp, made_tmp, console })
    }

    /// Runs one program on the supervisor's own streams, and gives its status as a shell would.
    pub(crate) fn run_attached(&self, argv: &[OsString]) -> io::Result<i32> {
        let job = Job::new(argv, Duration::MAX);
        let output = self.run(&job, Streams::inherit)?;
        io::stderr().write_all(&output.stderr)?;
        match output.exit {
            Exit::Code(code) => Ok(code),
            Exit::Signal(signal) => Ok(128 + signal),
            stopped => Err(io::Error::other(stopped.to_string())),
        }
    }

    /// Runs the jobs that come on stdin until it closes.
    pub(crate) fn serve(&self) -> io::Result<()> {
        let mut replies = File::from(io::stdout().as_fd().try_clone_to_owned()?);
        while let Ok((job, [stdin])) = session::receive(&mut io::stdin().lock()) {
            let output = self.run(&Job { stdin, ..job }, Streams::connect)?;
            if self.made_tmp.is_some() && !output.exit.success() && !self.tmp.exists() {
                let tmp = self.tmp.display();
                return Err(io::Error::other(format!("the temporary folder {tmp} was removed")));
            }
            session::send(&mut replies, &output, [&output.stdout, &output.stderr])?;
        }
        Ok(())
    }

    fn run<'a>(
        &self,
        job: &'a Job,
        connect: fn(&mut Command, &'a Job) -> io::Result<Streams<'a>>,
    ) -> io::Result<Output> {
        let (program, args) = job.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let cwd: PathBuf =
            PathBuf::from("/").join(&self.confinement.cwd).join(&job.cwd).components().collect();
        let mut command = Command::new(program);
        command.args(args).env("TMPDIR", &self.tmp).env("PWD", &cwd).envs(&job.env);
        for name in &job.caller.unset {
            command.env_remove(name);
        }
        command.current_dir(cwd);
        let streams = connect(&mut command, job)?;
        if let Some(rules) = &self.rules {
            rules.apply(&mut command)?;
        }
        // The supervisor makes no files, so it can lend the program its own umask.
        process::umask(Mode::from_raw_mode(job.caller.umask.unwrap_or(DEFAULT_UMASK) & 0o777));
        let started = Instant::now();
        let spawned = command.spawn();
        drop(command);
        match spawned {
            Ok(child) => {
                let output = self.supervise(&child, streams, job, started);
                process_tree::kill_all();
                output
            }
            Err(error) => Ok(Output {
                exit: Exit::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }),
                stdout: Vec::new(),
                stderr: format!("cannot run {}: {error}\n", program.display()).into_bytes(),
                elapsed: Duration::ZERO,
                peak_memory: 0,
                stdin_read: None,
                pauses: Vec::new(),
                killed_by_caller: false,
            }),
        }
    }

    fn supervise(
        &self,
        child: &Child,
        mut streams: Streams<'_>,
        job: &Job,
        started: Instant,
    ) -> io::Result<Output> {
        let limits = &self.confinement.limits;
        let running = watch(child.id())?;
        let mut pauses = Vec::new();
        let mut ended: Option<(Ended, Duration)> = None;
        let mut elapsed = Duration::ZERO;
        let mut read_at = started;
        let mut next_count = TICK;

        let exit = loop {
            let left = job.timeout.checked_sub(elapsed).filter(|_| ended.is_none());
            streams.feed.advance(Some(Pid::from_child(child)))?;
            let next_look = streams.feed.waiting(elapsed).map(|(_, waited)| GLANCE.max(waited / 4));
            let [watcher_ended, _, _, has_output @ ..] = wait(
                left.unwrap_or(TICK).min(next_look.unwrap_or(TICK)).min(TICK),
                [
                    (Some(self.lifeline.as_fd()), PollFlags::IN),
                    (ended.is_none().then(|| running.as_fd()), PollFlags::IN),
                    (streams.feed.blocked_on(), PollFlags::OUT),
                    (streams.outputs[0].source(), PollFlags::IN),
                    (streams.outputs[1].source(), PollFlags::IN),
                ],
            )?;
            if watcher_ended {
                return Err(ABANDONED.into());
            }
            let now = Instant::now();
            elapsed += (now - std::mem::replace(&mut read_at, now)).min(LONGEST_WAIT);
            for (output, _) in
                streams.outputs.iter_mut().zip(has_output).filter(|(_, ready)| *ready)
            {
                let known = output.bytes.len();
                output.read()?;
                if let Some(mut console) = self.console.as_ref() {
                    let news = printable(&String::from_utf8_lossy(&output.bytes[known..]));
                    console.write_all(news.as_bytes())?;
                }
            }
            while let Reaped::Child(process) = process_tree::reap() {
                if process.pid == child.id() {
                    ended = Some((process, elapsed));
                    streams.feed.program_ended();
                }
            }
            pauses.extend(end_wait_if_due(&mut streams, elapsed)?);

            if streams.outputs.iter().map(|output| output.bytes.len()).sum::<usize>()
                > limits.output
            {
                break Exit::OutputLimit;
            }
            let closed = streams.outputs.iter().all(|output| output.source().is_none());
            match &ended {
                Some((process, at)) if closed || elapsed > *at + GRACE => break process.exit,
                None if elapsed > job.timeout => break Exit::TimedOut,
                _ => {}
            }
            if elapsed > next_count {
                next_count = elapsed + TICK;
                if let Some(excess) = process_tree::excess(limits) {
                    break excess;
                }
            }
        };
        let stdin_read = streams.feed.taken();
        let killed_by_caller = is_callers_doing(exit, &job.caller);
        let [stdout, stderr] = streams.outputs.map(|output| output.bytes);
        let (peak_memory, elapsed) = ended.map_or((0, elapsed), |(end, at)| (end.peak_memory, at));
        Ok(Output {
            exit,
            stdout,
            stderr,
            elapsed,
            peak_memory,
            stdin_read,
            pauses,
            killed_by_caller,
        })
    }
}

/// Lets the caller go on if the program waits, or has been busy for too long. Returns what the caller
/// notes.
fn end_wait_if_due(streams: &mut Streams<'_>, now: Duration) -> io::Result<Option<Pause>> {
    let Some((reason, waited)) = streams.feed.waiting(now) else { return Ok(None) };
    // This wakes a program for which a terminal still holds keys back.
    streams.feed.has_unread()?;
    let waits = process_tree::all_wait(reason == Wait::Signal);
    // A program whose output has not all been read may be waiting for room to write.
    let outputs = streams.outputs.each_ref().map(|output| (output.source(), PollFlags::IN));
    let is_quiet = waits && wait(Duration::ZERO, outputs)? == [false; 2];
    if is_quiet || waited > PATIENCE {
        streams.feed.end_wait();
    }
    let [stdout, stderr] = streams.outputs.each_ref().map(|output| output.bytes.len());
    Ok(match reason {
        Wait::Pause(stdin) if is_quiet => Some(Pause { stdin, stdout, stderr }),
        _ => None,
    })
}

fn is_callers_doing(exit: Exit, caller: &Caller) -> bool {
    let sent = caller.signals.iter().map(|&signal| system_signal(signal));
    let mut caused = sent.chain((caller.stdout == Sink::Closed).then_some(process::Signal::PIPE));
    caused.any(|signal| exit == Exit::Signal(signal.as_raw()))
}

fn lower(resource: Resource, limit: u64) -> io::Result<()> {
    let limit = Some(limit.min(process::getrlimit(resource).maximum.unwrap_or(u64::MAX)));
    Ok(process::setrlimit(resource, Rlimit { current: limit, maximum: limit })?)
}

/// Waits for one of the descriptors, and says which are ready.
fn wait<const N: usize>(
    at_most: Duration,
    wanted: [(Option<BorrowedFd<'_>>, PollFlags); N],
) -> io::Result<[bool; N]> {
    let open = wanted.iter().filter_map(|&(fd, event)| Some(PollFd::from_borrowed_fd(fd?, event)));
    let mut open: Vec<_> = open.collect();
    let at_most = Timespec::try_from(at_most).map_err(io::Error::other)?;
    retry_on_intr(|| poll(&mut open, Some(&at_most)))?;
    let mut ready = open.iter().map(|fd| !fd.revents().is_empty());
    Ok(wanted.map(|(fd, _)| fd.is_some() && ready.next() == Some(true)))
}
