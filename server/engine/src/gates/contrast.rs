//! The search for inputs on which an earlier version of the C differs from the present one.
//!
//! It is the search that a gate makes, with the old C in the place of the Rust. The old C has the
//! sanitizers, so that a memory error counts as a difference even where it did no visible harm.

use std::ops::ControlFlow;

use ferry_fuzz::{Findings, Sample, Search, input_digest, patient, size};
use ferry_model::case::Case;
use ferry_model::coverage::Coverage;
use ferry_model::upstream::{Changed, Witness};
use ferry_model::{Error, Files, Result};
use ferry_oracle::c::{Failure, Flavor};
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, compare};

use super::cause::{functions_holding, lines_of_functions};
use super::comparison::Comparison;
use super::generated::{MIN_PARENTS, TIMEOUT, thinned};
use super::requirements::Requirements;
use crate::programs::Oracle;

/// How often the search is aimed anew at the changes that no input has shown yet.
const ROUNDS: usize = 4;
/// How many causes one round reveals.
const MAX_CAUSES: usize = 12;
/// How many earlier witnesses are run again on another version.
const MAX_RERUNS: usize = 200;

/// Two versions of the C, of which the recorded one is the new.
pub(crate) struct Versions<'a> {
    pub oracle: Oracle<'a>,
    pub requirements: &'a Requirements<'a>,
    /// What turns the recorded project into the old one.
    pub old: Overlay,
    pub changes: Vec<&'a Changed>,
    /// Inputs from earlier searches, the most promising first.
    pub known: Vec<Case>,
}

/// A case on which the two differ, or the first to run some changed line.
#[derive(Clone)]
pub(crate) struct Sighting {
    pub case: Case,
    /// It is neither given nor kept yet.
    pub is_new: bool,
    /// The lines of the new C that it runs.
    pub lines: Coverage,
    difference: Option<String>,
    memory_error: Option<String>,
}

impl Sighting {
    /// Whether one of `others` has the same input.
    pub(crate) fn is_among(&self, others: &[Self]) -> bool {
        let digest = input_digest(&self.case);
        others.iter().any(|it| input_digest(&it.case) == digest)
    }

    /// The case as a witness, if the two differ on it.
    pub(crate) fn witness(&self) -> Option<Witness> {
        let unseen = self.memory_error.as_ref().map(|_| "the same result".to_owned());
        let difference = self.difference.clone().or(unseen)?;
        Some(Witness {
            case: self.case.name.clone(),
            difference,
            memory_error: self.memory_error.clone(),
        })
    }
}

/// The lines that are run by the cases on which the two differ.
pub(crate) fn lines_of_witnesses(sightings: &[Sighting]) -> Coverage {
    let mut lines = Coverage::default();
    sightings.iter().filter(|it| it.witness().is_some()).for_each(|it| lines.merge(&it.lines));
    lines
}

