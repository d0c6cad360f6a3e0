//! How far a refinement has come, so that the next run goes on from there.

use std::collections::BTreeMap;

use ferry_model::event::Event;
use ferry_model::{Digest, Files, LevelId, Result, TreeId};
use ferry_search::Tree;
use serde::{Deserialize, Serialize};

use crate::project::Project;
use crate::project::events::EventSink;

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

/// What a refinement was asked to do. Only the same goal goes on from a checkpoint.
pub(super) struct Goal<'a> {
    pub origin: &'a TreeId,
    pub functions: &'a [String],
    pub rules: bool,
}

impl Goal<'_> {
    /// `recording` is the fingerprint of the C's recording when the refinement began.
    fn key(&self, recording: Option<&Digest>) -> Digest {
        Digest::of_value(&(self.origin, recording, self.functions, self.rules))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    key: Digest,
    /// The place in the journal where it began. Answers are reused only within one refinement.
    pub began: u64,
    /// The crate so far, which has passed the gates.
    pub tree: TreeId,
    /// How many items each rule changed, once the rules have run.
    pub rules: Option<BTreeMap<String, usize>>,
    /// The texts that hold the finished searches, in order.
    #[serde(default)]
    stored_searches: Vec<Digest>,
    /// The finished searches. Only journal format 1 has them in the checkpoint itself.
    #[serde(default, skip_serializing)]
    pub searches: Vec<Search>,
    finished: bool,
}

impl Checkpoint {
    /// The unfinished refinement with this goal, if there is one.
    pub(super) fn unfinished(project: &Project, goal: &Goal<'_>) -> Result<Option<Self>> {
        let Some(latest) = Self::latest(project)?.filter(|it| !it.finished) else {
            return Ok(None);
        };
        let entries = project.journal.entries(0)?;
        let mut earlier = entries.iter().take(latest.began as usize).rev();
        let recording = earlier.find_map(|entry| match &entry.event {
            Event::Recorded { record } => Some(&record.fingerprint),
            _ => None,
        });
        Ok((latest.key == goal.key(recording)).then_some(latest))
    }

    /// Starts a refinement.
    pub(super) fn begin(events: &EventSink<'_>, goal: &Goal<'_>) -> Result<Self> {
        let state = events.state()?;
        let mut checkpoint = Self {
            key: goal.key(state.record.as_ref().map(|record| &record.fingerprint)),
            began: state.seq,
            tree: goal.origin.clone(),
            rules: None,
            stored_searches: Vec::new(),
            searches: Vec::new(),
            finished: false,
        };
        checkpoint.save(events)?;
        Ok(checkpoint)
    }

    /// Commits `files` as the crate so far.
    pub(super) fn advance(
        &mut self,
        events: &EventSink<'_>,
        files: &Files,
        message: &str,
    ) -> Result<()> {
        let repo = &events.project.repo;
        self.tree = repo.write(files)?;
        repo.commit(&format!("rust/{}", LevelId::REFINE), "", &self.tree, message)?;
        self.save(events)
    }

    pub(super) fn finish(&mut self, events: &EventSink<'_>) -> Result<()> {
        self.finished = true;
        self.save(events)
    }

    fn save(&mut self, events: &EventSink<'_>) -> Result<()> {
        let journal = &events.project.journal;
        for search in &self.searches[self.stored_searches.len()..] {
            self.stored_searches.push(journal.put_value(search)?);
        }
        events.append(Event::Checkpointed { checkpoint: journal.put_value(self)? }).map(drop)
    }

    fn latest(project: &Project) -> Result<Option<Self>> {
        let Some(text) = &project.state()?.checkpoint else { return Ok(None) };
        let mut checkpoint: Self = project.journal.value(text)?;
        for search in &checkpoint.stored_searches {
            checkpoint.searches.push(project.journal.value(search)?);
        }
        Ok(Some(checkpoint))
    }
}

/// The finished searches of the latest refinement, in order.
pub(crate) fn searches(project: &Project) -> Vec<Search> {
    let latest = Checkpoint::latest(project).inspect_err(|error| tracing::warn!("{error}"));
    latest.ok().flatten().map(|checkpoint| checkpoint.searches).unwrap_or_default()
}
