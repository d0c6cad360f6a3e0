//! Cutting each level's C, and proving that it builds and passes its cases.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::Instant;

use ferry_ladder::{Changes, Survey, Trial, stopped_at};
use ferry_model::case::Outcome;
use ferry_model::event::{Basis, Event, Reduction, Rung};
use ferry_model::state::State;
use ferry_model::{Digest, Error, Files, LevelId, Result, text};
use ferry_oracle::c::Flavor;
use ferry_oracle::{Artifacts, RecordedCase, compare};

use super::{Planned, Shrunk, drift};
use crate::programs::Oracle;
use crate::project::basis;
use crate::project::layout::RunLock;
use crate::project::observe::Observer;
use crate::session::Session;

/// A trial stops at this many failing cases, since a bad cut can make each of them hang.
const MAX_FAILURES: usize = 20;

/// Gives every level its C and its spec. A level whose inputs have not changed is left as it is.
pub(crate) fn reduce(session: &Session<'_>, _: &RunLock, mut planned: Planned) -> Result<()> {
    let Session { project, events, .. } = session;
    let before = events.state()?;
    // A level that has Rust must hear of a change in the C before its old C is forgotten.
    let has_rust = before.levels.iter().any(|level| level.work.is_some());
    let mut held_back = BTreeMap::new();
    for (done, level) in before.levels.iter().enumerate() {
        events.part_of_step(&format!("reducing {}", level.id), done, before.levels.len());
        let reduction = reduction(session, &before, &mut planned, level.id)?;
        let is_same = |old: &Reduction| old.key == reduction.key && old.spec == reduction.spec;
        if level.reduction.as_ref().is_some_and(is_same) {
            continue;
        }
        if has_rust {
            held_back.insert(level.id, reduction);
        } else {
            events.append(Event::Reduced { level: level.id, reduction })?;
        }
    }
    let unreached = session.oracle().unreached_lines();
    for event in drift::events(&project.repo, &before, &held_back, &unreached)? {
        events.append(event)?;
    }
    for level in &before.levels {
        if let Some(reduction) = held_back.remove(&level.id) {
            events.append(Event::Reduced { level: level.id, reduction })?;
        }
    }
    journal_basis(session)
}

/// Notes what the levels were made from, so that any process can tell when that has changed.
pub(crate) fn journal_basis(session: &Session<'_>) -> Result<()> {
    let Session { project, events, recording, config, .. } = session;
    let state = events.state()?;
    let Some(top) = state.levels.last().and_then(|top| top.reduction.as_ref()) else {
        return Ok(());
    };
    let scripts = project.repo.write(&session.oracle().build_scripts())?;
    if state.scripts_of(&top.c) != Some(&scripts) {
        events.append(Event::ScriptsKept { c: top.c.clone(), scripts })?;
    }
    let basis = Basis {
        fingerprint: recording.summary.fingerprint.clone(),
        dependencies: project.journal.put_value(recording.dependencies())?,
        settings: basis::gate_settings(config),
        c: top.c.clone(),
    };
    if state.basis.as_ref() != Some(&basis) {
        let is_same_c = state.basis.as_ref().is_some_and(|old| old.c == basis.c);
        for event in super::waivers::events(session.oracle(), &state, is_same_c)? {
            events.append(event)?;
        }
        events.append(Event::Prepared { basis })?;
    }
    Ok(())
}

/// All that a level's C and its proof depend on. Journals store this key, so a change to how it is
/// made has every level reduced again.
pub(super) fn key(session: &Session<'_>, planned: &Planned, level: LevelId) -> Result<Digest> {
    let cases = session.oracle().cases(planned.index.cases_up_to(level));
    let shrunk = shrunk_up_to(&planned.shrunk, &planned.rungs, level);
    let mut parts = vec![planned.ladder.key(level)?, Digest::of_value(&session.config.program)];
    parts.extend(cases.iter().map(|case| case.digest.clone()));
    parts.extend(shrunk.iter().map(|shrunk| Digest::of_value(&shrunk.case)));
    Ok(Digest::of_all(parts))
}

fn shrunk_up_to<'a>(
    shrunk: &'a [(LevelId, Shrunk)],
    rungs: &[Rung],
    level: LevelId,
) -> Vec<&'a Shrunk> {
    let position = |id: LevelId| rungs.iter().position(|rung| rung.id == id);
    let held = shrunk.iter().filter(|(at, _)| position(*at) <= position(level));
    held.map(|(_, shrunk)| shrunk).collect()
}

