//! The gate of generated cases.
//!
//! Every verdict rests on a draw that no agent has seen, so its pass rate is an honest estimate.
//! What a draw reveals is shrunk and kept as a case, and the next verdict gets a new draw.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use ferry_fuzz::{Divergence, Findings, Sample, Verdict, draw};
use ferry_model::case::Case;
use ferry_model::config::Quirks;
use ferry_model::coverage::Coverage;
use ferry_model::gate::Gate;
use ferry_model::measure::Unseen;
use ferry_model::state::State;
use ferry_model::{Context, Digest, LevelId, Result};

use super::kept::{Kept, finding};
use super::{Trial, without};
use crate::Lab;
use crate::gates::{Inspection, Standard};
use crate::index::Index;

/// How long the C may take on a generated case. A busy machine must not come near it.
pub(super) const TIMEOUT: Duration = Duration::from_millis(250);

/// How many causes one draw reveals.
pub(super) const MAX_SHOWN: usize = 6;

impl Lab<'_> {
    /// Names all that this gate goes by, beyond the level's spec.
    pub(crate) fn generated_key(&self, state: &State, level: Option<LevelId>) -> Result<Digest> {
        let kept = self.kept_up_to(level)?;
        let corpus: Vec<_> = self.corpus().iter().map(ferry_fuzz::input_digest).collect();
        Ok(Digest::of_value(&(kept, corpus, state.waived_cases(), self.relaxes_quirks(state))))
    }

    /// Runs the kept cases, or only the one named. Returns the names of those that count.
    pub(crate) fn run_kept(
        &self,
        standard: &Standard<'_>,
        only: Option<&str>,
        inspection: &mut Inspection,
    ) -> Result<Vec<String>> {
        let (state, started) = (self.project.state()?, Instant::now());
        let mut kept = self.kept_up_to(standard.level)?;
        kept.retain(|kept| only.is_none_or(|name| name == kept.case.name));
        let Some(rust) = inspection.binary.as_ref().filter(|_| !kept.is_empty()) else {
            return Ok(Vec::new());
        };
        let (passing, failing) = Trial::new(self, &state, standard, rust)?.rerun(&state, &kept)?;
        inspection.verdict.passed += passing.len();
        inspection.conclude(Gate::Generated, started, failing.iter().map(finding).collect());
        Ok(passing
            .into_iter()
            .chain(failing.into_iter().map(|it| it.case))
            .map(|case| case.name)
            .collect())
    }

    /// Whether a generated case of this name has been kept.
    pub(crate) fn is_kept(&self, name: &str) -> Result<bool> {
        Ok(self.kept()?.iter().any(|kept| kept.case.name == name))
    }

    /// Puts a crate that passes its cases through the kept cases and a draw of new ones.
    pub(crate) fn run_generated(
        &self,
        state: &State,
        standard: &Standard<'_>,
        inspection: &mut Inspection,
    ) -> Result<()> {
        let (settings, started) = (&self.config.fuzz, Instant::now());
        let passes = inspection.verdict.pass().is_some() && settings.count != Some(0);
        let Some(rust) = inspection.binary.as_ref().filter(|_| passes) else { return Ok(()) };
        let trial = Trial::new(self, state, standard, rust)?;
        self.reporter.progress("running generated cases", 0, 0);
        let kept = self.kept_up_to(standard.level)?;
        let (mut passing, mut failing) = trial.rerun(state, &kept)?;

        // A refinement has no level, and no translator to send a divergence to.
        let revealed =
            kept.iter().filter(|kept| kept.level == standard.level).filter_map(|kept| kept.round);
        let round = revealed.max().map_or(0, |last| last + 1);
        let has_rounds = round < settings.rounds && standard.level.is_some();

        // Nothing new is revealed while a case that was shown still fails.
        let mut findings = Findings::new(if failing.is_empty() { MAX_SHOWN } else { 0 });
        let (agreed, unseen) = trial.sample(standard, &passing, round, &mut findings)?;
        let faults = failing.len() + findings.diverged;
        if has_rounds || unseen.percent() < settings.threshold {
            for (mut found, _) in findings.divergences {
                self.keep(&mut found, standard.level, Some(round))?;
                failing.push(found);
            }
        }
        for bug in &findings.bugs_in_c {
            self.keep_bug(&bug.case, &bug.report)?;
        }

        let verdict = &mut inspection.verdict;
        verdict.unseen = Some(unseen).filter(|unseen| unseen.compared > 0);
        verdict.failing = failing.iter().map(|found| found.case.name.clone()).collect();
        if !has_rounds && settings.quirks == Quirks::Ask {
            let quirks: BTreeSet<_> = failing.iter().filter_map(|found| found.quirk).collect();
            verdict.quirks = quirks.into_iter().map(|quirk| quirk.name().to_owned()).collect();
        }
        if let Some(level) = standard.level.filter(|_| verdict.unverified && failing.is_empty()) {
            passing.extend(agreed);
            verdict.unverified = !trial.verifies(level, &passing)?;
        }
        inspection.transient |= failing.iter().any(|found| found.actual.exit.stopped());
        inspection.conclude(Gate::Generated, started, failing.iter().map(finding).collect());
        if !failing.is_empty() {
            inspection.verdict.faults = faults;
        }
        Ok(())
    }

    /// The executable lines of the C that arrive at `level`.
    pub(super) fn lines_of(&self, level: LevelId) -> Coverage {
        let (index, mut lines) = (Index::load(self.project).unwrap_or_default(), self.executable());
        for (file, lines) in &mut lines.0 {
            let runs = index.files.get(file).map_or(&[][..], |file| &file.lines);
            lines.retain(|line| runs.iter().any(|(run, at)| *at == level && run.contains(line)));
        }
        lines
    }

    /// Every kept case, as it is run today.
    pub(crate) fn kept_cases(&self) -> Result<Vec<Case>> {
        Ok(self.kept_up_to(None)?.into_iter().map(|kept| kept.case).collect())
    }

    pub(super) fn kept_up_to(&self, level: Option<LevelId>) -> Result<Vec<Kept>> {
        let mut kept = self.kept()?;
        let state = self.project.state()?;
        let above = state.levels.iter().skip_while(|it| Some(it.id) != level).skip(1);
        let above: Vec<_> = above.map(|it| Some(it.id)).collect();
        kept.retain(|kept| !above.contains(&kept.level));
        kept.iter_mut().for_each(|kept| self.relax_as_now(&mut kept.case));
        Ok(kept)
    }
}

