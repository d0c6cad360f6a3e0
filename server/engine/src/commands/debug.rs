//! `ferry debug`: one case, with a debugger attached to the program.

use std::env::split_paths;
use std::fmt;
use std::path::{Path, PathBuf};

use ferry_model::case::{Case, Outcome};
use ferry_model::config::Program;
use ferry_model::text::count;
use ferry_model::{Error, Files, Result};
use ferry_oracle::c::Flavor;
use ferry_oracle::tree::Overlay;
use ferry_oracle::{Artifacts, Debugger, compare};
use ferry_sandbox::Console;
use ferry_store::folder;

use super::fuzz::unbuilt;
use crate::checks::{self, Candidate};
use crate::levels::trees::Language;
use crate::session::Session;

/// The debuggers that are looked for if none is named, in order.
const USUAL: [&str; 2] = ["gdb", "lldb"];

/// What to debug, and how.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct DebugOptions {
    /// The name of a given or a kept case.
    pub case: String,
    /// Which of the two programs.
    pub language: Language,
    /// The folder of its sources. For the C with no level, that is the project's root.
    pub sources: Candidate,
    /// The debugger's name or path.
    pub debugger: Option<String>,
    /// Further arguments for it.
    pub arguments: Vec<String>,
    /// Each a function or `FILE:LINE`.
    pub breakpoints: Vec<String>,
    /// The only call of the program to stop in, counted from 1.
    pub call: Option<u32>,
    /// The folder that relative paths start from.
    pub cwd: PathBuf,
}

/// A program that is built for a debugger, and its case. Shown, it says what is about to happen.
pub struct Debuggee<'a> {
    session: &'a Session<'a>,
    program: Artifacts,
    case: Case,
    expected: Outcome,
    debugger: Debugger,
}

/// Finds the debugger and the case, and builds the program.
pub(crate) fn prepare<'a>(session: &'a Session<'_>, options: DebugOptions) -> Result<Debuggee<'a>> {
    let (case, expected) = checks::case_and_result(session, &options.case)?;
    let dir = options.sources.dir.canonicalize().unwrap_or_else(|_| options.sources.dir.clone());
    let breakpoints = options.breakpoints.iter().map(|it| breakpoint(it, &options.cwd, &dir));
    let mut debugger = Debugger {
        program: find_debugger(session, options.debugger.as_deref(), &options.cwd)?,
        breakpoints: breakpoints.collect::<Result<_>>()?,
        arguments: options.arguments,
        call: options.call,
        hidden: vec![dir.join(".env")],
        sources: vec![dir],
        term: session.project.host.vars.get("TERM").map_or("dumb", String::as_str).to_owned(),
        ..Debugger::default()
    };
    if !debugger.is_known() && !debugger.breakpoints.is_empty() {
        let error = Error::usage("`--break` works only with gdb and lldb");
        return Err(error.hint("give the debugger's own arguments after `--`"));
    }
    if options.language == Language::C || session.config.library.is_some() {
        // The recording has the C that the build generates, and the C of a library's test programs.
        debugger.sources.push(session.recording.stage());
    }
    let program = match options.language {
        Language::Rust => {
            debugger.main = rust_main(&session.config.program, &case);
            debugger.printers = Some(session.cargo.toolchain()?.sysroot.join("lib/rustlib/etc"));
            build_rust(session, &options.sources)?
        }
        Language::C => {
            debugger.main = "main".to_owned();
            build_c(session, &options.sources)?
        }
    };
    Ok(Debuggee { session, program, case, expected, debugger })
}

impl Debuggee<'_> {
    /// Runs the case on `console`. Returns how it ended in words, unless the person has quit.
    pub fn run(&self, console: &Console) -> Result<Option<String>> {
        let Self { session, program, case, expected, debugger } = self;
        let debugged = session.oracle().runner.debug(program, case, debugger, console)?;
        let outcome = match debugged.end {
            Ok(outcome) => outcome,
            Err(status) if status.success() => return Ok(None),
            Err(status) => {
                let error = Error::usage(format!("the debugger ended with {status}"));
                return Err(error.hint("its own message is above"));
            }
        };
        if debugged.calls < debugger.call.unwrap_or(1) as usize {
            let calls = count(debugged.calls, "call");
            let error = Error::usage(format!("the case made {calls} of the program"));
            return Err(error.hint(match debugged.calls {
                0 => "a call with a cleared environment, as under `env -i`, is not seen",
                _ => "give `--call` a number up to that",
            }));
        }
        // The order of the two streams, and what had arrived at each pause, were not observed.
        let mut expected = expected.clone();
        expected.effects.order.clone_from(&outcome.effects.order);
        expected.effects.pauses.clone_from(&outcome.effects.pauses);
        let verdict = match compare(case, &expected, &outcome) {
            Some(mismatch) => format!("This run differs from the C's: {}", mismatch.summary),
            None => "This run did what the C does.".to_owned(),
        };
        let calls = count(debugged.calls, "call");
        Ok(Some(format!(
            "The case ended after {calls} of the program: {}. {verdict}",
            outcome.exit
        )))
    }
}

