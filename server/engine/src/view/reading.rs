//! What a person has had open of each proposal. Editors reload a file without a word when the
//! translator changes it, so the proposal's hash alone does not prove that its code was seen.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::hunk::Hunk;
use ferry_model::text::list;
use ferry_model::{Error, LevelId, Result};

use super::{LevelCrate, Place, Snapshot};
use crate::levels::trees::Language;
use crate::review::Selection;

/// For each file of a proposal that one editor has opened, the ids of the hunks that the person
/// knows of.
#[derive(Debug, Default)]
pub struct Reading(BTreeMap<(LevelId, String), BTreeSet<String>>);

impl Reading {
    /// Notes the hunks of the files in `open` that are open for the first time.
    pub fn note<'a>(&mut self, snapshot: &Snapshot, open: impl IntoIterator<Item = &'a Place>) {
        self.0.retain(|(level, _), _| snapshot.proposals().any(|it| it.level == *level));
        for place in open {
            if let Some(file) = place.in_crate()
                && let Some(proposal) = snapshot.proposal_at(place)
            {
                self.note_file(proposal, file);
            } else if let Place::Diff(Language::Rust, level) = place
                && let Ok(proposal) = snapshot.proposal(*level)
            {
                for file in proposal.change.result.keys() {
                    self.note_file(proposal, file);
                }
            }
        }
    }

    /// Refuses to accept hunks that came into a file after it was opened, unless the editor has
    /// taken the person to them, as `visited` says. The refusal names them, so it is made once.
    pub fn ensure_seen(
        &mut self,
        snapshot: &Snapshot,
        selection: &Selection,
        visited: &[String],
    ) -> Result<()> {
        let level = selection.level;
        snapshot.state.proposal(level, selection.proposal.as_ref())?;
        let mut unseen = Vec::new();
        for hunk in snapshot.pending_in(selection)? {
            if let Some(known) = self.0.get_mut(&(level, hunk.path.clone()))
                && known.insert(hunk.id.clone())
                && !visited.contains(&hunk.id)
            {
                unseen.push(hunk);
            }
        }
        if unseen.is_empty() {
            return Ok(());
        }
        let place = |hunk: &Hunk| format!("{}:{}", hunk.path, hunk.new.start + 1);
        let places = list(unseen.into_iter().map(place), 8);
        let error = Error::refused(format!("{level} has changed since you opened it, at {places}"));
        Err(error.hint("nothing was accepted; read that, and accept again"))
    }

    fn note_file(&mut self, proposal: &LevelCrate, file: &str) {
        self.0.entry((proposal.level, file.to_owned())).or_insert_with(|| {
            let own = proposal.change.hunks.iter().filter(|hunk| hunk.path == file);
            own.map(|hunk| hunk.id.clone()).collect()
        });
    }
}
