//! Which changes a search makes next, and to which cases.

use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use ferry_model::Result;
use ferry_model::case::Case;
use ferry_model::trace::{Miss, Tracing};

use super::screen::Feature;
use super::{Child, FUEL, Search};
use crate::judge::Side;
use crate::mutate::{Change, Guard, Shot};
use crate::part::size;

/// One case in this many is aimed at a corner of the language, where there are scripts.
const ONE_AIMED_IN: usize = 5;

/// Each of those is the best of this many: a mutation costs far less than a run.
const RIVALS: usize = 4;

/// For this many cases, one parent is asked which comparisons it fails.
const CASES_PER_INQUIRY: usize = 32;

/// How many cases are made from the answer of each program.
const CASES_PER_ANSWER: usize = 2;

/// How often one comparison is aimed at. Many can never come out equal.
const MAX_ATTEMPTS: u32 = 8;

/// Each case earns the search this many bytes of large cases, which so take a tenth of its time.
const ALLOWANCE_PER_CASE: i64 = 2 << 10;

/// The most that one large case may cost before the search has earned anything.
const MIN_CREDIT: i64 = 200 << 10;

/// What it costs to start the real programs, and how many blocks of code cost as much as a byte.
const BYTES_PER_START: u64 = 32 << 10;
const WORK_PER_BYTE: u64 = 40;

/// The most blocks of code that a large case may be expected to run.
const MAX_SCALED_WORK: u64 = 100_000_000;

/// How long the C may take on a large case.
const SCALED_TIMEOUT: Duration = Duration::from_millis(250);

/// The search for a guard costs some hundred runs, which only a longer search repays.
const INPUTS_BEFORE_GUARD: usize = 600;

/// On how many failing cases each guard is tried, and how many of them it has to tell apart.
const GUARD_TRIALS: usize = 8;
const GUARD_SUCCESSES: usize = 2;

