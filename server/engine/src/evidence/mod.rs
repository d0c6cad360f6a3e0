//! What the cases say about a level's Rust: which lines they run, which C each function ports, and
//! so which hunks deserve a reviewer's time. None of it decides a verdict.

mod counterparts;
mod differences;
mod fold;
mod functions;
mod grouping;
mod overview;
mod risk;
mod runs;
pub(crate) mod suspects;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::fmt;

use ferry_model::hunk::Hunk;
use ferry_model::state::State;
use ferry_model::text::{count, list};
use ferry_model::{Digest, Files, LevelId, Result, TreeId};
use serde::{Deserialize, Serialize};

pub(crate) use self::counterparts::{in_like_files, name_guesses, one_spelling};
pub use self::fold::Fold;
use self::functions::Side;
pub use self::overview::{Overview, Recommended};
pub use self::risk::{Risk, RiskKind};
use self::runs::Runs;
pub use self::suspects::{Suspect, Suspects};
use crate::gates::requirements::Target;
use crate::hunks::Cut;
use crate::levels::trees::{Language, trees};
use crate::project::Project;
use crate::project::observe::Observer;
use crate::session::Session;
use crate::{judging, levels};

/// A level's Rust, assessed for a reviewer.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessment {
    /// The ids of its hunks, the riskiest first and the folded ones last.
    pub order: Vec<String>,
    /// What is known of each hunk, by its id.
    pub hunks: BTreeMap<String, Assessed>,
    /// The differences from the C that comments in the hunks own up to.
    pub departures: Vec<Departure>,
    /// What running the cases showed. Without it, the order rests on the text alone.
    pub measured: Option<Measured>,
}

/// What is known of one hunk.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Assessed {
    /// Its place in the order, from 1.
    pub rank: usize,
    /// The first item that it adds or changes, such as `fn Lexer::next`.
    pub item: Option<String>,
    /// Why it needs no reading, if it does not.
    pub folded: Option<Fold>,
    /// Why it deserves a look, the weightiest reason first.
    pub risks: Vec<Risk>,
    /// What the cases say. Only a hunk of Rust has this, once it is measured.
    pub evidence: Option<Evidence>,
    /// In a stride of several levels, the one whose cases first run it, once that is measured.
    #[serde(default, rename = "group", skip_serializing_if = "Option::is_none")]
    pub level: Option<LevelId>,
}

/// What the cases say about a hunk of Rust.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Evidence {
    /// How many cases run any of it.
    pub cases: usize,
    /// Its lines that have code which no case runs, counted from 1 in the proposed file.
    pub lines_not_run: Vec<u32>,
    /// The C functions that it ports.
    pub c_functions: Vec<String>,
    /// Whether it has any code that a case could run.
    pub has_code: bool,
}

/// What running the cases showed of a whole crate.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measured {
    /// How many cases were run.
    pub cases: usize,
    /// Those that left no counts, as when a signal ends the program. They count for no line.
    pub uncounted: Vec<String>,
    /// For each file, how many cases run each line that has code, counted from 1.
    pub lines: BTreeMap<String, BTreeMap<u32, usize>>,
    /// Which Rust ports which C. A function's surest counterpart comes first.
    pub ports: Vec<Port>,
    /// The C functions that the level adds, and for which no Rust was found.
    pub unported: Vec<Located>,
}

/// A Rust function, and a C function that it ports.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    /// The Rust function.
    pub rust: Located,
    /// The C function.
    pub c: Located,
    /// One of the two is only a part of the other, as a helper is of its one caller.
    pub is_part: bool,
}

/// A function of either language.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Located {
    /// Its file, from the root of the crate or of the C project.
    pub file: String,
    /// Its name; `Type::name` for a method.
    pub name: String,
    /// Its first line, counted from 1.
    pub line: u32,
}

/// A comment that says how the Rust differs from the C.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Departure {
    /// Its file.
    pub file: String,
    /// Its line, counted from 1.
    pub line: u32,
    /// What it says.
    pub text: String,
}

impl Assessment {
    /// Assesses the `hunks` from `base` to `result` by their text alone, which is quick.
    pub(crate) fn of_text(base: &Files, result: &Files, hunks: &[Hunk]) -> Self {
        let is_changed = |path: &str| hunks.iter().any(|hunk| hunk.path == path);
        risk::assess(base, result, hunks, &Side::of_rust(result, is_changed), None)
    }

    /// The ids of the hunks that need no reading.
    pub fn folded(&self) -> impl Iterator<Item = &String> {
        self.order.iter().filter(|id| self.hunks[*id].folded.is_some())
    }
}

