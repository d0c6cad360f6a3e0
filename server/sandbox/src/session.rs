//! A long-lived sandbox, and the messages that pass between Ferry and its supervisor.

use std::io::{self, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use ferry_model::{Context, Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Job, Output};

/// A sandbox that runs one job after another. No process of a job is left when it returns.
#[derive(Debug)]
pub struct Session {
    watcher: Child,
    replies: BufReader<ChildStdout>,
}

impl Session {
    pub(crate) fn start(mut helper: Command) -> Result<Self> {
        helper.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut watcher = helper.spawn().cannot("start the sandbox")?;
        let replies = BufReader::new(watcher.stdout.take().expect("stdout is piped"));
        Ok(Self { watcher, replies })
    }

    /// Runs a job to its end. After an error, the session is of no more use.
    pub fn run(&mut self, job: &Job) -> Result<Output> {
        self.exchange(job).map_err(|cause| {
            self.watcher.kill().ok();
            // A supervisor that waits for a job ends, and so closes stderr, when its stdin closes.
            drop(self.watcher.stdin.take());
            let said = self.watcher.stderr.take().and_then(|pipe| io::read_to_string(pipe).ok());
            let said = said.filter(|said| !said.is_empty()).unwrap_or_else(|| cause.to_string());
            Error::system(format!("the sandbox failed: {}", said.trim())).hint("run `ferry doctor`")
        })
    }

    fn exchange(&mut self, job: &Job) -> io::Result<Output> {
        let requests = self.watcher.stdin.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        send(requests, job, [&job.stdin])?;
        let (output, [stdout, stderr]) = receive(&mut self.replies)?;
        Ok(Output { stdout, stderr, ..output })
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // Waiting closes the supervisor's stdin, which ends it.
        self.watcher.wait().ok();
    }
}

/// Writes a value as JSON and then its bulky parts as they are, each after its length.
pub(crate) fn send<const N: usize>(
    to: &mut impl Write,
    value: &impl Serialize,
    bulk: [&[u8]; N],
) -> io::Result<()> {
    let json = serde_json::to_vec(value)?;
    let mut message = Vec::new();
    for part in [json.as_slice()].into_iter().chain(bulk) {
        message.extend_from_slice(&(part.len() as u64).to_le_bytes());
        message.extend_from_slice(part);
    }
    to.write_all(&message)
}

pub(crate) fn receive<T: DeserializeOwned, const N: usize>(
    from: &mut impl Read,
) -> io::Result<(T, [Vec<u8>; N])> {
    let value = serde_json::from_slice(&part(from)?)?;
    let mut bulk = [const { Vec::new() }; N];
    for bytes in &mut bulk {
        *bytes = part(from)?;
    }
    Ok((value, bulk))
}

fn part(from: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    // Whatever else answers, such as a test harness without the helper, spells a huge length.
    let length = u32::try_from(u64::from_le_bytes(length))
        .map_err(|_| io::Error::other("this executable does not call `run_helper_if_asked`"))?;
    let mut bytes = vec![0; length as usize];
    from.read_exact(&mut bytes)?;
    Ok(bytes)
}
