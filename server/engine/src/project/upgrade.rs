//! Bringing an earlier journal up to date. Format 1 kept some state in side files and in its cache.
//! Formats 2 and 3 only lack some kinds of event.

use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ferry_model::case::KeptCase;
use ferry_model::event::{Basis, Ending, Event, Imported};
use ferry_model::{Context, Error, Result};
use ferry_oracle::Dependencies;

use super::layout::Turn;
use super::{Project, basis};

/// Upgrades the journal, unless a run of the earlier Ferry is still using it.
pub(super) fn if_needed(project: &Project) -> Result<()> {
    let Project { journal, paths, .. } = project;
    if !journal.needs_upgrade()? {
        return Ok(());
    }
    let _one_upgrader = paths.wait_for(Turn::Upgrade)?;
    if !journal.needs_upgrade()? || project.is_running() {
        return Ok(());
    }
    let format = journal.format()?;
    tracing::info!("upgrading the journal from format {format}");
    if format == 1 { from_format_1(project) } else { journal.raise_format() }
}

/// Refuses to go on while a run of an earlier Ferry is using the journal, since that run would take
/// a new kind of event for damage.
pub(crate) fn ensure_done(project: &Project) -> Result<()> {
    if_needed(project)?;
    if project.journal.needs_upgrade()? {
        let error = Error::refused("a run of an earlier Ferry is going on, and cannot do that");
        return Err(error.hint("end it with `ferry stop`, and try again"));
    }
    Ok(())
}

fn from_format_1(project: &Project) -> Result<()> {
    let Project { journal, paths, .. } = project;
    let store = |path: &Path| read(path)?.map(|text| journal.put_text(&text)).transpose();
    let kept = kept_cases(project)?;
    journal.upgrade(Imported {
        basis: basis_if_current(project, &kept)?,
        kept,
        corpus: store(&paths.format_1_corpus())?,
        // The only whole numbers in that cache are the ids of the tasks that its keys asked for.
        requests: journal.all_cached()?,
        checkpoint: store(&paths.format_1_checkpoint())?,
    })?;
    for imported in [paths.format_1_corpus(), paths.format_1_checkpoint()] {
        // Nothing reads them any more, so one that stays behind does no harm.
        let _ = fs::remove_file(imported);
    }
    Ok(())
}

fn kept_cases(project: &Project) -> Result<Vec<KeptCase>> {
    let mut kept: Vec<KeptCase> = Vec::new();
    for folder in fs::read_dir(project.paths.kept_cases()).into_iter().flatten().flatten() {
        let record = folder.path().join("case.json");
        if let Some(json) = read(&record)? {
            let case =
                serde_json::from_str(&json).cannot(format_args!("read {}", record.display()));
            kept.push(case.map_err(|error| error.hint("remove its folder to drop the case"))?);
        }
    }
    kept.sort_by(|a, b| a.case.name.cmp(&b.case.name));
    Ok(kept)
}

/// The basis of the levels, if they were made from the last recording, the settings and `kept`.
fn basis_if_current(project: &Project, kept: &[KeptCase]) -> Result<Option<Basis>> {
    let state = project.state()?;
    let top = state.levels.last().and_then(|top| top.reduction.as_ref());
    let (Some(top), Some(record), Ok(config)) = (top, &state.record, project.config()) else {
        return Ok(None);
    };
    let entries = project.journal.entries(0)?;
    let newest_first = entries.iter().rev().map(|entry| &entry.event);
    let mut since_recording = newest_first.take_while(|it| !matches!(it, Event::Recorded { .. }));
    let has_run_since = since_recording.any(|event| match event {
        Event::RunEnded { ending } => *ending == Ending::Done,
        Event::Reduced { level, .. } => state.is_top(*level),
        Event::TaskOpened { task, .. } => task.stage.is_round(),
        _ => false,
    });
    let fuzzed = kept.iter().filter(|kept| kept.level.is_none()).map(|kept| &kept.case.name);
    if !has_run_since || top.spec != basis::spec(&top.key, &config, fuzzed) {
        return Ok(None);
    }
    let dependencies = Dependencies::of_fingerprint(record.fingerprint.clone());
    Ok(Some(Basis {
        fingerprint: record.fingerprint.clone(),
        dependencies: project.journal.put_value(&dependencies)?,
        settings: basis::gate_settings(&config),
        c: top.c.clone(),
    }))
}

fn read(path: &Path) -> Result<Option<String>> {
    match fs::read(path) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        read => {
            let bytes = read.cannot(format_args!("read {}", path.display()))?;
            Ok(Some(String::from_utf8_lossy(&bytes).into_owned()))
        }
    }
}
