//! What the gates find.

use std::fmt;

use serde::{Deserialize, Serialize};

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
}

impl Finding {
    /// A finding about the crate as a whole.
    pub fn new(rule: &str, message: impl Into<String>) -> Self {
        let (rule, message) = (rule.to_owned(), message.into());
        Self { rule, message, file: None, line: None, case: None, detail: None }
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
