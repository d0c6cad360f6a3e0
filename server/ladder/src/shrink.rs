//! Taking lines and tokens out of a case's input, for a smaller lowest level.

use std::ops::Range;

/// The most tokens that go at once.
const MAX_RUN: usize = 8;

/// What came of trying a shorter text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Shorter {
    /// It does as well as the longer one.
    Holds,
    /// It does not.
    Fails,
    /// No more texts can be tried.
    Spent,
}

/// The shortest text found that `judge` holds to: halves go first, then lines, then tokens.
///
/// # Errors
/// If `judge` fails.
pub fn shrink<E>(
    mut text: Vec<u8>,
    mut judge: impl FnMut(&[u8]) -> Result<Shorter, E>,
) -> Result<Vec<u8>, E> {
    let halves = std::iter::successors(Some(lines(&text).len().max(1)), |&width| {
        (width > 1).then_some(width.div_ceil(2))
    });
    let by_line = halves.map(|width| (lines as Split, width, width));
    let by_token = (1..=MAX_RUN).rev().map(|width| (tokens as Split, width, 1));
    for (split, width, stride) in by_line.chain(by_token) {
        let (mut pieces, mut at) = (split(&text), 0);
        while at < pieces.len() {
            let end = pieces[pieces.len().min(at + width) - 1].end;
            let shorter = [&text[..pieces[at].start], &text[end..]].concat();
            match judge(&shorter)? {
                Shorter::Holds => (pieces, text) = (split(&shorter), shorter),
                Shorter::Fails => at += stride,
                Shorter::Spent => return Ok(text),
            }
        }
    }
    Ok(text)
}

type Split = fn(&[u8]) -> Vec<Range<usize>>;

fn lines(text: &[u8]) -> Vec<Range<usize>> {
    spans(text.split_inclusive(|&byte| byte == b'\n'))
}

/// Words and single signs, each with the spaces after it.
fn tokens(text: &[u8]) -> Vec<Range<usize>> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
    let is_joined = |a: &u8, b: &u8| {
        (is_word(a) && is_word(b)) || matches!((a, b), (_, b' ' | b'\t') | (b'\r', b'\n'))
    };
    spans(text.chunk_by(is_joined))
}

fn spans<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Range<usize>> {
    let span = |end: &mut usize, piece: &[u8]| {
        *end += piece.len();
        Some(*end - piece.len()..*end)
    };
    pieces.scan(0, span).collect()
}

#[cfg(test)]
mod tests {
    use super::{Shorter, shrink};

    fn shrunk(text: &str, mut tries: usize) -> String {
        let judge = |text: &[u8]| {
            let Some(left) = tries.checked_sub(1) else { return Ok::<_, ()>(Shorter::Spent) };
            tries = left;
            let text = std::str::from_utf8(text).unwrap();
            let holds = text.contains("print(") && text.contains("é)");
            Ok(if holds { Shorter::Holds } else { Shorter::Fails })
        };
        String::from_utf8(shrink(text.into(), judge).unwrap()).unwrap()
    }

    #[test]
    fn lines_and_tokens_go_for_as_long_as_there_are_tries() {
        let text = "a = 1\r\nb = 2\r\nif a then print(b + é)\r\nc = 3";
        assert_eq!(shrunk(text, 500), "print(é)");
        assert_eq!(shrunk(text, 2), "if a then print(b + é)\r\nc = 3");
        assert_eq!(shrunk(text, 0), text);
        assert_eq!(shrunk("", 500), "");
    }
}
