//! The fine cuts that go by names alone: members, stores, keywords and standard headers.

use std::collections::{BTreeSet, HashMap, HashSet};

use ferry_syntax::c::Kind;

use crate::program::{Joins, NodeId, Program};
use crate::standard;
use crate::survey::Words;

/// Fills in the `joins` of such nodes. All nodes already have their needs.
pub(crate) fn link(program: &mut Program, outside: &BTreeSet<String>, joins: &mut [Joins]) {
    let uses = Uses::new(program, outside);
    let mut keywords: HashMap<String, Vec<NodeId>> = HashMap::new();
    let mut data = Vec::new();
    for node in 0..program.nodes.len() {
        match program.piece(node).kind {
            Kind::Member => data.push((node, uses.member(node))),
            Kind::Store => data.push((node, uses.store(node))),
            Kind::Directive => data.extend(uses.include(node).map(|joins| (node, joins))),
            Kind::Declaration => {
                for (row, key) in uses.keywords(node, joins) {
                    data.push((row, uses.keyword(row, key)));
                    keywords.entry(key.to_owned()).or_default().push(row);
                }
            }
            _ => {}
        }
    }
    for (node, due) in data {
        (joins[node], program.nodes[node].is_data) = (due, true);
    }
    for case in &mut program.cases {
        let Words { own, fed } = &case.words;
        let words = if own.iter().any(|it| keywords.contains_key(it)) { own } else { fed };
        case.asks = words.iter().filter_map(|it| keywords.get(it)).flatten().copied().collect();
    }
}

struct Uses<'a> {
    program: &'a Program,
    /// The names that files which are never cut mention.
    outside: &'a BTreeSet<String>,
    /// The nodes that mention each name.
    users: HashMap<&'a str, Vec<NodeId>>,
    /// The project's own members, globals and functions. Any other name is the system's.
    owned: HashSet<&'a str>,
    /// For a struct, the nodes that may fill it in order, and so rely on all its members.
    fillers: HashMap<NodeId, Vec<NodeId>>,
    /// The nodes that use each standard header.
    standard: HashMap<standard::Header, Vec<NodeId>>,
    /// The words of all cases.
    asked: HashSet<&'a str>,
}

impl<'a> Uses<'a> {
    fn new(program: &'a Program, outside: &'a BTreeSet<String>) -> Self {
        let asked = program.cases.iter().flat_map(|case| case.words.own.union(&case.words.fed));
        let asked = asked.map(String::as_str).collect();
        let (users, owned, fillers, standard) = Default::default();
        let mut uses = Self { program, outside, users, owned, fillers, standard, asked };
        let mut statics = HashSet::new();
        for node in 0..program.nodes.len() {
            let (piece, code) = (program.piece(node), program.code(node));
            piece.mentions.iter().for_each(|name| uses.users.entry(name).or_default().push(node));
            let is_definition = !code.starts_with(b"#") && !code.starts_with(b"extern");
            if matches!(piece.kind, Kind::Member | Kind::Declaration | Kind::Function)
                && is_definition
            {
                uses.owned.extend(piece.declares.iter().map(String::as_str));
            }
            statics.extend(piece.declares.iter().filter(|_| piece.is_static).map(String::as_str));
            if piece.is_positional {
                for filled in held_by_value(program, node) {
                    uses.fillers.entry(filled).or_default().push(node);
                }
            }
        }
        // In any other file, the name of a static is the system's.
        let is_foreign = |name: &str| !uses.owned.contains(name) || statics.contains(name);
        for (name, users) in uses.users.iter().filter(|(name, _)| is_foreign(name)) {
            for header in standard::HEADERS.iter().filter(|header| header.declares(name)) {
                uses.standard.entry(*header).or_default().extend(users);
            }
        }
        uses
    }

    /// The nodes that mention what `node` declares, or `None` if code that is never cut does.
    /// A macro's argument may name a member, so the bare word counts too.
    fn users(&self, node: NodeId) -> Option<Vec<NodeId>> {
        let names = self.program.piece(node).declares.iter();
        let names = || names.clone().flat_map(|name| [name, name.trim_start_matches('.')]);
        let users = names().filter_map(|name| self.users.get(name)).flatten().copied();
        names().all(|name| !self.outside.contains(name)).then(|| users.collect())
    }

    fn member(&self, node: NodeId) -> Joins {
        let Some(mut users) = self.users(node) else { return Joins::ALWAYS };
        let fillers = self.program.nodes[node].parent.and_then(|it| self.fillers.get(&it));
        users.retain(|&user| self.program.piece(user).kind != Kind::Member);
        users.extend(fillers.into_iter().flatten());
        Joins::AfterAny(users)
    }

