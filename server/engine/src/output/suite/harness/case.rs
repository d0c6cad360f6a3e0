//! A case, what the C did with it, and whether other output is the same.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::entry::Entry;
use crate::pack::{self, number, path, text};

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
    pub umask: Option<&'a str>,
    pub unset: Vec<&'a str>,
    /// `full` or `closed`, if nobody reads stdout.
    pub sink: &'a str,
    pub folders: Vec<&'a Path>,
    pub links: Vec<(&'a Path, &'a Path)>,
    pub modes: Vec<(&'a Path, u32)>,
    pub times: Vec<(&'a Path, i64)>,
    /// An offset of stdin, and the bytes of stdout and of stderr that must arrive before more comes.
    pub pauses: Vec<[usize; 3]>,
    pub status: i32,
    pub stdout: &'a [u8],
    /// `None` if it is not compared.
    pub stderr: Option<&'a [u8]>,
    /// What the C left in the files that it changed; `None` where it removed one.
    pub files: BTreeMap<&'a Path, Option<&'a [u8]>>,
    /// The program may change other files too.
    pub other_files: bool,
    /// What the C left at the paths that it changed in any way; `None` where it removed something.
    pub entries: BTreeMap<&'a Path, Option<Entry>>,
    /// The paths at and under which no entry is compared.
    pub passed_over: Vec<&'a Path>,
    /// Those of `modes`, `times` and `kinds` that are not compared.
    pub ignored: Vec<&'a str>,
    pub stdin_read: Option<RangeInclusive<usize>>,
    /// For some lines of stderr, how many bytes of stdout may come first on one pipe.
    pub order: Vec<(usize, RangeInclusive<usize>)>,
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
                ("timeout", &[seconds]) => case.seconds = number(seconds),
                ("env", &[name, value]) => case.env.push((text(name), text(value))),
                ("carries", &[name, bytes]) => case.carried.push((path(name), bytes)),
                ("umask", &[umask]) => case.umask = Some(text(umask)),
                ("unset", &[name]) => case.unset.push(text(name)),
                ("sink", &[sink]) => case.sink = text(sink),
                ("folder", &[name]) => case.folders.push(path(name)),
                ("link", &[name, target]) => case.links.push((path(name), path(target))),
                ("mode", &[name, mode]) => case.modes.push((path(name), number(mode))),
                ("time", &[name, time]) => case.times.push((path(name), number(time))),
                ("pause", &[at, stdout, stderr]) => {
                    case.pauses.push([at, stdout, stderr].map(number))
                }
                ("status", &[status]) => case.status = number(status),
                ("stdout", &[bytes]) => case.stdout = bytes,
                ("stderr", &[bytes]) => case.stderr = Some(bytes),
                ("writes", &[name, bytes]) => case.files.extend([(path(name), Some(bytes))]),
                ("removes", &[name]) => case.files.extend([(path(name), None)]),
                ("leaves", &[name, kind, mode, names, modified]) => {
                    let [kind, mode, names, modified] =
                        [kind, mode, names, modified].map(|value| text(value).to_owned());
                    case.entries.insert(path(name), Some(Entry { kind, mode, names, modified }));
                }
                ("leaves", &[name]) => case.entries.extend([(path(name), None)]),
                ("passes-over", &[name]) => case.passed_over.push(path(name)),
                ("ignores", &[aspect]) => case.ignored.push(text(aspect)),
                ("reads", &[least, most]) => case.stdin_read = Some(number(least)..=number(most)),
                ("order", &[line, least, most]) => {
                    case.order.push((number(line), number(least)..=number(most)));
                }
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
