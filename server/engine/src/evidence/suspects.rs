//! From a failing case to the functions that are most likely at fault.
//!
//! Code is suspect as far as failing cases run it and passing cases do not. That is asked of the
//! Rust, and of the C that it ports: where the Rust lacks a branch, only the C shows that.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use ferry_model::text::{count, list};
use ferry_model::{Error, Files, Result};
use ferry_oracle::{RecordedCase, Recording};
use fixedbitset::FixedBitSet;
use serde::Serialize;

use super::Located;
use super::functions::Function;
use super::runs::Runs;
use crate::gates::requirements::Requirements;
use crate::session::Session;

/// How many functions are offered.
const OFFERED: usize = 10;

/// Where to look for the cause of one failure.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Suspects {
    /// The case.
    pub case: String,
    /// How many cases fail, this one among them.
    pub failing: usize,
    /// How many pass.
    pub passing: usize,
    /// The Rust left no counts, as when a signal ends it, so only the C points the way.
    pub uncounted: bool,
    /// The most suspect first.
    pub suspects: Vec<Suspect>,
    /// The arguments with which `ferry`, at the project's root, runs the case under a debugger and
    /// stops at the first suspect.
    pub debug: Vec<String>,
}

/// A function that the failing case runs, in one language or in both.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Suspect {
    /// The Rust function, unless none was found for the C.
    pub rust: Option<Located>,
    /// The C functions that it ports.
    pub c: Vec<Located>,
    /// The most suspect line of the Rust function, counted from 1.
    pub line: Option<u32>,
    /// How many failing cases run the most suspect code.
    pub failing: usize,
    /// How many passing cases do.
    pub passing: usize,
    /// From 0 to 1.
    pub score: f64,
}

/// The most suspect code in a function.
#[derive(Debug, Clone, Copy, Default)]
struct Worst {
    score: f64,
    line: u32,
    failing: usize,
    passing: usize,
}

/// The suspects for the failure of `case` on the crate `files`, which is in the folder `dir`.
pub(crate) fn find(
    session: &Session<'_>,
    (dir, files): (&Path, &Files),
    requirements: &Requirements<'_>,
    case: &str,
) -> Result<Suspects> {
    let mut runs = Runs::measure(session, files, requirements)?;
    let Some(index) = runs.names.iter().position(|name| name == case) else {
        session.oracle().case(case)?;
        let error = Error::refused(format!("{} is not held to `{case}`", requirements.target));
        return Err(error.hint("the case is waived, or belongs to a higher level"));
    };
    // The caller has seen it fail. Other kept cases count as passing, since that is not known here.
    runs.failing.insert(index);
    let c_lines = lines_of_c(&session.recording, &requirements.cases, index)?;
    let failing = runs.failing.count_ones(..);
    let suspects = rank(&runs, &c_lines, index);

    let dir = dir.strip_prefix(&session.project.paths.root).unwrap_or(dir).to_string_lossy();
    let mut debug = ["debug", case, "--rust", &dir].map(str::to_owned).to_vec();
    let first = suspects.iter().find_map(|it| Some((it.rust.as_ref()?, it.line)));
    if let Some((function, line)) = first {
        let line = line.unwrap_or(function.line);
        debug.extend(["--break".to_owned(), format!("{}:{line}", function.file)]);
    }
    Ok(Suspects {
        case: case.to_owned(),
        failing,
        passing: runs.names.len() - failing,
        uncounted: runs.uncounted.contains(index),
        suspects,
        debug,
    })
}

/// The cases that run each line of the C, by file.
pub(super) type LinesOfC = BTreeMap<String, BTreeMap<u32, FixedBitSet>>;

