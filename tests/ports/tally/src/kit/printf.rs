//! `printf` formats. `%n`, `%p`, `%m` and `%1$d` are not supported.

/// `sprintf`. As in glibc, a conversion that is not understood is copied as it stands.
#[allow(dead_code)]
pub fn sprintf(format: impl AsRef<[u8]>, args: &[Arg<'_>]) -> Vec<u8> {
    let (mut rest, mut out) = (format.as_ref(), Vec::new());
    let mut args = args.iter().copied();
    let mut next = || args.next().unwrap_or(Arg::Int(0));
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'%' {
            out.push(byte);
        } else if let Some((spec, used)) = Spec::parse(rest, || next().int() as i32) {
            rest = &rest[used..];
            spec.write(if spec.conversion == b'%' { Arg::Int(0) } else { next() }, &mut out);
        } else {
            out.push(b'%');
        }
    }
    out
}

/// An argument of `printf`. Make one with `.into()`.
#[derive(Debug, Clone, Copy)]
#[allow(dead_code)]
pub enum Arg<'a> {
    /// Any integer or character. The format says how many of its bits count.
    Int(i64),
    /// A `float` or a `double`.
    Float(f64),
    /// A string, which ends at its first NUL.
    Str(&'a [u8]),
}

/// One conversion, such as `%-8.3f`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Spec {
    /// The `-` flag.
    pub left: bool,
    /// The `+` flag.
    pub plus: bool,
    /// The space flag.
    pub space: bool,
    /// The `#` flag.
    pub alternate: bool,
    /// The `0` flag.
    pub zero: bool,
    /// The least number of bytes to write.
    pub width: usize,
    /// The number after the point.
    pub precision: Option<usize>,
    /// The size of an integer argument: 8 for `hh`, 16 for `h`, 32, or 64 for `l` and the rest.
    pub bits: u32,
    /// The final letter.
    pub conversion: u8,
}

