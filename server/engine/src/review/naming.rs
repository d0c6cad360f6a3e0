//! What the names in a selection stand for: hunks, and lines to comment on.

use ferry_model::hunk::Hunk;
use ferry_model::review::{Anchor, Manner};
use ferry_model::text::{clip, count, list};
use ferry_model::{Error, Files, Result};

use super::{Review, Reviewed};

/// How much of the code its comment quotes.
const MAX_QUOTE: usize = 2_000;

/// Something that a person has named.
pub(super) enum Target<'a> {
    Hunk(&'a Reviewed),
    /// A line of the proposed crate, counted from 1, with the hunk that holds it.
    Line {
        file: &'a str,
        line: u32,
        hunk: Option<&'a Reviewed>,
    },
}

impl<'a> Target<'a> {
    pub(super) fn hunk(&self) -> Option<&'a Reviewed> {
        match *self {
            Self::Hunk(hunk) => Some(hunk),
            Self::Line { hunk, .. } => hunk,
        }
    }

    /// Where a comment on it stands among `files`.
    pub(super) fn anchor(&self, files: &Files) -> Result<Anchor> {
        let (file, line) = match *self {
            Self::Hunk(reviewed) => return Ok(anchor(&reviewed.hunk)),
            Self::Line { line, hunk: Some(reviewed), .. } if line == first_line(&reviewed.hunk) => {
                return Ok(anchor(&reviewed.hunk));
            }
            Self::Line { file, line, .. } => (file, line),
        };
        let Some(bytes) = files.get(file) else {
            let error = Error::refused(format!("the proposed crate has no file `{file}`"));
            return Err(error.hint(format!("it has {}", list(files.keys(), 8))));
        };
        let text = String::from_utf8_lossy(bytes);
        let quote = (line as usize).checked_sub(1).and_then(|index| text.lines().nth(index));
        let Some(quote) = quote else {
            let length = count(text.lines().count(), "line");
            let error = Error::refused(format!("the proposed {file} has no line {line}"));
            return Err(error.hint(format!("it has {length}, counted from 1")));
        };
        Ok(Anchor { file: file.to_owned(), line, quote: clip(quote, MAX_QUOTE) })
    }
}

impl Review {
    /// The hunks that `names` stand for, in their order in the proposal.
    pub(crate) fn select(&self, names: &[String], to_keep: bool) -> Result<Vec<&Reviewed>> {
        let mut ids = Vec::new();
        for target in self.targets(names, to_keep)? {
            if let Target::Line { file, line, hunk: None } = target {
                return Err(self.unknown(&format!("{file}:{line}")));
            }
            ids.extend(target.hunk().map(|it| it.hunk.id.clone()));
        }
        Ok(self.hunks.iter().filter(|it| ids.contains(&it.hunk.id)).collect())
    }

    /// What each of `names` stands for. A file stands for its pending hunks, so that a decision on
    /// it overrides no earlier one. A file that has none can still be turned down as a whole.
    pub(super) fn targets<'a>(
        &'a self,
        names: &'a [String],
        to_keep: bool,
    ) -> Result<Vec<Target<'a>>> {
        let mut targets = Vec::new();
        for name in names {
            let mut numbered = self.hunks.iter().zip(1usize..);
            let one =
                numbered.find(|(it, number)| it.hunk.id == *name || number.to_string() == *name);
            let mut in_file: Vec<_> =
                self.hunks.iter().filter(|it| it.hunk.path == *name).collect();
            if let Some((hunk, _)) = one {
                targets.push(Target::Hunk(hunk));
            } else if !in_file.is_empty() {
                if to_keep || in_file.iter().any(|it| it.kept.is_none()) {
                    in_file.retain(|it| it.kept.is_none());
                }
                targets.extend(in_file.into_iter().map(Target::Hunk));
            } else if let Some((file, line)) = name.rsplit_once(':')
                && let Ok(line) = line.parse()
            {
                let hunk = self.hunks.iter().find(|it| holds(&it.hunk, file, line));
                targets.push(Target::Line { file, line, hunk });
            } else {
                return Err(self.unknown(name));
            }
        }
        Ok(targets)
    }

    /// How `chosen`, which `names` stand for, come to be decided. An editor names a file's pending
    /// hunks by their ids, which counts as naming the file.
    pub(super) fn manner(&self, names: &[String], chosen: &[&Reviewed]) -> Manner {
        let pending_beside = |first: &Reviewed| {
            let in_file = self.hunks.iter().filter(|it| it.hunk.path == first.hunk.path);
            in_file.filter(|it| it.kept.is_none()).collect::<Vec<_>>()
        };
        match (names, chosen) {
            ([], _) => Manner::Rest,
            _ if names.iter().all(|name| self.has_file(name)) => Manner::File,
            ([_], _) => Manner::Hunk,
            (_, [first, ..]) if pending_beside(first) == chosen => Manner::File,
            _ => Manner::List,
        }
    }

    /// Whether the proposal changes the file at `path`.
    pub(super) fn has_file(&self, path: &str) -> bool {
        self.hunks.iter().any(|it| it.hunk.path == path)
    }

    fn unknown(&self, name: &str) -> Error {
        let describe = |it: &Reviewed| format!("{} ({})", it.hunk.id, place(&it.hunk));
        let known = list(self.hunks.iter().map(describe), 6);
        Error::refused(format!("the proposal has no hunk `{name}`")).hint(format!("it has {known}"))
    }
}

