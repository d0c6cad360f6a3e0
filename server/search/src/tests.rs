//! Worked examples, with scripted models.

use ferry_model::config::Weight;

use super::*;

/// Models whose candidate is its own history: `a` is a rewrite by the first model, `B` a fuzzed
/// one by the second, and `Ba` the first model's repair of that. The table judges them.
struct Script {
    verdicts: &'static [(&'static str, u32, f64, bool)],
    claim_is_false: bool,
    asked: Vec<String>,
}

impl Proposer for Script {
    type Candidate = String;

    fn diagnose(&mut self, _: usize) -> Result<Answer<Claim>> {
        Ok(Answer { value: Some(Claim { reason: "n = 0".into(), command: None }), tokens: 100 })
    }

    fn propose(&mut self, model: usize, feedback: Feedback<'_, String>) -> Result<Answer<String>> {
        let letter = ["a", "b", "c"][model];
        let candidate = match feedback {
            Feedback::None => letter.to_owned(),
            Feedback::Diagnosis(_) => letter.to_uppercase(),
            Feedback::Failure(failed, verdict) => {
                assert_eq!(verdict.feedback, format!("{failed} is wrong"));
                format!("{failed}{letter}")
            }
        };
        self.asked.push(candidate.clone());
        Ok(Answer { value: (letter != "c").then_some(candidate), tokens: 100 })
    }
}

impl Judge<String> for Script {
    fn judge(&mut self, candidate: &String) -> Result<Verdict> {
        let listed = self.verdicts.iter().find(|(name, ..)| name == candidate);
        let &(_, compile_errors, safety, passed) = listed.unwrap_or(&("", 9, 0.0, false));
        Ok(Verdict { passed, compile_errors, safety, feedback: format!("{candidate} is wrong") })
    }

    fn refutes(&mut self, _: &Claim) -> Result<bool> {
        Ok(self.claim_is_false)
    }
}

fn script(verdicts: &'static [(&'static str, u32, f64, bool)]) -> Script {
    Script { verdicts, claim_is_false: false, asked: Vec::new() }
}

fn config(queries: u32) -> RefineConfig {
    RefineConfig { queries, exploration: Weight(1.0), ..RefineConfig::default() }
}

#[track_caller]
fn assert_near(actual: f64, expected: f64) {
    assert!((actual - expected).abs() < 1e-3, "{actual} is not {expected}");
}

#[test]
fn reward_adds_compiling_to_safety() {
    let reward = |compile_errors, safety| {
        Verdict { passed: false, compile_errors, safety, feedback: String::new() }.reward(2.0)
    };
    assert_near(reward(0, 0.0), 1.0);
    assert_near(reward(3, 0.0), 0.25);
    assert_near(reward(1, 0.75), 2.0);
    assert_near(reward(0, -4.0), 1.0);
}

#[test]
fn the_root_gets_two_actions_a_model_and_a_failure_one_repair_a_model() {
    let mut world = script(&[("a", 0, 0.1, true), ("A", 0, 0.1, true), ("B", 0, 0.1, true)]);
    let outcome = search(&mut world, 2, &RefineConfig { depth: 2, ..config(99) }).unwrap();
    assert_eq!(world.asked, ["a", "b", "A", "B", "ba", "bb"]);
    assert_eq!((outcome.tree.queries, outcome.tree.stop), (8, Stop::Exhausted));
}

