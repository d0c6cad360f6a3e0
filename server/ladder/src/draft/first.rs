//! Choosing the case that the lowest level is made of.

use super::atom::weights;
use crate::program::Program;

/// Code that this share of the cases runs is the program's core.
const CORE: f64 = 0.8;

/// The smallest case that succeeds, prints, and does real work, as far as any does.
///
/// Real work runs most of the core. Without that, `--version` would make the lowest level and
/// leave the whole core for one step.
pub(super) fn first_case(program: &Program) -> Option<usize> {
    let weights = weights(program);
    let mut popularity = vec![0.0; program.nodes.len()];
    for (case, weight) in program.cases.iter().zip(&weights) {
        case.runs.iter().for_each(|&node| popularity[node] += weight);
    }
    let lines = |case: usize, least: f64| -> usize {
        let nodes = program.cases[case].runs.iter().filter(|&&node| popularity[node] >= least);
        nodes.map(|&node| program.nodes[node].lines).sum()
    };
    let (cases, core) = (0..program.cases.len(), CORE * weights.iter().sum::<f64>());
    let enough = cases.clone().map(|case| lines(case, core)).max()? * 2 / 3;
    cases.min_by_key(|&index| {
        let case = &program.cases[index];
        (!case.succeeds, lines(index, core) < enough, case.driver, !case.prints, lines(index, 0.0))
    })
}
