//! Finding the command that runs a project's own tests, by watching the likely ones.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use ferry_model::config::Program;
use ferry_model::{Error, Result};
use ferry_oracle::shell::quote;
use ferry_oracle::{Sighting, watch_suites};
use serde::Serialize;

use super::family::{self, Family};
use super::{Workbench, guess, render, runner, split, trial};

/// How long one command is watched.
const PATIENCE: Duration = Duration::from_secs(180);

/// The names of scripts that run all of a project's tests, without `.sh`, `-` and `_`.
const RUNNERS: [&str; 10] = [
    "runtests",
    "runtest",
    "runall",
    "runalltests",
    "run",
    "testsuite",
    "check",
    "test",
    "tests",
    "regress",
];

/// A `[[tests]]` table with `capture`, and what watching it showed.
#[derive(Debug, Clone, Serialize)]
pub struct Captured {
    /// The command.
    pub capture: String,
    /// How many of the project's test scripts called the program.
    pub tests: usize,
    /// How many different calls they made.
    pub calls: usize,
    /// How many of those can be cases.
    pub cases: usize,
    /// Whether the suite ended with status 0.
    pub passed: bool,
    /// The project's files that it opened.
    #[serde(skip)]
    opened: BTreeSet<PathBuf>,
}

impl Captured {
    /// Whether the suite has a use for the family, which is then no set of loose inputs.
    pub(super) fn uses(&self, family: &Family<'_>) -> bool {
        let opened = family.files.iter().filter(|file| self.opened.contains(Path::new(file)));
        opened.count() * 2 >= family.files.len()
    }
}

/// The first likely command that calls the program.
pub(super) fn find(bench: &Workbench<'_>, program: &Program) -> Result<Option<Captured>> {
    let commands = commands(bench, program);
    let Some(first) = commands.first() else { return Ok(None) };
    let tables = commands.iter().map(|command| trial::toml_suite(&render::capture_key(command)));
    let tables: Vec<_> = tables.collect::<Result<_>>()?;
    let mut found = None;
    let mut first_error = None;
    bench.progress(format!("watching `{first}`"), 0, 0);
    watch_suites(&bench.root, program, &bench.sandbox, &tables, PATIENCE, |index, sighting| {
        match sighting {
            Ok(Sighting { capture, exit, opened }) if capture.cases > 0 => {
                found = Some(Captured {
                    capture: capture.command,
                    tests: capture.tests,
                    calls: capture.calls,
                    cases: capture.cases,
                    passed: exit.success(),
                    opened,
                });
                return false;
            }
            Ok(Sighting { capture, .. }) => {
                let message = format!("no call that `{}` makes can stand alone", capture.command);
                first_error.get_or_insert(Error::usage(message));
            }
            // A makefile need not have each of the likely targets.
            Err(error) if error.message.contains("No rule to make target") => {}
            Err(error) => _ = first_error.get_or_insert(error),
        }
        if let Some(next) = commands.get(index + 1) {
            bench.progress(format!("watching `{next}`"), 0, 0);
        }
        true
    })?;
    if let (None, Some(error)) = (&found, first_error) {
        let reason = error.message.lines().next().unwrap_or_default();
        let warning = Error::usage(format!("the project's own tests gave no cases: {reason}"));
        bench.observer.warning(&warning.hint(
            "if another command runs them, name it in a [[tests]] table, as `capture = \"...\"`",
        ));
    }
    Ok(found)
}

/// The likely commands, best first.
fn commands(bench: &Workbench<'_>, program: &Program) -> Vec<String> {
    let build = program.build.as_str();
    let enter = build.split_once(" && ").filter(|(first, _)| first.starts_with("cd "));
    let (folder, enter) = match enter {
        Some((first, _)) => (first[3..].trim_matches('\''), format!("{first} && ")),
        None => (".", String::new()),
    };
    let has = |name: &str| bench.root.join(folder).join(name).is_file();
    let has_target = |target: &str| {
        let makefiles = ["GNUmakefile", "makefile", "Makefile", "Makefile.in", "makefile.in"];
        let is_rule = |line: &str| {
            let targets = line.split_once(':').map_or("", |(targets, _)| targets);
            !line.starts_with(['\t', '#']) && targets.split_whitespace().any(|it| it == target)
        };
        makefiles.iter().any(|it| bench.read(&format!("{folder}/{it}")).lines().any(is_rule))
    };

    let mut commands = Vec::new();
    if build.contains("meson ") {
        commands.push("meson test -C build --no-rebuild".to_owned());
    }
    // A makefile may be only a front for CMake.
    if build.contains("cmake ")
        || has("CMakeLists.txt") && program.binary.as_str().contains("build/")
    {
        commands.push("ctest --test-dir build".to_owned());
    }
    if let Some(make) =
        ["bmake", "make"].into_iter().find(|make| build.split(' ').any(|it| it == *make))
    {
        let targets = ["check", "test", "tests", "regress"].into_iter();
        let targets: Vec<_> =
            targets.filter(|it| has_target(it) || *it == "check" && has("Makefile.am")).collect();
        let manual = if build.ends_with(" MAKEINFO=true") { " MAKEINFO=true" } else { "" };
        commands.extend(targets.iter().map(|target| format!("{make} {target}{manual}")));
        // Some makefiles link the program whenever they are run, unless they are told that it is old.
        let binary = quote(split(program.binary.as_str()).1);
        commands
            .extend(targets.first().map(|target| format!("{make} -o all -o {binary} {target}")));
    }
    let mut commands: Vec<_> = commands.iter().map(|command| format!("{enter}{command}")).collect();
    commands.extend(runners(bench));
    if bench.files.iter().any(|file| file.starts_with("t/") && file.ends_with(".t")) {
        commands.push("prove t".to_owned());
    }
    commands
}

/// The commands for the scripts that look as if they run all tests, each from two folders.
fn runners(bench: &Workbench<'_>) -> Vec<String> {
    let mut commands = Vec::new();
    for wanted in RUNNERS {
        for file in &bench.files {
            let (folder, name) = split(file);
            let is_near =
                folder.is_empty() || !folder.contains('/') && family::is_for_tests(folder);
            let bare = name.trim_end_matches(".sh").replace(['-', '_'], "").to_lowercase();
            if !is_near || bare != wanted {
                continue;
            }
            let text = bench.read(file);
            let shell = guess::interpreter(&text).or(name.ends_with(".sh").then_some("sh"));
            let Some(shell) = shell.filter(|_| !runner::is_timing(&text)) else { continue };
            commands.push(format!("{shell} {}", quote(file)));
            if !folder.is_empty() {
                commands.push(format!("cd {} && {shell} {}", quote(folder), quote(name)));
            }
        }
    }
    commands
}
