//! `ferry check`, `suspects` and `try`.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, IsTerminal, Read, stdin};
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use clap::Args;
use ferry_engine::check::Candidate;
use ferry_engine::task::{Request, Response};
use ferry_engine::{Project, Session};
use ferry_model::case::Bytes;
use ferry_model::{Context as _, Error, LevelId, Result};

use super::task::own_mailbox;
use crate::{Context, Exit};

/// The most that `try` takes from stdin or from one file.
const MAX_INPUT: u64 = 16 << 20;

/// Which crate a command is about.
#[derive(Debug, Args)]
pub(super) struct Subject {
    /// The crate. By default rust/, or the task's crate if you stand in it.
    #[arg(long, value_name = "DIR")]
    rust: Option<PathBuf>,
    /// Hold it to the cases up to this level, and not to all.
    #[arg(long, value_name = "FLn")]
    level: Option<LevelId>,
}

impl Subject {
    pub(super) fn candidate(&self, context: &Context, project: &Project) -> Result<Candidate> {
        let default = project.candidate(&context.dir)?;
        Ok(match &self.rust {
            Some(dir) => Candidate { dir: context.dir.join(dir), level: self.level },
            None => Candidate { level: self.level.or(default.level), ..default },
        })
    }
}

#[derive(Debug, Args)]
pub(crate) struct Check {
    #[command(flatten)]
    subject: Subject,
    /// Run only this case.
    #[arg(long, value_name = "NAME")]
    case: Option<String>,
    /// Also write the result as JUnit XML, for a CI service.
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Check {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        if let Some(mailbox) = own_mailbox(context) {
            if self.junit.is_some() {
                return Err(
                    Error::usage("a task's check writes no JUnit").hint("leave out `--junit`")
                );
            }
            return Ok(relay(context, &mailbox.request(&Request::Check { case: self.case })?));
        }
        let project = context.project()?;
        let candidate = self.subject.candidate(context, &project)?;
        if let Some(response) = project.check_first_cases(&candidate.dir, &context.console)? {
            return Ok(relay(context, &response));
        }
        let checked =
            Session::open(&project, &context.console)?.check(&candidate, self.case.as_deref())?;
        context.console.report(&checked, &checked);
        if let Some(file) = self.junit {
            checked.write_junit(&context.dir.join(file))?;
        }
        Ok(Exit::verdict(checked.ok()))
    }
}

#[derive(Debug, Args)]
pub(crate) struct Suspects {
    /// The case that fails.
    case: String,
    #[command(flatten)]
    subject: Subject,
}

impl Suspects {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let project = context.project()?;
        let candidate = self.subject.candidate(context, &project)?;
        let found = Session::open(&project, &context.console)?.suspects(&candidate, &self.case)?;
        let mut lines = vec![found.basis()];
        lines.extend((1..).zip(&found.suspects).map(|(rank, it)| format!("{rank:>3}  {it}")));
        lines.push(format!("To step through it: {}", found.debug_command()));
        context.console.report(&found, lines.join("\n"));
        Ok(Exit::Success)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Try {
    #[command(flatten)]
    subject: Subject,
    /// The program's arguments. It runs at the project's root; a file of your own is brought along.
    #[arg(last = true)]
    args: Vec<String>,
}

impl Try {
    pub(super) fn run(mut self, context: &Context) -> Result<Exit> {
        let mut files = BTreeMap::new();
        for arg in &mut self.args {
            let path = context.dir.join(&*arg);
            if let Some(name) = path.file_name().filter(|_| path.is_file()) {
                let name = format!("{}{}", "_".repeat(files.len()), name.to_string_lossy());
                let file = File::open(&path).cannot(format_args!("open {arg}"))?;
                files.insert(name.clone(), Bytes(read_capped(file)?));
                *arg = name;
            }
        }
        let request = Request::Try { args: self.args, stdin: piped_input()?, files };
        let response = match own_mailbox(context) {
            Some(mailbox) => mailbox.request(&request)?,
            None => {
                let project = context.project()?;
                let candidate = self.subject.candidate(context, &project)?;
                Session::open(&project, &context.console)?.serve(&candidate, request)?
            }
        };
        Ok(relay(context, &response))
    }
}

fn relay(context: &Context, response: &Response) -> Exit {
    context.console.report(response, &response.text);
    Exit::verdict(response.ok)
}

/// What is piped in. An agent's shell may leave stdin open and silent, which counts as empty.
fn piped_input() -> Result<Vec<u8>> {
    if stdin().is_terminal() {
        return Ok(Vec::new());
    }
    let (spoke, first_word) = mpsc::channel();
    std::thread::spawn(move || spoke.send(stdin().lock().fill_buf().is_ok()));
    match first_word.recv_timeout(Duration::from_secs(1)) {
        Ok(true) => read_capped(stdin()),
        _ => Ok(Vec::new()),
    }
}

fn read_capped(input: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_INPUT + 1).read_to_end(&mut bytes).cannot("read the input")?;
    if bytes.len() as u64 > MAX_INPUT {
        let error = Error::usage(format!("the input is over {} MB", MAX_INPUT >> 20));
        return Err(error.hint("make it a case in ferry.toml instead"));
    }
    Ok(bytes)
}
