//! `ferry report`.

use std::path::PathBuf;

use clap::Args;
use ferry_engine::Session;
use ferry_model::Result;
use serde_json::json;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Report {
    /// Where to write it. By default .ferry/report.html.
    file: Option<PathBuf>,
    /// First measure how much of each level's Rust its cases run. That builds every level again.
    #[arg(long)]
    coverage: bool,
}

impl Report {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        if self.coverage {
            Session::open(&context.project()?, &context.console)?.measure_coverage()?;
        }
        let wanted = self.file.map(|file| context.dir.join(file));
        let project = context.project_as_it_is()?;
        let file = project.write_report(wanted.as_deref())?;
        let result = json!({ "file": file, "review": project.review_record()? });
        context.console.report(&result, format_args!("wrote {}", file.display()));
        Ok(Exit::Success)
    }
}
