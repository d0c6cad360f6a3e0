//! The roles outside a level's translation have the same fault policy as the translator.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;
use crate::budget::Scope;
use crate::task::Role;

const REQUESTED: [Stage; 4] = [Stage::Probe, Stage::Plan, Stage::Simplify, Stage::Refine];

fn world_with(role: Role, agents: &str) -> World {
    World::new(1, &format!("translator = 'a'\n{role} = {agents}"))
}

fn fails(kind: FaultKind) -> impl FnMut(&Task) -> (Deed, Reply) {
    move |_| (Deed::Nothing, fail(kind))
}

fn works(_: &Task) -> (Deed, Reply) {
    (Deed::Edit, say(Status::Done))
}

#[test]
fn a_crashing_agent_is_resumed_restarted_replaced_and_then_asked_about_once() {
    for stage in REQUESTED {
        let mut world = world_with(stage.role(), "['a', 'b']");
        for _ in 0..2 {
            assert_eq!(world.request(stage, 0, fails(FaultKind::Crashed)), Err(Ending::Waiting));
        }
        let expected = "x x x x:afresh x:afresh x@b x x x:afresh x:afresh ask:stuck";
        assert_eq!(world.trace(), expected.replace('x', &stage.to_string()));
        world.answer(Choice::Accept, false);
        assert_eq!(world.request(stage, 0, works).unwrap().agent, "a");
    }
}

#[test]
fn an_answer_is_never_paid_for_twice_but_another_agent_is_asked_anew() {
    let mut world = world_with(Role::Planner, "'a'");
    let first = world.request(Stage::Plan, 0, works).unwrap();
    assert_eq!(world.request(Stage::Plan, 0, |_| panic!("it is answered")), Ok(first));
    world.policy.roles = toml::from_str("planner = 'b'").unwrap();
    assert_eq!(world.request(Stage::Plan, 0, works).unwrap().agent, "b");
    assert_eq!(world.state.spent(Scope::Role(Role::Planner)).usd, 2.0);
    assert_eq!(world.state.spent(Scope::Level(LevelId::new(0))).usd, 0.0);
}

#[test]
fn naming_another_agent_or_none_withdraws_the_question_about_the_old_one() {
    for successor in ["'b'", "[]"] {
        let mut world = world_with(Role::Planner, "'a'");
        world.request(Stage::Plan, 0, fails(FaultKind::Unauthorized)).unwrap_err();
        assert_eq!(world.trace(), "plan ask:key");
        world.policy.roles = world_with(Role::Planner, successor).policy.roles;
        if successor != "[]" {
            world.request(Stage::Plan, 0, works).unwrap();
            assert_eq!(world.state.open_escalations().count(), 0);
        }
        assert_eq!(world.play([]), Ending::Done);
    }
}

#[test]
fn a_level_is_not_proposed_until_its_adversary_has_answered() {
    let mut world = world_with(Role::Adversary, "'a'");
    let mut faults =
        [FaultKind::Crashed, FaultKind::Unavailable, FaultKind::Unauthorized].into_iter();
    let mut agent = |task: &Task| match task.stage {
        Stage::Probe => faults.next().map_or(works(task), |kind| (Deed::Nothing, fail(kind))),
        _ => (Deed::Finish, say(Status::Done)),
    };
    assert_eq!(world.run(&mut agent), Ending::Waiting);
    assert_eq!(world.trace(), "translate probe probe probe:afresh ask:key");
    assert_eq!(world.waited, Duration::from_secs(2));
    world.answer(Choice::Accept, false);
    assert_eq!(
        (world.run(&mut agent), world.trace().as_str()),
        (Ending::Done, "probe:afresh propose")
    );
}

/// 300 migrations of four levels with two agents in each of the eight roles. Three replies in ten
/// are a crash, a hang, cut-off output or an outage, and one in a hundred a rejected key.
#[test]
fn with_faults_in_every_role_only_keys_and_exhausted_remedies_reach_a_person() {
    use FaultKind::*;
    let roles: String = Role::ALL.iter().map(|role| format!("{role} = ['a', 'b']\n")).collect();
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[9; 32]);
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for _ in 0..300 {
        let mut world = World::new(4, &roles);
        let mut agent = |task: &Task| {
            let kind = match random.next_u32() % 100 {
                0 => Unauthorized,
                roll @ 1..=30 => [Crashed, Hung, Malformed, Unavailable][roll as usize % 4],
                // A translator that is blocked brings in the manager.
                31..=40 if task.stage == Stage::Translate => {
                    return (Deed::Nothing, say(Status::Blocked));
                }
                _ => return (Deed::Finish, say(Status::Done)),
            };
            *counts.entry(format!("faults of the {}", task.stage.role())).or_default() += 1;
            (Deed::Nothing, fail(kind))
        };
        for stage in REQUESTED {
            while world.request(stage, 0, &mut agent).is_err() {
                world.answer(Choice::Accept, false);
            }
        }
        while world.run(&mut agent) != Ending::Done {
            world.answer(Choice::Accept, false);
        }
        let probed = world.events.iter().filter(|event| matches!(event, Event::Probed { .. }));
        assert_eq!(probed.count(), 4);
        for question in &world.state.questions {
            *counts.entry(format!("asked: {}", question.escalation.subject.kind())).or_default() +=
                1;
        }
    }
    insta::assert_debug_snapshot!(counts, @r#"
    {
        "asked: key": 80,
        "faults of the adversary": 638,
        "faults of the designer": 137,
        "faults of the manager": 85,
        "faults of the planner": 125,
        "faults of the refiner": 136,
        "faults of the reviewer": 562,
        "faults of the simplifier": 141,
        "faults of the translator": 593,
    }
    "#);
}
