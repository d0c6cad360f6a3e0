//! A pseudo-terminal, on which a job's stdin is typed.

#![allow(unsafe_code, reason = "openpty, and work between fork and exec, have no safe form")]

use std::io;
use std::os::fd::{FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::ptr::null_mut;

use rustix::io::{FdFlags, fcntl_setfd};
use rustix::process::{ioctl_tiocsctty, setsid};
use rustix::termios::{self, InputModes, LocalModes, OptionalActions, OutputModes, Winsize};

/// Control-D, which ends the input, or sends a line that has no newline.
pub(crate) const END: u8 = 4;

/// Control-V, which makes the next byte plain data.
const LITERAL: u8 = 22;

/// The kernel drops the rest of a line that is not sent within 4095 bytes.
const LONGEST_LINE: usize = 2048;

pub(crate) struct Terminal {
    /// The side of the person who types and reads.
    pub(crate) outer: OwnedFd,
    /// The program's side.
    pub(crate) inner: OwnedFd,
}

impl Terminal {
    /// It echoes nothing and leaves output as it is, so that output does not depend on timing.
    pub(crate) fn open() -> io::Result<Self> {
        let mut outer = -1;
        let mut inner = -1;
        // SAFETY: the call writes two new descriptors to locals, and accepts null for the rest.
        let terminal = unsafe {
            if libc::openpty(&mut outer, &mut inner, null_mut(), null_mut(), null_mut()) != 0 {
                let cause = io::Error::last_os_error();
                return Err(io::Error::other(format!("cannot open a terminal: {cause}")));
            }
            Self { outer: OwnedFd::from_raw_fd(outer), inner: OwnedFd::from_raw_fd(inner) }
        };
        fcntl_setfd(&terminal.outer, FdFlags::CLOEXEC)?;
        fcntl_setfd(&terminal.inner, FdFlags::CLOEXEC)?;

        let mut settings = termios::tcgetattr(&terminal.inner)?;
        settings.input_modes -= InputModes::IXON;
        settings.output_modes -= OutputModes::OPOST;
        settings.local_modes -= LocalModes::ECHO;
        termios::tcsetattr(&terminal.inner, OptionalActions::Now, &settings)?;
        let size = Winsize { ws_row: 24, ws_col: 80, ws_xpixel: 0, ws_ypixel: 0 };
        termios::tcsetwinsize(&terminal.inner, size)?;
        Ok(terminal)
    }

    /// Starts the command in a session of its own, in which this terminal is `/dev/tty`.
    pub(crate) fn control(&self, command: &mut Command) -> io::Result<()> {
        let inner = self.inner.try_clone()?;
        let take = move || {
            setsid()?;
            Ok(ioctl_tiocsctty(&inner)?)
        };
        // SAFETY: the closure makes two system calls, and takes no lock.
        unsafe { command.pre_exec(take) };
        Ok(())
    }
}

/// The keys that make a program read `text` from the terminal whose inner side this is.
pub(crate) fn keys(inner: &OwnedFd, text: &[u8]) -> io::Result<Vec<u8>> {
    if !termios::tcgetattr(inner)?.local_modes.contains(LocalModes::ICANON) {
        return Ok(text.to_vec());
    }
    let mut keys = Vec::new();
    let lines = text.split_inclusive(|&byte| byte == b'\n');
    for part in lines.flat_map(|line| line.chunks(LONGEST_LINE)) {
        for &byte in part {
            if byte.is_ascii_control() && byte != b'\n' {
                keys.push(LITERAL);
            }
            keys.push(byte);
        }
        if !part.ends_with(b"\n") {
            keys.push(END);
        }
    }
    Ok(keys)
}
