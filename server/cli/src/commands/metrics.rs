//! `ferry metrics`.

use std::cmp::Reverse;
use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use ferry_model::Result;

use crate::{Context, Exit};

/// How many functions are listed without `--all`.
const SHOWN: usize = 10;

#[derive(Debug, Args)]
pub(crate) struct Metrics {
    /// The crate's folder.
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// List every function with unsafe code, and not only the ten with most.
    #[arg(long)]
    all: bool,
}

impl Metrics {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let metrics = ferry_engine::refine::metrics(&context.dir.join(&self.folder))?;
        let mut text = String::new();
        for (name, count) in metrics.total.named() {
            let _ = writeln!(text, "{name:<26}{count:>7}");
        }
        let mut worst: Vec<_> =
            metrics.functions.iter().filter(|it| it.counts.unsafe_lines > 0).collect();
        worst.sort_by_key(|it| Reverse((it.counts.raw_pointer_derefs, it.counts.unsafe_lines)));
        let shown = if self.all { worst.len() } else { SHOWN };
        if !worst.is_empty() {
            text.push_str("\n  decls derefs  lines  calls  casts  function\n");
        }
        for function in worst.iter().take(shown) {
            text.extend(
                function.counts.named()[..5].iter().map(|(_, count)| format!("{count:>7}")),
            );
            let _ = writeln!(text, "  {} ({}:{})", function.name, function.file, function.line);
        }
        if worst.len() > shown {
            let _ = writeln!(text, "and {} more (`--all`)", worst.len() - shown);
        }
        context.console.report(&metrics, text);
        Ok(Exit::Success)
    }
}