impl Trial<'_> {
    /// The kept cases that pass, and those that fail. The C answers afresh, as it may have changed.
    fn rerun(&self, state: &State, kept: &[Kept]) -> Result<(Vec<Case>, Vec<Divergence>)> {
        let (waivers, mut passing, mut failing) = (state.waived_cases(), Vec::new(), Vec::new());
        for Kept { case, .. } in
            kept.iter().filter(|kept| !waivers.contains(kept.case.name.as_str()))
        {
            match self.judge().judge_patiently(case)? {
                Verdict::Agrees => passing.push(case.clone()),
                Verdict::Diverges(found) => failing.push(*found),
                _ => {}
            }
        }
        Ok((passing, failing))
    }

    /// Runs the corpus and a new draw. Returns the cases that agree, and the draw's own count.
    fn sample(
        &self,
        standard: &Standard<'_>,
        kept: &[Case],
        round: usize,
        findings: &mut Findings,
    ) -> Result<(Vec<Case>, Unseen)> {
        let (lab, judge) = (self.lab, self.judge());
        let lines = self.c.values().flatten().filter(|&&byte| byte == b'\n').count();
        let count = lab.config.fuzz.count_for(lines);
        let mut parents = lab.seeds(&standard.cases, TIMEOUT);
        let mutator = self.mutator(&parents);
        let index = Index::load(lab.project).unwrap_or_default();
        let mut focus = parents.clone();
        focus.retain(|case| {
            standard.level.is_some() && index.level_of(&case.name) == standard.level
        });

        let corpus = lab
            .corpus()
            .into_iter()
            .rev()
            .take(count)
            .map(|case| Case { timeout: TIMEOUT.max(case.timeout), ..case });
        let mut agreed = findings.run(&corpus.collect::<Vec<_>>(), &judge, &mutator)?;
        parents.extend(kept.iter().chain(&agreed).cloned());

        let seed = Digest::of_value(&(lab.config.fuzz.seed, standard.level, round));
        let seed = u64::from_str_radix(seed.short(), 16).cannot("make a seed")?;
        let before = findings.diverged;
        let drawn = draw(
            &judge,
            &mutator,
            Sample { parents: &parents, focus: &focus, count, seed },
            findings,
        )?;
        let unseen =
            Unseen { agreed: drawn.len(), compared: drawn.len() + findings.diverged - before };
        agreed.extend(drawn);
        Ok((agreed, unseen))
    }

    /// Whether the cases run at least half of the lines that `level` adds.
    fn verifies(&self, level: LevelId, cases: &[Case]) -> Result<bool> {
        let own = self.lab.lines_of(level);
        let unreached = without(&own, &self.lab.builds.all_lines(self.lab, cases)?);
        Ok(!own.is_empty() && 2 * unreached.len() <= own.len())
    }
}
