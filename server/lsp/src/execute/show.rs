//! The commands that open a view.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use ferry_engine::Language;
use ferry_engine::evidence::Assessed;
use ferry_engine::review::Selection;
use ferry_engine::view::{Place, Topic};
use ferry_model::{Error, LevelId, Result};

use super::Context;
use crate::ext::{CommandResult, View};
use crate::job_queue::Job;
use crate::migration::Migration;
use crate::requests::AnnotatedDocument;
use crate::session::Session;
use crate::to_ext;

/// How long a case gets to run before its files are shown unfinished.
const CASE_WAIT: Duration = Duration::from_secs(5);

/// Opens a view file at its first line.
pub(super) fn page(migration: &Migration, place: &Place) -> CommandResult {
    CommandResult::View(top_of(migration, place))
}

/// Opens a draft at the line under its heading.
pub(super) fn draft(migration: &Migration, topic: Topic) -> Result<CommandResult> {
    let place = migration.viewer.draft(topic)?;
    Ok(CommandResult::View(View::at(migration.path(&place), 1)))
}

pub(super) fn diff(
    migration: &Migration,
    language: Language,
    level: LevelId,
) -> Result<CommandResult> {
    let level = if language == Language::Rust { head(migration, level)? } else { level };
    let pairs = migration.viewer.show_level(language, level)?;
    Ok(CommandResult::Diff {
        view: top_of(migration, &Place::Diff(language, level)),
        files: pairs.iter().map(|pair| to_ext::pair(migration, pair)).collect(),
    })
}

pub(super) fn summary(migration: &Migration, level: LevelId) -> Result<CommandResult> {
    let level = head(migration, level)?;
    let snapshot = migration.refresh()?;
    snapshot.proposal(level)?;
    migration.viewer.write_summaries(&snapshot)?;
    Ok(page(migration, &Place::Summary(level)))
}

pub(super) fn since_review(migration: &Migration, level: LevelId) -> Result<CommandResult> {
    let level = head(migration, level)?;
    let pairs = migration.viewer.show_since_review(level)?;
    Ok(CommandResult::Diff {
        view: top_of(migration, &Place::SinceReview(level)),
        files: pairs.iter().map(|pair| to_ext::pair(migration, pair)).collect(),
    })
}

/// Opens the riskiest pending hunk of `selection`, in the file that has its proposed text.
pub(super) fn hunk(migration: &Migration, selection: &Selection) -> Result<CommandResult> {
    let snapshot = migration.refresh()?;
    let whole = selection.at_head(&snapshot.state);
    let proposal = snapshot.proposal(whole.level)?;
    let pending = snapshot.pending_in(&whole)?.into_iter();
    // For a level inside a stride, its own hunks come before the stride's others.
    let own = (whole.level != selection.level).then_some(selection.level);
    let order = |it: &Assessed| (own.is_some() && it.level != own, it.rank);
    let Some(hunk) = pending.min_by_key(|hunk| order(proposal.assessed(hunk))) else {
        return Err(Error::refused("that has been decided").hint("undo takes a decision back"));
    };
    let (place, line) = proposal.place_of(hunk);
    Ok(CommandResult::View(View::at(migration.path(&place), line)))
}

/// The level whose view files show the Rust of `level`.
fn head(migration: &Migration, level: LevelId) -> Result<LevelId> {
    Ok(migration.project().state()?.head(level))
}

pub(super) fn at_level(session: &Session, path: &Path, level: LevelId) -> Result<CommandResult> {
    let (migration, place) = session.locate(path)?;
    Ok(page(&migration, &migration.viewer.show_at_level(&place, level)?))
}

pub(super) fn counterpart(session: &Session, path: PathBuf, line: usize) -> Result<CommandResult> {
    let document = session.documents.get(&path);
    let annotated = AnnotatedDocument::new(session, path, document);
    match annotated.and_then(|annotated| annotated.counterpart(line)) {
        Some((path, line)) => Ok(CommandResult::View(View::at(path, line))),
        None => Err(Error::refused("no function here has a counterpart")
            .hint("`#[doc(alias = \"c_name\")]` on a Rust function says which C it ports")),
    }
}

pub(super) fn escalation(migration: &Migration, id: u32) -> Result<CommandResult> {
    let snapshot = migration.refresh()?;
    if !snapshot.state.questions.iter().any(|question| question.escalation.id == id) {
        return Err(Error::usage(format!("there is no escalation {id}")));
    }
    Ok(page(migration, &Place::Escalation(id)))
}

pub(super) fn case(context: &Context<'_>, case: String) -> Result<CommandResult> {
    let migration = context.migration;
    let files = migration.viewer.outline_case(&case)?;
    let (done, finished) = mpsc::channel();
    context.submit(Job::Compare { case, done });
    // The files are shown whether the job ends or the time runs out.
    finished.recv_timeout(CASE_WAIT).ok();
    Ok(CommandResult::Case {
        view: top_of(migration, &files.diff),
        expected: to_ext::path(migration, &files.expected),
        actual: to_ext::path(migration, &files.actual),
    })
}

/// Opens the page of suspects, which is filled in once the cases have run.
pub(super) fn suspects(context: &Context<'_>, case: String) -> Result<CommandResult> {
    let waiting = "The cases are being run. This file changes when that is done.";
    context.migration.viewer.outline_cause(&case, waiting)?;
    context.submit(Job::Suspects { case });
    Ok(page(context.migration, &Place::Suspects))
}

/// Opens the Rust or the C of the suspect with this `rank`, counted from 1.
pub(super) fn suspect(
    context: &Context<'_>,
    rank: usize,
    language: Language,
) -> Result<CommandResult> {
    let snapshot = context.migration.refresh()?;
    let spots = snapshot.cause.as_ref().and_then(|cause| cause.spots.get(rank.checked_sub(1)?));
    let spot = spots.and_then(|(rust, c)| if language == Language::C { c } else { rust }.as_ref());
    let Some(spot) = spot else {
        return Err(Error::refused("there is no such suspect").hint("ask for the cause again"));
    };
    let (path, line) = context.session.documents.current_position(context.migration, spot);
    Ok(CommandResult::View(View::at(path, line)))
}

pub(super) fn report(migration: &Migration) -> Result<CommandResult> {
    let place = migration.viewer.show_report()?;
    Ok(CommandResult::View(View::external(migration.path(&place))))
}

fn top_of(migration: &Migration, place: &Place) -> View {
    View::at(migration.path(place), 0)
}
