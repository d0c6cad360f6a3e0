//! The words and numbers that the programs' own sources hold.

use std::collections::BTreeSet;

use bstr::{ByteSlice, ByteVec};

use crate::token::{Kind, Tokens, quoted};

/// The longest literal that is likely to be something that the program looks for.
const MAX_PHRASE: usize = 24;

/// The variables that libc reads on behalf of a program which calls one of these functions.
const READ_BY_LIBC: [(&str, &str); 5] = [
    ("POSIXLY_CORRECT", "getopt getopt_long getopt_long_only argp_parse fnmatch"),
    ("TZ", "localtime localtime_r mktime ctime ctime_r tzset"),
    ("LC_ALL", "setlocale newlocale"),
    ("TMPDIR", "tempnam temp_dir"),
    ("HOME", "glob wordexp home_dir"),
];

/// Variables that decide which program runs and how it is loaded, and not what it does.
const LEFT_ALONE: [&str; 3] = ["PATH", "LD_", "RUST_"];

/// What the literals of a program, in C or in Rust, say about its inputs.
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
    /// The environment variables that it, or libc for it, may read.
    pub(crate) variables: Vec<String>,
    /// It asks whether a stream is a terminal.
    pub(crate) asks_for_terminal: bool,
    /// It may make files or folders, whose modes depend on the umask.
    pub(crate) makes_files: bool,
    /// It reads a variable whose name is not a literal there.
    computes_variables: bool,
}

impl Dictionary {
    /// Reads the texts of source files.
    pub fn new<S: AsRef<[u8]>>(sources: impl IntoIterator<Item = S>) -> Self {
        let mut dictionary = Self::default();
        for source in sources {
            dictionary.read(&without_comments(source.as_ref()));
        }
        distinct(&mut dictionary.keywords);
        distinct(&mut dictionary.phrases);
        distinct(&mut dictionary.constants);
        distinct(&mut dictionary.options);
        if dictionary.computes_variables {
            let is_shouted =
                |word: &&Vec<u8>| word.len() > 2 && **word == word.to_ascii_uppercase();
            let names = dictionary.keywords.iter().filter(is_shouted);
            dictionary.variables.extend(names.map(|name| name.to_str_lossy().into_owned()));
        }
        dictionary.variables.retain(|name| !LEFT_ALONE.iter().any(|start| name.starts_with(start)));
        distinct(&mut dictionary.variables);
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
            if token.kind == Kind::Word {
                self.add_name(&tokens, index);
            }
            match (token.kind, tokens.bytes(index)) {
                (Kind::Word, b"getopt" | b"getopt_long") => in_getopt = true,
                (Kind::Word, b"argv") => reads_argv = true,
                (Kind::End, b";") => in_getopt = false,
                (Kind::Number, _) => self.add_constant(&tokens, index),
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

    /// Learns from a function that is called, or from a row of a table of long options.
    fn add_name(&mut self, tokens: &Tokens<'_>, index: usize) {
        let name = tokens.bytes(index);
        if let b"no_argument" | b"required_argument" | b"optional_argument" = name
            && let [b'"', option @ .., b'"'] = tokens.bytes(index.wrapping_sub(2))
        {
            self.options.push(([b"--", option].concat(), name == b"required_argument"));
        }
        if tokens.bytes(index + 1) != b"(" {
            return;
        }
        match name {
            b"getenv" | b"secure_getenv" | b"var" | b"var_os" => match tokens.bytes(index + 2) {
                [b'"', variable @ .., b'"'] if words(variable).next() == Some(variable) => {
                    self.variables.push(variable.to_str_lossy().into_owned());
                }
                _ => self.computes_variables |= name != b"var",
            },
            b"isatty" | b"is_terminal" | b"ioctl" | b"tcgetattr" => self.asks_for_terminal = true,
            b"open" | b"openat" | b"creat" | b"fopen" | b"mkdir" | b"mkdirat" | b"mkfifo"
            | b"mkstemp" | b"umask" => self.makes_files = true,
            _ => {}
        }
        for (variable, functions) in READ_BY_LIBC {
            if functions.split(' ').any(|function| function.as_bytes() == name) {
                self.variables.push(variable.to_owned());
            }
        }
    }

    /// Adds a number, and what it makes with the next, as in `64 << 10`.
    fn add_constant(&mut self, tokens: &Tokens<'_>, index: usize) {
        let Some(number) = constant(tokens.bytes(index)) else { return };
        let result =
            constant(tokens.bytes(index + 2)).and_then(|next| match tokens.bytes(index + 1) {
                b"<<" => number.checked_shl(next.try_into().ok()?),
                b"*" => number.checked_mul(next),
                _ => None,
            });
        self.constants.extend([number].into_iter().chain(result).filter(|&number| number > 1));
    }

    fn add_literal(&mut self, text: Vec<u8>, is_string: bool) {
        // The precision in `%.40s` is a limit too.
        for precision in text.split_str("%.").skip(1) {
            let digits = precision.split(|byte| !byte.is_ascii_digit()).next();
            self.constants.extend(digits.and_then(constant).filter(|&number| number > 1));
        }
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

/// A whole number, less any suffix such as `UL` or `usize`.
fn constant(digits: &[u8]) -> Option<u64> {
    let digits = digits.to_str().ok()?.split(['u', 'U', 'l', 'L', 'i']).next()?.replace('_', "");
    match digits.strip_prefix("0x") {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok(),
        None => digits.parse().ok(),
    }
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
