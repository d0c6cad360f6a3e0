//! What a port owes the C in how it reads and writes its streams, beyond their bytes.
//!
//! Much of that follows from the sizes of buffers, which a port need not share. So a port is held only
//! to what no full buffer explains, and may always deliver its output sooner than the C.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use ferry_model::case::{Case, Outcome};
use ferry_model::config::Aspect;
use ferry_model::effects::Pause;
use ferry_model::text::count;

use crate::compare::show;

/// The smallest buffer of a libc. Less than this at once was flushed on purpose, and a reader that
/// stops at a multiple of it has probably read ahead.
const BLOCK: usize = 1024;

/// How much more or less than the C a port may read ahead.
const READ_AHEAD: usize = 256 << 10;

/// What a port must do with its streams on one case.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Timing {
    /// How many bytes of stdin it may take, unless any number will do.
    pub stdin_read: Option<RangeInclusive<usize>>,
    /// The least that must have arrived at some of the pauses.
    pub pauses: Vec<Pause>,
    /// For some lines of stderr, counted from 0, how many bytes of stdout may come first on one pipe.
    pub order: Vec<(usize, RangeInclusive<usize>)>,
}

impl Timing {
    /// What follows from `expected`, less what the case relaxes.
    pub fn of(case: &Case, expected: &Outcome) -> Self {
        let counts = |aspect| !case.relax.ignore.contains(&aspect);
        let mut timing = Self::default();
        if counts(Aspect::StdinRead) {
            timing.stdin_read = expected.effects.stdin_read.and_then(|read| reading(case, read));
        }
        if counts(Aspect::Flushing) {
            timing.pauses = flushes(case, expected);
        }
        if counts(Aspect::StreamOrder) && !case.relax.ignore_stderr {
            timing.order = order(case, expected);
        }
        timing
    }

    /// A line for each way in which `actual` falls short.
    pub(crate) fn shortfalls(&self, expected: &Outcome, actual: &Outcome) -> Vec<String> {
        let mut lines = Vec::new();
        // Offsets mean nothing in other text, as where a filter lets the two differ.
        if expected.stdout == actual.stdout {
            lines.extend(self.late_output(expected, actual));
            if expected.stderr == actual.stderr {
                lines.extend(self.wrong_order(actual));
            }
        }
        if let Some(allowed) = &self.stdin_read
            && let Some(wanted) = expected.effects.stdin_read
            && let Some(read) = actual.effects.stdin_read
            && !allowed.contains(&read)
        {
            lines.push(format!("read {} of stdin, expected {wanted}", count(read, "byte")));
        }
        lines
    }

    fn late_output(&self, expected: &Outcome, actual: &Outcome) -> Option<String> {
        self.pauses.iter().find_map(|due| {
            let seen = actual.effects.pauses.iter().find(|seen| seen.stdin == due.stdin)?;
            let (stream, missing) = if seen.stdout < due.stdout {
                ("stdout", &expected.stdout[seen.stdout..due.stdout])
            } else if seen.stderr < due.stderr && expected.stderr == actual.stderr {
                ("stderr", &expected.stderr[seen.stderr..due.stderr])
            } else {
                return None;
            };
            Some(format!(
                "waits for more input after {}, before \"{}\" has arrived on {stream}",
                count(due.stdin, "byte"),
                first_line(missing)?,
            ))
        })
    }

    fn wrong_order(&self, actual: &Outcome) -> Option<String> {
        self.order.iter().find_map(|(line, allowed)| {
            let before = *actual.effects.order.get(*line)?;
            if allowed.contains(&before) {
                return None;
            }
            let (place, wanted) =
                if before < *allowed.start() { ("before", "after") } else { ("after", "before") };
            let passed = &actual.stdout[before.min(*allowed.start())..];
            Some(format!(
                "with 2>&1, stderr line {} comes {place} stdout's \"{}\", expected {wanted} it",
                line + 1,
                first_line(passed)?,
            ))
        })
    }
}

/// The start of `text`, to stand between quotation marks.
fn first_line(text: &[u8]) -> Option<String> {
    Some(show(&[text.lines().next()?, b"\n"].concat(), 60))
}

/// How much of stdin a port may take, where the C took `read` bytes.
fn reading(case: &Case, read: usize) -> Option<RangeInclusive<usize>> {
    let length = case.stdin.0.len();
    // A reader with a buffer takes whole blocks, or whatever the last piece had.
    let piece = case.caller.pauses_within(read).last().unwrap_or(0);
    let has_buffer = read > 0 && (read == length || (read - piece).is_multiple_of(BLOCK));
    let slack = if has_buffer { READ_AHEAD } else { 0 };
    let allowed = read.saturating_sub(slack)..=length.min(read + slack);
    (allowed != (0..=length)).then_some(allowed)
}

/// Whether a program chose to deliver this much at once.
fn is_flush(bytes: usize) -> bool {
    (1..BLOCK).contains(&bytes)
}

fn flushes(case: &Case, expected: &Outcome) -> Vec<Pause> {
    let mut flushes = Vec::new();
    let mut last = Pause::default();
    for &pause in &expected.effects.pauses {
        let mut due = Pause { stdin: pause.stdin, ..Pause::default() };
        if is_flush(pause.stdout.saturating_sub(last.stdout))
            && pause.stdout <= expected.stdout.len()
        {
            due.stdout = pause.stdout;
        }
        // Stderr has no buffer, so only a prompt shows that anyone is meant to see it now.
        let said = expected.stderr.get(last.stderr..pause.stderr).unwrap_or_default();
        if !said.is_empty() && !said.ends_with(b"\n") && !case.relax.ignore_stderr {
            due.stderr = pause.stderr;
        }
        if due.stdout > 0 || due.stderr > 0 {
            flushes.push(due);
        }
        last = pause;
    }
    flushes
}

fn order(case: &Case, expected: &Outcome) -> Vec<(usize, RangeInclusive<usize>)> {
    let length = expected.stdout.len();
    let mut order = Vec::new();
    let mut last = 0;
    for (line, &before) in expected.effects.order.iter().enumerate() {
        let least = if is_flush(before - last) { before } else { 0 };
        // On a terminal the C holds no whole line back, so the next one was written later.
        let next_line = expected.stdout.get(before..).and_then(|rest| rest.find_byte(b'\n'));
        let most = match next_line {
            Some(end) if case.caller.terminal => before + end,
            _ => length,
        };
        if least > 0 || most < length {
            order.push((line, least..=most));
        }
        last = before;
    }
    order
}

/// For each line of `stderr`, how many bytes of `stdout` precede it in `both`. It is `None` if `both`
/// is not made of the two with stderr's lines whole.
pub(crate) fn interleaving(stdout: &[u8], stderr: &[u8], mut both: &[u8]) -> Option<Vec<usize>> {
    let mut order = Vec::new();
    let mut before = 0;
    for line in stderr.lines_with_terminator() {
        let (printed, rest) = both.split_once_str(line)?;
        if !stdout[before..].starts_with(printed) {
            return None;
        }
        before += printed.len();
        order.push(before);
        both = rest;
    }
    (stdout[before..] == *both).then_some(order)
}
