//! Turning an input that runs some wanted code into a case that is fit to keep.

use ferry_model::Result;
use ferry_model::case::Case;

use crate::judge::{Build, Judge, Verdict, patient};
use crate::mutate::Mutator;
use crate::shrink::smallest_that;
use crate::undefined::{Soundness, examine};

/// The smallest form of `case` that still `reaches` the code, with the verdict on it. If `case`
/// diverges, so does that form. Only with [`Verdict::Agrees`] or [`Verdict::Diverges`] is the C a sound
/// judge of it.
pub fn smallest_reaching(
    judge: &Judge<'_>,
    mutator: &Mutator,
    case: &Case,
    reaches: &dyn Fn(&Case) -> Result<bool>,
) -> Result<(Case, Verdict)> {
    let whole = verdict_in_full(judge, case)?;
    let diverges = match whole {
        Verdict::Agrees => false,
        Verdict::Diverges(_) => true,
        _ => return Ok((case.clone(), whole)),
    };
    let is_as_good = |verdict: &Verdict| match verdict {
        Verdict::Agrees => !diverges,
        verdict => matches!(verdict, Verdict::Diverges(_)),
    };
    let looks_good = |smaller: &Case| {
        let seen = judge.outcome(Build::Level, smaller)?;
        if seen.exit.stopped() || seen.exit.crashed() || judge.programs.reached_cut(&seen) {
            return Ok(false);
        }
        let differs = || Ok(!judge.same(smaller, &seen, &judge.outcome(Build::Rust, smaller)?));
        Ok(reaches(smaller)? && (!diverges || differs()?))
    };
    // If a cut leads to an input that is excused, the sanitizers look at each cut the second time.
    let is_good = |smaller: &Case| {
        Ok(looks_good(smaller)?
            && judge.objection(smaller, &judge.outcome(Build::Level, smaller)?)?.is_none())
    };
    for test in [&looks_good as &dyn Fn(&Case) -> Result<bool>, &is_good] {
        let small = smallest_that(judge, &mutator.names, case, test)?;
        if small == *case {
            break;
        }
        let verdict = verdict_in_full(judge, &small)?;
        if is_as_good(&verdict) {
            return Ok((small, verdict));
        }
    }
    Ok((case.clone(), whole))
}

/// The judge looks for undefined behaviour only before it blames the Rust. A case that is kept holds
/// every later Rust to the C's answer, so that answer is examined even where the two agree.
fn verdict_in_full(judge: &Judge<'_>, case: &Case) -> Result<Verdict> {
    let verdict = judge.confirm(case)?;
    if !matches!(verdict, Verdict::Agrees) {
        return Ok(verdict);
    }
    let seen = judge.outcome(Build::Level, &patient(case))?;
    Ok(match examine(judge.programs, case, &seen)? {
        Soundness::Sound => Verdict::Agrees,
        Soundness::Undefined(report) => Verdict::BugInC(report),
        Soundness::Unknown => Verdict::Unusable,
    })
}
