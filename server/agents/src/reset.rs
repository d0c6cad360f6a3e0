//! When a limit ends, from the words of an error. Agents run with `TZ=UTC`.

use std::sync::LazyLock;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use regex::Regex;

const DAY: u64 = 24 * 3600;
/// A time is given to the minute, so the limit may last this many seconds longer.
const ROUNDING: u64 = 60;
/// A time that passed so recently means a slow server or a wrong clock, and not tomorrow.
const SKEW: u64 = 600;

/// `try again in 1.5s`, `retry after 2 minutes`, `try again in 6m30s`, `"retryDelay": "17s"`.
static SPAN: LazyLock<Regex> = LazyLock::new(|| {
    let lead =
        r#"(?:retry[ -]after:? |retry in |try again in |reset after |retrydelay\\?": ?\\?")"#;
    pattern(&format!(r"{lead}((?:[0-9][0-9.]* ?(?:ms|milli|[dhms])[a-z]* ?)+|[0-9]+)"))
});
static PART: LazyLock<Regex> = LazyLock::new(|| pattern(r"([0-9.]+) ?(ms|milli|[dhms])?"));
/// `resets 3pm (utc)`, `resets jan 3, 3:30pm`, `try again at jan 3rd, 2027 3:30 pm`.
static MOMENT: LazyLock<Regex> = LazyLock::new(|| {
    let day = r"(?<month>[a-z]{3}) (?<day>[0-9]{1,2})[a-z]*,? (?:[0-9]{4},? )?(?:at )?";
    let time = r"(?<hour>[0-9]{1,2})(?::(?<minute>[0-9]{2}))?\s?(?<half>[ap])m";
    pattern(&format!(r"(?:resets|try again at) (?:{day})?{time}(?: \((?<zone>[^)]*)\))?"))
});

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("the pattern is fixed")
}

/// How many seconds from `now` the text says to wait.
pub(crate) fn seconds_in(text: &str, now: SystemTime) -> Option<u64> {
    let text = text.to_lowercase();
    span(&text).or_else(|| moment(&text, now))
}

/// How many seconds from now a time in seconds since 1970 is, unless it has passed.
pub(crate) fn seconds_until(time: u64) -> Option<u64> {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).ok()?;
    time.checked_sub(now.as_secs()).map(|seconds| seconds.saturating_add(1))
}

fn span(text: &str) -> Option<u64> {
    let mut seconds = 0.0;
    for part in PART.captures_iter(&SPAN.captures(text)?[1]) {
        let unit = match part.get(2).map(|unit| unit.as_str()) {
            Some("ms" | "milli") => 0.001,
            Some("m") => 60.0,
            Some("h") => 3600.0,
            Some("d") => DAY as f64,
            _ => 1.0,
        };
        seconds += part[1].parse::<f64>().ok()? * unit;
    }
    Some(seconds.ceil() as u64)
}

fn moment(text: &str, now: SystemTime) -> Option<u64> {
    let found = MOMENT.captures(text)?;
    if found.name("zone").is_some_and(|zone| !zone.as_str().ends_with("utc")) {
        return None;
    }
    let number = |name| found.name(name).and_then(|it| it.as_str().parse::<u64>().ok());
    let hour = number("hour")? % 12 + if &found["half"] == "p" { 12 } else { 0 };
    let time_of_day = hour * 3600 + number("minute").unwrap_or(0) * 60;
    let date = number("day").map(|day| format!(" {day:02} {} ", &found["month"]));
    let is_on_the_date = |time: &u64| {
        let written = httpdate::fmt_http_date(UNIX_EPOCH + Duration::from_secs(*time));
        date.as_ref().is_none_or(|date| written.to_lowercase().contains(date))
    };
    let now = now.duration_since(UNIX_EPOCH).ok()?.as_secs();
    let each_day = (0..=32).map(|days| (now / DAY + days) * DAY + time_of_day);
    let time = each_day.filter(is_on_the_date).find(|time| time + SKEW > now)?;
    Some(time.saturating_sub(now) + ROUNDING)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn at_noon(text: &str) -> Option<u64> {
        seconds_in(text, httpdate::parse_http_date("Wed, 30 Dec 2026 12:00:00 GMT").unwrap())
    }

    #[test]
    fn a_span_is_read_in_any_unit() {
        for (text, seconds) in [
            ("Retry after 2 minutes", 120),
            ("Rate limit. Try again in 1.5s.", 2),
            ("Please try again in 6m30s.", 390),
            ("try again in 20ms", 1),
            ("try again in 4 days 2 hours", 4 * DAY + 7200),
            ("Retry-After: 17.", 17),
            (r#"{\"retryDelay\":\"17s\"}"#, 17),
        ] {
            assert_eq!(at_noon(text), Some(seconds), "{text}");
        }
    }

    #[test]
    fn a_time_of_day_is_its_next_occurrence() {
        for (text, minutes) in [
            ("You've hit your limit · resets 3pm (UTC)", 180),
            ("resets 12:30am (UTC)", 750),
            ("resets 11:58am", 0),
            ("or try again at 3:05 PM.", 185),
            ("resets Jan 2, 12pm (UTC)", 3 * 24 * 60),
            ("Try again at Jan 1st, 2027 1:00 PM.", 49 * 60),
        ] {
            assert_eq!(at_noon(text), Some(minutes * 60 + ROUNDING), "{text}");
        }
        for text in ["resets 3pm (Asia/Tokyo)", "resets Dec 1, 3pm", "Try again later."] {
            assert_eq!(at_noon(text), None, "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]
        #[test]
        fn every_minute_of_the_afternoon_is_read_back(hour in 0..12u64, minute in 0..60u64) {
            let text = format!("resets {}:{minute:02}pm", (hour + 11) % 12 + 1);
            prop_assert_eq!(at_noon(&text), Some(hour * 3600 + minute * 60 + ROUNDING));
        }
    }
}
