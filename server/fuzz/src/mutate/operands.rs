//! Changes that give a comparison the value that it looked for.

use bstr::ByteSlice;
use fastrand::Rng;
use ferry_model::case::Case;
use ferry_model::trace::{Miss, Operands};

use super::{Dice, Mutator};
use crate::part::{MAX_BYTES, Part};
use crate::token::{Kind, Span, Tokens, splice};

/// How many of a run's misses are looked for in its input.
const MAX_MISSES: usize = 48;

impl Mutator {
    /// For each of `misses` whose operand shows in `parent`, a case that has the other one there.
    pub(crate) fn satisfy<'a>(
        &'a self,
        parent: &'a Case,
        misses: &'a [Miss],
        seed: u64,
    ) -> impl Iterator<Item = (&'a Miss, Case)> {
        let mut dice = Dice { rng: Rng::with_seed(seed), mutator: self, donors: &[] };
        let parts = self.names.dissect(parent).parts;
        misses.iter().take(MAX_MISSES).filter_map(move |miss| {
            let is_swapped = !miss.is_constant && dice.percent(50);
            let mut edits = Vec::new();
            for part in &parts {
                let found = dice.edits(part, &miss.operands, is_swapped);
                edits.extend(found.into_iter().map(|(span, new)| (part, span, new)));
            }
            let (part, span, new) = dice.rng.choice(edits)?;
            Some((miss, part.replace(parent, &splice(&part.text, span, &new))?))
        })
    }
}

impl Dice<'_> {
    /// At most one edit for each form in which `part` may hold the operand.
    fn edits(
        &mut self,
        part: &Part,
        operands: &Operands,
        is_swapped: bool,
    ) -> Vec<(Span, Vec<u8>)> {
        fn ordered<T>(first: T, second: T, is_swapped: bool) -> (T, T) {
            if is_swapped { (second, first) } else { (first, second) }
        }
        let text = &part.text;
        let edits = match operands {
            Operands::Texts(first, second) => {
                let (have, want) = ordered(first, second, is_swapped);
                vec![self.as_bytes(text, have, want)]
            }
            Operands::Floats(first, second) => {
                let (have, want) = ordered(*first, *second, is_swapped);
                vec![self.as_numeral(text, have, format!("{want:?}").trim_end_matches(".0"))]
            }
            Operands::Integers(first, second) => {
                let (have, want) = ordered(*first, *second, is_swapped);
                // A limit is worth meeting from either side.
                let near = want.saturating_add(*self.pick(&[0, 0, 0, 1, -1]).unwrap_or(&0));
                let width = [have, want].map(width_of).into_iter().max().unwrap_or(1);
                vec![
                    self.as_bytes(text, &have.to_le_bytes()[..width], &want.to_le_bytes()[..width]),
                    self.as_numeral(text, have as f64, &near.to_string()),
                    self.as_length(text, have, near),
                ]
            }
        };
        edits.into_iter().flatten().collect()
    }

    fn as_bytes(&mut self, text: &[u8], have: &[u8], want: &[u8]) -> Option<(Span, Vec<u8>)> {
        if have.is_empty() {
            return None;
        }
        let at = self.rng.choice(text.find_iter(have).take(64).collect::<Vec<_>>())?;
        Some((at..at + have.len(), want.to_vec()))
    }

    fn as_numeral(&mut self, text: &[u8], have: f64, want: &str) -> Option<(Span, Vec<u8>)> {
        let tokens = Tokens::new(text);
        let value = |index| tokens.bytes(index).to_str().ok()?.parse::<f64>().ok();
        let equal = tokens.of_kind(Kind::Number).filter(|&index| value(index) == Some(have.abs()));
        let mut span = tokens.list[self.rng.choice(equal.collect::<Vec<_>>())?].span.clone();
        if have < 0.0 && text[..span.start].ends_with(b"-") {
            span.start -= 1;
        }
        Some((span, want.into()))
    }

    /// Stretches or cuts a token, a line or the whole text that is `have` bytes long, or repeats the
    /// last of `have` lines or fields.
    fn as_length(&mut self, text: &[u8], have: i64, want: i64) -> Option<(Span, Vec<u8>)> {
        let have = usize::try_from(have).ok().filter(|&have| have > 0)?;
        let want = usize::try_from(want).ok().filter(|&want| want <= MAX_BYTES)?;
        let tokens = Tokens::new(text);
        let mut spans: Vec<Span> = Vec::new();
        for token in tokens.list.iter().filter(|it| matches!(it.kind, Kind::Word | Kind::Quoted)) {
            let quote = usize::from(token.kind == Kind::Quoted);
            spans.push(token.span.start + quote..token.span.end - quote);
        }
        let mut edits = Vec::new();
        let mut start = 0;
        for (index, line) in text.lines_with_terminator().enumerate() {
            let end = start + line.trim_end_with(|end| end == '\n').len();
            spans.push(start..end);
            if index + 1 == have && want > have && (want - have) * line.len() <= MAX_BYTES {
                edits.push((start..start, line.repeat(want - have)));
            }
            if line.fields().count() == have && want > have && edits.len() < 8 {
                edits.push((end..end, b" 1".repeat(want - have)));
            }
            start += line.len();
        }
        spans.push(0..text.len());
        spans.retain(|span| span.len() == have);
        edits.extend(self.rng.choice(spans).map(|span| {
            let stretched = text[span.clone()].iter().copied().cycle().take(want).collect();
            (span, stretched)
        }));
        self.rng.choice(edits)
    }
}

/// How many bytes it takes to hold a number. A negative one may be a `char` above 127.
fn width_of(number: i64) -> usize {
    let bits = if number < 0 { 65 - number.leading_ones() } else { 64 - number.leading_zeros() };
    bits.div_ceil(8).clamp(1, 8) as usize
}
