//! A recording on disk.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use ferry_boundary::Package;
use ferry_model::caller::Caller;
use ferry_model::case::{Case, Exit, Outcome};
use ferry_model::config::{Aspect, Program};
use ferry_model::coverage::{Calls, Coverage};
use ferry_model::{Context, Digest, Files, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Summary;
use super::pack::{Pack, PackedOutcome, Span};
use crate::c::library::Header;
use crate::c::objects;
use crate::{Artifacts, Dependencies};

/// Raised whenever an older recording would be misread.
const FORMAT: u32 = 1;

pub(super) const SUMMARY: &str = "summary.json";
pub(super) const CASES: &str = "cases.json";
pub(super) const DEPENDENCIES: &str = "dependencies.json";
pub(super) const PACK: &str = "results";
pub(super) const SOURCE: &str = "source";
pub(super) const STAGE: &str = "stage";
pub(super) const BINARY: &str = "binary";

/// What the C did with every case, and all that is needed to run them again.
#[derive(Debug, Clone)]
pub struct Recording {
    /// The counts, sources and total coverage.
    pub summary: Summary,
    /// The program as it was configured.
    pub program: Program,
    /// The usable cases. A driver's calls follow it.
    pub cases: Vec<RecordedCase>,
    /// The `[[bench]]` cases, which are not run when recording.
    pub bench: Vec<Case>,
    dependencies: Dependencies,
    dir: PathBuf,
    pack: Arc<Pack>,
    by_name: HashMap<String, usize>,
}

/// A case on which the C is a sound judge.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RecordedCase {
    /// What is run.
    pub case: Case,
    /// Changes with the case, the files that its command names, or its expected outcome.
    pub digest: Digest,
    /// Where it came from.
    pub origin: Origin,
    /// How the C ended.
    pub exit: Exit,
    /// How many bytes the C wrote to stdout.
    pub printed: usize,
    /// A program that does nothing passes it.
    pub weak: bool,
    /// How long the C took.
    pub elapsed: Duration,
    /// The project's files that its command names, from the root, beside those that it carries.
    pub inputs: Vec<String>,
    /// What the C does not repeat on it, and so will not on the cases that are made from it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub unsteady: BTreeSet<Aspect>,
    pub(super) expected: PackedOutcome,
    pub(super) coverage: Span,
    /// An earlier release recorded none.
    #[serde(default)]
    pub(super) calls: Option<Span>,
    /// Set if a closer look at the C's streams showed something that a port must keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) watch: Option<Watch>,
}

/// A way to call a case that shows when the C's output arrives, and what it showed.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Watch {
    pub(super) caller: Caller,
    pub(super) effects: Span,
}

impl RecordedCase {
    /// The case as a port is checked on it. Where the C flushes on purpose, stdin comes in pieces or
    /// the order of the streams is observed. That takes longer, so other cases stay as they are.
    pub fn watched(&self) -> Cow<'_, Case> {
        match &self.watch {
            Some(watch) => Cow::Owned(Case { caller: watch.caller.clone(), ..self.case.clone() }),
            None => Cow::Borrowed(&self.case),
        }
    }
}

/// Where a case came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    /// A file that a table matches.
    File,
    /// Such a file whose calls are cases too. It must not pin the code that it runs to a low level.
    Driver,
    /// One call that a driver made.
    Call,
    /// The whole of a suite that a table captures. It belongs to the top level.
    Suite,
    /// One call that such a suite made.
    Captured,
}

impl Recording {
    /// `None` if there is no recording, or one that must be made again to be read.
    pub fn load(dir: &Path) -> Result<Option<Self>> {
        let (Some(summary), Some((program, cases, bench))) =
            (Summary::load(dir)?, read_json::<(_, Vec<RecordedCase>, _)>(&dir.join(CASES))?)
        else {
            return Ok(None);
        };
        let whole = [SOURCE, STAGE, BINARY].iter().all(|part| dir.join(part).exists())
            && (summary.suites.is_empty() || objects::folder(&dir.join(STAGE)).exists());
        let (true, Ok(pack)) = (whole, Pack::open(&dir.join(PACK))) else {
            tracing::warn!("ignoring the recording in {}, which lacks a part", dir.display());
            return Ok(None);
        };
        let by_name = cases.iter().map(|recorded| recorded.case.name.clone()).zip(0..).collect();
        let dependencies = summary.dependencies(dir)?;
        let dir = dir.into();
        let pack = Arc::new(pack);
        Ok(Some(Self { summary, program, cases, bench, dependencies, dir, pack, by_name }))
    }

