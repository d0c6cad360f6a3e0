//! The members of structs, and the statements that only store to them or to globals.

use std::ops::Range;

use super::outline::Builder;
use super::piece::Kind;
use super::statement::Statement;
use super::token::Class;
use super::tokens::Tokens;

/// How pieces spell a member's name.
pub(super) fn member(name: impl AsRef<[u8]>) -> String {
    format!(".{}", String::from_utf8_lossy(name.as_ref()))
}

impl Builder<'_> {
    /// Adds the members of the struct that a `declaration` defines. Returns the tokens of each.
    ///
    /// The first is left out: a struct needs one, and may be cast to it.
    pub(super) fn members(&mut self, declaration: usize, range: Range<usize>) -> Vec<Range<usize>> {
        let tokens = self.tokens;
        let head = || tokens.outer(range.clone());
        let is_plain = head().any(|at| tokens.at(at) == b"struct")
            && head().all(|at| !matches!(tokens.at(at), b"=" | b"("))
            && tokens.directives(range.clone()).is_empty();
        let Some(open) = head().find(|&at| is_plain && tokens.at(at) == b"{") else {
            return Vec::new();
        };
        let ends = tokens.outer(open + 1..tokens.after(open)).filter(|&at| tokens.at(at) == b";");
        let ends: Vec<usize> = ends.map(|semicolon| semicolon + 1).collect();
        let mut members = Vec::new();
        for range in ends.windows(2).map(|pair| pair[0]..pair[1]) {
            let names = self.declarations.names(tokens, range.clone());
            if !names.is_empty() && range.clone().all(|at| tokens.at(at) != b"{") {
                let piece = self.add(Kind::Member, declaration, range.clone());
                self.head(piece, range.clone().collect(), names.iter().map(member).collect());
                members.push(range);
            }
        }
        members
    }
}

/// For a statement like `a->b.c = d + 1;` that can go with no gap, the index of what it sets.
pub(super) fn stored(tokens: &Tokens, statement: &Statement) -> Option<usize> {
    let Range { start, end } = statement.tokens;
    let mut target = start;
    while matches!(tokens.at(target + 1), b"." | b"->") {
        target += 2;
    }
    let acts = |at| {
        matches!(tokens.at(at), b"=" | b"++" | b"--" | b"{")
            || tokens.is(at, Class::Directive)
            || (tokens.is(at, Class::Word) && tokens.at(at + 1) == b"(")
            || (matches!(tokens.at(at), b")" | b"]") && tokens.at(at + 1) == b"(")
    };
    let is_store = matches!(tokens.before(start), b";" | b"{" | b"}")
        && tokens.is(start, Class::Word)
        && tokens.at(target + 1) == b"="
        && tokens.before(end) == b";"
        && !(target + 2..end).any(acts);
    is_store.then_some(target)
}

/// Whether the token at `index` may start to fill a struct in order, or is a macro that may.
pub(super) fn fills(tokens: &Tokens, index: usize) -> bool {
    let is_literal = || {
        let cast = (0..index).rev().take(5).find(|&at| tokens.at(at) == b"(");
        cast.is_some_and(|open| {
            tokens.after(open) == index
                && (tokens.before(open) == b"return" || !tokens.is(open.max(1) - 1, Class::Word))
        })
    };
    // In `Point origin = ORIGIN;` the braces are the macro's.
    let is_declared = || index > 2 && (2..=3).all(|back| tokens.is(index - back, Class::Word));
    match (tokens.before(index), tokens.at(index)) {
        (b"=", b"{") => true,
        (b"=", _) => tokens.is_capitals(index) && is_declared(),
        (b")", b"{") => is_literal(),
        (_, text) => tokens.is(index, Class::Directive) && text.contains(&b'{'),
    }
}
