//! How each event changes the state. The fold never fails: the guard has seen every event.

use std::sync::Arc;

use super::{Charge, Decision, Halt, Level, OpenTask, Question, State, Work};
use crate::escalation::{Answer, Choice, Escalation, Subject};
use crate::event::Event;
use crate::gate::Verdict;
use crate::review::{Author, Comment, Proposal};
use crate::text::count;
use crate::{LevelId, TreeId};

impl State {
    /// Folds in the next event.
    pub fn apply(&mut self, event: Event) {
        self.seq += 1;
        self.remember(&event);
        match event {
            Event::RunStarted { roles } => {
                (self.roles, self.halt, self.ending) = (*roles, None, None)
            }
            Event::HaltRequested { now } => {
                self.halt = self.halt.max(Some(if now { Halt::Stop } else { Halt::Pause }));
            }
            Event::RunEnded { ending } => self.ending = Some(ending),
            Event::Recorded { record } => self.record = Some(record),
            Event::Planned { levels } => self.replan(levels),
            Event::Reduced { level, reduction } => {
                self.edit_level(level, |level| level.reduction = Some(reduction));
            }
            Event::Started { level, base, tree } => {
                self.edit_level(level, |level| level.work = Some(Work::new(base, tree).into()));
            }
            Event::TaskOpened { task, prompt } => {
                self.tasks = task.id;
                if task.stage.is_round() {
                    self.edit(task.level, Work::open_round);
                }
                self.task = Some(OpenTask { task, prompt });
            }
            Event::Spent { spend, .. } => {
                self.charges.extend(self.task.as_ref().map(|open| Charge::new(&open.task, spend)));
            }
            Event::TaskEnded { reply, spend, tree, .. } => {
                let Some(OpenTask { task, .. }) = self.task.take() else { return };
                self.charges.push(Charge::new(&task, spend));
                if task.stage.is_round() {
                    self.edit(task.level, |work| work.end_round(task, reply, tree));
                }
            }
            Event::Judged { level, verdict } => {
                // If nothing tests the level even now, that is asked again.
                let is_stale =
                    |it: &Escalation| it.level == level && it.subject == Subject::Unverified;
                self.questions.retain(|q| q.answer.is_some() || !is_stale(&q.escalation));
                self.edit(level, |work| work.judge(verdict));
            }
            Event::ClaimTried { level, upheld, evidence } => self.edit(level, |work| {
                if let Some(round) = work.rounds.last_mut() {
                    round.claim = Some((upheld, evidence));
                }
            }),
            Event::Reverted { level, tree } => self.edit(level, |work| work.tree = tree),
            Event::Restacked { level, base, tree, conflicts } => self.edit(level, |work| {
                work.approved = work.approved.take().map(|_| tree.clone());
                (work.base, work.tree) = (base, tree);
                if !conflicts.is_empty() {
                    work.request(conflicts);
                }
            }),
            Event::Commented { level, comments } => self.edit(level, |work| work.request(comments)),
            Event::Proposed { level, proposal } => self.edit(level, |work| work.propose(proposal)),
            Event::Refined { base, verdict } => self.refined(base, verdict),
            Event::HunksDecided { level, hunks, kept, .. } => {
                self.edit(level, |work| work.hunks.extend(hunks.into_iter().map(|id| (id, kept))));
            }
            // A refinement has no translator to go back to.
            Event::Rejected { level: LevelId::REFINE, .. } => {
                self.replace_work(LevelId::REFINE, None);
            }
            Event::Rejected { level, hunks, comments, .. } => self.edit(level, |work| {
                work.hunks.extend(hunks.into_iter().map(|id| (id, false)));
                work.request(comments);
            }),
            Event::Accepted { level, tree, .. } => {
                if level != LevelId::REFINE {
                    self.landed = Some(tree.clone());
                }
                self.edit(level, |work| work.land(tree));
            }
            Event::Edited { tree } => self.adopt(Some(tree)),
            Event::RolledBack { level, tree, .. } => {
                for id in self.from(level) {
                    self.replace_work(id, None);
                }
                self.adopt(Some(tree).filter(|tree| *tree != TreeId::empty()));
            }
            Event::Undone { .. } => self.undo(),
            Event::Escalated { escalation } => {
                self.escalations = escalation.id;
                self.questions.push(Question { escalation, answer: None });
            }
            Event::Answered { id, answer } => self.answer(id, answer),
            Event::Settled { .. } => {}
        }
    }

    /// Makes `tree` the content of `rust/`, and so the tree of the highest level that is there.
    pub(super) fn adopt(&mut self, tree: Option<TreeId>) {
        let stale = |level: &&Level| level.landed().is_some_and(|old| Some(old) != tree.as_ref());
        if let (Some(level), Some(tree)) = (self.live().first().filter(stale), &tree) {
            let id = level.id;
            self.withdraw(id);
            self.edit(id, |work| work.land(tree.clone()));
        }
        self.landed = tree;
    }

