//! The words and numbers that the C's own source holds.

use std::collections::BTreeSet;

use bstr::{ByteSlice, ByteVec};

use crate::token::{Kind, Tokens, quoted};

/// The longest literal that is likely to be something that the program looks for.
const MAX_PHRASE: usize = 24;

/// What the literals of a C program say about its inputs.
#[derive(Debug, Clone, Default)]
pub struct Dictionary {
    /// String literals that are one word: keywords and the names of built-ins. Sorted.
    pub(crate) keywords: Vec<Vec<u8>>,
    /// Other short string literals, and character literals.
    pub(crate) phrases: Vec<Vec<u8>>,
    /// Whole numbers from 2 up: limits, and the sizes of buffers.
    pub(crate) constants: Vec<u64>,
    /// Options, each with whether it is known to take a value.
    pub(crate) options: Vec<(Vec<u8>, bool)>,
    /// The words of all string literals, from which the program builds its messages.
    pub(crate) wording: BTreeSet<Vec<u8>>,
}

impl Dictionary {
    /// Reads the texts of C files.
    pub fn new<S: AsRef<[u8]>>(sources: impl IntoIterator<Item = S>) -> Self {
        let mut dictionary = Self::default();
        for source in sources {
            dictionary.read(&without_comments(source.as_ref()));
        }
        distinct(&mut dictionary.keywords);
        distinct(&mut dictionary.phrases);
        distinct(&mut dictionary.constants);
        distinct(&mut dictionary.options);
        dictionary
    }

    pub(crate) fn is_keyword(&self, word: &[u8]) -> bool {
        self.keywords.binary_search_by(|keyword| keyword.as_slice().cmp(word)).is_ok()
    }

    /// A message without the parts that came from the input, such as names and line numbers.
    pub(crate) fn skeleton(&self, message: &[u8]) -> Vec<u8> {
        let known = words(message).filter(|word| word.len() > 2 && self.wording.contains(*word));
        bstr::join(" ", known.take(6))
    }

    fn read(&mut self, source: &[u8]) {
        let tokens = Tokens::new(source);
        let (mut in_getopt, mut reads_argv) = (false, false);
        for (index, token) in tokens.list.iter().enumerate() {
            match (token.kind, tokens.bytes(index)) {
                (Kind::Word, b"getopt" | b"getopt_long") => in_getopt = true,
                (Kind::Word, b"argv") => reads_argv = true,
                (Kind::End, b";") => in_getopt = false,
                (Kind::Number, digits) => self.constants.extend(constant(digits)),
                (Kind::Quoted, [b'"', letters @ .., _]) if in_getopt => {
                    let known =
                        letters.iter().enumerate().filter(|(_, c)| c.is_ascii_alphanumeric());
                    let takes_value = |at: usize| letters.get(at + 1) == Some(&b':');
                    self.options.extend(known.map(|(at, &c)| (vec![b'-', c], takes_value(at))));
                }
                (Kind::Quoted, [quote, inner @ .., _]) => {
                    let before = tokens.bytes(index.wrapping_sub(1));
                    if let (b"case", true, &[letter]) = (before, reads_argv, inner) {
                        self.options.push((vec![b'-', letter], false));
                    }
                    if before != b"include" {
                        self.add_literal(Vec::unescape_bytes(inner.to_str_lossy()), *quote == b'"');
                    }
                }
                _ => {}
            }
        }
    }

    fn add_literal(&mut self, text: Vec<u8>, is_string: bool) {
        self.wording.extend(words(&text).map(<[u8]>::to_vec));
        if text.is_empty() || text.len() > MAX_PHRASE {
            return;
        }
        if let [b'-', .., last] = text[..]
            && last.is_ascii_alphabetic()
        {
            self.options.push((text.clone(), false));
        }
        if is_string && text.len() > 1 && words(&text).next() == Some(&text) {
            self.keywords.push(text);
        } else if text.len() == 1 || !text.contains(&b' ') {
            self.phrases.push(text);
        }
    }
}

pub(crate) fn distinct<T: Ord>(items: &mut Vec<T>) {
    items.sort();
    items.dedup();
}

fn words(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let pieces = text.split(|&byte| !byte.is_ascii_alphanumeric() && byte != b'_');
    pieces.filter(|word| word.first().is_some_and(|first| !first.is_ascii_digit()))
}

fn constant(digits: &[u8]) -> Option<u64> {
    let digits = digits.to_str().ok()?.trim_end_matches(['u', 'U', 'l', 'L']);
    let number = match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16),
        None => digits.parse(),
    };
    number.ok().filter(|&number| number > 1)
}

fn without_comments(mut source: &[u8]) -> Vec<u8> {
    let mut code = Vec::with_capacity(source.len());
    while !source.is_empty() {
        let (length, keep) = match source {
            [b'/', b'*', rest @ ..] => (rest.find("*/").map_or(source.len(), |end| end + 4), false),
            [b'/', b'/', ..] => (source.find_byte(b'\n').unwrap_or(source.len()), false),
            [b'"' | b'\'', ..] => (quoted(source).unwrap_or(1), true),
            _ => (1, true),
        };
        code.extend_from_slice(if keep { &source[..length] } else { b" " });
        source = &source[length..];
    }
    code
}
