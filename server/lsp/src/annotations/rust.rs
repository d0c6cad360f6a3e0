//! The annotations of a crate's file: in `rust/`, or on either side of a proposal.

use ferry_engine::Language;
use ferry_engine::review::Selection;
use ferry_engine::view::pages::{level_line, plain};
use ferry_engine::view::{Counterparts, LevelCrate, Place, RustFunction};
use ferry_model::hunk::Hunk;
use ferry_model::review::Comment;
use ferry_model::text::clip;
use ferry_model::{Files, LevelId};
use ferry_syntax::rust::{Counts, metrics};

use super::{ANYWHERE, Annotator, Code, Paired, offers};
use crate::command::{Action, Command};

/// The most characters of a compiler's message that a diagnostic repeats.
const MAX_DETAIL: usize = 2_000;

impl Annotator<'_> {
    pub(super) fn rust(&mut self, file: &str) {
        let snapshot = self.snapshot;
        if let Some(proposal) = snapshot.proposal_at(self.place) {
            self.hunks(proposal, file);
        }
        for level in &snapshot.crates {
            self.findings_and_comments(level);
        }
        if !self.is_open {
            return;
        }
        let level = match self.place {
            Place::Result(level, _) | Place::Base(level, _) => Some(*level),
            _ => {
                snapshot.crates.iter().rfind(|it| it.place(file) == *self.place).map(|it| it.level)
            }
        };
        self.offer(ANYWHERE, [Command::Check { level, cases: None }.titled("Run the gates")]);
        self.offer(ANYWHERE, offers::undo(&snapshot.status));
        if file.ends_with(".rs") && !matches!(self.place, Place::Base(..)) {
            let counterparts = snapshot.counterparts();
            for function in self.source.functions() {
                self.rust_function(file, function, &counterparts);
            }
            self.unsafe_counts(file);
            self.lines_not_run(file);
        }
        if let Some(proposal) = snapshot.proposal_at(self.place) {
            self.offer(ANYWHERE, self.by_risk(proposal));
            if matches!(self.place, Place::Result(..)) {
                for (hunk, _, lines) in snapshot.hunks_in(self.place, self.text) {
                    self.evidence_of(proposal, hunk, &lines);
                }
            }
        }
    }

    pub(super) fn comment(&mut self, level: LevelId, comment: &Comment, line: usize) {
        let Comment { author, text, .. } = comment;
        self.mark(
            Code::Comment { level, author: *author },
            line,
            format!("{author}: {text}"),
            Vec::new(),
        );
    }

    fn hunks(&mut self, proposal: &LevelCrate, file: &str) {
        let level = proposal.level;
        let placed = self.snapshot.hunks_in(self.place, self.text);
        let pending: Vec<_> = placed.into_iter().filter(|(_, kept, _)| kept.is_none()).collect();
        // A file of `rust/` does not have the proposed text, so nothing in it decides a hunk.
        let is_in_rust = matches!(self.place, Place::Rust(_));
        let is_removed = !proposal.change.result.contains_key(file);
        for (hunk, _, lines) in &pending {
            let what = if is_removed { "to remove this file".to_owned() } else { summary(hunk) };
            let message = format!("{level} proposes {what}");
            let mut lenses = Vec::new();
            let actions = if is_in_rust {
                let hunks = vec![hunk.id.clone()];
                let show = Command::ShowHunk(Selection { level, proposal: None, hunks });
                lenses.push(show.clone().titled(message.clone()));
                vec![show.titled("Review this hunk")]
            } else {
                let decisions = offers::decisions(proposal, &[&hunk.id], "this hunk");
                lenses.extend(decisions.iter().map(|it| as_lens(&it.command, is_removed)));
                decisions
            };
            self.offer(lines.clone(), actions.clone());
            if !is_in_rust && proposal.place_of(hunk).0 != *self.place {
                continue;
            }
            self.lenses(lines.start, lenses);
            let code =
                Code::Hunk { level, proposal: proposal.proposal.clone(), hunk: hunk.id.clone() };
            self.mark(code, lines.start, message, actions);
            // A patch that only adds says no more than the proposed file does.
            if is_in_rust || !hunk.old.is_empty() {
                self.hover_on_line(lines.start, patch(hunk));
            }
        }
        if !pending.is_empty() && !is_in_rust {
            let ids: Vec<&str> = pending.iter().map(|(hunk, ..)| hunk.id.as_str()).collect();
            self.offer(ANYWHERE, offers::decisions(proposal, &ids, file));
        }
        self.offer(ANYWHERE, offers::decisions(proposal, &[], &level.to_string()));
        self.offer(ANYWHERE, [offers::show_diff(Language::Rust, level)]);
    }

    fn findings_and_comments(&mut self, level_crate: &LevelCrate) {
        let level = level_crate.level;
        let place = self.place;
        for (finding, spot) in level_crate.findings.iter().filter(|(_, spot)| spot.place == *place)
        {
            let detail =
                finding.detail.as_ref().map(|it| format!("\n{}", clip(it.trim_end(), MAX_DETAIL)));
            let message = format!("{}{}", finding.message, detail.unwrap_or_default());
            let recheck =
                Command::Check { level: Some(level), cases: None }.titled("Run the gates");
            let line = self.line_of(spot);
            self.mark(
                Code::Finding { level, rule: finding.rule.clone() },
                line,
                message,
                vec![recheck],
            );
        }
        for (comment, spot) in &level_crate.comments {
            if let Some(spot) = spot.as_ref().filter(|spot| spot.place == *place) {
                let line = self.line_of(spot);
                self.comment(level, comment, line);
            }
        }
    }

    fn rust_function(
        &mut self,
        file: &str,
        function: &RustFunction,
        counterparts: &Counterparts<'_>,
    ) {
        let originals = counterparts.all_c(file, function);
        let Some(original) = originals.first() else { return };
        let part = if original.is_part { "a part of " } else { "" };
        let mut hover =
            vec![format!("Ports {part}`{}`, in {}.", original.name, plain(original.file))];
        if let Some(level) = original.level.and_then(|level| self.snapshot.level(level)) {
            // A lens stands on every function, so it spells out only a verdict that is bad.
            let verdict = self.snapshot.state.level(level.id).ok().and_then(|it| it.verdict());
            let title = match verdict.filter(|verdict| verdict.pass().is_none()) {
                Some(_) => level_line(level),
                None => format!("{} {} · {}", level.id, level.name, level.state),
            };
            let lens = offers::inspect(level, Language::Rust).titled(title);
            self.lenses(function.lines.start, [lens]);
            hover.push(plain(&level_line(level)));
        }
        let pair = |original| Paired::with_c(function.lines.clone(), original, counterparts);
        self.counterparts(&function.name_range, originals.into_iter().filter_map(pair).collect());
        self.annotations.hovers.push((function.name_range.clone(), hover.join("\n\n")));
    }

    fn unsafe_counts(&mut self, file: &str) {
        let text = self.text.as_str();
        if !["unsafe", "*mut", "*const"].iter().any(|sign| text.contains(sign)) {
            return;
        }
        let measured = metrics(&Files::from([(file.to_owned(), text.into())])).functions;
        for counted in measured.iter().filter(|it| it.counts != Counts::default()) {
            let line = counted.line as usize - 1;
            let counts = counted.counts.named().into_iter().filter(|(_, number)| *number > 0);
            let counts: Vec<_> = counts.map(|(name, number)| format!("{name} {number}")).collect();
            self.lenses(line, [Command::ShowSearch.titled(counts.join(" · "))]);
            let function = self.source.functions().iter().find(|it| it.lines.start == line);
            if let Some(function) = function
                && matches!(self.place, Place::Rust(_))
            {
                let refine = Command::Refine { function: Some(format!("{file}:{}", counted.name)) };
                let actions = [
                    refine.titled("Make this safer"),
                    Command::ShowSearch.titled("Show the search tree"),
                ];
                self.offer(function.lines.clone(), actions);
            }
        }
    }
}

/// A decision on one hunk, under the short title that it has as a lens.
fn as_lens(decision: &Command, removes_file: bool) -> Action {
    let title = match decision {
        Command::Accept(_) if removes_file => "Accept removing this file",
        Command::Accept(_) => "Accept",
        Command::Comment(_) => "Reject…",
        _ => "Drop",
    };
    decision.clone().titled(title)
}

/// The size of a hunk, such as `+3 −1 lines`.
fn summary(hunk: &Hunk) -> String {
    let sides =
        [('+', hunk.new.len()), ('−', hunk.old.len())].into_iter().filter(|(_, lines)| *lines > 0);
    let sides: Vec<String> = sides.map(|(sign, lines)| format!("{sign}{lines}")).collect();
    match (sides.join(" "), hunk.new.len() + hunk.old.len()) {
        (_, 0) => "an empty file".to_owned(),
        (sides, 1) => format!("{sides} line"),
        (sides, _) => format!("{sides} lines"),
    }
}

fn patch(hunk: &Hunk) -> String {
    let side = |sign: char, text: &str| {
        text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>()
    };
    let patch = side('-', &hunk.removed) + &side('+', &hunk.added);
    ferry_engine::view::pages::fenced("diff", &clip(&patch, MAX_DETAIL))
}
