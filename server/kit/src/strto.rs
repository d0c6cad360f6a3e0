//! Numbers from text, as `<stdlib.h>` reads them, and integers from `double`s.

/// A number at the start of a text.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[allow(dead_code)]
pub struct Parsed<T> {
    /// Zero if there was no number.
    pub value: T,
    /// `endptr - text`: zero if there was no number.
    pub used: usize,
    /// `errno` would be `ERANGE`.
    pub out_of_range: bool,
}

/// `atoi`.
#[allow(dead_code)]
pub fn atoi(text: &[u8]) -> i32 {
    atol(text) as i32
}

/// `atol` and `atoll`.
#[allow(dead_code)]
pub fn atol(text: &[u8]) -> i64 {
    strtol(text, 10).value
}

/// `atof`.
#[allow(dead_code)]
pub fn atof(text: &[u8]) -> f64 {
    strtod(text).value
}

/// `strtol` and `strtoll`. `base` is 0 or from 2 to 36.
#[allow(dead_code)]
pub fn strtol(text: &[u8], base: u32) -> Parsed<i64> {
    let (exact, used) = integer(text, base);
    let value = exact.clamp(i64::MIN.into(), i64::MAX.into());
    Parsed { value: value as i64, used, out_of_range: value != exact }
}

/// `strtoul` and `strtoull`: a negative number wraps.
#[allow(dead_code)]
pub fn strtoul(text: &[u8], base: u32) -> Parsed<u64> {
    let (exact, used) = integer(text, base);
    let out_of_range = exact.unsigned_abs() > u64::MAX.into();
    Parsed { value: if out_of_range { u64::MAX } else { exact as u64 }, used, out_of_range }
}

/// `strtod`, which also reads hexadecimal, `inf`, `infinity` and `nan`.
#[allow(dead_code)]
pub fn strtod(text: &[u8]) -> Parsed<f64> {
    let (negative, rest) = sign(skip_space(text));
    let Some(number) = named(rest).or_else(|| hexadecimal(rest)).or_else(|| decimal(rest)) else {
        return Parsed::default();
    };
    let value = if negative { -number.value } else { number.value };
    Parsed { value, used: text.len() - rest.len() + number.used, ..number }
}

/// `(int) value` on x86-64, where what does not fit becomes `INT_MIN`. Rust's `as` saturates.
#[allow(dead_code)]
pub fn to_int(value: f64) -> i32 {
    i32::try_from(to_long(value)).unwrap_or(i32::MIN)
}

/// `(long) value` on x86-64, where what does not fit becomes `LONG_MIN`.
#[allow(dead_code)]
pub fn to_long(value: f64) -> i64 {
    if value < -(i64::MIN as f64) { value as i64 } else { i64::MIN }
}

/// The integer, clamped to just past 64 bits, and its end.
fn integer(text: &[u8], base: u32) -> (i128, usize) {
    let (negative, rest) = sign(skip_space(text));
    let (base, rest) = match (base, rest) {
        (0 | 16, [b'0', b'x' | b'X', digit, ..]) if digit.is_ascii_hexdigit() => (16, &rest[2..]),
        (0, [b'0', ..]) => (8, rest),
        (0, _) => (10, rest),
        _ => (base, rest),
    };
    let (mut value, mut length) = (0_i128, 0);
    for digit in rest.iter().map_while(|&byte| char::from(byte).to_digit(base)) {
        value = (value * i128::from(base) + i128::from(digit)).min(1 << 64);
        length += 1;
    }
    let used = if length == 0 { 0 } else { text.len() - rest.len() + length };
    (if negative { -value } else { value }, used)
}

