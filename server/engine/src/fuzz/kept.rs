//! What outlives a search, under `.ferry/fuzz`.
//!
//! | Path | What |
//! |---|---|
//! | `generated/ID/` | A divergence, shrunk: from then on a case like any other |
//! | `bugs-in-c/ID/` | An input that breaks the C |
//! | `corpus.jsonl` | The inputs that made the C do something new |

use std::fmt::Write;
use std::fs;
use std::path::{Path, PathBuf};

use ferry_fuzz::{Divergence, input_digest};
use ferry_model::case::{Case, Outcome};
use ferry_model::gate::Finding;
use ferry_model::text::{clip, list, printable};
use ferry_model::{Context, Digest, Files, LevelId, Result};
use ferry_store::{Lock, folder};
use serde::{Deserialize, Serialize};

use crate::Lab;

const GENERATED: &str = "generated";
const RECORD: &str = "case.json";
const CORPUS: &str = "fuzz/corpus.jsonl";

/// The most inputs that the corpus holds; the oldest go first.
const MAX_CORPUS: usize = 10_000;

/// The most characters of one file that a finding quotes.
const MAX_QUOTED: usize = 1200;

/// A generated case that has been shown, and so is kept for good.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Kept {
    /// Its name is `generated/ID`.
    pub case: Case,
    /// The level at which it was found; `None` for the whole program.
    pub level: Option<LevelId>,
    /// Which of that level's draws it came from, if a gate found it.
    pub round: Option<usize>,
}

impl Lab<'_> {
    /// Names the cases that were kept outside any gate, so that a run takes new ones up.
    pub(crate) fn fuzzed_digest(&self) -> Digest {
        let kept = self.kept().unwrap_or_default();
        Digest::of_all(kept.iter().filter(|kept| kept.level.is_none()).map(|kept| &kept.case.name))
    }

    /// The kept cases as an agent sees them.
    pub(crate) fn kept_files(&self) -> Result<Files> {
        let mut files = folder::read(&self.fuzz_path(GENERATED))?;
        files.retain(|path, _| path.split_once('/').is_none_or(|(_, name)| name != RECORD));
        Ok(files)
    }

    /// Every kept case, by name.
    pub(super) fn kept(&self) -> Result<Vec<Kept>> {
        let entries = fs::read_dir(self.fuzz_path(GENERATED)).into_iter().flatten().flatten();
        let mut all = Vec::new();
        // The record is written last, so a folder without one was never finished.
        for path in entries.map(|entry| entry.path().join(RECORD)).filter(|path| path.exists()) {
            let action = format_args!("read {}", path.display());
            let kept =
                serde_json::from_slice::<Kept>(&fs::read(&path).cannot(action)?).cannot(action);
            all.push(kept.map_err(|error| error.hint("remove its folder to drop the case"))?);
        }
        all.sort_by(|a, b| a.case.name.cmp(&b.case.name));
        Ok(all)
    }

    /// Makes a divergence a permanent case, under its new name. Returns the file that holds its input.
    pub(super) fn keep(
        &self,
        found: &mut Divergence,
        level: Option<LevelId>,
        round: Option<usize>,
    ) -> Result<PathBuf> {
        self.keep_case(&mut found.case, &found.expected, level, round)
    }

    /// The same for any input whose result on the C is known.
    pub(crate) fn keep_case(
        &self,
        case: &mut Case,
        expected: &Outcome,
        level: Option<LevelId>,
        round: Option<usize>,
    ) -> Result<PathBuf> {
        case.name = format!("{GENERATED}/{}", input_digest(case).short());
        let dir = self.fuzz_path(&case.name);
        if !dir.join(RECORD).exists() {
            write_input(&dir, case)?;
            folder::write(&dir.join("expected.exit"), format!("{}\n", expected.exit).as_bytes())?;
            folder::write(&dir.join("expected.stdout"), &expected.stdout)?;
            folder::write(&dir.join("expected.stderr"), &expected.stderr)?;
            let kept = Kept { case: case.clone(), level, round };
            folder::write(&dir.join(RECORD), &serde_json::to_vec(&kept).cannot("keep a case")?)?;
        }
        Ok(dir.join(main_input(case)))
    }

    /// Saves an input that breaks the C, in place of any other with the same report.
    pub(super) fn keep_bug(&self, case: &Case, report: &str) -> Result<PathBuf> {
        let dir = self.fuzz_path("bugs-in-c").join(Digest::of(report).short());
        folder::replace(&dir, &[("report".to_owned(), format!("{report}\n").into_bytes())].into())?;
        write_input(&dir, case)?;
        Ok(dir.join(main_input(case)))
    }

    /// The corpus, oldest first. It can be grown again, so a line that cannot be read is dropped.
    pub(super) fn corpus(&self) -> Vec<Case> {
        let text = fs::read_to_string(self.project.paths.state(CORPUS)).unwrap_or_default();
        let mut corpus: Vec<Case> =
            text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        corpus.iter_mut().for_each(|case| self.relax_as_now(case));
        corpus
    }

    /// Adds the cases that the corpus lacks.
    pub(super) fn grow_corpus(&self, cases: &[Case]) -> Result<()> {
        let _alone = Lock::wait(&self.project.paths.state("corpus.lock"))?;
        let mut corpus = self.corpus();
        let mut known: std::collections::HashSet<_> = corpus.iter().map(input_digest).collect();
        corpus.extend(cases.iter().filter(|case| known.insert(input_digest(case))).cloned());
        let mut text = String::new();
        for case in &corpus[corpus.len().saturating_sub(MAX_CORPUS)..] {
            text += &(serde_json::to_string(case).cannot("save the corpus")? + "\n");
        }
        folder::write(&self.project.paths.state(CORPUS), text.as_bytes())
    }

    /// Gives a saved case the filters that the case it came from has today.
    pub(super) fn relax_as_now(&self, case: &mut Case) {
        if let Some(parent) = self.recording.case(&case.file) {
            case.relax = parent.case.relax.clone();
        }
    }

    fn fuzz_path(&self, name: &str) -> PathBuf {
        self.project.paths.state("fuzz").join(name)
    }
}

