//! What a file defines, in a form from which layout and comments are gone.

use std::borrow::Cow;
use std::ops::Range;

use super::declaration::{Declarations, prototype_name};
use super::directive::{self, Directive, Macro};
use super::item::{self, Item, Shape};
use super::statement::{self, Block};
use super::token::{self, Class};
use super::tokens::Tokens;

/// A function, a type, a variable or a macro.
pub(super) struct Definition<'a> {
    pub(super) file: &'a str,
    /// The names that it introduces. There is at least one.
    pub(super) names: Vec<String>,
    pub(super) is_function: bool,
    pub(super) bytes: Range<usize>,
    /// The line of its name, if it is a function, and otherwise its first.
    pub(super) line: u32,
    /// The conditions of the `#if`s around it, and then its own code.
    pub(super) code: Vec<Cow<'a, [u8]>>,
    /// The line of each part of `code`.
    pub(super) lines: Vec<u32>,
}

/// The definitions in `text`. Prototypes, `#include`s and a header's guard define nothing.
pub(super) fn definitions<'a>(file: &'a str, text: &'a [u8]) -> Vec<Definition<'a>> {
    let tokens = Tokens::new(text);
    let mut declarations = Declarations::new(true);
    let mut conditions = Conditions::default();
    let mut found = Vec::new();
    for item in item::items(&tokens, if has_guard(&tokens) { 2 } else { 0 }) {
        if let Some(names) = names(&tokens, &item, &mut declarations) {
            let (is_function, head) = match item.shape {
                Shape::Function { name, .. } => (true, name),
                _ => (false, item.tokens.start),
            };
            let mut definition = Definition {
                file,
                names,
                is_function,
                bytes: tokens.bytes(item.tokens.clone()),
                line: tokens.line(head),
                code: Vec::new(),
                lines: Vec::new(),
            };
            for condition in conditions.0.iter().flatten() {
                definition.push_directive(condition, definition.line);
            }
            definition.push_item(&tokens, &item);
            found.push(definition);
        }
        conditions.follow(&tokens, item.tokens);
    }
    found
}

/// For each open `#if`, its directives so far.
#[derive(Default)]
struct Conditions<'a>(Vec<Vec<&'a [u8]>>);

impl<'a> Conditions<'a> {
    fn follow(&mut self, tokens: &Tokens<'a>, range: Range<usize>) {
        for &(at, directive) in tokens.directives(range) {
            match (directive, self.0.last_mut()) {
                // The token of a branch that is never compiled holds all of that branch.
                (Directive::If { never: true }, _) => self.0.push(Vec::new()),
                (Directive::If { never: false }, _) => self.0.push(vec![tokens.at(at)]),
                (Directive::Else, Some(open)) => open.push(tokens.at(at)),
                (Directive::Endif, _) => drop(self.0.pop()),
                _ => {}
            }
        }
    }
}

fn has_guard(tokens: &Tokens) -> bool {
    let is_directive = |at| tokens.is(at, Class::Directive);
    let defined = Macro::of(tokens.at(1)).filter(|_| is_directive(0) && is_directive(1));
    let is_guard = |it: Macro| {
        directive::words(tokens.at(0)) == ["ifndef", it.name.as_str()] && it.words.is_empty()
    };
    // `#ifndef SIZE`, `#define SIZE 8` and `#endif` give a default, and guard nothing.
    defined.is_some_and(is_guard) && tokens.directives(2..3) != [(2, Directive::Endif)]
}

