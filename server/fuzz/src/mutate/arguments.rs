//! Changes to the program's command line.

use ferry_model::case::Case;

use super::Dice;
use crate::part::{Anatomy, Call, Role};
use crate::shell::quote;
use crate::token::Tokens;

impl Dice<'_> {
    pub(super) fn change_arguments(&mut self, case: &Case, anatomy: &Anatomy) -> Option<Case> {
        let call = self.pick(&anatomy.calls)?;
        let words = match self.rng.u32(..20) {
            0..2 => return self.pick(&call.arguments)?.remove(case),
            2 => return self.join_arguments(case, call),
            3 => vec![self.pick(&self.mutator.book.arguments)?.clone()],
            4 if self.percent(50) => vec![self.pick(&["-", "--", "", "."])?.as_bytes().to_vec()],
            4 => vec![[self.snippet(), b"=".to_vec(), self.snippet()].concat()],
            5..8 => self.borrow_options()?,
            _ => self.option(anatomy)?,
        };
        // Before the first option or after the last, since which of two wins is the program's choice.
        let options = call.arguments.iter().filter(|argument| argument.text.starts_with(b"-"));
        let mut places: Vec<_> = options.map(|option| option.span.start - 1).collect();
        places.extend([call.start, call.arguments.last().map_or(call.start, |last| last.span.end)]);
        let at = *self.pick(&places)?;
        let new: Vec<_> = words.iter().flat_map(|word| [b" ".to_vec(), quote(word)]).collect();
        call.holder.splice(case, at..at, &new.concat())
    }

    /// Sends a call's output to a device that is always full.
    pub(super) fn fail_output(&mut self, case: &Case) -> Option<Case> {
        let call = self.rng.choice(self.mutator.names.dissect(case).calls)?;
        call.holder.splice(case, call.start..call.start, b" >/dev/full")
    }

    /// Another value for an argument.
    pub(super) fn change_value(&mut self, old: &[u8], anatomy: &Anatomy) -> Option<Vec<u8>> {
        if let Some(near) = self.neighbour(old) {
            return Some(match self.rng.u32(..10) {
                0..3 => near,
                3..6 => self.rng.i32(-3..20).to_string().into(),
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
            _ => self.change_piece(old),
        }
    }

    fn option(&mut self, anatomy: &Anatomy) -> Option<Vec<Vec<u8>>> {
        let (option, values) = self.pick(&self.mutator.book.options)?;
        let value = match self.pick(values) {
            Some(value) if self.percent(50) => value.clone(),
            Some(value) => self.change_value(value, anatomy)?,
            None if self.percent(80) => return Some(vec![option.clone()]),
            None if self.percent(50) => self.snippet(),
            None => {
                [self.pick(&self.mutator.dictionary.keywords)?, &b"="[..], &self.snippet()].concat()
            }
        };
        Some(if self.percent(15) {
            vec![[&option[..], &value].concat()]
        } else {
            vec![option.clone(), value]
        })
    }

    /// The options of another case, which are known to work together.
    fn borrow_options(&mut self) -> Option<Vec<Vec<u8>>> {
        let donor = self.pick(self.donors)?;
        let call = self.rng.choice(self.mutator.names.dissect(donor).calls)?;
        let mut words: Vec<_> = call.arguments.into_iter().map(|argument| argument.text).collect();
        words.retain(|word| self.mutator.book.arguments.binary_search(word).is_err());
        Some(words)
    }

    /// Makes `-a -b` into `-ab`, or `-n 5` into `-n5`.
    fn join_arguments(&mut self, case: &Case, call: &Call) -> Option<Case> {
        let [first, second] = self.rng.choice(call.arguments.windows(2))? else { return None };
        let joined = [&first.text, second.text.strip_prefix(b"-").unwrap_or(&second.text)].concat();
        first.replace(&second.remove(case)?, &joined)
    }
}
