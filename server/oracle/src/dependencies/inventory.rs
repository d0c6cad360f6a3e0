//! The project as it was recorded, and comparing it with the project as it is.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::{LazyLock, Mutex, PoisonError};

use ferry_model::config::Config;
use ferry_model::text::printable;
use ferry_model::{Digest, Result};
use serde::{Deserialize, Serialize};

use super::logs::OpenLogs;
use super::stored_path::StoredPath;
use super::{Change, kinds, mentions};
use crate::cases;
use crate::tree::{self, Entry};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Inventory {
    pub(super) settings: Settings,
    /// The hash of each file and link whose contents count.
    pub(super) inputs: BTreeMap<StoredPath, Digest>,
    /// The other files and the folders, of which at most the presence counts.
    pub(super) others: BTreeSet<StoredPath>,
    /// The files that are cases.
    pub(super) cases: BTreeSet<StoredPath>,
    /// Paths that did not exist, but that the build, a case or a table looked for or made.
    pub(super) wanted: BTreeSet<StoredPath>,
    /// The names in the commands of the build and the cases.
    pub(super) names: BTreeSet<String>,
    /// The folders in which every entry counts.
    pub(super) listed: BTreeSet<StoredPath>,
    /// The folders that the build listed. Make lists any folder that it works in, so only files with
    /// one of the `wildcards` count there.
    pub(super) searched: BTreeSet<StoredPath>,
    /// The extensions that the build's scripts have in wildcards.
    pub(super) wildcards: BTreeSet<String>,
    /// The folders in which cases opened files.
    pub(super) case_folders: BTreeSet<StoredPath>,
}

/// The hashes of the tables that a recording depends on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Settings {
    program: Digest,
    tests: Digest,
    bench: Digest,
}

impl Settings {
    pub(super) fn of(config: &Config) -> Self {
        Self {
            program: Digest::of_value(&config.program),
            tests: Digest::of_value(&config.tests),
            bench: Digest::of_value(&config.bench),
        }
    }

    fn first_change(&self, now: &Self) -> Option<Change> {
        let table = if self.program != now.program {
            "the [program] table"
        } else if self.tests != now.tests {
            "a [[tests]] table"
        } else if self.bench != now.bench {
            "a [[bench]] table"
        } else {
            return None;
        };
        Some(Change(format!("{table} has changed")))
    }
}

impl Inventory {
    /// `key` tells this inventory from others in the process.
    pub(super) fn first_change(
        &self,
        root: &Path,
        config: &Config,
        key: &Digest,
    ) -> Result<Option<Change>> {
        if let Some(change) = self.settings.first_change(&Settings::of(config)) {
            return Ok(Some(change));
        }
        let mut entries = tree::list(root)?;
        entries.retain(|entry| !tree::is_product(&entry.path, config));
        let present: HashMap<_, _> =
            entries.iter().map(|entry| (entry.path.as_path(), entry)).collect();
        for (StoredPath(path), recorded) in &self.inputs {
            let is_case = self.cases.contains(path.as_path());
            let Some(entry) = present.get(path.as_path()) else {
                return Ok(Some(change(is_case, path, "is gone")));
            };
            if tree::contents(root, entry)?.as_ref() != Some(recorded) {
                return Ok(Some(change(is_case, path, "has changed")));
            }
        }

        let others = self.others.iter().map(|path| path.0.as_path());
        let gone: Vec<_> = others.filter(|path| !present.contains_key(path)).collect();
        if let Some(path) = self.whose_presence_counts(root, &gone, key).first() {
            return Ok(Some(change(false, path, "is gone")));
        }
        let new: Vec<_> = entries.iter().filter(|entry| !self.has(&entry.path)).collect();
        Ok(self.first_new(root, config, &new, key))
    }

    fn has(&self, path: &Path) -> bool {
        self.inputs.contains_key(path) || self.others.contains(path)
    }

