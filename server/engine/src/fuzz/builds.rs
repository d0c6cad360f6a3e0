//! The builds of the C that generated cases run on. Each is made when it is first needed.

use std::ops::ControlFlow;
use std::sync::OnceLock;
use std::time::Instant;

use ferry_fuzz::{Build, Difference, Programs, Run};
use ferry_model::case::{Case, Outcome};
use ferry_model::coverage::Coverage;
use ferry_model::{Digest, Error, Files, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Binary, Runner, compare};

use crate::Lab;

/// Builds of the original C, and the runners of generated cases.
#[derive(Default)]
pub(crate) struct Builds {
    traced: OnceLock<Result<Binary>>,
    sanitized: OnceLock<Result<Binary>>,
    /// In the order of [`Build`].
    runners: OnceLock<[Runner; 5]>,
}

impl Builds {
    /// Changing a runner's binary costs as much as running it, so each build has its own.
    fn runner(&self, lab: &Lab<'_>, build: Build) -> &Runner {
        &self.runners.get_or_init(|| Runner::in_memory(&lab.sandbox, &lab.recording))
            [build as usize]
    }

    /// The lines of the original C that a case executes.
    pub(super) fn lines(&self, lab: &Lab<'_>, case: &Case) -> Result<Coverage> {
        let run = self.runner(lab, Build::Traced).run(self.traced(lab)?, case)?;
        Ok(run.hits.map(|hits| hits.lines()).unwrap_or_default())
    }

    /// The lines that any of the cases executes.
    pub(super) fn all_lines(&self, lab: &Lab<'_>, cases: &[Case]) -> Result<Coverage> {
        let (cases, mut lines) = (cases.iter().collect::<Vec<_>>(), Coverage::default());
        self.runner(lab, Build::Traced).run_all(self.traced(lab)?, &cases, |_, run| {
            run.hits.iter().for_each(|hits| lines.merge(&hits.lines()));
            ControlFlow::Continue(())
        })?;
        Ok(lines)
    }

    pub(super) fn traced(&self, lab: &Lab<'_>) -> Result<&Binary> {
        let build = || lab.build_c(&Overlay::new(), Flavor::Coverage);
        self.traced.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    pub(crate) fn sanitized(&self, lab: &Lab<'_>) -> Result<&Binary> {
        let explain = |error: Error| {
            let message = format!("the C does not build with ASan and UBSan: {}", error.message);
            Error { message, ..error }.hint(
                "generated cases need them to tell a bug in the C from one in the Rust: install \
                 libasan and libubsan, or set `count = 0` under [fuzz] to go without",
            )
        };
        let build = || lab.saved_c(&Overlay::new(), Flavor::Sanitized).map_err(explain);
        self.sanitized.get_or_init(build).as_ref().map_err(Clone::clone)
    }
}

impl Lab<'_> {
    fn build_c(&self, overlay: &Overlay, flavor: Flavor) -> Result<Binary> {
        self.reporter.progress("building the C for generated cases", 0, 0);
        let (program, source) = (&self.config.program, self.recording.source());
        Ok(c::build(&self.sandbox, program, &source, overlay, flavor)??.binary)
    }

    /// As [`Self::build_c`], but made only once for a recording.
    fn saved_c(&self, overlay: &Overlay, flavor: Flavor) -> Result<Binary> {
        let changes = overlay
            .iter()
            .flat_map(|(path, text)| [path.as_bytes(), text.as_deref().unwrap_or_default()]);
        // It lies in the recording, so that it goes when the recording is replaced.
        let name = format!(
            "{flavor:?}-{}",
            Digest::of_all(changes.chain([self.recording.summary.fingerprint.as_ref()]))
        );
        let path = self.project.paths.recording().join(name);
        if let Ok(bytes) = std::fs::read(&path) {
            return Ok(Binary::new(bytes));
        }
        let binary = self.build_c(overlay, flavor)?;
        let draft = path.with_extension(std::process::id().to_string());
        // Only a cache: without it the build is made again.
        let _ = binary.save(&draft).map(|()| std::fs::rename(&draft, &path));
        Ok(binary)
    }
}

/// A crate and the C that it is held to.
pub(super) struct Pair<'a> {
    lab: &'a Lab<'a>,
    plain: Binary,
    level: Binary,
    rust: Binary,
    pub(super) deadline: Option<Instant>,
}

impl<'a> Pair<'a> {
    /// `reduced` is the level's sources, unless they are the original's.
    pub(super) fn new(lab: &'a Lab<'a>, reduced: Option<&Files>, rust: &Binary) -> Result<Self> {
        let plain = lab.recording.binary()?;
        let level = match reduced {
            Some(c) => lab.saved_c(&lab.overlay(c.clone()), Flavor::Quick)?,
            None => plain.clone(),
        };
        Ok(Self { lab, plain, level, rust: rust.clone(), deadline: None })
    }
}

impl Programs for Pair<'_> {
    fn run(&self, build: Build, case: &Case) -> Result<Run> {
        let (lab, builds) = (self.lab, &self.lab.builds);
        let binary = match build {
            Build::Plain => &self.plain,
            Build::Level => &self.level,
            Build::Sanitized => builds.sanitized(lab)?,
            Build::Traced => builds.traced(lab)?,
            Build::Rust => &self.rust,
        };
        let run = builds.runner(lab, build).run(binary, case)?;
        let counters = run.hits.iter().flat_map(|hits| hits.counters()).collect();
        Ok(Run { outcome: run.outcome, counters, report: run.sanitizer })
    }

    fn lines(&self, case: &Case) -> Result<Coverage> {
        self.lab.builds.lines(self.lab, case)
    }

    fn compare(&self, case: &Case, expected: &Outcome, actual: &Outcome) -> Option<Difference> {
        compare(case, expected, actual).map(|it| Difference { summary: it.summary, diff: it.diff })
    }

    fn reached_cut(&self, outcome: &Outcome) -> bool {
        ferry_ladder::stopped_at(outcome).is_some()
    }

    fn out_of_time(&self) -> bool {
        self.deadline.is_some_and(|deadline| Instant::now() > deadline)
    }
}
