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
        let mut folders = BTreeMap::<&str, BTreeMap<String, Bytes>>::new();
        for (path, bytes) in written.iter().filter(|(_, bytes)| bytes.len() <= MAX_BYTES) {
            if let Some((name, file)) = path.strip_prefix(INPUTS).and_then(|it| it.split_once('/'))
            {
                folders.entry(name).or_default().insert(file.to_owned(), Bytes(bytes.clone()));
            }
        }
        let input = |(name, mut files): (_, BTreeMap<String, Bytes>)| {
            let args = shlex::split(&decode(&files.remove("args")?.0).replace(['\r', '\0'], ""))?;
            let stdin = files.remove("stdin").unwrap_or_default();
            // Only plain names, and not the program's own, so that no file displaces part of the project.
            let top = program.binary.as_str().split('/').next();
            files.retain(|name, _| !name.contains('/') && Some(name.as_str()) != top);
            Some(Self { name, args, stdin, files })
        };
        folders.into_iter().filter_map(input).take(MAX_INPUTS)
    }

    /// As a generated case.
    pub(super) fn case(self, program: &Program) -> Case {
        let Self { args, stdin, files, .. } = self;
        let file = args.iter().find(|arg| files.contains_key(*arg)).cloned().unwrap_or_default();
        Case { file, stdin, files, timeout: TIMEOUT, ..cases::ad_hoc(program, "", &args) }
    }
}
