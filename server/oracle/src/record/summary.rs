//! The light part of a recording, and what a person is told about it.

use std::path::Path;

use ferry_model::coverage::{Coverage, SourceFile};
use ferry_model::text::count;
use ferry_model::{Digest, Result};
use serde::{Deserialize, Serialize};

use super::recording::{DEPENDENCIES, SUMMARY, read_json};
use super::{Capture, Doubt};
use crate::Dependencies;
use crate::c::library::RecordedLibrary;
use crate::c::{Branch, Compile};

/// The percentage of lines below which coverage is warned about.
const LOW_COVERAGE: f64 = 70.0;

/// What recording found, without the cases themselves.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Summary {
    /// The project's [`fingerprint`](crate::tree::fingerprint) when it was recorded.
    pub fingerprint: Digest,
    /// How many cases are usable.
    pub cases: usize,
    /// How many of those are calls that were split from drivers or captured from suites.
    pub calls: usize,
    /// Cases that cannot judge a port: the C varies, crashes or hangs on them.
    pub set_aside: Vec<Remark>,
    /// Usable cases that are not held to some of their effects, since the C does not repeat those.
    #[serde(default)]
    pub unsteady: Vec<Remark>,
    /// Usable cases that a program which does nothing passes.
    pub weak: Vec<String>,
    /// Usable cases that look like a broken set-up.
    pub suspect: Vec<Remark>,
    /// Usable cases that run no line of the program under test.
    #[serde(default)]
    pub idle: Vec<String>,
    /// Reasons to think that a table records the wrong thing.
    #[serde(default)]
    pub doubts: Vec<Doubt>,
    /// What came of each table with `capture`.
    #[serde(default)]
    pub suites: Vec<Capture>,
    /// The lines that only whole suites run, and no case of one call or one file.
    #[serde(default)]
    pub only_in_suites: Coverage,
    /// Cases on which the C does not do what the project's own files expect.
    pub disagreements: Vec<Remark>,
    /// The sources and headers that go into the binary.
    pub sources: Vec<SourceFile>,
    /// The lines that any usable case runs. Through `#line`, some can be a grammar's.
    pub coverage: Coverage,
    /// The `#if` branches that the build never compiles.
    pub uncompiled: Vec<Branch>,
    /// How each C file of the binary is compiled.
    pub compiles: Vec<Compile>,
    /// What the project's library exports, and which programs use it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<RecordedLibrary>,
}

/// Something to know about one case.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    /// The case's name.
    pub case: String,
    /// One line.
    pub reason: String,
}

/// Something that a person should know after recording.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Warning {
    /// One line.
    pub message: String,
    /// A line for each case, file or branch concerned.
    pub details: Vec<String>,
    /// What to do about it.
    pub hint: &'static str,
}

impl Summary {
    /// `None` if there is no recording, or one that must be made again to be read.
    pub fn load(dir: &Path) -> Result<Option<Self>> {
        read_json(&dir.join(SUMMARY))
    }

    /// What the recording in `dir`, whose summary this is, depends on. One that does not say depends
    /// on the whole tree.
    pub fn dependencies(&self, dir: &Path) -> Result<Dependencies> {
        let stored = read_json(&dir.join(DEPENDENCIES))?;
        Ok(stored.unwrap_or_else(|| Dependencies::of_fingerprint(self.fingerprint.clone())))
    }

    /// The share of executable lines that cases run, generated files left out.
    pub fn percent(&self) -> f64 {
        let (run, all) = self.lines().fold((0, 0), |sum, (_, run, all)| (sum.0 + run, sum.1 + all));
        100.0 * run as f64 / all.max(1) as f64
    }

    /// The same without the lines that only whole suites run.
    pub fn percent_without_suites(&self) -> f64 {
        let coverage = self.coverage.without(&self.only_in_suites);
        Self { coverage, ..self.clone() }.percent()
    }

