//! Turning a file's top-level items into pieces.

use std::collections::BTreeSet;
use std::ops::Range;

use super::data::{self, member};
use super::declaration::Declarations;
use super::directive::{self, Directive, Macro};
use super::grammar::Sections;
use super::item::{self, Shape};
use super::piece::{Kind, Outline, Piece};
use super::token::{self, Class};
use super::tokens::Tokens;

/// The fewest rows or calls that make a table.
pub(super) const MIN_ENTRIES: usize = 3;

/// The pieces of a file of C, or of a yacc grammar.
///
/// A file is one unknown piece if its brackets or `#if`s do not pair, or `#line` renumbers it.
pub fn outline(text: &[u8]) -> Outline {
    build(text, false)
}

/// The same, and also the members of structs, stores, and macros inside functions.
pub fn fine_outline(text: &[u8]) -> Outline {
    build(text, true)
}

fn build(text: &[u8], is_fine: bool) -> Outline {
    let tokens = Tokens::new(text);
    let mut file = Piece::new(Kind::File, 0, token::start(text)..text.len());
    let all = 0..tokens.len();
    if !all.is_empty() {
        file.code = tokens.bytes(all.clone());
    }
    let outline = Outline { pieces: vec![file], ..Outline::default() };
    let declarations = Declarations::new(is_fine);
    let mut builder = Builder { tokens: &tokens, outline, declarations, is_fine };
    let is_renumbered = tokens.directives(all.clone()).iter().any(|(_, it)| *it == Directive::Line);
    if !tokens.sound || !tokens.nests(all.clone()) || is_renumbered {
        builder.unknown(0, all);
    } else if let Some(sections) = Sections::of(&tokens) {
        builder.outline.pieces[0].code.start = tokens.bytes(sections.prologue..all.end).start;
        builder.grammar(sections);
    } else {
        builder.items(0);
    }
    builder.outline
}

impl Piece {
    fn new(kind: Kind, parent: usize, bytes: Range<usize>) -> Self {
        Self {
            kind,
            parent,
            code: bytes.clone(),
            bytes,
            lines: 1..=1,
            declares: Vec::new(),
            is_static: false,
            is_positional: false,
            mentions: BTreeSet::new(),
            needs: BTreeSet::new(),
            labels: Vec::new(),
        }
    }
}

pub(super) struct Builder<'a> {
    pub(super) tokens: &'a Tokens<'a>,
    pub(super) outline: Outline,
    pub(super) declarations: Declarations,
    pub(super) is_fine: bool,
}

