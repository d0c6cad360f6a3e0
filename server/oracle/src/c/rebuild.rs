//! Building one variant of the recorded C after another, without doing the same work twice.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

use ferry_model::Result;
use ferry_model::config::Program;
use ferry_sandbox::Sandbox;

use super::configured::Configured;
use super::steps::Steps;
use super::{Build, BuildDir, Failure, Flavor};
use crate::Recording;
use crate::scratch::Scratch;
use crate::tree::Overlay;

/// The folder of a workspace in which the shims keep objects. `reuse.sh` names it too.
const COMPILED: &str = "compiled";

/// Gives what [`build`](super::build) gives, for variants of one recording.
///
/// Every build still has a fresh copy of the project, so nothing rests on a makefile's knowledge of
/// what depends on what. It starts after the configure step, as that was recorded, and a
/// [`Flavor::Quick`] one takes over each object whose command and input files are unchanged.
#[derive(Debug, Default)]
pub struct Rebuilder {
    /// Whether builds work from the recorded configure step, once that is known.
    can_resume: OnceLock<bool>,
    objects: Mutex<Option<Objects>>,
}

/// The objects of earlier builds, while no build is using them.
#[derive(Debug)]
struct Objects {
    scratch: Scratch,
    /// The headers that the last build added to the project. A further one could hide another.
    added: BTreeSet<String>,
}

/// What to build.
#[derive(Debug, Clone, Copy)]
pub struct Variant<'a> {
    /// How the project is built.
    pub program: &'a Program,
    /// How the sources differ from the recorded ones.
    pub overlay: &'a Overlay,
    /// What is added to the compiler's flags.
    pub flavor: Flavor,
    /// Makes the script to run from the part of the build command that is still to do.
    pub script: fn(&str) -> String,
}

impl Rebuilder {
    /// Whether builds of `program` can start after a recorded configure step. Only those that keep
    /// every source file do.
    pub fn skips_configure(recording: &Recording, program: &Program) -> bool {
        Steps::of(&program.build)
            .is_some_and(|steps| Configured::load(&recording.source(), &steps).is_some())
    }

    /// Builds a variant of the recorded project. The errors are those of [`build`](super::build).
    pub fn build(
        &self,
        sandbox: &Sandbox,
        recording: &Recording,
        variant: Variant<'_>,
    ) -> Result<Result<Build, Failure>> {
        let source = recording.source();
        let resumption = Steps::of(&variant.program.build).and_then(|steps| {
            let configured = Configured::load(&source, &steps)?;
            configured.holds_for(&source, variant.overlay).then(|| (configured, steps.rest(0)))
        });
        if resumption.is_some() && self.can_resume.get() != Some(&false) {
            let built = self.run(sandbox, &source, variant, resumption.as_ref())?;
            // A failure is the variant's own only if the original can be built in this way.
            if built.is_err() && self.can_resume.get().is_none() {
                let original =
                    Variant { overlay: &Overlay::new(), flavor: Flavor::Quick, ..variant };
                let works = self.run(sandbox, &source, original, resumption.as_ref())?.is_ok();
                self.can_resume.get_or_init(|| works);
            }
            if *self.can_resume.get_or_init(|| true) {
                return Ok(built);
            }
            tracing::info!("configuring for each build, since the recorded step does not serve");
        }
        self.run(sandbox, &source, variant, None)
    }

    /// `resumption` is the recorded configure step, and the command that follows it.
    fn run(
        &self,
        sandbox: &Sandbox,
        source: &Path,
        variant: Variant<'_>,
        resumption: Option<&(Configured, String)>,
    ) -> Result<Result<Build, Failure>> {
        let Variant { program, overlay, flavor, script } = variant;
        let is_added = |path: &&String| {
            !path.ends_with(".c") && !path.starts_with('.') && !source.join(path).exists()
        };
        let added: BTreeSet<String> = overlay.keys().filter(is_added).cloned().collect();
        BuildDir::with(sandbox, program, source, overlay, flavor, |build_dir| {
            let command = match resumption {
                Some((configured, rest)) if build_dir.resume(source, configured)? => rest,
                _ => &program.build,
            };
            let compiled = build_dir.scratch.path().join(COMPILED);
            let lent = if flavor == Flavor::Quick { self.lend(&compiled, &added) } else { None };
            let output = build_dir.run(&script(command))?;
            if let Some(scratch) = lent
                && fs::rename(&compiled, scratch.path().join(COMPILED)).is_ok()
            {
                let objects = Objects { scratch, added: added.clone() };
                *self.objects.lock().unwrap_or_else(PoisonError::into_inner) = Some(objects);
            }
            build_dir.finish(output)
        })
    }

    /// Moves the kept objects to `to`, or starts afresh there, and returns where to put them back.
    /// They only save time, so a build goes without them if anything is amiss.
    fn lend(&self, to: &Path, added: &BTreeSet<String>) -> Option<Scratch> {
        let kept = self.objects.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(kept) = kept.filter(|kept| added.is_subset(&kept.added))
            && fs::rename(kept.scratch.path().join(COMPILED), to).is_ok()
        {
            return Some(kept.scratch);
        }
        fs::create_dir(to).ok()?;
        Scratch::new().ok()
    }
}