    /// All that a person should know, the gravest first.
    pub fn warnings(&self) -> Vec<Warning> {
        let remarks = |remarks: &[Remark]| -> Vec<String> {
            remarks.iter().map(|Remark { case, reason }| format!("{case}: {reason}")).collect()
        };
        let cases = |number| count(number, "case");
        let mut unreached: Vec<_> = self.lines().filter(|(_, run, all)| run < all).collect();
        unreached.sort_by_key(|(_, run, all)| std::cmp::Reverse(all - run));
        unreached.truncate(if self.percent() < LOW_COVERAGE { 5 } else { 0 });
        let branch = |branch: &Branch| {
            let Branch { file, first_line, last_line, directive } = branch;
            format!(
                "{file}:{first_line}: {directive} ({})",
                count((last_line - first_line) as usize, "line")
            )
        };
        let doubts = self.doubts.iter().map(|doubt| Warning {
            message: doubt.reason.clone(),
            details: Vec::new(),
            hint: doubt.kind.hint(),
        });
        let left: Vec<_> = self.suites.iter().flat_map(|suite| remarks(&suite.left)).collect();
        let mut weak = self.weak.clone();
        weak.retain(|case| !self.idle.contains(case));
        let unusable = self.library.as_ref().map_or(&[][..], |library| &library.unusable);
        let warnings = [
            Warning {
                message: format!("{} cannot judge a port", count(unusable.len(), "test program")),
                details: remarks(unusable),
                hint: "such a program does nothing in any case; if it uses only what callers may, \
                       add the header that declares that to `headers`",
            },
            Warning {
                message: format!("the program under test never ran in {}", cases(self.idle.len())),
                details: self.idle.clone(),
                hint: "they may call an installed copy, by its path or on a PATH of their own; have \
                       them call {bin}, or `exclude` them. Until then they belong to the top level",
            },
            Warning {
                message: format!("{} set aside", cases(self.set_aside.len())),
                details: remarks(&self.set_aside),
                hint: "mask what varies under [[tests.relax]], raise a `timeout`, or `exclude` the case; \
                       a crash or a varying result can also be a bug in the C",
            },
            Warning {
                message: format!("the set-up looks broken in {}", cases(self.suspect.len())),
                details: remarks(&self.suspect),
                hint: "the Rust must reproduce these errors unless you mend `run`, `cwd` or the build",
            },
            Warning {
                message: format!(
                    "the C disagrees with the project in {}",
                    cases(self.disagreements.len())
                ),
                details: remarks(&self.disagreements),
                hint: "the Rust is held to what the C does; if that is wrong, mend the C or the case first",
            },
            Warning {
                message: format!(
                    "the cases run only {:.0}% of the C's lines",
                    self.percent().floor()
                ),
                details: unreached
                    .iter()
                    .map(|(file, run, all)| format!("{file}: {run} of {all}"))
                    .collect(),
                hint: "no case checks the rest; add cases, starting with these files",
            },
            Warning {
                message: format!("no case was made of {}", count(left.len(), "captured call")),
                details: left,
                hint: "they still run as part of the whole suite, at the top level",
            },
            Warning {
                message: format!("a program that does nothing passes {}", cases(weak.len())),
                details: weak,
                hint: "have them print what they compute",
            },
            Warning {
                message: format!(
                    "the build leaves out {}",
                    count(self.uncompiled.len(), "#if block")
                ),
                details: self.uncompiled.iter().map(branch).collect(),
                hint: "they will not be in the Rust; to keep one, have `build` define its macro",
            },
        ];
        doubts.chain(warnings.into_iter().filter(|warning| !warning.details.is_empty())).collect()
    }

    /// For each file that people wrote: its path, its lines run, and its executable lines.
    fn lines(&self) -> impl Iterator<Item = (&str, usize, usize)> {
        self.sources.iter().filter(|source| !source.generated).map(|source| {
            let run = self.coverage.0.get(&source.path).map_or(0, |lines| lines.len());
            (source.path.as_str(), run, source.executable.len())
        })
    }
}
