//! Naming a level after its cases and its code.

use std::collections::BTreeMap;

use ferry_model::text;

use crate::growth::Growth;
use crate::program::{Function, Program};

/// A name for each level of `growth`, given the cases that it adds.
pub(super) fn names(program: &Program, growth: &Growth, cases: &[Vec<usize>]) -> Vec<String> {
    let mut added: Vec<BTreeMap<&str, usize>> = vec![BTreeMap::new(); cases.len()];
    for (id, node) in program.nodes.iter().enumerate() {
        if let (Some(level), Some(function)) = (growth.arrival(id), program.function_of(id)) {
            *added[level].entry(&function.name).or_default() += node.lines;
        }
    }
    let name = |added: BTreeMap<&str, usize>| {
        let mut added: Vec<_> = added.into_iter().collect();
        added.sort_by_key(|(_, lines)| std::cmp::Reverse(*lines));
        text::list(added.iter().map(|(name, lines)| format!("{name}:{lines}")), 14)
    };
    added.into_iter().map(name).collect()
}

/// The name of a level with functions that no case runs, or with none.
pub(super) fn untested(_: &Program, functions: &[&Function]) -> String {
    format!("untested: {}", text::list(functions.iter().map(|function| &function.name), 3))
}
