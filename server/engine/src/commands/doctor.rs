//! Checking the machine and the project before a run spends anything.

use std::collections::BTreeSet;

use ferry_model::config::Config;
use ferry_model::task::Role;
use ferry_model::text::count;
use ferry_model::{Error, Result};
use ferry_oracle::cases;
use ferry_oracle::rust::Toolchain;
use ferry_sandbox::Sandbox;
use serde::Serialize;

use crate::project::{Host, Project};

/// With less room than this, a Rust build may fill the disk.
const MIN_FREE_BYTES: u64 = 1 << 30;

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

/// Checks the tools and the sandbox, and the project if there is one. `agent` is checked too.
pub fn examine(host: &Host, project: &Result<Project>, agent: Option<&str>) -> Vec<Check> {
    let config = project.as_ref().ok().map(Project::config);
    let settings = config.as_ref().and_then(|config| config.as_ref().ok());
    let sandbox = Sandbox::detect(&settings.map(|it| it.sandbox.clone()).unwrap_or_default());
    let mut checks = vec![
        check("C compiler", c_compiler(host)),
        check("Rust", Toolchain::find().map(|toolchain| toolchain.version)),
        check("sandbox", sandbox.clone().map(|sandbox| sandbox.kind().to_string())),
    ];
    let weaknesses = sandbox.iter().flat_map(Sandbox::weaknesses);
    checks.extend(
        weaknesses.map(|it| warning("sandbox", Error::usage(it).hint("install bubblewrap"))),
    );
    match (project, &config) {
        (Ok(project), Some(Ok(config))) => {
            checks.extend(examine_project(project, config));
            checks.extend(
                sandbox.iter().flat_map(|sandbox| examine_agents(project, config, sandbox, agent)),
            );
        }
        (Err(error), _) if error.kind == ferry_model::ErrorKind::Usage => {
            checks.push(warning("project", error.clone()))
        }
        (Err(error), _) | (_, Some(Err(error))) => {
            checks.push(check("project", Err(error.clone())))
        }
        (Ok(_), None) => {}
    }
    checks
}

fn examine_project(project: &Project, config: &Config) -> Vec<Check> {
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
            false => check("budget", Ok("a limit is set".to_owned())),
        },
    ]
}

fn examine_agents(
    project: &Project,
    config: &Config,
    sandbox: &Sandbox,
    agent: Option<&str>,
) -> Vec<Check> {
    let named = Role::ALL.into_iter().flat_map(|role| config.roles.of(role)).map(String::as_str);
    let names: BTreeSet<&str> = named.chain(agent).collect();
    if names.is_empty() {
        let hint =
            "set `translator` under [roles], or check one with `ferry doctor --agent claude`";
        return vec![warning("agents", Error::usage("none is named").hint(hint))];
    }
    let examine = |name| ferry_agents::check(name, config, sandbox, &project.agent_environment());
    names.into_iter().map(|name| check(&format!("agent {name}"), examine(name))).collect()
}

fn c_compiler(host: &Host) -> Result<String> {
    let folders = || std::env::split_paths(host.vars.get("PATH").map_or("", String::as_str));
    let mut candidates =
        ["cc", "gcc", "clang"].into_iter().flat_map(|name| folders().map(move |it| it.join(name)));
    let found = candidates.find(|path| path.is_file()).map(|path| path.display().to_string());
    found.ok_or_else(|| {
        Error::usage("there is no cc, gcc or clang on PATH").hint("install gcc or clang")
    })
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
