//! How far a refinement has come, kept in `.ferry/refine.json` so that the next run goes on from
//! there, and so that an editor can show the searches.

use std::collections::BTreeMap;
use std::fs;

use ferry_model::config::Config;
use ferry_model::{Context, Digest, Files, LevelId, Result, TreeId};
use ferry_search::Tree;
use ferry_store::folder;
use serde::{Deserialize, Serialize};

use super::RefineOptions;
use crate::Project;

const FILE: &str = "refine.json";

/// The search for a safer version of one function.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// The function's file.
    pub file: String,
    /// Its name; `Type::name` for a method.
    pub function: String,
    /// The agents, in the order in which the tree numbers them.
    pub models: Vec<String>,
    /// How many cases run the function, where the C tells.
    pub cases: Option<usize>,
    /// Every candidate, with its reward. It prints as an outline.
    pub tree: Tree,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Ledger {
    /// Names the crate that the refinement started from, and what was asked.
    key: Digest,
    /// The place in the journal where it began. Answers are reused only within one refinement.
    pub began: u64,
    /// The crate so far, which has passed the gates.
    pub tree: TreeId,
    /// How many items each rule changed, once the rules have run.
    pub rules: Option<BTreeMap<String, usize>>,
    pub searches: Vec<Search>,
    finished: bool,
}

impl Ledger {
    /// The unfinished refinement of `origin`, or a new one.
    pub(super) fn open(
        project: &Project,
        origin: &TreeId,
        options: &RefineOptions,
        config: &Config,
    ) -> Result<Self> {
        let state = project.state()?;
        let recording = state.record.as_ref().map(|record| &record.fingerprint);
        let key = Digest::of_value(&(origin, recording, &options.functions, config.refine.rules));
        let unfinished = Self::load(project).filter(|old| old.key == key && !old.finished);
        Ok(unfinished.unwrap_or(Self {
            key,
            began: state.seq,
            tree: origin.clone(),
            rules: None,
            searches: Vec::new(),
            finished: false,
        }))
    }

    /// Commits `files` as the crate so far.
    pub(super) fn advance(
        &mut self,
        project: &Project,
        files: &Files,
        message: &str,
    ) -> Result<()> {
        self.tree = project.repo.write(files)?;
        project.repo.commit(&format!("rust/{}", LevelId::REFINE), "", &self.tree, message)?;
        self.save(project)
    }

    pub(super) fn finish(&mut self, project: &Project) -> Result<()> {
        self.finished = true;
        self.save(project)
    }

    pub(super) fn save(&self, project: &Project) -> Result<()> {
        folder::write(
            &project.paths.state(FILE),
            &serde_json::to_vec(self).cannot("save the refinement")?,
        )
    }

    fn load(project: &Project) -> Option<Self> {
        serde_json::from_slice(&fs::read(project.paths.state(FILE)).ok()?).ok()
    }
}

impl Project {
    /// The finished searches of the latest refinement, in order.
    pub fn searches(&self) -> Vec<Search> {
        Ledger::load(self).map(|ledger| ledger.searches).unwrap_or_default()
    }
}
