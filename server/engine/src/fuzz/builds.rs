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
use ferry_oracle::{Binary, Recording, Runner, compare};
use ferry_sandbox::Sandbox;

use crate::Lab;

/// Builds of the original C, and a runner for each binary that runs often.
pub(crate) struct Builds {
    traced: OnceLock<Result<Binary>>,
    sanitized: OnceLock<Result<Binary>>,
    traced_runner: Runner,
    c_runner: Runner,
}

impl Builds {
    pub(crate) fn new(sandbox: &Sandbox, recording: &Recording) -> Self {
        let [traced_runner, c_runner] = [(); 2].map(|()| Runner::new(sandbox, recording));
        Self { traced: OnceLock::new(), sanitized: OnceLock::new(), traced_runner, c_runner }
    }

    /// The lines of the original C that a case executes.
    pub(super) fn lines(&self, lab: &Lab<'_>, case: &Case) -> Result<Coverage> {
        let run = self.traced_runner.run(self.traced(lab)?, case)?;
        Ok(run.hits.map(|hits| hits.lines()).unwrap_or_default())
    }

    /// The lines that any of the cases executes.
    pub(super) fn all_lines(&self, lab: &Lab<'_>, cases: &[Case]) -> Result<Coverage> {
        let (cases, mut lines) = (cases.iter().collect::<Vec<_>>(), Coverage::default());
        self.traced_runner.run_all(self.traced(lab)?, &cases, |_, run| {
            run.hits.iter().for_each(|hits| lines.merge(&hits.lines()));
            ControlFlow::Continue(())
        })?;
        Ok(lines)
    }

    pub(super) fn traced(&self, lab: &Lab<'_>) -> Result<&Binary> {
        let build = || lab.build_c(&Overlay::new(), Flavor::Coverage);
        self.traced.get_or_init(build).as_ref().map_err(Clone::clone)
    }

    pub(super) fn sanitized(&self, lab: &Lab<'_>) -> Result<&Binary> {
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
    /// `c` is the level's sources, and `whole` the original's.
    pub(super) fn new(lab: &'a Lab<'a>, whole: &Files, c: &Files, rust: &Binary) -> Result<Self> {
        let changed = whole.keys().chain(c.keys()).filter(|path| whole.get(*path) != c.get(*path));
        let overlay: Overlay = changed.map(|path| (path.clone(), c.get(path).cloned())).collect();
        let plain = lab.recording.binary()?;
        let level =
            if overlay.is_empty() { plain.clone() } else { lab.saved_c(&overlay, Flavor::Quick)? };
        Ok(Self { lab, plain, level, rust: rust.clone(), deadline: None })
    }
}

impl Programs for Pair<'_> {
    fn run(&self, build: Build, case: &Case) -> Result<Run> {
        let (lab, builds) = (self.lab, &self.lab.builds);
        let run = match build {
            Build::Plain => builds.c_runner.run(&self.plain, case),
            Build::Level => builds.c_runner.run(&self.level, case),
            Build::Sanitized => builds.c_runner.run(builds.sanitized(lab)?, case),
            Build::Traced => builds.traced_runner.run(builds.traced(lab)?, case),
            Build::Rust => lab.runner.run(&self.rust, case),
        }?;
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
