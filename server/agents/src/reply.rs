//! Reads a report or a fault out of what agents and servers say.

use ferry_model::task::{Fault, FaultKind, Report};

/// Only a person can mend these. An empty account is among them: waiting does not fill it.
const UNAUTHORIZED: &[&str] = &[
    "401 unauthorized",
    "api error: 401",
    "api key not valid",
    "authentication required",
    "authentication_error",
    "authentication_failed",
    "credit balance is too low",
    "incorrect api key",
    "insufficient_quota",
    "invalid api key",
    "invalid x-api-key",
    "invalid_api_key",
];

const UNAVAILABLE: &[&str] = &[
    "api error: 429",
    "api error: 5",
    "bad gateway",
    "connection error",
    "connection refused",
    "econnrefused",
    "econnreset",
    "enotfound",
    "exceeded retry limit",
    "experiencing high demand",
    "fetch failed",
    "overloaded",
    "rate limit",
    "rate_limit",
    "resource_exhausted",
    "server_error",
    "service unavailable",
    "stream disconnected",
    "too many requests",
    "unexpected status 5",
    "usage limit",
];

/// The report in a final message: its last line such as `STATUS: done`, in any Markdown dress.
pub(crate) fn report_in(message: &str) -> Option<Report> {
    let mut lines: Vec<&str> = message.lines().collect();
    let (index, status) = lines.iter().enumerate().rev().find_map(|(index, line)| {
        let bare = line.replace(['*', '`', '#', '>', '.'], "").to_lowercase();
        let word = bare.trim().strip_prefix("status:")?.trim().replace([' ', '_'], "-");
        Some((index, word.parse().ok()?))
    })?;
    lines.remove(index);
    Some(Report { status, message: lines.join("\n").trim().to_owned() })
}

/// The server's fault that an HTTP status or an error's wording shows, if it shows one.
pub(crate) fn server_fault(status: Option<u16>, text: &str) -> Option<Fault> {
    let lower = text.to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let kind = if matches!(status, Some(401..=403)) || says(UNAUTHORIZED) {
        FaultKind::Unauthorized
    } else if matches!(status, Some(408 | 429 | 500..=599)) || says(UNAVAILABLE) {
        FaultKind::Unavailable
    } else {
        return None;
    };
    Some(Fault { retry_after: wait_in(&lower), ..Fault::new(kind, text) })
}

/// The seconds in wording such as `try again in 1.5s` or `retry after 2 minutes`.
fn wait_in(text: &str) -> Option<u64> {
    let leads = ["retry after ", "retry-after: ", "retry in ", "try again in ", "retrydelay\": \""];
    let rest = leads.iter().find_map(|lead| Some(text.split_once(lead)?.1))?;
    let end = rest.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(rest.len());
    let (number, unit) = rest.split_at(end);
    let scale = match unit.trim_start().as_bytes() {
        [b'm', b's', ..] => 0.001,
        [b'm', ..] => 60.0,
        [b'h', ..] => 3600.0,
        _ => 1.0,
    };
    Some((number.trim_end_matches('.').parse::<f64>().ok()? * scale).ceil() as u64)
}

#[cfg(test)]
mod tests {
    use ferry_model::task::Status;
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_last_status_line_counts() {
        let report = report_in("STATUS: blocked\nFixed it.\n**Status:** `more work`.\n").unwrap();
        assert_eq!(report.status, Status::MoreWork);
        assert_eq!(report.message, "STATUS: blocked\nFixed it.");
    }

    #[test]
    fn a_status_in_passing_is_none() {
        for text in ["I will say STATUS: done later", "STATUS: do", "STATUS: done mostly", ""] {
            assert_eq!(report_in(text), None, "{text}");
        }
    }

    #[test]
    fn faults_are_told_apart() {
        let check = |status, text| server_fault(status, text).map(|it| (it.kind, it.retry_after));
        assert_eq!(check(Some(401), ""), Some((FaultKind::Unauthorized, None)));
        assert_eq!(check(Some(429), "insufficient_quota"), Some((FaultKind::Unauthorized, None)));
        assert_eq!(
            check(Some(529), "Retry after 2 minutes"),
            Some((FaultKind::Unavailable, Some(120)))
        );
        assert_eq!(
            check(None, "Rate limit. Try again in 1.5s."),
            Some((FaultKind::Unavailable, Some(2)))
        );
        assert_eq!(check(None, "I fixed lines 401 and 429"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_status_line_is_found_after_any_text(text in "\\PC*") {
            let report = report_in(&format!("{text}\nSTATUS: bad-test")).unwrap();
            prop_assert_eq!((report.status, report.message.as_str()), (Status::BadTest, text.trim()));
        }
    }
}
