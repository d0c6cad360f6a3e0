//! The annotations of the files that Ferry writes for a person to read or to type in.

use ferry_engine::Language;
use ferry_engine::view::{LevelCrate, Topic};
use ferry_model::LevelId;
use ferry_model::escalation::Choice;
use ferry_model::text::count;

use super::{ANYWHERE, Annotator, Code, offers};
use crate::command::{Action, Command};

/// One file of a unified diff.
struct DiffFile {
    /// The line of the diff at which the file starts.
    line: usize,
    file: String,
    is_removed: bool,
}

impl Annotator<'_> {
    /// Marks `line` as standing for a proposal, and returns the ways to decide it.
    pub(super) fn proposal(&mut self, proposal: &LevelCrate, line: usize) -> Vec<Action> {
        let snapshot = self.snapshot;
        let level = proposal.level;
        let pending = snapshot.hunks(proposal).filter(|(_, kept)| kept.is_none()).count();
        let name = snapshot.level(level).map_or("", |level| &level.name);
        let levels = snapshot.state.stride_name(level);
        let message = match snapshot.state.acceptable(level, None) {
            Ok(_) => format!(
                "{levels} {name} waits for your review: {} to decide.",
                count(pending, "hunk")
            ),
            Err(reason) => format!("{levels} {name} is proposed, but {reason}."),
        };
        let decisions = offers::decisions(proposal, &[], &levels);
        let fixes = decisions.iter().cloned().chain([offers::show_diff(Language::Rust, level)]);
        self.mark(
            Code::Proposal { level, proposal: proposal.proposal.clone() },
            line,
            message,
            fixes.collect(),
        );
        decisions
    }

    pub(super) fn diff(&mut self, language: Language, level: LevelId) {
        let snapshot = self.snapshot;
        let proposal = if language == Language::Rust {
            snapshot.proposals().find(|it| it.level == level)
        } else {
            None
        };
        if let Some(proposal) = proposal {
            let decisions = self.proposal(proposal, 0);
            self.lenses(0, decisions.clone());
            self.offer(ANYWHERE, decisions);
            self.lenses(0, self.by_risk(proposal));
            self.offer(ANYWHERE, self.by_risk(proposal));
            for (comment, _) in proposal.comments.iter().filter(|(_, spot)| spot.is_none()) {
                self.comment(level, comment, 0);
            }
        }
        let files = self.files_of_diff();
        for (index, DiffFile { line, file, is_removed }) in files.iter().enumerate() {
            let lines = *line..files.get(index + 1).map_or(usize::MAX, |next| next.line);
            if !is_removed {
                let folder = if language == Language::Rust { "rust" } else { "" };
                let path = self.migration.root.join(folder).join(file);
                let open = Command::ShowAtLevel { path, level }.titled(format!("Open {file}"));
                self.lenses(*line, [open.clone()]);
                self.offer(lines.clone(), [open]);
            }
            if language == Language::C && self.is_open {
                self.c_in_diff(level, file, lines.clone());
            }
            if let Some(proposal) = proposal {
                self.offer(lines, offers::decisions(proposal, &[file], file));
            }
        }
        if let Some(level) = snapshot.level(level) {
            self.offer(ANYWHERE, offers::level(snapshot, level));
        }
    }

    pub(super) fn status_page(&mut self) {
        let snapshot = self.snapshot;
        let text = self.text;
        let line_of = |start: String| text.lines().position(|line| line.starts_with(&start));
        let extras = [Command::ShowLog.titled("Agent's log"), Command::ShowReport.titled("Report")];
        let actions =
            offers::controls(&snapshot.status).into_iter().chain(offers::undo(&snapshot.status));
        let actions: Vec<_> = actions.chain(extras).collect();
        self.lenses(0, actions.clone());
        for escalation in snapshot.state.open_escalations() {
            let id = escalation.id;
            let Some(line) = line_of(format!("- Escalation {id}:")) else { continue };
            let actions =
                [vec![Command::ShowEscalation { id }.titled("Show")], offers::answers(escalation)]
                    .concat();
            self.lenses(line, actions.clone());
            self.offer(line..line + 1, actions);
        }
        for level in snapshot.status.levels.iter().chain(&snapshot.status.refinement) {
            let Some(line) = line_of(format!("- {} ", level.id)) else { continue };
            if let Some(proposal) = snapshot.proposals().find(|it| it.level == level.id) {
                let decisions = offers::decisions(proposal, &[], &level.id.to_string());
                self.lenses(line, [offers::inspect(level, Language::Rust).titled("Review")]);
                self.lenses(line, decisions.clone());
                self.offer(line..line + 1, decisions);
            }
            self.offer(line..line + 1, offers::level(snapshot, level));
        }
        self.offer(ANYWHERE, actions);
    }

    pub(super) fn escalation_page(&mut self, id: u32) {
        if let Some(escalation) = self.snapshot.state.open_escalations().find(|it| it.id == id) {
            self.escalation(escalation, 0);
            self.lenses(0, offers::answers(escalation));
            self.offer(ANYWHERE, offers::answers(escalation));
        }
    }

    pub(super) fn draft(&mut self) {
        let Some(topic) = self.migration.viewer.topic(self.place) else { return };
        let path = self.path();
        let send = |choice, standing| Command::Send { path: path.clone(), choice, standing };
        let mut actions = vec![send(None, None).titled("Send")];
        if let Topic::Reply(_) = topic {
            actions.extend([
                send(Some(Choice::Accept), None).titled("Send, and accept"),
                send(Some(Choice::Reject), None).titled("Send, and reject"),
                send(None, Some(true)).titled("Send as a standing rule"),
            ]);
        }
        self.lenses(0, actions.clone());
        self.offer(ANYWHERE, actions);
    }

    fn files_of_diff(&self) -> Vec<DiffFile> {
        let file = |line: usize| {
            let old = self.text.line(line).strip_prefix("--- ")?;
            let new = self.text.line(line + 1).strip_prefix("+++ ")?;
            let path = new.strip_prefix("b/").or(old.strip_prefix("a/"))?;
            Some(DiffFile { line, file: path.to_owned(), is_removed: new == "/dev/null" })
        };
        (0..self.text.height()).filter_map(file).collect()
    }
}
