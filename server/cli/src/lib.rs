//! The command line: arguments in, terminal output and an exit status out.

mod commands;
mod console;
mod mcp;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;
use ferry_engine::{Host, Project};
use ferry_model::{Context as _, ErrorKind, Result};

use crate::commands::Command;
use crate::console::Console;

/// Migrates a C program to safe Rust, one feature level at a time.
#[derive(Debug, Parser)]
#[command(name = "ferry", version, after_help = EXIT_STATUS, max_term_width = 100)]
pub struct Cli {
    /// Act as if Ferry was started in this folder.
    #[arg(
        short = 'C',
        value_name = "DIR",
        global = true,
        default_value = ".",
        hide_default_value = true
    )]
    dir: PathBuf,
    /// Print the result as JSON.
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 success, 1 a negative verdict, 2 bad usage or configuration, 3 waiting for a person.";

/// How a command ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    Negative = 1,
    Usage = 2,
    Waiting = 3,
}

impl Exit {
    fn verdict(positive: bool) -> Self {
        if positive { Self::Success } else { Self::Negative }
    }
}

/// What every command is given.
struct Context {
    /// Where the command was given. Paths in its arguments are relative to this.
    dir: PathBuf,
    host: Host,
    console: Console,
}

impl Context {
    /// The project, whose `ferry.toml` must be sound.
    fn project(&self) -> Result<Project> {
        let project = self.project_as_it_is()?;
        project.config()?;
        Ok(project)
    }

    /// The project, for a command that has to work even while `ferry.toml` is half edited.
    fn project_as_it_is(&self) -> Result<Project> {
        Project::open(&self.dir, self.host.clone())
    }
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    ferry_sandbox::run_helper_if_asked();
    let Cli { dir, json, command } = Cli::parse();
    let console = Console::new(json);
    let outcome =
        host().and_then(|host| command.run(&Context { dir, host, console: console.clone() }));
    let exit = outcome.unwrap_or_else(|error| {
        console.error(&error);
        if error.kind == ErrorKind::Refused { Exit::Negative } else { Exit::Usage }
    });
    console.clear();
    ExitCode::from(exit as u8)
}

fn host() -> Result<Host> {
    let unicode = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let ferry = std::env::current_exe().cannot("find the ferry program")?;
    Ok(Host { ferry, vars: std::env::vars_os().filter_map(unicode).collect() })
}
