//! Strides: how long they are, and what decisions and new plans do to them.

use std::iter::repeat_n;

use Deed::{Edit, Finish, Fix, Nothing};
use Status::{Blocked, Done, Infeasible, MoreWork};

use super::*;
use crate::budget::Scope;

const ALONE: &str = "translator = 'a'";
const FL: fn(u16) -> LevelId = LevelId::new;

pub(super) fn of(levels: u32) -> Stride {
    Stride::Levels(levels.try_into().expect("a stride has a level"))
}

impl World {
    /// A ladder with `"auto"` strides, whose levels have these many lines of C in all.
    fn sized(lines: impl IntoIterator<Item = usize>) -> Self {
        let lines: Vec<usize> = lines.into_iter().collect();
        let mut world = Self::new(lines.len() as u16, ALONE);
        world.policy.stride = Stride::Auto;
        for (level, c_lines) in world.state.levels.clone().into_iter().zip(lines) {
            let reduction = Reduction { c_lines, ..level.reduction.expect("it is reduced") };
            world.write(Event::Reduced { level: level.id, reduction });
        }
        world
    }

    /// Awk's sizes: 19 levels and 6,600 lines, of which the lowest level has a fifth.
    fn awk() -> Self {
        Self::sized((0..19).map(|level| 1_320 + 5_280 * level / 18))
    }

    /// Six levels in two strides, both of which wait for review.
    fn in_two_strides() -> Self {
        let mut world = Self::new(6, ALONE);
        world.policy.stride = of(3);
        world.policy.review = ReviewMode::Later;
        assert_eq!(world.play([]), Ending::Waiting);
        assert_eq!(world.trace(), "FL0-FL2 translate propose FL3-FL5 translate propose");
        world
    }

    /// Discards `level` and those above it.
    pub(super) fn rollback(&self, level: LevelId) -> Event {
        let before = self.state.landed.clone().unwrap_or_else(TreeId::empty);
        let first = self.state.landings_from(level).first();
        let tree = first.map_or(&before, |landing| &landing.before).clone();
        Event::RolledBack { level, before, tree }
    }

    fn strides(&self) -> String {
        let names = self.state.heads().map(|head| self.state.stride_name(head.id));
        names.collect::<Vec<_>>().join(", ")
    }

    fn tree(&self, level: u16) -> TreeId {
        self.state.work(FL(level)).expect("it has Rust").tree.clone()
    }
}

#[test]
fn an_agent_that_is_right_at_once_finishes_awk_in_two_strides() {
    let mut world = World::awk();
    assert_eq!(world.play([]), Ending::Done);
    assert_eq!(world.trace(), "FL0-FL5 translate propose FL6-FL18 translate propose");
}

#[test]
fn an_agent_that_manages_a_level_at_a_time_is_slowed_with_no_question_and_nothing_lost() {
    let mut world = World::awk();
    let mut edits = 0;
    let ending = loop {
        let open = world.state.task.as_ref().map(|open| open.task.level);
        let is_single = open.is_some_and(|level| world.state.stride(level).len() == 1);
        let ending = world.step(&mut |_| {
            edits += 1;
            if is_single { (Finish, say(Done)) } else { (Edit, say(MoreWork)) }
        });
        if let Some(ending) = ending {
            break ending;
        }
    };
    assert_eq!((ending, world.state.escalations), (Ending::Done, 0));
    assert_eq!(world.state.heads().count(), 19);
    assert_eq!(Port::of(&world.tree(18)).edits, edits);
    // Each of the six halvings costs two translations and an investigation.
    assert_eq!(world.trace().matches("halve").count(), 6);
    assert_eq!(world.state.tasks, 19 + 6 * 3);
}

#[test]
fn a_stride_doubles_only_after_one_that_had_no_stall() {
    let thousands = || (1..=16).map(|level| level * 1_000);
    let mut world = World::sized(thousands());
    world.play([(Fix(5), say(MoreWork))]);
    assert_eq!(world.strides(), "FL0 to FL2, FL3 to FL8, FL9 to FL15");

    let mut world = World::sized(thousands());
    world.play([(Edit, say(MoreWork))]);
    assert_eq!(world.strides(), "FL0 to FL2, FL3 to FL5, FL6 to FL11, FL12 to FL15");
}

#[test]
fn once_a_whole_stride_turns_out_to_be_ported_the_next_takes_all_that_is_left() {
    let mut world = World::sized((1..=30).map(|level| level * 1_000));
    world.policy.until = Some(FL(2));
    world.play([]);
    let all_ported = Port { passes: 30 * CASES, ..Port::default() };
    world.write(Event::Edited { tree: all_ported.tree() });
    world.policy.until = None;
    world.play([(Nothing, say(Done))]);
    assert_eq!(world.strides(), "FL0 to FL2, FL3 to FL8, FL9 to FL29");
}

#[test]
fn the_half_that_passes_already_is_proposed_with_no_further_task() {
    let mut world = World::sized([100, 200, 300, 400]);
    world.play([(Fix(25), say(MoreWork)), (Nothing, say(Blocked)), (Nothing, say(Blocked))]);
    let stall = "FL0-FL3 translate translate investigate translate";
    assert_eq!(
        world.trace(),
        format!("{stall} halve:FL1 propose FL2-FL3 translate:afresh propose")
    );
    assert_eq!(world.state.spent(Scope::Level(FL(1))).usd, 4.0);
}

#[test]
fn crashes_halve_a_stride_and_outages_do_not() {
    for (kind, halves) in [(FaultKind::Crashed, true), (FaultKind::Unavailable, false)] {
        let mut world = World::sized([100, 200]);
        assert_eq!(world.play(repeat_n((Nothing, fail(kind)), 5)), Ending::Done);
        assert_eq!(world.trace().contains("halve:FL0"), halves);
    }
}

