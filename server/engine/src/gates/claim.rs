//! Trying an agent's claim against the C, to learn which inputs it is about.

use std::collections::BTreeSet;
use std::fmt::Write;

use ferry_fuzz::{Build, Programs, Soundness, patient};
use ferry_model::Result;
use ferry_model::case::Case;
use ferry_model::coverage::Coverage;
use ferry_model::escalation::{Cause, Place};
use ferry_model::gate::Verdict;
use ferry_model::text::{count, list};
use ferry_oracle::compare;

use super::cause;
use super::comparison::trapped_build;
use super::requirements::Requirements;
use crate::programs::{Oracle, Pair};

/// How often a case that is said to be wrong is run again on the C.
const RERUNS: usize = 5;
/// How many failing cases one claim can put in doubt.
const MAX_CLAIMED: usize = 50;

/// What trying a claim showed.
#[derive(Default)]
pub(crate) struct Tried {
    /// The cases that accepting the claim would waive.
    pub upheld: Vec<String>,
    pub evidence: String,
    /// What else it would waive.
    pub cause: Option<Cause>,
}

/// An agent's words, and the crate that they are about.
pub(crate) struct Claim<'a> {
    pub oracle: Oracle<'a>,
    pub words: &'a str,
    pub requirements: &'a Requirements<'a>,
    pub verdict: &'a Verdict,
    /// The sanitizers' reports that have proved harmless.
    pub harmless: Vec<&'a str>,
}

