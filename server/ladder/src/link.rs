//! The rules of a clean cut: what each piece needs, and what comes along with what.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_model::plan::Cuts;
use ferry_syntax::c::{Kind, Paste, Piece};

use crate::data;
use crate::program::{Joins, NodeId, Program};

/// A stub saves little on a branch this short, unless it calls what is not there yet.
const SHORT_BRANCH: u32 = 2;

/// Resolves names into edges. `outside` holds the names that files which are never cut mention.
pub(crate) fn link(program: &mut Program, outside: &BTreeSet<String>) {
    let names = Names::new(program);
    let nodes = 0..program.nodes.len();
    let (needs, mut joins): (Vec<_>, Vec<_>) =
        nodes.clone().map(|node| (names.needs(node), names.joins(node))).unzip();
    let is_root = |&node: &NodeId| match program.piece(node).kind {
        Kind::File => program.file(node).path.ends_with(".h"),
        kind => kind == Kind::Unknown,
    };
    let mut roots: Vec<NodeId> = nodes.filter(is_root).collect();
    let reached = outside.iter().flat_map(|name| names.declarers(name, None));
    roots.extend(reached.filter(|&node| !names.is_out_of_reach(node)));

    program.roots.extend(roots);
    program.nodes.iter_mut().zip(needs).for_each(|(node, needs)| node.needs.extend(needs));
    if program.cuts == Cuts::Fine {
        data::link(program, outside, &mut joins);
    }
    for (node, joins) in joins.into_iter().enumerate() {
        if let Joins::AfterAll(awaited) | Joins::AfterAny(awaited) = &joins {
            for leader in program.nodes[node].parent.into_iter().chain(awaited.iter().copied()) {
                program.nodes[leader].followers.push(node);
            }
        }
        program.nodes[node].joins = joins;
    }
}

pub(crate) fn is_short(piece: &Piece) -> bool {
    piece.lines.end() - piece.lines.start() < SHORT_BRANCH
}

/// Whether only its own `.c` file can use what a node declares.
fn is_private(program: &Program, node: NodeId) -> bool {
    let is_for_the_compiler =
        ["#", "typedef"].map(|it| program.code(node).starts_with(it.as_bytes()));
    program.file(node).path.ends_with(".c")
        && (program.piece(node).is_static
            || program.cuts == Cuts::Fine && is_for_the_compiler.contains(&true))
}

