//! How each event changes the state. The fold never fails: the guard has seen every event.

use std::sync::Arc;

use super::{
    Attempt, Charge, Halt, Landing, Level, OpenTask, Outcome, Question, Rework, State, Work,
};
use crate::escalation::{Answer, Choice, Escalation, Subject};
use crate::event::{Basis, Event, Imported};
use crate::gate::Verdict;
use crate::review::Proposal;
use crate::task::{Reply, Role, Spend, Task};
use crate::{LevelId, TreeId};

impl State {
    /// Folds in the next event.
    pub fn apply(&mut self, event: Event) {
        self.seq += 1;
        self.remember(&event);
        if matches!(
            event,
            Event::CasesKept { .. }
                | Event::CasesDropped { .. }
                | Event::Answered { .. }
                | Event::Undone { .. }
        ) {
            self.requirements_changed_at = self.seq;
        }
        match event {
            Event::RunStarted { roles } => {
                self.roles = *roles;
                self.has_run = true;
                self.halt = None;
                self.ending = None;
            }
            Event::HaltRequested { now } => {
                self.halt = self.halt.max(Some(if now { Halt::Stop } else { Halt::Pause }));
            }
            Event::RunEnded { ending } => self.ending = Some(ending),
            Event::Recorded { record } => self.record = Some(record),
            Event::Planned { levels, drafted } => {
                self.note_names(&levels, drafted);
                self.replan(levels);
            }
            Event::Reduced { level, reduction } => {
                self.edit_level(level, |level| level.reduction = Some(reduction));
            }
            Event::Started { level, base, tree, first } => {
                let mut work = Work::new(base, tree);
                let stride = self.levels_between(first.unwrap_or(level), level);
                work.covers = stride.iter().map(|level| level.id).collect();
                work.started_at = self.seq;
                self.edit_level(level, |level| level.work = Some(work.into()));
            }
            Event::Shortened { level, to } => self.shorten(level, to),
            Event::Spared { level } => self.edit(level, Work::spare),
            Event::TaskOpened { task, prompt } => {
                self.tasks = task.id;
                if task.stage.is_round() {
                    self.edit(task.level, Work::open_round);
                }
                self.task = Some(OpenTask { task, prompt });
            }
            Event::Spent { spend, .. } => {
                if let Some(open) = self.task.clone() {
                    self.charge(&open.task, spend);
                }
            }
            Event::TaskEnded { reply, spend, tree, .. } => self.end_task(reply, spend, tree),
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
            Event::CauseNamed { level, cause } => self.edit(level, |work| {
                if let Some(round) = work.rounds.last_mut() {
                    round.cause = Some(cause);
                }
            }),
            Event::Reverted { level, tree } => self.edit(level, |work| work.tree = tree),
            Event::Restacked { level, base, tree, conflicts } => self.edit(level, |work| {
                work.approved = work.approved.take().map(|_| tree.clone());
                work.displaced = None;
                work.base = base;
                work.tree = tree;
                if !conflicts.is_empty() {
                    work.request(conflicts);
                }
            }),
            Event::Commented { level, comments } => {
                self.edit(level, |work| work.send_back(comments))
            }
            Event::Proposed { level, proposal } => self.edit(level, |work| work.propose(proposal)),
            Event::Refined { base, verdict } => self.refined(base, verdict),
            Event::HunksDecided { level, hunks, kept, manner, .. } => {
                self.edit(level, |work| work.decide(hunks, kept, manner));
            }
            Event::HunksReopened { level, hunks, comments, .. } => {
                let is_busy = self.is_busy(level);
                self.edit(level, |work| work.reopen_hunks(&hunks, &comments, is_busy));
            }
            Event::Asked { level, question, thread, .. } => {
                self.ask(level, question, thread);
                self.edit(level, Work::note_reading);
            }
            Event::Unanswered { question, why } => {
                self.close_inquiry(question, Outcome::Failure(why));
            }
            // A refinement has no translator to go back to.
            Event::Rejected { level: LevelId::REFINE, .. } => {
                self.replace_work(LevelId::REFINE, None);
            }
            Event::Rejected { level, hunks, comments, .. } => {
                self.edit(level, |work| work.reject(hunks, comments));
            }
            Event::Accepted { level, before, tree, .. } => {
                if level != LevelId::REFINE {
                    self.landings.push(Landing { level, before, after: tree.clone() });
                    self.landed = Some(tree.clone());
                }
                self.carry_inquiries_over(level);
                self.edit(level, |work| work.land(tree));
            }
            Event::Edited { tree } => self.edited(tree),
            Event::RolledBack { level, tree, .. } => {
                self.landings.truncate(self.landings.len() - self.landings_from(level).len());
                let remainder = self.remainder_below(level);
                for id in self.ids_from(level) {
                    self.replace_work(id, None);
                }
                if let Some((head, work)) = remainder {
                    self.replace_work(head, Some(work));
                }
                self.reopen_ladder(level);
                self.adopt(Some(tree).filter(|tree| *tree != TreeId::empty()));
            }
            Event::Undone { .. } => self.undo(),
            Event::Escalated { escalation } => {
                self.escalations = escalation.id;
                self.questions.push(Question { escalation, answer: None });
            }
            Event::Answered { id, answer } => self.answer(id, answer),
            Event::Withdrawn { id } => self.questions.retain(|it| it.escalation.id != id),
            Event::Settled { .. } | Event::Moved { .. } => {}
            Event::Prepared { basis } => self.prepared(basis),
            Event::CodeGained { level, before } => self.code_gained(level, before),
            Event::CasesKept { cases } => self.keep_cases(cases),
            Event::CasesDropped { names } => self.drop_cases(&names),
            Event::BugFound { bug } => {
                self.bugs_in_c.insert(bug.report.clone(), Arc::new(bug));
            }
            Event::CorpusGrew { inputs, .. } => self.corpus.push(inputs),
            Event::WaiverMoved { id, line } => self.move_waiver(id, line),
            Event::WaiverExtended { id, cases } => self.extend_waiver(id, cases),
            Event::WaiverLapsed { id } => self.end_waiver(id),
            Event::Seeded { tree } => self.seeds = Some(tree),
            Event::Probed { level, .. } => self.edit(level, |work| {
                work.probed = true;
                // The corpus has grown, and may now reach code that nothing tested.
                if work.verdict.as_ref().is_some_and(|verdict| verdict.unverified) {
                    work.void_pass();
                }
            }),
            Event::Requested { task, key } => {
                self.requests.insert(task, key);
            }
            Event::Checkpointed { checkpoint } => self.checkpoint = Some(checkpoint),
            Event::Followed { updates, cases, reductions } => {
                self.follow(updates, cases);
                for (level, reduction) in reductions {
                    self.edit_level(level, |level| level.reduction = Some(reduction));
                }
            }
            Event::Contrasted { level, contrast } => {
                self.contrasts.insert(level, Arc::new(contrast));
                self.edit(level, |work| work.verdict = None);
            }
            Event::ScriptsKept { c, scripts } => {
                self.scripts.insert(c, scripts);
            }
            Event::Shared { baseline } => self.baseline = Some(baseline),
            Event::Inherited { baseline, inheritance } => {
                self.baseline = Some(baseline);
                self.inherit_baseline(*inheritance);
            }
            Event::Upgraded { imported } => self.import(*imported),
        }
    }