/// A divergence as a finding: its input, expected against actual, and where to look in the C.
pub(super) fn finding(found: &Divergence) -> Finding {
    let Divergence { case, difference, functions, .. } = found;
    let mut detail = format!("$ {}\n", quoted(case.command.as_bytes()));
    let stdin = Some(("stdin", &case.stdin)).filter(|(_, bytes)| !bytes.0.is_empty());
    for (name, bytes) in case.files.iter().map(|(path, bytes)| (path.as_str(), bytes)).chain(stdin)
    {
        let _ = writeln!(detail, "--- {name}\n{}", quoted(&bytes.0).trim_end_matches('\n'));
    }
    let _ =
        write!(detail, "--- {}It runs the C functions {}.", difference.diff, list(functions, 5));
    let finding = Finding::new("divergence", format!("{}: {}", case.name, difference.summary));
    Finding { case: Some(case.name.clone()), ..finding.detail(detail) }
}

/// Text with every byte visible. An escape with a backslash would read as part of a script.
fn quoted(bytes: &[u8]) -> String {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("⟨{byte:02X}⟩")).collect::<String>();
    let mut text = String::new();
    for chunk in bytes.utf8_chunks() {
        for letter in chunk.valid().split_inclusive(|_| true) {
            text +=
                &if printable(letter) == letter { letter.into() } else { hex(letter.as_bytes()) };
        }
        text += &hex(chunk.invalid());
    }
    clip(&text, MAX_QUOTED)
}

fn write_input(dir: &Path, case: &Case) -> Result<()> {
    let enter = Some(&case.cwd).filter(|cwd| !cwd.is_empty());
    let enter = enter.map(|cwd| format!("cd {} && ", ferry_oracle::shell::quote(cwd)));
    folder::write(
        &dir.join("command"),
        format!("{}{}\n", enter.unwrap_or_default(), case.command).as_bytes(),
    )?;
    folder::write(&dir.join("stdin"), &case.stdin.0)?;
    case.files
        .iter()
        .try_for_each(|(path, bytes)| folder::write(&dir.join("files").join(path), &bytes.0))
}

/// The file of a saved case that says most about it.
fn main_input(case: &Case) -> PathBuf {
    if case.files.contains_key(&case.file) {
        Path::new("files").join(&case.file)
    } else if case.stdin.0.is_empty() {
        "command".into()
    } else {
        "stdin".into()
    }
}

#[cfg(test)]
mod tests {
    use super::quoted;

    #[test]
    fn an_odd_byte_is_not_shown_as_an_escape() {
        assert_eq!(quoted(b"/\\\0$/ \xC3\xA9\xFF\x1B\n"), "/\\⟨00⟩$/ é⟨FF⟩⟨1B⟩\n");
    }
}
