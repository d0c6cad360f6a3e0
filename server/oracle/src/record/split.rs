//! Splitting a driver into its calls of the program.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_model::caller::Caller;
use ferry_model::case::{Bytes, Case};
use ferry_model::config::{InsidePath, Program};
use ferry_model::{Context, Digest, Result};
use ferry_sandbox::system_path;

use crate::shell::quote;
use crate::slot::{self, PROJECT};
use crate::view::FILE_TIME;
use crate::{Artifacts, cases, files, instruments};

/// The fewest calls for which a driver is split, unless its table decides.
pub(super) const WORTH_SPLITTING: usize = 5;

/// The most calls that are kept of one driver.
const MAX_CALLS: usize = 2000;

/// The most bytes of arguments, stdin and files that a call may carry.
pub(super) const MAX_CARRIED: usize = 1 << 20;

/// How the files start in which programs wait while the spy has their places.
const REAL: &str = ".ferry-real";

/// The variables that shells, the sandbox and the spy set, and that no call is given on purpose.
pub(super) const SHELL_VARIABLES: [&str; 6] =
    ["PWD", "OLDPWD", "SHLVL", "TMPDIR", "FERRY_CALLER", "_"];

/// The files that the spy wrote for one call, by their paths from that call's folder.
pub(super) type Notes = BTreeMap<PathBuf, Vec<u8>>;

/// The C, with a script that notes each call and passes it on in the place of each program.
pub(super) struct Spy {
    pub(super) artifacts: Artifacts,
    /// The programs, by the files in which the script stands.
    pub(super) real: BTreeMap<String, Arc<[u8]>>,
}

impl Spy {
    /// `clients` are the programs in `stage` that use the library.
    pub(super) fn new(
        program: &Program,
        c: &Artifacts,
        stage: &Path,
        clients: &[InsidePath],
    ) -> Result<Self> {
        let ported = program.ported().into_iter().map(|ported| ported.binary);
        let mut real = BTreeMap::new();
        let mut files = Vec::new();
        for (index, binary) in ported.chain(clients.iter().cloned()).enumerate() {
            let path = binary.as_str();
            let bytes = match c.get(program, path) {
                Some(bytes) => bytes.clone(),
                None => fs::read(stage.join(path)).cannot(format_args!("read {path}"))?.into(),
            };
            let waits_at = if index == 0 { REAL.to_owned() } else { format!("{REAL}-{index}") };
            let inputs = format!(
                "\nferry_binary={} ferry_real={waits_at} ferry_name={} ferry_tools={} \
                 ferry_time={FILE_TIME}\n",
                quote(path),
                quote(&program.calling(&binary).name),
                system_path()
            );
            let script = include_str!("spy.sh").replacen('\n', &inputs, 1);
            files.extend([(path.to_owned(), script.as_bytes().into()), (waits_at, bytes.clone())]);
            real.insert(path.to_owned(), bytes);
        }
        let mut artifacts = c.clone().replacing(program, files);
        artifacts.is_spy = true;
        Ok(Self { artifacts, real })
    }
}

/// The driver, ready to be run with the [`Spy`].
pub(super) fn watched(driver: &Case) -> Case {
    Case { timeout: driver.timeout * super::SLOWDOWN, ..driver.clone() }
}

/// The project as the noted call sees it, with the program that was called as its first.
pub(super) fn called(program: &Program, notes: &Notes) -> Option<Program> {
    let binary = notes.get(Path::new("binary"))?.to_str().ok()?;
    Some(program.calling(&InsidePath::try_from(binary.to_owned()).ok()?))
}

/// The distinct calls among the spy's notes, in the order in which they started.
pub(super) fn calls(
    program: &Program,
    stage: &Path,
    driver: &Case,
    notes: BTreeMap<PathBuf, Vec<u8>>,
) -> Vec<Case> {
    let mut seen = HashSet::new();
    let calls = by_process(notes).filter_map(|notes| call(program, stage, driver, &notes));
    let distinct = calls.filter(|call| seen.insert(Digest::of_value(call))).take(MAX_CALLS);
    (1..)
        .zip(distinct)
        .map(|(nth, call)| Case { name: format!("{}@{nth}", driver.name), ..call })
        .collect()
}

/// The notes of each call, in the order in which the calls started.
pub(super) fn by_process(all: BTreeMap<PathBuf, Vec<u8>>) -> impl Iterator<Item = Notes> {
    let mut by_process: BTreeMap<u32, Notes> = BTreeMap::new();
    for (path, bytes) in all {
        let mut parts = path.iter();
        if let Some(pid) = parts.next().and_then(|pid| pid.to_str()?.parse().ok()) {
            by_process.entry(pid).or_default().insert(parts.collect(), bytes);
        }
    }
    by_process.into_values()
}

