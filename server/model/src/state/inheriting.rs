//! The state's part of a baseline: writing it down, and taking over another journal's.

use std::sync::Arc;

use super::{Level, Question, State, Work};
use crate::baseline::{Inheritance, Ledger, Standing};
use crate::escalation::{Choice, Escalation, Subject};
use crate::event::{Record, Reduction, Rung};
use crate::gate::Verdict;
use crate::upstream::Contrast;
use crate::{Digest, Error, LevelId, LevelState, Result, TreeId};

impl State {
    /// The hash of the baseline that this journal last wrote or took over.
    pub fn baseline(&self) -> Option<&Digest> {
        self.baseline.as_ref()
    }

    /// The non-blank lines of the level's C; 0 until it is reduced.
    pub fn c_lines(&self, level: &Level) -> usize {
        let reduced = level.reduction.as_ref().map(|reduction| reduction.c_lines);
        reduced.or(self.inherited.get(&level.id).copied()).unwrap_or_default()
    }

    /// Whether the level came with a baseline, so that its own C and Rust are not known here.
    pub fn is_inherited(&self, id: LevelId) -> bool {
        self.inherited.contains_key(&id)
    }

    /// What a clone needs to know. There is nothing until a level is in `rust/`.
    pub fn ledger(&self) -> Option<Ledger> {
        let highest = self.levels.iter().rposition(Level::is_in_rust)?;
        let listed = &self.levels[..self.levels.len() - self.pending_updates().len()];
        let standing = |(position, level): (usize, &Level)| Standing {
            rung: Rung { id: level.id, name: level.name.clone(), cases: level.cases },
            c_lines: self.c_lines(level),
            accepted: position <= highest,
            unmeasured: self.contrast(level.id).and_then(Contrast::omissions),
        };
        let in_rust = &self.levels[highest];
        let stands =
            self.pending_updates().is_empty() && self.state_of(in_rust) == LevelState::Accepted;
        // A spec and a fingerprint hash what one machine recorded, and mean nothing on another.
        let nothing = Digest::of("");
        let verdict = in_rust.verdict().filter(|_| stands).cloned();
        let record = self.record.clone();
        Some(Ledger {
            levels: listed.iter().enumerate().map(standing).collect(),
            answers: self.questions.iter().filter_map(|it| self.lasting(it)).collect(),
            verdict: verdict.map(|it| Verdict {
                spec: nothing.clone(),
                seconds: Default::default(),
                ..it
            }),
            record: record.map(|it| Record { fingerprint: nothing, seconds: 0.0, ..it }),
        })
    }

    /// Whether `ledger` lacks the acceptance of a level that is in `rust/` here.
    pub fn is_ahead_of(&self, ledger: &Ledger) -> bool {
        let highest = self.levels.iter().rposition(Level::is_in_rust);
        let accepted = &self.levels[..highest.map_or(0, |highest| highest + 1)];
        let mut waiting = ledger.levels.iter().filter(|it| !it.accepted);
        waiting.any(|it| accepted.iter().any(|level| level.id == it.rung.id))
    }

    /// Whether taking over `ledger` would discard Rust that nobody has accepted yet.
    pub fn would_lose_work_to(&self, ledger: &Ledger) -> bool {
        let mut unaccepted = self.levels.iter().filter(|it| it.work.is_some() && !it.is_in_rust());
        unaccepted.any(|level| !self.outlasts(level.id, ledger))
    }

    /// Refuses to discard a level whose Rust cannot be told from that of the others.
    pub fn check_rollback(&self, from: LevelId) -> Result<()> {
        match self.ids_from(from).into_iter().find(|id| self.is_inherited(*id)) {
            Some(id) => Err(Error::refused(format!("{id} came with the baseline"))
                .hint("only git has rust/ as it was before that; check out an earlier commit")),
            None => self.work(self.head(from)).map(drop),
        }
    }

    pub(super) fn inherit_baseline(&mut self, inheritance: Inheritance) {
        let Inheritance { ledger, rust, basis, scripts, seeds, kept, bugs_in_c } = inheritance;
        let accepted = ledger.levels.iter().take_while(|it| it.accepted).count();
        let Some(head) = accepted.checked_sub(1) else { return };
        let shared = self.shared_levels(&ledger);
        self.replace_levels(&ledger, shared);
        self.closed = accepted == ledger.levels.len();
        self.decisions.clear();

        if shared < accepted {
            let below = self.levels[..shared].last().and_then(|it| it.landed().cloned());
            let mut work = Work::new(below.unwrap_or_else(TreeId::empty), rust.clone());
            work.covers = self.levels[shared..accepted].iter().map(|level| level.id).collect();
            work.spare();
            work.land(rust.clone());
            self.levels[head].work = Some(Arc::new(work));
        }
        self.edited(rust);
        if self.closed {
            let c_lines = ledger.levels[head].c_lines;
            let key = basis.fingerprint.clone();
            let c = basis.c.clone();
            self.levels[head].reduction = Some(Reduction {
                c,
                c_lines,
                spec: key.clone(),
                key,
                seconds: 0.0,
                simplified: None,
            });
        }
        let spec = self.levels[head].reduction.as_ref().map(|reduction| reduction.spec.clone());
        let verdict = ledger.verdict.map(|it| Verdict { spec: spec.unwrap_or(it.spec), ..it });
        self.edit(self.levels[head].id, |work| work.verdict = verdict);

        // A case that only this journal has kept is a reason to judge the Rust again.
        let mut own = std::mem::take(&mut self.kept);
        self.add_cases(kept);
        own.retain(|name, kept| {
            !self.kept.contains_key(name) && kept.level.is_none_or(|id| self.position(id).is_some())
        });
        if !own.is_empty() {
            self.keep_cases(own.into_values().map(Arc::unwrap_or_clone).collect());
        }
        self.bugs_in_c = bugs_in_c.into_iter().map(|it| (it.report.clone(), it.into())).collect();
        self.replace_answers(ledger.answers);
        self.record = ledger.record;
        self.seeds = seeds;
        self.scripts.insert(basis.c.clone(), scripts);
        // The levels that are under way here have yet to hear of what has changed in the C.
        if self.closed || self.basis.is_none() {
            self.basis = Some(basis);
        }
        self.requirements_changed_at = self.seq;
    }

