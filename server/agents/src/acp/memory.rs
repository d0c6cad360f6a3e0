//! The note in an agent's home that lets the next process load its session.

use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use ferry_model::Digest;
use serde::{Deserialize, Serialize};

use crate::{Job, files};

#[derive(Default, Serialize, Deserialize)]
struct Note {
    session: Option<String>,
    /// The session's cost, as the agent last gave it.
    usd: f64,
}

/// Losing the note only costs a fresh conversation, so failing to write it is no error.
pub(super) struct Memory {
    home: PathBuf,
    file: String,
    /// The note as this task found it.
    found: Mutex<Note>,
}

impl Memory {
    pub(super) fn open(job: &Job) -> Self {
        let file = format!(".ferry-session-{}", Digest::of(&job.task.agent).short());
        let note = files::read_json(&job.home.join(&file), 4096).unwrap_or_default();
        let memory = Self { home: job.home.clone(), file, found: Mutex::new(note) };
        if job.task.fresh {
            memory.forget();
        }
        memory
    }

    pub(super) fn session(&self) -> Option<String> {
        self.found().session.clone()
    }

    pub(super) fn start(&self, session: String) {
        self.replace(Note { session: Some(session), usd: 0.0 });
    }

    pub(super) fn forget(&self) {
        self.replace(Note::default());
    }

    /// Notes the session's cost, and returns this task's part of it.
    pub(super) fn bill(&self, usd: f64) -> f64 {
        if usd <= 0.0 {
            // Claude Code says 0 when it fails, and later goes on from the true sum.
            return 0.0;
        }
        let mut found = self.found();
        if usd < found.usd {
            // The agent lost count when it was killed.
            found.usd = 0.0;
        }
        self.write(&Note { session: found.session.clone(), usd });
        usd - found.usd
    }

    fn replace(&self, note: Note) {
        self.write(&note);
        *self.found() = note;
    }

    fn write(&self, note: &Note) {
        let _ = files::write_under(
            &self.home,
            &self.file,
            serde_json::json!(note).to_string().as_bytes(),
        );
    }

    fn found(&self) -> MutexGuard<'_, Note> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
