//! Connecting a job's three streams as its caller asks.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use ferry_model::caller::Sink;
use rustix::buffer::spare_capacity;
use rustix::io::{Errno, retry_on_intr};
use rustix::pipe::{PipeFlags, pipe_with};

use crate::Job;
use crate::feed::Feed;
use crate::terminal::Terminal;

/// The supervisor's ends of a job's streams.
pub(crate) struct Streams<'a> {
    pub(crate) feed: Feed<'a>,
    /// Stdout and stderr.
    pub(crate) outputs: [Collector; 2],
}

impl<'a> Streams<'a> {
    /// Leaves the command the supervisor's own streams. Like [`Self::connect`], it also gives the
    /// command a process group.
    pub(crate) fn inherit(command: &mut Command, _: &'a Job) -> io::Result<Self> {
        command.process_group(0);
        Ok(Self { feed: Feed::none(), outputs: [None, None].map(Collector::new) })
    }

    /// The command holds the program's ends, so it must be dropped once it has been spawned.
    pub(crate) fn connect(command: &mut Command, job: &'a Job) -> io::Result<Self> {
        let caller = &job.caller;
        let open_output = || -> io::Result<(OwnedFd, OwnedFd)> {
            if caller.terminal {
                Terminal::open().map(|Terminal { outer, inner }| (outer, inner))
            } else {
                Ok(pipe_with(PipeFlags::CLOEXEC)?)
            }
        };
        let (from_stdout, stdout) = open_output()?;
        let (stdin, to_stdin) = if caller.terminal {
            let terminal = Terminal { outer: from_stdout.try_clone()?, inner: stdout.try_clone()? };
            terminal.control(command)?;
            (terminal.inner, terminal.outer)
        } else {
            command.process_group(0);
            pipe_with(PipeFlags::CLOEXEC)?
        };
        let (from_stderr, stderr) = if caller.one_pipe {
            (None, stdout.try_clone()?)
        } else {
            open_output().map(|(ours, theirs)| (Some(ours), theirs))?
        };
        let stdout = match caller.stdout {
            Sink::Read => stdout,
            Sink::Full => File::options().write(true).open("/dev/full")?.into(),
            Sink::Closed => pipe_with(PipeFlags::CLOEXEC)?.1,
        };
        command.stdin(stdin.try_clone()?).stdout(stdout).stderr(stderr);

        let mut feed = Feed::new(job, to_stdin, stdin)?;
        feed.advance(None)?;
        Ok(Self { feed, outputs: [Some(from_stdout), from_stderr].map(Collector::new) })
    }
}

/// A job's stdout or stderr.
pub(crate) struct Collector {
    source: Option<OwnedFd>,
    pub(crate) bytes: Vec<u8>,
}

impl Collector {
    fn new(source: Option<OwnedFd>) -> Self {
        Self { source, bytes: Vec::new() }
    }

    /// `None` once the stream has ended.
    pub(crate) fn source(&self) -> Option<BorrowedFd<'_>> {
        self.source.as_ref().map(AsFd::as_fd)
    }

    pub(crate) fn read(&mut self) -> io::Result<()> {
        let Some(source) = &self.source else { return Ok(()) };
        self.bytes.reserve(16 << 10);
        match retry_on_intr(|| rustix::io::read(source, spare_capacity(&mut self.bytes))) {
            // A terminal ends with an error where a pipe ends with nothing.
            Ok(0) | Err(Errno::IO) => self.source = None,
            Ok(_) | Err(Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
