//! Makes a new case from old ones.
//!
//! A program stops at its first error, so a mutation is worth little unless the result still
//! parses. With no grammar to go by, the mutator learns from the cases where values stand and what
//! can stand for them.

mod arguments;
mod caller;
mod code;
mod compose;
mod data;
mod edge;
mod near;
mod nesting;
mod operands;
mod options;
mod phrasebook;
mod scale;
mod text;
mod values;

use bstr::ByteSlice;
use fastrand::Rng;
use ferry_model::case::Case;

use crate::dictionary::Dictionary;
use crate::part::{Anatomy, Form, Names, Part, Role};
use crate::token::{Kind, Tokens, splice};
pub(crate) use edge::{Shot, Target};
pub(crate) use near::{Guard, Spot};
use phrasebook::Phrasebook;

/// How often a change is tried before it is given up.
const ATTEMPTS: usize = 32;

/// What kind of change to make.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Change<'a> {
    /// A few, anywhere.
    Any,
    /// To how the program is called, and not to its text.
    Caller,
    /// At the spot that made the parent worth keeping.
    Near(Option<Spot>, Option<&'a Guard>),
    /// Into the parent's spot goes what stands at the spot of another case.
    Cross(Option<Spot>, &'a Case, Option<Spot>),
}

/// Turns cases into others like them.
#[derive(Debug)]
pub struct Mutator {
    pub(crate) names: Names,
    pub(crate) dictionary: Dictionary,
    book: Phrasebook,
}

impl Mutator {
    /// Learns from `seeds`, which carry their files: see [`Names::carry`].
    pub fn new(names: Names, dictionary: Dictionary, seeds: &[Case]) -> Self {
        let mut book = Phrasebook::new(&dictionary, seeds.iter().map(|seed| names.dissect(seed)));
        book.signals = seeds.iter().flat_map(|seed| seed.caller.signals.clone()).collect();
        Self { names, dictionary, book }
    }

    /// A variation on `parent`, with pieces of `donors`. The same `seed` gives the same case.
    pub fn mutate(&self, parent: &Case, donors: &[Case], seed: u64) -> Case {
        let mut dice = Dice { rng: Rng::with_seed(seed), mutator: self, donors };
        let mut wanted = dice.pick(&[1, 1, 1, 2, 2, 3, 4, 6]).copied().unwrap_or(1);
        if self.names.dissect(parent).parts.iter().all(|part| part.role != Role::Code) {
            // With no syntax to break, more changes at once only try more combinations.
            wanted += dice.rng.u32(..3);
        }
        let mut case = parent.clone();
        for _ in 0..ATTEMPTS {
            if let Some(changed) = dice.step(&case).filter(|changed| *changed != case) {
                case = changed;
                wanted -= 1;
                if wanted == 0 {
                    break;
                }
            }
        }
        case
    }

    /// As [`Mutator::mutate`], with a change of one kind if `parent` allows that.
    pub(crate) fn change(
        &self,
        parent: &Case,
        change: Change<'_>,
        donors: &[Case],
        seed: u64,
    ) -> Case {
        let mut dice = Dice { rng: Rng::with_seed(seed), mutator: self, donors };
        let attempt = |_| match change {
            Change::Any => None,
            Change::Caller => dice.change_caller(parent),
            Change::Near(spot, guard) => dice.change_near(parent, spot, guard),
            Change::Cross(spot, mate, mates_spot) => dice.cross(parent, spot, mate, mates_spot),
        };
        let changed = (0..ATTEMPTS / 4).filter_map(attempt).find(|case| case != parent);
        changed.unwrap_or_else(|| self.mutate(parent, donors, seed))
    }

    /// `parent`, but with every write to stdout failing.
    pub(crate) fn fail_output(&self, parent: &Case, seed: u64) -> Option<Case> {
        Dice { rng: Rng::with_seed(seed), mutator: self, donors: &[] }.fail_output(parent)
    }

    /// As [`Mutator::mutate`], but one change to a script or its data, aimed at a corner of its
    /// language. Gives one for each of the numbered `parents` that has a script, all made in one way.
    pub(crate) fn aim(&self, parents: &[(usize, &Case)], donors: &[Case], seed: u64) -> Vec<Shot> {
        let mut dice = Dice { rng: Rng::with_seed(seed), mutator: self, donors };
        let way = dice.way_to_an_edge();
        parents.iter().filter_map(|&(index, parent)| dice.aim(index, parent, way?)).collect()
    }
}

/// The making of one case. Its methods give `None` when the text has nothing for them to change.
struct Dice<'a> {
    rng: Rng,
    mutator: &'a Mutator,
    donors: &'a [Case],
}

