//! `ferry try`: the C and the Rust on one input.

use std::collections::BTreeMap;
use std::fmt::Write;

use ferry_agents::Response;
use ferry_model::case::{Bytes, Outcome};
use ferry_model::text::clip;
use ferry_model::{Error, Result};
use ferry_oracle::{cases, compare};

use super::{Candidate, load};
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
        text += "== The C crashed. Unless this is one of the cases, the Rust need only not hang.";
    } else {
        text += &format!("== They differ: {}\n{}", mismatch.summary, mismatch.diff);
    }
    Ok(Response { text, ok: false })
}

fn describe(who: &str, outcome: &Outcome) -> String {
    let mut text = format!("== {who}: {}\n", outcome.exit);
    let streams = [("stdout", &outcome.stdout), ("stderr", &outcome.stderr)];
    let files =
        outcome.files.iter().filter_map(|(path, bytes)| Some((path.as_str(), bytes.as_ref()?)));
    for (name, bytes) in streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()).chain(files) {
        let shown = clip(&String::from_utf8_lossy(bytes), MAX_STREAM);
        let end = if shown.ends_with('\n') { "" } else { "\n(no newline at the end)\n" };
        let _ = write!(text, "-- {name}\n{shown}{end}");
    }
    for line in outcome.effects.describe() {
        let _ = writeln!(text, "-- {line}");
    }
    text
}
