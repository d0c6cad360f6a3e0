//! From a project's snapshot to the payloads of Ferry's own methods.

mod evidence;

use ferry_engine::Language;
use ferry_engine::check::Checked;
use ferry_engine::status::OpenEscalation;
use ferry_engine::view::{
    Activity, CaseStatus, LevelCrate, Pair, Place, Remark, Snapshot, Spot, Text,
};
use ferry_model::Result;
use ferry_model::escalation::Escalation;
use ferry_model::hunk::Hunk;
use tower_lsp::lsp_types::Location;

pub(crate) use self::evidence::{counterparts, coverage, suspects};
use crate::annotations::level_lines;
use crate::document::{self, Documents};
use crate::errors::with_hint;
use crate::ext::{self, FilePath};
use crate::migration::{Migration, RunState};
use crate::to_proto;

pub(crate) fn status(
    documents: &Documents,
    migration: &Migration,
    snapshot: &Snapshot,
    run: RunState,
) -> ext::ProjectStatus {
    let status = snapshot.status.clone();
    let escalation = |open: OpenEscalation| ext::Escalation {
        view: path(migration, &Place::Escalation(open.escalation.id)),
        location: thread_location(documents, migration, snapshot, &open.escalation),
        escalation: open,
    };
    ext::ProjectStatus {
        root: root(migration),
        revision: snapshot.revision,
        done: status.done,
        outdated: status.outdated,
        behind: status.behind,
        running: status.running,
        waiting: run.waiting,
        progress: run.progress,
        ending: status.ending,
        record: status.record,
        levels: status.levels,
        refinement: status.refinement,
        failing: snapshot.failing_by_level(),
        waived: snapshot.waived_by_level(),
        task: status.task,
        proposals: snapshot.proposals().map(|proposal| summary(snapshot, proposal)).collect(),
        escalations: status.escalations.into_iter().map(escalation).collect(),
        waivers: status.waivers,
        omissions: status.omissions,
        spend: status.spend,
        spend_by_role: status.spend_by_role,
        estimate: status.estimate,
        undo: status.undo,
    }
}

pub(crate) fn proposal(
    documents: &Documents,
    migration: &Migration,
    snapshot: &Snapshot,
    proposal: &LevelCrate,
) -> ext::Proposal {
    let file = |sides: &Pair| ext::ProposedFile {
        pair: pair(migration, sides),
        hunks: snapshot
            .hunks(proposal)
            .filter(|(hunk, _)| hunk.path == sides.file)
            .map(|(it, kept)| hunk(snapshot, proposal, it, kept))
            .collect(),
    };
    let since_review = proposal.since.as_ref().map(|_| ext::SinceReview {
        diff: path(migration, &Place::SinceReview(proposal.level)),
        files: proposal.pairs_since_review().iter().map(|it| pair(migration, it)).collect(),
    });
    ext::Proposal {
        summary: summary(snapshot, proposal),
        diff: path(migration, &Place::Diff(Language::Rust, proposal.level)),
        files: proposal.pairs().iter().map(file).collect(),
        comments: proposal.remarks.iter().map(|it| comment(documents, migration, it)).collect(),
        unported: proposal.measured().map(|it| it.unported.clone()).unwrap_or_default(),
        summary_page: path(migration, &Place::Summary(proposal.level)),
        since_review,
    }
}

fn comment(documents: &Documents, migration: &Migration, remark: &Remark) -> ext::Comment {
    let comment = remark.as_comment();
    ext::Comment {
        author: comment.author,
        text: comment.text,
        file: comment.anchor.map(|anchor| anchor.file),
        location: remark.spot.as_ref().and_then(|spot| location(documents, migration, spot)),
        kind: remark.message.kind,
        speaker: remark.message.speaker,
        body: remark.message.text.clone(),
        awaiting: remark.message.awaiting,
        thread: remark.thread,
    }
}

