//! The runs of the C that expose undefined behaviour, and what the given cases say about them.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use bstr::ByteSlice;
use ferry_fuzz::{Build, Disturbance, Run};
use ferry_model::case::Case;
use ferry_model::config::InsidePath;
use ferry_model::{Error, Result};
use ferry_oracle::c::Flavor;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, compare};
use ferry_sandbox::system_path;

use super::Oracle;
use super::memory::lacks_runtime;

/// A given case that takes the C longer than this is not run with instruments.
const SLOWEST: Duration = Duration::from_millis(200);
/// How many given cases are run to learn which of UBSan's complaints users live with.
const RELIANCE_SAMPLE: usize = 200;
/// How many given cases the disturbed build is tried on before it is believed.
const TRUST_SAMPLE: usize = 12;

/// Where the C lies while a script that calls valgrind stands in its place.
const UNDER_VALGRIND: &str = ".ferry-program";
/// How the names of valgrind's logs start.
const VALGRIND_LOG: &str = ".ferry-valgrind";

/// What is made or learnt when it is first needed.
#[derive(Default)]
pub(super) struct Disturbed {
    build: OnceLock<Result<Option<Artifacts>>>,
    under_valgrind: OnceLock<Result<Option<Artifacts>>>,
    relied_on: OnceLock<Result<BTreeSet<String>>>,
}

impl<'a> Oracle<'a> {
    /// Runs a case on the disturbed C. Returns `None` if that is not to be had here.
    pub(super) fn run_disturbed(&self, how: Disturbance, case: &Case) -> Result<Option<Run>> {
        let program = match how {
            Disturbance::Surroundings => self.disturbed()?,
            Disturbance::Valgrind => {
                get_or_make(&self.extra_builds.disturbed.under_valgrind, || self.under_valgrind())?
                    .as_ref()
            }
        };
        let Some(program) = program else { return Ok(None) };
        let run = self.runner_of(Build::Sanitized).run(program, case)?;
        if lacks_runtime(&run.outcome) {
            return Ok(None);
        }
        let logs = run.outcome.files.iter().filter(|(path, _)| path.contains(VALGRIND_LOG));
        let logs: String = logs.flat_map(|(_, log)| log).map(|log| log.to_str_lossy()).collect();
        Ok(Some(Run {
            outcome: run.outcome,
            counters: Vec::new(),
            report: run.sanitizer.or(Some(logs)),
        }))
    }

    /// The disturbed build of the C, unless it fails to build or objects to most given cases.
    pub(crate) fn disturbed(&self) -> Result<Option<&'a Artifacts>> {
        let make = || match self.try_build_once(&Overlay::new(), Flavor::Disturbed)? {
            Ok(build) if self.is_believable(&build)? => Ok(Some(build)),
            Ok(_) => {
                tracing::warn!("the disturbed build of the C fails most cases, so it is not used");
                Ok(None)
            }
            Err(failure) => {
                tracing::warn!("there is no disturbed build of the C: {}", failure.error);
                Ok(None)
            }
        };
        Ok(get_or_make(&self.extra_builds.disturbed.build, make)?.as_ref())
    }

    /// Whether UBSan complains at `place` on a given case too.
    pub(super) fn is_relied_on(&self, place: &str) -> Result<bool> {
        let learn = || {
            let mut places = BTreeSet::new();
            for case in self.sample(RELIANCE_SAMPLE) {
                let run = self.runner_of(Build::Sanitized).run(self.sanitized()?, case)?;
                let report = run.sanitizer.unwrap_or_default();
                places.extend(ferry_fuzz::places_in(&report).map(str::to_owned));
            }
            Ok(places)
        };
        Ok(get_or_make(&self.extra_builds.disturbed.relied_on, learn)?.contains(place))
    }

    /// A build that most given cases fail on would excuse every input, so it tells nothing.
    fn is_believable(&self, build: &Artifacts) -> Result<bool> {
        let plain = self.recording.artifacts()?;
        let cases = self.sample(TRUST_SAMPLE);
        let mut objections = 0;
        for case in &cases {
            let expected = self.runner_of(Build::Plain).run(&plain, case)?.outcome;
            let actual = self.runner_of(Build::Sanitized).run(build, case)?.outcome;
            objections += usize::from(compare(case, &expected, &actual).is_some());
        }
        Ok(2 * objections <= cases.len())
    }

    /// A script that runs the project's own build under valgrind, if that is installed.
    fn under_valgrind(&self) -> Result<Option<Artifacts>> {
        if self.program.ported().is_empty() {
            return Ok(None);
        }
        let mut places = system_path().split(':').map(|folder| Path::new(folder).join("valgrind"));
        let Some(valgrind) = places.find(|path| path.is_file()) else {
            tracing::debug!("valgrind is not in {}", system_path());
            return Ok(None);
        };
        let script = format!(
            "#!/bin/sh\nhere=$(dirname \"$(readlink -f \"$0\")\")\n\
             exec {} -q --undef-value-errors=no --vgdb=no --read-inline-info=no \
             --log-file=\"$here/{VALGRIND_LOG}.%p\" \"$here/{UNDER_VALGRIND}\" \"$@\"\n",
            valgrind.display()
        );
        let beside = Path::new(self.program.binary.as_str()).with_file_name(UNDER_VALGRIND);
        let beside = InsidePath::try_from(beside.display().to_string()).map_err(Error::usage)?;
        Ok(Some(self.recording.artifacts()?.behind(script.as_bytes(), &beside)))
    }

    /// At most `most` quick given cases, spread evenly.
    fn sample(&self, most: usize) -> Vec<&'a Case> {
        let quick = self.recording.cases.iter().filter(|recorded| recorded.elapsed < SLOWEST);
        let quick: Vec<&Case> = quick.map(|recorded| &recorded.case).collect();
        let step = quick.len().div_ceil(most).max(1);
        quick.into_iter().step_by(step).collect()
    }
}

/// Callers may be on the thread pool, so `make` must not use it: a waiting thread would take up
/// work that waits for the same cell.
fn get_or_make<T>(cell: &OnceLock<Result<T>>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get_or_init(make).as_ref().map_err(Clone::clone)
}