    /// Drops the task and the questions that were about the level's work as it stood.
    pub(super) fn withdraw(&mut self, level: LevelId) {
        if self.is_busy(level) {
            self.task = None;
        }
        self.questions.retain(|q| q.answer.is_some() || q.escalation.level != level);
    }

    fn refined(&mut self, base: TreeId, verdict: Verdict) {
        let mut work = Work::new(base.clone(), verdict.tree.clone());
        work.due = false;
        work.proposal = verdict.pass().map(|passed| Proposal::new(base, passed));
        let (id, name, cases) = (LevelId::REFINE, "refinement".to_owned(), verdict.passed);
        work.judge(verdict);
        self.refinement = Some(Level { id, name, cases, reduction: None, work: Some(work.into()) });
    }

    fn answer(&mut self, id: u32, answer: Answer) {
        let Some(question) = self.questions.iter_mut().find(|q| q.escalation.id == id) else {
            return;
        };
        question.answer = Some(answer.clone());
        let escalation = question.escalation.clone();
        let (subject, choice) = (&escalation.subject, answer.choice);
        if subject.pauses_on(choice) {
            self.halt = self.halt.max(Some(Halt::Pause));
        }
        let about_the_rust = !matches!(subject, Subject::Key | Subject::Budget { .. });
        self.edit(escalation.level, |work| {
            if !matches!(subject, Subject::Budget { .. }) {
                work.renew_patience();
            }
            if about_the_rust && choice == Choice::Accept {
                // What was granted may be all that the gates objected to.
                work.verdict = None;
            }
            let said = format!("{} Answer: {choice}. {}", escalation.question, answer.message);
            let comment = Comment::new(Author::Person, said.trim_end());
            let has_words = !answer.message.trim().is_empty();
            match subject {
                Subject::Infeasible { .. } if has_words || choice != Choice::Accept => {
                    work.request([comment]);
                }
                Subject::Unverified if choice == Choice::Reply => work.request([comment]),
                _ if about_the_rust || has_words => work.comments.push(comment),
                _ => {}
            }
        });
    }

    /// Keeps what `event` is about to replace, if it is a decision.
    fn remember(&mut self, event: &Event) {
        let (what, levels) = match event {
            Event::Accepted { level, .. } => (format!("accepting {level}"), vec![*level]),
            Event::Rejected { level, .. } => (format!("rejecting {level}"), vec![*level]),
            Event::HunksDecided { level, hunks, .. } => {
                (format!("deciding {} of {level}", count(hunks.len(), "hunk")), vec![*level])
            }
            Event::RolledBack { level, .. } => {
                let below = self.below(*level).map(|below| below.id);
                let levels = below.into_iter().chain(self.from(*level));
                (format!("discarding {level} and above"), levels.collect())
            }
            Event::Answered { id, answer } if answer.by == Author::Person => {
                let asked = self.open_escalations().filter(|escalation| escalation.id == *id);
                (format!("answering escalation {id}"), asked.map(|e| e.level).collect())
            }
            _ => return,
        };
        let rust = match event {
            Event::Accepted { before, tree, .. } | Event::RolledBack { before, tree, .. } => {
                Some((before.clone(), tree.clone()))
            }
            _ => None,
        };
        let answered = if let Event::Answered { id, .. } = event { Some(*id) } else { None };
        let work = |id| (id, self.level(id).ok().and_then(|level| level.work.clone()));
        let (works, landed) = (levels.into_iter().map(work).collect(), self.landed.clone());
        self.decisions.push(Decision { seq: self.seq, what, rust, answered, works, landed }.into());
    }

    fn undo(&mut self) {
        let Some(decision) = self.decisions.pop() else { return };
        for (level, work) in &decision.works {
            self.replace_work(*level, work.clone());
        }
        if decision.rust.is_some() {
            self.adopt(decision.landed.clone());
        }
        let reopened =
            self.questions.iter_mut().find(|q| Some(q.escalation.id) == decision.answered);
        if let Some(question) = reopened {
            question.answer = None;
            // The levels above may have passed only by what the answer granted.
            let level = question.escalation.level;
            for id in self.from(level).into_iter().skip(1) {
                self.edit(id, |work| work.verdict = None);
            }
        }
    }

    /// The ids of `level` and the levels above it.
    fn from(&self, level: LevelId) -> Vec<LevelId> {
        self.levels.iter().map(|level| level.id).skip_while(|id| *id != level).collect()
    }

    fn replace_work(&mut self, level: LevelId, work: Option<Arc<Work>>) {
        self.withdraw(level);
        self.edit_level(level, |level| level.work = work);
    }

    fn edit_level(&mut self, id: LevelId, change: impl FnOnce(&mut Level)) {
        if let Some(level) = self.levels.iter_mut().chain(&mut self.refinement).find(|l| l.id == id)
        {
            change(level);
        }
    }

    fn edit(&mut self, id: LevelId, change: impl FnOnce(&mut Work)) {
        self.edit_level(id, |level| {
            if let Some(work) = &mut level.work {
                change(Arc::make_mut(work));
            }
        });
    }
}
