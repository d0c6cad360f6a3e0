//! What holds whatever agents and people do.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{RngAlgorithm, RngSeed, TestRng};

use super::*;
use crate::LevelState;
use crate::review::Proposal;

pub(super) const CREW: &str = "designer = 'a'\ntranslator = ['a', 'b']\nreviewer = 'a'";

#[derive(Debug, Clone)]
pub(super) enum Move {
    /// The orchestrator takes a step, in which an agent may do and say this.
    Step(Deed, Reply),
    Accept(u16),
    Reject(u16),
    Answer(Choice),
    Edit(usize),
    Undo,
    RollBack(u16),
    Ask(u16),
    Keep(u16, &'static str),
    SendBack(u16, &'static str),
    Reopen(u16, &'static str),
    /// Something that the policy would not do, offered straight to the guard.
    ForceProposal(u16),
    ForceTask(u16, Stage),
}

/// A move on one of the lowest `levels`.
pub(super) fn one_move(levels: u16) -> impl Strategy<Value = Move> {
    use Deed::*;
    use Status::*;
    let deed = select(vec![Nothing, Edit, Fix(4), Finish, Finish, Finish, Break, Cheat, AddCrate]);
    let reports = [Done, Done, Done, MoreWork, Blocked, Infeasible, BadTest].map(say);
    let faults = [FaultKind::Crashed, FaultKind::Malformed, FaultKind::Unavailable].map(fail);
    let remark = Reply::Report(Report { status: Done, message: "a.rs:1: tidy".into() });
    let reply = select([&reports[..], &faults, &[remark]].concat());
    let hunk = || (0..levels, select(vec!["a", "b"]));
    let on_hunk = prop_oneof![
        hunk().prop_map(|(level, hunk)| Move::Keep(level, hunk)),
        hunk().prop_map(|(level, hunk)| Move::SendBack(level, hunk)),
        hunk().prop_map(|(level, hunk)| Move::Reopen(level, hunk)),
    ];
    prop_oneof![
        3 => (0..levels).prop_map(Move::Ask),
        8 => on_hunk,
        40 => (deed, reply).prop_map(|(deed, reply)| Move::Step(deed, reply)),
        6 => (0..levels).prop_map(Move::Accept),
        2 => (0..levels).prop_map(Move::Reject),
        6 => select(vec![Choice::Accept, Choice::Reject, Choice::Reply]).prop_map(Move::Answer),
        1 => (0..40usize).prop_map(Move::Edit),
        3 => Just(Move::Undo),
        1 => (0..levels).prop_map(Move::RollBack),
        3 => (0..levels).prop_map(Move::ForceProposal),
        2 => (0..levels, select(vec![Stage::Review, Stage::Cleanup])).prop_map(|(l, s)| Move::ForceTask(l, s)),
    ]
}

impl World {
    pub(super) fn attempt(&mut self, next: Move) -> Option<()> {
        let event = match next {
            Move::Step(deed, reply) => {
                let before = self.under_review();
                let mut has_answered = false;
                self.step(&mut |task| {
                    has_answered = task.stage == Stage::Answer;
                    (deed, reply.clone())
                });
                assert!(!has_answered || self.under_review() == before);
                return None;
            }
            Move::Accept(level) => self.acceptance(LevelId::new(level))?,
            Move::Reject(level) => self.rejection(LevelId::new(level))?,
            Move::Answer(choice) => {
                self.state.open_escalations().next()?;
                self.answer(choice, false);
                return None;
            }
            Move::Edit(passes) => Event::Edited { tree: Port { passes, ..Port::default() }.tree() },
            Move::Undo => Event::Undone { decision: self.state.decisions.last()?.seq },
            Move::RollBack(level) => self.rollback(LevelId::new(level)),
            Move::Ask(level) => self.question(LevelId::new(level))?,
            Move::Keep(level, hunk) => self.keeping(LevelId::new(level), &[hunk])?,
            Move::SendBack(level, hunk) => self.sending_back(LevelId::new(level), hunk)?,
            Move::Reopen(level, hunk) => self.reopening(LevelId::new(level), hunk)?,
            Move::ForceProposal(level) => {
                let work = self.state.work(LevelId::new(level)).ok()?;
                let proposal = Proposal { base: work.against().clone(), result: work.tree.clone() };
                Event::Proposed { level: LevelId::new(level), proposal }
            }
            Move::ForceTask(level, stage) => {
                let (id, level) = (self.state.tasks + 1, LevelId::new(level));
                let task = Task { id, level, stage, agent: "a".into(), fresh: false };
                Event::TaskOpened { task, prompt: Digest::of("") }
            }
        };
        self.state.check(&event).ok()?;
        match &event {
            Event::Accepted { level, tree, .. } => {
                assert!(self.judge_tree(*level, tree).pass().is_some())
            }
            Event::TaskOpened { task, .. } => {
                assert!(self.judge(task.level).pass().is_some(), "{task:?} in {:?}", self.trace);
            }
            _ => {}
        }
        let mut expected = self.under_review();
        if let Event::HunksReopened { level, hunks, .. } = &event {
            expected.get_mut(level)?.decided.remove(&hunks[0]);
        }
        let is_narrow = matches!(event, Event::Asked { .. } | Event::HunksReopened { .. });
        self.write(event);
        assert!(!is_narrow || self.under_review() == expected);
        None
    }

    fn under_review(&self) -> BTreeMap<LevelId, UnderReview> {
        let of_level = |level: &crate::state::Level| {
            let work = level.work.as_ref()?;
            let review = UnderReview {
                proposal: work.proposal.clone(),
                verdict: work.verdict.clone(),
                decided: work.hunks.clone(),
            };
            Some((level.id, review))
        };
        self.state.levels.iter().filter_map(of_level).collect()
    }
}

/// What a question, its answer and the reopening of another hunk leave as it is.
#[derive(Debug, PartialEq)]
struct UnderReview {
    proposal: Option<Proposal>,
    verdict: Option<Verdict>,
    decided: BTreeMap<String, bool>,
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 600, ..Default::default() })]

