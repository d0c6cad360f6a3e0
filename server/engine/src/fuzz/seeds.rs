//! The first cases of a project that has none, written by the adversary.
//!
//! They become files under [`SEEDS`] and a table in `ferry.toml`, and so cases like any others.

use std::path::Path;

use ferry_model::config::{self, Config, Program};
use ferry_model::coverage::Coverage;
use ferry_model::event::Event;
use ferry_model::task::{Role, Stage};
use ferry_model::text::count;
use ferry_model::{Context, Digest, Error, ErrorKind, Files, LevelId, Result};
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::{self, Overlay, SEEDS};
use ferry_sandbox::Sandbox;
use ferry_store::folder;
use serde_json::json;

use super::input::{Input, MAX_INPUTS};
use crate::Project;
use crate::crew::Dispatcher;
use crate::errand::{Errand, OrEnding};
use crate::observe::Reporter;

impl Project {
    /// Has `agent` write cases, and adds those that are worth keeping to `ferry.toml`.
    pub(crate) fn seed(&self, agent: &str, reporter: &Reporter<'_>) -> Result<OrEnding<()>> {
        let (config, root, level) = (&self.config()?, &self.paths.root, LevelId::new(0));
        let sandbox = &Sandbox::detect(&config.sandbox)?;
        let dispatcher = Dispatcher { project: self, config, sandbox, reporter, lab: None };
        let (seeds, desk) = (root.join(SEEDS), self.paths.desk(Role::Adversary).join("c"));
        folder::replace(&seeds, &Files::new())?;
        // No agent is paid for a program that does not build.
        c::build(sandbox, &config.program, root, &Overlay::new(), Flavor::Quick)??;
        folder::replace(&desk, &Files::new())?;
        tree::copy_project(root, &desk)?;

        let fingerprint = tree::fingerprint(root, config)?;
        let (mut files, mut problem) = (Files::new(), None);
        for round in 0..config.run.patience.get() {
            let errand = Errand {
                key: Digest::of_value(&(SEEDS, agent, &fingerprint, round)),
                level,
                stage: Stage::Probe,
                agent,
                fresh: round == 0,
                template: "seed.md",
                values: json!({ "most": MAX_INPUTS, "problem": problem }),
                files: &files,
            };
            files = match dispatcher.send(&errand)? {
                Ok(said) => self.repo.read(&said.tree)?,
                Err(ending) => return Ok(Err(ending)),
            };
            let inputs: Vec<_> = Input::all(&config.program, &files).collect();
            let kept = match dispatcher.sift(&inputs) {
                Err(error) if error.kind == ErrorKind::Usage => {
                    problem = Some(error.message);
                    continue;
                }
                kept => kept?,
            };
            folder::replace(&seeds, &scripts(&config.program, kept.iter().copied()))?;
            folder::write(&root.join(config::FILE), self.seeded_config()?.as_bytes())?;
            let written = count(inputs.len(), "input");
            let what = format!("of the adversary's {written}, {} became cases", kept.len());
            return reporter.append(Event::Settled { level, what }).map(|_| Ok(()));
        }
        folder::replace(&seeds, &Files::new())?;
        let problem = problem.unwrap_or_default();
        let error = Error::usage(format!("the adversary gave the project no case: {problem}"));
        Err(error
            .hint("name another `adversary` under [roles], or add a [[tests]] table of your own"))
    }

    /// The user's `ferry.toml`, with a table for the seeds.
    fn seeded_config(&self) -> Result<String> {
        let text = self.read_text(config::FILE)?.unwrap_or_default();
        let mut document: toml_edit::DocumentMut = text.parse().cannot("read ferry.toml")?;
        document.remove("tests");
        Ok(format!(
            "{document}\n\
             # Model-written. To keep these in version control, move the folder and change both paths.\n\
             [[tests]]\nfiles = \"{SEEDS}/*.sh\"\ncwd = \"{SEEDS}\"\n\
             run = \"sh {{file}}\"\nstdin = \"{{stem}}.in\"\n"
        ))
    }
}

impl Dispatcher<'_> {
    /// Records the C on `inputs`, and keeps each that runs a line which no smaller one runs.
    fn sift<'a>(&self, inputs: &'a [Input<'a>]) -> Result<Vec<&'a Input<'a>>> {
        if inputs.is_empty() {
            return Err(Error::usage("there is no file inputs/NAME/args"));
        }
        let paths = &self.project.paths;
        folder::replace(&paths.root.join(SEEDS), &scripts(&self.config.program, inputs))?;
        let config = Config::parse(&self.project.seeded_config()?)?;
        let recording = ferry_oracle::record(
            &paths.root,
            &config,
            self.sandbox,
            &paths.recording(),
            &mut |at| {
                self.reporter.progress(at.step, at.done, at.total);
            },
        )?;
        let mut sound = Vec::new();
        for (index, input) in inputs.iter().enumerate() {
            let name = Path::new(SEEDS).join(stem(input)).with_added_extension("sh");
            let recorded = recording.case(&name.to_string_lossy());
            if let Some(recorded) = recorded.filter(|it| !it.exit.crashed()) {
                sound.push((recording.coverage(recorded)?, index));
            }
        }
        sound.sort_by_key(|(lines, index)| (lines.len(), *index));
        let mut reached = Coverage::default();
        sound.retain(|(lines, _)| {
            let before = reached.len();
            reached.merge(lines);
            reached.len() > before
        });
        if sound.is_empty() {
            return Err(Error::usage("the C crashes on every input"));
        }
        Ok(sound.into_iter().map(|(_, index)| &inputs[index]).collect())
    }
}

/// For each input a script that calls the program, its stdin, and a folder of its files.
fn scripts<'a>(program: &Program, inputs: impl IntoIterator<Item = &'a Input<'a>>) -> Files {
    let mut all = Files::new();
    for input in inputs {
        let (stem, Input { args, stdin, files, .. }) = (stem(input), input);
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
