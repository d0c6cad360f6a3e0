//! What the project itself expects of a case. The C stays the oracle; this only checks on it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::case::{Exit, Outcome};
use ferry_model::config::{Sidecars, decode};
use ferry_model::text::{clip, printable};
use ferry_model::{Error, Result};
use regex::bytes::Regex;

use crate::compare::difference;

#[derive(Debug, Default)]
pub(crate) struct Expectation {
    pub(super) stdout: Option<Text>,
    pub(super) stderr: Option<Text>,
    pub(super) output: Option<Vec<u8>>,
    pub(super) status: Option<i32>,
    /// The files that it was read from, which cases are not to see.
    pub(crate) files: Vec<PathBuf>,
}

#[derive(Debug)]
pub(super) enum Text {
    Exactly(Vec<u8>),
    Matching(Regex),
}

impl Expectation {
    pub(super) fn from_sidecars(
        root: &Path,
        sidecars: &Sidecars,
        locate: impl Fn(&Option<String>) -> Option<PathBuf>,
    ) -> Result<Self> {
        let mut files = Vec::new();
        let mut read = |template| {
            let Some(file) = locate(template) else { return Ok(None) };
            files.push(file.clone());
            super::read(root, &file).map(Some)
        };
        let stdout = read(&sidecars.stdout)?.map(Text::Exactly);
        let stderr = read(&sidecars.stderr)?.map(Text::Exactly);
        let output = read(&sidecars.output)?;
        let status = read(&sidecars.status)?.map(|text| decode(&text).trim().parse());
        let status = status.transpose().map_err(|_| {
            Error::usage("this is not an exit status")
                .at(files.last().map(|file| file.to_string_lossy()).unwrap_or_default(), 1)
                .hint("write one number in the file, or correct expect.status in ferry.toml")
        })?;
        Ok(Self { stdout, stderr, output, status, files })
    }

    /// The first thing in `outcome` that the project does not expect.
    pub(crate) fn disagreement(&self, outcome: &Outcome) -> Option<String> {
        if let Some(status) = self.status.filter(|&status| outcome.exit != Exit::Code(status)) {
            return Some(format!("{}, expected {}", outcome.exit, Exit::Code(status)));
        }
        let stream = |what, expected: &Option<Text>, actual: &[u8]| match expected.as_ref()? {
            Text::Exactly(text) => Some(difference(what, &as_typed(text), &as_typed(actual))?.0),
            Text::Matching(pattern) => (!pattern.is_match(actual)).then(|| {
                format!("{what} does not match /{}/", clip(&printable(pattern.as_str()), 60))
            }),
        };
        stream("stdout", &self.stdout, &outcome.stdout)
            .or_else(|| stream("stderr", &self.stderr, &outcome.stderr))
            .or_else(|| {
                // How the two streams interleave depends on buffering, so take stderr's lines out.
                let (output, stderr) = (as_typed(self.output.as_ref()?), as_typed(&outcome.stderr));
                let mut rest = output.as_slice();
                let mut stdout = Vec::new();
                for line in stderr.lines_with_terminator() {
                    let Some((before, after)) = rest.split_once_str(line) else {
                        return Some(difference("stderr", b"", line)?.0);
                    };
                    stdout.extend_from_slice(before);
                    rest = after;
                }
                stdout.extend_from_slice(rest);
                Some(difference("stdout", &stdout, &as_typed(&outcome.stdout))?.0)
            })
    }
}

/// Without what an editor or a checkout on Windows adds to a file.
fn as_typed(text: &[u8]) -> Vec<u8> {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).replace("\r\n", "\n")
}
