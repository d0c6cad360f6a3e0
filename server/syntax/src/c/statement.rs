//! The statements of a function's body, found by brackets and keywords.

use std::ops::Range;

use super::token::Class;
use super::tokens::Tokens;

/// Anything nested deeper is left as one statement.
const MAX_DEPTH: usize = 100;

pub(super) struct Statement {
    /// Its labels, which end where `tokens` starts.
    pub(super) labels: Range<usize>,
    pub(super) tokens: Range<usize>,
    pub(super) blocks: Vec<Block>,
}

pub(super) struct Block {
    /// Without its braces.
    pub(super) tokens: Range<usize>,
    /// With its braces.
    pub(super) whole: Range<usize>,
    pub(super) statements: Vec<Statement>,
    /// It may be skipped, and is otherwise entered at its start: a branch or a loop's body.
    pub(super) is_branch: bool,
}

/// The block whose opening brace is at `open`.
pub(super) fn block(tokens: &Tokens, open: usize) -> Block {
    Parser { tokens, end: tokens.len(), depth: 0 }.block(open, false).0
}

#[derive(Clone, Copy)]
struct Parser<'a> {
    tokens: &'a Tokens<'a>,
    /// Where the enclosing braces close.
    end: usize,
    depth: usize,
}

impl Parser<'_> {
    /// The braces or the single statement at `start`, and the index after it.
    fn block(self, start: usize, is_branch: bool) -> (Block, usize) {
        let (inside, after) = match self.tokens.at(start) {
            _ if start >= self.end => (self.end..self.end, self.end),
            b"{" => (start + 1..self.tokens.after(start) - 1, self.tokens.after(start)),
            _ if self.tokens.is(start, Class::Directive) => (start..start, start),
            _ => {
                let statement = Self { depth: self.depth + 1, ..self }.statement(start);
                let end = statement.tokens.end;
                let (tokens, statements) = (start..end, vec![statement]);
                return (Block { whole: tokens.clone(), tokens, statements, is_branch }, end);
            }
        };
        let inner = Self { end: inside.end, depth: self.depth + 1, ..self };
        let (mut statements, mut at) = (Vec::new(), inside.start);
        while at < inside.end {
            let statement = inner.statement(at);
            at = statement.tokens.end;
            statements.push(statement);
        }
        let is_branch = is_branch && statements.first().is_some_and(|it| it.labels.is_empty());
        (Block { tokens: inside, whole: start..after, statements, is_branch }, after)
    }

    fn statement(self, first: usize) -> Statement {
        let tokens = self.tokens;
        let mut start = first;
        while let Some(end) = self.label_end(start) {
            start = end;
        }
        let mut blocks = Vec::new();
        let mut block = |at, is_branch| {
            let (block, end) = self.block(at, is_branch);
            blocks.push(block);
            end
        };
        let head_end = self.head_end(start);
        let end = match tokens.at(start) {
            _ if start >= self.end || self.depth > MAX_DEPTH => self.end,
            _ if tokens.is(start, Class::Directive) => start + 1,
            b"{" => block(start, false),
            b"if" => {
                let end = block(head_end, true);
                if end < self.end && tokens.at(end) == b"else" { block(end + 1, true) } else { end }
            }
            b"else" => block(start + 1, true),
            b"while" | b"for" => block(head_end, true),
            b"switch" => block(head_end, false),
            b"do" => self.simple_end(block(start + 1, false)),
            b"struct" | b"union" | b"enum" | b"return" => self.simple_end(start),
            _ if tokens.is(start, Class::Word) && tokens.at(head_end) == b"{" => {
                block(head_end, true)
            }
            _ if self.lacks_semicolon(start) => head_end,
            _ => self.simple_end(start),
        };
        Statement { labels: first..start, tokens: start..end.min(self.end), blocks }
    }

    /// The index after the word at `start` and any parentheses that follow it.
    fn head_end(self, start: usize) -> usize {
        if self.tokens.at(start + 1) == b"(" { self.tokens.after(start + 1) } else { start + 1 }
    }

    /// The end of a `case …:`, `name:` or `MACRO(…):` at `start`.
    fn label_end(self, start: usize) -> Option<usize> {
        let colon = match self.tokens.at(start) {
            b"case" => self.tokens.outer(start..self.end).find(|&at| self.tokens.at(at) == b":")?,
            _ if self.tokens.is(start, Class::Word) => self.head_end(start),
            _ => return None,
        };
        (colon < self.end && self.tokens.at(colon) == b":").then_some(colon + 1)
    }

    /// Whether a macro at `start` is a statement, or a loop's head, all by itself.
    fn lacks_semicolon(self, start: usize) -> bool {
        let (tokens, next) = (self.tokens, self.head_end(start));
        let is_call = tokens.is(start, Class::Word) && next > start + 1;
        match tokens.at(next) {
            b"if" | b"else" | b"for" | b"while" | b"do" | b"switch" | b"case" | b"default"
            | b"return" | b"break" | b"continue" | b"goto" => tokens.is(start, Class::Word),
            _ => is_call && tokens.starts_line(next) && tokens.is(next, Class::Word),
        }
    }

    fn simple_end(self, start: usize) -> usize {
        let semicolon = self.tokens.outer(start..self.end).find(|&at| self.tokens.at(at) == b";");
        semicolon.map_or(self.end, |at| at + 1)
    }
}
