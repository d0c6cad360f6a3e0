//! The optional `ferry/…` requests and notifications, for editors that draw views of their own.

use std::path::PathBuf;

use ferry_engine::check::Checked;
use ferry_engine::observe::Progress;
use ferry_engine::view::{Activity, CaseStatus, LevelCrate, Pair, Place, Snapshot, Spot};
use ferry_engine::{Language, log};
use ferry_model::escalation::Escalation;
use ferry_model::hunk::Hunk;
use ferry_model::{LevelId, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use tower_lsp::jsonrpc;
use tower_lsp::lsp_types::Url;
use tower_lsp::lsp_types::notification::Notification;

use crate::editor::Editor;
use crate::migration::Migration;
use crate::notes::level_lines;
use crate::server::Backend;
use crate::session::Session;
use crate::{document, from_proto, to_proto};

/// How many lines of activity, or events, a request gets.
const RECENT: usize = 200;

#[derive(Deserialize)]
pub(crate) struct ProjectParams {
    root: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(crate) struct LevelParams {
    root: Option<PathBuf>,
    level: LevelId,
}

#[derive(Deserialize)]
pub(crate) struct DocumentParams {
    uri: Url,
}

macro_rules! notifications {
    ($($name:ident = $method:literal),*) => {$(
        enum $name {}

        impl Notification for $name {
            type Params = Value;
            const METHOD: &'static str = $method;
        }
    )*};
}

notifications!(
    DidChangeStatus = "ferry/didChangeStatus",
    DidChangeCases = "ferry/didChangeCases",
    DidAct = "ferry/didAct",
    DidCheck = "ferry/checked"
);

impl Backend {
    pub(crate) async fn status(&self, _: Value) -> jsonrpc::Result<Value> {
        self.answer(|session| {
            let describe = |it: &Migration| {
                Ok(project(session, it, &*it.refresh()?, it.project().progress().as_ref()))
            };
            session.discover().0.iter().map(|migration| describe(migration)).collect()
        })
        .await
    }

    pub(crate) async fn proposal(&self, params: LevelParams) -> jsonrpc::Result<Value> {
        self.answer(move |session| {
            let migration = session.migration(params.root.as_deref())?;
            let snapshot = migration.refresh()?;
            let proposal = snapshot.proposal(params.level)?;
            let files = proposal.pairs().into_iter().map(|pair| {
                let hunks = snapshot.hunks(proposal).filter(|(it, _)| it.path == pair.file);
                let hunks: Vec<_> = hunks.map(|(it, kept)| hunk(it, kept)).collect();
                with(self::pair(&migration, &pair), json!({ "hunks": hunks }))
            });
            let comments = proposal.comments.iter().map(|(comment, spot)| json!({
                "author": comment.author,
                "text": comment.text,
                "file": comment.anchor.as_ref().map(|anchor| &anchor.file),
                "location": spot.as_ref().map(|spot| location(session, &migration, spot)),
            }));
            Ok(with(summary(&snapshot, proposal), json!({
                "diff": to_proto::path(&migration.path(&Place::Diff(Language::Rust, params.level))),
                "files": files.collect::<Value>(),
                "comments": comments.collect::<Value>(),
            })))
        })
        .await
    }

    pub(crate) async fn hunks(&self, params: DocumentParams) -> jsonrpc::Result<Value> {
        self.answer(move |session| {
            let placed = from_proto::path(&params.uri).and_then(|path| placed_hunks(session, path));
            Ok(placed.unwrap_or(json!([])))
        })
        .await
    }

    pub(crate) async fn cases(&self, params: ProjectParams) -> jsonrpc::Result<Value> {
        self.answer(move |session| {
            let migration = session.migration(params.root.as_deref())?;
            Ok(migration.refresh()?.cases.iter().map(|it| case(&migration, it)).collect())
        })
        .await
    }

    pub(crate) async fn activity(&self, params: ProjectParams) -> jsonrpc::Result<Value> {
        self.answer(move |session| {
            let migration = session.migration(params.root.as_deref())?;
            let latest = Activity::latest(migration.project(), RECENT)?;
            Ok(latest.map(|it| activity(&migration, &it)).into())
        })
        .await
    }

    pub(crate) async fn events(&self, params: ProjectParams) -> jsonrpc::Result<Value> {
        self.answer(move |session| {
            let migration = session.migration(params.root.as_deref())?;
            let project = migration.project();
            let entries = project.journal.entries(project.state()?.seq.saturating_sub(RECENT as u64))?;
            Ok(entries.iter().map(|it| json!({ "seq": it.seq, "time": it.time, "text": log::describe(&it.event) })).collect())
        })
        .await
    }
}

pub(crate) fn tell_status(
    session: &Session,
    migration: &Migration,
    snapshot: &Snapshot,
    progress: Option<&Progress>,
) {
    tell::<DidChangeStatus>(&session.editor, || project(session, migration, snapshot, progress));
}

pub(crate) fn tell_cases(editor: &Editor, migration: &Migration) {
    tell::<DidChangeCases>(editor, || rooted(migration, json!({})));
}

pub(crate) fn tell_activity(editor: &Editor, migration: &Migration, lines: &Activity) {
    tell::<DidAct>(editor, || activity(migration, lines));
}

pub(crate) fn tell_checked(
    editor: &Editor,
    migration: &Migration,
    job: u64,
    asked: &[String],
    checked: &Result<Checked>,
) {
    tell::<DidCheck>(editor, || {
        let (outcome, ran) = match checked {
            Ok(checked) => (json!(checked), checked.cases.as_slice()),
            Err(error) => (
                json!({ "passed": 0, "failed": 0, "findings": [], "error": to_proto::message(error) }),
                &[][..],
            ),
        };
        let (names, snapshot) = (if asked.is_empty() { ran } else { asked }, migration.refresh());
        let cases = snapshot.iter().flat_map(|it| &it.cases).filter(|it| names.contains(&it.name));
        let cases: Value = cases.map(|it| case(migration, it)).collect();
        rooted(migration, with(outcome, json!({ "job": job, "cases": cases })))
    });
}

pub(crate) fn pair(migration: &Migration, pair: &Pair) -> Value {
    let path = |place| to_proto::path(&migration.path(place));
    json!({ "file": pair.file, "base": path(&pair.base), "result": path(&pair.result), "change": pair.change })
}

/// The keys of `object`, and those of `more`.
pub(crate) fn with(mut object: Value, more: Value) -> Value {
    if let (Some(object), Value::Object(more)) = (object.as_object_mut(), more) {
        object.extend(more);
    }
    object
}

fn tell<N: Notification<Params = Value> + 'static>(
    editor: &Editor,
    params: impl FnOnce() -> Value,
) {
    if editor.can.notifications {
        editor.notify::<N>(params());
    }
}

fn project(
    session: &Session,
    migration: &Migration,
    snapshot: &Snapshot,
    progress: Option<&Progress>,
) -> Value {
    let escalations = snapshot.status.escalations.iter().map(|open| {
        let view = to_proto::path(&migration.path(&Place::Escalation(open.escalation.id)));
        with(json!(open), json!({ "view": view, "location": thread(session, migration, snapshot, &open.escalation) }))
    });
    let more = json!({
        "progress": progress,
        "waiting": progress.is_some_and(|it| it.step == Progress::WAITING),
        "escalations": escalations.collect::<Value>(),
        "proposals": snapshot.proposals().map(|it| summary(snapshot, it)).collect::<Value>(),
    });
    rooted(migration, with(json!(snapshot.status), more))
}

/// Where an escalation's inline thread belongs.
fn thread(
    session: &Session,
    migration: &Migration,
    snapshot: &Snapshot,
    escalation: &Escalation,
) -> Value {
    if let Some((_, spot)) = snapshot.escalated.iter().find(|(it, _)| it.id == escalation.id) {
        return location(session, migration, spot);
    }
    let plan = migration.path(&Place::Plan);
    let lines = document::read(&plan).map(|text| level_lines(&text)).unwrap_or_default();
    json!(match lines.into_iter().find(|(level, _)| *level == escalation.level) {
        Some((_, line)) => to_proto::location(&plan, line).ok(),
        None => to_proto::location(&migration.path(&Place::Config), 0).ok(),
    })
}

fn summary(snapshot: &Snapshot, proposal: &LevelCrate) -> Value {
    json!({
        "level": proposal.level,
        "name": snapshot.level(proposal.level).map(|level| &level.name),
        "proposal": proposal.proposal,
        "ready": snapshot.state.acceptable(proposal.level, None).is_ok(),
        "hunks": proposal.change.hunks.len(),
        "pending": snapshot.hunks(proposal).filter(|(_, kept)| kept.is_none()).count(),
    })
}

fn placed_hunks(session: &Session, path: PathBuf) -> Option<Value> {
    let (migration, place) = session.locate(&path).ok()?;
    let text =
        session.document(&path).map(|it| it.text().clone()).or_else(|| document::read(&path))?;
    let snapshot = migration.refresh().ok()?;
    let LevelCrate { level, proposal, .. } = snapshot.proposal_at(&place)?;
    let side = if matches!(place, Place::Result(..)) { "result" } else { "base" };
    let placed = snapshot.hunks_in(&place, &text).into_iter().map(|(it, kept, lines)| {
        let more = json!({ "level": level, "proposal": proposal, "side": side, "range": to_proto::lines(lines) });
        rooted(&migration, with(hunk(it, kept), more))
    });
    Some(placed.collect())
}

fn hunk(hunk: &Hunk, kept: Option<bool>) -> Value {
    with(json!(hunk), json!({ "kept": kept }))
}

fn case(migration: &Migration, case: &CaseStatus) -> Value {
    with(json!(case), json!({ "path": to_proto::path(&migration.root.join(&case.file)) }))
}

fn activity(migration: &Migration, activity: &Activity) -> Value {
    rooted(migration, json!(activity))
}

fn location(session: &Session, migration: &Migration, spot: &Spot) -> Value {
    let (path, line) = session.follow(migration, spot);
    json!(to_proto::location(&path, line).ok())
}

fn rooted(migration: &Migration, object: Value) -> Value {
    with(object, json!({ "root": to_proto::path(&migration.root) }))
}
