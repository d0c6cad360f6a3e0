//! The whole program as one graph of pieces, with the pieces that each case runs.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Range, RangeInclusive};

use ferry_model::plan::Cuts;
use ferry_syntax::c::{Kind, Piece};

use crate::copied::Copied;
use crate::file::{File, is_c, sort_sources};
use crate::link;
use crate::packed::PackedCoverage;
use crate::survey::{Source, Survey, Trace, Words, words};

/// An index into [`Program::nodes`].
pub(crate) type NodeId = usize;

pub(crate) struct Program {
    pub(crate) cuts: Cuts,
    /// The files that can be cut, in order of path.
    pub(crate) files: Vec<File>,
    /// Every file's pieces, each after its parent.
    pub(crate) nodes: Vec<Node>,
    /// The words of included files that are not C, such as a prelude in the program's language.
    pub(crate) embedded: BTreeSet<String>,
    /// What every level has, whatever its cases run.
    pub(crate) roots: Vec<NodeId>,
    /// The functions that the compiler saw.
    pub(crate) functions: Vec<Function>,
    /// In order of name.
    pub(crate) cases: Vec<Case>,
}

/// A piece, and how it hangs together with the others.
#[derive(Default)]
pub(crate) struct Node {
    pub(crate) file: usize,
    pub(crate) parent: Option<NodeId>,
    /// Its descendants are the nodes after it and before this one.
    pub(crate) end: NodeId,
    /// Its non-blank lines, without its children's.
    pub(crate) lines: usize,
    /// Some case runs it.
    pub(crate) is_run: bool,
    /// It is cut by the rules of [`crate::data`], which go by names alone.
    pub(crate) is_data: bool,
    /// What it does not compile without.
    pub(crate) needs: Vec<NodeId>,
    pub(crate) joins: Joins,
    /// The nodes whose [`Joins`] may come true with this one.
    pub(crate) followers: Vec<NodeId>,
}

/// When a node joins its parent without being run or needed.
#[derive(Default)]
pub(crate) enum Joins {
    #[default]
    Never,
    /// As soon as all of these are there.
    AfterAll(Vec<NodeId>),
    /// As soon as one of these is there.
    AfterAny(Vec<NodeId>),
}

impl Joins {
    pub(crate) const ALWAYS: Self = Self::AfterAll(Vec::new());
}

pub(crate) struct Function {
    pub(crate) name: String,
    /// The top-level piece that defines it.
    pub(crate) definition: NodeId,
    /// Its body, or its definition if a macro supplies the body.
    pub(crate) code: NodeId,
    pub(crate) is_run: bool,
}

pub(crate) struct Case {
    pub(crate) name: String,
    /// The nodes that it runs, in order.
    pub(crate) runs: Vec<NodeId>,
    pub(crate) succeeds: bool,
    pub(crate) prints: bool,
    pub(crate) driver: bool,
    /// Nothing says what code it needs, so only the top level is sure to have that.
    pub(crate) is_untraced: bool,
    pub(crate) words: Words,
    /// The rows of keyword tables that its words ask for.
    pub(crate) asks: Vec<NodeId>,
}

impl Program {
    pub(crate) fn new(survey: &Survey, cuts: Cuts) -> Self {
        let (cuttable, outside) = sort_sources(survey);
        let (files, nodes, roots, functions, cases) = Default::default();
        let is_embedded = |it: &&Source| {
            !it.facts.generated && cuttable.iter().all(|file| file.facts.path != it.facts.path)
        };
        let embedded = survey.sources.iter().filter(is_embedded).flat_map(|it| words(&it.text));
        let embedded = embedded.map(str::to_owned).collect();
        let mut program = Self { cuts, embedded, files, nodes, roots, functions, cases };
        let copied = Copied::new(survey);
        let runners: HashMap<&str, Vec<Option<NodeId>>> = cuttable
            .into_iter()
            .map(|it| (it.facts.path.as_str(), program.add_file(it, &copied)))
            .collect();

        program.cases = survey.cases.iter().map(|trace| program.case(trace, &runners)).collect();
        program.cases.sort_by(|a, b| a.name.cmp(&b.name));
        for &node in program.cases.iter().flat_map(|case| &case.runs) {
            program.nodes[node].is_run = true;
        }
        for function in &mut program.functions {
            // Functions that share a line share its count.
            let file = &program.files[program.nodes[function.code].file];
            let line = *file.outline.pieces[function.definition - file.nodes.start].lines.end();
            let runner = runners[file.path.as_str()].get(line as usize).copied().flatten();
            function.is_run =
                runner.into_iter().chain([function.code]).any(|node| program.nodes[node].is_run);
        }

        link::link(&mut program, &outside);
        program
    }

