//! The commands. Each parses its arguments, calls the engine once or twice, and prints.

mod check;
mod completions;
mod control;
mod conversation;
mod debug;
mod demo;
mod doctor;
mod fuzz;
mod hunks;
mod init;
mod lsp;
mod metrics;
mod reach;
mod record;
mod refine;
mod report;
mod review;
mod run;
mod show;
mod status;
mod task;

use clap::Subcommand;
use ferry_model::Result;
use serde::de::DeserializeOwned;

use crate::{Context, Exit};

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// Copy the bundled example and migrate it, replaying a recorded run.
    Demo(demo::Demo),
    /// Work out how to build and test a C project, and write its ferry.toml.
    Init(init::Init),
    /// Try the tools, the sandbox and the agents. Exit status 1 if a run could not work.
    Doctor(doctor::Doctor),
    /// Build the C and record what it does with each case.
    Record,
    /// Run or resume the migration.
    Run(run::Run),
    /// Show where the migration stands.
    Status,
    /// Show what has happened.
    Log(show::Log),
    /// End the run after the task in hand.
    Pause,
    /// End the run now. The task in hand is resumed by the next run.
    Stop,
    /// Show what a level adds, in C or in Rust.
    Diff(show::Diff),
    /// Sum up a proposal: the translator's account, the review, the gates and what is waived.
    Summary(show::Summary),
    /// Write the ladder, the review, sizes, cases, speed and spend as one HTML page.
    Report(report::Report),
    /// Write a level as a tree that builds alone, or the levels as a git history.
    #[command(subcommand)]
    Export(show::Export),
    /// Merge a level, or some of its hunks, into rust/.
    Accept(review::Accept),
    /// Send a level or some of its hunks back to the translator.
    Reject(review::Reject),
    /// Ask the translator about a proposal, without rejecting anything.
    Ask(conversation::Ask),
    /// Show your questions and the translator's answers.
    Threads(conversation::Threads),
    /// Take back the latest decision, or the one on a chosen hunk.
    Undo(review::Undo),
    /// Go back to the end of a level, and discard the Rust of those above it.
    Rollback(review::Rollback),
    /// Answer an escalation.
    Answer(review::Answer),
    /// Do the tasks of the agent `external`.
    #[command(subcommand)]
    Task(task::Task),
    /// Audit, build and test a crate against the C's recorded results.
    Check(check::Check),
    /// List the functions that are most likely at fault for a failing case.
    Suspects(check::Suspects),
    /// Search for inputs on which the C and the Rust differ.
    Fuzz(fuzz::Fuzz),
    /// Find an input that runs a line of the Rust, and keep it as a case.
    Reach(reach::Reach),
    /// Run a case with a debugger attached to the Rust or the C.
    Debug(debug::DebugCase),
    /// Count the unsafe constructs in a crate. Needs no ferry.toml.
    Metrics(metrics::Metrics),
    /// Make unsafe Rust safer, starting from c2rust's output or from a crate.
    Refine(refine::Refine),
    /// Run the C and the Rust side by side.
    Try(check::Try),
    /// Serve MCP on stdio, so that an assistant can take tasks and run the gates.
    Mcp {
        /// This is the process that does one call for the server.
        #[arg(long, hide = true)]
        call: bool,
    },
    /// Write the run so far as a tape that an agent can replay.
    Tape(demo::Tape),
    /// Remove build products, logs and caches from .ferry.
    Gc,
    /// Serve an editor, on standard input and output.
    Lsp(lsp::Lsp),
    /// Print a script that completes commands in a shell.
    Completions(completions::Completions),
}

impl Command {
    pub(crate) fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Demo(demo) => demo.run(context),
            Self::Init(init) => init.run(context),
            Self::Doctor(doctor) => Ok(doctor.run(context)),
            Self::Record => record::run(context),
            Self::Run(run) => run.run(context),
            Self::Status => status::run(context),
            Self::Log(log) => log.run(context),
            Self::Pause => control::pause(context),
            Self::Stop => control::stop(context),
            Self::Diff(diff) => diff.run(context),
            Self::Summary(summary) => summary.run(context),
            Self::Report(report) => report.run(context),
            Self::Export(export) => export.run(context),
            Self::Accept(accept) => accept.run(context),
            Self::Reject(reject) => reject.run(context),
            Self::Ask(ask) => ask.run(context),
            Self::Threads(threads) => threads.run(context),
            Self::Undo(undo) => undo.run(context),
            Self::Rollback(rollback) => rollback.run(context),
            Self::Answer(answer) => answer.run(context),
            Self::Task(task) => task.run(context),
            Self::Check(check) => check.run(context),
            Self::Suspects(suspects) => suspects.run(context),
            Self::Fuzz(fuzz) => fuzz.run(context),
            Self::Reach(reach) => reach.run(context),
            Self::Debug(debug) => debug.run(context),
            Self::Metrics(metrics) => metrics.run(context),
            Self::Refine(refine) => refine.run(context),
            Self::Try(command) => command.run(context),
            Self::Mcp { call } => crate::mcp::run(context, call).map(|()| Exit::Success),
            Self::Tape(tape) => tape.run(context),
            Self::Gc => control::gc(context),
            Self::Lsp(lsp) => lsp.run(context),
            Self::Completions(completions) => Ok(completions.run(context)),
        }
    }
}

/// Reads one of `words` as the value that JSON spells that way.
fn one_of<T>(words: &'static [&'static str]) -> impl clap::builder::TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    use clap::builder::{PossibleValuesParser, TypedValueParser};
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value(word.into()))
}