/// Where a hunk starts in the proposed crate, as `FILE:LINE`.
pub(super) fn place(hunk: &Hunk) -> String {
    format!("{}:{}", hunk.path, first_line(hunk))
}

fn first_line(hunk: &Hunk) -> u32 {
    hunk.new.start as u32 + 1
}

/// A hunk that only removes text holds the line that follows it.
pub(super) fn holds(hunk: &Hunk, file: &str, line: u32) -> bool {
    let first = first_line(hunk);
    hunk.path == file && (first..=first.max(hunk.new.end as u32)).contains(&line)
}

fn anchor(hunk: &Hunk) -> Anchor {
    let quote = clip(if hunk.added.is_empty() { &hunk.removed } else { &hunk.added }, MAX_QUOTE);
    Anchor { file: hunk.path.clone(), line: first_line(hunk), quote }
}

#[cfg(test)]
mod tests {
    use ferry_model::{Digest, hunk};

    use super::*;

    const NEW: &str = "A\nB\n1\n2\n3\nC\n4\n5\n6\nD\n";

    fn file(text: &str) -> Files {
        Files::from([("a.rs".to_owned(), text.into())])
    }

    /// Three hunks, on lines 1 and 2, 6, and 10.
    fn review(decisions: [Option<bool>; 3]) -> Review {
        let hunks = hunk::between(&file("1\n2\n3\n4\n5\n6\n"), &file(NEW)).into_iter();
        let reviewed = |(hunk, kept)| Reviewed { hunk, kept, sent_back: false };
        Review { proposal: Digest::of(""), hunks: hunks.zip(decisions).map(reviewed).collect() }
    }

    fn selected(review: &Review, name: &str, to_keep: bool) -> Vec<u32> {
        let hunks = review.select(&[name.to_owned()], to_keep).unwrap();
        hunks.iter().map(|it| first_line(&it.hunk)).collect()
    }

    fn comment_at(name: &str) -> Result<(u32, String)> {
        let review = review([None; 3]);
        let names = [name.to_owned()];
        let anchor = review.targets(&names, false)?[0].anchor(&file(NEW))?;
        Ok((anchor.line, anchor.quote))
    }

    #[test]
    fn a_file_stands_for_its_pending_hunks() {
        let partly = review([Some(false), Some(true), None]);
        assert_eq!(selected(&partly, "a.rs", true), [10]);
        assert_eq!(selected(&partly, "a.rs", false), [10]);
        assert_eq!(selected(&partly, "1", true), [1]);

        let wholly = review([Some(false), Some(true), Some(true)]);
        assert!(selected(&wholly, "a.rs", true).is_empty());
        assert_eq!(selected(&wholly, "a.rs", false), [1, 6, 10]);
    }

    #[test]
    fn only_a_hunk_that_is_named_alone_is_decided_by_itself() {
        let review = review([None; 3]);
        let manner = |names: &[&str]| {
            let names: Vec<String> = names.iter().map(ToString::to_string).collect();
            review.manner(&names, &review.select(&names, true).unwrap())
        };
        assert_eq!([manner(&["2"]), manner(&["a.rs:2"])], [Manner::Hunk; 2]);
        assert_eq!([manner(&["a.rs"]), manner(&["1", "2", "3"])], [Manner::File; 2]);
        assert_eq!([manner(&["1", "3"]), manner(&[])], [Manner::List, Manner::Rest]);
    }

    #[test]
    fn a_line_names_the_hunk_that_holds_it() {
        let review = review([None; 3]);
        assert_eq!(selected(&review, "a.rs:2", true), [1]);
        let error = review.select(&["a.rs:3".to_owned()], true).unwrap_err();
        assert_eq!(error.message, "the proposal has no hunk `a.rs:3`");
    }

    #[test]
    fn a_comment_stays_on_its_line_in_a_hunk_or_outside_one() {
        assert_eq!(comment_at("a.rs:1").unwrap(), (1, "A\nB\n".to_owned()));
        assert_eq!(comment_at("a.rs:2").unwrap(), (2, "B".to_owned()));
        assert_eq!(comment_at("a.rs:4").unwrap(), (4, "2".to_owned()));
        for (name, problem) in [
            ("a.rs:0", "the proposed a.rs has no line 0"),
            ("a.rs:11", "the proposed a.rs has no line 11"),
            ("b.rs:1", "the proposed crate has no file `b.rs`"),
        ] {
            assert_eq!(comment_at(name).unwrap_err().message, problem);
        }
    }
}
