//! Output that is buffered as glibc buffers it, so that it interleaves with stderr and with child
//! processes just as the C's does.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// glibc's buffer for a pipe or a file.
const BLOCK: usize = 4096;

/// What a shell reports for a process that `SIGPIPE` killed. Safe Rust cannot raise the signal.
const BROKEN_PIPE: i32 = 141;

static STDOUT: LazyLock<Mutex<Stream>> = LazyLock::new(|| {
    let descriptor = io::stdout().as_fd().try_clone_to_owned().expect("stdout is open");
    Mutex::new(Stream::new(descriptor.into()))
});

/// `fwrite` to `stdout`. As in most C programs, an error goes unnoticed.
#[allow(dead_code)]
pub fn out(bytes: impl AsRef<[u8]>) {
    let _ = stdout().write_all(bytes.as_ref());
}

/// `fwrite` to `stderr`, which has no buffer.
#[allow(dead_code)]
pub fn err(bytes: impl AsRef<[u8]>) {
    let _ = io::stderr().write_all(bytes.as_ref());
}

/// `fflush(stdout)`.
#[allow(dead_code)]
pub fn flush() {
    let _ = stdout().flush();
}

/// `exit`: flushes `stdout` first. Any other [`Stream`] must be flushed or dropped before.
#[allow(dead_code)]
pub fn exit(status: i32) -> ! {
    flush();
    process::exit(status)
}

/// `stdout` itself, for `write!` and for errors. Let go of it before calling anything above.
#[allow(dead_code)]
pub fn stdout() -> MutexGuard<'static, Stream> {
    STDOUT.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A `FILE` that is open for writing. Writing to a closed pipe ends the process.
#[derive(Debug)]
pub struct Stream {
    file: File,
    buffer: Vec<u8>,
    by_line: bool,
}

impl Stream {
    /// Buffers `file`: by line if it is a terminal, else by block.
    pub fn new(file: File) -> Self {
        Self { by_line: file.is_terminal(), file, buffer: Vec::new() }
    }
}

impl Write for Stream {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // glibc has no room until it allocates its buffer, which it does on the first overflow.
        let room = self.buffer.capacity().min(BLOCK) - self.buffer.len();
        let (fits, rest) = bytes.split_at(room.min(bytes.len()));
        self.buffer.extend_from_slice(fits);
        if !rest.is_empty() {
            self.flush()?;
            let (blocks, tail) = rest.split_at(rest.len() - rest.len() % BLOCK);
            send(&self.file, blocks)?;
            self.buffer.reserve(BLOCK);
            self.buffer.extend_from_slice(tail);
        }
        if self.by_line && bytes.contains(&b'\n') {
            self.flush()?;
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let sent = send(&self.file, &self.buffer);
        self.buffer.clear();
        sent
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}

fn send(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    match file.write_all(bytes) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => process::exit(BROKEN_PIPE),
        sent => sent,
    }
}
