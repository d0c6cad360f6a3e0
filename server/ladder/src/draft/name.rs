//! Naming a level after the largest things that it adds.
//!
//! A thing is a new function with the new functions below it. It is called after the folder of the
//! cases that use it, where cases are filed by feature; else by its comment; else by its name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_model::text;

use super::words::{self, Vocabulary};
use crate::file::file_name;
use crate::growth::Growth;
use crate::program::{Function, NodeId, Program};

/// A name lists at most this many things, and takes no more once it is this long.
const MAX_THINGS: usize = 4;
const LONG_ENOUGH: usize = 40;

/// A name for each level of `growth`, given the cases that each adds.
pub(super) fn names(program: &Program, growth: &Growth, cases: &[Vec<usize>]) -> Vec<String> {
    let namer = Namer::new(program, growth);
    let mut taken = BTreeSet::new();
    let higher = cases.iter().enumerate().skip(1).map(|(level, cases)| {
        let mut labels: Vec<(String, usize)> = namer.labels(level, cases).into_iter().collect();
        for (label, lines) in labels.iter_mut().filter(|(label, _)| taken.contains(label)) {
            (*label, *lines) = (format!("more {label}"), *lines / 2);
        }
        labels.sort_by_key(|(_, lines)| Reverse(*lines));
        let least = labels.first().map_or(0, |(_, lines)| lines / 6);
        let mut name: Vec<String> = Vec::new();
        for (label, lines) in labels.into_iter().take(MAX_THINGS) {
            if lines >= least && name.concat().len() < LONG_ENOUGH {
                taken.insert(label.clone());
                name.push(label);
            }
        }
        let first_case = || cases.first().map(|&case| file_name(&program.cases[case].name));
        if name.is_empty() {
            first_case().unwrap_or("more").replace(is_separator, " ")
        } else {
            name.join(", ")
        }
    });
    std::iter::once("core".to_owned()).chain(higher).collect()
}

/// The name of a level whose `functions` no case runs.
pub(super) fn untested(program: &Program, functions: &[&Function]) -> String {
    let lines =
        |it: &Function| program.subtree(it.code).map(|it| program.nodes[it].lines).sum::<usize>();
    let mut functions = functions.to_vec();
    functions.sort_by_cached_key(|function| Reverse(lines(function)));
    match text::list(functions.iter().map(|function| &function.name), 2) {
        names if names.is_empty() => "untested: unused and uncompiled code".to_owned(),
        names => format!("untested: {names}"),
    }
}

fn is_separator(letter: char) -> bool {
    letter == '_' || letter.is_control()
}

struct Namer<'a> {
    program: &'a Program,
    growth: &'a Growth<'a>,
    vocabulary: Vocabulary,
    /// The folders that hold a feature's cases.
    folders: BTreeSet<&'a str>,
}

impl<'a> Namer<'a> {
    fn new(program: &'a Program, growth: &'a Growth) -> Self {
        let folders = words::feature_folders(program);
        let vocabulary = Vocabulary::new(program.functions.iter().map(|it| it.name.as_str()));
        Self { program, growth, vocabulary, folders }
    }

    /// What a level adds, each with its lines.
    fn labels(&self, level: usize, cases: &[usize]) -> BTreeMap<String, usize> {
        let mut labels = BTreeMap::new();
        for (node, (function, lines)) in self.things(level) {
            let (label, lines) = match self.folder_of(node, cases) {
                Some(folder) => (file_name(folder).replace(is_separator, " "), lines),
                None if node == function.code && self.folders.is_empty() => {
                    (self.describe(function), lines)
                }
                None if node == function.code => {
                    (self.vocabulary.phrase(&function.name), lines / 2)
                }
                // That an old function has a new branch says little.
                None if self.folders.is_empty() => (self.describe(function), lines / 4),
                None => (self.vocabulary.phrase(&function.name), lines / 4),
            };
            *labels.entry(label).or_default() += lines;
        }
        labels.retain(|label, lines| !label.trim().is_empty() && *lines > 0);
        labels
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

    fn describe(&self, function: &Function) -> String {
        let text = &self.program.file(function.code).text;
        let [definition, body] =
            [function.definition, function.code].map(|it| self.program.piece(it));
        let comments = [body, definition].map(|piece| &text[piece.bytes.start..piece.code.start]);
        let summary = comments.into_iter().find_map(words::summary);
        summary.unwrap_or_else(|| self.vocabulary.phrase(&function.name))
    }
}
