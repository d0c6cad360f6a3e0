//! A folder for each kept case and each bug in the C, for people and agents to read.
//!
//! The journal is the record, and the folders are written from it. The one thing that flows back is
//! a person's removing a single case's folder, which drops that case.

use std::fs;
use std::path::{Path, PathBuf};

use ferry_model::case::{BreakingInput, Case};
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Digest, Files, Result};
use ferry_oracle::shell::quote;
use ferry_store::folder;

use crate::programs::Oracle;
use crate::project::events::EventSink;
use crate::project::layout::Turn;
use crate::project::{Paths, baseline};

/// Lists the cases whose folders have been written, which tells a removed one from a missing one.
const WRITTEN: &str = ".written";

/// Drops the cases whose folders a person has removed, and writes the folders that are missing.
pub(crate) fn reconcile(events: &EventSink<'_>, oracle: Oracle<'_>) -> Result<()> {
    let paths = &events.project.paths;
    let _alone = paths.wait_for(Turn::WriteCases)?;
    let mut state = events.state()?;
    let list = paths.kept_cases().join(WRITTEN);
    let listed = fs::read_to_string(&list).unwrap_or_default();
    let is_removed = |name: &&str| state.kept.contains_key(*name) && !of_case(paths, name).exists();
    let names: Vec<String> = listed.lines().filter(is_removed).map(str::to_owned).collect();
    if !names.is_empty() {
        state = events.append(Event::CasesDropped { names })?;
        baseline::refresh(events.project);
    }

    for kept in state.kept.values() {
        let dir = of_case(paths, &kept.case.name);
        if !dir.join("expected.stdout").exists() {
            let expected = oracle.outcome_of_c(&ferry_fuzz::patient(&kept.case))?;
            write_input(&dir, &kept.case)?;
            folder::write(&dir.join("expected.exit"), format!("{}\n", expected.exit).as_bytes())?;
            folder::write(&dir.join("expected.stderr"), &expected.stderr)?;
            folder::write(&dir.join("expected.stdout"), &expected.stdout)?;
        }
    }
    let written: String = state.kept.keys().map(|name| format!("{name}\n")).collect();
    if written != listed {
        folder::write(&list, written.as_bytes())?;
    }

    for bug in state.bugs_in_c.values() {
        let dir = of_bug(paths, bug);
        if !dir.join("report").exists() {
            write_input(&dir, &bug.case)?;
            folder::write(&dir.join("report"), format!("{}\n", bug.report).as_bytes())?;
        }
    }
    Ok(())
}

/// The folders of all kept cases, by path from `generated/`.
pub(crate) fn read_all(paths: &Paths, state: &State) -> Result<Files> {
    let mut files = folder::read(&paths.kept_cases())?;
    files.retain(|path, _| {
        path.split_once('/')
            .is_some_and(|(id, _)| state.kept.contains_key(&format!("generated/{id}")))
    });
    Ok(files)
}

/// The file that says most about a kept case.
pub(crate) fn input_of_case(paths: &Paths, case: &Case) -> PathBuf {
    of_case(paths, &case.name).join(main_input(case))
}

/// The file that says most about an input that breaks the C.
pub(crate) fn input_of_bug(paths: &Paths, bug: &BreakingInput) -> PathBuf {
    of_bug(paths, bug).join(main_input(&bug.case))
}

fn of_case(paths: &Paths, name: &str) -> PathBuf {
    paths.found_cases().join(name)
}

fn of_bug(paths: &Paths, bug: &BreakingInput) -> PathBuf {
    paths.bugs_in_c().join(Digest::of(&bug.report).short())
}

fn main_input(case: &Case) -> PathBuf {
    if case.files.contains_key(&case.file) {
        Path::new("files").join(&case.file)
    } else if case.stdin.0.is_empty() {
        "command".into()
    } else {
        "stdin".into()
    }
}

fn write_input(dir: &Path, case: &Case) -> Result<()> {
    folder::write(&dir.join("command"), script(case).as_bytes())?;
    folder::write(&dir.join("stdin"), &case.stdin.0)?;
    let clauses = case.caller.describe();
    if !clauses.is_empty() {
        folder::write(&dir.join("caller"), (clauses.join("\n") + "\n").as_bytes())?;
    }
    for (path, bytes) in &case.files {
        folder::write(&dir.join("files").join(path), &bytes.0)?;
    }
    Ok(())
}

/// The case's command as a shell script, with as much of its call as a shell can arrange.
fn script(case: &Case) -> String {
    let mut lines = Vec::new();
    lines.extend(case.caller.umask.map(|umask| format!("umask {umask:03o}")));
    for (name, value) in &case.env {
        lines.push(format!("export {}={}", quote(name), quote(value)));
    }
    lines.extend(case.caller.unset.iter().map(|name| format!("unset {}", quote(name))));
    lines.push(match case.cwd.as_str() {
        "" => case.command.clone(),
        cwd => format!("cd {} && {}", quote(cwd), case.command),
    });
    lines.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_command_sets_what_the_case_sets() {
        let mut case = Case::new("a", "sum");
        case.env.insert("MODE".into(), "a b".into());
        case.caller.unset.insert("HOME".into());
        case.caller.umask = Some(0o77);
        assert_eq!(script(&case), "umask 077\nexport MODE='a b'\nunset HOME\nsum\n");
    }
}
