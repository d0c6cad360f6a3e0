//! The demo: the bundled example, and the tapes that let a finished run be replayed.

use std::path::Path;

use ferry_agents::Tape;
use ferry_model::event::Event;
use ferry_model::state::State;
use ferry_model::{Files, Result, config};
use ferry_store::folder;

use crate::output::export::require_empty;
use crate::project::{Project, embedded};
use crate::tasks::cue;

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
    let mut files = embedded::example();
    files.entry(config::FILE.to_owned()).or_default().extend(ROLES.bytes());
    folder::update(dir, &Files::new(), &files)
}

/// Every round of translation so far, as a tape that an agent with `replay` can play.
pub(crate) fn tape(project: &Project) -> Result<Vec<u8>> {
    let mut state = State::default();
    let mut tape = Tape::default();
    for entry in project.journal.entries(0)? {
        let round = state.task.as_ref().map(|open| &open.task).filter(|task| task.stage.is_round());
        if let (Event::TaskEnded { reply, tree, .. }, Some(task)) = (&entry.event, round) {
            let work = state.work(task.level)?;
            let after = if task.stage.writes() { tree } else { &work.tree };
            tape.push(
                task,
                cue(work),
                &project.repo.read(&work.tree)?,
                &project.repo.read(after)?,
                reply,
            );
        }
        state.apply(entry.event);
    }
    Ok(tape.to_bytes())
}
