//! Ferry's executable as watcher and supervisor.

#![allow(unsafe_code, reason = "the supervisor takes over a descriptor that it inherited")]

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::process::{Pid, PidfdFlags, getpid, getppid, pidfd_open};
use serde::{Deserialize, Serialize};

use crate::supervisor::{ABANDONED, Supervisor};
use crate::{Confinement, bubblewrap, system_path};

const WATCHER: &str = "--sandbox-watcher";
const SUPERVISOR: &str = "--sandbox-supervisor";

/// The status of a helper that could not set the sandbox up, as `env` and `docker run` have it.
const BROKEN: i32 = 125;

/// Does the sandbox's work and exits, if this process was started for that. The first call in `main`.
pub fn run_helper_if_asked() {
    let mut args = std::env::args_os().skip(1);
    let result = match args.next() {
        Some(role) if role == WATCHER => watcher(args),
        Some(role) if role == SUPERVISOR => supervisor(args),
        _ => return,
    };
    std::process::exit(result.unwrap_or_else(|error| {
        writeln!(io::stderr(), "sandbox: {error}").ok();
        BROKEN
    }));
}

/// Lets a test executable, whose `main` is not its own, serve as the sandbox's helper.
///
/// Put `#[cfg(test)] ferry_sandbox::helper_for_tests!();` in the crate's root.
#[macro_export]
macro_rules! helper_for_tests {
    () => {
        #[allow(unsafe_code, reason = "the loader calls what is in this section before `main`")]
        const _: () = {
            extern "C" fn before_main() {
                $crate::run_helper_if_asked();
            }
            #[used]
            #[unsafe(link_section = ".init_array")]
            static BEFORE_MAIN: extern "C" fn() = before_main;
        };
    };
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Mechanism {
    Bubblewrap(PathBuf),
    Landlock,
    None,
}

impl Mechanism {
    pub(crate) fn console_inside(&self, console: &Path) -> PathBuf {
        match self {
            Self::Bubblewrap(_) => bubblewrap::CONSOLE.into(),
            Self::Landlock | Self::None => console.into(),
        }
    }
}

/// The helpers' first argument. Any further ones are the program; with none, the supervisor serves jobs.
#[derive(Serialize, Deserialize)]
pub(crate) struct Spec {
    pub(crate) mechanism: Mechanism,
    pub(crate) confinement: Confinement,
    pub(crate) ferry: u32,
}

impl Spec {
    pub(crate) fn command(&self) -> Command {
        // This path holds even if an upgrade has replaced the file.
        let mut command = Command::new("/proc/self/exe");
        command.arg0("ferry").arg(WATCHER).arg(serde_json::to_string(self).unwrap_or_default());
        command.env_clear().env("PATH", system_path()).envs(&self.confinement.env);
        command
    }

    fn read(argument: &OsString) -> io::Result<Self> {
        serde_json::from_slice(argument.as_encoded_bytes())
            .map_err(|_| io::Error::other("a path to be shown is not UTF-8"))
    }
}

/// A descriptor that becomes readable when the process ends.
pub(crate) fn watch(pid: u32) -> io::Result<OwnedFd> {
    let pid = Pid::from_raw(pid.cast_signed()).ok_or(io::ErrorKind::InvalidInput)?;
    Ok(pidfd_open(pid, PidfdFlags::empty())?)
}

/// A death signal would not do here: it comes when the spawning *thread* ends.
fn watcher(mut args: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let argument = args.next().unwrap_or_default();
    let spec = Spec::read(&argument)?;
    let ferry = watch(spec.ferry)?;
    if Pid::as_raw(getppid()).cast_unsigned() != spec.ferry {
        return Err(io::Error::other("Ferry has ended"));
    }
    let executable = File::open("/proc/self/exe")?;
    let lifeline = pidfd_open(getpid(), PidfdFlags::empty())?;
    fcntl_setfd(&executable, FdFlags::empty())?;
    fcntl_setfd(&lifeline, FdFlags::empty())?;

    let this = format!("/proc/self/fd/{}", executable.as_raw_fd());
    let mut command = match &spec.mechanism {
        Mechanism::Bubblewrap(bwrap) => {
            let mut command = bubblewrap::command(bwrap, &spec.confinement);
            command.arg(this);
            command
        }
        Mechanism::Landlock | Mechanism::None => Command::new(this),
    };
    command.arg(SUPERVISOR).arg(argument).arg(lifeline.as_raw_fd().to_string()).args(args);
    let mut child = command.spawn()?;

    let ended = watch(child.id())?;
    let mut either = [PollFd::new(&ferry, PollFlags::IN), PollFd::new(&ended, PollFlags::IN)];
    retry_on_intr(|| poll(&mut either, None))?;
    let status = child.try_wait()?;
    Ok(status.and_then(|end| end.code().or(end.signal().map(|n| 128 + n))).unwrap_or(BROKEN))
}

fn supervisor(mut args: impl Iterator<Item = OsString>) -> io::Result<i32> {
    let spec = Spec::read(&args.next().unwrap_or_default())?;
    let number = args.next().and_then(|number| number.to_str()?.parse().ok());
    let number = number.ok_or(io::ErrorKind::InvalidInput)?;
    // SAFETY: the watcher left this descriptor open for the supervisor alone. The two calls touch no
    // memory: one keeps descriptors from the program, one does what the runtime does before `main`.
    let lifeline = unsafe {
        libc::signal(libc::SIGPIPE, libc::SIG_IGN);
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC);
        OwnedFd::from_raw_fd(number)
    };
    let supervisor = Supervisor::new(spec, lifeline)?;
    let program: Vec<_> = args.collect();
    let result = if program.is_empty() {
        stop_ignoring_signals();
        supervisor.serve().map(|()| 0)
    } else {
        supervisor.run_attached(&program)
    };
    match result {
        // The program was meant to be killed, and a message would look like its own output.
        Err(error) if error.kind() == ABANDONED => Ok(BROKEN),
        result => result,
    }
}

/// Under `nohup` or `&`, Ferry ignores some signals, and jobs would inherit that.
fn stop_ignoring_signals() {
    for signal in (1..=libc::SIGSYS).filter(|&signal| signal != libc::SIGPIPE) {
        // SAFETY: this installs no handler, and a signal that cannot be changed is only refused.
        unsafe { libc::signal(signal, libc::SIG_DFL) };
    }
}
