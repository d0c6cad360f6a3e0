//! Small helpers for wording messages.

use std::time::SystemTime;

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// `0.4s`, `12s`, `5m 3s`, `2h 10m`.
pub fn duration(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..10 => format!("{seconds:.1}s"),
        whole @ ..60 => format!("{whole}s"),
        whole @ ..3600 => format!("{}m {}s", whole / 60, whole % 60),
        whole => format!("{}h {}m", whole / 3600, whole % 3600 / 60),
    }
}

/// `15:04 UTC`, or `2027-01-03 15:04 UTC` if that is not on the day of `now`.
pub fn clock_time(time: SystemTime, now: SystemTime) -> String {
    let [time, now] = [time, now].map(|it| humantime::format_rfc3339_seconds(it).to_string());
    let (day, minute) = (&time[..10], &time[11..16]);
    if now.starts_with(day) { format!("{minute} UTC") } else { format!("{day} {minute} UTC") }
}

/// The candidate that `word` most resembles.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let likeness = |candidate: &str| strsim::jaro_winkler(word, candidate);
    candidates.into_iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
}

/// `text`, cut to at most `limit` characters and an ellipsis.
pub fn clip(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The last `limit` lines of `text`, where a failed command says why.
pub fn tail(text: &str, limit: usize) -> String {
    let lines: Vec<&str> = text.lines().collect();
    lines[lines.len().saturating_sub(limit)..].join("\n")
}

/// The first `limit` items, joined by commas, and how many more there are.
pub fn list<T: ToString>(items: impl IntoIterator<Item = T>, limit: usize) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    match items.split_at_checked(limit) {
        Some((shown, rest @ [_, ..])) => format!("{} and {} more", shown.join(", "), rest.len()),
        _ => items.join(", "),
    }
}

/// `text` with control characters spelled out, so that it cannot drive a terminal.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The line, counted from 1, that holds the byte at `offset`.
pub fn line_at(text: impl AsRef<[u8]>, offset: usize) -> u32 {
    text.as_ref().iter().take(offset).fold(1, |line, &byte| line + u32::from(byte == b'\n'))
}

/// Prints enums' unit variants as JSON spells them, so that screens and scripts use one word.
macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let json = serde_json::to_value(self).map_err(|_| std::fmt::Error)?;
                f.pad(json.as_str().ok_or(std::fmt::Error)?)
            }
        }
    )*};
}

pub(crate) use display_as_in_json;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clipping_respects_characters() {
        assert_eq!(clip("héllo", 2), "hé…");
        assert_eq!(clip("hé", 2), "hé");
    }

    #[test]
    fn long_lists_are_counted() {
        assert_eq!(list(1..=2, 2), "1, 2");
        assert_eq!(list(1..=5, 2), "1, 2 and 3 more");
    }

    #[test]
    fn escape_sequences_are_disarmed() {
        assert_eq!(printable("a\x1b[2J\r\n\tb"), "a\\u{1b}[2J\\r\n\tb");
    }
}