fn reduction(
    session: &Session<'_>,
    state: &State,
    planned: &mut Planned,
    level: LevelId,
) -> Result<Reduction> {
    let Session { project, config, events, .. } = session;
    let oracle = session.oracle();
    let cases = oracle.cases(planned.index.cases_up_to(level));
    let shrunk = shrunk_up_to(&planned.shrunk, &planned.rungs, level);
    let key = key(session, planned, level)?;
    let fuzzed = state.kept.iter().filter(|(_, kept)| kept.level.is_none()).map(|(name, _)| name);
    let spec = basis::spec(&key, config, fuzzed);
    let current = state.level(level)?.reduction.clone().filter(|current| current.key == key);
    if let Some(known) = current.or(project.journal.cached(&key)?) {
        return Ok(Reduction { spec, seconds: 0.0, ..known });
    }

    tracing::info!("reducing {level}, since its C or its cases are new (key {})", key.short());
    let started = Instant::now();
    let reduced =
        planned.ladder.reduce(level, |changes| trial(oracle, changes, &cases, &shrunk))?;
    if !reduced.backed_off.is_empty() {
        let places = text::list(&reduced.backed_off, 5);
        let warning = Error::usage(format!("{level} keeps code that it fails without: {places}"));
        events.warning(&warning.hint("the level is sound, only larger"));
    }
    let c = project.repo.write(&sources(&planned.survey, &reduced.changes))?;
    let below = state.below(level).map(|below| format!("c/{}", below.id)).unwrap_or_default();
    project.repo.commit(&format!("c/{level}"), &below, &c, &format!("Reduce to {level}"))?;
    let seconds = started.elapsed().as_secs_f64();
    let reduction = Reduction { c, c_lines: reduced.c_lines, key, spec, seconds, simplified: None };
    project.journal.cache(&reduction.key, &reduction)?;
    Ok(reduction)
}

fn trial(
    oracle: Oracle<'_>,
    changes: &Changes,
    cases: &[&RecordedCase],
    shrunk: &[&Shrunk],
) -> Result<Trial> {
    let program = match oracle.build_c(changes, Flavor::Quick)? {
        Ok(program) => program,
        Err(failure) if failure.transient => return Err(failure.error),
        Err(failure) => {
            tracing::debug!("these cuts do not build: {}", text::tail(&failure.log, 10));
            return Ok(Trial::BuildFailed(failure.log));
        }
    };
    let mut failed = failures(oracle, &program, cases)?;
    // A few failures at no stub may come from a busy machine, and are no reason to undo a cut.
    if failed.len() < MAX_FAILURES && failed.iter().all(|(_, it)| stopped_at(it).is_none()) {
        let suspects: Vec<_> = failed.iter().map(|(case, _)| *case).collect();
        failed = failures(oracle, &program, &suspects)?;
    }
    let mut failed: Vec<_> =
        failed.into_iter().map(|(it, outcome)| (it.case.name.clone(), outcome)).collect();
    for Shrunk { case, expected, .. } in shrunk {
        let outcome = oracle.outcome(&program, case)?;
        if compare(case, expected, &outcome).is_some() {
            failed.push((case.name.clone(), outcome));
        }
    }
    Ok(if failed.is_empty() { Trial::Passed } else { Trial::CasesFailed(failed) })
}

/// The first few cases that `program` fails, each with what it did.
fn failures<'c>(
    oracle: Oracle<'_>,
    program: &Artifacts,
    cases: &[&'c RecordedCase],
) -> Result<Vec<(&'c RecordedCase, Outcome)>> {
    let mut failed = Vec::new();
    let mut error = None;
    let inputs: Vec<_> = cases.iter().map(|recorded| &recorded.case).collect();
    oracle.runner.run_all(program, &inputs, |index, run| {
        match oracle.recording.expected(cases[index]) {
            Ok(expected) if compare(inputs[index], &expected, &run.outcome).is_none() => {}
            Ok(_) => failed.push((cases[index], run.outcome)),
            Err(unreadable) => error = Some(unreadable),
        }
        let is_enough = failed.len() >= MAX_FAILURES || error.is_some();
        if is_enough { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    error.map_or(Ok(failed), Err)
}

/// The C that people write, with `changes` made.
fn sources(survey: &Survey, changes: &Changes) -> Files {
    let written = survey.sources.iter().filter(|source| !source.facts.generated);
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
