//! Writing the read-only files of `.ferry/view/`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::sync::Arc;

use ferry_model::state::State;
use ferry_model::{Context, Error, Files, LevelId, Result, TreeId, hunk};
use ferry_store::folder;
use serde::Serialize;

use super::{Activity, LevelCrate, Place, Snapshot, Viewer, pages, proposal_pages};
use crate::levels::trees::{Language, trees};
use crate::output::report;
use crate::project::Project;
use crate::project::layout::{Turn, VIEW};
use crate::refine;

/// Stands for the side that an added or a removed file lacks.
const EMPTY: &str = "empty";

/// A file before and after a level.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair {
    /// Its path within its tree.
    pub file: String,
    /// The view of it before.
    pub base: Place,
    /// The view of it after.
    pub result: Place,
    /// What happens to it.
    pub change: FileChange,
}

/// What a level does to a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum FileChange {
    /// It comes.
    Added,
    /// It goes.
    Removed,
    /// It changes.
    Modified,
}

impl Viewer {
    /// Writes both sides of a level and their diff, and returns the files that differ.
    pub fn show_level(&self, language: Language, level: LevelId) -> Result<Vec<Pair>> {
        let (project, state) = (&self.project, self.project.state()?);
        let (old, new) = write_level(project, &state, language, level)?;
        let below = state.below(level).map_or(level, |below| below.id);
        Ok(pairs(&old, &new, PartialEq::eq, |file| match language {
            Language::C => (Place::Reduced(below, file.clone()), Place::Reduced(level, file)),
            Language::Rust => (Place::Base(level, file.clone()), Place::Result(level, file)),
        }))
    }

    /// Writes the C or Rust file at `place` as it is at `level`, and says where.
    pub fn show_at_level(&self, place: &Place, level: LevelId) -> Result<Place> {
        let (language, file, view) = match (place, place.in_crate()) {
            (_, Some(file)) => (Language::Rust, file, Place::Result(level, file.to_owned())),
            (Place::Other(file) | Place::Reduced(_, file), _) => {
                (Language::C, file.as_str(), Place::Reduced(level, file.clone()))
            }
            _ => return Err(Error::usage(format!("{} is neither C nor Rust", place.path()))),
        };
        let (_, files) = write_level(&self.project, &*self.project.state()?, language, level)?;
        files.contains_key(file).then_some(view).ok_or_else(|| {
            Error::refused(format!("{level} has no {file}")).hint("a later level may add it")
        })
    }

    /// Writes what the agent said and did in the latest task, and says where.
    pub fn show_log(&self) -> Result<Place> {
        match Activity::latest(&self.project, 1)? {
            None => Err(Error::refused("no agent has had a task yet").hint("start a run")),
            Some(Activity { lines, .. }) if lines.is_empty() => {
                self.show("task.log", b"The agent has said nothing.\n")
            }
            Some(Activity { task, .. }) => {
                let (log, root) = (self.project.paths.activity(task), &self.project.paths.root);
                Ok(Place::of(&log.strip_prefix(root).unwrap_or(&log).to_string_lossy()))
            }
        }
    }

    /// Writes the report, and says where.
    pub fn show_report(&self) -> Result<Place> {
        self.show("report.html", report::html(&self.project)?.as_bytes())
    }

    /// Writes the trees of the latest refinement's searches, and says where.
    pub fn show_search(&self) -> Result<Place> {
        self.show("search.md", pages::search(&refine::searches(&self.project)).as_bytes())
    }

    /// Writes a file that is only shown, and says where.
    pub(super) fn show(&self, name: &str, text: &[u8]) -> Result<Place> {
        let place = Place::view(name);
        write(&self.project, &place.path(), text).map(|()| place)
    }
}

impl LevelCrate {
    /// The files that the level changes.
    pub fn pairs(&self) -> Vec<Pair> {
        let places =
            |file: String| (Place::Base(self.level, file.clone()), Place::Result(self.level, file));
        pairs(&self.change.base, &self.change.result, Arc::ptr_eq, places)
    }
}

pub(super) fn pairs<T>(
    old: &BTreeMap<String, T>,
    new: &BTreeMap<String, T>,
    same: impl Fn(&T, &T) -> bool,
    places: impl Fn(String) -> (Place, Place),
) -> Vec<Pair> {
    let pair = |file: &String| {
        let (base, result) = places(file.clone());
        let (base, result, change) = match (old.get(file), new.get(file)) {
            (Some(old), Some(new)) if same(old, new) => return None,
            (None, _) => (Place::view(EMPTY), result, FileChange::Added),
            (_, None) => (base, Place::view(EMPTY), FileChange::Removed),
            _ => (base, result, FileChange::Modified),
        };
        Some(Pair { file: file.clone(), base, result, change })
    };
    let files: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let mut pairs: Vec<Pair> = files.into_iter().filter_map(pair).collect();
    pairs.sort_by_key(|pair| is_stub_header(&pair.file));
    pairs
}

