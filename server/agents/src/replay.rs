//! The agent that plays a [`Tape`]. It keeps no state: the task and the crate select the step.

use std::fs;
use std::path::Path;

use ferry_model::task::{Reply, Report, Spend, Stage, Status};
use ferry_model::{Context, Result};
use walkdir::WalkDir;

use crate::tape::{self, Files, Step};
use crate::{Agent, Finished, Job, Tape, Watch};

const STRAYED: &str = "This is a replay, and the run has left the recording";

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

    /// What the crate should become, and what to say.
    fn choose(&self, job: &Job, files: &Files) -> (Option<&Files>, Reply) {
        let (level, stage, now) = (job.task.level, job.task.stage, tape::digest(files));
        let steps = || self.tape.steps.iter().filter(move |step| step.level == level);
        let asked = |step: &&Step| step.stage == stage && step.cue == job.cue;
        let say = |status, what: &str| {
            Reply::Report(Report { status, message: format!("{STRAYED}: {what}.") })
        };

        // Of steps that tie, the earlier ones led nowhere, and playing one would do so for ever.
        if let Some(step) = steps().filter(asked).rfind(|step| step.before == now) {
            return (Some(&step.after), step.reply.clone());
        }
        if stage == Stage::Review {
            return (None, say(Status::Done, "nobody has reviewed this code"));
        }
        // Rejoining at the level's start keeps the questions that it raised.
        if steps().all(|step| step.after != *files)
            && let Some(Step { after, reply: Reply::Report(report), .. }) = steps().find(asked)
        {
            let note = "the recorded code replaces what was here";
            let message = format!("{}\n\n{STRAYED}: {note}.", report.message);
            return (Some(after), Reply::Report(Report { status: report.status, message }));
        }
        match steps().next_back() {
            Some(last) => {
                let what = format!("it can only put in place the recorded end of {level}");
                (Some(&last.after), say(Status::Done, &what))
            }
            None => (None, say(Status::Infeasible, &format!("{level} needs a live agent"))),
        }
    }
}

impl Agent for Replay {
    fn work(&mut self, job: &Job, watch: &mut dyn Watch) -> Result<Option<Finished>> {
        if watch.poll().is_break() {
            return Ok(None);
        }
        let files = read_crate(&job.dir)?;
        let (after, reply) = self.choose(job, &files);
        if let Some(after) = after.filter(|_| job.writable) {
            for path in files.keys().filter(|path| !after.contains_key(*path)) {
                watch.activity(&format!("replay: remove {}", path.escape_debug()));
                fs::remove_file(job.dir.join(path)).cannot(format_args!("remove {path}"))?;
            }
            for (path, bytes) in after.iter().filter(|&(path, new)| files.get(path) != Some(new)) {
                watch.activity(&format!("replay: write {}", path.escape_debug()));
                crate::files::write_under(&job.dir, path, bytes)
                    .cannot(format_args!("write {path}"))?;
            }
        }
        Ok(Some(Finished { reply, spend: Spend::default() }))
    }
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
