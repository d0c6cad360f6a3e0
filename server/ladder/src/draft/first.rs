//! Choosing the cases that the lowest levels are made of.

use super::atom::weights;
use super::steps;
use crate::program::Program;

/// Code that this share of the cases runs is the program's core.
const CORE: f64 = 0.8;

/// So many of the cases that run least are measured with all that their code needs.
const SHORTLIST: usize = 20;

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
    let cases = (0..program.cases.len()).filter(|&case| !program.cases[case].is_untraced);
    let core = CORE * cases.clone().map(|case| weights[case]).sum::<f64>();
    let most = cases.clone().map(|case| lines(case, core)).max().unwrap_or(0);
    let smallest = |enough: usize| {
        let flaws = |index: usize| {
            let (case, is_idle) = (&program.cases[index], lines(index, core) < enough);
            (!case.succeeds, is_idle, case.driver, !case.prints)
        };
        let mut cases: Vec<usize> = cases.clone().collect();
        cases.sort_by_cached_key(|&case| (flaws(case), lines(case, 0.0)));
        cases.into_iter().take(SHORTLIST).min_by_key(|&case| (flaws(case), size(program, case)))
    };
    let mut firsts: Vec<usize> = [0, most * 2 / 3].into_iter().filter_map(smallest).collect();
    firsts.dedup();
    firsts
}

/// The lines of a lowest level that is made of this case.
fn size(program: &Program, case: usize) -> usize {
    let mut growth = steps::start(program);
    growth.add(program.cases[case].runs.iter().copied());
    growth.ask(&program.cases[case].asks);
    growth.steps()[0]
}
