//! `ferry debug`.

use std::io::{stdin, stdout};
use std::os::fd::AsFd;
use std::path::PathBuf;

use clap::Args;
use ferry_engine::check::Candidate;
use ferry_engine::debug::DebugOptions;
use ferry_engine::view::Viewer;
use ferry_engine::{Language, Session};
use ferry_model::{Error, LevelId, Result};
use ferry_sandbox::Console;

use crate::{Context, Exit};

#[derive(Debug, Args)]
pub(crate) struct DebugCase {
    /// The name of a given or a kept case.
    case: String,
    /// Debug this level's program. By default, the newest Rust there is, or with `--c` the whole C.
    #[arg(long, value_name = "FLn")]
    level: Option<LevelId>,
    /// Debug the crate in this folder.
    #[arg(long, value_name = "DIR", conflicts_with_all = ["level", "c"])]
    rust: Option<PathBuf>,
    /// Debug the C, and not the Rust.
    #[arg(long)]
    c: bool,
    /// Stop here, and not in `main`. It can be given several times.
    #[arg(long = "break", value_name = "FUNCTION|FILE:LINE")]
    breakpoints: Vec<String>,
    /// Of the case's calls of the program, debug only this one, counted from 1.
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    call: Option<u32>,
    /// gdb, lldb, or any other that takes `-p PID`. By default, the first of those two on PATH.
    #[arg(long, value_name = "PROGRAM")]
    debugger: Option<String>,
    /// Further arguments for the debugger.
    #[arg(last = true)]
    args: Vec<String>,
}

impl DebugCase {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        if context.console.json {
            return Err(Error::usage("a debugger's session is no JSON").hint("leave out `--json`"));
        }
        let viewer = Viewer::new(context.project()?);
        let session = Session::open(&viewer.project, &context.console)?;
        let language = if self.c { Language::C } else { Language::Rust };
        let sources = match self.rust {
            Some(dir) => Candidate { dir: context.dir.join(dir), level: None },
            None => viewer.sources(language, self.level)?,
        };
        let debuggee = session.debuggee(DebugOptions {
            case: self.case,
            language,
            sources,
            debugger: self.debugger,
            arguments: self.args,
            breakpoints: self.breakpoints,
            call: self.call,
            cwd: context.dir.clone(),
        })?;
        context.console.clear();
        context.console.say(&debuggee);
        if let Some(ending) = debuggee.run(&Console::open(stdin().as_fd(), stdout().as_fd())?)? {
            context.console.say(ending);
        }
        Ok(Exit::Success)
    }
}
