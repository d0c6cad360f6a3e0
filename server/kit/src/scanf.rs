//! `scanf` formats, as glibc 2.36 reads them. `%p`, `%m`, `%1$d` and wide characters are not
//! supported, and a `long double` is read as a `double`.

use std::io::BufRead;

use super::strto;

/// What one conversion stores.
#[derive(Debug, Clone, PartialEq)]
#[allow(dead_code)]
pub enum Value {
    /// From `%d`, `%i` and `%n`, cut to the size that the format names.
    Int(i64),
    /// From `%u`, `%o` and `%x`, likewise.
    Unsigned(u64),
    /// From `%f` and its kin, rounded to a `float` unless the format has `l`.
    Float(f64),
    /// From `%s`, `%c` and `%[`, with no NUL added.
    Text(Vec<u8>),
}

/// What a call has read.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Scanned {
    /// What C returns: the number of values apart from `%n`, or -1 for `EOF`.
    pub count: i32,
    /// In the order of the format. The C leaves its later variables as they were.
    pub values: Vec<Value>,
}

/// `sscanf`. The text ends at its first NUL.
#[allow(dead_code)]
pub fn sscanf(text: impl AsRef<[u8]>, format: impl AsRef<[u8]>) -> Scanned {
    let mut text = text.as_ref().split(|&byte| byte == 0).next().unwrap_or_default();
    fscanf(&mut text, format)
}

/// `fscanf`, and `scanf` if `stream` is stdin. It takes from the stream just what the C does.
#[allow(dead_code)]
pub fn fscanf(stream: &mut impl BufRead, format: impl AsRef<[u8]>) -> Scanned {
    let mut input = Input { stream, taken: 0, width: usize::MAX, field: Vec::new() };
    let mut scanned = Scanned::default();
    let failure = input.scan(format.as_ref(), &mut scanned).err();
    if failure == Some(Failure::End) && scanned.count == 0 {
        scanned.count = -1;
    }
    scanned
}

#[derive(PartialEq)]
enum Failure {
    End,
    Mismatch,
}

struct Input<'a> {
    stream: &'a mut dyn BufRead,
    /// How many bytes the call has taken.
    taken: usize,
    /// The most bytes that the present conversion may take, and those that it has.
    width: usize,
    field: Vec<u8>,
}

