//! Comparing two lists of lines.
//!
//! `similar` is compiled anew for each crate and each type that it is used with, which takes a
//! release build about twenty seconds every time. So all comparisons go through this module.

use std::fmt::Write;
use std::ops::Range;
use std::time::Instant;

use similar::{Algorithm, DiffOp, capture_diff_slices_deadline, group_diff_ops};

/// How many unchanged lines a unified diff shows around a change.
const CONTEXT: usize = 3;

/// The steps from `old` to `new` that a person would expect: rare lines are matched first.
pub fn readable(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    steps(Algorithm::Patience, old, new, None)
}

/// The fewest steps from `old` to `new`, or more if those are not found by the deadline.
pub fn shortest(old: &[&[u8]], new: &[&[u8]], deadline: Instant) -> Vec<DiffOp> {
    steps(Algorithm::Myers, old, new, Some(deadline))
}

/// The hunks of a unified diff between two texts.
pub(crate) fn unified(old: &str, new: &str) -> String {
    let [old, new] =
        [old, new].map(|text| text.split_inclusive('\n').map(str::as_bytes).collect::<Vec<_>>());
    let mut patch = String::new();
    for group in group_diff_ops(readable(&old, &new), CONTEXT) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        let before = position(first.old_range().start..last.old_range().end);
        let after = position(first.new_range().start..last.new_range().end);
        let _ = writeln!(patch, "@@ -{before} +{after} @@");
        for change in group.iter().flat_map(|step| step.iter_changes(&old, &new)) {
            let _ = write!(patch, "{}{}", change.tag(), String::from_utf8_lossy(change.value()));
            if !patch.ends_with('\n') {
                patch += "\n\\ No newline at end of file\n";
            }
        }
    }
    patch
}

#[inline(never)]
fn steps(way: Algorithm, old: &[&[u8]], new: &[&[u8]], deadline: Option<Instant>) -> Vec<DiffOp> {
    capture_diff_slices_deadline(way, old, new, deadline)
}

/// Lines as a hunk's header gives them.
fn position(lines: Range<usize>) -> String {
    match lines.len() {
        0 => format!("{},0", lines.start),
        1 => lines.end.to_string(),
        length => format!("{},{length}", lines.start + 1),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_are_as_diff_writes_them() {
        assert_eq!(unified("a\n", "a\n"), "");
        assert_eq!(unified("", "a\rb\n"), "@@ -0,0 +1 @@\n+a\rb\n");
        assert_eq!(
            unified("1\n2\n3\n4\n5\n6\n7\n8\n9", "2\n3\n4\n5\n6\n7\n8\n9\n"),
            "@@ -1,4 +1,3 @@\n-1\n 2\n 3\n 4\n\
             @@ -6,4 +5,4 @@\n 6\n 7\n 8\n-9\n\\ No newline at end of file\n+9\n"
        );
    }
}
