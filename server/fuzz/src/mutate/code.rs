//! Changes to a script that tend to leave it well formed.

use std::collections::BTreeMap;
use std::ops::Range;

use bstr::ByteSlice;

use super::phrasebook::context;
use super::{Dice, Way};
use crate::part::{MAX_BYTES, Role};
use crate::token::{Kind, Tokens, splice};

impl Dice<'_> {
    pub(super) fn change_code(&mut self, text: &[u8]) -> Option<Vec<u8>> {
        let ways: &[Way<Self, Tokens<'_>, Vec<u8>>] = &[
            (16, Self::change_number),
            (16, Self::change_string),
            (16, Self::change_value_in_code),
            (6, Self::change_operator),
            (8, Self::change_word),
            (6, Self::splice_in_context),
            (10, Self::borrow_statements),
            (5, Self::move_statement),
            (5, Self::vary_statement),
            (3, Self::enclose),
            (2, Self::nest),
            (3, Self::deepen),
            (3, Self::change_items),
        ];
        self.one_of(ways, &Tokens::new(text))
    }

    fn change_number(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let index = self.token(tokens, Kind::Number)?;
        let new = match self.rng.u32(..10) {
            0..2 => self.neighbour(tokens.bytes(index))?,
            2 => self.numeral(),
            3 => self.operation(Self::number),
            _ => self.number(),
        };
        Some(replace(tokens, &(index..index + 1), &new))
    }

    fn change_string(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let index = self.token(tokens, Kind::Quoted)?;
        let [quote, old @ .., _] = tokens.bytes(index) else { return None };
        let new = match self.rng.u32(..20) {
            0..2 => Vec::new(),
            2..5 => self.numeral(),
            5..8 => self.snippet(),
            8..10 => self.token(tokens, Kind::Quoted).map(|other| tokens.bytes(other))?[1..]
                .split_last()
                .map(|(_, inner)| inner.to_vec())?,
            10..16 if old.contains(&b'%') => {
                let at = self.rng.choice(old.find_iter("%").collect::<Vec<_>>())?;
                let length = old[at..].iter().position(u8::is_ascii_alphabetic)? + 1;
                splice(old, at..at + length, self.format().as_bytes())
            }
            _ => self.change_piece(old)?,
        };
        Some(replace(tokens, &(index..index + 1), &enquote(&new, *quote)))
    }

    fn change_value_in_code(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let values = self.mutator.book.values(tokens, &self.mutator.dictionary);
        let run = self.pick(&values)?;
        let old = tokens.slice(run);
        let new = match self.rng.u32(..10) {
            0..2 => tokens.slice(self.pick(&values)?).to_vec(),
            2..4 => self.call_with(old, tokens)?,
            4..6 => {
                let other = self.value(tokens)?;
                let (left, right) =
                    if self.percent(50) { (old, &other[..]) } else { (&other[..], old) };
                let joined =
                    bstr::join(" ", [left, self.pick(&self.mutator.book.operators)?, right]);
                if self.percent(50) { joined } else { [b"(", &joined[..], b")"].concat() }
            }
            _ => self.value(tokens)?,
        };
        Some(replace(tokens, run, &new))
    }

    fn change_operator(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let operators = &self.mutator.book.operators;
        let is_operator = |&index: &usize| operators.iter().any(|op| op == tokens.bytes(index));
        let index =
            self.rng.choice((0..tokens.list.len()).filter(is_operator).collect::<Vec<_>>())?;
        let new = if self.percent(85) {
            self.pick(operators)?.clone()
        } else {
            let signs = b"+-*/%^&|<>=!~?:.";
            [*self.pick(signs)?, *self.pick(b"== *")?].trim_end().to_vec()
        };
        Some(replace(tokens, &(index..index + 1), &new))
    }

    /// Puts another name or a keyword in a word's place, once or everywhere.
    fn change_word(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let index = self.token(tokens, Kind::Word)?;
        let old = tokens.bytes(index);
        let new = match self.rng.u32(..10) {
            0..4 => tokens.bytes(self.token(tokens, Kind::Word)?).to_vec(),
            4..9 => self.keyword()?,
            _ => self.repeat(old)?,
        };
        Some(if self.percent(25) {
            rename(tokens, |word| (word == old).then(|| new.clone()))
        } else {
            replace(tokens, &(index..index + 1), &new)
        })
    }

    /// Replaces a run of tokens by one that has the same neighbours in another case.
    fn splice_in_context(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let donor = self.donation(Role::Code)?;
        let donor = Tokens::new(&donor);
        let start = self.rng.choice(0..tokens.list.len())?;
        let run = self.rng.choice(runs_from(tokens, start))?;
        let neighbour = |tokens, index| context(tokens, index, &self.mutator.dictionary);
        let (before, after) =
            (neighbour(tokens, start.wrapping_sub(1)), neighbour(tokens, run.end));
        let fitting: Vec<_> = (0..donor.list.len())
            .filter(|start| neighbour(&donor, start.wrapping_sub(1)) == before)
            .flat_map(|start| runs_from(&donor, start))
            .filter(|run| neighbour(&donor, run.end) == after)
            .collect();
        let new = donor.slice(self.pick(&fitting)?);
        Some(replace(tokens, &run, &self.adapt(new, tokens)))
    }

    fn borrow_statements(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let donor = self.donation(Role::Code)?;
        let new = if self.percent(30) {
            donor
        } else {
            let donor = Tokens::new(&donor);
            let statement = donor.slice(self.pick(&donor.statements())?);
            self.adapt(statement, tokens)
        };
        self.insert_statement(tokens, &new)
    }

    fn move_statement(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let run = self.rng.choice(tokens.statements())?;
        let (statement, without) = (tokens.slice(&run), replace(tokens, &run, b""));
        match self.rng.u32(..3) {
            0 => Some(without),
            1 => self.insert_statement(&Tokens::new(&without), statement),
            _ => self.insert_statement(tokens, statement),
        }
    }

    /// Follows a statement with copies whose literals differ, so that one run tries them all.
    fn vary_statement(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let run = self.rng.choice(tokens.statements())?;
        let statement = Tokens::new(tokens.slice(&run));
        let mut copies = line(statement.text);
        for _ in 0..self.rng.usize(2..12) {
            let way = if self.percent(50) { Self::change_number } else { Self::change_string };
            copies.extend(way(self, &statement).as_deref().map(line).unwrap_or_default());
        }
        Some(replace(tokens, &run, &copies))
    }

    /// Puts a statement, or all of them, into a block of another case: a loop, a function, a handler.
    fn enclose(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let donor = self.donation(Role::Code)?;
        let donor = Tokens::new(&donor);
        let blocks: Vec<_> =
            donor.groups().into_iter().filter(|g| donor.bytes(g.start) == b"{").collect();
        let at = donor.list[self.pick(&blocks)?.start].span.end;
        let span = match self.pick(&tokens.statements()) {
            Some(run) if self.percent(60) => tokens.span(run),
            _ => 0..tokens.text.len(),
        };
        let enclosed = splice(donor.text, at..at, &line(&tokens.text[span.clone()]));
        Some(splice(tokens.text, span, &line(&enclosed)))
    }

    /// Nests a group deeply, or makes a long chain of one operation.
    fn nest(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        if self.percent(40) {
            let start = self.token(tokens, Kind::Sign)?;
            let link = start..tokens.operand(start + 1)?;
            return Some(replace(tokens, &link, &self.repeat(tokens.slice(&link))?));
        }
        let group = self.rng.choice(tokens.groups())?;
        let depth = self.count().min(MAX_BYTES / 4);
        let [open, close] =
            [group.start, group.end - 1].map(|index| tokens.bytes(index).repeat(depth));
        Some(replace(tokens, &group, &[&open, tokens.slice(&group), &close].concat()))
    }

    /// Gives a call or a list more items, or fewer.
    fn change_items(&mut self, tokens: &Tokens<'_>) -> Option<Vec<u8>> {
        let group = self.rng.choice(tokens.groups())?;
        let inside = tokens.list[group.start].span.end..tokens.list[group.end - 1].span.start;
        let old = &tokens.text[inside.clone()];
        let new = match self.rng.u32(..8) {
            _ if old.is_empty() => self.value(tokens)?,
            0..2 => Vec::new(),
            2..4 => old[..old.rfind_byte(b',')?].to_vec(),
            4 => [old, &self.repeat(&[b", ", old].concat())?].concat(),
            _ => [old, b", ", &self.value(tokens)?].concat(),
        };
        Some(splice(tokens.text, inside, &new))
    }

    /// Any value that would make sense in `host`.
    fn value(&mut self, host: &Tokens<'_>) -> Option<Vec<u8>> {
        Some(match self.rng.u32(..10) {
            0..3 => self.number(),
            3..5 => enquote(&self.snippet(), b'"'),
            5 if self.percent(50) => self.keyword()?,
            5 => b"\"\"".to_vec(),
            6 => self.rng.choice(self.names(host))?.to_vec(),
            _ => {
                let family = self.pick(&self.mutator.book.operands)?;
                let operand = self.pick(family)?;
                self.adapt(operand, host)
            }
        })
    }

    fn operation(&mut self, operand: fn(&mut Self) -> Vec<u8>) -> Vec<u8> {
        let operator = self.pick(&self.mutator.book.operators).map_or(&b"+"[..], Vec::as_slice);
        [b"(", &operand(self)[..], b" ", operator, b" ", &operand(self), b")"].concat()
    }

    /// A call or a list from the cases with `argument` as one of its values, or a call of a keyword.
    fn call_with(&mut self, argument: &[u8], host: &Tokens<'_>) -> Option<Vec<u8>> {
        if self.percent(20) {
            return Some([&self.keyword()?[..], b"(", argument, b")"].concat());
        }
        let family = self.pick(&self.mutator.book.operands)?;
        let call = self.pick(family)?;
        let call = self.adapt(call, host);
        let call = Tokens::new(&call);
        let hole = self.rng.choice(self.mutator.book.values(&call, &self.mutator.dictionary))?;
        Some(replace(&call, &hole, argument))
    }

    /// `piece` of another case, with most of the names that `host` lacks changed to ones that it has.
    pub(super) fn adapt(&mut self, piece: &[u8], host: &Tokens<'_>) -> Vec<u8> {
        let (piece, known) = (Tokens::new(piece), self.names(host));
        let mut renamed = BTreeMap::new();
        for name in self.names(&piece) {
            if !known.contains(&name) && self.percent(80) {
                let new = self.pick(&known).map(|name| name.to_vec());
                renamed.insert(name, new.unwrap_or_else(|| self.number()));
            }
        }
        rename(&piece, |word| renamed.get(word).cloned())
    }

    fn insert_statement(&mut self, tokens: &Tokens<'_>, statement: &[u8]) -> Option<Vec<u8>> {
        let span = tokens.span(self.pick(&tokens.statements())?);
        Some(if self.percent(60) {
            splice(tokens.text, span.start..span.start, &line(statement))
        } else {
            splice(tokens.text, span.end..span.end, &[b"\n", &line(statement)[..]].concat())
        })
    }

    fn keyword(&mut self) -> Option<Vec<u8>> {
        let unused = self.pick(&self.mutator.book.unused).filter(|_| self.percent(50));
        unused.or_else(|| self.pick(&self.mutator.dictionary.keywords)).cloned()
    }

    pub(super) fn names<'a>(&self, tokens: &Tokens<'a>) -> Vec<&'a [u8]> {
        let words = tokens.of_kind(Kind::Word).map(|index| tokens.bytes(index));
        words.filter(|word| !self.mutator.dictionary.is_keyword(word)).collect()
    }

    fn token(&mut self, tokens: &Tokens<'_>, kind: Kind) -> Option<usize> {
        self.rng.choice(tokens.of_kind(kind).collect::<Vec<_>>())
    }
}