fn named(text: &[u8]) -> Option<Parsed<f64>> {
    let names = [("infinity", f64::INFINITY), ("inf", f64::INFINITY), ("nan", f64::NAN)];
    let (name, value) = names.into_iter().find(|(name, _)| {
        text.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name.as_bytes()))
    })?;
    let mut used = name.len();
    if let ("nan", [b'(', rest @ ..]) = (name, &text[used..]) {
        let payload = span(rest, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if rest.get(payload) == Some(&b')') {
            used += payload + 2;
        }
    }
    Some(Parsed { value, used, out_of_range: false })
}

fn decimal(text: &[u8]) -> Option<Parsed<f64>> {
    let digits = significand(text, 10)?;
    let used = digits.len() + exponent(&text[digits.len()..], b'e').1;
    let value: f64 = str::from_utf8(&text[..used]).ok()?.parse().ok()?;
    let zero = digits.iter().all(|byte| matches!(byte, b'0' | b'.'));
    Some(Parsed { value, used, out_of_range: !zero && !value.is_normal() })
}

fn hexadecimal(text: &[u8]) -> Option<Parsed<f64>> {
    let [b'0', b'x' | b'X', rest @ ..] = text else { return None };
    let digits = significand(rest, 16)?;
    let (mut power, length) = exponent(&rest[digits.len()..], b'p');
    let (mut bits, mut fraction) = (0_u64, false);
    for &byte in digits {
        match char::from(byte).to_digit(16) {
            None => fraction = true,
            Some(digit) if bits >> 60 == 0 => {
                bits = (bits << 4) | u64::from(digit);
                power -= 4 * i64::from(fraction);
            }
            // A digit that does not fit can only break a tie.
            Some(digit) => {
                bits |= u64::from(digit != 0);
                power += 4 * i64::from(!fraction);
            }
        }
    }
    let (value, exact) = scale(bits, power);
    let out_of_range = value.is_infinite() || !(exact || value.is_normal());
    Some(Parsed { value, used: 2 + digits.len() + length, out_of_range })
}

/// `bits` times two to the `power`, rounded to even, and whether nothing was lost.
fn scale(bits: u64, power: i64) -> (f64, bool) {
    if bits == 0 {
        return (0.0, true);
    }
    let top = power + i64::from(bits.ilog2());
    if top > 1023 {
        return (f64::INFINITY, false);
    }
    let last_place = (top - 52).max(-1074);
    let wide = u128::from(bits) << 63;
    let dropped = last_place - power + 63;
    if dropped > 127 {
        return (0.0, false);
    }
    let (kept, lost) = ((wide >> dropped) as u64, wide << (128 - dropped));
    let up = lost > 1 << 127 || (lost == 1 << 127 && kept % 2 == 1);
    let biased = (last_place + 1074).cast_unsigned() << 52;
    (f64::from_bits(biased + kept + u64::from(up)), lost == 0)
}

/// At least one digit, with at most one point.
fn significand(text: &[u8], base: u32) -> Option<&[u8]> {
    let digits = |text| span(text, |byte| char::from(byte).is_digit(base));
    let whole = digits(text);
    match &text[whole..] {
        [b'.', rest @ ..] if whole + digits(rest) > 0 => Some(&text[..whole + 1 + digits(rest)]),
        _ => (whole > 0).then(|| &text[..whole]),
    }
}

/// The value and the length of an exponent such as `e-3`.
fn exponent(text: &[u8], letter: u8) -> (i64, usize) {
    match text {
        [first, rest @ ..]
            if first.eq_ignore_ascii_case(&letter)
                && sign(rest).1.first().is_some_and(u8::is_ascii_digit) =>
        {
            let (value, used) = integer(rest, 10);
            (value.clamp(-1 << 40, 1 << 40) as i64, 1 + used)
        }
        _ => (0, 0),
    }
}

fn skip_space(text: &[u8]) -> &[u8] {
    &text[span(text, |byte| matches!(byte, b' ' | b'\t'..=b'\r'))..]
}

fn sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] | rest => (false, rest),
    }
}

fn span(text: &[u8], keep: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| keep(byte)).count()
}
