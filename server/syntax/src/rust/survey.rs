//! What a reviewer wants to know about a file from its text alone.

use std::ops::Range;

use ra_ap_syntax::{AstNode, NodeOrToken, SyntaxKind, SyntaxNode, SyntaxToken, T, WalkEvent, ast};

use super::items::{self, Item};
use super::outline::Function;
use super::source::{Lines, is_test, parse};
use crate::Vocabulary;

/// How a translator starts a comment that owns up to a difference from the C.
const DEPARTURE: &str = "Departure:";

/// The starts of the names of library functions that a port is apt to use for one of C's, and which
/// differ from it on some input: in what is space or a letter, in rounding, at a limit, or on bytes
/// that are not UTF-8.
const LOOKALIKES: [&str; 23] = [
    "chars",
    "clamp",
    "fract",
    "from_str",
    "from_utf8",
    "is_alpha",
    "is_ascii_whitespace",
    "is_whitespace",
    "lines",
    "parse",
    "partial_cmp",
    "powi",
    "read_line",
    "read_to_string",
    "rem_euclid",
    "round",
    "saturating_",
    "sort",
    "split_whitespace",
    "to_lowercase",
    "to_uppercase",
    "total_cmp",
    "trim",
];

/// One file of Rust. Lines count from 0, and code that only `cargo test` compiles is left out of the
/// functions and the signs.
#[derive(Debug, Clone, Default)]
pub struct Survey {
    /// Its items.
    pub items: Vec<Item>,
    /// Its functions, nested ones too.
    pub functions: Vec<Surveyed>,
    /// What the code outside functions mentions, such as constants.
    pub shared: Vocabulary,
    /// What deserves a look, each with its line.
    pub signs: Vec<(usize, Sign)>,
    /// The tokens and comments, each with its lines.
    tokens: Vec<(Range<usize>, String)>,
}

/// A function, and what it mentions.
#[derive(Debug, Clone)]
pub struct Surveyed {
    /// The function.
    pub function: Function,
    /// What it mentions.
    pub vocabulary: Vocabulary,
}

/// Something in the text at which ports go wrong.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Sign {
    /// A comment that says how the Rust differs from the C, with its words.
    Departure(String),
    /// An `unsafe` block or item.
    Unsafe,
    /// An `as`, which can truncate or change a sign.
    Cast,
    /// An index or a slice, which can panic.
    Index,
    /// An `unwrap`, an `expect` or a macro that panics.
    Unwrap,
    /// A call of this library function, which is nearly but not quite one of C's.
    Lookalike(String),
    /// A comparison, a constant, arithmetic or a branch: a place where a slip still compiles.
    Choice,
}

/// Surveys one file. Broken code gives what can be recognised.
pub fn survey(text: &str) -> Survey {
    let (file, lines) = (parse(text), Lines::new(text));
    let mut survey = Survey { items: items::within(file.syntax(), &lines), ..Survey::default() };
    survey.read(file.syntax(), text, &lines);

    for token in tokens_of(file.syntax()).filter(|it| it.kind() != SyntaxKind::WHITESPACE) {
        let bytes: Range<usize> = token.text_range().into();
        let own_lines = lines.at(bytes.start) as usize - 1..lines.at(bytes.end - 1) as usize;
        survey.tokens.push((own_lines, token.text().to_owned()));
    }
    survey
}

impl Survey {
    /// The tokens that touch `lines`, without the commas that rustfmt puts before a closing bracket.
    pub fn tokens_on(&self, lines: &Range<usize>) -> Vec<&str> {
        let first = self.tokens.partition_point(|(own, _)| own.end <= lines.start);
        let end = self.tokens.partition_point(|(own, _)| own.start < lines.end).max(first);
        let text = |index: usize| self.tokens.get(index).map_or("", |(_, text)| text.as_str());
        let is_trailing = |index| text(index) == "," && [")", "]", "}"].contains(&text(index + 1));
        (first..end).filter(|index| !is_trailing(*index)).map(text).collect()
    }

    /// Walks the tree without recursion, since c2rust nests each `else if` deeper than the last.
    fn read(&mut self, file: &SyntaxNode, text: &str, lines: &Lines) {
        let mut open_functions = Vec::new();
        let mut walk = file.preorder_with_tokens();
        while let Some(event) = walk.next() {
            match event {
                WalkEvent::Enter(NodeOrToken::Node(node)) => {
                    if node.kind() == SyntaxKind::ATTR || is_test(&node) {
                        walk.skip_subtree();
                    } else if let Some(function) = ast::Fn::cast(node.clone())
                        && let Some(function) = Function::of(&function, lines)
                    {
                        open_functions.push((node, self.functions.len()));
                        self.functions
                            .push(Surveyed { function, vocabulary: Vocabulary::default() });
                    }
                }
                WalkEvent::Enter(NodeOrToken::Token(token)) => {
                    let function = open_functions.last().map(|(_, index)| *index);
                    self.read_token(&token, function, text, lines);
                }
                WalkEvent::Leave(left) => {
                    open_functions.pop_if(|(node, _)| left.as_node() == Some(node));
                }
            }
        }
    }

