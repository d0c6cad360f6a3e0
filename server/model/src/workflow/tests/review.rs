//! A person's decisions, and edits to the plan.

use super::*;
use crate::case::{Case, KeptCase};
use crate::review::Comment;

const FL: fn(u16) -> LevelId = LevelId::new;

/// Three levels, all in review.
pub(super) fn queued() -> World {
    let mut world = World::new(3, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    assert_eq!(
        (world.play([]), world.states().as_str()),
        (Ending::Waiting, "in-review in-review in-review")
    );
    world.trace();
    world
}

impl World {
    pub(super) fn rejection(&self, level: LevelId) -> Option<Event> {
        let proposal = self.state.level(level).ok()?.proposal()?.hash();
        let comments = vec![Comment::new(Author::Person, "no")];
        Some(Event::Rejected { level, proposal, hunks: vec![], comments })
    }

    pub(super) fn accept(&mut self, level: u16) {
        self.write(self.acceptance(FL(level)).unwrap());
    }

    pub(super) fn undo(&mut self) {
        self.write(Event::Undone { decision: self.state.decisions.last().unwrap().seq });
    }
}

#[test]
fn each_waits_at_every_level_and_until_stops_at_its_own() {
    let mut world = World::new(3, "translator = 'a'");
    world.policy.review = ReviewMode::Each;
    assert_eq!(
        (world.play([]), world.states().as_str()),
        (Ending::Waiting, "in-review reduced reduced")
    );
    (world.policy.review, world.policy.until) = (ReviewMode::None, Some(FL(1)));
    assert_eq!(
        (world.play([]), world.states().as_str()),
        (Ending::Reached, "accepted accepted reduced")
    );
}

#[test]
fn proposals_are_accepted_in_order_and_a_stale_one_never() {
    let mut world = queued();
    let stale = world.acceptance(FL(1)).unwrap();
    assert_eq!(
        world.state.check(&stale).unwrap_err().message,
        "FL1 stands on FL0, which is in-review"
    );

    world.write(world.rejection(FL(0)).unwrap());
    world.play([]);
    assert_eq!(world.trace(), "translate propose propose propose");
    world.accept(0);
    let refusal = world.state.check(&stale).unwrap_err().message;
    assert_eq!(refusal, "the proposal for FL1 has changed since you saw it");
}

#[test]
fn a_comment_that_comes_during_a_task_gets_a_task_of_its_own() {
    let mut world = queued();
    world.write(world.rejection(FL(2)).unwrap());
    world.step(&mut |_| unreachable!());
    world.write(world.rejection(FL(2)).unwrap());
    world.play([]);
    assert_eq!(world.trace(), "translate translate propose");
}

#[test]
fn a_rejected_level_is_reworked_while_a_higher_one_waits_for_an_answer() {
    let mut world = World::new(2, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.play([(Deed::Finish, say(Status::Done)), (Deed::Fix(9), say(Status::Infeasible))]);
    world.trace();
    world.write(world.rejection(FL(0)).unwrap());
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Waiting, "translate propose"));
}

#[test]
fn an_edited_level_is_not_accepted_until_the_gates_say_so() {
    let mut world = queued();
    world.accept(0);
    world.write(Event::Edited { tree: Port { passes: 3, edits: 99, ..Port::default() }.tree() });
    assert_eq!(world.states(), "translating in-review in-review");
    world.play([]);
    assert_eq!(world.trace(), "translate propose propose propose");
}

#[test]
fn undo_takes_back_decisions_in_reverse() {
    let mut world = queued();
    world.accept(0);
    world.accept(1);
    let tree = world.state.work(FL(1)).unwrap().base.clone();
    world.write(Event::RolledBack {
        level: FL(1),
        before: world.state.landed.clone().unwrap(),
        tree,
    });
    assert_eq!(world.states(), "accepted reduced reduced");
    for expected in [
        "accepted accepted in-review",
        "accepted in-review in-review",
        "in-review in-review in-review",
    ] {
        world.undo();
        assert_eq!(world.states(), expected);
    }
}

