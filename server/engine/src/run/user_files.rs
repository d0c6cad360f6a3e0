//! The user's files as a run last saw them.

use ferry_model::{config, plan};
use ferry_oracle::{Dependencies, Recording, tree};

use crate::project::Project;

/// All of the user's files that a run depends on, at one moment.
pub(super) struct UserFiles {
    config: Option<String>,
    plan: Option<String>,
    /// `None` if the project could not be read.
    project: Option<Dependencies>,
}

impl UserFiles {
    /// The settings and the whole project, for when there is no recording to say what matters.
    pub(super) fn now(project: &Project) -> Self {
        let fingerprint =
            project.config().and_then(|it| tree::fingerprint(&project.paths.root, &it));
        let whole = fingerprint.ok().map(Dependencies::of_fingerprint);
        Self { project: whole, ..Self::settings_now(project) }
    }

    /// The settings alone, until [`Self::depend_on`] adds the rest.
    pub(super) fn settings_now(project: &Project) -> Self {
        Self { config: text(project, config::FILE), plan: text(project, plan::FILE), project: None }
    }

    pub(super) fn depend_on(&mut self, recording: &Recording) {
        self.project = Some(recording.dependencies().clone());
    }

    /// Takes in the plan that the run has just written, if there was none before.
    pub(super) fn adopt_new_plan(&mut self, project: &Project) {
        if self.plan.is_none() {
            self.plan = text(project, plan::FILE);
        }
    }

    /// What has changed since, as a clause.
    pub(super) fn first_change(&self, project: &Project) -> Option<String> {
        for (name, seen) in [(config::FILE, &self.config), (plan::FILE, &self.plan)] {
            if text(project, name) != *seen {
                return Some(format!("{name} has changed"));
            }
        }
        let Some(dependencies) = &self.project else {
            return Self::now(project).project.map(|_| "the project can be read again".to_owned());
        };
        match project.config().and_then(|it| dependencies.first_change(&project.paths.root, &it)) {
            Ok(change) => change.map(|change| change.to_string()),
            Err(error) => Some(error.to_string()),
        }
    }
}

/// The git branch that is checked out, if the project is in a repository.
pub(super) fn branch(project: &Project) -> Option<String> {
    ferry_store::checked_out_branch(&project.paths.root)
}

fn text(project: &Project, name: &str) -> Option<String> {
    project.read_text(name).ok().flatten()
}
