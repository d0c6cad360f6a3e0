//! The commands that set work going, and end it.

use std::path::PathBuf;

use ferry_engine::RunOptions;
use ferry_engine::init::{self, Known};
use ferry_model::config::ReviewMode;
use ferry_model::{Error, LevelId, Result};
use serde_json::{Value, json};

use super::{Call, Outcome, Reply};
use crate::jobs::{Job, Watcher};
use crate::lock;
use crate::session::Session;

const NO_RUN: &str = "no run is going on";

pub(super) fn init(session: &Session, root: Option<PathBuf>) -> Result<Reply> {
    let root = root.or_else(|| lock(&session.folders).first().cloned());
    let root = root.ok_or_else(|| Error::usage("no folder is open").hint("name one as `root`"))?;
    init::init(&root, &Known::default(), &Watcher::new(&session.editor))?;
    Ok(Reply(Outcome::View(root.join(ferry_model::config::FILE), Some(0)), Value::Null))
}

impl Call<'_> {
    pub(super) fn start(
        &self,
        until: Option<String>,
        agent: Option<String>,
        review: Option<ReviewMode>,
    ) -> Result<Reply> {
        let (until, usual) = (until.map(|until| until.parse()).transpose()?, self.usual_options());
        self.launch(RunOptions {
            until,
            agent: agent.or(usual.agent),
            review: review.or(usual.review),
            ..usual
        })?;
        Ok(Reply::said("the run has started, and goes on if you close the editor"))
    }

    pub(super) fn pause(&self) -> Result<Reply> {
        Ok(Reply::said(if self.project().pause()? {
            "the run ends after the task in hand"
        } else {
            NO_RUN
        }))
    }

    pub(super) fn stop(&self) -> Result<Reply> {
        Ok(Reply::said(if self.project().stop()? { "the run has stopped" } else { NO_RUN }))
    }

    pub(super) fn check(&self, level: Option<LevelId>, cases: Vec<String>) -> Reply {
        let id = self.migration.jobs.next_check();
        self.submit(Job::Check { id, level, cases, quiet: self.manner.quiet });
        Reply(Outcome::Pending, json!({ "job": id }))
    }

    pub(super) fn move_to_level(
        &self,
        level: LevelId,
        function: &str,
        file: Option<String>,
    ) -> Result<Reply> {
        let snapshot = self.migration.refresh()?;
        let is_meant = |path: &str| file.as_ref().is_none_or(|file| file == path);
        let found = snapshot
            .program
            .all_functions()
            .find(|(path, it)| it.name == function && is_meant(path));
        let (file, _) =
            found.ok_or_else(|| Error::usage(format!("the C has no function `{function}`")))?;
        self.project().move_to_level(file, function, level)?;
        self.submit(Job::Replan);
        Ok(Reply::said(format!("the plan now lists {function} under {level}")))
    }

    pub(super) fn refine(&self, function: Option<String>) -> Result<Reply> {
        self.project()
            .detach_refinement(self.session.settings().agent.as_deref(), function.as_deref())?;
        *lock(&self.migration.search) = Some(self.project().state()?.seq);
        Ok(Reply::said("the search has started; anything safer comes as the proposal `refine`"))
    }

    pub(super) fn usual_options(&self) -> RunOptions {
        let settings = self.session.settings();
        RunOptions { agent: settings.agent, review: settings.review, ..RunOptions::default() }
    }

    /// Starts a run now, or as soon as the server's own jobs have let go of the project.
    pub(super) fn launch(&self, options: RunOptions) -> Result<()> {
        if self.migration.jobs.hold_project() {
            self.submit(Job::Start(options));
            return Ok(());
        }
        self.project().detach(&options).map(drop)
    }
}
