//! Which names a declaration introduces.

use std::ops::Range;

use tree_sitter::{Node, Parser};

use super::item::calls;
use super::token::Class;
use super::tokens::Tokens;

pub(super) struct Declarations {
    parser: Parser,
    /// Whether the grammar is shown `...` as one token, without which it reads no such prototype.
    joins_dots: bool,
}

impl Declarations {
    pub(super) fn new(joins_dots: bool) -> Self {
        let mut parser = Parser::new();
        let language = tree_sitter_c::LANGUAGE.into();
        parser.set_language(&language).expect("the grammar fits the linked tree-sitter");
        Self { parser, joins_dots }
    }

    /// The variables, functions, types and constants declared in `range`; none if it is unclear.
    pub(super) fn names(&mut self, tokens: &Tokens, range: Range<usize>) -> Vec<String> {
        let directives = tokens.directives(range.clone());
        let is_invocation =
            tokens.at(range.start + 1) == b"(" && tokens.after(range.start + 1) + 1 == range.end;
        if is_invocation || directives.iter().any(|(_, directive)| !directive.is_conditional()) {
            return Vec::new();
        }
        let mut text = without_initializers(tokens, range.clone());
        while let Some(at) = text.windows(5).position(|it| self.joins_dots && it == b". . .") {
            text.splice(at..at + 5, *b"...");
        }
        match self.parser.parse(&text, None).filter(|tree| !tree.root_node().has_error()) {
            Some(tree) => declared(tree.root_node(), &text),
            None => prototype_name(tokens, range).map(|at| tokens.name(at)).into_iter().collect(),
        }
    }
}

/// Initializers declare nothing, and are where macros most often confuse the grammar.
fn without_initializers(tokens: &Tokens, range: Range<usize>) -> Vec<u8> {
    let (mut text, mut in_initializer) = (Vec::new(), false);
    for outer in tokens.outer(range) {
        match tokens.at(outer) {
            b"=" => in_initializer = true,
            b"," | b";" => in_initializer = false,
            _ => {}
        }
        for at in outer..tokens.after(outer) {
            if !in_initializer && !tokens.is(at, Class::Directive) {
                text.extend_from_slice(tokens.at(at));
                text.push(b' ');
            }
        }
    }
    text
}

fn declared(root: Node, text: &[u8]) -> Vec<String> {
    let mut names = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        let mut cursor = node.walk();
        match node.kind() {
            "declaration" | "type_definition" => {
                names.extend(node.children_by_field_name("declarator", &mut cursor).map(innermost));
            }
            "enumerator" => names.extend(node.child_by_field_name("name")),
            "struct_specifier" | "union_specifier" | "enum_specifier"
                if node.child_by_field_name("body").is_some() || node.parent() == Some(root) =>
            {
                names.extend(node.child_by_field_name("name"));
            }
            _ => {}
        }
        pending.extend(node.named_children(&mut cursor));
    }
    names.iter().map(|name| String::from_utf8_lossy(&text[name.byte_range()]).into()).collect()
}

fn innermost(mut declarator: Node) -> Node {
    while let Some(inner) =
        declarator.child_by_field_name("declarator").or_else(|| declarator.named_child(0))
    {
        declarator = inner;
    }
    declarator
}

/// The name in `API type name(…) ATTRIBUTE;`, whose macros the grammar cannot place.
pub(super) fn prototype_name(tokens: &Tokens, range: Range<usize>) -> Option<usize> {
    let is_plain = |at| !matches!(tokens.at(at), b"{" | b"=" | b"," | b"typedef");
    let name = calls(tokens, range.clone()).find(|&at| !tokens.is_capitals(at))?;
    let is_wrapped = tokens.at(tokens.after(name + 1)) == b"(";
    let inner = (name + 2..tokens.after(name + 1)).find(|&at| tokens.is(at, Class::Word));
    tokens.outer(range).all(is_plain).then_some(inner.filter(|_| is_wrapped).unwrap_or(name))
}
