//! Splitting bytes into tokens.

use std::ops::Range;

const BOM: &[u8] = b"\xEF\xBB\xBF";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Class {
    /// An identifier or a keyword.
    Word,
    /// A string literal.
    String,
    /// A whole preprocessor line.
    Directive,
    /// Punctuation, a number or a character literal.
    Other,
}

#[derive(Debug, Clone)]
pub(super) struct Token {
    pub(super) class: Class,
    pub(super) bytes: Range<usize>,
    /// The line that it starts on, counted from 1.
    pub(super) line: u32,
    /// Where the next line starts, if nothing but comments follows the token on its own.
    pub(super) next_line: Option<usize>,
}

/// Where the text starts, after any byte order mark.
pub(super) fn start(text: &[u8]) -> usize {
    if text.starts_with(BOM) { BOM.len() } else { 0 }
}

pub(super) fn scan(text: &[u8]) -> Vec<Token> {
    let mut tokens: Vec<Token> = Vec::new();
    let (mut at, mut line) = (start(text), 1);
    while let Some(&byte) = text.get(at) {
        let starts_line = tokens.last().is_none_or(|last| last.next_line.is_some());
        let end = if let Some(end) = blank_end(text, at) {
            end
        } else if byte == b'\n' {
            if let Some(last) = tokens.last_mut() {
                last.next_line.get_or_insert(at + 1);
            }
            at + 1
        } else {
            let (class, end) = match byte {
                b'#' if starts_line => (Class::Directive, directive_end(text, at)),
                _ => token_at(text, at),
            };
            tokens.push(Token { class, bytes: at..end, line, next_line: None });
            end
        };
        line += text[at..end].iter().fold(0, |lines, &byte| lines + u32::from(byte == b'\n'));
        at = end;
    }
    if let Some(last) = tokens.last_mut() {
        last.next_line.get_or_insert(text.len());
    }
    tokens
}

fn token_at(text: &[u8], at: usize) -> (Class, usize) {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..);
    let word_end = || at + text[at..].iter().take_while(|byte| in_word(byte)).count();
    match &text[at..] {
        [b'"', ..] => (Class::String, literal_end(text, at)),
        [b'\'', ..] => (Class::Other, literal_end(text, at)),
        [b'-', b'>' | b'-', ..] | [b'+', b'+', ..] | [b'#', b'#', ..] => (Class::Other, at + 2),
        [b'0'..=b'9', ..] => (Class::Other, word_end()),
        [first, ..] if in_word(first) => (Class::Word, word_end()),
        _ => (Class::Other, at + 1),
    }
}

/// The end of the space, comment or spliced line break at `at`, if there is one.
fn blank_end(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b' ' | b'\t' | b'\r' | 0x0B | 0x0C, ..] => Some(at + 1),
        [b'/', b'*', rest @ ..] => {
            let close = rest.windows(2).position(|pair| pair == b"*/");
            Some(close.map_or(text.len(), |close| at + close + 4))
        }
        [b'/', b'/', ..] => {
            let mut end = at;
            while text.get(end).is_some_and(|&byte| byte != b'\n') {
                end = splice_end(text, end).unwrap_or(end + 1);
            }
            Some(end)
        }
        _ => splice_end(text, at),
    }
}

fn splice_end(text: &[u8], at: usize) -> Option<usize> {
    match &text[at..] {
        [b'\\', b'\n', ..] => Some(at + 2),
        [b'\\', b'\r', b'\n', ..] => Some(at + 3),
        _ => None,
    }
}

/// A literal that is never closed ends with its line.
fn literal_end(text: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    loop {
        match text.get(at) {
            None | Some(b'\n') => return at.min(text.len()),
            Some(b'\\') => at = splice_end(text, at).unwrap_or(at + 2),
            Some(&byte) if byte == text[start] => return at + 1,
            Some(_) => at += 1,
        }
    }
}

fn directive_end(text: &[u8], start: usize) -> usize {
    let (mut at, mut end) = (start, start);
    while text.get(at).is_some_and(|&byte| byte != b'\n') {
        at = blank_end(text, at).unwrap_or_else(|| {
            end = token_at(text, at).1;
            end
        });
    }
    end
}
