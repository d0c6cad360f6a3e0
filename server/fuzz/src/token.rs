//! The shape that most programs and data share: words, numbers, quotes, brackets and lines.

use std::ops::Range;

/// Offsets of bytes.
pub(crate) type Span = Range<usize>;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Kind {
    Word,
    Number,
    /// In single or double quotes, on one line.
    Quoted,
    Open,
    Close,
    /// A newline or a semicolon.
    End,
    /// An operator, or any other byte.
    Sign,
}

#[derive(Debug, Clone)]
pub(crate) struct Token {
    pub(crate) kind: Kind,
    pub(crate) span: Span,
    /// For an opening bracket, the index of the token that closes it.
    pub(crate) close: Option<usize>,
}

/// A text and its tokens. Spaces and tabs lie between tokens.
#[derive(Debug)]
pub(crate) struct Tokens<'a> {
    pub(crate) text: &'a [u8],
    pub(crate) list: Vec<Token>,
}

impl<'a> Tokens<'a> {
    pub(crate) fn new(text: &'a [u8]) -> Self {
        let (mut list, mut open, mut at) = (Vec::<Token>::new(), Vec::<usize>::new(), 0);
        while at < text.len() {
            if matches!(text[at], b' ' | b'\t') {
                at += 1;
                continue;
            }
            let (kind, length) = scan(&text[at..]);
            if kind == Kind::Open {
                open.push(list.len());
            } else if kind == Kind::Close
                && let Some(opener) =
                    open.pop_if(|&mut i| pairs(text[list[i].span.start], text[at]))
            {
                list[opener].close = Some(list.len());
            }
            list.push(Token { kind, span: at..at + length, close: None });
            at += length;
        }
        Self { text, list }
    }

    pub(crate) fn kind(&self, index: usize) -> Option<Kind> {
        self.list.get(index).map(|token| token.kind)
    }

    /// The token's text; nothing past the end.
    pub(crate) fn bytes(&self, index: usize) -> &'a [u8] {
        self.list.get(index).map_or(&[], |token| &self.text[token.span.clone()])
    }

    /// The bytes that a run of one or more tokens takes up.
    pub(crate) fn span(&self, run: &Range<usize>) -> Span {
        self.list[run.start].span.start..self.list[run.end - 1].span.end
    }

    pub(crate) fn slice(&self, run: &Range<usize>) -> &'a [u8] {
        &self.text[self.span(run)]
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = usize> {
        (0..self.list.len()).filter(move |&index| self.list[index].kind == kind)
    }

    /// The index after this token, or after its whole group if it opens one.
    pub(crate) fn after(&self, index: usize) -> usize {
        self.list[index].close.unwrap_or(index) + 1
    }

    /// Each pair of brackets with what it holds.
    pub(crate) fn groups(&self) -> Vec<Range<usize>> {
        let group = |(index, token): (usize, &Token)| Some(index..token.close? + 1);
        self.list.iter().enumerate().filter_map(group).collect()
    }

    /// The statements at every depth, each with its terminator. In data they are the lines.
    pub(crate) fn statements(&self) -> Vec<Range<usize>> {
        let starts = (0..self.list.len()).filter(|&index| {
            !matches!(self.list[index].kind, Kind::End | Kind::Close)
                && (index == 0
                    || self.list[index - 1].kind == Kind::End
                    || self.bytes(index - 1) == b"{")
        });
        let statement = |start| {
            let mut end = start;
            while !matches!(self.kind(end), None | Some(Kind::End)) && self.bytes(end) != b"}" {
                end = self.after(end);
            }
            start..end + usize::from(self.kind(end) == Some(Kind::End))
        };
        starts.map(statement).collect()
    }

    /// From this token to the next like it in the same statement and brackets.
    pub(crate) fn period(&self, start: usize) -> Option<Range<usize>> {
        let mut end = self.after(start);
        while self.bytes(end) != self.bytes(start) {
            self.kind(end).filter(|kind| !matches!(kind, Kind::End | Kind::Close))?;
            end = self.after(end);
        }
        Some(start..end)
    }

    /// The end of the literal, name, call, subscript or bracketed group that starts here.
    pub(crate) fn operand(&self, start: usize) -> Option<usize> {
        let is_group = |index: usize| {
            self.list.get(index).is_some_and(|token| token.close.is_some())
                && self.bytes(index) != b"{"
        };
        if !matches!(self.kind(start)?, Kind::Word | Kind::Number | Kind::Quoted)
            && !is_group(start)
        {
            return None;
        }
        let mut end = self.after(start);
        while is_group(end) && self.list[end].span.start == self.list[end - 1].span.end {
            end = self.after(end);
        }
        Some(end)
    }
}

/// `text` with `new` in place of `span`.
pub(crate) fn splice(text: &[u8], span: Span, new: &[u8]) -> Vec<u8> {
    [&text[..span.start], new, &text[span.end..]].concat()
}

fn pairs(open: u8, close: u8) -> bool {
    matches!((open, close), (b'(', b')') | (b'[', b']') | (b'{', b'}'))
}

fn scan(text: &[u8]) -> (Kind, usize) {
    let run = |keep: fn(u8) -> bool| text.iter().take_while(|&&byte| keep(byte)).count();
    match text {
        [b'0'..=b'9', ..] => {
            (Kind::Number, run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'_')))
        }
        [b'a'..=b'z' | b'A'..=b'Z' | b'_' | 0x80.., ..] => {
            (Kind::Word, run(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | 0x80..)))
        }
        [b'"' | b'\'', ..] => quoted(text).map_or((Kind::Sign, 1), |length| (Kind::Quoted, length)),
        [b'(' | b'[' | b'{', ..] => (Kind::Open, 1),
        [b')' | b']' | b'}', ..] => (Kind::Close, 1),
        [b'\n' | b';', ..] => (Kind::End, 1),
        [first, second, ..]
            if b"+-*/%^&|<>=!".contains(first) && (second == first || *second == b'=') =>
        {
            (Kind::Sign, 2)
        }
        _ => (Kind::Sign, 1),
    }
}

/// The length of the quotation that starts `text`, if it ends on the same line.
pub(crate) fn quoted(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match *text.get(at)? {
            b'\n' => return None,
            b'\\' => at += 2,
            byte if byte == text[0] => return Some(at + 1),
            _ => at += 1,
        }
    }
}
