//! The annotations of `ferry.toml` and `ferry.plan.toml`.

use ferry_engine::Language;
use ferry_engine::status::LevelStatus;
use ferry_engine::view::Text;
use ferry_engine::view::pages::{headline, level_line, plain};
use ferry_model::config::Config;
use ferry_model::event::Ending;
use ferry_model::plan::Plan;
use ferry_model::text::count;
use ferry_model::{Error, LevelId};

use super::{ANYWHERE, Annotator, Code, offers};
use crate::command::Command;
use crate::errors::with_hint;

impl Annotator<'_> {
    pub(super) fn config(&mut self) {
        let status = &self.snapshot.status;
        match (Config::parse(self.text.as_str()), &status.ending) {
            (Err(error), _) => self.config_error(&error, true),
            (Ok(_), Some(Ending::Failed { message, hint })) => {
                let error = Error {
                    hint: hint.clone(),
                    ..Error::usage(format!("the run failed: {message}"))
                };
                self.mark(Code::Run, 0, with_hint(&error), offers::controls(status));
            }
            _ => {}
        }
        self.controls();
        // The refinement, and escalations that belong to no level, have no line in the plan.
        if let Some(refinement) = &status.refinement {
            self.level(refinement, 0, 0..1);
        }
        for open in &status.escalations {
            if self.snapshot.level(open.escalation.level).is_none() {
                self.escalation(&open.escalation, 0);
            }
        }
    }

    pub(super) fn plan(&mut self) {
        let snapshot = self.snapshot;
        let program = &snapshot.program;
        match Plan::parse(self.text.as_str(), &program.cases, &program.code_names()) {
            Err(error) => self.config_error(&error, true),
            // With nothing recorded, every entry would seem to match nothing.
            Ok(_) if program.cases.is_empty() => {}
            Ok(parsed) => {
                for warning in &parsed.warnings {
                    self.config_error(warning, false);
                }
            }
        }
        self.controls();
        let is_header = |line: &usize| self.text.line(*line).trim_start().starts_with("[[");
        let headers: Vec<usize> = (0..self.text.height()).filter(is_header).collect();
        for (id, line) in level_lines(self.text) {
            let next = headers.partition_point(|header| *header <= line);
            let start = next.checked_sub(1).map_or(line, |own| headers[own]);
            if let Some(level) = snapshot.level(id) {
                self.level(level, line, start..headers.get(next).copied().unwrap_or(usize::MAX));
                let mut figures = format!("{} of C", count(level.c_lines, "line"));
                if level.spend.seconds > 0.0 {
                    figures += &format!(" · {}", level.spend);
                }
                self.hover_on_line(line, format!("{}\n\n{figures}", plain(&level_line(level))));
                if level.c_lines > 0 {
                    self.annotations.hints.push((line, figures));
                }
            }
        }
    }

    /// What the run is doing, and the means to start or end it.
    pub(super) fn controls(&mut self) {
        let status = &self.snapshot.status;
        let headline =
            ferry_model::text::clip(headline(status).lines().next().unwrap_or_default(), 80);
        self.lenses(0, [Command::ShowStatus.titled(format!("Ferry: {headline}"))]);
        if status.done && !status.omissions.is_empty() {
            let omissions = count(status.omissions.len(), "omission");
            self.lenses(0, [Command::ShowStatus.titled(omissions)]);
        }
        self.lenses(0, offers::controls(status));
        self.offer(ANYWHERE, offers::controls(status).into_iter().chain(offers::undo(status)));
        self.offer(ANYWHERE, [Command::ShowStatus.titled("Show the status")]);
    }

    /// Annotates a level whose id is on `line`, and whose table covers `lines`.
    fn level(&mut self, level: &LevelStatus, line: usize, lines: std::ops::Range<usize>) {
        let snapshot = self.snapshot;
        self.lenses(
            lines.start,
            [offers::inspect(level, Language::Rust).titled(level_line(level))],
        );
        if let Some(proposal) = snapshot.proposals().find(|it| it.level == level.id) {
            let decisions = self.proposal(proposal, line);
            self.lenses(lines.start, decisions.clone());
            self.offer(lines.clone(), decisions);
        }
        for escalation in snapshot.state.open_escalations().filter(|it| it.level == level.id) {
            self.escalation(escalation, line);
        }
        self.offer(lines, offers::level(snapshot, level));
    }

    fn config_error(&mut self, error: &Error, is_fatal: bool) {
        let line = error.location.as_ref().map_or(0, |at| (at.line as usize).saturating_sub(1));
        let message = with_hint(&Error { location: None, ..error.clone() });
        self.mark(Code::Config { is_fatal }, line, message, Vec::new());
    }
}

/// The line of each level's id in a plan, which may be half typed.
pub(crate) fn level_lines(plan: &Text) -> Vec<(LevelId, usize)> {
    let id = |line: &str| {
        let value = line.trim_start().strip_prefix("id")?.trim_start().strip_prefix('=')?;
        value.split(['"', '\'']).nth(1)?.parse().ok()
    };
    plan.lines().zip(0..).filter_map(|(text, line)| Some((id(text)?, line))).collect()
}
