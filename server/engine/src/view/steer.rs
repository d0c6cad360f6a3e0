//! Keeping a migration moving for a person who has no terminal open.

use ferry_model::config::ReviewMode;
use ferry_model::event::Event;
use ferry_model::state::Level;
use ferry_model::{Error, LevelId, LevelState, Result, TreeId, plan};
use ferry_store::{Lock, folder};

use super::Place;
use crate::observe::Reporter;
use crate::{Lab, Observer, Project};

impl Project {
    /// Whether a run that started now would give an agent a task.
    pub fn has_work(&self, review: Option<ReviewMode>) -> Result<bool> {
        let state = self.state()?;
        let one_at_a_time = review.unwrap_or(self.config()?.run.review) == ReviewMode::Each;
        let blocks = |level: &&Level| match state.state_of(level) {
            LevelState::Accepted => false,
            LevelState::InReview => one_at_a_time,
            _ => true,
        };
        let next = state.levels.iter().find(blocks);
        let is_due = next.is_some_and(|level| state.state_of(level) < LevelState::InReview);
        Ok(is_due && !state.awaits_answer())
    }

    /// Lists a C function under `level` in the plan.
    pub fn move_to_level(&self, file: &str, function: &str, level: LevelId) -> Result<()> {
        self.spare_unsaved(|place| *place == Place::Plan)?;
        let text = self.read_text(plan::FILE)?.ok_or_else(|| {
            Error::refused("there is no plan yet").hint("run `ferry run --until plan`")
        })?;
        let edited = plan::move_code(&text, &format!("{file}:{function}"), level)?;
        let path = self.paths.root.join(plan::FILE);
        folder::write(&path.canonicalize().unwrap_or(path), edited.as_bytes())
    }

    /// Puts a person's saved edits to `rust/` through the gates, and whatever else waits for them.
    /// A run does that by itself.
    pub fn recheck_edits(&self, observer: &dyn Observer) -> Result<()> {
        let on_disk = || self.repo.write(&self.rust_files()?);
        let landed = self.state()?.landed.clone();
        let is_edit = |tree: TreeId| tree != TreeId::empty() && landed.is_some_and(|it| it != tree);
        if !self.is_running() && is_edit(on_disk()?) {
            // Read again where no decision can change it meanwhile.
            self.journal.transact(|_| Ok(Event::Edited { tree: on_disk()? }))?;
        }
        self.recheck(observer)?;
        self.refresh_suite(observer);
        Ok(())
    }

    /// Applies the plan as it is now. A run does that by itself.
    pub fn replan(&self, observer: &dyn Observer) -> Result<()> {
        let Some(_no_run) = Lock::take(&self.paths.run_lock())? else { return Ok(()) };
        let lab = Lab::with(self, Reporter::new(self, observer, true)?)?;
        let was_reduced = self.state()?.levels.iter().any(|level| level.reduction.is_some());
        let mut planned = lab.plan()?;
        if was_reduced { lab.reduce(&mut planned) } else { Ok(()) }
    }
}
