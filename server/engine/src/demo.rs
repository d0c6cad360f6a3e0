//! The demo: the bundled example, and the tapes that let a finished run be replayed.

use std::path::Path;

use ferry_agents::Tape;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Files, Result, config};
use ferry_store::folder;
use include_dir::{Dir, include_dir};

use crate::desk::embedded;
use crate::export::require_empty;
use crate::{Project, prompt};

static EXAMPLE: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../../examples/skiff");

const TAPE: &str = "migration.tape";
const ROLES: &str = r#"
# The agent `replay` plays a recorded run; the gates run for real. Name a live agent in its place.
[roles]
designer = "replay"
translator = "replay"
reviewer = "replay"

[agents.replay]
replay = "migration.tape"
"#;

/// Copies the example to `dir`, with a replay in every role. A demo that is there already stays.
pub fn set_up(dir: &Path) -> Result<()> {
    if dir.join(TAPE).is_file() && dir.join(config::FILE).is_file() {
        return Ok(());
    }
    require_empty(dir)?;
    let mut files = embedded(&EXAMPLE);
    files.entry(config::FILE.to_owned()).or_default().extend(ROLES.bytes());
    folder::update(dir, &Files::new(), &files)
}

impl Project {
    /// Every round of translation so far, as a tape that an agent with `replay` can play.
    pub fn tape(&self) -> Result<Vec<u8>> {
        let (mut state, mut tape) = (State::default(), Tape::default());
        for entry in self.journal.entries(0)? {
            let round =
                state.task.as_ref().map(|open| &open.task).filter(|task| task.stage.is_round());
            if let (Event::TaskEnded { reply, tree, .. }, Some(task)) = (&entry.event, round) {
                let work = state.work(task.level)?;
                let after = if task.stage.writes() { tree } else { &work.tree };
                tape.push(
                    task,
                    prompt::cue(work),
                    &self.repo.read(&work.tree)?,
                    &self.repo.read(after)?,
                    reply,
                );
            }
            state.apply(entry.event);
        }
        Ok(tape.to_bytes())
    }
}
