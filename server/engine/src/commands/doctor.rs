//! Checking the machine and the project before a run spends anything.

use std::collections::BTreeSet;

use ferry_model::config::{Config, Roles};
use ferry_model::task::{Role, Spend};
use ferry_model::text::count;
use ferry_model::{Context, Error, ErrorKind, Result};
use ferry_oracle::cases;
use ferry_oracle::trials::{self, Passed};
use ferry_sandbox::{Sandbox, Toolchain};
use serde::Serialize;

use crate::project::observe::Observer;
use crate::project::{Host, Paths, Project};
use crate::readiness::{self, Trial, Workshop};

/// With less room than this, a Rust build may fill the disk.
const MIN_FREE_BYTES: u64 = 1 << 30;

/// The settings that the machine is tried with where a project gives none.
const NO_PROJECT: &str = "[program]\nname = 'none'\nbuild = 'make'\nbinary = 'none'\n\
    [[tests]]\nfiles = '*'\nrun = '{bin}'";

/// One thing that was checked.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Check {
    /// What it is.
    pub name: String,
    /// How it is.
    pub health: Health,
    /// What was found.
    pub message: String,
    /// What to do about it.
    pub hint: Option<String>,
}

/// How a checked thing is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    /// Nothing to do.
    Ok,
    /// A run can start, but a person should know.
    Warning,
    /// A run would fail.
    Error,
}

/// Tries the tools and the sandbox, and the project and its agents if there is one. `agent` is
/// tried too. This spends nothing.
pub fn examine(host: &Host, project: &Result<Project>, agent: Option<&str>) -> Vec<Check> {
    let (mut checks, config) = match project.as_ref().map(|it| (it, it.config())) {
        Ok((project, Ok(config))) => (examine_project(project, &config, agent), Some(config)),
        Ok((_, Err(error))) => (vec![check("project", Err(error))], None),
        Err(error) if error.kind == ErrorKind::Usage => {
            (vec![warning("project", error.clone())], None)
        }
        Err(error) => (vec![check("project", Err(error.clone()))], None),
    };
    let mut agents: BTreeSet<String> = agent.map(str::to_owned).into_iter().collect();
    if let (Ok(project), Some(config)) = (project, &config) {
        checks.extend(readiness::shared_journal(&project.paths).map(|it| warning("journal", it)));
        agents.extend(agents_of(project, config, agent));
        if agents.is_empty() {
            let hint =
                "set `translator` under [roles], or check one with `ferry doctor --agent claude`";
            checks.push(warning("agents", Error::usage("none is named").hint(hint)));
        }
    }
    let tried = in_workshop(host, project, |workshop| {
        let each = agents
            .iter()
            .flat_map(|name| outcome(&format!("agent {name}"), workshop.make(Trial::Agent(name))));
        (examine_tools(workshop), each.collect())
    });
    let (tools, agents) = tried.unwrap_or_else(|error| {
        let untried = Error::usage("not tried, since there is no sandbox");
        let rust = Toolchain::find().and_then(|it| it.require_recent().map(|()| it.version));
        let tools =
            vec![warning("C compiler", untried), check("Rust", rust), check("sandbox", Err(error))];
        (tools, Vec::new())
    });
    [tools, checks, agents].concat()
}

/// Gives `agent` one tiny real task. Also returns what that cost, which no budget counts.
pub fn try_live(
    host: &Host,
    project: &Result<Project>,
    agent: &str,
    observer: &dyn Observer,
) -> (Check, Spend) {
    let tried = in_workshop(host, project, |workshop| workshop.give_a_task(agent, observer));
    let (result, spend) = tried.unwrap_or_else(|error| (Err(error), Spend::default()));
    let cost = match spend {
        Spend { usd: 0.0, tokens: 0, .. } => format!("{spend}, with no cost reported"),
        Spend { usd: 0.0, .. } => format!("{spend}; with `price` set, Ferry shows dollars too"),
        Spend { usd: ..0.01, .. } => format!("under $0.01, {}", Spend { usd: 0.0, ..spend }),
        _ => spend.to_string(),
    };
    let result = match result {
        Ok(()) => Ok(format!("{agent} edited a file, ran a command and reported, for {cost}")),
        Err(error) if spend == Spend::default() => Err(error),
        Err(error) => Err(Error { message: format!("{} ({cost})", error.message), ..error }),
    };
    (check("live task", result), spend)
}

