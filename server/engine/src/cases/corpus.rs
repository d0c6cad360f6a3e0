//! The corpus: the generated inputs that made the C do something new.

use std::collections::HashSet;

use ferry_fuzz::input_digest;
use ferry_model::case::Case;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Context, Result};
use ferry_oracle::Recording;
use ferry_store::Journal;

use super::as_run_today;
use crate::project::events::EventSink;

/// How many of the newest inputs are used.
const MAX_INPUTS: usize = 10_000;

/// The corpus, oldest first.
pub(crate) fn load(journal: &Journal, state: &State, recording: &Recording) -> Result<Vec<Case>> {
    let mut newest_first = Vec::new();
    for batch in state.corpus.iter().rev() {
        for line in journal.text(batch)?.lines().rev().take(MAX_INPUTS - newest_first.len()) {
            match serde_json::from_str(line) {
                Ok(case) => newest_first.push(as_run_today(case, recording)),
                Err(error) => tracing::warn!("an input of the corpus is passed over: {error}"),
            }
        }
        if newest_first.len() == MAX_INPUTS {
            break;
        }
    }
    newest_first.reverse();
    Ok(newest_first)
}

/// Adds the cases that the corpus lacks.
pub(crate) fn grow(events: &EventSink<'_>, recording: &Recording, cases: &[Case]) -> Result<()> {
    let journal = &events.project.journal;
    let corpus = load(journal, &*events.state()?, recording)?;
    let mut known: HashSet<_> = corpus.iter().map(input_digest).collect();
    let mut lines = Vec::new();
    for case in cases.iter().filter(|case| known.insert(input_digest(case))) {
        lines.push(serde_json::to_string(case).cannot("save the corpus")?);
    }
    if !lines.is_empty() {
        let inputs = journal.put_text(&lines.join("\n"))?;
        events.append(Event::CorpusGrew { inputs, count: lines.len() })?;
    }
    Ok(())
}
