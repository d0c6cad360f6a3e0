//! The gates on a library's boundary that need a build: its interface, and its use of memory.

use ferry_boundary::{VARIADIC_SUFFIX, differences};
use ferry_model::case::Case;
use ferry_model::gate::{Finding, Gate};
use ferry_model::{Files, Result};
use ferry_oracle::Artifacts;

use super::requirements::{Requirements, Target};
use super::{Check, Judgement, Needs, Report};
use crate::programs::{Cargo, Oracle, Places};

/// How many memory faults get their place in the code. Finding that is slow, and most faults show in
/// many cases.
const PLACED: usize = 3;

/// The library has the C's exports, signatures and layouts, also where no case calls it.
pub(crate) struct SameInterface<'a> {
    pub oracle: Oracle<'a>,
    pub cargo: &'a Cargo,
    pub requirements: &'a Requirements<'a>,
}

impl Check for SameInterface<'_> {
    fn needs(&self) -> Needs {
        Needs::Program
    }

    fn run(&self, files: &Files, judgement: &mut Judgement) -> Result<Option<Report>> {
        let Requirements { policy, target, .. } = self.requirements;
        let (Some(package), Some(rust)) = (policy.library(), &judgement.artifacts) else {
            return Ok(None);
        };
        self.oracle.observer.step(&format!("comparing the interface of {target}"));
        let checked = match self.cargo.checked(files, policy)? {
            Ok(checked) => checked,
            Err(findings) => return Ok(Some(Report::new(Gate::Build, findings))),
        };
        let wanted = &package.interface;
        let mut findings = differences(wanted, &checked.interface);
        // A transpiled library keeps the names by which its files call each other.
        if *target != Target::Refinement {
            let is_wanted =
                |name: &str| wanted.export(name.trim_end_matches(VARIADIC_SUFFIX)).is_some();
            let extra = checked.symbols.iter().filter(|name| !is_wanted(name));
            findings.extend(extra.map(|name| {
                Finding::new(
                    "export",
                    format!("`{name}` is an export that the C lacks; take its `no_mangle` off"),
                )
            }));
        }
        judgement.watched = Some(self.oracle.watched(rust, checked.library)?);
        Ok(Some(Report::new(Gate::Build, findings)))
    }
}

/// A finding for each of `cases` on which the port has a memory error, a leak or a panic that the C
/// lacks.
pub(super) fn memory_faults(
    oracle: Oracle<'_>,
    watched: &Artifacts,
    cases: &[&Case],
) -> Result<Vec<Finding>> {
    oracle.observer.step("watching the memory of the Rust");
    let faults =
        ferry_pool::try_map(cases, |case| oracle.memory_fault(watched, case, Places::Unwanted))?;
    let mut findings = Vec::new();
    for (case, fault) in cases.iter().zip(faults) {
        let Some(mut fault) = fault else { continue };
        if findings.len() < PLACED {
            fault = oracle.memory_fault(watched, case, Places::Wanted)?.unwrap_or(fault);
        }
        let message = format!("{}: {}", case.name, fault.message);
        findings.push(Finding { message, case: Some(case.name.clone()), ..fault });
    }
    Ok(findings)
}
