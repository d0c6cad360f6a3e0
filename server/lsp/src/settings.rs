//! What a person can set in the editor.

use ferry_engine::RunOptions;
use ferry_model::config::ReviewMode;
use ferry_model::{Error, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::annotations::Code;
use crate::from_proto;

#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Settings {
    pub notifications: bool,
    pub agent: Option<String>,
    review: Option<ReviewMode>,
    dim_later_levels: Option<bool>,
    show_uncovered: Option<bool>,
    hunk_lenses: Option<bool>,
    evidence: Option<bool>,
}

impl Settings {
    /// An empty string stands for an unset value, as in editors' settings pages.
    pub(crate) fn parse(value: Value) -> Result<Self> {
        let mut settings = from_proto::object(value);
        settings.retain(|_, value| value != "");
        Self::deserialize(Value::Object(settings)).map_err(|cause| {
            Error::usage(format!("bad settings: {cause}")).hint("docs/protocol.md lists them")
        })
    }

    /// Whether the person wants to see diagnostics with this code.
    pub(crate) fn shows(&self, code: &Code) -> bool {
        match code {
            Code::LevelInHand { .. } | Code::LaterLevel { .. } => {
                self.dim_later_levels.unwrap_or(true)
            }
            Code::Uncovered | Code::NotRun => self.show_uncovered.unwrap_or(true),
            _ => true,
        }
    }

    /// Whether hunks in `rust/` get a lens. An editor that draws them there needs none.
    pub(crate) fn has_hunk_lenses(&self) -> bool {
        self.hunk_lenses.unwrap_or(true)
    }

    /// Whether the server builds proposals and runs their cases by itself, to measure evidence.
    pub(crate) fn measures_evidence(&self) -> bool {
        self.evidence.unwrap_or(true)
    }

    /// The options of a run that the server starts.
    pub(crate) fn run_options(&self) -> RunOptions {
        RunOptions { agent: self.agent.clone(), review: self.review, ..RunOptions::default() }
    }
}
