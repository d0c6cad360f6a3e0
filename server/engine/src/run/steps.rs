//! The steps of a level's workflow that need neither an agent nor a person.

use std::collections::BTreeSet;

use ferry_model::config::{Config, ReviewMode, Roles};
use ferry_model::event::Event;
use ferry_model::review::Author;
use ferry_model::state::State;
use ferry_model::task::{Status, Task};
use ferry_model::text::list;
use ferry_model::workflow::{Policy, Step};
use ferry_model::{Error, Files, LevelId, Result};

use super::scaffold::first_crate;
use crate::gates::claim::{Claim, Tried};
use crate::gates::requirements::Target;
use crate::levels::stack::restack;
use crate::project::observe::Observer;
use crate::replacing::licence;
use crate::review::{self, landing, plan_file};
use crate::roles::adversary;
use crate::session::Session;
use crate::tasks::{Next, Start, unless_overtaken};
use crate::{evidence, judging};

/// The policy of `ferry.toml`, with these agents.
pub(super) fn policy(config: &Config, roles: Roles) -> Policy {
    Policy {
        roles,
        review: config.run.review,
        patience: config.run.patience.get() as usize,
        stride: config.run.stride,
        budget: config.budget.clone(),
        until: None,
    }
}

/// Takes the steps that need no agent, until there are none.
pub(super) fn catch_up(session: &Session<'_>, policy: &Policy) -> Result<()> {
    loop {
        let state = session.events.state()?;
        let Some(step) = policy.chore(&state) else { return Ok(()) };
        unless_overtaken(&session.events, &state, take(session, &state, step, policy).map(drop))?;
    }
}

/// Takes `step` if it needs no agent, and otherwise words it for the task loop.
pub(super) fn take(
    session: &Session<'_>,
    state: &State,
    step: Step,
    policy: &Policy,
) -> Result<Next<'static, ()>> {
    let Session { project, events, .. } = session;
    // A question is answered in the crate that the person was reading.
    let tree_of = |task: &Task| match state.inquiry_of(task) {
        Some(inquiry) => Ok(inquiry.tree.clone()),
        None => state.work(task.level).map(|work| work.tree.clone()),
    };
    match step {
        Step::Open(assignment) => {
            let start = Start::of_level(tree_of(&assignment.task)?);
            return Ok(Next::Open(assignment, start));
        }
        Step::Resume(task) => return Ok(Next::Resume(task.clone(), tree_of(&task)?)),
        Step::Abandon(task) => return Ok(Next::Abandon(task)),
        Step::End(ending) => return Ok(Next::End(ending)),
        Step::Start { level, base, first } => {
            events.estimate(&state.estimate());
            let is_lowest = state.below(first.unwrap_or(level)).is_none();
            let licence = if is_lowest { licence::files(session.oracle())? } else { Files::new() };
            let tree = first_crate(session, &base, licence)?;
            events.append(Event::Started { level, base, tree, first })?;
        }
        Step::Restack { level, base } => {
            events.append(restack(&project.repo, state, level, base)?)?;
        }
        Step::Judge(level) => {
            judging::judge_level(session, state, level)?;
            review::land_decided(project)?;
        }
        Step::TryClaim(level) => try_claim(session, state, level)?,
        Step::RunProbes { level, inputs } => adversary::run_inputs(session, state, level, &inputs)?,
        Step::Accept(level) => {
            landing::land(project, level, None, None, Author::Ferry)?;
        }
        Step::Write(event) => {
            events.append((*event).clone())?;
            if let Event::Spared { level } = *event {
                note_needless_fixes(session, state, level)?;
            }
            if let Event::Proposed { level, .. } = *event
                && policy.review != ReviewMode::None
            {
                review::land_decided(project)?;
                let state = project.state()?;
                if state.proposal(level, None).is_ok() {
                    // A stride is reviewed by level, and it takes the evidence to tell them apart.
                    if state.stride(level).len() > 1 {
                        evidence::assess(project, &state, level, Some(&**events))?;
                    }
                    let name = review::strides::title(&state, level);
                    events.notify(&format!("{name} waits for your review."));
                }
            }
        }
    }
    Ok(Next::Again)
}

/// Writes the designer's names into the plan, and returns whether that changed it. The run then
/// takes them in as it does a person's edit.
pub(super) fn name_levels(session: &Session<'_>, state: &State) -> Result<bool> {
    let renamings = state.renamings();
    let Some(first) = renamings.first() else { return Ok(false) };
    match plan_file::rename(session.project, &renamings) {
        Ok(true) => {
            let what = format!("the designer has named levels in {}", ferry_model::plan::FILE);
            session.events.append(Event::Settled { level: first.level, what }).map(|_| true)
        }
        Ok(false) => Ok(false),
        // No name is worth holding up the run for, and the next step tries again.
        Err(error) => {
            tracing::info!("the levels keep their names for now: {error}");
            Ok(false)
        }
    }
}

/// Records each memory error that a spared update mends, and that the Rust never had.
fn note_needless_fixes(session: &Session<'_>, state: &State, head: LevelId) -> Result<()> {
    for level in state.stride(head) {
        let witnesses = state.contrast(level.id).into_iter().flat_map(|it| &it.witnesses);
        let errors: BTreeSet<_> = witnesses.filter_map(|it| it.memory_error.as_ref()).collect();
        if !errors.is_empty() {
            let what = format!(
                "it needs no change, since the Rust never had the memory error that it mends: {}",
                list(errors, 3)
            );
            session.events.append(Event::Settled { level: level.id, what })?;
        }
    }
    Ok(())
}

fn try_claim(session: &Session<'_>, state: &State, level: LevelId) -> Result<()> {
    let round = state.work(level)?.rounds.last();
    let (Some(round), Some(verdict)) = (round, state.level(level)?.verdict()) else {
        return Err(Error::refused(format!("{level} has no claim to try")));
    };
    let requirements = &judging::requirements(session, state, Target::Level(level))?;
    let words = round.reply.message();
    let harmless = state.bugs_in_c.values().filter(|bug| bug.harmless);
    let harmless = harmless.map(|bug| bug.report.as_str()).collect();
    let claim = Claim { oracle: session.oracle(), words, requirements, verdict, harmless };
    let Tried { upheld, evidence, cause } = match round.reply.status() {
        Some(Status::Infeasible) => claim.try_as_feature()?,
        _ => claim.try_as_undefined()?,
    };
    if let Some(cause) = cause {
        session.events.append(Event::CauseNamed { level, cause })?;
    }
    session.events.append(Event::ClaimTried { level, upheld, evidence }).map(drop)
}
