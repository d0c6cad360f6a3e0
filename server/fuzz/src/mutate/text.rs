//! Changes to any text, by byte, token and line.

use bstr::ByteSlice;

use super::Dice;
use crate::part::{MAX_BYTES, Role};
use crate::token::{Kind, Span, Tokens, splice};

impl Dice<'_> {
    pub(super) fn change_text(&mut self, text: &[u8], role: Role) -> Option<Vec<u8>> {
        match self.rng.u32(..20) {
            _ if text.is_empty() => self.donation(role).or_else(|| Some(self.snippet())),
            0..2 => self.borrow_lines(text, role),
            2..10 if role == Role::Data => self.change_data(text),
            8..12 => self.change_lines(text),
            _ => self.change_piece(text),
        }
    }

    /// Changes one small piece of the text.
    pub(super) fn change_piece(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let tokens = Tokens::new(text);
        let Some(token) = self.pick(&tokens.list) else { return Some(self.snippet()) };
        let (span, at) = (token.span.clone(), self.rng.usize(..=text.len()));
        let old = &text[span.clone()];
        let (span, new) = match self.rng.u32(..20) {
            0..6 => {
                let number = self.rng.choice(tokens.of_kind(Kind::Number).collect::<Vec<_>>())?;
                let near = self.neighbour(tokens.bytes(number)).filter(|_| self.percent(30));
                (tokens.list[number].span.clone(), near.unwrap_or_else(|| self.numeral()))
            }
            6..8 => (at..at, self.snippet()),
            8..10 => (span.start..span.start, self.snippet()),
            10..12 => (span.end..span.end, self.snippet()),
            12..14 => (span, self.snippet()),
            14 => (span, Vec::new()),
            15 => (at..text.len().min(at + 1), Vec::new()),
            16 => (span, tokens.bytes(self.rng.usize(..tokens.list.len())).to_vec()),
            17 if self.percent(50) => (span, old.to_ascii_uppercase()),
            17 => (span, [b"\"", old, b"\""].concat()),
            18 => (span, self.repeat(old)?),
            _ => {
                // With what parts it from the next token, so that there are more fields.
                let next =
                    tokens.list.iter().find(|t| t.span.start > span.end && t.kind == token.kind);
                let field = span.start..next.map_or(span.end, |next| next.span.start);
                (field.clone(), self.repeat(&text[field])?)
            }
        };
        Some(splice(text, span, &new))
    }

    pub(super) fn repeat(&mut self, piece: &[u8]) -> Option<Vec<u8>> {
        let count = self.count();
        (count * piece.len() <= MAX_BYTES).then(|| piece.repeat(count))
    }

    fn change_lines(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let span = self.lines(text, 3)?;
        let (lines, elsewhere) = (&text[span.clone()], self.lines(text, 1)?.start);
        Some(match self.rng.u32(..12) {
            0..2 => splice(text, span, b""),
            2..4 => lines.to_vec(),
            4..6 => splice(text, elsewhere..elsewhere, lines),
            6 => splice(text, span, &self.repeat(lines)?),
            7 => splice(text, elsewhere..elsewhere, b"\n"),
            8 => text.replace("\n", "\r\n"),
            9 => text.strip_suffix(b"\n")?.to_vec(),
            10 => text[..self.rng.usize(..text.len())].to_vec(),
            _ => Vec::new(),
        })
    }

    fn borrow_lines(&mut self, text: &[u8], role: Role) -> Option<Vec<u8>> {
        let donor = self.donation(role)?;
        if self.percent(30) {
            return Some(donor);
        }
        let at = self.lines(text, 1)?.start;
        Some(splice(text, at..at, &donor[self.lines(&donor, 5)?]))
    }

    /// A run of up to `most` lines.
    pub(super) fn lines(&mut self, text: &[u8], most: usize) -> Option<Span> {
        let lengths: Vec<_> = text.lines_with_terminator().map(<[u8]>::len).collect();
        let (before, rest) = lengths.split_at(self.rng.choice(0..lengths.len())?);
        let start = before.iter().sum();
        Some(start..start + rest.iter().take(self.rng.usize(1..=most)).sum::<usize>())
    }
}
