//! `ferry init`.

use clap::Args;
use ferry_engine::init::{Known, Setup, Table, init};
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
}

impl Init {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let known = Known { build: self.build, binary: self.binary };
        let setup = init(&context.dir, &known, &context.console)?;
        context.console.report(&setup, summary(&setup));
        Ok(Exit::Success)
    }
}

fn summary(Setup { program, tests, bench, left_out, .. }: &Setup) -> String {
    let row = |label: &str, text: &str| format!("{label:9} {text}\n");
    let mut text = row("build", &program.build) + &row("binary", program.binary.as_str());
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
    if !left_out.is_empty() {
        text += &row("left out", &list(left_out, 6));
    }
    let next = if tests.is_empty() { "Add cases to it" } else { "Read it over" };
    format!("{text}\nWrote ferry.toml. {next}, then run `ferry record`.")
}
