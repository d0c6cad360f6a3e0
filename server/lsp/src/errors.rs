//! How errors are worded for the editor.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferry_model::{Error, Result};

/// An error and its hint, as the command line words them.
pub(crate) fn with_hint(error: &Error) -> String {
    match &error.hint {
        Some(hint) => format!("{error}\nhint: {hint}"),
        None => error.to_string(),
    }
}

/// Turns a panic of `work` into an error with `message`, so that the calling thread goes on.
pub(crate) fn catch_panic(message: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Error::system(message)))
}
