//! The part of a recording's dependencies that is the same in every clone of the project.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ferry_model::config::Config;
use ferry_model::{Digest, Result};
use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, Settings};
use super::stored_path::StoredPath;
use super::{Dependencies, kinds};
use crate::{cases, tree};

/// The hashes of the settings and of the files that a recording has read.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manifest {
    settings: Settings,
    files: BTreeMap<StoredPath, Digest>,
}

impl Dependencies {
    /// The manifest of the files that `is_shared`. There is none for a bare fingerprint.
    pub fn manifest(&self, is_shared: impl Fn(&Path) -> bool) -> Option<Manifest> {
        let inventory = self.inventory.as_ref()?;
        let mut files = inventory.inputs.clone();
        files.retain(|StoredPath(path), _| is_shared(path));
        Some(Manifest { settings: inventory.settings.clone(), files })
    }

    /// The dependencies of a recording that was made elsewhere. Of the files at `root` that its
    /// manifest lacks, only sources and cases count as new.
    pub fn of_manifest(manifest: Manifest, root: &Path, config: &Config) -> Result<Self> {
        let fingerprint = Digest::of_value(&manifest);
        let case_files = cases::files(root, config);
        let is_other = |path: &Path| {
            !manifest.files.contains_key(path)
                && !kinds::is_source(path)
                && !case_files.contains(path)
        };
        let present = tree::list(root)?.into_iter().map(|entry| entry.path);
        let others = present.filter(|path| is_other(path)).map(StoredPath).collect();
        let known_cases = case_files.iter().filter(|it| manifest.files.contains_key(it.as_path()));
        let inventory = Inventory {
            cases: known_cases.cloned().map(StoredPath).collect(),
            settings: manifest.settings,
            inputs: manifest.files,
            others,
            wanted: BTreeSet::new(),
            names: BTreeSet::new(),
            listed: BTreeSet::new(),
            searched: BTreeSet::new(),
            wildcards: BTreeSet::new(),
            case_folders: BTreeSet::new(),
        };
        Ok(Self { fingerprint, inventory: Some(Box::new(inventory)) })
    }

    /// The makefiles and their like among the files that the recording depends on.
    pub fn build_scripts(&self) -> impl Iterator<Item = &str> {
        let inputs = self.inventory.iter().flat_map(|inventory| inventory.inputs.keys());
        let scripts = inputs.filter(|it| kinds::is_source(&it.0) && !kinds::is_c(&it.0));
        scripts.filter_map(|path| path.0.to_str())
    }
}

/// The paths of all C in the project at `root`, whether or not its build uses them.
pub fn c_files(root: &Path) -> Result<Vec<String>> {
    let paths = tree::list(root)?.into_iter().map(|entry| entry.path);
    let c = paths.filter(|path| kinds::is_c(path));
    Ok(c.filter_map(|path| path.into_os_string().into_string().ok()).collect())
}
