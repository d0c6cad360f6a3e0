//! Finding a project's cases.

mod expectation;
mod vector;
pub(crate) mod whole;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bstr::ByteVec;
use ferry_model::caller::Caller;
use ferry_model::case::{Bytes, Case};
use ferry_model::config::{Config, Executable, InsidePath, Program, Relaxation, Suite};
use ferry_model::{Context, Error, Result};
use globset::{GlobBuilder, GlobSet};
use walkdir::WalkDir;

pub(crate) use expectation::Expectation;

use crate::files;
use crate::shell::{self, quote};
use crate::tree;

/// The largest stdin, vector or sidecar that a case may have.
pub const MAX_INPUT_BYTES: u64 = 64 << 20;

/// The cases of some tables: one for each matching file, in the order of tables and then of paths.
/// A table with `capture` gives the case for its whole suite.
pub fn discover(root: &Path, program: &Program, suites: &[Suite]) -> Result<Vec<Case>> {
    Ok(find(root, program, suites)?.into_iter().map(|found| found.case).collect())
}

/// The case that calls the program in `cwd` with these arguments.
pub fn ad_hoc(program: &Program, cwd: &str, args: &[impl AsRef<[u8]>]) -> Case {
    let words = [quote(path_from(&program.binary, cwd))].into_iter().chain(args.iter().map(quote));
    let command = words.collect::<Vec<_>>().join(" ");
    Case { cwd: cwd.to_owned(), ..Case::new(command.clone(), command) }
}

/// The program and its arguments, if the case does nothing but call it.
pub fn direct_call(program: &Program, case: &Case) -> Option<Vec<String>> {
    let words = shell::simple_words(&case.command)?;
    names_program(program, case, words.first()?).then_some(words)
}

/// Whether a command of `case` that starts with `word` runs a program under test.
fn names_program(program: &Program, case: &Case, word: &str) -> bool {
    let is_named = |callable: &Executable| {
        word == callable.name || word == path_from(&callable.binary, &case.cwd)
    };
    program.on_path().iter().any(is_named)
}

/// The project's file that a command of `case` runs if it starts with `word`.
pub(crate) fn file_called(program: &Program, case: &Case, word: &str) -> Option<String> {
    if word.contains('/') {
        return Some(files::normalize(&Path::new(&case.cwd).join(word))?.to_str()?.to_owned());
    }
    let callable = program.on_path().into_iter().find(|callable| callable.name == word)?;
    Some(callable.binary.as_str().to_owned())
}

/// The files under `root` that the case's command names.
pub(crate) fn inputs(root: &Path, case: &Case) -> Vec<String> {
    let words = shlex::split(&case.command).unwrap_or_default();
    let names = words.iter().flat_map(|word| word.split(['<', '=', ';']));
    let paths = names.filter_map(|name| files::normalize(&Path::new(&case.cwd).join(name)));
    let files = paths.filter(|path| path.is_relative() && root.join(path).is_file());
    let files: BTreeSet<_> = files.map(|path| path.to_string_lossy().into_owned()).collect();
    files.into_iter().filter(|file| !case.files.contains_key(file)).collect()
}

/// The files that the tables of tests and benchmarks match. A faulty table matches none.
pub(crate) fn files(root: &Path, config: &Config) -> BTreeSet<PathBuf> {
    let suites = config.tests.iter().chain(&config.bench);
    suites.flat_map(|suite| matching(root, suite).unwrap_or_default()).collect()
}

/// A case, and what its table and files say about it.
pub(crate) struct Found<'a> {
    pub(crate) case: Case,
    pub(crate) suite: &'a Suite,
    pub(crate) expectation: Expectation,
    /// The files of stdin and expectations that its table names, whether or not they exist.
    pub(crate) sidecars: Vec<PathBuf>,
}

