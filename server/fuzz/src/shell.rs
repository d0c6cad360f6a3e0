//! Enough of the shell's grammar to find a script's arguments and data and leave its logic alone.

use bstr::ByteSlice;

use crate::token::Span;

/// Words that come before a command's name.
const PREFIXES: [&str; 11] =
    ["!", "{", "do", "elif", "else", "env", "exec", "if", "then", "until", "while"];

/// What follows the `$` with which [`quote`] spells bytes that are not UTF-8.
const PRINTF: &str = "(printf '";

#[derive(Debug)]
pub(crate) struct Word {
    pub(crate) span: Span,
    /// What the word stands for, unless the shell has to expand it.
    pub(crate) value: Option<Vec<u8>>,
}

/// A simple command.
#[derive(Debug, Default)]
pub(crate) struct Command {
    /// Its name, then its arguments.
    pub(crate) words: Vec<Word>,
    /// What follows each `<`.
    pub(crate) reads: Vec<Word>,
}

/// A here-document.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Document {
    pub(crate) body: Span,
    delimiter: Vec<u8>,
    expands: bool,
}

impl Document {
    /// Whether the shell would take `body` as plain text.
    pub(crate) fn can_hold(&self, body: &[u8]) -> bool {
        let special: &[u8] = if self.expands { b"\0$`\\" } else { b"\0" };
        body.last().is_none_or(|&last| last == b'\n')
            && body.find_byteset(special).is_none()
            && !body.contains_str(&self.delimiter)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Script {
    pub(crate) commands: Vec<Command>,
    pub(crate) documents: Vec<Document>,
}

impl Script {
    pub(crate) fn parse(text: &[u8]) -> Self {
        let (mut script, mut command, mut delimiters) =
            (Self::default(), Command::default(), vec![]);
        let mut reader = Reader { text, at: 0 };
        while let Some(byte) = reader.peek() {
            let rest = &text[reader.at..];
            match byte {
                b' ' | b'\t' => reader.at += 1,
                b'\\' if rest.starts_with(b"\\\n") => reader.at += 2,
                b'#' => _ = reader.take_while(|byte| byte != b'\n'),
                b'\n' | b';' | b'&' | b'|' | b'(' | b')' => {
                    reader.at += 1;
                    script.commands.push(std::mem::take(&mut command));
                    if byte == b'\n' {
                        script.documents.extend(delimiters.drain(..).map(|w| reader.document(w)));
                    }
                }
                _ if is_redirection(rest) => match reader.redirection() {
                    (b"<", word) => command.reads.push(word),
                    (b"<<" | b"<<-", word) => delimiters.push(word),
                    _ => {}
                },
                _ => {
                    let word = reader.word();
                    if !command.words.is_empty() || !is_prefix(&text[word.span.clone()]) {
                        command.words.push(word);
                    }
                }
            }
        }
        script.commands.push(command);
        script.commands.retain(|command| !command.words.is_empty());
        script
    }
}

/// One word that stands for `value`, less any NUL, which no argument can hold.
pub(crate) fn quote(value: &[u8]) -> Vec<u8> {
    let plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"%+,-./:=@_".contains(byte);
    if !value.is_empty() && value.iter().all(plain) {
        return value.to_vec();
    }
    let mut word = Vec::new();
    for chunk in value.utf8_chunks() {
        let text = chunk.valid().replace('\0', "").replace('\'', r"'\''");
        if !text.is_empty() {
            word.extend(format!("'{text}'").bytes());
        }
        // A case's command is UTF-8, so the shell has to make any other byte.
        if !chunk.invalid().is_empty() {
            word.extend(format!("\"${PRINTF}").bytes());
            word.extend(chunk.invalid().iter().flat_map(|byte| format!("\\{byte:o}").into_bytes()));
            word.extend(b"')\"");
        }
    }
    if word.is_empty() { b"''".to_vec() } else { word }
}

fn is_redirection(text: &[u8]) -> bool {
    matches!(text, [b'<' | b'>', ..] | [b'0'..=b'9', b'<' | b'>', ..])
}

fn is_prefix(word: &[u8]) -> bool {
    let name =
        word.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || byte == b'_').count();
    word.get(name) == Some(&b'=') || PREFIXES.iter().any(|prefix| prefix.as_bytes() == word)
}

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Reader<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.get(self.at).copied()
    }

    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    fn take_while(&mut self, mut keep: impl FnMut(u8) -> bool) -> &'a [u8] {
        let start = self.at;
        self.at += self.text[start..].iter().take_while(|&&byte| keep(byte)).count();
        &self.text[start..self.at]
    }

    fn through(&mut self, end: u8) -> &'a [u8] {
        let inner = self.take_while(|byte| byte != end);
        self.next();
        inner
    }

    fn redirection(&mut self) -> (&'a [u8], Word) {
        self.take_while(|byte| byte.is_ascii_digit());
        let operator = self.take_while(|byte| b"<>&|-".contains(&byte));
        self.take_while(|byte| byte == b' ' || byte == b'\t');
        (operator, self.word())
    }

    fn word(&mut self) -> Word {
        let (start, mut value) = (self.at, Vec::new());
        let (mut literal, mut in_quotes) = (true, false);
        while let Some(byte) = self.peek().filter(|b| in_quotes || !b" \t\n;&|()<>".contains(b)) {
            self.at += 1;
            match byte {
                b'"' => in_quotes = !in_quotes,
                b'\'' if !in_quotes => value.extend_from_slice(self.through(b'\'')),
                b'\\' => match self.next() {
                    None | Some(b'\n') => {}
                    Some(next) if in_quotes && !b"\"\\$`".contains(&next) => {
                        value.extend([byte, next])
                    }
                    Some(next) => value.push(next),
                },
                b'$' if in_quotes && let Some(bytes) = self.printed_bytes() => value.extend(bytes),
                b'`' | b'$' => {
                    literal = false;
                    self.skip_substitution(byte);
                }
                b'*' | b'?' | b'[' | b'~' if !in_quotes => literal = false,
                _ => value.push(byte),
            }
        }
        Word { span: start..self.at, value: literal.then_some(value) }
    }

    /// Reads the rest of a substitution that only prints bytes above 127.
    fn printed_bytes(&mut self) -> Option<Vec<u8>> {
        let (escapes, _) =
            self.text[self.at..].strip_prefix(PRINTF.as_bytes())?.split_once_str("')")?;
        let byte = |escape: &[u8]| match *escape {
            [b'\\', a @ (b'2' | b'3'), b @ b'0'..=b'7', c @ b'0'..=b'7'] => {
                Some((a - b'0') << 6 | (b - b'0') << 3 | (c - b'0'))
            }
            _ => None,
        };
        let bytes = escapes.chunks(4).map(byte).collect::<Option<_>>()?;
        self.at += PRINTF.len() + escapes.len() + "')".len();
        Some(bytes)
    }

    fn skip_substitution(&mut self, opener: u8) {
        if opener == b'`' {
            self.through(b'`');
        } else if self.peek() == Some(b'(') {
            let mut depth = 0;
            self.take_while(|byte| {
                depth += i32::from(byte == b'(') - i32::from(byte == b')');
                depth > 0
            });
            self.next();
        }
    }

    fn document(&mut self, word: Word) -> Document {
        let delimiter = word.value.unwrap_or_default();
        let (start, mut end) = (self.at, self.at);
        while self.peek().is_some() && self.through(b'\n').trim_start() != delimiter {
            end = self.at;
        }
        Document { body: start..end, expands: self.text[word.span] == delimiter, delimiter }
    }
}
