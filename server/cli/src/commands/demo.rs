//! `ferry demo` and `tape`.

use std::path::PathBuf;

use clap::Args;
use ferry_engine::{Project, RunOptions, demo};
use ferry_model::config::ReviewMode;
use ferry_model::escalation::Choice;
use ferry_model::event::Ending;
use ferry_model::{Context as _, Result};
use serde_json::json;

use super::run::{conclude, has_terminal, orchestrate};
use crate::{Context, Exit};

const INTRODUCTION: &str = "\
This is a replay: the agents' edits and reports come from a recorded, model-written migration of
skiff, a small interpreter. No model is called. Recording, reducing and every gate run for real.
";

#[derive(Debug, Args)]
pub(crate) struct Demo {
    /// A new or empty folder, or an earlier demo to resume.
    #[arg(value_name = "DIR", default_value = "ferry-demo")]
    to: PathBuf,
    /// Leave the review and the escalation to you.
    #[arg(long)]
    interactive: bool,
}

impl Demo {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (console, dir) = (&context.console, context.dir.join(&self.to));
        demo::set_up(&dir)?;
        console.say(INTRODUCTION);
        let project = Project::open(&dir, context.host.clone())?;
        let review = if self.interactive { ReviewMode::Later } else { ReviewMode::None };
        let stay = self.interactive && has_terminal();
        let options = RunOptions { review: Some(review), stay, ..RunOptions::default() };
        if self.interactive {
            console.say(format_args!(
                "Open {} in your editor to review it and answer its question.\n",
                self.to.display()
            ));
        }
        let ending = loop {
            let ending = orchestrate(context, &project, &options)?;
            let question = project.state()?.open_escalations().next().cloned();
            match question.filter(|it| {
                ending == Ending::Waiting && !self.interactive && it.recommended == Choice::Accept
            }) {
                Some(question) => project.answer(question.id, Choice::Accept, "", false)?,
                None => break ending,
            }
            console.say("the demo accepts on your behalf; with --interactive, that is left to you");
        };
        let exit = conclude(context, &project, &ending)?;
        console.say(format_args!(
            "\nThat was a replay, in {dir}. To have a live agent translate the same program:\n\n    \
             ferry -C {dir} rollback FL0 --redo\n    ferry -C {dir} run --agent claude    \
             # or codex, gemini, opencode, qwen, external\n\nFor your own C project, start with `ferry init`.",
            dir = self.to.display()
        ));
        Ok(exit)
    }
}

#[derive(Debug, Args)]
pub(crate) struct Tape {
    /// The file to write.
    file: PathBuf,
}

impl Tape {
    pub(super) fn run(self, context: &Context) -> Result<Exit> {
        let (tape, name) = (context.project_as_it_is()?.tape()?, self.file.display());
        std::fs::write(context.dir.join(&self.file), tape).cannot(format_args!("write {name}"))?;
        let text = format!("wrote {name}; an agent with `replay` set to it plays this run");
        context.console.report(&json!({ "file": self.file }), text);
        Ok(Exit::Success)
    }
}
