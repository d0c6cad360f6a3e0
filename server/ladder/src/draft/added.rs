//! What the C that a level adds is made of. A level's name prefers words that its C bears out.

use std::collections::{BTreeMap, BTreeSet};

use super::words;
use crate::file::file_name;
use crate::growth::Growth;
use crate::program::{NodeId, Program};

#[derive(Default)]
pub(super) struct Added<'a> {
    /// Its string and character literals.
    pub(super) literals: BTreeSet<&'a str>,
    /// The words of its names and literals.
    pub(super) words: BTreeSet<String>,
    /// The files of which it is the greater part, and that are the first to get code here.
    new_files: BTreeSet<usize>,
}

impl<'a> Added<'a> {
    /// One for each level of `growth`.
    pub(super) fn all(program: &'a Program, growth: &Growth) -> Vec<Self> {
        let mut all: Vec<Self> = growth.steps().iter().map(|_| Self::default()).collect();
        for (index, file) in program.files.iter().enumerate() {
            for (line, &owner) in file.text.split(|&byte| byte == b'\n').zip(&file.owners) {
                let Some(level) = growth.arrival(owner) else { continue };
                all[level].literals.extend(literals(line));
            }
            let mut lines: BTreeMap<usize, usize> = BTreeMap::new();
            for node in file.nodes.clone() {
                let Some(level) = growth.arrival(node) else { continue };
                let piece = program.piece(node);
                let names = piece.mentions.iter().chain(&piece.declares);
                all[level].words.extend(names.flat_map(|name| words::split(name)));
                if program.function_of(node).is_some() {
                    *lines.entry(level).or_default() += program.nodes[node].lines;
                }
            }
            if let Some((&level, &first)) = lines.first_key_value()
                && first * 2 >= lines.values().sum()
            {
                all[level].new_files.insert(index);
            }
        }
        for added in &mut all {
            added.words.extend(added.literals.iter().flat_map(|text| words::split(text)));
        }
        all
    }

    /// The name of the file of `node` without its extension, if this level brings that file.
    pub(super) fn new_file<'p>(&self, program: &'p Program, node: NodeId) -> Option<&'p str> {
        let stem = file_name(&program.file(node).path).split('.').next()?;
        (self.new_files.contains(&program.nodes[node].file) && stem.len() > 2).then_some(stem)
    }
}

/// The strings and characters on a line.
pub(super) fn literals(line: &[u8]) -> impl Iterator<Item = &str> {
    quoted(line, b'"').chain(quoted(line, b'\''))
}

/// What stands between each pair of these quotes on a line.
pub(super) fn quoted(line: &[u8], quote: u8) -> impl Iterator<Item = &str> {
    let inside = line.split(move |&byte| byte == quote).skip(1).step_by(2);
    inside.filter_map(|text| str::from_utf8(text).ok())
}
