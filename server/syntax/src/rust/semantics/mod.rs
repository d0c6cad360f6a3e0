//! What the names and expressions of a crate mean, without a compiler.
//!
//! Types flow outwards only, from declarations and casts to the expressions around them. That is
//! enough for c2rust's output, which spells out nearly every type; the rest is [`Ty::Unknown`].

mod infer;
mod items;
mod library;
mod ty;

use std::collections::HashSet;

use ra_ap_syntax::{AstNode, SyntaxNode, ast};
use rustc_hash::FxHashMap as HashMap;

pub(super) use items::{Items, Unit};
pub(super) use ty::{Int, Signature, Ty};

use super::source::{Files, Parsed, parse_all, symbol};

/// A parsed crate, with the type of each expression and the declaration behind each name.
pub(super) struct Semantics {
    pub items: Items,
    facts: Facts,
}

#[derive(Default)]
struct Facts {
    /// Of expressions and bindings.
    types: HashMap<SyntaxNode, Ty>,
    /// From a path expression to the binding, function, static or constant that it names.
    declarations: HashMap<SyntaxNode, SyntaxNode>,
    /// From a macro call to its arguments, and the macro's body, parsed as code.
    expansions: HashMap<SyntaxNode, Vec<SyntaxNode>>,
    /// The items of `extern` blocks.
    foreign: Vec<SyntaxNode>,
}

impl Semantics {
    pub(super) fn new(files: &Files) -> Self {
        let mut semantics = Self::of_items(&parse_all(files));
        (0..semantics.items.units.len()).for_each(|unit| semantics.read(unit));
        semantics
    }

    /// Knows the items of every file, and nothing of what is inside them until it is [`Self::read`].
    pub(super) fn of_items(parsed: &[Parsed]) -> Self {
        Self { items: Items::new(parsed), facts: Facts::default() }
    }

    pub(super) fn read(&mut self, unit: usize) {
        infer::file(&self.items, &self.items.units[unit], &mut self.facts);
    }

    /// The type of an expression or a binding.
    pub(super) fn type_of(&self, node: &impl AstNode) -> &Ty {
        self.facts.types.get(node.syntax()).unwrap_or(&self.items.unknown)
    }

    /// The binding, function, static or constant that an expression names.
    pub(super) fn declaration<N: AstNode>(&self, expression: &impl AstNode) -> Option<N> {
        N::cast(self.declaration_at(expression.syntax())?.clone())
    }

    pub(super) fn declaration_at(&self, expression: &SyntaxNode) -> Option<&SyntaxNode> {
        self.facts.declarations.get(expression)
    }

    /// Each path expression, with what it names. Those inside macro calls are in trees of their own.
    pub(super) fn references(&self) -> impl Iterator<Item = (&SyntaxNode, &SyntaxNode)> {
        self.facts.declarations.iter()
    }

    /// The symbols that `extern` blocks declare, those inside functions too.
    pub(super) fn foreign_symbols(&self) -> HashSet<String> {
        self.facts.foreign.iter().filter_map(symbol).collect()
    }

    /// The function or static that the crate exports under a symbol.
    pub(super) fn exporter(&self, name: &str) -> Option<&SyntaxNode> {
        self.items.exports.get(name)
    }

    pub(super) fn expansions(&self, call: &ast::MacroCall) -> &[SyntaxNode] {
        self.facts.expansions.get(call.syntax()).map_or(&[], Vec::as_slice)
    }
}
