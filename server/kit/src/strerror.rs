//! `strerror`.

use std::io;

/// The error as C words it: `No such file or directory`, without Rust's ` (os error 2)`.
///
/// For a bare `errno`, pass `io::Error::from_raw_os_error(errno)`.
#[allow(dead_code)]
pub fn strerror(error: &io::Error) -> String {
    let mut text = error.to_string();
    text.truncate(text.rfind(" (os error ").unwrap_or(text.len()));
    text
}
