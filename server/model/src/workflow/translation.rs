//! The next step for a level that is with the agents.
//!
//! Progress is what the gates measure, never what a worker says. While there is progress the worker
//! goes on, however long it takes. Without it the remedies come in order: investigate, start afresh,
//! try the next agent, ask a person. A stride of several levels is halved before it starts afresh.

use std::time::Duration;

use super::questions::Topic;
use super::recovery::{Failure, Recovery};
use super::{Assignment, Policy, Request, Standing, Step, pace, propose, questions, routine};
use crate::Digest;
use crate::config::Stride;
use crate::escalation::{Choice, Subject};
use crate::event::Event;
use crate::gate::{Passed, Score, Verdict};
use crate::review::{Author, Comment, Proposal};
use crate::state::{Level, Round, State, Work};
use crate::task::{Fault, FaultKind, Reply, Role, Stage, Status, Task};

/// How often a reviewer can send back Rust that passes, before the person gets it as it is.
const MAX_REVIEWS: usize = 3;
/// After so many rounds without progress, a stride is halved.
const STRIDE_STALLS: usize = 2;
/// So it is after the translator has crashed, hung or been cut off so many times in a row.
const STRIDE_FAULTS: usize = 3;

pub(super) fn next(state: &State, policy: &Policy, level: &Level, work: &Work) -> Step {
    Translation { state, policy, level, work }.next()
}

struct Translation<'a> {
    state: &'a State,
    policy: &'a Policy,
    level: &'a Level,
    work: &'a Work,
}

