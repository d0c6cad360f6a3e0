//! Measuring evidence in the background, for the crates that a person is looking at.

use std::collections::HashMap;
use std::sync::Arc;

use ferry_model::hunk::Hunk;
use ferry_model::{Digest, LevelId};

use super::{Change, LevelCrate, Place, Snapshot, Viewer};
use crate::evidence::{self, Assessed, Assessment, Measured};
use crate::project::observe::Observer;

/// The latest measurement of each level.
pub(super) type Measurements = HashMap<LevelId, Measurement>;

pub(super) struct Measurement {
    key: Digest,
    change: Arc<Change>,
    /// `None` if it could not be measured. That is not tried again until something changes.
    assessment: Option<Arc<Assessment>>,
}

impl Viewer {
    /// Builds the level's crate and runs its cases, unless another process has. Later snapshots
    /// have the evidence.
    pub fn measure(&self, snapshot: &Snapshot, level: LevelId, observer: &dyn Observer) {
        let Some(level_crate) = snapshot.crate_of(level) else { return };
        let assessment = evidence::assess(&self.project, &snapshot.state, level, Some(observer));
        let failed = |error: &_| tracing::warn!("{level} has no evidence: {error}");
        let assessment = assessment.inspect_err(failed).ok().map(Arc::new);
        let mut memory = self.memory();
        let (key, change) = (level_crate.evidence_key.clone(), Arc::clone(&level_crate.change));
        memory.measurements.insert(level, Measurement { key, change, assessment });
        memory.additions += 1;
    }
}

impl Snapshot {
    /// The level to measure next: one whose files are `open`, or else the proposal that lands next.
    pub fn unmeasured<'a>(&self, open: impl IntoIterator<Item = &'a Place>) -> Option<LevelId> {
        let looked_at = open.into_iter().filter_map(|place| self.crate_at(place));
        let mut wanted = looked_at.chain(self.proposals().next());
        // A crate that an agent is still working on changes too often.
        let is_settled = |it: &LevelCrate| it.proposal.is_some() || it.landed;
        wanted.find(|it| it.awaits_evidence && is_settled(it)).map(|it| it.level)
    }

    /// The crate whose evidence belongs to the file at `place`.
    pub fn crate_at(&self, place: &Place) -> Option<&LevelCrate> {
        match place {
            Place::Base(level, _)
            | Place::Result(level, _)
            | Place::Reduced(level, _)
            | Place::Summary(level)
            | Place::Diff(_, level) => self.crate_of(*level),
            Place::Other(file) if !self.program.index.files.contains_key(file) => None,
            Place::Rust(_) | Place::Other(_) => self.crates.iter().rfind(|it| it.landed),
            _ => None,
        }
    }
}

impl LevelCrate {
    /// Takes the level's `latest` measurement if it is of the same Rust. When only the cases have
    /// changed, it stays in sight until the next one is ready.
    pub(super) fn take_evidence(&mut self, latest: &Measurement) {
        self.awaits_evidence = latest.key != self.evidence_key;
        if !self.awaits_evidence || Arc::ptr_eq(&latest.change, &self.change) {
            self.measurement.clone_from(&latest.assessment);
        }
    }

    /// Its hunks in order of risk, with their evidence once that is measured.
    pub fn assessment(&self) -> &Assessment {
        self.measurement.as_deref().unwrap_or_else(|| self.change.assessment())
    }

    /// What is known of one of its hunks.
    pub fn assessed(&self, hunk: &Hunk) -> &Assessed {
        &self.assessment().hunks[&hunk.id]
    }

    /// What running the cases showed, once that is known.
    pub fn measured(&self) -> Option<&Measured> {
        self.measurement.as_ref()?.measured.as_ref()
    }
}
