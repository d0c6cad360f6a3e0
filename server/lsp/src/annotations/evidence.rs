//! What the cases say about a file of Rust, and the page of suspects.

use std::ops::Range;

use ferry_engine::Language;
use ferry_engine::evidence::{Assessed, RiskKind};
use ferry_engine::review::Selection;
use ferry_engine::view::pages::plain;
use ferry_engine::view::{LevelCrate, Place};
use ferry_model::hunk::Hunk;
use ferry_model::text::{clip, count};

use super::{Annotator, Code, Mark};
use crate::command::{Action, Command};

/// The most characters of a risk that a lens shows.
const MAX_RISK: usize = 60;

impl Annotator<'_> {
    /// Gives a hunk of the proposed text a lens with its evidence, and a hover with all its risks.
    pub(super) fn evidence_of(&mut self, proposal: &LevelCrate, hunk: &Hunk, lines: &Range<usize>) {
        let assessed = proposal.assessed(hunk);
        let Assessed { rank, folded, risks, evidence, level, .. } = assessed;
        let place = format!("{rank} of {}", proposal.change.hunks.len());
        let mut title = vec![format!("Risk {place}")];
        title.extend(level.map(|level| format!("part of {level}")));
        title.extend(folded.map(|fold| format!("folded: {fold}")));
        title.extend(evidence.as_ref().and_then(|evidence| evidence.describe_cases()));
        let is_never_run = evidence.as_ref().is_some_and(|evidence| evidence.cases == 0);
        let mut news = risks.iter().filter(|risk| !is_never_run || risk.kind != RiskKind::NotRun);
        title.extend(news.next().map(|risk| clip(&risk.text, MAX_RISK)));
        if news.next().is_some() {
            title.push("…".to_owned());
        }
        let command = Command::ShowSummary { level: proposal.level };
        self.lenses(lines.start, [command.titled(title.join(" · "))]);

        let headline = assessed.headline().map(|it| format!(": {}", plain(&it)));
        let mut hover = format!("**Risk {place}**{}\n", headline.unwrap_or_default());
        hover.extend(risks.iter().map(|risk| format!("\n- {}", plain(&risk.text))));
        self.annotations.hovers.insert(0, (self.bytes_of_line(lines.start), hover));
        self.excerpt_on(lines);
    }

    /// Marks the lines of `file` that have code which no case runs.
    pub(super) fn lines_not_run(&mut self, file: &str) {
        let Some(level_crate) = self.snapshot.crate_at(self.place) else { return };
        let measured = level_crate.measured().and_then(|measured| measured.lines.get(file));
        let (Some(measured), Some(origin)) = (measured, level_crate.change.result.get(file)) else {
            return;
        };
        let not_run = measured.iter().filter(|(_, cases)| **cases == 0);
        let not_run: Vec<usize> = not_run.map(|(line, _)| *line as usize - 1).collect();
        for stretch in not_run.chunk_by(|a, b| a + 1 == *b) {
            let lines = self.map(origin).lines(stretch[0]..stretch[0] + stretch.len());
            if lines.is_empty() {
                continue;
            }
            let reach = Command::Reach { path: self.path(), line: lines.start, seconds: None };
            let fixes = vec![reach.titled("Find an input that reaches this")];
            let message = "No case runs this.".to_owned();
            self.annotations.marks.push(Mark { code: Code::NotRun, lines, message, fixes });
        }
    }

    pub(super) fn suspects_page(&mut self) {
        let Some(cause) = &self.snapshot.cause else { return };
        for ((rust, c), rank) in cause.spots.iter().zip(1..) {
            let start = format!("{rank}. ");
            let Some(line) = self.text.lines().position(|it| it.starts_with(&start)) else { break };
            let sides = [(rust, Language::Rust, "Open the Rust"), (c, Language::C, "Open the C")];
            let known = sides.into_iter().filter(|(spot, ..)| spot.is_some());
            let open = |(_, language, title)| Command::ShowSuspect { rank, language }.titled(title);
            let actions: Vec<_> = known.map(open).collect();
            self.lenses(line, actions.clone());
            self.offer(line..line + 1, actions);
        }
    }

    /// The actions that go through a proposal in Ferry's order.
    pub(super) fn by_risk(&self, proposal: &LevelCrate) -> Vec<Action> {
        if !self.is_open {
            return Vec::new();
        }
        let pending = self.snapshot.hunks(proposal).filter(|(_, kept)| kept.is_none());
        let (folded, open): (Vec<_>, Vec<_>) =
            pending.map(|(hunk, _)| hunk).partition(|it| proposal.assessed(it).folded.is_some());
        let all = Selection { level: proposal.level, proposal: None, hunks: Vec::new() };
        let mut actions = Vec::new();
        if !open.is_empty() {
            actions.push(Command::ShowHunk(all.clone()).titled("Go to the riskiest pending hunk"));
        }
        if !folded.is_empty() && !matches!(self.place, Place::Rust(_)) {
            let title = format!("Accept {}", count(folded.len(), "folded hunk"));
            let hunks = folded.into_iter().map(|hunk| hunk.id.clone()).collect();
            let selection = Selection { proposal: proposal.proposal.clone(), hunks, ..all };
            actions.push(Command::Accept(selection).titled(title));
        }
        actions
    }
}
