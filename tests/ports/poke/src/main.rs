//! A port of poke that says `undefined` wherever the C is.

use std::io::{self, BufRead, Read, Write};
use std::os::unix::ffi::OsStringExt;

/// The most bytes that the C reads as one line.
const LINE: u64 = 127;

fn main() -> io::Result<()> {
    let mut cells = [0; 8];
    let mut input = io::stdin().lock();
    loop {
        let mut line = Vec::new();
        if input.by_ref().take(LINE).read_until(b'\n', &mut line).unwrap_or(0) == 0 {
            return Ok(());
        }
        let line = line.split(|byte| b"\n\0".contains(byte)).next().unwrap_or_default();
        let mut words = line.splitn(2, |byte| *byte == b' ');
        let command = words.next().unwrap_or_default();
        let output = run(command, words.next().unwrap_or_default(), &mut cells);
        // The C takes no notice of a failed write either.
        let _ = io::stdout().write_all(&output.unwrap_or_else(|| line_of("undefined")));
    }
}

/// What a command prints, or `None` where the C is undefined.
fn run(command: &[u8], text: &[u8], cells: &mut [i32; 8]) -> Option<Vec<u8>> {
    let value = number(text);
    let index = usize::try_from(value).ok();
    Some(match (command, text) {
        (b"hash", _) => line_of(hash(text) % 97),
        (b"word", _) if (0..8).contains(&value) => {
            line_of(i32::from_ne_bytes(*b"abcdefghijk"[index?..].first_chunk()?))
        }
        (b"print", [b'a', ..]) => return None,
        (b"print", [b'x', digits @ ..]) => line_of(format!("{:x}", number(digits))),
        (b"print", [b'd', digits @ ..] | digits) => line_of(number(digits)),
        (b"argument", _) => match index.and_then(|index| std::env::args_os().nth(index + 1)) {
            Some(argument) => [argument.into_vec(), line_of("")].concat(),
            None => line_of("none"),
        },
        (b"printable", _) if !(-128..256).contains(&value) => return None,
        (b"printable", _) => line_of(if (32..127).contains(&value) { "yes" } else { "no" }),
        (b"skip", _) => line_of("text".get(index?..)?),
        (b"show", _) => [b"abcdefghijklmnop".get(..index?)?, &line_of(value.min(1))].concat(),
        (b"peek", _) if value == 0 => line_of(cells[0] & 0x7fff_0000),
        (b"peek", _) if value == 1 => return None,
        (b"bump", _) => {
            let cell = cells.get_mut(index?)?;
            *cell += 1;
            line_of(cell)
        }
        (b"word" | b"peek", _) => Vec::new(),
        _ => line_of("what?"),
    })
}

fn number(text: &[u8]) -> i32 {
    let (sign, digits) = text.strip_prefix(b"-").map_or((1, text), |digits| (-1, digits));
    let digits = digits.iter().take(9).take_while(|byte| byte.is_ascii_digit());
    sign * digits.fold(0, |value, digit| 10 * value + i32::from(digit - b'0'))
}

fn hash(text: &[u8]) -> i32 {
    text.iter().fold(7, |value: i32, byte| value.wrapping_mul(31).wrapping_add(i32::from(*byte)))
}

fn line_of(text: impl std::fmt::Display) -> Vec<u8> {
    format!("{text}\n").into_bytes()
}