impl Translation<'_> {
    fn next(&self) -> Step {
        let Self { state, level, work, .. } = *self;
        let Some(verdict) = level.verdict() else { return Step::Judge(level.id) };
        let has_below = state.below_stride(level.id).is_some();
        let may_be_spared = self.policy.stride != Stride::SINGLE || self.is_update();
        if may_be_spared && has_below && level.has_nothing_to_port() {
            return Step::write(Event::Spared { level: level.id });
        }
        let last = work.recent().last();
        if let Some(round) = last {
            if unusable(round).is_some() && self.can_repeat(round.task.stage) {
                return self.after_fault(round.task.stage);
            }
            if let Some(step) = self.after_claim(round, verdict) {
                return step;
            }
        }
        if self.needs_design() {
            return Step::Open(self.assign(Stage::Design));
        }
        let refused: Vec<_> =
            state.crates(Choice::Reject).chain(state.crates(Choice::Reply)).collect();
        let new_crates = verdict.unlisted_crates.iter().filter(|name| !refused.contains(name));
        let new_crates: Vec<String> = new_crates.cloned().collect();
        if !new_crates.is_empty() {
            return questions::crates(state, level, new_crates).into();
        }
        let asked = state.questions.iter().any(|q| q.escalation.subject == Subject::Quirks);
        if !verdict.quirks.is_empty() && !asked {
            return questions::quirks(state, level, &verdict.quirks).into();
        }
        let after_cleanup = last.is_some_and(|round| round.task.stage == Stage::Cleanup);
        match (verdict.pass(), &work.approved) {
            (None, Some(reviewed)) if after_cleanup && *reviewed != work.tree => {
                Step::write(Event::Reverted { level: level.id, tree: reviewed.clone() })
            }
            (Some(passed), _) if !work.due && !self.wants_another_round() => {
                self.after_pass(verdict, passed)
            }
            _ => self.remedy(),
        }
    }

    /// The step after a claim that the work is infeasible, or that a case is wrong.
    fn after_claim(&self, round: &Round, verdict: &Verdict) -> Option<Step> {
        let Self { state, level, .. } = *self;
        if !matches!(round.task.stage, Stage::Design | Stage::Translate | Stage::Investigate) {
            return None;
        }
        match (round.reply.status()?, &round.claim) {
            (Status::Infeasible, None) => Some(Step::TryClaim(level.id)),
            (Status::Infeasible, Some((cases, evidence))) => {
                Some(questions::infeasible(state, level, round, cases, evidence).into())
            }
            (Status::BadTest, None) if !verdict.failing.is_empty() => {
                Some(Step::TryClaim(level.id))
            }
            (Status::BadTest, Some((cases, evidence))) if !cases.is_empty() => {
                Some(questions::bad_test(state, level, round, cases, evidence).into())
            }
            _ => None,
        }
    }

    fn after_pass(&self, verdict: &Verdict, passed: Passed<'_>) -> Step {
        let Self { state, level, work, .. } = *self;
        if self.needs_probe() {
            return self.probe();
        }
        if let Some(comment) = self.speed_round(verdict) {
            return Step::write(Event::Commented { level: level.id, comments: vec![comment] });
        }
        if !state.clears(level.id, verdict) {
            return questions::unverified(state, level, verdict).into();
        }
        let reviews = self.reports(Stage::Review).count();
        let last = work.recent().last().map(|round| round.task.stage);
        let reworked = last.is_some() || work.proposal.is_none();
        if self.has(Role::Reviewer) && work.approved.is_none() && reviews < MAX_REVIEWS && reworked
        {
            let asked_for_changes = last == Some(Stage::Review);
            let stage = if asked_for_changes { Stage::Translate } else { Stage::Review };
            return Step::Open(self.assign(stage));
        }
        let remarked = work.remarks().iter().any(|remark| remark.anchor.is_some());
        if last == Some(Stage::Review) && work.approved.is_some() && remarked {
            return Step::Open(self.assign(Stage::Cleanup));
        }
        propose(level.id, Proposal::new(work.against().clone(), passed))
    }

    /// Slow Rust goes back once: at the level where it became slow, and again at the top.
    fn speed_round(&self, verdict: &Verdict) -> Option<Comment> {
        let Self { state, level, work, .. } = *self;
        let slow = |verdict: &Verdict| verdict.speed.clone().filter(|speed| speed.slow);
        let inherited =
            state.below_stride(level.id).and_then(Level::verdict).and_then(slow).is_some()
                && (!state.is_top(level.id) || self.is_update());
        if inherited || work.told_it_is_slow || work.proposal.is_some() || work.landed.is_some() {
            return None;
        }
        let speed = slow(verdict)?;
        let slowest: String = speed.inputs.iter().take(5).map(|t| format!("\n- {t}")).collect();
        let text = format!(
            "The Rust is correct but slow: it takes {speed}. You have one round to speed it up.{slowest}"
        );
        Some(Comment::new(Author::Ferry, text))
    }

    /// The step when the gates do not pass, or a comment is unanswered.
    fn remedy(&self) -> Step {
        let patience = self.policy.patience;
        let mut next = self.assign(Stage::Translate);
        let by_agent = self.reports(Stage::Translate).rev();
        let by_agent = by_agent.take_while(|round| round.task.agent == next.task.agent);
        // A round that left nothing to do was no stall, whatever has been found since.
        let sufficed = |it: &Round| {
            it.score == Some(Score::Passing) && it.reply.status() == Some(Status::Done)
        };
        let is_translation = |it: &Round| it.task.stage == Stage::Translate;
        let mut recent = self.work.recent().iter();
        let progress = recent.rfind(|it| it.progressed || (is_translation(it) && sufficed(it)));
        let after_progress = |round: &&Round| progress.is_none_or(|p| round.task.id > p.task.id);
        let stalls = by_agent.take_while(after_progress).count();
        if stalls >= STRIDE_STALLS.min(patience)
            && let Some(step) = self.halve()
        {
            return step;
        }
        if stalls >= patience {
            let reason = format!("{stalls} rounds brought no progress");
            return self.recovery(Role::Translator).hand_over(next, &reason).into();
        }
        let last = self.work.recent().last().map(|round| (round.task.stage, round.reply.status()));
        let restart = stalls == patience.div_ceil(2);
        match last {
            Some((Stage::Translate, status)) if stalls > 0 || status == Some(Status::Blocked) => {
                if restart {
                    next.task.fresh = true;
                } else if self.has(Role::Manager) {
                    next = self.assign(Stage::Advise);
                } else {
                    next = self.assign(Stage::Investigate);
                }
            }
            Some((Stage::Advise, Some(Status::Done))) => next = self.assign(Stage::Investigate),
            Some((Stage::Advise, Some(Status::Blocked))) => next.task.fresh = true,
            _ => {}
        }
        let rounds = self.reports(Stage::Translate).count();
        next.settled =
            routine::reason_to_go_on(self.work.recent().last(), rounds, stalls, patience);
        Step::Open(next)
    }

    /// Makes the stride half as long, unless it is a single level or a person has been offered it.
    fn halve(&self) -> Option<Step> {
        let level = self.level.id;
        pace::halfway(self.state, level).map(|to| Step::write(Event::Shortened { level, to }))
    }

    /// A review or a cleanup is not tried again once the Rust that it was about no longer passes.
    fn can_repeat(&self, stage: Stage) -> bool {
        self.state.check_stage(self.level.id, stage).is_ok()
    }

    fn after_fault(&self, stage: Stage) -> Step {
        let newest_first = self.work.recent().iter().rev();
        let failures: Vec<_> = newest_first
            .map_while(|it| {
                Some(Failure { task: &it.task, fault: unusable(it)?, changed: it.changed })
            })
            .collect();
        // An outage or a bad key says nothing about the size of the task.
        let is_own =
            |it: &Fault| !matches!(it.kind, FaultKind::Unavailable | FaultKind::Unauthorized);
        if stage.role() == Role::Translator
            && failures.iter().filter(|it| is_own(it.fault)).count() >= STRIDE_FAULTS
            && let Some(step) = self.halve()
        {
            return step;
        }
        self.recovery(stage.role()).after(&failures, self.assign(stage)).into()
    }

    fn recovery(&self, role: Role) -> Recovery<'_> {
        let agents = self.policy.roles.of(role);
        Recovery { state: self.state, topic: Topic::of_level(self.state, self.level), agents }
    }

    /// A task for the agent that had the role last, or else for the role's first.
    fn assign(&self, stage: Stage) -> Assignment {
        let agents = self.policy.roles.of(stage.role());
        let in_role = |round: &&Round| round.task.stage.role() == stage.role();
        let last = self.work.recent().iter().rfind(in_role).map(|round| &round.task.agent);
        let agent = last.filter(|last| agents.contains(last)).or(agents.first());
        let agent = agent.cloned().unwrap_or_default();
        let fresh =
            self.work.rounds.iter().rfind(in_role).is_none_or(|last| last.task.agent != agent);
        let task = Task { id: self.state.tasks + 1, level: self.level.id, stage, agent, fresh };
        Assignment { task, delay: Duration::ZERO, settled: None }
    }

    /// The adversary is asked when a level's Rust first passes, and when a person wants more inputs.
    fn needs_probe(&self) -> bool {
        self.has(Role::Adversary) && !self.work.probed && self.work.may_be_probed()
    }

    fn probe(&self) -> Step {
        let level = self.level.id;
        let request = Request {
            key: Digest::of_value(&level),
            level,
            stage: Stage::Probe,
            agents: self.policy.roles.of(Role::Adversary),
            fresh: true,
            start: self.work.tree.clone(),
        };
        match request.pursue(self.state, self.work.probes.iter()) {
            Standing::Answered(attempt) => Step::RunProbes { level, inputs: attempt.tree.clone() },
            Standing::Needs(step) => step.into(),
        }
    }

    fn needs_design(&self) -> bool {
        let unfinished = |round: &Round| {
            round.task.stage == Stage::Design && round.reply.status() != Some(Status::Done)
        };
        let first = self.state.below_stride(self.level.id).is_none() && self.work.landed.is_none();
        let rounds = &self.work.rounds;
        first
            && self.has(Role::Designer)
            && rounds.iter().all(unfinished)
            && self.reports(Stage::Design).count() < self.policy.patience
    }

    /// A translator whose Rust passes may still know of C that it has not ported.
    fn wants_another_round(&self) -> bool {
        let passing = self.reports(Stage::Translate).filter(|r| r.score == Some(Score::Passing));
        let unfinished = |round: &Round| {
            let claim = (round.task.stage, round.reply.status());
            round.changed && claim == (Stage::Translate, Some(Status::MoreWork))
        };
        self.work.recent().last().is_some_and(unfinished) && passing.count() < self.policy.patience
    }

    /// The recent rounds of `stage` that brought something.
    fn reports(&self, stage: Stage) -> impl DoubleEndedIterator<Item = &Round> {
        self.work.recent().iter().filter(move |r| r.task.stage == stage && unusable(r).is_none())
    }

    fn is_update(&self) -> bool {
        self.state.update(self.level.id).is_some()
    }

    fn has(&self, role: Role) -> bool {
        !self.policy.roles.of(role).is_empty()
    }
}

/// The round's fault, unless the gates can stand in for the missing report: edits with no status
/// are still edits.
fn unusable(round: &Round) -> Option<&Fault> {
    let Reply::Fault(fault) = &round.reply else { return None };
    let judged = round.changed && round.task.stage.role() == Role::Translator;
    let stands =
        judged && (fault.kind == FaultKind::Malformed || round.task.stage == Stage::Cleanup);
    (!stands).then_some(fault)
}
