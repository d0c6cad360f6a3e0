//! What an agent may read beside its own folder.
//!
//! | Path | What |
//! |---|---|
//! | `c/` | the project with the level's C, the cases' inputs and generated sources |
//! | `c.diff` | what that C adds to the level below, or to the one below its stride |
//! | `c-full/` | the sources of the whole program |
//! | `rust.diff` | for the reviewer: what the level changes in the crate |
//! | `levels/` | for the designer: what each level adds to the C, and its cases |
//! | `expected/` | each visible case's command and results |
//! | `generated/` | the generated cases that have been shown |
//! | `kit/` | C's behaviours in safe Rust, to copy from |

use std::fs;
use std::path::Path;

use ferry_model::state::{Level, State};
use ferry_model::task::{Stage, Task};
use ferry_model::{Context, Digest, Files, Result, hunk};
use ferry_oracle::{RecordedCase, Recording, tree};
use ferry_store::folder;

use crate::cases::folders;
use crate::gates::requirements::Target;
use crate::judging;
use crate::levels::{self, trees};
use crate::project::embedded;
use crate::session::Session;
use crate::tasks::workdir::Workdir;

/// Lays out the C and the cases of the task's level, or of the whole program if it has none.
pub(crate) fn lay_out(
    session: &Session<'_>,
    state: &State,
    task: &Task,
    workdir: &Workdir,
) -> Result<()> {
    let root = workdir.root();
    folders::reconcile(&session.events, session.oracle())?;
    folder::replace(&root.join("generated"), &folders::read_all(&session.project.paths, state)?)?;

    if task.stage == Stage::Design {
        folder::replace(&root.join("levels"), &additions(session, state)?)?;
    }
    if task.stage == Stage::Review {
        let (repo, work) = (&session.project.repo, state.work(task.level)?);
        let diff = hunk::unified(&repo.read(&work.base)?, &repo.read(&work.tree)?);
        folder::write(&root.join("rust.diff"), diff.as_bytes())?;
    }

    let level = match task.stage {
        Stage::Design | Stage::Plan => None,
        _ => state.level(task.level).ok().filter(|level| level.reduction.is_some()),
    };
    let reduction = level.and_then(|level| level.reduction.as_ref());
    let fingerprint = &session.recording.summary.fingerprint;
    let below = level.and_then(|level| state.below_stride(level.id)).map(|below| below.id);
    let stamp = Digest::of_value(&(fingerprint, below, reduction.map(|it| (&it.spec, &it.c))));
    let stamp_file = root.join(".laid");
    if fs::read(&stamp_file).is_ok_and(|laid| laid == stamp.as_ref()) {
        return Ok(());
    }
    folder::write(&stamp_file, b"")?;
    lay_out_c(session, state, level, root)?;
    let mut expected = Files::new();
    let target = Target::named(level.map(|level| level.id));
    for recorded in judging::requirements(session, state, target)?.cases {
        expected.extend(expectation(&session.recording, recorded)?);
    }
    folder::replace(&root.join("expected"), &expected)?;
    folder::replace(&root.join("kit"), &embedded::kit())?;
    folder::write(&stamp_file, stamp.as_ref())
}

/// Lays out the project at `root` as it is, for a task that comes before any recording.
pub(super) fn lay_out_unrecorded(root: &Path, workdir: &Workdir) -> Result<()> {
    let c = workdir.root().join("c");
    folder::replace(&c, &Files::new())?;
    tree::copy_project(root, &c)
}

/// What each level adds: its C as `FLn.diff`, and the names of its cases as `FLn.cases`.
fn additions(session: &Session<'_>, state: &State) -> Result<Files> {
    let index = levels::index(session, state)?;
    let mut files = Files::new();
    let mut below = Files::new();
    for level in &state.levels {
        let Some(reduction) = &level.reduction else { break };
        let c = session.project.repo.read(&reduction.c)?;
        let cases: String = index.cases_of(level.id).map(|name| format!("{name}\n")).collect();
        files.insert(format!("{}.diff", level.id), hunk::unified(&below, &c).into_bytes());
        files.insert(format!("{}.cases", level.id), cases.into_bytes());
        below = c;
    }
    Ok(files)
}

fn lay_out_c(
    session: &Session<'_>,
    state: &State,
    level: Option<&Level>,
    root: &Path,
) -> Result<()> {
    let Session { project, recording, .. } = session;
    let c = root.join("c");
    if c.exists() {
        fs::remove_dir_all(&c).cannot("clear an agent's folder")?;
    }
    trees::copy_c(session.oracle(), &project.repo, level, &c)?;
    let mut full = Files::new();
    for source in &recording.summary.sources {
        let bytes = fs::read(recording.stage().join(&source.path)).cannot("read the C")?;
        if source.generated {
            folder::write(&c.join(&source.path), &bytes)?;
        }
        full.insert(source.path.clone(), bytes);
    }
    full.extend(session.oracle().grammars()?.into_iter().map(|it| (it.facts.path, it.text)));
    folder::replace(&root.join("c-full"), &full)?;
    let sides = level.map(|it| trees::c_to_port(&project.repo, state, it.id)).transpose()?;
    let diff = sides.map(|(old, new)| hunk::unified(&old, &new));
    folder::write(&root.join("c.diff"), diff.unwrap_or_default().as_bytes())
}

/// A case as files: `NAME.case` says how it runs, and the others hold bytes.
fn expectation(recording: &Recording, recorded: &RecordedCase) -> Result<Files> {
    let case = &recorded.case;
    let outcome = recording.expected(recorded)?;
    let cwd = Path::new("c").join(&case.cwd);
    let mut about =
        format!("in: {}\nrun: {}\nends: {}\n", cwd.display(), case.command, outcome.exit);
    for clause in recorded.watched().caller.describe() {
        about += &format!("called: {clause}\n");
    }
    for line in outcome.effects.describe() {
        about += &format!("leaves: {line}\n");
    }
    let streams = [
        ("case", about.into_bytes()),
        ("stdin", case.stdin.0.clone()),
        ("stdout", outcome.stdout),
        ("stderr", outcome.stderr),
    ];
    let mut files = Files::new();
    for (part, bytes) in streams.into_iter().filter(|(_, bytes)| !bytes.is_empty()) {
        files.insert(format!("{}.{part}", case.name), bytes);
    }
    for (path, bytes) in &case.files {
        files.insert(format!("{}.reads/{path}", case.name), bytes.0.clone());
    }
    for (path, bytes) in outcome.files {
        files.extend(bytes.map(|bytes| (format!("{}.writes/{path}", case.name), bytes)));
    }
    Ok(files)
}
