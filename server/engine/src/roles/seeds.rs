//! The first cases of a project that has none, written by the adversary.
//!
//! They become files under [`SEEDS`] and a table in `ferry.toml`, and so cases like any others.

use std::path::Path;

use ferry_agents::{Request, Response};
use ferry_model::config::{self, Config, Program};
use ferry_model::coverage::Coverage;
use ferry_model::event::Event;
use ferry_model::gate::Finding;
use ferry_model::state::State;
use ferry_model::task::{Stage, Task};
use ferry_model::text::{clip, count};
use ferry_model::{Context, Digest, Error, ErrorKind, Files, LevelId, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::{Overlay, SEEDS};
use ferry_sandbox::Sandbox;
use ferry_store::folder;
use serde_json::json;

use super::inputs::{Input, MAX_INPUTS};
use super::materials;
use crate::project::Project;
use crate::project::events::EventSink;
use crate::session;
use crate::tasks::workdir::Workdir;
use crate::tasks::{Brief, Interrupt, Prompt, Role, Rounds, TaskLoop};

/// Whether the project has a program, and no case for it.
pub(crate) fn are_due(config: &Config) -> bool {
    config.tests.is_empty() && config.program.has_first()
}

/// Has `agents` write cases, and adds those that are worth keeping to `ferry.toml`.
pub(crate) fn run(
    events: &EventSink<'_>,
    config: &Config,
    sandbox: &Sandbox,
    agents: &[String],
) -> Result<(), Interrupt> {
    let Project { paths, repo, .. } = events.project;
    folder::replace(&paths.seeds(), &Files::new())?;
    // No agent is paid for a program that does not build.
    c::build(sandbox, &config.program, &paths.root, &Overlay::new(), Flavor::Quick)?
        .map_err(Error::from)?;

    let seeder = Seeder { events, config, sandbox };
    let tasks = TaskLoop::new(events, config, sandbox);
    let work = Rounds {
        key: &|round| Digest::of_value(&(SEEDS, round)),
        level: LevelId::new(0),
        stage: Stage::Probe,
        agents,
        files: &Files::new(),
    };
    let selection = match tasks.until_sound(&seeder, &work, |files| seeder.select(files))?.outcome {
        Ok(selection) => selection,
        Err(findings) => {
            let problem = findings.first().map_or("", |finding| &finding.message);
            let error = Error::usage(format!("the adversary gave the project no case: {problem}"));
            let hint =
                "name another `adversary` under [roles], or add a [[tests]] table of your own";
            return Err(error.hint(hint).into());
        }
    };
    events.append(Event::Seeded { tree: repo.write(&selection.scripts)? })?;
    folder::replace(&paths.seeds(), &selection.scripts)?;
    folder::write(&paths.config(), seeded_config(events.project)?.as_bytes())?;
    Ok(tasks.log(work.level, selection.describe())?)
}

/// The inputs that are worth keeping.
struct Selection {
    scripts: Files,
    written: usize,
    kept: usize,
    /// A line for each input on which the C fails, since it may have ended before it was meant to.
    failures: String,
    coverage: f64,
}

impl Selection {
    fn describe(&self) -> String {
        format!("of the adversary's {}, {} became cases", count(self.written, "input"), self.kept)
    }
}

struct Seeder<'a> {
    events: &'a EventSink<'a>,
    config: &'a Config,
    sandbox: &'a Sandbox,
}

impl Role for Seeder<'_> {
    fn prompt(&self, brief: &Brief<'_>) -> Result<Prompt> {
        let problem = brief.findings.first().map(|finding| &finding.message);
        let values = json!({ "most": MAX_INPUTS, "problem": problem });
        Ok(Prompt { template: "seed.md".to_owned(), values })
    }

    fn prepare(&self, _: &State, _: &Task, workdir: &Workdir) -> Result<()> {
        materials::lay_out_unrecorded(&self.events.project.paths.root, workdir)
    }

    fn check(&self, _: &Task, dir: &Path, request: Request) -> Result<Response> {
        if let Request::Try { .. } = request {
            let error = Error::usage("there is no Rust to compare the C with yet");
            return Err(error.hint("`ferry check` runs your inputs on the C"));
        }
        check(self.events, self.config, self.sandbox, dir)
    }
}

