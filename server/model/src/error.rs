//! The one error type: a kind that decides the exit status, a message, and a hint.

use std::fmt;

/// The result of anything in Ferry that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failure, worded for the person who has to fix it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Error {
    /// Whose move it is.
    pub kind: ErrorKind,
    /// What went wrong: lower case, no full stop.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
    /// The line of the user's file that is at fault.
    pub location: Option<Location>,
}

/// Whose move it is after an [`Error`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ErrorKind {
    /// The command, the configuration or the project needs correcting.
    Usage,
    /// The request was sound, but the migration's state does not allow it now.
    Refused,
    /// The machine let Ferry down: a full disk, a missing permission, damaged state.
    System,
}

/// A line in one of the user's files.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Location {
    /// The path, relative to the project's root.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
}

impl Error {
    /// An error of kind [`ErrorKind::Usage`].
    pub fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message.into())
    }

    /// An error of kind [`ErrorKind::Refused`].
    pub fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message.into())
    }

    /// An error of kind [`ErrorKind::System`].
    pub fn system(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::System, message.into())
    }

    /// A system error for a library's. `action` completes "cannot …".
    pub fn cannot(action: impl fmt::Display, cause: &dyn std::error::Error) -> Self {
        // SQLite, libgit2 and std each wrap ENOSPC in a type of their own, so go by the words.
        let cause = cause.to_string();
        let error = Self::system(format!("cannot {action}: {cause}"));
        if cause.contains("No space left") || cause.contains("disk is full") {
            error.hint("free some disk space and run the command again; finished work is kept")
        } else {
            error
        }
    }

    /// Says what to do about the error.
    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Points at a line of a user's file.
    #[must_use]
    pub fn at(self, file: impl Into<String>, line: u32) -> Self {
        Self { location: Some(Location { file: file.into(), line }), ..self }
    }

    fn new(kind: ErrorKind, message: String) -> Self {
        Self { kind, message, hint: None, location: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Location { file, line }) = &self.location {
            write!(f, "{file}:{line}: ")?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Turns a library's error into a system [`Error`] that says what Ferry was doing.
pub trait Context<T> {
    /// `action` completes "cannot …", as in `"read ferry.toml"`.
    fn cannot(self, action: impl fmt::Display) -> Result<T>;
}

impl<T, E: std::error::Error> Context<T> for Result<T, E> {
    fn cannot(self, action: impl fmt::Display) -> Result<T> {
        self.map_err(|cause| Error::cannot(action, &cause))
    }
}
