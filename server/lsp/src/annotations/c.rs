//! The annotations of a C file: the user's own, or a level's.

use std::fs;
use std::ops::Range;

use ferry_engine::Language;
use ferry_engine::status::LevelStatus;
use ferry_engine::view::pages::{level_line, plain};
use ferry_engine::view::{CFunction, Counterpart, LineMap, Place, Text};
use ferry_model::text::{count, list};
use ferry_model::{LevelId, LevelState};

use super::{Annotator, Code, Mark, Paired, offers};
use crate::command::Command;

/// How many levels down or up a function can be moved by one code action.
const REACH: usize = 3;

impl Annotator<'_> {
    pub(super) fn c(&mut self, file: &str) {
        if !self.is_open {
            return;
        }
        let snapshot = self.snapshot;
        let Some(recorded) = snapshot.program.source(file) else { return };
        let map = self.map(&recorded).clone();
        let functions = snapshot.program.functions(file, self.text, &map);
        let counterparts = snapshot.counterparts_from(self.place);
        for function in &functions {
            if let Some(level) = snapshot.level(function.level) {
                self.c_function(function, level, counterparts.rust(file, function.name));
                self.moves(file, function);
            }
        }
        self.declarations(file, &map, &counterparts);
        if matches!(self.place, Place::Other(_)) {
            self.stretches(file, &map, &functions);
            self.uncovered(file, &map);
        }
    }

    /// Annotates the functions that the `lines` of a reduction diff show of one file, as that file's
    /// own are.
    pub(super) fn c_in_diff(&mut self, level: LevelId, file: &str, lines: Range<usize>) {
        let snapshot = self.snapshot;
        let reduced = fs::read(self.migration.path(&Place::Reduced(level, file.to_owned())));
        let (Some(recorded), Ok(reduced)) = (snapshot.program.source(file), reduced) else {
            return;
        };
        let reduced = Text::decode(&reduced);
        let shown = new_lines_in_diff(self.text, lines);
        let map = LineMap::between(&recorded.text, &reduced);
        let counterparts = snapshot.counterparts_from(self.place);
        for function in snapshot.program.functions(file, &reduced, &map) {
            let own: Vec<_> =
                shown.iter().filter(|(_, new)| function.lines.contains(new)).collect();
            let is_changed = own.iter().any(|(line, _)| self.text.line(*line).starts_with('+'));
            if let (Some((first, _)), Some((last, _))) = (own.first(), own.last())
                && let Some(level) = snapshot.level(function.level).filter(|_| is_changed)
            {
                let (lines, name_range) = (*first..last + 1, self.bytes_of_line(*first));
                let rust = counterparts.rust(file, function.name);
                self.c_function(&CFunction { name_range, lines, ..function }, level, rust);
            }
        }
    }

    fn uncovered(&mut self, file: &str, map: &LineMap) {
        for lines in self.snapshot.program.uncovered(file) {
            let Some(lines) = self.code_in(map.lines(lines)) else { continue };
            let message = "No case runs this, so none checks its translation.".to_owned();
            let mark = Mark { code: Code::Uncovered, lines, message, fixes: Vec::new() };
            self.annotations.marks.push(mark);
        }
    }

    pub(super) fn c_function(
        &mut self,
        function: &CFunction<'_>,
        level: &LevelStatus,
        rust: Option<&Counterpart>,
    ) {
        let line = function.lines.start;
        let cases = match function.runs.map_or(0, |runs| runs.count) {
            0 => "no case".to_owned(),
            some => count(some, "case"),
        };
        let title = format!("{} {} · {} · {cases}", level.id, level.name, level.state);
        self.lenses(line, [offers::inspect(level, Language::C).titled(title)]);
        self.offer_level(function.lines.clone(), level);

        let mut hover = vec![plain(&level_line(level))];
        hover.push(match function.runs.filter(|runs| runs.count > 0) {
            Some(runs) if runs.count > runs.first.len() => {
                format!("Run by {cases}, such as {}.", plain(&runs.first.join(", ")))
            }
            Some(runs) => format!("Run by {}.", plain(&list(&runs.first, runs.count))),
            None => "No case runs it.".to_owned(),
        });
        if let Some(rust @ Counterpart { name, spot, .. }) = rust {
            hover.push(format!(
                "In Rust: `{name}`, in {}.",
                plain(spot.place.in_crate().unwrap_or_default())
            ));
            let paired = Paired::with_rust(function.lines.clone(), rust);
            self.counterparts(&function.name_range, vec![paired]);
        }
        self.annotations.hovers.push((function.name_range.clone(), hover.join("\n\n")));
    }

    /// Marks the code of the level in hand and of later levels. Code that comes at another level
    /// than the function around it gets a hint that names its level.
    fn stretches(&mut self, file: &str, map: &LineMap, functions: &[CFunction<'_>]) {
        let snapshot = self.snapshot;
        let in_hand = snapshot.in_hand();
        let height = |id: LevelId| snapshot.status.levels.iter().position(|level| level.id == id);
        for (lines, id) in snapshot.program.stretches(file) {
            let Some(lines) = self.code_in(map.lines(lines)) else { continue };
            let Some(level) = snapshot.level(id) else { continue };
            let around = functions.iter().find(|function| function.lines.contains(&lines.start));
            if around.is_some_and(|function| function.level != id) {
                self.annotations.hints.push((lines.start, id.to_string()));
            }
            self.offer_level(lines.clone(), level);
            let (code, message) = match in_hand {
                Some(in_hand) if in_hand == id => {
                    (Code::LevelInHand { level: id }, "is being translated")
                }
                Some(in_hand) if height(in_hand) < height(id) => {
                    (Code::LaterLevel { level: id }, "comes later")
                }
                _ => continue,
            };
            let message = format!("{id} {} {message}.", level.name);
            self.annotations.marks.push(Mark { code, lines, message, fixes: Vec::new() });
        }
    }

    fn offer_level(&mut self, lines: Range<usize>, level: &LevelStatus) {
        let status = &self.snapshot.status;
        let id = level.id;
        if level.state >= LevelState::Reduced {
            let below = self.snapshot.state.below(id).map(|below| below.id);
            let path = self.path();
            let view = |level| {
                Command::ShowAtLevel { path: path.clone(), level }
                    .titled(format!("View this file at {level}"))
            };
            self.offer(lines.clone(), [offers::show_diff(Language::C, id)]);
            self.offer(lines.clone(), [id].into_iter().chain(below).map(view));
        }
        self.offer(lines, offers::run_up_to(status, level));
    }

    /// A function can always come earlier, but later only if no case needs it where it is.
    fn moves(&mut self, file: &str, function: &CFunction<'_>) {
        let levels = &self.snapshot.status.levels;
        let Some(own) = levels.iter().position(|level| level.id == function.level) else { return };
        let mut targets: Vec<&LevelStatus> = levels[..own].iter().rev().take(REACH).collect();
        if function.runs.is_none_or(|runs| runs.count == 0) {
            targets.extend(levels[own + 1..].iter().take(REACH));
        }
        let name = function.name;
        let action = |to: &LevelStatus| {
            let file = Some(file.to_owned());
            let command = Command::MoveToLevel { level: to.id, function: name.to_owned(), file };
            command.titled(format!("Move {name} to {} {}", to.id, to.name))
        };
        self.offer(function.lines.clone(), targets.into_iter().map(action));
    }

    /// `lines` without the blank ones at either end, if any are left.
    fn code_in(&self, lines: Range<usize>) -> Option<Range<usize>> {
        let mut filled = lines.filter(|line| !self.text.line(*line).trim().is_empty());
        let first = filled.next()?;
        Some(first..filled.next_back().unwrap_or(first) + 1)
    }
}

/// Those of the `lines` of a unified diff that the new file has, each with its line there.
fn new_lines_in_diff(diff: &Text, lines: Range<usize>) -> Vec<(usize, usize)> {
    let mut shown = Vec::new();
    let mut next = None;
    for line in lines.start..lines.end.min(diff.height()) {
        let text = diff.line(line);
        if text.starts_with("@@") {
            let start = text.split('+').nth(1).and_then(|it| it.split([',', ' ']).next());
            next = start.and_then(|it| it.parse::<usize>().ok()?.checked_sub(1));
        } else if let Some(new) = next.filter(|_| text.starts_with([' ', '+'])) {
            shown.push((line, new));
            next = Some(new + 1);
        }
    }
    shown
}
