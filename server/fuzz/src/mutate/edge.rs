//! Single changes to a script that aim at the corners of its language.
//!
//! Each is drawn evenly from a short list, and so comes up within seconds, where a free mutation
//! would take minutes to hit on it.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::ops::Range;

use bstr::ByteSlice;
use ferry_model::case::Case;

use super::Dice;
use super::code::{line, rename, replace};
use super::phrasebook::context;
use crate::dictionary::Dictionary;
use crate::part::Role;
use crate::token::{Kind, Tokens, splice};

const PLAIN_VALUES: [&str; 8] = ["0", "1", "-1", "0.5", "-2.5", "1234567", "\"\"", "\"a\""];
const BLANKS: [&str; 6] = ["\n", "\n", "\t", "\r", "\x0B", "\x0C"];
const NEED_ESCAPES: &[u8] = b"\n\"'\\";

/// How many values one run tries.
const COPIES: usize = 12;

/// What a change tries: what it puts in, and in which kind of place.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Target(u64);

impl Target {
    /// Goes by the first difference: the two tokens before it, and the start of the new text.
    fn of(old: &Tokens<'_>, new: &[u8], dictionary: &Dictionary) -> Self {
        let at = old.text.iter().zip(new).take_while(|(old, new)| old == new).count();
        let index = old.list.partition_point(|token| token.span.end <= at);
        let before = [1, 2].map(|back| context(old, index.wrapping_sub(back), dictionary));
        let put_in = new[at..].split(|byte| b" ,;".contains(byte)).next().unwrap_or_default();
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        Self(hasher.hash_one((before, &put_in[..put_in.len().min(3)])))
    }
}

/// An aimed change.
#[derive(Debug, PartialEq)]
pub(crate) struct Shot {
    pub(crate) target: Target,
    /// The number of the case that was changed.
    pub(crate) parent: usize,
    pub(crate) case: Case,
}

/// A change, and the kind of text that it is for.
type Edge<'a> = (Role, fn(&mut Dice<'a>, &Tokens<'_>) -> Option<Vec<u8>>);

impl<'a> Dice<'a> {
    pub(super) fn way_to_an_edge(&mut self) -> Option<Edge<'a>> {
        let ways: &[(u32, Edge<'a>)] = &[
            (4, (Role::Code, Self::plain_value)),
            (8, (Role::Code, Self::every_plain_value)),
            (4, (Role::Code, Self::plain_operands)),
            (4, (Role::Code, Self::odd_string)),
            (4, (Role::Code, Self::break_syntax)),
            (2, (Role::Code, Self::rebind)),
            (1, (Role::Code, Self::respace)),
            (2, (Role::Code, Self::short_statement)),
            (1, (Role::Code, Self::odd_byte_between_tokens)),
            (2, (Role::Data, Self::odd_line_ends)),
        ];
        self.weighted(ways, |way| way.0).map(|way| way.1)
    }

    pub(super) fn aim(
        &mut self,
        index: usize,
        parent: &Case,
        (role, change): Edge<'a>,
    ) -> Option<Shot> {
        let mut parts = self.mutator.names.dissect(parent).parts;
        parts.iter().find(|part| part.role == Role::Code)?;
        parts.retain(|part| part.role == role && !part.text.is_empty());
        let part = self.rng.choice(parts)?;
        let old = Tokens::new(&part.text);
        let new = change(self, &old)?;
        let target = Target::of(&old, &new, &self.mutator.dictionary);
        Some(Shot { target, parent: index, case: part.replace(parent, &new)? })
    }

    /// Puts a plain value in every place of one kind, or in one of them.
    fn plain_value(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let mut runs = self.places(tokens)?;
        if self.percent(70) {
            runs = vec![self.rng.choice(runs)?];
        }
        let mut text = tokens.text.to_vec();
        let mut done_from = usize::MAX;
        for run in runs.iter().rev() {
            if run.end <= done_from {
                let new = if self.percent(70) { self.plain() } else { self.built_in() };
                text.splice(tokens.span(run), new?);
                done_from = run.start;
            }
        }
        Some(text)
    }

    fn every_plain_value(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let value = self.kind_of_value();
        self.try_many(tokens, value)
    }

