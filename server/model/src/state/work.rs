//! What is known about one level's Rust: facts only. What to do next is the workflow's business.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use crate::escalation::Cause;
use crate::gate::{Gate, Score, Verdict};
use crate::review::{Author, Comment, Manner, Proposal};
use crate::task::{Fault, FaultKind, Reply, Role, Stage, Status, Task};
use crate::{LevelId, TreeId};

/// One level's Rust, and how it got there.
#[derive(Debug, Clone)]
pub struct Work {
    /// The tree of the level below, on which this one stands.
    pub base: TreeId,
    /// The crate as it is now.
    pub tree: TreeId,
    /// The latest verdict, which may be about an earlier tree.
    pub verdict: Option<Verdict>,
    /// Every task that has ended, oldest first.
    pub rounds: Vec<Round>,
    /// The translator owes a round, whatever the gates say.
    pub due: bool,
    /// What the translator has to act on.
    pub comments: Vec<Comment>,
    /// The tree that the reviewer approved, unless the translator has changed it since.
    pub approved: Option<TreeId>,
    /// The tree on which the reviewer last reported, whatever it said.
    pub reviewed: Option<TreeId>,
    /// The latest proposal, until it is accepted.
    pub proposal: Option<Proposal>,
    /// The hunks that a person has decided, by id: kept, or not.
    pub hunks: BTreeMap<String, bool>,
    /// Of the hunks that are not kept, those that went back with a comment. The others are dropped.
    pub sent_back: BTreeSet<String>,
    /// How each hunk that is kept or dropped came to be so, where the journal says.
    pub manners: BTreeMap<String, Manner>,
    /// The last proposal before the present one on which a person decided, commented or asked.
    pub last_read: Option<Proposal>,
    /// A person has decided, commented or asked on the present proposal.
    pub(super) is_read: bool,
    /// The event with which this work began.
    pub(super) started_at: u64,
    /// What accepting this level put in `rust/`.
    pub landed: Option<TreeId>,
    /// Changes that a person's edits to `rust/` took the place of, until the two are merged.
    pub displaced: Option<Rework>,
    /// The adversary's tasks at this level that have ended, oldest first.
    pub probes: Vec<Attempt>,
    /// The adversary's inputs have been run.
    pub probed: bool,
    /// Ferry has sent the level back while it was correct but slow.
    pub told_it_is_slow: bool,
    /// The levels with which its stride began.
    pub(super) covers: Vec<LevelId>,
    /// Its stride stalled, and was made to end here.
    pub was_shortened: bool,
    /// A person has sent the proposal back, so it has to be proposed again even if nothing changes.
    pub(super) owes_proposal: bool,
    /// The level has come back to the person since they last decided a hunk, so it must not land
    /// by itself.
    pub(super) is_held: bool,
    /// How many rounds there were when a person last spoke. Patience counts from here.
    since: usize,
    /// A comment came after the task in hand was opened, so that task does not answer it.
    unseen: bool,
    best: Option<Score>,
    /// The generated cases that failed and were then made to pass.
    mended: BTreeSet<String>,
}

/// What agents changed in a level after it had landed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rework {
    /// What `rust/` held.
    pub base: TreeId,
    /// What they made of it.
    pub tree: TreeId,
}

/// A task that has ended, and that is no round of a level's translation.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Attempt {
    /// The task.
    pub task: Task,
    /// How it ended.
    pub reply: Reply,
    /// The agent's folder as it was left.
    pub tree: TreeId,
}

impl Attempt {
    /// Why there is nothing to use. Edits to `start` count even without a report, since whatever
    /// an agent hands in is checked.
    pub fn fault(&self, start: &TreeId) -> Option<&Fault> {
        let Reply::Fault(fault) = &self.reply else { return None };
        let has_edits = self.tree != *start && self.tree != TreeId::empty();
        (fault.kind != FaultKind::Malformed || !has_edits).then_some(fault)
    }
}

impl fmt::Display for Attempt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Task { id, stage, agent, .. } = &self.task;
        write!(f, "task {id}, {stage} by {agent}; {}", self.reply)
    }
}

/// A round of a level's translation that has ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Round {
    /// The task.
    pub task: Task,
    /// How it ended.
    pub reply: Reply,
    /// It changed the crate.
    pub changed: bool,
    /// What the gates measured afterwards.
    pub score: Option<Score>,
    /// That was better than anything before it, or the round mended a generated case that none had
    /// mended, or finished the level.
    pub progressed: bool,
    /// After its claim was tried: the cases for which it holds, and the evidence.
    pub claim: Option<(Vec<String>, String)>,
    /// What that claim is about, beyond those cases.
    pub cause: Option<Cause>,
}

impl fmt::Display for Round {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Task { id, stage, agent, .. } = &self.task;
        let effect = match (self.progressed, self.changed) {
            _ if stage.role() != Role::Translator => "",
            (true, _) => ", with progress",
            (false, true) => ", with edits but no progress",
            (false, false) => ", with no edits",
        };
        write!(f, "task {id}, {stage} by {agent}{effect}; {}", self.reply)
    }
}