impl Input<'_> {
    fn scan(&mut self, mut format: &[u8], scanned: &mut Scanned) -> Result<(), Failure> {
        while let Some((&byte, rest)) = format.split_first() {
            format = rest;
            if is_space(byte) {
                self.skip_space();
            } else if byte != b'%' {
                self.literal(byte)?;
            } else {
                self.conversion(&mut format, scanned)?;
            }
        }
        Ok(())
    }

    /// Reads by the conversion at the start of `format`, which follows a `%`.
    fn conversion(&mut self, format: &mut &[u8], scanned: &mut Scanned) -> Result<(), Failure> {
        let is_stored = !take(format, b"*'").contains(&b'*');
        let width = Some(strto::atoi(take(format, b"0123456789"))).filter(|width| *width > 0);
        let spare_bits = match take(format, b"hlLqjzt") {
            b"hh" => 56,
            b"h" => 48,
            b"" => 32,
            _ => 0,
        };
        let (&letter, rest) = format.split_first().ok_or(Failure::Mismatch)?;
        *format = rest;
        if !b"[cn".contains(&letter) {
            self.skip_space();
        }
        let unlimited = if letter == b'c' { 1 } else { usize::MAX };
        self.width = width.map_or(unlimited, |width| width as usize);
        self.field.clear();

        let signed = |value: i64| Value::Int((value << spare_bits) >> spare_bits);
        let value = match letter {
            b'%' => return self.literal(b'%'),
            b'n' => signed(self.taken as i64),
            b'c' => self.text(|_| true)?,
            b's' => self.text(|byte| !is_space(byte))?,
            b'[' => {
                let set = set(format).ok_or(Failure::Mismatch)?;
                self.text(|byte| set[usize::from(byte)])?
            }
            b'd' | b'i' => {
                let base = self.integer(if letter == b'd' { 10 } else { 0 })?;
                signed(strto::strtol(&self.field, base).value)
            }
            b'u' | b'o' | b'x' | b'X' => {
                let base = match letter {
                    b'u' => 10,
                    b'o' => 8,
                    _ => 16,
                };
                self.integer(base)?;
                Value::Unsigned(
                    (strto::strtoul(&self.field, base).value << spare_bits) >> spare_bits,
                )
            }
            _ if b"aAeEfFgG".contains(&letter) => self.float(spare_bits == 0)?,
            _ => return Err(Failure::Mismatch),
        };
        if is_stored {
            scanned.count += i32::from(letter != b'n');
            scanned.values.push(value);
        }
        Ok(())
    }

    fn literal(&mut self, byte: u8) -> Result<(), Failure> {
        if self.peek()? != byte {
            return Err(Failure::Mismatch);
        }
        self.advance();
        Ok(())
    }

    fn text(&mut self, wanted: impl Fn(u8) -> bool) -> Result<Value, Failure> {
        self.peek()?;
        if !self.accept_all(wanted) {
            return Err(Failure::Mismatch);
        }
        Ok(Value::Text(std::mem::take(&mut self.field)))
    }

    /// Takes an integer into the field, and returns its base.
    fn integer(&mut self, mut base: u32) -> Result<u32, Failure> {
        self.peek()?;
        self.accept_any(b"+-");
        let has_zero = self.accept_any(b"0");
        if has_zero && matches!(base, 0 | 16) && self.accept_any(b"xX") {
            base = 16;
        } else if base == 0 {
            base = if has_zero { 8 } else { 10 };
        }
        let has_digits = self.accept_all(|byte| char::from(byte).is_digit(base));
        if has_zero || has_digits { Ok(base) } else { Err(Failure::Mismatch) }
    }

    fn float(&mut self, is_double: bool) -> Result<Value, Failure> {
        self.peek()?;
        self.accept_any(b"+-");
        if self.accept_any(b"nN") {
            self.spelled(b"an")?;
        } else if self.accept_any(b"iI") {
            self.spelled(b"nf")?;
            if self.accept_any(b"iI") {
                self.spelled(b"nity")?;
            }
        } else {
            self.digits_of_float()?;
        }
        let parsed = strto::strtod(&self.field);
        if parsed.used == 0 {
            return Err(Failure::Mismatch);
        }
        // Rounding to a `double` first would sometimes give another `float`.
        let text = String::from_utf8_lossy(&self.field[..parsed.used]);
        let single = text.parse().unwrap_or(parsed.value as f32);
        Ok(Value::Float(if is_double { parsed.value } else { single.into() }))
    }

    /// Takes all that could still become a number, such as the `1e+` of `1e+x`.
    fn digits_of_float(&mut self) -> Result<(), Failure> {
        let has_zero = self.accept_any(b"0");
        let is_hex = has_zero && self.width - self.field.len() > 1 && self.accept_any(b"xX");
        let is_digit = |byte: u8| char::from(byte).is_digit(if is_hex { 16 } else { 10 });
        let mut has_digits = self.accept_all(is_digit) || (has_zero && !is_hex);
        if self.accept_any(b".") {
            has_digits |= self.accept_all(is_digit);
        } else if !has_digits {
            return Err(Failure::Mismatch);
        }
        if has_digits && self.accept_any(if is_hex { b"pP" } else { b"eE" }) {
            self.accept_any(b"+-");
            self.accept_all(|byte| byte.is_ascii_digit());
        }
        Ok(())
    }

    /// Takes the rest of `nan` or `infinity`. A wrong letter is taken too.
    fn spelled(&mut self, letters: &[u8]) -> Result<(), Failure> {
        for letter in letters {
            if !self.accept(|_| true)
                || !self.field.last().is_some_and(|it| it.eq_ignore_ascii_case(letter))
            {
                return Err(Failure::Mismatch);
            }
        }
        Ok(())
    }

    fn accept_any(&mut self, bytes: &[u8]) -> bool {
        self.accept(|byte| bytes.contains(&byte))
    }

    /// Returns whether it took any.
    fn accept_all(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        let before = self.field.len();
        while self.accept(&wanted) {}
        self.field.len() > before
    }

    /// Takes the next byte into the field, if it is wanted and the width allows.
    fn accept(&mut self, wanted: impl Fn(u8) -> bool) -> bool {
        if self.field.len() == self.width {
            return false;
        }
        let Some(byte) = self.peek().ok().filter(|&byte| wanted(byte)) else { return false };
        self.field.push(byte);
        self.advance();
        true
    }

    fn skip_space(&mut self) {
        while self.peek().is_ok_and(is_space) {
            self.advance();
        }
    }

    fn peek(&mut self) -> Result<u8, Failure> {
        self.stream.fill_buf().ok().and_then(|bytes| bytes.first().copied()).ok_or(Failure::End)
    }

    fn advance(&mut self) {
        self.stream.consume(1);
        self.taken += 1;
    }
}

/// The bytes that a `%[` matches, read from just after its bracket.
fn set(format: &mut &[u8]) -> Option<[bool; 256]> {
    let is_negated = format.starts_with(b"^");
    let rest = &format[usize::from(is_negated)..];
    let end = 1 + rest.get(1..)?.iter().position(|&byte| byte == b']')?;
    let members = &rest[..end];
    *format = &rest[end + 1..];
    let mut set = [is_negated; 256];
    for (index, &byte) in members.iter().enumerate() {
        let range = match members.get(index.saturating_sub(1)..index + 2) {
            Some(&[low, b'-', high]) if low <= high => low..=high,
            _ => byte..=byte,
        };
        range.for_each(|member| set[usize::from(member)] = !is_negated);
    }
    Some(set)
}

fn take<'a>(text: &mut &'a [u8], among: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|it| among.contains(it)).count());
    *text = rest;
    taken
}

fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}
