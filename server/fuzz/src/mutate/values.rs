//! The numbers, bytes and strings on which C and Rust tend to part ways.

use super::Dice;

/// Limits of the integer types, of `double`, and of `%g`'s two notations.
const BOUNDARIES: &str = "0 0 1 2 0.5 1.5 2.5 0.1 0.25 0.999 127 128 255 256 999.5 1000 32768 65535 \
    65536 100000 999999.5 1000000 1234567 0.0001 0.00001 0.000012345 2147483647 2147483648 \
    4294967295 4294967296 4294967297 99999999999999 100000000000000 123456789012345678 \
    9007199254740993 9223372036854775807 9223372036854775808 18446744073709551616 \
    1e15 1e16 1e21 1e30 1e100 1e308 1e309 1e-7 1e-310 0.1234567890123456789";

/// The bits of the signed and unsigned integer types, and of the whole numbers in floating point.
const WIDTHS: [u32; 11] = [7, 8, 15, 16, 24, 31, 32, 53, 63, 64, 127];

/// The deepest that a construct is nested.
const MAX_LEVELS: usize = 2048;

/// Spellings that C's number parsers take whole or in part, and Rust's do not, or the reverse.
const SPELLINGS: &[&str] = &[
    "0x1F", "0X1p-2", "0x", "0x.8", "010", "08", ".5", "5.", ".", "+3", "-", "--1", "-0", "-0.0",
    "1e", "1e+", "1E3", "1e+2", "2x", "3 ", " 4", "\t5", "1.2.3", "1_000", "1,5", "inf", "-inf",
    "+inf", "Infinity", "nan", "-nan", "+nan", "NaN", "nan(1)", "nan(a_)", "nan(", "0x.", "0b1",
    "1f", "",
];

const ODD_BYTES: &[&[u8]] = &[
    b"\0",
    b"\0",
    b"\x0B",
    b"\x0B",
    b"\x0C",
    b"\r",
    b"\r",
    b"\t",
    b" ",
    b"\n",
    b"\x01",
    b"\x1B",
    b"\x7F",
    b"\x7F",
    b"\x80",
    b"\xA0",
    b"\xE9",
    b"\xFF",
    b"\xC3",
    b"\xC3\xA9",
    b"\xC3\x89",
    b"\xC3\x89",
    b"\xC2\xA0",
    b"\xE2\x82\xAC",
    b"\xF0\x9F\x98\x80",
    b"\xEF\xBB\xBF",
    b"\"",
    b"\"\"",
    b"'",
    b"\\",
];

/// Escapes, and pieces of regular expressions and globs.
const NOTATIONS: &str = r"\n \t \r \0 \\ \a \b \f \v \e \/ \. \101 \377 \8 \x41 \xff \x \u00e9 \u20ac \
    \U0001F600 & \& \\& \1 * + ? . .* ^ $ | ( ) () (a|b) (a*)+ [ ] [] [a-z] [^a] [!a] []a] [a-] [z-a] \
    [\]] [[:alpha:]] [[:digit:][:space:]] {2} {1,3} {2,} {0} {,} % %% #";

