//! The report's charts, each from the journal, the recording or the trees.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::coverage::Coverage;
use ferry_model::event::{Entry, Event};
use ferry_model::gate::{Gate, Verdict};
use ferry_model::state::{Level, State};
use ferry_model::task::Spend;
use ferry_model::text::duration;
use ferry_model::{Files, LevelId, Result};
use ferry_oracle::Recording;
use ferry_syntax::rust::metrics;

use super::chart::Chart;
use super::coverage;
use crate::cases::index::Index;
use crate::project::Project;
use crate::refine;
use crate::status::Status;

/// How many inputs the chart of speed shows.
const MAX_TIMINGS: usize = 8;

pub(super) fn size(project: &Project, state: &State) -> Result<Option<Chart>> {
    let mut rows = Vec::new();
    for level in state.heads() {
        let c = state.c_lines(level);
        let rust = level.work.as_ref().map(|work| project.repo.read(&work.tree)).transpose()?;
        rows.push((level.id, [c as f64, rust.as_ref().map_or(0, rust_lines) as f64]));
    }
    let chart = Chart::new("Size", &["C", "Rust"], rows, whole);
    Ok(chart.map(|chart| chart.note("Non-blank lines of the whole program at each level.")))
}

fn rust_lines(files: &Files) -> usize {
    let sources = files.iter().filter(|(path, _)| path.ends_with(".rs"));
    let lines = sources.flat_map(|(_, bytes)| bytes.split(|byte| *byte == b'\n'));
    lines.filter(|line| !line.trim_ascii().is_empty()).count()
}

/// `None` also while there is no recording to read, as it can be in the making.
pub(super) fn coverage(project: &Project) -> Option<Chart> {
    let recording = Recording::load(&project.paths.recording()).ok()??;
    let mut summary = recording.summary.clone();
    summary.coverage = Coverage::default();
    let mut rows = Vec::new();
    for (level, cases) in Index::load(project)?.levels {
        for recorded in cases.iter().filter_map(|name| recording.case(name)) {
            summary.coverage.merge(&recording.coverage(recorded).ok()?);
        }
        rows.push((level, [summary.percent()]));
    }
    let chart = Chart::new("The C's coverage", &["C"], rows, percent)?;
    Some(
        chart.note("The share of the whole C's executable lines that the cases up to a level run."),
    )
}

pub(super) fn rust_coverage(project: &Project, state: &State) -> Option<Chart> {
    let rows = state.levels.iter().filter_map(|it| Some((it.id, [coverage::known(project, it)?])));
    let chart = Chart::new("The Rust's coverage", &["Rust"], rows, percent)?;
    Some(chart.note("The share of a level's own executable lines that its cases run."))
}

pub(super) fn cases(state: &State) -> Option<Chart> {
    let row = |level: &Level| {
        let unseen = last_verdict(level).and_then(|verdict| verdict.unseen).unwrap_or_default();
        let given = last_verdict(level).map_or(0, |verdict| verdict.passed);
        (level.id, [given as f64, unseen.agreed as f64])
    };
    let chart = Chart::new("Cases passed", &["known", "unseen"], state.heads().map(row), whole)?;
    Some(
        chart.note(
            "At the last verdict. Unseen cases were generated for it, and no agent saw them.",
        ),
    )
}

pub(super) fn divergences(state: &State, entries: &[Entry]) -> Option<Chart> {
    let mut first_met = BTreeMap::new();
    for (level, verdict) in verdicts(entries) {
        let diverging = verdict.findings.iter().filter(|finding| finding.rule == "divergence");
        for case in diverging.filter_map(|finding| finding.case.as_ref()) {
            first_met.entry(case).or_insert(level);
        }
    }
    let row = |level: &Level| {
        (level.id, [first_met.values().filter(|id| **id == level.id).count() as f64])
    };
    let chart = Chart::new("Divergences", &["found"], state.heads().map(row), whole)?;
    Some(chart.note("Generated cases on which the gates caught the Rust differing from the C."))
}

pub(super) fn speed_by_level(state: &State) -> Option<Chart> {
    let rows = state.levels.iter().filter_map(|level| {
        let speed = last_verdict(level)?.speed.as_ref()?;
        Some((level.id, [speed.time, speed.memory]))
    });
    let times = |ratio| format!("{ratio:.2}×");
    let chart = Chart::new("Against the C", &["time", "memory"], rows, times)?;
    Some(
        chart.note(
            "The Rust's use as a multiple of the C's, where an input ran long enough to tell.",
        ),
    )
}

