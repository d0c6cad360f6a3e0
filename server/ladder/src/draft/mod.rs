//! Drafting a plan whose levels read as features.
//!
//! The smallest real use of the program is the lowest level. The rest of the code is taken in
//! order of how many cases use it, which gives many small features (`feature`). Those are merged
//! with their likes (`likeness`) until each is worth a level (`merge`), and then named (`name`).

mod feature;
mod likeness;
mod merge;
mod name;
mod words;

use std::collections::HashSet;

use ferry_model::LevelId;
use ferry_model::plan::{Plan, PlannedLevel};

use self::feature::Usage;
use crate::growth::Growth;
use crate::program::{Function, Program};
use crate::survey::Survey;

/// The most levels that merging leaves, between the lowest and the untested ones.
const MAX_FEATURE_LEVELS: usize = 21;

/// The sizes of a step, in non-blank lines.
#[derive(Clone, Copy)]
struct Sizes {
    /// Anything less is merged.
    least: usize,
    /// Merging stays below this where it can.
    usual: usize,
    /// Anything more is split.
    most: usize,
}

impl Sizes {
    fn of(program: &Program) -> Self {
        let share = |permille: usize, floor: usize| (program.lines() * permille / 1000).max(floor);
        Self { least: share(17, 40), usual: share(75, 130), most: share(105, 160) }
    }
}

/// Drafts a plan.
pub fn plan(survey: &Survey) -> Plan {
    let program = Program::new(survey);
    let (usage, sizes) = (Usage::new(&program), Sizes::of(&program));
    let features = feature::features(&program, &usage);
    let likeness = likeness::matrix(&program, &usage, &features);
    let clusters = merge::merge(&features, likeness, sizes);

    let witnesses =
        clusters.iter().map(|it| it.iter().flat_map(|&it| features[it].witness).collect());
    let groups = feature::deal_cases(&program, &usage, &witnesses.collect::<Vec<_>>());
    let mut growth = grow(&program, &groups, sizes);
    let mut cases = vec![Vec::new(); growth.steps().len()];
    for (index, case) in program.cases.iter().enumerate() {
        let position = case.runs.iter().filter_map(|&node| growth.arrival(node)).max();
        cases[position.unwrap_or(0)].push(index);
    }

    let names = name::names(&program, &growth, &cases);
    let tested = names.into_iter().zip(cases).map(|(name, cases)| {
        let cases = cases.into_iter().map(|case| program.cases[case].name.clone());
        (name, cases.collect(), Vec::new())
    });
    let untested = untested(&program, &mut growth, sizes).into_iter().map(|functions| {
        let code = functions.iter().map(|function| program.code_name(function));
        (name::untested(&program, &functions), Vec::new(), code.collect())
    });
    let levels = (0..).zip(tested.chain(untested)).map(|(number, (name, cases, code))| {
        PlannedLevel { id: LevelId::new(number), name, cases, code }
    });
    Plan { levels: levels.collect() }
}

/// A growth in which the functions that no case runs wait for their own levels.
fn start(program: &Program) -> Growth<'_> {
    let unrun = program.functions.iter().filter(|function| !function.is_run);
    Growth::new(program, unrun.map(|function| function.code).collect::<HashSet<_>>())
}

/// Grows a level for each group of cases that adds code, and several for one that adds too much.
fn grow<'a>(program: &'a Program, groups: &[Vec<usize>], sizes: Sizes) -> Growth<'a> {
    let runs = |&case: &usize| program.cases[case].runs.iter().copied();
    let (mut ahead, mut growth) = (start(program), start(program));
    for (position, group) in groups.iter().enumerate() {
        // What each case adds, so as to split the group evenly.
        let added: Vec<usize> = group.iter().map(|case| ahead.add(runs(case))).collect();
        let total: usize = added.iter().sum();
        let share = total.div_ceil(total.div_ceil(sizes.most).max(1));
        let mut step = usize::MAX;
        for (case, added) in group.iter().zip(added) {
            let is_full = step >= share || step + added > sizes.most;
            if position > 0 && is_full && runs(case).any(|node| !growth.has(node)) {
                growth.next_level();
                step = 0;
            }
            step = step.saturating_add(growth.add(runs(case)));
        }
    }
    growth
}

/// The functions that no case runs, in levels of their own.
fn untested<'a>(program: &'a Program, growth: &mut Growth, sizes: Sizes) -> Vec<Vec<&'a Function>> {
    let unrun = program.functions.iter().filter(|it| !it.is_run && !growth.has(it.code));
    let unrun: Vec<&Function> = unrun.collect();
    let added: Vec<usize> = unrun.iter().map(|it| growth.add(program.subtree(it.code))).collect();
    // The top level also gets whatever nothing uses.
    let unused = program.lines() - growth.steps().iter().sum::<usize>();
    let total = unused + added.iter().sum::<usize>();
    let share = total.div_ceil(total.div_ceil(sizes.usual).max(1));
    let (mut levels, mut step): (Vec<Vec<&Function>>, usize) = (Vec::new(), usize::MAX);
    for (function, added) in unrun.into_iter().zip(added) {
        match levels.last_mut() {
            Some(level) if step < share && step + added <= sizes.most => {
                level.push(function);
                step += added;
            }
            _ => {
                levels.push(vec![function]);
                step = added;
            }
        }
    }
    let is_crowded = step.saturating_add(unused) > sizes.most;
    if is_crowded && unused >= sizes.least {
        levels.push(Vec::new());
    }
    levels
}
