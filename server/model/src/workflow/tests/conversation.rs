//! Questions to the translator, hunks that are made pending again, and what a person last read.

use super::review::queued;
use super::*;
use crate::review::{Comment, Manner};
use crate::state::Outcome;
use crate::workflow::has_work;

const FL: fn(u16) -> LevelId = LevelId::new;
const ALL_IN_REVIEW: &str = "in-review in-review in-review";

impl World {
    fn hash(&self, level: LevelId) -> Option<Digest> {
        Some(self.state.level(level).ok()?.proposal()?.hash())
    }

    pub(super) fn question(&self, level: LevelId) -> Option<Event> {
        let question = Comment::new(Author::Person, "why?");
        Some(Event::Asked { level, proposal: self.hash(level)?, question, thread: None })
    }

    pub(super) fn keeping(&self, level: LevelId, hunks: &[&str]) -> Option<Event> {
        let hunks = hunks.iter().map(ToString::to_string).collect();
        let manner = Some(Manner::List);
        Some(Event::HunksDecided { level, proposal: self.hash(level)?, hunks, kept: true, manner })
    }

    /// Sends `hunk` back with its id as the comment.
    pub(super) fn sending_back(&self, level: LevelId, hunk: &str) -> Option<Event> {
        let hunks = vec![hunk.to_owned()];
        let comments = vec![Comment::new(Author::Person, hunk)];
        Some(Event::Rejected { level, proposal: self.hash(level)?, hunks, comments })
    }

    pub(super) fn reopening(&self, level: LevelId, hunk: &str) -> Option<Event> {
        let mut comments = self.state.work(level).ok()?.comments.clone();
        comments.retain(|comment| comment.text == hunk);
        let hunks = vec![hunk.to_owned()];
        Some(Event::HunksReopened { level, proposal: self.hash(level)?, hunks, comments })
    }

    fn act(&mut self, act: impl FnOnce(&Self) -> Option<Event>) {
        self.write(act(self).expect("the level has a proposal"));
    }

    fn outcomes(&self) -> Vec<Option<Outcome>> {
        self.state.inquiries().map(|inquiry| inquiry.outcome.clone()).collect()
    }

    fn decided(&self, level: u16) -> String {
        let work = self.state.work(FL(level)).expect("the level has Rust");
        work.hunks.keys().cloned().collect::<Vec<_>>().join(" ")
    }
}

/// An agent that answers, and wrecks the crate in its folder.
fn meddler(_: &Task) -> (Deed, Reply) {
    (Deed::Break, Reply::Report(Report { status: Status::Done, message: "because".into() }))
}

#[test]
fn a_question_is_answered_and_nothing_else_moves() {
    let mut world = queued();
    let proposal = world.hash(FL(1));
    assert!(!has_work(&world.state, ReviewMode::Later));
    world.act(|it| it.question(FL(1)));
    assert!(has_work(&world.state, ReviewMode::Later));
    let before = world.events.len();

    assert_eq!(world.run(meddler), Ending::Waiting);
    assert_eq!(world.trace(), "answer");
    assert_eq!(world.outcomes(), [Some(Outcome::Answer("because".into()))]);
    assert_eq!((world.hash(FL(1)), world.states().as_str()), (proposal, ALL_IN_REVIEW));
    assert!(!world.events[before..].iter().any(|it| matches!(it, Event::Judged { .. })));
}

#[test]
fn a_level_lands_while_its_question_is_in_hand_and_the_answer_still_comes() {
    let mut world = queued();
    world.act(|it| it.question(FL(2)));
    while world.state.task.is_none() {
        world.step(&mut meddler);
    }
    (0..3).for_each(|level| world.accept(level));
    assert_eq!(world.run(meddler), Ending::Done);
    assert_eq!(world.outcomes(), [Some(Outcome::Answer("because".into()))]);
}

#[test]
fn undoing_a_question_ends_its_task() {
    let mut world = queued();
    world.act(|it| it.question(FL(0)));
    while world.state.task.is_none() {
        world.step(&mut meddler);
    }
    world.undo();
    assert_eq!((world.outcomes(), &world.state.task), (vec![], &None));
    assert_eq!(world.policy.next(&world.state), Step::End(Ending::Waiting));
}

#[test]
fn a_question_that_no_agent_can_answer_is_closed_and_holds_up_nothing() {
    for (fault, tasks) in [(FaultKind::Crashed, 5), (FaultKind::Unauthorized, 1)] {
        let mut world = queued();
        world.act(|it| it.question(FL(0)));
        assert_eq!(world.run(|_| (Deed::Nothing, fail(fault))), Ending::Waiting);
        assert_eq!(world.trace().split(' ').count(), tasks);
        assert!(matches!(&world.outcomes()[..], [Some(Outcome::Failure(_))]));
        assert_eq!((world.state.escalations, world.states().as_str()), (0, ALL_IN_REVIEW));
    }
}

#[test]
fn a_question_is_answered_while_an_escalation_about_another_level_waits() {
    let mut world = World::new(2, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.play([(Deed::Finish, say(Status::Done)), (Deed::Fix(1), say(Status::Infeasible))]);
    assert!(world.state.awaits_answer());
    world.trace();
    world.act(|it| it.question(FL(0)));
    assert_eq!((world.run(meddler), world.trace().as_str()), (Ending::Waiting, "answer"));
}

#[test]
fn a_rollback_takes_its_questions_along_and_its_undo_brings_them_back() {
    let mut world = queued();
    world.act(|it| it.question(FL(1)));
    let empty = TreeId::empty();
    world.write(Event::RolledBack { level: FL(1), before: empty.clone(), tree: empty });
    world.play([]);
    assert_eq!(world.outcomes(), []);
    world.undo();
    assert_eq!(world.outcomes(), [None]);
}

#[test]
fn one_hunk_of_a_bulk_decision_is_reopened_alone() {
    let mut world = queued();
    world.act(|it| it.keeping(FL(1), &["a", "b"]));
    world.act(|it| it.keeping(FL(1), &["c"]));
    world.act(|it| it.reopening(FL(1), "a"));
    assert_eq!(world.decided(1), "b c");
    world.undo();
    assert_eq!(world.decided(1), "a b c");
    assert_eq!(world.state.work(FL(1)).unwrap().manners["a"], Manner::List);
}

#[test]
fn reopening_the_last_hunk_that_was_sent_back_calls_off_the_rework() {
    let mut world = queued();
    world.act(|it| it.sending_back(FL(2), "a"));
    world.act(|it| it.sending_back(FL(2), "b"));
    world.act(|it| it.reopening(FL(2), "a"));
    assert_eq!(world.states(), "in-review in-review translating");
    world.act(|it| it.reopening(FL(2), "b"));
    assert_eq!(world.states(), ALL_IN_REVIEW);

    world.undo();
    let work = world.state.work(FL(2)).unwrap();
    assert!(work.due && work.sent_back.contains("b"));
    assert_eq!(work.comments, [Comment::new(Author::Person, "b")]);
}

#[test]
fn what_was_last_read_stays_while_the_rework_is_being_decided() {
    let mut world = queued();
    let last_read = |world: &World, level| world.state.work(FL(level)).unwrap().last_read.clone();
    let first = world.state.level(FL(1)).unwrap().proposal().cloned();
    world.act(|it| it.sending_back(FL(1), "a"));
    world.play([]);
    world.act(|it| it.keeping(FL(1), &["b"]));
    assert_eq!((last_read(&world, 1), last_read(&world, 2)), (first, None));
    world.accept(0);
    world.accept(1);
    assert_eq!(last_read(&world, 1), None);
}
