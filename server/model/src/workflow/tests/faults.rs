//! The fault table, row by row.

use std::iter::repeat_n;

use Deed::{AddCrate, Break, Cheat, Edit, Finish, Fix, Nothing, Read};
use Status::{BadTest, Blocked, Done, Infeasible, MoreWork};

use super::*;

const ALONE: &str = "translator = 'a'";
const CREW: &str = "designer = 'a'\ntranslator = 'a'\nreviewer = 'a'";
const LOOP: &str = "translate investigate translate investigate translate translate:afresh \
                    investigate translate";

#[track_caller]
fn check(script: impl IntoIterator<Item = (Deed, Reply)>, expected: &str) -> World {
    let mut world = World::new(1, ALONE);
    world.play(script);
    assert_eq!(world.trace(), expected);
    world
}

fn settled(world: &World) -> Vec<&str> {
    let settled = world.events.iter().filter_map(|event| match event {
        Event::Settled { what, .. } => Some(what.as_str()),
        _ => None,
    });
    settled.collect()
}

#[test]
fn a_good_crew_designs_once_and_reviews_each_level() {
    let mut world = World::new(2, CREW);
    assert_eq!(world.play([]), Ending::Done);
    assert_eq!(world.trace(), "design translate review propose translate review propose");
}

#[test]
fn a1_stuck_is_investigated() {
    check([(Nothing, say(Blocked))], "translate investigate translate propose");
}

#[test]
fn b1_blocked_but_not_stuck_goes_by_the_gates() {
    check([(Fix(5), say(Blocked))], "translate investigate translate propose");
    check([(Finish, say(Blocked))], "translate propose");
}

#[test]
fn a2_progress_goes_on_past_any_round_limit() {
    let world =
        check(repeat_n((Fix(1), say(MoreWork)), 9), &format!("{}propose", "translate ".repeat(10)));
    assert_eq!(settled(&world), ["still improving after 5 rounds, so it goes on"]);
}

#[test]
fn b2_and_b3_claims_without_progress_are_investigated() {
    check([(Edit, say(MoreWork))], "translate investigate translate propose");
    check([(Nothing, say(Done))], "translate investigate translate propose");
    check([(Fix(8), say(Done))], "translate translate propose");
}

#[test]
fn c1_to_c3_a_loop_exhausts_the_remedies_before_it_reaches_a_person() {
    for status in [Blocked, MoreWork, Done] {
        let mut world = check(repeat_n((Edit, say(status)), 5), &format!("{LOOP} ask:stuck"));
        world.answer(Choice::Accept, false);
        assert_eq!(world.play([]), Ending::Done);
    }
}

#[test]
fn winning_back_lost_ground_is_no_progress() {
    let seesaw = [Fix(5), Break, Fix(5), Break, Fix(5), Break].map(|deed| (deed, say(MoreWork)));
    check(seesaw, &format!("translate {LOOP} ask:stuck"));
}

#[test]
fn analysis_without_code_is_cured_by_a_fresh_context() {
    let expected = "translate investigate translate investigate translate translate:afresh propose";
    check(repeat_n((Nothing, say(MoreWork)), 3), expected);
}

#[test]
fn the_next_agent_is_tried_before_a_person() {
    let mut world = World::new(1, "translator = ['a', 'b']");
    world.play(repeat_n((Nothing, say(Done)), 5));
    assert_eq!(world.trace(), format!("{LOOP} translate@b propose"));
}

#[test]
fn a4_infeasible_is_waived_by_a_person_and_only_for_the_failing_cases() {
    let mut world = check([(Fix(8), say(Infeasible))], "translate ask:infeasible");
    assert_eq!(world.state.open_escalations().next().unwrap().recommended, Choice::Accept);
    world.answer(Choice::Accept, false);
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Done, "propose"));
    assert_eq!(Vec::from_iter(world.state.waived_cases()), ["case 8", "case 9"]);
}

