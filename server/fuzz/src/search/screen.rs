//! The first look at a case, on the instrumented programs. It clears most cases, and says what they
//! ran. It never blames the Rust: that is for the [`Judge`].

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use bstr::ByteSlice;
use ferry_model::Result;
use ferry_model::case::{Case, Outcome};
use ferry_model::trace::{Mark, Tracing};

use crate::dictionary::Dictionary;
use crate::judge::{Judge, Side, Verdict};
use crate::part::size;

/// The number of features. A quarter each are for the C, the Rust, the ways to end, and the C on
/// cases that wait.
pub(super) const FEATURES: usize = 4 << 18;

/// On a larger case, the instruments cost more than a fresh start of the real programs.
const MAX_TRACED: usize = 32 << 10;

/// Something that a run did, and that another may not.
#[derive(Debug, Clone, Copy)]
pub(super) struct Feature {
    pub(super) id: u32,
    /// It is code that ran, or a way to end, and not a side of a comparison.
    pub(super) is_block: bool,
    pub(super) is_of_c: bool,
    pub(super) is_changed: bool,
}

/// What the first look at a case showed.
#[derive(Default)]
pub(super) struct Screened {
    /// `None` if the case is suspect, and has yet to be judged.
    pub(super) verdict: Option<Verdict>,
    pub(super) features: Vec<Feature>,
    /// What the C did, if it was traced.
    pub(super) seen: Option<Outcome>,
    /// How many blocks of code the C ran.
    pub(super) work: u64,
    pub(super) succeeded: bool,
    /// The sanitizers have seen the case, and do not object.
    pub(super) is_vetted: bool,
}

impl Screened {
    pub(super) fn agrees(&self) -> bool {
        matches!(self.verdict, Some(Verdict::Agrees))
    }
}

impl Feature {
    /// The feature of a place that is reached once.
    pub(super) fn id_of(side: Side, place: u16) -> u32 {
        u32::from(side == Side::Rust) << 18 | u32::from(place) << 2
    }

    /// The C's blocks also count by roughly how often they ran. The Rust's would say the same again.
    fn of(side: Side, mark: Mark) -> Self {
        let is_of_c = side == Side::C;
        let roughly = match mark.count {
            _ if !is_of_c => 0,
            0..=1 => 0,
            2..=15 => 1,
            16..=127 => 2,
            _ => 3,
        };
        let id = Self::id_of(side, mark.place) | roughly;
        Self { id, is_block: mark.is_block, is_of_c, is_changed: mark.is_changed }
    }

    /// These count apart, so that a case which can be compared on the same code is still news.
    fn of_waiting(mark: Mark) -> Self {
        let id = 3 << 18 | u32::from(mark.place);
        Self { id, is_block: true, is_of_c: false, is_changed: false }
    }

    fn of_ending(outcome: &Outcome, dictionary: &Dictionary) -> Self {
        let complaint = dictionary.skeleton(outcome.stderr.lines().next().unwrap_or_default());
        let hasher = BuildHasherDefault::<DefaultHasher>::default();
        let hash = hasher.hash_one((outcome.exit.success(), complaint));
        let id = 2 << 18 | (hash % (1 << 18)) as u32;
        Self { id, is_block: true, is_of_c: true, is_changed: false }
    }
}

/// Runs a case on both instrumented programs. `fuel` limits the C.
pub(super) fn screen(
    judge: &Judge<'_>,
    dictionary: &Dictionary,
    case: &Case,
    fuel: Option<u64>,
) -> Result<Screened> {
    // A trace does not show the order of stdout and stderr.
    if case.caller.one_pipe || (fuel.is_some() && size(case) > MAX_TRACED) {
        return Ok(Screened { verdict: Some(judge.judge(case)?), ..Screened::default() });
    }
    let c = judge.programs.trace(Side::C, case, Tracing { fuel, misses: false })?;
    let mut features = Vec::new();
    let verdict = if c.outcome.exit.stopped() {
        Some(Verdict::Unusable)
    } else if judge.programs.reached_cut(&c.outcome) {
        let blocks = c.marks.iter().filter(|mark| mark.is_block);
        features.extend(blocks.map(|&mark| Feature::of_waiting(mark)));
        Some(Verdict::Waits)
    } else if c.outcome.exit.crashed() {
        None
    } else {
        let rust = judge.programs.trace(Side::Rust, case, Tracing::default())?;
        features.reserve(c.marks.len() + rust.marks.len() + 1);
        features.extend(c.marks.iter().map(|&mark| Feature::of(Side::C, mark)));
        features.extend(rust.marks.iter().map(|&mark| Feature::of(Side::Rust, mark)));
        features.push(Feature::of_ending(&c.outcome, dictionary));
        judge.same(case, &c.outcome, &rust.outcome).then_some(Verdict::Agrees)
    };
    let succeeded = c.outcome.exit.success();
    Ok(Screened {
        verdict,
        features,
        seen: Some(c.outcome),
        work: c.work,
        succeeded,
        is_vetted: false,
    })
}