/// The fields of a note, each of which ends in a zero.
pub(super) fn fields<'a>(notes: &'a Notes, name: &str) -> Option<Vec<&'a [u8]>> {
    Some(notes.get(Path::new(name))?.strip_suffix(b"\0")?.split_str("\0").collect())
}

/// The call's environment.
pub(super) fn variables(notes: &Notes) -> Option<BTreeMap<&str, &str>> {
    let fields = fields(notes, "env")?.into_iter();
    Some(fields.filter_map(|variable| variable.to_str().ok()?.split_once('=')).collect())
}

/// Has the case start the program with this word.
pub(super) fn call_as(word: &str, args: &[impl AsRef<[u8]>], case: &mut Case) {
    let words = [quote(word)].into_iter().chain(args.iter().map(quote));
    case.command = words.collect::<Vec<_>>().join(" ");
}

/// A program may act on the name by which it is called. If `called_as` is a second name, the case
/// uses it too, and brings a link of that name unless the build makes one.
pub(super) fn keep_second_name(
    program: &Program,
    stage: &Path,
    called_as: &[u8],
    args: &[impl AsRef<[u8]>],
    case: &mut Case,
) {
    let called_as = called_as.to_str_lossy();
    let called_as = Path::new(&*called_as);
    let binary = Path::new(program.binary.as_str());
    let Some(name) = called_as.file_name() else { return };
    if Some(name) == binary.file_name() || *name == *program.name {
        return;
    }
    let cwd = PathBuf::from(&case.cwd);
    let places = [cwd.join(called_as), binary.with_file_name(name)];
    let mut places = places.iter().filter_map(|path| files::normalize(path));
    let built = places.find(|path| path.is_relative() && stage.join(path).is_symlink());
    let path = built.unwrap_or_else(|| {
        let link = cwd.join(name);
        let target = files::relative(binary, &cwd).to_string_lossy().into_owned();
        case.files.remove(&*link.to_string_lossy());
        case.caller.links.insert(link.to_string_lossy().into_owned(), target);
        link
    });
    let way = files::relative(&path, &cwd);
    let start = if way.starts_with("..") { "" } else { "./" };
    call_as(&format!("{start}{}", way.display()), args, case);
}

/// `None` for a call that would not be the same without its driver, or that makes calls itself.
fn call(program: &Program, stage: &Path, driver: &Case, notes: &Notes) -> Option<Case> {
    let reads_tmp = notes.keys().any(|path| path.starts_with("tmp"));
    let is_a_driver = notes.contains_key(Path::new("drives"));
    if reads_tmp || is_a_driver || notes.values().map(Vec::len).sum::<usize>() > MAX_CARRIED {
        return None;
    }
    let program = &called(program, notes)?;
    let variables = variables(notes)?;
    let workspace = variables.get("GCOV_PREFIX")?.rsplit_once('/')?.0;

    // A driver that hands its environment to the program has handed it Ferry's own variables.
    let probes = format!("{workspace}/{}", instruments::PROBES);
    if notes.iter().any(|(path, bytes)| path != Path::new("env") && bytes.contains_str(&probes)) {
        return None;
    }

    let words = fields(notes, "words")?;
    let [cwd, called_as, args @ ..] = words.as_slice() else { return None };
    let cwd =
        Path::new(cwd.to_str().ok()?).strip_prefix(workspace).ok()?.strip_prefix(PROJECT).ok()?;
    let is_elsewhere = |arg: &&[u8]| arg.contains_str(workspace) || arg.starts_with(b"/dev/fd/");
    if args.iter().any(is_elsewhere) {
        return None;
    }
    let mut case = cases::ad_hoc(program, cwd.to_str()?, args);
    if *called_as == format!("{workspace}/bin/{}", program.name).as_bytes() {
        call_as(&program.name, args, &mut case);
    }
    for (path, bytes) in notes {
        if let Ok(path) = path.strip_prefix(PROJECT) {
            case.files.insert(path.to_str()?.to_owned(), Bytes(bytes.clone()));
        }
    }
    keep_second_name(program, stage, called_as, args, &mut case);
    let mut fixed = slot::environment(program, workspace);
    fixed.extend(instruments::variables(workspace));
    let is_the_drivers = |&(name, value): &(&str, &str)| {
        !SHELL_VARIABLES.contains(&name)
            && fixed.get(name).is_none_or(|fixed| fixed != value)
            && !value.contains(workspace)
    };
    let mut unset = driver.caller.unset.clone();
    unset.retain(|name| !variables.contains_key(name.as_str()));
    let caller = Caller { umask: driver.caller.umask, unset, ..case.caller.clone() };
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
