//! What a search or a draw found, one entry for each cause.

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::case::{Case, Exit};

use crate::draw::input_digest;
use crate::judge::{Divergence, Judge, Verdict};
use crate::mutate::Mutator;
use crate::part::size;
use crate::shrink::shrink;

/// An input that breaks the C itself.
#[derive(Debug, Clone)]
pub struct BugInC {
    /// The smallest such input that was met.
    pub case: Case,
    /// What the sanitizer said, or how the C crashed.
    pub report: String,
}

/// The verdicts on many cases, added up.
#[derive(Debug, Default)]
pub struct Findings {
    /// How many cases ran.
    pub executed: usize,
    /// On how many the Rust agreed with the C.
    pub agreed: usize,
    /// On how many it did not.
    pub diverged: usize,
    /// How many reached code of a higher level.
    pub waiting: usize,
    /// How many differed in a way that is waived.
    pub waived: usize,
    /// How many were excused, since the C is undefined on them.
    pub excused: usize,
    /// A shrunk divergence for each cause, with the number of cases that were put down to it.
    pub divergences: Vec<(Divergence, usize)>,
    /// One for each place at which the C broke.
    pub bugs_in_c: Vec<BugInC>,
    /// How many more divergences will be shrunk before the findings are full.
    shrinks_left: usize,
    /// Each divergence is taken for a cause of its own.
    apart: bool,
    /// Divergences are neither shrunk nor held.
    only_counts: bool,
}

impl Findings {
    /// Findings that will hold at most `most` divergences.
    pub fn new(most: usize) -> Self {
        Self { shrinks_left: most, ..Self::default() }
    }

    /// The same for inputs that were each written to show something else, and so are not grouped.
    pub fn apart(most: usize) -> Self {
        Self { apart: true, ..Self::new(most) }
    }

    /// Findings that only count divergences, and so are never full.
    pub fn counting() -> Self {
        Self { only_counts: true, ..Self::new(usize::MAX) }
    }

    /// Whether there is no room for another divergence, so that a search may as well stop.
    pub fn is_full(&self) -> bool {
        self.shrinks_left == 0 && self.diverged > 0
    }

    /// On how many cases the C and the Rust were compared.
    pub fn compared(&self) -> usize {
        self.agreed + self.diverged
    }

    /// Judges cases as they are until the findings are full, and returns those on which the Rust
    /// agrees.
    pub fn run(
        &mut self,
        cases: &[Case],
        judge: &Judge<'_>,
        mutator: &Mutator,
    ) -> Result<Vec<Case>> {
        let mut agreed = Vec::new();
        for (case, verdict) in
            cases.iter().zip(ferry_pool::try_map(cases, |case| judge.judge(case))?)
        {
            if self.is_full() {
                break;
            }
            agreed.extend(matches!(verdict, Verdict::Agrees).then(|| case.clone()));
            self.add(case, verdict, judge, mutator)?;
        }
        Ok(agreed)
    }

    pub(crate) fn add(
        &mut self,
        case: &Case,
        verdict: Verdict,
        judge: &Judge<'_>,
        mutator: &Mutator,
    ) -> Result<()> {
        self.executed += 1;
        let verdict = match verdict {
            Verdict::Diverges(found) if self.only_counts || self.attribute(&found, mutator) => {
                self.diverged += 1;
                return Ok(());
            }
            Verdict::Diverges(found) => shrink(judge, &mutator.names, *found)?,
            other => other,
        };
        match verdict {
            Verdict::Agrees => self.agreed += 1,
            Verdict::Waits => self.waiting += 1,
            Verdict::Waived => self.waived += 1,
            Verdict::Unusable => {}
            Verdict::BugInC(report) => {
                self.excused += 1;
                self.add_bug(BugInC { case: case.clone(), report });
            }
            Verdict::Diverges(small) => {
                self.diverged += 1;
                self.shrinks_left = self.shrinks_left.saturating_sub(1);
                if !self.attribute(&small, mutator) {
                    self.divergences.push((*small, 1));
                }
            }
        }
        Ok(())
    }

    /// Counts `found` with a known cause if it looks the same and runs that cause's rarest function.
    fn attribute(&mut self, found: &Divergence, mutator: &Mutator) -> bool {
        let looks = symptom(found, mutator);
        let known = self.divergences.iter_mut().find(|(known, _)| {
            if self.apart {
                return input_digest(&known.case) == input_digest(&found.case);
            }
            known.functions.first().is_none_or(|name| found.functions.contains(name))
                && symptom(known, mutator) == looks
        });
        known.map(|(_, count)| *count += 1).is_some()
    }

    fn add_bug(&mut self, bug: BugInC) {
        let place = |bug: &BugInC| bug.report.split(": runtime error").next().map(str::to_owned);
        match self.bugs_in_c.iter_mut().find(|known| place(known) == place(&bug)) {
            Some(known) if size(&bug.case) < size(&known.case) => *known = bug,
            Some(_) => {}
            None => self.bugs_in_c.push(bug),
        }
    }
}

/// How a divergence looks, apart from its input.
#[derive(PartialEq)]
enum Symptom {
    /// The Rust panicked at this place.
    Panic(Vec<u8>),
    /// The Rust crashed or was stopped.
    Died(Exit),
    /// The first lines on stderr that differ, without what they quote of the input.
    Complaint(Vec<u8>, Vec<u8>),
    Output,
}

fn symptom(divergence: &Divergence, mutator: &Mutator) -> Symptom {
    let Divergence { expected, actual, .. } = divergence;
    if let Some((_, place)) = actual.stderr.split_once_str("panicked at ") {
        return Symptom::Panic(place.lines().next().unwrap_or_default().to_vec());
    } else if actual.exit.stopped() || actual.exit.crashed() {
        return Symptom::Died(actual.exit);
    } else if expected.stderr == actual.stderr {
        return Symptom::Output;
    }
    let same =
        expected.stderr.lines().zip(actual.stderr.lines()).take_while(|(a, b)| a == b).count();
    let line =
        |text: &[u8]| mutator.dictionary.skeleton(text.lines().nth(same).unwrap_or_default());
    Symptom::Complaint(line(&expected.stderr), line(&actual.stderr))
}
