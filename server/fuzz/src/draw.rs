//! A fixed number of generated cases, for a gate.

use ferry_model::case::Case;
use ferry_model::{Digest, Result};

use crate::findings::Findings;
use crate::judge::Judge;
use crate::mutate::Mutator;
use crate::search::Search;

/// What to draw.
#[derive(Debug, Clone, Copy)]
pub struct Sample<'a> {
    /// The cases to mutate.
    pub parents: &'a [Case],
    /// Those of them from which half of the sample comes: the ones that are new at the level.
    pub focus: &'a [Case],
    /// On how many cases the C and the Rust are to be compared.
    pub count: usize,
    /// Another seed gives another sample.
    pub seed: u64,
}

/// Searches until the sample is complete, and returns the cases on which the Rust agrees. None
/// repeats a parent or another. See [`Search::draw`].
pub fn draw(
    judge: &Judge<'_>,
    mutator: &Mutator,
    sample: Sample<'_>,
    findings: &mut Findings,
) -> Result<Vec<Case>> {
    let mut search = Search::for_sample(*judge, mutator, sample, std::mem::take(findings))?;
    let agreed = search.draw(sample.count);
    *findings = search.findings;
    agreed
}

/// Equal for cases that give the program the same input.
pub fn input_digest(case: &Case) -> Digest {
    let files = case.files.values().map(|bytes| &bytes.0[..]);
    let texts = [case.command.as_bytes(), &case.stdin.0].into_iter().chain(files);
    // An ordinary call adds nothing, so that cases which are already kept keep their names.
    let is_ordinary = case.env.is_empty() && case.caller == Default::default();
    let settings = (!is_ordinary).then(|| Digest::of_value(&(&case.env, &case.caller)));
    Digest::of_all(texts.chain(settings.as_ref().map(AsRef::as_ref)))
}
