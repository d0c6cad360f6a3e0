//! The report: one HTML page that needs no other file, no network and no script.

mod chart;
pub(crate) mod coverage;
mod figures;

use std::path::{Path, PathBuf};

use ferry_model::state::State;
use ferry_model::text::{count, printable};
use ferry_model::{Context, Result};
use ferry_store::folder;
use minijinja::Environment;
use minijinja::value::Serde;
use serde_json::{Value, json};

use crate::project::Project;
use crate::review;
use crate::status::{self, Status, headline};

/// Writes the report to `file`, by default `.ferry/report.html`, and says where it is.
pub(crate) fn write(project: &Project, file: Option<&Path>) -> Result<PathBuf> {
    let file = file.map_or_else(|| project.paths.report(), Path::to_owned);
    folder::write(&file, html(project)?.as_bytes())?;
    Ok(file)
}

pub(crate) fn html(project: &Project) -> Result<String> {
    let state = project.state()?;
    let entries = project.journal.entries(0)?;
    let status = status::of(project, &state)?;
    let folder_name = || project.paths.root.file_name().unwrap_or_default().display().to_string();
    let page = json!({
        "program": project.config().map_or_else(|_| folder_name(), |config| config.program.title().to_owned()),
        "version": env!("CARGO_PKG_VERSION"),
        "headline": headline(&status),
        "tiles": tiles(&state, &status),
        "levels": status.levels.iter().chain(&status.refinement).collect::<Vec<_>>(),
        "size": figures::size(project, &state)?,
        "coverage": figures::coverage(project),
        "rust_coverage": figures::rust_coverage(project, &state),
        "cases": figures::cases(&state),
        "divergences": figures::divergences(&state, &entries),
        "speed_by_level": figures::speed_by_level(&state),
        "speed_by_input": figures::speed_by_input(&state),
        "spend": figures::spend(&status),
        "own_time": figures::own_time(&entries),
        "refinement": figures::refinement(project, &state)?,
        "review": review::record::of(project)?,
        "questions": state.questions,
        "waivers": status.waivers,
        "omissions": status.omissions,
    });
    // The name's ending turns on the escaping of every value.
    Environment::new()
        .render_named_str("page.html", include_str!("page.html"), Serde(&page))
        .map(|html| printable(&html))
        .cannot("render the report")
}

/// The figures that head the page.
fn tiles(state: &State, status: &Status) -> Vec<Value> {
    let tile = |figure: String, label: &str| json!({ "figure": figure, "label": label });
    let accepted = status.levels.iter().filter(|it| it.state == ferry_model::LevelState::Accepted);
    let levels = format!("{} of {}", accepted.count(), status.levels.len());
    let verdict = state.levels.iter().rev().find_map(figures::last_verdict);
    let tiles = [
        Some(tile(levels, "levels accepted")),
        status.record.as_ref().map(|record| {
            let label = format!("of the C is run by {}", count(record.cases, "case"));
            tile(format!("{:.1}%", record.coverage), &label)
        }),
        crate::omissions::last_pass(state).and_then(|it| it.unseen).map(|unseen| {
            tile(format!("{} of {}", unseen.agreed, unseen.compared), "unseen cases match the C")
        }),
        verdict
            .and_then(|it| it.speed.as_ref())
            .map(|speed| tile(format!("{:.2}×", speed.time), "the C's time")),
        Some(tile(state.waived_cases().len().to_string(), "cases waived")),
    ];
    tiles.into_iter().flatten().collect()
}