    fn charge(&mut self, task: &Task, spend: Spend) {
        self.charges.push(Charge::new(task, spend));
        *self.spent_by_agent.entry(task.agent.clone()).or_default() += spend;
    }

    fn end_task(&mut self, reply: Reply, spend: Spend, tree: TreeId) {
        let Some(OpenTask { task, .. }) = self.task.take() else { return };
        self.charge(&task, spend);
        if task.stage.is_round() {
            self.edit(task.level, |work| work.end_round(task, reply, tree));
        } else if self.is_probe(&task) {
            self.edit(task.level, |work| work.probes.push(Attempt { task, reply, tree }));
        } else {
            self.take_answer(&task, &reply);
            if reply.status().is_some() {
                self.advice.clear();
            }
            self.attempts.insert(task.id, Arc::new(Attempt { task, reply, tree }));
        }
    }

    fn prepared(&mut self, basis: Basis) {
        // Generated cases ask the C afresh, so any new recording may change the last verdict.
        let is_new = self.basis.as_ref().is_some_and(|old| old.fingerprint != basis.fingerprint);
        if is_new && let Some(top) = self.levels.last() {
            self.edit(top.id, Work::void_pass);
        }
        // Reports name lines of the C, and the edit may have mended what they are about.
        if self.basis.as_ref().is_some_and(|old| old.c != basis.c) {
            self.bugs_in_c.clear();
        }
        self.basis = Some(basis);
    }

