//! `check` and `try`: the gates and the two programs on request. What they say advances no level.

pub(crate) mod junit;
mod side_by_side;

use std::fmt;
use std::path::PathBuf;

use ferry_agents::{Request, Response};
use ferry_model::case::{Case, Outcome};
use ferry_model::gate::{Finding, Verdict};
use ferry_model::text::count;
use ferry_model::{Error, Files, LevelId, Result};
use ferry_store::folder;
use serde::Serialize;

use crate::evidence::{self, Suspects};
use crate::gates::generated::Generated;
use crate::gates::given;
use crate::gates::requirements::{Requirements, Target};
use crate::omissions::{self, Omission};
use crate::project::baseline;
use crate::session::Session;
use crate::upstream::behind::{self, Behind};
use crate::{judging, levels, upstream};

/// How many findings are shown in full.
const DETAILED: usize = 12;

/// A crate, and the level that it is meant to be.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    /// The crate's root.
    pub dir: PathBuf,
    /// `None` for the whole program.
    pub level: Option<LevelId>,
}

/// What `check` found.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize)]
pub struct Checked {
    /// How many cases pass.
    pub passed: usize,
    /// How many do not, or could not be run.
    pub failed: usize,
    /// Everything that is wrong.
    pub findings: Vec<Finding>,
    /// The cases that a person has waived, which are in neither count.
    pub waived: Vec<String>,
    /// The cases on which the C is no sound judge, which are in neither count.
    pub set_aside: Vec<String>,
    /// Everything that is waived, set aside, left out or not measured.
    pub omissions: Vec<Omission>,
    /// Every case that was asked for.
    #[serde(skip)]
    pub cases: Vec<String>,
}

impl Checked {
    /// Whether no gate objects.
    pub fn ok(&self) -> bool {
        self.findings.is_empty() && self.failed == 0
    }

    /// The result of a role's own check, in which the cases named `passing` passed.
    pub(crate) fn of_findings(findings: Vec<Finding>, passing: Vec<String>) -> Self {
        let failed = findings.iter().filter(|finding| finding.case.is_some()).count();
        Self { passed: passing.len(), failed, findings, cases: passing, ..Self::default() }
    }

    /// The result as a worker gets it. What the project leaves out is not a worker's business.
    pub(crate) fn into_response(mut self) -> Response {
        self.omissions.retain(|omission| omission.kind == omissions::OmissionKind::Waived);
        Response { text: self.to_string(), ok: self.ok() }
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, finding) in self.findings.iter().enumerate().take(5 * DETAILED) {
            writeln!(f, "{finding}")?;
            if index < DETAILED
                && let Some(detail) = &finding.detail
            {
                detail.lines().try_for_each(|line| writeln!(f, "    {line}"))?;
            }
        }
        if self.findings.len() > DETAILED {
            let all = count(self.findings.len(), "finding");
            writeln!(f, "({all} in all; `--case NAME` shows one case in full)")?;
        }
        self.omissions.iter().try_for_each(|omission| writeln!(f, "{omission}"))?;
        let verdict = if self.ok() { "ok" } else { "FAILED" };
        let cases = count(self.passed + self.failed, "case");
        write!(f, "{verdict}: {} of {cases} pass", self.passed)?;
        let others = self.findings.iter().filter(|finding| finding.case.is_none()).count();
        if others > 0 { write!(f, ", with {} besides", count(others, "finding")) } else { Ok(()) }
    }
}

