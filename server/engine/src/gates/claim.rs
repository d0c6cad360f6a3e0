//! Trying an agent's claim that a case is wrong.

use std::fmt::Write;

use ferry_model::Result;
use ferry_model::case::Case;
use ferry_model::text::count;
use ferry_oracle::{Artifacts, compare};

use crate::programs::Oracle;

/// How often a case that is said to be wrong is run again on the C.
const RERUNS: usize = 5;
/// How many failing cases one claim can put in doubt.
const MAX_CLAIMED: usize = 50;
/// How many lines of a sanitizer's report are evidence.
const QUOTED: usize = 8;

/// What trying a claim showed.
pub(crate) struct Tried {
    /// The cases on which the C misbehaves.
    pub upheld: Vec<String>,
    pub evidence: String,
}

/// Tries the `failing` cases that the words of `claim` name; if they name none, all of them.
pub(crate) fn try_claim(
    oracle: Oracle<'_>,
    claim: &str,
    failing: &[String],
    kept: &[Case],
) -> Result<Tried> {
    oracle.observer.step("trying a claim against the C");
    let mut names: Vec<_> = failing.iter().filter(|name| claim.contains(*name)).collect();
    if names.is_empty() {
        names = failing.iter().take(MAX_CLAIMED).collect();
    }
    let given = oracle.cases(names.iter().copied()).into_iter().map(|recorded| &recorded.case);
    let cases: Vec<_> = given.chain(kept.iter().filter(|it| names.contains(&&it.name))).collect();

    let sanitized = oracle.sanitized().inspect_err(|error| tracing::warn!("{error}")).ok();
    let mut upheld = Vec::new();
    let mut evidence = String::new();
    for case in &cases {
        if let Some(fault) = fault_of_the_c(oracle, case, sanitized)? {
            let _ = writeln!(evidence, "{}: {fault}", case.name);
            upheld.push(case.name.clone());
        }
    }
    if upheld.is_empty() {
        let sanitizers = if sanitized.is_some() { "found nothing" } else { "could not be built" };
        let tried = count(cases.len(), "case");
        evidence = format!(
            "The C repeated its result {RERUNS} times on {tried}, and the sanitizers {sanitizers}."
        );
    }
    Ok(Tried { upheld, evidence })
}

/// A case is wrong only if the C cannot repeat its own result, or breaks the language's rules.
fn fault_of_the_c(
    oracle: Oracle<'_>,
    case: &Case,
    sanitized: Option<&Artifacts>,
) -> Result<Option<String>> {
    let (case, expected) = match oracle.recording.case(&case.name) {
        Some(recorded) => (case.clone(), oracle.recording.expected(recorded)?),
        None => {
            // A generated case's time is short, and running out of it would prove nothing.
            let case = ferry_fuzz::patient(case);
            let expected = oracle.outcome_of_c(&case)?;
            (case, expected)
        }
    };
    for _ in 0..RERUNS {
        if let Some(mismatch) = compare(&case, &expected, &oracle.outcome_of_c(&case)?) {
            return Ok(Some(format!("the result varies: {}", mismatch.summary)));
        }
    }
    let Some(sanitized) = sanitized else { return Ok(None) };
    let report = oracle.runner.run(sanitized, &case)?.sanitizer;
    Ok(report.map(|report| report.lines().take(QUOTED).collect::<Vec<_>>().join("\n")))
}
