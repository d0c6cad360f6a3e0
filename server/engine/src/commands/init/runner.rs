//! What a project's own scripts say about a family of cases. They are read, never run.

use ferry_model::Result;
use ferry_model::config::Program;
use ferry_oracle::c::{self, Flavor};
use ferry_oracle::shell::quote;
use ferry_oracle::tree::Overlay;

use super::family::Family;
use super::{Workbench, split};

/// A script with more bytes than this is not read.
const MAX_SCRIPT: u64 = 64 << 10;

/// Commands that measure the one that follows them.
const TIMERS: [&str; 3] = ["time", "hyperfine", "perf"];

/// The lines of the scripts that run a family.
pub(super) struct Runner(Vec<String>);

impl Runner {
    /// A script beside the family that loops over it, or that is given it on a line of another.
    pub(super) fn of(bench: &Workbench<'_>, family: &Family<'_>) -> Self {
        let is_small =
            |it: &str| bench.root.join(it).metadata().is_ok_and(|it| it.len() <= MAX_SCRIPT);
        let is_beside = |it: &&String| {
            split(it).0 == family.folder && family.files.binary_search(&it.as_str()).is_err()
        };
        let others = bench.files.iter().filter(is_beside).filter(|it| is_small(it));
        let others: Vec<_> = others.map(|file| (split(file).1, bench.read(file))).collect();
        let mut lines = Vec::new();
        for (name, text) in others.iter().filter(|(_, text)| text.starts_with("#!")) {
            for line in commands(text).filter(|line| words(line).any(|it| covers(it, family))) {
                let is_runner = |other: &str| match words(line).next() {
                    Some("for") => other == *name,
                    _ => words(line).any(|word| split(word).1 == other),
                };
                let runners = others.iter().filter(|(other, _)| is_runner(other));
                lines.extend(runners.flat_map(|(_, text)| commands(text)).map(str::to_owned));
            }
        }
        Self(lines)
    }

    /// Corrects the guesses about a family that were made from names alone.
    pub(super) fn inform(&self, family: &mut Family<'_>) {
        family.slow = self.times();
        if let Some(data) = self.data(family) {
            family.data = vec![data];
        }
    }

    /// Whether it measures how long the cases take.
    fn times(&self) -> bool {
        self.0.iter().any(|line| is_timing(line))
    }

    /// The first of its lines that names some of the family's data, with just those names.
    fn data<'a>(&self, family: &Family<'a>) -> Option<Vec<&'a str>> {
        let find =
            |word: &str| family.data.iter().flatten().copied().find(|it| split(it).1 == word);
        let mut lines = self.0.iter().map(|line| words(line).filter_map(find).collect::<Vec<_>>());
        lines.find(|data| !data.is_empty())
    }
}

/// Whether a script measures how long something takes.
pub(super) fn is_timing(script: &str) -> bool {
    let mut programs = commands(script).filter_map(|line| words(line).next());
    programs.any(|program| TIMERS.contains(&split(program.trim_start_matches('$')).1))
}

/// The options in the first command, in a script beside the family, that gives the program a
/// variable's file, as in `$prog -l $file`.
pub(super) fn options(
    bench: &Workbench<'_>,
    program: &Program,
    family: &Family<'_>,
) -> Option<String> {
    let is_script = |file: &&String| {
        split(file).0 == family.folder
            && bench.root.join(file).metadata().is_ok_and(|it| it.len() <= MAX_SCRIPT)
    };
    let texts = bench.files.iter().filter(is_script).map(|file| bench.read(file));
    let in_line = |line: &str| {
        let may_be_program = |word: &str| word.starts_with('$') || split(word).1 == program.name;
        let words: Vec<&str> = words(line).collect();
        let first = words.iter().position(|word| word.starts_with('-'))?;
        let options = words[first..].iter().take_while(|word| word.starts_with('-'));
        let options: Vec<String> = options.map(quote).collect();
        let is_call = may_be_program(words.get(first.checked_sub(1)?)?)
            && words.get(first + options.len())?.starts_with('$')
            && !words.iter().any(|word| ["[", "[[", "test"].contains(word));
        is_call.then(|| options.join(" "))
    };
    texts.filter(|text| text.starts_with("#!")).find_map(|text| commands(&text).find_map(in_line))
}

/// Adds to the build each `x.c` among the tests that other files there call as `./x`.
pub(super) fn build_helpers(
    bench: &Workbench<'_>,
    program: &mut Program,
    families: &[Family<'_>],
) -> Result<()> {
    for source in bench.files.iter().filter_map(|file| file.strip_suffix(".c")) {
        let (folder, name) = split(source);
        let is_called = |file: &&str| {
            let text = bench.read(file);
            words(&text).any(|word| word.strip_prefix("./") == Some(name))
                && !words(&text).any(|word| word.strip_suffix(".c") == Some(name))
        };
        let beside = families.iter().filter(|it| it.folder == folder && it.files.len() > 1);
        let is_wanted = program.library.is_none()
            && source != program.binary.as_str()
            && !bench.root.join(source).exists()
            && beside.flat_map(|family| &family.files).any(is_called);
        if is_wanted {
            let helper = format!("cc {} -o {}", quote(format!("{source}.c")), quote(source));
            let with =
                Program { build: format!("{} && {helper}", program.build), ..program.clone() };
            if c::build(&bench.sandbox, &with, &bench.root, &Overlay::new(), Flavor::Quick)?.is_ok()
            {
                *program = with;
            }
        }
    }
    Ok(())
}

fn commands(script: &str) -> impl Iterator<Item = &str> {
    script.lines().filter(|line| !line.trim_start().starts_with('#'))
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| it.is_whitespace() || "\"'`;|<>()".contains(it))
        .filter(|it| !it.is_empty())
}

/// Whether a word is a glob for most of a family.
fn covers(word: &str, family: &Family<'_>) -> bool {
    let is_glob = word.contains(['*', '?']) && word != "*";
    let Some(glob) = is_glob.then(|| globset::Glob::new(word).ok()).flatten() else { return false };
    let glob = glob.compile_matcher();
    family.files.iter().filter(|file| glob.is_match(split(file).1)).count() * 2 > family.files.len()
}
