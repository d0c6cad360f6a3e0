//! A terminal that confined processes share with a person.
//!
//! They get a pseudo-terminal and never the person's own, so they cannot type into the person's shell.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use ferry_model::{Context, Result};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{ioctl_fionbio, retry_on_intr};
use rustix::termios::{self, LocalModes, OptionalActions, OutputModes};

use crate::terminal::{END, Terminal};

/// How often the window's size is passed on, and the end of the input is typed again.
const TICK: Timespec = Timespec { tv_sec: 0, tv_nsec: 50_000_000 };

/// A pseudo-terminal, and the person's two streams that it is joined to.
#[derive(Debug)]
pub struct Console {
    keyboard: File,
    screen: File,
    outer: File,
    /// Held so that the terminal lasts while no confined process has it open.
    _inner: File,
    path: PathBuf,
}

impl Console {
    /// A console for a person who types on `keyboard` and reads `screen`. Either can be a pipe.
    pub fn open(keyboard: BorrowedFd<'_>, screen: BorrowedFd<'_>) -> Result<Self> {
        let open = || {
            let Terminal { outer, inner } = Terminal::open()?;
            let mut settings = termios::tcgetattr(&inner)?;
            settings.local_modes.set(LocalModes::ECHO, keyboard.is_terminal());
            settings.output_modes.set(OutputModes::OPOST, screen.is_terminal());
            termios::tcsetattr(&inner, OptionalActions::Now, &settings)?;
            ioctl_fionbio(&outer, true)?;
            Ok::<_, io::Error>(Self {
                keyboard: keyboard.try_clone_to_owned()?.into(),
                screen: screen.try_clone_to_owned()?.into(),
                path: fs::read_link(format!("/proc/self/fd/{}", inner.as_raw_fd()))?,
                outer: outer.into(),
                _inner: inner.into(),
            })
        };
        open().cannot("open a terminal")
    }

    /// The value for [`Confinement::console`](crate::Confinement::console).
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether both of the person's streams are a terminal.
    pub fn is_interactive(&self) -> bool {
        self.keyboard.is_terminal() && self.screen.is_terminal()
    }

    /// Passes keys in and output out for as long as `work` takes.
    pub fn relay<T>(&self, work: impl FnOnce() -> T) -> T {
        let usual = termios::tcgetattr(&self.keyboard).ok();
        if let Some(usual) = &usual {
            // Control-C and the like are for the confined process.
            let mut raw = usual.clone();
            raw.make_raw();
            raw.output_modes = usual.output_modes;
            termios::tcsetattr(&self.keyboard, OptionalActions::Now, &raw).ok();
        }
        let is_done = AtomicBool::new(false);
        let result = thread::scope(|scope| {
            let _done = SetOnDrop(&is_done);
            scope.spawn(|| {
                self.copy_until(&is_done)
                    .unwrap_or_else(|error| tracing::warn!("the console failed: {error}"));
            });
            work()
        });
        if let Some(usual) = &usual {
            termios::tcsetattr(&self.keyboard, OptionalActions::Now, usual).ok();
        }
        result
    }

    fn copy_until(&self, is_done: &AtomicBool) -> io::Result<()> {
        let mut buffer = [0; 4096];
        let mut keys = Vec::new();
        let mut has_input_ended = false;
        loop {
            if let Ok(size) = termios::tcgetwinsize(&self.screen)
                && size.ws_row > 0
            {
                termios::tcsetwinsize(&self.outer, size)?;
            }
            let was_done = is_done.load(Ordering::Acquire);
            let mut streams = vec![PollFd::new(&self.outer, PollFlags::IN)];
            if !has_input_ended && !was_done && keys.is_empty() {
                streams.push(PollFd::new(&self.keyboard, PollFlags::IN));
            }
            retry_on_intr(|| poll(&mut streams, Some(&TICK)))?;
            let is_ready =
                |index| streams.get(index).is_some_and(|it: &PollFd<'_>| !it.revents().is_empty());

            if is_ready(0) {
                let length = (&self.outer).read(&mut buffer)?;
                // A reader that has left, such as `head`, must not leave the process blocked.
                (&self.screen).write_all(&buffer[..length]).ok();
            } else if was_done {
                return Ok(());
            } else if has_input_ended && keys.is_empty() {
                // The end of a terminal's input holds for one read only.
                keys.push(END);
            }
            if is_ready(1) {
                let length = (&self.keyboard).read(&mut buffer).unwrap_or(0);
                has_input_ended = length == 0;
                keys.extend(&buffer[..length]);
            }
            if !keys.is_empty() {
                let length = (&self.outer).write(&keys).unwrap_or(0);
                keys.drain(..length);
            }
        }
    }
}

/// Sets its flag even if the work panics, so that the thread which waits for the flag ends.
struct SetOnDrop<'a>(&'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Release);
    }
}