impl Assessed {
    /// What the hunk is, such as `fn len · run by 3 cases · ports builtin_len`.
    pub fn headline(&self) -> Option<String> {
        let mut parts: Vec<String> = self.item.iter().cloned().collect();
        parts.extend(self.folded.map(|fold| format!("folded: {fold}")));
        if let Some(evidence) = &self.evidence {
            parts.extend(evidence.describe_cases());
            if !evidence.c_functions.is_empty() {
                parts.push(format!("ports {}", list(&evidence.c_functions, 4)));
            }
        }
        (!parts.is_empty()).then(|| parts.join(" · "))
    }

    /// Its risks on one line, if it has any.
    pub fn describe_risks(&self) -> Option<String> {
        let texts: Vec<&str> = self.risks.iter().map(|risk| risk.text.as_str()).collect();
        (!texts.is_empty()).then(|| texts.join("; "))
    }
}

impl Evidence {
    /// Such as `run by 3 cases`, or nothing for a hunk that has no code.
    pub fn describe_cases(&self) -> Option<String> {
        self.has_code.then(|| match self.cases {
            0 => "run by no case".to_owned(),
            cases => format!("run by {}", count(cases, "case")),
        })
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line, self.text)
    }
}

impl fmt::Display for Located {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.name, self.file, self.line)
    }
}

/// All that a level's assessment depends on.
#[derive(Serialize)]
struct Key<'a> {
    ferry: &'a str,
    trees: (TreeId, TreeId),
    hunks: Vec<&'a str>,
    recording: Option<&'a Digest>,
    /// The id and the spec of each level of the stride.
    specs: Vec<(LevelId, Option<&'a Digest>)>,
    kept: Vec<&'a str>,
    waived: Vec<&'a str>,
}

/// Changes whenever the measured assessment of the level's `hunks` would.
pub(crate) fn key(state: &State, level: LevelId, hunks: &[Hunk]) -> Result<Digest> {
    let kept = state.kept_up_to(Target::named(Some(level)).level());
    Ok(Digest::of_value(&Key {
        ferry: concat!("assessment ", env!("CARGO_PKG_VERSION")),
        trees: trees(state, Language::Rust, level)?,
        hunks: hunks.iter().map(|hunk| hunk.id.as_str()).collect(),
        recording: state.record.as_ref().map(|record| &record.fingerprint),
        specs: state
            .stride(level)
            .iter()
            .map(|it| (it.id, it.reduction.as_ref().map(|c| &c.spec)))
            .collect(),
        kept: kept.map(|kept| kept.case.name.as_str()).collect(),
        waived: state.waived_cases().into_iter().collect(),
    }))
}

/// Assesses what the level's stride does to the crate. With an `observer` it builds the crate and runs its
/// cases, unless that has been done. If that fails, a warning says so and the text has to do.
pub(crate) fn assess(
    project: &Project,
    state: &State,
    level: LevelId,
    observer: Option<&dyn Observer>,
) -> Result<Assessment> {
    let level = state.head(level);
    let (base, result) = levels::trees::sides(&project.repo, state, Language::Rust, level)?;
    let hunks = Cut::new(&base, &result, &state.work(level)?.hunks).hunks;
    let key = key(state, level, &hunks)?;
    if let Some(known) = project.journal.cached(&key)? {
        return Ok(known);
    }
    if let Some(observer) = observer {
        let session = Session::as_recorded(project, observer);
        match session.and_then(|it| measure(&it, state, level, [&base, &result], &hunks)) {
            Ok(assessment) => return project.journal.cache(&key, &assessment).map(|()| assessment),
            Err(mut error) => {
                error.message = format!("{level} has no evidence: {}", error.message);
                observer.warning(&error);
            }
        }
    }
    Ok(Assessment::of_text(&base, &result, &hunks))
}

fn measure(
    session: &Session<'_>,
    state: &State,
    level: LevelId,
    [base, result]: [&Files; 2],
    hunks: &[Hunk],
) -> Result<Assessment> {
    let target = Target::named(Some(level));
    let requirements = judging::requirements(session, state, target)?;
    let runs = Runs::measure(session, result, &requirements)?;
    let index = target.level().map(|_| levels::index(session, state)).transpose()?;
    let arrives_here = |function: &Located| {
        let Some(index) = &index else { return true };
        let file = index.files.get(&function.file);
        let arrival = file.and_then(|file| file.functions.get(&function.name));
        arrival.is_some_and(|arrival| state.head(*arrival) == level)
    };

    let mut assessment = risk::assess(base, result, hunks, &runs.rust, Some(&runs));
    if let Some(index) = &index {
        grouping::by_level(&mut assessment, hunks, &runs, (state, index), level);
    }
    let unported = runs.unported().map(|function| &function.located);
    assessment.measured = Some(Measured {
        cases: runs.names.len(),
        uncounted: runs.uncounted.ones().map(|case| runs.names[case].clone()).collect(),
        lines: runs.cases_by_line(),
        ports: runs.ports(),
        unported: unported.filter(|function| arrives_here(function)).cloned().collect(),
    });
    Ok(assessment)
}