    /// Reads `token`, which lies in the function with the index `function` if there is one.
    fn read_token(
        &mut self,
        token: &SyntaxToken,
        function: Option<usize>,
        text: &str,
        lines: &Lines,
    ) {
        let Some(parent) = token.parent().map(|node| node.kind()) else { return };
        let vocabulary = match function {
            Some(index) => &mut self.functions[index].vocabulary,
            None => &mut self.shared,
        };
        let start = usize::from(token.text_range().start());
        vocabulary.add_bound(&text.as_bytes()[..start], token.text());
        if token.kind() == SyntaxKind::IDENT {
            vocabulary.names.insert(token.text().to_owned());
        } else if token.kind().is_literal() && parent != SyntaxKind::NAME_REF {
            vocabulary.add_literal(token.text());
        }
        // Outside functions a constant is one of many in a list, and the cases cannot weigh it.
        let sign = sign(token, parent).filter(|it| function.is_some() || *it != Sign::Choice);
        self.signs.extend(sign.map(|sign| (lines.at(start) as usize - 1, sign)));
    }
}

fn tokens_of(node: &SyntaxNode) -> impl Iterator<Item = SyntaxToken> {
    node.descendants_with_tokens().filter_map(|it| it.into_token())
}

/// The arguments of a macro are not parsed, so there a token is judged by its neighbours.
fn sign(token: &SyntaxToken, parent: SyntaxKind) -> Option<Sign> {
    let is_in_macro = parent == SyntaxKind::TOKEN_TREE;
    let follows =
        |kinds: &[SyntaxKind]| token.prev_token().is_some_and(|it| kinds.contains(&it.kind()));
    let precedes = |kind| token.next_token().is_some_and(|it| it.kind() == kind);
    let is_own_method = || {
        let receiver = token.prev_token().and_then(|dot| dot.prev_token());
        receiver.is_some_and(|it| matches!(it.kind(), T![self] | T![Self]))
    };
    let is_lookalike = |name: &str| {
        let is_call = precedes(T!['(']) || precedes(T![::]);
        let is_program_parser = name.starts_with("parse") && name != "parse";
        is_call && !is_program_parser && LOOKALIKES.iter().any(|start| name.starts_with(start))
    };
    Some(match token.kind() {
        SyntaxKind::COMMENT => Sign::Departure(departure(token)?),
        T![unsafe] => Sign::Unsafe,
        T![as] if parent == SyntaxKind::CAST_EXPR || is_in_macro => Sign::Cast,
        T!['['] if parent == SyntaxKind::INDEX_EXPR => Sign::Index,
        T!['['] if is_in_macro && follows(&[SyntaxKind::IDENT, T![')'], T![']']]) => Sign::Index,
        SyntaxKind::IDENT => match token.text() {
            "unwrap" | "expect" if follows(&[T![.]]) && precedes(T!['(']) && !is_own_method() => {
                Sign::Unwrap
            }
            name if follows(&[T![.], T![::]]) && is_lookalike(name) && !is_own_method() => {
                Sign::Lookalike(name.to_owned())
            }
            "panic" | "unreachable" | "assert" | "todo" if precedes(T![!]) => Sign::Unwrap,
            _ if parent == SyntaxKind::NAME_REF && follows(&[T![.]]) && precedes(T!['(']) => {
                Sign::Choice
            }
            _ => return None,
        },
        T![if] | T![while] | T![for] | T![=>] | T![true] | T![false] => Sign::Choice,
        kind if kind.is_literal() && parent != SyntaxKind::NAME_REF => Sign::Choice,
        kind if kind.is_punct() && parent == SyntaxKind::BIN_EXPR => Sign::Choice,
        _ => return None,
    })
}

/// The words of a departure that starts in `comment`, with the comments that go on under it.
fn departure(comment: &SyntaxToken) -> Option<String> {
    let words = |token: &SyntaxToken| token.text().trim_matches(['/', '*', '!']).trim().to_owned();
    let mut text = words(comment).strip_prefix(DEPARTURE)?.trim().to_owned();
    let mut last = comment.clone();
    while let Some(space) = last.next_token().filter(|it| it.text().matches('\n').count() == 1)
        && let Some(next) = space.next_token().filter(|it| it.kind() == SyntaxKind::COMMENT)
        && !words(&next).starts_with(DEPARTURE)
    {
        text = format!("{text} {}", words(&next));
        last = next;
    }
    Some(text)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn signs_are_found_in_code_and_macros_but_not_in_tests() {
        let text = "use a as b;
            fn f(v: &[u8]) {
                // Departure: the C reads past
                // the end here.
                g(v[i] as i8);
                println!(v[i], x.unwrap());
                self.expect(x.trim());
            }
            #[test]
            fn t() { v[i].unwrap(); }";
        let mut signs = survey(text).signs;
        signs.retain(|(_, sign)| *sign != Sign::Choice);
        let departure = Sign::Departure("the C reads past the end here.".to_owned());
        let expected = [
            (2, departure),
            (4, Sign::Index),
            (4, Sign::Cast),
            (5, Sign::Index),
            (5, Sign::Unwrap),
            (6, Sign::Lookalike("trim".to_owned())),
        ];
        assert_eq!(signs, expected);
    }

    #[test]
    fn layout_leaves_the_tokens_alone_but_the_inside_of_a_string_does_not() {
        let tokens = |text: &str, lines| survey(text).tokens_on(&lines).join(" ");
        assert_eq!(tokens("fn f() { g(a, b) }", 0..1), tokens("fn f() {\ng(\na,\nb,\n) }", 0..5));
        assert_ne!(
            tokens("const A: _ = \"\n a\n\";", 1..2),
            tokens("const A: _ = \"\na\n\";", 1..2)
        );
    }
}
