//! The rules of a clean cut: what each piece needs, and what comes along with what.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_syntax::c::{Kind, Paste};

use crate::program::{Joins, NodeId, Program};

/// A stub would save nothing on a branch this short, unless it calls what is not there yet.
const SHORT_BRANCH: u32 = 2;

/// Resolves names into edges. `outside` holds the names that files which are never cut mention.
pub(crate) fn link(program: &mut Program, outside: &BTreeSet<String>) {
    let names = Names::new(program);
    let nodes = 0..program.nodes.len();
    let links: Vec<_> = nodes.clone().map(|node| (names.needs(node), names.joins(node))).collect();
    let is_root = |&node: &NodeId| match program.piece(node).kind {
        Kind::File => program.file(node).path.ends_with(".h"),
        kind => kind == Kind::Unknown,
    };
    let mut roots: Vec<NodeId> = nodes.filter(is_root).collect();
    roots.extend(outside.iter().flat_map(|name| names.declarers(name, None)));

    program.roots.extend(roots);
    for (node, (needs, joins)) in links.into_iter().enumerate() {
        if let Joins::AfterAll(awaited) | Joins::AfterAny(awaited) = &joins {
            for leader in program.nodes[node].parent.into_iter().chain(awaited.iter().copied()) {
                program.nodes[leader].followers.push(node);
            }
        }
        program.nodes[node].needs.extend(needs);
        program.nodes[node].joins = joins;
    }
}

struct Names<'a> {
    program: &'a Program,
    /// Top-level pieces by a name that they declare and, if it is private to one, their file.
    declared: HashMap<&'a str, HashMap<Option<usize>, Vec<NodeId>>>,
    /// The code of each compiled function, by its definition.
    code: HashMap<NodeId, NodeId>,
    pastes: HashMap<&'a str, Vec<&'a Paste>>,
    macro_words: HashSet<&'a str>,
    /// Every name that some piece uses.
    mentioned: HashSet<&'a str>,
}

impl<'a> Names<'a> {
    fn new(program: &'a Program) -> Self {
        let (declared, pastes, macro_words, mentioned) = Default::default();
        let code = program.functions.iter().map(|it| (it.definition, it.code)).collect();
        let mut names = Self { program, declared, code, pastes, macro_words, mentioned };
        for (index, file) in program.files.iter().enumerate() {
            let pieces = file.nodes.clone().zip(&file.outline.pieces);
            for (node, piece) in pieces.filter(|(_, piece)| piece.kind != Kind::Local) {
                names.mentioned.extend(piece.mentions.iter().map(String::as_str));
                let owner = (piece.is_static && file.path.ends_with(".c")).then_some(index);
                for name in &piece.declares {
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
            None => by_owner.values().flatten().copied().collect(),
        }
    }

    /// The top-level pieces that `words` refer to in `node`, some by way of a macro that pastes.
    fn resolve(&self, node: NodeId, words: &[&String]) -> Vec<NodeId> {
        let file = self.program.file(node).path.ends_with(".c");
        let file = file.then_some(self.program.nodes[node].file);
        let mentions = &self.program.piece(node).mentions;
        let pastes = mentions.iter().filter_map(|name| self.pastes.get(name.as_str())).flatten();
        let pasted = pastes.flat_map(|Paste { prefix, suffix, .. }| {
            words.iter().map(move |word| format!("{prefix}{word}{suffix}"))
        });
        let mut found: Vec<NodeId> = pasted.flat_map(|name| self.declarers(&name, file)).collect();
        found.extend(words.iter().flat_map(|name| self.declarers(name, file)));
        found.sort_unstable();
        found.dedup();
        found
    }

    fn needs(&self, node: NodeId) -> Vec<NodeId> {
        let piece = self.program.piece(node);
        // A definition brings its prototype.
        let own = piece.declares.iter().filter(|_| piece.kind == Kind::Function);
        self.resolve(node, &piece.mentions.iter().chain(own).collect::<Vec<_>>())
    }

    /// Whether a directive may matter to code outside the project.
    fn is_for_the_system(&self, node: NodeId) -> bool {
        let piece = self.program.piece(node);
        let is_used = || piece.declares.iter().any(|name| self.mentioned.contains(name.as_str()));
        piece.kind == Kind::Directive || (piece.kind == Kind::Setting && !is_used())
    }

    fn joins(&self, node: NodeId) -> Joins {
        let (program, piece) = (self.program, self.program.piece(node));
        let parent = &program.file(node).outline.pieces[piece.parent];
        let functions = |words: Vec<&String>| -> Vec<NodeId> {
            self.resolve(node, &words).iter().filter_map(|it| self.code.get(it).copied()).collect()
        };
        let always = Joins::AfterAll(Vec::new());

        let is_short = piece.lines.end() - piece.lines.start() < SHORT_BRANCH;
        match piece.kind {
            Kind::Directive | Kind::Setting | Kind::Conditional
                if program.subtree(node).any(|it| self.is_for_the_system(it)) =>
            {
                always
            }
            Kind::Local if piece.declares.iter().any(|it| self.macro_words.contains(&**it)) => {
                always
            }
            Kind::Entry => match functions(piece.mentions.difference(&parent.mentions).collect()) {
                named if named.is_empty() => always,
                named => Joins::AfterAny(named),
            },
            kind if kind.runs() && !program.nodes[node].is_run => always,
            Kind::Block | Kind::Tail if is_short => {
                Joins::AfterAll(functions(piece.mentions.iter().collect()))
            }
            Kind::Arm if parent.kind == Kind::Siblings => {
                Joins::AfterAll(functions(piece.mentions.iter().collect()))
            }
            _ => Joins::Never,
        }
    }
}
