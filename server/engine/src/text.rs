//! Text by lines, and how its lines move when it is edited.

use std::ops::Range;
use std::time::{Duration, Instant};

use ferry_model::diff;
use similar::{DiffOp, DiffTag};

/// How long to look for the smallest diff before a coarser one will do.
const PATIENCE: Duration = Duration::from_millis(200);

/// A file's text. Its lines count from 0, and end at `\n`, `\r\n` or `\r`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    string: String,
    starts: Vec<usize>,
}

impl Text {
    /// Finds the lines of `string`.
    pub fn new(string: String) -> Self {
        let bytes = string.as_bytes();
        let ends_line = |&at: &usize| {
            bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'))
        };
        let starts = (0..bytes.len()).filter(ends_line).map(|at| at + 1);
        Self { starts: std::iter::once(0).chain(starts).collect(), string }
    }

    /// The text of a file in any encoding that editors save.
    pub fn decode(bytes: &[u8]) -> Self {
        Self::new(ferry_model::config::decode(bytes))
    }

    /// All of it.
    pub fn as_str(&self) -> &str {
        &self.string
    }

    /// How many lines it has. The one after a final line break counts.
    pub fn height(&self) -> usize {
        self.starts.len()
    }

    /// A line without its line break; empty past the end.
    pub fn line(&self, line: usize) -> &str {
        self.string[self.start_of(line)..self.start_of(line + 1)].trim_end_matches(['\r', '\n'])
    }

    /// Every line, without its line break.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        (0..self.height()).map(|line| self.line(line))
    }

    /// The offset at which a line starts, or the end of the text.
    pub fn start_of(&self, line: usize) -> usize {
        self.starts.get(line).copied().unwrap_or(self.string.len())
    }

    /// The line that holds the byte at `offset`.
    pub fn line_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|start| *start <= offset) - 1
    }

    /// The lines that `bytes` touches.
    pub fn lines_of(&self, bytes: &Range<usize>) -> Range<usize> {
        self.line_at(bytes.start)..self.line_at(bytes.end.saturating_sub(1).max(bytes.start)) + 1
    }

    /// Whether the two differ only as an editor's copy may differ from its file: in the kind of
    /// line break, or by a final one.
    pub fn reads_like(&self, other: &Self) -> bool {
        let filled =
            |text: &Self| text.height() - usize::from(text.line(text.height() - 1).is_empty());
        self.lines().take(filled(self)).eq(other.lines().take(filled(other)))
    }
}

/// Where the lines of one text are in another.
#[derive(Debug, Clone)]
pub struct LineMap(Vec<DiffOp>);

impl LineMap {
    /// Follows the lines of `old` into `new`.
    pub fn between(old: &Text, new: &Text) -> Self {
        let [old, new] = [old, new].map(|text| text.lines().map(str::as_bytes).collect::<Vec<_>>());
        let mut steps = diff::shortest(&old, &new, Instant::now() + PATIENCE);
        steps.retain(|step| step.tag() != DiffTag::Insert);
        Self(steps)
    }

    /// Where `lines` are now. The range is empty if they are gone.
    pub fn lines(&self, lines: Range<usize>) -> Range<usize> {
        let start = self.line(lines.start).start;
        start..if lines.is_empty() { start } else { self.line(lines.end - 1).end.max(start) }
    }

    fn line(&self, line: usize) -> Range<usize> {
        let index = self.0.partition_point(|step| step.old_range().end <= line);
        let Some(step) = self.0.get(index).or(self.0.last()) else { return 0..0 };
        let new = step.new_range();
        if new.is_empty() {
            return new;
        }
        let line = (new.start + line - step.old_range().start).min(new.end - 1);
        line..line + 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(string: &str) -> Text {
        Text::new(string.to_owned())
    }

    #[test]
    fn every_kind_of_line_break_ends_a_line() {
        assert_eq!(text("a\r\nb\rc\n").lines().collect::<Vec<_>>(), ["a", "b", "c", ""]);
        assert!(text("a\r\nb").reads_like(&text("a\nb\n")));
        assert!(!text("a\n").reads_like(&text("a\n\n")));
    }

    #[test]
    fn lines_follow_insertions_changes_and_deletions() {
        let map = LineMap::between(&text("a\nb\nc\nd\ne\n"), &text("new\na\nB\nc\ne\n"));
        let moved = [0..1, 1..2, 3..4, 0..5, 4..4].map(|lines| map.lines(lines));
        assert_eq!(moved, [1..2, 2..3, 4..4, 1..5, 4..4]);
    }
}
