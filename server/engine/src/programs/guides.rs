//! The instrumented builds of both programs, which guide a search.

use std::sync::{Mutex, OnceLock, PoisonError};

use ferry_fuzz::{Side, sole_command};
use ferry_model::case::Case;
use ferry_model::trace::{Trace, Tracing};
use ferry_model::{Files, Result};
use ferry_oracle::c::Flavor;
use ferry_oracle::{Artifacts, Guided, Runner, Tracer};

use super::Oracle;

/// The tracers of the C and of the Rust. They outlive a search, since each holds copies of the project.
#[derive(Default)]
pub(super) struct Tracers {
    both: OnceLock<[Tracer; 2]>,
    /// Held while the C is built, so that a second caller waits and then finds it saved.
    building: Mutex<()>,
}

/// The instrumented programs of one search. One that could not be built so gives no guidance.
pub(crate) struct Guides<'a> {
    tracers: &'a [Tracer; 2],
    c: Option<Guided>,
    rust: Option<Guided>,
}

impl<'a> Oracle<'a> {
    /// The C with instruments, if it builds so. `reduced` is a level's sources.
    pub(crate) fn guided_c(&self, reduced: Option<&Files>) -> Result<Option<Artifacts>> {
        let building = &self.extra_builds.tracers.building;
        let _alone = building.lock().unwrap_or_else(PoisonError::into_inner);
        let changes = reduced.map(|c| self.overlay(c.clone())).unwrap_or_default();
        let built = self.try_build_once(&changes, Flavor::Guided)?;
        if let Err(failure) = &built {
            tracing::warn!("the C cannot guide the search: {}", failure.error);
        }
        Ok(built.ok())
    }

    pub(crate) fn guides(&self, c: Option<Guided>, rust: Option<Guided>) -> Guides<'a> {
        let make = || Runner::in_memory(self.sandbox, self.recording).map(Tracer::new);
        Guides { tracers: self.extra_builds.tracers.both.get_or_init(make), c, rust }
    }
}

impl Guides<'_> {
    /// `None` if that side has no instruments.
    pub(super) fn trace(&self, side: Side, case: &Case, tracing: Tracing) -> Option<Result<Trace>> {
        let (tracer, program) = match side {
            Side::C => (&self.tracers[0], &self.c),
            Side::Rust => (&self.tracers[1], &self.rust),
        };
        Some(tracer.trace(program.as_ref()?, case, sole_command(case), tracing))
    }
}

impl Drop for Guides<'_> {
    fn drop(&mut self) {
        self.tracers.iter().for_each(Tracer::rest);
    }
}
