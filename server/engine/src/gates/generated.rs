//! The gate of generated cases.
//!
//! Every verdict rests on a draw that no agent has seen, so its pass rate is an honest estimate. A
//! draw is the search of `ferry fuzz`, cut off after so many cases and aimed at what has changed.
//! What a draw reveals is shrunk and kept as a case, and the next verdict gets a new draw.

use std::collections::BTreeSet;
use std::time::Duration;

use ferry_fuzz::{Divergence, Findings, Sample, Search, Verdict};
use ferry_model::case::Case;
use ferry_model::config::Quirks;
use ferry_model::coverage::Coverage;
use ferry_model::gate::{Gate, MAX_UNTESTED_LINES};
use ferry_model::measure::Unseen;
use ferry_model::{Context, Digest, Files, Result};
use ferry_oracle::{Artifacts, Guided};
use ferry_syntax::rust::changed_functions;

use super::cause::functions_holding;
use super::comparison::{Comparison, finding};
use super::requirements::Requirements;
use super::{Check, Judgement, Needs, Report, listing};
use crate::programs::Oracle;

/// How long the C may take on a generated case. A busy machine must not come near it.
pub(crate) const TIMEOUT: Duration = Duration::from_millis(250);

/// How many causes one draw reveals.
pub(crate) const MAX_SHOWN: usize = 6;

/// How many given cases a draw may start from at least. Each has to be traced first.
pub(super) const MIN_PARENTS: usize = 200;

/// The kept cases match the C, and so do enough new ones.
pub(crate) struct Generated<'a> {
    pub oracle: Oracle<'a>,
    pub requirements: &'a Requirements<'a>,
    /// Without one, only the kept cases run.
    pub draw: Option<Draw<'a>>,
    /// Each of these is C that the target adds and that no given case runs. The crate is
    /// unverified unless generated cases run at least half of each.
    pub untested: &'a [Coverage],
}

/// Which new cases to generate.
pub(crate) struct Draw<'a> {
    /// Gives the crate's program with instruments, if it builds so.
    pub guided: &'a dyn Fn() -> Result<Option<Artifacts>>,
    /// The crate that met the last draw. Cases that run what has changed since are mutated most.
    pub crate_before: Option<Files>,
    /// How many of the target's draws have been shown before this one.
    pub round: usize,
    /// The corpus, oldest first.
    pub corpus: Vec<Case>,
    /// The given cases that the target adds, and its kept cases, which are mutated most too.
    pub focus: BTreeSet<String>,
}

impl Draw<'_> {
    fn guided_rust(&self, files: &Files) -> Result<Option<Guided>> {
        let changed = self.crate_before.as_ref().map(|before| changed_functions(files, before));
        let program = (self.guided)()?.map(Guided::new);
        Ok(program.map(|program| program.with_changes(&changed.unwrap_or_default())))
    }
}

impl Check for Generated<'_> {
    fn needs(&self) -> Needs {
        if self.draw.is_some() { Needs::CleanRecord } else { Needs::Program }
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        self.note_untested(&Coverage::default(), judgement)?;
        let has_cases = self.draw.is_some() || !self.requirements.kept.is_empty();
        let (true, Some(rust)) = (has_cases, &judgement.artifacts) else { return Ok(None) };
        let mut comparison = Comparison::new(self.oracle, self.requirements, rust)?;
        comparison.watch_memory(judgement.watched.clone());
        self.oracle.observer.step("running generated cases");

        // The C answers each kept case afresh, as it may have changed since.
        let mut passing = Vec::new();
        let mut failing = Vec::new();
        let kept = &self.requirements.kept;
        let verdicts = ferry_pool::try_map(kept, |case| comparison.judge().judge_patiently(case))?;
        for (case, verdict) in kept.iter().zip(verdicts) {
            match verdict {
                Verdict::Agrees => passing.push(case.clone()),
                Verdict::Diverges(found) => failing.push(*found),
                _ => {}
            }
        }
        judgement.kept_passing = passing.iter().map(|case| case.name.clone()).collect();

        let mut faults = failing.len();
        if let Some(draw) = &self.draw {
            // Nothing new is drawn while a case that was shown still fails.
            if failing.is_empty() {
                comparison.guide(draw.guided_rust(files)?)?;
                (failing, faults) =
                    self.run_new(&comparison, draw, files, &mut passing, judgement)?;
            }
            if !self.has_rounds(draw) && self.requirements.allowances.settings.quirks == Quirks::Ask
            {
                let quirks: BTreeSet<_> = failing.iter().filter_map(|found| found.quirk).collect();
                judgement.quirks = quirks.into_iter().map(|it| it.name().to_owned()).collect();
            }
        }
        if judgement.unverified && failing.is_empty() {
            self.note_untested(&self.oracle.lines_run_by_any(&passing)?, judgement)?;
        }
        judgement.failing.extend(failing.iter().map(|found| found.case.name.clone()));
        judgement.transient |= failing.iter().any(|found| found.actual.exit.stopped());
        let findings = failing.iter().map(|it| comparison.explain(it)).collect::<Result<_>>()?;
        Ok(Some(Report { gate: Gate::Generated, findings, faults }))
    }
}

