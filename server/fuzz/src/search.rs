//! A search that keeps the cases which make the C do something new, and mutates those.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::ByteSlice;
use fastrand::Rng;
use ferry_model::case::Case;
use ferry_model::{Digest, Result};

use crate::draw::input_digest;
use crate::findings::Findings;
use crate::judge::{Build, Judge, Run, Verdict};
use crate::mutate::{Mutator, Shot, Target};
use crate::part::size;

/// Cases are made, run and weighed this many at a time, so that the order of threads does not count.
const BATCH: usize = 96;

/// How many of a batch are aimed at a corner of the language, where there are scripts.
const AIMED: usize = 48;

/// Each of those is the best of this many: a mutation costs far less than a run.
const RIVALS: usize = 8;

/// A case that counts more executed branches than this is too slow to be a good parent.
const MAX_WORK: u64 = 2_000_000;

/// A search for divergences, guided by the C's coverage.
pub struct Search<'a> {
    judge: Judge<'a>,
    mutator: &'a Mutator,
    rng: Rng,
    /// The given cases, then those that were kept.
    corpus: Vec<Case>,
    /// For each case of the corpus, how reluctant the search is to mutate it again.
    wear: Vec<Wear>,
    given: usize,
    features: HashSet<u64>,
    tried: HashSet<Digest>,
    /// How often each target has been aimed at.
    shots: HashMap<Target, usize>,
    /// What has been found so far.
    pub findings: Findings,
}

#[derive(Debug, Clone, Copy)]
struct Wear {
    /// Grows with each use, and faster when a child had to be stopped.
    uses: usize,
    /// Higher for a case that is long, or that the program rejects.
    cost: usize,
    barren: bool,
}

/// What became of one case.
struct Trial {
    verdict: Verdict,
    /// Its features that were new when its batch began.
    new: Vec<u64>,
    succeeded: bool,
    slow: bool,
}

impl<'a> Search<'a> {
    /// A search that starts from the `given` cases, and runs them first.
    pub fn new(
        judge: Judge<'a>,
        mutator: &'a Mutator,
        given: &[Case],
        seed: u64,
        findings: Findings,
    ) -> Result<Self> {
        let mut search = Self {
            judge,
            mutator,
            rng: Rng::with_seed(seed),
            corpus: Vec::new(),
            wear: Vec::new(),
            given: 0,
            features: HashSet::new(),
            tried: given.iter().map(input_digest).collect(),
            shots: HashMap::new(),
            findings,
        };
        let trials = ferry_pool::try_map(given, |case| search.try_case(case, false))?;
        for (case, trial) in given.iter().zip(trials) {
            let Some(trial) = trial else { continue };
            search.features.extend(&trial.new);
            search.keep(case, &trial);
            search.findings.add(case, trial.verdict, &judge, mutator)?;
        }
        search.given = search.corpus.len();
        Ok(search)
    }

    /// The cases that were kept, besides the given ones. On each the C is sound.
    pub fn kept(&self) -> &[Case] {
        &self.corpus[self.given..]
    }

    /// Runs cases from elsewhere as they are, and keeps those that add something.
    pub fn offer(&mut self, cases: &[Case]) -> Result<()> {
        for batch in cases.chunks(BATCH) {
            self.run(batch.iter().map(|case| (None, case.clone())).collect())?;
        }
        Ok(())
    }

    /// Makes and runs one batch of cases. Returns `false` if there is nothing to make them from.
    pub fn step(&mut self) -> Result<bool> {
        let mut children = self.aim()?;
        children.extend(self.failing_write()?.map(|case| (None, case)));
        let plans: Vec<_> = (children.len()..BATCH)
            .filter_map(|_| Some((self.parent()?, self.rng.u64(..))))
            .collect();
        children.extend(ferry_pool::try_map(&plans, |&(parent, seed)| {
            let donors = if seed % 2 == 0 { &self.corpus[..self.given] } else { &self.corpus };
            Ok((Some(parent), self.mutator.mutate(&self.corpus[parent], donors, seed)))
        })?);
        self.run(children)?;
        Ok(!plans.is_empty())
    }

