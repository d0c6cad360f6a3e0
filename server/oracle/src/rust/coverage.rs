//! How much of a crate its cases run, from rustc's own instrumentation.

use std::collections::BTreeMap;
use std::ops::ControlFlow;

use ferry_model::case::Case;
use ferry_model::{Error, Result};
use ferry_sandbox::Sandbox;
use llvm_profparser::instrumentation_profile::types::InstrumentationProfile;
use llvm_profparser::{CoverageMapping, CoverageReport, parse_bytes};

use super::{CargoBuild, Crate, Toolchain, Wrapper};
use crate::{Artifacts, Runner};

/// The percentage of the crate's executable lines that `cases` run. `None` if it does not build, or
/// if no case comes to an end.
pub fn coverage(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
    runner: &Runner,
    cases: &[&Case],
) -> Result<Option<f64>> {
    let Ok(cargo) = CargoBuild::enter(sandbox, toolchain, krate)? else { return Ok(None) };
    let built = cargo.run("build", Wrapper::Coverage)?.succeeded;
    let Some(product) = cargo.product()?.filter(|_| built) else { return Ok(None) };
    let mut binary = Artifacts::load(&product)?;
    binary.profiled = true;

    let mut profile = InstrumentationProfile::default();
    runner.run_all(&binary, cases, |_, run| {
        // A program that was killed leaves a profile that is empty or cut short.
        run.probes.values().flat_map(|bytes| parse_bytes(bytes)).for_each(|it| profile.merge(&it));
        ControlFlow::Continue(())
    })?;
    if profile.is_empty() {
        return Ok(None);
    }
    let objects = [product];
    match CoverageMapping::new(&objects, &profile, false).and_then(|it| it.generate_report()) {
        Ok(report) => Ok(percent(&report)),
        Err(cause) => Err(Error::system(format!("cannot read the Rust's coverage: {cause}")).hint(
            "this rustc may be newer than Ferry knows; the report works without `--coverage`",
        )),
    }
}

/// A line counts if a region of code lies on it, and has run if any such region has.
fn percent(report: &CoverageReport) -> Option<f64> {
    let (mut executable, mut run) = (0_u32, 0_u32);
    for file in report.files.values() {
        let mut lines = BTreeMap::<_, bool>::new();
        for (region, &count) in &file.hits {
            for line in region.line_start..=region.line_end {
                *lines.entry(line).or_default() |= count > 0;
            }
        }
        executable += lines.len() as u32;
        run += lines.values().filter(|&&has_run| has_run).count() as u32;
    }
    (executable > 0).then(|| 100.0 * f64::from(run) / f64::from(executable))
}