/// The hunks of the proposal that shows in the file at `place`, whose content is `text`.
pub(crate) fn placed_hunks(
    migration: &Migration,
    snapshot: &Snapshot,
    place: &Place,
    text: &Text,
) -> Vec<ext::PlacedHunk> {
    let Some(proposal) = snapshot.proposal_at(place) else { return Vec::new() };
    let side = match place {
        Place::Result(..) => ext::Side::Result,
        _ => ext::Side::Base,
    };
    let hunks = snapshot.hunks_in(place, text).into_iter();
    hunks
        .map(|(it, kept, lines)| ext::PlacedHunk {
            hunk: hunk(snapshot, proposal, it, kept),
            root: root(migration),
            level: proposal.level,
            proposal: proposal.proposal.clone(),
            side,
            range: to_proto::lines(lines),
        })
        .collect()
}

/// The end of check number `job`. It lists the cases in `asked`, or without any all that ran.
pub(crate) fn checked(
    migration: &Migration,
    cases: &[CaseStatus],
    job: u64,
    asked: &[String],
    result: &Result<Checked>,
) -> ext::DidCheckParams {
    let names = match result {
        Ok(checked) if asked.is_empty() => &checked.cases,
        _ => asked,
    };
    let outcome = match result {
        Ok(checked) => ext::CheckOutcome::Ran(checked.clone()),
        Err(error) => ext::CheckOutcome::Failed {
            passed: 0,
            failed: 0,
            findings: Vec::new(),
            error: with_hint(error),
        },
    };
    let listed = cases.iter().filter(|status| names.contains(&status.name));
    let cases = listed.map(|status| case(migration, status)).collect();
    ext::DidCheckParams { root: root(migration), job, outcome, cases }
}

pub(crate) fn pair(migration: &Migration, pair: &Pair) -> ext::Pair {
    ext::Pair {
        file: pair.file.clone(),
        base: path(migration, &pair.base),
        result: path(migration, &pair.result),
        change: pair.change,
    }
}

pub(crate) fn case(migration: &Migration, case: &CaseStatus) -> ext::Case {
    ext::Case { case: case.clone(), path: FilePath(migration.root.join(&case.file)) }
}

pub(crate) fn activity(migration: &Migration, activity: Activity) -> ext::Activity {
    ext::Activity { root: root(migration), activity }
}

pub(crate) fn root(migration: &Migration) -> FilePath {
    FilePath(migration.root.clone())
}

pub(crate) fn path(migration: &Migration, place: &Place) -> FilePath {
    FilePath(migration.path(place))
}

fn hunk(snapshot: &Snapshot, proposal: &LevelCrate, hunk: &Hunk, kept: Option<bool>) -> ext::Hunk {
    ext::Hunk {
        hunk: hunk.clone(),
        kept,
        sent_back: snapshot.is_sent_back(proposal.level, hunk),
        changed_since_review: proposal.since.as_ref().is_some_and(|since| since.has_changed(hunk)),
        assessed: proposal.assessed(hunk).clone(),
    }
}

fn summary(snapshot: &Snapshot, proposal: &LevelCrate) -> ext::ProposalSummary {
    ext::ProposalSummary {
        level: proposal.level,
        name: snapshot.level(proposal.level).map(|level| level.name.clone()),
        proposal: proposal.proposal.clone(),
        ready: snapshot.state.acceptable(proposal.level, None).is_ok(),
        evidence: evidence::state(proposal),
        hunks: proposal.change.hunks.len(),
        pending: snapshot.hunks(proposal).filter(|(_, kept)| kept.is_none()).count(),
    }
}

/// An escalation's thread belongs on the code that it is about, or else on its level in the plan,
/// or else at the top of `ferry.toml`.
fn thread_location(
    documents: &Documents,
    migration: &Migration,
    snapshot: &Snapshot,
    escalation: &Escalation,
) -> Option<Location> {
    if let Some((_, spot)) = snapshot.escalated.iter().find(|(it, _)| it.id == escalation.id) {
        return location(documents, migration, spot);
    }
    let plan = migration.path(&Place::Plan);
    let lines = document::read(&plan).map(|text| level_lines(&text)).unwrap_or_default();
    match lines.into_iter().find(|(level, _)| *level == escalation.level) {
        Some((_, line)) => to_proto::location(&plan, line).ok(),
        None => to_proto::location(&migration.path(&Place::Config), 0).ok(),
    }
}

fn location(documents: &Documents, migration: &Migration, spot: &Spot) -> Option<Location> {
    let (path, line) = documents.current_position(migration, spot);
    to_proto::location(&path, line).ok()
}