impl Work {
    /// Work that has not had its first round.
    pub fn new(base: TreeId, tree: TreeId) -> Self {
        Self {
            base,
            tree,
            verdict: None,
            rounds: Vec::new(),
            due: true,
            comments: Vec::new(),
            approved: None,
            reviewed: None,
            proposal: None,
            hunks: BTreeMap::new(),
            sent_back: BTreeSet::new(),
            manners: BTreeMap::new(),
            last_read: None,
            is_read: false,
            started_at: 0,
            landed: None,
            displaced: None,
            probes: Vec::new(),
            probed: false,
            told_it_is_slow: false,
            covers: Vec::new(),
            was_shortened: false,
            owes_proposal: false,
            is_held: false,
            since: 0,
            unseen: false,
            best: None,
            mended: BTreeSet::new(),
        }
    }

    /// The rounds since a person last spoke.
    pub fn recent(&self) -> &[Round] {
        &self.rounds[self.since..]
    }

    /// Whether the translator has yet to see the level.
    pub fn awaits_first_task(&self) -> bool {
        self.due
            && self.landed.is_none()
            && self.rounds.iter().all(|round| round.task.stage == Stage::Design)
    }

    /// The tree that a proposal changes.
    pub fn against(&self) -> &TreeId {
        self.landed.as_ref().unwrap_or(&self.base)
    }

    /// What the reviewer said last.
    pub fn remarks(&self) -> Vec<Comment> {
        let review = self.rounds.iter().rfind(|round| round.task.stage == Stage::Review);
        let report = review.filter(|round| round.reply.status().is_some());
        Comment::split(Author::Reviewer, report.map_or("", |round| round.reply.message()))
    }

    /// Whether the level may land with no further word from the person, once no hunk is pending.
    pub fn may_land_by_itself(&self) -> bool {
        !self.is_held && !self.hunks.is_empty()
    }

    /// Whether an adversary may still be asked: a person has not been shown the level.
    pub(crate) fn may_be_probed(&self) -> bool {
        self.proposal.is_none() && self.landed.is_none()
    }

    /// Gives the adversary another task, with a person's words.
    pub(super) fn probe_again(&mut self, comment: Comment) {
        self.comments.push(comment);
        self.probes.clear();
        self.probed = false;
    }

    pub(super) fn is_described_by(&self, proposal: &Proposal) -> bool {
        proposal.base == *self.against() && proposal.result == self.tree
    }

    /// Lets the crate go to the gates and to a person as it is.
    pub(super) fn spare(&mut self) {
        self.due = false;
        self.probed = true;
        self.approved = Some(self.tree.clone());
    }

    pub(super) fn open_round(&mut self) {
        self.unseen = false;
    }

    pub(super) fn end_round(&mut self, task: Task, reply: Reply, tree: TreeId) {
        let changed = task.stage.writes() && tree != self.tree;
        if changed {
            self.tree = tree;
        }
        if task.stage == Stage::Review && reply.status().is_some() {
            self.reviewed = Some(self.tree.clone());
        }
        match (task.stage, reply.status()) {
            (Stage::Review, Some(Status::Done)) => self.approved = Some(self.tree.clone()),
            (Stage::Translate | Stage::Investigate, status) => {
                if changed {
                    self.approved = None;
                }
                let is_final = matches!(status, Some(Status::Done | Status::Infeasible));
                let answered = task.stage == Stage::Translate && is_final;
                let cut_short =
                    matches!(&reply, Reply::Fault(it) if it.kind != FaultKind::Malformed);
                if (answered || (changed && !cut_short)) && !self.unseen {
                    self.due = false;
                }
            }
            _ => {}
        }
        // A preliminary verdict is followed by a full one, even of the same tree.
        let still_holds = |verdict: &&Verdict| !changed && !verdict.preliminary;
        let score = self.verdict.as_ref().filter(still_holds).map(Verdict::score);
        self.rounds.push(Round {
            task,
            reply,
            changed,
            score,
            progressed: false,
            claim: None,
            cause: None,
        });
    }

    pub(super) fn judge(&mut self, verdict: Verdict) {
        let score = verdict.score();
        let same_spec = self.verdict.as_ref().is_some_and(|last| last.spec == verdict.spec);
        let best = self.best.filter(|_| same_spec);
        let has_mended = self.note_mended(&verdict);
        let by_translator = |round: &&mut Round| round.task.stage.role() == Role::Translator;
        if let Some(round) = self.rounds.last_mut().filter(by_translator)
            && round.score.is_none()
        {
            round.score = Some(score);
            // A crate can pass before its level is ported, where no case runs what the level adds.
            let finished = round.changed
                && round.reply.status() == Some(Status::Done)
                && score == Score::Passing;
            round.progressed = finished || has_mended || best.is_some_and(|best| score > best);
        }
        // Reworking a crate that passed starts a new climb.
        let climbing = best.filter(|best| *best != Score::Passing);
        self.best = climbing.max(Some(score));
        self.verdict = Some(verdict);
        // In a journal of format 1, a verdict follows a person's edits with no merge between.
        self.displaced = None;
    }

