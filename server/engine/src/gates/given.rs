//! The first three gates, which `ferry check` runs too: the audit, the build and the given cases.

use std::fs;
use std::ops::ControlFlow;

use ferry_model::escalation::Cause;
use ferry_model::gate::{Finding, Gate};
use ferry_model::{Context, Files, Result};
use ferry_syntax::rust::{Boundary, Policy, audit, refused_calls, unlisted_crates};

use super::boundary::{SameInterface, memory_faults};
use super::requirements::{Requirements, Target};
use super::{Check, Judgement, Needs, Report};
use crate::programs::{Cargo, Oracle};
use crate::replacing::needs;

/// After this many cases hit a limit, the rest are not run: a port that hangs would take hours.
const MAX_STOPPED: usize = 6;

/// Puts a crate through the audit, the build and the given cases.
pub(crate) fn run(
    oracle: Oracle<'_>,
    cargo: &Cargo,
    requirements: &Requirements<'_>,
    files: &Files,
) -> Result<Judgement> {
    let audit = Audit { oracle, requirements };
    let build = Build { oracle, cargo, requirements };
    let cases = Cases { oracle, requirements };
    let interface = SameInterface { oracle, cargo, requirements };
    super::run(files, &[&audit, &build, &interface, &cases])
}

/// No unsafe code and no cheating.
struct Audit<'a> {
    oracle: Oracle<'a>,
    requirements: &'a Requirements<'a>,
}

impl Check for Audit<'_> {
    fn needs(&self) -> Needs {
        Needs::Source
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        if self.requirements.target == Target::Refinement {
            return Ok(None);
        }
        let policy = self.policy()?;
        judgement.unlisted_crates = unlisted_crates(files, &policy);
        self.note_needs(files, judgement)?;
        let mut findings = audit(files, &policy);
        let refused = refused_calls(files, &policy);
        let place = |it: &Finding| Some(format!("{}:{}", it.file.as_ref()?, it.line?));
        judgement.refused_calls = refused.iter().filter_map(place).collect();
        if !self.may_refuse_calls() {
            findings.extend(refused);
        }
        Ok(Some(Report::new(Gate::Audit, findings)))
    }
}

impl Audit<'_> {
    /// Notes what the C takes from the system, beside the crates that the port has for it.
    fn note_needs(&self, files: &Files, judgement: &mut Judgement) -> Result<()> {
        let needs = needs::of_the_c(self.oracle)?;
        let crates = unlisted_crates(files, &Policy::default());
        if !judgement.unlisted_crates.is_empty() {
            judgement.crate_uses = needs::uses(&needs, &crates, &judgement.unlisted_crates);
        }
        if !self.requirements.is_reduced {
            judgement.unmet_needs = needs::unmet(&needs, &crates);
        }
        Ok(())
    }

    /// Whether `ENOSYS` is only listed, and no fault. A feature that a person has left out has to
    /// fail somehow, and a crate that is no level's has no translator to go back to.
    fn may_refuse_calls(&self) -> bool {
        let Requirements { target, allowances, .. } = self.requirements;
        let is_feature = |cause: &Cause| matches!(cause, Cause::Feature { .. });
        target.level().is_none() || allowances.causes.iter().any(is_feature)
    }

    fn policy(&self) -> Result<Policy> {
        let Oracle { program, recording, .. } = self.oracle;
        let mut expected = Vec::new();
        for recorded in &self.requirements.cases {
            let outcome = recording.expected(recorded)?;
            expected.push((recorded.case.name.clone(), outcome.stdout));
            expected.push((recorded.case.name.clone(), outcome.stderr));
        }
        let mut c_source = Vec::new();
        for source in &recording.summary.sources {
            c_source.extend(fs::read(recording.stage().join(&source.path)).cannot("read the C")?);
        }
        let boundary = self.requirements.policy.library().map(|package| {
            let exports = &package.interface.exports;
            Boundary {
                exports: exports.iter().map(|export| export.name.clone()).collect(),
                variadic: exports.iter().filter(|export| export.is_variadic()).count(),
                is_whole: !self.requirements.is_reduced,
            }
        });
        Ok(Policy {
            boundary,
            program: program.name.clone(),
            binary: program.binary.as_str().to_owned(),
            allowed_crates: self.requirements.policy.crates.clone(),
            expected,
            c_source,
        })
    }
}

/// It builds, with no warnings.
struct Build<'a> {
    oracle: Oracle<'a>,
    cargo: &'a Cargo,
    requirements: &'a Requirements<'a>,
}

impl Check for Build<'_> {
    fn needs(&self) -> Needs {
        Needs::Source
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        let Requirements { target, policy, is_reduced, .. } = self.requirements;
        self.oracle.observer.step(&format!("building {target}"));
        let mut build = self.cargo.build(files, policy)?;
        if *target == Target::Refinement {
            // A crate that is being refined came with its warnings.
            build.findings.retain(|finding| finding.rule != "warning");
        }
        if *is_reduced {
            // Code that nothing uses yet may be waiting for a later level.
            build.findings.retain(|finding| !finding.dead_code || finding.rule != "warning");
        }
        judgement.artifacts = build.binary;
        judgement.transient |= build.transient;
        Ok(Some(Report::new(Gate::Build, build.findings)))
    }
}

/// Every given case matches the C, and shows no memory error that the C lacks.
struct Cases<'a> {
    oracle: Oracle<'a>,
    requirements: &'a Requirements<'a>,
}

impl Check for Cases<'_> {
    fn needs(&self) -> Needs {
        Needs::Program
    }

    fn run(&self, _: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        let Oracle { runner, recording, observer, .. } = self.oracle;
        let Requirements { target, cases, .. } = self.requirements;
        let Some(rust) = &judgement.artifacts else { return Ok(None) };
        let step = format!("running the cases on {target}");
        let mut done = 0;
        let mut stopped = 0;
        let failures = runner.check(recording, rust, cases, |_, mismatch| {
            done += 1;
            stopped += usize::from(mismatch.is_some_and(|mismatch| mismatch.transient));
            observer.part_of_step(&step, done, cases.len());
            if stopped < MAX_STOPPED { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        judgement.transient |= stopped > 0;
        let failures = failures.iter().map(|(it, mismatch)| mismatch.finding(&it.case.name));
        let mut findings: Vec<Finding> = failures.collect();
        if let Some(watched) = judgement.watched.as_ref().filter(|_| stopped == 0) {
            // A whole suite's calls are cases of their own.
            let single =
                cases.iter().filter(|it| !it.case.caller.built || recording.summary.calls == 0);
            let faults = memory_faults(
                self.oracle,
                watched,
                &single.map(|it| &it.case).collect::<Vec<_>>(),
            )?;
            // Such a fault is the cause of whatever else its case shows.
            findings.retain(|finding| faults.iter().all(|fault| fault.case != finding.case));
            findings.splice(..0, faults);
        }
        judgement.passed = done.saturating_sub(findings.len());
        judgement.failing = findings.iter().filter_map(|finding| finding.case.clone()).collect();
        let faults = cases.len() - judgement.passed;
        Ok(Some(Report { gate: Gate::Cases, findings, faults }))
    }
}
