//! Working out what a recording depends on, from what its build and its cases used.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use bstr::ByteSlice;
use ferry_model::config::Config;
use ferry_model::{Digest, Result};
use regex::bytes::Regex;

use super::inventory::{Inventory, Settings};
use super::logs::OpenLogs;
use super::stored_path::StoredPath;
use super::{Dependencies, kinds, makefiles, mentions};
use crate::cases::{self, Found};
use crate::tree::{self, Kind};
use crate::usage::Usage;

/// The project as it was copied for a recording.
pub(crate) struct Snapshot<'a> {
    config: &'a Config,
    /// The folder that holds the copy.
    copy: &'a Path,
    fingerprint: Digest,
    /// The hash of each file and link.
    files: BTreeMap<PathBuf, Digest>,
    folders: BTreeSet<PathBuf>,
    /// The files that count whether or not a program opens them, and need not exist.
    declared: BTreeSet<PathBuf>,
    /// The names in the commands of the build and the cases.
    names: BTreeSet<String>,
}

impl<'a> Snapshot<'a> {
    /// Copies the project at `root` to `copy`, without the logs that are being written.
    pub(crate) fn take(root: &Path, config: &'a Config, copy: &'a Path) -> Result<Self> {
        // All hashes are taken before the copy, so that an edit during it makes the recording stale.
        let mut snapshot = Self {
            config,
            copy,
            fingerprint: tree::fingerprint(root, config)?,
            files: BTreeMap::new(),
            folders: BTreeSet::new(),
            declared: BTreeSet::new(),
            names: mentions::in_command(&config.program.build),
        };
        let logs = OpenLogs::find();
        let (logs, entries): (Vec<_>, Vec<_>) =
            tree::list(root)?.into_iter().partition(|entry| logs.has(entry));
        for log in logs {
            tracing::info!("leaving out {}, which is still being written", log.path.display());
        }
        for entry in entries.iter().filter(|entry| !tree::is_product(&entry.path, config)) {
            if let Some(digest) = tree::contents(root, entry)? {
                snapshot.files.insert(entry.path.clone(), digest);
            } else {
                snapshot.folders.insert(entry.path.clone());
            }
            if matches!(entry.kind, Kind::Link(_)) || kinds::is_source(&entry.path) {
                snapshot.declared.insert(entry.path.clone());
            }
        }
        tree::copy(root, &entries, copy)?;
        Ok(snapshot)
    }

    pub(crate) fn fingerprint(&self) -> &Digest {
        &self.fingerprint
    }

    /// Notes the files that these cases and their tables name.
    pub(crate) fn add_cases(&mut self, found: &[Found<'_>]) {
        for Found { case, sidecars, .. } in found {
            let inputs = cases::inputs(self.copy, case).into_iter().map(PathBuf::from);
            for path in inputs.chain(sidecars.iter().cloned()) {
                self.declared.insert(tree::real_path(self.copy, &path).unwrap_or(path));
            }
            for text in case.env.values().chain([&case.command]) {
                self.names.extend(mentions::in_command(text));
            }
        }
    }

    /// Benchmarks are not run while recording, so every file that they mention counts.
    pub(crate) fn add_benchmarks(&mut self, found: &[Found<'_>]) {
        self.add_cases(found);
        let names: Vec<_> = self.files.keys().map(|path| kinds::name(path)).collect();
        let scripts = found.iter().map(|found| Path::new(&found.case.file));
        let mentioned = mentions::in_files(self.copy, scripts, &names);
        let inputs = self.files.keys().filter(|path| mentioned.contains(kinds::name(path)));
        self.declared.extend(inputs.cloned());
    }

    /// What the recording depends on, given what the build and the cases used.
    pub(crate) fn dependencies(mut self, build: &Usage, cases: &Usage) -> Dependencies {
        let case_files = cases::files(self.copy, self.config);
        self.declared.extend(case_files.iter().filter_map(|path| tree::real_path(self.copy, path)));
        let files: Vec<_> = self.files.keys().map(PathBuf::as_path).collect();
        let mut wildcards = wildcards(self.config.program.build.as_bytes());
        for &file in files.iter().filter(|file| build.has(file) && !kinds::is_c(file)) {
            wildcards.extend(self::wildcards(&fs::read(self.copy.join(file)).unwrap_or_default()));
            if kinds::is_makefile(file) {
                self.declared.extend(
                    makefiles::idle_prerequisites(self.copy, file, &files)
                        .into_iter()
                        .filter(|path| self.files.contains_key(path)),
                );
            }
        }

        let mut inputs = BTreeMap::new();
        let mut others = stored(&self.folders);
        for (path, digest) in &self.files {
            if self.declared.contains(path) || build.has(path) || cases.has(path) {
                inputs.insert(StoredPath(path.clone()), digest.clone());
            } else {
                others.insert(StoredPath(path.clone()));
            }
        }
        let root = PathBuf::new();
        // Where events were lost, a folder may have been listed unseen.
        let is_listed = |folder: &&PathBuf| {
            cases.listed.contains(*folder)
                || cases.has(folder)
                || build.has(folder)
                || build.listed.contains(*folder) && self.is_read_whole(folder, build)
        };
        let used = [&self.declared, &build.changed, &cases.changed].into_iter().flatten();
        let opened = cases.opened.iter().filter(|path| !tree::is_product(path, self.config));
        let case_inputs = opened.chain(&case_files);
        let inventory = Inventory {
            settings: Settings::of(self.config),
            inputs,
            others,
            cases: stored(&case_files),
            wanted: stored(used.filter(|path| !self.files.contains_key(*path))),
            listed: stored(self.folders.iter().chain([&root]).filter(is_listed)),
            searched: stored(&build.listed),
            wildcards,
            case_folders: stored(case_inputs.map(|path| kinds::folder(path))),
            names: self.names,
        };
        Dependencies { fingerprint: self.fingerprint, inventory: Some(Box::new(inventory)) }
    }

    /// Whether the build seems to take every file in `folder` for data, as `cat data/*` does.
    fn is_read_whole(&self, folder: &Path, build: &Usage) -> bool {
        let below = self.files.range(folder.to_owned()..).map(|(path, _)| path);
        let files: Vec<_> = below
            .take_while(|path| path.starts_with(folder))
            .filter(|path| kinds::folder(path) == folder && !kinds::name(path).starts_with('.'))
            .collect();
        let has_only_sources = !files.is_empty() && files.iter().all(|file| kinds::is_source(file));
        !has_only_sources && files.iter().all(|file| build.has(file))
    }
}

/// The extensions in a script's wildcards, such as `txt` for `*.txt`, except where it cleans up.
fn wildcards(script: &[u8]) -> BTreeSet<String> {
    static WILDCARD: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?-u)\*\.(\w+)").expect("the pattern is valid"));
    static CLEANING: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i-u)\brm\b|cleanfiles").expect("the pattern is valid"));

    let mut extensions = BTreeSet::new();
    for command in script.replace("\\\n", " ").split(|byte| b"\n;&".contains(byte)) {
        if command.contains_str("*.") && !CLEANING.is_match(command) {
            extensions.extend(
                WILDCARD.captures_iter(command).map(|found| found[1].to_str_lossy().into_owned()),
            );
        }
    }
    extensions
}

fn stored(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> BTreeSet<StoredPath> {
    paths.into_iter().map(|path| StoredPath(path.as_ref().into())).collect()
}
