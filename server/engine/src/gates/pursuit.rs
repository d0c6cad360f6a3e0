//! One line of a crate, and whether inputs run it.

use std::collections::HashSet;
use std::fmt;
use std::ops::{ControlFlow, RangeInclusive};
use std::sync::{Mutex, PoisonError};

use ferry_fuzz::{Mutator, Verdict, input_digest, patient, size, smallest_reaching};
use ferry_model::case::Case;
use ferry_model::gate::Finding;
use ferry_model::{Digest, Result};
use ferry_oracle::rust::Counting;

use super::comparison::{Comparison, finding};
use crate::programs::Oracle;

/// How many inputs of one batch are examined in full, if all of them run the line.
const MAX_EXAMINED: usize = 4;

/// A line of a crate.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RustLine {
    /// Its file, from the crate's root.
    pub file: String,
    /// Its number, counted from 1.
    pub number: u32,
    /// The function that holds it, as `name` or `Type::name`.
    pub function: Option<String>,
    /// The lines of that function, or else the line alone.
    pub around: RangeInclusive<u32>,
    /// The file and the name of the C function that it ports.
    pub original: Option<(String, String)>,
}

impl fmt::Display for RustLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.number)
    }
}

/// A small input that runs the line, and on which the C is a sound judge.
pub(crate) struct Witness {
    pub case: Case,
    /// Set if the Rust differs from the C on it.
    pub divergence: Option<Box<ferry_fuzz::Divergence>>,
}

impl Witness {
    /// How the two programs differ, if they do.
    pub(crate) fn finding(&self) -> Option<Finding> {
        let mut divergence = self.divergence.clone()?;
        divergence.case.name.clone_from(&self.case.name);
        Some(finding(&divergence))
    }
}

/// Looks among inputs for one that runs a line.
pub(crate) struct Pursuit<'a> {
    pub oracle: Oracle<'a>,
    pub line: &'a RustLine,
    pub counting: &'a Counting,
    pub comparison: &'a Comparison<'a>,
    pub mutator: &'a Mutator,
    /// The inputs that run the line and are no use as cases, each with the reason.
    pub unfit: Mutex<Vec<(Digest, String)>>,
}

impl Pursuit<'_> {
    /// The best of `inputs`, shrunk, if any of them runs the line and is fit to be a case.
    pub(crate) fn find_among(&self, inputs: &[Case]) -> Result<Option<Witness>> {
        let reaching = ferry_pool::try_map(inputs, |case| self.is_reached_by(case))?;
        let reaching = inputs.iter().zip(reaching).filter(|(_, reaches)| *reaches);
        let mut reaching: Vec<&Case> = reaching.map(|(case, _)| case).collect();
        reaching.sort_by_key(|case| size(case));
        let judge = self.comparison.judge();
        let mut agreeing = None;
        for case in reaching.into_iter().take(MAX_EXAMINED) {
            // Once an input agrees, only one that shows a difference would be better.
            if agreeing.is_some() && !matches!(judge.judge_patiently(case)?, Verdict::Diverges(_)) {
                continue;
            }
            self.oracle.observer.step("shrinking an input that runs the line");
            let (small, verdict) =
                smallest_reaching(&judge, self.mutator, case, &|it| self.is_reached_by(it))?;
            let reason = match verdict {
                Verdict::Agrees => {
                    agreeing = Some(Witness { case: small, divergence: None });
                    continue;
                }
                Verdict::Diverges(found) => {
                    return Ok(Some(Witness { case: small, divergence: Some(found) }));
                }
                Verdict::BugInC(report) => format!("the C is undefined on it: {report}"),
                Verdict::Waits => "it needs the C of a later level".to_owned(),
                Verdict::Waived => "the two differ on it in a way that is waived".to_owned(),
                Verdict::Unusable => {
                    "the C is too slow on it, or does not repeat itself".to_owned()
                }
            };
            self.unfit
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .push((input_digest(case), reason));
        }
        Ok(agreeing)
    }

    /// Why `case` was no use, if it runs the line.
    pub(crate) fn why_unfit(&self, case: &Case) -> Option<String> {
        let unfit = self.unfit.lock().unwrap_or_else(PoisonError::into_inner);
        let digest = input_digest(case);
        unfit.iter().find(|(input, _)| *input == digest).map(|(_, reason)| reason.clone())
    }

    /// The distinct reasons for which inputs that run the line were no use.
    pub(crate) fn reasons(&self) -> Vec<String> {
        let unfit = self.unfit.lock().unwrap_or_else(PoisonError::into_inner);
        let mut seen = HashSet::new();
        unfit
            .iter()
            .map(|(_, reason)| reason.clone())
            .filter(|it| seen.insert(it.clone()))
            .collect()
    }

    fn is_reached_by(&self, case: &Case) -> Result<bool> {
        let run = self.oracle.runner.run(&self.counting.program, &patient(case))?;
        Ok(self.counting.reaches(&run, &self.line.file, self.line.number))
    }
}

/// Which of some cases come how near to a line.
pub(crate) struct Approach<'a> {
    /// Those that run the line itself.
    pub reaching: Vec<&'a Case>,
    /// Those that run its function.
    pub near: Vec<&'a Case>,
}

impl<'a> Approach<'a> {
    pub(crate) fn of(
        oracle: Oracle<'_>,
        counting: &Counting,
        line: &RustLine,
        cases: &[&'a Case],
    ) -> Result<Self> {
        let mut approach = Self { reaching: Vec::new(), near: Vec::new() };
        oracle.runner.run_all(&counting.program, cases, |index, run| {
            let mut ran = counting.counts(&run).into_iter().map(|(it, _)| &counting.regions[it]);
            if counting.reaches(&run, &line.file, line.number) {
                approach.reaching.push(cases[index]);
            } else if ran.any(|it| it.file == line.file && line.around.contains(&it.start.0)) {
                approach.near.push(cases[index]);
            }
            ControlFlow::Continue(())
        })?;
        approach.reaching.sort_by_key(|case| &case.name);
        approach.near.sort_by_key(|case| &case.name);
        Ok(approach)
    }
}
