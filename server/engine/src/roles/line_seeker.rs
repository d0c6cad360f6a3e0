//! The adversary, asked for an input that runs one line of the Rust.

use std::fmt::Write;
use std::ops::RangeInclusive;
use std::path::Path;

use ferry_agents::{EXTERNAL, Request, Response};
use ferry_model::config::decode;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::task::{Stage, Task};
use ferry_model::text::count;
use ferry_model::{Digest, Files, LevelId, Result};
use ferry_store::folder;
use serde_json::json;

use super::inputs::{Input, MAX_INPUTS};
use super::materials;
use crate::checks::{self, Candidate};
use crate::gates::pursuit::{Pursuit, Witness};
use crate::gates::requirements::Requirements;
use crate::session::Session;
use crate::tasks::workdir::Workdir;
use crate::tasks::{Brief, Interrupt, Prompt, Role, Rounds, TaskLoop};

/// How many lines of a function a prompt shows on either side of the place that matters.
const REACH_OF_EXCERPT: u32 = 150;

pub(crate) struct LineSeeker<'a> {
    pub session: &'a Session<'a>,
    pub pursuit: &'a Pursuit<'a>,
    pub candidate: &'a Candidate,
    pub files: &'a Files,
    pub requirements: &'a Requirements<'a>,
    /// The command of a case that comes near the line, or else of any case.
    pub example: Option<&'a str>,
}

impl LineSeeker<'_> {
    /// Asks `agents` in turn until an input runs the line. The tasks name `level`.
    pub(crate) fn ask(
        &self,
        level: LevelId,
        agents: &[String],
    ) -> Result<Option<Witness>, Interrupt> {
        let Session { events, config, sandbox, recording, project, .. } = self.session;
        let tree = project.repo.write(self.files)?;
        let line = self.pursuit.line.to_string();
        let key =
            |round| Digest::of_value(&(&line, &tree, level, &recording.summary.fingerprint, round));
        let work = Rounds { key: &key, level, stage: Stage::Probe, agents, files: self.files };
        let tasks = TaskLoop::new(events, config, sandbox);
        Ok(tasks
            .until_sound(self, &work, |written| self.try_inputs(written))?
            .outcome
            .ok()
            .flatten())
    }

    /// An agent that writes no input has given up, and is not asked again.
    fn try_inputs(&self, written: &Files) -> Result<Result<Option<Witness>, Vec<Finding>>> {
        let program = &self.session.config.program;
        let inputs = Input::all(program, written).map(|input| (input.name, input.case(program)));
        let (names, cases): (Vec<_>, Vec<_>) = inputs.unzip();
        let witness = self.pursuit.find_among(&cases)?;
        if witness.is_some() || cases.is_empty() {
            return Ok(Ok(witness));
        }
        let mut problems = Vec::new();
        for (name, case) in names.iter().zip(&cases) {
            let reason = self.pursuit.why_unfit(case);
            problems.extend(reason.map(|it| format!("inputs/{name} runs the line, but {it}")));
        }
        if problems.is_empty() {
            problems.push(format!("of {}, none runs the line", count(cases.len(), "input")));
        }
        Ok(Err(problems.into_iter().map(|problem| Finding::new("inputs", problem)).collect()))
    }

    /// The C function that the line's function ports, as it is in the whole program.
    fn original(&self) -> Result<Option<String>> {
        let Some((file, name)) = &self.pursuit.line.original else { return Ok(None) };
        let sources = self.session.recording.summary.sources.iter();
        let mut functions = sources.filter(|it| it.path == *file).flat_map(|it| &it.functions);
        let Some(function) = functions.find(|function| function.name == *name) else {
            return Ok(None);
        };
        let last = function.last_line.min(function.first_line + 2 * REACH_OF_EXCERPT);
        let text = self.session.oracle().written_c()?.remove(file);
        Ok(text.map(|text| excerpt(&text, &(function.first_line..=last), None)))
    }
}

impl Role for LineSeeker<'_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let line = self.pursuit.line;
        let first = line.number.saturating_sub(REACH_OF_EXCERPT).max(*line.around.start());
        let last = (line.number + REACH_OF_EXCERPT).min(*line.around.end());
        let text = self.files.get(&line.file).map_or(&[][..], Vec::as_slice);
        let problems: Vec<_> = brief.findings.iter().map(|finding| &finding.message).collect();
        let values = json!({
            "line": line.to_string(),
            "function": line.function,
            "rust": excerpt(text, &(first..=last), Some(line.number)),
            "c": self.original()?,
            "c_file": line.original.as_ref().map(|(file, _)| file),
            "is_reduced": self.requirements.is_reduced,
            "example": self.example,
            "problems": problems,
            // The `ferry check` of an agent outside the sandbox does not come to this role.
            "can_check": brief.task.agent != EXTERNAL,
            "most": MAX_INPUTS,
        });
        Ok(Prompt { template: "reach.md".to_owned(), values })
    }

    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out(self.session, state, task, workdir)
    }

    fn check(&self, _: &Task, dir: &Path, request: Request) -> Result<Response> {
        if let Request::Try { .. } = request {
            return checks::serve(self.session, self.candidate, request);
        }
        let (text, ok) = match self.try_inputs(&folder::read(dir)?)? {
            Ok(Some(_)) => ("ok: an input runs the line".to_owned(), true),
            Ok(None) => ("there is no file inputs/NAME/args".to_owned(), false),
            Err(findings) => {
                (findings.iter().map(|it| format!("{}\n", it.message)).collect(), false)
            }
        };
        Ok(Response { text, ok })
    }
}

/// Some lines of a text with their numbers, and an arrow at the `marked` one.
fn excerpt(text: &[u8], lines: &RangeInclusive<u32>, marked: Option<u32>) -> String {
    let mut excerpt = String::new();
    for (line, number) in decode(text).lines().zip(1..).filter(|(_, it)| lines.contains(it)) {
        let arrow = if marked == Some(number) { "=>" } else { "" };
        let _ = writeln!(excerpt, "{arrow:2}{number:5}  {line}");
    }
    excerpt
}
