//! The cases that a search mutates, and the choice among them.

use fastrand::Rng;
use ferry_model::case::Case;

use super::FUEL;
use super::screen::{FEATURES, Feature, Screened};
use crate::direct::sole_command;
use crate::mutate::Spot;
use crate::part::size;

/// How many blocks of code take about as long as the rest of a run.
const WORK_PER_RUN: u64 = 60_000;

/// A slow case loses every contest of cost, yet it may be the only one at some limit of size.
const ONE_SLOW_IN: u32 = 400;

/// How many of the features that a case was first to show are remembered with it.
const MAX_OWN: usize = 16;

/// The parents, and how often each feature has been seen.
pub(super) struct Corpus {
    /// The given cases, then those that showed something new.
    pub(super) cases: Vec<Case>,
    /// What is known of each of `cases`.
    pub(super) notes: Vec<Note>,
    /// How many of `cases` are given.
    pub(super) given: usize,
    /// The indices of the cases that run what has changed.
    focus: Vec<usize>,
    /// The indices of the slow cases that showed new code.
    slow: Vec<usize>,
    /// For each feature, how many inputs have shown it.
    hits: Vec<u32>,
}

pub(super) struct Note {
    /// Where the case differs from its parent, which is likely where its news comes from.
    pub(super) spot: Option<Spot>,
    /// How many blocks of code the C runs.
    pub(super) work: u64,
    /// The program rejects the case, or the two differ on it.
    pub(super) is_barren: bool,
    /// Features that it was first to show.
    own: Vec<u32>,
    /// Grows with each use, and faster when a child was costly and showed nothing.
    uses: u64,
    /// Higher for a case that is long, slow or barren.
    cost: u64,
}

impl Corpus {
    pub(super) fn new() -> Self {
        Self {
            cases: Vec::new(),
            notes: Vec::new(),
            given: 0,
            focus: Vec::new(),
            slow: Vec::new(),
            hits: vec![0; FEATURES],
        }
    }

    pub(super) fn has_seen(&self, feature: u32) -> bool {
        self.hits[feature as usize] > 0
    }

    /// Counts the features of one input, and returns those that are new.
    pub(super) fn count(&mut self, features: &[Feature]) -> Vec<Feature> {
        let mut new = Vec::new();
        for feature in features {
            let hits = &mut self.hits[feature.id as usize];
            if *hits == 0 {
                new.push(*feature);
            }
            *hits = hits.saturating_add(1);
        }
        // Threads of the program can leave their marks in any order.
        new.sort_by_key(|feature| feature.id);
        new
    }

    /// Adds a parent. It is in focus if it is said to be, or is the first to run some changed code.
    pub(super) fn add(
        &mut self,
        case: &Case,
        screened: &Screened,
        new: &[Feature],
        spot: Option<Spot>,
        is_in_focus: bool,
    ) {
        let is_barren = !screened.succeeded || !screened.agrees();
        let mut cost = 8 + size(case).isqrt() as u64 / 3;
        cost += cost * screened.work / WORK_PER_RUN;
        if is_barren {
            cost *= 2;
        }
        if sole_command(case).is_none() || case.caller.terminal || !case.caller.pauses.is_empty() {
            cost *= 3;
        }
        if !new.is_empty() && !new.iter().any(|feature| feature.is_block) {
            cost *= 2;
        }
        if is_in_focus || new.iter().any(|feature| feature.is_changed) {
            self.focus.push(self.cases.len());
        }
        if screened.work > FUEL && new.iter().any(|feature| feature.is_block) {
            self.slow.push(self.cases.len());
        }
        let own = new.iter().take(MAX_OWN).map(|feature| feature.id).collect();
        self.notes.push(Note { spot, work: screened.work, is_barren, own, uses: 1, cost });
        self.cases.push(case.clone());
    }

    /// The next parent. Half are in focus, if any case is. The given cases compete only among
    /// themselves, as they are the ones that people wrote to mean something.
    pub(super) fn choose(&mut self, rng: &mut Rng) -> Option<usize> {
        let by_wear = |&index: &usize| self.notes[index].uses * self.notes[index].cost;
        let parent = if !self.slow.is_empty() && rng.u32(..ONE_SLOW_IN) == 0 {
            rng.choice(&self.slow).copied()?
        } else if !self.focus.is_empty() && rng.bool() {
            let rivals = [(); 2].map(|()| self.focus[rng.usize(..self.focus.len())]);
            rivals.into_iter().min_by_key(by_wear)?
        } else if self.given == self.cases.len() || (self.given > 0 && rng.u32(..3) == 0) {
            let rivals = [(); 3].map(|()| rng.choice(0..self.given));
            rivals.into_iter().flatten().min_by_key(by_wear)?
        } else {
            self.rare(rng)?
        };
        self.notes[parent].uses += 1;
        Some(parent)
    }

    /// Of a few cases, the one that runs what the fewest inputs have run, for its cost.
    pub(super) fn rare(&self, rng: &mut Rng) -> Option<usize> {
        let commonness = |&index: &usize| {
            let note = &self.notes[index];
            let hits = note.own.iter().map(|&feature| self.hits[feature as usize]).min();
            (note.uses + u64::from(hits.unwrap_or(u32::MAX))) * note.cost
        };
        let rivals = [(); 5].map(|()| rng.choice(0..self.cases.len()));
        rivals.into_iter().flatten().min_by_key(commonness)
    }

    /// Makes a case a less likely parent.
    pub(super) fn wear_out(&mut self, index: usize) {
        self.notes[index].uses += 8;
    }
}
