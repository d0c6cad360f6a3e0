//! The handlers of the optional `ferry/…` requests, for editors that draw views of their own.

use ferry_engine::log;
use ferry_engine::view::{Activity, Place};
use ferry_model::Result;

use crate::ext::{self, DocumentParams, LevelParams, NoParams, ProjectParams};
use crate::from_proto;
use crate::migration::RunState;
use crate::requests::AnnotatedDocument;
use crate::session::Session;
use crate::to_ext;

/// How many lines of activity, or events, a request gets.
const RECENT: usize = 200;

pub(crate) fn status(session: &Session, _: NoParams) -> Result<Vec<ext::ProjectStatus>> {
    let mut statuses = Vec::new();
    for migration in session.discover().migrations {
        let snapshot = migration.refresh()?;
        let run = migration.run_state(&RunState::default())?;
        statuses.push(to_ext::status(&session.documents, &migration, &snapshot, run));
    }
    Ok(statuses)
}

pub(crate) fn proposal(session: &Session, params: LevelParams) -> Result<ext::Proposal> {
    let migration = session.migration(params.root.as_deref())?;
    let snapshot = migration.refresh()?;
    let level = snapshot.state.head(params.level);
    let proposal = snapshot.proposal(level)?;
    if !migration.path(&Place::Summary(level)).exists() {
        migration.viewer.write_summaries(&snapshot)?;
    }
    Ok(to_ext::proposal(&session.documents, &migration, &snapshot, proposal))
}

/// Editors ask this of any file, so one that is in no project has no hunks and is no error.
pub(crate) fn hunks(session: &Session, params: DocumentParams) -> Result<Vec<ext::PlacedHunk>> {
    if let Some(path) = from_proto::path(&params.uri)
        && let Ok((migration, place)) = session.locate(&path)
        && let Some(text) = session.documents.current_text(&path)
        && let Ok(snapshot) = migration.refresh()
    {
        return Ok(to_ext::placed_hunks(&migration, &snapshot, &place, &text));
    }
    Ok(Vec::new())
}

/// Editors ask this of any file too.
pub(crate) fn counterparts(
    session: &Session,
    params: DocumentParams,
) -> Result<Vec<ext::Counterpart>> {
    let annotated = from_proto::path(&params.uri).and_then(|path| {
        let document = session.documents.get(&path);
        AnnotatedDocument::new(session, path, document)
    });
    Ok(annotated.map(|annotated| annotated.counterparts()).unwrap_or_default())
}

pub(crate) fn coverage(session: &Session, params: ProjectParams) -> Result<Vec<ext::Coverage>> {
    let migration = session.migration(params.root.as_deref())?;
    let snapshot = migration.refresh()?;
    Ok(snapshot.crates.iter().filter_map(|it| to_ext::coverage(&migration, it)).collect())
}

pub(crate) fn cases(session: &Session, params: ProjectParams) -> Result<Vec<ext::Case>> {
    let migration = session.migration(params.root.as_deref())?;
    let snapshot = migration.refresh()?;
    Ok(snapshot.cases.iter().map(|case| to_ext::case(&migration, case)).collect())
}

pub(crate) fn activity(session: &Session, params: ProjectParams) -> Result<Option<ext::Activity>> {
    let migration = session.migration(params.root.as_deref())?;
    let latest = Activity::latest(migration.project(), RECENT)?;
    Ok(latest.map(|activity| to_ext::activity(&migration, activity)))
}

pub(crate) fn events(session: &Session, params: ProjectParams) -> Result<Vec<ext::Event>> {
    let migration = session.migration(params.root.as_deref())?;
    let project = migration.project();
    let after = project.state()?.seq.saturating_sub(RECENT as u64);
    let events = project.journal.entries(after)?.into_iter().map(|entry| ext::Event {
        seq: entry.seq,
        time: entry.time,
        text: log::describe(&entry.event),
    });
    Ok(events.collect())
}

pub(crate) fn agents(session: &Session, params: ProjectParams) -> Result<ext::Agents> {
    let migration = session.migration(params.root.as_deref())?;
    let project = migration.project();
    let named = project.has_translator(&session.settings().run_options())?;
    Ok(ext::Agents { named, usable: project.usable_agents()? })
}
