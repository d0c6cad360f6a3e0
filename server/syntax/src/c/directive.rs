//! Reading preprocessor lines.

use std::collections::{BTreeMap, BTreeSet};

use super::data::member;
use super::piece::Paste;
use super::token::{self, Class};

/// What a directive does, as far as cutting cares.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Directive {
    /// Opens a conditional, whose first branch may be one that no C compiler takes.
    If {
        never: bool,
    },
    /// `#else` or `#elif`.
    Else,
    Endif,
    Define,
    Undefine,
    /// Includes a file by `<name>`.
    IncludeSystem,
    /// Includes something other than a header, which may define anything.
    IncludeCode,
    /// `#line`.
    Line,
    Other,
}

impl Directive {
    pub(super) fn of(text: &[u8]) -> Self {
        let first_line = text.split(|&byte| byte == b'\n').next().unwrap_or(text);
        let parts: Vec<&[u8]> = parts(first_line).into_iter().map(|(_, part)| part).collect();
        match parts[..] {
            [b"if", b"0"]
            | [b"ifdef", b"__cplusplus"]
            | [b"if", b"defined", b"__cplusplus"]
            | [b"if", b"defined", b"(", b"__cplusplus", b")"] => Self::If { never: true },
            [b"if" | b"ifdef" | b"ifndef", ..] => Self::If { never: false },
            [b"else" | b"elif" | b"elifdef" | b"elifndef", ..] => Self::Else,
            [b"endif", ..] => Self::Endif,
            [b"define", ..] => Self::Define,
            [b"undef", _, ..] => Self::Undefine,
            [b"line", ..] => Self::Line,
            [b"include", b"<", ..] => Self::IncludeSystem,
            [b"include", name, ..] if !name.ends_with(b".h\"") => Self::IncludeCode,
            _ => Self::Other,
        }
    }

    pub(super) fn is_conditional(self) -> bool {
        matches!(self, Self::If { .. } | Self::Else | Self::Endif)
    }
}

/// A `#define`.
pub(super) struct Macro {
    pub(super) name: String,
    /// It has neither parameters nor a replacement: all that matters is that it is defined.
    pub(super) is_flag: bool,
    /// The words of its replacement, without its parameters.
    pub(super) words: Vec<String>,
    /// The members that its replacement names, each after a dot.
    pub(super) members: Vec<String>,
    pub(super) pastes: Vec<Paste>,
}

impl Macro {
    pub(super) fn of(text: &[u8]) -> Option<Self> {
        let parts = parts(text);
        let [(_, b"define"), (Class::Word, name), rest @ ..] = &parts[..] else { return None };
        let call = [name, &b"("[..]].concat();
        let has_parameters = rest.first().is_some_and(|(_, part)| part == b"(")
            && text.windows(call.len()).any(|window| window == call);
        let close = rest.iter().position(|(_, part)| part == b")").filter(|_| has_parameters);
        let (parameters, body) = rest.split_at(close.unwrap_or(0));
        let is_own = |part: &Part| part.0 == Class::Word && !parameters.contains(part);

        let name = string(name);
        let pastes = body.windows(3).filter(|three| three[1].1 == b"##").map(|three| {
            let own = |part: &Part| if is_own(part) { string(part.1) } else { String::new() };
            Paste { by: name.clone(), prefix: own(&three[0]), suffix: own(&three[2]) }
        });
        let pastes = pastes.collect();
        let is_member = |at: usize| at > 0 && matches!(body[at - 1].1, b"." | b"->");
        let (members, words): (Vec<_>, Vec<_>) =
            (0..body.len()).filter(|&at| is_own(&body[at])).partition(|&at| is_member(at));
        let members = members.into_iter().map(|at| member(body[at].1)).collect();
        let words = words.into_iter().map(|at| string(body[at].1)).collect();
        Some(Self { name, is_flag: rest.is_empty(), words, members, pastes })
    }
}

/// The names that a generated file may use, by the file that `#line` says they were copied from.
/// Those before any `#line` are under the empty name.
pub fn generated_mentions(text: &[u8]) -> BTreeMap<String, BTreeSet<String>> {
    let (mut mentions, mut origin) = (BTreeMap::<_, BTreeSet<_>>::new(), String::new());
    for token in token::scan(text) {
        let spelling = &text[token.bytes];
        if token.class == Class::Directive
            && let [(_, b"line"), _, (Class::String, [_, path @ .., _])] = parts(spelling)[..]
        {
            origin = string(path);
        } else if matches!(token.class, Class::Word | Class::Directive) {
            mentions.entry(origin.clone()).or_default().extend(words(spelling));
        }
    }
    mentions
}

/// Every word in some text, those in directives too.
pub(super) fn words(text: &[u8]) -> Vec<String> {
    let mut found = Vec::new();
    let mut pending = vec![text];
    while let Some(text) = pending.pop() {
        for token in token::scan(text) {
            match (token.class, &text[token.bytes]) {
                (Class::Word, word) => found.push(string(word)),
                (Class::Directive, [_, rest @ ..]) if !rest.starts_with(b"include") => {
                    pending.push(rest);
                }
                _ => {}
            }
        }
    }
    found
}

type Part<'a> = (Class, &'a [u8]);

/// The tokens after the `#`.
fn parts(directive: &[u8]) -> Vec<Part<'_>> {
    let text = directive.get(1..).unwrap_or_default();
    token::scan(text).into_iter().map(|token| (token.class, &text[token.bytes])).collect()
}

fn string(word: &[u8]) -> String {
    String::from_utf8_lossy(word).into_owned()
}
