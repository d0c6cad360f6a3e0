//! Other ways to write and order the options that a call already has.

use bstr::ByteSlice;
use ferry_model::case::Case;

use super::Dice;
use crate::part::{Call, Part};
use crate::shell::quote;

impl Dice<'_> {
    /// Shortens a long option, or moves its value into or out of its word.
    pub(super) fn respell(&mut self, case: &Case, call: &Call) -> Option<Case> {
        let is_long = |part: &&Part| part.text.starts_with(b"--") && part.text.len() > 3;
        let option = self.rng.choice(call.arguments.iter().filter(is_long).collect::<Vec<_>>())?;
        let (name, value) = match option.text.split_once_str("=") {
            Some((name, value)) => (name, Some(value)),
            None => (&option.text[..], None),
        };
        let name = match self.rng.u32(..8) {
            0 => &name[1..],
            1 | 2 => name,
            _ => &name[..self.rng.choice(3..name.len().max(3))?],
        };
        let words = match value {
            Some(value) if self.percent(50) => vec![name.to_vec(), value.to_vec()],
            Some(value) => vec![[name, b"=", value].concat()],
            None if self.percent(15) => vec![[name, b"="].concat()],
            None => vec![name.to_vec()],
        };
        let new = bstr::join(" ", words.iter().map(|word| quote(word)));
        call.holder.splice(case, option.span.clone(), &new)
    }

    /// Repeats an argument elsewhere in the call or moves it there, often with the one after it.
    pub(super) fn reorder(&mut self, case: &Case, call: &Call) -> Option<Case> {
        let first = self.rng.choice(0..call.arguments.len())?;
        let count = if self.takes_value(&call.arguments[first].text) { 2 } else { 1 };
        let group = call.arguments.get(first..first + count)?;
        let words: Vec<_> = group.iter().map(|part| part.text.clone()).collect();
        if self.percent(50) {
            return self.insert(case, call, &words);
        }
        let without = group.iter().rev().try_fold(case.clone(), |case, it| it.remove(&case))?;
        let calls = self.mutator.names.dissect(&without).calls;
        let same = calls.iter().find(|it| it.holder == call.holder && it.start == call.start)?;
        self.insert(&without, same, &words)
    }

    /// Puts `words` between two arguments or at either end, but not between an option and its value.
    pub(super) fn insert(&mut self, case: &Case, call: &Call, words: &[Vec<u8>]) -> Option<Case> {
        let mut places = vec![call.start, call.start];
        let mut is_value = false;
        for argument in &call.arguments {
            is_value = !is_value && self.takes_value(&argument.text);
            if !is_value {
                places.push(argument.span.end);
            }
        }
        let at = *self.pick(&places)?;
        let new: Vec<_> = words.iter().flat_map(|word| [b" ".to_vec(), quote(word)]).collect();
        call.holder.splice(case, at..at, &new.concat())
    }

    /// Adds `operand` to a call, by itself or as the value of an option.
    pub(super) fn add_operand(&mut self, case: &Case, call: &Call, operand: &[u8]) -> Option<Case> {
        let mut words = vec![operand.to_vec()];
        if let Some((option, values)) = self.pick(&self.mutator.book.options)
            && !values.is_empty()
            && self.percent(50)
        {
            words.insert(0, option.clone());
        }
        self.insert(case, call, &words)
    }

    /// Gives a call of `case` the options of one of `donor`, which are known to work together.
    pub(super) fn add_options_of(&mut self, case: &Case, donor: &Case) -> Option<Case> {
        let source = self.rng.choice(self.mutator.names.dissect(donor).calls)?;
        let mut words = Vec::new();
        let mut is_value = false;
        for argument in source.arguments {
            let is_wanted = is_value || argument.text.starts_with(b"-");
            is_value = !is_value && self.takes_value(&argument.text);
            if is_wanted {
                words.push(argument.text);
            }
        }
        let call = self.rng.choice(self.mutator.names.dissect(case).calls)?;
        self.insert(case, &call, &words)
    }

    fn takes_value(&self, word: &[u8]) -> bool {
        let options = &self.mutator.book.options;
        let index = options.binary_search_by(|(option, _)| option.as_slice().cmp(word));
        index.is_ok_and(|index| !options[index].1.is_empty())
    }
}
