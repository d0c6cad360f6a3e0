//! The items of a file, which are the pieces in which a person reads it.

use std::ops::Range;

use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxNode, ast};

use super::outline::Function;
use super::source::{Lines, is_test, parse, span};

/// A constant of this many lines is a table, if it holds only data.
const MIN_TABLE_LINES: usize = 10;

/// A function, a type, an `impl` or the like.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Item {
    /// Such as `fn Lexer::next`, `struct Token` or `impl Lexer`.
    pub title: String,
    /// What sort it is.
    pub kind: ItemKind,
    /// Its lines with its comments and attributes, counted from 0.
    pub lines: Range<usize>,
    /// The items within an `impl`, a trait or a module.
    pub members: Vec<Item>,
}

/// The sorts of item that a review treats apart.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ItemKind {
    /// A `use`, or a module that has a file of its own.
    Import,
    /// A long constant with no code in it.
    Table,
    /// An item that only `cargo test` compiles.
    Test,
    /// Any other.
    Other,
}

/// The items of a file, in order. Broken code gives what can be recognised.
pub fn items(text: &str) -> Vec<Item> {
    within(parse(text).syntax(), &Lines::new(text))
}

pub(super) fn within(parent: &SyntaxNode, lines: &Lines) -> Vec<Item> {
    let items = parent.children().filter(|node| ast::Item::can_cast(node.kind()));
    items.map(|node| item(&node, lines)).collect()
}

fn item(node: &SyntaxNode, lines: &Lines) -> Item {
    let bytes = span(node);
    let own_lines = lines.at(bytes.start) as usize - 1..lines.at(bytes.end - 1) as usize;
    let is_list = |kind| matches!(kind, SyntaxKind::ITEM_LIST | SyntaxKind::ASSOC_ITEM_LIST);
    let list = node.children().find(|child| is_list(child.kind()));
    let kind = match node.kind() {
        _ if is_test(node) => ItemKind::Test,
        SyntaxKind::USE | SyntaxKind::EXTERN_CRATE => ItemKind::Import,
        SyntaxKind::MODULE if list.is_none() => ItemKind::Import,
        SyntaxKind::CONST | SyntaxKind::STATIC
            if own_lines.len() >= MIN_TABLE_LINES && is_only_data(node) =>
        {
            ItemKind::Table
        }
        _ => ItemKind::Other,
    };
    let members = list.map(|list| within(&list, lines)).unwrap_or_default();
    Item { title: title(node, lines), kind, lines: own_lines, members }
}

fn is_only_data(node: &SyntaxNode) -> bool {
    let is_code = |kind| {
        matches!(kind, SyntaxKind::BLOCK_EXPR | SyntaxKind::CLOSURE_EXPR | SyntaxKind::MACRO_EXPR)
    };
    let mut kinds = node.descendants().map(|it| it.kind());
    node.descendants().any(|it| it.kind() == SyntaxKind::ARRAY_EXPR) && !kinds.any(is_code)
}

fn title(node: &SyntaxNode, lines: &Lines) -> String {
    if let Some(function) = ast::Fn::cast(node.clone()).and_then(|it| Function::of(&it, lines)) {
        return format!("fn {}", function.qualified_name());
    }
    if let Some(block) = ast::Impl::cast(node.clone()) {
        let types = block.trait_().into_iter().chain(block.self_ty()).map(|it| it.to_string());
        return format!("impl {}", types.collect::<Vec<_>>().join(" for "));
    }
    let name = node.children().find_map(ast::Name::cast);
    let tokens = node.children_with_tokens().filter_map(|child| child.into_token());
    let mut keywords = tokens.filter(|token| token.text().starts_with(char::is_alphabetic));
    let keyword = keywords.next().map_or_else(|| "macro".to_owned(), |it| it.text().to_owned());
    name.map_or_else(|| keyword.clone(), |name| format!("{keyword} {name}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_have_titles_kinds_and_their_comments() {
        let table = format!("static T: [u8; 9] = [\n{}];\n", "1,\n".repeat(9));
        let text =
            "use a::b;\n\n/// Doc.\npub struct A;\nimpl Display for A {\n    fn fmt() {}\n}\n";
        let items = items(&(text.to_owned() + &table));
        let shown: Vec<_> =
            items.iter().map(|it| (&*it.title, it.kind, it.lines.clone())).collect();
        assert_eq!(
            shown,
            [
                ("use", ItemKind::Import, 0..1),
                ("struct A", ItemKind::Other, 2..4),
                ("impl Display for A", ItemKind::Other, 4..7),
                ("static T", ItemKind::Table, 7..18),
            ]
        );
        assert_eq!(items[2].members[0].title, "fn A::fmt");
    }
}