pub(crate) fn find<'a>(
    root: &Path,
    program: &Program,
    suites: &'a [Suite],
) -> Result<Vec<Found<'a>>> {
    let mut found = Vec::new();
    let mut uses = HashMap::new();
    let mut unique = |name: &str| {
        let nth = uses.entry(name.to_owned()).and_modify(|nth| *nth += 1).or_insert(1);
        if *nth == 1 { name.to_owned() } else { format!("{name}#{nth}") }
    };
    for suite in suites {
        let cwd = suite.cwd.as_str();
        let relaxations = Relaxations::of(suite)?;
        if let Some(command) = &suite.capture {
            let name = unique(&command.split_whitespace().collect::<Vec<_>>().join(" "));
            let relax = relaxations.for_case(&name);
            let case = whole::case(name, command, suite, relax);
            let expectation = Expectation::default();
            found.push(Found { case, suite, expectation, sidecars: Vec::new() });
            continue;
        }
        for file in matching(root, suite)? {
            let path = file.to_string_lossy().into_owned();
            let name = unique(&path);
            let mut words = placeholders(program, cwd, &file);
            let sidecars = RefCell::new(Vec::new());
            let beside = |template: &Option<String>| {
                let name = OsString::from_vec(fill(template.as_ref()?, &words));
                let path = files::normalize(&Path::new(cwd).join(name))
                    .filter(|path| path.is_relative())?;
                sidecars.borrow_mut().push(path.clone());
                root.join(&path).is_file().then_some(path)
            };
            let mut stdin = beside(&suite.stdin).map(|path| read(root, &path)).transpose()?;
            let mut expectation = Expectation::from_sidecars(root, &suite.expect, beside)?;
            let mut env = suite.env.clone();
            words.values_mut().for_each(|word| *word = quote(&word).into_bytes());
            let mut command = String::new();
            if vector::is_table(suite) {
                let Some(vector) = vector::read(root, &file)? else { continue };
                if let Some(setup) = &vector.setup {
                    command = vector::setting_up(root, cwd, setup)?;
                    words.values_mut().for_each(|path| path.insert_str(0, "\"$start\"/"));
                }
                let argv: Vec<_> = vector.argv.iter().map(quote).collect();
                words.insert("{argv}", argv.join(" ").into_bytes());
                stdin = vector.stdin.map(String::into_bytes).or(stdin);
                env.extend(vector.env);
                expectation = vector.expectation;
            }
            command += &String::from_utf8_lossy(&fill(&suite.run, &words));
            let case = Case {
                file: path,
                cwd: cwd.to_owned(),
                stdin: Bytes(stdin.unwrap_or_default()),
                env,
                timeout: suite.timeout.0,
                relax: relaxations.for_case(&name),
                caller: Caller {
                    umask: suite.umask.map(|umask| umask.0),
                    unset: suite.unset.clone(),
                    terminal: suite.terminal,
                    signals: suite.signals.clone(),
                    ..Caller::default()
                },
                ..Case::new(name, command)
            };
            found.push(Found { case, suite, expectation, sidecars: sidecars.into_inner() });
        }
    }
    Ok(found)
}

/// A table's relaxations, ready to match names.
pub(crate) struct Relaxations<'a>(Vec<(GlobSet, &'a Relaxation)>);

impl<'a> Relaxations<'a> {
    pub(crate) fn of(suite: &'a Suite) -> Result<Self> {
        let compile = |relax: &'a Relaxation| {
            globs(&relax.ignore_files)?;
            Ok((globs(relax.cases.as_slice())?, relax))
        };
        suite.relax.iter().map(compile).collect::<Result<_>>().map(Self)
    }

    /// What is relaxed for a driver is relaxed for its calls.
    pub(crate) fn for_case(&self, name: &str) -> Relaxation {
        let driver = name.rsplit_once('@').map_or(name, |(driver, _)| driver);
        let mut merged = Relaxation::default();
        for (cases, relax) in &self.0 {
            if cases.is_empty() || cases.is_match(name) || cases.is_match(driver) {
                merged.merge(relax);
            }
        }
        merged
    }
}

pub(crate) fn globs(patterns: &[String]) -> Result<GlobSet> {
    let build = || {
        let mut set = GlobSet::builder();
        for pattern in patterns {
            let pattern = pattern.trim_start_matches("./");
            set.add(GlobBuilder::new(pattern).literal_separator(true).build()?);
        }
        set.build()
    };
    build().map_err(|error| Error::usage(error.to_string()).hint("correct the glob in ferry.toml"))
}

