//! `ferry init`.

use clap::Args;
use ferry_engine::init::{Captured, Known, Setup, Table, Unusable, init};
use ferry_model::Result;
use ferry_model::text::{count, list};

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Init {
    /// The shell command that builds the C. By default, the first likely one that works.
    #[arg(long, value_name = "COMMAND")]
    build: Option<String>,
    /// The program to migrate, where the build makes several.
    #[arg(long, value_name = "PATH")]
    binary: Option<String>,
    /// Migrate the project's library, and every program that it installs.
    #[arg(long, conflicts_with = "binary")]
    library: bool,
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let known = Known { build: self.build, binary: self.binary, library: self.library };
        let setup = init(&context.dir, &known, &context.console)?;
        context.console.report(&setup, summary(&setup));
        Ok(Exit::Success)
    }
}

fn summary(setup: &Setup) -> String {
    let Setup { program, other_libraries, suite, tests, bench, left_out, unusable, .. } = setup;
    let row = |label: &str, text: &str| format!("{label:9} {text}\n");
    let mut text = row("build", &program.build);
    if let Some(library) = &program.library {
        text += &row("library", library.file.as_str());
        text += &row("headers", &list(library.headers.iter().map(|it| it.as_str()), 6));
    }
    for ported in program.ported() {
        text += &row("binary", ported.binary.as_str());
    }
    if !other_libraries.is_empty() {
        let libraries = list(other_libraries, 3);
        text += &row("also", &format!("{libraries}; `ferry init --library` ports a library too"));
    }
    if let Some(Captured { capture, tests, calls, cases, passed, .. }) = suite {
        let calls = count(*calls, "call");
        let tests = count(*tests, "test file");
        let failure = if *passed { "" } else { "; the suite does not pass on the C" };
        text += &row(
            "tests",
            &format!("`{capture}`: {cases} of {calls} became cases, from {tests}{failure}"),
        );
    }
    for Table { files, run, cases, tried, worked, .. } in tests {
        let cases = count(*cases, "case");
        text += &row(
            "tests",
            &format!("{files}: {cases} as `{run}` ({worked} of {tried} tried succeeded)"),
        );
    }
    for Table { files, run, .. } in bench {
        text += &row("bench", &format!("{files} as `{run}` (not tried)"));
    }
    for Unusable { files, are } in unusable {
        text += &row("left out", &format!("{files}: {are}, which are not usable as cases"));
    }
    let unexplained = left_out.iter().filter(|glob| unusable.iter().all(|it| it.files != **glob));
    let unexplained: Vec<_> = unexplained.collect();
    if !unexplained.is_empty() {
        text += &row("left out", &list(unexplained, 6));
    }
    if !program.has_first() {
        let next = "then run `ferry run --agent NAME`, which starts with a driver for the library";
        return format!("{text}\nWrote ferry.toml. Read it over, {next}.");
    }
    let next = if tests.is_empty() && suite.is_none() { "Add cases to it" } else { "Read it over" };
    format!("{text}\nWrote ferry.toml. {next}, then run `ferry record`.")
}
