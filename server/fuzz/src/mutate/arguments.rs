//! Changes to the program's command line.

use ferry_model::case::Case;

use super::Dice;
use crate::part::{Anatomy, Call, Role};
use crate::token::{Tokens, splice};

impl Dice<'_> {
    pub(super) fn change_arguments(&mut self, case: &Case, anatomy: &Anatomy) -> Option<Case> {
        let call = self.pick(&anatomy.calls)?;
        let words = match self.rng.u32(..31) {
            0..2 => return self.pick(&call.arguments)?.remove(case),
            2 => return self.join_arguments(case, call),
            3..5 => return self.respell(case, call),
            5..8 => return self.reorder(case, call),
            8..10 => {
                let donors = self.donors;
                let donor = self.pick(donors)?;
                return self.add_options_of(case, donor);
            }
            10..12 => vec![self.pick(&self.mutator.book.arguments)?.clone()],
            12 => vec![self.pick(&["-", "--", "--", "", "."])?.as_bytes().to_vec()],
            13 if self.percent(50) => vec![self.snippet()],
            13 => vec![[self.snippet(), b"=".to_vec(), self.snippet()].concat()],
            14..16 => {
                let count = self.rng.usize(2..6);
                (0..count).filter_map(|_| self.option(anatomy)).flatten().collect()
            }
            16 | 17 => {
                // An argument need not be UTF-8, nor even printable.
                let argument = self.pick(&call.arguments)?;
                let odd = if self.percent(50) { vec![0xFF] } else { self.odd_bytes() };
                let at = if self.percent(60) { argument.text.len() } else { 0 };
                return argument.replace(case, &splice(&argument.text, at..at, &odd));
            }
            _ => self.option(anatomy)?,
        };
        self.insert(case, call, &words)
    }

    /// Sends a call's output to a device that is always full.
    pub(super) fn fail_output(&mut self, case: &Case) -> Option<Case> {
        let call = self.rng.choice(self.mutator.names.dissect(case).calls)?;
        call.holder.splice(case, call.start..call.start, b" >/dev/full")
    }

    /// Another value for an argument.
    pub(super) fn change_value(&mut self, old: &[u8], anatomy: &Anatomy) -> Option<Vec<u8>> {
        if let Some(near) = self.neighbour(old) {
            return Some(match self.rng.u32(..12) {
                0..3 => near,
                3..5 => self.rng.i32(-3..20).to_string().into(),
                5 => self.change_byte(old),
                // A mode, a date or a code is valid only with the right number of digits.
                6 | 7 => old.iter().map(|&byte| self.redraw_digit(byte)).collect(),
                _ => self.numeral(),
            });
        }
        match self.rng.u32(..10) {
            0..2 => {
                let data = anatomy.parts.iter().filter(|part| part.role == Role::Data);
                let tokens = Tokens::new(&self.rng.choice(data.collect::<Vec<_>>())?.text);
                Some(tokens.bytes(self.rng.choice(0..tokens.list.len())?).to_vec())
            }
            2..6 => {
                let siblings = &self
                    .mutator
                    .book
                    .options
                    .iter()
                    .find(|(_, values)| values.iter().any(|value| value.first() == old.first()))?
                    .1;
                let other = self.pick(siblings)?;
                let (keep, from) =
                    (self.rng.usize(..=old.len()), self.rng.usize(..=other.len() / 2));
                Some([&old[..keep], &other[from..]].concat())
            }
            6 => Some(self.change_byte(old)),
            _ => self.change_piece(old),
        }
    }

    fn redraw_digit(&mut self, byte: u8) -> u8 {
        if byte.is_ascii_digit() && self.percent(70) { self.rng.u8(b'0'..=b'9') } else { byte }
    }

    /// Puts in, or puts in place of one byte, a letter that the program or the old value knows.
    fn change_byte(&mut self, old: &[u8]) -> Vec<u8> {
        let dictionary = &self.mutator.dictionary;
        let words = if self.percent(50) { &dictionary.phrases } else { &dictionary.keywords };
        let word = self.pick(words).filter(|_| self.percent(70)).map_or(old, Vec::as_slice);
        let byte = match self.pick(word) {
            Some(digit) if digit.is_ascii_digit() => self.rng.u8(b'0'..=b'9'),
            Some(&byte) => byte,
            None => self.rng.u8(b' '..=b'~'),
        };
        let at = self.rng.usize(..=old.len());
        splice(old, at..old.len().min(at + self.rng.usize(..2)), &[byte])
    }

    fn option(&mut self, anatomy: &Anatomy) -> Option<Vec<Vec<u8>>> {
        let (option, values) = self.pick(&self.mutator.book.options)?;
        let value = match self.pick(values) {
            Some(_) if self.percent(8) => self.pick(&self.mutator.book.arguments)?.clone(),
            Some(value) if self.percent(50) => value.clone(),
            Some(value) => self.change_value(value, anatomy)?,
            None if self.percent(90) => return Some(vec![option.clone()]),
            None if self.percent(50) => self.snippet(),
            None => {
                [self.pick(&self.mutator.dictionary.keywords)?, &b"="[..], &self.snippet()].concat()
            }
        };
        Some(if self.percent(15) {
            let joint: &[u8] = if option.starts_with(b"--") { b"=" } else { b"" };
            vec![[&option[..], joint, &value].concat()]
        } else {
            vec![option.clone(), value]
        })
    }

    /// Makes `-a -b` into `-ab`, or `-n 5` into `-n5`.
    fn join_arguments(&mut self, case: &Case, call: &Call) -> Option<Case> {
        let [first, second] = self.rng.choice(call.arguments.windows(2))? else { return None };
        let joined = [&first.text, second.text.strip_prefix(b"-").unwrap_or(&second.text)].concat();
        first.replace(&second.remove(case)?, &joined)
    }
}
