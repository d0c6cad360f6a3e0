//! Turning a function's statements into pieces.

use std::collections::HashMap;
use std::ops::Range;

use super::data::{self, member};
use super::directive::Macro;
use super::outline::{Builder, MIN_ENTRIES};
use super::piece::Kind;
use super::statement::{self, Block, Statement};
use super::token::Class;
use super::tokens::Tokens;

/// The most lines of an arm that still stays together with its neighbours.
const SHORT_ARM: u32 = 6;

impl Builder<'_> {
    /// Adds the body of `function`, which opens at the token `open`.
    pub(super) fn body(&mut self, function: usize, open: usize, parameters: Vec<String>) {
        let tokens = self.tokens;
        let body = self.add(Kind::Body, function, open..tokens.after(open));
        self.reach_back(body, open);

        let scope = parameters.into_iter().map(|name| (name, function)).collect();
        let (labels, jumps) = (HashMap::new(), Vec::new());
        let mut walk = Walk { builder: self, tokens, scope, labels, jumps };
        walk.block(&statement::block(tokens, open), body);
        for (piece, label) in walk.jumps {
            walk.builder.outline.pieces[piece].needs.extend(walk.labels.get(label));
        }
    }

    /// Starts a piece right after the token before its `first`, so that a stub joins that line.
    fn reach_back(&mut self, piece: usize, first: usize) {
        let piece = &mut self.outline.pieces[piece];
        piece.bytes = piece.code.clone();
        if !self.tokens.is(first - 1, Class::Directive) {
            piece.bytes.start = self.tokens.bytes(first - 1..first).end;
        }
    }
}

struct Walk<'a, 'b> {
    builder: &'b mut Builder<'a>,
    tokens: &'a Tokens<'a>,
    /// The local names in sight, innermost last, each with the piece that declares it.
    scope: Vec<(String, usize)>,
    /// The piece that holds each label.
    labels: HashMap<&'a [u8], usize>,
    /// Each `goto`, as its piece and its label.
    jumps: Vec<(usize, &'a [u8])>,
}

impl Walk<'_, '_> {
    fn block(&mut self, block: &Block, mut parent: usize) {
        let (tokens, outer_names) = (self.tokens, self.scope.len());
        if block.is_branch
            && let Some(piece) = self.runnable_range(Kind::Block, parent, block.whole.clone())
        {
            self.builder.reach_back(piece, block.whole.start);
            parent = piece;
        }
        let mut callees: HashMap<&[u8], usize> = HashMap::new();
        for callee in block.statements.iter().filter_map(|it| naming_callee(tokens, it)) {
            *callees.entry(callee).or_default() += 1;
        }
        callees.retain(|_, calls| *calls >= MIN_ENTRIES);

        let arms: Vec<&[Statement]> =
            block.statements.chunk_by(|_, next| next.labels.is_empty()).collect();
        for group in arms.chunk_by(|a, b| is_short_arm(tokens, a) && is_short_arm(tokens, b)) {
            let mut holder = parent;
            if let [first, .., last] = group {
                let range = span(first).start..span(last).end;
                holder = self.runnable_range(Kind::Siblings, parent, range).unwrap_or(parent);
            }
            for &arm in group {
                let labels = self.labels(arm[0].labels.clone(), parent);
                let piece = match labels.is_empty() {
                    true => None,
                    false => self.runnable(Kind::Arm, holder, arm),
                };
                for owner in piece.into_iter().chain((holder != parent).then_some(holder)) {
                    self.builder.outline.pieces[owner].labels.extend(labels.iter().cloned());
                }
                self.run(arm, piece.unwrap_or(holder), &callees);
            }
        }
        self.scope.truncate(outer_names);
    }