    fn first_new(
        &self,
        root: &Path,
        config: &Config,
        new: &[&Entry],
        key: &Digest,
    ) -> Option<Change> {
        if new.is_empty() {
            return None;
        }
        let paths: Vec<_> = new.iter().map(|entry| entry.path.as_path()).collect();
        let counting = self.whose_presence_counts(root, &paths, key);
        let mut cases = cases::files(root, config);
        cases.retain(|case| !self.cases.contains(case.as_path()));
        // A new link can lead to cases under other names, and a new file can be reached by a link.
        let mut ways_to_cases = BTreeSet::new();
        for case in &cases {
            ways_to_cases.extend(case.ancestors().map(Path::to_owned));
            ways_to_cases.extend(tree::real_path(root, case));
        }

        let logs = LazyLock::new(OpenLogs::find);
        for entry in new {
            let is_folder = matches!(entry.kind, tree::Kind::Folder);
            let is_case = !is_folder && ways_to_cases.contains(&entry.path);
            if (is_case || counting.contains(entry.path.as_path())) && !logs.has(entry) {
                return Some(change(is_case, &entry.path, "is new"));
            }
        }
        None
    }

    /// Those of `paths` that the build or a case could notice by their coming or going.
    fn whose_presence_counts<'a>(
        &self,
        root: &Path,
        paths: &[&'a Path],
        key: &Digest,
    ) -> BTreeSet<&'a Path> {
        let names: BTreeSet<_> = paths.iter().map(|path| kinds::name(path)).collect();
        let mentioned = self.mentioned(root, names, key);
        let counts = |path: &&Path| {
            kinds::is_source(path)
                || self.wanted.contains(*path)
                || self.listed.contains(kinds::folder(path))
                || self.names.contains(kinds::name(path))
                || mentioned.contains(kinds::name(path))
                || self.matches_a_wildcard(path)
                || self.goes_with_a_case(path)
        };
        paths.iter().copied().filter(counts).collect()
    }

    fn matches_a_wildcard(&self, path: &Path) -> bool {
        let extension = path.extension().unwrap_or_default().to_string_lossy();
        let known_folder = path.ancestors().skip(1).find(|folder| self.has(folder));
        self.wildcards.contains(&*extension)
            && self.searched.contains(known_folder.unwrap_or(Path::new("")))
    }

    /// Whether a script could work this file's name out from a case's, as `a.in` from `a.sh`.
    fn goes_with_a_case(&self, path: &Path) -> bool {
        let stem = path.file_stem();
        let is_its_case =
            |StoredPath(case): &StoredPath| stem == case.file_stem() || stem == case.file_name();
        self.case_folders.contains(kinds::folder(path))
            && !kinds::is_backup(path)
            && self.cases.iter().any(is_its_case)
    }

    /// Those of `names` that an input mentions. The inputs must be as they were recorded.
    fn mentioned<'a>(
        &self,
        root: &Path,
        mut names: BTreeSet<&'a str>,
        key: &Digest,
    ) -> BTreeSet<&'a str> {
        // A note stays new until the next recording, so its name is asked about again and again.
        static ANSWERS: LazyLock<Mutex<HashMap<Digest, HashMap<String, bool>>>> =
            LazyLock::new(Mutex::default);

        let mut answers = ANSWERS.lock().unwrap_or_else(PoisonError::into_inner);
        let answers = answers.entry(key.clone()).or_default();
        let unknown: Vec<_> =
            names.iter().copied().filter(|name| !answers.contains_key(*name)).collect();
        if !unknown.is_empty() {
            let inputs = self.inputs.keys().map(|path| path.0.as_path());
            let found = mentions::in_files(root, inputs, &unknown);
            answers.extend(unknown.iter().map(|&name| (name.to_owned(), found.contains(name))));
        }
        names.retain(|name| answers[*name]);
        names
    }
}

fn change(is_case: bool, path: &Path, what: &str) -> Change {
    let article = if is_case { "the case " } else { "" };
    Change(format!("{article}{} {what}", printable(&path.to_string_lossy())))
}