    /// How many of the lowest levels both this journal and `ledger` have accepted.
    fn shared_levels(&self, ledger: &Ledger) -> usize {
        let is_same = |(own, other): &(&Level, &Standing)| {
            other.accepted
                && own.id == other.rung.id
                && (own.name == other.rung.name || self.update(own.id).is_none())
        };
        let same = self.levels.iter().zip(&ledger.levels).take_while(is_same).count();
        self.levels[..same].iter().rposition(Level::is_in_rust).map_or(0, |highest| highest + 1)
    }

    /// Whether a level that is not accepted here stays as it is when `ledger` is taken over.
    fn outlasts(&self, id: LevelId, ledger: &Ledger) -> bool {
        if self.update(id).is_some() {
            let below = self.levels.len() - self.pending_updates().len();
            let is_pending = self.position(id) >= Some(below);
            return is_pending && [self.shared_levels(ledger), ledger.levels.len()] == [below; 2];
        }
        ledger.levels.iter().any(|it| it.rung.id == id && !it.accepted)
    }

    /// Makes the ledger's levels the ladder. The lowest `shared` keep their history.
    fn replace_levels(&mut self, ledger: &Ledger, shared: usize) {
        let stays = |(position, level): (usize, &Level)| {
            position < shared || self.outlasts(level.id, ledger)
        };
        let staying: Vec<bool> = self.levels.iter().enumerate().map(stays).collect();
        let mut own = Vec::new();
        for (level, stays) in std::mem::take(&mut self.levels).into_iter().zip(staying) {
            if stays {
                own.push(level);
            } else {
                self.withdraw(level.id);
                self.updates.remove(&level.id);
                self.contrasts.remove(&level.id);
                self.inherited.remove(&level.id);
                self.landings.retain(|landing| landing.level != level.id);
            }
        }
        for Standing { rung, c_lines, accepted, unmeasured } in &ledger.levels {
            let Rung { id, name, cases } = rung.clone();
            let known = own.iter().position(|level| level.id == id).map(|at| own.remove(at));
            if *accepted && known.is_none() {
                self.inherited.insert(id, *c_lines);
            }
            if let Some(unmeasured) = unmeasured {
                self.contrasts.entry(id).or_insert_with(|| Arc::new(unmeasured.clone()));
            }
            let (reduction, work) = known.map(|it| (it.reduction, it.work)).unwrap_or_default();
            self.levels.push(Level { id, name, cases, reduction, work });
        }
        self.levels.extend(own);
    }

    /// Takes `answers` in place of this journal's. What a person has allowed its own agents to spend
    /// stays, and an open question is asked again.
    fn replace_answers(&mut self, answers: Vec<Question>) {
        self.questions.retain(|own| {
            own.answer.is_some()
                && matches!(own.escalation.subject, Subject::Budget { .. })
                && answers.iter().all(|other| other.escalation.id != own.escalation.id)
        });
        self.lapsed.clear();
        self.questions.extend(answers);
        self.questions.sort_by_key(|question| question.escalation.id);
        let highest = self.questions.last().map_or(0, |question| question.escalation.id);
        self.escalations = self.escalations.max(highest);
    }

    /// The question without its history, if its answer holds for whoever carries on.
    fn lasting(&self, question: &Question) -> Option<Question> {
        let mut answer = question.answer.clone()?;
        let asked = &question.escalation;
        let is_lapsed = self.lapsed.contains(&asked.id);
        let holds = match asked.subject {
            Subject::Stuck | Subject::Key | Subject::Budget { .. } => false,
            Subject::Crates { .. } | Subject::Quirks => true,
            _ => answer.choice == Choice::Accept && !is_lapsed,
        };
        // Of any other standing rule only the words hold, so it must grant nothing.
        if !holds && answer.choice == Choice::Accept && asked.subject != Subject::Stuck {
            answer.choice = Choice::Reply;
        }
        let escalation = Escalation { tried: Vec::new(), evidence: Vec::new(), ..asked.clone() };
        (holds || answer.standing).then_some(Question { escalation, answer: Some(answer) })
    }
}
