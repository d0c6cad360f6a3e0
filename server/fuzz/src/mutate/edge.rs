//! Single changes to a script that aim at the corners of its language.
//!
//! Each is drawn evenly from a short list, and so comes up within seconds, where a free mutation
//! would take minutes to hit on it.

use std::collections::BTreeMap;

use bstr::ByteSlice;

use super::code::{line, rename, replace};
use super::phrasebook::context;
use super::{Dice, Way};
use crate::part::Role;
use crate::token::{Kind, Tokens, splice};

const PLAIN_VALUES: [&str; 8] = ["0", "1", "-1", "0.5", "-2.5", "1234567", "\"\"", "\"a\""];
const BLANKS: [&str; 6] = ["\n", "\n", "\t", "\r", "\x0B", "\x0C"];

impl Dice<'_> {
    pub(super) fn change_at_edge(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let ways: &[Way<Self, Tokens<'_>, Vec<u8>>] = &[
            (10, Self::plain_value),
            (3, Self::odd_string),
            (2, Self::rebind),
            (2, Self::respace),
            (2, Self::short_statement),
            (1, Self::odd_byte_between_tokens),
        ];
        self.one_of(ways, &Tokens::new(text))
    }

    /// Puts an empty, negative or other plain value in every place of one kind, or in one of them.
    fn plain_value(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let (book, dictionary) = (&self.mutator.book, &self.mutator.dictionary);
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for run in book.values(tokens, dictionary) {
            let around =
                [run.start.wrapping_sub(1), run.end].map(|at| context(tokens, at, dictionary));
            places.entry(around).or_default().push(run);
        }
        let mut runs = self.rng.choice(places.into_values())?;
        if self.percent(70) {
            runs = vec![self.rng.choice(runs)?];
        }
        let mut text = tokens.text.to_vec();
        let mut done_from = usize::MAX;
        for run in runs.iter().rev() {
            if run.end <= done_from {
                text.splice(tokens.span(run), self.plain()?);
                done_from = run.start;
            }
        }
        Some(text)
    }

    fn plain(&mut self) -> Option<Vec<u8>> {
        if self.percent(50) {
            return Some(self.pick(&PLAIN_VALUES)?.as_bytes().to_vec());
        }
        let shortest =
            self.pick(&self.mutator.book.operands)?.iter().min_by_key(|text| text.len())?;
        let tokens = Tokens::new(shortest);
        Some(match tokens.list[0].close {
            Some(close) => [tokens.bytes(0), tokens.bytes(close)].concat(),
            None if self.percent(70) => tokens.bytes(0).to_vec(),
            None => shortest.clone(),
        })
    }

    /// Puts an escape or an odd byte at either end of a string, or of all of them.
    fn odd_string(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let mut strings: Vec<_> = tokens.of_kind(Kind::Quoted).collect();
        if self.percent(50) {
            strings = vec![self.rng.choice(strings)?];
        }
        let (escape, mut text) = (self.percent(50), tokens.text.to_vec());
        let letter = *self.pick(b"00abefnrrtuvx1'/")?;
        for &index in strings.iter().rev() {
            let span = &tokens.list[index].span;
            let at = if self.percent(50) { span.start + 1 } else { span.end - 1 };
            let new = if escape { vec![b'\\', letter] } else { self.odd_bytes() };
            text.splice(
                at..at,
                new.into_iter().filter(|&byte| escape || !b"\n\"'\\".contains(&byte)),
            );
        }
        Some(text)
    }

    /// Gives a variable the name of a built-in, or a name that meets one of the C's limits.
    fn rebind(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let old = self.rng.choice(self.names(tokens))?;
        let new = if self.percent(60) {
            let family = self.pick(&self.mutator.book.operands)?;
            Tokens::new(family.first()?).bytes(0).to_vec()
        } else {
            self.repeat(old)?
        };
        Some(rename(tokens, |word| (word == old).then(|| new.clone())))
    }

    /// Puts another blank in place of one space, or of all that lie between tokens.
    fn respace(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let ends = tokens.list.iter().map(|token| token.span.end);
        let mut spaces: Vec<_> = ends.filter(|&at| tokens.text.get(at) == Some(&b' ')).collect();
        if self.percent(30) {
            spaces = vec![self.rng.choice(spaces)?];
        }
        let (blank, mut text) = (self.pick(&BLANKS)?.as_bytes()[0], tokens.text.to_vec());
        spaces.into_iter().for_each(|at| text[at] = blank);
        Some(text)
    }

    /// Starts a block with the shortest statement of another case, such as `break;`.
    fn short_statement(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let at = self.rng.choice(tokens.text.find_iter("{").collect::<Vec<_>>())? + 1;
        let donors: Vec<_> = (0..4).filter_map(|_| self.donation(Role::Code)).collect();
        let statements = donors.iter().flat_map(|donor| {
            let donor = Tokens::new(donor);
            donor.statements().into_iter().map(move |run| donor.slice(&run))
        });
        let shortest = statements.min_by_key(|statement| statement.len())?;
        Some(splice(tokens.text, at..at, &line(shortest)))
    }

    fn odd_byte_between_tokens(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let index = self.rng.choice(0..tokens.list.len())?;
        let new = [tokens.bytes(index), &self.odd_bytes()].concat();
        Some(replace(tokens, &(index..index + 1), &new))
    }
}
