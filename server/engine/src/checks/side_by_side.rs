//! `ferry try`: the C and the Rust on one input.

use std::collections::BTreeMap;
use std::fmt::Write;

use ferry_agents::Response;
use ferry_fuzz::Verdict;
use ferry_model::case::{Bytes, Outcome};
use ferry_model::text::clip;
use ferry_model::{Error, Result};
use ferry_oracle::{cases, compare};

use super::{Candidate, load};
use crate::gates::comparison::Comparison;
use crate::session::Session;

/// The most characters shown of each stream.
const MAX_STREAM: usize = 8_000;

pub(super) fn run(
    session: &Session<'_>,
    candidate: &Candidate,
    args: &[String],
    stdin: Vec<u8>,
    mut inputs: BTreeMap<String, Bytes>,
) -> Result<Response> {
    let oracle = session.oracle();
    if !session.config.program.has_first() {
        return Err(
            Error::usage("the library has no driver to try").hint("`ferry check` runs its cases")
        );
    }
    inputs.retain(|path, _| !path.is_empty() && !path.contains('/') && path != "..");
    let mut case = cases::ad_hoc(oracle.program, "", args);
    case.stdin = Bytes(stdin);
    case.files = inputs;
    let c = oracle.outcome_of_c(&case)?;
    let mut text = describe("C", &c);

    let (files, requirements) = load(session, candidate)?;
    let build = session.cargo.build(&files, &requirements.policy)?;
    let Some(program) = build.binary else {
        let errors = build.findings.iter().take(3);
        let errors: Vec<&str> =
            errors.map(|it| it.detail.as_deref().unwrap_or(&it.message)).collect();
        let text = format!("{text}== The Rust does not build\n{}", errors.join("\n"));
        return Ok(Response { text, ok: false });
    };
    let rust = oracle.outcome(&program, &case)?;
    let Some(mismatch) = compare(&case, &c, &rust) else {
        return Ok(Response { text: text + "== Rust: the same", ok: true });
    };
    text += &describe("Rust", &rust);
    if c.exit.crashed() {
        text += "== The C crashed. Unless this is one of the cases, the Rust may do anything.";
        return Ok(Response { text, ok: false });
    }
    text += &format!("== They differ: {}\n{}", mismatch.summary, mismatch.diff.trim_end());
    let verdict = Comparison::new(oracle, &requirements, &program)
        .and_then(|comparison| comparison.judge().judge(&case));
    match verdict.map(|verdict| excuse(&verdict)) {
        Ok(None) => {}
        Ok(Some(excuse)) => {
            text += "\n== Unless this is one of the cases, the gates let that pass: ";
            text += &excuse;
        }
        // The two results are worth showing even where the sanitizers do not build.
        Err(error) => text += &format!("\n== Whether the C is defined here is unknown: {error}"),
    }
    Ok(Response { text, ok: false })
}

/// Why a difference with this verdict is not held against the Rust.
fn excuse(verdict: &Verdict) -> Option<String> {
    let reason = match verdict {
        Verdict::Diverges(_) => return None,
        Verdict::BugInC(report) => return Some(format!("the C is undefined on it: {report}")),
        Verdict::Waits => "it needs a later level",
        Verdict::Waived => "it is waived",
        Verdict::Agrees | Verdict::Unusable => "it does not repeat, or the C is too slow on it",
    };
    Some(reason.to_owned())
}

fn describe(who: &str, outcome: &Outcome) -> String {
    let mut text = format!("== {who}: {}\n", outcome.exit);
    let streams = [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
    let files =
        outcome.files.iter().filter_map(|(path, bytes)| Some((path.as_str(), bytes.as_ref()?)));
    for (name, bytes) in streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()).chain(files) {
        let _ = write!(text, "-- {name}\n{}", shown(bytes));
    }
    for line in outcome.effects.describe() {
        let _ = writeln!(text, "-- {line}");
    }
    text
}

/// A stream for reading, with a remark if it is cut short or lacks its last newline.
fn shown(bytes: &[u8]) -> String {
    let whole = String::from_utf8_lossy(bytes);
    let start = clip(&whole, MAX_STREAM);
    if start != whole {
        format!("{start}\n(cut short here, of {} bytes)\n", bytes.len())
    } else if whole.ends_with('\n') {
        start
    } else {
        start + "\n(no newline at the end)\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_that_is_cut_short_is_not_said_to_lack_its_newline() {
        assert_eq!(shown(b"a\n"), "a\n");
        assert_eq!(shown(b"a"), "a\n(no newline at the end)\n");
        assert!(shown(&b"ab\n".repeat(3000)).ends_with("ab…\n(cut short here, of 9000 bytes)\n"));
    }
}
