//! Reads a report out of what an agent says.

use ferry_model::task::Report;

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

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]
        #[test]
        fn a_status_line_is_found_after_any_text(text in "\\PC*") {
            let report = report_in(&format!("{text}\nSTATUS: bad-test")).unwrap();
            prop_assert_eq!((report.status, report.message.as_str()), (Status::BadTest, text.trim()));
        }
    }
}
