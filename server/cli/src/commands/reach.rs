//! `ferry reach`.

use std::time::Duration;

use clap::Args;
use ferry_engine::Session;
use ferry_engine::reach::{DEFAULT_SECONDS, MAX_SECONDS};
use ferry_engine::view::{Place, Viewer};
use ferry_model::{LevelId, Result};

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Reach {
    /// A line of rust/ or of .ferry/view/FLn/rust. FILE can also start at the crate's root.
    #[arg(value_name = "FILE:LINE", value_parser = parse_line)]
    line: (String, u32),
    /// The level whose crate has the file. By default, the newest Rust there is.
    #[arg(long, value_name = "FLn")]
    level: Option<LevelId>,
    /// How long to search before the adversary is asked, once everything is built.
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SECONDS, value_parser = clap::value_parser!(u64).range(0..=MAX_SECONDS))]
    seconds: u64,
}

impl Reach {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let viewer = Viewer::new(context.project()?);
        let project = &viewer.project;
        let session = Session::open(project, &context.console)?;
        let (file, number) = self.line;
        let real = context.dir.join(&file).canonicalize().ok();
        let within = real.as_ref().and_then(|real| real.strip_prefix(&project.paths.root).ok());
        let place = Place::of(&within.map_or(file, |path| path.to_string_lossy().into_owned()));
        let goal = viewer.goal(&place, number, self.level)?;
        let reach = session.reach(&goal, Duration::from_secs(self.seconds))?;
        if reach.found.is_some() {
            project.follow_up(&context.console);
        }
        context.console.report(&reach, &reach);
        Ok(Exit::verdict(reach.ok()))
    }
}

fn parse_line(text: &str) -> Result<(String, u32), &'static str> {
    let parsed =
        text.rsplit_once(':').and_then(|(file, line)| Some((file.to_owned(), line.parse().ok()?)));
    parsed.ok_or("give a file and a line, as in rust/src/main.rs:12")
}