    /// The settings and files that the recording depends on.
    pub fn dependencies(&self) -> &Dependencies {
        &self.dependencies
    }

    /// The usable case of that name.
    pub fn case(&self, name: &str) -> Option<&RecordedCase> {
        match self.by_name.get(name).and_then(|&index| self.cases.get(index)) {
            Some(found) if found.case.name == name => Some(found),
            // `cases` is public, and may have been filtered since.
            _ => self.cases.iter().find(|recorded| recorded.case.name == name),
        }
    }

    /// What the C did.
    pub fn expected(&self, case: &RecordedCase) -> Result<Outcome> {
        self.readable(self.pack.outcome(&case.expected))
    }

    /// What the C did with the case as [`RecordedCase::watched`] gives it.
    pub fn expected_when_watched(&self, case: &RecordedCase) -> Result<Outcome> {
        let mut packed = case.expected.clone();
        if let Some(watch) = &case.watch {
            packed.effects = Some(watch.effects.clone());
        }
        self.readable(self.pack.outcome(&packed))
    }

    /// Whether an earlier release made it, which observed less of what the C does.
    pub fn lacks_effects(&self) -> bool {
        self.cases.iter().any(|case| case.expected.effects.is_none())
    }

    /// The lines that the C ran.
    pub fn coverage(&self, case: &RecordedCase) -> Result<Coverage> {
        self.readable(self.pack.coverage(&case.coverage))
    }

    /// How often the C called each function, unless an earlier release made the recording.
    pub fn calls(&self, case: &RecordedCase) -> Result<Option<Calls>> {
        self.readable(case.calls.as_ref().map(|span| self.pack.calls(span)).transpose())
    }

    /// The project as the user had it.
    pub fn source(&self) -> PathBuf {
        self.dir.join(SOURCE)
    }

    /// The project as cases see it: built, so with its generated sources, but without the binary,
    /// its objects and the project's own expectations.
    pub fn stage(&self) -> PathBuf {
        self.dir.join(STAGE)
    }

    /// The C program, as the project builds it.
    pub fn artifacts(&self) -> Result<Artifacts> {
        Artifacts::kept(&self.dir.join(BINARY))
    }

    /// The library as its callers find it installed, if the project has one.
    pub fn package(&self) -> Result<Option<Package>> {
        let (Some(library), Some(recorded)) = (&self.program.library, &self.summary.library) else {
            return Ok(None);
        };
        let mut headers = Files::new();
        for Header { path, name } in &recorded.headers {
            let text = fs::read(self.stage().join(path));
            headers.insert(name.clone(), self.readable(text)?);
        }
        Ok(Some(Package {
            link_name: library.link_name().to_owned(),
            soname: recorded.soname.clone(),
            module: recorded.module.clone(),
            version: recorded.version.clone(),
            headers,
            interface: recorded.interface.clone(),
        }))
    }

    /// The former name of [`Self::artifacts`].
    #[deprecated = "renamed to `artifacts`"]
    pub fn binary(&self) -> Result<Artifacts> {
        self.artifacts()
    }

    fn readable<T>(&self, result: io::Result<T>) -> Result<T> {
        let hint = |error: ferry_model::Error| {
            error.hint(format!("remove {} and run `ferry record`", self.dir.display()))
        };
        result.cannot("read the recording").map_err(hint)
    }
}

pub(super) fn write_json(path: &Path, value: &impl Serialize) -> io::Result<()> {
    fs::write(path, serde_json::to_vec(&(FORMAT, value))?)
}

pub(super) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let bytes = match fs::read(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.cannot(format_args!("read {}", path.display()))?,
    };
    match serde_json::from_slice::<(u32, T)>(&bytes) {
        Ok((FORMAT, value)) => return Ok(Some(value)),
        Ok((format, _)) => tracing::info!("ignoring {}, which has format {format}", path.display()),
        Err(cause) => tracing::warn!("ignoring {}, which is damaged: {cause}", path.display()),
    }
    Ok(None)
}
