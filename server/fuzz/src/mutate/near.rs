//! Changes at the spot that made a case show something new. A bug that needs two things at once
//! needs them in the same statement or line, where changes that are spread over a case seldom meet.

use std::collections::BTreeMap;

use bstr::ByteSlice;
use ferry_model::case::Case;

use super::code::{line, replace};
use super::{Dice, Mutator};
use crate::part::{Part, Role};
use crate::token::{Span, Tokens, splice};

/// The longest statement that is copied many times over, or tried as a guard.
const MAX_STATEMENT: usize = 240;

/// How many guards are tried in all, and how many that start with the same word.
const MAX_GUARDS: usize = 32;
const GUARDS_PER_WORD: usize = 6;

/// A place in a case: the index of a part, and an offset in its text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Spot {
    part: usize,
    offset: usize,
}

/// Text to put around a statement so that the script survives its failure and shows it, such as a
/// `try` that prints what it catches. With one, a single run can try many statements that fail.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Guard {
    before: Vec<u8>,
    after: Vec<u8>,
}

impl Guard {
    fn around(&self, statement: &[u8]) -> Vec<u8> {
        line(&[&self.before[..], b" ", &line(statement), &self.after].concat())
    }
}

impl Mutator {
    /// Where the script or the data of `child` first differs from that of `parent`.
    pub(crate) fn spot(&self, parent: &Case, child: &Case) -> Option<Spot> {
        let old = self.names.dissect(parent).parts;
        let new = self.names.dissect(child).parts;
        new.iter().enumerate().find_map(|(index, part)| {
            if part.role == Role::Value || old.iter().any(|known| known.text == part.text) {
                return None;
            }
            let before = old.iter().find(|known| known.holder == part.holder)?;
            let offset = part.text.iter().zip(&before.text).take_while(|(a, b)| a == b).count();
            Some(Spot { part: index, offset })
        })
    }

    /// The shortest statements of the cases that have a block, each split at its first one.
    pub(crate) fn possible_guards(&self, cases: &[Case]) -> Vec<Guard> {
        let mut by_word = BTreeMap::<Vec<u8>, Vec<Guard>>::new();
        let parts = cases.iter().flat_map(|case| self.names.dissect(case).parts);
        for part in parts.filter(|part| part.role == Role::Code) {
            let tokens = Tokens::new(&part.text);
            for run in tokens.statements() {
                let span = tokens.span(&run);
                let Some(open) = run.clone().find(|&at| tokens.bytes(at) == b"{") else { continue };
                let Some(close) = tokens.list[open].close.filter(|&at| at < run.end) else {
                    continue;
                };
                let before = part.text[span.start..tokens.list[open].span.end].to_vec();
                let after = part.text[tokens.list[close].span.start..span.end].to_vec();
                let word = tokens.bytes(run.start);
                if self.dictionary.is_keyword(word) && before.len() + after.len() <= MAX_STATEMENT {
                    by_word.entry(word.to_vec()).or_default().push(Guard { before, after });
                }
            }
        }
        let mut ranked = Vec::new();
        for mut guards in by_word.into_values() {
            guards.sort_by_key(|guard| (guard.before.len() + guard.after.len(), guard.clone()));
            guards.dedup();
            ranked.extend(guards.into_iter().take(GUARDS_PER_WORD).enumerate());
        }
        ranked.sort();
        ranked.into_iter().take(MAX_GUARDS).map(|(_, guard)| guard).collect()
    }

    /// `case` with its whole script inside `guard`.
    pub(crate) fn guard_all(&self, case: &Case, guard: &Guard) -> Option<Case> {
        let script = self.names.dissect(case).parts.into_iter().find(|it| it.role == Role::Code)?;
        script.replace(case, &guard.around(&script.text))
    }
}