pub(super) fn speed_by_input(state: &State) -> Option<Chart> {
    let (level, speed) = state
        .levels
        .iter()
        .rev()
        .find_map(|it| Some((it.id, last_verdict(it)?.speed.as_ref()?)))?;
    let rows = speed.inputs.iter().take(MAX_TIMINGS).map(|it| (&it.case, [it.c, it.rust]));
    let chart = Chart::new("Time by input", &["C", "Rust"], rows, |time| format!("{time:.3}s"))?;
    Some(chart.note(format!("The best times at {level}, the worst ratio first.")))
}

/// A chart for each kind of cost that the agents have reported.
pub(super) fn spend(status: &Status) -> Vec<Chart> {
    let chart = |title, figure: fn(&Spend) -> f64, word: fn(f64) -> String| {
        let rows = status.spend_by_role.iter().map(|(role, spend)| (role, [figure(spend)]));
        Chart::new(title, &["spent"], rows, word)
    };
    let charts = [
        chart("Agents' cost", |spend| spend.usd, |usd| format!("${usd:.2}")),
        chart("Agents' tokens", |spend| spend.tokens as f64, whole),
        chart("Agents' time", |spend| spend.seconds, duration),
    ];
    charts.into_iter().flatten().map(|chart| chart.note("By role.")).collect()
}

pub(super) fn own_time(entries: &[Entry]) -> Option<Chart> {
    let (mut recording, mut reducing) = (0.0, 0.0);
    for entry in entries {
        match &entry.event {
            Event::Recorded { record } => recording += record.seconds,
            Event::Reduced { reduction, .. } => reducing += reduction.seconds,
            _ => {}
        }
    }
    let mut gates = BTreeMap::<Gate, f64>::new();
    for (gate, seconds) in verdicts(entries).flat_map(|(_, verdict)| &verdict.seconds) {
        *gates.entry(*gate).or_default() += seconds;
    }
    let total = recording + reducing + gates.values().sum::<f64>();
    let before = [("record".to_owned(), [recording]), ("reduce".to_owned(), [reducing])];
    let gates = gates.into_iter().map(|(gate, seconds)| (format!("{gate} gate"), [seconds]));
    let chart =
        Chart::new("Ferry's own time", &["time"], before.into_iter().chain(gates), duration)?;
    Some(chart.note(format!("By stage, over all runs: {} in all.", duration(total))))
}

pub(super) fn refinement(project: &Project, state: &State) -> Result<Option<Chart>> {
    let Some(work) = state.refinement.as_ref().and_then(|level| level.work.as_ref()) else {
        return Ok(None);
    };
    let counts = |tree| project.repo.read(tree).map(|files| metrics(&files).total.named());
    let pairs = counts(&work.base)?.into_iter().zip(counts(&work.tree)?);
    let rows = pairs.map(|((name, before), (_, after))| (name, [before, after].map(f64::from)));
    let searched: BTreeSet<_> = refine::searches(project)
        .into_iter()
        .map(|search| (search.file, search.function))
        .collect();
    let note = format!(
        "Models were asked about {}.",
        ferry_model::text::count(searched.len(), "function")
    );
    Ok(Chart::new("Unsafe constructs", &["before", "after"], rows, whole).map(|it| it.note(note)))
}

pub(super) fn last_verdict(level: &Level) -> Option<&Verdict> {
    level.work.as_ref()?.verdict.as_ref()
}

fn verdicts(entries: &[Entry]) -> impl Iterator<Item = (LevelId, &Verdict)> {
    entries.iter().filter_map(|entry| match &entry.event {
        Event::Judged { level, verdict } => Some((*level, verdict)),
        _ => None,
    })
}

fn percent(figure: f64) -> String {
    format!("{figure:.0}%")
}

/// `1,234,567`.
fn whole(figure: f64) -> String {
    let mut digits = format!("{figure:.0}");
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thousands_are_set_apart() {
        assert_eq!([0.0, 999.0, 1e3, 1_234_567.0].map(whole), ["0", "999", "1,000", "1,234,567"]);
    }
}
