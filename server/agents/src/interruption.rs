//! Going on after an outage, without sending the whole prompt into the conversation again.

use std::collections::BTreeSet;
use std::fs;

use ferry_model::task::{FaultKind, Reply, Task};
use serde::{Deserialize, Serialize};

use crate::{Finished, Job, files};

const FILE: &str = ".ferry-interrupted";

/// A prompt on which the agent was at work when its server failed.
#[derive(Serialize, Deserialize)]
struct Note {
    /// The last task that met the outage.
    task: Task,
    prompt: String,
}

/// What to say in place of the job's prompt, if the conversation holds most of that already.
pub(crate) fn reminder(job: &Job) -> Option<String> {
    let note = find(job)?;
    let known: BTreeSet<&str> = note.prompt.split("\n\n").collect();
    let changed: Vec<&str> = job.prompt.split("\n\n").filter(|it| !known.contains(it)).collect();
    let mut text = "The server was unavailable, and is back. Go on where you were.".to_owned();
    if !changed.is_empty() {
        text += " The task is the same, but these parts of it are new or have changed:\n\n";
        text += &changed.join("\n\n");
    }
    Some(text)
}

/// Notes how a job ended. Losing the note only costs a longer prompt, so that is no error.
pub(crate) fn note(job: &Job, finished: &Finished) {
    let is_outage =
        matches!(&finished.reply, Reply::Fault(it) if it.kind == FaultKind::Unavailable);
    // An agent that has done nothing may not have kept the prompt.
    let own = (finished.spend.tokens > 0).then(|| job.prompt.clone());
    let _ = match find(job).map(|note| note.prompt).or(own) {
        Some(prompt) if is_outage => {
            let note = serde_json::json!(Note { task: job.task.clone(), prompt });
            files::write_under(&job.home, FILE, note.to_string().as_bytes())
        }
        _ => fs::remove_file(job.home.join(FILE)),
    };
}

/// The note of the task just before, if this job is another try of that one.
fn find(job: &Job) -> Option<Note> {
    let note: Note = files::read_json(&job.home.join(FILE), 16 << 20)?;
    let again = Task { id: note.task.id.checked_add(1)?, fresh: false, ..note.task.clone() };
    (job.task == again).then_some(note)
}
