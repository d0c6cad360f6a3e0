//! Drafting a plan whose levels read as features.
//!
//! The smallest real use of the program is the lowest level (`first`). The rest of the code falls
//! into atoms that cases can tell apart (`atom`), which are gathered with their likes (`likeness`,
//! `merge`) into features. Those are put in `order`, and each case joins the last that it needs.

mod added;
mod atom;
mod first;
mod likeness;
mod merge;
mod name;
mod order;
mod spelling;
mod steps;
mod thing;
mod topic;
mod words;

use ferry_model::LevelId;
use ferry_model::plan::{Cuts, Plan, PlannedLevel};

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
    /// For a program whose core has `core` lines.
    fn new(program: &Program, core: usize) -> Self {
        let (all, rest) = (program.lines(), program.lines() - core);
        let most = (all * 105 / 1000).max(160);
        Self { least: (rest * 23 / 1000).max(40), usual: (rest / 10).clamp(130, most), most }
    }
}

/// Drafts a plan.
pub fn plan(survey: &Survey) -> Plan {
    let program = Program::new(survey, Cuts::Fine);
    draft(&program, first::first_cases(&program))
}

/// Drafts a plan whose lowest level is made of the case named `lowest`.
pub fn plan_on(survey: &Survey, lowest: &str) -> Plan {
    let program = Program::new(survey, Cuts::Fine);
    draft(&program, program.cases.iter().position(|it| it.name == lowest).into_iter().collect())
}

fn draft(program: &Program, firsts: Vec<usize>) -> Plan {
    let (groups, sizes) = groups(program, firsts);
    let growth = steps::tested(program, &groups, sizes);
    // A case that adds nothing to a lower level belongs there.
    let mut cases = vec![Vec::new(); growth.steps().len()];
    for (index, case) in program.cases.iter().enumerate().filter(|(_, case)| !case.is_untraced) {
        let position = case.runs.iter().filter_map(|&node| growth.arrival(node)).max();
        cases[position.unwrap_or(0)].push(index);
    }

    let names = name::names(program, &growth, &cases);
    let tested = names.into_iter().zip(cases).map(|(name, cases)| {
        let cases = cases.into_iter().map(|case| program.cases[case].name.clone());
        (name, cases.collect(), Vec::new())
    });
    let untested = steps::untested(program, growth, sizes).into_iter().map(|functions| {
        let code = functions.iter().map(|function| program.code_name(function));
        (name::untested(program, &functions), Vec::new(), code.collect())
    });
    let levels = (0..).zip(tested.chain(untested)).map(|(number, (name, cases, code))| {
        PlannedLevel { id: LevelId::new(number), name, cases, code }
    });
    let mut levels: Vec<PlannedLevel> = levels.collect();
    if let Some(top) = levels.last_mut() {
        let untraced = program.cases.iter().filter(|case| case.is_untraced);
        top.cases.extend(untraced.map(|case| case.name.clone()));
    }
    Plan { cuts: program.cuts, levels }
}

/// The cases of each level to be, in order and simplest first, and the sizes that suit them.
fn groups(program: &Program, firsts: Vec<usize>) -> (Vec<Vec<usize>>, Sizes) {
    let mut core = steps::start(program);
    let added = firsts.iter().map(|&case| core.add(program.cases[case].runs.iter().copied()));
    let added: Vec<usize> = added.collect();
    let sizes = Sizes::new(program, core.steps()[0]);
    let mut groups = match added[..] {
        [_, second] if (sizes.least..=sizes.most).contains(&second) => {
            firsts.iter().map(|&case| vec![case]).collect()
        }
        _ => vec![firsts],
    };

    let usage = Usage::new(program, &core);
    let features = merge::merge(&usage.atoms, likeness::matrix(program, &usage), sizes);
    let (turns, lowest) = (order::turns(&usage, &features), groups.len());
    groups.resize(lowest + features.len().max(1), Vec::new());
    for (case, atoms) in usage.of_case.iter().enumerate() {
        groups[lowest + atoms.iter().map(|&atom| turns[atom]).max().unwrap_or(0)].push(case);
    }
    for group in &mut groups[lowest..] {
        group.sort_by_key(|&case| program.cases[case].runs.len());
    }
    (groups, sizes)
}
