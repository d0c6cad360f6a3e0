//! Dividing a change of the C into updates.
//!
//! Types, variables and macros come first, and then the functions, starting with those that most
//! cases run. An update is held to the cases that run no function of a later one, so its C need not
//! be built.

use std::cmp::Reverse;
use std::collections::HashMap;

use ferry_ladder::Survey;
use ferry_model::coverage::Coverage;
use ferry_model::event::Rung;
use ferry_model::plan::MAX_NAME;
use ferry_model::state::State;
use ferry_model::text::{clip, line_at, list};
use ferry_model::upstream::{Changed, Update};
use ferry_model::{Files, Result};
use ferry_syntax::c::{self, Change};

use super::behind::difference;
use crate::levels::closed::cases_entering;
use crate::session::Session;

/// How many lines an update changes at most, unless a single function has more.
const MAX_LINES: usize = 300;

/// A change, and what the recording says of it.
struct Measured {
    change: Change,
    changed: Changed,
    /// The cases that run it, by index. `None` if it has to be in the first update.
    cases: Option<Vec<usize>>,
}

/// The updates that lead from the `old` C to the `new`, lowest first, each with its C.
pub(super) fn into_updates(
    session: &Session<'_>,
    state: &State,
    survey: &Survey,
    (old, new): (&Files, &Files),
) -> Result<Vec<(Update, Files)>> {
    let mut all = measure(c::changes(old, new), new, survey, &session.oracle().executable_lines());
    if all.is_empty() {
        return Ok(Vec::new());
    }
    all.sort_by_key(|it| it.cases.as_ref().map(|cases| Reverse(cases.len())));
    let mut ends = ends(&all);
    // An update that has Rust stays, even if nothing is left for it.
    let pending = state.pending_updates();
    let begun = pending.iter().rposition(|level| level.work.is_some()).map_or(0, |at| at + 1);
    ends.resize(ends.len().max(begun), all.len());

    let below = &state.levels[..state.levels.len() - pending.len()];
    let Some(mut id) = below.iter().map(|level| level.id).max() else { return Ok(Vec::new()) };
    let from = |start: usize| c::taken_back(old, new, all[start..].iter().map(|it| &it.change));
    let mut updates = Vec::new();
    let mut start = 0;
    for (place, &end) in ends.iter().enumerate() {
        id = id.next();
        let is_top = place + 1 == ends.len();
        let changes: Vec<Changed> = all[start..end].iter().map(|it| it.changed.clone()).collect();
        let cases = if is_top { survey.cases.len() } else { cases_without(survey, &all[end..]) };
        let rung = Rung { id, name: name(&changes), cases };
        let before = session.project.repo.write(&from(start))?;
        updates.push((Update { rung, before, changes }, from(end)));
        start = end;
    }
    Ok(updates)
}

fn measure(
    changes: Vec<Change>,
    c: &Files,
    survey: &Survey,
    executable: &Coverage,
) -> Vec<Measured> {
    let mentions = mentions(&changes, c, executable);
    let measured = |change: Change| {
        let difference = difference(&change);
        let mut lines = Coverage::default();
        if change.is_function {
            lines = own_lines(&change, c, executable).unwrap_or_default();
        } else {
            let naming = change.names.iter().filter_map(|name| mentions.get(name));
            naming.for_each(|more| lines.merge(more));
        }
        let cases = cases_entering(survey, &difference);
        let changed = Changed { difference, size: change.lines.len().max(1), lines };
        Measured { change, changed, cases }
    };
    changes.into_iter().map(measured).collect()
}

/// The changed lines of a function. One that has no code of its own stands for the next that has.
fn own_lines(change: &Change, c: &Files, executable: &Coverage) -> Option<Coverage> {
    let site = change.new.as_ref()?;
    let last = line_at(&c[&site.file], site.bytes.end);
    let own = executable.0.get(&site.file)?.range(site.line..=last);
    let nearest = |line: &u32| own.clone().find(|it| *it >= line).or(own.clone().next_back());
    let lines = change.lines.iter().filter_map(nearest).copied().collect();
    Some(Coverage([(site.file.clone(), lines)].into()))
}

/// For each name that a changed type, variable or macro has, the executable lines that use it.
fn mentions(changes: &[Change], c: &Files, executable: &Coverage) -> HashMap<String, Coverage> {
    let declared = changes.iter().filter(|it| !it.is_function && it.new.is_some());
    let names = declared.flat_map(|change| &change.names);
    let mut found: HashMap<_, _> = names.map(|name| (name.clone(), Coverage::default())).collect();
    for (path, numbers) in &executable.0 {
        let lines = c.get(path).into_iter().flat_map(|text| text.split(|byte| *byte == b'\n'));
        for (line, number) in lines.zip(1..).filter(|(_, number)| numbers.contains(number)) {
            for word in ferry_ladder::words(line) {
                if let Some(uses) = found.get_mut(word) {
                    uses.0.entry(path.clone()).or_default().insert(number);
                }
            }
        }
    }
    found
}

/// Where each update ends among the sorted changes.
fn ends(all: &[Measured]) -> Vec<usize> {
    let mut ends = Vec::new();
    let mut lines = 0;
    for (at, Measured { changed, cases, .. }) in all.iter().enumerate() {
        if lines > 0 && lines + changed.size > MAX_LINES && cases.is_some() {
            ends.push(at);
            lines = 0;
        }
        lines += changed.size;
    }
    ends.push(all.len());
    ends
}

/// How many cases run none of the `later` changes. One with no lines of its own waits for the top.
fn cases_without(survey: &Survey, later: &[Measured]) -> usize {
    let mut is_held: Vec<bool> = survey.cases.iter().map(|it| it.packed.lines() > 0).collect();
    for case in later.iter().flat_map(|it| it.cases.iter().flatten()) {
        is_held[*case] = false;
    }
    is_held.into_iter().filter(|is_held| *is_held).count()
}

/// `update: ` and as many of the largest changes as fit.
fn name(changes: &[Changed]) -> String {
    let mut largest: Vec<&Changed> = changes.iter().collect();
    largest.sort_by_key(|it| (!it.difference.is_function, Reverse(it.size)));
    let with =
        |shown| format!("update: {}", list(largest.iter().map(|it| &it.difference.name), shown));
    match changes {
        [] => "update".to_owned(),
        _ => {
            let fitting = (2..=4).rev().map(with).find(|name| name.chars().count() <= MAX_NAME);
            fitting.unwrap_or_else(|| clip(&with(1), MAX_NAME))
        }
    }
}