    /// Changes of the given cases whose targets have been tried least. Left to chance, most would
    /// go to the few kinds of place that every script has.
    fn aim(&mut self) -> Result<Vec<(Option<usize>, Case)>> {
        let plans: Vec<_> = (0..AIMED).map(|_| self.rng.u64(..)).collect();
        let given = &self.corpus[..self.given];
        let rivals = ferry_pool::try_map(&plans, |&seed| {
            let mut rng = Rng::with_seed(!seed);
            // A case that the program rejects shows little of what is changed in it.
            let parent = |_| {
                let two = [rng.choice(0..given.len())?, rng.choice(0..given.len())?];
                two.into_iter()
                    .min_by_key(|&index| self.wear[index].barren)
                    .map(|index| &given[index])
            };
            let parents: Vec<_> = (0..RIVALS).filter_map(parent).collect();
            Ok(self.mutator.aim(&parents, given, seed))
        })?;
        let least_tried = |rivals: Vec<Shot>| {
            let shot =
                rivals.into_iter().min_by_key(|shot| self.shots.get(&shot.target).copied())?;
            *self.shots.entry(shot.target).or_default() += 1;
            Some((None, shot.case))
        };
        Ok(rivals.into_iter().filter_map(least_tried).collect())
    }

    /// A good case whose writes fail, if the C notices. That a port ignores them too is worth nothing.
    fn failing_write(&mut self) -> Result<Option<Case>> {
        let parent = self.rng.choice(0..self.given).filter(|&index| !self.wear[index].barren);
        let case =
            parent.and_then(|it| self.mutator.fail_output(&self.corpus[it], self.rng.u64(..)));
        let Some(case) = case else { return Ok(None) };
        Ok((!self.judge.outcome(Build::Plain, &case)?.exit.success()).then_some(case))
    }

    /// The least worn of a few cases. The given ones compete only among themselves, as they are
    /// the ones that people wrote to mean something.
    fn parent(&mut self) -> Option<usize> {
        let among =
            if self.given > 0 && self.rng.u32(..3) == 0 { self.given } else { self.corpus.len() };
        let rivals = [(); 3].map(|()| self.rng.choice(0..among));
        let worn = |&index: &usize| self.wear[index].uses * self.wear[index].cost;
        let parent = rivals.into_iter().flatten().min_by_key(worn)?;
        self.wear[parent].uses += 1;
        Some(parent)
    }

    fn run(&mut self, mut cases: Vec<(Option<usize>, Case)>) -> Result<()> {
        cases.retain(|(_, case)| self.tried.insert(input_digest(case)));
        let trials = ferry_pool::try_map(&cases, |(_, case)| self.try_case(case, true))?;
        for ((parent, case), trial) in cases.iter().zip(trials) {
            let Some(trial) = trial else { continue };
            if let Some(parent) = parent.filter(|_| trial.slow) {
                self.wear[parent].uses += 30;
            }
            let sound = matches!(trial.verdict, Verdict::Agrees | Verdict::Diverges(_));
            if sound && trial.new.iter().any(|feature| !self.features.contains(feature)) {
                self.features.extend(&trial.new);
                self.keep(case, &trial);
            }
            self.findings.add(case, trial.verdict, &self.judge, self.mutator)?;
        }
        Ok(())
    }

    fn keep(&mut self, case: &Case, trial: &Trial) {
        let barren = !trial.succeeded || !matches!(trial.verdict, Verdict::Agrees);
        let cost = (8 + size(case).isqrt() / 4) * if barren { 3 } else { 1 };
        self.corpus.push(case.clone());
        self.wear.push(Wear { uses: 1, cost: if trial.slow { 20 * cost } else { cost }, barren });
    }

    /// `None` once time is up. With `vet`, a case that shows something new must prove sound.
    fn try_case(&self, case: &Case, vet: bool) -> Result<Option<Trial>> {
        if self.judge.programs.out_of_time() {
            return Ok(None);
        }
        let run = self.judge.programs.run(Build::Traced, case)?;
        let mut verdict = self.judge.judge_against(case, &run.outcome)?;
        let mut new = self.features_of(&run);
        new.retain(|feature| !self.features.contains(feature));
        if vet && !new.is_empty() && matches!(verdict, Verdict::Agrees) {
            verdict = self.judge.objection(case, &run.outcome)?.unwrap_or(verdict);
        }
        let work: u64 = run.counters.iter().map(|&(_, count)| count).sum();
        let exit = run.outcome.exit;
        let slow = exit.stopped() || work > MAX_WORK;
        Ok(Some(Trial { verdict, new, succeeded: exit.success(), slow }))
    }

    /// Each branch that was taken, with roughly how often, and how the program ended.
    fn features_of(&self, run: &Run) -> Vec<u64> {
        let roughly = |count: u64| u64::from(count.ilog2().div_ceil(3).min(3));
        let branches = run.counters.iter().map(|&(index, count)| 4 * index as u64 + roughly(count));
        let mut ending = DefaultHasher::new();
        let complaint = run.outcome.stderr.lines().next().unwrap_or_default();
        (run.outcome.exit.success(), self.mutator.dictionary.skeleton(complaint)).hash(&mut ending);
        branches.chain([ending.finish()]).collect()
    }
}
