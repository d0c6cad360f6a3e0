//! Monte Carlo tree search over rewrites of one function, after LAC2R (arXiv 2505.15858).
//!
//! A node is a candidate. The root's children are fresh rewrites, a failed candidate's children
//! are repairs of it, and a candidate that passes is a leaf. What a candidate is, who writes it and
//! how it is judged are the caller's business.

mod tree;

use ferry_model::Result;
use ferry_model::config::{RefineConfig, Strategy};

pub use tree::{Action, Move, Node, Stop, Tree, Verdict};

/// The models that write candidates. They are known by their index.
pub trait Proposer {
    /// A new version of the function and its call sites.
    type Candidate;

    /// Virtual fuzzing: asks, without running anything, where the C and the Rust would differ.
    fn diagnose(&mut self, model: usize) -> Result<Answer<Claim>>;

    /// Asks for a candidate.
    fn propose(
        &mut self,
        model: usize,
        feedback: Feedback<'_, Self::Candidate>,
    ) -> Result<Answer<Self::Candidate>>;
}

/// What decides whether a candidate or a claim holds.
pub trait Judge<Candidate> {
    /// Puts the candidate in place, builds and tests it, and restores the code.
    fn judge(&mut self, candidate: &Candidate) -> Result<Verdict>;

    /// Whether running the claim's input shows that it is false.
    fn refutes(&mut self, claim: &Claim) -> Result<bool>;
}

/// A model's answer and its cost.
#[derive(Debug, Clone)]
pub struct Answer<T> {
    /// `None` if the model gave nothing usable.
    pub value: Option<T>,
    /// The tokens spent.
    pub tokens: u64,
}

/// A model's claim that the C and the Rust differ on some arguments.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Claim {
    /// The arguments and the reason, in the model's words.
    pub reason: String,
    /// A shell command that makes the whole program show the difference.
    pub command: Option<String>,
}

/// What a model is told beside the function itself.
#[derive(Debug)]
pub enum Feedback<'a, Candidate> {
    /// Nothing.
    None,
    /// Its own diagnosis.
    Diagnosis(&'a Claim),
    /// A candidate to repair, and why it failed.
    Failure(&'a Candidate, &'a Verdict),
}

/// The end of a search.
#[derive(Debug)]
pub struct Outcome<Candidate> {
    /// Everything that was tried.
    pub tree: Tree,
    /// The candidate at [`Tree::best`].
    pub best: Option<Candidate>,
}

/// Searches with `models` models until the tree is exhausted or a limit is reached.
pub fn search<W>(
    world: &mut W,
    models: usize,
    config: &RefineConfig,
) -> Result<Outcome<W::Candidate>>
where
    W: Proposer + Judge<W::Candidate>,
{
    let (first_moves, repairs) = moves(models, config);
    let mut tree = Tree::new(first_moves);
    let mut candidates = vec![None];
    tree.stop = loop {
        let Some((parent, step)) = tree.select(config.exploration.0) else { break Stop::Exhausted };
        if tree.tokens >= config.tokens {
            break Stop::Tokens;
        }
        if tree.queries + step.action.queries() > config.queries {
            if tree.queries == config.queries {
                break Stop::Queries;
            }
            continue;
        }
        let (candidate, diagnosis) = ask(world, &mut tree, step, parent, &candidates[parent])?;
        let verdict = candidate.as_ref().map(|candidate| world.judge(candidate)).transpose()?;
        let is_repairable = verdict.as_ref().is_some_and(|verdict| !verdict.passed)
            && tree.nodes[parent].depth + 1 < config.depth;
        tree.add(Node {
            reward: verdict.as_ref().map_or(0.0, |verdict| verdict.reward(config.safety_weight.0)),
            verdict,
            diagnosis,
            untried: if is_repairable { repairs.clone() } else { Vec::new() },
            ..tree.child(parent, step)
        });
        candidates.push(candidate);
    };
    let best = tree.best().and_then(|best| candidates.swap_remove(best));
    Ok(Outcome { tree, best })
}

/// The moves from the root, and those from a failed candidate.
fn moves(models: usize, config: &RefineConfig) -> (Vec<Move>, Vec<Move>) {
    let is_tree = config.strategy == Strategy::Tree;
    let models = if is_tree { models } else { models.min(1) };
    let by_all = |action| (0..models).map(move |model| Move { action, model });
    let fuzzed = by_all(Action::FuzzedRewrite).filter(|_| is_tree && config.virtual_fuzzing);
    (by_all(Action::Rewrite).chain(fuzzed).collect(), by_all(Action::Repair).collect())
}

/// Plays a move: the candidate that it gives, and the diagnosis that it rests on.
fn ask<W>(
    world: &mut W,
    tree: &mut Tree,
    Move { action, model }: Move,
    parent: usize,
    failed: &Option<W::Candidate>,
) -> Result<(Option<W::Candidate>, Option<String>)>
where
    W: Proposer + Judge<W::Candidate>,
{
    let mut claim = None;
    if action == Action::FuzzedRewrite {
        claim = tree.charge(world.diagnose(model)?);
        if let Some(made) = &claim
            && world.refutes(made)?
        {
            tree.refuted_claims += 1;
            claim = None;
        }
    }
    let feedback = match (&claim, failed, &tree.nodes[parent].verdict) {
        (Some(claim), ..) => Feedback::Diagnosis(claim),
        (None, Some(candidate), Some(verdict)) => Feedback::Failure(candidate, verdict),
        _ => Feedback::None,
    };
    let answer = world.propose(model, feedback)?;
    Ok((tree.charge(answer), claim.map(|claim| claim.reason)))
}

#[cfg(test)]
mod tests;
