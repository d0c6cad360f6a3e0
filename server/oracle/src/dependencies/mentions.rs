//! Finding the names of files in sources, scripts and commands.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use aho_corasick::AhoCorasick;
use bstr::ByteSlice;

use super::kinds;

/// Those of `names` that occur as a file's name in any of `files`, which are paths from `root`.
pub(super) fn in_files<'a, 'b>(
    root: &Path,
    files: impl IntoIterator<Item = &'b Path>,
    names: &[&'a str],
) -> BTreeSet<&'a str> {
    let Ok(searcher) = AhoCorasick::new(names) else { return names.iter().copied().collect() };
    let mut found = BTreeSet::new();
    for file in files {
        let text = fs::read(root.join(file)).unwrap_or_default();
        for place in searcher.find_overlapping_iter(&text) {
            let before = &text[..place.start()];
            let after = &text[place.end()..];
            if !place.is_empty() && is_a_name(file, before, after) {
                found.insert(names[place.pattern()]);
            }
        }
    }
    found
}

/// The words of a shell command that could be the last part of a path.
pub(super) fn in_command(command: &str) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for word in shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]) {
        names.extend(word.split(['/', '<', '>', '=', ';']).map(str::to_owned));
        names
            .extend(word.split(|c: char| c.is_ascii() && !is_in_names(c as u8)).map(str::to_owned));
    }
    names.remove("");
    names
}

/// Whether what stands between these two texts is a whole name, and not a word of a comment.
fn is_a_name(file: &Path, before: &[u8], after: &[u8]) -> bool {
    if kinds::is_c(file) {
        return matches!(before.last(), Some(b'"' | b'/' | b'<'))
            && matches!(after.first(), Some(b'"' | b'/' | b'>'));
    }
    if before.last().is_some_and(|&byte| is_in_names(byte))
        || after.first().is_some_and(|&byte| is_in_names(byte))
    {
        return false;
    }
    let line = before.rsplit_str("\n").next().unwrap_or_default().trim_start();
    !line.starts_with(b"# ")
}

fn is_in_names(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(&byte)
}
