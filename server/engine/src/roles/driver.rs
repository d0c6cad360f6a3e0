//! A library's driver and its first scripts, written by an agent.
//!
//! They become files under [`SEEDS`] and keys in `ferry.toml`, and so cases like any others.

use std::path::Path;
use std::sync::Arc;

use ferry_agents::{Request, Response};
use ferry_model::config::{self, Config, DRIVER};
use ferry_model::event::Event;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::task::{Stage, Task};
use ferry_model::text::count;
use ferry_model::{Context, Digest, Error, ErrorKind, Files, LevelId, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::tree::{Overlay, SEEDS};
use ferry_sandbox::Sandbox;
use ferry_store::folder;
use serde_json::json;
use toml_edit::{DocumentMut, Item, Table, value};

use super::driver_check;
use super::materials;
use crate::checks::Checked;
use crate::project::Project;
use crate::project::events::EventSink;
use crate::session::{self, Session};
use crate::tasks::workdir::Workdir;
use crate::tasks::{Brief, Interrupt, Prompt, Role, Rounds, TaskLoop};

/// The driver's source, in the agent's folder and under [`SEEDS`].
const SOURCE: &str = "driver.c";

/// The folders beside it: the scripts that are cases, the long ones that are timed, and their files.
const FOLDERS: [&str; 3] = ["scripts/", "bench/", "data/"];

/// Whether the project has a library, and has neither named a driver nor chosen to go without.
pub(crate) fn is_due(config: &Config) -> bool {
    config.library.as_ref().is_some_and(|library| library.driver.is_none())
}

/// Has `agents` write the driver, and adds it to `ferry.toml` once it passes its checks.
pub(crate) fn run(
    events: &Arc<EventSink<'_>>,
    config: &Config,
    sandbox: &Sandbox,
    agents: &[String],
) -> Result<(), Interrupt> {
    let Project { paths, repo, .. } = events.project;
    // No agent is paid for a library that does not build.
    c::build(sandbox, &config.program, &paths.root, &Overlay::new(), Flavor::Quick)?
        .map_err(Error::from)?;

    let writer = Writer { events, sandbox };
    let tasks = TaskLoop::new(events, config, sandbox);
    let work = Rounds {
        key: &|round| Digest::of_value(&(DRIVER, &config.library, round)),
        level: LevelId::new(0),
        stage: Stage::Probe,
        agents,
        files: &Files::new(),
    };
    let examined = tasks.until_sound(&writer, &work, |files| writer.examine(files))?;
    let account = examined.outcome.map_err(|findings| {
        let problem = findings.first().map_or("", |finding| &finding.message);
        Error::usage(format!("the library has no sound driver: {problem}")).hint(format!(
            "the agent's last one is in {}; mend it and name it as `driver` under [library], or set \
             `driver = \"\"` to go without",
            Workdir::of(paths, Stage::Probe.role()).folder().display()
        ))
    })?;
    let files = wanted(&examined.files);
    events.append(Event::Seeded { tree: repo.write(&files)? })?;
    folder::replace(&paths.seeds(), &files)?;
    folder::write(&paths.config(), with_driver(events.project, &files)?.as_bytes())?;
    Ok(tasks.log(work.level, account)?)
}

struct Writer<'a, 'p> {
    events: &'a Arc<EventSink<'p>>,
    sandbox: &'a Sandbox,
}

impl Role for Writer<'_, '_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let values = json!({ "findings": brief.findings, "seeds": SEEDS });
        Ok(Prompt { template: "driver.md".to_owned(), values })
    }

    fn prepare(&self, _: &State, _: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out_unrecorded(&self.events.project.paths.root, workdir)
    }

    fn check(&self, _: &Task, dir: &Path, request: Request) -> Result<Response> {
        if let Request::Try { .. } = request {
            let error = Error::usage("there is no Rust to compare the C with yet");
            return Err(error.hint("`ferry check` builds your driver and runs its scripts"));
        }
        check(self.events, self.sandbox, dir)
    }
}

