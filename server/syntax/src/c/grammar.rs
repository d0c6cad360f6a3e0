//! Turning the actions of a yacc grammar into pieces.

use std::collections::HashMap;
use std::ops::Range;

use super::item::calls;
use super::outline::Builder;
use super::piece::Kind;
use super::tokens::Tokens;

/// The sections of a grammar, as tokens.
pub(super) struct Sections {
    /// The first token of the C after `%{`.
    pub(super) prologue: usize,
    rules: Range<usize>,
    /// The first token of the C after the rules.
    epilogue: usize,
}

impl Sections {
    pub(super) fn of(tokens: &Tokens) -> Option<Self> {
        let marks = |second: &'static [u8]| {
            let is_mark = move |&at: &usize| tokens.at(at) == b"%" && tokens.at(at + 1) == second;
            tokens.outer(0..tokens.len()).filter(is_mark).filter(|&at| tokens.starts_line(at))
        };
        let (prologue, mut fences) = (marks(b"{").next()? + 2, marks(b"%"));
        let rules = fences.next()? + 2..fences.next().unwrap_or(tokens.len());
        let epilogue = tokens.len().min(rules.end + 2);
        tokens.starts_line(prologue).then_some(Self { prologue, rules, epilogue })
    }
}

impl Builder<'_> {
    pub(super) fn grammar(&mut self, Sections { rules, epilogue, .. }: Sections) {
        let tokens = self.tokens;
        self.unknown(0, 0..rules.start);
        let opens = tokens.outer(rules).filter(|&at| tokens.at(at) == b"{");
        let actions: Vec<Range<usize>> = opens.map(|at| at + 1..tokens.after(at) - 1).collect();
        let shares_line = |pair: Option<&[Range<usize>]>| {
            pair.is_some_and(|pair| tokens.line(pair[0].end) == tokens.line(pair[1].start - 1))
        };

        // The line of such an action may also run without it, which only brings it early.
        let is_only_call = |action: &Range<usize>| {
            let line = tokens.line(action.start);
            let near = actions
                .iter()
                .filter(|it| tokens.line(it.start) <= line && line <= tokens.line(it.end));
            line == tokens.line(action.end)
                && near.filter(|it| calls(tokens, (*it).clone()).next().is_some()).count() == 1
        };

        // Actions that differ in a constant, or not at all, are one feature: `+` and `-`, say.
        let mut twins: HashMap<Vec<&[u8]>, usize> = HashMap::new();
        let mut previous: Option<(Vec<&[u8]>, usize)> = None;
        for (index, action) in actions.iter().cloned().enumerate() {
            let is_alone = !shares_line(actions.get(index..index + 2))
                && !shares_line(index.checked_sub(1).and_then(|it| actions.get(it..=index)));
            let builds = calls(tokens, action.clone()).next().is_some();
            if !(is_alone || self.is_fine && is_only_call(&action))
                || !builds
                || !tokens.directives(action.clone()).is_empty()
            {
                self.mention(0, action);
                continue;
            }
            let piece = self.add(Kind::Action, 0, action.clone());
            self.mention(piece, action.clone());
            let text = action.clone().map(|at| tokens.at(at)).collect();
            let blur = |at| {
                if tokens.is_capitals(at) && tokens.at(at)[0] != b'$' {
                    &[][..]
                } else {
                    tokens.at(at)
                }
            };
            let shape: Vec<&[u8]> = action.map(blur).collect();
            let neighbour = previous.filter(|(other, _)| *other == shape).map(|(_, piece)| piece);
            for twin in neighbour.into_iter().chain(twins.insert(text, piece)) {
                self.outline.pieces[twin].needs.insert(piece);
                self.outline.pieces[piece].needs.insert(twin);
            }
            previous = Some((shape, piece));
        }
        self.items(epilogue);
    }
}
