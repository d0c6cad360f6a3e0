//! Checks that a person asks for, a case's two results side by side, and its suspects.

use std::sync::Arc;

use ferry_model::case::Outcome;
use ferry_model::{Error, LevelId, Result, hunk};
use ferry_oracle::compare;

use super::{Crate, Place, Snapshot, Spot, Viewer, cases, files, pages};
use crate::checks::{self, Candidate, Checked, case_and_result};
use crate::evidence::{Located, Suspect, Suspects};
use crate::levels::trees::Language;
use crate::markdown::plain;
use crate::project::observe::Observer;
use crate::session::Session;

/// A check, with the crate that it was about.
pub(super) struct Trial {
    level: Option<LevelId>,
    sources: Crate,
    checked: Checked,
}

/// The view files of one case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct CaseFiles {
    /// What the C did.
    pub expected: Place,
    /// What the Rust did.
    pub actual: Place,
    /// The difference.
    pub diff: Place,
}

/// The suspects for a failing case, and where they are.
#[derive(Debug)]
pub struct Cause {
    /// The suspects.
    pub found: Suspects,
    /// For each of them, its Rust and its first C function.
    pub spots: Vec<(Option<Spot>, Option<Spot>)>,
}

impl Viewer {
    /// Finds the suspects for a case that the newest Rust fails, and writes them to their page.
    pub fn find_cause(&self, case: &str, observer: &dyn Observer) -> Result<Arc<Cause>> {
        let (candidate, snapshot) = self.candidate(None)?;
        let found = checks::suspects(&Session::open(&self.project, observer)?, &candidate, case)?;
        let level_crate = candidate.level.and_then(|level| snapshot.crate_of(level));
        let spot_of_rust = |suspect: &Suspect| {
            let Located { file, line, .. } = suspect.rust.as_ref()?;
            let place = level_crate.map_or_else(|| Place::Rust(file.clone()), |it| it.place(file));
            let origin = Arc::clone(snapshot.sources(candidate.level)?.get(file)?);
            Some(Spot { place, origin, line: suspect.line.unwrap_or(*line) as usize - 1 })
        };
        let spot_of_c = |suspect: &Suspect| snapshot.program.spot(suspect.c.first()?);
        let spots = found.suspects.iter().map(|it| (spot_of_rust(it), spot_of_c(it))).collect();
        self.write_cause(&pages::suspects(&found))?;
        let cause = Arc::new(Cause { found, spots });
        let mut memory = self.memory();
        memory.cause = Some(Arc::clone(&cause));
        memory.additions += 1;
        Ok(cause)
    }

    /// Puts a sentence on the page of suspects in their place, such as why there are none.
    pub fn outline_cause(&self, case: &str, sentence: &str) -> Result<()> {
        self.write_cause(&format!("# Why {} fails\n\n{}\n", plain(case), plain(sentence)))
    }

    fn write_cause(&self, page: &str) -> Result<()> {
        files::write(&self.project, &Place::Suspects.path(), page.as_bytes())
    }

    /// Checks the crate of `level`, or the newest there is. Snapshots show the result until that
    /// crate changes. Of `cases`, one alone is run alone; several are run with the rest of the level.
    pub fn check(
        &self,
        level: Option<LevelId>,
        cases: &[String],
        observer: &dyn Observer,
    ) -> Result<Checked> {
        let (candidate, snapshot) = self.candidate(level)?;
        let only = if let [case] = cases { Some(case.as_str()) } else { None };
        let checked = checks::check(&Session::open(&self.project, observer)?, &candidate, only)?;
        if let Some(sources) = snapshot.sources(candidate.level).cloned() {
            let mut memory = self.memory();
            memory.trials.retain(|_| only.is_some());
            memory.trials.push(Trial { level: candidate.level, sources, checked: checked.clone() });
            memory.additions += 1;
        }
        Ok(checked)
    }

    /// Writes what is known of a case without running anything.
    pub fn outline_case(&self, name: &str) -> Result<CaseFiles> {
        let snapshot = self.snapshot()?;
        let case = snapshot.cases.iter().find(|case| case.name == name);
        let case = case.ok_or_else(|| Error::usage(format!("there is no case `{name}`")))?;
        let waiting = "The case is being run. This file changes when that is done.\n";
        self.write_case(name, waiting, waiting, case.diff.as_deref().unwrap_or(waiting))
    }

