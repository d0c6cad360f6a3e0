//! The adversary: an agent that proposes inputs for the C that nothing reaches.
//!
//! Nothing that it says counts. Its inputs are run, and only those that add coverage or diverge
//! are kept.

use std::collections::BTreeMap;
use std::fmt::Write;

use ferry_fuzz::{Findings, MAX_BYTES, Search};
use ferry_model::case::{Bytes, Case};
use ferry_model::config::{Program, decode};
use ferry_model::coverage::Coverage;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::task::Task;
use ferry_model::text::count;
use ferry_model::{Files, Result};
use ferry_oracle::cases;
use serde_json::json;

use super::gate::{MAX_SHOWN, TIMEOUT};
use super::{Trial, without};
use crate::Lab;

/// The folder of the crate in which the adversary writes, a folder for each input.
const INPUTS: &str = "inputs/";

/// How many inputs of one task are run.
const MAX_INPUTS: usize = 200;

/// How many unreached lines a prompt lists.
const MAX_LISTED: usize = 300;

impl Lab<'_> {
    /// The prompt for an adversary: the level's own lines that no case and no corpus runs.
    pub(crate) fn probe_prompt(&self, state: &State, task: &Task) -> Result<String> {
        let mut reached = self.builds.all_lines(self, &self.corpus())?;
        reached.merge(&self.recording.summary.coverage);
        let unreached = without(&self.lines_of(task.level), &reached);
        let standard = self.standard(state, Some(task.level))?;
        let values = json!({
            "level": { "id": task.level, "name": state.level(task.level)?.name },
            "unreached": listing(&unreached, &self.c_sources(None, state)?),
            "unlisted": unreached.len().saturating_sub(MAX_LISTED),
            "example": standard.cases.last().map(|recorded| &recorded.case.command),
            "most": MAX_INPUTS,
        });
        self.render("adversary.md", task, values)
    }

    /// Has the adversary do the open task, runs its inputs, and judges the level again.
    pub(crate) fn probe(&self, task: &Task) -> Result<()> {
        let Some((_, written)) = self.dispatcher().attend(task, &mut || Ok(()))? else {
            return Ok(());
        };
        let (state, level) = (self.project.state()?, task.level);
        let inputs = inputs(&self.config.program, &written);
        let standard = self.standard(&state, Some(level))?;
        // The crate that is judged is the level's, whatever the adversary did to its copy.
        let files = self.project.repo.read(&state.work(level)?.tree)?;
        let Some(rust) = self.build(&files, &standard.policy)?.binary else { return Ok(()) };
        let trial = Trial::new(self, &state, &standard, &rust)?;
        let given = self.seeds(&standard.cases, TIMEOUT);
        let mutator = trial.mutator(&given);
        let mut search = Search::new(trial.judge(), &mutator, &given, 0, Findings::new(MAX_SHOWN))?;
        search.offer(&self.corpus())?;
        let known = search.kept().len();
        search.offer(&inputs)?;
        let new = &search.kept()[known..];
        self.grow_corpus(new)?;
        let what = format!(
            "of the adversary's {}, {} added coverage and {} diverged",
            count(inputs.len(), "input"),
            new.len(),
            search.findings.diverged
        );
        for (mut found, _) in search.findings.divergences {
            self.keep(&mut found, Some(level), None)?;
        }
        for bug in &search.findings.bugs_in_c {
            self.keep_bug(&bug.case, &bug.report)?;
        }
        self.reporter.append(Event::Settled { level, what })?;
        self.reporter.append(Event::Judged { level, verdict: self.judge(&state, level)? }).map(drop)
    }
}

/// The inputs in an adversary's folder. One whose `args` are missing or half-quoted is left out.
fn inputs(program: &Program, written: &Files) -> Vec<Case> {
    let mut folders = BTreeMap::<&str, BTreeMap<String, Bytes>>::new();
    for (path, bytes) in written.iter().filter(|(_, bytes)| bytes.len() <= MAX_BYTES) {
        if let Some((name, file)) = path.strip_prefix(INPUTS).and_then(|rest| rest.split_once('/'))
        {
            folders.entry(name).or_default().insert(file.to_owned(), Bytes(bytes.clone()));
        }
    }
    let case = |mut files: BTreeMap<String, Bytes>| {
        let args = shlex::split(&decode(&files.remove("args")?.0).replace(['\r', '\0'], ""))?;
        let stdin = files.remove("stdin").unwrap_or_default();
        // Only plain names, and not the program's own, so that no file displaces part of the project.
        let top = program.binary.as_str().split('/').next();
        files.retain(|name, _| !name.contains('/') && Some(name.as_str()) != top);
        let file = args.iter().find(|arg| files.contains_key(*arg)).cloned().unwrap_or_default();
        Some(Case { file, stdin, files, timeout: TIMEOUT, ..cases::ad_hoc(program, "", &args) })
    };
    folders.into_values().filter_map(case).take(MAX_INPUTS).collect()
}

/// Each line as `path:line: text`.
fn listing(lines: &Coverage, sources: &Files) -> String {
    let (mut listing, mut left) = (String::new(), MAX_LISTED);
    for (path, numbers) in &lines.0 {
        let text = decode(sources.get(path).map_or(&[], Vec::as_slice));
        let wanted = text.lines().zip(1..).filter(|(_, number)| numbers.contains(number));
        for (line, number) in wanted.take(left) {
            let _ = writeln!(listing, "{path}:{number}: {}", line.trim());
            left -= 1;
        }
    }
    listing
}
