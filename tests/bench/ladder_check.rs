//! Checks a reduced project's levels afresh, for `ladder.py`.
//!
//!     ladder_check PROJECT EXPORTS
//!
//! `EXPORTS/FLn` is what `ferry export c FLn` wrote. Each is built, and prints a line: its id, how
//! many of its cases fail, and how many of the next level's new cases pass already.

#![allow(clippy::print_stdout, reason = "a benchmark reports by printing")]

use std::error::Error;
use std::ops::ControlFlow;
use std::path::PathBuf;
use std::{env, fs};

use ferry_model::config::{self, Config};
use ferry_model::plan::{self, Plan, PlannedLevel};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Recording, Runner};
use ferry_sandbox::Sandbox;

fn main() -> Result<(), Box<dyn Error>> {
    ferry_sandbox::run_helper_if_asked();
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [project, exports] = &arguments[..] else { return Err("expected two folders".into()) };
    let config = Config::parse(&fs::read_to_string(project.join(config::FILE))?)?;
    let recording = Recording::load(&project.join(".ferry/recording"))?.ok_or("not recorded")?;
    let names: Vec<String> = recording.cases.iter().map(|it| it.case.name.clone()).collect();
    let levels =
        Plan::parse(&fs::read_to_string(project.join(plan::FILE))?, &names, &[])?.plan.levels;
    let sandbox = Sandbox::detect(&config.sandbox)?;
    let runner = Runner::new(&sandbox, &recording);

    for (position, level) in levels.iter().enumerate() {
        let tree = exports.join(level.id.to_string());
        let built = c::build(&sandbox, &config.program, &tree, &Overlay::new(), Flavor::Quick)?;
        let binary = built.map_err(|failure| failure.error)?.binary;
        let count = |levels: &[PlannedLevel]| {
            let names = levels.iter().flat_map(|level| &level.cases);
            let cases: Vec<_> = names.filter_map(|name| recording.case(name)).collect();
            let failed =
                runner.check(&recording, &binary, &cases, |_, _| ControlFlow::Continue(()));
            failed.map(|failed| (cases.len() - failed.len(), failed.len()))
        };
        let (_, failing) = count(&levels[..=position])?;
        let (early, _) = count(levels.get(position + 1..position + 2).unwrap_or_default())?;
        println!("{} {failing} {early}", level.id);
    }
    Ok(())
}
