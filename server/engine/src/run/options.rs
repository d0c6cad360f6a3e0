//! What a run is asked to do, and with which agents.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use ferry_model::config::{Preset, ReviewMode, Roles};
use ferry_model::task::Role;
use ferry_model::{Error, LevelId, Result};
use ferry_sandbox::Sandbox;

use crate::project::Project;
use crate::project::observe::Observer;
use crate::readiness;

/// How to run.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct RunOptions {
    /// Where to stop; by default, when the migration is done.
    pub until: Option<Until>,
    /// The designer, translator and reviewer; by default those of `ferry.toml`, or else of the last run.
    pub agent: Option<String>,
    /// When a person reviews; by default as `ferry.toml` says.
    pub review: Option<ReviewMode>,
    /// Wait for a person, rather than end with [`Ending::Waiting`].
    pub stay: bool,
}

/// A point at which a run stops.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Until {
    /// The plan is written.
    Plan,
    /// Every level has its C.
    Reduce,
    /// This level is translated.
    Level(LevelId),
}

impl FromStr for Until {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match text {
            "plan" => Ok(Self::Plan),
            "reduce" => Ok(Self::Reduce),
            _ => text.parse().map(Self::Level).map_err(|_| {
                Error::usage(format!("`{text}` is not plan, reduce or a level id like FL3"))
            }),
        }
    }
}

impl fmt::Display for Until {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan => f.write_str("plan"),
            Self::Reduce => f.write_str("reduce"),
            Self::Level(level) => level.fmt(f),
        }
    }
}

/// The agents that a run could be given now. Finding that out starts none of them.
pub(crate) fn usable_agents(project: &Project) -> Result<Vec<String>> {
    let config = project.config()?;
    let sandbox = Sandbox::detect(&config.sandbox)?;
    let environment = project.agent_environment();
    let presets = Preset::ALL.into_iter().map(|preset| preset.to_string());
    let names: BTreeSet<String> = config.agents.keys().cloned().chain(presets).collect();
    let is_usable =
        |name: &String| ferry_agents::check(name, &config, &sandbox, &environment).is_ok();
    Ok(names.into_iter().filter(is_usable).collect())
}

impl RunOptions {
    pub(crate) fn has_translator(&self, project: &Project) -> Result<bool> {
        let names_one = |roles: &Roles| !roles.of(Role::Translator).is_empty();
        Ok(self.agent.is_some()
            || names_one(&project.config()?.roles)
            || names_one(&project.state()?.roles))
    }

    /// The run's agents. What would fail at their first task fails here, before anything is spent.
    /// With an observer to tell of it, the tools and the agents are started too.
    pub(super) fn roles(&self, project: &Project, trying: Option<&dyn Observer>) -> Result<Roles> {
        let config = project.config()?;
        let configured = config.roles.clone();
        let roles = match &self.agent {
            Some(agent) => configured.filled_by(agent),
            None if configured.of(Role::Translator).is_empty() => {
                let Roles { designer, translator, reviewer, .. } = project.state()?.roles.clone();
                Roles { designer, translator, reviewer, ..configured }
            }
            None => configured,
        };
        let translates = !matches!(self.until, Some(Until::Plan | Until::Reduce));
        let may_work = |role: &Role| match role {
            Role::Planner | Role::Simplifier | Role::Adversary => true,
            Role::Refiner => false,
            _ => translates,
        };
        let at_work: Vec<Role> = Role::ALL.into_iter().filter(may_work).collect();
        ferry_agents::check_budget(&config, &roles, &at_work)?;
        if translates {
            ferry_oracle::check_machine(&project.paths.root)?;
            let sandbox = Sandbox::detect(&config.sandbox)?;
            let environment = project.agent_environment();
            let needed = Role::ALL.into_iter().filter(|role| *role != Role::Refiner);
            let names: BTreeSet<_> = needed.flat_map(|role| roles.of(role)).collect();
            for name in &names {
                ferry_agents::check(name, &config, &sandbox, &environment)?;
            }
            if let Some(observer) = trying {
                readiness::require(project, &config, &sandbox, names, observer)?;
            }
        }
        Ok(roles)
    }
}
