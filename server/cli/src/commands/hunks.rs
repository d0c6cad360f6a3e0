//! What `ferry diff rust FLn` prints with `--hunks` and with `--by-risk`.

use std::collections::BTreeSet;
use std::fmt;

use ferry_engine::evidence::{Assessed, Assessment, Departure, Located, Port};
use ferry_engine::review::{Review, Reviewed};
use ferry_model::Digest;
use ferry_model::state::Level;
use ferry_model::text::{count, list, printable};
use serde::Serialize;

/// A proposal's hunks, with what is known of each.
#[derive(Serialize)]
pub(super) struct Listing<'a> {
    proposal: &'a Digest,
    /// In order of path and line, which is how `--hunk` numbers them.
    hunks: Vec<Listed<'a>>,
    order: Vec<&'a String>,
    #[serde(skip)]
    stride: &'a [Level],
    departures: &'a [Departure],
    counterparts: Option<&'a [Port]>,
    unported: Option<&'a [Located]>,
    uncounted: Option<&'a [String]>,
}

#[derive(Serialize)]
struct Listed<'a> {
    #[serde(skip)]
    number: usize,
    #[serde(flatten)]
    reviewed: &'a Reviewed,
    #[serde(flatten)]
    assessed: Assessed,
}

impl<'a> Listing<'a> {
    /// Lists the hunks of a proposal for the levels of `stride`, or `only` those with these ids.
    pub(super) fn new(
        review: &'a Review,
        assessment: &'a Assessment,
        stride: &'a [Level],
        only: Option<&BTreeSet<String>>,
    ) -> Self {
        let is_listed = |id: &String| only.is_none_or(|only| only.contains(id));
        let listed = |(number, reviewed): (usize, &'a Reviewed)| {
            let assessed = assessment.hunks.get(&reviewed.hunk.id).cloned().unwrap_or_default();
            Listed { number, reviewed, assessed }
        };
        let measured = assessment.measured.as_ref();
        Self {
            proposal: &review.proposal,
            hunks: (1..)
                .zip(&review.hunks)
                .filter(|(_, it)| is_listed(&it.hunk.id))
                .map(listed)
                .collect(),
            order: assessment.order.iter().filter(|id| is_listed(id)).collect(),
            stride,
            departures: &assessment.departures,
            counterparts: measured.map(|it| it.ports.as_slice()),
            unported: measured.map(|it| it.unported.as_slice()),
            uncounted: measured.map(|it| it.uncounted.as_slice()),
        }
    }
}

impl fmt::Display for Listing<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "proposal {}", self.proposal)?;
        let group = |it: &Assessed| self.stride.iter().position(|level| Some(level.id) == it.level);
        let mut hunks: Vec<_> = self.hunks.iter().collect();
        hunks.sort_by_key(|listed| (group(&listed.assessed), listed.assessed.rank));
        let mut last_group = None;
        for Listed { number, reviewed, assessed } in hunks {
            if let Some(place) = group(assessed)
                && last_group.replace(place) != Some(place)
            {
                let level = &self.stride[place];
                writeln!(f, "{} {}", level.id, printable(&level.name))?;
            }
            writeln!(f, "{}", describe(*number, reviewed))?;
            for line in [assessed.headline(), assessed.describe_risks()].into_iter().flatten() {
                writeln!(f, "       {}", printable(&line))?;
            }
        }
        if let Some(unported @ [_, ..]) = self.unported {
            writeln!(f, "C for which no Rust was found: {}", list(unported, 12))?;
        }
        if let Some(uncounted @ [_, ..]) = self.uncounted {
            let cases = count(uncounted.len(), "case");
            writeln!(
                f,
                "Not counted, since the Rust left no counts: {cases}: {}",
                list(uncounted, 4)
            )?;
        }
        Ok(())
    }
}

/// The hunks, or `only` those with these ids, in order of path and line and one to a line.
pub(super) fn in_order(review: &Review, only: Option<&BTreeSet<String>>) -> String {
    let numbered = (1..).zip(&review.hunks);
    let listed = numbered.filter(|(_, it)| only.is_none_or(|only| only.contains(&it.hunk.id)));
    let lines = listed.map(|(number, it)| describe(number, it) + "\n");
    format!("proposal {}\n{}", review.proposal, lines.collect::<String>())
}

fn describe(number: usize, Reviewed { hunk, kept, sent_back, .. }: &Reviewed) -> String {
    let state = match kept {
        None => "pending",
        Some(true) => "accepted",
        Some(false) if *sent_back => "rejected",
        Some(false) => "dropped",
    };
    let size = format!("-{} +{}", hunk.old.len(), hunk.new.len());
    format!("{number:>3}  {}  {state:8}  {size:10} {}:{}", hunk.id, hunk.path, hunk.new.start + 1)
}
