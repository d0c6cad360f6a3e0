//! A recorded run: what each task did to the crate, and what the agent said.
//!
//! A tape is one text file. A `step` line holds a step's facts as JSON. After it, each `file` line
//! is followed by a unified diff from that file as the step before left it, and a `gone` line names
//! a file that was removed.

use std::path::Path;

use ferry_model::config::InsidePath;
use ferry_model::task::{Reply, Stage, Task};
use ferry_model::{Digest, Error, Files, LevelId, Result};
use serde::{Deserialize, Serialize};

/// The steps of a recorded run, in the order in which they happened.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tape {
    pub(crate) steps: Vec<Step>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Step {
    pub(crate) level: LevelId,
    pub(crate) stage: Stage,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) cue: String,
    pub(crate) before: Digest,
    pub(crate) reply: Reply,
    #[serde(skip)]
    pub(crate) after: Files,
}

impl Tape {
    /// Adds a finished task, with the crate as the agent found it and as it left it. `cue` is the
    /// task's [`Job::cue`](crate::Job::cue). `target/`, `.git` and `Cargo.lock` are left out.
    pub fn push(&mut self, task: &Task, cue: &str, before: &Files, after: &Files, reply: &Reply) {
        let kept = after.iter().filter(|(path, _)| is_recorded(path));
        self.steps.push(Step {
            level: task.level,
            stage: task.stage,
            cue: cue.to_owned(),
            before: digest(before),
            reply: reply.clone(),
            after: kept.map(|(path, bytes)| (path.clone(), bytes.clone())).collect(),
        });
    }

    /// Reads what [`Tape::to_bytes`] wrote. `name` is the file's name, for errors.
    pub fn parse(name: &str, bytes: &[u8]) -> Result<Self> {
        let mut tape = Self::default();
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..).peekable();
        while let Some((line, number)) = lines.next() {
            let mut diff = Vec::new();
            while let Some((line, _)) = lines.next_if(|(line, _)| b" +-@\\\n".contains(&line[0])) {
                diff.extend_from_slice(line);
            }
            tape.read_entry(String::from_utf8_lossy(line).trim_end(), &diff).map_err(|why| {
                Error::usage(format!("the tape is damaged: {why}"))
                    .at(name, number)
                    .hint("restore the file, or record the run again")
            })?;
        }
        Ok(tape)
    }

    /// The tape as a file. It is text wherever the crate's files are.
    pub fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut previous = &Files::new();
        for step in &self.steps {
            bytes.extend(entry("step", step));
            for path in previous.keys().filter(|path| !step.after.contains_key(*path)) {
                bytes.extend(entry("gone", path));
            }
            for (path, new) in &step.after {
                let old = previous.get(path);
                if old != Some(new) {
                    bytes.extend(entry("file", path));
                    bytes.extend(hunks(old.map_or(&[], Vec::as_slice), new));
                }
            }
            previous = &step.after;
        }
        bytes
    }

    fn read_entry(&mut self, line: &str, diff: &[u8]) -> Result<(), Box<dyn std::error::Error>> {
        let (word, json) = line.split_once(' ').unwrap_or((line, ""));
        if word == "step" {
            let after = self.steps.last().map(|step| step.after.clone()).unwrap_or_default();
            self.steps.push(Step { after, ..serde_json::from_str(json)? });
            return Ok(());
        }
        let step = self.steps.last_mut().filter(|_| matches!(word, "file" | "gone"));
        let files = &mut step.ok_or("expected a step, or a file after one")?.after;
        let path = serde_json::from_str::<InsidePath>(json)?.as_str().to_owned();
        if !is_recorded(&path) {
            return Err(format!("a tape cannot hold `{path}`").into());
        }
        let old = files.remove(&path).unwrap_or_default();
        if word == "file" {
            files.insert(path, diffy::apply_bytes(&old, &diffy::Patch::from_bytes(diff)?)?);
        }
        Ok(())
    }
}

/// Whether a file is the agent's work, and not something that tools make.
pub(crate) fn is_recorded(path: &str) -> bool {
    !path.is_empty()
        && !["target", ".git", "Cargo.lock"].iter().any(|it| Path::new(path).starts_with(it))
}

pub(crate) fn digest(files: &Files) -> Digest {
    let recorded = files.iter().filter(|(path, _)| is_recorded(path));
    Digest::of_all(recorded.flat_map(|(path, bytes)| [path.as_bytes(), bytes]))
}

fn entry(word: &str, value: &impl Serialize) -> Vec<u8> {
    format!("{word} {}\n", serde_json::json!(value)).into_bytes()
}

/// A unified diff without its two lines of file names.
fn hunks(old: &[u8], new: &[u8]) -> Vec<u8> {
    let patch =
        diffy::DiffOptions::new().set_context_len(1).create_patch_bytes(old, new).to_bytes();
    patch.splitn(3, |&byte| byte == b'\n').nth(2).unwrap_or_default().to_vec()
}
