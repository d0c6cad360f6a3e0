//! A sandboxed process that cannot be left running.

use std::fs;
use std::os::fd::OwnedFd;
use std::process::Child;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::retry_on_intr;
use rustix::process::{Pid, PidfdFlags, pidfd_open};

/// Only a process that is stuck in the kernel takes this long to die.
const PATIENCE: Timespec = Timespec { tv_sec: 5, tv_nsec: 0 };

/// Dropping it kills the process with all its descendants, and waits until they are gone.
pub(crate) struct Process(pub(crate) Child);

impl Process {
    pub(crate) fn has_ended(&mut self) -> bool {
        !matches!(self.0.try_wait(), Ok(None))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.has_ended() {
            return;
        }
        // The sandbox's helpers are the first two generations. They end the rest before they
        // themselves end, but only a moment after the kill; the crate must not change later.
        let helpers = children(self.0.id()).into_iter().flat_map(|pid| [vec![pid], children(pid)]);
        let helpers: Vec<OwnedFd> = helpers.flatten().filter_map(watch).collect();
        let _ = self.0.kill();
        let _ = self.0.wait();
        for helper in helpers {
            let _ =
                retry_on_intr(|| poll(&mut [PollFd::new(&helper, PollFlags::IN)], Some(&PATIENCE)));
        }
    }
}

fn children(pid: u32) -> Vec<u32> {
    let list = fs::read_to_string(format!("/proc/{pid}/task/{pid}/children")).unwrap_or_default();
    list.split_whitespace().filter_map(|child| child.parse().ok()).collect()
}

/// A descriptor that becomes readable when the process ends.
fn watch(pid: u32) -> Option<OwnedFd> {
    pidfd_open(Pid::from_raw(pid.cast_signed())?, PidfdFlags::empty()).ok()
}