    /// Whether `verdict` passes a generated case that was shown and had never passed. Each draw finds
    /// other inputs, so the number that fail says nothing about progress.
    fn note_mended(&mut self, verdict: &Verdict) -> bool {
        let at_generated = |last: &&Verdict| last.stopped_at == Some(Gate::Generated);
        let Some(last) = self.verdict.as_ref().filter(at_generated) else { return false };
        if verdict.stopped_at.is_some_and(|gate| gate < Gate::Generated) {
            return false;
        }
        let known = self.mended.len();
        let passing = last.failing.iter().filter(|name| !verdict.failing.contains(name));
        self.mended.extend(passing.cloned());
        self.mended.len() > known
    }

    /// Gives the translator something to act on, and patience to do it with.
    pub(super) fn request(&mut self, comments: impl IntoIterator<Item = Comment>) {
        self.comments.extend(comments);
        self.due = true;
        self.unseen = true;
        self.renew_patience();
    }

    /// Takes Ferry's own comments.
    pub(super) fn send_back(&mut self, comments: Vec<Comment>) {
        let speed = self.verdict.as_ref().and_then(|verdict| verdict.speed.as_ref());
        self.told_it_is_slow |= speed.is_some_and(|speed| speed.slow);
        self.request(comments);
    }

    /// Forgets the verdict if it passes. One that fails stays, since more demands cannot mend it.
    pub(super) fn void_pass(&mut self) {
        self.verdict.take_if(|verdict| verdict.pass().is_some());
    }

    /// Makes an accepted level one that stands on `rust` and has to be accepted again.
    pub(super) fn reopen_on(&mut self, rust: &TreeId) {
        if self.landed.take().as_ref() == Some(&self.tree) {
            self.tree = rust.clone();
            self.approved = Some(rust.clone());
        }
        self.base = rust.clone();
        self.probed = true;
    }

    pub(super) fn renew_patience(&mut self) {
        self.since = self.rounds.len();
    }

    pub(super) fn propose(&mut self, proposal: Proposal) {
        // What was sent back is pending again. What was accepted or dropped stays so.
        for hunk in std::mem::take(&mut self.sent_back) {
            self.hunks.remove(&hunk);
        }
        self.is_held |= self.owes_proposal;
        self.owes_proposal = false;
        self.comments.clear();
        if std::mem::take(&mut self.is_read) {
            self.last_read = self.proposal.take();
        }
        self.proposal = Some(proposal);
    }

    /// Makes `tree`, which is in `rust/`, this level's.
    pub(super) fn land(&mut self, tree: TreeId) {
        self.tree = tree.clone();
        self.landed = Some(tree);
        self.proposal = None;
        self.hunks.clear();
        self.sent_back.clear();
        self.manners.clear();
        self.last_read = None;
        self.is_read = false;
        self.owes_proposal = false;
        self.renew_patience();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Digest;

    fn end_round(work: &mut Work, id: u32, tree: &TreeId) {
        let level = LevelId::new(0);
        let task = Task { id, level, stage: Stage::Translate, agent: "a".into(), fresh: false };
        work.end_round(task, Reply::Fault(Fault::new(FaultKind::Malformed, "")), tree.clone());
    }

    fn diverging(tree: TreeId, names: &[&str]) -> Verdict {
        Verdict {
            stopped_at: Some(Gate::Generated),
            faults: names.len(),
            failing: names.iter().map(ToString::to_string).collect(),
            ..Verdict::new(tree, Digest::of(""))
        }
    }

    /// Whether each round was progress, given the generated cases that fail before and after it.
    fn progress(failing: &[&[&str]]) -> Vec<bool> {
        let mut work = Work::new(TreeId::empty(), TreeId::empty());
        for (id, names) in (0..).zip(failing) {
            let tree = TreeId(format!("tree {id}"));
            if id > 0 {
                end_round(&mut work, id, &tree);
            }
            work.judge(diverging(tree, names));
        }
        work.rounds.iter().map(|round| round.progressed).collect()
    }

    #[test]
    fn mending_what_was_shown_is_progress_whatever_the_next_draw_finds() {
        assert_eq!(progress(&[&["a"], &["b", "c"], &["b", "c"]]), [true, false]);
    }

    #[test]
    fn a_round_with_no_edit_is_no_stall_if_the_first_draw_comes_after_it() {
        let tree = TreeId::empty();
        let mut work = Work::new(tree.clone(), tree.clone());
        work.judge(Verdict { preliminary: true, ..Verdict::new(tree.clone(), Digest::of("")) });
        for id in [1, 2] {
            end_round(&mut work, id, &tree);
            work.judge(diverging(tree.clone(), &["a"]));
        }
        let progress: Vec<bool> = work.rounds.iter().map(|round| round.progressed).collect();
        assert_eq!(progress, [true, false]);
    }

    #[test]
    fn mending_a_case_for_the_second_time_is_not() {
        assert_eq!(progress(&[&["a"], &["b"], &["a"], &["b"]]), [true, true, false]);
    }
}
