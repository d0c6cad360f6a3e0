//! Whether the C's answer to a case can be trusted.
//!
//! A sanitizer's report alone does not settle that. A wrapping hash breaks the language's rules,
//! yet every build gives the same answer, and users rely on it. An answer is worthless only if the
//! C touched memory that is not its own, or if the answer changes with the C's surroundings.

use ferry_model::Result;
use ferry_model::case::{Case, Outcome};

use crate::judge::{Build, Programs, Run, patient};

/// Signs that a sanitizer ran out of memory or stack, of which it needs far more than the C.
const EXHAUSTED: [&str; 5] = [
    "allocation-size-too-big",
    "out-of-memory",
    "stack-overflow",
    "failed to allocate",
    "CHECK failed",
];

/// Signs that UBSan saw an access outside an array or an object. ASan misses those within a struct.
const OUT_OF_BOUNDS: [&str; 2] = ["out of bounds for type", "with insufficient space"];

/// What separates the place from the message in a line from UBSan.
const RUNTIME_ERROR: &str = ": runtime error: ";

/// A further way to expose undefined behaviour. Each costs more than the one before.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Disturbance {
    /// Another build: optimised, with fresh memory filled, and with wide red zones that also
    /// surround `argv`, the environment and the tables of `ctype.h`.
    Surroundings,
    /// The project's own build under valgrind, which also sees what libraries touch.
    Valgrind,
}

/// What the C's answer to a case is worth.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Soundness {
    /// Nothing speaks against it.
    Sound,
    /// The C's behaviour is undefined, as this line says.
    Undefined(String),
    /// The C does not repeat itself, or the tools could not follow it to the end.
    Unknown,
}

/// Tries everything that could show `seen`, the C's answer to `case`, to be undefined.
pub fn examine(programs: &dyn Programs, case: &Case, seen: &Outcome) -> Result<Soundness> {
    let mut soundness = sanitize(programs, case, seen)?;
    for disturbance in [Disturbance::Surroundings, Disturbance::Valgrind] {
        if soundness == Soundness::Sound {
            soundness = disturb(programs, disturbance, case, seen)?;
        }
    }
    Ok(soundness)
}

/// What ASan and UBSan make of `seen`. Harmless reports go to [`Programs::note_harmless`].
pub(crate) fn sanitize(programs: &dyn Programs, case: &Case, seen: &Outcome) -> Result<Soundness> {
    let run_again = || programs.run(Build::Sanitized, &patient(case));
    let Run { outcome, report, .. } = run_again()?;
    let report = report.unwrap_or_default();
    let crashed = seen.exit.crashed();
    if is_exhausted(&report) && !crashed {
        return Ok(Soundness::Unknown);
    }
    for complaint in complaints(&report) {
        if complaint.is_out_of_bounds() && !programs.is_relied_on(complaint.place)? {
            return Ok(Soundness::Undefined(complaint.to_line()));
        }
    }
    if let Some(error) = memory_error(&report) {
        return Ok(Soundness::Undefined(error));
    }
    let last_complaint = complaints(&report).last().map(|complaint| complaint.to_line());
    if crashed {
        let crash = format!("crash: {}", seen.exit);
        return Ok(Soundness::Undefined(last_complaint.unwrap_or(crash)));
    }
    if programs.compare(case, seen, &outcome).is_some() {
        // The disturbed build may be able to name the line.
        if !outcome.exit.stopped()
            && let Some(run) = programs.run_disturbed(Disturbance::Surroundings, &patient(case))?
            && let Some(error) =
                run.report.filter(|it| !is_exhausted(it)).as_deref().and_then(memory_error)
        {
            return Ok(Soundness::Undefined(error));
        }
        if outcome.exit.stopped()
            || !is_up_to_the_build(programs, case, seen, &outcome, || Ok(run_again()?.outcome))?
        {
            return Ok(Soundness::Unknown);
        }
        let changes = "the result changes when the C is built with sanitizers".to_owned();
        return Ok(Soundness::Undefined(last_complaint.unwrap_or(changes)));
    }
    for complaint in complaints(&report) {
        programs.note_harmless(case, &complaint.to_line());
    }
    Ok(Soundness::Sound)
}

/// What a disturbance makes of `seen`. One that is not to be had, or cannot finish, says nothing.
pub(crate) fn disturb(
    programs: &dyn Programs,
    disturbance: Disturbance,
    case: &Case,
    seen: &Outcome,
) -> Result<Soundness> {
    let run_again = || programs.run_disturbed(disturbance, &patient(case));
    let Some(Run { outcome, report, .. }) = run_again()? else { return Ok(Soundness::Sound) };
    let report = report.unwrap_or_default();
    if is_exhausted(&report) {
        return Ok(Soundness::Sound);
    }
    if let Some(error) = memory_error(&report) {
        return Ok(Soundness::Undefined(error));
    }
    // Under valgrind the program has another name and more variables, so only a report counts.
    if disturbance == Disturbance::Valgrind
        || outcome.exit.stopped()
        || programs.compare(case, seen, &outcome).is_none()
    {
        return Ok(Soundness::Sound);
    }
    let again = || Ok(run_again()?.map_or_else(|| seen.clone(), |run| run.outcome));
    if !is_up_to_the_build(programs, case, seen, &outcome, again)? {
        return Ok(Soundness::Unknown);
    }
    let changes = "the result changes with optimisation, or with what fresh memory holds";
    Ok(Soundness::Undefined(changes.to_owned()))
}

