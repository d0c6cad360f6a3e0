//! A level's C or Rust as a tree that builds alone, and a library as it is installed.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ferry_boundary::differences;
use ferry_model::case::Case;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::{Context, Error, Files, LevelId, Result, config};
use ferry_oracle::Origin;
use ferry_oracle::shell::quote;
use ferry_store::folder;
use toml_edit::{Array, DocumentMut, InlineTable, Value, value};

use crate::checks::{self, Candidate};
use crate::levels::{self, trees};
use crate::project::Project;
use crate::project::observe::Observer;
use crate::session::Session;
use crate::status;

/// Writes the crate of the level's stride to `dir`, which must be empty or new.
pub(crate) fn rust(project: &Project, level: LevelId, dir: &Path) -> Result<()> {
    let state = project.state()?;
    let files = project.repo.read(&state.work(state.head(level))?.tree)?;
    require_empty(dir)?;
    folder::update(dir, &Files::new(), &files)
}

/// Builds the candidate's library, and writes its `lib/` and `include/` to `dir`, which must be empty
/// or new.
pub(crate) fn library(session: &Session<'_>, candidate: &Candidate, dir: &Path) -> Result<()> {
    if session.config.library.is_none() {
        return Err(Error::usage("the project has no library").hint(
            "`ferry export rust` writes a program's crate; a library needs a [library] table",
        ));
    }
    refuse_filled(dir)?;
    let (files, mut requirements) = checks::load(session, candidate)?;
    requirements.policy.allow_unsafe = true;
    let first = |findings: Vec<Finding>| {
        let error = findings.into_iter().find(|finding| finding.rule != "warning");
        let why = error.map(|finding| finding.to_string()).unwrap_or_default();
        Error::refused(format!("the crate is no drop-in for the C: {why}"))
            .hint("`ferry check` shows all that is wrong")
    };
    let checked = session.cargo.checked(&files, &requirements.policy)?.map_err(first)?;
    let wanted = requirements.policy.library().map(|package| &package.interface);
    let findings = wanted.map(|wanted| differences(wanted, &checked.interface)).unwrap_or_default();
    if !findings.is_empty() {
        return Err(first(findings));
    }
    let project = session.project;
    if files == project.rust_files()? && !status::of(project, &*project.state()?)?.done {
        let warning =
            Error::usage("the migration is not done, so this library may differ from the C");
        session.events.warning(&warning.hint("`ferry status` says what is left"));
    }
    require_empty(dir)?;
    session.cargo.install(&files, &requirements.policy, dir)?.map_err(first)
}

/// Writes the level's C to `dir`, which must be empty or new, with a `ferry.toml` that names the
/// level's cases.
pub(crate) fn c(session: &Session<'_>, id: LevelId, dir: &Path) -> Result<()> {
    let project = session.project;
    let state = project.state()?;
    let level = state.level(id)?;
    trees::c_of(level)?;
    require_empty(dir)?;
    trees::copy_c(session.oracle(), &project.repo, Some(level), dir)?;
    let mut config = project.read_text(config::FILE)?.unwrap_or_default();
    // The top level is the project as it is.
    if !state.is_top(id) {
        config = narrowed(session, &state, id, &config)?;
        for case in levels::shrunk_up_to(session, &state, id)? {
            config += &write_case(&case, dir)?;
        }
        // The whole suite would run into the level's cuts, so its calls go in its place.
        let cases = levels::cases_up_to(session, &state, id)?;
        for recorded in cases.iter().filter(|recorded| recorded.origin == Origin::Captured) {
            let name = format!("captured/{}", recorded.case.name);
            config += &write_case(&Case { name, ..recorded.case.clone() }, dir)?;
        }
    }
    folder::write(&dir.join(config::FILE), config.as_bytes())
}

/// The text of a `ferry.toml`, with each `[[tests]]` table narrowed to the level's cases.
fn narrowed(session: &Session<'_>, state: &State, level: LevelId, text: &str) -> Result<String> {
    let Session { config, recording, .. } = session;
    let mut document: DocumentMut = text.parse().cannot("read ferry.toml")?;
    let cases = levels::cases_up_to(session, state, level)?;
    let whole = cases.iter().filter(|it| matches!(it.origin, Origin::File | Origin::Driver));
    let files: BTreeSet<_> = whole.map(|recorded| &recorded.case.file).collect();
    let mut narrowed = Vec::new();
    for table in &config.tests {
        let table = std::slice::from_ref(table);
        let matched = ferry_oracle::cases::discover(&recording.source(), &config.program, table)?;
        let kept = matched.iter().filter(|case| files.contains(&case.file));
        narrowed.push(kept.map(|case| globset::escape(&case.file)).collect::<Array>());
    }
    document.remove("bench");
    if let Some(tables) = document.get_mut("tests").and_then(|it| it.as_array_of_tables_mut()) {
        for (table, files) in tables.iter_mut().zip(narrowed) {
            table["files"] = value(files);
        }
        tables.retain(|table| table["files"].as_array().is_some_and(|files| !files.is_empty()));
    }
    Ok(document.to_string())
}

/// Writes a case that is in no file of the project as a script. Returns its `[[tests]]` table.
fn write_case(case: &Case, dir: &Path) -> Result<String> {
    let name = format!("{}.sh", case.name);
    let stdin = format!("{}.stdin", case.name);
    let mut script = String::new();
    for folder in case.caller.folders.iter().chain([&case.cwd]).filter(|it| !it.is_empty()) {
        script += &format!("mkdir -p {}\n", quote(format!("./{folder}")));
    }
    for (path, bytes) in &case.files {
        let copy = format!("{}.files/{path}", case.name);
        folder::write(&dir.join(&copy), &bytes.0)?;
        let parent = path.rsplit_once('/').map(|(parent, _)| quote(format!("./{parent}")));
        script.extend(parent.map(|parent| format!("mkdir -p {parent}\n")));
        script += &format!("cat {} >{}\n", quote(&copy), quote(path));
    }
    for (path, target) in &case.caller.links {
        script += &format!("ln -sf -- {} {}\n", quote(target), quote(path));
    }
    folder::write(&dir.join(&stdin), &case.stdin.0)?;
    let cwd = quote(format!("./{}", case.cwd));
    script += &format!("cat {} | {{ cd {cwd} && {}\n}}\n", quote(&stdin), case.command);
    folder::write(&dir.join(&name), script.as_bytes())?;

    let files = Value::from(globset::escape(&name));
    let env = InlineTable::from_iter(&case.env);
    let mut table = format!(
        "\n[[tests]]\nfiles = {files}\nrun = \"sh {{file}}\"\nsplit = false\nenv = {env}\n"
    );
    let caller = &case.caller;
    if let Some(umask) = caller.umask {
        table += &format!("umask = \"{umask:03o}\"\n");
    }
    if !caller.unset.is_empty() {
        table += &format!("unset = {}\n", Array::from_iter(&caller.unset));
    }
    Ok(table)
}

pub(crate) fn require_empty(dir: &Path) -> Result<()> {
    refuse_filled(dir)?;
    fs::create_dir_all(dir).cannot(format_args!("create {}", dir.display()))
}

fn refuse_filled(dir: &Path) -> Result<()> {
    if dir.is_file() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::usage(format!("{} is not empty", dir.display()))
            .hint("name a new or empty folder"));
    }
    Ok(())
}
