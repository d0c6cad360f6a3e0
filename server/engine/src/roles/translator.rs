//! The roles of a level's own workflow: designer, translator, reviewer, manager and adversary.

use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::escalation::{Cause, Choice};
use ferry_model::gate::{Score, Verdict};
use ferry_model::plan::MAX_NAME;
use ferry_model::review::Comment;
use ferry_model::state::{Level, Round, State, Work};
use ferry_model::task::{Stage, Status, Task};
use ferry_model::text::clip;
use ferry_model::{Error, Files, Result, hunk};
use serde_json::{Value, json};

use super::{adversary, materials, update};
use crate::checks::{self, Candidate};
use crate::gates::requirements::Target;
use crate::judging;
use crate::levels::trees;
use crate::project::embedded;
use crate::replacing::{licence, needs};
use crate::review::Message;
use crate::session::Session;
use crate::tasks::workdir::Workdir;
use crate::tasks::{Brief, Prompt, Role};

/// A longer diff is left for the agent to read from its working directory.
const MAX_DIFF: usize = 40_000;
/// How many earlier rounds a prompt recalls.
const RECALLED: usize = 8;

/// Whichever role a level's workflow has given the task to.
pub(crate) struct LevelRoles<'a> {
    pub session: &'a Session<'a>,
    /// Takes the steps that need no agent, so that other levels move on while one works.
    pub catch_up: &'a dyn Fn() -> Result<()>,
}

impl Role for LevelRoles<'_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        match brief.task.stage {
            Stage::Probe => adversary::prompt(self.session, brief.state, brief.task.level),
            Stage::Answer => answer_prompt(brief),
            _ => round_prompt(self.session, brief),
        }
    }

    fn prepare(&self, state: &State, task: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out(self.session, state, task, workdir)
    }

    fn check(&self, task: &Task, dir: &Path, request: Request) -> Result<Response> {
        let candidate = Candidate { dir: dir.to_owned(), level: Some(task.level) };
        checks::serve(self.session, &candidate, request)
    }

    fn meanwhile(&self) -> Result<()> {
        (self.catch_up)()
    }
}

fn round_prompt(session: &Session<'_>, brief: &Brief<'_>) -> Result<Prompt> {
    let Brief { state, task, files, .. } = *brief;
    let repo = &session.project.repo;
    let level = state.level(task.level)?;
    let work = state.work(task.level)?;
    let requirements = judging::requirements(session, state, Target::Level(level.id))?;
    let base = repo.read(&work.base)?;
    let mut licence = licence::files(session.oracle())?;
    if state.below_stride(level.id).is_some() {
        // What a person has dropped from the crate is not asked for again.
        licence.retain(|path, _| base.contains_key(path));
    }
    let describe_level = |level: &Level| describe_level(state, level);
    let refused_crates = state.crates(Choice::Reject).chain(state.crates(Choice::Reply));

    // A reviewer reads what the Rust adds, and a translator what the C adds.
    let mut advice = Vec::new();
    let (old, new) = if matches!(task.stage, Stage::Review | Stage::Cleanup) {
        advice = ferry_syntax::rust::advice(files);
        advice.extend(session.cargo.clippy(files, &requirements.policy)?);
        let own = without_new_copies(files, &base, &licence);
        (base, own)
    } else {
        trees::c_to_port(repo, state, level.id)?
    };
    let diff = hunk::unified(&old, &new);
    let changed: Vec<_> = new.keys().filter(|path| old.get(*path) != new.get(*path)).collect();
    let reviewed = work.reviewed.as_ref().filter(|_| task.stage == Stage::Review);
    let reviewed = reviewed.map(|tree| repo.read(tree)).transpose()?;
    let since_review = reviewed.map(|reviewed| hunk::unified(&reviewed, files));
    let recalled = &work.rounds[work.rounds.len().saturating_sub(RECALLED)..];
    let values = json!({
        "level": { "id": level.id, "name": level.name, "cases": requirements.cases.len() },
        "below": state.below_stride(level.id).map(|below| below.id),
        "stride": state.stride(level.id).iter().map(describe_level).collect::<Vec<_>>(),
        "update": update::describe(session, state, level.id, files)?,
        "shortened": work.was_shortened,
        "top": state.is_top(level.id),
        "ladder": state.levels.iter().map(describe_level).collect::<Vec<_>>(),
        "longest_name": MAX_NAME,
        "needs": needs::of_the_c(session.oracle())?,
        "refused_crates": refused_crates.collect::<Vec<_>>(),
        "licence": licence.keys().collect::<Vec<_>>(),
        "diff": (diff.len() <= MAX_DIFF).then_some(&diff),
        "diff_lines": diff.lines().count(),
        "changed": changed,
        "since_review": since_review.filter(|diff| diff.len() <= MAX_DIFF),
        "speed": session.config.speed.warn.0,
        "verdict": level.verdict().map(describe_verdict),
        "waived": requirements.waived,
        "waived_causes": state.waived_causes().map(Cause::to_string).collect::<Vec<_>>(),
        "advice": advice,
        "comments": comments(task, work),
        "edited": work.landed.is_some(),
        "first_round": work.rounds.iter().all(|round| round.task.stage == Stage::Design),
        "history": recalled.iter().map(Round::to_string).collect::<Vec<_>>(),
        "last": work.rounds.iter().rfind(|round| round.reply.status().is_some()).map(describe_round),
    });
    let template = match task.stage {
        Stage::Translate if state.update(level.id).is_some() => "update.md".to_owned(),
        stage => format!("{stage}.md"),
    };
    Ok(Prompt { template, values })
}

