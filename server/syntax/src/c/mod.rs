//! C source as it is written, before the preprocessor.
//!
//! Macros and `#if` defeat a grammar on most real files, so the shape of a file comes from its
//! brackets and keywords. tree-sitter reads the one part that needs a grammar: declarations.

mod body;
mod changes;
mod cut;
mod data;
mod declaration;
mod definitions;
mod directive;
mod grammar;
mod item;
mod outline;
mod piece;
mod recast;
mod statement;
#[cfg(test)]
mod tests;
mod token;
mod tokens;
mod uncompiled;

use std::ops::Range;

use crate::Vocabulary;
pub use changes::{Change, Site, changes, taken_back};
pub use cut::{Cut, cut};
pub use directive::generated_mentions;
pub use outline::{fine_outline, outline};
pub use piece::{Kind, Outline, Paste, Piece};
pub use uncompiled::{Compiled, compiled};

/// A function's definition, as far as the text alone shows it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Function {
    /// Its name; for `DEFINE(name) { … }`, the macro's argument.
    pub name: String,
    /// The bytes of the name.
    pub name_range: Range<usize>,
    /// The bytes from its first specifier to its closing brace.
    pub extent: Range<usize>,
}

/// The functions that `text` defines, in order. Any bytes will do.
pub fn functions(text: &[u8]) -> Vec<Function> {
    let tokens = tokens::Tokens::new(text);
    let function = |item: item::Item| {
        let item::Shape::Function { name, .. } = item.shape else { return None };
        let (name_range, extent) = (tokens.bytes(name..name + 1), tokens.bytes(item.tokens));
        Some(Function { name: tokens.name(name), name_range, extent })
    };
    item::items(&tokens, 0).into_iter().filter_map(function).collect()
}

/// What a piece of C mentions, in its macros too. Any bytes will do.
pub fn vocabulary(text: &[u8]) -> Vocabulary {
    let mut vocabulary = Vocabulary::default();
    for token in token::scan(text) {
        let bytes = &text[token.bytes.clone()];
        let spelling = String::from_utf8_lossy(bytes);
        vocabulary.add_bound(&text[..token.bytes.start], &spelling);
        match token.class {
            token::Class::Word => drop(vocabulary.names.insert(spelling.into_owned())),
            token::Class::String | token::Class::Other => vocabulary.add_literal(&spelling),
            token::Class::Directive if spelling.contains("define") => {
                vocabulary.merge(&self::vocabulary(bytes.trim_ascii_start().split_at(1).1));
            }
            token::Class::Directive => {}
        }
    }
    vocabulary
}
