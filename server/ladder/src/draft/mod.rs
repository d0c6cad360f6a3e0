//! Drafting a plan whose levels read as features.
//!
//! The smallest real use of the program is the lowest level (`first`). The rest of the code falls
//! into atoms that cases can tell apart (`atom`), which are gathered with their likes (`likeness`,
//! `merge`) into features. Those are put in `order`, and each case joins the last that it needs.

mod atom;
mod first;
mod likeness;
mod merge;
mod name;
mod order;
mod steps;
mod words;


use ferry_model::LevelId;
use ferry_model::plan::{Plan, PlannedLevel};

use self::atom::Usage;
use crate::program::Program;
use crate::survey::Survey;

/// The most levels with cases that a draft has.
const MAX_TESTED_LEVELS: usize = 22;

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
    let sizes = Sizes::of(&program);
    let groups = groups(&program, sizes);
    let growth = steps::tested(&program, &groups, sizes);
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
    let untested = steps::untested(&program, growth, sizes).into_iter().map(|functions| {
        let code = functions.iter().map(|function| program.code_name(function));
        (name::untested(&program, &functions), Vec::new(), code.collect())
    });
    let levels = (0..).zip(tested.chain(untested)).map(|(number, (name, cases, code))| {
        PlannedLevel { id: LevelId::new(number), name, cases, code }
    });
    Plan { levels: levels.collect() }
}

/// The cases of each feature in order, simplest first, after the lowest level's one case.
fn groups(program: &Program, sizes: Sizes) -> Vec<Vec<usize>> {
    let first = first::first_case(program);
    let mut base = steps::start(program);
    base.add(first.iter().flat_map(|&case| program.cases[case].runs.iter().copied()));
    let usage = Usage::new(program, &base);
    let features = merge::merge(&usage.atoms, likeness::matrix(program, &usage), sizes);
    if knob("D", 0.0) > 0.0 { for f in &features { let mut m = std::collections::BTreeMap::new(); let mut t = 0; for &a in f { t += usage.atoms[a].lines; for &n in &usage.atoms[a].nodes { *m.entry(program.function_of(n).map_or("-", |f| &f.name)).or_insert(0) += program.nodes[n].lines; } } let mut m: Vec<_> = m.into_iter().collect(); m.sort_by_key(|x| std::cmp::Reverse(x.1)); println!("  {t} {}", m.iter().take(14).map(|(a, b)| format!("{a}:{b}")).collect::<Vec<_>>().join(" ")); } }
let turns = order::turns(&usage, features);

    let mut groups = vec![Vec::new(); 2 + turns.iter().max().unwrap_or(&0)];
    groups[0].extend(first);
    for (case, atoms) in usage.of_case.iter().enumerate() {
        groups[1 + atoms.iter().map(|&atom| turns[atom]).max().unwrap_or(0)].push(case);
    }
    for group in &mut groups {
        group.sort_by_key(|&case| program.cases[case].runs.len());
    }
    groups
}

fn knob(name: &str, default: f64) -> f64 { std::env::var(name).map_or(default, |it| it.parse().unwrap_or(default)) }
