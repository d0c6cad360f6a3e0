//! Ordering a proposal's hunks by how likely each line is to hide a difference from the C.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use bstr::ByteSlice;
use ferry_model::Files;
use ferry_model::hunk::Hunk;
use ferry_model::text::{clip, count, list};
use ferry_syntax::rust::{self, Sign, Survey};
use fixedbitset::FixedBitSet;
use serde::{Deserialize, Serialize};

use super::differences::{self, lacking};
use super::fold::{fold, item_in};
use super::functions::{Function, Side};
use super::runs::{Runs, Way, cases_on_lines};
use super::{Assessed, Assessment, Departure, Evidence};

/// How many names a risk lists.
const NAMED: usize = 4;

/// A reason to read a hunk.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Risk {
    /// What sort it is.
    pub kind: RiskKind,
    /// It in a few words, such as `2 casts`.
    pub text: String,
}

/// The sorts of risk, the weightiest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RiskKind {
    /// Unsafe code.
    Unsafe,
    /// Lines that no case runs.
    NotRun,
    /// A comment that owns up to a difference from the C.
    Departure,
    /// A function for which no C was found.
    NoCounterpart,
    /// Its C calls a function for which no Rust was found.
    Unported,
    /// A number or a word of a message that only one of the two languages has.
    Constant,
    /// A comparison with a constant that its C makes one earlier or later.
    Bound,
    /// A branch that no case takes, on a line that some case runs.
    NotTaken,
    /// Its C has lines that no case runs, so nothing shows whether they were ported.
    UntestedC,
    /// A library function that is nearly but not quite one of C's, such as `trim`.
    Lookalike,
    /// An `as`.
    Cast,
    /// An index or a slice.
    Index,
    /// An `unwrap`, an `expect` or a macro that panics.
    Unwrap,
}

/// Assesses the `hunks` from `base` to `result`, whose Rust is `rust`.
pub(super) fn assess(
    base: &Files,
    result: &Files,
    hunks: &[Hunk],
    rust: &Side,
    runs: Option<&Runs>,
) -> Assessment {
    let mut assessment = Assessment::default();
    let mut old_surveys = BTreeMap::new();
    let mut weighed = Vec::new();
    for hunk in hunks {
        let survey = rust.surveys.get(&hunk.path);
        let old = base.get(&hunk.path).filter(|_| survey.is_some()).map(|bytes| {
            &*old_surveys.entry(&hunk.path).or_insert_with(|| rust::survey(&bytes.to_str_lossy()))
        });
        let folded = fold(hunk, result, old, survey);
        let mut scales = Scales { hunk, risks: Vec::new(), weight: 0.0 };
        let evidence = runs.filter(|_| hunk.path.ends_with(".rs")).map(|it| scales.weigh_runs(it));
        if let Some(survey) = survey {
            assessment.departures.extend(scales.weigh_signs(survey, runs));
        }

        let Scales { mut risks, weight, .. } = scales;
        risks.retain(|_| folded.is_none());
        risks.sort_by_key(|risk| risk.kind);
        // A short hunk is not quite as quick to read as its length says.
        let per_line = weight / (hunk.new.len().max(hunk.old.len()) + 2) as f64;
        let is_urgent = risks.first().is_some_and(|risk| risk.kind <= RiskKind::Departure);
        let is_unsafe = risks.first().is_some_and(|risk| risk.kind == RiskKind::Unsafe);
        let priority = (folded.is_none(), is_unsafe, is_urgent, (1000.0 * per_line) as u64);
        let item = survey.and_then(|it| item_in(hunk, &it.items)).map(|item| item.title.clone());
        weighed.push((
            priority,
            hunk,
            Assessed { rank: 0, item, folded, risks, evidence, level: None },
        ));
    }
    weighed.sort_by_key(|(priority, ..)| Reverse(*priority));
    for ((_, hunk, assessed), rank) in weighed.into_iter().zip(1..) {
        assessment.order.push(hunk.id.clone());
        assessment.hunks.insert(hunk.id.clone(), Assessed { rank, ..assessed });
    }
    assessment
}