impl Versions<'_> {
    /// What the two do differently. The inner error is why the old C does not build.
    pub(crate) fn compare(&self) -> Result<Result<Vec<Sighting>, Error>> {
        let oracle = self.oracle;
        let searches = self.requirements.allowances.settings.count != Some(0);
        let (plain, sanitized) = ferry_pool::join(
            || self.build(Flavor::Quick),
            || searches.then(|| self.build(Flavor::Sanitized)).transpose(),
        );
        let (plain, sanitized) = match (plain?, sanitized?.transpose()) {
            (Ok(plain), Ok(sanitized)) => (plain, sanitized),
            (Err(why), _) | (_, Err(why)) => return Ok(Err(why)),
        };
        oracle.observer.step("running the cases on the old C");
        let mut sightings = self.on_given_cases(&plain, sanitized.as_ref())?;
        if let Some(sanitized) = &sanitized {
            oracle.observer.step("searching for inputs on which the old C and the new differ");
            self.search(&plain, sanitized, &mut sightings)?;
        }
        Ok(Ok(sightings))
    }

    /// Whether the two differ on enough of the witnesses among `sightings` to run all the changes.
    /// There is no answer if the old C does not build.
    pub(crate) fn differ_on(&self, sightings: &[Sighting]) -> Result<Option<bool>> {
        let Ok(plain) = program_of(self.oracle.build_c(&self.old, Flavor::Quick)?)? else {
            return Ok(None);
        };
        let mut unshown = Coverage::default();
        self.changes.iter().for_each(|it| unshown.merge(&it.lines));
        let mut shown = Coverage::default();
        let witnesses = sightings.iter().filter(|it| it.difference.is_some());
        let near = witnesses.filter(|it| unshown.overlaps(&it.lines));
        for Sighting { case, lines, .. } in near.take(MAX_RERUNS) {
            if unshown.without(&shown).overlaps(lines) && self.difference(&plain, case)?.is_some() {
                shown.merge(lines);
            }
            if self.changes.iter().all(|it| it.is_run_by(&shown)) {
                return Ok(Some(true));
            }
        }
        Ok(Some(false))
    }

    /// The old C, or why it does not build.
    fn build(&self, flavor: Flavor) -> Result<Result<Artifacts, Error>> {
        program_of(self.oracle.try_build_once(&self.old, flavor)?)
    }

    fn on_given_cases(
        &self,
        plain: &Artifacts,
        sanitized: Option<&Artifacts>,
    ) -> Result<Vec<Sighting>> {
        let Oracle { recording, runner, .. } = self.oracle;
        let given = &self.requirements.cases;
        let cases: Vec<&Case> = given.iter().map(|recorded| &recorded.case).collect();
        let mut differing = Vec::new();
        runner.run_all(plain, &cases, |index, run| {
            let expected = recording.expected(given[index]);
            let mismatch = expected.map(|it| compare(cases[index], &it, &run.outcome));
            differing.extend(mismatch.transpose().map(|mismatch| (index, mismatch)));
            ControlFlow::Continue(())
        })?;
        differing.sort_by_key(|(index, _)| *index);

        let mut sightings = Vec::new();
        for (index, mismatch) in differing {
            sightings.push(Sighting {
                case: cases[index].clone(),
                is_new: false,
                lines: recording.coverage(given[index])?,
                difference: Some(mismatch?.summary),
                memory_error: self.memory_error(sanitized, cases[index])?,
            });
        }
        Ok(sightings)
    }

    fn search(
        &self,
        plain: &Artifacts,
        sanitized: &Artifacts,
        sightings: &mut Vec<Sighting>,
    ) -> Result<()> {
        let settings = self.requirements.allowances.settings;
        let mut comparison = Comparison::new(self.oracle, self.requirements, sanitized)?;
        comparison.guide(None)?;
        let mut parents = comparison.parents(TIMEOUT);
        let recording = self.oracle.recording;
        let given = parents.iter().filter_map(|case| recording.case(&case.name));
        let all_changed = self.aim(&[]);
        // Of each parent's lines only those in changed functions are kept, to spare memory.
        let near = |lines: Coverage| all_changed.without(&all_changed.without(&lines));
        let mut parent_lines: Vec<Coverage> =
            given.map(|it| recording.coverage(it).map(near)).collect::<Result<_>>()?;
        parents.extend(self.requirements.kept.iter().cloned());
        parent_lines.extend(self.lines_of(&self.requirements.kept)?.into_iter().map(near));
        let mutator = comparison.mutator(&parents, &Files::new());
        let count = settings.count_for(self.requirements.c_lines());
        let mut reached = recording.summary.coverage.clone();

        for round in 0..ROUNDS {
            let aim = self.aim(sightings);
            let nearing = parents.iter().zip(&parent_lines).filter(|it| aim.overlaps(it.1));
            let focus = thinned(nearing.map(|(case, _)| case).collect(), MIN_PARENTS, round);
            let others = thinned(parents.iter().collect(), MIN_PARENTS, round);
            let from = [focus.clone(), others].concat();
            let seed = settings.seed.wrapping_add(round as u64);
            let sample = Sample { parents: &from, focus: &focus, count, seed };
            let findings = Findings::new(MAX_CAUSES);
            let mut search = Search::for_sample(comparison.judge(), &mutator, sample, findings)?;
            let mut agreed = Vec::new();
            if round == 0 {
                // A parent may have passed the old C by luck, with a memory error.
                let known: Vec<Case> =
                    self.known.iter().take(count).chain(&from).cloned().collect();
                agreed = search.findings.run(&known, &comparison.judge(), &mutator)?;
            }
            agreed.extend(search.draw(count)?);

            let before = sightings.len();
            for (found, _) in search.findings.divergences {
                let sighting = self.examine(plain, sanitized, found.case)?;
                if sighting.witness().is_some() && !sighting.is_among(sightings) {
                    reached.merge(&sighting.lines);
                    sightings.push(sighting);
                }
            }
            self.add_first_to_reach(agreed, &mut reached, sightings)?;
            if sightings.len() == before || self.aim(sightings).is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// The lines of the functions in which no witness has run all that is changed.
    fn aim(&self, sightings: &[Sighting]) -> Coverage {
        let sources = &self.oracle.recording.summary.sources;
        let shown = lines_of_witnesses(sightings);
        let mut lines = Coverage::default();
        self.changes
            .iter()
            .filter(|it| !it.is_run_by(&shown))
            .for_each(|it| lines.merge(&it.lines));
        lines_of_functions(&functions_holding(&lines, sources), sources)
    }

    /// Adds those of `cases` that run a changed line which is not yet `reached`, the smallest first.
    fn add_first_to_reach(
        &self,
        mut cases: Vec<Case>,
        reached: &mut Coverage,
        sightings: &mut Vec<Sighting>,
    ) -> Result<()> {
        let mut unreached = Coverage::default();
        let unmet = self.changes.iter().filter(|it| !it.is_run_by(reached));
        unmet.for_each(|it| unreached.merge(&it.lines.without(reached)));
        if unreached.is_empty() || !unreached.overlaps(&self.oracle.lines_run_by_any(&cases)?) {
            return Ok(());
        }
        cases.sort_by_key(size);
        for (lines, case) in self.lines_of(&cases)?.into_iter().zip(cases) {
            if unreached.overlaps(&lines) {
                unreached = unreached.without(&lines);
                reached.merge(&lines);
                sightings.push(Sighting {
                    case,
                    is_new: true,
                    lines,
                    difference: None,
                    memory_error: None,
                });
            }
        }
        Ok(())
    }

    /// The sanitizers may be all that made the old C differ, so its plain build is asked too.
    fn examine(&self, plain: &Artifacts, sanitized: &Artifacts, case: Case) -> Result<Sighting> {
        Ok(Sighting {
            is_new: true,
            lines: self.oracle.lines_run_by(&patient(&case))?,
            difference: self.difference(plain, &case)?,
            memory_error: self.memory_error(Some(sanitized), &case)?,
            case,
        })
    }

    /// How the result of the old C, built as `plain`, differs from that of the new.
    fn difference(&self, plain: &Artifacts, case: &Case) -> Result<Option<String>> {
        let slowly = patient(case);
        let new = self.oracle.outcome_of_c(&slowly)?;
        let old = self.oracle.outcome(plain, &slowly)?;
        Ok(compare(case, &new, &old).map(|mismatch| mismatch.summary))
    }

    fn memory_error(&self, sanitized: Option<&Artifacts>, case: &Case) -> Result<Option<String>> {
        let Some(sanitized) = sanitized else { return Ok(None) };
        let report = self.oracle.runner.run(sanitized, &patient(case))?.sanitizer;
        Ok(report.as_deref().and_then(ferry_fuzz::memory_error))
    }

    /// The lines that each of `cases` runs.
    fn lines_of(&self, cases: &[Case]) -> Result<Vec<Coverage>> {
        self.oracle.traced()?;
        ferry_pool::try_map(cases, |case| self.oracle.lines_run_by(case))
    }
}

/// The program of a build that may have failed only at its documents or its tests. The outer error
/// is a fault of the machine.
fn program_of(build: Result<Artifacts, Failure>) -> Result<Result<Artifacts, Error>> {
    match build {
        Ok(built) => Ok(Ok(built)),
        Err(failure) if failure.transient => Err(failure.error),
        Err(failure) => Ok(failure.binary.ok_or(failure.error)),
    }
}