/// Whether `other` differs from `seen` because of its build, and not by chance or by the clock.
fn is_up_to_the_build(
    programs: &dyn Programs,
    case: &Case,
    seen: &Outcome,
    other: &Outcome,
    run_other_again: impl FnOnce() -> Result<Outcome>,
) -> Result<bool> {
    let plain = programs.run(Build::Plain, &patient(case))?.outcome;
    Ok(programs.compare(case, seen, &plain).is_none()
        && programs.compare(case, other, &run_other_again()?).is_none())
}

/// The places in the C about which UBSan complains in `report`.
pub fn places_in(report: &str) -> impl Iterator<Item = &str> {
    complaints(report).map(|complaint| complaint.place)
}

/// One line from UBSan.
struct Complaint<'a> {
    /// `FILE:LINE:COLUMN`.
    place: &'a str,
    message: &'a str,
}

impl Complaint<'_> {
    fn is_out_of_bounds(&self) -> bool {
        OUT_OF_BOUNDS.iter().any(|sign| self.message.contains(sign))
    }

    /// The line without its values, so that it is the same for every input that comes here.
    fn to_line(&self) -> String {
        let is_value = |word: &str| word.trim_start_matches('-').starts_with(char::is_numeric);
        let words = self.message.split(' ').map(|word| if is_value(word) { "N" } else { word });
        format!("{}{RUNTIME_ERROR}{}", self.place, words.collect::<Vec<_>>().join(" "))
    }
}

fn complaints(report: &str) -> impl Iterator<Item = Complaint<'_>> {
    let lines = report.lines().filter_map(|line| line.split_once(RUNTIME_ERROR));
    lines.map(|(place, message)| Complaint { place, message })
}

fn is_exhausted(report: &str) -> bool {
    EXHAUSTED.iter().any(|sign| report.contains(sign))
}

/// The line in which ASan or valgrind says what went wrong and where.
pub fn memory_error(report: &str) -> Option<String> {
    let mut summaries = report.lines().filter_map(|line| line.strip_prefix("SUMMARY: "));
    if let Some(summary) = summaries.find(|line| !line.starts_with("UndefinedBehavior")) {
        let kind = summary.split(' ').take(2).collect::<Vec<_>>().join(" ");
        // Where the stack runs out is chance, and would make one bug look like many.
        if kind.ends_with("stack-overflow") {
            return Some(kind);
        }
        // The summary's own place is often in `memcpy` or its like.
        return Some(match report.lines().find_map(frame_in_project) {
            Some((function, place)) => format!("{kind} {place} in {function}"),
            None => summary.to_owned(),
        });
    }
    // Valgrind starts each line with `==PID==`, and puts the innermost frame on the second.
    let mut lines = report.lines().filter_map(|line| Some(line.split_once("== ")?.1));
    let error = lines.find(|line| line.starts_with("Invalid "))?;
    let frame = lines.next().and_then(|line| line.split_once(": ")).map_or("?", |parts| parts.1);
    Some(format!("valgrind: {error} in {frame}"))
}

/// The function and the place in a line such as `#1 0x55 in main /ferry/project/a.c:9`.
fn frame_in_project(line: &str) -> Option<(&str, &str)> {
    let (_, frame) = line.trim_start().strip_prefix('#')?.split_once(" in ")?;
    let (function, path) = frame.split_once(' ')?;
    // A frame with no source is given as the program's path and an offset, in parentheses.
    let (_, place) = path.split_once("/project/").filter(|_| !path.ends_with(')'))?;
    Some((function, place))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check_memory_error(report: &str, expected: Option<&str>) {
        assert_eq!(memory_error(report).as_deref(), expected);
    }

    #[test]
    fn a_memory_error_is_one_line_that_does_not_vary() {
        check_memory_error(
            "SUMMARY: AddressSanitizer: stack-overflow run.c:145 in execute",
            Some("AddressSanitizer: stack-overflow"),
        );
        check_memory_error(
            "  #0 0x1 in memcpy (/w/project/a.out+0x8)\n  #1 0x2 in join /w/project/src/a.c:9\n\
             SUMMARY: AddressSanitizer: heap-buffer-overflow ../x.inc:8 in __interceptor_memcpy",
            Some("AddressSanitizer: heap-buffer-overflow src/a.c:9 in join"),
        );
        check_memory_error(
            "==7== Invalid read of size 1\n==7==    at 0x1091A2: peek (a.c:9)\n",
            Some("valgrind: Invalid read of size 1 in peek (a.c:9)"),
        );
        check_memory_error("SUMMARY: UndefinedBehaviorSanitizer: undefined-behavior a.c:3", None);
        check_memory_error("==7== Warning: set address range perms\n", None);
    }

    #[test]
    fn a_complaint_is_the_same_for_every_input() {
        let report = "a.c:3:9: runtime error: signed integer overflow: -7 * 2147483647 in 'int'";
        let lines: Vec<_> = complaints(report).map(|complaint| complaint.to_line()).collect();
        assert_eq!(lines, ["a.c:3:9: runtime error: signed integer overflow: N * N in 'int'"]);
    }
}
