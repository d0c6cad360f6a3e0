//! Growing the program from nothing, one level at a time.

use std::collections::HashSet;

use crate::program::{Joins, NodeId, Program};

pub(crate) struct Growth<'a> {
    program: &'a Program,
    /// Nodes that a plan places itself, so that they do not just come along with their parents.
    held: HashSet<NodeId>,
    /// Rows that cases have asked for, and that come as soon as their table does.
    asked: HashSet<NodeId>,
    /// For each node, the position of the level that it arrived with.
    arrivals: Vec<Option<usize>>,
    /// The non-blank lines that each level so far added. The last is the one being grown.
    steps: Vec<usize>,
}

impl<'a> Growth<'a> {
    /// Starts on the lowest level.
    pub(crate) fn new(program: &'a Program, held: HashSet<NodeId>) -> Self {
        let arrivals = vec![None; program.nodes.len()];
        let mut growth = Self { program, held, asked: HashSet::new(), arrivals, steps: vec![0] };
        growth.add(program.roots.iter().copied());
        growth
    }

    pub(crate) fn next_level(&mut self) {
        self.steps.push(0);
    }

    /// Adds nodes to the current level, with all that they need and all that comes along.
    /// Returns how many lines that was.
    pub(crate) fn add(&mut self, nodes: impl IntoIterator<Item = NodeId>) -> usize {
        let level = self.steps.len() - 1;
        let before = self.steps[level];
        let mut pending: Vec<NodeId> = nodes.into_iter().filter(|&it| !self.has(it)).collect();
        while let Some(id) = pending.pop() {
            if self.has(id) {
                continue;
            }
            let node = &self.program.nodes[id];
            self.arrivals[id] = Some(level);
            self.steps[level] += node.lines;
            pending.extend(node.parent.iter().chain(&node.needs));
            pending.extend(node.followers.iter().filter(|&&follower| self.joins(follower)));
        }
        self.steps[level] - before
    }

    /// Adds those of the `rows` whose table is there, and the others when it comes.
    pub(crate) fn ask(&mut self, rows: &[NodeId]) {
        self.asked.extend(rows);
        self.add(rows.iter().copied().filter(|&row| self.joins(row)).collect::<Vec<_>>());
    }

    pub(crate) fn has(&self, node: NodeId) -> bool {
        self.arrivals[node].is_some()
    }

    pub(crate) fn arrival(&self, node: NodeId) -> Option<usize> {
        self.arrivals[node]
    }

    pub(crate) fn steps(&self) -> &[usize] {
        &self.steps
    }

    /// Each node's level, with whatever is left given to the current one.
    pub(crate) fn finish(self) -> Vec<usize> {
        let top = self.steps.len() - 1;
        self.arrivals.into_iter().map(|arrival| arrival.unwrap_or(top)).collect()
    }

    fn joins(&self, id: NodeId) -> bool {
        let node = &self.program.nodes[id];
        let is_due = match &node.joins {
            Joins::Never => false,
            _ if self.asked.contains(&id) => true,
            Joins::AfterAll(awaited) => awaited.iter().all(|&it| self.has(it)),
            Joins::AfterAny(awaited) => awaited.iter().any(|&it| self.has(it)),
        };
        is_due && node.parent.is_some_and(|parent| self.has(parent)) && !self.held.contains(&id)
    }
}
