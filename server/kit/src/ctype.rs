//! `<ctype.h>` in the C locale.
//!
//! The other classes are `u8`'s own: `is_ascii_alphabetic`, `is_ascii_alphanumeric`,
//! `is_ascii_control`, `is_ascii_digit`, `is_ascii_graphic`, `is_ascii_hexdigit`,
//! `is_ascii_punctuation`, and the tests and conversions of case.

/// Unlike `u8::is_ascii_whitespace`, this includes the vertical tab.
#[allow(dead_code)]
pub fn isspace(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

/// A space or a tab.
#[allow(dead_code)]
pub fn isblank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

/// Unlike `u8::is_ascii_graphic`, this includes the space.
#[allow(dead_code)]
pub fn isprint(byte: u8) -> bool {
    matches!(byte, b' '..=b'~')
}

/// What `strlen`, `strcmp` and `%s` see of a buffer: the bytes before its first NUL.
#[allow(dead_code)]
pub fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len())]
}