impl Search<'_> {
    /// About `number` new cases, in no particular order.
    pub(super) fn breed(&mut self, number: usize) -> Result<Vec<Child>> {
        if self.guard.is_none() && self.findings.executed >= INPUTS_BEFORE_GUARD {
            self.guard = Some(self.find_guard()?);
        }
        let mut children = self.aim(number / ONE_AIMED_IN)?;
        children.extend(self.satisfy(number / CASES_PER_INQUIRY)?);
        children.extend(self.enlarge(number));
        children.extend(self.fail_output()?);

        let plans: Vec<_> = (children.len()..number).filter_map(|_| self.plan()).collect();
        let guard = self.guard.as_ref().and_then(Option::as_ref);
        let cases = &self.corpus.cases;
        children.extend(ferry_pool::try_map(&plans, |&(parent, mate, seed)| {
            let donors = if seed % 2 == 0 { &cases[..self.corpus.given] } else { cases };
            let spot = self.corpus.notes[parent].spot;
            let change = match Rng::with_seed(!seed).u32(..100) {
                0..6 => Change::Caller,
                6..20 => Change::Cross(spot, &cases[mate], self.corpus.notes[mate].spot),
                20..60 => Change::Near(spot, guard),
                _ => Change::Any,
            };
            let case = self.mutator.change(&cases[parent], change, donors, seed);
            Ok(Child { parent: Some(parent), case })
        })?);
        self.rng.shuffle(&mut children);
        Ok(children)
    }

    /// A parent, a second case to cross it with, and a seed.
    fn plan(&mut self) -> Option<(usize, usize, u64)> {
        let parent = self.corpus.choose(&mut self.rng)?;
        Some((parent, self.corpus.rare(&mut self.rng)?, self.rng.u64(..)))
    }

    /// A given case, by choice one that the program accepts: a rejected one shows little of a change.
    fn fertile(&self, rng: &mut Rng) -> Option<usize> {
        let two = [rng.choice(0..self.corpus.given)?, rng.choice(0..self.corpus.given)?];
        let notes = &self.corpus.notes;
        let best = two.into_iter().min_by_key(|&it| (notes[it].work > FUEL, notes[it].is_barren));
        // A slow case is left to the choice by cost, unless all are slow.
        best.filter(|&index| notes[index].work <= FUEL || rng.u32(..8) == 0)
    }

    /// Changes of the given cases whose targets have been tried least. Left to chance, most would
    /// go to the few kinds of place that every script has.
    fn aim(&mut self, number: usize) -> Result<Vec<Child>> {
        let seeds: Vec<_> = (0..number).map(|_| self.rng.u64(..)).collect();
        let given = &self.corpus.cases[..self.corpus.given];
        let rivals = ferry_pool::try_map(&seeds, |&seed| {
            let mut rng = Rng::with_seed(!seed);
            let parents = (0..RIVALS).filter_map(|_| self.fertile(&mut rng));
            let parents: Vec<_> = parents.map(|index| (index, &given[index])).collect();
            Ok(self.mutator.aim(&parents, given, seed))
        })?;
        let least_tried = |rivals: Vec<Shot>| {
            let shot =
                rivals.into_iter().min_by_key(|shot| self.shots.get(&shot.target).copied())?;
            *self.shots.entry(shot.target).or_default() += 1;
            Some(Child { parent: Some(shot.parent), case: shot.case })
        };
        Ok(rivals.into_iter().filter_map(least_tried).collect())
    }

    /// Changes of `number` parents that may satisfy a comparison which no input has satisfied.
    fn satisfy(&mut self, number: usize) -> Result<Vec<Child>> {
        let mut inquiries = Vec::new();
        for _ in 0..number {
            let Some(parent) = self.corpus.choose(&mut self.rng) else { break };
            if self.corpus.notes[parent].work < FUEL {
                inquiries
                    .extend([Side::C, Side::Rust].map(|side| (parent, side, self.rng.u64(..))));
            }
        }
        let answers = ferry_pool::try_map(&inquiries, |&(parent, side, seed)| {
            let case = &self.corpus.cases[parent];
            let tracing = Tracing { fuel: None, misses: true };
            let mut misses = self.judge.programs.trace(side, case, tracing)?.misses;
            let feature = |miss: &Miss| Feature::id_of(side, miss.place);
            let attempts = |miss: &Miss| self.attempts.get(&feature(miss)).copied().unwrap_or(0);
            misses.retain(|it| !self.corpus.has_seen(feature(it)) && attempts(it) < MAX_ATTEMPTS);
            misses.sort_by_key(|miss| miss.place);
            Rng::with_seed(seed).shuffle(&mut misses);
            misses.sort_by_key(|miss| attempts(miss) + if miss.is_constant { 0 } else { 4 });
            let changed = self.mutator.satisfy(case, &misses, seed).take(CASES_PER_ANSWER);
            Ok(changed.map(|(miss, case)| (parent, feature(miss), case)).collect::<Vec<_>>())
        })?;
        let mut children = Vec::new();
        for (parent, feature, case) in answers.into_iter().flatten() {
            *self.attempts.entry(feature).or_default() += 1;
            children.push(Child { parent: Some(parent), case });
        }
        Ok(children)
    }

    /// As many large cases as `number` ordinary ones pay for.
    fn enlarge(&mut self, number: usize) -> Vec<Child> {
        self.allowance += ALLOWANCE_PER_CASE * number as i64;
        let mut children = Vec::new();
        while self.allowance > 0 {
            self.allowance -= BYTES_PER_START as i64;
            let Some(parent) = self.corpus.choose(&mut self.rng) else { break };
            let small = &self.corpus.cases[parent];
            let note = &self.corpus.notes[parent];
            let large = self.mutator.enlarge(small, &self.corpus.cases, self.rng.u64(..));
            let Some(large) = large.filter(|_| !note.is_barren) else { continue };
            let bytes = size(&large) as u64;
            let work = note.work * bytes / size(small).max(1) as u64;
            let price = bytes.max(work / WORK_PER_BYTE) as i64;
            // A short draw would end before it had paid off a larger debt.
            let credit = MIN_CREDIT + ALLOWANCE_PER_CASE * self.findings.executed as i64;
            if work <= MAX_SCALED_WORK && price <= credit {
                self.allowance -= price;
                let case = Case { timeout: large.timeout.max(SCALED_TIMEOUT), ..large };
                children.push(Child { parent: Some(parent), case });
            }
        }
        children
    }

    /// A good case whose writes fail, if the C notices. That a port ignores them too is worth nothing.
    fn fail_output(&mut self) -> Result<Option<Child>> {
        let parent = self.rng.choice(0..self.corpus.given);
        let Some(index) = parent.filter(|&index| !self.corpus.notes[index].is_barren) else {
            return Ok(None);
        };
        let Some(case) = self.mutator.fail_output(&self.corpus.cases[index], self.rng.u64(..))
        else {
            return Ok(None);
        };
        let exit = self.judge.programs.trace(Side::C, &case, Tracing::default())?.outcome.exit;
        Ok((!exit.success()).then_some(Child { parent, case }))
    }

    /// Learns by trial which block of the given scripts survives an error in it, and shows the error.
    fn find_guard(&self) -> Result<Option<Guard>> {
        let given = &self.corpus.cases[..self.corpus.given];
        let is_failing = |(index, _): &(usize, &Case)| self.corpus.notes[*index].is_barren;
        let failing: Vec<_> = given.iter().enumerate().filter(is_failing).collect();
        let stride = failing.len().div_ceil(GUARD_TRIALS).max(1);
        let guards = self.mutator.possible_guards(given);
        let scores = ferry_pool::try_map(&guards, |guard| {
            let mut outputs = BTreeSet::new();
            for (_, case) in failing.iter().step_by(stride) {
                let Some(guarded) = self.mutator.guard_all(case, guard) else { continue };
                let tracing = Tracing { fuel: Some(FUEL), misses: false };
                let outcome = self.judge.programs.trace(Side::C, &guarded, tracing)?.outcome;
                if outcome.exit.success() {
                    outputs.insert(outcome.stdout);
                }
            }
            Ok((outputs.len(), outputs.iter().map(Vec::len).sum::<usize>()))
        })?;
        let best = guards.into_iter().zip(scores).max_by_key(|(_, score)| *score);
        Ok(best.filter(|(_, (told_apart, _))| *told_apart >= GUARD_SUCCESSES).map(|(it, _)| it))
    }
}
