//! Trying the tools and the agents before anything is spent: for `ferry doctor`, and for a run.

mod desk;
mod live;

use ferry_agents::{Agent, Environment, Rehearsal};
use ferry_model::config::Config;
use ferry_model::{Digest, Error, Result};
use ferry_oracle::trials::{self, Passed, Passes};
use ferry_sandbox::{Sandbox, Toolchain};

use self::desk::Desk;
use crate::project::observe::Observer;
use crate::project::{Host, Paths, Project};

/// Something that can be tried for free.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Trial<'a> {
    Coverage,
    Sanitizers,
    Rust,
    Agent(&'a str),
}

/// The machine, as one project's settings use it.
pub(crate) struct Workshop<'a> {
    pub paths: &'a Paths,
    pub host: &'a Host,
    pub config: &'a Config,
    pub sandbox: &'a Sandbox,
    pub toolchain: Result<Toolchain>,
}

/// Fails if a run with these agents could not work. What has passed lately is not tried again.
pub(crate) fn require<'a>(
    project: &Project,
    config: &Config,
    sandbox: &Sandbox,
    agents: impl IntoIterator<Item = &'a String>,
    observer: &dyn Observer,
) -> Result<()> {
    let agents: Vec<_> = agents.into_iter().map(|name| Trial::Agent(name)).collect();
    if agents.is_empty() {
        return Ok(());
    }
    let Project { paths, host, .. } = project;
    let warnings = shared_journal(paths).into_iter().chain(trials::hidden_compiler(sandbox));
    warnings.for_each(|warning| observer.warning(&warning));

    let workshop = Workshop { paths, host, config, sandbox, toolchain: Toolchain::find() };
    // Coverage needs no trial here: recording the C, which comes first, is one.
    let sanitizers = needs_sanitizers(config).then_some(Trial::Sanitizers);
    let passes = Passes::open()?;
    for trial in [Trial::Rust].into_iter().chain(sanitizers).chain(agents) {
        if !passes.has(&workshop.key(trial)) {
            observer.step("trying the tools and the agents");
            workshop.make(trial)?.warnings.iter().for_each(|warning| observer.warning(warning));
        }
    }
    Ok(())
}

pub(crate) fn needs_sanitizers(config: &Config) -> bool {
    config.fuzz.count != Some(0) && !config.tests.is_empty()
}

/// A warning, if the journal is where other machines can open it too.
pub(crate) fn shared_journal(paths: &Paths) -> Option<Error> {
    let kind = trials::shared_file_system(&paths.everything())?;
    let message = format!(
        "the project is on a shared file system ({kind}), where SQLite cannot promise to keep the \
         journal whole"
    );
    Some(Error::usage(message).hint(
        "move the project to a local disk; until then, never use it from two machines at once",
    ))
}

impl Workshop<'_> {
    /// Makes a trial, whatever came of it before, and remembers a pass that has no warning.
    pub(crate) fn make(&self, trial: Trial<'_>) -> Result<Passed> {
        tracing::debug!("trying {trial:?}");
        let outcome = match trial {
            Trial::Coverage => trials::coverage(self.sandbox),
            Trial::Sanitizers => trials::sanitizers(self.sandbox),
            Trial::Rust => self.toolchain.clone().and_then(|it| trials::rust(self.sandbox, &it)),
            Trial::Agent(name) => self.rehearse(name),
        };
        if let Ok(passes) = Passes::open() {
            let is_clean = outcome.as_ref().is_ok_and(|passed| passed.warnings.is_empty());
            passes.note(&self.key(trial), is_clean);
        }
        outcome
    }

    fn rehearse(&self, name: &str) -> Result<Passed> {
        let description =
            ferry_agents::check(name, self.config, self.sandbox, &self.environment())?;
        let mut agent = self.connect(name)?;
        let desk = Desk::lay_out(self.paths, self.host, name)?;
        let named =
            |error: Error| Error { message: format!("agent `{name}`: {}", error.message), ..error };
        let Rehearsal { worked, warnings } = agent.rehearse(&desk.job).map_err(named)?;
        Ok(Passed {
            message: [vec![description], worked].concat().join("; "),
            warnings: warnings.into_iter().map(named).collect(),
        })
    }

    fn connect(&self, name: &str) -> Result<Box<dyn Agent>> {
        ferry_agents::connect(name, self.config, self.sandbox, &self.environment())
    }

    fn environment(&self) -> Environment {
        Environment { root: self.paths.root.clone(), vars: self.host.vars.clone() }
    }

    /// Names what a trial's outcome depends on, short of the contents of programs.
    fn key(&self, trial: Trial<'_>) -> Digest {
        let agent = match trial {
            Trial::Agent(name) => Some((&self.paths.root, self.config.agents.get(name))),
            Trial::Coverage | Trial::Sanitizers | Trial::Rust => None,
        };
        let sandbox = (self.sandbox.kind(), &self.config.sandbox);
        let programs = (&self.host.ferry, self.host.vars.get("PATH"), &self.toolchain);
        Digest::of(format!("{trial:?} {agent:?} {sandbox:?} {programs:?}"))
    }
}
