//! Three-way merges of trees.

use std::collections::BTreeSet;

use ferry_model::review::Anchor;
use ferry_model::text::line_at;
use ferry_model::{Context, Files, Result};
use git2::{MergeFileInput, MergeFileOptions};

const MARKER: &[u8] = b"<<<<<<< ";

/// The result of a merge.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Merged {
    /// The merged tree, with git's conflict markers where the sides disagree.
    pub files: Files,
    /// Where they disagree.
    pub conflicts: Vec<Anchor>,
}

/// Brings together what `ours` and `theirs` each changed in `base`. In conflict markers, ours is
/// called `below` and theirs `this level`.
pub fn merge(base: &Files, ours: &Files, theirs: &Files) -> Result<Merged> {
    let mut merged = Merged { files: Files::new(), conflicts: Vec::new() };
    for path in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
        let mut conflict = |line| {
            merged.conflicts.push(Anchor { file: path.clone(), line, quote: String::new() });
        };
        let bytes = match [base, ours, theirs].map(|side| side.get(path)) {
            [base, ours, theirs] if theirs == base || theirs == ours => ours.cloned(),
            [base, ours, theirs] if ours == base => theirs.cloned(),
            // Cargo completes a lock file by itself, and cannot read one with markers.
            [_, ours, theirs] if path == "Cargo.lock" => theirs.or(ours).cloned(),
            [base, Some(ours), Some(theirs)] if !ours.contains(&0) && !theirs.contains(&0) => {
                let (text, clean) = merge_lines(base.map_or(&[], |base| base), ours, theirs)?;
                let markers =
                    text.windows(MARKER.len()).enumerate().filter(|(_, at)| *at == MARKER);
                markers.filter(|_| !clean).for_each(|(offset, _)| conflict(line_at(&text, offset)));
                Some(text)
            }
            [_, ours, theirs] => {
                conflict(1);
                ours.or(theirs).cloned()
            }
        };
        merged.files.extend(bytes.map(|bytes| (path.clone(), bytes)));
    }
    Ok(merged)
}

fn merge_lines(base: &[u8], ours: &[u8], theirs: &[u8]) -> Result<(Vec<u8>, bool)> {
    // `merge_file` does not set libgit2 up, as most of git2 does.
    drop(git2::Buf::new());
    let mut inputs = [MergeFileInput::new(), MergeFileInput::new(), MergeFileInput::new()];
    for (input, text) in inputs.iter_mut().zip([base, ours, theirs]) {
        input.content(text);
    }
    let mut options = MergeFileOptions::new();
    options.our_label("below").their_label("this level").patience(true);
    let [base, ours, theirs] = &inputs;
    let result = git2::merge_file(base, ours, theirs, Some(&mut options)).cannot("merge a file")?;
    Ok((result.content().to_vec(), result.is_automergeable()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[track_caller]
    fn check(sides: [Option<&str>; 3], expected: Option<&str>, conflict_lines: &[u32]) {
        let tree =
            |text: Option<&str>| text.map(|t| ("a.rs".to_owned(), t.into())).into_iter().collect();
        let [base, ours, theirs]: [Files; 3] = sides.map(tree);
        let merged = merge(&base, &ours, &theirs).unwrap();
        assert_eq!(merged.files, tree(expected));
        assert_eq!(merged.conflicts.iter().map(|at| at.line).collect::<Vec<_>>(), conflict_lines);
    }

    #[test]
    fn changes_in_different_places_are_both_kept() {
        check([Some("a\nb\nc\n"), Some("A\nb\nc\n"), Some("a\nb\nC\n")], Some("A\nb\nC\n"), &[]);
        check([Some("a\n"), Some("a\n"), None], None, &[]);
        check([None, Some("mine\n"), None], Some("mine\n"), &[]);
    }

    #[test]
    fn neither_side_of_a_conflict_is_lost() {
        let both = "x\n<<<<<<< below\nours\n=======\ntheirs\n>>>>>>> this level\n";
        check([Some("x\na\n"), Some("x\nours\n"), Some("x\ntheirs\n")], Some(both), &[2]);
        check([Some("a\n"), Some("edited\n"), None], Some("edited\n"), &[1]);
    }
}