    fn code_gained(&mut self, level: LevelId, before: TreeId) {
        self.c_before_gains.get_or_insert(before);
        self.lapse_unverified(level);
    }

    fn import(&mut self, imported: Imported) {
        self.add_cases(imported.kept);
        self.corpus.extend(imported.corpus);
        self.requests.extend(imported.requests);
        self.checkpoint = imported.checkpoint;
        self.basis = imported.basis;
    }

    /// Takes in a person's edits. What agents have changed since the level landed is merged next.
    pub(super) fn edited(&mut self, tree: TreeId) {
        let rework = self.live().first().and_then(|level| {
            let work = level.work.as_ref()?;
            let base = work.landed.clone().filter(|old| *old != tree && *old != work.tree)?;
            Some((level.id, Rework { base, tree: work.tree.clone() }))
        });
        self.adopt(Some(tree));
        if let Some((level, rework)) = rework {
            self.edit(level, |work| work.displaced = Some(rework));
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
        let cases = verdict.passed;
        work.judge(verdict);
        self.refinement = Some(Level {
            id: LevelId::REFINE,
            name: "refinement".to_owned(),
            cases,
            reduction: None,
            work: Some(work.into()),
        });
    }

    fn answer(&mut self, id: u32, answer: Answer) {
        let Some(question) = self.questions.iter_mut().find(|q| q.escalation.id == id) else {
            return;
        };
        question.answer = Some(answer.clone());
        let escalation = question.escalation.clone();
        let Some(comment) = question.as_comment() else { return };
        let subject = &escalation.subject;
        let choice = answer.choice;
        let has_words = !answer.message.trim().is_empty();
        if matches!(subject, Subject::Stuck | Subject::Key) {
            self.patience_renewed_at = self.tasks;
        }
        if has_words && !answer.standing && self.is_about_request(&escalation) {
            self.advice.push(answer.message);
        }
        if subject.pauses_on(choice) {
            self.halt = self.halt.max(Some(Halt::Pause));
        }
        let about_the_rust = !matches!(subject, Subject::Key | Subject::Budget { .. });
        let has_adversary = !self.roles.of(Role::Adversary).is_empty();
        self.edit(escalation.level, |work| {
            if !matches!(subject, Subject::Budget { .. }) {
                work.renew_patience();
            }
            if about_the_rust && choice == Choice::Accept {
                // What was granted may be all that the gates objected to.
                work.verdict = None;
            }
            match subject {
                Subject::Infeasible { .. } if has_words || choice != Choice::Accept => {
                    work.request([comment]);
                }
                Subject::Unverified if choice == Choice::Reply => {
                    if has_adversary && work.may_be_probed() {
                        work.probe_again(comment);
                    } else {
                        work.request([comment]);
                    }
                }
                _ if about_the_rust || has_words => work.comments.push(comment),
                _ => {}
            }
        });
    }

    pub(super) fn replace_work(&mut self, level: LevelId, work: Option<Arc<Work>>) {
        self.withdraw(level);
        self.edit_level(level, |level| level.work = work);
    }

    fn edit_level(&mut self, id: LevelId, change: impl FnOnce(&mut Level)) {
        if let Some(level) = self.levels.iter_mut().chain(&mut self.refinement).find(|l| l.id == id)
        {
            change(level);
        }
    }

    pub(super) fn edit(&mut self, id: LevelId, change: impl FnOnce(&mut Work)) {
        self.edit_level(id, |level| {
            if let Some(work) = &mut level.work {
                change(Arc::make_mut(work));
            }
        });
    }
}