pub(super) fn replace(tokens: &Tokens<'_>, run: &Range<usize>, new: &[u8]) -> Vec<u8> {
    splice(tokens.text, tokens.span(run), new)
}

pub(super) fn rename(tokens: &Tokens<'_>, new: impl Fn(&[u8]) -> Option<Vec<u8>>) -> Vec<u8> {
    let (mut text, mut done) = (Vec::new(), 0);
    for index in tokens.of_kind(Kind::Word) {
        if let Some(word) = new(tokens.bytes(index)) {
            text.extend_from_slice(&tokens.text[done..tokens.list[index].span.start]);
            text.extend(word);
            done = tokens.list[index].span.end;
        }
    }
    [&text, &tokens.text[done..]].concat()
}

/// The short runs of tokens from `start` on whose brackets balance.
pub(super) fn runs_from(tokens: &Tokens<'_>, start: usize) -> Vec<Range<usize>> {
    let step = |&end: &usize| {
        tokens.kind(end).filter(|&kind| kind != Kind::Close).map(|_| tokens.after(end))
    };
    std::iter::successors(step(&start), step).take(6).map(|end| start..end).collect()
}

pub(super) fn line(text: &[u8]) -> Vec<u8> {
    [text.strip_suffix(b"\n").unwrap_or(text), b"\n"].concat()
}

/// A literal of `text`, which may hold escapes already.
fn enquote(text: &[u8], quote: u8) -> Vec<u8> {
    let escaped = [b'\\', quote];
    let inner = text.replace(escaped, [quote]).replace([quote], escaped).replace("\n", "\\n");
    [&[quote], &inner[..], &[quote]].concat()
}
