//! The supervisor's descendants: counting, watching, reaping and killing them.

#![allow(unsafe_code, reason = "only wait4 tells a child's peak memory")]

use std::collections::HashMap;
use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Duration;

use ferry_model::case::Exit;
use rustix::process::{Pid, Signal, getpgrp, getpid, kill_process, kill_process_group};

use crate::Limits;

/// A child that has ended.
pub(crate) struct Ended {
    pub(crate) pid: u32,
    pub(crate) exit: Exit,
    pub(crate) peak_memory: u64,
}

pub(crate) enum Reaped {
    Child(Ended),
    AllAlive,
    NoneLeft,
}

/// Collects one child or adopted orphan that has ended, without waiting.
pub(crate) fn reap() -> Reaped {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to locals that outlive the call.
    let (pid, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(-1, &mut status, libc::WNOHANG | libc::__WALL, &mut usage), usage)
    };
    let status = ExitStatus::from_raw(status);
    match u32::try_from(pid) {
        Err(_) => Reaped::NoneLeft,
        Ok(0) => Reaped::AllAlive,
        Ok(pid) => Reaped::Child(Ended {
            pid,
            exit: status.code().map_or(Exit::Signal(status.signal().unwrap_or(0)), Exit::Code),
            peak_memory: u64::try_from(usage.ru_maxrss).unwrap_or(0) << 10,
        }),
    }
}

/// Returns once no descendant is left.
pub(crate) fn kill_all() {
    loop {
        match reap() {
            Reaped::NoneLeft => return,
            Reaped::Child(_) => {}
            Reaped::AllAlive => {
                // Killing by group cannot be outrun by forking. An error means it has just ended.
                for process in descendants() {
                    if process.group != getpgrp() {
                        kill_process_group(process.group, Signal::KILL).ok();
                    }
                    kill_process(process.pid, Signal::KILL).ok();
                }
                std::thread::sleep(Duration::from_millis(1));
            }
        }
    }
}

/// The limit that the descendants are over, if any.
///
/// Rlimits would not do: they are per process, root is exempt from the one on processes, and
/// sanitizers and JavaScript engines reserve far more memory than they use.
pub(crate) fn excess(limits: &Limits) -> Option<Exit> {
    let processes = descendants();
    if processes.len() > limits.processes {
        return Some(Exit::ProcessLimit);
    }
    let memory: u64 = processes.iter().filter_map(|process| private_memory(process.pid)).sum();
    (memory > limits.memory).then_some(Exit::MemoryLimit)
}

/// Whether every descendant waits for something outside them all, such as input. One that sleeps
/// for a set time counts only if `counts_sleep`.
pub(crate) fn all_wait(counts_sleep: bool) -> bool {
    // One could wake another between two reads. If none has run between two rounds, none did.
    let first = waiting_threads(counts_sleep);
    first.is_some() && first == waiting_threads(counts_sleep)
}

/// How often each thread has run, or `None` if one of them is not waiting.
fn waiting_threads(counts_sleep: bool) -> Option<Vec<String>> {
    let mut threads = Vec::new();
    for process in descendants() {
        for thread in fs::read_dir(format!("/proc/{}/task", process.pid.as_raw_nonzero())).ok()? {
            let folder = thread.ok()?.path();
            let status = fs::read(folder.join("status")).ok()?;
            let status = String::from_utf8_lossy(&status);
            let state = status.lines().find_map(|line| line.strip_prefix("State:"))?.trim_start();
            // The supervisor has yet to learn that a child of its own has ended.
            let has_ended = state.starts_with('Z') && process.parent != getpid();
            let waits = state.starts_with('S') && (counts_sleep || !is_sleeping(&folder));
            if !waits && !has_ended {
                return None;
            }
            let switches = status.lines().filter(|line| line.contains("ctxt_switches"));
            threads.push(format!("{} {}", folder.display(), switches.collect::<String>()));
        }
    }
    Some(threads)
}

fn is_sleeping(thread: &Path) -> bool {
    let call = fs::read_to_string(thread.join("syscall")).unwrap_or_default();
    let number = call.split(' ').next().and_then(|number| number.parse().ok());
    matches!(number, Some(libc::SYS_nanosleep | libc::SYS_clock_nanosleep))
}

struct Process {
    pid: Pid,
    parent: Pid,
    group: Pid,
}

fn descendants() -> Vec<Process> {
    let mut children: HashMap<Pid, Vec<Process>> = HashMap::new();
    for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
        if let Some(process) = entry.file_name().to_str().and_then(describe) {
            children.entry(process.parent).or_default().push(process);
        }
    }
    let mut found = children.remove(&getpid()).unwrap_or_default();
    let mut next = 0;
    while let Some(process) = found.get(next) {
        found.extend(children.remove(&process.pid).unwrap_or_default());
        next += 1;
    }
    found
}

fn describe(name: &str) -> Option<Process> {
    let number = |text: &str| Pid::from_raw(text.parse().ok()?);
    let pid = number(name)?;
    let stat = fs::read(format!("/proc/{name}/stat")).ok()?;
    // `pid (name) state parent group …`, where the name can hold anything.
    let after_name = stat.rsplit(|&byte| byte == b')').next()?;
    let mut fields = str::from_utf8(after_name).ok()?.split_whitespace().skip(1);
    Some(Process { pid, parent: number(fields.next()?)?, group: number(fields.next()?)? })
}

fn private_memory(pid: Pid) -> Option<u64> {
    let statm = fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_nonzero())).ok()?;
    let mut pages = statm.split(' ').skip(1).map_while(|field| field.parse::<u64>().ok());
    let (resident, shared) = (pages.next()?, pages.next()?);
    Some(resident.saturating_sub(shared) * rustix::param::page_size() as u64)
}
