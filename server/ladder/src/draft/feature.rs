//! The smallest steps in which the program can grow.

use std::collections::{BTreeSet, HashMap};

use ferry_syntax::c::Kind;

use super::words;
use crate::growth::Growth;
use crate::program::{Joins, NodeId, Program};

/// A branch with this many lines of its own is a landmark, as functions and arms are.
const LONG_BRANCH: usize = 10;

/// Code that this share of the cases runs is the program's core.
const CORE: f64 = 0.7;

/// Comparing features takes the square of their number, so neighbours are joined beyond this.
const MAX_FEATURES: usize = 400;

/// Which cases use which code.
pub(super) struct Usage {
    /// How much each case counts: less, the more of its kind there are.
    pub(super) weights: Vec<f64>,
    /// For each case, the landmarks that it runs: the nodes that a feature is known by.
    pub(super) landmarks: Vec<Vec<NodeId>>,
    /// For each landmark, the cases that run it. Drivers count only where nothing else does.
    pub(super) users: Vec<Vec<usize>>,
}

/// Some landmarks that one case brings together, and the branches that come with them.
pub(super) struct Feature {
    /// The case that brings it. A feature has several only where there are too many features.
    pub(super) witness: Option<usize>,
    pub(super) nodes: Vec<NodeId>,
    pub(super) lines: usize,
    /// The earlier features whose landmarks the witness runs.
    pub(super) needs: BTreeSet<usize>,
}

impl Usage {
    pub(super) fn new(program: &Program) -> Self {
        let families: Vec<&str> = program.cases.iter().map(|it| words::family(&it.name)).collect();
        let mut sizes: HashMap<&str, f64> = HashMap::new();
        families.iter().for_each(|family| *sizes.entry(family).or_default() += 1.0);
        let weights = families.iter().map(|family| sizes[family].sqrt().recip()).collect();

        let is_landmark = |id: NodeId| match (program.piece(id).kind, &program.nodes[id]) {
            (Kind::Branch, node) => node.lines >= LONG_BRANCH,
            (kind, node) => kind != Kind::Function && matches!(node.joins, Joins::Never),
        };
        let is_landmark: Vec<bool> = (0..program.nodes.len()).map(is_landmark).collect();
        let landmarks: Vec<Vec<NodeId>> = (program.cases.iter())
            .map(|case| case.runs.iter().copied().filter(|&node| is_landmark[node]).collect())
            .collect();
        let mut users = vec![Vec::new(); program.nodes.len()];
        for (case, nodes) in landmarks.iter().enumerate() {
            nodes.iter().for_each(|&node| users[node].push(case));
        }
        for users in &mut users {
            if users.iter().any(|&case| !program.cases[case].driver) {
                users.retain(|&case| !program.cases[case].driver);
            }
        }
        Self { weights, landmarks, users }
    }

    pub(super) fn popularity(&self, landmark: NodeId) -> f64 {
        self.users[landmark].iter().map(|&case| self.weights[case]).sum()
    }
}

