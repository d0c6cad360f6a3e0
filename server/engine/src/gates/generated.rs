//! The gate of generated cases.
//!
//! Every verdict rests on a draw that no agent has seen, so its pass rate is an honest estimate.
//! What a draw reveals is shrunk and kept as a case, and the next verdict gets a new draw.

use std::collections::BTreeSet;
use std::time::Duration;

use ferry_fuzz::{Divergence, Findings, Sample, Verdict};
use ferry_model::case::Case;
use ferry_model::config::Quirks;
use ferry_model::coverage::Coverage;
use ferry_model::gate::Gate;
use ferry_model::measure::Unseen;
use ferry_model::{Context, Digest, Files, Result};

use super::cause::functions_holding;
use super::comparison::{Comparison, finding};
use super::requirements::Requirements;
use super::{Check, Judgement, Needs, Report};
use crate::programs::Oracle;

/// How long the C may take on a generated case. A busy machine must not come near it.
pub(crate) const TIMEOUT: Duration = Duration::from_millis(250);

/// How many causes one draw reveals.
pub(crate) const MAX_SHOWN: usize = 6;

/// The kept cases match the C, and so do enough new ones.
pub(crate) struct Generated<'a> {
    pub oracle: Oracle<'a>,
    pub requirements: &'a Requirements<'a>,
    /// Without one, only the kept cases run.
    pub draw: Option<Draw>,
    /// Each of these is C that the target adds and that no given case runs. The crate is
    /// unverified unless generated cases run at least half of each.
    pub untested: &'a [Coverage],
}

/// Which new cases to generate.
pub(crate) struct Draw {
    /// How many of the target's draws have been shown before this one.
    pub round: usize,
    /// The corpus, oldest first.
    pub corpus: Vec<Case>,
    /// The given cases that the target adds, which are mutated most.
    pub focus: BTreeSet<String>,
}

impl Check for Generated<'_> {
    fn needs(&self) -> Needs {
        if self.draw.is_some() { Needs::CleanRecord } else { Needs::Program }
    }

    fn run(&self, _: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        judgement.unverified = !self.untested.is_empty();
        let has_cases = self.draw.is_some() || !self.requirements.kept.is_empty();
        let (true, Some(rust)) = (has_cases, &judgement.artifacts) else { return Ok(None) };
        let comparison = Comparison::new(self.oracle, self.requirements, rust)?;
        self.oracle.observer.step("running generated cases");

        // The C answers each kept case afresh, as it may have changed since.
        let mut passing = Vec::new();
        let mut failing = Vec::new();
        for case in &self.requirements.kept {
            match comparison.judge().judge_patiently(case)? {
                Verdict::Agrees => passing.push(case.clone()),
                Verdict::Diverges(found) => failing.push(*found),
                _ => {}
            }
        }
        judgement.kept_passing = passing.iter().map(|case| case.name.clone()).collect();

        let mut faults = failing.len();
        if let Some(draw) = &self.draw {
            faults += self.run_new(&comparison, draw, &mut passing, &mut failing, judgement)?;
        }
        if judgement.unverified && failing.is_empty() {
            let reached = self.oracle.lines_run_by_any(&passing)?;
            let sources = &self.oracle.recording.summary.sources;
            let mut untested = self.untested.iter().filter(|it| !half_run(it, &reached)).peekable();
            judgement.unverified = untested.peek().is_some();
            let holding = |lines: &Coverage| functions_holding(&lines.without(&reached), sources);
            judgement.untested = untested.flat_map(holding).collect();
        }
        judgement.failing.extend(failing.iter().map(|found| found.case.name.clone()));
        judgement.transient |= failing.iter().any(|found| found.actual.exit.stopped());
        let findings = failing.iter().map(finding).collect();
        Ok(Some(Report { gate: Gate::Generated, findings, faults }))
    }
}

impl Generated<'_> {
    /// Runs the corpus and then the draw, adding to `passing` and `failing`. Returns how many of
    /// those inputs diverged.
    fn run_new(
        &self,
        comparison: &Comparison<'_>,
        draw: &Draw,
        passing: &mut Vec<Case>,
        failing: &mut Vec<Divergence>,
        judgement: &mut Judgement,
    ) -> Result<usize> {
        let settings = self.requirements.allowances.settings;
        let level = self.requirements.target.level();
        let c_lines = self.requirements.c.values().flatten().filter(|&&byte| byte == b'\n').count();
        let count = settings.count_for(c_lines);
        let given = comparison.parents(TIMEOUT);
        let mutator = comparison.mutator(&given);
        let judge = comparison.judge();
        // Nothing new is revealed while a case that was shown still fails.
        let mut findings = Findings::new(if failing.is_empty() { MAX_SHOWN } else { 0 });

        let newest = draw.corpus.iter().rev().take(count);
        let corpus = newest.map(|case| Case { timeout: TIMEOUT.max(case.timeout), ..case.clone() });
        passing.extend(findings.run(&corpus.collect::<Vec<_>>(), &judge, &mutator)?);
        let causes_in_corpus = findings.divergences.len();
        let diverged_in_corpus = findings.diverged;

        let focus: Vec<Case> =
            given.iter().filter(|case| draw.focus.contains(&case.name)).cloned().collect();
        let parents = [&given[..], passing].concat();
        let seed = Digest::of_value(&(settings.seed, level, draw.round));
        let seed = u64::from_str_radix(seed.short(), 16).cannot("make a seed")?;
        let sample = Sample { parents: &parents, focus: &focus, count, seed };
        let agreed = ferry_fuzz::draw(&judge, &mutator, sample, &mut findings)?;
        let compared = agreed.len() + findings.diverged - diverged_in_corpus;
        let unseen = Unseen { agreed: agreed.len(), compared };
        passing.extend(agreed);

        // Only a level has a translator to send a divergence back to.
        let has_rounds = level.is_some() && draw.round < settings.rounds;
        // The threshold is for the draw alone. An input of the corpus is known, so it has to pass.
        if !has_rounds && unseen.percent() >= settings.threshold {
            let tolerated = findings.divergences.split_off(causes_in_corpus);
            judgement.tolerated = tolerated.iter().map(|(found, _)| finding(found)).collect();
        }
        judgement.found.add_bugs_in_c(&findings, comparison.harmless_reports());
        for (mut found, _) in findings.divergences {
            judgement.found.add(&mut found.case, level, Some(draw.round));
            failing.push(found);
        }
        if !has_rounds && settings.quirks == Quirks::Ask {
            let quirks: BTreeSet<_> = failing.iter().filter_map(|found| found.quirk).collect();
            judgement.quirks = quirks.into_iter().map(|quirk| quirk.name().to_owned()).collect();
        }
        judgement.unseen = (unseen.compared > 0).then_some(unseen);
        Ok(findings.diverged)
    }
}

fn half_run(lines: &Coverage, reached: &Coverage) -> bool {
    !lines.is_empty() && 2 * lines.without(reached).len() <= lines.len()
}
