//! The largest things that a level adds, each by a name that the project itself uses.
//!
//! A thing is a new function with the new functions below it, or a new branch of an old one. It is
//! called after the folder of the cases that use it, where cases are filed by feature; else after
//! its file, if the level brings most of that; else after the function, or after the flag or the
//! constant that leads into the branch. Helpers count for little.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::added::Added;
use super::words::{self, Vocabulary};
use crate::file::file_name;
use crate::growth::Growth;
use crate::program::{Function, NodeId, Program};
use crate::survey;

/// The name of what only failing cases run.
const ERRORS: &str = "errors";

/// A function that this many others call is a helper.
const HELPER_CALLERS: usize = 4;

/// A function of at most this many lines that calls no other is too small to name a level.
const UTILITY_LINES: usize = 25;

/// A flag or a constant with a shorter name says nothing by itself.
const MIN_GUARD: usize = 4;

pub(super) struct Things<'a> {
    program: &'a Program,
    growth: &'a Growth<'a>,
    vocabulary: Vocabulary,
    /// The folders that hold a feature's cases.
    folders: BTreeSet<&'a str>,
    /// For the code of each function, the code of the others that call it.
    callers: BTreeMap<NodeId, BTreeSet<NodeId>>,
    /// How many pieces mention each global, constant and member of the project.
    mentions: BTreeMap<&'a str, usize>,
}

impl<'a> Things<'a> {
    pub(super) fn new(program: &'a Program, growth: &'a Growth) -> Self {
        let folders = words::feature_folders(program);
        let vocabulary = Vocabulary::new(program.functions.iter().map(|it| it.name.as_str()));
        let mut callers: BTreeMap<NodeId, BTreeSet<NodeId>> = BTreeMap::new();
        for caller in &program.functions {
            let needs = program.subtree(caller.code).flat_map(|it| &program.nodes[it].needs);
            let callees = needs.filter_map(|&it| program.function_of(it));
            for callee in callees.filter(|callee| callee.code != caller.code) {
                callers.entry(callee.code).or_default().insert(caller.code);
            }
        }
        Self { program, growth, vocabulary, folders, callers, mentions: mentions(program) }
    }

    /// Whether the folders of the cases say what those are about.
    pub(super) fn are_filed(&self) -> bool {
        !self.folders.is_empty()
    }

    /// The names of what a level adds, each with the lines that it counts for.
    pub(super) fn labels(
        &self,
        level: usize,
        cases: &[usize],
        added: &Added,
    ) -> BTreeMap<String, usize> {
        let mut labels = BTreeMap::new();
        for (node, (function, lines)) in self.things(level) {
            let name = self.vocabulary.phrase(&function.name);
            let (label, lines) = match self.folder_of(node, cases) {
                Some(folder) => (self.vocabulary.phrase(file_name(folder)), lines * 2),
                None if self.is_for_errors(node) => (ERRORS.to_owned(), lines / 2),
                None if let Some(stem) = added.new_file(self.program, node) => {
                    (self.vocabulary.phrase(stem), lines)
                }
                None if self.is_utility(function) || self.is_helper(function) => (name, lines / 4),
                None if node == function.code => (name, lines),
                None if let Some(guard) = self.guard(node, function) => {
                    (self.vocabulary.phrase(guard), lines * 2 / 3)
                }
                None if function.name == "main" => continue,
                // That an old function has a new branch says little.
                None => (name, lines / 2),
            };
            *labels.entry(label).or_default() += lines;
        }
        labels.retain(|label, lines| !label.trim().is_empty() && *lines > 0);
        labels
    }

