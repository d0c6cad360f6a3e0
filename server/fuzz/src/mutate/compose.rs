//! New expressions, built from the pieces that the cases show.

use std::ops::Range;

use bstr::ByteSlice;

use super::Dice;
use crate::token::{Kind, Tokens};

/// A name that no script is likely to have defined.
const UNKNOWN_NAME: &[u8] = b"nowhere";

/// How many levels a new expression has below its top.
const DEPTH: u32 = 2;

impl Dice<'_> {
    /// `piece` with one value, or several at once, replaced by new expressions that suit `host`.
    pub(super) fn refill(&mut self, piece: &Tokens<'_>, host: &Tokens<'_>) -> Option<Vec<u8>> {
        let mut holes = self.mutator.book.values(piece, &self.mutator.dictionary);
        // What is called, indexed or assigned to is a value too, though no literal stands there.
        let is_head = |&index: &usize| {
            piece.operand(index).is_some_and(|end| end > index + 1)
                && !self.mutator.dictionary.is_keyword(piece.bytes(index))
        };
        holes.extend(piece.of_kind(Kind::Word).filter(is_head).map(|index| index..index + 1));
        self.rng.shuffle(&mut holes);
        holes.truncate(*self.pick(&[1, 1, 2, 2, 3, 8])?);
        holes.first()?;
        let depth = self.rng.u32(..=DEPTH);
        self.fill(piece, holes, |dice, old| {
            if dice.percent(15) {
                dice.build_on(old, host, 1)
            } else {
                dice.expression(host, depth)
            }
        })
    }

    /// `piece` with new text in each of `holes` that overlaps no later one.
    fn fill(
        &mut self,
        piece: &Tokens<'_>,
        mut holes: Vec<Range<usize>>,
        mut new: impl FnMut(&mut Self, &[u8]) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        holes.sort_by_key(|run| (run.start, run.end));
        let mut text = piece.text.to_vec();
        let mut done_from = usize::MAX;
        for run in holes.iter().rev() {
            if run.end <= done_from {
                text.splice(piece.span(run), new(self, piece.slice(run))?);
                done_from = run.start;
            }
        }
        Some(text)
    }

    /// Any expression, of any type. Many fail, and which failure comes first is worth comparing.
    fn expression(&mut self, host: &Tokens<'_>, depth: u32) -> Option<Vec<u8>> {
        if depth == 0 || self.percent(25) {
            return self.atom(host).or_else(|| self.plain());
        }
        let inner = self.expression(host, depth - 1)?;
        self.build_on(&inner, host, depth - 1).or(Some(inner))
    }

    /// An operation, call, subscript or list of which `inner` is a part.
    pub(super) fn build_on(
        &mut self,
        inner: &[u8],
        host: &Tokens<'_>,
        depth: u32,
    ) -> Option<Vec<u8>> {
        let book = &self.mutator.book;
        let blank: &[u8] = if self.percent(10) { b"\n" } else { b" " };
        match self.rng.u32(..20) {
            0..7 => {
                let other =
                    if self.percent(20) { self.twin(inner) } else { self.expression(host, depth)? };
                let [left, right] =
                    if self.percent(50) { [inner, &other] } else { [&other, inner] };
                let joined = bstr::join(blank, [left, self.pick(&book.operators)?, right]);
                Some(if self.percent(40) { joined } else { [b"(", &joined[..], b")"].concat() })
            }
            7 => Some([self.pick(&book.prefixes)?, blank, inner].concat()),
            8..11 => {
                let family = self.pick(&book.suffixes)?;
                let suffix = self.pick(family)?;
                let suffix = [UNKNOWN_NAME, &self.adapt(suffix, host)].concat();
                let is_head = self.percent(60);
                let filled = self.instantiate(&suffix, (!is_head).then_some(inner), host, depth)?;
                let head = if is_head { inner.to_vec() } else { self.expression(host, depth)? };
                Some([&head[..], filled.get(UNKNOWN_NAME.len()..)?].concat())
            }
            _ => {
                let family = self.pick(&book.operands)?;
                let template = self.pick(family)?;
                let template = self.adapt(template, host);
                self.instantiate(&template, Some(inner), host, depth)
            }
        }
    }

    /// `template` with `inner` as one of its values, and new expressions as some of the others.
    fn instantiate(
        &mut self,
        template: &[u8],
        mut inner: Option<&[u8]>,
        host: &Tokens<'_>,
        depth: u32,
    ) -> Option<Vec<u8>> {
        let template = Tokens::new(template);
        let mut holes = self.mutator.book.values(&template, &self.mutator.dictionary);
        let mut end = 0;
        holes.retain(|run| {
            let is_outermost = run.start >= end;
            end = end.max(run.end);
            is_outermost
        });
        let mut left = holes.len();
        self.fill(&template, holes, |dice, old| {
            let is_chosen = dice.rng.usize(..left) == 0;
            left -= 1;
            match inner.take_if(|_| is_chosen) {
                Some(inner) => Some(inner.to_vec()),
                None if dice.percent(50) => Some(old.to_vec()),
                None => dice.expression(host, depth),
            }
        })
    }

    /// The same value, or a string that differs only at its end.
    fn twin(&mut self, value: &[u8]) -> Vec<u8> {
        match value {
            [start @ .., b'"'] if self.percent(70) => [start, &self.odd_literal()[1..]].concat(),
            _ => value.to_vec(),
        }
    }

    pub(super) fn atom(&mut self, host: &Tokens<'_>) -> Option<Vec<u8>> {
        match self.rng.u32(..25) {
            0..6 => self.plain(),
            6..11 => self.rng.choice(self.names(host)).map(<[u8]>::to_vec),
            11..14 => Some(self.number()),
            14..16 => Some(self.odd_literal()),
            16..18 => self.pick(&self.mutator.book.literals).cloned(),
            18 => Some(UNKNOWN_NAME.to_vec()),
            19 => self.built_in(),
            20 => {
                // A statement such as an assignment, whose effect shows the order of evaluation.
                let run = self.rng.choice(host.statements())?;
                let statement = host.slice(&run).trim_end_with(|end| end == ';' || end == '\n');
                let is_plain = !self.mutator.dictionary.is_keyword(host.bytes(run.start));
                is_plain.then(|| [b"(", statement, b")"].concat())
            }
            24 => {
                // No literal gives NaN or a negative zero.
                let values = ["(1e999 - 1e999)", "(0 * -1)", "1e999"];
                Some(self.pick(&values)?.as_bytes().to_vec())
            }
            21 => {
                let family = self.pick(&self.mutator.book.operands)?;
                let operand = self.pick(family)?;
                Some(self.adapt(operand, host))
            }
            _ => {
                let start = self.rng.choice(0..host.list.len())?;
                let is_value = !self.mutator.dictionary.is_keyword(host.bytes(start));
                Some(host.slice(&(start..host.operand(start).filter(|_| is_value)?)).to_vec())
            }
        }
    }
}
