//! Which of the files, folders and links that a suite has made one of its calls takes along.
//!
//! Too few, and the call does something else alone. Too many, and a log that differs in every run
//! makes the case differ in every recording.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::case::{Bytes, Case};

use super::Watched;
use super::call::Noted;
use crate::record::split;

/// How many bytes of stdin or of a named file are searched for further names.
const SEARCHED: usize = 1 << 16;

/// Something that the suite had made or changed when the call began.
enum Made<'a> {
    File(&'a [u8]),
    Folder,
    Link(&'a [u8]),
    /// A pipe, or a file that was too large to copy.
    Missing,
}

/// Adds to `case` what the call may use. Returns whether all of that can be carried.
pub(super) fn add(suite: &Watched<'_>, noted: &Noted<'_>, case: &mut Case) -> bool {
    let (made, modes) = made(noted);
    let clues = Clues::new(suite, noted, &made);
    case.caller.folders.extend(noted.paths.temporary_folder().map(str::to_owned));
    let mut is_whole = true;
    for (path, entry) in made.iter().filter(|(path, _)| clues.point_at(path)) {
        let Some(name) = path.to_str().map(str::to_owned) else { continue };
        let mode = modes.get(path).copied();
        let usual_mode = match entry {
            Made::File(bytes) => {
                case.files.insert(name.clone(), Bytes(bytes.to_vec()));
                0o644
            }
            Made::Folder if suite.stage.join(path).is_dir() || *path == clues.cwd => continue,
            Made::Folder => {
                case.caller.folders.insert(name.clone());
                0o755
            }
            Made::Link(target) => {
                let mut paths = noted.paths.clone();
                paths.cwd = path.parent().unwrap_or(path).to_string_lossy().into_owned();
                case.caller.links.insert(name, paths.rewrite(target).to_str_lossy().into_owned());
                continue;
            }
            Made::Missing => {
                is_whole &= !clues.named.contains(path);
                continue;
            }
        };
        case.caller.modes.extend(mode.filter(|mode| *mode != usual_mode).map(|mode| (name, mode)));
    }
    is_whole
}

/// All that the spy noted, and the modes that it gave, by the paths that the case would use.
fn made<'a>(noted: &Noted<'a>) -> (BTreeMap<PathBuf, Made<'a>>, BTreeMap<PathBuf, u32>) {
    let mut made = BTreeMap::new();
    let mut modes = BTreeMap::new();
    for [line, target] in split::fields(noted.notes, "entries").unwrap_or_default().as_chunks().0 {
        let words: Vec<&str> = line.to_str().unwrap_or_default().splitn(3, ' ').collect();
        let [kind, mode, path] = words[..] else { continue };
        let Some(path) = noted.paths.in_case(Path::new(path)) else { continue };
        modes.extend(u32::from_str_radix(mode, 8).map(|mode| (path.clone(), mode)));
        let entry = match kind {
            "d" => Made::Folder,
            "l" => Made::Link(target),
            _ => Made::Missing,
        };
        made.insert(path, entry);
    }
    for (path, bytes) in noted.notes {
        made.extend(noted.paths.in_case(path).map(|path| (path, Made::File(bytes))));
    }
    (made, modes)
}

/// What tells that a call uses a path.
struct Clues<'a> {
    cwd: PathBuf,
    /// The paths that its arguments and variables would be, if they were paths.
    named: Vec<PathBuf>,
    /// Its arguments, and the starts of stdin and of the files that it names.
    text: Vec<u8>,
    program: &'a [u8],
}

impl<'a> Clues<'a> {
    fn new(suite: &Watched<'a>, noted: &Noted<'_>, made: &BTreeMap<PathBuf, Made<'_>>) -> Self {
        let cwd = PathBuf::from(&noted.paths.cwd);
        let mut named = Vec::new();
        for arg in noted.args.iter().filter(|arg| !arg.is_empty()) {
            let after_option = arg.get(2..).filter(|rest| arg[0] == b'-' && !rest.is_empty());
            let after_key = arg.split_once_str("=").map(|(_, value)| value);
            let words = [Some(&arg[..]), after_option, after_key].into_iter().flatten();
            named.extend(words.filter_map(|word| noted.paths.resolve(word)));
        }
        let mut text = noted.args.join(&b' ');
        let mut search = |bytes: &[u8]| {
            text.push(b' ');
            text.extend(bytes.iter().take(SEARCHED));
        };
        search(noted.stdin);
        for path in &named {
            match made.get(path) {
                Some(Made::File(bytes)) => search(bytes),
                Some(Made::Link(target)) => search(target),
                _ => search(&fs::read(suite.stage.join(path)).unwrap_or_default()),
            }
        }
        // Harnesses export the project's folders, such as `srcdir`, whether or not a call uses them.
        let values = noted.env.values().filter_map(|value| noted.paths.resolve(value.as_bytes()));
        named.extend(values.filter(|it| !cwd.starts_with(it) && !suite.stage.join(it).is_dir()));
        let program = suite.spy.real.get(noted.program.binary.as_str());
        Self { cwd, named, text, program: program.map_or(&[], |bytes| bytes) }
    }

    fn point_at(&self, path: &Path) -> bool {
        // A program may put an extension on a name or take one off, as from `in` to `in.gz`.
        let is_akin = |named: &PathBuf| {
            path.starts_with(named)
                || named.starts_with(path)
                || path.with_extension("") == *named
                || named.with_extension("") == path
        };
        if self.named.iter().any(is_akin) {
            return true;
        }
        let name = path.file_name().unwrap_or_default();
        let folder = path.parent().unwrap_or(path);
        if folder == self.cwd {
            return self.mentions(name) || self.program_has(name);
        }
        self.mentions(name) && folder.file_name().is_none_or(|folder| self.mentions(folder))
    }

    fn mentions(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        let goes_on = |at: Option<usize>| {
            let byte = at.and_then(|at| self.text.get(at));
            byte.is_some_and(|byte| byte.is_ascii_alphanumeric() || b"._".contains(byte))
        };
        let mut places = self.text.find_iter(name);
        places.any(|at| !goes_on(at.checked_sub(1)) && !goes_on(Some(at + name.len())))
    }

    /// Whether the program looks for such a file by itself, as for a `.calcrc`.
    fn program_has(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        let as_string = |start: &[u8]| self.program.contains_str([start, name, b"\0"].concat());
        // Suites keep a call's streams in files of these names, which most programs have as symbols.
        !name.starts_with(b"std") && (as_string(b"\0") || as_string(b"/"))
    }
}
