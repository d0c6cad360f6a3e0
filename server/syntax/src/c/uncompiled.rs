//! Leaving out the `#if` branches that a build never compiles.

use std::ops::{Range, RangeInclusive};

use super::directive::Directive;
use super::token::{self, Class};

/// A file as one build sees it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Compiled {
    /// The lines that are left.
    pub text: Vec<u8>,
    /// The number that each of them has in the original, counted from 1.
    pub numbers: Vec<u32>,
}

/// One of the directives of a conditional.
struct Mark {
    lines: Range<u32>,
    is_plain_else: bool,
}

/// `text` without the branches that `uncompiled` covers, and without the directives around them
/// where nothing is left to choose.
pub fn compiled(text: &[u8], uncompiled: &[RangeInclusive<u32>]) -> Compiled {
    let lines: Vec<&[u8]> = text.split_inclusive(|&byte| byte == b'\n').collect();
    let mut kept = vec![true; lines.len() + 2];
    let mut open: Vec<Vec<Mark>> = Vec::new();
    let tokens = if uncompiled.is_empty() { Vec::new() } else { token::scan(text) };
    // For each line, how many tokens start above it.
    let tokens_above = |line: u32| tokens.partition_point(|token| token.line < line);
    for token in tokens.iter().filter(|token| token.class == Class::Directive) {
        let spelling = &text[token.bytes.clone()];
        let whole = &text[token.bytes.start..token.next_line.unwrap_or(token.bytes.end)];
        let height = whole.split_inclusive(|&byte| byte == b'\n').fold(0, |height, _| height + 1);
        let mark = Mark {
            lines: token.line..token.line + height,
            is_plain_else: spelling.ends_with(b"else"),
        };
        match Directive::of(spelling) {
            Directive::If { .. } => open.push(vec![mark]),
            Directive::Else => {
                if let Some(marks) = open.last_mut() {
                    marks.push(mark);
                }
            }
            Directive::Endif => {
                let mut marks = open.pop().unwrap_or_default();
                marks.push(mark);
                let is_dead = |branch: &Range<u32>| {
                    let inside = &tokens[tokens_above(branch.start)..tokens_above(branch.end)];
                    let ends = inside.first().zip(inside.last());
                    ends.is_some_and(|(first, last)| {
                        uncompiled
                            .iter()
                            .any(|it| it.contains(&first.line) && it.contains(&last.line))
                    })
                };
                for gone in dropped(&marks, is_dead) {
                    kept[gone.start as usize..gone.end as usize].fill(false);
                }
            }
            _ => {}
        }
    }
    let left = || (1..).zip(&lines).filter(|(number, _)| kept[*number as usize]);
    Compiled {
        text: left().flat_map(|(_, line)| line.iter().copied()).collect(),
        numbers: left().map(|(number, _)| number).collect(),
    }
}

/// The lines to drop from the conditional with these directives.
fn dropped(marks: &[Mark], is_dead: impl Fn(&Range<u32>) -> bool) -> Vec<Range<u32>> {
    let branches = marks.windows(2).map(|pair| pair[0].lines.end..pair[1].lines.start);
    let (mut dropped, live): (Vec<_>, Vec<_>) = branches.partition(is_dead);
    let is_exhaustive = marks.iter().any(|mark| mark.is_plain_else);
    if !dropped.is_empty() && live.len() <= usize::from(is_exhaustive) {
        dropped.extend(marks.iter().map(|mark| mark.lines.clone()));
    }
    dropped
}
