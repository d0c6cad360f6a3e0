//! `check` and `try`: the gates and the two programs on request. What they say is advice, and
//! advances no level.

use std::collections::BTreeMap;
use std::fmt::{self, Write};
use std::path::{Path, PathBuf};

use ferry_agents::{Request, Response};
use ferry_model::case::{Bytes, Outcome};
use ferry_model::gate::{Finding, Verdict};
use ferry_model::task::{Stage, Task};
use ferry_model::text::{clip, count, list, nearest};
use ferry_model::{Digest, Error, Files, LevelId, Result, TreeId};
use ferry_oracle::{cases, compare};
use ferry_store::folder;
use serde::Serialize;

use crate::gates::Standard;
use crate::{Lab, Project};

/// How many findings are shown in full.
const DETAILED: usize = 12;
/// The most characters shown of each stream.
const MAX_STREAM: usize = 8_000;

/// A crate, and the level that it is meant to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    /// The crate's root.
    pub dir: PathBuf,
    /// `None` for the whole program.
    pub level: Option<LevelId>,
}

/// What `check` found.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// How many cases pass.
    pub passed: usize,
    /// How many do not, or could not be run.
    pub failed: usize,
    /// Everything that is wrong.
    pub findings: Vec<Finding>,
    /// The cases that a person has waived, which are in neither count.
    pub waived: Vec<String>,
    /// Every case that was asked for.
    #[serde(skip)]
    pub cases: Vec<String>,
}

impl Checked {
    /// Whether no gate objects.
    pub fn ok(&self) -> bool {
        self.findings.is_empty() && self.failed == 0
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.findings.iter().enumerate().take(5 * DETAILED) {
            writeln!(f, "{finding}")?;
            if let Some(detail) = finding.detail.as_ref().filter(|_| index < DETAILED) {
                detail.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            }
        }
        if self.findings.len() > DETAILED {
            writeln!(
                f,
                "({} in all; `--case NAME` shows one case in full)",
                count(self.findings.len(), "finding")
            )?;
        }
        if !self.waived.is_empty() {
            writeln!(f, "waived: {}", list(&self.waived, 10))?;
        }
        let verdict = if self.ok() { "ok" } else { "FAILED" };
        write!(
            f,
            "{verdict}: {} of {} pass",
            self.passed,
            count(self.passed + self.failed, "case")
        )?;
        let others = self.findings.iter().filter(|finding| finding.case.is_none()).count();
        if others > 0 { write!(f, ", with {} besides", count(others, "finding")) } else { Ok(()) }
    }
}

impl Project {
    /// The crate that a command given in `cwd` means: the open task's if `cwd` is on its desk, and
    /// otherwise `rust/`.
    pub fn candidate(&self, cwd: &Path) -> Result<Candidate> {
        let state = self.state()?;
        let cwd = cwd.canonicalize().unwrap_or_else(|_| cwd.to_owned());
        let desk = |task: &Task| self.paths.desk(task.stage.role());
        Ok(match state.task.as_ref().filter(|open| cwd.starts_with(desk(&open.task))) {
            Some(open) => {
                Candidate { dir: desk(&open.task).join("rust"), level: Some(open.task.level) }
            }
            None => Candidate { dir: self.paths.rust(), level: None },
        })
    }
}