fn answer_prompt(brief: &Brief<'_>) -> Result<Prompt> {
    let Brief { state, task, .. } = *brief;
    let level = state.level(task.level)?;
    let inquiry = state.inquiry_of(task).ok_or_else(|| Error::refused("no question is open"))?;
    let earlier = state.inquiries().filter(|it| it.thread == inquiry.thread && it.id < inquiry.id);
    let values = json!({
        "level": { "id": level.id, "name": level.name },
        "question": inquiry.question.text,
        "anchor": inquiry.question.anchor,
        "thread": earlier.flat_map(Message::of_inquiry).collect::<Vec<_>>(),
    });
    Ok(Prompt { template: "answer.md".to_owned(), values })
}

/// The crate, less the files of the kit and of the `licence` that this level has got unchanged.
fn without_new_copies(files: &Files, base: &Files, licence: &Files) -> Files {
    let kit = embedded::kit();
    let is_copy = |bytes: &Vec<u8>| kit.values().chain(licence.values()).any(|it| it == bytes);
    let mut own = files.clone();
    own.retain(|path, bytes| base.contains_key(path) || !is_copy(bytes));
    own
}

/// What the translator has to act on: what is outstanding, and a review that has not been answered.
fn comments(task: &Task, work: &Work) -> Vec<Comment> {
    let review = work.rounds.iter().rfind(|round| round.task.stage == Stage::Review);
    let refused =
        review.and_then(|it| it.reply.status()).is_some_and(|status| status != Status::Done);
    let mut remarks = work.remarks();
    remarks.retain(|remark| refused || (task.stage == Stage::Cleanup && remark.anchor.is_some()));
    [work.comments.clone(), remarks].concat()
}

fn describe_level(state: &State, level: &Level) -> Value {
    let c_lines = level.reduction.as_ref().map(|reduction| reduction.c_lines);
    let is_drafted = state.has_drafted_name(level.id);
    json!({ "id": level.id, "name": level.name, "c_lines": c_lines, "drafted": is_drafted })
}

fn describe_verdict(verdict: &Verdict) -> Value {
    json!({
        "summary": verdict.to_string(),
        "passes": verdict.pass().is_some(),
        "findings": verdict.findings,
        "faults": verdict.faults,
        "tolerated": verdict.tolerated,
        "refused_calls": verdict.refused_calls,
        "unmet_needs": verdict.unmet_needs,
    })
}

fn describe_round(round: &Round) -> Value {
    let doubts_a_case = round.reply.status() == Some(Status::BadTest);
    let refuted = round.claim.as_ref().filter(|(upheld, _)| doubts_a_case && upheld.is_empty());
    json!({
        "stage": round.task.stage,
        "status": round.reply.status(),
        "message": clip(round.reply.message(), MAX_DIFF / 4),
        "changed": round.changed,
        "progressed": round.progressed,
        "passed": round.score == Some(Score::Passing),
        "refuted": refuted.map(|(_, evidence)| evidence),
    })
}
