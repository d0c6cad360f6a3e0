//! A file's tokens, with their brackets paired.

use std::ops::Range;

use super::directive::Directive;
use super::token::{self, Class, Token};

pub(super) struct Tokens<'a> {
    pub(super) text: &'a [u8],
    list: Vec<Token>,
    /// For each token, the index after it, or after the bracket that closes it.
    after: Vec<usize>,
    /// The directives, by index.
    directives: Vec<(usize, Directive)>,
    /// Every bracket has its partner.
    pub(super) sound: bool,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a [u8]) -> Self {
        let list = fold_branches(text, token::scan(text));
        let directives = list.iter().enumerate().filter(|(_, it)| it.class == Class::Directive);
        let directives = directives.map(|(at, it)| (at, Directive::of(&text[it.bytes.clone()])));
        let directives = directives.collect();
        let mut tokens = Self { text, list, after: Vec::new(), directives, sound: true };
        (tokens.after, tokens.sound) = tokens.pair(false);
        if !tokens.sound {
            tokens.after = tokens.pair(true).0;
        }
        tokens
    }

    pub(super) fn len(&self) -> usize {
        self.list.len()
    }

    /// The token's text; empty past the end.
    pub(super) fn at(&self, index: usize) -> &'a [u8] {
        self.list.get(index).map_or(&[], |token| &self.text[token.bytes.clone()])
    }

    /// The text of the token before this one; empty at the start.
    pub(super) fn before(&self, index: usize) -> &'a [u8] {
        index.checked_sub(1).map_or(&[], |index| self.at(index))
    }

    pub(super) fn name(&self, index: usize) -> String {
        String::from_utf8_lossy(self.at(index)).into_owned()
    }

    pub(super) fn is(&self, index: usize, class: Class) -> bool {
        self.list.get(index).is_some_and(|token| token.class == class)
    }

    /// Whether the token is spelled as macros are.
    pub(super) fn is_capitals(&self, index: usize) -> bool {
        self.is(index, Class::Word) && !self.at(index).iter().any(u8::is_ascii_lowercase)
    }

    pub(super) fn line(&self, index: usize) -> u32 {
        self.list[index].line
    }

    pub(super) fn starts_line(&self, index: usize) -> bool {
        index == 0 || self.list.get(index - 1).is_some_and(|token| token.next_line.is_some())
    }

    pub(super) fn after(&self, index: usize) -> usize {
        self.after.get(index).copied().unwrap_or(index + 1)
    }

    /// The indices in `range`, without those inside or closing a bracket.
    pub(super) fn outer(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(range.start), |&index| Some(self.after(index)))
            .take_while(move |&index| index < range.end)
    }

    /// The bytes of a run of tokens, which must not be empty.
    pub(super) fn bytes(&self, range: Range<usize>) -> Range<usize> {
        self.list[range.start].bytes.start..self.list[range.end - 1].bytes.end
    }

    /// A run's whole lines with the comments above them, if it has them to itself.
    pub(super) fn whole_lines(&self, range: Range<usize>) -> Option<Range<usize>> {
        let start = match range.start.checked_sub(1) {
            Some(previous) => self.list[previous].next_line?,
            None => self.list[0].bytes.start,
        };
        Some(start..self.list[range.end - 1].next_line?)
    }

    pub(super) fn directives(&self, range: Range<usize>) -> &[(usize, Directive)] {
        let first = |index| self.directives.partition_point(|(at, _)| *at < index);
        &self.directives[first(range.start)..first(range.end)]
    }

    /// Whether each `#if` that touches `range` lies wholly inside it.
    pub(super) fn nests(&self, range: Range<usize>) -> bool {
        let step = |depth: usize, (_, directive): &(usize, Directive)| match directive {
            Directive::If { .. } => Some(depth + 1),
            Directive::Else => (depth > 0).then_some(depth),
            Directive::Endif => depth.checked_sub(1),
            _ => Some(depth),
        };
        self.directives(range).iter().try_fold(0, step) == Some(0)
    }

    /// Pairs brackets, and says if all had partners. `by_layout` trusts the first column instead.
    fn pair(&self, by_layout: bool) -> (Vec<usize>, bool) {
        let mut after: Vec<usize> = (1..=self.len()).collect();
        let (mut open, mut sound) = (Vec::new(), true);
        for index in 0..self.len() {
            let text = self.at(index);
            if by_layout && self.in_first_column(index) {
                if text == b"}" {
                    open.drain(..).for_each(|opener| after[opener] = index + 1);
                } else if self.looks_like_head(index) {
                    open.drain(..).for_each(|opener| after[opener] = index);
                }
            }
            let opener: &[u8] = match text {
                b"(" | b"[" | b"{" => {
                    open.push(index);
                    continue;
                }
                b")" => b"(",
                b"]" => b"[",
                b"}" => b"{",
                _ => continue,
            };
            while text == b"}"
                && let Some(unclosed) = open.pop_if(|last| self.at(*last) != opener)
            {
                (after[unclosed], sound) = (index, false);
            }
            match open.pop_if(|last| self.at(*last) == opener) {
                Some(partner) => after[partner] = index + 1,
                None => sound = false,
            }
        }
        open.iter().for_each(|&unclosed| after[unclosed] = self.len());
        (after, sound && open.is_empty())
    }

    fn in_first_column(&self, index: usize) -> bool {
        self.text[..self.list[index].bytes.start].last().is_none_or(|&byte| byte == b'\n')
    }

    fn looks_like_head(&self, index: usize) -> bool {
        self.is(index, Class::Word)
            && (self.is(index + 1, Class::Word) || matches!(self.at(index + 1), b"*" | b"("))
    }
}

/// Folds into its directive each `#if` branch that would upset the pairing of brackets: one that
/// is never compiled as C, or one that repeats the unpaired brackets of the branch before it.
fn fold_branches(text: &[u8], scanned: Vec<Token>) -> Vec<Token> {
    struct Branch {
        directive: usize,
        depth: isize,
        folded: bool,
        fold_rest: bool,
    }
    let mut tokens: Vec<Token> = Vec::with_capacity(scanned.len());
    let (mut open, mut depth) = (Vec::<Branch>::new(), 0);
    for token in scanned {
        let spelling = &text[token.bytes.clone()];
        match (token.class == Class::Directive).then(|| Directive::of(spelling)) {
            Some(Directive::If { never }) => {
                open.push(Branch {
                    directive: tokens.len(),
                    depth,
                    folded: never,
                    fold_rest: false,
                });
            }
            Some(directive @ (Directive::Else | Directive::Endif)) => {
                if let Some(branch) = open.pop() {
                    if branch.folded {
                        if let Some(last) = tokens.split_off(branch.directive + 1).pop() {
                            tokens[branch.directive].bytes.end = last.bytes.end;
                            tokens[branch.directive].next_line = last.next_line;
                        }
                        depth = branch.depth;
                    }
                    if directive == Directive::Else {
                        let folded = branch.fold_rest || depth != branch.depth;
                        let directive = tokens.len();
                        open.push(Branch { directive, depth, folded, fold_rest: folded });
                    }
                }
            }
            _ => depth += isize::from(matches!(spelling, b"(" | b"{")),
        }
        depth -= isize::from(matches!(spelling, b")" | b"}"));
        tokens.push(token);
    }
    tokens
}
