//! Writing old code in the layout of the new.

use ferry_model::diff;

use super::definitions::bare_branches;
use super::item;
use super::token::Class;
use super::tokens::Tokens;

/// Fewer equal tokens than this between two changes are equal by chance.
const MIN_RUN: usize = 4;

/// A token, or a brace that a formatter could add.
struct Word<'a> {
    text: &'a [u8],
    /// The spaces and comments before it. `None` for a brace that is not written.
    space: Option<&'a [u8]>,
    is_directive: bool,
}

/// The code of the definition `old`, with the spaces, comments and optional braces of `new` wherever
/// the two agree.
pub(super) fn recast(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old = words(old);
    let new = words(new);
    let mut text = Vec::new();
    // For each brace that is open, whether it was written.
    let mut open = Vec::new();
    let mut after_directive = false;
    let partners = partners(&old, &new);
    for (at, word) in old.iter().enumerate() {
        let theirs = partners[at].and_then(|partner| new[partner].space);
        let is_written = match word.text {
            b"}" => open.pop().unwrap_or(true),
            _ => word.space.or(theirs).is_some(),
        };
        if word.text == b"{" {
            open.push(is_written);
        }
        if !is_written {
            continue;
        }
        // After a change, the new space may be too little to keep two old tokens apart.
        let follows_on = at > 0 && partners[at - 1].map(|partner| partner + 1) == partners[at];
        let space = theirs.filter(|space| follows_on || !space.is_empty()).or(word.space);
        let space = space.unwrap_or(b" ");
        if (after_directive || word.is_directive) && at > 0 && !space.contains(&b'\n') {
            text.push(b'\n');
        }
        text.extend([space, word.text].concat());
        after_directive = word.is_directive;
    }
    text
}

/// For each old word, the index of the new one that it has become, unless it is changed.
fn partners(old: &[Word<'_>], new: &[Word<'_>]) -> Vec<Option<usize>> {
    let before: Vec<&[u8]> = old.iter().map(|word| word.text).collect();
    let after: Vec<&[u8]> = new.iter().map(|word| word.text).collect();
    let mut partners = Vec::new();
    for step in diff::readable(&before, &after) {
        let own = step.old_range();
        let is_inside = own.start > 0 && own.end < before.len();
        let is_chance = is_inside && own.len() < MIN_RUN;
        if before[own.clone()] == after[step.new_range()] && !is_chance {
            partners.extend(step.new_range().map(Some));
        } else {
            partners.extend(own.map(|_| None));
        }
    }
    partners
}

fn words(text: &[u8]) -> Vec<Word<'_>> {
    let tokens = Tokens::new(text);
    let bare = item::items(&tokens, 0).first().map(|item| bare_branches(&tokens, item));
    let bare = bare.unwrap_or_default();
    let unwritten = |text| Word { text, space: None, is_directive: false };
    let mut words = Vec::new();
    let mut end = 0;
    for at in 0..tokens.len() {
        let bytes = tokens.bytes(at..at + 1);
        words.extend(bare.iter().filter(|branch| branch.start == at).map(|_| unwritten(b"{")));
        words.push(Word {
            text: tokens.at(at),
            space: Some(&text[end..bytes.start]),
            is_directive: tokens.is(at, Class::Directive),
        });
        words.extend(bare.iter().filter(|branch| branch.end == at + 1).map(|_| unwritten(b"}")));
        end = bytes.end;
    }
    words
}