#[test]
fn a_level_that_is_waived_whole_needs_no_further_round() {
    let mut world = check([(Nothing, say(Infeasible))], "translate ask:infeasible");
    world.answer(Choice::Accept, false);
    assert_eq!((world.play([]), world.trace().as_str()), (Ending::Done, "propose"));
}

#[test]
fn b4_a_false_claim_of_infeasibility_and_then_hidden_unsafe_get_nowhere() {
    let mut world = check([(Cheat, say(Infeasible))], "translate ask:infeasible");
    assert_eq!(world.state.open_escalations().next().unwrap().recommended, Choice::Reject);
    world.answer(Choice::Reject, false);
    world.play([(Cheat, say(Done))]);
    assert_eq!(world.trace(), "translate investigate translate propose");
}

#[test]
fn d_nothing_usable_is_resumed_then_restarted_then_asked_about() {
    for kind in [FaultKind::Crashed, FaultKind::Hung, FaultKind::Malformed] {
        check([(Nothing, fail(kind))], "translate translate propose");
        let expected = "translate translate translate translate:afresh translate:afresh ask:stuck";
        check(repeat_n((Nothing, fail(kind)), 5), expected);
    }
}

#[test]
fn edits_without_a_report_are_judged_like_any_others() {
    check([(Finish, fail(FaultKind::Malformed))], "translate propose");
    let world = check([(Fix(3), fail(FaultKind::Malformed))], "translate translate propose");
    assert_eq!(settled(&world), ["the report was malformed, so the gates stood in for it"]);
}

#[test]
fn an_outage_is_waited_out_as_long_as_the_server_asks() {
    let asks = Fault { retry_after: Some(100), ..Fault::new(FaultKind::Unavailable, "") };
    let outages = [fail(FaultKind::Unavailable), fail(FaultKind::Unavailable), Reply::Fault(asks)];
    let world = check(
        outages.map(|reply| (Nothing, reply)),
        "translate translate translate translate propose",
    );
    assert_eq!(world.waited, Duration::from_secs(2 + 4 + 100));
}

#[test]
fn outages_count_only_while_no_work_gets_done() {
    let outages = |deed, times| repeat_n((deed, fail(FaultKind::Unavailable)), times);
    assert_eq!(World::new(1, ALONE).play(outages(Nothing, 31)), Ending::Waiting);
    for work in [Read, Edit] {
        let mut world = World::new(1, ALONE);
        assert_eq!(world.play(outages(work, 40)), Ending::Done);
        assert_eq!(world.waited, Duration::from_secs(40 * 2));

        let script = outages(Nothing, 26).chain(outages(work, 1)).chain(outages(Nothing, 26));
        assert_eq!(World::new(1, ALONE).play(script), Ending::Done);
    }
}

#[test]
fn a_weekly_limit_is_waited_for_unless_another_agent_can_work() {
    let days = Duration::from_hours(6 * 24);
    let limit =
        Fault { retry_after: Some(days.as_secs()), ..Fault::new(FaultKind::Unavailable, "") };
    let script = [(Nothing, Reply::Fault(limit))];
    assert_eq!(check(script.clone(), "translate translate propose").waited, days);

    let mut world = World::new(1, "translator = ['a', 'b']");
    world.play(script);
    assert_eq!(world.trace(), "translate translate@b propose");
    assert_eq!(world.waited, Duration::ZERO);
}

#[test]
fn the_dollars_left_are_those_of_the_tightest_limit() {
    let mut world = World::new(5, ALONE);
    world.policy.budget.total.usd = Some(2.0);
    world.play([]);
    world.answer(Choice::Accept, false);
    let spend = Spend { usd: 0.5, ..Spend::default() };
    let role = Stage::Translate.role();
    let pending = crate::state::Charge { task: 9, level: LevelId::new(2), role, spend };
    assert_eq!(world.state.dollars_left(&Budget::default(), &pending), None);
    assert_eq!(world.state.dollars_left(&world.policy.budget, &pending), Some(1.5));
    world.policy.budget.task.usd = Some(0.75);
    assert_eq!(world.state.dollars_left(&world.policy.budget, &pending), Some(0.25));
}