impl fmt::Display for Debuggee<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { session, case, debugger, .. } = self;
        writeln!(f, "case:    {} (`{}`)", case.name, case.command)?;
        writeln!(f, "sources: {}", debugger.sources[0].display())?;
        writeln!(f, "sandbox: {}, around the debugger too", session.sandbox.kind())?;
        for signal in &case.caller.signals {
            writeln!(f, "The case's {signal} is not sent: send it from the debugger.")?;
        }
        f.write_str("The program is already started, so use `continue` and not `run`.")
    }
}

fn build_rust(session: &Session<'_>, candidate: &Candidate) -> Result<Artifacts> {
    let (files, mut requirements) = checks::load(session, candidate)?;
    requirements.policy.allow_unsafe = true;
    session.oracle().observer.step("building the crate for the debugger");
    let build = session.cargo.debuggable(&files, &requirements.policy)?;
    let rust = build.binary.ok_or_else(|| unbuilt(&build.findings))?;
    if session.config.library.is_none() {
        return Ok(rust);
    }
    // The hook for the debugger is in the programs that load the library.
    Ok(rust.beside(&session.oracle().build_c(&Overlay::new(), Flavor::Debug)??))
}

/// The function in which the case's program starts. A library's test program is C.
fn rust_main(program: &Program, case: &Case) -> String {
    let ported = program.ported();
    let is_called = |name: &str| case.command.split([' ', '/']).any(|word| word == name);
    let only = ported.first().filter(|_| program.library.is_none());
    match ported.iter().find(|it| is_called(&it.name)).or(only) {
        Some(called) => format!("{}::main", called.name.replace('-', "_")),
        None => "main".to_owned(),
    }
}

fn build_c(session: &Session<'_>, sources: &Candidate) -> Result<Artifacts> {
    let oracle = session.oracle();
    let reduced: Option<Files> = sources.level.map(|_| folder::read(&sources.dir)).transpose()?;
    let changes = reduced.map_or_else(Overlay::new, |c| oracle.overlay(c));
    oracle.observer.step("building the C for the debugger");
    Ok(oracle.build_c(&changes, Flavor::Debug)??)
}

fn find_debugger(session: &Session<'_>, named: Option<&str>, cwd: &Path) -> Result<PathBuf> {
    let path = session.project.host.vars.get("PATH").map_or("", String::as_str);
    let find = |name: &str| {
        if name.contains('/') {
            return std::path::absolute(cwd.join(name)).ok().filter(|file| file.is_file());
        }
        split_paths(path)
            .map(|folder| folder.join(name))
            .find(|it| it.is_absolute() && it.is_file())
    };
    let program = match named {
        Some(name) => find(name).ok_or_else(|| {
            Error::usage(format!("there is no debugger `{name}`"))
                .hint("install it, or give its path to `--debugger`")
        }),
        None => USUAL.into_iter().find_map(find).ok_or_else(|| {
            Error::usage("there is no debugger on PATH")
                .hint("install gdb or lldb, or name another with `--debugger`")
        }),
    }?;
    let real = program.canonicalize().unwrap_or_else(|_| program.clone());
    for path in [&program, &real] {
        if !session.sandbox.shows(path) {
            let error = Error::usage(format!("the sandbox does not show {}", path.display()));
            return Err(
                error.hint("add the folder that it is installed in to `read` under [sandbox]")
            );
        }
    }
    Ok(program)
}

/// A breakpoint as the debug information spells it: a file's path starts at `sources`.
fn breakpoint(place: &str, cwd: &Path, sources: &Path) -> Result<String> {
    let Some((file, line)) = place.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok())
    else {
        return Ok(place.to_owned());
    };
    let real = [cwd, sources].map(|start| start.join(file).canonicalize().ok());
    match real.iter().flatten().find_map(|real| real.strip_prefix(sources).ok()) {
        Some(within) => Ok(format!("{}:{line}", within.display())),
        // The debugger itself finds a file by the end of its path.
        None if real.iter().all(Option::is_none) => Ok(place.to_owned()),
        None => {
            Err(Error::usage(format!("{file} is not among the sources in {}", sources.display()))
                .hint("choose the program that has it with `--level`, `--rust` or `--c`"))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_breakpoint_names_its_file_from_the_sources() {
        let scratch = tempfile::tempdir().unwrap();
        let root = scratch.path().canonicalize().unwrap();
        for file in ["rust/src/a.rs", "other/src/b.rs"] {
            folder::write(&root.join(file), b"").unwrap();
        }
        let spelt = |place| breakpoint(place, &root, &root.join("rust"));
        assert_eq!(spelt("rust/src/a.rs:3").unwrap(), "src/a.rs:3");
        assert_eq!(spelt("src/a.rs:3").unwrap(), "src/a.rs:3");
        assert_eq!(spelt("a.rs:3").unwrap(), "a.rs:3");
        assert_eq!(spelt("words::Lexer::next").unwrap(), "words::Lexer::next");
        assert!(spelt("other/src/b.rs:3").unwrap_err().message.contains("not among the sources"));
    }
}
