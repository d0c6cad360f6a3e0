//! One call of a suite's, from the spy's notes to a case.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::caller::{DEFAULT_UMASK, Sink};
use ferry_model::case::{Bytes, Case};
use ferry_model::config::Program;

use super::paths::Paths;
use super::{Watched, carried};
use crate::record::split::{self, MAX_CARRIED, Notes};
use crate::shell::quote;
use crate::{cases, instruments, slot};

/// The beginnings of the variables that test harnesses set for themselves. Some vary from run to
/// run, as Meson's `MALLOC_PERTURB_` does.
const HARNESS_VARIABLES: [&str; 17] = [
    "MAKE",
    "MFLAGS",
    "HARNESS_",
    "TAP_",
    "TEST_ACTIVE",
    "TEST_VERBOSE",
    "TEST2_",
    "TEST_LOGS",
    "AM_",
    "PERL_USE_UNSAFE_INC",
    "CTEST_",
    "MESON_",
    "MALLOC_PERTURB_",
    "ASAN_",
    "UBSAN_",
    "MSAN_",
    "GCOV_",
];

/// A call as the spy saw it, with its paths rewritten.
pub(super) struct Noted<'a> {
    pub(super) notes: &'a Notes,
    pub(super) paths: Paths<'a>,
    /// The project, with the program that was called as its first.
    pub(super) program: Program,
    /// The path by which the program was started.
    called_as: &'a [u8],
    pub(super) args: Vec<Vec<u8>>,
    /// The variables that are the suite's own.
    pub(super) env: BTreeMap<String, String>,
    /// Those of Ferry's fixed variables that the suite removed.
    unset: Vec<String>,
    pub(super) stdin: &'a [u8],
}

impl<'a> Noted<'a> {
    /// `None` for a call that the program made itself, or whose notes were cut short.
    pub(super) fn read(suite: &Watched<'_>, notes: &'a Notes, workspace: &'a str) -> Option<Self> {
        let words = split::fields(notes, "words")?;
        let [cwd, called_as, args @ ..] = words.as_slice() else { return None };
        let variables = split::variables(notes)?;
        if variables.contains_key("FERRY_CALLER") {
            return None;
        }
        let mut paths = Paths::new(workspace, cwd);
        let args = args.iter().map(|arg| paths.rewrite(arg)).collect();

        let mut fixed = slot::environment(suite.program, workspace);
        let is_unset = |name: &&String| !variables.contains_key(name.as_str()) && *name != "PATH";
        let unset = fixed.keys().filter(is_unset).cloned().collect();
        fixed.extend(instruments::variables(workspace));
        let mut env = BTreeMap::new();
        for (name, value) in variables {
            let is_ferrys = fixed.get(name).is_some_and(|fixed| fixed == value)
                || ["PATH", slot::LIBRARY_PATH].contains(&name) && value.contains(workspace);
            let is_incidental = split::SHELL_VARIABLES.contains(&name)
                || HARNESS_VARIABLES.iter().any(|start| name.starts_with(start));
            if !is_ferrys && !is_incidental {
                let value = paths.rewrite(value.as_bytes());
                env.insert(name.to_owned(), value.to_str_lossy().into_owned());
            }
        }
        let program = split::called(suite.program, notes)?;
        Some(Self { notes, paths, program, called_as, args, env, unset, stdin: stdin(notes) })
    }

    /// The case, still without its name, and what keeps it from standing alone, if anything.
    pub(super) fn to_case(&self, suite: &Watched<'_>) -> (Case, Option<&'static str>) {
        let program = &self.program;
        let mut case = cases::ad_hoc(program, &self.paths.cwd, &self.args);
        case.name.clear();
        case.timeout = suite.table.timeout.0;
        case.env.clone_from(&self.env);
        case.caller.unset.extend(self.unset.iter().cloned());
        let umask = self.text("umask").and_then(|text| u32::from_str_radix(text, 8).ok());
        case.caller.umask = umask.filter(|umask| *umask != DEFAULT_UMASK);
        if self.notes.contains_key(Path::new("full")) {
            case.caller.stdout = Sink::Full;
        }
        let is_whole = carried::add(suite, self, &mut case);

        let workspace = self.paths.workspace;
        let is_by_name = self.called_as == format!("{workspace}/bin/{}", program.name).as_bytes();
        if is_by_name && !self.env.contains_key("PATH") {
            split::call_as(&program.name, &self.args, &mut case);
        } else {
            let path = self.paths.clone().rewrite(self.called_as);
            split::keep_second_name(program, suite.stage, &path, &self.args, &mut case);
        }

        let mut carried: usize = case.files.values().map(|bytes| bytes.0.len()).sum();
        match self.project_file_on_stdin(suite.stage) {
            Some(file) if self.stdin.len() > MAX_CARRIED => {
                case.command += &format!(" < {}", quote(self.paths.relative(&file)));
            }
            _ => {
                carried += self.stdin.len();
                case.stdin = Bytes(self.stdin.to_vec());
            }
        }
        let is_a_descriptor =
            |arg: &Vec<u8>| arg.starts_with(b"/dev/fd/") || arg.starts_with(b"/proc/self/fd/");
        let obstacle = if self.paths.is_outside {
            Some("it runs in a folder outside the project")
        } else if self.args.iter().any(is_a_descriptor) {
            Some("it uses a descriptor of its script's")
        } else if !is_whole || carried > MAX_CARRIED {
            Some("it needs a pipe that the suite makes, or over 1 MiB of the suite's own data")
        } else {
            None
        };
        (case, obstacle)
    }

    /// The exit status, unless a signal may have come from the suite.
    pub(super) fn status(&self) -> Option<i32> {
        self.text("status")?.parse().ok().filter(|status| *status <= 128)
    }

    /// The file that stdin was redirected from, if the project has it just so.
    pub(super) fn project_file_on_stdin(&self, stage: &Path) -> Option<PathBuf> {
        let file = self.paths.in_project(self.text("source")?)?;
        let contents = std::fs::read(stage.join(file)).ok()?;
        (!self.stdin.is_empty() && contents.starts_with(self.stdin)).then(|| file.to_owned())
    }

    fn text(&self, name: &str) -> Option<&'a str> {
        text(self.notes, name)
    }
}

fn text<'a>(notes: &'a Notes, name: &str) -> Option<&'a str> {
    Some(notes.get(Path::new(name))?.to_str().ok()?.trim_end_matches('\n'))
}

/// What the call was given on stdin. If it read none, that was most likely meant for its script.
fn stdin(notes: &Notes) -> &[u8] {
    let given = notes.get(Path::new("stdin")).map_or(&[][..], Vec::as_slice);
    let offsets = text(notes, "offsets").and_then(|text| {
        let (before, after) = text.split_once(' ')?;
        Some((before.parse::<usize>().ok()?, after.parse::<usize>().ok()?))
    });
    let unread = notes.get(Path::new("unread")).map_or(0, Vec::len);
    match offsets {
        // A program that maps its stdin leaves the offset at the start.
        Some((before, after)) if before > 0 && before == after => &[],
        Some((before, _)) => given.get(before..).unwrap_or_default(),
        None if unread >= given.len() => &[],
        None => given,
    }
}
