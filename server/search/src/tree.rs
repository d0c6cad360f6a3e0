//! The tree, and the arithmetic of UCT.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Answer;

/// Everything that a search tried for one function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Tree {
    /// In the order in which they were tried. The first is the root: the function as it was.
    pub nodes: Vec<Node>,
    /// How many questions the models got.
    pub queries: u32,
    /// What those cost.
    pub tokens: u64,
    /// How many virtual-fuzzing claims were run and found false.
    pub refuted_claims: u32,
    /// Why the search ended.
    pub stop: Stop,
}

/// One candidate.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Node {
    /// The index of the node that it came from; `None` for the root.
    pub parent: Option<usize>,
    /// How it came from there.
    pub step: Option<Move>,
    /// Its distance from the root.
    pub depth: u32,
    /// The virtual-fuzzing diagnosis that its model was given.
    pub diagnosis: Option<String>,
    /// `None` for the root, and where the model gave nothing usable.
    pub verdict: Option<Verdict>,
    /// Its own reward.
    pub reward: f64,
    /// How many candidates lie at or below it.
    pub visits: u32,
    /// The sum of their rewards.
    pub total: f64,
    /// The moves that were not played from here.
    pub untried: Vec<Move>,
}

/// An action by one model.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Move {
    /// What the model is asked.
    pub action: Action,
    /// The model's index.
    pub model: usize,
}

/// What a model can be asked.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Rewrite the function, with no feedback.
    Rewrite,
    /// Diagnose it by virtual fuzzing, then rewrite it.
    FuzzedRewrite,
    /// Repair a candidate from the compiler's and the cases' feedback.
    Repair,
}

/// What the judge found.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// It builds and behaves as before.
    pub passed: bool,
    /// How many errors the compiler reported.
    pub compile_errors: u32,
    /// The sum of the relative falls in the unsafe counts; negative if they rose.
    pub safety: f64,
    /// What a repair needs to know.
    pub feedback: String,
}

/// Why a search ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// No move was left to play.
    Exhausted,
    /// The limit on queries.
    Queries,
    /// The limit on tokens.
    Tokens,
}

impl Action {
    pub(crate) fn queries(self) -> u32 {
        if self == Self::FuzzedRewrite { 2 } else { 1 }
    }
}

impl Verdict {
    /// `1 / (compile errors + 1) + weight · max(safety, 0)`.
    pub fn reward(&self, weight: f64) -> f64 {
        1.0 / f64::from(self.compile_errors + 1) + weight * self.safety.max(0.0)
    }
}

impl Tree {
    /// The candidate that passed and is safest, the earliest among equals. One that is no safer
    /// than the root is no success.
    pub fn best(&self) -> Option<usize> {
        let gain = |node: &Node| {
            let verdict = node.verdict.as_ref()?;
            (verdict.passed && verdict.safety > 0.0).then_some(verdict.safety)
        };
        let successes =
            self.nodes.iter().enumerate().filter_map(|(i, node)| Some((i, gain(node)?)));
        first_highest(successes)
    }

    /// The indices of a node's children.
    pub fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        (0..self.nodes.len()).filter(move |&index| self.nodes[index].parent == Some(parent))
    }

    pub(crate) fn new(first_moves: Vec<Move>) -> Self {
        let nodes = vec![Node { untried: first_moves, ..Node::default() }];
        Self { nodes, queries: 0, tokens: 0, refuted_claims: 0, stop: Stop::Exhausted }
    }

    /// Descends by UCT to a node with an untried move, and takes that move from it.
    pub(crate) fn select(&mut self, exploration: f64) -> Option<(usize, Move)> {
        let mut at = 0;
        while self.nodes[at].untried.is_empty() {
            let open = self.children(at).filter(|&child| self.is_open(child));
            at = first_highest(open.map(|child| (child, self.uct(at, child, exploration))))?;
        }
        Some((at, self.nodes[at].untried.remove(0)))
    }

    /// A blank node one move below `parent`.
    pub(crate) fn child(&self, parent: usize, step: Move) -> Node {
        let depth = self.nodes[parent].depth + 1;
        Node { parent: Some(parent), step: Some(step), depth, ..Node::default() }
    }

    /// Adds a node and carries its reward up to the root.
    pub(crate) fn add(&mut self, node: Node) {
        let (reward, mut next) = (node.reward, Some(self.nodes.len()));
        self.nodes.push(node);
        while let Some(index) = next {
            let node = &mut self.nodes[index];
            node.visits += 1;
            node.total += reward;
            next = node.parent;
        }
    }

    pub(crate) fn charge<T>(&mut self, answer: Answer<T>) -> Option<T> {
        self.queries += 1;
        self.tokens += answer.tokens;
        answer.value
    }

    pub(crate) fn uct(&self, parent: usize, child: usize, exploration: f64) -> f64 {
        let visits = f64::from(self.nodes[child].visits);
        let rarity = f64::from(self.nodes[parent].visits).ln() / visits;
        self.nodes[child].total / visits + exploration * rarity.sqrt()
    }

    fn is_open(&self, index: usize) -> bool {
        !self.nodes[index].untried.is_empty() || self.children(index).any(|c| self.is_open(c))
    }

    fn draw(&self, parent: usize, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for index in self.children(parent) {
            let node = &self.nodes[index];
            let Some(Move { action, model }) = node.step else { continue };
            let action = match action {
                Action::Rewrite => "rewrite",
                Action::FuzzedRewrite => "fuzzed rewrite",
                Action::Repair => "repair",
            };
            let result = match &node.verdict {
                None => "no answer".into(),
                Some(_) if self.best() == Some(index) => "passed, taken".into(),
                Some(Verdict { passed: true, .. }) => "passed".into(),
                Some(Verdict { compile_errors: 0, .. }) => "failed".into(),
                Some(verdict) => ferry_model::text::count(verdict.compile_errors as usize, "error"),
            };
            let (indent, model) = ("  ".repeat(node.depth as usize - 1), model + 1);
            writeln!(
                f,
                "{indent}{index}. {action} by model {model}: {result}, reward {:.2}",
                node.reward
            )?;
            self.draw(index, f)?;
        }
        Ok(())
    }
}

/// An outline with one line for each candidate, numbered in the order tried.
impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.draw(0, f)
    }
}

fn first_highest(scores: impl Iterator<Item = (usize, f64)>) -> Option<usize> {
    scores.reduce(|best, next| if next.1 > best.1 { next } else { best }).map(|(index, _)| index)
}