#[test]
fn a_stride_ends_where_the_run_is_to_end() {
    let mut world = World::awk();
    world.policy.until = Some(FL(2));
    assert_eq!(world.play([]), Ending::Reached);
    assert_eq!(world.trace(), "FL0-FL2 translate propose");
}

#[test]
fn a_level_with_nothing_to_port_gets_no_task() {
    let crew = "translator = 'a'\nreviewer = 'a'\nadversary = 'a'";
    for (stride, all_run, is_spared) in
        [(of(2), Some(2), true), (of(2), None, false), (Stride::SINGLE, Some(2), false)]
    {
        let mut world = World::new(3, crew);
        world.write(Event::Edited { tree: Port { passes: 30, ..Port::default() }.tree() });
        world.policy.stride = stride;
        world.oddities.all_run = all_run;
        assert_eq!(world.run(|_| (Nothing, say(Done))), Ending::Done);
        assert_eq!(world.state.spent(Scope::Level(FL(2))).usd == 0.0, is_spared);
    }
}

#[test]
fn the_guard_takes_no_event_that_would_pass_a_level_inside_a_stride_by_itself() {
    let world = World::in_two_strides();
    let base = world.tree(2);
    for event in [
        Event::Started { level: FL(4), tree: base.clone(), base, first: None },
        Event::Shortened { level: FL(5), to: FL(4) },
        Event::Spared { level: FL(5) },
        world.acceptance(FL(5)).unwrap(),
    ] {
        assert!(world.state.check(&event).is_err(), "{event:?}");
    }
}

#[test]
fn a_stride_lands_whole_and_the_one_above_is_restacked_after_a_rework() {
    let mut world = World::in_two_strides();
    world.write(world.rejection(FL(2)).unwrap());
    assert_eq!(world.states(), "translating translating translating in-review in-review in-review");
    world.play([]);
    assert_eq!(world.state.work(FL(5)).unwrap().base, world.tree(2));
    world.accept(2);
    assert_eq!(world.states(), "accepted accepted accepted in-review in-review in-review");
    world.accept(5);
    assert!(world.state.is_done());
}

#[test]
fn rolling_back_into_a_stride_keeps_its_rust_for_the_lower_levels_and_can_be_undone() {
    let mut world = World::in_two_strides();
    world.accept(2);
    world.accept(5);
    let whole = world.tree(5);
    world.write(world.rollback(FL(5)));
    assert_eq!(world.states(), "accepted accepted accepted translating translating reduced");
    assert_eq!((world.state.landed.clone(), world.tree(4)), (Some(world.tree(2)), whole.clone()));
    assert!(world.state.work(FL(4)).unwrap().comments[0].text.contains("rolled the port back"));

    world.play([]);
    assert_eq!(world.trace(), "translate propose translate:afresh propose");
    assert_eq!(world.strides(), "FL0 to FL2, FL3 to FL4, FL5");
    world.undo();
    assert_eq!(world.strides(), "FL0 to FL2, FL3 to FL5");
    assert!(world.state.is_done() && world.state.landed == Some(whole));
}

#[test]
fn undoing_an_answer_after_a_halving_keeps_the_rust_where_it_is() {
    let mut world = World::sized([100, 200]);
    world.policy.review = ReviewMode::Each;
    world.play([(Fix(1), say(Infeasible))]);
    world.answer(Choice::Reject, false);
    world.play(repeat_n((Edit, say(Blocked)), 2));
    let tree = world.tree(0);
    world.undo();
    assert!(world.state.work(FL(1)).is_err());
    assert_eq!(world.tree(0), tree);
}

#[test]
fn a_stride_outlives_the_level_at_its_head() {
    let mut world = World::in_two_strides();
    world.accept(2);
    let trees = [world.tree(2), world.tree(5)];
    world.plan(&[0, 1, 3, 4]);
    assert_eq!([world.tree(1), world.tree(4)], trees);
    world.play([]);
    assert_eq!(world.states(), "accepted accepted in-review in-review");
    assert!(!world.trace().contains("translate"));
    assert_eq!(world.state.landings_from(FL(0)).len(), 1);
}

#[test]
fn a_new_level_joins_the_stride_around_it_and_is_not_accepted_unseen() {
    let mut world = World::new(0, ALONE);
    world.policy.stride = of(3);
    world.plan(&[0, 1, 3, 4]);
    world.policy.until = Some(FL(3));
    world.play([]);
    world.policy.review = ReviewMode::Later;
    world.plan(&[0, 4, 1, 3]);
    assert_eq!(world.strides(), "FL0 to FL3");
    assert!(!world.states().contains("accepted"));
}

#[test]
fn a_stride_has_the_budget_of_all_its_levels() {
    let mut world = World::sized([100, 200, 300]);
    world.policy.budget.level.usd = Some(1.0);
    assert_eq!(world.play(repeat_n((Fix(1), say(MoreWork)), 9)), Ending::Waiting);
    assert_eq!(world.state.spent(Scope::Total).usd, 3.0);
}

#[test]
fn the_estimate_starts_as_a_range_and_then_follows_the_run() {
    let mut world = World::sized([1_000, 2_000, 10_000]);
    world.policy.roles = world.policy.roles.clone().filled_by("a");
    let [least, most] = world.state.estimate().range.unwrap();
    assert_eq!([least.usd.round(), most.usd.round()], [490.0, 1_140.0]);

    world.policy.until = Some(FL(1));
    world.play([]);
    // A translation and a review cost 2 dollars for 2,000 lines, and the design is not paid again.
    let estimate = world.state.estimate();
    assert_eq!((estimate.remaining.usd, estimate.measured_levels, estimate.range), (8.0, 2, None));
}
