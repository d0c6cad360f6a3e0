//! The tree search for one function, with agents as its models and the gates as its judge.

use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::gate::{Finding, Gate};
use ferry_model::state::State;
use ferry_model::task::{Stage, Status, Task};
use ferry_model::{Digest, Error, Files, LevelId, Result};
use ferry_search::{Answer, Claim, Feedback, Judge, Proposer, Verdict};
use ferry_syntax::rust::{
    Counts, Policy, Target, audit, changed_functions, metrics, objections, rule,
};
use serde_json::{Value, json};

use super::checkpoint::Checkpoint;
use super::judge::{Reference, RefineJudge};
use super::{Refiner, Search};
use crate::project::observe::Observer;
use crate::roles::materials;
use crate::tasks::workdir::Workdir;
use crate::tasks::{self, Ask, Brief, Interrupt, Prompt, Role};

/// How many findings a repair is told of, and how many call sites a prompt lists.
const MAX_FINDINGS: usize = 8;
const MAX_CALL_SITES: usize = 40;

pub(super) struct FunctionSearch<'a> {
    refiner: &'a Refiner<'a>,
    checkpoint: &'a Checkpoint,
    /// The crate before this function is touched.
    files: &'a Files,
    counts: Counts,
    target: &'a Target,
    questions: u32,
    /// The highest safety that has passed the final check.
    record: f64,
    /// The commands of refuted claims. They aim at the function's corners, so they serve as cases.
    probes: Vec<String>,
    /// Why the search was cut short.
    interrupt: Option<Interrupt>,
}

impl<'a> FunctionSearch<'a> {
    pub(super) fn new(
        refiner: &'a Refiner<'a>,
        checkpoint: &'a Checkpoint,
        files: &'a Files,
        target: &'a Target,
    ) -> Self {
        Self {
            refiner,
            checkpoint,
            files,
            counts: metrics(files).total,
            target,
            questions: 0,
            record: 0.0,
            probes: Vec::new(),
            interrupt: None,
        }
    }

    /// The search, and the crate with its best success.
    pub(super) fn run(mut self) -> Result<(Search, Option<Files>), Interrupt> {
        let Refiner { judge, events, models, config, .. } = self.refiner;
        let Target { file, name, .. } = self.target;
        let cases = judge.cases_of(name).map(|cases| cases.len());
        if cases == Some(0) {
            let warning =
                Error::usage(format!("no case runs `{name}`, so a rewrite of it is hardly tested"));
            events.warning(&warning.hint("add a case, or review it closely"));
        }
        let outcome = ferry_search::search(&mut self, models.len(), &config.refine);
        if let Some(interrupt) = self.interrupt {
            return Err(interrupt);
        }
        let ferry_search::Outcome { tree, best } = outcome?;
        let models = models.to_vec();
        Ok((Search { file: file.clone(), function: name.clone(), models, cases, tree }, best))
    }

    fn ask(
        &mut self,
        model: usize,
        template: &str,
        files: &Files,
        feedback: Value,
    ) -> Result<tasks::Answer> {
        let Refiner { models, judge, events, tasks, .. } = self.refiner;
        let target = self.target;
        let sites = target.call_sites.iter().take(MAX_CALL_SITES);
        let sites = sites.map(|site| format!("{}:{}: {}", site.file, site.line, site.text));
        let values = json!({
            "function": { "name": target.name, "file": target.file, "line": target.line, "text": target.text },
            "counts": target.counts.named()[..5],
            "call_sites": sites.collect::<Vec<_>>(),
            "more_call_sites": target.call_sites.len().saturating_sub(MAX_CALL_SITES),
            "has_c": matches!(judge.reference, Reference::C(_)),
            "c": judge.c_of(&target.name),
            "feedback": feedback,
        });
        self.questions += 1;
        // The search is deterministic, so a resumed one asks the same questions in the same order.
        let place = (self.checkpoint.began, &self.checkpoint.tree, self.questions);
        let start = events.project.repo.write(files)?;
        // If the agent that the search chose fails, the others take over in turn.
        let mut agents = models.to_vec();
        agents.rotate_left(model);
        let ask = Ask {
            key: &Digest::of_value(&(place, &models[model], template, &values, start)),
            level: LevelId::REFINE,
            stage: Stage::Refine,
            agents: &agents,
            files,
            findings: &[],
            round: 0,
        };
        // The search takes only errors, so the real reason waits here until it has unwound.
        tasks.ask(&Question { judge, template, values }, ask).map_err(|interrupt| {
            self.interrupt = Some(interrupt);
            Error::system("the search was interrupted")
        })
    }

    /// What is wrong with a candidate before it is even built.
    fn objections(&self, candidate: &Files) -> Vec<Finding> {
        let program = &self.refiner.config.program;
        let policy = Policy {
            boundary: None,
            program: program.name.clone(),
            binary: program.binary.as_str().to_owned(),
            ..Policy::default()
        };
        let cheats = |files| {
            let mut findings = audit(files, &policy);
            findings.retain(|it| [rule::RUNS_C, rule::STUB, rule::INCLUDE].contains(&&*it.rule));
            findings
        };
        let known = cheats(self.files);
        let mut findings = cheats(candidate);
        findings.retain(|new| {
            !known.iter().any(|old| old.message == new.message && old.file == new.file)
        });
        [findings, objections(self.files, candidate)].concat()
    }

