//! The gates: one pipeline from a crate and its requirements to a [`Judgement`].
//!
//! Runs, `check`, refining and workers' requests differ only in which [`Check`]s they put in it.
//! Nothing here can reach the journal. What a judgement finds is for its caller to save.

pub(crate) mod boundary;
pub(crate) mod cause;
pub(crate) mod claim;
pub(crate) mod comparison;
pub(crate) mod contrast;
pub(crate) mod generated;
pub(crate) mod given;
pub(crate) mod listing;
pub(crate) mod pursuit;
pub(crate) mod refinement;
pub(crate) mod requirements;
pub(crate) mod speed;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::time::Instant;

use ferry_model::gate::{Finding, Gate, Verdict};
use ferry_model::measure::{Speed, Unseen};
use ferry_model::{Digest, Files, Result, TreeId};
use ferry_oracle::Artifacts;

use crate::cases::Found;

/// How many findings a verdict keeps.
const MAX_FINDINGS: usize = 40;

/// One step of the pipeline.
pub(crate) trait Check {
    /// How far a crate must have come for this check to run.
    fn needs(&self) -> Needs;

    /// Looks at the crate, and notes its measurements in `judgement`. Returns `None` if it had
    /// nothing to look at. An error is the machine's fault, never the crate's.
    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>>;
}

/// How far a crate must have come for a check to run. The cheap checks run whenever they can,
/// since whoever fixes one finding wants to know of the others too.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Needs {
    Source,
    /// It has been built.
    Program,
    /// No check has objected.
    CleanRecord,
}

/// What one check holds against a crate. With no findings, the crate is through that gate.
#[derive(Debug)]
pub(crate) struct Report {
    pub gate: Gate,
    pub findings: Vec<Finding>,
    /// How many things are wrong, which can be more than there are findings.
    pub faults: usize,
}

impl Report {
    pub(crate) fn new(gate: Gate, findings: Vec<Finding>) -> Self {
        Self { gate, faults: findings.len(), findings }
    }
}

/// All that the checks have made of a crate so far. The fields that a [`Verdict`] has too mean the
/// same there.
#[derive(Debug, Default)]
pub(crate) struct Judgement {
    /// The first gate that objected, with its number of faults. Only the pipeline sets it.
    stopped: Option<(Gate, usize)>,
    findings: Vec<Finding>,
    seconds: BTreeMap<Gate, f64>,
    /// The program, if it built.
    pub artifacts: Option<Artifacts>,
    /// The same for finding memory errors, if it has a library.
    pub watched: Option<Artifacts>,
    pub passed: usize,
    pub failing: Vec<String>,
    /// The kept cases that pass, which `passed` does not count.
    pub kept_passing: Vec<String>,
    pub unlisted_crates: Vec<String>,
    pub crate_uses: Vec<String>,
    pub refused_calls: Vec<String>,
    pub unmet_needs: Vec<String>,
    pub unverified: bool,
    pub untested: Vec<String>,
    pub untested_lines: Vec<String>,
    pub tolerated: Vec<Finding>,
    pub unseen: Option<Unseen>,
    pub excused: usize,
    pub quirks: Vec<String>,
    pub speed: Option<Speed>,
    /// The cases that the checks turned up.
    pub found: Found,
    /// A timeout or a limit had a hand in it, so another try may end otherwise.
    pub transient: bool,
}

/// Puts a crate through `checks`, in order.
pub(crate) fn run(files: &Files, checks: &[&dyn Check]) -> Result<Judgement> {
    Judgement::default().go_on(files, checks)
}

impl Judgement {
    /// Puts the same crate through more checks.
    pub(crate) fn go_on(mut self, files: &Files, checks: &[&dyn Check]) -> Result<Self> {
        for check in checks {
            let can_run = match check.needs() {
                Needs::Source => true,
                Needs::Program => self.artifacts.is_some(),
                Needs::CleanRecord => self.passes(),
            };
            if !can_run {
                continue;
            }
            let started = Instant::now();
            let Some(report) = check.run(files, &mut self)? else { continue };
            tracing::debug!("the {} gate has {} findings", report.gate, report.findings.len());
            *self.seconds.entry(report.gate).or_default() += started.elapsed().as_secs_f64();
            if !report.findings.is_empty() {
                self.stopped.get_or_insert((report.gate, report.faults));
            }
            self.findings.extend(report.findings);
        }
        Ok(self)
    }

    pub(crate) fn passes(&self) -> bool {
        self.stopped.is_none()
    }

    /// Everything that is wrong, in the order of the gates.
    pub(crate) fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The judgement as the journal keeps it, for the crate `tree` held to `spec`.
    pub(crate) fn verdict(&self, tree: TreeId, spec: Digest) -> Verdict {
        Verdict {
            tree,
            spec,
            stopped_at: self.stopped.map(|(gate, _)| gate),
            faults: self.stopped.map_or(0, |(_, faults)| faults),
            findings: self.findings.iter().take(MAX_FINDINGS).cloned().collect(),
            saw_effects: true,
            passed: self.passed,
            failing: self.failing.clone(),
            unlisted_crates: self.unlisted_crates.clone(),
            crate_uses: self.crate_uses.clone(),
            refused_calls: self.refused_calls.clone(),
            unmet_needs: self.unmet_needs.clone(),
            unverified: self.unverified,
            untested: self.untested.clone(),
            untested_lines: self.untested_lines.clone(),
            preliminary: false,
            runs_all_that_is_added: false,
            tolerated: self.tolerated.clone(),
            unseen: self.unseen,
            excused: self.excused,
            quirks: self.quirks.clone(),
            speed: self.speed.clone(),
            seconds: self.seconds.clone(),
        }
    }
}