impl Claim<'_> {
    /// Tries the claim that the C is undefined on some cases. Where no tool shows that, the line
    /// that the agent names goes to a person.
    pub(crate) fn try_as_undefined(&self) -> Result<Tried> {
        self.oracle.observer.step("trying a claim against the C");
        let mut doubted = self.named_or_all_failing();
        doubted.truncate(MAX_CLAIMED);
        let has_sanitizers =
            self.oracle.sanitized().inspect_err(|error| tracing::warn!("{error}")).is_ok();
        let mut tried = Tried::default();
        for case in &doubted {
            if let Some(fault) = self.fault_of_the_c(case, has_sanitizers)? {
                let _ = writeln!(tried.evidence, "{}: {fault}", case.name);
                tried.upheld.push(case.name.clone());
            }
        }
        if !tried.upheld.is_empty() {
            return Ok(tried);
        }

        let sanitizers =
            if has_sanitizers { "found nothing that changes it" } else { "could not be built" };
        tried.evidence = format!(
            "The C repeated its result {RERUNS} times on {}, and the sanitizers {sanitizers}.",
            count(doubted.len(), "case")
        );
        let whole = self.oracle.written_c()?;
        let mut first_objection = None;
        for place in cause::named_places(self.words, &whole, &self.requirements.c) {
            match self.cases_at(&place)? {
                Ok(cases) if doubted.iter().any(|case| cases.contains(&case.name)) => {
                    return Ok(self.uphold_at(place, cases, tried.evidence));
                }
                Ok(_) => first_objection.get_or_insert(format!(" None of them comes to {place}.")),
                Err(error) => first_objection.get_or_insert(format!(
                    " The C does not build with a test at {place}: {error}"
                )),
            };
        }
        tried.evidence.extend(first_objection);
        Ok(tried)
    }

    /// Works out what leaving a feature out would cover: the functions that the agent names, or
    /// without any, the cases.
    pub(crate) fn try_as_feature(&self) -> Result<Tried> {
        let recording = self.oracle.recording;
        let sources = &recording.summary.sources;
        let mut named = cause::named_functions(self.words, sources);
        let whole = self.oracle.written_c()?;
        if let Some(place) = cause::named_places(self.words, &whole, &self.requirements.c).first() {
            named.extend(cause::functions_holding(
                &Coverage::of_line(&place.file, place.line),
                sources,
            ));
        }

        let passing = self.passing();
        let mut functions = Vec::new();
        let mut shared = Vec::new();
        let mut upheld = BTreeSet::new();
        for name in named {
            let cases = self.cases_running(&cause::lines_of_functions([&name], sources))?;
            let given = cases.iter().filter(|name| recording.case(name).is_some()).count();
            // While nothing passes yet, only their number tells that the cases need the function.
            let is_common = passing.is_empty() && 2 * given > recording.cases.len();
            if is_common || !cases.is_disjoint(&passing) {
                shared.push(name);
            } else {
                functions.push(name);
                upheld.extend(cases);
            }
        }
        if functions.is_empty() {
            upheld.extend(self.named_or_all_failing().into_iter().map(|case| case.name.clone()));
        }
        let mut evidence = String::new();
        if !shared.is_empty() {
            evidence = format!("Other cases need {}, which stays.", list(&shared, 8));
        }
        let cause = Cause::Feature { name: cause::feature_name(self.words), functions };
        Ok(Tried { upheld: upheld.into_iter().collect(), evidence, cause: Some(cause) })
    }

    /// The claim holds as far as Ferry can tell: `cases` come to `place`.
    fn uphold_at(&self, place: Place, mut cases: BTreeSet<String>, evidence: String) -> Tried {
        let passing = cases.intersection(&self.passing()).count();
        // If cases can come here and pass, those of higher levels have to show that they cannot.
        if passing > 0 {
            cases.retain(|name| self.verdict.failing.contains(name));
        }
        let evidence = format!("{evidence}\n{}:{} is `{}`", place.file, place.line, place.text);
        // A report spells the path as the compiler was given it, so only the file's name is sure.
        let name = place.file.rsplit('/').next().unwrap_or_default();
        let at = format!("{name}:{}", place.line);
        let harmless = self.harmless.iter().any(|report| cause::mentions(report, &at));
        let cause = Some(Cause::Undefined { place, passing, harmless });
        Tried { upheld: cases.into_iter().collect(), evidence, cause }
    }

    /// Why the C is no judge of a case, if a rerun or a tool shows that.
    fn fault_of_the_c(&self, case: &Case, has_sanitizers: bool) -> Result<Option<String>> {
        let oracle = self.oracle;
        let (case, expected) = match oracle.recording.case(&case.name) {
            Some(recorded) => (case.clone(), oracle.recording.expected(recorded)?),
            // A generated case's time is short, and running out of it would prove nothing.
            None => (patient(case), oracle.outcome_of_c(&patient(case))?),
        };
        for _ in 0..RERUNS {
            if let Some(mismatch) = compare(&case, &expected, &oracle.outcome_of_c(&case)?) {
                return Ok(Some(format!("the result varies: {}", mismatch.summary)));
            }
        }
        if !has_sanitizers {
            return Ok(None);
        }
        let pair = Pair::new(oracle, None, &oracle.recording.artifacts()?)?;
        let seen = pair.run(Build::Plain, &case)?.outcome;
        match ferry_fuzz::examine(&pair, &case, &seen)? {
            Soundness::Undefined(report) => Ok(Some(report)),
            Soundness::Sound | Soundness::Unknown => Ok(None),
        }
    }

    /// The given cases and the failing kept ones that come to `place` while its condition holds.
    /// The inner error says why the C does not build with that condition.
    fn cases_at(&self, place: &Place) -> Result<Result<BTreeSet<String>, String>> {
        let oracle = self.oracle;
        let at_line = self.cases_running(&Coverage::of_line(&place.file, place.line))?;
        let Some(condition) = place.when.as_ref().filter(|_| !at_line.is_empty()) else {
            return Ok(Ok(at_line));
        };
        let trapped = match trapped_build(oracle, &place.file, place.line, condition)? {
            Ok(trapped) => trapped,
            Err(failure) => {
                let complaint = failure.log.lines().find(|line| line.contains("error"));
                return Ok(Err(format!("{}.", complaint.unwrap_or(&failure.error.message))));
            }
        };
        let cases: Vec<&Case> = at_line.iter().filter_map(|name| self.case(name)).collect();
        let sprung = ferry_pool::try_map(&cases, |case| -> Result<_> {
            let case = patient(case);
            let expected = oracle.outcome_of_c(&case)?;
            let differs = compare(&case, &expected, &oracle.outcome(&trapped, &case)?).is_some();
            Ok(differs.then_some(case.name))
        })?;
        Ok(Ok(sprung.into_iter().flatten().collect()))
    }

    /// The given cases of every level, and the failing kept ones, that run any of `lines`.
    fn cases_running(&self, lines: &Coverage) -> Result<BTreeSet<String>> {
        let mut names = BTreeSet::from_iter(self.oracle.given_cases_running(lines)?);
        for case in &self.requirements.kept {
            if self.verdict.failing.contains(&case.name)
                && lines.overlaps(&self.oracle.lines_run_by(&patient(case))?)
            {
                names.insert(case.name.clone());
            }
        }
        names.retain(|name| !self.requirements.allowances.waived_names.contains(name));
        Ok(names)
    }

    /// The level's given cases that the crate passes.
    fn passing(&self) -> BTreeSet<String> {
        if self.verdict.passed == 0 {
            return BTreeSet::new();
        }
        let names = self.requirements.cases.iter().map(|recorded| &recorded.case.name);
        names.filter(|name| !self.verdict.failing.contains(name)).cloned().collect()
    }

    fn named_or_all_failing(&self) -> Vec<&Case> {
        let failing = self.verdict.failing.iter().filter_map(|name| self.case(name));
        let (named, others): (Vec<_>, _) =
            failing.partition(|case| cause::mentions(self.words, &case.name));
        if named.is_empty() { others } else { named }
    }

    fn case(&self, name: &str) -> Option<&Case> {
        let given = self.oracle.recording.case(name).map(|recorded| &recorded.case);
        given.or_else(|| self.requirements.kept.iter().find(|case| case.name == name))
    }
}