#[test]
fn undoing_a_waiver_reopens_its_question_and_fails_what_rested_on_it() {
    let mut world = World::new(2, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.play([(Deed::Fix(9), say(Status::Infeasible))]);
    world.answer(Choice::Accept, false);
    world.play([]);
    world.undo();
    assert_eq!(
        (world.states().as_str(), world.state.open_escalations().count()),
        ("translating translating", 1)
    );
}

#[test]
fn merging_levels_in_the_plan_keeps_their_rust() {
    for (plan, accepted) in [(&[0, 2][..], 0), (&[2], 0), (&[0, 2], 2), (&[2], 1)] {
        let mut world = queued();
        (0..accepted).for_each(|level| world.accept(level));
        world.plan(plan);
        world.policy.review = ReviewMode::None;
        assert_eq!(world.run(|_| panic!("{plan:?} needs no agent")), Ending::Done);
        assert_eq!(Port::of(world.state.landed.as_ref().unwrap()).passes, 3 * CASES);
    }
}

#[test]
fn untested_code_needs_a_waiver() {
    let mut world = World::new(1, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.play([]);
    let unverified = Verdict { unverified: true, ..world.judge(FL(0)) };
    world.write(Event::Judged { level: FL(0), verdict: unverified });
    world.trace();
    assert!(world.state.check(&world.acceptance(FL(0)).unwrap()).is_err());
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Waiting, "ask:unverified"));
}

#[test]
fn porting_a_level_that_passed_already_is_no_stall() {
    let mut world = World::new(1, "translator = 'a'");
    world.step(&mut |_| unreachable!("starting a level takes no agent"));
    let passing = Port { passes: CASES, ..Port::default() }.tree();
    let base = world.state.work(FL(0)).unwrap().base.clone();
    world.write(Event::Restacked { level: FL(0), base, tree: passing, conflicts: vec![] });
    world.play([(Deed::Edit, say(Status::Done))]);
    assert!(world.state.work(FL(0)).unwrap().rounds[0].progressed);
}

#[test]
fn an_untested_level_is_waived_before_it_is_reviewed() {
    let mut world = World::new(1, "translator = 'a'\nreviewer = 'a'");
    world.oddities.untested = Some(0);
    assert_eq!(
        (world.play([]), world.trace().as_str()),
        (Ending::Waiting, "translate ask:unverified")
    );
    world.answer(Choice::Accept, false);
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Done, "review propose"));
}

#[test]
fn a_reply_about_untested_code_goes_to_whoever_can_write_inputs() {
    for (roles, next) in [("adversary = 'a'", "probe:afresh"), ("", "translate")] {
        let mut world = World::new(1, &format!("translator = 'a'\n{roles}"));
        world.write(Event::RunStarted { roles: Box::new(world.policy.roles.clone()) });
        world.oddities.untested = Some(0);
        world.play([]);
        world.trace();
        world.answer(Choice::Reply, false);
        world.play([]);
        assert_eq!(world.trace(), format!("{next} ask:unverified"));
    }
}

#[test]
fn undoing_a_hunk_keeps_the_rework_that_came_after_it() {
    let mut world = queued();
    let proposal = world.state.level(FL(0)).unwrap().proposal().unwrap().hash();
    world.write(world.rejection(FL(0)).unwrap());
    world.write(Event::HunksDecided {
        manner: None,
        level: FL(0),
        proposal,
        hunks: vec!["b".into()],
        kept: true,
    });
    world.play([]);
    let reworked = world.state.work(FL(0)).unwrap().tree.clone();

    world.undo();
    let work = world.state.work(FL(0)).unwrap();
    assert_eq!((&work.tree, work.hunks.len()), (&reworked, 0));
    assert_eq!(world.states(), "in-review in-review in-review");
}

