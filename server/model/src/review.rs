//! Proposals, and what is said about them.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::gate::Passed;
use crate::{Digest, TreeId};

/// A change to `rust/` that passed the gates and waits for a person.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proposal {
    /// The tree that it changes.
    pub base: TreeId,
    /// The tree that passed.
    pub result: TreeId,
}

impl Proposal {
    /// Proposes a tree that passed the gates.
    pub fn new(base: TreeId, passed: Passed<'_>) -> Self {
        Self { base, result: passed.tree().clone() }
    }

    /// What a decision names, so that one about an earlier proposal is refused.
    pub fn hash(&self) -> Digest {
        Digest::of_value(self)
    }
}

/// Something that the translator has to act on.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    /// Who says it.
    pub author: Author,
    /// What they say.
    pub text: String,
    /// The lines that it is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
}

impl Comment {
    /// A comment on the level as a whole.
    pub fn new(author: Author, text: impl Into<String>) -> Self {
        Self { author, text: text.into(), anchor: None }
    }

    /// The comments in a reviewer's message: one for each line that starts with `path:line:`, with
    /// the lines after it, and one for what stands before the first.
    pub fn split(author: Author, message: &str) -> Vec<Self> {
        let mut comments: Vec<Self> = Vec::new();
        for line in message.trim().lines() {
            match (Anchor::leading(line), comments.last_mut()) {
                (Some((anchor, text)), _) => {
                    comments.push(Self { anchor: Some(anchor), ..Self::new(author, text) });
                }
                (None, Some(last)) => last.text.extend(["\n", line]),
                (None, None) => comments.push(Self::new(author, line)),
            }
        }
        comments
    }
}

impl fmt::Display for Comment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(Anchor { file, line, .. }) = &self.anchor {
            write!(f, "{file}:{line}: ")?;
        }
        f.write_str(&self.text)
    }
}

/// Who said or decided something.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Author {
    /// The person who owns the migration.
    Person,
    /// The reviewing agent.
    Reviewer,
    /// Ferry's own rules.
    Ferry,
}

crate::text::display_as_in_json!(Author);

/// How hunks came to be decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Manner {
    /// A person named this hunk alone.
    Hunk,
    /// A person named several hunks at once.
    List,
    /// A person decided all that was pending in a file.
    File,
    /// A person decided all that was pending in the level.
    Rest,
    /// Nobody read it, since review was turned off.
    Unreviewed,
}

/// The decision on a level's last pending hunks, which lands it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Closing {
    /// The hunks, by id.
    pub hunks: Vec<String>,
    /// They are kept, and not dropped.
    pub kept: bool,
    /// How they were named.
    pub manner: Manner,
}

/// A place in the crate.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Anchor {
    /// Relative to the crate's root.
    pub file: String,
    /// Counted from 1.
    pub line: u32,
    /// The text there, by which the place is found after the lines have moved.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub quote: String,
}

impl Anchor {
    fn leading(line: &str) -> Option<(Self, &str)> {
        let (file, rest) = line.trim_start_matches(['-', '*', ' ', '`']).split_once(':')?;
        let (number, text) = rest.split_once(':')?;
        let line = number.trim_end_matches('`').parse().ok()?;
        let is_path = file.contains('.') && !file.contains(' ');
        is_path.then(|| (Self { file: file.to_owned(), line, quote: String::new() }, text.trim()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_review_splits_at_each_place_that_it_names() {
        let review =
            "Two things at 10:30: see below.\n- src/a.rs:3: too long\n  split it\n`b.rs:9`: dead";
        let comments = Comment::split(Author::Reviewer, review);
        let shown: Vec<String> = comments.iter().map(Comment::to_string).collect();
        assert_eq!(
            shown,
            ["Two things at 10:30: see below.", "src/a.rs:3: too long\n  split it", "b.rs:9: dead"]
        );
    }
}
