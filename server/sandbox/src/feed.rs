//! A job's stdin and signals, given step by step as its caller would.

use std::borrow::Cow;
use std::collections::VecDeque;
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::time::Duration;

use ferry_model::caller::Signal;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno, ioctl_fionbio, ioctl_fionread, retry_on_intr};
use rustix::process::{self, Pid, kill_process_group};

use crate::{Job, terminal};

enum Step<'a> {
    Write(Cow<'a, [u8]>),
    /// Text that becomes keys once the terminal's mode is known.
    Type(&'a [u8]),
    Wait(Wait),
    Send(Signal),
    End,
}

/// Why the caller waits for the program to wait.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Wait {
    /// It pauses at this offset of stdin, and notes what has arrived.
    Pause(usize),
    /// It has more to give.
    Turn,
    /// It has a signal to send, which may also interrupt a sleep.
    Signal,
}

pub(crate) struct Feed<'a> {
    steps: VecDeque<Step<'a>>,
    writer: Option<OwnedFd>,
    /// The program's end, which tells how much it has left unread.
    reader: Option<OwnedFd>,
    is_terminal: bool,
    written: usize,
    /// The job's time when the present wait began.
    since: Option<Duration>,
}

impl<'a> Feed<'a> {
    /// The feed of a job that has the supervisor's own stdin.
    pub(crate) fn none() -> Self {
        let steps = VecDeque::new();
        Self { steps, writer: None, reader: None, is_terminal: false, written: 0, since: None }
    }

    pub(crate) fn new(job: &'a Job, writer: OwnedFd, reader: OwnedFd) -> io::Result<Self> {
        ioctl_fionbio(&writer, true)?;
        let is_terminal = job.caller.terminal;
        let give = |text: &'a [u8]| {
            if is_terminal { Step::Type(text) } else { Step::Write(text.into()) }
        };
        let mut steps = VecDeque::new();
        if is_terminal {
            // The program may first want to change the terminal's mode.
            steps.push_back(Step::Wait(Wait::Turn));
        }
        let mut start = 0;
        for end in job.caller.pauses_within(job.stdin.len()) {
            steps.extend([give(&job.stdin[start..end]), Step::Wait(Wait::Pause(end))]);
            start = end;
        }
        steps.push_back(give(&job.stdin[start..]));
        for &signal in &job.caller.signals {
            steps.extend([Step::Wait(Wait::Signal), Step::Send(signal)]);
        }
        if is_terminal || !job.caller.signals.is_empty() {
            steps.push_back(Step::Wait(Wait::Turn));
        }
        steps.push_back(Step::End);
        Ok(Self { steps, writer: Some(writer), reader: Some(reader), is_terminal, ..Self::none() })
    }

    /// Takes every step that needs no waiting. `group` is the program's, once it has started.
    pub(crate) fn advance(&mut self, group: Option<Pid>) -> io::Result<()> {
        while let Some(step) = self.steps.pop_front() {
            match step {
                Step::Write(bytes) => {
                    if let Some(rest) = self.write(bytes) {
                        self.steps.push_front(Step::Write(rest));
                        break;
                    }
                }
                Step::Type(text) => {
                    let Some(inner) = &self.reader else { continue };
                    self.steps.push_front(Step::Write(terminal::keys(inner, text)?.into()));
                }
                Step::Wait(_) => {
                    self.steps.push_front(step);
                    break;
                }
                Step::Send(signal) => {
                    // An error means that the program has just ended.
                    let _ = group.map(|group| kill_process_group(group, system_signal(signal)));
                }
                // A terminal's input ends for one read only, so it is ended as often as it is read.
                Step::End if self.is_terminal => {
                    if !self.has_unread()? {
                        self.steps.push_back(Step::Write([terminal::END].as_slice().into()));
                    }
                    self.steps.extend([Step::Wait(Wait::Turn), Step::End]);
                }
                Step::End => self.writer = None,
            }
        }
        Ok(())
    }

    /// The descriptor that must have room before the next step.
    pub(crate) fn blocked_on(&self) -> Option<BorrowedFd<'_>> {
        match self.steps.front() {
            Some(Step::Write(_)) => self.writer.as_ref().map(AsFd::as_fd),
            _ => None,
        }
    }

    /// The present wait, and how long it has lasted at the job's time `now`.
    pub(crate) fn waiting(&mut self, now: Duration) -> Option<(Wait, Duration)> {
        match self.steps.front() {
            Some(&Step::Wait(wait)) => Some((wait, now - *self.since.get_or_insert(now))),
            _ => None,
        }
    }

    pub(crate) fn end_wait(&mut self) {
        self.steps.pop_front();
        self.since = None;
    }

    /// Whether input waits to be read. Asking also makes a terminal deliver what has been typed.
    pub(crate) fn has_unread(&self) -> io::Result<bool> {
        let Some(reader) = &self.reader else { return Ok(false) };
        let mut asked = [PollFd::new(reader, PollFlags::IN)];
        Ok(retry_on_intr(|| poll(&mut asked, Some(&Timespec::default())))? > 0)
    }

    /// To be called when the program has ended. What it left behind still gets the rest of a pipe.
    pub(crate) fn program_ended(&mut self) {
        self.steps.retain(|step| matches!(step, Step::Write(_) | Step::End));
        if self.is_terminal {
            // The terminal's output ends only when nobody holds its inner side.
            self.steps.clear();
            self.reader = None;
        }
    }

    /// How many bytes have been taken from a pipe.
    pub(crate) fn taken(&self) -> Option<usize> {
        let reader = self.reader.as_ref().filter(|_| !self.is_terminal)?;
        self.written.checked_sub(usize::try_from(ioctl_fionread(reader).ok()?).ok()?)
    }

    /// Returns what there was no room for.
    fn write(&mut self, bytes: Cow<'a, [u8]>) -> Option<Cow<'a, [u8]>> {
        if bytes.is_empty() {
            return None;
        }
        let written = match rustix::io::write(self.writer.as_ref()?, &bytes) {
            Ok(written) => written,
            Err(Errno::AGAIN | Errno::INTR) => 0,
            Err(_) => return None,
        };
        self.written += written;
        match bytes {
            _ if written == bytes.len() => None,
            Cow::Borrowed(bytes) => Some(bytes[written..].into()),
            Cow::Owned(mut bytes) => {
                bytes.drain(..written);
                Some(bytes.into())
            }
        }
    }
}

pub(crate) fn system_signal(signal: Signal) -> process::Signal {
    match signal {
        Signal::Hup => process::Signal::HUP,
        Signal::Int => process::Signal::INT,
        Signal::Quit => process::Signal::QUIT,
        Signal::Usr1 => process::Signal::USR1,
        Signal::Usr2 => process::Signal::USR2,
        Signal::Alrm => process::Signal::ALARM,
        Signal::Term => process::Signal::TERM,
        Signal::Winch => process::Signal::WINCH,
    }
}