    #[test]
    fn no_level_is_offered_or_accepted_unless_that_very_tree_passes(
        moves in prop::collection::vec(one_move(3), 0..250),
        [untested, slow, quirky, all_run] in prop::array::uniform4(prop::option::of(0..3u16)),
        stride in select(vec![Stride::SINGLE, strides::of(2), Stride::Auto]),
        more in select(vec!["", "adversary = 'a'", "manager = 'a'"]),
    ) {
        let mut world = World::new(3, &format!("{CREW}\n{more}"));
        world.policy.review = ReviewMode::Later;
        world.oddities = Oddities { untested, slow, quirky, all_run };
        world.policy.stride = stride;
        for next in moves {
            world.attempt(next);
            for level in world.state.live().iter().filter(|level| world.state.state_of(level) >= LevelState::InReview) {
                let tree = &world.state.work(world.state.head(level.id)).unwrap().tree;
                prop_assert!(world.judge_tree(level.id, tree).pass().is_some(), "{} in {:?}", level.id, world.trace);
            }
        }

        // However it got here, good agents and a willing person finish the migration.
        world.policy.review = ReviewMode::None;
        while world.play([]) != Ending::Done {
            world.answer(Choice::Accept, false);
        }
        let top = world.judge_tree(LevelId::new(2), world.state.landed.as_ref().unwrap());
        prop_assert!(top.pass().is_some());
        prop_assert_eq!(world.state.open_inquiries().count(), 0);
    }
}

/// The table's eleven faults. Each is a deed, a reply, and whether it comes again and again.
fn table() -> [(Deed, Reply, bool); 11] {
    use Deed::*;
    use Status::*;
    [
        (Nothing, say(Blocked), false),
        (Fix(3), say(Blocked), false),
        (Nothing, say(Blocked), true),
        (Fix(3), say(MoreWork), false),
        (Edit, say(MoreWork), false),
        (Edit, say(MoreWork), true),
        (Fix(3), say(Done), false),
        (Edit, say(Done), true),
        (Fix(9), say(Infeasible), false),
        (Nothing, say(Infeasible), false),
        (Nothing, fail(FaultKind::Crashed), false),
    ]
}

/// 1,000 runs of ten levels with two translators. Each reply starts a fault with a chance of 30%;
/// a fault that comes again and again lasts 5 to 10 of that agent's replies.
fn simulate_faults(stride: Stride) -> BTreeMap<String, usize> {
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for _ in 0..1_000 {
        let mut world = World::new(10, CREW);
        world.policy.stride = stride;
        let mut rut: Option<(String, usize, usize)> = None;
        let mut agent = |task: &Task| {
            *counts.entry("replies".into()).or_default() += 1;
            let faulty = random.next_u32() % 10 < 3;
            let fault = match &mut rut {
                Some((agent, fault, left @ 1..)) if *agent == task.agent => {
                    *left -= 1;
                    *fault
                }
                _ if faulty => {
                    let fault = random.next_u32() as usize % 11;
                    let repeats = 4 + random.next_u32() as usize % 6;
                    rut = table()[fault].2.then(|| (task.agent.clone(), fault, repeats));
                    fault
                }
                _ => return (Deed::Finish, say(Status::Done)),
            };
            *counts.entry("faulty replies".into()).or_default() += 1;
            let (deed, reply, _) = table()[fault].clone();
            (deed, reply)
        };
        while world.run(&mut agent) != Ending::Done {
            let recommended = world.state.open_escalations().next().unwrap().recommended;
            world.answer(recommended, false);
        }
        for question in &world.state.questions {
            *counts.entry(format!("asked: {}", question.escalation.subject.kind())).or_default() +=
                1;
        }
    }
    counts
}

#[test]
fn with_faulty_agents_only_infeasibility_and_exhausted_remedies_reach_a_person() {
    insta::assert_debug_snapshot!(simulate_faults(Stride::SINGLE), @r#"
    {
        "asked: infeasible": 933,
        "asked: stuck": 31,
        "faulty replies": 22834,
        "replies": 43226,
    }
    "#);
}

#[test]
fn in_strides_the_same_faults_take_fewer_replies_and_fewer_questions() {
    insta::assert_debug_snapshot!(simulate_faults(Stride::Auto), @r#"
    {
        "asked: infeasible": 175,
        "faulty replies": 3747,
        "replies": 7462,
    }
    "#);
}