/// The names that `item` defines, if it is a definition.
fn names(tokens: &Tokens, item: &Item, declarations: &mut Declarations) -> Option<Vec<String>> {
    let range = item.tokens.clone();
    let first = tokens.at(range.start);
    let mut names = match (item.shape, tokens.directives(range.clone())) {
        (Shape::Function { name, .. }, _) => vec![tokens.name(name)],
        (Shape::Directive, [(_, Directive::Define)]) => vec![Macro::of(first)?.name],
        (Shape::Directive, _)
            if directive::words(first).starts_with(&["pragma".into(), "pack".into()]) =>
        {
            vec!["#pragma pack".to_owned()]
        }
        (Shape::Directive, _) => return None,
        (Shape::Declaration, _) => {
            let has_value = tokens.outer(range.clone()).any(|at| tokens.at(at) == b"=");
            let is_elsewhere = first == b"extern" && !has_value;
            if is_elsewhere || prototype_name(tokens, range.clone()).is_some() {
                return None;
            }
            declarations.names(tokens, range.clone())
        }
        (Shape::Unknown, _) => Vec::new(),
    };
    if names.is_empty() {
        let is_word = |at: &usize| tokens.is(*at, Class::Word);
        let ends_a_name = |at: &usize| matches!(tokens.at(*at), b"[" | b"=" | b"(" | b"{");
        let declared =
            range.clone().find(ends_a_name).and_then(|end| (range.start..end).rfind(is_word));
        names.push(tokens.name(declared.or_else(|| range.clone().find(is_word))?));
    }
    Some(names)
}

impl<'a> Definition<'a> {
    fn push_item(&mut self, tokens: &Tokens<'a>, item: &Item) {
        let bare = bare_branches(tokens, item);
        // A definition that moves to another file often gains or loses these.
        let is_linkage = |at: &usize| matches!(tokens.at(*at), b"static" | b"inline");
        for at in item.tokens.clone().skip_while(is_linkage) {
            let line = tokens.line(at);
            for _ in bare.iter().filter(|branch| branch.start == at) {
                self.push(b"{", line);
            }
            if tokens.is(at, Class::Directive) {
                self.push_directive(tokens.at(at), line);
            } else {
                self.push(tokens.at(at), line);
            }
            for _ in bare.iter().filter(|branch| branch.end == at + 1) {
                self.push(b"}", line);
            }
        }
    }

    fn push_directive(&mut self, text: &'a [u8], line: u32) {
        let rest = &text[1..];
        let parts = token::scan(rest);
        self.push(b"#", line);
        for (index, part) in parts.iter().enumerate() {
            self.push(&rest[part.bytes.clone()], line + part.line - 1);
            // Only here does a space count: without one, the macro has parameters.
            if index == 1 && &rest[parts[0].bytes.clone()] == b"define" {
                let has_parameters = rest.get(part.bytes.end) == Some(&b'(');
                self.push(if has_parameters { b"(" } else { b" " }, line);
            }
        }
        self.push(b"\n", line);
    }

    /// Adds a token. A string joins the string before it, as it does for the compiler.
    fn push(&mut self, text: &'a [u8], line: u32) {
        if let (Some(last), [b'"', rest @ ..]) = (self.code.last_mut(), text)
            && let [b'"', before @ .., b'"'] = &last[..]
            && !would_extend_escape(before, rest)
        {
            *last = Cow::Owned([b"\"", before, rest].concat());
            return;
        }
        self.code.push(Cow::Borrowed(text));
        self.lines.push(line);
    }
}

/// Whether joining the two would make `after` part of a numeric escape that `before` ends with.
fn would_extend_escape(before: &[u8], after: &[u8]) -> bool {
    let is_numeric = |escape: &[u8]| match escape {
        [b'x' | b'0'..=b'7', digits @ ..] => digits.iter().all(u8::is_ascii_hexdigit),
        _ => false,
    };
    let last_escape = before.iter().rposition(|byte| *byte == b'\\').map(|at| &before[at + 1..]);
    last_escape.is_some_and(is_numeric) && after.first().is_some_and(u8::is_ascii_hexdigit)
}

/// The branches and loop bodies in `item` that have no braces. A formatter may add them.
pub(super) fn bare_branches(tokens: &Tokens, item: &Item) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut pending: Vec<Block> = match item.shape {
        Shape::Function { body, .. } if tokens.sound => vec![statement::block(tokens, body)],
        _ => Vec::new(),
    };
    while let Some(block) = pending.pop() {
        if block.whole == block.tokens && !block.whole.is_empty() {
            found.push(block.whole);
        }
        pending.extend(block.statements.into_iter().flat_map(|statement| statement.blocks));
    }
    found
}
