//! A source file as a flat list of tokens, which looks the same inside and outside macros.

use std::ops::Range;

use ferry_model::gate::Finding;
use ra_ap_syntax::ast::{self, AstToken, HasName};
use ra_ap_syntax::{AstNode, SyntaxKind, SyntaxToken};

use crate::rust::source::{Lines, is_test, parse, span};

pub(super) struct Token {
    /// A word without its `r#`, a literal as written, or one character of punctuation.
    pub text: String,
    /// The value of a string literal.
    pub string: Option<String>,
    pub line: u32,
    /// Compiled only by `cargo test`.
    pub in_test: bool,
    /// Inside `#[…]` or `#![…]`.
    pub in_attribute: bool,
}

pub(super) struct Source {
    pub path: String,
    pub tokens: Vec<Token>,
    /// Each `mod name;`, and whether it is compiled only by `cargo test`.
    pub modules: Vec<(String, bool)>,
}

impl Source {
    pub(super) fn new(path: &str, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(bytes);
        let (tree, lines) = (parse(&text), Lines::new(&text));
        let root = tree.syntax();
        let tests: Vec<_> = root.descendants().filter(is_test).map(|item| span(&item)).collect();
        let in_test = |offset: usize| tests.iter().any(|test| test.contains(&offset));

        let mut tokens = Vec::new();
        for token in root.descendants_with_tokens().filter_map(|element| element.into_token()) {
            let offset = token.text_range().start().into();
            let mut push = |text: String| {
                let (string, line) = (string_value(&token), lines.at(offset));
                let in_test = in_test(offset);
                tokens.push(Token { text, string, line, in_test, in_attribute: false });
            };
            if token.kind().is_punct() {
                token.text().chars().for_each(|character| push(character.into()));
            } else if !token.kind().is_trivia() && !token.text().starts_with("//") {
                push(token.text().trim_start_matches("r#").to_owned());
            }
        }
        let modules = root.descendants().filter_map(ast::Module::cast).filter_map(|module| {
            Some((module.name()?.text().to_string(), in_test(span(module.syntax()).start)))
        });
        let mut source = Self { path: path.to_owned(), tokens, modules: modules.collect() };
        source.mark_attributes();
        source
    }

    /// The text of the token at `index`, or nothing past either end.
    pub(super) fn text(&self, index: usize) -> &str {
        self.tokens.get(index).map_or("", |token| &token.text)
    }

    /// Whether the tokens from `index` on are `words`.
    pub(super) fn reads(&self, index: usize, words: &[&str]) -> bool {
        words.iter().enumerate().all(|(offset, word)| self.text(index + offset) == *word)
    }

    /// The tokens between the bracket at `open` and its partner. Empty if it is no bracket.
    pub(super) fn group(&self, open: usize) -> Range<usize> {
        let mut depth = 0;
        for index in open..self.tokens.len() {
            match self.text(index) {
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                _ => {}
            }
            if depth <= 0 {
                return (open + 1).min(index)..index;
            }
        }
        self.tokens.len()..self.tokens.len()
    }

    /// The arguments, if a macro is called at `index`.
    pub(super) fn macro_arguments(&self, index: usize) -> Option<Range<usize>> {
        let called = self.text(index + 1) == "!" && matches!(self.text(index + 2), "(" | "[" | "{");
        called.then(|| self.group(index + 2))
    }

    /// The values of the string literals among some tokens.
    pub(super) fn strings(&self, range: Range<usize>) -> impl Iterator<Item = &str> {
        self.tokens[range].iter().filter_map(|token| token.string.as_deref())
    }

    pub(super) fn finding(&self, index: usize, rule: &str, message: impl Into<String>) -> Finding {
        Finding::new(rule, message).at(&self.path, self.tokens[index].line)
    }

    fn mark_attributes(&mut self) {
        for index in 0..self.tokens.len() {
            let open = index + 1 + usize::from(self.text(index + 1) == "!");
            if self.text(index) == "#" && self.text(open) == "[" {
                let inside = self.group(open);
                self.tokens[inside].iter_mut().for_each(|token| token.in_attribute = true);
            }
        }
    }
}

fn string_value(token: &SyntaxToken) -> Option<String> {
    let lossy = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    match token.kind() {
        SyntaxKind::STRING => Some(ast::String::cast(token.clone())?.value().ok()?.into_owned()),
        SyntaxKind::BYTE_STRING => {
            Some(lossy(&ast::ByteString::cast(token.clone())?.value().ok()?))
        }
        SyntaxKind::C_STRING => Some(lossy(&ast::CString::cast(token.clone())?.value().ok()?)),
        _ => None,
    }
}