impl Dice<'_> {
    /// Changes the statement or the line at `spot`, or any one if there is no spot.
    pub(super) fn change_near(
        &mut self,
        case: &Case,
        spot: Option<Spot>,
        guard: Option<&Guard>,
    ) -> Option<Case> {
        let (part, span) = self.locate(case, spot)?;
        let old = &part.text[span.clone()];
        if part.role != Role::Code {
            let new = if self.percent(60) { self.change_data(old) } else { self.change_piece(old) };
            let changed = part.replace(case, &splice(&part.text, span, &new?))?;
            return if self.percent(60) { self.step(&changed) } else { Some(changed) };
        }
        let host = Tokens::new(&part.text);
        let statement = Tokens::new(old);
        let new = match self.rng.u32(..35) {
            0..10 if guard.is_some() && old.len() <= MAX_STATEMENT => {
                let mut copies = Vec::new();
                for _ in 0..self.rng.usize(4..20) {
                    let Some(mut copy) = self.refill(&statement, &host) else { continue };
                    if self.percent(10) {
                        copy = break_lines(&Tokens::new(&copy));
                    }
                    copies.extend(guard?.around(&copy));
                }
                [&copies[..], old].concat()
            }
            0..7 => self.refill(&statement, &host)?,
            7..10 => self.break_syntax(&statement)?,
            10..13 => self.refill(&statement, &host)?,
            13..16 | 28..32 => self.deepen(&statement)?,
            16 => break_lines(&statement),
            17..22 => self.add_statements(&statement, &host, guard)?,
            22..24 | 32.. => self.break_syntax(&statement)?,
            24 => self.change_piece(old)?,
            _ => self.change_code(old)?,
        };
        part.replace(case, &splice(&part.text, span, &new))
    }

    /// Brings what was new in `mate` to the spot of `case`.
    pub(super) fn cross(
        &mut self,
        case: &Case,
        spot: Option<Spot>,
        mate: &Case,
        mates_spot: Option<Spot>,
    ) -> Option<Case> {
        let (part, span) = self.locate(case, spot)?;
        let (donor, piece) = self.locate(mate, mates_spot)?;
        let piece = &donor.text[piece];
        if part.role != Role::Code || donor.role != Role::Code {
            let lines = splice(&part.text, span.start..span.start, &line(piece));
            return match self.rng.u32(..4) {
                0 => part.replace(case, &lines),
                1 => self.add_options_of(&part.replace(case, &lines)?, mate),
                2 => self.add_options_of(case, mate),
                _ => part.replace(case, &donor.text),
            };
        }
        let host = Tokens::new(&part.text);
        let new = match self.rng.u32(..10) {
            0..5 => {
                let statement = Tokens::new(&part.text[span.clone()]);
                let source = Tokens::new(piece);
                let values = |it| self.mutator.book.values(it, &self.mutator.dictionary);
                let hole = self.rng.choice(values(&statement))?;
                let value = source.slice(&self.rng.choice(values(&source))?);
                replace(&statement, &hole, &self.adapt(value, &host))
            }
            // The mate goes first and whole, so that its names are defined and its state is left.
            5..7 => return part.replace(case, &[line(&donor.text), line(&part.text)].concat()),
            7 => [line(&self.adapt(piece, &host)), line(&part.text[span.clone()])].concat(),
            _ => [line(&part.text[span.clone()]), line(&self.adapt(piece, &host))].concat(),
        };
        part.replace(case, &splice(&part.text, span, &new))
    }

    /// Follows a statement with new ones that use the script's names, or starts a block of it so.
    fn add_statements(
        &mut self,
        statement: &Tokens<'_>,
        host: &Tokens<'_>,
        guard: Option<&Guard>,
    ) -> Option<Vec<u8>> {
        let guard = guard.filter(|_| self.percent(60));
        let mut added = b"\n".to_vec();
        for _ in 0..if guard.is_some() { self.rng.usize(1..10) } else { 1 } {
            let new = self.new_statement(host, 2)?;
            added.extend(guard.map_or_else(|| line(&new), |guard| guard.around(&new)));
        }
        let block = self.start_of_block(statement).filter(|_| self.percent(50));
        let at = block.unwrap_or(statement.text.len());
        Some(splice(statement.text, at..at, &added))
    }

    /// A statement of any kind, with up to `depth` others nested in it.
    fn new_statement(&mut self, host: &Tokens<'_>, depth: u32) -> Option<Vec<u8>> {
        let family = self.pick(&self.mutator.book.statements)?;
        let template = self.pick(family)?;
        let mut new = self.adapt(template, host);
        if self.percent(60) {
            new = self.refill(&Tokens::new(&new), host).unwrap_or(new);
        }
        match self.start_of_block(&Tokens::new(&new)) {
            Some(at) if depth > 0 && self.percent(60) => {
                Some(splice(&new, at..at, &line(&self.new_statement(host, depth - 1)?)))
            }
            _ => Some(new),
        }
    }

    pub(super) fn start_of_block(&mut self, tokens: &Tokens<'_>) -> Option<usize> {
        let opens = (0..tokens.list.len()).filter(|&index| tokens.bytes(index) == b"{");
        Some(tokens.list[self.rng.choice(opens.collect::<Vec<_>>())?].span.end)
    }

    /// Drops a token, adds one that the program knows, or ends the statement early.
    pub(super) fn break_syntax(&mut self, statement: &Tokens<'_>) -> Option<Vec<u8>> {
        let dictionary = &self.mutator.dictionary;
        let span = self.pick(&statement.list)?.span.clone();
        let known = match self.rng.u32(..6) {
            0 => statement.bytes(self.rng.usize(..statement.list.len())),
            1 | 2 => self.pick(&dictionary.keywords)?,
            3 => self.pick(&[b"x", b"(", b"[", b"-"])?.as_slice(),
            _ => self.pick(&dictionary.phrases)?,
        };
        let blank: &[u8] = if self.percent(30) { b"\n" } else { b" " };
        let new = [blank, known, blank].concat();
        Some(match self.rng.u32(..8) {
            0 | 1 => splice(statement.text, span, blank),
            2 => line(&statement.text[..span.end]),
            3 | 6 => splice(statement.text, span.start..statement.text.len(), &new),
            4 | 5 => splice(statement.text, span, &new),
            _ => splice(statement.text, span.start..span.start, &new),
        })
    }

    /// The part at `spot`, and the statement or the line there.
    fn locate(&mut self, case: &Case, spot: Option<Spot>) -> Option<(Part, Span)> {
        let parts = self.mutator.names.dissect(case).parts;
        let known = spot.and_then(|spot| Some((parts.get(spot.part)?, spot.offset)));
        let (part, offset) = match known.filter(|_| self.percent(75)) {
            Some(known) => known,
            None => {
                let weight = |part: &Part| match part.role {
                    _ if part.text.is_empty() => 0,
                    Role::Code => 8,
                    Role::Data => 1,
                    Role::Value => 0,
                };
                let part = self.weighted(&parts, weight)?;
                (part, self.rng.usize(..part.text.len()))
            }
        };
        let offset = offset.min(part.text.len().checked_sub(1)?);
        if part.role != Role::Code {
            let start = part.text[..offset].rfind_byte(b'\n').map_or(0, |at| at + 1);
            let end = part.text[offset..].find_byte(b'\n').map(|length| offset + length + 1);
            return Some((part.clone(), start..end.unwrap_or(part.text.len())));
        }
        let tokens = Tokens::new(&part.text);
        let mut spans: Vec<Span> = tokens.statements().iter().map(|run| tokens.span(run)).collect();
        let next = spans.iter().find(|span| span.start > offset).cloned();
        spans.retain(|span| span.contains(&offset));
        let span = if self.percent(75) { spans.pop() } else { self.rng.choice(spans) };
        Some((part.clone(), span.or(next)?))
    }
}

/// Gives each token its own line, which shows the one that a message blames.
fn break_lines(statement: &Tokens<'_>) -> Vec<u8> {
    line(&bstr::join("\n", (0..statement.list.len()).map(|index| statement.bytes(index))))
}
