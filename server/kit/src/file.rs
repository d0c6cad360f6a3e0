//! A `FILE` that can be read, written and sought in, with C's flags for the end and for errors.
//!
//! `fseek`, `ftell` and `rewind` are `Seek`'s methods, `getline` is `BufRead::read_until`, `fwrite`
//! and `fflush` are `Write`'s, and `fclose` is a flush and a drop. Drop a file before `stdio::exit`.

use std::fs::{File, OpenOptions};
use std::io::{self, BufRead, IsTerminal, Read, Seek, SeekFrom, Write};
use std::os::fd::AsFd;
use std::path::Path;

use super::stdio::{self, Stream};

/// glibc's buffer for a pipe or a file.
const BLOCK: usize = 4096;

const EBADF: i32 = 9;
const EINVAL: i32 = 22;

/// An open `FILE`.
#[derive(Debug)]
#[allow(dead_code)]
pub struct CFile {
    file: File,
    /// Writes to the same open file, if the mode allows that.
    writer: Option<Stream>,
    /// What has been read ahead or pushed back is this from `start` on.
    buffer: Vec<u8>,
    start: usize,
    is_at_end: bool,
    has_failed: bool,
}

#[allow(dead_code)]
impl CFile {
    /// `fopen`, with a mode such as `"r"`, `"w+"`, `"ab"` or `"wx"`.
    pub fn open(path: impl AsRef<Path>, mode: &str) -> io::Result<Self> {
        let is_both = mode.contains('+');
        let mut options = OpenOptions::new();
        match mode.chars().next() {
            Some('r') => options.read(true).write(is_both),
            Some('w') => options.read(is_both).write(true).create(true).truncate(true),
            Some('a') => options.read(is_both).append(true).create(true),
            _ => return Err(io::Error::from_raw_os_error(EINVAL)),
        };
        let mut file =
            options.create_new(mode.contains('x') && !mode.starts_with('r')).open(path)?;
        if mode.starts_with('a') && !is_both {
            // A pipe has no end to go to.
            let _ = file.seek(SeekFrom::End(0));
        }
        Self::new(file, mode)
    }

    /// `fdopen`.
    pub fn new(file: File, mode: &str) -> io::Result<Self> {
        let is_writable = mode.contains(['w', 'a', '+']);
        let writer = is_writable.then(|| file.try_clone()).transpose()?.map(Stream::new);
        Ok(Self { file, writer, buffer: Vec::new(), start: 0, is_at_end: false, has_failed: false })
    }

    /// `stdin`. Make only one, and do not mix in `std::io::stdin`.
    pub fn stdin() -> io::Result<Self> {
        Self::new(io::stdin().as_fd().try_clone_to_owned()?.into(), "r")
    }

    /// `getc`, with `None` for `EOF`.
    pub fn getc(&mut self) -> Option<u8> {
        let byte = *self.fill_buf().ok()?.first()?;
        self.consume(1);
        Some(byte)
    }

    /// `ungetc`. It need not be the byte that was read.
    pub fn ungetc(&mut self, byte: u8) {
        if self.start == 0 {
            self.buffer.insert(0, byte);
        } else {
            self.start -= 1;
            self.buffer[self.start] = byte;
        }
        self.is_at_end = false;
    }

    /// `fgets` into a buffer of `size` bytes: a line with its newline, or `size - 1` bytes of it.
    pub fn gets(&mut self, size: usize) -> Option<Vec<u8>> {
        let room = size.checked_sub(1)?;
        let mut line = Vec::new();
        self.take(room as u64).read_until(b'\n', &mut line).ok()?;
        (room == 0 || !line.is_empty()).then_some(line)
    }

    /// `fread` of single bytes: it fills `buffer` unless the file ends or fails first.
    pub fn fread(&mut self, buffer: &mut [u8]) -> usize {
        let mut filled = 0;
        while let Ok(length @ 1..) = self.read(&mut buffer[filled..]) {
            filled += length;
        }
        filled
    }

    /// `feof`: a read has met the end. Reads then give nothing, even if the file has grown.
    pub fn eof(&self) -> bool {
        self.is_at_end
    }

    /// `ferror`.
    pub fn error(&self) -> bool {
        self.has_failed
    }

    /// `clearerr`.
    pub fn clearerr(&mut self) {
        self.is_at_end = false;
        self.has_failed = false;
    }

    fn unread(&self) -> usize {
        self.buffer.len() - self.start
    }

    /// Moves the open file back to where the reader is, unless it is a pipe.
    fn give_back(&mut self) {
        let unread = self.unread() as i64;
        if unread > 0 && self.file.seek_relative(-unread).is_ok() {
            self.start = self.buffer.len();
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let sent = self.writer.as_mut().map_or(Ok(()), Stream::flush);
        sent.inspect_err(|_| self.has_failed = true)
    }

    fn refill(&mut self) -> io::Result<()> {
        self.send()?;
        // A prompt must be seen before its answer is waited for.
        if self.file.is_terminal() && io::stdout().is_terminal() {
            stdio::flush();
        }
        self.start = 0;
        self.buffer.resize(BLOCK, 0);
        let read = self.file.read(&mut self.buffer);
        self.buffer.truncate(*read.as_ref().unwrap_or(&0));
        self.is_at_end = matches!(read, Ok(0));
        self.has_failed |= read.is_err();
        read.map(drop)
    }
}

impl Read for CFile {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if buffer.is_empty() {
            return Ok(0);
        }
        let length = self.fill_buf()?.read(buffer)?;
        self.consume(length);
        Ok(length)
    }
}

impl BufRead for CFile {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.unread() == 0 && !self.is_at_end {
            self.refill()?;
        }
        Ok(&self.buffer[self.start..])
    }

    fn consume(&mut self, length: usize) {
        self.start += length.min(self.unread());
    }
}

impl Write for CFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.give_back();
        let written = match &mut self.writer {
            Some(writer) => writer.write(bytes),
            None => Err(io::Error::from_raw_os_error(EBADF)),
        };
        written.inspect_err(|_| self.has_failed = true)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.give_back();
        self.send()
    }
}

impl Seek for CFile {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.send()?;
        let position = self.file.seek(match target {
            SeekFrom::Current(by) => SeekFrom::Current(by.saturating_sub(self.unread() as i64)),
            absolute => absolute,
        })?;
        self.start = self.buffer.len();
        self.is_at_end = false;
        Ok(position)
    }

    /// Unlike `ftell`, this sends what waits to be written.
    fn stream_position(&mut self) -> io::Result<u64> {
        self.send()?;
        Ok(self.file.stream_position()?.saturating_sub(self.unread() as u64))
    }

    fn rewind(&mut self) -> io::Result<()> {
        let sought = self.seek(SeekFrom::Start(0));
        self.clearerr();
        sought.map(drop)
    }
}

/// Whoever reads the open file next goes on where this left off, as after C's `exit`.
impl Drop for CFile {
    fn drop(&mut self) {
        let _ = self.flush();
    }
}
