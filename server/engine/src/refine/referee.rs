//! Whether a crate still does what it did: the gates where there is C, and else its own tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::case::Case;
use ferry_model::config::decode;
use ferry_model::coverage::{Coverage, Function};
use ferry_model::event::Event;
use ferry_model::gate::{Finding, Gate, Verdict};
use ferry_model::text::list;
use ferry_model::{Digest, Error, Files, LevelId, Result};
use ferry_oracle::{Binary, compare};
use ferry_sandbox::Sandbox;
use ferry_store::folder;

use super::cargo_test;
use super::origin::is_translation;
use crate::crew::Dispatcher;
use crate::gates::{Inspection, Standard};
use crate::observe::Reporter;
use crate::{Lab, Observer, Project};

/// How many findings an error quotes.
const SHOWN: usize = 5;

pub(super) struct Referee<'a> {
    dispatcher: Dispatcher<'a>,
    /// The lines of C that each recorded case runs, by the case's name.
    coverage: Vec<(&'a str, Coverage)>,
    /// The verdict on the crate that the refinement started from.
    baseline: Option<Verdict>,
}

impl<'a> Referee<'a> {
    pub(super) fn new(dispatcher: Dispatcher<'a>) -> Result<Self> {
        let mut coverage = Vec::new();
        for recording in dispatcher.lab.map(|lab| &lab.recording).into_iter() {
            for recorded in &recording.cases {
                coverage.push((recorded.case.name.as_str(), recording.coverage(recorded)?));
            }
        }
        Ok(Self { dispatcher, coverage, baseline: None })
    }

    /// Refuses a crate that does not pass to begin with.
    pub(super) fn admit(&mut self, origin: &Files) -> Result<()> {
        let verdict = self.judge(origin)?;
        if verdict.pass().is_none() {
            let findings =
                verdict.findings.iter().take(SHOWN).map(|finding| format!("\n  {finding}"));
            let error = Error::refused(format!(
                "before any change, the crate {verdict}{}",
                findings.collect::<String>()
            ));
            return Err(error.hint("only a crate that passes can be refined; mend it first"));
        }
        if verdict.passed == 0 {
            let error = Error::usage("the crate has no tests, so nothing would check a rewrite");
            return Err(error.hint("add some, or describe the C and its cases in ferry.toml"));
        }
        self.baseline = Some(verdict);
        Ok(())
    }

    /// The verdict of every case, and of generated ones.
    pub(super) fn judge(&self, files: &Files) -> Result<Verdict> {
        let mut verdict = self.verdict(files, None)?;
        let divergences = |it: &Verdict| it.unseen.map_or(0, |it| it.compared - it.agreed);
        let Some(baseline) = self.baseline.as_ref().filter(|_| verdict.pass().is_some()) else {
            return Ok(verdict);
        };
        // A port may miss a few generated cases; a refinement may miss no more than it did.
        let (gate, message) = if divergences(&verdict) > divergences(baseline) {
            (Gate::Generated, "more generated cases differ from the C than before")
        } else if verdict.passed < baseline.passed {
            (Gate::Cases, "fewer tests run than before")
        } else {
            return Ok(verdict);
        };
        (verdict.stopped_at, verdict.faults) = (Some(gate), 1);
        verdict.findings.push(Finding::new("case", message));
        Ok(verdict)
    }

