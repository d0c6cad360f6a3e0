//! Running a case's command, and feeding and watching it as the C's caller did.

use std::fs::File;
use std::io::{self, PipeWriter, Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::case::Case;

/// Held to start a process and to write a file. A child that inherits an open script keeps it busy.
pub static FORK: Mutex<()> = Mutex::new(());

/// How long a program gets to read a piece of stdin that it need not answer.
const MOMENT: Duration = Duration::from_millis(10);

const SIGPIPE: i32 = 13;

pub struct Call {
    pub status: ExitStatus,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    pub stdin_read: usize,
    /// The first offset of stdin at which output that was due did not come.
    pub late_at: Option<usize>,
}

/// What the program has done so far.
#[derive(Default)]
struct Progress {
    stdout: Mutex<Vec<u8>>,
    stderr: Mutex<Vec<u8>>,
    has_ended: AtomicBool,
}

pub fn run(mut command: Command, case: &Case) -> io::Result<Call> {
    let (mut unread, stdin) = io::pipe()?;
    let mut child = {
        let _no_writing = FORK.lock();
        let stdout = match case.sink {
            "full" => File::options().write(true).open("/dev/full")?.into(),
            "closed" => io::pipe()?.1.into(),
            _ => Stdio::piped(),
        };
        command.stdin(unread.try_clone()?).stdout(stdout).stderr(Stdio::piped()).spawn()?
    };
    let progress = Progress::default();
    let (status, left, late_at) = thread::scope(|scope| {
        let feeder = scope.spawn(|| feed(stdin, case, &progress));
        let stderr = child.stderr.take();
        let listener = scope.spawn(|| collect(stderr, &progress.stderr));
        collect(child.stdout.take(), &progress.stdout);
        listener.join().unwrap();
        let status = child.wait();
        progress.has_ended.store(true, Ordering::SeqCst);
        let left = io::copy(&mut unread, &mut io::sink());
        (status, left, feeder.join().unwrap())
    });
    let mut status = status?;
    if case.sink == "closed" && status.signal() == Some(SIGPIPE) {
        status = ExitStatus::from_raw((128 + SIGPIPE) << 8);
    }
    Ok(Call {
        status,
        stdout: progress.stdout.into_inner().unwrap(),
        stderr: progress.stderr.into_inner().unwrap(),
        stdin_read: case.stdin.len().saturating_sub(left? as usize),
        late_at: late_at?,
    })
}

fn collect(pipe: Option<impl Read>, bytes: &Mutex<Vec<u8>>) {
    let Some(mut pipe) = pipe else { return };
    let mut block = [0; 16 << 10];
    while let Ok(length @ 1..) = pipe.read(&mut block) {
        bytes.lock().unwrap().extend(&block[..length]);
    }
}

/// Returns the first offset at which output that was due did not come.
fn feed(mut pipe: PipeWriter, case: &Case, progress: &Progress) -> io::Result<Option<usize>> {
    let mut late_at = None;
    let mut start = 0;
    for &[end, stdout, stderr] in &case.pauses {
        pipe.write_all(&case.stdin[start..end])?;
        start = end;
        if stdout == 0 && stderr == 0 {
            thread::sleep(MOMENT);
        }
        let deadline = Instant::now() + Duration::from_secs(case.seconds.max(1));
        let is_due = || {
            let has_stdout = progress.stdout.lock().unwrap().len() >= stdout;
            let has_stderr = progress.stderr.lock().unwrap().len() >= stderr;
            !(has_stdout && has_stderr || progress.has_ended.load(Ordering::SeqCst))
        };
        while late_at.is_none() && is_due() {
            late_at = (Instant::now() > deadline).then_some(end);
            thread::sleep(Duration::from_millis(1));
        }
    }
    pipe.write_all(&case.stdin[start..])?;
    Ok(late_at)
}

/// For each line of `stderr`, how many bytes of stdout precede it in `both`, as far as that is clear.
pub fn interleaving(stderr: &[u8], mut both: &[u8]) -> Vec<usize> {
    let mut order = Vec::new();
    let mut before = 0;
    for line in stderr.split_inclusive(|byte| *byte == b'\n') {
        let Some(at) = both.windows(line.len()).position(|window| window == line) else { break };
        before += at;
        order.push(before);
        both = &both[at + line.len()..];
    }
    order
}
