//! Changes to records and fields. Odd data seldom stops a program, so one run can try many.

use bstr::ByteSlice;

use super::Dice;
use crate::token::{Kind, Tokens, splice};

impl Dice<'_> {
    pub(super) fn change_data(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        match self.rng.u32(..10) {
            0..3 => self.renumber(text),
            3 => self.widen_line(text),
            _ => self.vary_line(text),
        }
    }

    /// Adds variations on one line.
    fn vary_line(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let span = self.lines(text, 1)?;
        let line = text[span.clone()].trim_end_with(|c| c == '\n');
        // Lines that share a key may be merged, and then one variation hides another.
        let distinct = self.percent(50);
        let mut lines = Vec::new();
        for index in 0..self.rng.u8(2..24) {
            let line = if distinct { tagged(line, b'a' + index) } else { line.to_vec() };
            lines.extend(self.change_piece(&line).unwrap_or(line));
            lines.push(b'\n');
        }
        Some(splice(text, span.start..span.start, &lines))
    }

    /// Gives a line many more fields.
    fn widen_line(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let span = self.lines(text, 1)?;
        let line = text[span.clone()].trim_end_with(|c| c == '\n');
        let separator = *line.iter().find(|byte| b" \t,:;|".contains(byte))?;
        let more = self.repeat(&[line, &[separator]].concat())?;
        Some(splice(text, span.start..span.start, &more))
    }

    /// Changes every number: to one value, to one order of magnitude, or each to any.
    fn renumber(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let tokens = Tokens::new(text);
        let numbers: Vec<_> = tokens.of_kind(Kind::Number).collect();
        let same = if self.percent(40) { b"0".to_vec() } else { self.number() };
        let (way, power) = (self.rng.u32(..3), self.rng.i32(-12..24));
        let mut changed = Some(text.to_vec()).filter(|_| numbers.len() < 1000)?;
        for &index in numbers.iter().rev() {
            let new = match way {
                0 => same.clone(),
                1 => format!("{}e{power}", self.rng.i32(-20..100)).into(),
                _ => self.number(),
            };
            changed.splice(tokens.list[index].span.clone(), new);
        }
        Some(changed)
    }
}

/// `line` with `tag` after each word.
fn tagged(line: &[u8], tag: u8) -> Vec<u8> {
    let tokens = Tokens::new(line);
    let mut tagged = line.to_vec();
    for word in tokens.list.iter().rev().filter(|token| token.kind == Kind::Word) {
        tagged.insert(word.span.end, tag);
    }
    tagged
}
