//! The parent of every confined program. It has one thread.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use ferry_model::case::Exit;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::Mode;
use rustix::io::{Errno, ioctl_fionbio, retry_on_intr};
use rustix::process::{self, DumpableBehavior, Resource, Rlimit};
use tempfile::TempDir;

use crate::helper::{Mechanism, Spec, watch};
use crate::process_tree::{self, Ended, Reaped};
use crate::rules::Rules;
use crate::{Confinement, Job, Output, session};

/// How often memory and processes are counted.
const TICK: Duration = Duration::from_millis(100);

/// The most that one wait counts towards a timeout. A longer one means that the machine slept.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// How long processes that a program left behind may go on writing to its output.
const GRACE: Duration = Duration::from_millis(500);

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
}

impl Supervisor {
    pub(crate) fn new(spec: Spec, lifeline: OwnedFd) -> io::Result<Self> {
        let Spec { mechanism, confinement, .. } = spec;
        // In a session of its own, the supervisor outlives a signal to Ferry's group and can clean up,
        // and no program can type into Ferry's terminal.
        process::setsid()?;
        process::set_child_subreaper(Some(process::getpid()))?;
        process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
        process::umask(Mode::from_raw_mode(0o022));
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
        Ok(Self { confinement, rules, lifeline, tmp, made_tmp })
    }

    /// Runs one program on the supervisor's own streams, and gives its status as a shell would.
    pub(crate) fn run_attached(&self, argv: &[OsString]) -> io::Result<i32> {
        let job = Job::new(argv, Duration::MAX);
        let output = self.run(&job, Stdio::inherit)?;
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
            let output = self.run(&Job { stdin, ..job }, Stdio::piped)?;
            if self.made_tmp.is_some() && !output.exit.success() && !self.tmp.exists() {
                let tmp = self.tmp.display();
                return Err(io::Error::other(format!("the temporary folder {tmp} was removed")));
            }
            session::send(&mut replies, &output, [&output.stdout, &output.stderr])?;
        }
        Ok(())
    }

    fn run(&self, job: &Job, stream: fn() -> Stdio) -> io::Result<Output> {
        let (program, args) = job.argv.split_first().ok_or(io::ErrorKind::InvalidInput)?;
        let cwd: PathBuf =
            PathBuf::from("/").join(&self.confinement.cwd).join(&job.cwd).components().collect();
        let mut command = Command::new(program);
        command.args(args).env("TMPDIR", &self.tmp).env("PWD", &cwd).envs(&job.env);
        command.current_dir(cwd).process_group(0);
        command.stdin(stream()).stdout(stream()).stderr(stream());
        if let Some(rules) = &self.rules {
            rules.apply(&mut command)?;
        }
        let started = Instant::now();
        match command.spawn() {
            Ok(child) => {
                let output = self.supervise(child, job, started);
                process_tree::kill_all();
                output
            }
            Err(error) => Ok(Output {
                exit: Exit::Code(if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 }),
                stdout: Vec::new(),
                stderr: format!("cannot run {}: {error}\n", program.display()).into_bytes(),
                elapsed: Duration::ZERO,
                peak_memory: 0,
            }),
        }
    }

    fn supervise(&self, mut child: Child, job: &Job, started: Instant) -> io::Result<Output> {
        let limits = &self.confinement.limits;
        let running = watch(child.id())?;
        let mut feed = Feed::new(child.stdin.take(), &job.stdin)?;
        let mut streams = [Stream::new(child.stdout.take()), Stream::new(child.stderr.take())];
        let mut ended: Option<(Ended, Duration)> = None;
        let mut elapsed = Duration::ZERO;
        let mut read_at = started;
        let mut next_count = TICK;

        let exit = loop {
            let left = job.timeout.checked_sub(elapsed).filter(|_| ended.is_none());
            let [watcher_ended, _, can_feed, has_output @ ..] = wait(
                left.unwrap_or(TICK).min(TICK),
                [
                    (Some(self.lifeline.as_fd()), PollFlags::IN),
                    (ended.is_none().then(|| running.as_fd()), PollFlags::IN),
                    (feed.pipe.as_ref().map(AsFd::as_fd), PollFlags::OUT),
                    (streams[0].pipe.as_ref().map(AsFd::as_fd), PollFlags::IN),
                    (streams[1].pipe.as_ref().map(AsFd::as_fd), PollFlags::IN),
                ],
            )?;
            if watcher_ended {
                return Err(ABANDONED.into());
            }
            let now = Instant::now();
            elapsed += (now - std::mem::replace(&mut read_at, now)).min(LONGEST_WAIT);
            if can_feed {
                feed.write();
            }
            for (stream, _) in streams.iter_mut().zip(has_output).filter(|(_, ready)| *ready) {
                stream.read()?;
            }
            while let Reaped::Child(process) = process_tree::reap() {
                if process.pid == child.id() {
                    ended = Some((process, elapsed));
                }
            }

            if streams.iter().map(|stream| stream.bytes.len()).sum::<usize>() > limits.output {
                break Exit::OutputLimit;
            }
            let closed = streams.iter().all(|stream| stream.pipe.is_none());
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
        let [stdout, stderr] = streams.map(|stream| stream.bytes);
        let (peak_memory, elapsed) = ended.map_or((0, elapsed), |(end, at)| (end.peak_memory, at));
        Ok(Output { exit, stdout, stderr, elapsed, peak_memory })
    }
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

/// A job's stdin, closed once all is written or the reader has gone.
struct Feed<'a> {
    pipe: Option<OwnedFd>,
    rest: &'a [u8],
}

impl<'a> Feed<'a> {
    fn new(pipe: Option<impl Into<OwnedFd>>, rest: &'a [u8]) -> io::Result<Self> {
        let pipe = pipe.map(Into::into).filter(|_| !rest.is_empty());
        if let Some(pipe) = &pipe {
            ioctl_fionbio(pipe, true)?;
        }
        Ok(Self { pipe, rest })
    }

    fn write(&mut self) {
        let Some(pipe) = &self.pipe else { return };
        match rustix::io::write(pipe, self.rest) {
            Ok(written) if written < self.rest.len() => self.rest = &self.rest[written..],
            Err(Errno::AGAIN | Errno::INTR) => {}
            _ => self.pipe = None,
        }
    }
}

/// A job's stdout or stderr.
struct Stream {
    pipe: Option<OwnedFd>,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(pipe: Option<impl Into<OwnedFd>>) -> Self {
        Self { pipe: pipe.map(Into::into), bytes: Vec::new() }
    }

    fn read(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else { return Ok(()) };
        self.bytes.reserve(16 << 10);
        if retry_on_intr(|| rustix::io::read(pipe, spare_capacity(&mut self.bytes)))? == 0 {
            self.pipe = None;
        }
        Ok(())
    }
}