    /// The verdict of only those cases that run one of `functions`.
    pub(super) fn judge_quickly(
        &self,
        files: &Files,
        functions: &BTreeSet<String>,
    ) -> Result<Verdict> {
        let reaching: Option<Vec<_>> = functions.iter().map(|name| self.cases_of(name)).collect();
        match reaching.filter(|_| !functions.is_empty()) {
            Some(reaching) => self.verdict(files, Some(reaching.into_iter().flatten().collect())),
            None => self.judge(files),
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
        let stage = self.dispatcher.lab?.recording.stage();
        let texts = self.originals(function).into_iter().filter_map(|(file, original)| {
            let text = fs::read(stage.join(file)).ok()?;
            let found = ferry_syntax::c::functions(&text)
                .into_iter()
                .find(|it| it.name == original.name)?;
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
        let Some(lab) = self.dispatcher.lab else { return Ok(None) };
        let Some(rust) = lab.build(files, &standard(lab)?.policy)?.binary else { return Ok(None) };
        let mut findings = Vec::new();
        for command in commands {
            let case = Case::new(command, command);
            let run = |binary: &Binary| lab.runner.run(binary, &case).map(|run| run.outcome);
            let c = lab.recording.binary()?;
            let expected = run(&c)?;
            if expected.exit.stopped() || compare(&case, &expected, &run(&c)?).is_some() {
                return Ok(None);
            }
            findings.extend(compare(&case, &expected, &run(&rust)?).map(|it| it.finding(command)));
        }
        Ok(Some(findings))
    }

    fn originals(&self, function: &str) -> Vec<(&'a str, &'a Function)> {
        let sources =
            self.dispatcher.lab.into_iter().flat_map(|lab| &lab.recording.summary.sources);
        let all =
            sources.flat_map(|source| source.functions.iter().map(|it| (source.path.as_str(), it)));
        all.filter(|(_, original)| is_translation(function, &original.name)).collect()
    }

    fn verdict(&self, files: &Files, only: Option<BTreeSet<&str>>) -> Result<Verdict> {
        let Dispatcher { project, lab, .. } = self.dispatcher;
        let (tree, state) = (project.repo.write(files)?, project.state()?);
        let Some(lab) = lab else {
            let blank = Verdict::new(tree.clone(), Digest::of("cargo test"));
            let version = ferry_oracle::rust::Toolchain::find()?.version;
            return self
                .cached(&(tree, version), || cargo_test::inspect(self.dispatcher, files, blank));
        };
        let (mut standard, spec) = (standard(lab)?, &lab.recording.summary.fingerprint);
        standard.cases.retain(|it| only.as_ref().is_none_or(|only| only.contains(&*it.case.name)));
        let settings =
            (lab.gate_settings(), lab.generated_key(&state, None)?, &lab.toolchain()?.version);
        self.cached(&(&tree, spec, &only, settings), || {
            let mut inspection =
                lab.inspect(files, &standard, Verdict::new(tree.clone(), spec.clone()))?;
            if only.is_none() {
                lab.run_generated(&state, &standard, &mut inspection)?;
            }
            Ok(inspection)
        })
    }

    fn cached(
        &self,
        inputs: &impl serde::Serialize,
        inspect: impl FnOnce() -> Result<Inspection>,
    ) -> Result<Verdict> {
        let journal = &self.dispatcher.project.journal;
        let key = Digest::of_value(&("refine", env!("CARGO_PKG_VERSION"), inputs));
        if let Some(verdict) = journal.cached(&key)? {
            return Ok(verdict);
        }
        let Inspection { verdict, transient, .. } = inspect()?;
        if !transient {
            journal.cache(&key, &verdict)?;
        }
        Ok(verdict)
    }
}

fn standard<'a>(lab: &'a Lab<'_>) -> Result<Standard<'a>> {
    Ok(lab.standard(&*lab.project.state()?, None)?.for_refinement())
}

/// Answers a worker's request in a project without C.
pub(crate) fn serve_without_c(
    dispatcher: Dispatcher<'_>,
    dir: &Path,
    request: &Request,
) -> Result<Response> {
    if !matches!(request, Request::Check { .. }) {
        return Err(
            Error::usage("there is no C to compare with").hint("`ferry check` runs the tests")
        );
    }
    let verdict = Referee::new(dispatcher)?.judge(&folder::read(dir)?)?;
    let details = verdict.findings.iter().map(|it| it.detail.as_ref().unwrap_or(&it.message));
    let text = format!("{}\nThe crate {verdict}.", list(details, SHOWN));
    Ok(Response { text, ok: verdict.pass().is_some() })
}

/// Judges a refinement that a person's decisions have changed, in a project without C.
pub(crate) fn judge_without_c(project: &Project, observer: &dyn Observer) -> Result<()> {
    let (config, reporter) = (&project.config()?, &Reporter::new(project, observer, false)?);
    let sandbox = &Sandbox::detect(&config.sandbox)?;
    let referee = Referee::new(Dispatcher { project, config, sandbox, reporter, lab: None })?;
    let files = project.repo.read(&project.state()?.work(LevelId::REFINE)?.tree)?;
    let verdict = referee.judge(&files)?;
    reporter.append(Event::Judged { level: LevelId::REFINE, verdict }).map(drop)
}