/// Does `work` with the project's settings and in its folder, or else with the defaults in a
/// temporary one.
fn in_workshop<T>(
    host: &Host,
    project: &Result<Project>,
    work: impl FnOnce(&Workshop<'_>) -> T,
) -> Result<T> {
    let config = project.as_ref().ok().and_then(|project| project.config().ok());
    let config = &config.map_or_else(|| Config::parse(NO_PROJECT), Ok)?;
    let sandbox = &Sandbox::detect(&config.sandbox)?;
    let temporary;
    let paths = match project {
        Ok(project) => &project.paths,
        Err(_) => {
            temporary = tempfile::tempdir().cannot("use the temporary folder")?;
            &Paths { root: temporary.path().canonicalize().cannot("use the temporary folder")? }
        }
    };
    Ok(work(&Workshop { paths, host, config, sandbox, toolchain: Toolchain::find() }))
}

fn examine_tools(workshop: &Workshop<'_>) -> Vec<Check> {
    let sandbox = workshop.sandbox;
    let mut checks = outcome("C compiler", workshop.make(Trial::Coverage));
    checks.extend(trials::hidden_compiler(sandbox).map(|it| warning("C compiler", it)));
    checks.extend(match workshop.make(Trial::Sanitizers) {
        Err(error) if !readiness::needs_sanitizers(workshop.config) => {
            vec![warning("sanitizers", error)]
        }
        tried => outcome("sanitizers", tried),
    });
    checks.extend(outcome("Rust", workshop.make(Trial::Rust)));
    checks.push(check("sandbox", Ok(sandbox.kind().to_string())));
    checks.extend(sandbox.fallback().map(|why| warning("sandbox", why.clone())));
    let weaknesses = sandbox.weaknesses();
    if !weaknesses.is_empty() {
        let mut weaker =
            Error::usage(format!("it is weaker than bubblewrap:\n{}", weaknesses.join("\n")));
        if sandbox.fallback().is_none() {
            weaker = weaker.hint("remove sandbox.kind from ferry.toml to let Ferry choose");
        }
        checks.push(warning("sandbox", weaker));
    }
    checks
}

fn examine_project(project: &Project, config: &Config, agent: Option<&str>) -> Vec<Check> {
    let root = &project.paths.root;
    let cases = cases::discover(root, &config.program, &config.tests);
    let journal = project.state().and_then(|state| {
        let mut trees = state.reviewable().filter_map(|level| level.work.as_ref());
        trees.try_for_each(|work| project.repo.read(&work.tree).map(drop))?;
        Ok(count(state.seq as usize, "event"))
    });
    let free = rustix::fs::statvfs(root).map_or(u64::MAX, |disk| disk.f_bavail * disk.f_frsize);
    let room = format!("{} MB free", free >> 20);
    let unlimited =
        Error::usage("no limit is set").hint("set `usd`, `tokens` or `time` under [budget.total]");
    let roles = roles_of(project, config, agent);
    vec![
        check("cases", cases.map(|cases| count(cases.len(), "case"))),
        check("journal", journal),
        check("folders", ferry_oracle::check_machine(root).map(|()| "fit to build in".to_owned())),
        match free < MIN_FREE_BYTES {
            true => warning(
                "disk",
                Error::system(room).hint("free some space; `ferry gc` drops Ferry's caches"),
            ),
            false => check("disk", Ok(room)),
        },
        match config.budget == Default::default() {
            true => warning("budget", unlimited),
            false => check("budget", ferry_agents::check_budget(config, &roles, &Role::ALL)),
        },
    ]
}

/// The roles as `ferry run` would fill them: by `chosen`, by `ferry.toml`, or as in the last run.
fn roles_of(project: &Project, config: &Config, chosen: Option<&str>) -> Roles {
    let configured = config.roles.clone();
    match (chosen, project.state()) {
        (Some(agent), _) => configured.filled_by(agent),
        (None, Ok(state)) if configured.of(Role::Translator).is_empty() => {
            let Roles { designer, translator, reviewer, .. } = state.roles.clone();
            Roles { designer, translator, reviewer, ..configured }
        }
        (None, _) => configured,
    }
}

/// The agents of `ferry.toml`, and those that the next run would have.
fn agents_of(project: &Project, config: &Config, chosen: Option<&str>) -> Vec<String> {
    let roles = [config.roles.clone(), roles_of(project, config, chosen)];
    let named = roles.iter().flat_map(|roles| Role::ALL.into_iter().flat_map(|it| roles.of(it)));
    named.cloned().collect()
}

fn outcome(name: &str, trial: Result<Passed>) -> Vec<Check> {
    // The check's name says which agent it is about.
    let subject = name.split_once(' ').map(|(kind, which)| format!("{kind} `{which}`: "));
    let shortened = |error: Error| {
        let rest = subject.as_ref().and_then(|subject| error.message.strip_prefix(subject));
        Error { message: rest.unwrap_or(&error.message).to_owned(), ..error }
    };
    match trial {
        Ok(Passed { message, warnings }) => {
            let warnings = warnings.into_iter().map(|it| warning(name, shortened(it)));
            [check(name, Ok(message))].into_iter().chain(warnings).collect()
        }
        Err(error) => vec![check(name, Err(shortened(error)))],
    }
}

fn check(name: &str, outcome: Result<String>) -> Check {
    match outcome {
        Ok(message) => Check { name: name.to_owned(), health: Health::Ok, message, hint: None },
        Err(error) => Check { health: Health::Error, ..warning(name, error) },
    }
}

fn warning(name: &str, error: Error) -> Check {
    Check {
        name: name.to_owned(),
        health: Health::Warning,
        message: error.to_string(),
        hint: error.hint,
    }
}
