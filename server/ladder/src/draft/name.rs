//! Naming a level after the largest things that it adds.
//!
//! A thing is a new function with the new functions below it. It is called after the folder of the
//! cases that use it, where cases are filed by feature; else by its comment; else by its name.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_model::text;

use super::words::{self, Vocabulary};
use crate::growth::Growth;
use crate::program::{Function, NodeId, Program, file_name};

/// A name lists at most this many things, and takes no more once it is this long.
const MAX_THINGS: usize = 4;
const LONG_ENOUGH: usize = 40;

/// With fewer folders than this, the folders of the cases are not features.
const MIN_FOLDERS: usize = 5;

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
        if name.is_empty() { text::printable(first_case().unwrap_or("more")) } else { name.join(", ") }
    });
    std::iter::once("core".to_owned()).chain(higher).collect()
}

/// The name of a level whose `functions` no case runs.
pub(super) fn untested(program: &Program, functions: &[&Function]) -> String {
    let lines = |it: &Function| program.subtree(it.code).map(|it| program.nodes[it].lines).sum::<usize>();
    let mut functions = functions.to_vec();
    functions.sort_by_cached_key(|function| Reverse(lines(function)));
    match text::list(functions.iter().map(|function| &function.name), 2) {
        names if names.is_empty() => "untested: code that nothing uses".to_owned(),
        names => format!("untested: {names}"),
    }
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
        let all: BTreeSet<&str> = program.cases.iter().map(|it| words::folder(&it.name)).collect();
        let parents: BTreeSet<&str> = all.iter().map(|folder| words::folder(folder)).collect();
        let mut folders: BTreeSet<&str> = all.difference(&parents).copied().collect();
        if folders.len() < MIN_FOLDERS {
            folders.clear();
        }
        let vocabulary = Vocabulary::new(program.functions.iter().map(|it| it.name.as_str()));
        Self { program, growth, vocabulary, folders }
    }

    /// What a level adds, each with its lines.
    fn labels(&self, level: usize, cases: &[usize]) -> BTreeMap<String, usize> {
        let program = self.program;
        let is_new = |node: NodeId| self.growth.arrival(node) == Some(level);
        let parts = (0..program.nodes.len()).filter(|&node| is_new(node));
        let parts: Vec<_> = parts.filter_map(|node| Some((node, program.function_of(node)?))).collect();

        let mut callers: BTreeMap<NodeId, &Function> = BTreeMap::new();
        for &(node, caller) in parts.iter().filter(|(_, caller)| is_new(caller.code)) {
            let callees = program.nodes[node].needs.iter().filter_map(|&it| program.function_of(it));
            for callee in callees.filter(|callee| callee.code != caller.code) {
                callers.entry(callee.code).or_insert(caller);
            }
        }
        let mut things: BTreeMap<NodeId, (&Function, usize)> = BTreeMap::new();
        for (node, mut function) in parts {
            let lines = program.nodes[node].lines;
            if !is_new(function.code) {
                // A new branch of an old function is a thing of its own, and says less.
                let lineage = std::iter::successors(Some(node), |&it| program.nodes[it].parent);
                let top = lineage.take_while(|&it| is_new(it)).last().unwrap_or(node);
                things.entry(top).or_insert((function, 0)).1 += lines;
                continue;
            }
            let mut seen = BTreeSet::from([function.code]);
            while let Some(&caller) = callers.get(&function.code).filter(|it| seen.insert(it.code)) {
                function = caller;
            }
            things.entry(function.code).or_insert((function, 0)).1 += lines;
        }

        let mut labels = BTreeMap::new();
        for (node, (function, lines)) in things.into_iter().filter(|(_, (_, lines))| *lines > 0) {
            let (label, lines) = match self.folder_of(node, cases) {
                Some(folder) => (words::split(file_name(folder)).join(" "), lines),
                None if node == function.code => (self.describe(function), lines),
                None => (self.describe(function), lines.div_ceil(3)),
            };
            *labels.entry(label).or_default() += lines;
        }
        labels.remove("");
        labels
    }

    /// The folder with most of the `cases` that run `node`, if it has half of them.
    fn folder_of(&self, node: NodeId, cases: &[usize]) -> Option<&'a str> {
        let users = cases.iter().map(|&case| &self.program.cases[case]);
        let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
        for case in users.filter(|case| case.runs.binary_search(&node).is_ok()) {
            *counts.entry(words::folder(&case.name)).or_default() += 1;
        }
        let (folder, count) = counts.iter().max_by_key(|(_, count)| **count)?;
        (self.folders.contains(folder) && count * 2 >= counts.values().sum()).then_some(*folder)
    }

    fn describe(&self, function: &Function) -> String {
        let text = &self.program.file(function.code).text;
        let [definition, body] = [function.definition, function.code].map(|it| self.program.piece(it));
        let comments = [body, definition].map(|piece| &text[piece.bytes.start..piece.code.start]);
        let summary = comments.into_iter().find_map(words::summary);
        summary.unwrap_or_else(|| self.vocabulary.phrase(&function.name))
    }
}
