//! A role's desk: the one folder that its agent sees.
//!
//! | Path | What |
//! |---|---|
//! | `rust/` | the crate, where the agent works |
//! | `c/` | the project with the level's C, the cases' inputs and generated sources |
//! | `c.diff` | what that C adds to the level below |
//! | `c-full/` | the sources of the whole program |
//! | `expected/` | each visible case's command and results |
//! | `generated/` | the generated cases that have been shown |
//! | `kit/` | C's behaviours in safe Rust, to copy from |
//! | `mailbox/` | requests and the report |

use std::fs;
use std::path::{Path, PathBuf};

use ferry_agents::Mailbox;
use ferry_model::state::State;
use ferry_model::task::{Role, Stage, Task};
use ferry_model::{Context, Digest, Files, LevelId, Result};
use ferry_oracle::RecordedCase;
use ferry_store::folder;
use include_dir::{Dir, include_dir};

use crate::{Lab, Language, Paths};

static KIT: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/../kit/src");

/// A role's folder under `.ferry/work`.
pub(crate) struct Desk(pub PathBuf);

impl Desk {
    pub(crate) fn of(paths: &Paths, role: Role) -> Self {
        Self(paths.desk(role))
    }

    pub(crate) fn rust(&self) -> PathBuf {
        self.0.join("rust")
    }

    pub(crate) fn mailbox(&self) -> Mailbox {
        Mailbox::new(self.0.join("mailbox"))
    }

    /// Makes `files` the folder to work in, for a new task.
    pub(crate) fn hand_over(&self, files: &Files) -> Result<()> {
        folder::replace(&self.rust(), files)?;
        // A task that was opened but never journalled may have left a report under this id.
        folder::replace(self.mailbox().path(), &Files::new())
    }
}

impl Lab<'_> {
    /// Sets the desk for `task`, with `files` as the folder to work in.
    pub(crate) fn lay_desk(&self, state: &State, task: &Task, files: &Files) -> Result<()> {
        let desk = Desk::of(&self.project.paths, task.stage.role());
        desk.hand_over(files)?;
        folder::replace(&desk.0.join("generated"), &self.kept_files()?)?;

        let reduced = |id: &LevelId| state.level(*id).is_ok_and(|level| level.reduction.is_some());
        let level = Some(task.level).filter(|_| task.stage != Stage::Design).filter(reduced);
        let spec = level.and_then(|id| state.level(id).ok()?.reduction.as_ref()).map(|it| &it.spec);
        let stamp = Digest::of_value(&(&self.recording.summary.fingerprint, spec, level));
        let stamp_file = desk.0.join(".laid");
        if fs::read(&stamp_file).is_ok_and(|laid| laid == stamp.as_ref()) {
            return Ok(());
        }
        folder::write(&stamp_file, b"")?;
        self.lay_c(state, level, &desk.0)?;
        let mut expected = Files::new();
        for recorded in self.standard(state, level)?.cases {
            expected.extend(self.expectation(recorded)?);
        }
        folder::replace(&desk.0.join("expected"), &expected)?;
        folder::replace(&desk.0.join("kit"), &kit())?;
        folder::write(&stamp_file, stamp.as_ref())
    }

    fn lay_c(&self, state: &State, level: Option<LevelId>, desk: &Path) -> Result<()> {
        let c = desk.join("c");
        if c.exists() {
            fs::remove_dir_all(&c).cannot("clear the desk")?;
        }
        self.copy_c(state, level, &c)?;
        let mut full = Files::new();
        for source in &self.recording.summary.sources {
            let bytes = fs::read(self.recording.stage().join(&source.path)).cannot("read the C")?;
            if source.generated {
                folder::write(&c.join(&source.path), &bytes)?;
            }
            full.insert(source.path.clone(), bytes);
        }
        for grammar in self.grammars() {
            full.extend([grammar.map(|it| (it.facts.path, it.text))?]);
        }
        folder::replace(&desk.join("c-full"), &full)?;
        let diff = level.map(|level| self.project.diff(Language::C, level)).transpose()?;
        folder::write(&desk.join("c.diff"), diff.unwrap_or_default().as_bytes())
    }

    /// A case as files: `NAME.case` says how it runs, and the others hold bytes.
    fn expectation(&self, recorded: &RecordedCase) -> Result<Files> {
        let (case, outcome) = (&recorded.case, self.recording.expected(recorded)?);
        let cwd = Path::new("c").join(&case.cwd);
        let about =
            format!("in: {}\nrun: {}\nends: {}\n", cwd.display(), case.command, outcome.exit);
        let streams = [
            ("case", about.into_bytes()),
            ("stdin", case.stdin.0.clone()),
            ("stdout", outcome.stdout),
            ("stderr", outcome.stderr),
        ];
        let streams = streams.into_iter().filter(|(_, bytes)| !bytes.is_empty());
        let read =
            case.files.iter().map(|(path, bytes)| (format!("reads/{path}"), bytes.0.clone()));
        let written = outcome
            .files
            .into_iter()
            .filter_map(|(path, bytes)| Some((format!("writes/{path}"), bytes?)));
        let parts =
            streams.map(|(part, bytes)| (part.to_owned(), bytes)).chain(read).chain(written);
        Ok(parts.map(|(part, bytes)| (format!("{}.{part}", case.name), bytes)).collect())
    }
}

/// The files that a port may copy in.
pub(crate) fn kit() -> Files {
    embedded(&KIT)
}

/// The files of a folder that is built into the binary.
pub(crate) fn embedded(dir: &Dir<'_>) -> Files {
    let own = dir
        .files()
        .map(|file| (file.path().to_string_lossy().into_owned(), file.contents().to_vec()));
    own.chain(dir.dirs().flat_map(embedded)).collect()
}
