//! The commands that open a view.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use ferry_engine::Language;
use ferry_engine::view::Place;
use ferry_model::{Error, LevelId, Result};
use serde_json::{Value, json};

use super::{Call, Outcome, Reply};
use crate::jobs::Job;
use crate::requests::Reader;
use crate::{extension, to_proto};

/// How long a case gets to run before its files are shown unfinished.
const GRACE: Duration = Duration::from_secs(5);

impl Call<'_> {
    pub(super) fn show_diff(&self, language: Language, level: LevelId) -> Result<Reply> {
        let pairs = self.migration.viewer.show_level(language, level)?;
        let files: Value =
            pairs.iter().map(|pair| extension::pair(&self.migration, pair)).collect();
        Ok(self.view(&Place::Diff(language, level), 0).with(json!({ "files": files })))
    }

    pub(super) fn show_at_level(&self, path: &Path, level: LevelId) -> Result<Reply> {
        let (_, place) = self.session.locate(path)?;
        Ok(self.view(&self.migration.viewer.show_at_level(&place, level)?, 0))
    }

    pub(super) fn show_counterpart(&self, path: PathBuf, line: usize) -> Result<Reply> {
        let document = self.session.document(&path);
        let found = Reader::new(self.session, path, document).and_then(|it| it.counterpart(line));
        let (path, line) = found.ok_or_else(|| {
            Error::refused("no function here has a counterpart")
                .hint("functions pair by name, or by `#[doc(alias = \"c_name\")]` on the Rust")
        })?;
        Ok(Reply(Outcome::View(path, Some(line)), Value::Null))
    }

    pub(super) fn show_escalation(&self, id: u32) -> Result<Reply> {
        if !self.migration.refresh()?.state.questions.iter().any(|it| it.escalation.id == id) {
            return Err(Error::usage(format!("there is no escalation {id}")));
        }
        Ok(self.view(&Place::Escalation(id), 0))
    }

    pub(super) fn show_case(&self, case: String) -> Result<Reply> {
        let files = self.migration.viewer.outline_case(&case)?;
        let (done, hung_up) = mpsc::channel();
        self.submit(Job::Compare { case, _done: done });
        hung_up.recv_timeout(GRACE).ok();
        let path = |place| to_proto::path(&self.migration.path(place));
        let sides = json!({ "expected": path(&files.expected), "actual": path(&files.actual) });
        Ok(self.view(&files.diff, 0).with(sides))
    }

    pub(super) fn show_log(&self) -> Result<Reply> {
        Ok(self.view(&self.migration.viewer.show_log()?, 0))
    }

    pub(super) fn show_report(&self) -> Result<Reply> {
        let path = self.migration.path(&self.migration.viewer.show_report()?);
        Ok(Reply(Outcome::View(path, None), Value::Null))
    }

    pub(super) fn show_search(&self) -> Result<Reply> {
        Ok(self.view(&self.migration.viewer.show_search()?, 0))
    }
}