/// Adds up the risks of one hunk.
struct Scales<'a> {
    hunk: &'a Hunk,
    risks: Vec<Risk>,
    weight: f64,
}

impl Scales<'_> {
    fn add(&mut self, kind: RiskKind, weight: f64, text: String) {
        self.weight += weight;
        self.risks.push(Risk { kind, text });
    }

    /// The hunk's lines in the new file, counted from 1.
    fn lines(&self) -> std::ops::RangeInclusive<u32> {
        self.hunk.new.start as u32 + 1..=self.hunk.new.end as u32
    }

    /// Weighs what the text shows, and returns the departures that it declares. A slip is the
    /// likelier to have gone unnoticed, the fewer cases run its line.
    fn weigh_signs(&mut self, survey: &Survey, runs: Option<&Runs>) -> Vec<Departure> {
        let hunk = self.hunk;
        let cases = runs.map(|runs| cases_on_lines(runs.regions_on(&hunk.path, self.lines())));
        let mut departures = Vec::new();
        let mut counts = BTreeMap::<_, usize>::new();
        let mut lookalikes = BTreeSet::new();
        for (line, sign) in survey.signs.iter().filter(|(line, _)| hunk.new.contains(line)) {
            let line = *line as u32 + 1;
            let (weight, counted) = match sign {
                Sign::Departure(text) => {
                    self.add(RiskKind::Departure, 5.0, format!("departs: {}", clip(text, 120)));
                    departures.push(Departure {
                        file: hunk.path.clone(),
                        line,
                        text: text.clone(),
                    });
                    continue;
                }
                Sign::Unsafe => (10.0, Some((RiskKind::Unsafe, "unsafe block"))),
                Sign::Cast => (3.0, Some((RiskKind::Cast, "cast"))),
                Sign::Index => (0.5, Some((RiskKind::Index, "subscript"))),
                Sign::Unwrap => (2.0, Some((RiskKind::Unwrap, "possible panic"))),
                Sign::Lookalike(name) => {
                    lookalikes.insert(name);
                    (4.0, None)
                }
                Sign::Choice => (1.0, None),
            };
            let on_line = cases.as_ref().and_then(|cases| cases.get(&line));
            let runners = on_line.map_or(1, |cases| cases.count_ones(..));
            self.weight += weight / (1.0 + runners as f64).powf(0.15);
            if let Some(counted) = counted {
                *counts.entry(counted).or_default() += 1;
            }
        }
        for ((kind, noun), number) in counts {
            self.add(kind, 0.0, count(number, noun));
        }
        if !lookalikes.is_empty() {
            self.add(
                RiskKind::Lookalike,
                0.0,
                format!("not quite C's: {}", list(lookalikes, NAMED)),
            );
        }
        // Code that goes may have been needed, and no sign shows that.
        self.weight += 0.5 * hunk.old.len() as f64;
        departures
    }

    fn weigh_runs(&mut self, runs: &Runs) -> Evidence {
        let hunk = self.hunk;
        let mut lines = cases_on_lines(runs.regions_on(&hunk.path, self.lines()));
        lines.retain(|line, _| self.lines().contains(line));
        let mut cases = FixedBitSet::new();
        lines.values().for_each(|on_line| cases.union_with(on_line));
        let not_run = lines.iter().filter(|(_, cases)| cases.is_clear()).map(|(line, _)| *line);
        let lines_not_run: Vec<u32> = not_run.collect();
        if !lines_not_run.is_empty() {
            let text = format!("{} that no case runs", count(lines_not_run.len(), "line"));
            self.add(RiskKind::NotRun, 3.0 * lines_not_run.len() as f64, text);
        }

        let regions = runs.regions_on(&hunk.path, self.lines());
        let not_taken = regions.filter(|it| it.cases.is_clear() && it.way != Way::Propagation);
        let not_taken = not_taken.map(|it| it.region.start.0);
        let not_taken: BTreeSet<u32> = not_taken.filter(|it| !lines_not_run.contains(it)).collect();
        if !not_taken.is_empty() && !cases.is_clear() {
            let text = format!("{} with a way that no case takes", count(not_taken.len(), "line"));
            self.add(RiskKind::NotTaken, 2.0 * not_taken.len() as f64, text);
        }

        let mut c_functions = Vec::new();
        let end = *self.lines().end().max(self.lines().start());
        for (index, function) in runs.rust.functions.iter().enumerate() {
            let is_touched =
                function.located.line <= end && *self.lines().start() <= function.last_line;
            if function.located.file == hunk.path && is_touched {
                self.weigh_function(runs, index);
                for name in runs.originals(index).map(|c| &runs.c.functions[c].located.name) {
                    if !c_functions.contains(name) {
                        c_functions.push(name.clone());
                    }
                }
            }
        }
        let has_code = !lines.is_empty();
        Evidence { cases: cases.count_ones(..), lines_not_run, c_functions, has_code }
    }

    /// Compares a function that the hunk touches with its C.
    fn weigh_function(&mut self, runs: &Runs, index: usize) {
        let function = &runs.rust.functions[index];
        let in_hunk = function.lines().filter(|line| self.lines().contains(line)).count() as f64;
        let share = in_hunk / function.lines().count() as f64;
        let originals: Vec<&Function> =
            runs.originals(index).map(|c| &runs.c.functions[c]).collect();
        if originals.is_empty() {
            let text = format!("no C was found for {}", function.located.name);
            self.add(RiskKind::NoCounterpart, 0.15 * in_hunk, text);
            return;
        }
        self.weigh_constants("the Rust", lacking(&[function], &originals, &runs.c), share);
        for text in differences::shifted_bounds(function, &originals) {
            self.add(RiskKind::Bound, 10.0 * share, text);
        }
        // What the C has besides is said of the function that ports it, and not of each helper.
        if runs.links.iter().any(|link| link.rust == index && !link.is_part) {
            self.weigh_c(runs, index, &originals, share);
        }
    }

    /// Looks for what the `originals` of a function have and the Rust does not.
    fn weigh_c(&mut self, runs: &Runs, index: usize, originals: &[&Function], share: f64) {
        // Much of the C that has no Rust frees memory, and most of that is called from all over.
        let callees = originals.iter().flat_map(|original| &original.callees).copied();
        let unported: BTreeSet<usize> = callees.filter(|callee| !runs.is_ported(*callee)).collect();
        let unported = unported.into_iter().map(|callee| &runs.c.functions[callee]);
        let unported: Vec<_> =
            unported.filter(|it| it.callers.len() <= 2 && !it.is_later).collect();
        if !unported.is_empty() {
            let names = list(unported.iter().map(|it| &it.located.name), NAMED);
            let text = format!("its C calls {names}, for which no Rust was found");
            self.add(RiskKind::Unported, 2.0 * share * unported.len() as f64, text);
        }

        let untested: usize = originals.iter().map(|original| original.lines_not_run).sum();
        if untested > 0 {
            let text = format!("its C has {} that no given case runs", count(untested, "line"));
            self.add(RiskKind::UntestedC, 3.0 * share * untested.min(3) as f64, text);
        }

        let is_same_c = |c| runs.originals(index).any(|own| own == c);
        let ports = runs.links.iter().filter(|link| is_same_c(link.c));
        let ports: Vec<&Function> = ports.map(|link| &runs.rust.functions[link.rust]).collect();
        self.weigh_constants("its C", lacking(originals, &ports, &runs.rust), share);
    }

    fn weigh_constants(&mut self, side: &str, constants: BTreeSet<String>, share: f64) {
        if !constants.is_empty() {
            let text = format!("only {side} has {}", list(constants, NAMED));
            self.add(RiskKind::Constant, 5.0 * share, text);
        }
    }
}
