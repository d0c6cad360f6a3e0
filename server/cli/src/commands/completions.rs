//! `ferry completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::{Cli, Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct Completions {
    /// The shell that is to read it.
    shell: Shell,
}

impl Completions {
    pub(super) fn run(self, context: &Context) -> Exit {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "ferry", &mut script);
        context.console.raw(&String::from_utf8_lossy(&script));
        Exit::Success
    }
}
