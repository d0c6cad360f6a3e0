//! The baseline's files. Each fact has lines of its own, so that git can merge two baselines.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use ferry_model::baseline::Ledger;
use ferry_model::case::{BreakingInput, Case, KeptCase};
use ferry_model::config::{InsidePath, decode};
use ferry_model::{Context, Digest, Error, Files, Result, TreeId};
use ferry_oracle::Manifest;
use ferry_store::folder::BASELINE;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub(super) const FORMAT: u32 = 1;
pub(super) const SUMMARY: &str = "baseline.json";
const KEPT: &str = "kept-cases.jsonl";
const BUGS: &str = "bugs-in-c.jsonl";
const SEEDS: &str = "seeds/";
const COPIES: &str = "copies/";

/// These keep the project's own settings for git from dropping or rewriting a seed.
const FOR_GIT: [(&str, &str); 2] = [
    (".gitattributes", "# Written by Ferry.\n* -text\n*.jsonl merge=union\n"),
    (".gitignore", "!*\n"),
];

/// All that the folder holds.
#[derive(Debug, Clone, PartialEq)]
pub(super) struct Baseline {
    pub summary: Summary,
    pub kept: Vec<KeptCase>,
    pub bugs_in_c: Vec<BreakingInput>,
    pub seeds: Files,
    /// The files that git cannot give back, by their ids.
    pub copies: Files,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Summary {
    pub format: u32,
    /// The crate that was accepted.
    pub rust: TreeId,
    #[serde(flatten)]
    pub ledger: Ledger,
    pub gate_settings: Digest,
    /// The C that was ported, with git's id for each file.
    pub c: BTreeMap<String, String>,
    /// The scripts that built it, likewise.
    pub scripts: BTreeMap<String, String>,
    /// The project for which the verdict was given.
    pub recorded: Manifest,
}

impl Baseline {
    pub(super) fn files(&self) -> Result<Files> {
        let summary = serde_json::to_string_pretty(&self.summary).cannot("encode the baseline")?;
        let mut files = Files::from(FOR_GIT.map(|(name, text)| (name.to_owned(), text.into())));
        files.insert(SUMMARY.to_owned(), format!("{summary}\n").into_bytes());
        let lists = [(KEPT, one_to_a_line(&self.kept)?), (BUGS, one_to_a_line(&self.bugs_in_c)?)];
        for (name, text) in lists.into_iter().filter(|(_, text)| !text.is_empty()) {
            files.insert(name.to_owned(), text.into_bytes());
        }
        for (folder, own) in [(SEEDS, &self.seeds), (COPIES, &self.copies)] {
            files
                .extend(own.iter().map(|(path, bytes)| (format!("{folder}{path}"), bytes.clone())));
        }
        Ok(files)
    }

    pub(super) fn parse(files: &Files) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let text = |name: &str| decode(files.get(name).map_or(&[], Vec::as_slice));
        let json = text(SUMMARY);
        let head: Head = serde_json::from_str(&json).map_err(|cause| damaged(SUMMARY, cause))?;
        if head.format > FORMAT {
            let error = Error::usage(format!("rust/{BASELINE} is from a later Ferry"));
            return Err(error.hint("install the release that your team uses"));
        }
        let under = |folder: &str| {
            let own = files.iter().filter_map(|it| Some((it.0.strip_prefix(folder)?, it.1)));
            own.map(|(path, bytes)| (path.to_owned(), bytes.clone())).collect()
        };
        let baseline = Self {
            summary: serde_json::from_str(&json).map_err(|cause| damaged(SUMMARY, cause))?,
            kept: parse_lines(KEPT, &text(KEPT))?,
            bugs_in_c: parse_lines(BUGS, &text(BUGS))?,
            seeds: under(SEEDS),
            copies: under(COPIES),
        };
        baseline.validate()?;
        Ok(baseline)
    }

    /// A baseline may come from anyone who can commit, and its paths are written to.
    fn validate(&self) -> Result<()> {
        let levels = &self.summary.ledger.levels;
        let ids: BTreeSet<_> = levels.iter().map(|level| level.rung.id).collect();
        let starts_accepted = levels.first().is_some_and(|level| level.accepted);
        if ids.len() < levels.len()
            || !starts_accepted
            || !levels.is_sorted_by_key(|it| !it.accepted)
        {
            return Err(damaged(SUMMARY, "its levels are no ladder that was accepted in order"));
        }
        let sources = self.summary.c.keys().chain(self.summary.scripts.keys());
        all_inside(SUMMARY, sources)?;
        for kept in &self.kept {
            let id = kept.case.name.strip_prefix("generated/").unwrap_or_default();
            if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) {
                return Err(damaged(KEPT, format!("{:?} is no kept case's name", kept.case.name)));
            }
            all_inside(KEPT, paths_of(&kept.case))?;
        }
        self.bugs_in_c.iter().try_for_each(|bug| all_inside(BUGS, paths_of(&bug.case)))
    }
}

fn paths_of(case: &Case) -> impl Iterator<Item = &String> {
    case.files.keys().chain([&case.cwd, &case.file])
}

fn all_inside<'a>(file: &str, mut paths: impl Iterator<Item = &'a String>) -> Result<()> {
    let inside = |path: &String| InsidePath::try_from(path.clone()).map(drop);
    paths.try_for_each(inside).map_err(|cause| damaged(file, cause))
}

fn one_to_a_line(values: &[impl Serialize]) -> Result<String> {
    let line = |value| Ok(serde_json::to_string(value).cannot("encode a case")? + "\n");
    values.iter().map(line).collect()
}

fn parse_lines<T: DeserializeOwned>(file: &str, text: &str) -> Result<Vec<T>> {
    let values = serde_json::Deserializer::from_str(text).into_iter();
    values.map(|value| value.map_err(|cause| damaged(file, cause))).collect()
}

fn damaged(file: &str, cause: impl Display) -> Error {
    Error::usage(format!("rust/{BASELINE}/{file} cannot be read: {cause}")).hint(
        "if a merge left conflicts there, take either side whole, and `ferry run` judges the port \
         again; otherwise restore the file with git",
    )
}
