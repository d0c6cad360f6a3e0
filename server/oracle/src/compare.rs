//! Whether two outcomes are the same, and if not, how they differ.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::fmt::Write;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use ferry_model::case::{Case, Outcome};
use ferry_model::config::{Filter, Relaxation};
use ferry_model::gate::Finding;
use ferry_model::text::{clip, printable};
use regex::bytes::Regex;
use similar::{ChangeTag, group_diff_ops};

use crate::cases::globs;
use crate::{Timing, entries};

/// The lines of a diff that are shown for one stream or file.
const SHOWN_LINES: usize = 20;

/// The lines from the first difference on that are diffed at all.
const DIFFED_LINES: usize = 200;

/// How an outcome differs from the expected one.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mismatch {
    /// The first difference, on one line.
    pub summary: String,
    /// Each difference, in short: `-` for expected lines and `+` for actual ones.
    pub diff: String,
    /// Ferry stopped the run at a limit, so the verdict is not to be cached.
    pub transient: bool,
}

impl Mismatch {
    /// The finding that `case` fails.
    pub fn finding(&self, case: &str) -> Finding {
        let finding = Finding::new("case", format!("{case}: {}", self.summary)).detail(&self.diff);
        Finding { case: Some(case.to_owned()), ..finding }
    }
}

/// Compares byte for byte, but for what the case relaxes. `actual` may deliver its output sooner than
/// `expected`, so the two do not always swap.
pub fn compare(case: &Case, expected: &Outcome, actual: &Outcome) -> Option<Mismatch> {
    if expected == actual {
        return None;
    }
    let relax = &case.relax;
    let filters: Vec<Regex> = relax.filters.iter().map(Filter::regex).collect();
    let differ = |what: &str, expected: &[u8], actual: &[u8]| {
        difference(what, &relaxed(expected, relax, &filters), &relaxed(actual, relax, &filters))
    };
    let plain = |summary: String| Some((summary.clone(), summary + "\n"));

    let mut differences = Vec::new();
    if expected.exit != actual.exit {
        differences.push(plain(format!("{}, expected {}", actual.exit, expected.exit)));
    }
    differences.push(differ("stdout", &expected.stdout, &actual.stdout));
    if !relax.ignore_stderr {
        differences.push(differ("stderr", &expected.stderr, &actual.stderr));
    }
    let ignored = globs(&relax.ignore_files).unwrap_or_default();
    let paths: BTreeSet<_> = expected.files.keys().chain(actual.files.keys()).collect();
    let mut reported = BTreeSet::new();
    for path in paths.into_iter().filter(|path| !ignored.is_match(path)) {
        let fate = |file: Option<&Option<_>>| match file {
            None => "left alone",
            Some(None) => "removed",
            Some(Some(_)) => "written",
        };
        let name = printable(path);
        let difference = match (expected.files.get(path), actual.files.get(path)) {
            (Some(Some(expected)), Some(Some(actual))) => differ(&name, expected, actual),
            (Some(None), Some(None)) => None,
            (wanted, got) => plain(format!("{name} was {}, not {}", fate(got), fate(wanted))),
        };
        if difference.is_some() {
            reported.insert(path.as_bytes());
        }
        differences.push(difference);
    }
    for pair in entries::pairs(relax, expected, actual) {
        if reported.contains(pair.path.0.as_slice()) {
            continue;
        }
        let name = pair.path.to_text();
        differences.push(pair.difference(relax).and_then(|how| plain(format!("{name} {how}"))));
        differences.extend(pair.contents().map(|(wanted, got)| differ(&name, wanted, got)));
    }
    if !actual.exit.stopped() {
        let shortfalls = Timing::of(case, expected).shortfalls(expected, actual);
        differences.extend(shortfalls.into_iter().map(plain));
    }

    let (summaries, diffs): (Vec<_>, Vec<_>) = differences.into_iter().flatten().take(6).unzip();
    let summary = summaries.into_iter().next()?;
    let mut diff = diffs.concat();
    let call = case.caller.describe();
    if !call.is_empty() {
        writeln!(diff, "In this call, {}.", printable(&call.join("; "))).ok();
    }
    Some(Mismatch { summary, diff, transient: actual.exit.stopped() })
}

fn relaxed<'a>(text: &'a [u8], relax: &Relaxation, filters: &[Regex]) -> Cow<'a, [u8]> {
    let mut text = Cow::Borrowed(text);
    for filter in filters {
        text = filter.replace_all(&text, b"<masked>").into_owned().into();
    }
    if relax.unordered {
        let mut lines: Vec<_> = text.lines_with_terminator().collect();
        lines.sort_unstable();
        text = lines.concat().into();
    }
    text
}

/// A summary and a diff.
pub(crate) fn difference(what: &str, expected: &[u8], actual: &[u8]) -> Option<(String, String)> {
    if expected == actual {
        return None;
    }
    let [old, new] =
        [expected, actual].map(|text| text.lines_with_terminator().collect::<Vec<_>>());
    let first = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let (wanted, got) = (old.get(first).copied(), new.get(first).copied());
    // In a long line, show the part that differs.
    let column = wanted.iter().zip(&got).flat_map(|(a, b)| a.iter().zip(*b));
    let skip = column.take_while(|(a, b)| a == b).count().saturating_sub(30);
    let quoted = |line: Option<&[u8]>| match line {
        Some(line) if skip > 0 => format!("\"…{}\"", show(&line[skip..], 60)),
        Some(line) => format!("\"{}\"", show(line, 60)),
        None => "nothing".to_owned(),
    };
    let number = first + 1;
    let summary = format!("{what} line {number}: expected {}, got {}", quoted(wanted), quoted(got));

    let start = first.saturating_sub(2);
    let [old_part, new_part] =
        [&old, &new].map(|lines| &lines[start..lines.len().min(first + DIFFED_LINES)]);
    let deadline = Instant::now() + Duration::from_secs(1);
    let groups = group_diff_ops(ferry_model::diff::shortest(old_part, new_part, deadline), 2);
    let mut changes = groups.iter().flatten().flat_map(|op| op.iter_changes(old_part, new_part));
    let mut diff = format!("{what}, from line {} (- expected, + actual):\n", start + 1);
    let mut run = (ChangeTag::Equal, 0);
    let mut shown = 0;
    for change in changes.by_ref() {
        run = (change.tag(), if run.0 == change.tag() { run.1 + 1 } else { 1 });
        // A long run of expected lines must not crowd out the actual ones.
        match run.1 {
            ..=8 => writeln!(diff, "{}{}", change.tag(), show(change.value(), 200)),
            9 => writeln!(diff, "{}…", change.tag()),
            _ => continue,
        }
        .ok();
        shown += 1;
        if shown == SHOWN_LINES {
            break;
        }
    }
    if changes.next().is_some() {
        diff.push_str("…\n");
    }
    Some((summary, diff))
}

/// One line, with every byte visible.
pub(crate) fn show(line: &[u8], limit: usize) -> String {
    let (text, note) = line.strip_suffix(b"\n").map_or((line, " (no newline)"), |text| (text, ""));
    let mut shown = String::new();
    for chunk in text[..text.len().min(4 * limit + 4)].utf8_chunks() {
        shown += &printable(chunk.valid()).replace('\t', "\\t");
        shown += &chunk.invalid().escape_ascii().to_string();
    }
    clip(&shown, limit) + note
}
