//! The place where an agent is tried. It lies beside the roles' own, so that the same folders are
//! above it.

use std::fs;

use ferry_agents::{Job, Mailbox};
use ferry_model::task::{Stage, Task};
use ferry_model::{Context, Files, LevelId, Result};
use ferry_store::{Lock, folder};

use crate::project::layout::Turn;
use crate::project::{Host, Paths};

/// The file that the task is about.
pub(super) const MAIN: &str = "src/main.rs";

const PROMPT: &str = "This is a test of your setup, so be brief.

1. `src/main.rs` prints `helo`. Make it print `hello`.
2. Run `ferry check` in the shell.
3. Report with `ferry task done 1 --status done -m \"Fixed.\"`.
";

const CRATE: [(&str, &str); 2] = [
    ("Cargo.toml", "[package]\nname = \"hello\"\nedition = \"2024\"\n"),
    (MAIN, "fn main() {\n    println!(\"helo\");\n}\n"),
];

/// A tiny task in a new folder, with a new home. Dropping it removes both.
pub(super) struct Desk {
    pub job: Job,
    _alone: Lock,
}

impl Desk {
    pub(super) fn lay_out(paths: &Paths, host: &Host, agent: &str) -> Result<Self> {
        fs::create_dir_all(paths.everything()).cannot("make a folder to try the agent in")?;
        let (desk, home) = paths.trial_workdir_and_home();
        let level = LevelId::new(0);
        let job = Job {
            task: Task { id: 1, level, stage: Stage::Translate, agent: agent.into(), fresh: true },
            prompt: PROMPT.to_owned(),
            cue: String::new(),
            dir: desk.join("rust"),
            writable: true,
            mailbox: Mailbox::new(desk.join("mailbox")),
            desk,
            home,
            ferry: host.ferry.clone(),
        };
        let desk = Self { job, _alone: paths.wait_for(Turn::Trial)? };
        desk.clear();
        let files = Files::from(CRATE.map(|(name, text)| (name.to_owned(), text.into())));
        folder::replace(&desk.job.dir, &files)?;
        Ok(desk)
    }

    fn clear(&self) {
        for folder in [&self.job.desk, &self.job.home] {
            fs::remove_dir_all(folder).ok();
        }
    }
}

impl Drop for Desk {
    fn drop(&mut self) {
        self.clear();
    }
}