fn matching(root: &Path, suite: &Suite) -> Result<BTreeSet<PathBuf>> {
    let excluded = globs(suite.exclude.as_slice())?;
    let mut files = BTreeSet::new();
    for pattern in suite.files.as_slice() {
        let folders = vector::is_table(suite).then(|| vector::folders_like(pattern));
        let glob = globs(&[pattern.clone()].into_iter().chain(folders).collect::<Vec<_>>())?;
        let parts = || pattern.trim_start_matches("./").split('/');
        let fixed: PathBuf =
            parts().take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect();
        let depth = if pattern.contains("**") { usize::MAX } else { parts().count() };
        let depth = depth.saturating_add(vector::is_table(suite).into());
        // As in a shell, a wildcard passes over hidden files. Editors' backups are no cases either.
        let wants_hidden = parts().any(|part| part.starts_with('.'));
        let from_root = |path: &Path| path.strip_prefix(root).unwrap_or(path).to_owned();
        let walk = WalkDir::new(root.join(&fixed)).follow_links(true).max_depth(depth).into_iter();
        let walk = walk.filter_entry(|entry| {
            let name = entry.file_name().as_encoded_bytes();
            let passed_over = name.starts_with(b".") && !wants_hidden || name.ends_with(b"~");
            entry.depth() == 0 || !passed_over && !tree::is_left_out(&from_root(entry.path()))
        });
        let seen = walk.flatten().filter(|entry| entry.file_type().is_file());
        let seen: BTreeSet<_> = seen.map(|entry| from_root(entry.path())).collect();
        let inside = !pattern.starts_with('/') && parts().all(|part| part != "..");
        let matched: Vec<_> = seen.iter().filter(|path| inside && glob.is_match(path)).collect();
        if matched.is_empty() {
            let hint = match seen.iter().map(|path| path.display()).collect::<Vec<_>>() {
                near if inside && !near.is_empty() => {
                    format!("correct `files` in ferry.toml; there are {}", ferry_model::text::list(near, 4))
                }
                _ => "correct `files` in ferry.toml: a glob starts at the project's root and stays in it".into(),
            };
            return Err(Error::usage(format!("no file matches \"{pattern}\"")).hint(hint));
        }
        let kept = |path: &&PathBuf| !path.ancestors().any(|part| excluded.is_match(part));
        files.extend(matched.into_iter().filter(kept).cloned());
    }
    if vector::is_table(suite) {
        files.retain(|file| !vector::is_accessory(root, file));
    }
    if files.is_empty() {
        let patterns = suite.files.as_slice().join("\", \"");
        return Err(Error::usage(format!("no file of \"{patterns}\" is left to be a case"))
            .hint("correct `files` or `exclude` in ferry.toml"));
    }
    Ok(files)
}

fn path_from(binary: &InsidePath, cwd: &str) -> String {
    let path = files::relative(Path::new(binary.as_str()), Path::new(cwd));
    format!("{}{}", if path.starts_with("..") { "" } else { "./" }, path.display())
}

type Placeholders = BTreeMap<&'static str, Vec<u8>>;

fn placeholders(program: &Program, cwd: &str, file: &Path) -> Placeholders {
    let mut file = files::relative(file, Path::new(cwd));
    if file.as_os_str().as_encoded_bytes().starts_with(b"-") {
        file = Path::new(".").join(file);
    }
    let bytes = |path: PathBuf| path.into_os_string().into_encoded_bytes();
    Placeholders::from([
        ("{bin}", path_from(&program.binary, cwd).into_bytes()),
        ("{stem}", bytes(file.with_extension(""))),
        ("{file}", bytes(file)),
    ])
}

/// One pass, so that a file's name is never read as a placeholder. `${file}` is the shell's.
fn fill(template: &str, words: &Placeholders) -> Vec<u8> {
    let (mut filled, mut rest) = (Vec::new(), template.as_bytes());
    while let Some(&next) = rest.first() {
        let found = words.iter().find(|(name, _)| rest.starts_with(name.as_bytes()));
        match found.filter(|_| filled.last() != Some(&b'$')) {
            Some((name, word)) => {
                filled.extend_from_slice(word);
                rest = &rest[name.len()..];
            }
            None => {
                filled.push(next);
                rest = &rest[1..];
            }
        }
    }
    filled
}

fn read(root: &Path, file: &Path) -> Result<Vec<u8>> {
    let (path, name) = (root.join(file), file.display());
    if path.metadata().is_ok_and(|metadata| metadata.len() > MAX_INPUT_BYTES) {
        return Err(Error::usage(format!(
            "{name} is over the limit of {} MiB",
            MAX_INPUT_BYTES >> 20
        ))
        .hint("make it smaller, or have the case's command read it, as in `{bin} < {file}`"));
    }
    fs::read(path).cannot(format_args!("read {name}"))
}
