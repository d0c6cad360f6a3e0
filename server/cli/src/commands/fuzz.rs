//! `ferry fuzz`.

use std::time::Duration;

use clap::Args;
use ferry_engine::Session;
use ferry_engine::fuzz::FuzzOptions;
use ferry_model::Result;

use super::check::Subject;
use crate::{Context, Exit};

const YEAR: u64 = 365 * 24 * 3600;

#[derive(Debug, Args)]
pub(crate) struct Fuzz {
    #[command(flatten)]
    subject: Subject,
    /// How long to search, once everything is built.
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=YEAR))]
    seconds: u64,
    /// The same seed and corpus give the same inputs. By default, `fuzz.seed`.
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Stop at the first divergence.
    #[arg(long)]
    first: bool,
    /// Use no crate: only grow the corpus, and look for bugs in the C.
    #[arg(long, conflicts_with_all = ["rust", "level", "first"])]
    c_only: bool,
}

impl Fuzz {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let candidate = Some(self.subject.candidate(context, &project)?).filter(|_| !self.c_only);
        let session = Session::open(&project, &context.console)?;
        let (time, seed) =
            (Duration::from_secs(self.seconds), self.seed.unwrap_or(session.config.fuzz.seed));
        let fuzzed =
            session.fuzz(candidate.as_ref(), FuzzOptions { time, seed, first: self.first })?;
        context.console.report(&fuzzed, &fuzzed);
        Ok(Exit::verdict(fuzzed.ok()))
    }
}
