//! A level's C: the original, without the pieces of higher levels.

use std::collections::BTreeMap;

use ferry_model::LevelId;
use ferry_model::plan::Cuts;
use ferry_syntax::c;

use crate::file::{File, c_lines};
use crate::program::{NodeId, Program};
use crate::stub;

/// Files that differ from the original, by path: their bytes, or `None` where deleted.
pub type Changes = BTreeMap<String, Option<Vec<u8>>>;

#[derive(Default)]
pub(crate) struct Rendered {
    pub(crate) changes: Changes,
    pub(crate) c_lines: usize,
    /// The outermost nodes that are missing, in order, each with the line where it would be.
    pub(crate) cuts: Vec<(NodeId, usize)>,
}

/// What to do with a source file that a level has no use for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UnusedFiles {
    Delete,
    /// For a build that asks for it by name.
    Empty,
}

/// `missing` gives the level of each node that is to be left out.
pub(crate) fn render(
    program: &Program,
    missing: impl Fn(NodeId) -> Option<LevelId>,
    unused: UnusedFiles,
) -> Rendered {
    let folder = common_folder(program);
    let (mut rendered, mut has_stubs) = (Rendered::default(), false);
    for file in &program.files {
        let (first, pieces) = (file.nodes.start, &file.outline.pieces);
        let depth = file.path[folder.len()..].matches('/').count();
        let include = format!("#include \"{}{}\"", "../".repeat(depth), stub::HEADER_NAME);
        let cuts = outermost(program, file, &missing);
        let text = match cuts[..] {
            [] if !file.is_partial() => {
                rendered.c_lines += file.c_lines;
                continue;
            }
            [(node, level)] if node == first => {
                rendered.cuts.push((node, 1));
                has_stubs |= unused == UnusedFiles::Empty;
                let text = format!("{include} /* This file arrives with {level}. */\n");
                (unused == UnusedFiles::Empty).then(|| text.into_bytes())
            }
            _ => {
                let cut = c::cut(&file.text, pieces, &stubs(program, &cuts), &include);
                let breaks: Vec<usize> =
                    (0..cut.text.len()).filter(|&at| cut.text[at] == b'\n').collect();
                let lines = cut.offsets.iter().map(|at| breaks.partition_point(|it| it < at) + 1);
                rendered.cuts.extend(cuts.iter().map(|(node, _)| *node).zip(lines));
                has_stubs |= cuts.iter().any(|(node, _)| pieces[node - first].kind.runs());
                Some(cut.text)
            }
        };
        rendered.c_lines += c_lines(&file.path, text.as_deref().unwrap_or_default());
        rendered.changes.insert(file.path.clone(), text);
    }
    if has_stubs {
        rendered.c_lines += c_lines(stub::HEADER_NAME, stub::HEADER.as_bytes());
        let path = format!("{folder}{}", stub::HEADER_NAME);
        rendered.changes.insert(path, Some(stub::HEADER.into()));
    }
    rendered
}

/// Each cut as its piece and its stub. In a fine cut, a run of arms of one level has one stub.
fn stubs(program: &Program, cuts: &[(NodeId, LevelId)]) -> Vec<(usize, String)> {
    let stub = |(index, &(node, level)): (usize, &(NodeId, LevelId))| {
        let is_shared = cuts.get(index + 1).is_some_and(|&(next, its_level)| {
            its_level == level && program.piece(node).falls_into(program.piece(next))
        });
        let is_bare = is_shared && program.cuts == Cuts::Fine;
        let statement = if is_bare { String::new() } else { stub::statement(level) };
        (node - program.file(node).nodes.start, statement)
    };
    cuts.iter().enumerate().map(stub).collect()
}

fn outermost(
    program: &Program,
    file: &File,
    missing: impl Fn(NodeId) -> Option<LevelId>,
) -> Vec<(NodeId, LevelId)> {
    let (mut cuts, mut node) = (Vec::new(), file.nodes.start);
    while node < file.nodes.end {
        let level = missing(node);
        cuts.extend(level.map(|level| (node, level)));
        node = if level.is_some() { program.nodes[node].end } else { node + 1 };
    }
    cuts
}

/// The deepest folder that holds every file, with its final slash.
fn common_folder(program: &Program) -> &str {
    let path = program.files.first().map_or("", |file| &file.path);
    let mut folders = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]);
    folders.find(|it| program.files.iter().all(|file| file.path.starts_with(it))).unwrap_or("")
}
