//! The view files that only a proposal has: its summary, and what has changed in it since the person
//! last reviewed it.

use std::collections::BTreeMap;
use std::fs;
use std::sync::Arc;

use ferry_model::{Files, LevelId, Result, TreeId};

use super::files::{mirror, pairs, write};
use super::{LevelCrate, Pair, Place, Snapshot, Viewer};
use crate::project::Project;
use crate::project::layout::{Turn, VIEW};
use crate::review::{SinceReview, Summary, since};
use crate::status::Omissions;

impl Viewer {
    /// Writes the summary of each proposal. That takes its hunks' order, so a snapshot does not wait
    /// for it.
    pub fn write_summaries(&self, snapshot: &Snapshot) -> Result<()> {
        let (project, state) = (&self.project, &snapshot.state);
        let mut omissions = None;
        for proposal in snapshot.proposals() {
            let omissions = omissions.get_or_insert_with(|| Omissions::load(project, state));
            let hunks = (proposal.change.hunks.as_slice(), proposal.assessment());
            let summary =
                Summary::new(state, proposal.level, hunks, proposal.threads.clone(), omissions)?;
            write(project, &Place::Summary(proposal.level).path(), summary.markdown().as_bytes())?;
        }
        Ok(())
    }

    /// The files of a proposal that have changed since the person last reviewed it, or the reason
    /// why there are none.
    pub fn show_since_review(&self, level: LevelId) -> Result<Vec<Pair>> {
        let snapshot = self.snapshot()?;
        since::required(&self.project.repo, &snapshot.state, level)?;
        Ok(snapshot.proposal(level)?.pairs_since_review())
    }
}

impl LevelCrate {
    /// The files that have changed since the person last reviewed the level.
    pub fn pairs_since_review(&self) -> Vec<Pair> {
        let Some(last_read) = &self.last_read else { return Vec::new() };
        let level = self.level;
        let places = |file: String| {
            (
                Place::Other(format!("{}/{file}", last_read_folder(level))),
                Place::Result(level, file),
            )
        };
        pairs(last_read, &self.change.result, Arc::ptr_eq, places)
    }
}

/// Writes what has changed in each proposal, and removes the files of the levels that have none.
pub(super) fn write_all(
    project: &Project,
    snapshot: &Snapshot,
    written: &mut BTreeMap<Place, (TreeId, TreeId)>,
) -> Result<()> {
    let state = &snapshot.state;
    for level in state.reviewable().map(|level| level.id) {
        let proposal = snapshot.proposals().find(|it| it.level == level);
        if proposal.is_none() {
            remove(project, &Place::Summary(level));
        }
        write_since_review(project, level, proposal.and_then(|it| it.since.as_ref()), written)?;
    }
    Ok(())
}

fn write_since_review(
    project: &Project,
    level: LevelId,
    since: Option<&SinceReview>,
    written: &mut BTreeMap<Place, (TreeId, TreeId)>,
) -> Result<()> {
    let diff = Place::SinceReview(level);
    let is_there = project.paths.root.join(diff.path()).exists();
    match since {
        Some(since) => {
            let trees = (since.before.clone(), since.after.clone());
            if !is_there || written.get(&diff) != Some(&trees) {
                let _one_editor = project.paths.wait_for(Turn::WriteView)?;
                mirror(project, &last_read_folder(level), &project.repo.read(&since.before)?)?;
                write(project, &diff.path(), since.diff(&project.repo)?.as_bytes())?;
                written.insert(diff, trees);
            }
        }
        None if is_there => {
            let _one_editor = project.paths.wait_for(Turn::WriteView)?;
            mirror(project, &last_read_folder(level), &Files::new())?;
            remove(project, &diff);
        }
        None => {}
    }
    Ok(())
}

fn last_read_folder(level: LevelId) -> String {
    format!("{VIEW}/{level}/reviewed")
}

fn remove(project: &Project, place: &Place) {
    // It may never have been written, or another editor may have been first.
    let _ = fs::remove_file(project.paths.root.join(place.path()));
}