    /// The findings against a candidate, and how many of them are the compiler's.
    fn test(&mut self, candidate: &Files, safety: f64) -> Result<(Vec<Finding>, usize)> {
        let judge = &self.refiner.judge;
        let mut verdict =
            judge.judge_quickly(candidate, &changed_functions(self.files, candidate))?;
        if verdict.pass().is_some() && !self.probes.is_empty() {
            let differences = judge.try_commands(candidate, &self.probes)?.unwrap_or_default();
            if !differences.is_empty() {
                return Ok((differences, 0));
            }
        }
        // Only a candidate that would be taken needs every case.
        if verdict.pass().is_some() && safety > self.record {
            verdict = judge.judge(candidate)?;
            self.record = if verdict.pass().is_some() { safety } else { self.record };
        }
        Ok(match verdict.stopped_at {
            None => (Vec::new(), 0),
            Some(gate) => (verdict.findings, if gate == Gate::Build { verdict.faults } else { 0 }),
        })
    }
}

/// The refiner's role in one question of the search.
struct Question<'a> {
    judge: &'a RefineJudge<'a>,
    template: &'a str,
    values: Value,
}

impl Role for Question<'_> {
    fn prompt(&self, _: &Brief<'_>) -> Result<Prompt> {
        Ok(Prompt { template: self.template.to_owned(), values: self.values.clone() })
    }

    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()> {
        match self.judge.reference {
            Reference::C(session) => materials::lay_out(session, state, task, workdir),
            Reference::OwnTests(_) => Ok(()),
        }
    }

    fn check(&self, _: &Task, dir: &Path, request: Request) -> Result<Response> {
        self.judge.serve(dir, request)
    }
}

impl Proposer for FunctionSearch<'_> {
    type Candidate = Files;

    fn diagnose(&mut self, model: usize) -> Result<Answer<Claim>> {
        let tasks::Answer { report, tokens, .. } =
            self.ask(model, "refine-diagnose.md", self.files, Value::Null)?;
        let report = report.filter(|it| it.status == Status::Done && !it.message.trim().is_empty());
        let claim = report.map(|report| {
            let command = report.message.lines().find_map(|line| line.trim().strip_prefix("run:"));
            Claim { command: command.map(|it| it.trim().to_owned()), reason: report.message }
        });
        Ok(Answer { value: claim, tokens })
    }

    fn propose(&mut self, model: usize, feedback: Feedback<'_, Files>) -> Result<Answer<Files>> {
        let (start, feedback) = match feedback {
            Feedback::None => (self.files, json!({ "diagnosis": null, "failure": null })),
            Feedback::Diagnosis(claim) => {
                (self.files, json!({ "diagnosis": claim.reason, "failure": null }))
            }
            Feedback::Failure(failed, verdict) => {
                (failed, json!({ "diagnosis": null, "failure": verdict.feedback }))
            }
        };
        let tasks::Answer { files: mut left, tokens, .. } =
            self.ask(model, "refine.md", start, feedback)?;
        // Running cargo writes the lock file, which is no edit of the model's.
        left.remove("Cargo.lock");
        left.extend(
            start.get_key_value("Cargo.lock").map(|(path, bytes)| (path.clone(), bytes.clone())),
        );
        let candidate = self.refiner.rustfmt.format(left, start);
        Ok(Answer { value: Some(candidate).filter(|it| it != start), tokens })
    }
}

impl Judge<Files> for FunctionSearch<'_> {
    fn judge(&mut self, candidate: &Files) -> Result<Verdict> {
        let mut safety = self.target.counts.safety_gain(&self.counts, &metrics(candidate).total);
        let (findings, errors) = match self.objections(candidate) {
            objections if objections.is_empty() => self.test(candidate, safety)?,
            objections => {
                // A fall that comes from hiding risk must not draw the search after it.
                safety = 0.0;
                let count = objections.len();
                (objections, count)
            }
        };
        let told = findings.iter().take(MAX_FINDINGS).map(|finding| match &finding.detail {
            Some(detail) => format!("{finding}\n{detail}\n"),
            None => format!("{finding}\n"),
        });
        let compile_errors = errors.try_into().unwrap_or(u32::MAX - 1);
        Ok(Verdict {
            passed: findings.is_empty(),
            compile_errors,
            safety,
            feedback: told.collect(),
        })
    }

    fn refutes(&mut self, claim: &Claim) -> Result<bool> {
        let Some(command) = &claim.command else { return Ok(false) };
        let differences =
            self.refiner.judge.try_commands(self.files, std::slice::from_ref(command))?;
        let is_false = differences.is_some_and(|differences| differences.is_empty());
        self.probes.extend(is_false.then(|| command.clone()));
        Ok(is_false)
    }
}
