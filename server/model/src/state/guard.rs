//! The guard: which events may come next. The journal takes no event that it refuses, so neither
//! an agent, a stale editor nor a bug in the policy can skip a gate.

use super::{Level, State, Work};
use crate::event::Event;
use crate::review::{Author, Proposal};
use crate::task::{Stage, Task};
use crate::{Digest, Error, LevelId, LevelState, Result};

impl State {
    /// Refuses an event that must not happen now.
    pub fn check(&self, event: &Event) -> Result<()> {
        match event {
            Event::Reduced { level, .. } => self.level(*level).map(drop),
            Event::Started { level, base, first, .. } => {
                let first = self.level(first.unwrap_or(*level))?;
                let ready = self.can_start(first.id, *level);
                require(ready && self.floor(first).as_ref() == Some(base), "start", *level)
            }
            Event::Planned { .. } if self.is_closed() => {
                Err(Error::refused("the ladder is closed, so the plan is no longer applied"))
            }
            Event::Shortened { level, to } => self.check_shortening(*level, *to),
            Event::Spared { level } => {
                self.idle(*level)?;
                require(self.level(*level)?.has_nothing_to_port(), "go without a task", *level)
            }
            Event::TaskOpened { task, .. } => self.check_task(task),
            Event::Spent { task, .. } | Event::TaskEnded { task, .. } => {
                self.open_task(*task).map(drop)
            }
            Event::Judged { level, verdict } => {
                require(self.work(*level)?.tree == verdict.tree, "take that verdict", *level)
            }
            Event::Reverted { level, tree } => {
                require(self.idle(*level)?.approved.as_ref() == Some(tree), "revert", *level)
            }
            Event::Restacked { level, .. }
            | Event::ClaimTried { level, .. }
            | Event::CauseNamed { level, .. } => self.idle(*level).map(drop),
            Event::Commented { level, .. }
            | Event::Probed { level, .. }
            | Event::CodeGained { level, .. } => self.work(*level).map(drop),
            Event::Proposed { level, proposal } => {
                let work = self.idle(*level)?;
                let sound = work.is_described_by(proposal) && !work.due && self.passes(*level);
                require(sound, "be proposed", *level)
            }
            Event::Refined { verdict, .. } => {
                require(verdict.pass().is_some(), "be proposed", LevelId::REFINE)
            }
            Event::HunksDecided { level, proposal, .. }
            | Event::HunksReopened { level, proposal, .. }
            | Event::Rejected { level, proposal, .. } => {
                self.proposal(*level, Some(proposal)).map(drop)
            }
            Event::Asked { level, proposal, thread, .. } => {
                self.proposal(*level, Some(proposal))?;
                self.check_question(*level, *thread)
            }
            Event::Unanswered { question, .. } => {
                let open = self.open_inquiries().find(|inquiry| inquiry.id == *question);
                open.map(drop).ok_or_else(|| Error::refused("that question is not open"))
            }
            Event::Accepted { level, proposal, .. } => {
                self.acceptable(*level, Some(proposal)).map(drop)
            }
            Event::RolledBack { level, .. } => self.check_rollback(*level),
            Event::Followed { .. } => match self.ported() {
                Some(_) => Ok(()),
                None => Err(Error::refused("the port is not complete, so it has no updates")),
            },
            Event::Contrasted { level, .. } => {
                require(self.update(*level).is_some(), "be compared with the old C", *level)
            }
            Event::Undone { decision } => match self.decisions.last() {
                Some(last) if last.seq == *decision => Ok(()),
                _ => Err(Error::refused("that is no longer the last decision")),
            },
            Event::Escalated { escalation } => {
                require(escalation.id == self.escalations + 1, "escalate", escalation.level)
            }
            Event::Answered { id, answer } => self.check_answer(*id, answer.by),
            Event::Withdrawn { id } => self.check_answer(*id, Author::Ferry),
            Event::RunStarted { .. }
            | Event::HaltRequested { .. }
            | Event::RunEnded { .. }
            | Event::Recorded { .. }
            | Event::Planned { .. }
            | Event::Edited { .. }
            | Event::Moved { .. }
            | Event::Settled { .. }
            | Event::Prepared { .. }
            | Event::CasesKept { .. }
            | Event::CasesDropped { .. }
            | Event::BugFound { .. }
            | Event::CorpusGrew { .. }
            | Event::Seeded { .. }
            | Event::WaiverMoved { .. }
            | Event::WaiverExtended { .. }
            | Event::WaiverLapsed { .. }
            | Event::Requested { .. }
            | Event::Checkpointed { .. }
            | Event::ScriptsKept { .. }
            | Event::Shared { .. }
            | Event::Inherited { .. }
            | Event::Upgraded { .. } => Ok(()),
        }
    }

