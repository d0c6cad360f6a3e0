//! A search that keeps the cases which make either program do something new, and mutates those.
//!
//! Cases are made, run and weighed in batches, and an endless loop is stopped by a count of the
//! code that it runs. So neither the order of threads nor the machine's speed decides what is tried.

mod breed;
mod corpus;
mod leads;
mod screen;

use std::collections::{HashMap, HashSet};

use fastrand::Rng;
use ferry_model::case::Case;
use ferry_model::{Digest, Result};

use self::corpus::Corpus;
use self::leads::Leads;
use self::screen::{Screened, screen};
use crate::draw::{Sample, input_digest};
use crate::findings::Findings;
use crate::judge::{Judge, Verdict};
use crate::mutate::{Guard, Mutator, Target};
use crate::part::{MAX_BYTES, size};

/// How many cases are made at a time.
const BATCH: usize = 96;

/// How many suspects are judged at a time. Few, since the first may already fill the findings.
const SUSPECTS: usize = 4;

/// How many cases a draw tries for each one that is wanted, since some wait or are unusable.
const TRIES_PER_CASE: usize = 4;

/// After this many divergences a draw has made its point, and judging each further one is costly.
const ENOUGH_DIVERGENCES: usize = 24;

/// How many calls are taken out of the given scripts, to be mutated by themselves.
const MAX_ISOLATED: usize = 200;

/// The blocks of code that the C may run on any new case, and for each of its bytes.
pub(crate) const FUEL: u64 = 300_000;
pub(crate) const FUEL_PER_BYTE: u64 = 200;

/// A search for divergences, guided by what the C and the Rust run and compare.
pub struct Search<'a> {
    judge: Judge<'a>,
    mutator: &'a Mutator,
    rng: Rng,
    corpus: Corpus,
    /// The cases that made the C do something new. `None` in a draw, which saves no corpus and so
    /// need not prove each one sound.
    kept: Option<Vec<Case>>,
    /// Set if the caller looks for a case that runs some code.
    leads: Option<Leads>,
    tried: HashSet<Digest>,
    /// How often each target has been aimed at.
    shots: HashMap<Target, usize>,
    /// How often a change has been made to satisfy each comparison, by its feature.
    attempts: HashMap<u32, u32>,
    /// The script's way of going on after an error, once it has been looked for.
    guard: Option<Option<Guard>>,
    /// How many more bytes of large cases the search can afford.
    allowance: i64,
    /// What has been found so far.
    pub findings: Findings,
}

/// A case to run, and the index of the one that it was made from.
struct Child {
    parent: Option<usize>,
    case: Case,
}

/// The counts of the findings at which to drop the rest of a batch.
#[derive(Clone, Copy)]
struct Goal {
    compared: usize,
    diverged: usize,
}

const ENDLESS: Goal = Goal { compared: usize::MAX, diverged: usize::MAX };

impl<'a> Search<'a> {
    /// A search that starts from the `given` cases, and judges them first.
    pub fn new(
        judge: Judge<'a>,
        mutator: &'a Mutator,
        given: &[Case],
        seed: u64,
        findings: Findings,
    ) -> Result<Self> {
        let mut search = Self::empty(judge, mutator, seed, findings);
        search.kept = Some(Vec::new());
        for (case, verdict) in search.adopt(given, &[])? {
            if search.findings.is_full() {
                break;
            }
            let verdict = verdict.filter(|_| !judge.programs.watches_memory());
            let verdict = verdict.map_or_else(|| judge.judge_patiently(case), Ok)?;
            search.findings.add(case, verdict, &judge, mutator)?;
        }
        Ok(search)
    }

    /// A search for a gate, which has judged the sample's parents already.
    pub fn for_sample(
        judge: Judge<'a>,
        mutator: &'a Mutator,
        sample: Sample<'_>,
        findings: Findings,
    ) -> Result<Self> {
        let mut search = Self::empty(judge, mutator, sample.seed, findings);
        search.adopt(sample.parents, sample.focus)?;
        Ok(search)
    }

    /// The cases that made the C do something new, besides the given ones. On each the C is sound.
    pub fn kept(&self) -> &[Case] {
        self.kept.as_deref().unwrap_or_default()
    }

    /// Has the search note, from now on, the cases that may have run Rust which no other has.
    pub fn collect_leads(&mut self) {
        self.leads.get_or_insert_default();
    }

    /// Those that have been noted since the last call.
    pub fn take_leads(&mut self) -> Vec<Case> {
        self.leads.as_mut().map(Leads::take).unwrap_or_default()
    }

