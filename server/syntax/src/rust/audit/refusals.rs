//! Places where a port pretends that the system lacks a call that the C makes.

use ferry_model::gate::Finding;

use super::tokens::Source;
use super::{Policy, rule};

/// `ENOSYS` on Linux.
const NUMBER: &str = "38";

pub(super) fn check(source: &Source, policy: &Policy, findings: &mut Vec<Finding>) {
    let said_by_c = |phrase: &str| String::from_utf8_lossy(&policy.c_source).contains(phrase);
    for (index, token) in source.tokens.iter().enumerate().filter(|(_, token)| !token.in_test) {
        let wording = "Function not implemented";
        let is_worded = token.string.as_ref().is_some_and(|text| text.contains(wording));
        let refuses = match source.text(index) {
            "ENOSYS" | "NOSYS" => !is_only_compared(source, index),
            "ErrorKind" if source.reads(index + 1, &[":", ":", "Unsupported"]) => {
                !is_only_compared(source, index + 3)
            }
            "from_raw_os_error" => source.reads(index + 1, &["(", NUMBER, ")"]),
            _ => is_worded && !said_by_c(wording),
        };
        // A C that names the error may well give it too.
        if refuses && !said_by_c("ENOSYS") {
            let message = "`ENOSYS` or `Unsupported` stands where the C calls the system; make the \
                           call with `std` or a crate, or report the feature as `infeasible`";
            findings.push(source.finding(index, rule::STUB, message));
        }
    }
}

/// Whether the path that ends at `index` is a pattern or a side of a comparison, so that it tests
/// for the error and does not make it. A table of `errno`'s names only declares it.
fn is_only_compared(source: &Source, index: usize) -> bool {
    let is_in_path = |at: &usize| source.text(*at) == ":" || source.text(at + 1) == ":";
    let before = (0..index).rev().find(|at| !is_in_path(at)).unwrap_or(0);
    let after = (index + 1..source.tokens.len()).find(|&at| source.text(at) != ")").unwrap_or(0);
    let is_operator =
        |at: usize| matches!(source.text(at), "=" | "!") && source.text(at + 1) == "=";
    source.text(index + 1) == ":"
        || source.reads(after, &["=", ">"])
        || source.text(after) == "|"
        || is_operator(after)
        || is_operator(before.saturating_sub(1))
}
