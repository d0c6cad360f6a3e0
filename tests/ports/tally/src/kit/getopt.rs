//! `getopt`, for short options.

use std::collections::VecDeque;
use std::env;

/// An iterator over a command line's options. Call [`Getopt::operands`] once it is exhausted.
///
/// Options may follow operands, as in GNU C, unless the variable `POSIXLY_CORRECT` is set.
/// Start `letters` with `+` to stop at the first operand,
/// as the C does if it defines `_POSIX_C_SOURCE` and includes neither `<getopt.h>` nor `_GNU_SOURCE`.
#[derive(Debug)]
pub struct Getopt {
    program: Vec<u8>,
    letters: &'static [u8],
    in_order: bool,
    words: VecDeque<Vec<u8>>,
    /// What is left of a word such as `-abc`.
    cluster: VecDeque<u8>,
    operands: Vec<Vec<u8>>,
}

/// What `getopt` found.
#[derive(Debug, Clone, PartialEq, Eq)]
#[allow(dead_code)]
pub enum Found {
    /// An option that takes no argument.
    Flag(u8),
    /// An option and its `optarg`.
    Value(u8, Vec<u8>),
    /// `'?'`, with the line that glibc writes to stderr unless `opterr` is 0.
    Error(Vec<u8>),
}

#[allow(dead_code)]
impl Getopt {
    /// `argv` starts with the program's name. In `letters`, a `:` follows each option that takes an
    /// argument.
    pub fn new(argv: impl IntoIterator<Item = Vec<u8>>, letters: &'static str) -> Self {
        let mut words: VecDeque<_> = argv.into_iter().collect();
        Self {
            program: words.pop_front().unwrap_or_default(),
            letters: letters.trim_start_matches('+').as_bytes(),
            in_order: letters.starts_with('+') || env::var_os("POSIXLY_CORRECT").is_some(),
            words,
            cluster: VecDeque::new(),
            operands: Vec::new(),
        }
    }

    /// `argv` from `optind` on.
    pub fn operands(self) -> Vec<Vec<u8>> {
        self.operands
    }

    fn next_letter(&mut self) -> Option<u8> {
        while self.cluster.is_empty() {
            let word = self.words.pop_front()?;
            match word.as_slice() {
                b"--" => self.operands.extend(self.words.drain(..)),
                [b'-', letters @ ..] if !letters.is_empty() => self.cluster.extend(letters),
                _ if self.in_order => {
                    self.operands.extend([word].into_iter().chain(self.words.drain(..)));
                }
                _ => self.operands.push(word),
            }
        }
        self.cluster.pop_front()
    }

    fn error(&self, message: &str, letter: u8) -> Found {
        let parts = [&self.program[..], b": ", message.as_bytes(), b" -- '", &[letter], b"'\n"];
        Found::Error(parts.concat())
    }
}

impl Iterator for Getopt {
    type Item = Found;

    fn next(&mut self) -> Option<Found> {
        let letter = self.next_letter()?;
        let known = self.letters.iter().position(|&known| known == letter && letter != b':');
        Some(match known.map(|index| self.letters.get(index + 1)) {
            None => self.error("invalid option", letter),
            Some(Some(b':')) if self.cluster.is_empty() => match self.words.pop_front() {
                Some(word) => Found::Value(letter, word),
                None => self.error("option requires an argument", letter),
            },
            Some(Some(b':')) => Found::Value(letter, self.cluster.drain(..).collect()),
            Some(_) => Found::Flag(letter),
        })
    }
}