impl Spec {
    /// Reads what follows a `%`, and says how many bytes that took. `star` supplies each `*`.
    pub fn parse(text: &[u8], mut star: impl FnMut() -> i32) -> Option<(Self, usize)> {
        let mut rest = text;
        let flags = take(&mut rest, b"-+ #0'");
        let mut number = |rest: &mut &[u8]| match rest.strip_prefix(b"*") {
            Some(after) => {
                *rest = after;
                Some(star())
            }
            None => take(rest, b"0123456789").iter().try_fold(0_i32, |number, digit| {
                number.checked_mul(10)?.checked_add((digit - b'0').into())
            }),
        };
        let width = number(&mut rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix(b".") {
            rest = after;
            precision = usize::try_from(number(&mut rest)?).ok();
        }
        let bits = match take(&mut rest, b"hlLqjzt") {
            b"hh" => 8,
            b"h" => 16,
            b"" => 32,
            _ => 64,
        };
        let &conversion = rest.first().filter(|letter| b"diouxXeEfFgGaAcs%".contains(letter))?;
        let [left, plus, space, alternate, zero] = b"-+ #0".map(|flag| flags.contains(&flag));
        let (left, width) = (left || width < 0, width.unsigned_abs() as usize);
        let spec = Self { left, plus, space, alternate, zero, width, precision, bits, conversion };
        Some((spec, text.len() - rest.len() + 1))
    }

    /// Appends `arg` to `out`. A number of the wrong kind is converted.
    pub fn write(&self, arg: Arg<'_>, out: &mut Vec<u8>) {
        match (self.conversion, arg) {
            (b'%', _) => out.push(b'%'),
            (b'c', _) => self.pad("", &[arg.int() as u8], false, out),
            (b's', Arg::Str(text)) => {
                let visible = text.iter().take(self.precision.unwrap_or(usize::MAX));
                self.pad("", &text[..visible.take_while(|&&byte| byte != 0).count()], false, out);
            }
            (b's', _) => self.write(Arg::Str(b"(null)"), out),
            (b'd' | b'i' | b'o' | b'u' | b'x' | b'X', _) => self.integer(arg.int(), out),
            (_, Arg::Float(value)) => self.float(value, out),
            _ => self.float(arg.int() as f64, out),
        }
    }

    fn integer(&self, value: i64, out: &mut Vec<u8>) {
        let spare = 64 - self.bits;
        let signed = (value << spare) >> spare;
        let unsigned = (value.cast_unsigned() << spare) >> spare;
        let marked = |prefix| if self.alternate && unsigned != 0 { prefix } else { "" };
        let (prefix, mut digits) = match self.conversion {
            b'd' | b'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (marked("0x"), format!("{unsigned:x}")),
            b'X' => (marked("0X"), format!("{unsigned:X}")),
            _ => ("", unsigned.to_string()),
        };
        match self.precision {
            Some(0) if unsigned == 0 => digits.clear(),
            Some(least) => digits.insert_str(0, &"0".repeat(least.saturating_sub(digits.len()))),
            None => {}
        }
        if self.conversion == b'o' && self.alternate && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(prefix, digits.as_bytes(), self.zero && self.precision.is_none(), out);
    }

    fn float(&self, value: f64, out: &mut Vec<u8>) {
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (value, precision) = (value.abs(), self.precision.unwrap_or(6));
        let (mut digits, mut suffix) = match self.conversion.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".to_owned(), String::new()),
            _ if value.is_infinite() => ("inf".to_owned(), String::new()),
            b'f' => (fixed(value, precision), String::new()),
            b'e' => with_exponent(scientific(value, precision)),
            b'g' => general(value, precision.max(1), self.alternate),
            _ => {
                prefix.push_str("0x");
                hexadecimal(value, self.precision)
            }
        };
        if self.alternate && value.is_finite() && !digits.contains('.') {
            suffix.insert(0, '.');
        }
        digits.push_str(&suffix);
        if self.conversion.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), self.zero && value.is_finite(), out);
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.plus, self.space) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (.., true) => " ",
            _ => "",
        }
    }

    fn pad(&self, prefix: &str, body: &[u8], zeros: bool, out: &mut Vec<u8>) {
        let fill = self.width.saturating_sub(prefix.len() + body.len());
        let (before, between, after) = match (self.left, zeros) {
            (true, _) => (0, 0, fill),
            (false, true) => (0, fill, 0),
            (false, false) => (fill, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend_from_slice(prefix.as_bytes());
        out.resize(out.len() + between, b'0');
        out.extend_from_slice(body);
        out.resize(out.len() + after, b' ');
    }
}

/// Past this many places every digit of a `double` is zero. Rust refuses very long precisions.
const EXACT_PLACES: usize = 1100;

fn fixed(value: f64, places: usize) -> String {
    let exact = places.min(EXACT_PLACES);
    format!("{value:.exact$}") + &"0".repeat(places - exact)
}

fn scientific(value: f64, places: usize) -> (String, i32) {
    let exact = places.min(EXACT_PLACES);
    let text = format!("{value:.exact$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned() + &"0".repeat(places - exact), exponent.parse().unwrap_or(0))
}

fn with_exponent((digits, exponent): (String, i32)) -> (String, String) {
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize, keep_zeros: bool) -> (String, String) {
    // Most numbers that programs print are small integers.
    if !keep_zeros && value.fract() == 0.0 && value < 1e15 {
        let digits = (value as u64).to_string();
        if digits.len() <= significant {
            return (digits, String::new());
        }
    }
    let (digits, exponent) = scientific(value, significant - 1);
    let (mut digits, suffix) = match usize::try_from(significant as i64 - 1 - i64::from(exponent)) {
        Ok(places) if exponent >= -4 => (fixed(value, places), String::new()),
        _ => with_exponent((digits, exponent)),
    };
    if !keep_zeros && digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    (digits, suffix)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const PLACES: usize = 13;
    let (biased, fraction) = (value.to_bits() >> 52, value.to_bits() & ((1 << 52) - 1));
    let exponent = if value == 0.0 { 0 } else { biased.max(1).cast_signed() - 1023 };
    let mut bits = (u64::from(biased != 0) << 52) | fraction;
    let places = precision.unwrap_or(PLACES.saturating_sub(bits.trailing_zeros() as usize / 4));
    if places < PLACES {
        let unit = 1 << (4 * (PLACES - places));
        bits = (bits + unit / 2 - 1 + bits / unit % 2) / unit * unit;
    }
    let mut digits = format!("{bits:014x}") + &"0".repeat(places.saturating_sub(PLACES));
    digits.truncate(1 + places);
    if places > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}

/// Takes from the front of `text` as many bytes as are in `set`.
fn take<'a>(text: &mut &'a [u8], set: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| set.contains(byte)).count());
    *text = rest;
    taken
}

impl Arg<'_> {
    fn int(self) -> i64 {
        match self {
            Self::Int(value) => value,
            Self::Float(value) => value as i64,
            Self::Str(_) => 0,
        }
    }
}

macro_rules! integer_args {
    ($($integer:ty),*) => {$(
        impl From<$integer> for Arg<'_> {
            fn from(value: $integer) -> Self {
                Self::Int(value as i64)
            }
        }
    )*};
}

integer_args!(i8, u8, i16, u16, i32, u32, i64, u64, isize, usize);

impl From<f64> for Arg<'_> {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl<'a, T: AsRef<[u8]> + ?Sized> From<&'a T> for Arg<'a> {
    fn from(text: &'a T) -> Self {
        Self::Str(text.as_ref())
    }
}