    /// Runs a case on the newest Rust, and writes what the C and the Rust did.
    pub fn compare_case(&self, name: &str, observer: &dyn Observer) -> Result<CaseFiles> {
        let session = Session::open(&self.project, observer)?;
        let (case, expected) = case_and_result(&session, name)?;
        let run = || {
            let (files, requirements) = checks::load(&session, &self.candidate(None)?.0)?;
            let program = session.cargo.build(&files, &requirements.policy)?.binary;
            let program = program.ok_or_else(|| Error::refused("the Rust does not build"))?;
            session.oracle().outcome(&program, &case)
        };
        let outcome = run();
        let mismatch = outcome.as_ref().ok().and_then(|actual| compare(&case, &expected, actual));
        let expected = transcript(&expected);
        let actual = outcome.map_or_else(|error| format!("{error}\n"), |it| transcript(&it));
        let side = |text: &str| [(name.to_owned(), text.into())].into();
        let diff = match (hunk::unified(&side(&expected), &side(&actual)), mismatch) {
            (diff, _) if !diff.is_empty() => diff,
            // A transcript does not show when its output arrived.
            (_, Some(mismatch)) => mismatch.diff,
            (_, None) => "The Rust does what the C does.\n".to_owned(),
        };
        self.write_case(name, &expected, &actual, &diff)
    }

    /// The folder in which a person reads a level's program, written if need be. With no level,
    /// that is the newest Rust there is, or the project's own C.
    pub fn sources(&self, language: Language, level: Option<LevelId>) -> Result<Candidate> {
        let root = &self.project.paths.root;
        match (language, level) {
            (Language::Rust, _) => Ok(self.candidate(level)?.0),
            (Language::C, None) => Ok(Candidate { dir: root.clone(), level }),
            (Language::C, Some(id)) => {
                self.show_level(language, id)?;
                Ok(Candidate { dir: root.join(Place::Reduced(id, String::new()).path()), level })
            }
        }
    }

    fn write_case(
        &self,
        name: &str,
        expected: &str,
        actual: &str,
        diff: &str,
    ) -> Result<CaseFiles> {
        let show = |side, text: &str| self.show(&format!("cases/{name}.{side}"), text.as_bytes());
        let (expected, actual) = (show("expected", expected)?, show("actual", actual)?);
        Ok(CaseFiles { expected, actual, diff: show("diff", diff)? })
    }

    fn candidate(&self, level: Option<LevelId>) -> Result<(Candidate, Arc<Snapshot>)> {
        let snapshot = self.snapshot()?;
        let written = snapshot.crates.iter().rfind(|it| !it.change.result.is_empty());
        let level = level.or(written.map(|it| it.level));
        let place = match level.map(|level| (level, snapshot.crate_of(level))) {
            Some((_, Some(live))) => live.place(""),
            Some((level, None)) => {
                self.show_level(Language::Rust, level)?;
                Place::Result(level, String::new())
            }
            None => Place::Rust(String::new()),
        };
        Ok((Candidate { dir: self.project.paths.root.join(place.path()), level }, snapshot))
    }
}

impl Snapshot {
    /// The crate that a check of `level` is about, if that level can still change.
    fn sources(&self, level: Option<LevelId>) -> Option<&Crate> {
        match level.map(|level| self.crate_of(level)) {
            Some(live) => live.map(|it| if it.landed { &self.rust } else { &*it.change.result }),
            None => Some(&self.rust),
        }
    }
}

/// Forgets the trials of crates that have changed, and gives the snapshot's cases their results.
pub(super) fn apply(trials: &mut Vec<Trial>, snapshot: &mut Snapshot) {
    let same = |a: &Crate, b: &Crate| {
        a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| Arc::ptr_eq(a, b))
    };
    trials
        .retain(|trial| snapshot.sources(trial.level).is_some_and(|now| same(now, &trial.sources)));
    for trial in &*trials {
        if let Some(level) = snapshot.crates.iter_mut().find(|it| Some(it.level) == trial.level) {
            level.place_findings(&trial.checked.findings, &trial.sources);
        }
    }
    let checks = trials.iter().map(|trial| &trial.checked);
    cases::judge(&mut snapshot.cases, (&snapshot.program, &snapshot.state), checks);
}

/// All that a program did, in full, with bytes that are not UTF-8 spelled out.
fn transcript(outcome: &Outcome) -> String {
    let mut text = format!("{}\n", outcome.exit);
    let streams = [("stdout", Some(&outcome.stdout)), ("stderr", Some(&outcome.stderr))];
    let files = outcome.files.iter().map(|(path, bytes)| (path.as_str(), bytes.as_ref()));
    for (name, bytes) in streams.into_iter().chain(files) {
        text += &format!("== {name}{}\n", if bytes.is_some() { "" } else { " is removed" });
        for chunk in bytes.into_iter().flat_map(|bytes| bytes.utf8_chunks()) {
            text += &ferry_model::text::printable(chunk.valid());
            text.extend(chunk.invalid().escape_ascii().map(char::from));
        }
        if !text.ends_with('\n') {
            text += "\n(no newline at the end)\n";
        }
    }
    for line in outcome.effects.describe() {
        text += &format!("== {line}\n");
    }
    text
}