    /// The rarest of the project's names in the labels or the condition that lead into a branch,
    /// if the branch is a small part of its function.
    fn guard(&self, node: NodeId, function: &Function) -> Option<&'a str> {
        let program = self.program;
        if program.lines_below(node) * 3 > program.lines_below(function.code) {
            return None;
        }
        let piece = program.piece(node);
        let text = &program.file(node).text;
        let before = text[..piece.code.start].trim_ascii_end();
        let condition = before.rsplit(|&byte| byte == b'\n').next().unwrap_or(before);
        let label = piece.labels.first().map(|label| &text[label.clone()]);
        let names = survey::words(label.or(before.ends_with(b")").then_some(condition))?);
        let known = names.filter_map(|name| self.mentions.get_key_value(name));
        let known = known.filter(|(name, _)| name.len() >= MIN_GUARD);
        known.min_by_key(|(name, count)| (**count, Reverse(name.len()))).map(|(name, _)| *name)
    }

    fn is_helper(&self, function: &Function) -> bool {
        self.callers.get(&function.code).is_some_and(|callers| callers.len() >= HELPER_CALLERS)
    }

    fn is_utility(&self, function: &Function) -> bool {
        self.callers.contains_key(&function.code)
            && self.program.lines_below(function.code) <= UTILITY_LINES
            && !self.callers.values().any(|callers| callers.contains(&function.code))
    }

    /// Whether nearly all cases that run `node` fail, in a suite where most succeed.
    fn is_for_errors(&self, node: NodeId) -> bool {
        let cases = &self.program.cases;
        let users =
            cases.iter().filter(|case| !case.driver && case.runs.binary_search(&node).is_ok());
        let (sound, failing): (Vec<_>, Vec<_>) = users.partition(|case| case.succeeds);
        failing.len() > sound.len() * 4
            && cases.iter().filter(|case| case.succeeds).count() * 3 >= cases.len() * 2
    }

    /// The new functions that are not mere helpers, and the new branches of old functions.
    fn things(&self, level: usize) -> BTreeMap<NodeId, (&'a Function, usize)> {
        let program = self.program;
        let is_new = |node: NodeId| self.growth.arrival(node) == Some(level);
        let present = (0..program.nodes.len())
            .filter(|&it| self.growth.arrival(it).is_some_and(|at| at <= level));

        // A helper is called only by new functions.
        let mut callers: BTreeMap<NodeId, Option<&Function>> = BTreeMap::new();
        for node in present.clone().filter(|&node| program.piece(node).kind.runs()) {
            let caller = program.function_of(node).filter(|caller| is_new(caller.code));
            let callees =
                program.nodes[node].needs.iter().filter_map(|&it| program.function_of(it));
            for callee in
                callees.filter(|callee| !program.subtree(callee.definition).contains(&node))
            {
                let known = callers.entry(callee.code).or_insert(caller);
                *known = caller.and(*known);
            }
        }
        let mut things = BTreeMap::new();
        for node in present.filter(|&node| is_new(node)) {
            let Some(mut function) = program.function_of(node) else { continue };
            let mut thing = node;
            if is_new(function.code) {
                let mut seen = BTreeSet::from([function.code]);
                while let Some(&Some(caller)) = callers.get(&function.code)
                    && !self.is_helper(function)
                    && seen.insert(caller.code)
                {
                    function = caller;
                }
                thing = function.code;
            } else {
                while let Some(parent) = program.nodes[thing].parent.filter(|&it| is_new(it)) {
                    thing = parent;
                }
            }
            things.entry(thing).or_insert((function, 0)).1 += program.nodes[node].lines;
        }
        things
    }

    /// The folder with most of the `cases` that run `node`, if it has a third of them.
    fn folder_of(&self, node: NodeId, cases: &[usize]) -> Option<&'a str> {
        let users = cases.iter().map(|&case| &self.program.cases[case]);
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for case in users.filter(|case| case.runs.binary_search(&node).is_ok()) {
            *counts.entry(words::folder(&case.name)).or_default() += 1;
        }
        let (folder, count) = counts.iter().max_by_key(|(_, count)| **count)?;
        (self.folders.contains(folder) && count * 3 >= counts.values().sum()).then_some(*folder)
    }
}

fn mentions(program: &Program) -> BTreeMap<&str, usize> {
    let pieces = || (0..program.nodes.len()).map(|node| program.piece(node));
    let is_global = |node: &NodeId| program.function_of(*node).is_none();
    let globals = (0..program.nodes.len()).filter(is_global).map(|node| program.piece(node));
    let declared = globals.flat_map(|piece| &piece.declares);
    let mut counts: BTreeMap<&str, usize> =
        declared.map(|name| (name.trim_start_matches('.'), 0)).collect();
    for function in &program.functions {
        counts.remove(function.name.as_str());
    }
    for name in pieces().flat_map(|piece| &piece.mentions) {
        if let Some(count) = counts.get_mut(name.trim_start_matches('.')) {
            *count += 1;
        }
    }
    counts
}
