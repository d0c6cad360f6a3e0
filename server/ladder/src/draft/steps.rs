//! Making the steps even: none too large to translate, none too small to be worth a level.

use std::collections::HashSet;

use super::{MAX_TESTED_LEVELS, Sizes};
use crate::growth::Growth;
use crate::program::{Function, Program};

/// A growth in which the functions that no case runs wait for their own levels.
pub(super) fn start(program: &Program) -> Growth<'_> {
    let unrun = program.functions.iter().filter(|function| !function.is_run);
    Growth::new(program, unrun.map(|function| function.code).collect::<HashSet<_>>())
}

/// Things that arrive together, each with the lines that it adds.
struct Step<T>(Vec<(T, usize)>);

impl<T> Step<T> {
    fn lines(&self) -> usize {
        self.0.iter().map(|(_, lines)| lines).sum()
    }

    /// As few steps as keep within `most` lines, and about equal.
    fn split(self, most: usize) -> Vec<Self> {
        let share = self.lines().div_ceil(self.lines().div_ceil(most).max(1));
        let (mut steps, mut filled) = (Vec::new(), 0);
        for (thing, lines) in self.0 {
            if steps.is_empty()
                || (filled > 0 && lines > 0 && (filled >= share || filled + lines > most))
            {
                steps.push(Self(Vec::new()));
                filled = 0;
            }
            filled += lines;
            if let Some(step) = steps.last_mut() {
                step.0.push((thing, lines));
            }
        }
        steps
    }
}

/// Grows the lowest level from the first group of cases, and about a level from each other one.
pub(super) fn tested<'a>(program: &'a Program, groups: &[Vec<usize>], sizes: Sizes) -> Growth<'a> {
    let runs = |case: usize| program.cases[case].runs.iter().copied();
    let mut ahead = start(program);
    let mut measure =
        |group: &Vec<usize>| Step(group.iter().map(|&it| (it, ahead.add(runs(it)))).collect());
    let lowest = groups.first().map(&mut measure);
    let mut steps: Vec<_> =
        groups.iter().skip(1).flat_map(|it| measure(it).split(sizes.most)).collect();
    while let Some(first) = smallest_pair(&steps, sizes) {
        let second = steps.remove(first + 1);
        steps[first].0.extend(second.0);
    }

    let mut growth = start(program);
    growth.add(lowest.iter().flat_map(|step| &step.0).flat_map(|&(case, _)| runs(case)));
    for step in steps {
        let nodes: Vec<_> =
            step.0.iter().flat_map(|&(case, _)| runs(case)).filter(|&it| !growth.has(it)).collect();
        if !nodes.is_empty() {
            growth.next_level();
            growth.add(nodes);
        }
    }
    growth
}

/// The first of two neighbours that had better be one step.
fn smallest_pair(steps: &[Step<usize>], sizes: Sizes) -> Option<usize> {
    let lines: Vec<usize> = steps.iter().map(Step::lines).collect();
    let is_crowded = steps.len() >= MAX_TESTED_LEVELS;
    let pairs = lines.windows(2).map(|pair| (pair[0].min(pair[1]), pair[0] + pair[1])).enumerate();
    let is_due = |smaller: usize| is_crowded || smaller < sizes.least * 2 / 3;
    let due =
        pairs.filter(|&(_, (smaller, sum))| is_due(smaller) && (sum <= sizes.most || smaller == 0));
    due.min_by_key(|(_, (_, sum))| *sum).map(|(first, _)| first)
}

/// The functions that no case runs, in levels of their own. What is never used or never compiled
/// needs no translating, so it gets no level and comes with whichever is the top one.
pub(super) fn untested<'a>(
    program: &'a Program,
    mut growth: Growth,
    sizes: Sizes,
) -> Vec<Vec<&'a Function>> {
    let unrun = program.functions.iter().filter(|it| !it.is_run && !growth.has(it.code));
    let unrun: Vec<&Function> = unrun.collect();
    let added = unrun.into_iter().map(|it| (it, growth.add(program.subtree(it.code))));
    let all = Step(added.collect());
    let functions = |step: Step<_>| step.0.into_iter().map(|(function, _)| function).collect();
    all.split(sizes.most).into_iter().map(functions).collect()
}
