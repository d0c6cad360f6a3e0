//! Telling the changes of one pull apart. An input on which the old C and the new differ may run a
//! change and owe its difference to another, so each is taken back alone and compared again.

use ferry_model::upstream::{Changed, Difference, Fate};
use ferry_model::{Files, Result};
use ferry_oracle::tree::Overlay;
use ferry_syntax::c;

use super::behind::difference;
use crate::gates::contrast::{Sighting, Versions, lines_of_witnesses};

/// How many changes are taken back alone, each of which costs a build of the C.
const MAX_BUILDS: usize = 100;
/// How many of those get a search of their own.
const MAX_SEARCHES: usize = 8;

/// The changes that witnesses run, but that are not known to make a difference by themselves.
/// Inputs that are found on the way join `sightings`.
pub(super) fn masked_changes(
    all: &Versions<'_>,
    (old, new): (&Files, &Files),
    sightings: &mut Vec<Sighting>,
) -> Result<Vec<Difference>> {
    // A change of the makefile can mask one of the C too.
    let is_c = |path: &String| old.contains_key(path) || new.contains_key(path);
    if all.changes.len() < 2 && all.old.keys().all(is_c) {
        return Ok(Vec::new());
    }
    // What is added has no earlier form to go back to, and shows through the code that uses it.
    let shown = lines_of_witnesses(sightings);
    let is_in_doubt = |it: &&Changed| it.difference.change == Fate::Changed && it.is_run_by(&shown);
    let in_doubt: Vec<&Changed> = all.changes.iter().copied().filter(is_in_doubt).collect();
    let (tried, untried) = in_doubt.split_at(in_doubt.len().min(MAX_BUILDS));

    all.oracle.observer.step("taking each change back alone");
    let changes = c::changes(old, new);
    let without = |changed: &Changed| -> Overlay {
        let own = changes.iter().filter(|it| difference(it) == changed.difference);
        let files = c::taken_back(old, new, own).into_iter();
        let edited = files.filter(|(path, text)| new.get(path) != Some(text));
        edited.map(|(path, text)| (path, Some(text))).collect()
    };
    let alone = |changed, known| Versions {
        oracle: all.oracle,
        requirements: all.requirements,
        old: without(changed),
        changes: vec![changed],
        known,
    };
    let answers = ferry_pool::try_map(tried, |it| alone(it, Vec::new()).differ_on(sightings))?;

    let mut masked = untried.to_vec();
    let mut searches = 0;
    for (&changed, answer) in tried.iter().zip(answers) {
        let mut is_shown = answer == Some(true);
        if answer == Some(false) && searches < MAX_SEARCHES {
            searches += 1;
            let witnessed = sightings.iter().map(|it| &it.case);
            let known = witnessed.chain(&all.known).cloned().collect();
            let found = alone(changed, known).compare()?.unwrap_or_default();
            is_shown = changed.is_run_by(&lines_of_witnesses(&found));
            add_new(sightings, found);
        }
        if !is_shown {
            masked.push(changed);
        }
    }
    Ok(masked.into_iter().map(|changed| changed.difference.clone()).collect())
}

fn add_new(sightings: &mut Vec<Sighting>, found: Vec<Sighting>) {
    for sighting in found {
        if !sighting.is_among(sightings) {
            sightings.push(sighting);
        }
    }
}
