//! The agent that plays a [`Tape`]. It has no cursor: the task and the crate select the step.

use std::fs;
use std::path::Path;

use ferry_model::task::{Reply, Report, Spend, Stage, Status, Task};
use ferry_model::{Context, Files, Result};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use crate::files::{read_json, write_under};
use crate::tape::{self, Step};
use crate::{Agent, Finished, Job, Tape, Watch};

const STRAYED: &str = "This is a replay, and the run has left the recording";

const NO_ANSWER: &str =
    "This is a replay, and its recording has no answer to that. A live agent can answer it.";

/// The file in the agent's home that holds the latest [`Choice`].
const NOTE: &str = ".ferry-replay";

/// What to do for a task. It is noted first, since a kill can leave a crate that no step starts from.
#[derive(Serialize, Deserialize)]
struct Choice {
    task: u32,
    /// The step whose files to put in place.
    step: Option<usize>,
    /// Keep what the crate has beyond the recording, where the step does not touch it.
    merge: bool,
    reply: Reply,
}

/// Plays a recorded run's edits and reports. No model is involved.
#[derive(Debug, Clone)]
pub struct Replay {
    tape: Tape,
}

impl Replay {
    /// An agent that plays `tape`.
    pub fn new(tape: Tape) -> Self {
        Self { tape }
    }

    fn choose(&self, job: &Job, files: &Files) -> Choice {
        let Task { id: task, level, stage, .. } = job.task;
        let now = tape::digest(files);
        let steps = || self.tape.steps.iter().enumerate().filter(|(_, step)| step.level == level);
        let asked = || steps().filter(|(_, step)| step.stage == stage && step.cue == job.cue);
        let say = |step, status, message| Choice {
            task,
            step,
            merge: false,
            reply: Reply::Report(Report { status, message }),
        };

        // Of steps that tie, the earlier ones led nowhere, and playing one would do so for ever.
        if let Some((index, step)) = asked().rfind(|(_, step)| step.before == now) {
            return Choice { task, step: Some(index), merge: false, reply: step.reply.clone() };
        }
        if stage == Stage::Answer {
            return say(None, Status::Blocked, NO_ANSWER.to_owned());
        }
        if !stage.writes() {
            return say(None, Status::Done, format!("{STRAYED}: nobody has read this code."));
        }
        // Rejoining at the level's start keeps the questions that it raised.
        if steps().all(|(_, step)| step.after != *files)
            && let Some((index, Step { reply: Reply::Report(report), .. })) = asked().next()
        {
            let note = format!("{STRAYED}: the recorded edits are merged into what was here.");
            let message = format!("{}\n\n{note}", report.message);
            return Choice { merge: true, ..say(Some(index), report.status, message) };
        }
        match steps().next_back().filter(|_| stage.is_round()) {
            Some((last, _)) => {
                let note = format!("{STRAYED}: it can only put in place the end of {level}.");
                say(Some(last), Status::Done, note)
            }
            None => say(None, Status::Infeasible, format!("{STRAYED}: this needs a live agent.")),
        }
    }
}

impl Agent for Replay {
    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>> {
        if watch.poll().is_break() {
            return Ok(None);
        }
        let files = read_crate(&job.dir)?;
        let noted = read_json::<Choice>(&job.home.join(NOTE), 1 << 20);
        let choice =
            noted.filter(|it| it.task == job.task.id).unwrap_or_else(|| self.choose(job, &files));
        let note = serde_json::json!(choice).to_string();
        write_under(&job.home, NOTE, note.as_bytes()).cannot("note the replay's step")?;

        let step = choice.step.and_then(|index| self.tape.steps.get(index));
        if let Some(step) = step.filter(|_| job.writable) {
            let mut trees = self.tape.steps.iter().map(|earlier| &earlier.after);
            let before = trees.find(|tree| choice.merge && tape::digest(tree) == step.before);
            let after = &merged(before.unwrap_or(&files), &files, &step.after);
            for path in files.keys().filter(|path| !after.contains_key(*path)) {
                watch.activity(&format!("replay: remove {}", path.escape_debug()));
                fs::remove_file(job.dir.join(path)).cannot(format_args!("remove {path}"))?;
            }
            for (path, bytes) in after.iter().filter(|&(path, new)| files.get(path) != Some(new)) {
                watch.activity(&format!("replay: write {}", path.escape_debug()));
                write_under(&job.dir, path, bytes).cannot(format_args!("write {path}"))?;
            }
        }
        Ok(Some(Finished { reply: choice.reply, spend: Spend::default() }))
    }
}

/// `after`, with what `ours` has changed since `before`. In a file where they collide, `after` wins.
fn merged(before: &Files, ours: &Files, after: &Files) -> Files {
    let mut files = after.clone();
    for (path, own) in ours.iter().filter(|(path, own)| before.get(*path) != Some(own)) {
        match (before.get(path), after.get(path)) {
            (None, None) => drop(files.insert(path.clone(), own.clone())),
            (Some(base), Some(recorded)) => {
                if let Ok(text) = diffy::merge_bytes(base, own, recorded) {
                    files.insert(path.clone(), text);
                }
            }
            _ => {}
        }
    }
    files
}

fn read_crate(dir: &Path) -> Result<Files> {
    let name = |path: &Path| path.strip_prefix(dir).unwrap_or(path).to_string_lossy().into_owned();
    let walk = WalkDir::new(dir).min_depth(1).into_iter();
    let mut files = Files::new();
    for entry in walk.filter_entry(|entry| tape::is_recorded(&name(entry.path()))) {
        let entry = entry.cannot("read the crate")?;
        if entry.file_type().is_file() {
            files.insert(name(entry.path()), fs::read(entry.path()).cannot("read the crate")?);
        }
    }
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::{Files, merged};

    #[test]
    fn a_rework_below_survives_the_recorded_edits() {
        let file = |text: &str| Files::from([("a.rs".to_owned(), text.into())]);
        let (before, after) = (file("a\nb\nc\n"), file("a\nb\nc\nd\n"));
        assert_eq!(merged(&before, &file("A\nb\nc\n"), &after), file("A\nb\nc\nd\n"));
        assert_eq!(merged(&before, &file("a\nb\nc\nD\n"), &after), after);
    }
}
