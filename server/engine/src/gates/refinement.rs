//! The checks that only a refinement has.

use ferry_model::gate::{Finding, Gate, Verdict};
use ferry_model::measure::Unseen;
use ferry_model::{Files, Result};

use super::{Check, Judgement, Needs, Report};
use crate::programs::Cargo;
use crate::project::observe::Observer;

/// `cargo test`, which stands in for the cases of a crate that has no C behind it.
pub(crate) struct OwnTests<'a> {
    pub cargo: &'a Cargo,
    pub observer: &'a dyn Observer,
}

impl Check for OwnTests<'_> {
    fn needs(&self) -> Needs {
        Needs::Source
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        self.observer.step("running cargo test");
        let tested = self.cargo.test(files)?;
        judgement.passed = tested.passed;
        judgement.failing = tested.failing;
        judgement.transient |= tested.transient;
        Ok(Some(match tested.errors.is_empty() {
            true => Report::new(Gate::Cases, Vec::from_iter(tested.failure)),
            false => Report::new(Gate::Build, tested.errors),
        }))
    }
}

/// A port may miss a few generated cases, but a refinement may miss no more than it did before.
pub(crate) struct NoWorse<'a> {
    /// The verdict on the crate that the refinement started from.
    pub baseline: Option<&'a Verdict>,
}

impl Check for NoWorse<'_> {
    fn needs(&self) -> Needs {
        Needs::CleanRecord
    }

    fn run(&self, _: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        let Some(baseline) = self.baseline else { return Ok(None) };
        let misses = |unseen: Option<Unseen>| unseen.map_or(0, |it| it.compared - it.agreed);
        let (gate, message) = if misses(judgement.unseen) > misses(baseline.unseen) {
            (Gate::Generated, "more generated cases differ from the C than before")
        } else if judgement.passed < baseline.passed {
            (Gate::Cases, "fewer tests run than before")
        } else {
            return Ok(None);
        };
        Ok(Some(Report::new(gate, vec![Finding::new("case", message)])))
    }
}
