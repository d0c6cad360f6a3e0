//! Naming a suite's calls, as in `tests/upper.sh@-u_abc`.
//!
//! A name comes from the script and from what the call says, and not from its place in the run. So
//! it stays the same when tests run in parallel, or when one is added.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::case::Case;
use ferry_model::{Digest, Result};

use super::call::Noted;
use crate::files;
use crate::tree::{self, Kind};

/// The most characters of a call's own words in its name.
const MAX_WORDS: usize = 40;

/// Programs whose first argument, options aside, is a script. A version may follow the name.
const INTERPRETERS: [&str; 13] = [
    "sh", "bash", "dash", "ksh", "zsh", "perl", "python", "ruby", "lua", "tclsh", "expect", "node",
    "php",
];

/// The scripts with which automake and libtool wrap a test.
const WRAPPERS: [&str; 3] = ["test-driver", "tap-driver.sh", "libtool"];

/// The files that list a suite's calls where no script makes them, by the program that reads them.
const LISTS: [(&str, &str); 5] = [
    ("make", "GNUmakefile"),
    ("make", "Makefile"),
    ("make", "makefile"),
    ("ctest", "CMakeLists.txt"),
    ("meson", "meson.build"),
];

pub(super) struct Names<'a> {
    whole: &'a Case,
    /// The built project's files.
    files: BTreeSet<PathBuf>,
    /// How often each name has been given.
    uses: HashMap<String, usize>,
}

impl<'a> Names<'a> {
    pub(super) fn new(stage: &Path, whole: &'a Case) -> Result<Self> {
        let mut entries = tree::list_built(stage)?;
        entries.retain(|entry| !matches!(entry.kind, Kind::Folder));
        let files = entries.into_iter().map(|entry| entry.path).collect();
        Ok(Self { whole, files, uses: HashMap::new() })
    }

    /// The nearest of the call's callers that is a file of the project, or else the suite's command.
    pub(super) fn test(&self, noted: &Noted<'_>) -> String {
        let callers = noted.notes.get(Path::new("callers")).map_or(&[][..], Vec::as_slice);
        let callers = callers.to_str_lossy();
        let mut lines = callers.split("==> /proc/").filter_map(|it| it.split_once("<==\n"));
        let file = lines.find_map(|(_, line)| {
            let words: Vec<&str> = line.split('\0').collect();
            self.script(noted, &words).or_else(|| self.list(noted, &words))
        });
        file.map_or_else(|| self.whole.name.clone(), |file| file.to_string_lossy().into_owned())
    }

    /// A name that no earlier call has.
    pub(super) fn next(&mut self, test: &str, noted: &Noted<'_>, case: &Case) -> String {
        // Autotest runs each numbered group of its one script in a folder of that number.
        let group = case.cwd.rsplit_once(".dir/").map(|(_, group)| group.as_bytes());
        let args = noted.args.iter().map(|arg| last_part(arg));
        let has_several = noted.program.library.is_some() || !noted.program.more.is_empty();
        let program = has_several.then_some(noted.program.name.as_bytes());
        let mut said = slug(group.into_iter().chain(program).chain(args));
        let mut is_ambiguous = said.len() > MAX_WORDS;
        if let Some(file) = noted.notes.get(Path::new("source")).filter(|_| self.reads_file(noted))
        {
            said = slug([said.as_bytes(), last_part(file)]);
        } else if !noted.stdin.is_empty() {
            // Beside arguments, stdin is mostly the same data from call to call.
            let shown = if said.is_empty() { 4 * MAX_WORDS } else { MAX_WORDS / 4 };
            let start = &noted.stdin[..noted.stdin.len().min(shown)];
            let is_text = start.is_utf8() && !start.contains(&0);
            said = slug([said.as_bytes(), if is_text { start } else { b"stdin" }]);
            is_ambiguous = true;
        }
        is_ambiguous |= said.len() > MAX_WORDS;
        said.truncate(MAX_WORDS);
        let mut name = format!("{test}@{}", if said.is_empty() { "plain" } else { &said });
        if is_ambiguous {
            let digest = Digest::of_all([case.command.as_bytes(), noted.stdin]);
            name = format!("{name}.{}", &digest.as_str()[..4]);
        }
        let uses = self.uses.entry(name.clone()).and_modify(|uses| *uses += 1).or_insert(1);
        if *uses == 1 { name } else { format!("{name}~{uses}") }
    }

    /// Whether stdin is a file of the project, whose name is then the same in every run.
    fn reads_file(&self, noted: &Noted<'_>) -> bool {
        let source = noted.notes.get(Path::new("source")).and_then(|it| it.to_str().ok());
        let file = source.and_then(|path| noted.paths.in_project(path.trim_end_matches('\n')));
        !noted.stdin.is_empty() && file.is_some_and(|file| self.files.contains(file))
    }

    fn script(&self, noted: &Noted<'_>, words: &[&str]) -> Option<PathBuf> {
        let program = words.first()?.rsplit('/').next()?;
        let program = program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let script = words[1..].iter().find(|word| !word.starts_with('-') || **word == "-c")?;
        if !INTERPRETERS.contains(&program) || WRAPPERS.iter().any(|it| script.ends_with(it)) {
            return None;
        }
        if let Some(path) = noted.paths.in_project(script) {
            return files::normalize(path).filter(|path| self.files.contains(path));
        }
        // The script may have changed its folder since it started.
        self.above(noted, script).or_else(|| {
            let end: PathBuf = script.split('/').filter(|it| !matches!(*it, "." | "..")).collect();
            end.file_name()?;
            self.files.iter().find(|file| file.ends_with(&end)).cloned()
        })
    }

    fn list(&self, noted: &Noted<'_>, words: &[&str]) -> Option<PathBuf> {
        let runs = |program: &str| words.iter().take(2).any(|word| word.ends_with(program));
        let mut lists = LISTS.iter().filter(|(program, _)| runs(program));
        lists.find_map(|(_, file)| self.above(noted, file))
    }

    /// The file at `path` from the call's folder, or from the nearest folder above it.
    fn above(&self, noted: &Noted<'_>, path: &str) -> Option<PathBuf> {
        let folders = Path::new(&noted.paths.cwd).ancestors();
        let mut paths = folders.filter_map(|folder| files::normalize(&folder.join(path)));
        paths.find(|path| self.files.contains(path))
    }
}

/// A path's last part. Any other word stays whole.
fn last_part(word: &[u8]) -> &[u8] {
    let is_path = word.find_byteset(b" {=").is_none() && !word.starts_with(b"-");
    word.rsplit_once_str("/").filter(|_| is_path).map_or(word, |(_, last)| last)
}

/// The words, joined by `_`, without anything that a shell or a glob would take for its own.
fn slug<'a>(words: impl IntoIterator<Item = &'a [u8]>) -> String {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"-.=+".contains(byte);
    let parts = words.into_iter().flat_map(|word| word.split(|byte| !is_plain(byte)));
    let parts: Vec<_> = parts.filter(|it| !it.is_empty()).map(ByteSlice::to_str_lossy).collect();
    parts.join("_")
}
