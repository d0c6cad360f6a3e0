//! A person's decisions, and what has to follow them.

use std::path::Path;

use ferry_engine::review::{Decided, Selection};
use ferry_engine::view::Topic;
use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::{Error, LevelId, Result};
use serde_json::json;

use super::{Call, Reply};
use crate::jobs::Job;
use crate::{document, to_proto};

impl Call<'_> {
    pub(super) fn accept(&self, selection: &Selection) -> Result<Reply> {
        self.decided(selection.level, self.project().accept(selection)?)
    }

    pub(super) fn reject(&self, selection: &Selection, message: &str) -> Result<Reply> {
        self.decided(selection.level, self.project().reject(selection, message)?)
    }

    pub(super) fn answer(
        &self,
        id: u32,
        choice: Choice,
        message: &str,
        standing: Option<bool>,
    ) -> Result<Reply> {
        let state = self.project().state()?;
        let pauses = state.open_escalations().any(|it| it.id == id && it.subject.pauses_on(choice));
        self.project().answer(id, choice, message, standing == Some(true))?;
        Ok(self.go_on(format!("escalation {id} is answered"), !pauses))
    }

    /// Opens a draft at the line under its heading.
    pub(super) fn draft(&self, topic: Topic) -> Result<Reply> {
        Ok(self.view(&self.migration.viewer.draft(topic)?, 1))
    }

    pub(super) fn send(
        &self,
        path: &Path,
        choice: Option<Choice>,
        standing: Option<bool>,
    ) -> Result<Reply> {
        let (viewer, (_, place)) = (&self.migration.viewer, self.session.locate(path)?);
        let topic = viewer
            .topic(&place)
            .ok_or_else(|| Error::refused("that draft has been sent already"))?;
        let text = self
            .session
            .document(path)
            .map(|it| it.text().clone())
            .or_else(|| document::read(path));
        let words = text.map(|text| Topic::words(text.as_str())).unwrap_or_default();
        if words.is_empty() {
            return Err(Error::usage("the draft is empty")
                .hint("type under its first line, and send it again"));
        }
        let reply = match topic {
            Topic::Comment(selection) => self.reject(&selection, &words)?,
            Topic::Reply(id) => {
                self.answer(id, choice.unwrap_or(Choice::Reply), &words, standing)?
            }
        };
        viewer.discard(&place);
        Ok(reply)
    }

    pub(super) fn undo(&self) -> Result<Reply> {
        let what = self.project().undo()?;
        self.recheck()?;
        Ok(Reply::said(format!("undid {what}")))
    }

    pub(super) fn rollback(&self, level: LevelId, redo: bool) -> Result<Reply> {
        let first = self.project().rollback(level, redo)?;
        self.recheck()?;
        Ok(Reply::said(format!("discarded the Rust of {first} and above; undo brings it back")))
    }

    fn decided(&self, level: LevelId, decided: Decided) -> Result<Reply> {
        let message = decided.describe(level);
        // Accepting asks nothing of the agents, so it does not take up a run that a person ended.
        let was_waiting = self.project().state()?.ending == Some(Ending::Waiting);
        let calls_for_a_run = match decided {
            // A run would translate the levels, which nobody asks for by deciding on a refinement.
            _ if level == LevelId::REFINE => false,
            Decided::SentBack | Decided::Conflicted => true,
            Decided::Landed { .. } => was_waiting,
            Decided::Noted { .. } => false,
        };
        self.recheck()?;
        Ok(self.go_on(message, calls_for_a_run).with(json!(decided)))
    }

    /// Has the gates judge whatever a decision has altered, and a finished crate get its suite.
    fn recheck(&self) -> Result<()> {
        let state = self.project().state()?;
        let is_unjudged = state
            .live()
            .iter()
            .chain(&state.refinement)
            .any(|it| it.work.is_some() && it.verdict().is_none());
        if (is_unjudged || state.is_done()) && !self.has_run() {
            self.submit(Job::Recheck);
        }
        Ok(())
    }

    /// Starts a run if the agents have work and there is none. The decision stands even if that fails.
    fn go_on(&self, message: String, is_wanted: bool) -> Reply {
        let state = self.project().state().ok().filter(|state| state.awaits_answer());
        let asked = state.and_then(|state| state.open_escalations().next().cloned());
        let message = match asked.filter(|_| is_wanted) {
            Some(open) => {
                format!("{message}; the agents wait until escalation {} is answered", open.id)
            }
            None => message,
        };
        let options = self.usual_options();
        let is_due = is_wanted && self.manner.resume != Some(false) && !self.has_run();
        let (resumed, message) = match is_due && self.project().has_work(options.review) == Ok(true)
        {
            false => (false, message),
            true => match self.launch(options) {
                Ok(()) => (true, format!("{message}; the run goes on")),
                Err(error) => (
                    false,
                    format!("{message}, but no run could start: {}", to_proto::message(&error)),
                ),
            },
        };
        Reply::said(message).with(json!({ "resumed": resumed }))
    }

    fn has_run(&self) -> bool {
        self.project().is_running() && !self.migration.jobs.hold_project()
    }
}