impl Lab<'_> {
    /// Audit, build and cases, on any crate. With `case`, only that case is run.
    pub fn check(&self, candidate: &Candidate, case: Option<&str>) -> Result<Checked> {
        if let Some(checked) = self.check_errand(candidate)? {
            return Ok(checked);
        }
        let (files, mut standard) = self.load(candidate)?;
        if let Some(name) = case {
            let recorded = if self.is_kept(name)? { None } else { Some(self.recorded_case(name)?) };
            (standard.cases, standard.waived) = (recorded.into_iter().collect(), Vec::new());
        }
        let unnamed = Verdict::new(TreeId::empty(), Digest::of(""));
        let mut inspection = self.inspect(&files, &standard, unnamed)?;
        let kept = self.run_kept(&standard, case, &mut inspection)?;
        let Verdict { passed, findings, .. } = inspection.verdict;
        let given = standard.cases.iter().map(|recorded| recorded.case.name.clone());
        let cases: Vec<_> = given.chain(kept).collect();
        Ok(Checked {
            passed,
            failed: cases.len() - passed,
            findings,
            waived: standard.waived,
            cases,
        })
    }

    /// The gates of a planner or a simplifier, if the candidate is the folder of one at work.
    fn check_errand(&self, candidate: &Candidate) -> Result<Option<Checked>> {
        let state = self.project.state()?;
        let is_in =
            |task: &&Task| candidate.dir.starts_with(self.project.paths.desk(task.stage.role()));
        let Some(task) = state.task.as_ref().map(|open| &open.task).filter(is_in) else {
            return Ok(None);
        };
        let (findings, passed) = match task.stage {
            Stage::Plan => (self.plan_faults(&folder::read(&candidate.dir)?)?, Vec::new()),
            Stage::Simplify => {
                let examined =
                    self.examine_simplified(&state, task.level, &folder::read(&candidate.dir)?)?;
                (examined.findings, examined.passed)
            }
            _ => return Ok(None),
        };
        let failed = findings.iter().filter(|finding| finding.case.is_some()).count();
        Ok(Some(Checked {
            passed: passed.len(),
            failed,
            findings,
            waived: Vec::new(),
            cases: passed,
        }))
    }

    /// Does what a worker asks for its crate.
    pub fn serve(&self, candidate: &Candidate, request: Request) -> Result<Response> {
        match request {
            Request::Check { case } => {
                let checked = self.check(candidate, case.as_deref())?;
                Ok(Response { text: checked.to_string(), ok: checked.ok() })
            }
            Request::Try { args, stdin, files } => {
                self.side_by_side(candidate, &args, stdin, files)
            }
        }
    }

    fn side_by_side(
        &self,
        candidate: &Candidate,
        args: &[String],
        stdin: Vec<u8>,
        inputs: BTreeMap<String, Bytes>,
    ) -> Result<Response> {
        let mut case = cases::ad_hoc(&self.config.program, "", args);
        let inside = |path: &String| !path.is_empty() && !path.contains('/') && path != "..";
        (case.stdin, case.files) =
            (Bytes(stdin), inputs.into_iter().filter(|(path, _)| inside(path)).collect());
        let c = self.runner.run(&self.recording.binary()?, &case)?.outcome;
        let mut text = describe("C", &c);

        let (files, standard) = self.load(candidate)?;
        let build = self.build(&files, &standard.policy)?;
        let Some(binary) = build.binary else {
            let errors =
                build.findings.iter().take(3).map(|it| it.detail.as_ref().unwrap_or(&it.message));
            let errors: Vec<&str> = errors.map(String::as_str).collect();
            return Ok(Response {
                text: format!("{text}== The Rust does not build\n{}", errors.join("\n")),
                ok: false,
            });
        };
        let rust = self.runner.run(&binary, &case)?.outcome;
        let mismatch = compare(&case, &c, &rust);
        match &mismatch {
            None => text.push_str("== Rust: the same"),
            Some(_) if c.exit.crashed() => text.extend([
                &describe("Rust", &rust),
                "== The C crashed. Unless this is one of the cases, the Rust need only not hang.",
            ]),
            Some(it) => text.extend([
                &describe("Rust", &rust),
                "== They differ: ",
                &it.summary,
                "\n",
                &it.diff,
            ]),
        }
        Ok(Response { text, ok: mismatch.is_none() })
    }

    pub(crate) fn load(&self, candidate: &Candidate) -> Result<(Files, Standard<'_>)> {
        let files = folder::read(&candidate.dir)?;
        if files.is_empty() {
            let error = Error::usage(format!("there is no crate in {}", candidate.dir.display()));
            return Err(error.hint("accept a level first, or name a crate with `--rust DIR`"));
        }
        let level = candidate.level.filter(|level| *level != LevelId::REFINE);
        if level.is_some() && !self.project.is_running() && !self.reporter.orchestrates {
            self.plan()?;
        }
        let standard = self.standard(&*self.project.state()?, level)?;
        let is_refined = candidate.level == Some(LevelId::REFINE);
        Ok((files, if is_refined { standard.for_refinement() } else { standard }))
    }

    pub(crate) fn recorded_case(&self, name: &str) -> Result<&ferry_oracle::RecordedCase> {
        self.recording.case(name).ok_or_else(|| {
            let names = self.recording.cases.iter().map(|recorded| recorded.case.name.as_str());
            let hint = format!("did you mean `{}`?", nearest(name, names).unwrap_or_default());
            Error::usage(format!("there is no case `{name}`")).hint(hint)
        })
    }
}

fn describe(who: &str, outcome: &Outcome) -> String {
    let mut text = format!("== {who}: {}\n", outcome.exit);
    let streams = [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
    let files =
        outcome.files.iter().filter_map(|(path, bytes)| Some((path.as_str(), bytes.as_ref()?)));
    for (name, bytes) in streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()).chain(files) {
        let shown = clip(&String::from_utf8_lossy(bytes), MAX_STREAM);
        let end = if shown.ends_with('\n') { "" } else { "\n(no newline at the end)\n" };
        let _ = write!(text, "-- {name}\n{shown}{end}");
    }
    text
}
