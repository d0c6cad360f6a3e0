//! Cutting each level's C, and proving that it builds and passes its cases.

use std::ops::ControlFlow;
use std::time::Instant;

use ferry_ladder::{Changes, Trial, stopped_at};
use ferry_model::case::Outcome;
use ferry_model::event::{Event, Reduction};
use ferry_model::{Digest, Error, Files, LevelId, Result, text};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::{Binary, RecordedCase, compare};

use super::{Planned, Shrunk, drift};
use crate::Lab;

/// A trial stops at this many failing cases, since a bad cut can make each of them hang.
const MAX_FAILURES: usize = 20;

impl Lab<'_> {
    /// Gives every level its C. A level whose inputs have not changed is left as it is.
    pub(crate) fn reduce(&self, planned: &mut Planned) -> Result<()> {
        let before = self.reporter.state()?;
        let mut events = Vec::new();
        for (done, level) in before.levels.iter().enumerate() {
            self.reporter.progress(format!("reducing {}", level.id), done, before.levels.len());
            let reduction = self.reduction(planned, level.id)?;
            let known =
                |old: &Reduction| (&old.key, &old.spec) == (&reduction.key, &reduction.spec);
            if level.reduction.as_ref().is_some_and(known) {
                continue;
            }
            events.push(Event::Reduced { level: level.id, reduction });
            // A level that has Rust must hear of a change in the C before its old C is forgotten.
            if before.levels.iter().all(|level| level.work.is_none()) {
                events.drain(..).try_for_each(|event| self.reporter.append(event).map(drop))?;
            }
        }
        let comments = drift::comments(&self.project.repo, &before, &events)?;
        comments
            .into_iter()
            .chain(events)
            .try_for_each(|event| self.reporter.append(event).map(drop))
    }

    fn reduction(&self, planned: &mut Planned, level: LevelId) -> Result<Reduction> {
        let cases = self.cases(planned.index.cases_up_to(level));
        let position = |level| planned.ladder.plan().position(level).ok();
        let shrunk = planned.shrunk.iter().filter(|(at, _)| position(*at) <= position(level));
        let shrunk: Vec<&Shrunk> = shrunk.map(|(_, shrunk)| shrunk).collect();
        let copies: Vec<Digest> = shrunk.iter().map(|it| Digest::of_value(&it.case)).collect();
        let build = Digest::of_value(&self.config.program);
        let inputs = [&planned.ladder.key(level)?, &build].map(Digest::clone);
        let key = Digest::of_all(
            inputs.iter().chain(cases.iter().map(|case| &case.digest)).chain(&copies),
        );
        let spec = Digest::of_all([&key, &self.gate_settings()]);
        let state = self.project.state()?;
        let known = state.level(level)?.reduction.clone().filter(|known| known.key == key);
        if let Some(known) = known.or(self.project.journal.cached(&key)?) {
            return Ok(Reduction { spec, seconds: 0.0, ..known });
        }

        let started = Instant::now();
        let reduced =
            planned.ladder.reduce(level, |changes| self.trial(changes, &cases, &shrunk))?;
        if !reduced.backed_off.is_empty() {
            let places = text::list(&reduced.backed_off, 5);
            let warning =
                Error::usage(format!("{level} keeps code that it fails without: {places}"));
            self.reporter.observer.warning(&warning.hint("the level is sound, only larger"));
        }
        let c = self.project.repo.write(&sources(planned, &reduced.changes))?;
        let below = state.below(level).map(|below| format!("c/{}", below.id)).unwrap_or_default();
        self.project.repo.commit(
            &format!("c/{level}"),
            &below,
            &c,
            &format!("Reduce to {level}"),
        )?;
        let seconds = started.elapsed().as_secs_f64();
        let reduction =
            Reduction { c, c_lines: reduced.c_lines, key, spec, seconds, simplified: None };
        self.project.journal.cache(&reduction.key, &reduction)?;
        Ok(reduction)
    }

    fn trial(
        &self,
        changes: &Changes,
        cases: &[&RecordedCase],
        shrunk: &[&Shrunk],
    ) -> Result<Trial> {
        let (program, source) = (&self.config.program, self.recording.source());
        let binary = match c::build(&self.sandbox, program, &source, changes, Flavor::Quick)? {
            Ok(build) => build.binary,
            Err(failure) if failure.transient => return Err(failure.error),
            Err(failure) => return Ok(Trial::BuildFailed(failure.log)),
        };
        let mut failed = self.failures(&binary, cases)?;
        // A few failures at no stub may come from a busy machine, and are no reason to undo a cut.
        if failed.len() < MAX_FAILURES && failed.iter().all(|(_, it)| stopped_at(it).is_none()) {
            let suspects: Vec<_> = failed.iter().map(|(case, _)| *case).collect();
            failed = self.failures(&binary, &suspects)?;
        }
        let mut failed: Vec<_> =
            failed.into_iter().map(|(it, outcome)| (it.case.name.clone(), outcome)).collect();
        for Shrunk { case, expected, .. } in shrunk {
            let outcome = self.runner.run(&binary, case)?.outcome;
            if compare(case, expected, &outcome).is_some() {
                failed.push((case.name.clone(), outcome));
            }
        }
        Ok(if failed.is_empty() { Trial::Passed } else { Trial::CasesFailed(failed) })
    }

    /// The first few cases that `binary` fails, each with what it did.
    fn failures<'c>(
        &self,
        binary: &Binary,
        cases: &[&'c RecordedCase],
    ) -> Result<Vec<(&'c RecordedCase, Outcome)>> {
        let (mut failed, mut error) = (Vec::new(), None);
        let inputs: Vec<_> = cases.iter().map(|recorded| &recorded.case).collect();
        self.runner.run_all(binary, &inputs, |index, run| {
            match self.recording.expected(cases[index]) {
                Ok(expected) if compare(inputs[index], &expected, &run.outcome).is_none() => {}
                Ok(_) => failed.push((cases[index], run.outcome)),
                Err(unreadable) => error = Some(unreadable),
            }
            let is_enough = failed.len() >= MAX_FAILURES || error.is_some();
            if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        })?;
        error.map_or(Ok(failed), Err)
    }
}

/// The C that people write, with `changes` made.
fn sources(planned: &Planned, changes: &Changes) -> Files {
    let written = planned.survey.sources.iter().filter(|source| !source.facts.generated);
    let mut files: Files =
        written.map(|source| (source.facts.path.clone(), source.text.clone())).collect();
    for (path, bytes) in changes {
        match bytes {
            Some(bytes) => files.insert(path.clone(), bytes.clone()),
            None => files.remove(path),
        };
    }
    files
}
