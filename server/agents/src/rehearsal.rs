//! Trying an agent's surroundings before anything is spent there.

use std::ffi::OsString;
use std::io::{Read, Seek};
use std::process::Stdio;
use std::thread;
use std::time::{Duration, Instant};

use ferry_model::text::{printable, tail};
use ferry_model::{Context, Error, Result};

use crate::Job;
use crate::agent_sandbox::AgentSandbox;
use crate::process::Process;

/// How long a program gets to answer. A wrapper may have to fetch a container's image first.
pub(crate) const PATIENCE: Duration = Duration::from_secs(120);

/// What came of [`Agent::rehearse`](crate::Agent::rehearse), if a task could work.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Rehearsal {
    /// What was seen to work, each as a clause.
    pub worked: Vec<String>,
    /// What may still trouble a task.
    pub warnings: Vec<Error>,
}

impl Rehearsal {
    /// Runs `ferry` and cargo as the agent's shell would.
    pub(crate) fn try_tools(mut self, place: &AgentSandbox, job: &Job) -> Result<Self> {
        match shell(place, job, "ferry --version >/dev/null && cargo check --offline --quiet")? {
            Ok(_) => self.worked.push("ferry and cargo work in its sandbox".to_owned()),
            Err(said) if place.is_wrapped() => {
                let warning = Error::usage(format!("ferry or cargo fails in its wrapper:\n{said}"));
                self.warnings
                    .push(warning.hint("give the wrapper Rust, and `{ferry}` on its PATH"));
            }
            Err(said) => {
                let error = Error::usage(format!("ferry or cargo fails in its sandbox:\n{said}"));
                return Err(error.hint(
                    "if a file cannot be read or found, add it to `read` in the agent's table; \
                     `ferry doctor` checks Rust and the sandbox",
                ));
            }
        }
        Ok(self)
    }
}

/// Runs a command where the agent works. Gives its last lines, as an error if it fails.
pub(crate) fn shell(
    place: &AgentSandbox,
    job: &Job,
    command: &str,
) -> Result<Result<String, String>> {
    let run = || {
        let mut log = tempfile::tempfile()?;
        let mut command = place.command(job, &["/bin/sh", "-c", command].map(OsString::from));
        command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        let mut process = Process(command.spawn()?);
        let started = Instant::now();
        while !process.has_ended() && started.elapsed() < PATIENCE {
            thread::sleep(Duration::from_millis(10));
        }
        let status = process.0.try_wait()?;
        drop(process);
        let mut said = Vec::new();
        log.rewind()?;
        log.take(1 << 20).read_to_end(&mut said)?;
        Ok::<_, std::io::Error>((status, said))
    };
    let (status, said) = run().cannot("run a command in the agent's sandbox")?;
    let said = printable(&tail(&place.secrets.redact(String::from_utf8_lossy(&said).trim()), 12));
    Ok(match status {
        Some(status) if status.success() => Ok(said),
        Some(_) => Err(said),
        None => Err(format!("{said}\nit did not end within {} s", PATIENCE.as_secs())),
    })
}
