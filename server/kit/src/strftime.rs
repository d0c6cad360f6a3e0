//! Broken-down times, and `strftime`. The rules of time zones are not here: for `localtime`, get the
//! offset from a crate, as in
//!
//! ```text
//! let zone = jiff::tz::TimeZone::system();
//! let info = zone.to_offset_info(jiff::Timestamp::from_second(seconds)?);
//! Tm::local(seconds, info.offset().seconds(), info.dst().is_dst(), info.abbreviation())
//! ```

const DAY: i64 = 86_400;
const DAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];

/// `struct tm`, with C's ranges.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tm {
    /// From 0 to 60.
    pub sec: i32,
    /// From 0 to 59.
    pub min: i32,
    /// From 0 to 23.
    pub hour: i32,
    /// From 1 to 31.
    pub mday: i32,
    /// From 0 to 11.
    pub mon: i32,
    /// Since 1900.
    pub year: i32,
    /// From 0, which is Sunday.
    pub wday: i32,
    /// From 0 to 365.
    pub yday: i32,
    /// Positive in summer time, and negative if that is unknown.
    pub isdst: i32,
    /// Seconds east of Greenwich.
    pub gmtoff: i32,
    /// Such as `CET`.
    pub zone: String,
}

#[allow(dead_code)]
impl Tm {
    /// `gmtime`, for a time whose year fits an `int`.
    pub fn utc(seconds: i64) -> Self {
        Self::local(seconds, 0, false, "GMT")
    }

    /// `localtime`, in a zone that is `offset` seconds east of Greenwich at that time.
    pub fn local(seconds: i64, offset: i32, is_dst: bool, zone: &str) -> Self {
        let seconds = seconds.saturating_add(offset.into());
        let days = seconds.div_euclid(DAY);
        let clock = seconds.rem_euclid(DAY) as i32;
        // This guess is never early, and at most two years late.
        let mut year = 1971 + (days * 400).div_euclid(146_097);
        while first_day(year, 0) > days {
            year -= 1;
        }
        let mon = (0..12).rfind(|&month| first_day(year, month) <= days).unwrap_or(0);
        Self {
            sec: clock % 60,
            min: clock / 60 % 60,
            hour: clock / 3600,
            mday: (days - first_day(year, mon) + 1) as i32,
            mon: mon as i32,
            year: (year - 1900) as i32,
            wday: (days + 4).rem_euclid(7) as i32,
            yday: (days - first_day(year, 0)) as i32,
            isdst: is_dst.into(),
            gmtoff: offset,
            zone: zone.to_owned(),
        }
    }

    /// `timegm`. Fields may be out of range; `Tm::utc` of the result has them in range.
    pub fn timegm(&self) -> i64 {
        let [sec, min, hour, mday, mon] =
            [self.sec, self.min, self.hour, self.mday, self.mon].map(i64::from);
        let year = self.full_year() + mon.div_euclid(12);
        (first_day(year, mon.rem_euclid(12)) + mday - 1) * DAY + hour * 3600 + min * 60 + sec
    }

    /// `asctime`, and so `ctime` of a local time. It ends in a newline.
    pub fn asctime(&self) -> Vec<u8> {
        strftime("%c%n", self)
    }

    fn full_year(&self) -> i64 {
        i64::from(self.year) + 1900
    }

    /// The year and the number of the ISO 8601 week, which are those of the week's Thursday.
    fn iso_week(&self) -> (i64, i64) {
        let mut year = self.full_year();
        let weekday = (i64::from(self.wday) + 6).rem_euclid(7);
        let thursday = first_day(year, 0) + i64::from(self.yday) - weekday + 3;
        if thursday < first_day(year, 0) {
            year -= 1;
        } else if thursday >= first_day(year + 1, 0) {
            year += 1;
        }
        (year, (thursday - first_day(year, 0)) / 7 + 1)
    }
}

/// `strftime`, with glibc's flags and widths. C gives nothing if this and a NUL overfill its buffer.
#[allow(dead_code)]
pub fn strftime(format: impl AsRef<[u8]>, time: &Tm) -> Vec<u8> {
    let mut rest = format.as_ref();
    let mut out = Vec::new();
    while let Some(start) = rest.iter().position(|&byte| byte == b'%') {
        out.extend_from_slice(&rest[..start]);
        let whole = &rest[start..];
        rest = &whole[1..];
        let flags = take(&mut rest, b"_-0^#", usize::MAX);
        let width =
            String::from_utf8_lossy(take(&mut rest, b"0123456789", usize::MAX)).parse::<u16>();
        take(&mut rest, b"EO", 1);
        let letter = rest.first().copied().unwrap_or(0);
        rest = rest.get(1..).unwrap_or_default();
        let style = Style { flags, width: width.map_or(0, usize::from) };
        let written = &whole[..whole.len() - rest.len()];
        out.extend(style.convert(letter, time).unwrap_or_else(|| style.text(written)));
    }
    out.extend_from_slice(rest);
    out
}

/// What stands between a `%` and its letter.
struct Style<'a> {
    flags: &'a [u8],
    width: usize,
}