impl Builder<'_> {
    pub(super) fn add(&mut self, kind: Kind, parent: usize, range: Range<usize>) -> usize {
        self.outline.pieces.push(Piece::new(kind, parent, 0..0));
        let piece = self.outline.pieces.len() - 1;
        self.stretch(piece, range);
        piece
    }

    fn stretch(&mut self, piece: usize, range: Range<usize>) {
        let (tokens, piece) = (self.tokens, &mut self.outline.pieces[piece]);
        piece.code = tokens.bytes(range.clone());
        piece.lines = tokens.line(range.start)..=tokens.line(range.end - 1);
        piece.bytes = tokens.whole_lines(range).unwrap_or(piece.code.clone());
    }

    /// The names that the token at `index` uses. A macro's may be any function's locals, unless
    /// they are local where it is defined.
    pub(super) fn words(&mut self, index: usize, is_local: impl Fn(&str) -> bool) -> Vec<String> {
        let text = self.tokens.at(index);
        if self.tokens.is(index, Class::Directive) {
            let Some(definition) = Macro::of(text) else { return directive::words(text) };
            let is_free = |word: &&String| !self.is_fine || !is_local(word);
            self.outline.macro_words.extend(definition.words.iter().filter(is_free).cloned());
            self.outline.pastes.extend(definition.pastes);
            let members = definition.members.into_iter().filter(|_| self.is_fine);
            return definition.words.into_iter().chain(members).collect();
        }
        match self.tokens.before(index) {
            _ if !self.tokens.is(index, Class::Word) => Vec::new(),
            b"." | b"->" if self.is_fine => vec![member(text)],
            b"." | b"->" => Vec::new(),
            _ => vec![self.tokens.name(index)],
        }
    }

    pub(super) fn mention(&mut self, piece: usize, range: impl IntoIterator<Item = usize>) {
        for index in range {
            let words = self.words(index, |_| false);
            let piece = &mut self.outline.pieces[piece];
            piece.mentions.extend(words);
            piece.is_positional |= data::fills(self.tokens, index);
        }
    }

    pub(super) fn items(&mut self, start: usize) {
        // The conditionals that are open, each as its piece and its first token.
        let mut open: Vec<(usize, usize)> = Vec::new();
        let items = item::items(self.tokens, start);
        let by_conditional = items
            .iter()
            .all(|item| item.shape == Shape::Directive || self.tokens.nests(item.tokens.clone()));
        for item in items {
            let (range, parent) = (item.tokens, open.last().map_or(0, |open| open.0));
            match (item.shape, self.tokens.directives(range.clone())) {
                (Shape::Directive, [(_, directive)])
                    if by_conditional && directive.is_conditional() =>
                {
                    if let Directive::If { .. } = directive {
                        open.push((
                            self.add(Kind::Conditional, parent, range.clone()),
                            range.start,
                        ));
                    }
                    let Some(&(piece, first)) = open.last() else { continue };
                    self.conditional_line(piece, first..range.end);
                    open.pop_if(|_| *directive == Directive::Endif);
                }
                (Shape::Directive, [(_, directive)]) => self.directive(*directive, parent, range),
                (Shape::Function { name, body }, _) => self.function(parent, range, name, body),
                (Shape::Declaration, _) => self.declaration(parent, range),
                _ => self.unknown(parent, range),
            }
        }
    }

    /// Extends a conditional over `range`, which ends with one of its own directives.
    fn conditional_line(&mut self, piece: usize, range: Range<usize>) {
        let last = range.end - 1;
        let is_folded = self.tokens.at(last).contains(&b'\n');
        if is_folded && matches!(self.tokens.directives(last..last + 1), [(_, Directive::Else)]) {
            self.unknown(piece, last..last + 1);
        }
        self.mention(piece, [last]);
        self.stretch(piece, range);
    }

    pub(super) fn unknown(&mut self, parent: usize, range: Range<usize>) {
        let piece = self.add(Kind::Unknown, parent, range.clone());
        self.mention(piece, range);
    }

    fn directive(&mut self, directive: Directive, parent: usize, range: Range<usize>) {
        let later = self.tokens.directives(range.end..self.tokens.len());
        let definition = Macro::of(self.tokens.at(range.start));
        let kind = match &definition {
            _ if directive == Directive::IncludeCode => Kind::Unknown,
            Some(it) if it.is_flag || it.name.starts_with('_') => Kind::Directive,
            Some(_) if later.iter().any(|(_, it)| *it == Directive::IncludeSystem) => Kind::Setting,
            Some(_) => Kind::Declaration,
            None if directive == Directive::Undefine => Kind::Setting,
            None => Kind::Directive,
        };
        let piece = self.add(kind, parent, range.clone());
        if directive == Directive::Undefine {
            self.outline.pieces[piece].declares = self.words(range.start, |_| false).split_off(1);
        } else {
            self.outline.pieces[piece].declares.extend(definition.map(|it| it.name));
            self.mention(piece, range);
        }
    }

    fn declaration(&mut self, parent: usize, range: Range<usize>) {
        let names = self.declarations.names(self.tokens, range.clone());
        if names.is_empty() || !self.tokens.nests(range.clone()) {
            return self.unknown(parent, range);
        }
        let piece = self.add(Kind::Declaration, parent, range.clone());
        let equals = self.tokens.outer(range.clone()).find(|&at| self.tokens.at(at) == b"=");
        let mut rest = equals.unwrap_or(range.end);
        let members = if self.is_fine { self.members(piece, range.clone()) } else { Vec::new() };
        let own = (range.start..rest).filter(|at| !members.iter().any(|it| it.contains(at)));
        let parts = self.head(piece, own.collect(), names);
        // The members that are no pieces count as read: a union's are read as one another.
        if self.is_fine && (range.start..rest).any(|at| self.tokens.at(at) == b"{") {
            self.outline.pieces[piece].mentions.extend(parts.iter().map(member));
        }
        for row in rows(self.tokens, rest + 1) {
            self.mention(piece, rest..row.start);
            rest = row.end;
            let entry = self.add(Kind::Entry, piece, row.clone());
            self.mention(entry, row);
        }
        self.mention(piece, rest..range.end);
    }

    fn function(&mut self, parent: usize, range: Range<usize>, name: usize, open: usize) {
        if !self.tokens.nests(range.clone()) || !self.tokens.nests(open..range.end) {
            return self.unknown(parent, range);
        }
        let piece = self.add(Kind::Function, parent, range.clone());
        let parameters =
            self.head(piece, (range.start..open).collect(), vec![self.tokens.name(name)]);
        self.body(piece, open, parameters);
    }

    /// Reads a declaration up to its initializer or body. Returns its parameters and members.
    pub(super) fn head(
        &mut self,
        piece: usize,
        own: Vec<usize>,
        names: Vec<String>,
    ) -> Vec<String> {
        let tokens = self.tokens;
        let range = own.first().zip(own.last()).map_or(0..0, |(first, last)| *first..last + 1);
        let is_enum = own.iter().any(|&at| tokens.at(at) == b"enum");
        let mut subscript_end = 0;
        let (declared, used): (Vec<usize>, Vec<usize>) = own.into_iter().partition(|&at| {
            if tokens.at(at) == b"[" {
                subscript_end = subscript_end.max(tokens.after(at));
            }
            !is_enum && at >= subscript_end && is_declared_here(tokens, at)
        });
        self.mention(piece, used);
        let piece = &mut self.outline.pieces[piece];
        piece.is_static = tokens.outer(range).any(|at| tokens.at(at) == b"static");
        piece.declares = names;
        declared.into_iter().map(|at| tokens.name(at)).collect()
    }
}

