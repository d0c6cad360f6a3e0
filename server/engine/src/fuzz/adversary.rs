//! The adversary: an agent that proposes inputs for the C that nothing reaches.
//!
//! Nothing that it says counts. Its inputs are run, and only those that add coverage or diverge
//! are kept.

use std::fmt::Write;

use ferry_fuzz::{Findings, Search};
use ferry_model::config::decode;
use ferry_model::coverage::Coverage;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::task::Task;
use ferry_model::text::count;
use ferry_model::{Files, Result};
use serde_json::json;

use super::gate::{MAX_SHOWN, TIMEOUT};
use super::input::{Input, MAX_INPUTS};
use super::{Trial, without};
use crate::Lab;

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
        self.dispatcher().render("adversary.md", task, values)
    }

    /// Has the adversary do the open task, runs its inputs, and judges the level again.
    pub(crate) fn probe(&self, task: &Task) -> Result<()> {
        let Some((_, written)) = self.dispatcher().attend(task, &mut || Ok(()))? else {
            return Ok(());
        };
        let (state, level) = (self.project.state()?, task.level);
        let program = &self.config.program;
        let inputs: Vec<_> = Input::all(program, &written).map(|it| it.case(program)).collect();
        let standard = self.standard(&state, Some(level))?;
        // The crate that is judged is the level's, whatever the adversary did to its copy.
        let files = self.project.repo.read(&state.work(level)?.tree)?;
        let Some(rust) = self.build(&files, &standard.policy)?.binary else { return Ok(()) };
        let trial = Trial::new(self, &state, &standard, &rust)?;
        let given = self.seeds(&standard.cases, TIMEOUT);
        let mutator = trial.mutator(&given);
        let mut search =
            Search::new(trial.judge(), &mutator, &given, 0, Findings::apart(MAX_SHOWN))?;
        search.offer(&self.corpus())?;
        let known = search.kept().len();
        let (compared_before, diverged_before) =
            (search.findings.compared(), search.findings.diverged);
        search.offer(&inputs)?;
        let new = &search.kept()[known..];
        self.grow_corpus(new)?;
        let what = format!(
            "of the adversary's {}, {} could be compared, {} added coverage and {} diverged",
            count(inputs.len(), "input"),
            search.findings.compared() - compared_before,
            new.len(),
            search.findings.diverged - diverged_before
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
