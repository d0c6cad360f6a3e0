//! The inputs that an adversary writes: a folder for each, with `args`, `stdin` and other files.

use std::collections::BTreeMap;

use ferry_fuzz::MAX_BYTES;
use ferry_model::Files;
use ferry_model::case::{Bytes, Case};
use ferry_model::config::{Program, decode};
use ferry_oracle::cases;

use crate::gates::generated::TIMEOUT;

/// Where in its folder the adversary writes them.
const INPUTS: &str = "inputs/";

/// How many inputs of one task are run.
pub(super) const MAX_INPUTS: usize = 200;

pub(super) struct Input<'a> {
    pub name: &'a str,
    pub args: Vec<String>,
    pub stdin: Bytes,
    pub files: BTreeMap<String, Bytes>,
}

impl<'a> Input<'a> {
    /// Those among `written`. One whose `args` are missing or half-quoted is left out.
    pub(super) fn all(program: &Program, written: &'a Files) -> impl Iterator<Item = Self> {
        let input = |(name, mut files): (_, BTreeMap<String, Bytes>)| {
            let args = arguments(&files.remove("args")?)?;
            let stdin = files.remove("stdin").unwrap_or_default();
            // Only plain names, and not the program's own, so that no file displaces part of the project.
            let top = program.binary.as_str().split('/').next();
            files.retain(|name, _| !name.contains('/') && Some(name.as_str()) != top);
            Some(Self { name, args, stdin, files })
        };
        folders(written).into_iter().filter_map(input).take(MAX_INPUTS)
    }

    /// As a generated case.
    pub(super) fn case(self, program: &Program) -> Case {
        let Self { args, stdin, files, .. } = self;
        let file = args.iter().find(|arg| files.contains_key(*arg)).cloned().unwrap_or_default();
        Case { file, stdin, files, timeout: TIMEOUT, ..cases::ad_hoc(program, "", &args) }
    }
}

/// The names of the inputs among `written` whose `args` are missing or half-quoted.
pub(super) fn unusable(written: &Files) -> Vec<&str> {
    let mut folders = folders(written);
    folders.retain(|_, files| files.get("args").and_then(arguments).is_none());
    folders.into_keys().collect()
}

/// Each input's files, by its name.
fn folders(written: &Files) -> BTreeMap<&str, BTreeMap<String, Bytes>> {
    let mut folders = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (path, bytes) in written.iter().filter(|(_, bytes)| bytes.len() <= MAX_BYTES) {
        if let Some((name, file)) = path.strip_prefix(INPUTS).and_then(|it| it.split_once('/')) {
            folders.entry(name).or_default().insert(file.to_owned(), Bytes(bytes.clone()));
        }
    }
    folders
}

fn arguments(file: &Bytes) -> Option<Vec<String>> {
    shlex::split(&decode(&file.0).replace(['\r', '\0'], ""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_input_with_missing_or_half_quoted_arguments_is_named() {
        let written = [("good/args", "-x 'a b'"), ("half/args", "'a"), ("none/stdin", "a")];
        let written = written.map(|(path, text)| (format!("{INPUTS}{path}"), text.into())).into();
        assert_eq!(unusable(&written), ["half", "none"]);
    }
}
