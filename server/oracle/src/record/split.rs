//! Splitting a driver into its calls of the program.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::Digest;
use ferry_model::caller::Caller;
use ferry_model::case::{Bytes, Case};
use ferry_model::config::Program;

use crate::slot::{self, PROJECT};
use crate::view::FILE_TIME;
use crate::{Artifacts, cases, instruments};

/// The fewest calls for which a driver is split, unless its table decides.
pub(super) const WORTH_SPLITTING: usize = 5;

/// The most calls that are kept of one driver.
const MAX_CALLS: usize = 2000;

/// The most bytes of arguments, stdin and files that a call may carry.
const MAX_CARRIED: usize = 1 << 20;

/// Where the program waits while the spy has its place.
const REAL: &str = ".ferry-real";

/// A script that notes each call and passes it on.
pub(super) fn spy() -> Artifacts {
    let inputs = format!("\nreal={REAL} time={FILE_TIME}\n");
    let mut spy = Artifacts::new(include_str!("spy.sh").replacen('\n', &inputs, 1).into_bytes());
    spy.is_spy = true;
    spy
}

/// The driver, ready to be run with the [`spy`].
pub(super) fn watched(driver: &Case, real: &Artifacts) -> Case {
    let mut case = Case { timeout: driver.timeout * super::SLOWDOWN, ..driver.clone() };
    case.files.insert(REAL.to_owned(), Bytes(real.program.to_vec()));
    case
}

/// The distinct calls among the spy's notes, in the order in which they started.
pub(super) fn calls(
    program: &Program,
    driver: &Case,
    notes: BTreeMap<PathBuf, Vec<u8>>,
) -> Vec<Case> {
    let mut by_process: BTreeMap<u32, BTreeMap<PathBuf, Vec<u8>>> = BTreeMap::new();
    for (path, bytes) in notes {
        let mut parts = path.iter();
        if let Some(pid) = parts.next().and_then(|pid| pid.to_str()?.parse().ok()) {
            by_process.entry(pid).or_default().insert(parts.collect(), bytes);
        }
    }
    let mut seen = HashSet::new();
    let calls = by_process.into_values().filter_map(|notes| call(program, driver, &notes));
    let distinct = calls.filter(|call| seen.insert(Digest::of_value(call))).take(MAX_CALLS);
    (1..)
        .zip(distinct)
        .map(|(nth, call)| Case { name: format!("{}@{nth}", driver.name), ..call })
        .collect()
}

/// `None` for a call that would not be the same without its driver, or that makes calls itself.
fn call(program: &Program, driver: &Case, notes: &BTreeMap<PathBuf, Vec<u8>>) -> Option<Case> {
    let reads_tmp = notes.keys().any(|path| path.starts_with("tmp"));
    let is_a_driver = notes.contains_key(Path::new("drives"));
    if reads_tmp || is_a_driver || notes.values().map(Vec::len).sum::<usize>() > MAX_CARRIED {
        return None;
    }
    let fields = |name| Some(notes.get(Path::new(name))?.strip_suffix(b"\0")?.split_str("\0"));
    let variables = fields("env")?.filter_map(|variable| variable.to_str().ok()?.split_once('='));
    let variables: BTreeMap<&str, &str> = variables.collect();
    let workspace = variables.get("GCOV_PREFIX")?.rsplit_once('/')?.0;

    // A driver that hands its environment to the program has handed it Ferry's own variables.
    let probes = format!("{workspace}/{}", instruments::PROBES);
    if notes.iter().any(|(path, bytes)| path != Path::new("env") && bytes.contains_str(&probes)) {
        return None;
    }

    let words: Vec<&[u8]> = fields("words")?.collect();
    let [cwd, called_as, args @ ..] = words.as_slice() else { return None };
    let cwd =
        Path::new(cwd.to_str().ok()?).strip_prefix(workspace).ok()?.strip_prefix(PROJECT).ok()?;
    let is_elsewhere = |arg: &&[u8]| arg.contains_str(workspace) || arg.starts_with(b"/dev/fd/");
    if args.iter().any(is_elsewhere) {
        return None;
    }
    let mut case = cases::ad_hoc(program, cwd.to_str()?, args);
    if *called_as == format!("{workspace}/bin/{}", program.name).as_bytes() {
        let words = [program.name.clone()].into_iter().chain(args.iter().map(crate::shell::quote));
        case.command = words.collect::<Vec<_>>().join(" ");
    }
    for (path, bytes) in notes {
        if let Ok(path) = path.strip_prefix(PROJECT) {
            case.files.insert(path.to_str()?.to_owned(), Bytes(bytes.clone()));
        }
    }
    let mut fixed = slot::environment(program, workspace);
    fixed.extend(instruments::variables(workspace));
    let is_the_drivers = |&(name, value): &(&str, &str)| {
        !["PWD", "OLDPWD", "SHLVL", "TMPDIR", "FERRY_CALLER", "_"].contains(&name)
            && fixed.get(name).is_none_or(|fixed| fixed != value)
            && !value.contains(workspace)
    };
    let mut unset = driver.caller.unset.clone();
    unset.retain(|name| !variables.contains_key(name.as_str()));
    let caller = Caller { umask: driver.caller.umask, unset, ..Caller::default() };
    let env = variables.into_iter().filter(is_the_drivers);
    Some(Case {
        name: String::new(),
        file: driver.file.clone(),
        stdin: Bytes(notes.get(Path::new("stdin")).cloned().unwrap_or_default()),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        timeout: driver.timeout,
        caller,
        ..case
    })
}
