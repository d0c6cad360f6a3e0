//! The files that make goes by without opening them.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use super::kinds;
use crate::files;

/// The prerequisites of those targets of `makefile` that the project already has among its `files`.
/// While such a target is up to date, nothing opens them.
pub(super) fn idle_prerequisites(
    root: &Path,
    makefile: &Path,
    files: &[&Path],
) -> BTreeSet<PathBuf> {
    let text = fs::read(root.join(makefile)).unwrap_or_default();
    let text = String::from_utf8_lossy(&text).replace("\\\n", " ");
    let mut variables = HashMap::<_, Vec<_>>::new();
    let mut rules = Vec::new();
    for line in text.lines().filter(|line| !line.starts_with(['\t', '#'])) {
        if let Some((name, value)) = line.split_once('=') {
            let name = name.trim_end_matches([':', '+', '?']).trim();
            variables.entry(name).or_default().push(value);
        } else if let Some(rule) = line.split_once(':') {
            rules.push(rule);
        }
    }

    let locate = |word: &str| files::normalize(&kinds::folder(makefile).join(word));
    let mut found = BTreeSet::new();
    for (targets, prerequisites) in rules {
        let prerequisites = expand(prerequisites, &variables);
        for target in expand(targets, &variables).into_iter().filter_map(locate) {
            let target = target.to_string_lossy();
            for stem in files.iter().filter_map(|file| stem(&target, file.to_str()?)) {
                found.extend(
                    prerequisites.iter().filter_map(|word| locate(&word.replace('%', stem))),
                );
            }
        }
    }
    found
}

/// The words of `text`, with each variable replaced by the words of all its values.
fn expand<'a>(text: &'a str, variables: &HashMap<&str, Vec<&'a str>>) -> BTreeSet<&'a str> {
    let mut words = BTreeSet::new();
    let mut pending: Vec<_> = text.split_whitespace().collect();
    while let Some(word) = pending.pop() {
        let variable = word.strip_prefix('$').map(|name| name.trim_matches(['(', ')', '{', '}']));
        if words.insert(word)
            && let Some(values) = variable.and_then(|name| variables.get(name))
        {
            pending.extend(values.iter().flat_map(|value| value.split_whitespace()));
        }
    }
    words
}

/// If `file` is the target, what the target's `%` stands for.
fn stem<'a>(target: &str, file: &'a str) -> Option<&'a str> {
    match target.split_once('%') {
        Some((start, end)) => file.strip_prefix(start)?.strip_suffix(end),
        None => (target == file).then_some(""),
    }
}