    /// Gives the labels in `range` to `holder`. Returns the bytes of each.
    fn labels(&mut self, range: Range<usize>, holder: usize) -> Vec<Range<usize>> {
        let (tokens, mut start, mut labels) = (self.tokens, range.start, Vec::new());
        for colon in tokens.outer(range).filter(|&at| tokens.at(at) == b":") {
            if colon == start + 1 {
                self.labels.insert(tokens.at(start), holder);
            } else {
                self.mention(holder, start..colon);
            }
            labels.push(tokens.bytes(start..colon + 1));
            start = colon + 1;
        }
        labels
    }

    /// Statements with no label between them. Those after one that may jump away are a tail.
    fn run(&mut self, statements: &[Statement], mut piece: usize, tables: &HashMap<&[u8], usize>) {
        for (index, statement) in statements.iter().enumerate() {
            let range = statement.tokens.clone();
            if index > 0 && !statements[index - 1].blocks.is_empty() {
                piece = self.runnable(Kind::Tail, piece, &statements[index..]).unwrap_or(piece);
            }
            if naming_callee(self.tokens, statement).is_some_and(|it| tables.contains_key(it)) {
                self.mention(piece, range.start..range.start + 1);
                let entry = self.builder.add(Kind::Entry, piece, range.clone());
                self.mention(entry, range);
            } else if looks_like_declaration(self.tokens, statement) {
                self.local(statement, piece);
            } else if let Some((kind, name)) = self.detail(statement) {
                let detail = self.builder.add(kind, piece, range.clone());
                self.mention(detail, range);
                self.scope.extend((kind == Kind::Local).then(|| (name.clone(), detail)));
                self.builder.outline.pieces[detail].declares.push(name);
            } else {
                let mut rest = range.start;
                for block in &statement.blocks {
                    self.mention(piece, rest..block.tokens.start);
                    self.block(block, piece);
                    rest = block.tokens.end;
                }
                self.mention(piece, rest..range.end);
            }
        }
    }

    /// The kind and the name of a statement that only a fine outline makes a piece of.
    fn detail(&self, statement: &Statement) -> Option<(Kind, String)> {
        let (tokens, start) = (self.tokens, statement.tokens.start);
        if !self.builder.is_fine || statement.tokens.is_empty() || !statement.labels.is_empty() {
            return None;
        }
        if tokens.is(start, Class::Directive) {
            return Macro::of(tokens.at(start)).map(|it| (Kind::Local, it.name));
        }
        let target = data::stored(tokens, statement)?;
        let name = if target > start { member(tokens.at(target)) } else { tokens.name(target) };
        self.scope.iter().all(|(local, _)| *local != name).then_some((Kind::Store, name))
    }

    fn local(&mut self, statement: &Statement, mut piece: usize) {
        let (tokens, range) = (self.tokens, statement.tokens.clone());
        let mut names = self.builder.declarations.names(tokens, range.clone());
        let acts = |at| matches!(tokens.at(at), b"++" | b"--") || is_call(tokens, at);
        let is_inert = !range.clone().any(acts) && tokens.directives(range.clone()).is_empty();
        if is_inert && !names.is_empty() && statement.labels.is_empty() {
            piece = self.builder.add(Kind::Local, piece, range.clone());
            self.builder.outline.pieces[piece].declares.clone_from(&names);
        }
        let mut head = range.clone().take_while(|&at| tokens.at(at) != b"=");
        if head.any(|at| matches!(tokens.at(at), b"extern" | b"(")) {
            self.mention(piece, range.clone());
        }
        self.scope.extend(names.drain(..).map(|name| (name, piece)));
        self.mention(piece, range);
    }

    fn mention(&mut self, piece: usize, range: Range<usize>) {
        for index in range {
            if self.tokens.before(index) == b"goto" && self.tokens.is(index, Class::Word) {
                self.jumps.push((piece, self.tokens.at(index)));
                continue;
            }
            self.builder.outline.pieces[piece].is_positional |= data::fills(self.tokens, index);
            let is_tag = matches!(self.tokens.before(index), b"struct" | b"union" | b"enum");
            let is_local = |word: &str| self.scope.iter().any(|(name, _)| name == word);
            for word in self.builder.words(index, is_local) {
                let user = &mut self.builder.outline.pieces[piece];
                // Each `#if` branch may declare the name, and the code does not say which counts.
                let locals = self.scope.iter().filter(|(name, _)| *name == word);
                let homes: Vec<usize> = locals.map(|(_, home)| *home).collect();
                if homes.is_empty() || is_tag {
                    user.mentions.insert(word);
                }
                user.needs.extend(homes);
            }
        }
    }

