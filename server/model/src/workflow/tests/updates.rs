//! A complete port whose C goes on changing, and which passes from clone to clone.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::properties::{CREW, Move, one_move};
use super::*;
use crate::LevelState;
use crate::baseline::Inheritance;
use crate::event::Basis;
use crate::upstream::Update;

#[derive(Debug, Clone)]
enum Turn {
    Ordinary(Move),
    /// The C differs from what was ported by so many updates.
    Change(usize),
    /// The work goes on in a fresh clone.
    Clone,
}

impl World {
    fn finished(roles: &str) -> Self {
        let mut world = Self::new(2, roles);
        assert_eq!(world.play([]), Ending::Done);
        world.trace();
        world
    }

    fn change_c(&mut self, wanted: usize) {
        let pending = self.state.pending_updates();
        let begun = pending.iter().rposition(|it| it.work.is_some()).map_or(0, |at| at + 1);
        let count = if wanted == 0 { 0 } else { wanted.max(begun) };
        let Some(ported) = self.state.ported() else { return };
        let spec = Digest::of(self.state.seq.to_string());
        let reduction = Reduction { spec, ..ported.reduction.clone().unwrap() };
        let mut rung = Rung { id: ported.id, name: "update".into(), cases: ported.cases };
        let mut updates = Vec::new();
        for _ in 0..count {
            rung = Rung { id: rung.id.next(), cases: rung.cases + CASES, ..rung };
            updates.push(Update { rung: rung.clone(), before: TreeId::empty(), changes: vec![] });
        }
        let ids = updates.iter().map(|it| it.rung.id).chain((count == 0).then_some(ported.id));
        let reductions = ids.map(|id| (id, reduction.clone())).collect();
        self.write(Event::Followed { updates, cases: rung.cases, reductions });
    }

    fn clone_anew(&mut self) {
        let ledger = self.state.ledger().filter(|it| it.levels.iter().all(|it| it.accepted));
        let (Some(ledger), Some(rust)) = (ledger, self.state.landed.clone()) else { return };
        let nothing = Digest::of("");
        let basis = Basis {
            fingerprint: nothing.clone(),
            dependencies: nothing.clone(),
            settings: nothing.clone(),
            c: TreeId::empty(),
        };
        let inheritance = Box::new(Inheritance {
            ledger,
            rust,
            basis,
            scripts: TreeId::empty(),
            seeds: None,
            kept: Vec::new(),
            bugs_in_c: Vec::new(),
        });
        let was_done = self.state.is_done();
        self.state = State::default();
        self.write(Event::Inherited { baseline: nothing, inheritance });
        assert_eq!(self.state.is_done(), was_done);
    }
}

#[test]
fn an_update_is_translated_on_top_and_nothing_below_it_is_judged_again() {
    let mut world = World::finished("translator = 'a'");
    world.change_c(2);
    let before = world.events.len();
    assert_eq!(world.play([]), Ending::Done);
    assert_eq!(world.trace(), "translate propose translate propose");
    let is_old = |it: &Event| matches!(it, Event::Judged { level, .. } if *level < LevelId::new(2));
    assert!(!world.events[before..].iter().any(is_old));
}

#[test]
fn rework_that_a_change_of_the_c_overtakes_goes_up_to_the_update() {
    let mut world = World::finished("translator = 'a'");
    world.policy.review = ReviewMode::Later;
    world.write(Event::Edited { tree: Port { passes: 3, ..Port::default() }.tree() });
    assert_eq!(world.play([]), Ending::Waiting);
    let mended = world.state.work(LevelId::new(1)).unwrap().tree.clone();

    world.change_c(1);
    assert_eq!(world.states(), "accepted accepted translating");
    assert_eq!(world.state.work(LevelId::new(2)).unwrap().tree, mended);
}

fn turns() -> impl Strategy<Value = Vec<Turn>> {
    let one = prop_oneof![
        30 => one_move(5).prop_map(Turn::Ordinary),
        2 => (0..3usize).prop_map(Turn::Change),
        1 => Just(Turn::Clone),
    ];
    prop::collection::vec(one, 0..250)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), cases: 400, ..Default::default() })]

    #[test]
    fn a_port_is_done_only_when_it_passes_for_the_latest_c(
        turns in turns(),
        stride in prop::sample::select(vec![Stride::SINGLE, Stride::Auto]),
    ) {
        let mut world = World::finished(CREW);
        world.policy.review = ReviewMode::Later;
        world.policy.stride = stride;
        for turn in turns {
            match turn {
                Turn::Ordinary(next) => drop(world.attempt(next)),
                Turn::Change(updates) => world.change_c(updates),
                Turn::Clone => world.clone_anew(),
            }
            let top = world.state.levels.last().unwrap();
            if world.state.state_of(top) == LevelState::Accepted {
                let verdict = world.judge_tree(top.id, world.state.landed.as_ref().unwrap());
                prop_assert!(verdict.pass().is_some(), "{:?}", world.trace);
            }
        }

        world.policy.review = ReviewMode::None;
        while world.play([]) != Ending::Done {
            world.answer(Choice::Accept, false);
        }
        prop_assert!(world.state.pending_updates().is_empty());
    }
}