/// Whether the word at `index` stands where a parameter's or a member's name does.
fn is_declared_here(tokens: &Tokens, index: usize) -> bool {
    let follows_type = match tokens.before(index) {
        b"struct" | b"union" | b"enum" | b"const" | b"volatile" | b"" => false,
        before => before == b"*" || tokens.is(index - 1, Class::Word),
    };
    let ends = matches!(tokens.at(index + 1), b"," | b")" | b";" | b"[");
    tokens.is(index, Class::Word) && follows_type && ends
}

/// The rows of the initializer at `open` that are found by a name in them, each with its comma.
fn rows(tokens: &Tokens, open: usize) -> Vec<Range<usize>> {
    let (mut rows, mut start) = (Vec::new(), open + 1);
    if tokens.at(open) != b"{" || tokens.before(open - 1) != b"]" {
        return rows;
    }
    let close = tokens.after(open) - 1;
    let commas = tokens.outer(open + 1..close).filter(|&at| tokens.at(at) == b",");
    for end in commas.map(|comma| comma + 1).chain([close]) {
        let first = (start..end).find(|&at| !tokens.is(at, Class::Directive)).unwrap_or(end);
        let inside = if tokens.at(first) == b"{" { first + 1 } else { first + 2 };
        let is_named = inside < end && tokens.is(inside, Class::String);
        if is_named && tokens.directives(first..end).is_empty() {
            rows.push(first..end);
        }
        start = end;
    }
    if rows.len() < MIN_ENTRIES { Vec::new() } else { rows }
}