/// The features in an order in which they can arrive. The first is the lowest level.
pub(super) fn features(program: &Program, usage: &Usage) -> Vec<Feature> {
    let mut landmarks: Vec<(f64, NodeId)> = (0..program.nodes.len())
        .filter(|&node| !usage.users[node].is_empty())
        .map(|node| (usage.popularity(node), node))
        .collect();
    landmarks.sort_by(|a, b| b.0.total_cmp(&a.0));

    let mut growth = super::start(program);
    let mut witnesses = vec![first_case(program, usage, &landmarks)];
    growth.add(witnesses[0].iter().flat_map(|&case| program.cases[case].runs.iter().copied()));
    let mut needs = vec![BTreeSet::new()];
    for (_, landmark) in landmarks {
        if growth.has(landmark) {
            continue;
        }
        let cost = |&&case: &&usize| missing_lines(program, &growth, case);
        let Some(&case) = usage.users[landmark].iter().min_by_key(cost) else { continue };
        needs.push(usage.landmarks[case].iter().filter_map(|&it| growth.arrival(it)).collect());
        witnesses.push(Some(case));
        growth.next_level();
        growth.add(program.cases[case].runs.iter().copied());
    }

    // Grow again with all the cases, to learn which branches come with each feature.
    let groups: Vec<Vec<usize>> = witnesses.iter().map(|it| it.iter().copied().collect()).collect();
    let mut growth = super::start(program);
    for (position, cases) in deal_cases(program, usage, &groups).into_iter().enumerate() {
        if position > 0 {
            growth.next_level();
        }
        growth.add(cases.iter().flat_map(|&case| program.cases[case].runs.iter().copied()));
    }
    let features = witnesses.into_iter().zip(needs).zip(growth.steps());
    let mut features: Vec<Feature> = features
        .map(|((witness, needs), &lines)| Feature { witness, nodes: Vec::new(), lines, needs })
        .collect();
    for node in 0..program.nodes.len() {
        if let Some(feature) = growth.arrival(node).and_then(|at| features.get_mut(at)) {
            feature.nodes.push(node);
        }
    }
    features
}

/// Given each level's witnesses, puts every other case with the last landmark that it runs.
/// Nothing joins the lowest level.
pub(super) fn deal_cases(
    program: &Program,
    usage: &Usage,
    levels: &[Vec<usize>],
) -> Vec<Vec<usize>> {
    let mut arrivals = vec![usize::MAX; program.nodes.len()];
    let mut growth = super::start(program);
    let witnesses =
        levels.iter().enumerate().flat_map(|(at, it)| it.iter().map(move |it| (at, *it)));
    let witnesses: Vec<(usize, usize)> = witnesses.collect();
    for (index, &(_, case)) in witnesses.iter().enumerate() {
        if index > 0 {
            growth.next_level();
        }
        growth.add(program.cases[case].runs.iter().copied());
    }
    for (node, arrival) in arrivals.iter_mut().enumerate() {
        *arrival = growth.arrival(node).unwrap_or(0);
    }
    let last =
        |case: usize| usage.landmarks[case].iter().map(|&it| arrivals[it]).max().unwrap_or(0);
    let mut order: Vec<usize> = (0..program.cases.len()).collect();
    order.sort_by_cached_key(|&case| (last(case), program.cases[case].runs.len()));

    let mut dealt = vec![Vec::new(); levels.len().max(2)];
    dealt[0].clone_from(&levels[0]);
    for case in order {
        dealt[witnesses[last(case)].0.max(1)].push(case);
    }
    dealt
}

/// The smallest case that does real work: it runs the core, succeeds and prints, as far as any does.
fn first_case(program: &Program, usage: &Usage, landmarks: &[(f64, NodeId)]) -> Option<usize> {
    let most = landmarks.first().map_or(0.0, |landmark| landmark.0);
    let mut core = vec![0; program.nodes.len()];
    for &(_, node) in landmarks.iter().take_while(|landmark| landmark.0 >= CORE * most) {
        core[node] = program.nodes[node].lines;
    }
    let core_lines = |case: usize| usage.landmarks[case].iter().map(|&it| core[it]).sum::<usize>();
    let cases = 0..program.cases.len();
    let enough = cases.clone().map(core_lines).max().unwrap_or(0) * 2 / 3;
    let empty = super::start(program);
    cases.min_by_key(|&index| {
        let case = &program.cases[index];
        let flaws = (!case.succeeds, core_lines(index) < enough, case.driver, !case.prints);
        (flaws, missing_lines(program, &empty, index))
    })
}

fn missing_lines(program: &Program, growth: &Growth, case: usize) -> usize {
    let missing = program.cases[case].runs.iter().filter(|&&node| !growth.has(node));
    missing.map(|&node| program.nodes[node].lines).sum()
}
