//! The rules, under the gates like anything else.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::{Error, Files, Result};
use ferry_syntax::rust::{Rewrite, Target, simplify};

use super::Refiner;
use crate::project::observe::Observer;

/// After this many rewrites have failed, the search for more costs more than it saves.
const MAX_VETOES: usize = 4;

impl Refiner<'_> {
    /// The crate after every rewrite that the gates let through, and how many each rule made.
    pub(super) fn apply_rules(
        &self,
        files: &Files,
        queue: &[Target],
    ) -> Result<(Files, BTreeMap<String, usize>)> {
        let in_scope = |rewrite: &Rewrite| {
            let is_named =
                |target: &Target| target.file == rewrite.file && target.name == rewrite.item;
            self.options.functions.is_empty() || queue.iter().any(is_named)
        };
        let rewrite = |allow: &dyn Fn(&Rewrite) -> bool| {
            self.events.step("applying the rules");
            let (result, made) = simplify(files, &|it| in_scope(it) && allow(it));
            let result = self.rustfmt.format(result, files);
            let passes = self.judge.judge(&result)?.pass().is_some();
            Ok((passes.then_some(result), made))
        };
        let (result, made, vetoed) = bisect(files.clone(), rewrite)?;
        for Rewrite { rule, file, item } in vetoed {
            let warning = Error::system(format!(
                "the rule {rule} was undone in `{item}` of {file}: it failed the gates"
            ));
            self.events.warning(&warning);
        }
        let mut counts = BTreeMap::new();
        made.iter().for_each(|rewrite| *counts.entry(rewrite.rule.to_owned()).or_default() += 1);
        Ok((result, counts))
    }
}

/// Makes all rewrites at once; if that fails, bisects for the first that is to blame, vetoes it,
/// and tries again. `rewrite` gives its result if that passes, and the rewrites that it made.
///
/// Returns the best result, its rewrites, and those that were vetoed.
fn bisect<T, R: Ord + Clone>(
    untouched: T,
    rewrite: impl Fn(&dyn Fn(&R) -> bool) -> Result<(Option<T>, Vec<R>)>,
) -> Result<(T, Vec<R>, BTreeSet<R>)> {
    let mut best = untouched;
    let mut kept = Vec::new();
    let mut vetoed = BTreeSet::new();
    while vetoed.len() < MAX_VETOES {
        let all = match rewrite(&|it| !vetoed.contains(it))? {
            (Some(result), made) => return Ok((result, made, vetoed)),
            (None, made) if made.is_empty() => break,
            (None, made) => made,
        };
        let mut passing = 0;
        let mut failing = all.len();
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            match rewrite(&|it| all[..middle].contains(it))? {
                (Some(result), made) => (best, kept, passing) = (result, made, middle),
                (None, _) => failing = middle,
            }
        }
        vetoed.insert(all[passing].clone());
    }
    Ok((best, kept, vetoed))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Rewrites are the numbers below 20, and a result is their sum.
    fn bisected(bad: &[u32]) -> (u32, Vec<u32>) {
        let rewrite = |allow: &dyn Fn(&u32) -> bool| {
            let made: Vec<u32> = (0..20).filter(allow).collect();
            Ok((made.iter().all(|it| !bad.contains(it)).then(|| made.iter().sum()), made))
        };
        let (result, _, vetoed) = bisect(0, rewrite).unwrap();
        (result, vetoed.into_iter().collect())
    }

    #[test]
    fn only_the_rewrites_that_fail_are_undone() {
        assert_eq!(bisected(&[]), (190, vec![]));
        assert_eq!(bisected(&[0, 7, 19]), (190 - 26, vec![0, 7, 19]));
    }

    #[test]
    fn after_too_many_failures_what_passed_is_kept() {
        assert_eq!(bisected(&[1, 2, 3, 6, 9]), (4 + 5, vec![1, 2, 3, 6]));
    }
}
