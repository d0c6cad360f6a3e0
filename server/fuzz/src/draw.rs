//! A fixed sample of generated cases, for a gate.

use std::collections::HashSet;

use fastrand::Rng;
use ferry_model::case::Case;
use ferry_model::{Digest, Result};

use crate::findings::Findings;
use crate::judge::Judge;
use crate::mutate::Mutator;

/// How many cases are tried for each one that is wanted, since some wait or are unusable.
const TRIES_PER_CASE: usize = 4;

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

/// Judges mutations of the parents, none of which repeats a parent or another, and returns those
/// on which the Rust agrees.
///
/// No case depends on how an earlier one ran, so neither the compiler's way of counting nor a
/// timeout on a busy machine changes which cases are tried.
pub fn draw(
    judge: &Judge<'_>,
    mutator: &Mutator,
    sample: Sample<'_>,
    findings: &mut Findings,
) -> Result<Vec<Case>> {
    let mut rng = Rng::with_seed(sample.seed);
    let mut seen: HashSet<_> = sample.parents.iter().map(input_digest).collect();
    let mut tries = sample.count * TRIES_PER_CASE;
    let (mut agreed, diverged) = (Vec::new(), findings.diverged);
    loop {
        let compared = agreed.len() + findings.diverged - diverged;
        let wanted = sample.count.saturating_sub(compared).min(tries);
        if wanted == 0 || judge.programs.out_of_time() {
            return Ok(agreed);
        }
        tries -= wanted;
        let choose = |_| {
            let focused = rng.choice(sample.focus).filter(|_| rng.bool());
            Some((focused.or(rng.choice(sample.parents))?, rng.u64(..)))
        };
        let plans: Vec<_> = (0..wanted).filter_map(choose).collect();
        let mutate = |&(parent, seed): &_| Ok(mutator.mutate(parent, sample.parents, seed));
        let mut cases = ferry_pool::try_map(&plans, mutate)?;
        cases.retain(|case| seen.insert(input_digest(case)));
        agreed.extend(findings.run(&cases, judge, mutator)?);
    }
}

/// Equal for cases that give the program the same input.
pub fn input_digest(case: &Case) -> Digest {
    let files = case.files.values().map(|bytes| &bytes.0[..]);
    Digest::of_all([case.command.as_bytes(), &case.stdin.0].into_iter().chain(files))
}