/// Runs the inputs in `dir` on the C, and says which would become cases.
pub(crate) fn check(
    events: &EventSink<'_>,
    config: &Config,
    sandbox: &Sandbox,
    dir: &Path,
) -> Result<Response> {
    Ok(match (Seeder { events, config, sandbox }).select(&folder::read(dir)?)? {
        Ok(Selection { written, kept, failures, coverage, .. }) => {
            let inputs = count(written, "input");
            let text = format!(
                "{failures}ok: {kept} of {inputs} would become cases, and run {coverage:.1}% of the C"
            );
            Response { text, ok: true }
        }
        Err(findings) => {
            Response { text: findings.iter().map(|it| format!("{it}\n")).collect(), ok: false }
        }
    })
}

impl Seeder<'_> {
    /// Records the C on the inputs in `files`, and keeps each that runs a line which no smaller
    /// one runs.
    fn select(&self, files: &Files) -> Result<Result<Selection, Vec<Finding>>> {
        let unusable = |problem: &str| Ok(Err(vec![Finding::new("inputs", problem)]));
        let program = &self.config.program;
        let inputs: Vec<_> = Input::all(program, files).collect();
        if inputs.is_empty() {
            return unusable("there is no file inputs/NAME/args");
        }
        let seeds = self.events.project.paths.seeds();
        folder::replace(&seeds, &scripts(program, &inputs))?;
        let config = Config::parse(&seeded_config(self.events.project)?)?;
        let recording = session::record(self.events, &config, self.sandbox);
        folder::replace(&seeds, &Files::new())?;
        let recording = match recording {
            // The C builds, so what recording objects to is the inputs.
            Err(error) if error.kind == ErrorKind::Usage => return unusable(&error.message),
            recording => recording?,
        };

        let mut sound = Vec::new();
        let mut failures = String::new();
        for input in &inputs {
            let Some(recorded) = recording.case(&format!("{SEEDS}/{}.sh", stem(input))) else {
                failures += &format!("{}: the C varies, hangs or crashes on it\n", input.name);
                continue;
            };
            if !recorded.exit.success() {
                let stderr = config::decode(&recording.expected(recorded)?.stderr);
                let complaint = clip(stderr.lines().next().unwrap_or_default(), 100);
                failures += &format!("{}: {}: {complaint}\n", input.name, recorded.exit);
            }
            if !recorded.exit.crashed() {
                sound.push((recording.coverage(recorded)?, input));
            }
        }
        sound.sort_by_key(|(lines, _)| lines.len());
        let mut reached = Coverage::default();
        sound.retain(|(lines, _)| {
            let before = reached.len();
            reached.merge(lines);
            reached.len() > before
        });
        if sound.is_empty() {
            return unusable("the C crashes on every input");
        }
        let scripts = scripts(program, sound.iter().map(|(_, input)| *input));
        let coverage = recording.summary.percent();
        Ok(Ok(Selection { scripts, written: inputs.len(), kept: sound.len(), failures, coverage }))
    }
}

/// The user's `ferry.toml`, with a table for the seeds.
fn seeded_config(project: &Project) -> Result<String> {
    let text = project.read_text(config::FILE)?.unwrap_or_default();
    let mut document: toml_edit::DocumentMut = text.parse().cannot("read ferry.toml")?;
    document.remove("tests");
    Ok(format!(
        "{document}\n\
         # Model-written. Clones get these from rust/ferry-baseline.\n\
         [[tests]]\nfiles = \"{SEEDS}/*.sh\"\ncwd = \"{SEEDS}\"\n\
         run = \"sh {{file}}\"\nstdin = \"{{stem}}.in\"\n"
    ))
}

/// For each input a script that calls the program, its stdin, and a folder of its files.
fn scripts<'a>(program: &Program, inputs: impl IntoIterator<Item = &'a Input<'a>>) -> Files {
    let mut all = Files::new();
    for input in inputs {
        let Input { args, stdin, files, .. } = input;
        let stem = stem(input);
        let moved = |name: &String| format!("{stem}/{name}");
        let args =
            args.iter().map(|arg| if files.contains_key(arg) { moved(arg) } else { arg.clone() });
        let words: Vec<_> = [program.name.clone()].into_iter().chain(args).map(quote).collect();
        all.insert(format!("{stem}.sh"), format!("exec {}\n", words.join(" ")).into_bytes());
        if !stdin.0.is_empty() {
            all.insert(format!("{stem}.in"), stdin.0.clone());
        }
        all.extend(files.iter().map(|(name, bytes)| (moved(name), bytes.0.clone())));
    }
    all
}

/// The input's name, with nothing that could hide a file, end like one, or read as an option.
fn stem(input: &Input<'_>) -> String {
    input.name.replace(|letter: char| !letter.is_alphanumeric(), "_")
}
