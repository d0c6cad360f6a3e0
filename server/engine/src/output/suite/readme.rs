//! The suite's record: which C the crate matches, and where it is not held to it.

use ferry_model::Files;
use ferry_model::state::State;
use ferry_model::text::count;

use super::LeftOut;
use crate::markdown::{fenced, plain};
use crate::session::Session;
use crate::status;

const HOW_IT_JUDGES: &str = "\
## How it judges

A case's exit status, stdout, stderr and written files must be the C's, byte for byte, but for what
`ferry.toml` relaxed. So must modes, times, folders, links and fifos, in the project and in `$HOME`, and
as much of the streams' timing as no buffer explains. `CASE=text cargo test --test ferry` runs the cases with that text in their names.
It needs Linux, `sh`, `timeout`, and the programs that the cases call. It differs from `ferry check`:

- Cases run in a temporary copy of the project, with no sandbox and no limit on memory.
- They get ten times their timeout, for a debug build. Ferry judged the `--release` build.
- Where a filter masked the C's text, any text within a line passes. Nothing else is masked.
- A case with `ignore_files` is held only to the other files that the C wrote or removed.
- Files that a case puts in `/tmp` by that name, access times, and the times of links are not compared.
";

/// The suite's `README.md`. `old` is the suite that it replaces.
pub(super) fn text(
    session: &Session<'_>,
    state: &State,
    old: &Files,
    cases: usize,
    left_out: &LeftOut,
) -> String {
    let mut blocks = vec![
        "# The C program's cases".to_owned(),
        format!(
            "`cargo test` holds this crate to what the C did with {}. Ferry writes this folder \
             whenever the migration is done, so edits here are lost.",
            count(cases, "case")
        ),
        "## The C".to_owned(),
        revision(session, old),
        "## Waivers".to_owned(),
    ];
    let waivers = status::waivers(state);
    if waivers.is_empty() {
        blocks.push("Nothing is waived.".to_owned());
    }
    for waiver in waivers {
        blocks.push(format!("### Escalation {}, at {}", waiver.escalation, waiver.level));
        blocks.extend([plain(&waiver.question), fenced("text", &waiver.reason)]);
        if !waiver.cases.is_empty() {
            let cases = fenced("text", &waiver.cases.join("\n"));
            blocks.extend(["These cases are not run:".to_owned(), cases]);
        }
    }
    if !left_out.is_empty() {
        let lines: Vec<_> = left_out.iter().map(|(what, why)| format!("{what}: {why}")).collect();
        blocks.extend(["## Left out".to_owned(), fenced("text", &lines.join("\n"))]);
    }
    blocks.push(HOW_IT_JUDGES.to_owned());
    blocks.join("\n\n")
}

/// One line that names the C. Later commits that leave the C alone do not change it.
fn revision(session: &Session<'_>, old: &Files) -> String {
    let hash =
        format!("Its files and settings hash to `{}`.", session.recording.summary.fingerprint);
    let old = old.get("README.md").map(|bytes| String::from_utf8_lossy(bytes)).unwrap_or_default();
    if let Some(line) = old.lines().find(|line| line.starts_with(&hash)) {
        return line.to_owned();
    }
    match ferry_store::checked_out(&session.project.paths.root) {
        Some(commit) => format!("{hash} Its git repository was at commit `{commit}`."),
        None => format!("{hash} It had no git commit."),
    }
}