    fn runnable(&mut self, kind: Kind, parent: usize, statements: &[Statement]) -> Option<usize> {
        self.runnable_range(kind, parent, span(statements))
    }

    /// Adds a piece, if line coverage can tell whether it ran and a stub can take its place.
    fn runnable_range(&mut self, kind: Kind, parent: usize, range: Range<usize>) -> Option<usize> {
        let tokens = self.tokens;
        let acts = |at: &usize| !matches!(tokens.at(*at), b"{" | b"}" | b"else" | b"do");
        let (first, last) = (range.clone().find(acts)?, range.clone().rfind(acts)?);
        let (first_line, mut last_line) = (tokens.line(first), tokens.line(last));
        let shares_first = (0..first).rfind(acts).is_some_and(|at| tokens.line(at) == first_line);
        if (last + 1..tokens.len()).find(acts).is_some_and(|at| tokens.line(at) == last_line) {
            last_line -= 1;
        }
        let directives = tokens.directives(range.clone());
        let is_plain = directives.iter().all(|(_, directive)| directive.is_conditional())
            && tokens.nests(range.clone())
            && !tokens.is(range.start, Class::Directive)
            && tokens.at(range.start) != b"else";
        if shares_first || last_line < first_line || !is_plain {
            return None;
        }
        let piece = self.builder.add(kind, parent, range);
        self.builder.outline.pieces[piece].lines = first_line..=last_line;
        Some(piece)
    }
}

/// The tokens of some statements, with their labels.
fn span(statements: &[Statement]) -> Range<usize> {
    let ends = statements.first().zip(statements.last());
    ends.map_or(0..0, |(first, last)| first.labels.start..last.tokens.end)
}

fn is_short_arm(tokens: &Tokens, arm: &[Statement]) -> bool {
    let Range { start, end } = span(arm);
    let is_case = arm[0].labels.len() > 2;
    is_case && tokens.line(end - 1) - tokens.line(start) < SHORT_ARM
}

fn is_call(tokens: &Tokens, index: usize) -> bool {
    let is_callee = tokens.is(index, Class::Word) || matches!(tokens.at(index), b")" | b"]");
    is_callee && tokens.at(index) != b"sizeof" && tokens.at(index + 1) == b"("
}

/// For a statement like `register(vm, "name", function);`, the word that it calls.
fn naming_callee<'a>(tokens: &Tokens<'a>, statement: &Statement) -> Option<&'a [u8]> {
    let Range { start, end } = statement.tokens;
    let is_lone_call = statement.labels.is_empty()
        && statement.blocks.is_empty()
        && tokens.at(start) != b"return"
        && is_call(tokens, start)
        && tokens.after(start + 1) + 1 == end
        && !(start + 1..end).any(|at| is_call(tokens, at) || tokens.is(at, Class::Directive));
    let is_named = is_lone_call && (start..end).any(|at| tokens.is(at, Class::String));
    is_named.then(|| tokens.at(start))
}

fn looks_like_declaration(tokens: &Tokens, statement: &Statement) -> bool {
    let start = statement.tokens.start;
    statement.blocks.is_empty()
        && !statement.tokens.is_empty()
        && tokens.is(start, Class::Word)
        && !matches!(tokens.at(start), b"return" | b"goto" | b"sizeof")
        && (tokens.is(start + 1, Class::Word)
            || (tokens.at(start + 1) == b"*" && tokens.at(start + 2) != b"="))
}
