//! Drafts: files in which a person types a comment or a reply, in an editor that cannot ask for text.

use std::fs;
use std::path::PathBuf;

use ferry_model::state::State;
use ferry_model::text::list;
use ferry_model::{Context, Digest, Error, Result};
use ferry_store::folder;
use serde::{Deserialize, Serialize};

use super::{Place, Viewer};
use crate::review::Selection;

const INSTRUCTION: &str = "Type below, then choose Send: it is a lens and a code action. -->";

/// What a draft is about.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// It says why these hunks, or this level, go back to the translator.
    Comment(Selection),
    /// It asks about this line, hunk or level.
    Question(Selection),
    /// It answers this escalation.
    Reply(u32),
}

impl Topic {
    /// The person's own words in a draft's `text`.
    pub fn words(text: &str) -> String {
        let (before, after) = text.split_once(INSTRUCTION).unwrap_or(("", text));
        let before = before.split("<!--").next().unwrap_or_default();
        format!("{before}{after}").replace("\r\n", "\n").trim().to_owned()
    }
}

impl Viewer {
    /// Starts a draft, or finds the one that was started for `topic`.
    pub fn draft(&self, mut topic: Topic) -> Result<Place> {
        let state = self.project.state()?;
        let (stem, about) = match &mut topic {
            Topic::Comment(selection) => {
                let about =
                    format!("What should the translator change in {}?", pin(&state, selection)?);
                (format!("comment-{}", selection.level), about)
            }
            Topic::Question(selection) => {
                let about =
                    format!("What do you ask the translator about {}?", pin(&state, selection)?);
                (format!("question-{}", selection.level), about)
            }
            Topic::Reply(id) => {
                let open = state.open_escalations().find(|escalation| escalation.id == *id);
                let open =
                    open.ok_or_else(|| Error::refused(format!("escalation {id} is not open")))?;
                (format!("reply-{id}"), open.question.clone())
            }
        };
        let place = Place::Draft(format!("{stem}-{}", Digest::of_value(&topic).short()));
        let (words, record) = self.draft_files(&place);
        if !words.exists() {
            let heading = format!("<!-- {} {INSTRUCTION}\n\n", about.replace('\n', " "));
            folder::write(&words, heading.as_bytes())?;
        }
        folder::write(&record, &serde_json::to_vec(&topic).cannot("start a draft")?)?;
        Ok(place)
    }

    /// What the draft at `place` is about, until it is sent.
    pub fn topic(&self, place: &Place) -> Option<Topic> {
        let Place::Draft(_) = place else { return None };
        serde_json::from_slice(&fs::read(self.draft_files(place).1).ok()?).ok()
    }

    /// Removes a draft that has been sent.
    pub fn discard(&self, place: &Place) {
        let (words, record) = self.draft_files(place);
        // The words are in the journal by now, so a leftover does no harm.
        let _ = (fs::remove_file(record), fs::remove_file(words));
    }

    fn draft_files(&self, place: &Place) -> (PathBuf, PathBuf) {
        let words = self.project.paths.root.join(place.path());
        let record = words.with_extension("json");
        (words, record)
    }
}

/// Ties `selection` to the present proposal, and words it.
fn pin(state: &State, selection: &mut Selection) -> Result<String> {
    let Selection { level, proposal, hunks } = selection;
    *proposal = Some(state.proposal(state.head(*level), proposal.as_ref())?.hash());
    Ok(if hunks.is_empty() { level.to_string() } else { format!("{level} ({})", list(&*hunks, 3)) })
}
