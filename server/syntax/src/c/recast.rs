//! Writing old code in the layout of the new.

use ferry_model::diff;

use super::token::{self, Class, Token};

/// The tokens of `old`, each with the spaces and comments before it that `new` has, if it has that
/// token too.
pub(super) fn recast(old: &[u8], new: &[u8]) -> Vec<u8> {
    let old_tokens = token::scan(old);
    let new_tokens = token::scan(new);
    let before = spellings(old, &old_tokens);
    let after = spellings(new, &new_tokens);

    let mut text = Vec::new();
    for step in diff::readable(&before, &after) {
        let is_kept = before[step.old_range()] == after[step.new_range()];
        for (offset, at) in step.old_range().enumerate() {
            let mut space = space_before(old, &old_tokens, at);
            if is_kept {
                let theirs = space_before(new, &new_tokens, step.new_range().start + offset);
                // After a change, the new space may be too little to keep two old tokens apart.
                let ends_directive = at > 0 && old_tokens[at - 1].class == Class::Directive;
                if offset > 0 || !(theirs.is_empty() || ends_directive) {
                    space = theirs;
                }
            }
            text.extend([space, before[at]].concat());
        }
    }
    text
}

fn spellings<'a>(text: &'a [u8], tokens: &[Token]) -> Vec<&'a [u8]> {
    tokens.iter().map(|token| &text[token.bytes.clone()]).collect()
}

fn space_before<'a>(text: &'a [u8], tokens: &[Token], index: usize) -> &'a [u8] {
    let start = index.checked_sub(1).map_or(0, |previous| tokens[previous].bytes.end);
    &text[start..tokens[index].bytes.start]
}
