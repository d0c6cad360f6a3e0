//! The commands of `workspace/executeCommand`. Lenses and code actions are made of the same type.

use std::path::{Path, PathBuf};

use ferry_engine::Language;
use ferry_engine::review::Selection;
use ferry_model::config::ReviewMode;
use ferry_model::escalation::Choice;
use ferry_model::{Digest, LevelId};
use serde::{Deserialize, Serialize};

/// A command and its argument. On the wire its name starts with `ferry.`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "camelCase")]
pub(crate) enum Command {
    Init,
    Start {
        until: Option<String>,
        agent: Option<String>,
        review: Option<ReviewMode>,
    },
    Pause,
    Stop,
    Check {
        level: Option<LevelId>,
        cases: Option<Vec<String>>,
    },
    Reach {
        path: PathBuf,
        line: usize,
        seconds: Option<u64>,
    },
    MoveToLevel {
        level: LevelId,
        function: String,
        file: Option<String>,
    },
    Refine {
        function: Option<String>,
    },
    Accept(Selection),
    Reject {
        #[serde(flatten)]
        selection: Selection,
        message: Option<String>,
    },
    Comment(Selection),
    Ask {
        #[serde(flatten)]
        selection: Selection,
        message: Option<String>,
    },
    Answer {
        id: u32,
        choice: Choice,
        message: Option<String>,
        standing: Option<bool>,
    },
    Reply {
        id: u32,
    },
    Send {
        path: PathBuf,
        choice: Option<Choice>,
        standing: Option<bool>,
    },
    /// With `hunks`, it takes back the decision on those, and otherwise the latest.
    Undo {
        level: Option<LevelId>,
        proposal: Option<Digest>,
        hunks: Option<Vec<String>>,
    },
    Rollback {
        level: LevelId,
        redo: Option<bool>,
    },
    ShowStatus,
    ShowDiff {
        language: Language,
        level: LevelId,
    },
    ShowSummary {
        level: LevelId,
    },
    ShowSinceReview {
        level: LevelId,
    },
    ShowHunk(Selection),
    ShowAtLevel {
        path: PathBuf,
        level: LevelId,
    },
    ShowCounterpart {
        path: PathBuf,
        line: usize,
    },
    ShowEscalation {
        id: u32,
    },
    ShowCase {
        case: String,
    },
    ShowSuspects {
        case: String,
    },
    ShowSuspect {
        rank: usize,
        language: Language,
    },
    ShowLog,
    ShowReport,
    ShowSearch,
}

/// What the argument of any command may have.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct CommandOptions {
    /// The project, which may be left out while the workspace has only one.
    pub root: Option<PathBuf>,
    /// The caller shows the outcome itself.
    pub quiet: bool,
    /// With `false`, a decision starts no run.
    pub resume: Option<bool>,
    /// The ids of the hunks to which the editor has taken the person.
    pub visited: Vec<String>,
}

/// A command, as it is offered to a person.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Action {
    pub title: String,
    pub command: Command,
}

impl Command {
    pub(crate) const PREFIX: &str = "ferry.";

    pub(crate) const NAMES: [&str; 31] = [
        "ferry.init",
        "ferry.start",
        "ferry.pause",
        "ferry.stop",
        "ferry.check",
        "ferry.reach",
        "ferry.moveToLevel",
        "ferry.refine",
        "ferry.accept",
        "ferry.reject",
        "ferry.comment",
        "ferry.ask",
        "ferry.answer",
        "ferry.reply",
        "ferry.send",
        "ferry.undo",
        "ferry.rollback",
        "ferry.showStatus",
        "ferry.showDiff",
        "ferry.showSummary",
        "ferry.showSinceReview",
        "ferry.showHunk",
        "ferry.showAtLevel",
        "ferry.showCounterpart",
        "ferry.showEscalation",
        "ferry.showCase",
        "ferry.showSuspects",
        "ferry.showSuspect",
        "ferry.showLog",
        "ferry.showReport",
        "ferry.showSearch",
    ];

    /// Takes back the latest decision.
    pub(crate) const UNDO: Self = Self::Undo { level: None, proposal: None, hunks: None };

    /// Starts a run that stops after `until`, or goes to the end.
    pub(crate) fn start(until: Option<LevelId>) -> Self {
        Self::Start { until: until.map(|level| level.to_string()), agent: None, review: None }
    }

    /// The file that the command is about, whose project takes the place of `root`.
    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::Send { path, .. }
            | Self::Reach { path, .. }
            | Self::ShowAtLevel { path, .. }
            | Self::ShowCounterpart { path, .. } => Some(path),
            _ => None,
        }
    }

    pub(crate) fn titled(self, title: impl Into<String>) -> Action {
        Action { title: title.into(), command: self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_names_are_the_variants_and_all_are_documented() {
        let unknown = serde_json::from_str::<Command>(r#"{ "command": "?" }"#);
        let message = unknown.unwrap_err().to_string();
        // serde's message lists the variants in backquotes, after the unknown name.
        let variants = message.split('`').skip(3).step_by(2);
        assert_eq!(
            variants.map(|name| format!("ferry.{name}")).collect::<Vec<_>>(),
            Command::NAMES
        );
        let reference = include_str!("../../../docs/protocol.md");
        for name in Command::NAMES {
            assert!(reference.contains(&format!("`{name}`")), "{name}");
        }
    }
}