impl Dice<'_> {
    fn step(&mut self, case: &Case) -> Option<Case> {
        let anatomy = self.mutator.names.dissect(case);
        let has_code = anatomy.parts.iter().any(|part| part.role == Role::Code);
        if self.percent(if has_code && !self.mutator.book.options_vary() { 4 } else { 35 }) {
            return self.change_arguments(case, &anatomy);
        }
        if self.percent(if has_code { 1 } else { 3 }) {
            return self.change_caller(case);
        }
        if self.percent(2) {
            return self.overflow_product(case, &anatomy);
        }
        if self.percent(3) {
            return self.substitute(case, &anatomy);
        }
        let weight = |part: &Part| match (part.role, &part.form) {
            (Role::Code, _) => 40,
            (_, Form::Whole) if part.text.is_empty() => 1,
            (Role::Data, _) if has_code => 10,
            (Role::Data, _) => 30,
            (Role::Value, _) if has_code || part.text.starts_with(b"-") => 1,
            (Role::Value, _) => 12,
        };
        let part = self.weighted(&anatomy.parts, weight)?;
        let text = match part.role {
            Role::Code if self.percent(85) => self.change_code(&part.text),
            Role::Value => self.change_value(&part.text, &anatomy),
            role => self.change_text(&part.text, role),
        };
        part.replace(case, &text?)
    }

    /// Changes one byte to another everywhere, so that an option and its data still agree.
    fn substitute(&mut self, case: &Case, anatomy: &Anatomy) -> Option<Case> {
        let text = &self.pick(&anatomy.parts)?.text;
        let (old, new) = (*self.pick(text)?, self.odd_bytes());
        // From the last part back, since a change moves what follows it.
        let mut parts: Vec<_> = anatomy.parts.iter().collect();
        parts.sort_by_key(|part| std::cmp::Reverse(part.span.start));
        parts.iter().try_fold(case.clone(), |case, part| {
            part.replace(&case, &part.text.replace([old], &new))
        })
    }

    /// Changes two numbers that stand close together, so that each fits a type and their product or
    /// their sum does not.
    fn overflow_product(&mut self, case: &Case, anatomy: &Anatomy) -> Option<Case> {
        let mut numbers = Vec::new();
        for (index, part) in anatomy.parts.iter().enumerate() {
            let tokens = Tokens::new(&part.text);
            numbers.extend(
                tokens.of_kind(Kind::Number).map(|at| (index, tokens.list[at].span.clone())),
            );
        }
        let pair = self.rng.choice(numbers.windows(2))?;
        let mut case = case.clone();
        // The second goes first, since a change moves what follows it.
        for ((index, span), new) in pair.iter().zip(self.overflowing_pair()?).rev() {
            let part = self.mutator.names.dissect(&case).parts.into_iter().nth(*index)?;
            part.text.get(span.clone())?;
            case =
                part.replace(&case, &splice(&part.text, span.clone(), new.to_string().as_bytes()))?;
        }
        Some(case)
    }

    /// The text of a part of another case.
    fn donation(&mut self, role: Role) -> Option<Vec<u8>> {
        let donors = self.donors;
        (0..4).find_map(|_| {
            let mut parts = self.mutator.names.dissect(self.pick(donors)?).parts;
            parts.retain(|part| part.role == role && !part.text.is_empty());
            self.rng.choice(parts).map(|part| part.text)
        })
    }

    fn percent(&mut self, chance: u32) -> bool {
        self.rng.u32(..100) < chance
    }

    fn pick<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        self.rng.choice(items)
    }

    fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> u32) -> Option<&'a T> {
        let mut left = self.rng.u32(..items.iter().map(&weight).sum::<u32>().max(1));
        items.iter().find(|item| left.checked_sub(weight(item)).map(|rest| left = rest).is_none())
    }

    /// Runs one of several ways to change `input`, each as often as its weight says.
    fn one_of<I: ?Sized, T>(&mut self, ways: &[Way<Self, I, T>], input: &I) -> Option<T> {
        self.weighted(ways, |way| way.0)?.1(self, input)
    }
}

type Way<D, I, T> = (u32, fn(&mut D, &I) -> Option<T>);