    /// The open task, if `id` is its id.
    pub fn open_task(&self, id: u32) -> Result<&Task> {
        let task = self.task.as_ref().map(|open| &open.task).filter(|task| task.id == id);
        task.ok_or_else(|| {
            Error::refused(format!("task {id} is not open"))
                .hint("`ferry task next` shows the open one")
        })
    }

    /// The level's proposal. With `seen`, it must be the one that has that hash.
    pub fn proposal(&self, id: LevelId, seen: Option<&Digest>) -> Result<&Proposal> {
        let level = self.level(id)?;
        let state = self.state_of(level);
        let Some(proposal) = level.proposal().filter(|_| state != LevelState::Accepted) else {
            let error = Error::refused(format!("{id} has no proposal: it is {state}"));
            return Err(error.hint("`ferry status` shows what waits for review"));
        };
        if seen.is_some_and(|seen| !proposal.hash().as_str().starts_with(seen.as_str())) {
            let error =
                Error::refused(format!("the proposal for {id} has changed since you saw it"));
            return Err(error.hint(format!("read it again with `ferry diff rust {id}`")));
        }
        Ok(proposal)
    }

    /// The level's proposal, if it can go into `rust/` now.
    pub fn acceptable(&self, id: LevelId, seen: Option<&Digest>) -> Result<&Proposal> {
        let proposal = self.proposal(id, seen)?;
        let level = self.level(id)?;
        let undecided = |below: &&Level| self.state_of(below) != LevelState::Accepted;
        let ladder = self.heads().take_while(|below| id != LevelId::REFINE && below.id != id);
        if let Some(first) = ladder.into_iter().find(undecided) {
            let (first, state) = (first.id, self.state_of(first));
            let error = Error::refused(format!("{id} stands on {first}, which is {state}"));
            return Err(error.hint(format!("levels are accepted in order, so {first} comes first")));
        }
        let on_its_floor =
            id == LevelId::REFINE || self.floor(level).as_ref() == Some(&proposal.base);
        if self.state_of(level) != LevelState::InReview || !on_its_floor {
            let error = Error::refused(format!("{id} has changed and must pass the gates again"));
            return Err(error.hint("`ferry run` brings a new proposal"));
        }
        Ok(proposal)
    }

    fn check_task(&self, task: &Task) -> Result<()> {
        let next_in_line = self.task.is_none() && task.id == self.tasks + 1;
        require(next_in_line, "have a second task", task.level)?;
        if task.stage == Stage::Answer {
            return require(self.inquiry_of(task).is_some(), "answer a question", task.level);
        }
        if task.stage.is_round() { self.check_stage(task.level, task.stage) } else { Ok(()) }
    }

    /// Refuses a round of a level's translation that is out of order.
    pub(crate) fn check_stage(&self, level: LevelId, stage: Stage) -> Result<()> {
        let work = self.work(level)?;
        let reported = work.rounds.iter().rfind(|round| round.reply.status().is_some());
        let legal = match stage {
            Stage::Design => work.rounds.iter().all(|round| round.task.stage == Stage::Design),
            Stage::Review => self.passes(level) && work.approved.is_none(),
            Stage::Cleanup => {
                let after_review = reported.is_some_and(|round| round.task.stage == Stage::Review);
                after_review && work.approved.as_ref() == Some(&work.tree) && self.passes(level)
            }
            _ => true,
        };
        require(legal, &format!("go to {stage}"), level)
    }

    fn check_answer(&self, id: u32, by: Author) -> Result<()> {
        let hint = "`ferry status` lists the open escalations";
        match self.question(id) {
            None => Err(Error::usage(format!("there is no escalation {id}")).hint(hint)),
            Some(question) if question.answer.is_some() => {
                Err(Error::refused(format!("escalation {id} is already answered")).hint(hint))
            }
            Some(question) => {
                require(by != Author::Reviewer, "be answered", question.escalation.level)
            }
        }
    }

    fn passes(&self, id: LevelId) -> bool {
        self.level(id).ok().and_then(Level::verdict).is_some_and(|verdict| self.clears(id, verdict))
    }

    /// The level's Rust.
    pub fn work(&self, id: LevelId) -> Result<&Work> {
        self.level(id)?.work.as_deref().ok_or_else(|| {
            Error::refused(format!("{id} has no Rust yet")).hint("`ferry run` translates it")
        })
    }

    fn idle(&self, id: LevelId) -> Result<&Work> {
        require(!self.is_busy(id), "change under an open task", id)?;
        self.work(id)
    }
}

fn require(holds: bool, step: &str, level: LevelId) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::refused(format!("{level} cannot {step} now"))) }
}
