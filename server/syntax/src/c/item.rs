//! Splitting a file into its top-level items.

use std::ops::Range;

use super::token::Class;
use super::tokens::Tokens;

pub(super) struct Item {
    pub(super) tokens: Range<usize>,
    pub(super) shape: Shape,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Shape {
    Directive,
    /// Anything that ends with a semicolon.
    Declaration,
    /// The indices of its name and of its opening brace.
    Function {
        name: usize,
        body: usize,
    },
    /// A macro's invocation, or something broken.
    Unknown,
}

/// The most declarations between the head and the body of an old-style definition.
const MAX_OLD_STYLE_PARAMETERS: usize = 32;

pub(super) fn items(tokens: &Tokens, mut start: usize) -> Vec<Item> {
    let mut items: Vec<Item> = Vec::new();
    while start < tokens.len() {
        let mut item = item_at(tokens, start);
        if tokens.at(start) == b"{"
            && let Some((first, name)) = old_style_head(tokens, &items)
        {
            let shape = Shape::Function { name, body: start };
            item = Item { tokens: items[first].tokens.start..item.tokens.end, shape };
            items.truncate(first);
        }
        start = item.tokens.end;
        items.push(item);
    }
    items
}

fn item_at(tokens: &Tokens, start: usize) -> Item {
    let item = |end, shape| Item { tokens: start..end, shape };
    if tokens.is(start, Class::Directive) {
        return item(start + 1, Shape::Directive);
    }
    if let Some(end) = lone_invocation(tokens, start) {
        return item(end, Shape::Unknown);
    }
    let mut initialized = false;
    for at in tokens.outer(start..tokens.len()) {
        match tokens.at(at) {
            b";" => return item(at + 1, Shape::Declaration),
            b"}" => return item(at + 1, Shape::Unknown),
            b"=" => initialized = true,
            b"{" if !initialized && !opens_type(tokens, start..at) => {
                let name = function_name(tokens, start..at);
                let shape = name.map_or(Shape::Unknown, |name| Shape::Function { name, body: at });
                return item(tokens.after(at), shape);
            }
            _ => {}
        }
    }
    item(tokens.len(), Shape::Unknown)
}

/// The end of a `MACRO(…)` that stands for a whole item, rather than for the next one's type.
fn lone_invocation(tokens: &Tokens, start: usize) -> Option<usize> {
    let end = if tokens.at(start + 1) == b"(" { tokens.after(start + 1) } else { start + 1 };
    if !tokens.is_capitals(start) || !tokens.starts_line(end) || tokens.at(end) == b"{" {
        return None;
    }
    let is_alone = end == tokens.len()
        || tokens.line(end) > tokens.line(end - 1) + 1
        || tokens.is(end, Class::Directive)
        || (end > start + 1 && tokens.is_capitals(end) && tokens.at(end + 1) == b"(")
        || (end > start + 1 && matches!(tokens.at(end), b"static" | b"typedef" | b"extern"));
    is_alone.then_some(end)
}

/// Whether a brace after `head` opens the members of a type.
fn opens_type(tokens: &Tokens, head: Range<usize>) -> bool {
    let is_tag = |at: &usize| matches!(tokens.at(*at), b"struct" | b"union" | b"enum");
    let tag = tokens.outer(head.clone()).filter(is_tag).last();
    tag.is_some_and(|tag| calls(tokens, tag..head.end).next().is_none())
}

/// The words in `range` that are followed by parentheses, attributes aside.
pub(super) fn calls(tokens: &Tokens, range: Range<usize>) -> impl Iterator<Item = usize> {
    tokens.outer(range).filter(|&at| {
        let is_attribute = matches!(tokens.at(at), b"__declspec" | b"__asm__" | b"_Alignas")
            || tokens.at(at + 2) == b"(";
        tokens.is(at, Class::Word) && tokens.at(at + 1) == b"(" && !is_attribute
    })
}

fn function_name(tokens: &Tokens, head: Range<usize>) -> Option<usize> {
    let calls: Vec<usize> = calls(tokens, head.clone()).collect();
    let name = *calls.iter().rfind(|&&at| !tokens.is_capitals(at)).or(calls.last())?;
    let group = name + 2..tokens.after(name + 1);
    // The parentheses of `void (*name(int))(void)` and `int (name)(void)` hold the name.
    let is_wrapped = tokens.at(group.end) == b"(";
    let is_macro =
        tokens.is_capitals(name) && (name == head.start || tokens.before(name) == b"static");
    let inner = group.into_iter().find(|&at| tokens.is(at, Class::Word));
    Some(inner.filter(|_| is_wrapped || is_macro).unwrap_or(name))
}

/// For `int f(a, b) int a; int b; {`, which of the last items starts it, and the name's index.
fn old_style_head(tokens: &Tokens, items: &[Item]) -> Option<(usize, usize)> {
    let last = items.iter().enumerate().rev().take(MAX_OLD_STYLE_PARAMETERS);
    last.take_while(|(_, item)| item.shape == Shape::Declaration).find_map(|(index, item)| {
        let name = calls(tokens, item.tokens.clone()).next()?;
        tokens.is(tokens.after(name + 1), Class::Word).then_some((index, name))
    })
}
