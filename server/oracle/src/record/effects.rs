//! Which of a case's effects a port can be held to.

use std::collections::BTreeSet;

use bstr::ByteSlice;
use ferry_model::caller::Caller;
use ferry_model::case::{Bytes, Case, Outcome};
use ferry_model::config::Aspect;
use ferry_model::effects::TEMPORARY;
use ferry_model::text::list;

use crate::{Timing, entries};

/// After how many of stdin's first lines a watchful caller pauses.
const WATCHED_LINES: usize = 8;

/// The effects that the C does not repeat on a case.
pub(super) struct Unsteady {
    /// What they are, for a person.
    pub(super) names: String,
    /// What covers them, in a case that is like this one.
    pub(super) aspects: BTreeSet<Aspect>,
}

/// Takes out of `expected` the effects that the C did not repeat in `again`, and says which.
pub(super) fn keep_steady(case: &Case, expected: &mut Outcome, again: &Outcome) -> Unsteady {
    let mut unsteady = Vec::new();
    let mut aspects = BTreeSet::new();
    for pair in entries::pairs(&case.relax, expected, again) {
        let has_other_contents = pair.contents().is_some_and(|(first, second)| first != second);
        if pair.difference(&case.relax).is_none() && !has_other_contents {
            continue;
        }
        let is_temporary = entries::as_path(pair.path).starts_with(TEMPORARY);
        // A name that only one run made is a made-up one, and the next run will make up another.
        let top = match pair.expected.and(pair.actual) {
            Some(_) => pair.path.clone(),
            None if is_temporary => Bytes(TEMPORARY.into()),
            None => Bytes::default(),
        };
        if is_temporary {
            aspects.insert(Aspect::TemporaryFiles);
        } else {
            aspects.extend([Aspect::Modes, Aspect::Times, Aspect::Kinds]);
        }
        if !unsteady.contains(&top) {
            unsteady.push(top);
        }
    }
    let name = |path: &Bytes| match path.to_text() {
        text if text.is_empty() => "folders, modes and times".to_owned(),
        text => text,
    };
    let mut names: Vec<String> = unsteady.iter().map(name).collect();
    expected.effects.unsteady = unsteady;
    if !Timing::of(case, expected).shortfalls(expected, again).is_empty() {
        expected.effects.stdin_read = None;
        names.push(Aspect::StdinRead.name().to_owned());
        aspects.insert(Aspect::StdinRead);
    }
    Unsteady { names: list(names, 3), aspects }
}

/// The case's caller, also watching when output arrives. It is `None` if that could show nothing.
pub(super) fn watchful_caller(case: &Case, expected: &Outcome) -> Option<Caller> {
    let counts = |aspect| !case.relax.ignore.contains(&aspect);
    let has_stdout = !expected.stdout.is_empty();
    let has_stderr = !expected.stderr.is_empty() && !case.relax.ignore_stderr;
    let stdin = &case.stdin.0;
    let mut caller = case.caller.clone();
    if counts(Aspect::Flushing) && !stdin.is_empty() && (has_stdout || has_stderr) {
        let line_ends = stdin.find_iter("\n").map(|newline| newline + 1).take(WATCHED_LINES);
        caller.pauses.extend(line_ends.chain([0, stdin.len()]));
    }
    caller.one_pipe = counts(Aspect::StreamOrder) && has_stdout && has_stderr;
    (caller != case.caller).then_some(caller)
}