/// Builds the driver in `dir` and puts it through its checks.
pub(crate) fn check(
    events: &Arc<EventSink<'_>>,
    sandbox: &Sandbox,
    dir: &Path,
) -> Result<Response> {
    Ok(match (Writer { events, sandbox }).examine(&folder::read(dir)?)? {
        Ok(account) => Response { text: format!("ok: {account}"), ok: true },
        Err(findings) => {
            let findings = findings.into_iter().map(|it| Finding { case: None, ..it });
            let listed = Checked::of_findings(findings.collect(), Vec::new()).to_string();
            let (listed, _) = listed.rsplit_once('\n').unwrap_or_default();
            Response { text: format!("{listed}\nFAILED: the driver is not sound yet"), ok: false }
        }
    })
}

impl Writer<'_, '_> {
    /// Records the C on the driver in `files`, and checks it. A sound one gets a line for the log.
    fn examine(&self, files: &Files) -> Result<Result<String, Vec<Finding>>> {
        let unusable = |problem: &str| Ok(Err(vec![Finding::new(DRIVER, problem)]));
        let files = wanted(files);
        if !files.contains_key(SOURCE) || !has_any(&files, FOLDERS[0]) {
            return unusable("there has to be a file driver.c, and a script in scripts/");
        }
        let project = self.events.project;
        let mut config = Config::parse(&with_driver(project, &files)?)?;
        config.tests = config.tests.split_off(config.tests.len() - 1);
        let seeds = project.paths.seeds();
        let before = folder::read(&seeds)?;
        folder::replace(&seeds, &files)?;
        let recording = session::record(self.events, &config, self.sandbox);
        folder::replace(&seeds, &before)?;
        let recording = match recording {
            // The C builds, so what recording objects to is the driver.
            Err(error) if error.kind == ErrorKind::Usage => return unusable(&error.message),
            recording => recording?,
        };
        let trial = Session::new(Arc::clone(self.events), config, self.sandbox.clone(), recording);
        let findings = driver_check::findings(trial.oracle(), &files[SOURCE])?;
        if !findings.is_empty() {
            return Ok(Err(findings));
        }
        let summary = &trial.recording.summary;
        let scripts = count(summary.cases, "script");
        Ok(Ok(format!(
            "the driver's {scripts} run {:.0}% of the C's lines",
            summary.percent().floor()
        )))
    }
}

/// The files of an agent's folder that are kept.
fn wanted(files: &Files) -> Files {
    let mut files = files.clone();
    files.retain(|path, _| path == SOURCE || FOLDERS.iter().any(|folder| path.starts_with(folder)));
    files
}

fn has_any(files: &Files, folder: &str) -> bool {
    files.keys().any(|path| path.starts_with(folder))
}

/// The user's `ferry.toml`, with the driver in `files` and a table for each folder of its scripts.
fn with_driver(project: &Project, files: &Files) -> Result<String> {
    const NOTE: &str = "\n# Model-written. Clones get the driver from rust/ferry-baseline.\n";
    let text = project.read_text(config::FILE)?.unwrap_or_default();
    let mut document: DocumentMut = text.parse().cannot("read ferry.toml")?;
    document["library"][DRIVER] = value(format!("{SEEDS}/{SOURCE}"));
    for (key, folder) in [("tests", FOLDERS[0]), ("bench", FOLDERS[1])] {
        if !has_any(files, folder) {
            continue;
        }
        let glob = format!("{SEEDS}/{folder}**");
        let mut table = Table::new();
        table["files"] = value(&glob);
        table["run"] = value(format!("{DRIVER} {{file}}"));
        table.decor_mut().set_prefix(if key == "tests" { NOTE } else { "\n" });
        table.set_position(Some(isize::MAX));
        let known = document.remove(key).map(Item::into_array_of_tables);
        let mut tables = known.and_then(Result::ok).unwrap_or_default();
        tables.retain(|table| table.get("files").and_then(Item::as_str) != Some(&glob));
        tables.push(table);
        document.insert(key, Item::ArrayOfTables(tables));
    }
    Ok(document.to_string())
}
