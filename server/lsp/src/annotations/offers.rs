//! The sets of actions that more than one kind of file offers.

use ferry_engine::Language;
use ferry_engine::review::Selection;
use ferry_engine::status::{LevelStatus, Status};
use ferry_engine::view::{LevelCrate, Snapshot};
use ferry_model::escalation::{Choice, Escalation};
use ferry_model::{LevelId, LevelState};

use crate::command::{Action, Command};

/// The ways to decide `hunks` of a proposal, or with no hunks the whole level. The titles call
/// them `what`.
pub(super) fn decisions(proposal: &LevelCrate, hunks: &[&str], what: &str) -> Vec<Action> {
    let level = proposal.level;
    let hunks = hunks.iter().map(|&hunk| hunk.to_owned()).collect();
    let selection = Selection { level, proposal: proposal.proposal.clone(), hunks };
    // No translator stands behind a refinement, so there is nobody to read a comment.
    let has_translator = level != LevelId::REFINE;
    let can_drop = !selection.hunks.is_empty() || !has_translator;
    let mut actions = vec![Command::Accept(selection.clone()).titled(format!("Accept {what}"))];
    if has_translator {
        let title = format!("Reject {what} with a comment…");
        actions.push(Command::Comment(selection.clone()).titled(title));
    }
    if can_drop {
        actions.push(Command::Reject { selection, message: None }.titled(format!("Drop {what}")));
    }
    actions
}

/// The pages that a proposal has beside its diff.
pub(super) fn proposal_pages(proposal: &LevelCrate) -> Vec<Action> {
    let level = proposal.level;
    let mut actions =
        vec![Command::ShowSummary { level }.titled(format!("Show the summary of {level}"))];
    if proposal.since.is_some() {
        let title = format!("Show what changed in {level} since your review");
        actions.push(Command::ShowSinceReview { level }.titled(title));
    }
    actions
}

pub(super) fn answers(escalation: &Escalation) -> Vec<Action> {
    let id = escalation.id;
    let advice = |choice| if escalation.recommended == choice { " (recommended)" } else { "" };
    let answer = |choice, verb| {
        let command = Command::Answer { id, choice, message: None, standing: None };
        command.titled(format!("{verb} escalation {id}{}", advice(choice)))
    };
    let reply = format!("Reply to escalation {id}…{}", advice(Choice::Reply));
    vec![
        answer(Choice::Accept, "Accept"),
        answer(Choice::Reject, "Reject"),
        Command::Reply { id }.titled(reply),
    ]
}

/// Starting the run, or ending it.
pub(super) fn controls(status: &Status) -> Vec<Action> {
    match status {
        Status { running: true, .. } => {
            vec![Command::Pause.titled("Pause"), Command::Stop.titled("Stop")]
        }
        Status { done: true, .. } => Vec::new(),
        Status { record: None, .. } => vec![Command::start(None).titled("Start the migration")],
        _ => vec![Command::start(None).titled("Resume the migration")],
    }
}

pub(super) fn undo(status: &Status) -> Option<Action> {
    status.undo.as_ref().map(|what| Command::UNDO.titled(format!("Undo {what}")))
}

pub(super) fn show_diff(language: Language, level: LevelId) -> Action {
    let kind = if language == Language::C { "reduction" } else { "translation" };
    Command::ShowDiff { language, level }.titled(format!("Show the {kind} diff of {level}"))
}

/// What a click on a level's name shows: the latest thing that it has.
pub(super) fn inspect(level: &LevelStatus, language: Language) -> Command {
    match level.state {
        LevelState::Planned => Command::ShowStatus,
        LevelState::Reduced => Command::ShowDiff { language: Language::C, level: level.id },
        _ => Command::ShowDiff { language, level: level.id },
    }
}

pub(super) fn run_up_to(status: &Status, level: &LevelStatus) -> Option<Action> {
    let is_ahead = !status.running && level.state < LevelState::InReview;
    is_ahead.then(|| Command::start(Some(level.id)).titled(format!("Run up to {}", level.id)))
}

pub(super) fn follow_the_c(status: &Status) -> Option<Action> {
    (!status.running).then(|| Command::start(None).titled("Bring the Rust up to date"))
}

/// All that can be done with a level, other than deciding its proposal.
pub(super) fn level(snapshot: &Snapshot, level: &LevelStatus) -> Vec<Action> {
    let id = level.id;
    let mut actions = Vec::new();
    actions.extend(run_up_to(&snapshot.status, level));
    actions.extend(snapshot.proposal(id).into_iter().flat_map(proposal_pages));
    if level.state >= LevelState::Reduced && id != LevelId::REFINE {
        actions.push(show_diff(Language::C, id));
    }
    if level.state >= LevelState::Translating {
        let check = Command::Check { level: Some(id), cases: None };
        actions.extend([
            show_diff(Language::Rust, id),
            check.titled(format!("Run the gates on {id}")),
        ]);
    }
    if id == LevelId::REFINE {
        actions.push(Command::ShowSearch.titled("Show the search tree"));
    } else if level.state >= LevelState::Translating {
        let mut later = snapshot.status.levels.iter().skip_while(|it| it.id != id).skip(1);
        if later.any(|it| it.state >= LevelState::Translating) {
            actions.push(
                Command::Rollback { level: id, redo: None }.titled(format!("Roll back to {id}")),
            );
        }
        let redo = Command::Rollback { level: id, redo: Some(true) };
        actions.push(redo.titled(format!("Discard the Rust of {id} and above")));
    }
    actions
}
