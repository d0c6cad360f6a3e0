//! Choosing the cases that a plan file has to mention.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};

use crate::Ladder;
use crate::program::Case;

/// The most cases for which a plan file mentions every one.
pub const MAX_LISTED_CASES: usize = 1000;

impl Ladder {
    /// The text of a plan file that gives this ladder. For a large suite it leaves out the cases
    /// that find their level by themselves.
    pub fn plan_text(&self) -> String {
        if self.program.cases.len() <= MAX_LISTED_CASES {
            return self.plan().render();
        }
        self.plan().render_only(&self.needed_cases())
    }

    /// Few cases that bring all of each level's code, and those that would get another level.
    pub(crate) fn needed_cases(&self) -> BTreeSet<&str> {
        let arrivals = self.arrivals_before_asks();
        let mut is_brought = vec![false; self.program.nodes.len()];
        let mut needed = BTreeSet::new();
        for (position, level) in self.plan().levels.iter().enumerate() {
            let (mut needed_here, mut others): (Vec<&Case>, Vec<&Case>) = (level.cases.iter())
                .filter_map(|name| self.program.find_case(name))
                .partition(|case| self.lowest_position(case, &arrivals) != position);
            for case in &needed_here {
                case.runs.iter().for_each(|&node| is_brought[node] = true);
            }
            others.sort_by_key(|case| case.runs.len());
            needed_here.extend(cover(&others, &mut is_brought));
            needed.extend(needed_here.into_iter().map(|case| case.name.as_str()));
        }
        needed
    }
}

/// Takes the case that brings most new nodes, and the earlier of two, until none brings any.
fn cover<'a>(cases: &[&'a Case], is_brought: &mut [bool]) -> Vec<&'a Case> {
    // What a case brings only shrinks, so an old figure is a bound on the present one.
    let mut bounds: BinaryHeap<_> =
        cases.iter().enumerate().map(|(index, case)| (case.runs.len(), Reverse(index))).collect();
    let mut taken = Vec::new();
    while let Some((bound, Reverse(index))) = bounds.pop() {
        let case = cases[index];
        match case.runs.iter().filter(|&&node| !is_brought[node]).count() {
            0 => {}
            new if new < bound => bounds.push((new, Reverse(index))),
            _ => {
                case.runs.iter().for_each(|&node| is_brought[node] = true);
                taken.push(case);
            }
        }
    }
    taken
}