#[test]
fn undoing_an_answer_or_a_second_rejection_keeps_the_translators_work() {
    let mut world = World::new(1, "translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.play([(Deed::Fix(9), say(Status::Infeasible))]);
    world.answer(Choice::Reject, false);
    world.play([]);
    world.write(world.rejection(FL(0)).unwrap());
    world.write(world.rejection(FL(0)).unwrap());
    let answered = world.state.work(FL(0)).unwrap().tree.clone();
    world.play([]);
    let reworked = world.state.work(FL(0)).unwrap().tree.clone();

    for expected in [&reworked, &answered, &answered] {
        world.undo();
        assert_eq!(&world.state.work(FL(0)).unwrap().tree, expected);
    }
    assert_eq!(world.state.open_escalations().count(), 1);
}

#[test]
fn a_kept_case_voids_the_verdicts_that_passed_without_it_and_undo_brings_none_back() {
    let mut world = queued();
    world.accept(0);
    let kept = |level| KeptCase { case: Case::new("generated/a", "w"), level, round: None };
    world.write(Event::CasesKept { cases: vec![kept(Some(FL(2)))] });
    assert_eq!(world.states(), "accepted in-review translating");
    world.write(Event::CasesKept { cases: vec![kept(None)] });
    assert!(world.state.check(&world.acceptance(FL(1)).unwrap()).is_err());
    world.undo();
    assert_eq!(world.states(), "translating translating translating");
}

#[test]
fn a_reordered_plan_accepts_nothing_by_itself_and_needs_no_agent() {
    let orders = [[0, 2, 1], [2, 0, 1], [2, 1, 0], [1, 0, 2], [1, 2, 0]];
    for (order, accepted) in orders.iter().flat_map(|order| (0..3).map(move |n| (order, n))) {
        let mut world = queued();
        (0..accepted).for_each(|level| world.accept(level));
        world.plan(order);
        for level in &world.state.levels {
            let is_accepted = world.state.state_of(level) == crate::LevelState::Accepted;
            assert!(!is_accepted || level.id < FL(accepted), "{} in {order:?}", level.id);
        }
        world.policy.review = ReviewMode::None;
        assert_eq!(world.run(|_| panic!("{order:?} needs no agent")), Ending::Done);
    }
}

#[test]
fn a_waiver_does_not_cover_code_that_the_c_gains_afterwards() {
    let mut world = World::new(1, "translator = 'a'");
    world.oddities.untested = Some(0);
    world.play([]);
    world.answer(Choice::Accept, false);
    assert_eq!(world.play([]), Ending::Done);
    world.trace();
    world.write(Event::CodeGained { level: FL(0), before: TreeId::empty() });
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Waiting, "ask:unverified"));
}

/// Drops the hunk `dropped` of FL0, keeps `kept`, and sends `asked` back.
fn decide_three_ways(world: &mut World) {
    let level = FL(0);
    let proposal = world.state.level(level).unwrap().proposal().unwrap().hash();
    for (hunk, kept) in [("dropped", false), ("kept", true)] {
        let proposal = proposal.clone();
        world.write(Event::HunksDecided {
            level,
            proposal,
            hunks: vec![hunk.into()],
            kept,
            manner: None,
        });
    }
    let comments = vec![Comment::new(Author::Person, "why?")];
    world.write(Event::Rejected { level, proposal, hunks: vec!["asked".into()], comments });
}

#[test]
fn after_any_rework_what_was_sent_back_is_pending_and_other_decisions_stand() {
    for deed in [Deed::Nothing, Deed::Edit] {
        let mut world = queued();
        decide_three_ways(&mut world);
        world.play([(deed, say(Status::Done))]);
        assert!(world.trace().starts_with("translate propose"), "{deed:?}");
        let work = world.state.work(FL(0)).unwrap();
        let decided: Vec<_> = work.hunks.iter().map(|(id, kept)| (id.as_str(), *kept)).collect();
        assert_eq!(decided, [("dropped", false), ("kept", true)], "{deed:?}");
        assert!(work.comments.is_empty() && work.sent_back.is_empty());
        assert!(!work.may_land_by_itself(), "the person has not read the answer");
    }
}

#[test]
fn agents_that_are_stuck_on_a_declined_waiver_bring_it_back() {
    let mut world = World::new(1, "translator = 'a'");
    world.play([(Deed::Fix(9), say(Status::Infeasible))]);
    world.answer(Choice::Reject, false);
    world.run(|_| (Deed::Nothing, say(Status::Done)));
    let asked = world.state.open_escalations().next().unwrap();
    assert!(asked.question.ends_with("Waive 1 case after all?"), "{}", asked.question);

    world.answer(Choice::Accept, false);
    assert_eq!(world.run(|_| (Deed::Nothing, say(Status::Done))), Ending::Done);
    assert_eq!(world.state.waived_cases().len(), 1);
}