    /// Runs cases from elsewhere as they are, and keeps those that add something. Returns those on
    /// which the Rust agrees.
    pub fn run_known(&mut self, cases: &[Case]) -> Result<Vec<Case>> {
        let mut agreed = Vec::new();
        for batch in cases.chunks(BATCH) {
            let children = batch.iter().map(|case| Child { parent: None, case: case.clone() });
            agreed.extend(self.run(children.collect(), ENDLESS)?);
        }
        Ok(agreed)
    }

    /// As [`Search::run_known`], for a caller that needs only the findings and the kept cases.
    pub fn offer(&mut self, cases: &[Case]) -> Result<()> {
        self.run_known(cases).map(drop)
    }

    /// Makes and runs one batch of cases. Returns `false` if there is nothing to make them from.
    pub fn step(&mut self) -> Result<bool> {
        let children = self.breed(BATCH)?;
        self.run(children, ENDLESS)?;
        Ok(!self.corpus.cases.is_empty())
    }

    /// Compares the programs on `count` new cases, and returns those on which they agree. It ends
    /// sooner once the findings are full, or if most of what it makes cannot be compared.
    pub fn draw(&mut self, count: usize) -> Result<Vec<Case>> {
        let goal = Goal {
            compared: self.findings.compared() + count,
            diverged: self.findings.diverged + ENOUGH_DIVERGENCES,
        };
        let mut tries = count * TRIES_PER_CASE;
        let mut agreed = Vec::new();
        while tries > 0 && !self.has_met(goal) && !self.judge.programs.out_of_time() {
            let wanted = goal.compared - self.findings.compared();
            let number = (wanted + wanted / 4 + 4).min(BATCH).min(tries);
            tries -= number;
            let children = self.breed(number)?;
            agreed.extend(self.run(children, goal)?);
        }
        Ok(agreed)
    }

    fn empty(judge: Judge<'a>, mutator: &'a Mutator, seed: u64, findings: Findings) -> Self {
        Self {
            judge,
            mutator,
            rng: Rng::with_seed(seed),
            corpus: Corpus::new(),
            kept: None,
            leads: None,
            tried: HashSet::new(),
            shots: HashMap::new(),
            attempts: HashMap::new(),
            guard: None,
            allowance: 0,
            findings,
        }
    }

