//! Whether a crate still does what it did: by the gates where there is C, and else by its own tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::case::Case;
use ferry_model::config::decode;
use ferry_model::coverage::{Coverage, Function};
use ferry_model::gate::{Finding, Verdict};
use ferry_model::text::list;
use ferry_model::{Error, Files, LevelId, Result};
use ferry_oracle::compare;
use ferry_store::folder;

use super::origin::is_translation;
use crate::checks::{self, Candidate};
use crate::gates::requirements::Target;
use crate::judging::{self, Depth};
use crate::programs::Cargo;
use crate::project::events::EventSink;
use crate::session::Session;

/// How many findings an error quotes.
const SHOWN: usize = 5;

/// What a refined crate is compared with.
#[derive(Clone, Copy)]
pub(super) enum Reference<'a> {
    /// The C that it was translated from.
    C(&'a Session<'a>),
    /// Its own `cargo test`.
    OwnTests(&'a Cargo),
}

pub(super) struct RefineJudge<'a> {
    events: &'a EventSink<'a>,
    pub reference: Reference<'a>,
    /// The lines of C that each recorded case runs, by the case's name.
    coverage: Vec<(&'a str, Coverage)>,
    /// The verdict on the crate that the refinement started from.
    baseline: Option<Verdict>,
}

impl<'a> RefineJudge<'a> {
    pub(super) fn new(events: &'a EventSink<'a>, reference: Reference<'a>) -> Result<Self> {
        let mut coverage = Vec::new();
        if let Reference::C(Session { recording, .. }) = reference {
            for recorded in &recording.cases {
                coverage.push((recorded.case.name.as_str(), recording.coverage(recorded)?));
            }
        }
        Ok(Self { events, reference, coverage, baseline: None })
    }

    /// Refuses a crate that does not pass to begin with.
    pub(super) fn admit(&mut self, origin: &Files) -> Result<()> {
        let mut verdict = self.judge(origin)?;
        if verdict.pass().is_none() {
            let findings = verdict.findings.iter().take(SHOWN);
            let findings: String = findings.map(|finding| format!("\n  {finding}")).collect();
            let error = Error::refused(format!("before any change, the crate {verdict}{findings}"));
            return Err(error.hint("only a crate that passes can be refined; mend it first"));
        }
        if verdict.passed == 0 {
            let error = Error::usage("the crate has no tests, so nothing would check a rewrite");
            return Err(error.hint("add some, or describe the C and its cases in ferry.toml"));
        }
        // The baseline is part of the key of later verdicts, which its timings must not change.
        verdict.seconds.clear();
        self.baseline = Some(verdict);
        Ok(())
    }

    /// The verdict of every case, and of generated ones.
    pub(super) fn judge(&self, files: &Files) -> Result<Verdict> {
        self.verdict(files, Depth::Behaviour(self.baseline.as_ref()))
    }

    /// The verdict of only those cases that run one of `functions`.
    pub(super) fn judge_quickly(
        &self,
        files: &Files,
        functions: &BTreeSet<String>,
    ) -> Result<Verdict> {
        let reaching: Option<Vec<_>> = functions.iter().map(|name| self.cases_of(name)).collect();
        match reaching {
            Some(cases) if !functions.is_empty() => {
                self.verdict(files, Depth::Cases(&cases.into_iter().flatten().collect()))
            }
            _ => self.judge(files),
        }
    }

    /// The cases that run a function's C; `None` if it has none.
    pub(super) fn cases_of(&self, function: &str) -> Option<Vec<&'a str>> {
        let originals = self.originals(function);
        let enters = |lines: &Coverage| originals.iter().any(|(file, it)| lines.enters(file, it));
        let cases = self.coverage.iter().filter(|(_, lines)| enters(lines));
        (!originals.is_empty()).then(|| cases.map(|(name, _)| *name).collect())
    }

    /// The C that a function was translated from.
    pub(super) fn c_of(&self, function: &str) -> Option<String> {
        let Reference::C(session) = self.reference else { return None };
        let texts = self.originals(function).into_iter().filter_map(|(file, original)| {
            let text = fs::read(session.recording.stage().join(file)).ok()?;
            let mut functions = ferry_syntax::c::functions(&text).into_iter();
            let found = functions.find(|it| it.name == original.name)?;
            Some(format!("/* {file} */\n{}\n", decode(&text[found.extent])))
        });
        Some(texts.collect::<String>()).filter(|text| !text.is_empty())
    }

    /// How the crate differs from the C on some commands; `None` if they cannot be run.
    pub(super) fn try_commands(
        &self,
        files: &Files,
        commands: &[String],
    ) -> Result<Option<Vec<Finding>>> {
        let Reference::C(session) = self.reference else { return Ok(None) };
        let oracle = session.oracle();
        let policy =
            judging::requirements(session, &*self.events.state()?, Target::Refinement)?.policy;
        let Some(rust) = session.cargo.build(files, &policy)?.binary else { return Ok(None) };
        let mut findings = Vec::new();
        for command in commands {
            let case = Case::new(command, command);
            let expected = oracle.outcome_of_c(&case)?;
            let varies = compare(&case, &expected, &oracle.outcome_of_c(&case)?).is_some();
            if expected.exit.stopped() || varies {
                return Ok(None);
            }
            let mismatch = compare(&case, &expected, &oracle.outcome(&rust, &case)?);
            findings.extend(mismatch.map(|mismatch| mismatch.finding(command)));
        }
        Ok(Some(findings))
    }

    /// Answers a refiner's `ferry check` or `ferry try` for its crate.
    pub(super) fn serve(&self, dir: &Path, request: Request) -> Result<Response> {
        match (self.reference, request) {
            (Reference::C(session), request) => {
                let candidate = Candidate { dir: dir.to_owned(), level: Some(LevelId::REFINE) };
                checks::serve(session, &candidate, request)
            }
            (Reference::OwnTests(_), Request::Try { .. }) => {
                Err(Error::usage("there is no C to compare with")
                    .hint("`ferry check` runs the tests"))
            }
            (Reference::OwnTests(_), Request::Check { .. }) => {
                let verdict = self.judge(&folder::read(dir)?)?;
                let details =
                    verdict.findings.iter().map(|it| it.detail.as_ref().unwrap_or(&it.message));
                let text = format!("{}\nThe crate {verdict}.", list(details, SHOWN));
                Ok(Response { text, ok: verdict.pass().is_some() })
            }
        }
    }

    fn originals(&self, function: &str) -> Vec<(&'a str, &'a Function)> {
        let Reference::C(session) = self.reference else { return Vec::new() };
        let sources = session.recording.summary.sources.iter();
        let all = sources.flat_map(|it| it.functions.iter().map(|function| (&*it.path, function)));
        all.filter(|(_, original)| is_translation(function, &original.name)).collect()
    }

    fn verdict(&self, files: &Files, depth: Depth<'_>) -> Result<Verdict> {
        let tree = self.events.project.repo.write(files)?;
        match self.reference {
            Reference::C(session) => {
                let state = self.events.state()?;
                let (verdict, found) =
                    judging::judge(session, &state, Target::Refinement, &tree, depth)?;
                found.save(self.events, session.oracle())?;
                Ok(verdict)
            }
            Reference::OwnTests(cargo) => {
                judging::judge_by_own_tests(self.events, cargo, &tree, self.baseline.as_ref())
            }
        }
    }
}