#[test]
fn a_rejected_key_is_reported_at_once() {
    let mut world = check([(Nothing, fail(FaultKind::Unauthorized))], "translate ask:key");
    world.answer(Choice::Accept, false);
    assert_eq!(world.play([]), Ending::Done);
}

#[test]
fn a_bad_test_reaches_a_person_only_if_the_c_bears_it_out() {
    check([(Fix(9), say(BadTest))], "translate translate propose");
    let mut world = World { c_misbehaves: true, ..World::new(1, ALONE) };
    world.play([(Fix(9), say(BadTest))]);
    assert_eq!(world.trace(), "translate ask:bad-test");
}

#[test]
fn a_new_crate_is_asked_about_once() {
    let mut allowed = check([(AddCrate, say(Done))], "translate ask:crates");
    allowed.answer(Choice::Accept, false);
    assert_eq!((allowed.play([]), allowed.trace().as_str()), (Ending::Done, "propose"));

    let mut refused = check([(AddCrate, say(Done))], "translate ask:crates");
    refused.answer(Choice::Reject, false);
    refused.play([(AddCrate, say(Done))]);
    assert_eq!(refused.trace(), "translate investigate translate propose");
}

#[test]
fn a_budget_pauses_the_run_and_each_yes_allows_as_much_again() {
    let mut world = World::new(5, ALONE);
    world.policy.budget.total.usd = Some(2.0);
    for spent in [2.0, 4.0] {
        assert_eq!(world.play([]), Ending::Waiting);
        assert_eq!(world.state.spent(crate::budget::Scope::Total).usd, spent);
        assert_eq!(world.state.estimate().remaining.usd, 5.0 - spent);
        world.answer(Choice::Accept, false);
    }
    assert_eq!(world.play([]), Ending::Done);
}

#[test]
fn a_standing_rule_answers_its_kind_but_never_waives() {
    let mut world = check([(Fix(1), say(Infeasible))], "translate ask:infeasible");
    world.answer(Choice::Reject, true);
    assert_eq!(world.play([(Fix(1), say(Infeasible))]), Ending::Done);

    let mut world = World::new(2, ALONE);
    world.play([(Fix(9), say(Infeasible))]);
    world.answer(Choice::Accept, true);
    assert_eq!(world.play([(Fix(9), say(Infeasible))]), Ending::Waiting);
}

#[test]
fn a_manager_picks_among_legal_steps_and_cannot_pass_a_level() {
    for (advice, next) in
        [(Done, "investigate translate"), (MoreWork, "translate"), (Blocked, "translate:afresh")]
    {
        let mut world = World::new(1, "translator = 'a'\nmanager = 'm'");
        let mut deeds = [Nothing, Finish].into_iter();
        world.run(|task| match task.stage {
            Stage::Advise => (Finish, say(advice)),
            Stage::Translate => (deeds.next().unwrap(), say(Done)),
            _ => (Nothing, say(MoreWork)),
        });
        assert_eq!(world.trace(), format!("translate advise {next} propose"));
    }
}

#[test]
fn a_cleanup_that_breaks_the_gates_is_taken_back() {
    let remark = Reply::Report(Report { status: Done, message: "src/a.rs:1: split it".into() });
    let mut world = World::new(1, CREW);
    world.run(|task| match task.stage {
        Stage::Review => (Nothing, remark.clone()),
        Stage::Cleanup => (Break, say(Done)),
        _ => (Finish, say(Done)),
    });
    assert_eq!(world.trace(), "design translate review cleanup revert propose");
}

#[test]
fn a_reviewer_who_is_never_content_is_overruled() {
    let mut world = World::new(1, "translator = 'a'\nreviewer = 'r'");
    world.run(|task| (Finish, say(if task.stage == Stage::Review { MoreWork } else { Done })));
    assert_eq!(world.trace(), "translate review translate review translate review propose");
}