    pub(crate) fn file(&self, node: NodeId) -> &File {
        &self.files[self.nodes[node].file]
    }

    pub(crate) fn find_file(&self, path: &str) -> Option<&File> {
        self.files.get(self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?)
    }

    pub(crate) fn find_case(&self, name: &str) -> Option<&Case> {
        self.cases.get(self.cases.binary_search_by(|case| case.name.as_str().cmp(name)).ok()?)
    }

    pub(crate) fn piece(&self, node: NodeId) -> &Piece {
        let file = self.file(node);
        &file.outline.pieces[node - file.nodes.start]
    }

    /// A node's text, from its first token to its last.
    pub(crate) fn code(&self, node: NodeId) -> &[u8] {
        &self.file(node).text[self.piece(node).code.clone()]
    }

    /// The first string in a row or a call, by which the program finds it.
    pub(crate) fn key(&self, node: NodeId) -> Option<&str> {
        let entry = (self.piece(node).kind == Kind::Entry).then(|| self.code(node))?;
        str::from_utf8(entry.split(|&byte| byte == b'"').nth(1)?).ok().filter(|it| !it.is_empty())
    }

    /// The nodes just below this one.
    pub(crate) fn children(&self, node: NodeId) -> impl Iterator<Item = NodeId> {
        self.subtree(node).filter(move |&it| self.nodes[it].parent == Some(node))
    }

    /// A node and its descendants.
    pub(crate) fn subtree(&self, node: NodeId) -> Range<NodeId> {
        node..self.nodes[node].end
    }

    /// The non-blank lines of a node and its descendants.
    pub(crate) fn lines_below(&self, node: NodeId) -> usize {
        self.nodes[self.subtree(node)].iter().map(|it| it.lines).sum()
    }

    /// The non-blank lines of the original.
    pub(crate) fn lines(&self) -> usize {
        self.files.iter().map(|file| file.c_lines).sum()
    }

    /// A function's name in a plan.
    pub(crate) fn code_name(&self, function: &Function) -> String {
        format!("{}:{}", self.file(function.code).path, function.name)
    }

    /// The function that a node is part of.
    pub(crate) fn function_of(&self, node: NodeId) -> Option<&Function> {
        let before = self.functions.partition_point(|function| function.definition <= node);
        self.functions[..before].last().filter(|it| node < self.nodes[it.definition].end)
    }

    /// Returns, by line number, the innermost node that has run if that line has.
    fn add_file(&mut self, source: &Source, copied: &Copied<'_>) -> Vec<Option<NodeId>> {
        let kept = copied.of(source);
        let mut file = File::new(source, &kept, self.nodes.len(), self.cuts);
        let (outline, first) = (&file.outline, file.nodes.start);
        for (index, piece) in outline.pieces.iter().enumerate() {
            let parent = (index > 0).then_some(first + piece.parent);
            let needs = piece.needs.iter().map(|need| first + need).collect();
            let (file, end) = (self.files.len(), first + index + 1);
            self.nodes.push(Node { file, parent, end, needs, ..Node::default() });
        }
        for (index, piece) in outline.pieces.iter().enumerate().rev() {
            let end = self.nodes[first + index].end.max(self.nodes[first + piece.parent].end);
            self.nodes[first + piece.parent].end = end;
        }

        self.count_lines(&mut file);
        let mut runners = vec![None; file.height as usize + 1];
        let mut paint = |lines: &RangeInclusive<u32>, node| {
            let lines = *lines.start() as usize..=*lines.end() as usize;
            runners.get_mut(lines).unwrap_or_default().fill(Some(node));
        };
        for (node, piece) in file.nodes.clone().zip(&file.outline.pieces) {
            let lines = &piece.lines;
            if kept.iter().any(|it| it.start() <= lines.end() && lines.start() <= it.end()) {
                self.roots.push(node);
            }
            match piece.kind {
                Kind::Body => paint(&file.outline.pieces[piece.parent].lines, node),
                kind if kind.runs() || kind == Kind::Unknown => paint(&piece.lines, node),
                _ => {}
            }
        }
        self.add_functions(&mut file, source);
        self.files.push(file);
        runners
    }

