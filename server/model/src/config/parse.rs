//! Reading TOML that people wrote, with errors that name the line and the nearest key.

use bstr::ByteSlice;
use serde::de::DeserializeOwned;

use crate::text::{line_at, nearest};
use crate::{Error, Result};

/// The largest `ferry.toml` or `ferry.plan.toml` that Ferry reads.
pub const MAX_BYTES: usize = 16 << 20;

/// The text of a file as editors save it: UTF-8 or UTF-16 with a byte order mark, or without one
/// UTF-8 or Latin-1.
pub fn decode(bytes: &[u8]) -> String {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    match bytes {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => match rest.to_str() {
            Ok(text) => text.to_owned(),
            Err(_) => rest.iter().copied().map(char::from).collect(),
        },
    }
}

pub(crate) fn toml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map_or(1, |span| line_at(text, span.start));
        reword(error.message()).at(file, line)
    })
}

/// Serde's messages quote the offending name first and then the names that it knows.
fn reword(message: &str) -> Error {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let name = quoted.next().unwrap_or_default();
    let unknown = |what: &str| {
        let error = Error::usage(format!("unknown {what} `{name}`"));
        match nearest(name, quoted) {
            Some(known) => error.hint(format!("did you mean `{known}`?")),
            None => error.hint("remove it"),
        }
    };
    if message.starts_with("unknown field") {
        unknown("key")
    } else if message.starts_with("unknown variant") {
        unknown("value")
    } else if message.starts_with("missing field") {
        Error::usage(format!("the key `{name}` is missing")).hint(format!("add `{name}` here"))
    } else {
        Error::usage(message.trim().replace('\n', "; ")).hint("correct that line and try again")
    }
}