/// With c = 1, UCT is mean + √(ln N / n). `a` is worth 1/2 and `b` 1/4; unlisted repairs 1/10.
///
/// | N | a                           | b                           | taken |
/// |---|-----------------------------|-----------------------------|-------|
/// | 2 | 0.500 + 0.833               | 0.250 + 0.833               | aa, worth 1/5 |
/// | 3 | 0.350 + √(ln 3 / 2) = 1.091 | 0.250 + √(ln 3) = 1.298     | ba, worth 1   |
/// | 4 | 0.350 + 0.833               | 0.625 + 0.833               | bb            |
/// | 5 | 0.350 + 0.897 = 1.247       | 0.450 + √(ln 5 / 3) = 1.182 | ab            |
/// | 6 | 0.267 + 0.773               | 0.450 + 0.773               | baa, as ba beats bb |
#[test]
fn selection_and_backpropagation_follow_the_worked_example() {
    let mut world = script(&[
        ("a", 1, 0.0, false),
        ("b", 3, 0.0, false),
        ("aa", 4, 0.0, false),
        ("ba", 0, 0.0, false),
        ("baa", 0, 0.5, true),
    ]);
    let config = RefineConfig { virtual_fuzzing: false, ..config(7) };
    let Outcome { tree, best } = search(&mut world, 2, &config).unwrap();
    assert_eq!(world.asked, ["a", "b", "aa", "ba", "bb", "ab", "baa"]);
    assert_eq!(best.as_deref(), Some("baa"));

    let visits: Vec<u32> = tree.nodes.iter().map(|node| node.visits).collect();
    assert_eq!(visits, [7, 3, 4, 1, 2, 1, 1, 1]);
    assert_near(tree.nodes[0].total, 4.15);
    assert_near(tree.nodes[2].total, 0.25 + 1.0 + 0.1 + 2.0);
    assert_near(tree.uct(0, 2, 1.0), 3.35 / 4.0 + 0.6975);
    assert_eq!(
        tree.to_string(),
        "1. rewrite by model 1: 1 error, reward 0.50
  3. repair by model 1: 4 errors, reward 0.20
  6. repair by model 2: 9 errors, reward 0.10
2. rewrite by model 2: 3 errors, reward 0.25
  4. repair by model 1: failed, reward 1.00
    7. repair by model 1: passed, taken, reward 2.00
  5. repair by model 2: 9 errors, reward 0.10
"
    );
}

#[test]
fn the_best_success_is_taken_not_the_first() {
    let verdicts = &[("a", 0, 0.2, true), ("b", 0, 3.0, false), ("B", 0, 0.9, true)];
    assert_eq!(search(&mut script(verdicts), 2, &config(8)).unwrap().best.unwrap(), "B");
}

#[test]
fn passing_without_getting_safer_is_no_success() {
    let verdicts = &[("a", 0, 0.0, true), ("A", 0, -1.0, true)];
    assert_eq!(search(&mut script(verdicts), 1, &config(8)).unwrap().best, None);
}

#[test]
fn the_tree_succeeds_where_sequential_repair_with_the_same_budget_fails() {
    // The plain rewrite is a dead end that no repair mends; the fuzzed one needs one repair.
    let verdicts = &[("a", 2, 0.0, false), ("A", 1, 0.0, false), ("Aa", 0, 1.0, true)];
    let tree = RefineConfig { depth: 6, ..config(6) };
    assert_eq!(search(&mut script(verdicts), 1, &tree).unwrap().best.unwrap(), "Aa");

    let mut world = script(verdicts);
    let sequential = RefineConfig { strategy: Strategy::Sequential, ..tree };
    assert_eq!(search(&mut world, 2, &sequential).unwrap().best, None);
    assert_eq!(world.asked, ["a", "aa", "aaa", "aaaa", "aaaaa", "aaaaaa"]);
}

#[test]
fn a_claim_that_proves_false_is_dropped() {
    let mut world = Script { claim_is_false: true, ..script(&[]) };
    let tree = search(&mut world, 1, &config(3)).unwrap().tree;
    assert_eq!(world.asked, ["a", "a"]);
    assert_eq!((tree.refuted_claims, &tree.nodes[2].diagnosis), (1, &None));
}

#[test]
fn no_limit_is_overrun() {
    for queries in 0..12 {
        let tree = search(&mut script(&[]), 2, &config(queries)).unwrap().tree;
        assert_eq!((tree.queries, tree.stop), (queries, Stop::Queries));
    }
    let tree =
        search(&mut script(&[]), 2, &RefineConfig { tokens: 200, ..config(9) }).unwrap().tree;
    assert_eq!((tree.tokens, tree.stop), (200, Stop::Tokens));
}

#[test]
fn a_model_that_gives_nothing_is_not_repaired() {
    let tree = search(&mut script(&[]), 3, &config(20)).unwrap().tree;
    assert_eq!((&tree.nodes[3].verdict, tree.children(3).count()), (&None, 0));
}