    /// Makes parents of the given cases and of the calls in them. Returns each given case with its
    /// verdict, unless it is suspect.
    fn adopt<'c>(
        &mut self,
        given: &'c [Case],
        focus: &[Case],
    ) -> Result<Vec<(&'c Case, Option<Verdict>)>> {
        self.tried.extend(given.iter().map(input_digest));
        let isolated = given.iter().flat_map(|case| self.mutator.names.isolate_calls(case));
        // The shortest case that runs some code is the one to be credited with it.
        let mut sorted: Vec<&Case> = given.iter().collect();
        sorted.sort_by_key(|case| size(case));
        let isolated: Vec<Case> = isolated.take(MAX_ISOLATED).collect();
        let parents: Vec<&Case> = sorted.iter().copied().chain(&isolated).collect();

        let in_focus: HashSet<&str> = focus.iter().map(|case| case.name.as_str()).collect();
        let looks = ferry_pool::try_map(&parents, |case| self.screen(case, None))?;
        let mut verdicts = Vec::new();
        for (index, (case, screened)) in parents.iter().zip(looks).enumerate() {
            let Some(screened) = screened else { continue };
            let new = self.corpus.count(&screened.features);
            self.corpus.add(case, &screened, &new, None, in_focus.contains(case.name.as_str()));
            verdicts.extend(sorted.get(index).map(|&case| (case, screened.verdict)));
        }
        self.corpus.given = self.corpus.cases.len();
        Ok(verdicts)
    }

    fn has_met(&self, goal: Goal) -> bool {
        self.findings.is_full()
            || self.findings.compared() >= goal.compared
            || self.findings.diverged >= goal.diverged
    }

    /// Weighs the children in order until the goal is met, and returns those that agree.
    fn run(&mut self, mut children: Vec<Child>, goal: Goal) -> Result<Vec<Case>> {
        if self.has_met(goal) {
            return Ok(Vec::new());
        }
        children.retain(|child| self.tried.insert(input_digest(&child.case)));
        let looks = ferry_pool::try_map(&children, |Child { parent, case }| {
            let fuel = parent.map(|parent| self.fuel_for(parent, case));
            self.screen(case, fuel)
        })?;
        let looked_at = children.into_iter().zip(looks);
        let mut trials: Vec<(Child, Screened)> =
            looked_at.filter_map(|(child, screened)| Some((child, screened?))).collect();
        self.vet(&mut trials)?;
        self.suspect_memory(&mut trials);

        let mut agreed = Vec::new();
        for index in 0..trials.len() {
            if self.has_met(goal) {
                break;
            }
            if trials[index].1.verdict.is_none() {
                self.judge_suspects(&mut trials[index..])?;
            }
            let (child, screened) = &mut trials[index];
            self.learn(child, screened);
            if screened.agrees() {
                agreed.push(child.case.clone());
            }
            if let Some(verdict) = screened.verdict.take() {
                self.findings.add(&child.case, verdict, &self.judge, self.mutator)?;
            }
        }
        Ok(agreed)
    }

    fn fuel_for(&self, parent: usize, case: &Case) -> u64 {
        FUEL + FUEL_PER_BYTE * size(case) as u64 + 2 * self.corpus.notes[parent].work.min(20 * FUEL)
    }

    /// `None` once time is up.
    fn screen(&self, case: &Case, fuel: Option<u64>) -> Result<Option<Screened>> {
        if self.judge.programs.out_of_time() {
            return Ok(None);
        }
        screen(&self.judge, &self.mutator.dictionary, case, fuel).map(Some)
    }

    /// Has the sanitizers look at each case that is about to be kept for good.
    fn vet(&self, trials: &mut [(Child, Screened)]) -> Result<()> {
        if self.kept.is_none() {
            return Ok(());
        }
        let mut claimed = HashSet::new();
        let mut candidates = Vec::new();
        for (index, (_, screened)) in trials.iter().enumerate().filter(|(_, it)| it.1.agrees()) {
            let of_c = screened.features.iter().filter(|it| it.is_of_c && it.is_block);
            let new = of_c.filter(|it| !self.corpus.has_seen(it.id) && claimed.insert(it.id));
            if new.count() > 0 {
                candidates.push(index);
            }
        }
        let objections = ferry_pool::try_map(&candidates, |&index| {
            let (child, screened) = &trials[index];
            screened.seen.as_ref().map_or(Ok(None), |seen| self.judge.objection(&child.case, seen))
        })?;
        for (index, objection) in candidates.into_iter().zip(objections) {
            let screened = &mut trials[index].1;
            screened.is_vetted = objection.is_none();
            screened.verdict = objection.or(Some(Verdict::Agrees));
        }
        Ok(())
    }

    /// A trace shows no memory error. So where the Rust can have one, each case that runs something new
    /// is suspect even if it agrees.
    fn suspect_memory(&self, trials: &mut [(Child, Screened)]) {
        if !self.judge.programs.watches_memory() {
            return;
        }
        let mut claimed = HashSet::new();
        for (_, screened) in trials.iter_mut().filter(|(_, screened)| screened.agrees()) {
            let blocks = screened.features.iter().filter(|it| it.is_block);
            if blocks.filter(|it| !self.corpus.has_seen(it.id) && claimed.insert(it.id)).count() > 0
            {
                screened.verdict = None;
            }
        }
    }

    /// Has the real programs decide on the first few suspects among `trials`.
    fn judge_suspects(&self, trials: &mut [(Child, Screened)]) -> Result<()> {
        let is_suspect = |&index: &usize| trials[index].1.verdict.is_none();
        let suspects: Vec<usize> = (0..trials.len()).filter(is_suspect).take(SUSPECTS).collect();
        let verdicts = ferry_pool::try_map(&suspects, |&index| {
            if self.judge.programs.out_of_time() {
                return Ok(Verdict::Unusable);
            }
            // The C is known to end, so only a busy machine could make it time out.
            self.judge.judge_patiently(&trials[index].0.case)
        })?;
        for (index, verdict) in suspects.into_iter().zip(verdicts) {
            trials[index].1.verdict = Some(verdict);
        }
        Ok(())
    }

    /// Counts what a judged case ran, and makes it a parent if any of that is new.
    fn learn(&mut self, Child { parent, case }: &Child, screened: &Screened) {
        let diverges = matches!(screened.verdict, Some(Verdict::Diverges(_)));
        // A case that waits is not compared, but a small change can make it stop short of the cut.
        let waits = matches!(screened.verdict, Some(Verdict::Waits));
        if !screened.agrees() && !waits {
            parent.inspect(|&parent| self.corpus.wear_out(parent));
            if !diverges {
                return;
            }
        }
        let new = self.corpus.count(&screened.features);
        if let Some(leads) = self.leads.as_mut().filter(|_| !waits) {
            leads.consider(case, &screened.features, !new.is_empty());
        }
        if let Some(kept) = &mut self.kept
            && (screened.is_vetted || diverges)
            && size(case) <= MAX_BYTES
            && new.iter().any(|feature| feature.is_of_c && feature.is_block)
        {
            kept.push(case.clone());
        }
        // The children of a divergence would only show it again.
        if !new.is_empty() && !diverges {
            let spot = parent.and_then(|it| self.mutator.spot(&self.corpus.cases[it], case));
            self.corpus.add(case, screened, &new, spot, false);
        }
    }
}
