//! Choosing the cases that the lowest levels are made of.

use super::atom::weights;
use crate::program::Program;

/// Code that this share of the cases runs is the program's core.
const CORE: f64 = 0.8;

/// The smallest case that succeeds and prints, as far as any does, and then the smallest such case
/// that does real work: that runs most of the core. They differ where the first is `--version`.
pub(super) fn first_cases(program: &Program) -> Vec<usize> {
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
    let most = cases.clone().map(|case| lines(case, core)).max().unwrap_or(0);
    let smallest = |enough: usize| {
        cases.clone().min_by_key(|&index| {
            let (case, is_idle) = (&program.cases[index], lines(index, core) < enough);
            (!case.succeeds, is_idle, case.driver, !case.prints, lines(index, 0.0))
        })
    };
    let mut firsts: Vec<usize> = [0, most * 2 / 3].into_iter().filter_map(smallest).collect();
    firsts.dedup();
    firsts
}