    /// A store waits for something that reads it. A member that nothing ever names is there for a
    /// reader that cannot be seen, such as `fwrite`.
    fn store(&self, node: NodeId) -> Joins {
        let target = &self.program.piece(node).declares[0];
        let mut readers = self.users(node).unwrap_or_default();
        readers.retain(|&user| {
            let piece = self.program.piece(user);
            piece.kind == Kind::Local || !piece.declares.contains(target)
        });
        let is_hidden = readers.is_empty() && target.starts_with('.');
        let is_seen = self.owned.contains(target.as_str()) && !is_hidden;
        if is_seen { Joins::AfterAny(readers) } else { Joins::ALWAYS }
    }

    /// A standard header comes with the first code in sight that uses one of its names.
    fn include(&self, node: NodeId) -> Option<Joins> {
        let program = self.program;
        let header = standard::Header::included_by(program.code(node))?;
        let file = program.nodes[node].file;
        let is_source = |node: NodeId| program.file(node).path.ends_with(".c");
        let sees = |&user: &NodeId| {
            program.nodes[user].file == file || !is_source(user) || !is_source(node)
        };
        let users = self.standard.get(&header).into_iter().flatten().copied().filter(sees);
        let is_shared = !is_source(node)
            || program.file(node).outline.pieces.iter().any(|it| it.kind == Kind::Unknown);
        let has_unseen = is_shared && self.outside.iter().any(|name| header.declares(name));
        (!has_unseen).then(|| Joins::AfterAny(users.collect()))
    }

    /// The rows of a table that turns the words of cases into constants, each with its word.
    fn keywords(&self, table: NodeId, joins: &[Joins]) -> Vec<(NodeId, &'a str)> {
        let program = self.program;
        let is_plain = |&row: &NodeId| {
            matches!(&joins[row], Joins::AfterAll(it) if it.is_empty())
                && !program.piece(row).mentions.is_empty()
        };
        let rows = program.children(table).filter(is_plain);
        let mut rows: Vec<_> = rows.filter_map(|row| Some((row, program.key(row)?))).collect();
        rows.retain(|(_, key)| crate::words(key.as_bytes()).eq([*key]));
        let asked = rows.iter().filter(|(_, key)| self.asked.contains(key)).count();
        if asked * 2 > program.children(table).count() { rows } else { Vec::new() }
    }

    /// A keyword comes with a case that has it, or with code that handles its rarest constant.
    fn keyword(&self, row: NodeId, key: &str) -> Joins {
        let program = self.program;
        let table = program.nodes[row].parent;
        let users = program.piece(row).mentions.iter().map(|name| &self.users[name.as_str()]);
        let rows = |users: &&Vec<NodeId>| {
            users.iter().filter(|&&user| program.nodes[user].parent == table).count()
        };
        let rarest = users.min_by_key(rows).into_iter().flatten().copied();
        let handles = |&user: &NodeId| {
            let piece = program.piece(user);
            !matches!(piece.kind, Kind::File | Kind::Unknown)
                && program.nodes[user].parent != table
                && piece.declares.iter().all(|it| !program.piece(row).mentions.contains(it))
        };
        let handlers: Vec<NodeId> = rarest.filter(handles).collect();
        let is_due_later =
            (!handlers.is_empty() || self.asked.contains(key)) && !program.embedded.contains(key);
        if is_due_later { Joins::AfterAny(handlers) } else { Joins::ALWAYS }
    }
}

/// The types that a node names other than for a pointer, and those that they hold in turn.
fn held_by_value(program: &Program, node: NodeId) -> HashSet<NodeId> {
    let (mut found, mut pending) = (HashSet::new(), vec![node]);
    while let Some(node) = pending.pop() {
        let stretches = program.code(node).split_inclusive(|&byte| byte == b'*');
        let names: HashSet<&str> = stretches.flat_map(unpointed).collect();
        for &need in &program.nodes[node].needs {
            let piece = program.piece(need);
            let is_held = piece.declares.iter().any(|name| names.contains(name.as_str()));
            if piece.kind == Kind::Declaration && is_held && found.insert(need) {
                pending.extend(program.subtree(need));
            }
        }
    }
    found
}

/// The words of a text, without the last if a star follows it.
fn unpointed(text: &[u8]) -> Vec<&str> {
    let mut words: Vec<&str> = crate::words(text).collect();
    let pointee = text.strip_suffix(b"*").unwrap_or_default().trim_ascii_end();
    words.pop_if(|last| pointee.ends_with(last.as_bytes()));
    words
}
