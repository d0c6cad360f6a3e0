//! The smallest parts of the program that cases tell apart.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use ferry_syntax::c::Kind;

use super::words;
use crate::growth::Growth;
use crate::program::{Joins, NodeId, Program};

/// A branch with this many lines of its own is a landmark, as functions and arms are.
const LONG_BRANCH: usize = 8;

/// Atoms are compared in pairs, so only this many of the largest count.
const MAX_ATOMS: usize = 500;

/// Landmarks that exactly the same cases run, and the lesser branches inside them.
pub(super) struct Atom {
    pub(super) nodes: Vec<NodeId>,
    pub(super) lines: usize,
    /// The cases that run it. Drivers count only where nothing else does.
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
        let mut runners = vec![Vec::new(); program.nodes.len()];
        for (index, case) in program.cases.iter().enumerate() {
            case.runs.iter().filter(|&&it| !base.has(it)).for_each(|&it| runners[it].push(index));
        }
        // A node goes with the nearest landmark around it.
        let mut landmarks: Vec<Option<NodeId>> = Vec::with_capacity(program.nodes.len());
        let mut by_runners: BTreeMap<&[usize], Vec<NodeId>> = BTreeMap::new();
        for (id, node) in program.nodes.iter().enumerate() {
            let own = (!runners[id].is_empty() && is_landmark(program, id)).then_some(id);
            let landmark = own.or_else(|| landmarks[node.parent?]);
            landmarks.push(landmark);
            if let Some(landmark) = landmark {
                by_runners.entry(&runners[landmark]).or_default().push(id);
            }
        }

        let lines =
            |nodes: &[NodeId]| nodes.iter().map(|&it| program.nodes[it].lines).sum::<usize>();
        let mut groups: Vec<_> = by_runners.into_iter().collect();
        groups.sort_by_cached_key(|(_, nodes)| Reverse(lines(nodes)));
        groups.truncate(MAX_ATOMS);
        let (mut atoms, mut of_case) = (Vec::new(), vec![Vec::new(); program.cases.len()]);
        for (runners, nodes) in groups {
            runners.iter().for_each(|&case| of_case[case].push(atoms.len()));
            let mut users = runners.to_vec();
            if users.iter().any(|&case| !program.cases[case].driver) {
                users.retain(|&case| !program.cases[case].driver);
            }
            atoms.push(Atom { lines: lines(&nodes).max(1), nodes, users });
        }
        Self { atoms, of_case, weights: weights(program) }
    }
}

pub(super) fn weights(program: &Program) -> Vec<f64> {
    let families = || program.cases.iter().map(|case| words::family(&case.name));
    let mut sizes: HashMap<&str, f64> = HashMap::new();
    families().for_each(|family| *sizes.entry(family).or_default() += 1.0);
    families().map(|family| sizes[family].sqrt().recip()).collect()
}

fn is_landmark(program: &Program, id: NodeId) -> bool {
    let node = &program.nodes[id];
    match program.piece(id).kind {
        Kind::Function => false,
Kind::Action => super::knob("ACT", 1.0) > 0.0,
Kind::Block | Kind::Tail => node.lines as f64 >= super::knob("LB", 3.0) && matches!(node.joins, Joins::Never),
        _ => matches!(node.joins, Joins::Never),
    }
}