    fn plain_operands(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let (operator, operand) = (self.pick(&self.mutator.book.operators)?, self.kind_of_value());
        self.try_many(tokens, |dice| {
            let operation = bstr::join(" ", [&operand(dice)?, operator, &operand(dice)?]);
            Some([b"(", &operation[..], b")"].concat())
        })
    }

    /// Repeats a statement with new values in one place, so that one run tries all up to an error.
    fn try_many(
        &mut self,
        tokens: &Tokens<'_>,
        value: impl Fn(&mut Self) -> Option<Vec<u8>>,
    ) -> Option<Vec<u8>> {
        let places = self.places(tokens)?;
        let hole = self.rng.choice(places)?;
        let holds = |run: &Range<usize>| run.start < hole.start && hole.end <= run.end;
        let run = tokens.statements().into_iter().filter(holds).min_by_key(Range::len)?;
        let (statement, hole) = (tokens.span(&run), tokens.span(&hole));
        let (head, tail) =
            (&tokens.text[statement.start..hole.start], &tokens.text[hole.end..statement.end]);
        let mut copies = Vec::new();
        for _ in 0..COPIES {
            copies.extend(line(&[head, &value(self)?, tail].concat()));
        }
        Some(replace(tokens, &run, &copies))
    }

    /// The values that stand in one kind of place.
    fn places(&mut self, tokens: &Tokens<'_>) -> Option<Vec<Range<usize>>> {
        let (book, dictionary) = (&self.mutator.book, &self.mutator.dictionary);
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for run in book.values(tokens, dictionary) {
            let around =
                [run.start.wrapping_sub(1), run.end].map(|at| context(tokens, at, dictionary));
            let text = tokens.slice(&run);
            if !dictionary.is_keyword(text) || book.constants.iter().any(|known| known == text) {
                places.entry(around).or_default().push(run);
            }
        }
        self.rng.choice(places.into_values())
    }

    fn kind_of_value(&mut self) -> fn(&mut Self) -> Option<Vec<u8>> {
        match self.rng.u32(..4) {
            0 => |dice| Some(dice.number()),
            1 => |dice| Some(dice.odd_literal()),
            _ => Self::plain,
        }
    }

    /// A short string with bytes that need no escape.
    pub(super) fn odd_literal(&mut self) -> Vec<u8> {
        let mut text = if self.percent(70) { self.odd_bytes() } else { self.numeral() };
        text.retain(|byte| !NEED_ESCAPES.contains(byte));
        [b"\"", &text[..], b"\""].concat()
    }

    /// An empty, negative or other plain value, or one of the language's own.
    pub(super) fn plain(&mut self) -> Option<Vec<u8>> {
        match self.pick(&self.mutator.book.constants) {
            Some(constant) if self.percent(50) => Some(constant.clone()),
            _ => Some(self.pick(&PLAIN_VALUES)?.as_bytes().to_vec()),
        }
    }

    /// The name of a built-in by itself, or a pair of brackets with nothing in them.
    pub(super) fn built_in(&mut self) -> Option<Vec<u8>> {
        let tokens = Tokens::new(self.pick(&self.mutator.book.operands)?.first()?);
        let close = tokens.list[0].close.map(|close| tokens.bytes(close));
        Some([tokens.bytes(0), close.unwrap_or_default()].concat())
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
                new.into_iter().filter(|&byte| escape || !NEED_ESCAPES.contains(&byte)),
            );
        }
        Some(text)
    }

    /// Gives a variable the name of a built-in, or a name that meets one of the C's limits.
    fn rebind(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let old = self.rng.choice(self.names(tokens))?;
        let new = if self.percent(50) { self.built_in() } else { self.repeat(old) }?;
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

    /// Puts a byte at the start or the end of every line of a script's data.
    fn odd_line_ends(&mut self, data: &Tokens<'_>) -> Option<Vec<u8>> {
        let new = if self.percent(50) {
            self.pick(&BLANKS)?.as_bytes().to_vec()
        } else {
            self.odd_bytes()
        };
        let joint = if self.percent(70) { [&new[..], b"\n"] } else { [b"\n", &new[..]] };
        Some(data.text.replace("\n", joint.concat()))
    }

    fn odd_byte_between_tokens(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let index = self.rng.choice(0..tokens.list.len())?;
        let new = [tokens.bytes(index), &self.odd_bytes()].concat();
        Some(replace(tokens, &(index..index + 1), &new))
    }
}
