//! The smallest parts of the program that cases tell apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use ferry_syntax::c::Kind;

use super::words;
use crate::growth::Growth;
use crate::link::is_short;
use crate::program::{Joins, NodeId, Program};

/// A branch with this many lines of its own is a landmark, as functions and arms are.
const LONG_BRANCH: usize = 3;

/// Atoms are compared in pairs, so only this many of the largest count.
const MAX_ATOMS: usize = 500;

/// Landmarks that exactly the same cases run, and the lesser branches inside them.
pub(super) struct Atom {
    pub(super) nodes: Vec<NodeId>,
    pub(super) lines: usize,
    /// The cases that run it and show what it is for.
    pub(super) users: Vec<usize>,
}

/// Which cases use which atoms.
pub(super) struct Usage {
    pub(super) atoms: Vec<Atom>,
    /// For each case, the atoms that it runs.
    pub(super) of_case: Vec<Vec<usize>>,
    /// How much each case counts: the more of its kind there are, the less.
    pub(super) weights: Vec<f64>,
}

impl Usage {
    /// The atoms of all that `base` lacks.
    pub(super) fn new(program: &Program, base: &Growth) -> Self {
        let is_wanted = |node: NodeId| !base.has(node) && is_landmark(program, node);
        let is_wanted: Vec<bool> = (0..program.nodes.len()).map(is_wanted).collect();
        let mut runners = vec![Vec::new(); program.nodes.len()];
        for (index, case) in program.cases.iter().enumerate() {
            case.runs.iter().filter(|&&it| is_wanted[it]).for_each(|&it| runners[it].push(index));
        }
        let users: Vec<Vec<usize>> = runners.iter().map(|cases| plainest(program, cases)).collect();
        // A node goes with the nearest landmark around it.
        let mut landmarks: Vec<Option<NodeId>> = Vec::with_capacity(program.nodes.len());
        let mut by_users: BTreeMap<&[usize], Vec<NodeId>> = BTreeMap::new();
        for (id, node) in program.nodes.iter().enumerate() {
            let own = (!users[id].is_empty()).then_some(id);
            let landmark = own.or_else(|| landmarks[node.parent?]);
            landmarks.push(landmark);
            if let Some(landmark) = landmark {
                by_users.entry(&users[landmark]).or_default().push(id);
            }
        }
        let atom = |(users, nodes): (&[usize], Vec<NodeId>)| {
            let lines = nodes.iter().map(|&node| program.nodes[node].lines).sum::<usize>().max(1);
            Atom { nodes, lines, users: users.to_vec() }
        };
        let mut atoms: Vec<Atom> = by_users.into_iter().map(atom).collect();
        atoms.sort_by_key(|atom| Reverse(atom.lines));
        atoms.truncate(MAX_ATOMS);

        let mut of_case = vec![Vec::new(); program.cases.len()];
        for (index, atom) in atoms.iter().enumerate() {
            let own = atom.nodes.iter().filter(|&&node| landmarks[node] == Some(node));
            let cases: BTreeSet<usize> = own.flat_map(|&node| &runners[node]).copied().collect();
            cases.into_iter().for_each(|case| of_case[case].push(index));
        }
        Self { atoms, of_case, weights: weights(program) }
    }
}

/// Of the `cases` that run some code, those that show what it is for. One that fails may only
/// have passed through on its way to an error, and a driver runs a little of everything.
fn plainest(program: &Program, cases: &[usize]) -> Vec<usize> {
    let flaws = |&case: &usize| (program.cases[case].driver, !program.cases[case].succeeds);
    let least = cases.iter().map(flaws).min();
    cases.iter().copied().filter(|case| Some(flaws(case)) == least).collect()
}

pub(super) fn weights(program: &Program) -> Vec<f64> {
    let families = || program.cases.iter().map(|case| words::family(&case.name));
    let mut sizes: HashMap<&str, f64> = HashMap::new();
    families().for_each(|family| *sizes.entry(family).or_default() += 1.0);
    families().map(|family| sizes[family].sqrt().recip()).collect()
}

/// Whether a node is something that a feature can be known by.
fn is_landmark(program: &Program, id: NodeId) -> bool {
    let node = &program.nodes[id];
    match program.piece(id).kind {
        Kind::Action => true,
        Kind::Block | Kind::Tail if node.lines < LONG_BRANCH || is_short(program.piece(id)) => {
            false
        }
        Kind::Arm if node.parent.is_some_and(|it| program.piece(it).kind == Kind::Siblings) => {
            false
        }
        kind => kind != Kind::Function && matches!(node.joins, Joins::Never),
    }
}
