//! Which level of a stride each hunk of its proposal belongs to.

use std::collections::{BTreeMap, HashMap};

use ferry_model::LevelId;
use ferry_model::hunk::Hunk;
use ferry_model::state::State;

use super::Assessment;
use super::runs::{Runs, cases_on_lines};
use crate::cases::index::Index;

/// What is known of where a hunk belongs. Places count the levels of the stride from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Clue {
    /// Its cases, or else its C, put it at this place.
    At(usize),
    /// It has code, but no case runs it and no C was found for it.
    NeverRun,
    /// It has nothing that a case could run, as with a type or an import.
    NoCode,
}

/// Gives each of `hunks` its level in the stride that ends at `head`.
pub(super) fn by_level(
    assessment: &mut Assessment,
    hunks: &[Hunk],
    runs: &Runs,
    (state, index): (&State, &Index),
    head: LevelId,
) {
    let stride = state.stride(head);
    let [first, .., _] = stride else { return };
    let last = stride.len() - 1;
    // What belongs to a level under the stride counts as its first level's.
    let start = state.position(first.id).unwrap_or_default();
    let place_of = |level: LevelId| Some(state.position(level)?.saturating_sub(start).min(last));

    let mut levels: HashMap<&String, LevelId> = HashMap::new();
    levels.extend(state.kept.iter().filter_map(|(name, kept)| Some((name, kept.level?))));
    for (level, cases) in &index.levels {
        levels.extend(cases.iter().map(|name| (name, *level)));
    }
    let place_of_case = |name| levels.get(name).and_then(|level| place_of(*level)).unwrap_or(last);
    let case_places: Vec<usize> = runs.names.iter().map(place_of_case).collect();

    let clue = |hunk: &Hunk| {
        let evidence = assessment.hunks[&hunk.id].evidence.as_ref();
        let Some(evidence) = evidence.filter(|evidence| evidence.has_code) else {
            return Clue::NoCode;
        };
        let own = hunk.new.start as u32 + 1..=hunk.new.end as u32;
        let lines = cases_on_lines(runs.regions_on(&hunk.path, own.clone()));
        let cases = lines.range(own).flat_map(|(_, cases)| cases.ones());
        let by_cases = cases.map(|case| case_places[case]).min();
        let originals = index.files.values().flat_map(|file| {
            evidence.c_functions.iter().filter_map(|name| file.functions.get(name))
        });
        let by_c = originals.filter_map(|level| place_of(*level)).min();
        by_cases.or(by_c).map_or(Clue::NeverRun, Clue::At)
    };
    let clues: Vec<_> = hunks.iter().map(|hunk| (hunk.path.as_str(), clue(hunk))).collect();
    for (hunk, place) in hunks.iter().zip(places(&clues, last)) {
        if let Some(assessed) = assessment.hunks.get_mut(&hunk.id) {
            assessed.level = Some(stride[place].id);
        }
    }
}

/// The place of each hunk, given its file and its clue. A hunk with no code goes with the first
/// code of its file, which is likely to need it. Code that nothing explains comes `last`.
fn places(clues: &[(&str, Clue)], last: usize) -> Vec<usize> {
    let own_place = |clue: &Clue| match clue {
        Clue::At(place) => Some(*place),
        Clue::NeverRun => Some(last),
        Clue::NoCode => None,
    };
    let mut first_in_file = BTreeMap::new();
    for (file, clue) in clues {
        if let Some(place) = own_place(clue) {
            let first = first_in_file.entry(*file).or_insert(place);
            *first = place.min(*first);
        }
    }
    let place = |(file, clue): &(&str, Clue)| own_place(clue).or(first_in_file.get(file).copied());
    clues.iter().map(|it| place(it).unwrap_or(0)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hunk_that_no_case_runs_goes_with_its_file_or_comes_last() {
        let clues = [
            ("Cargo.toml", Clue::NoCode),
            ("a.rs", Clue::NoCode),
            ("a.rs", Clue::At(2)),
            ("a.rs", Clue::At(1)),
            ("a.rs", Clue::NeverRun),
            ("b.rs", Clue::NoCode),
            ("b.rs", Clue::NeverRun),
        ];
        assert_eq!(places(&clues, 3), [0, 1, 2, 1, 3, 3, 3]);
    }
}
