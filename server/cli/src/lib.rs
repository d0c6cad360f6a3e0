//! The command line: arguments in, terminal output and an exit status out.

mod commands;
mod console;
mod logging;
mod mcp;

use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Parser};
use ferry_engine::{Host, Observer, Project};
use ferry_model::{Context as _, Error, ErrorKind, Result};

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
    /// Run at most this many cases or compilers at once. By default, FERRY_JOBS or the number of
    /// cores.
    #[arg(long, value_name = "N", global = true, value_parser = parse_jobs)]
    jobs: Option<NonZero<usize>>,
    /// Log what Ferry does and why to stderr; twice, log each case too. FERRY_LOG takes a filter,
    /// such as `ferry_oracle=trace`.
    #[arg(short, long, global = true, action = ArgAction::Count)]
    verbose: u8,
    #[command(subcommand)]
    command: Command,
}

/// The variable that stands in for `--jobs`.
const JOBS_VARIABLE: &str = "FERRY_JOBS";

/// Each job takes a thread, a sandbox and a copy of the project, so more than this is a slip.
const MAX_JOBS: usize = 1024;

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
        let project = Project::open(&self.dir, self.host.clone())?;
        if let Some(warning) = project.warning() {
            self.console.warning(&warning);
        }
        Ok(project)
    }
}

/// Runs the command that this process was started with.
pub fn main() -> ExitCode {
    ferry_sandbox::run_helper_if_asked();
    let cli = Cli::parse();
    let console = Console::new(cli.json);
    let outcome = set_up(&cli, &console).and_then(|host| {
        cli.command.run(&Context { dir: cli.dir, host, console: console.clone() })
    });
    let exit = outcome.unwrap_or_else(|error| {
        console.error(&error);
        if error.kind == ErrorKind::Refused { Exit::Negative } else { Exit::Usage }
    });
    console.clear();
    ExitCode::from(exit as u8)
}

/// Starts the log and the thread pool. Their settings go into the host's variables, so that a
/// detached run inherits them.
fn set_up(cli: &Cli, console: &Console) -> Result<Host> {
    let mut host = host()?;
    let variable = |name: &str| host.vars.get(name).map_or("", |value| value.trim());
    let filter = logging::filter(cli.verbose, variable(logging::VARIABLE));
    let jobs = match (cli.jobs, variable(JOBS_VARIABLE)) {
        (None, text) if !text.is_empty() => Some(
            parse_jobs(text)
                .map_err(|hint| Error::usage(format!("{JOBS_VARIABLE} is `{text}`")).hint(hint))?,
        ),
        (jobs, _) => jobs,
    };

    logging::start(&filter, console)?;
    ferry_pool::start(jobs).cannot("start threads").map_err(|error| error.hint("lower --jobs"))?;
    if !filter.is_empty() {
        host.vars.insert(logging::VARIABLE.to_owned(), filter);
    }
    if let Some(jobs) = jobs {
        host.vars.insert(JOBS_VARIABLE.to_owned(), jobs.to_string());
    }
    Ok(host)
}

fn parse_jobs(text: &str) -> Result<NonZero<usize>, String> {
    match text.parse::<NonZero<usize>>() {
        Ok(jobs) if jobs.get() <= MAX_JOBS => Ok(jobs),
        _ => Err(format!("give a number from 1 to {MAX_JOBS}")),
    }
}

fn host() -> Result<Host> {
    let unicode = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((name.into_string().ok()?, value.into_string().ok()?))
    };
    let ferry = std::env::current_exe().cannot("find the ferry program")?;
    Ok(Host { ferry, vars: std::env::vars_os().filter_map(unicode).collect() })
}
