//! Inputs as large as the programs' buffers, and far larger.

use bstr::ByteSlice;
use fastrand::Rng;
use ferry_model::case::Case;

use super::code::line;
use super::{Dice, Mutator};
use crate::part::{Form, MAX_SCALED_BYTES, Part, Role};
use crate::token::{Kind, Tokens};

/// The buffers of libc, of Rust's `std`, and of a pipe.
const BUFFERS: [usize; 5] = [1024, 4096, 8192, 65536, 65536];

/// From this size, time or memory that grows with the square of the input meets its limit.
const HUGE: usize = MAX_SCALED_BYTES / 4;

impl Mutator {
    /// `parent` with one input of up to [`MAX_SCALED_BYTES`].
    pub(crate) fn enlarge(&self, parent: &Case, donors: &[Case], seed: u64) -> Option<Case> {
        let mut dice = Dice { rng: Rng::with_seed(seed), mutator: self, donors };
        let parts = self.names.dissect(parent).parts;
        let weight = |part: &Part| u32::from(part.form == Form::Whole && !part.text.is_empty());
        let part = dice.weighted(&parts, weight)?;
        let length = dice.large_length()?;
        let text = dice.grow(part, length)?;
        part.holder.put(parent, text)
    }
}

impl Dice<'_> {
    fn large_length(&mut self) -> Option<usize> {
        if self.percent(10) {
            return Some(self.rng.usize(HUGE..=MAX_SCALED_BYTES));
        }
        let constants = self.mutator.dictionary.constants.iter().map(|&it| it as usize);
        let sizes: Vec<_> = constants.filter(|it| (512..MAX_SCALED_BYTES).contains(it)).collect();
        let buffer = *self.pick(&sizes).filter(|_| self.percent(50)).or(self.pick(&BUFFERS))?;
        let length = match self.rng.u32(..3) {
            0 => buffer + self.rng.usize(..2 * buffer),
            _ => buffer * self.pick(&[1, 1, 2])? + self.rng.usize(..3) - 1,
        };
        Some(length.min(MAX_SCALED_BYTES))
    }

    fn grow(&mut self, part: &Part, length: usize) -> Option<Vec<u8>> {
        let old = line(&part.text);
        let tokens = Tokens::new(&old);
        let missing = length.checked_sub(old.len())?;
        let mut text = Vec::with_capacity(length + old.len());
        // The largest inputs are there to show growth, which takes many different items.
        let is_huge = length >= HUGE && part.role != Role::Code;
        let way = if is_huge && self.percent(70) { 4 } else { self.rng.u32(..10) };
        match way {
            0..3 => {
                // One token is long, and so is its line.
                let is_text =
                    |&at: &usize| matches!(tokens.list[at].kind, Kind::Word | Kind::Quoted);
                let words: Vec<_> = (0..tokens.list.len()).filter(is_text).collect();
                let at = tokens.list[self.rng.choice(words)?].span.start + 1;
                let filler = self.pick(&["x", "abcdefg", "é"])?.bytes().cycle();
                text.extend(old[..at].iter().copied().chain(filler.take(missing)));
                text.extend(&old[at..]);
            }
            3 => {
                // The text lies across the end of a buffer, or ends with it.
                text.resize(missing + self.rng.usize(..2) * self.rng.usize(..old.len()), b'\n');
                text.extend(&old);
            }
            way => {
                // With a number after each word, tables and sorts grow too.
                let is_numbered = part.role != Role::Code && way < 8;
                while text.len() < length {
                    let number = self.rng.u32(..1_000_000).to_string();
                    let mut done = 0;
                    for word in tokens.of_kind(Kind::Word).filter(|_| is_numbered) {
                        let end = tokens.list[word].span.end;
                        text.extend_from_slice(&old[done..end]);
                        text.extend_from_slice(number.as_bytes());
                        done = end;
                    }
                    text.extend_from_slice(&old[done..]);
                }
                text.truncate(length);
                if part.role == Role::Code {
                    text.truncate(text.rfind_byte(b'\n')? + 1);
                    text.resize(length, b'\n');
                }
            }
        }
        text.truncate(MAX_SCALED_BYTES);
        Some(text)
    }
}
