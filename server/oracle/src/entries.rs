//! How two runs differ in what they left in folders, beyond the bytes of the project's files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use ferry_model::case::{Bytes, Outcome};
use ferry_model::config::{Aspect, Relaxation};
use ferry_model::effects::{Entry, EntryKind, TEMPORARY, Timestamp};

use crate::cases::globs;

/// What each of two runs left at one path.
pub(crate) struct Pair<'a> {
    pub(crate) path: &'a Bytes,
    pub(crate) expected: Option<&'a Entry>,
    pub(crate) actual: Option<&'a Entry>,
}

/// The paths that either run changed, but for those that do not count.
pub(crate) fn pairs<'a>(
    relax: &Relaxation,
    expected: &'a Outcome,
    actual: &'a Outcome,
) -> Vec<Pair<'a>> {
    let wanted = &expected.effects.entries;
    let got = &actual.effects.entries;
    if wanted == got {
        return Vec::new();
    }
    let ignored = globs(&relax.ignore_files).unwrap_or_default();
    let mut passed_over: Vec<&Path> = expected.effects.unsteady.iter().map(as_path).collect();
    if relax.ignore.contains(&Aspect::TemporaryFiles) {
        passed_over.push(Path::new(TEMPORARY));
    }
    let mut pairs = Vec::new();
    for path in wanted.keys().chain(got.keys()).collect::<BTreeSet<_>>() {
        let name = as_path(path);
        if ignored.is_match(name) || passed_over.iter().any(|top| name.starts_with(top)) {
            continue;
        }
        // A run that left the path alone still has what the other run found there.
        let before = wanted.get(path).or(got.get(path)).and_then(|change| change.before.as_ref());
        pairs.push(Pair {
            path,
            expected: wanted.get(path).map_or(before, |change| change.after.as_ref()),
            actual: got.get(path).map_or(before, |change| change.after.as_ref()),
        });
    }
    pairs
}

impl Pair<'_> {
    /// How the two differ in anything but their contents, as the rest of a sentence about the path.
    pub(crate) fn difference(&self, relax: &Relaxation) -> Option<String> {
        let counts = |aspect| !relax.ignore.contains(&aspect);
        let (wanted, got) = match (self.expected, self.actual) {
            (Some(wanted), Some(got)) if wanted.kind == got.kind => (wanted, got),
            (None, None) => return None,
            (wanted, got) => {
                let has_bytes = |entry: Option<&Entry>| {
                    entry.is_some_and(|it| matches!(it.kind, EntryKind::File | EntryKind::Link))
                };
                let matters = counts(Aspect::Kinds) || has_bytes(wanted) != has_bytes(got);
                return matters.then(|| format!("is {}, expected {}", kind(got), kind(wanted)));
            }
        };
        if counts(Aspect::Modes) && wanted.mode != got.mode {
            Some(format!("has mode {:04o}, expected {:04o}", got.mode, wanted.mode))
        } else if counts(Aspect::Kinds) && wanted.names != got.names {
            Some(format!("has a link count of {}, expected {}", got.names, wanted.names))
        } else if counts(Aspect::Times) && wanted.modified != got.modified {
            Some(format!("is dated {}, expected {}", time(got.modified), time(wanted.modified)))
        } else if counts(Aspect::Times) && wanted.accessed != got.accessed {
            let (got, wanted) = (time(got.accessed), time(wanted.accessed));
            Some(format!("has the access time {got}, expected {wanted}"))
        } else {
            None
        }
    }

    /// The expected and the actual contents, if the entries have any.
    pub(crate) fn contents(&self) -> Option<(&[u8], &[u8])> {
        Some((&self.expected?.contents.as_ref()?.0, &self.actual?.contents.as_ref()?.0))
    }
}

pub(crate) fn as_path(path: &Bytes) -> &Path {
    Path::new(OsStr::from_bytes(&path.0))
}

fn kind(entry: Option<&Entry>) -> String {
    entry.map_or_else(|| "absent".to_owned(), |entry| format!("a {}", entry.kind))
}

fn time(time: Option<Timestamp>) -> String {
    time.map_or_else(|| "now".to_owned(), |time| time.to_string())
}