/// Ferry's own header comes last in a diff, so that the diff opens on the program.
fn is_stub_header(file: &str) -> bool {
    file.rsplit('/').next() == Some(ferry_ladder::STUB_HEADER)
}

fn unified(old: &Files, new: &Files) -> String {
    let split = |files: &Files| -> (Files, Files) {
        files.clone().into_iter().partition(|(file, _)| is_stub_header(file))
    };
    let (old_headers, old_program) = split(old);
    let (new_headers, new_program) = split(new);
    hunk::unified(&old_program, &new_program) + &hunk::unified(&old_headers, &new_headers)
}

/// Writes the pages, the Rust that can still change, and again whatever else was once asked for.
pub(super) fn write_all(
    project: &Project,
    snapshot: &Snapshot,
    written: &mut BTreeMap<Place, (TreeId, TreeId)>,
) -> Result<()> {
    let state = &snapshot.state;
    for level in state.reviewable().map(|level| level.id) {
        for language in [Language::C, Language::Rust] {
            let diff = Place::Diff(language, level);
            let is_there = project.paths.root.join(diff.path()).exists();
            let is_live = language == Language::Rust && snapshot.crate_of(level).is_some();
            match trees(state, language, level) {
                Ok(trees) if is_there && written.get(&diff) == Some(&trees) => {}
                Ok(trees) if is_there || is_live => {
                    write_level(project, state, language, level)?;
                    written.insert(diff, trees);
                }
                Err(_) if is_there => remove_level(project, language, level)?,
                _ => {}
            }
        }
    }
    proposal_pages::write_all(project, snapshot, written)?;
    for question in &state.questions {
        let page = pages::escalation(question);
        write(project, &Place::Escalation(question.escalation.id).path(), page.as_bytes())?;
    }
    write(project, &Place::view(EMPTY).path(), b"")?;
    write(project, &Place::Status.path(), pages::status(snapshot).as_bytes())
}

fn write_level(
    project: &Project,
    state: &State,
    language: Language,
    level: LevelId,
) -> Result<(Files, Files)> {
    let (old, new) = trees(state, language, level)?;
    let (old, new) = (project.repo.read(&old)?, project.repo.read(&new)?);
    let _one_editor = project.paths.wait_for(Turn::WriteView)?;
    if language == Language::Rust {
        mirror(project, &format!("{VIEW}/{level}/base"), &old)?;
        mirror(project, &format!("{VIEW}/{level}/rust"), &new)?;
    } else {
        if let Some(below) = state.below(level) {
            mirror(project, &format!("{VIEW}/{}/c", below.id), &old)?;
        }
        mirror(project, &format!("{VIEW}/{level}/c"), &new)?;
    }
    write(project, &Place::Diff(language, level).path(), unified(&old, &new).as_bytes())?;
    Ok((old, new))
}

fn remove_level(project: &Project, language: Language, level: LevelId) -> Result<()> {
    let _one_editor = project.paths.wait_for(Turn::WriteView)?;
    let folders: &[&str] = if language == Language::C { &["c"] } else { &["base", "rust"] };
    for folder in folders {
        mirror(project, &format!("{VIEW}/{level}/{folder}"), &Files::new())?;
    }
    // Another editor may have been first.
    let _ = fs::remove_file(project.paths.root.join(Place::Diff(language, level).path()));
    Ok(())
}

/// Makes the folder `dir` hold `files`. A file that stays the same is not touched.
pub(super) fn mirror(project: &Project, dir: &str, files: &Files) -> Result<()> {
    let path = project.paths.root.join(dir);
    let old = folder::read(&path)?;
    let staying = old.iter().filter(|(file, _)| files.contains_key(*file));
    folder::update(
        &path,
        &old,
        &staying.map(|(file, bytes)| (file.clone(), bytes.clone())).collect(),
    )?;
    let mut changed = files.iter().filter(|(file, bytes)| old.get(*file) != Some(bytes));
    changed.try_for_each(|(file, bytes)| write(project, &format!("{dir}/{file}"), bytes))
}

pub(super) fn write(project: &Project, path: &str, bytes: &[u8]) -> Result<()> {
    let file = project.paths.root.join(path);
    if fs::read(&file).is_ok_and(|old| old == bytes) {
        return Ok(());
    }
    folder::write(&file, bytes)?;
    fs::set_permissions(&file, Permissions::from_mode(0o444)).cannot(format_args!("protect {path}"))
}
