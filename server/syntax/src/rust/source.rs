//! Parsing, and the small questions that every other module asks of a tree.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ra_ap_syntax::{AstNode, Edition, Parse, SourceFile, SyntaxKind, SyntaxNode, ast};

/// A crate: each file's bytes, by its path relative to the crate's root, with `/` between parts.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Under 2021 `gen` is still a name, and everything that 2024 added parses too.
const EDITION: Edition = Edition::Edition2021;

/// Never fails: broken code gives a tree with error nodes.
pub(super) fn parse(text: &str) -> SourceFile {
    SourceFile::parse(text, EDITION).tree()
}

/// A source file, in a form that threads can share.
pub(super) struct Parsed {
    pub path: String,
    pub text: Arc<str>,
    pub tree: Parse<SourceFile>,
}

pub(super) fn parse_all(files: &Files) -> Vec<Parsed> {
    let sources: Vec<_> = sources(files).collect();
    let parse = |(): &mut (), index: usize| {
        let (path, text) = &sources[index];
        let tree = SourceFile::parse(text, EDITION);
        Parsed { path: (*path).to_owned(), text: text.as_str().into(), tree }
    };
    ferry_pool::map_with(sources.len(), || (), parse)
}

/// The `.rs` files of a crate, as text.
pub(super) fn sources(files: &Files) -> impl Iterator<Item = (&str, String)> {
    files
        .iter()
        .filter(|(path, _)| path.ends_with(".rs"))
        .map(|(path, bytes)| (path.as_str(), String::from_utf8_lossy(bytes).into_owned()))
}

/// A node's bytes in its file.
pub(super) fn span(node: &SyntaxNode) -> Range<usize> {
    node.text_range().into()
}

/// An item's bytes without the comments and attributes above it.
pub(super) fn bare_span(item: &SyntaxNode) -> Range<usize> {
    let first = item
        .children_with_tokens()
        .find(|child| !child.kind().is_trivia() && child.kind() != SyntaxKind::ATTR);
    let whole = span(item);
    first.map_or(whole.start, |child| child.text_range().start().into())..whole.end
}

/// Turns byte offsets into lines.
pub(super) struct Lines(Vec<usize>);

impl Lines {
    pub(super) fn new(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    /// The line, counted from 1, that holds the byte at `offset`.
    pub(super) fn at(&self, offset: usize) -> u32 {
        self.0.partition_point(|&newline| newline < offset) as u32 + 1
    }
}

/// The last segment of the path that a call names.
pub(super) fn callee_name(call: &ast::CallExpr) -> Option<String> {
    let ast::Expr::PathExpr(callee) = call.expr()? else { return None };
    Some(callee.path()?.segment()?.name_ref()?.text().to_string())
}

/// Whether an attribute gives its item a symbol that other code can link to.
pub(super) fn is_export(attribute: &ast::Attr) -> bool {
    let text = attribute.to_string();
    text.contains("no_mangle") || text.contains("export_name")
}

/// The name by which the linker knows an exported or foreign item.
pub(super) fn symbol(item: &SyntaxNode) -> Option<String> {
    let attributes = item.children().filter_map(ast::Attr::cast).map(|it| it.to_string());
    let mut renames =
        attributes.filter(|it| it.contains("link_name") || it.contains("export_name"));
    match renames.next() {
        Some(attribute) => attribute.split('"').nth(1).map(str::to_owned),
        None => Some(item.children().find_map(ast::Name::cast)?.to_string()),
    }
}

/// The edition that a crate's manifest names, or cargo's default.
pub fn edition(files: &Files) -> String {
    let named = || {
        let manifest: toml::Table = str::from_utf8(files.get("Cargo.toml")?).ok()?.parse().ok()?;
        Some(manifest.get("package")?.get("edition")?.as_str()?.to_owned())
    };
    named().unwrap_or_else(|| "2015".to_owned())
}

/// Whether a node is an item that only `cargo test` compiles.
pub(super) fn is_test(node: &SyntaxNode) -> bool {
    if !ast::Item::can_cast(node.kind()) {
        return false;
    }
    let attributes = node.children().take_while(|child| child.kind() == SyntaxKind::ATTR);
    attributes.map(|it| it.to_string()).any(|it| it == "#[test]" || it == "#[cfg(test)]")
}