impl Dice<'_> {
    /// A number as most languages write one.
    pub(super) fn number(&mut self) -> Vec<u8> {
        let digits = match self.rng.u32(..10) {
            0..3 => self.rng.u32(..10).to_string(),
            3 => (f64::from(self.rng.u32(..10_000)) / 100.0).to_string(),
            4..6 => self.near_constant(u64::MAX).to_string(),
            6 => self.near_width(),
            7 if self.percent(60) => self.floating(),
            _ => self.word_of(BOUNDARIES).to_owned(),
        };
        if self.percent(20) { format!("-{digits}").into() } else { digits.into() }
    }

    /// A number at the limit of an integer type or of a `double`'s whole numbers, or far past all.
    fn near_width(&mut self) -> String {
        match self.pick(&WIDTHS) {
            Some(bits) if self.percent(80) => {
                ((1_u128 << bits) - 2 + self.rng.u128(..4)).to_string()
            }
            _ => "9".repeat(*self.pick(&[10, 19, 20, 25, 40, 310]).unwrap_or(&20)),
        }
    }

    /// Any number that `strtod` reads, in decimal or hexadecimal: short or with more digits than a
    /// `double` holds, halfway between two of them, or at either end of their range.
    fn floating(&mut self) -> String {
        let is_hexadecimal = self.percent(60);
        let (prefix, base, letter) = if is_hexadecimal { ("0x", 16, 'p') } else { ("", 10, 'e') };
        let length = *self.pick(&[1, 1, 2, 3, 6, 7, 14, 15, 16, 17, 20]).unwrap_or(&1);
        let mut digits: String = match self.rng.u32(..6) {
            0 => format!("1{}{}", "0".repeat(length - 1), if is_hexadecimal { 8 } else { 5 }),
            1 => if is_hexadecimal { "f" } else { "9" }.repeat(length),
            _ => (0..length).map(|_| self.rng.digit(base)).collect(),
        };
        if self.percent(50) {
            digits.insert(self.rng.usize(..=digits.len()), '.');
        }
        let ends: [i32; 2] = if is_hexadecimal { [1023, -1074] } else { [308, -323] };
        let exponent = match self.rng.u32(..10) {
            0..3 => String::new(),
            3 => format!("{letter}+{}", self.rng.u32(..20)),
            4..7 => format!("{letter}{}", self.rng.i32(-30..30)),
            7 => format!("{letter}{}", self.rng.i32(-5000..5000)),
            _ => format!("{letter}{}", ends[self.rng.usize(..2)] + self.rng.i32(-5..3)),
        };
        format!("{prefix}{digits}{exponent}")
    }

    /// Two numbers that each fit an integer type, while their product or their sum does not.
    pub(super) fn overflowing_pair(&mut self) -> Option<[u128; 2]> {
        let bits = *self.pick(&[8, 15, 16, 31, 31, 32, 32, 63, 63, 64])?;
        let limit = 1_u128 << bits;
        Some(match self.rng.u32(..4) {
            0 => [limit.isqrt() + 1; 2],
            1 => [limit - 1, self.rng.u128(1..4)],
            _ => {
                let first = 1 << self.rng.u32(1..bits);
                [first, limit / first + self.rng.u128(..2)]
            }
        })
    }

    /// How many levels of a construct may meet one of the programs' limits. One level of the
    /// construct can count as several, and those around it count too.
    pub(super) fn limit(&mut self) -> usize {
        let constants = self.mutator.dictionary.constants.iter().map(|&it| it as usize);
        let limits: Vec<_> = constants.filter(|it| (8..=MAX_LEVELS).contains(it)).collect();
        let limit = self.pick(&limits).map_or(64, |&limit| limit);
        match self.rng.u32(..10) {
            0..4 => limit + 2 + self.rng.usize(..limit / 4),
            4..8 => limit + 1 - self.rng.usize(..5),
            _ => (limit / self.rng.usize(2..5) + 1).saturating_sub(self.rng.usize(..4)),
        }
    }

    /// A number as data might hold one.
    pub(super) fn numeral(&mut self) -> Vec<u8> {
        match self.pick(SPELLINGS) {
            Some(spelling) if self.percent(30) => spelling.as_bytes().to_vec(),
            _ if self.percent(25) => self.floating().into(),
            _ => self.number(),
        }
    }

    /// A number one step from `old`, or its negative.
    pub(super) fn neighbour(&mut self, old: &[u8]) -> Option<Vec<u8>> {
        let old: f64 = str::from_utf8(old).ok()?.parse().ok()?;
        let near = [old + 1.0, old - 1.0, old + 0.5, old * 2.0, old / 2.0, old * 1000.0, -old];
        Some(self.pick(&near)?.to_string().into())
    }

    /// How often to repeat something: a few times, or just enough to meet one of the C's limits.
    pub(super) fn count(&mut self) -> usize {
        match self.rng.u32(..10) {
            0..3 => self.rng.usize(2..10),
            3..9 => self.near_constant(300) as usize,
            _ => self.near_constant(9000) as usize,
        }
    }

    pub(super) fn odd_bytes(&mut self) -> Vec<u8> {
        match self.pick(ODD_BYTES) {
            Some(bytes) if self.percent(90) => bytes.to_vec(),
            _ => vec![self.rng.u8(..)],
        }
    }

    /// A short text to put into a string, an argument or a line.
    pub(super) fn snippet(&mut self) -> Vec<u8> {
        let dictionary = &self.mutator.dictionary;
        match self.rng.u32(..20) {
            0..6 => self.odd_bytes(),
            6..9 => self.word_of(NOTATIONS).into(),
            9 => self.format().into(),
            10..13 => self.numeral(),
            13..15 => self.pick(&dictionary.keywords).cloned().unwrap_or_default(),
            15..18 => self.pick(&dictionary.phrases).cloned().unwrap_or_default(),
            18 => vec![self.rng.u8(b' '..=b'~')],
            _ => vec![self.rng.u8(b'a'..=b'z'); self.count()],
        }
    }

    /// A conversion for `printf`.
    pub(super) fn format(&mut self) -> String {
        let mut format = String::from("%");
        for choices in ["- + # 0 -0", "1 3 8 20 *", ". .0 .1 .3 .17 .*", "l h ll"] {
            if self.percent(30) {
                format += self.word_of(choices);
            }
        }
        format + self.word_of("d d i o u x X e E f g G a A c c s s % z")
    }

    fn near_constant(&mut self, limit: u64) -> u64 {
        let constants = &self.mutator.dictionary.constants;
        let small = &constants[..constants.partition_point(|&constant| constant <= limit)];
        self.pick(small).map_or(64, |&constant| constant - 1).saturating_add(self.rng.u64(..3))
    }

    fn word_of(&mut self, words: &'static str) -> &'static str {
        self.rng.choice(words.split_whitespace().collect::<Vec<_>>()).unwrap_or_default()
    }
}