/// The audit, the build, and the given and kept cases. With `case`, only that case is run.
pub(crate) fn check(
    session: &Session<'_>,
    candidate: &Candidate,
    case: Option<&str>,
) -> Result<Checked> {
    let oracle = session.oracle();
    let project = session.project;
    let is_the_port = candidate.dir.canonicalize().ok() == project.paths.rust().canonicalize().ok();
    if is_the_port {
        // With a baseline that cannot be read, nothing says whether the Rust is behind.
        baseline::take_over(project, None)?;
    }
    let (files, mut requirements) = load(session, candidate)?;
    let state = session.project.state()?;
    let mut checked = Checked::default();
    if let Some(name) = case {
        let is_kept = state.kept.contains_key(name);
        requirements.cases = if is_kept { Vec::new() } else { vec![oracle.case(name)?] };
        requirements.kept.retain(|kept| kept.name == name);
    } else {
        let summary = &session.recording.summary;
        let waived_kept = requirements.allowances.waived_kept.iter().map(|case| &case.name);
        checked.waived = requirements.waived.iter().chain(waived_kept).cloned().collect();
        checked.set_aside = summary.set_aside.iter().map(|remark| remark.case.clone()).collect();
        checked.omissions =
            omissions::of_project(&project.paths, &state, Some(&session.config), Some(summary));
        if let Some(verdict) = omissions::last_pass(&state)
            && session.project.repo.read(&verdict.tree)? == files
        {
            // This check audits the crate and compares the effects, whichever release gave the verdict.
            let (refused_calls, unmet_needs) = Default::default();
            let verdict =
                Verdict { saw_effects: true, refused_calls, unmet_needs, ..verdict.clone() };
            checked.omissions.extend(omissions::by_verdict(&verdict, &session.config));
        }
    }

    let kept = Generated { oracle, requirements: &requirements, draw: None, untested: &[] };
    let judgement =
        given::run(oracle, &session.cargo, &requirements, &files)?.go_on(&files, &[&kept])?;
    if case.is_none() {
        checked
            .omissions
            .extend(omissions::by_audit(&judgement.refused_calls, &judgement.unmet_needs));
        checked.omissions.sort_by_key(|omission| omission.kind);
    }
    checked.cases = requirements.cases.iter().map(|recorded| recorded.case.name.clone()).collect();
    // A kept case counts only if the C could judge it this time.
    for Case { name, .. } in &requirements.kept {
        if judgement.kept_passing.contains(name) || judgement.failing.contains(name) {
            checked.cases.push(name.clone());
        }
    }
    checked.passed = judgement.passed + judgement.kept_passing.len();
    checked.failed = checked.cases.len() - checked.passed;
    if is_the_port && case.is_none() && candidate.level.is_none() {
        checked.findings.extend(behind::all(project, &state)?.iter().map(Behind::finding));
    }
    checked.findings.extend_from_slice(judgement.findings());
    Ok(checked)
}

/// The functions that are most likely at fault for the failure of `case`.
pub(crate) fn suspects(
    session: &Session<'_>,
    candidate: &Candidate,
    case: &str,
) -> Result<Suspects> {
    let checked = check(session, candidate, Some(case))?;
    if checked.failed == 0 {
        let error = Error::refused(format!("`{case}` does not fail"));
        return Err(error.hint("`ferry check` lists the cases that do"));
    }
    let (files, requirements) = load(session, candidate)?;
    evidence::suspects::find(session, (&candidate.dir, &files), &requirements, case)
}

/// Does what a worker asks for its crate.
pub(crate) fn serve(
    session: &Session<'_>,
    candidate: &Candidate,
    request: Request,
) -> Result<Response> {
    match request {
        Request::Check { case } => Ok(check(session, candidate, case.as_deref())?.into_response()),
        Request::Try { args, stdin, files } => {
            side_by_side::run(session, candidate, &args, stdin, files)
        }
    }
}

/// A case, and what the C does with it.
pub(crate) fn case_and_result(session: &Session<'_>, name: &str) -> Result<(Case, Outcome)> {
    let oracle = session.oracle();
    if let Some(kept) = session.project.state()?.kept.get(name) {
        return Ok((kept.case.clone(), oracle.outcome_of_c(&kept.case)?));
    }
    let recorded = oracle.case(name)?;
    Ok((recorded.watched().into_owned(), session.recording.expected_when_watched(recorded)?))
}

/// The candidate's files, and what they are held to.
pub(crate) fn load<'a>(
    session: &'a Session<'_>,
    candidate: &Candidate,
) -> Result<(Files, Requirements<'a>)> {
    let files = folder::read(&candidate.dir)?;
    if files.is_empty() {
        let error = Error::usage(format!("there is no crate in {}", candidate.dir.display()));
        return Err(error.hint("accept a level first, or name a crate with `--rust DIR`"));
    }
    let target = Target::named(candidate.level);
    // A run applies the plan by itself. With none going on, it may have been edited since.
    if target.level().is_some()
        && !session.project.is_running()
        && !upstream::is_followed(session)?
        && let Some(lock) = session.project.paths.try_run_lock()?
    {
        levels::plan(session, &lock)?;
    }
    let state = session.project.state()?;
    if state.is_closed() {
        // No run may ever have been in a clone, and editors need the index.
        levels::index(session, &state)?;
    }
    Ok((files, judging::requirements(session, &state, target)?))
}