pub(super) fn rank(runs: &Runs, c_lines: &LinesOfC, case: usize) -> Vec<Suspect> {
    let worst = |places: &mut dyn Iterator<Item = (u32, &FixedBitSet)>| {
        let own = places.filter(|(_, cases)| cases.contains(case));
        let weighed = own.map(|(line, cases)| weigh(line, cases, &runs.failing));
        weighed.reduce(|worst, next| if next.score > worst.score { next } else { worst })
    };
    let in_c = |function: &Function| {
        let lines = c_lines.get(&function.located.file)?.range(function.lines());
        worst(&mut lines.map(|(line, cases)| (*line, cases)))
    };
    let suspect = |rust: Option<&Function>, c: &[&Function], line, shown: Worst, score| Suspect {
        rust: rust.map(|function| function.located.clone()),
        c: c.iter().map(|function| function.located.clone()).collect(),
        line,
        failing: shown.failing,
        passing: shown.passing,
        score,
    };

    let mut suspects = Vec::new();
    for (index, function) in runs.rust.functions.iter().enumerate() {
        let regions = runs.regions_on(&function.located.file, function.lines());
        let own = worst(&mut regions.map(|it| (it.region.start.0, &it.cases)));
        let originals: Vec<_> = runs.originals(index).map(|c| &runs.c.functions[c]).collect();
        let of_c = originals.iter().filter_map(|it| in_c(it));
        let of_c = of_c.max_by(|a, b| a.score.total_cmp(&b.score));
        let (shown, score) = match (own, of_c) {
            (Some(own), Some(of_c)) if of_c.score > own.score => {
                (of_c, 0.7 * of_c.score + 0.3 * own.score)
            }
            (Some(own), Some(of_c)) => (own, 0.7 * own.score + 0.3 * of_c.score),
            // What only one of the programs ran is more often an effect of the fault than its cause.
            (Some(own), None) if originals.is_empty() || c_lines.is_empty() => {
                (own, 0.9 * own.score)
            }
            (Some(only), None) | (None, Some(only)) => (only, 0.5 * only.score),
            (None, None) => continue,
        };
        // A function ties with the branch that calls it, and is the likelier of the two.
        let entered = weigh(0, &function.cases, &runs.failing).score;
        let score = 0.99 * score + 0.01 * entered;
        suspects.push(suspect(Some(function), &originals, own.map(|it| it.line), shown, score));
    }
    for function in runs.unported() {
        suspects
            .extend(in_c(function).map(|it| suspect(None, &[function], None, it, 0.5 * it.score)));
    }
    suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
    suspects.truncate(OFFERED);
    suspects
}

/// Ochiai's measure, which is 1 for code that exactly the failing cases run.
fn weigh(line: u32, cases: &FixedBitSet, all_failing: &FixedBitSet) -> Worst {
    let (total, failing) = (cases.count_ones(..), cases.intersection_count(all_failing));
    let score = failing as f64 / ((total * all_failing.count_ones(..)).max(1) as f64).sqrt();
    Worst { score, line, failing, passing: total - failing }
}

/// The lines that the C runs on the case with this index. Only given cases have any on record.
fn lines_of_c(recording: &Recording, given: &[&RecordedCase], case: usize) -> Result<LinesOfC> {
    let mut files = LinesOfC::new();
    let Some(own) = given.get(case) else { return Ok(files) };
    let none = FixedBitSet::with_capacity(given.len());
    for (file, lines) in recording.coverage(own)?.0 {
        files.insert(file, lines.into_iter().map(|line| (line, none.clone())).collect());
    }
    for (index, recorded) in given.iter().enumerate() {
        let coverage = recording.coverage(recorded)?;
        for (file, lines) in &mut files {
            let Some(run) = coverage.0.get(file) else { continue };
            lines.iter_mut().for_each(|(line, cases)| cases.set(index, run.contains(line)));
        }
    }
    Ok(files)
}

impl Suspects {
    /// [`Self::debug`] as a command for a shell.
    pub fn debug_command(&self) -> String {
        let arguments = shlex::try_join(self.debug.iter().map(String::as_str));
        format!("ferry {}", arguments.unwrap_or_default())
    }

    /// What was compared, in a sentence or two.
    pub fn basis(&self) -> String {
        let others = match self.failing {
            1 => "It alone fails".to_owned(),
            failing => format!("{failing} cases fail"),
        };
        let blind = if self.uncounted {
            " The Rust ended without leaving counts, so this goes by the C alone."
        } else {
            ""
        };
        format!("{others}, against {}.{blind}", count(self.passing, "passing case"))
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.rust {
            Some(rust) => {
                Located { line: self.line.unwrap_or(rust.line), ..rust.clone() }.fmt(f)?
            }
            None => f.write_str("no Rust")?,
        }
        if !self.c.is_empty() {
            write!(f, ", for {}", list(&self.c, 3))?;
        }
        write!(f, ": run by {} failing and {} passing", self.failing, self.passing)
    }
}
