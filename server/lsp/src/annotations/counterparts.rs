//! The same function in the other language: a lens that leads to it, and its text in the hover.

use std::ops::Range;

use ferry_engine::Language;
use ferry_engine::view::pages::{fenced, plain};
use ferry_engine::view::{Counterpart, Counterparts, Original, Spot};

use super::Annotator;
use crate::command::Command;

/// The most lines of a function that a hover shows.
const MAX_EXCERPT: usize = 60;

/// A function of the file that is annotated, and its counterpart.
#[derive(Debug, Clone)]
pub(crate) struct Paired {
    /// The lines of the function here.
    pub lines: Range<usize>,
    /// The counterpart's language, name and first line, and how many lines it has.
    pub language: Language,
    pub name: String,
    pub spot: Spot,
    pub height: usize,
    /// One of the two is only a part of the other.
    pub is_part: bool,
}

impl Paired {
    pub(super) fn with_rust(lines: Range<usize>, rust: &Counterpart) -> Self {
        let Counterpart { name, spot, height } = rust.clone();
        Self { lines, language: Language::Rust, name, spot, height, is_part: false }
    }

    pub(super) fn with_c<'a>(
        lines: Range<usize>,
        original: Original<'a>,
        counterparts: &Counterparts<'a>,
    ) -> Option<Self> {
        let Original { name, height, is_part, .. } = original;
        let spot = counterparts.locate(original)?;
        Some(Self { lines, language: Language::C, name: name.to_owned(), spot, height, is_part })
    }

    /// The counterpart's text, in Markdown.
    pub(crate) fn excerpt(&self) -> String {
        let Spot { place, origin, line } = &self.spot;
        let lines = (*line..line + self.height.min(MAX_EXCERPT)).map(|it| origin.text.line(it));
        let language = if self.language == Language::C { "c" } else { "rust" };
        let code = fenced(language, &lines.collect::<Vec<_>>().join("\n"));
        let file = place.in_crate().map_or_else(|| place.path(), str::to_owned);
        let rest = if self.height > MAX_EXCERPT { ", the start of it" } else { "" };
        format!("{}:{}{rest}\n\n{code}", plain(&file), line + 1)
    }
}

impl Annotator<'_> {
    /// Records a function's counterparts, the surest first. Each shows in the hover over `name`.
    pub(super) fn counterparts(&mut self, name: &Range<usize>, all: Vec<Paired>) {
        let Some(first) = all.first() else { return };
        let language = if first.language == Language::C { "C" } else { "Rust" };
        let command = Command::ShowCounterpart { path: self.path(), line: first.lines.start };
        let part = if first.is_part { "part of " } else { "" };
        let lens = command.clone().titled(format!("{language}: {part}{}", first.name));
        self.lenses(first.lines.start, [lens]);
        let title = format!("Go to {} in the {language}", first.name);
        self.offer(first.lines.clone(), [command.titled(title)]);
        for paired in all {
            self.annotations.excerpts.push((name.clone(), self.annotations.counterparts.len()));
            self.annotations.counterparts.push(paired);
        }
    }

    /// Shows the C of the first function on `lines` in the hover over the first of them.
    pub(super) fn excerpt_on(&mut self, lines: &Range<usize>) {
        let end = lines.end.max(lines.start + 1);
        let touches = |it: &Paired| it.lines.start < end && lines.start < it.lines.end;
        if let Some(index) = self.annotations.counterparts.iter().position(touches) {
            self.annotations.excerpts.push((self.bytes_of_line(lines.start), index));
        }
    }
}
