//! Constructs that are repeated within themselves, about as often as a limit of the programs allows.
//! A port can count each construct in its own wrong way, so all of them are tried.

use std::ops::Range;

use bstr::ByteSlice;

use super::code::{replace, runs_from};
use super::{Dice, Way};
use crate::part::MAX_BYTES;
use crate::token::{Kind, Tokens};

/// One level of a construct: the text on either side of a run of tokens.
struct Layer {
    before: Vec<u8>,
    run: Range<usize>,
    after: Vec<u8>,
}

impl Dice<'_> {
    pub(super) fn deepen(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let ways: &[Way<Self, Tokens<'_>, Layer>] = &[
            (2, Self::own_layer),
            (2, Self::period),
            (2, Self::chain),
            (1, Self::stutter),
            (2, Self::assignment),
            (4, Self::block_layer),
            (6, Self::operator_layer),
            (3, Self::suffix_layer),
            (4, Self::value_layer),
        ];
        let Layer { before, run, after } = self.one_of(ways, tokens)?;
        // With a line for each level, a message about too many tells where the limit lies.
        let blank: &[u8] = if self.percent(60) { b"\n" } else { b" " };
        let spaced = |side: Vec<u8>| if side.is_empty() { side } else { [&side, blank].concat() };
        let before = spaced(before);
        let after = spaced(after);
        let times = self.limit();
        if times * (before.len() + after.len()) > MAX_BYTES {
            return None;
        }
        let mut inner = tokens.slice(&run).to_vec();
        if tokens.operand(run.start) == Some(run.end) && self.percent(30) {
            inner = self.atom(tokens).unwrap_or(inner);
        }
        Some(replace(tokens, &run, &[before.repeat(times), inner, after.repeat(times)].concat()))
    }

    /// What a statement or a value of the text has around another.
    fn own_layer(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let runs = if self.percent(50) { tokens.statements() } else { self.values_of(tokens) };
        let outer = self.pick(&runs)?;
        let within = runs.iter().filter(|run| outer.start < run.start && run.end <= outer.end);
        let inner = tokens.span(self.rng.choice(within.collect::<Vec<_>>())?);
        let whole = tokens.span(outer);
        let before = tokens.text[whole.start..inner.start].to_vec();
        let after = tokens.text[inner.end..whole.end].to_vec();
        Some(Layer { before, run: outer.clone(), after })
    }

    /// From a keyword or a sign to where it comes again, as in `if x {} else `.
    fn period(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let is_link = |&index: &usize| {
            tokens.kind(index) == Some(Kind::Sign)
                || self.mutator.dictionary.is_keyword(tokens.bytes(index))
        };
        let periods: Vec<_> =
            (0..tokens.list.len()).filter(is_link).filter_map(|at| tokens.period(at)).collect();
        let run = self.rng.choice(periods)?;
        Some(Layer { before: tokens.slice(&run).to_vec(), run, after: Vec::new() })
    }

    /// The same from any case, where it starts a statement.
    fn chain(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let before = self.pick(&self.mutator.book.links)?.clone();
        Some(Layer { before, run: self.rng.choice(tokens.statements())?, after: Vec::new() })
    }

    /// Any few tokens.
    fn stutter(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let start = self.rng.choice(0..tokens.list.len())?;
        let run = self.rng.choice(runs_from(tokens, start))?;
        Some(Layer { before: tokens.slice(&run).to_vec(), run, after: Vec::new() })
    }

    /// The target of a statement and the sign after it, as in `x[0] = `.
    fn assignment(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let start = self.rng.choice(tokens.statements())?.start;
        let start = start + usize::from(self.mutator.dictionary.is_keyword(tokens.bytes(start)));
        let sign = tokens.operand(start).filter(|&end| tokens.kind(end) == Some(Kind::Sign))?;
        let run = start..sign + 1;
        Some(Layer { before: tokens.slice(&run).to_vec(), run, after: Vec::new() })
    }

    /// A block of any kind of statement that the cases have.
    fn block_layer(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let has_block = |text: &&Vec<u8>| text.contains(&b'{');
        let families = self.mutator.book.statements.iter();
        let families: Vec<_> = families.filter(|it| it.iter().any(|it| has_block(&it))).collect();
        let family = self.rng.choice(families)?;
        let template = self.rng.choice(family.iter().filter(has_block).collect::<Vec<_>>())?;
        let template = self.adapt(template, tokens);
        let (before, after) = template.split_at(self.start_of_block(&Tokens::new(&template))?);
        let run = self.rng.choice(tokens.statements())?;
        Some(Layer { before: before.to_vec(), run, after: after.to_vec() })
    }

    /// One operator, with no brackets to count as levels of their own.
    fn operator_layer(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let book = &self.mutator.book;
        let run = self.rng.choice(self.values_of(tokens))?;
        let before = if self.percent(30) {
            self.pick(&book.prefixes)?.clone()
        } else {
            [tokens.slice(&run), b" ", self.pick(&book.operators)?].concat()
        };
        Some(Layer { before, run, after: Vec::new() })
    }

    /// The arguments of a call, or a subscript, as in `f(1)(1)`.
    fn suffix_layer(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        let run = self.rng.choice(self.values_of(tokens))?;
        let family = self.pick(&self.mutator.book.suffixes)?;
        let suffix = self.pick(family)?;
        Some(Layer { before: Vec::new(), run, after: self.adapt(suffix, tokens) })
    }

    /// A call, a subscript, a list or a bracketed operation.
    fn value_layer(&mut self, tokens: &Tokens<'_>) -> Option<Layer> {
        const HOLE: &[u8] = b"\0hole\0";
        let run = self.rng.choice(self.values_of(tokens))?;
        let around = self.build_on(HOLE, tokens, 0)?;
        let (before, after) = around.split_once_str(HOLE)?;
        Some(Layer { before: before.to_vec(), run, after: after.to_vec() })
    }

    fn values_of(&self, tokens: &Tokens<'_>) -> Vec<Range<usize>> {
        self.mutator.book.values(tokens, &self.mutator.dictionary)
    }
}
