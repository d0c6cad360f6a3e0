//! A level's C or Rust, as files, a diff, or a tree that builds alone.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ferry_model::case::Case;
use ferry_model::state::{Level, State};
use ferry_model::{Context, Error, Files, LevelId, Result, TreeId, config, hunk};
use ferry_oracle::shell::quote;
use ferry_oracle::{Origin, tree};
use ferry_store::folder;
use serde::{Deserialize, Serialize};
use toml_edit::{Array, DocumentMut, InlineTable, Value, value};

use crate::{Lab, Project};

/// One side of a level.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    /// Its reduced C.
    C,
    /// Its translation.
    Rust,
}

impl Project {
    /// The level's files before and after what it adds. For Rust that waits for review, this is
    /// the proposal.
    pub fn sides(&self, language: Language, id: LevelId) -> Result<(Files, Files)> {
        let (old, new) = trees(&*self.state()?, language, id)?;
        Ok((self.repo.read(&old)?, self.repo.read(&new)?))
    }

    /// What the level adds, as a unified diff.
    pub fn diff(&self, language: Language, level: LevelId) -> Result<String> {
        self.sides(language, level).map(|(old, new)| hunk::unified(&old, &new))
    }

    /// Writes the level's crate to `dir`, which must be empty or new.
    pub fn export_rust(&self, level: LevelId, dir: &Path) -> Result<()> {
        let files = self.repo.read(&self.state()?.work(level)?.tree)?;
        require_empty(dir)?;
        folder::update(dir, &Files::new(), &files)
    }
}

impl Lab<'_> {
    /// Writes the level's C to `dir`, which must be empty or new, with a `ferry.toml` that names
    /// the level's cases.
    pub fn export_c(&self, level: LevelId, dir: &Path) -> Result<()> {
        let state = self.project.state()?;
        c_of(state.level(level)?)?;
        require_empty(dir)?;
        self.copy_c(&state, Some(level), dir)?;
        let mut config = self.config_of(&state, level)?;
        // The top level is the project as it is.
        if state.levels.last().is_some_and(|top| top.id != level) {
            for case in self.shrunk_up_to(&state, level)? {
                config += &write_case(&case, dir)?;
            }
        }
        folder::write(&dir.join(config::FILE), config.as_bytes())
    }

    /// Copies the project as it was recorded, with the C of `level` if there is one.
    pub(crate) fn copy_c(&self, state: &State, level: Option<LevelId>, to: &Path) -> Result<()> {
        tree::copy_project(&self.recording.source(), to)?;
        let Some(level) = level else { return Ok(()) };
        tree::apply(&self.overlay(self.project.repo.read(&c_of(state.level(level)?)?)?), to)
    }

    /// What turns the recorded project into one with the sources `c`.
    pub(crate) fn overlay(&self, c: Files) -> tree::Overlay {
        let written = self.recording.summary.sources.iter().filter(|source| !source.generated);
        let gone = written.map(|source| (source.path.clone(), None));
        gone.chain(c.into_iter().map(|(path, bytes)| (path, Some(bytes)))).collect()
    }

    /// The user's `ferry.toml`, with each `[[tests]]` table narrowed to the files of the level's cases.
    fn config_of(&self, state: &State, level: LevelId) -> Result<String> {
        let text = self.project.read_text(config::FILE)?.unwrap_or_default();
        let mut document: DocumentMut = text.parse().cannot("read ferry.toml")?;
        if state.levels.last().is_some_and(|top| top.id == level) {
            return Ok(text);
        }
        let standard = self.standard(state, Some(level))?;
        let whole = standard.cases.iter().filter(|recorded| recorded.origin != Origin::Call);
        let files = whole
            .map(|recorded| &recorded.case.file)
            .chain(&standard.waived)
            .collect::<BTreeSet<_>>();
        let (source, program) = (self.recording.source(), &self.config.program);
        let mut narrowed = Vec::new();
        for suite in &self.config.tests {
            let cases =
                ferry_oracle::cases::discover(&source, program, std::slice::from_ref(suite))?;
            let kept = cases.iter().filter(|case| files.contains(&case.file));
            narrowed.push(kept.map(|case| globset::escape(&case.file)).collect::<Array>());
        }
        document.remove("bench");
        if let Some(tables) =
            document.get_mut("tests").and_then(|tests| tests.as_array_of_tables_mut())
        {
            for (table, files) in tables.iter_mut().zip(narrowed) {
                table["files"] = value(files);
            }
            tables.retain(|table| table["files"].as_array().is_some_and(|files| !files.is_empty()));
        }
        Ok(document.to_string())
    }
}

/// Writes a case that is in no file of the project as a script. Returns its `[[tests]]` table.
fn write_case(case: &Case, dir: &Path) -> Result<String> {
    let (name, stdin) = (format!("{}.sh", case.name), format!("{}.stdin", case.name));
    let mut script = String::new();
    for (path, bytes) in &case.files {
        let copy = format!("{}.files/{path}", case.name);
        folder::write(&dir.join(&copy), &bytes.0)?;
        let parent = path.rsplit_once('/').map(|(parent, _)| quote(format!("./{parent}")));
        script.extend(parent.map(|parent| format!("mkdir -p {parent}\n")));
        script += &format!("cat {} >{}\n", quote(&copy), quote(path));
    }
    folder::write(&dir.join(&stdin), &case.stdin.0)?;
    let cwd = quote(format!("./{}", case.cwd));
    script += &format!("cat {} | {{ cd {cwd} && {}\n}}\n", quote(&stdin), case.command);
    folder::write(&dir.join(&name), script.as_bytes())?;

    let (files, env) = (Value::from(globset::escape(&name)), InlineTable::from_iter(&case.env));
    Ok(format!("\n[[tests]]\nfiles = {files}\nrun = \"sh {{file}}\"\nsplit = false\nenv = {env}\n"))
}

/// The trees that [`Project::sides`] reads.
pub(crate) fn trees(state: &State, language: Language, id: LevelId) -> Result<(TreeId, TreeId)> {
    let level = state.level(id)?;
    Ok(match (language, level.proposal()) {
        (Language::C, _) => (state.below(id).map_or(Ok(TreeId::empty()), c_of)?, c_of(level)?),
        (Language::Rust, Some(proposal)) => (proposal.base.clone(), proposal.result.clone()),
        (Language::Rust, None) => {
            state.work(id).map(|work| (work.base.clone(), work.tree.clone()))?
        }
    })
}

fn c_of(level: &Level) -> Result<TreeId> {
    level.reduction.as_ref().map(|reduction| reduction.c.clone()).ok_or_else(|| {
        Error::refused(format!("{} has no C of its own yet", level.id))
            .hint("run `ferry run --until reduce`")
    })
}

pub(crate) fn require_empty(dir: &Path) -> Result<()> {
    if dir.is_file() || fs::read_dir(dir).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::usage(format!("{} is not empty", dir.display()))
            .hint("name a new or empty folder"));
    }
    fs::create_dir_all(dir).cannot(format_args!("create {}", dir.display()))
}
