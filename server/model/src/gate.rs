//! What the gates find.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::measure::{Speed, Unseen};
use crate::text::count;
use crate::{Digest, TreeId};

/// How many untested lines a verdict names.
pub const MAX_UNTESTED_LINES: usize = 40;

/// The checks that a level must pass, cheapest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    /// No unsafe code and no cheating.
    Audit,
    /// It builds, with no warnings.
    Build,
    /// Every case up to the level matches the C.
    Cases,
    /// Generated cases match the C.
    Generated,
    /// It is within the limit on speed, if there is one.
    Speed,
}

crate::text::display_as_in_json!(Gate);

/// One thing that is wrong with a crate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// A short, stable name for the kind of fault, such as `unsafe`, `warning` or `case`.
    pub rule: String,
    /// What is wrong.
    pub message: String,
    /// The file, relative to the crate's root.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The line, counted from 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    /// The case that fails.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub case: Option<String>,
    /// The compiler's full message, or a short diff of expected against actual.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    /// It is the compiler's warning about code that nothing uses.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dead_code: bool,
}

impl Finding {
    /// A finding about the crate as a whole.
    pub fn new(rule: &str, message: impl Into<String>) -> Self {
        let (rule, message) = (rule.to_owned(), message.into());
        Self { rule, message, file: None, line: None, case: None, detail: None, dead_code: false }
    }

    /// Points at a line of the crate.
    #[must_use]
    pub fn at(self, file: impl Into<String>, line: u32) -> Self {
        Self { file: Some(file.into()), line: Some(line), ..self }
    }

    /// Adds the evidence.
    #[must_use]
    pub fn detail(self, detail: impl Into<String>) -> Self {
        Self { detail: Some(detail.into()), ..self }
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let (Some(file), Some(line)) = (&self.file, self.line) {
            write!(f, "{file}:{line}: ")?;
        }
        write!(f, "{} [{}]", self.message, self.rule)
    }
}

/// What the gates made of one tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The tree that was judged.
    pub tree: TreeId,
    /// What it was held to.
    pub spec: Digest,
    /// The gate that it did not get through.
    pub stopped_at: Option<Gate>,
    /// The cases were held to their [effects](crate::effects) too. An earlier release saw none.
    #[serde(default)]
    pub saw_effects: bool,
    /// How many cases pass.
    pub passed: usize,
    /// The cases that were run and fail.
    pub failing: Vec<String>,
    /// How many things are wrong at that gate, including those that `findings` leaves out.
    pub faults: usize,
    /// The first things that are wrong.
    pub findings: Vec<Finding>,
    /// Crates that it uses and that are not on the allowed list.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unlisted_crates: Vec<String>,
    /// If there are such crates: what the C takes from the system, each with the crates for it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub crate_uses: Vec<String>,
    /// The places where it answers `ENOSYS`, which the C never does.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused_calls: Vec<String>,
    /// What the whole C takes from the system, and neither `std` nor any of its crates is known for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unmet_needs: Vec<String>,
    /// The level adds code that nothing has tested.
    #[serde(default)]
    pub unverified: bool,
    /// The C functions that hold that code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested: Vec<String>,
    /// At most [`MAX_UNTESTED_LINES`] of its lines, each as `path:line: code`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub untested_lines: Vec<String>,
    /// It passes, but no new cases were generated and no speed was measured, since the translator
    /// had not started. It counts only until then.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub preliminary: bool,
    /// The cases that it passes run every line of C that the level adds. Only a preliminary
    /// verdict says so.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub runs_all_that_is_added: bool,
    /// The generated inputs on which it differs, and which the threshold lets through.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tolerated: Vec<Finding>,
    /// How it did on generated cases, if it got that far and any could be generated.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unseen: Option<Unseen>,
    /// How many more were generated and excused, since the C is undefined on them or a waiver
    /// covers them.
    #[serde(default)]
    pub excused: usize,
    /// Quirks of the C that hold the level up, such as `error text`, and that a person may relax.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quirks: Vec<String>,
    /// How fast it is, if it got that far and any input runs long enough to tell.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub speed: Option<Speed>,
    /// How long each gate took, in seconds. Empty where the verdict came from the cache.
    #[serde(default)]
    pub seconds: BTreeMap<Gate, f64>,
}

impl Verdict {
    /// A verdict to which no gate has objected yet.
    pub fn new(tree: TreeId, spec: Digest) -> Self {
        Self {
            tree,
            spec,
            stopped_at: None,
            saw_effects: true,
            passed: 0,
            failing: Vec::new(),
            faults: 0,
            findings: Vec::new(),
            unlisted_crates: Vec::new(),
            crate_uses: Vec::new(),
            refused_calls: Vec::new(),
            unmet_needs: Vec::new(),
            unverified: false,
            untested: Vec::new(),
            untested_lines: Vec::new(),
            preliminary: false,
            runs_all_that_is_added: false,
            tolerated: Vec::new(),
            unseen: None,
            excused: 0,
            quirks: Vec::new(),
            speed: None,
            seconds: BTreeMap::new(),
        }
    }

    /// Proof that the tree got through every gate.
    pub fn pass(&self) -> Option<Passed<'_>> {
        self.stopped_at.is_none().then_some(Passed(&self.tree))
    }

    /// How near the tree is to passing.
    pub fn score(&self) -> Score {
        match self.stopped_at {
            Some(gate) => Score::Stopped(gate, Reverse(self.faults)),
            None if self.preliminary => Score::Stopped(Gate::Generated, Reverse(usize::MAX)),
            None => Score::Passing,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.stopped_at {
            None if self.preliminary => {
                write!(f, "passes its {}, and has not met new ones yet", count(self.passed, "case"))
            }
            None => {
                write!(f, "passes the gates with {}", count(self.passed, "case"))?;
                self.unseen.iter().try_for_each(|unseen| write!(f, " and {unseen}"))?;
                if self.excused > 0 {
                    write!(f, ", with {} more excused", self.excused)?;
                }
                if let Some(speed) = &self.speed {
                    write!(f, ", in {:.2} times the C's time", speed.time)?;
                    if let Some(outlier) = speed.outlier() {
                        write!(f, " ({:.2} on {})", outlier.rust / outlier.c, outlier.case)?;
                    }
                }
                f.write_str(if self.unverified { ", but they miss some of its C" } else { "" })
            }
            Some(Gate::Cases) => {
                write!(f, "passes {} of {}", self.passed, count(self.passed + self.faults, "case"))
            }
            Some(gate @ Gate::Generated) => {
                write!(f, "fails the {gate} gate on {}", count(self.faults, "input"))
            }
            Some(gate) => write!(f, "fails the {gate} gate with {}", count(self.faults, "finding")),
        }
    }
}

/// A tree that got through every gate. Only a [`Verdict`] gives one out.
#[derive(Debug, Clone, Copy)]
pub struct Passed<'a>(&'a TreeId);

impl<'a> Passed<'a> {
    /// The tree.
    pub fn tree(self) -> &'a TreeId {
        self.0
    }
}

/// The measure of progress: greater is nearer to passing.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Score {
    /// Stopped at this gate by this many faults.
    Stopped(Gate, Reverse<usize>),
    /// Through every gate.
    Passing,
}
