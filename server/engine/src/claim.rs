//! Trying an agent's claim that a case is wrong.

use std::fmt::Write;

use ferry_model::case::Case;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::text::count;
use ferry_model::{LevelId, Result};
use ferry_oracle::{Binary, compare};

use crate::Lab;

/// How often a case that is said to be wrong is run again on the C.
const RERUNS: usize = 5;
/// How many failing cases one claim can put in doubt.
const MAX_CLAIMED: usize = 50;
/// How many lines of a sanitizer's report are evidence.
const QUOTED: usize = 8;

impl Lab<'_> {
    /// Tries the failing cases that the claim names, given or generated; if it names none, all.
    pub(crate) fn try_claim(&self, state: &State, level: LevelId) -> Result<Event> {
        self.reporter.progress("trying a claim against the C", 0, 0);
        let claim = state.work(level)?.rounds.last().map_or("", |round| round.reply.message());
        let failing = state.level(level)?.verdict().map_or(&[][..], |verdict| &verdict.failing);
        let mut names: Vec<_> = failing.iter().filter(|name| claim.contains(*name)).collect();
        if names.is_empty() {
            names = failing.iter().take(MAX_CLAIMED).collect();
        }
        let kept = self.kept_cases()?;
        let given = self.cases(names.iter().copied()).into_iter().map(|recorded| &recorded.case);
        let cases: Vec<_> =
            given.chain(kept.iter().filter(|it| names.contains(&&it.name))).collect();

        let sanitized = self.builds.sanitized(self).ok();
        let (mut upheld, mut evidence) = (Vec::new(), String::new());
        for case in &cases {
            if let Some(fault) = self.fault_of_the_c(case, sanitized)? {
                let _ = writeln!(evidence, "{}: {fault}", case.name);
                upheld.push(case.name.clone());
            }
        }
        if upheld.is_empty() {
            let sanitizers =
                if sanitized.is_some() { "found nothing" } else { "could not be built" };
            let tried = count(cases.len(), "case");
            evidence = format!(
                "The C repeated its result {RERUNS} times on {tried}, and the sanitizers {sanitizers}."
            );
        }
        Ok(Event::ClaimTried { level, upheld, evidence })
    }

    /// A case is wrong only if the C cannot repeat its own result, or breaks the language's rules.
    fn fault_of_the_c(&self, case: &Case, sanitized: Option<&Binary>) -> Result<Option<String>> {
        let (plain, recorded) = (self.recording.binary()?, self.recording.case(&case.name));
        // A generated case's time is short, and running out of it would prove nothing.
        let case = &if recorded.is_some() { case.clone() } else { ferry_fuzz::patient(case) };
        let expected = match recorded {
            Some(recorded) => self.recording.expected(recorded)?,
            None => self.runner.run(&plain, case)?.outcome,
        };
        for _ in 0..RERUNS {
            if let Some(it) = compare(case, &expected, &self.runner.run(&plain, case)?.outcome) {
                return Ok(Some(format!("the result varies: {}", it.summary)));
            }
        }
        let run = sanitized.map(|binary| self.runner.run(binary, case)).transpose()?;
        let head = |report: String| report.lines().take(QUOTED).collect::<Vec<_>>().join("\n");
        Ok(run.and_then(|run| run.sanitizer).map(head))
    }
}
