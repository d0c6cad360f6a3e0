//! `ferry refine`.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use ferry_engine::refine::{RefineOptions, Refinement, refine, start_project};
use ferry_model::config::ReviewMode;
use ferry_model::event::Ending;
use ferry_model::text::count;
use ferry_model::{LevelId, Result};

use super::one_of;
use super::run::stoppable;
use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Refine {
    /// Start from this crate, and not from c2rust's translation of the C.
    #[arg(long, value_name = "DIR")]
    rust: Option<PathBuf>,
    /// A model of the search; repeat it for several. With `none`, only the rules run.
    #[arg(long = "agent", value_name = "NAME|none")]
    agents: Vec<String>,
    /// Change only this function, given as NAME or FILE:NAME; repeat it for several.
    #[arg(long = "function", value_name = "NAME")]
    functions: Vec<String>,
    /// With `none`, the result goes straight into rust/.
    #[arg(long, value_parser = one_of::<ReviewMode>(&["each", "later", "none"]))]
    review: Option<ReviewMode>,
    /// Show each function's search tree, with its rewards.
    #[arg(long)]
    trees: bool,
}

impl Refine {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let Self { rust, agents, functions, review, trees } = self;
        let rust = rust.map(|folder| context.dir.join(folder));
        if let Some(rust) = &rust {
            start_project(&context.dir, rust)?;
        }
        let project = context.project()?;
        let options = RefineOptions { rust, agents, functions, review };
        let refinement =
            stoppable(context, &project, || refine(&project, &options, &context.console))?;
        let is_asked = project.state()?.open_escalations().any(|it| it.level == LevelId::REFINE);
        let next = match refinement.ending {
            Ending::Waiting if is_asked => {
                "it waits for an answer: see `ferry status`, then run it again"
            }
            Ending::Waiting => {
                "read it with `ferry diff rust refine`; `ferry accept refine` puts it in rust/"
            }
            Ending::Halted => "stopped; the same command goes on from here",
            _ => "the result is in rust/",
        };
        context
            .console
            .report(&refinement, format_args!("{}\n{next}", summary(&refinement, trees)));
        Ok(if refinement.ending == Ending::Waiting { Exit::Waiting } else { Exit::Success })
    }
}

fn summary(refinement: &Refinement, trees: bool) -> String {
    let Refinement { before, after, rules, searches, .. } = refinement;
    let mut text = format!("{:<26}{:>7}{:>7}\n", "", "before", "after");
    for ((name, before), (_, after)) in before.named().into_iter().zip(after.named()) {
        let change = 100.0 * (f64::from(after) / f64::from(before) - 1.0);
        let change =
            if before == 0 || before == after { String::new() } else { format!("{change:>+8.1}%") };
        let _ = writeln!(text, "{name:<26}{before:>7}{after:>7}{change}");
    }
    if !rules.is_empty() {
        let rules: Vec<String> =
            rules.iter().map(|(rule, items)| format!("{rule} {items}")).collect();
        let _ = writeln!(text, "\nitems changed by rule: {}", rules.join(", "));
    }
    if !searches.is_empty() {
        let improved = searches.iter().filter(|search| search.tree.best().is_some()).count();
        let queries: u32 = searches.iter().map(|search| search.tree.queries).sum();
        let (searched, asked) =
            (count(searches.len(), "function"), count(queries as usize, "question"));
        let _ = writeln!(text, "the search improved {improved} of {searched} with {asked}");
    }
    for search in searches.iter().filter(|_| trees) {
        let _ = write!(text, "\n{} ({})\n{}", search.function, search.file, search.tree);
    }
    text
}