    /// Gives each line to the innermost piece that holds its first mark. A function's head and
    /// comments count as its body's, since a stub leaves little of them.
    fn count_lines(&mut self, file: &mut File) {
        let (pieces, first) = (&file.outline.pieces, file.nodes.start);
        let (mut offset, mut next, mut piece) = (0, 1, 0);
        for line in file.text.split_inclusive(|&byte| byte == b'\n') {
            let mark = line.iter().position(|byte| !byte.is_ascii_whitespace());
            let at = offset + mark.unwrap_or(0);
            while pieces.get(next).is_some_and(|it| it.bytes.start <= at) {
                (piece, next) = (next, next + 1);
            }
            while piece > 0 && pieces[piece].bytes.end <= at {
                piece = pieces[piece].parent;
            }
            let owner = first + piece + usize::from(pieces[piece].kind == Kind::Function);
            self.nodes[owner].lines += usize::from(mark.is_some() && is_c(&file.path));
            file.owners.push(owner);
            offset += line.len();
        }
    }

    /// Ties the compiler's functions to pieces. Where the two disagree, the piece is never cut.
    fn add_functions(&mut self, file: &mut File, source: &Source) {
        let (pieces, first) = (&mut file.outline.pieces, file.nodes.start);
        let is_item = |&index: &usize| matches!(pieces[index].kind, Kind::Function | Kind::Unknown);
        let items: Vec<usize> = (0..pieces.len()).filter(is_item).collect();
        let before = self.functions.len();
        for fact in &source.facts.functions {
            let from = items.partition_point(|&it| *pieces[it].lines.end() < fact.first_line);
            let near = items[from..].iter().copied();
            let near = near.take_while(|&it| *pieces[it].lines.start() <= fact.first_line);
            let Some(index) = near.min_by_key(|&it| !pieces[it].declares.contains(&fact.name))
            else {
                continue;
            };
            let (piece, definition) = (&mut pieces[index], first + index);
            let code = definition + usize::from(piece.kind == Kind::Function);
            let has_braces = file.text[piece.code.clone()].contains(&b'{');
            if fact.last_line > *piece.lines.end() {
                self.roots.extend(self.subtree(definition));
            } else if piece.kind == Kind::Unknown && !has_braces {
                piece.kind = Kind::Declaration;
            }
            if piece.kind == Kind::Function && !piece.declares.contains(&fact.name) {
                piece.declares.clear();
            }
            if !piece.declares.contains(&fact.name) {
                piece.declares.push(fact.name.clone());
            }
            let name = fact.name.clone();
            self.functions.push(Function { name, definition, code, is_run: false });
        }
        self.functions[before..].sort_by_key(|function| function.definition);
    }

    fn case(&self, trace: &Trace, runners: &HashMap<&str, Vec<Option<NodeId>>>) -> Case {
        let mut runs = Vec::new();
        let mut is_run = vec![false; self.nodes.len()];
        let more = PackedCoverage::from(&trace.coverage);
        for (path, lines) in trace.packed.files().chain(more.files()) {
            let Some(runners) = runners.get(path) else { continue };
            for line in lines.starting_at(0) {
                let mut next = runners.get(line as usize).copied().flatten();
                while let Some(node) = next
                    && !is_run[node]
                {
                    is_run[node] = true;
                    runs.push(node);
                    next = self.nodes[node].parent;
                }
            }
        }
        runs.retain(|&node| !matches!(self.piece(node).kind, Kind::File | Kind::Conditional));
        runs.sort_unstable();
        runs.shrink_to_fit();
        let Trace { succeeds, prints, driver, .. } = *trace;
        let (name, words) = (trace.name.clone(), trace.words.clone());
        let is_untraced = trace.packed.lines() + more.lines() == 0;
        Case { name, runs, succeeds, prints, driver, is_untraced, words, asks: Vec::new() }
    }
}
