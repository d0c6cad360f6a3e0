//! The files that can be cut.

use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};

use ferry_model::plan::Cuts;
use ferry_model::text::line_at;
use ferry_syntax::c::{self, Outline};

use crate::program::NodeId;
use crate::survey::{Source, Survey, words};

pub(crate) struct File {
    pub(crate) path: String,
    /// What the build compiles of it.
    pub(crate) text: Vec<u8>,
    /// For each line of `text`, its number in the original.
    pub(crate) numbers: Vec<u32>,
    /// The words in the `#if` lines that `text` is without.
    pub(crate) tested: BTreeSet<String>,
    /// The original's lines, and the non-blank ones that count as C.
    pub(crate) height: u32,
    pub(crate) c_lines: usize,
    /// The pieces of `text`, with the line numbers of the original.
    pub(crate) outline: Outline,
    /// Its pieces' nodes, in the outline's order.
    pub(crate) nodes: Range<NodeId>,
    /// For each line of `text`, the innermost node that it belongs to.
    pub(crate) owners: Vec<NodeId>,
}

impl File {
    /// `kept` are uncompiled branches that stay in its text.
    pub(crate) fn new(
        source: &Source,
        kept: &[RangeInclusive<u32>],
        first: NodeId,
        cuts: Cuts,
    ) -> Self {
        let mut dead = source.uncompiled.clone();
        dead.retain(|branch| !kept.contains(branch));
        let c::Compiled { text, numbers } = c::compiled(&source.text, &dead);
        let mut outline = match cuts {
            Cuts::Coarse => c::outline(&text),
            Cuts::Fine => c::fine_outline(&text),
        };
        let original = |line: &u32| numbers.get(*line as usize - 1).copied().unwrap_or(*line);
        for piece in &mut outline.pieces {
            piece.lines = original(piece.lines.start())..=original(piece.lines.end());
        }
        let (path, nodes) = (source.facts.path.clone(), first..first + outline.pieces.len());
        let height = line_at(&source.text, source.text.len().saturating_sub(1));
        let c_lines = c_lines(&path, &source.text);
        let lines = (1..).zip(source.text.split(|&byte| byte == b'\n'));
        let dropped = lines.filter(|(number, _)| numbers.binary_search(number).is_err());
        let conditions = dropped.filter(|(_, line)| line.starts_with(b"#if"));
        let tested = conditions.flat_map(|(_, line)| words(line)).map(str::to_owned).collect();
        Self { path, text, numbers, tested, height, c_lines, outline, nodes, owners: Vec::new() }
    }

    /// Whether the build leaves some of it out.
    pub(crate) fn is_partial(&self) -> bool {
        !self.numbers.is_empty() && self.numbers.len() < self.height as usize
    }
}

/// Whether a file's lines count as C.
pub(crate) fn is_c(path: &str) -> bool {
    path.ends_with(".c") || path.ends_with(".h")
}

/// A path without its folders, which the compiler may spell in many ways.
pub(crate) fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The sources that can be cut, in order, and the names that all the others mention.
pub(crate) fn sort_sources(survey: &Survey) -> (Vec<&Source>, BTreeSet<String>) {
    let (written, generated): (Vec<_>, Vec<_>) =
        survey.sources.iter().partition(|source| !source.facts.generated);
    let mut copies: Vec<_> =
        generated.iter().flat_map(|it| c::generated_mentions(&it.text)).collect();
    let (mut cuttable, mut outside) = (Vec::new(), survey.used_outside.clone());
    for source in written {
        let path = &source.facts.path;
        let is_copy = |(origin, _): &mut (String, _)| file_name(origin) == file_name(path);
        let is_cut = is_c(path) && !survey.whole.contains(path);
        if is_cut || (path.ends_with(".y") && copies.extract_if(.., is_copy).count() > 0) {
            cuttable.push(source);
        } else {
            outside.extend(c::generated_mentions(&source.text).into_values().flatten());
        }
    }
    outside.extend(copies.into_iter().flat_map(|(_, names)| names));
    cuttable.sort_by_key(|source| &source.facts.path);
    (cuttable, outside)
}

/// The non-blank lines of a file, if it counts as C.
pub fn c_lines(path: &str, text: &[u8]) -> usize {
    let lines = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    if is_c(path) { lines.count() } else { 0 }
}
