//! A case, what the C did with it, and whether other output is the same.

use std::collections::BTreeMap;
use std::path::Path;

use crate::pack::{self, path, text};

/// Stands for the text that a filter matched.
const MASK: &[u8] = b"<masked>";

#[derive(Default)]
pub struct Case<'a> {
    pub name: &'a str,
    pub cwd: &'a str,
    pub command: &'a str,
    pub stdin: &'a [u8],
    pub seconds: u64,
    pub env: Vec<(&'a str, &'a str)>,
    pub carried: Vec<(&'a Path, &'a [u8])>,
    pub status: i32,
    pub stdout: &'a [u8],
    /// `None` if it is not compared.
    pub stderr: Option<&'a [u8]>,
    /// What the C left in the files that it changed; `None` where it removed one.
    pub files: BTreeMap<&'a Path, Option<&'a [u8]>>,
    /// The program may change other files too.
    pub other_files: bool,
    masked: bool,
    unordered: bool,
}

impl<'a> Case<'a> {
    pub fn read_all(pack: &'a [u8]) -> Vec<Self> {
        let mut cases = Vec::new();
        for (key, values) in pack::records(pack) {
            if key == "case" {
                cases.push(Self::default());
            }
            let case = cases.last_mut().expect("the pack starts with a case");
            match (key, &values[..]) {
                ("case", &[name]) => case.name = text(name),
                ("run", &[cwd, command, stdin]) => {
                    (case.cwd, case.command, case.stdin) = (text(cwd), text(command), stdin);
                }
                ("timeout", &[seconds]) => case.seconds = text(seconds).parse().unwrap(),
                ("env", &[name, value]) => case.env.push((text(name), text(value))),
                ("carries", &[name, bytes]) => case.carried.push((path(name), bytes)),
                ("status", &[status]) => case.status = text(status).parse().unwrap(),
                ("stdout", &[bytes]) => case.stdout = bytes,
                ("stderr", &[bytes]) => case.stderr = Some(bytes),
                ("writes", &[name, bytes]) => case.files.extend([(path(name), Some(bytes))]),
                ("removes", &[name]) => case.files.extend([(path(name), None)]),
                ("other-files", []) => case.other_files = true,
                ("masked", []) => case.masked = true,
                ("unordered", []) => case.unordered = true,
                _ => panic!("the pack has a bad `{key}` record"),
            }
        }
        cases
    }

    /// The first line of `what` that is not as expected.
    pub fn difference(&self, what: &str, expected: &[u8], actual: &[u8]) -> Option<String> {
        let [expected, actual] = [expected, actual].map(|bytes| {
            let mut lines: Vec<_> = bytes.split_inclusive(|byte| *byte == b'\n').collect();
            if self.unordered {
                lines.sort_unstable();
            }
            lines
        });
        let same = |(a, b): &(&&[u8], &&[u8])| a == b || (self.masked && fits(a, b));
        let line = expected.iter().zip(&actual).take_while(same).count();
        let show = |lines: &[&[u8]]| match lines.get(line) {
            Some(line) => format!("\"{}\"", line[..line.len().min(200)].escape_ascii()),
            None => "nothing".to_owned(),
        };
        let (wanted, got) = (show(&expected), show(&actual));
        (line < expected.len().max(actual.len()))
            .then(|| format!("{what} line {}: expected {wanted}, got {got}", line + 1))
    }
}

/// Whether `line` is `pattern`, with any text for each mask.
fn fits(pattern: &[u8], line: &[u8]) -> bool {
    let Some(at) = pattern.windows(MASK.len()).position(|window| window == MASK) else {
        return pattern == line;
    };
    let rest = &pattern[at + MASK.len()..];
    line.starts_with(&pattern[..at]) && (at..=line.len()).any(|end| fits(rest, &line[end..]))
}