impl Generated<'_> {
    /// Notes what is still untested, given the lines that passing generated cases have `reached`.
    fn note_untested(&self, reached: &Coverage, judgement: &mut Judgement) -> Result<()> {
        let sources = &self.oracle.recording.summary.sources;
        let mut all_missed = Coverage::default();
        judgement.unverified = false;
        judgement.untested.clear();
        for lines in self.untested.iter().filter(|it| !half_run(it, reached)) {
            let missed = lines.without(reached);
            judgement.unverified = true;
            judgement.untested.extend(functions_holding(&missed, sources));
            all_missed.merge(&missed);
        }
        judgement.untested.dedup();
        let c = if all_missed.is_empty() { Files::new() } else { self.oracle.written_c()? };
        judgement.untested_lines = listing::with_code(&all_missed, &c, MAX_UNTESTED_LINES);
        Ok(())
    }

    /// Only a level has a translator to send a divergence back to.
    fn has_rounds(&self, draw: &Draw<'_>) -> bool {
        let rounds = self.requirements.allowances.settings.rounds;
        self.requirements.target.level().is_some() && draw.round < rounds
    }

    /// Runs the corpus and then the draw, adding to `passing`. Returns the divergences that fail the
    /// crate, and how many inputs diverged.
    fn run_new(
        &self,
        comparison: &Comparison<'_>,
        draw: &Draw<'_>,
        files: &Files,
        passing: &mut Vec<Case>,
        judgement: &mut Judgement,
    ) -> Result<(Vec<Divergence>, usize)> {
        let settings = self.requirements.allowances.settings;
        let level = self.requirements.target.level();
        let count = settings.count_for(self.requirements.c_lines());
        let given = comparison.parents(TIMEOUT);
        let mutator = comparison.mutator(&given, files);

        let seed = Digest::of_value(&(settings.seed, level, draw.round));
        let seed = u64::from_str_radix(seed.short(), 16).cannot("make a seed")?;
        let all = given.iter().chain(passing.iter());
        let (focus, others) = all.partition(|case| draw.focus.contains(&case.name));
        let most = MIN_PARENTS.max(count / 4);
        let focus = thinned(focus, most, draw.round);
        let parents = [focus.clone(), thinned(others, most, draw.round)].concat();
        let sample = Sample { parents: &parents, focus: &focus, count, seed };
        let findings = Findings::new(MAX_SHOWN);
        let mut search = Search::for_sample(comparison.judge(), &mutator, sample, findings)?;

        let newest = draw.corpus.iter().rev().take(count);
        let corpus = newest.map(|case| Case { timeout: TIMEOUT.max(case.timeout), ..case.clone() });
        passing.extend(search.run_known(&corpus.collect::<Vec<_>>())?);
        let causes_in_corpus = search.findings.divergences.len();
        let diverged_in_corpus = search.findings.diverged;

        let agreed = search.draw(count)?;
        let mut findings = search.findings;
        let compared = agreed.len() + findings.diverged - diverged_in_corpus;
        let unseen = Unseen { agreed: agreed.len(), compared };
        passing.extend(agreed);

        // The threshold is for the draw alone. An input of the corpus is known, so it has to pass.
        if !self.has_rounds(draw) && unseen.percent() >= settings.threshold {
            let tolerated = findings.divergences.split_off(causes_in_corpus);
            judgement.tolerated = tolerated.iter().map(|(found, _)| finding(found)).collect();
        }
        judgement.found.add_bugs_in_c(&findings, comparison.harmless_reports());
        let mut failing = Vec::new();
        for (mut found, _) in findings.divergences {
            judgement.found.add(&mut found.case, level, Some(draw.round));
            failing.push(found);
        }
        judgement.excused = findings.excused + findings.waived;
        judgement.unseen = (unseen.compared > 0).then_some(unseen);
        Ok((failing, findings.diverged))
    }
}

/// At most `most` of the cases, spread evenly. Each round takes others.
pub(super) fn thinned(cases: Vec<&Case>, most: usize, round: usize) -> Vec<Case> {
    let stride = cases.len().div_ceil(most).max(1);
    cases.into_iter().skip(round % stride).step_by(stride).cloned().collect()
}

fn half_run(lines: &Coverage, reached: &Coverage) -> bool {
    !lines.is_empty() && 2 * lines.without(reached).len() <= lines.len()
}
