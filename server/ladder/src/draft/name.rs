//! Naming a level after the words that its cases share, and the largest things that it adds.
//!
//! A thing is a new function with the new functions below it. It is called after the folder of the
//! cases that use it, where cases are filed by feature; else by its comment; else by its name.
//! Helpers count for little, and what only failing cases run is called `error reporting`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use ferry_model::text;

use super::spelling::Spellings;
use super::topic::Topics;
use super::words::{self, Vocabulary};
use crate::file::file_name;
use crate::growth::Growth;
use crate::program::{Function, NodeId, Program};

/// A name lists at most this many things, and takes no more once it is this long.
const MAX_THINGS: usize = 4;
const LONG_ENOUGH: usize = 40;

/// A function that this many others call is a helper.
const HELPER_CALLERS: usize = 4;

/// A function of at most this many lines that calls no other is too small to name a level.
const UTILITY_LINES: usize = 25;

/// A name for each level of `growth`, given the cases that each adds.
pub(super) fn names(program: &Program, growth: &Growth, cases: &[Vec<usize>]) -> Vec<String> {
    let namer = Namer::new(program, growth);
    let mut taken = BTreeSet::new();
    let mut spellings = Spellings::new(program, growth);
    // What the lowest level's cases spell is no news in any other.
    spellings.next(0, &cases[0]);
    let higher = cases.iter().enumerate().skip(1).map(|(level, cases)| {
        let mut labels: Vec<(String, usize)> = namer.labels(level, cases).into_iter().collect();
        for (label, lines) in labels.iter_mut().filter(|(label, _)| taken.contains(label)) {
            (*label, *lines) = (format!("more {label}"), *lines / 2);
        }
        labels.sort_by_key(|(_, lines)| Reverse(*lines));
        let least = labels.first().map_or(0, |(_, lines)| lines / 6);
        let topics = namer.topics.as_ref().map(|topics| topics.of(cases)).unwrap_or_default();
        let (mut name, shares): (Vec<String>, Vec<usize>) =
            topics.into_iter().take(MAX_THINGS).unzip();
        // Several words that between them cover most of the cases say it all.
        let is_told = name.len() > 1 && shares.iter().sum::<usize>() * 4 >= cases.len() * 3;
        let mut spellings =
            if namer.folders.is_empty() { spellings.next(level, cases) } else { Vec::new() };
        let most = if spellings.is_empty() { MAX_THINGS } else { MAX_THINGS / 2 };
        let room = if is_told { 0 } else { most.saturating_sub(name.len()) };
        for (label, lines) in labels.into_iter().take(room) {
            if lines >= least && name.concat().len() < LONG_ENOUGH && !name.contains(&label) {
                taken.insert(label.clone());
                name.push(label);
            }
        }
        let first_case = || cases.first().map(|&case| file_name(&program.cases[case].name));
        spellings.retain(|word| !name.contains(word));
        match (name.join(", "), spellings.join(", ")) {
            (things, spellings) if things.is_empty() && spellings.is_empty() => {
                first_case().unwrap_or("more").replace(is_separator, " ")
            }
            (things, spellings) if things.is_empty() || spellings.is_empty() => things + &spellings,
            (things, spellings) => format!("{spellings}: {things}"),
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
    format!("untested: {}", text::list(functions.iter().map(|function| &function.name), 2))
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
    /// Only where folders do not already say what the cases are about.
    topics: Option<Topics<'a>>,
    /// For the code of each function, the code of the others that call it.
    callers: BTreeMap<NodeId, BTreeSet<NodeId>>,
}

impl<'a> Namer<'a> {
    fn new(program: &'a Program, growth: &'a Growth) -> Self {
        let folders = words::feature_folders(program);
        let vocabulary = Vocabulary::new(program.functions.iter().map(|it| it.name.as_str()));
        let topics = folders.is_empty().then(|| Topics::new(program));
        let mut callers: BTreeMap<NodeId, BTreeSet<NodeId>> = BTreeMap::new();
        for caller in &program.functions {
            let needs = program.subtree(caller.code).flat_map(|it| &program.nodes[it].needs);
            let callees = needs.filter_map(|&it| program.function_of(it));
            for callee in callees.filter(|callee| callee.code != caller.code) {
                callers.entry(callee.code).or_default().insert(caller.code);
            }
        }
        Self { program, growth, vocabulary, folders, topics, callers }
    }

    /// What a level adds, each with its lines.
    fn labels(&self, level: usize, cases: &[usize]) -> BTreeMap<String, usize> {
        let mut labels = BTreeMap::new();
        for (node, (function, lines)) in self.things(level) {
            let (label, lines) = match self.folder_of(node, cases) {
                Some(folder) => (file_name(folder).replace(is_separator, " "), lines),
                None if self.is_for_errors(node) => ("error reporting".to_owned(), lines),
                None if self.is_utility(function) => continue,
                None if node == function.code && self.is_helper(function) => {
                    (self.describe(function), lines / 4)
                }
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

    fn is_helper(&self, function: &Function) -> bool {
        self.callers.get(&function.code).is_some_and(|callers| callers.len() >= HELPER_CALLERS)
    }

    fn is_utility(&self, function: &Function) -> bool {
        let nodes = &self.program.nodes[self.program.subtree(function.code)];
        self.callers.contains_key(&function.code)
            && nodes.iter().map(|node| node.lines).sum::<usize>() <= UTILITY_LINES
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

    fn describe(&self, function: &Function) -> String {
        let text = &self.program.file(function.code).text;
        let [definition, body] =
            [function.definition, function.code].map(|it| self.program.piece(it));
        let comments = [body, definition].map(|piece| &text[piece.bytes.start..piece.code.start]);
        let summary = comments.into_iter().find_map(words::summary);
        summary.unwrap_or_else(|| self.vocabulary.phrase(&function.name))
    }
}
