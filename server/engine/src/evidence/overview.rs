//! A proposal's evidence in a few lines, for its summary.

use std::fmt;

use ferry_model::hunk::Hunk;
use ferry_model::text::{count, list};
use serde::Serialize;

use super::{Assessment, Located};

/// How many hunks are recommended.
const RECOMMENDED: usize = 8;

/// What the evidence on a proposal comes to.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Overview {
    /// How many cases were run; `None` if they have not been.
    pub cases: Option<usize>,
    /// Those of them that left no counts.
    pub uncounted: Vec<String>,
    /// How many lines with code no case runs, in the hunks that are not folded.
    pub lines_not_run: usize,
    /// The C functions that the level adds, and for which no Rust was found.
    pub unported: Vec<Located>,
    /// How many hunks are folded.
    pub folded: usize,
    /// The first few hunks in the order of risk.
    pub riskiest: Vec<Recommended>,
}

/// A hunk that deserves a look.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Recommended {
    /// Its id.
    pub hunk: String,
    /// Where it starts, as `FILE:LINE`.
    pub place: String,
    /// The item that it adds or changes.
    pub item: Option<String>,
    /// Its risks, in words.
    pub why: String,
}

impl Overview {
    pub(crate) fn new(hunks: &[Hunk], assessment: &Assessment) -> Self {
        let recommend = |id: &String| {
            let hunk = hunks.iter().find(|hunk| hunk.id == *id)?;
            let assessed = &assessment.hunks[id];
            Some(Recommended {
                hunk: id.clone(),
                place: format!("{}:{}", hunk.path, hunk.new.start + 1),
                item: assessed.item.clone(),
                why: assessed.describe_risks()?,
            })
        };
        let unfolded = assessment.hunks.values().filter(|it| it.folded.is_none());
        let evidence = unfolded.filter_map(|it| it.evidence.as_ref());
        let measured = assessment.measured.as_ref();
        Self {
            cases: measured.map(|it| it.cases),
            uncounted: measured.map(|it| it.uncounted.clone()).unwrap_or_default(),
            lines_not_run: evidence.map(|it| it.lines_not_run.len()).sum(),
            unported: measured.map(|it| it.unported.clone()).unwrap_or_default(),
            folded: assessment.folded().count(),
            riskiest: assessment.order.iter().filter_map(recommend).take(RECOMMENDED).collect(),
        }
    }

    /// The figures, as a sentence each.
    pub fn findings(&self) -> Vec<String> {
        let mut findings =
            vec![match (self.cases.map(|it| count(it, "case")), self.lines_not_run) {
                (None, _) => "What the cases run has not been measured.".to_owned(),
                (Some(cases), 0) => format!("Every new line of Rust is run by one of the {cases}."),
                (Some(cases), lines) => {
                    format!("None of the {cases} runs {} of Rust.", count(lines, "new line"))
                }
            }];
        if !self.uncounted.is_empty() {
            let cases = list(&self.uncounted, 4);
            findings
                .push(format!("The Rust left no counts on {cases}, so those count for no line."));
        }
        if !self.unported.is_empty() {
            findings.push(format!("No Rust was found for {}.", list(&self.unported, 12)));
        }
        if self.folded > 0 {
            findings.push(format!("Folded, and left out of this: {}.", count(self.folded, "hunk")));
        }
        findings
    }
}

impl fmt::Display for Recommended {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = self.item.as_ref().map(|item| format!(", {item}")).unwrap_or_default();
        write!(f, "{}{item}: {}", self.place, self.why)
    }
}