impl Style<'_> {
    /// `None` if the letter is no conversion.
    fn convert(&self, letter: u8, time: &Tm) -> Option<Vec<u8>> {
        let [sec, min, hour, mday, mon, wday, yday, gmtoff] =
            [time.sec, time.min, time.hour, time.mday, time.mon, time.wday, time.yday, time.gmtoff]
                .map(i64::from);
        let year = time.full_year();
        let zeros = |digits, value| self.number(digits, value, b'0');
        let spaces = |value| self.number(2, value, b'_');
        let nested = |format: &str| self.text(&strftime(format, time));
        let swaps_case = self.flags.contains(&b'#');
        let lower_if = |is_lower: bool, text: &str| {
            let text = self.text(text.as_bytes());
            if is_lower { text.to_ascii_lowercase() } else { text }
        };
        let name = |names: &[&str], index: i64, length: usize| {
            let name = names.get(index as usize).unwrap_or(&"?");
            let text = self.text(&name.as_bytes()[..length.min(name.len())]);
            if swaps_case { text.to_ascii_uppercase() } else { text }
        };
        Some(match letter {
            b'a' => name(&DAYS, wday, 3),
            b'A' => name(&DAYS, wday, usize::MAX),
            b'b' | b'h' => name(&MONTHS, mon, 3),
            b'B' => name(&MONTHS, mon, usize::MAX),
            b'c' => nested("%a %b %e %H:%M:%S %Y"),
            b'C' => zeros(1, year.div_euclid(100)),
            b'd' => zeros(2, mday),
            b'D' | b'x' => nested("%m/%d/%y"),
            b'e' => spaces(mday),
            b'F' => nested("%Y-%m-%d"),
            b'g' => zeros(2, time.iso_week().0.rem_euclid(100)),
            b'G' => zeros(1, time.iso_week().0),
            b'H' => zeros(2, hour),
            b'I' => zeros(2, (hour + 11) % 12 + 1),
            b'j' => zeros(3, yday + 1),
            b'k' => spaces(hour),
            b'l' => spaces((hour + 11) % 12 + 1),
            b'm' => zeros(2, mon + 1),
            b'M' => zeros(2, min),
            b'n' => self.text(b"\n"),
            b'p' | b'P' => {
                lower_if(swaps_case || letter == b'P', if hour > 11 { "PM" } else { "AM" })
            }
            b'r' => nested("%I:%M:%S %p"),
            b'R' => nested("%H:%M"),
            b's' => self.text((time.timegm() - gmtoff).to_string().as_bytes()),
            b'S' => zeros(2, sec),
            b't' => self.text(b"\t"),
            b'T' | b'X' => nested("%H:%M:%S"),
            b'u' => zeros(1, (wday + 6) % 7 + 1),
            b'U' => zeros(2, (yday - wday + 7) / 7),
            b'V' => zeros(2, time.iso_week().1),
            b'w' => zeros(1, wday),
            b'W' => zeros(2, (yday - (wday + 6) % 7 + 7) / 7),
            b'y' => zeros(2, year.rem_euclid(100)),
            b'Y' => zeros(1, year),
            b'z' if time.isdst < 0 => Vec::new(),
            b'z' => {
                let minutes = gmtoff.abs() / 60;
                let sign = self.text(if gmtoff < 0 { b"-" } else { b"+" });
                [sign, zeros(4, minutes / 60 * 100 + minutes % 60)].concat()
            }
            b'Z' => lower_if(swaps_case, &time.zone),
            b'%' => self.text(b"%"),
            _ => return None,
        })
    }

    /// `value` with at least so many `digits`, padded as the `usual` flag says unless another is given.
    fn number(&self, digits: usize, value: i64, usual: u8) -> Vec<u8> {
        let width = digits.max(self.width);
        match self.padding().unwrap_or(usual) {
            b'-' => self.text(value.to_string().as_bytes()),
            b'_' => format!("{value:width$}").into_bytes(),
            _ => format!("{value:0width$}").into_bytes(),
        }
    }

    fn text(&self, text: &[u8]) -> Vec<u8> {
        let fill = if self.padding() == Some(b'0') { b'0' } else { b' ' };
        let mut padded = vec![fill; self.width.saturating_sub(text.len())];
        padded.extend_from_slice(text);
        if self.flags.contains(&b'^') {
            padded.make_ascii_uppercase();
        }
        padded
    }

    fn padding(&self) -> Option<u8> {
        self.flags.iter().copied().rfind(|flag| b"_-0".contains(flag))
    }
}

/// The days from 1970 to the first of a month, which counts from 0.
fn first_day(year: i64, month: i64) -> i64 {
    // A year that starts in March has its leap day last.
    let year = year - i64::from(month < 2);
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    year * 365 + leap_days + (153 * ((month + 10) % 12) + 2) / 5 - 719_468
}

fn take<'a>(text: &mut &'a [u8], among: &[u8], most: usize) -> &'a [u8] {
    let length = text.iter().take(most).take_while(|it| among.contains(it)).count();
    let (taken, rest) = text.split_at(length);
    *text = rest;
    taken
}