struct Names<'a> {
    program: &'a Program,
    /// Top-level pieces by a name that they declare and, if it is private to one, their file.
    declared: HashMap<&'a str, HashMap<Option<usize>, Vec<NodeId>>>,
    /// The `extern` declarations in `.c` files, which no other file sees, by name and file.
    externs: HashMap<(&'a str, usize), Vec<NodeId>>,
    /// The code of each compiled function, by its definition.
    code: HashMap<NodeId, NodeId>,
    pastes: HashMap<&'a str, Vec<&'a Paste>>,
    macro_words: HashSet<&'a str>,
    /// The names in the conditions that only the top level has.
    tested: HashSet<&'a String>,
    /// Every name that some piece uses.
    mentioned: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    fn new(program: &'a Program) -> Self {
        let (declared, externs, pastes, macro_words, mentioned) = Default::default();
        let code = program.functions.iter().map(|it| (it.definition, it.code)).collect();
        let tested = program.files.iter().flat_map(|file| &file.tested).collect();
        let mut names =
            Self { program, tested, declared, externs, code, pastes, macro_words, mentioned };
        for (index, file) in program.files.iter().enumerate() {
            let pieces = file.nodes.clone().zip(&file.outline.pieces);
            for (node, piece) in pieces.filter(|(_, piece)| piece.kind != Kind::Local) {
                names.mentioned.extend(piece.mentions.iter().map(String::as_str));
                let is_extern = program.cuts == Cuts::Fine
                    && piece.kind == Kind::Declaration
                    && program.code(node).starts_with(b"extern");
                let owner = is_private(program, node).then_some(index);
                if is_extern && file.path.ends_with(".c") {
                    for name in &piece.declares {
                        names.externs.entry((name, index)).or_default().push(node);
                    }
                    continue;
                }
                let is_data = matches!(piece.kind, Kind::Member | Kind::Store);
                for name in piece.declares.iter().filter(|_| !is_data) {
                    names.declared.entry(name).or_default().entry(owner).or_default().push(node);
                }
            }
            for paste in &file.outline.pastes {
                names.pastes.entry(&paste.by).or_default().push(paste);
            }
            names.macro_words.extend(file.outline.macro_words.iter().map(String::as_str));
        }
        names
    }

    /// The pieces that `name` may refer to in a `.c` file, or without one, anywhere.
    fn declarers(&self, name: &str, file: Option<usize>) -> Vec<NodeId> {
        let Some(by_owner) = self.declared.get(name) else { return Vec::new() };
        match file.and_then(|_| by_owner.get(&file).or(by_owner.get(&None))) {
            Some(nodes) => nodes.clone(),
            None if file.is_some() && self.program.cuts == Cuts::Fine => Vec::new(),
            None => by_owner.values().flatten().copied().collect(),
        }
    }

    /// The top-level pieces that `words` refer to in `node`, some by way of a macro that pastes.
    fn resolve(&self, node: NodeId, words: &[&String]) -> Vec<NodeId> {
        let path = &self.program.file(node).path;
        let is_unit =
            path.ends_with(".c") || self.program.cuts == Cuts::Fine && path.ends_with(".y");
        let file = is_unit.then_some(self.program.nodes[node].file);
        let mentions = &self.program.piece(node).mentions;
        let pastes = mentions.iter().filter_map(|name| self.pastes.get(name.as_str())).flatten();
        let pasted = pastes.flat_map(|Paste { prefix, suffix, .. }| {
            words.iter().map(move |word| format!("{prefix}{word}{suffix}"))
        });
        let mut found: Vec<NodeId> = pasted.flat_map(|name| self.declarers(&name, file)).collect();
        found.extend(words.iter().flat_map(|name| self.declarers(name, file)));
        let externs = words.iter().filter_map(|name| self.externs.get(&(name.as_str(), file?)));
        found.extend(externs.flatten());
        found.sort_unstable();
        found.dedup();
        found
    }

    fn needs(&self, node: NodeId) -> Vec<NodeId> {
        let piece = self.program.piece(node);
        // A definition brings its prototype.
        let own = piece.declares.iter().filter(|_| piece.kind == Kind::Function);
        let mut needs = self.resolve(node, &piece.mentions.iter().chain(own).collect::<Vec<_>>());
        if self.program.cuts == Cuts::Fine {
            needs.retain(|&need| !self.is_for_others(need, node));
        }
        needs
    }

    /// Whether `declaration` only shows other files what is defined above `user` in its own.
    /// One with a comment above it describes the definition, and so stays with it.
    fn is_for_others(&self, declaration: NodeId, user: NodeId) -> bool {
        let (program, piece) = (self.program, self.program.piece(declaration));
        let text = &program.file(declaration).text[piece.bytes.start..piece.code.start];
        let file = program.nodes[user].file;
        let is_above = |it: NodeId| program.nodes[it].file == file && it <= user;
        let is_defined = |name| self.declarers(name, Some(file)).into_iter().any(is_above);
        program.file(user).path.ends_with(".c")
            && program.nodes[declaration].file != file
            && program.code(declaration).starts_with(b"extern")
            && text.trim_ascii().is_empty()
            && piece.declares.iter().map(String::as_str).all(is_defined)
    }

    /// Whether a node is private to a file that includes no code which could use it.
    fn is_out_of_reach(&self, node: NodeId) -> bool {
        let (program, pieces) = (self.program, &self.program.file(node).outline.pieces);
        program.cuts == Cuts::Fine
            && is_private(program, node)
            && pieces.iter().all(|piece| piece.kind != Kind::Unknown)
    }

    /// Whether a directive may matter to code outside the project.
    fn is_for_the_system(&self, node: NodeId) -> bool {
        let piece = self.program.piece(node);
        let is_used = || piece.declares.iter().any(|name| self.mentioned.contains(name.as_str()));
        // A flag that chose between the project's own `#if` branches comes back with them.
        let tested = &self.tested;
        let is_own =
            |name: &String| tested.contains(name) && !name.starts_with('_') && name != "NDEBUG";
        let is_own_flag = self.program.cuts == Cuts::Fine && piece.declares.iter().any(is_own);
        (piece.kind == Kind::Directive && !is_own_flag)
            || (piece.kind == Kind::Setting && !is_used())
    }

    fn joins(&self, node: NodeId) -> Joins {
        let (program, piece) = (self.program, self.program.piece(node));
        let parent = &program.file(node).outline.pieces[piece.parent];
        let functions = |words: Vec<&String>| -> Vec<NodeId> {
            self.resolve(node, &words).iter().filter_map(|it| self.code.get(it).copied()).collect()
        };
        let with_callees = || Joins::AfterAll(functions(piece.mentions.iter().collect()));

        let is_fine = program.cuts == Cuts::Fine;
        let is_short = is_short(piece);
        match piece.kind {
            Kind::Directive | Kind::Setting | Kind::Conditional
                if program.subtree(node).any(|it| self.is_for_the_system(it)) =>
            {
                Joins::ALWAYS
            }
            Kind::Local if piece.declares.iter().any(|it| self.macro_words.contains(&**it)) => {
                Joins::ALWAYS
            }
            // A macro outlives the block that defines it.
            Kind::Local
                if program.code(node).starts_with(b"#")
                    && piece.declares.iter().any(|it| self.mentioned.contains(&**it)) =>
            {
                Joins::ALWAYS
            }
            Kind::Entry => match functions(piece.mentions.difference(&parent.mentions).collect()) {
                named if named.is_empty() => Joins::ALWAYS,
                named => Joins::AfterAny(named),
            },
            kind if kind.runs() && !program.nodes[node].is_run => {
                if is_fine && kind != Kind::Body {
                    with_callees()
                } else {
                    Joins::ALWAYS
                }
            }
            Kind::Block | Kind::Tail if is_short && !is_fine => with_callees(),
            Kind::Arm if parent.kind == Kind::Siblings && (is_short || !is_fine) => with_callees(),
            _ => Joins::Never,
        }
    }
}
