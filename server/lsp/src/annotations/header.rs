//! The annotations of a library's public header.

use ferry_engine::Language;
use ferry_engine::view::pages::{level_line, plain};
use ferry_engine::view::{Counterparts, LineMap, Place};
use ferry_model::text::count;

use super::{Annotator, Paired, offers};

impl Annotator<'_> {
    /// Says of each function that the header `file` declares whether it is ported and covered, and
    /// leads to its Rust. `map` leads from the recorded header to this one.
    pub(super) fn declarations(&mut self, file: &str, map: &LineMap, rust: &Counterparts<'_>) {
        let snapshot = self.snapshot;
        let program = &snapshot.program;
        for (name, recorded_line) in program.declarations(file) {
            let line = map.lines(recorded_line..recorded_line + 1).start;
            let Some(column) = self.text.line(line).find(name) else { continue };
            let start = self.text.start_of(line) + column;
            let name_range = start..start + name.len();
            let mut definitions = program.all_functions().filter(|(_, it)| it.name == name);
            let Some((source, _)) = definitions.next() else { continue };
            let level = program.level_of(source, name).and_then(|id| snapshot.level(id));
            let Some(level) = level else { continue };

            let export = rust.export(name);
            let ported = match export {
                Some((it, true)) if matches!(it.spot.place, Place::Rust(_)) => "ported",
                Some((_, true)) => "ported, not accepted",
                _ => "not ported",
            };
            let runs = program.index.files.get(source).and_then(|index| index.runs.get(name));
            let cases = match runs.map_or(0, |runs| runs.count) {
                0 => "no case".to_owned(),
                some => count(some, "case"),
            };
            let title = format!("{ported} · {} {} · {cases}", level.id, level.name);
            self.lenses(line, [offers::inspect(level, Language::C).titled(title)]);
            let hover = format!(
                "{}\n\nThis export is {ported}, and run by {cases}.",
                plain(&level_line(level))
            );
            self.annotations.hovers.push((name_range.clone(), hover));
            if let Some((counterpart, _)) = export {
                self.counterparts(
                    &name_range,
                    vec![Paired::with_rust(line..line + 1, counterpart)],
                );
            }
        }
    }
}
