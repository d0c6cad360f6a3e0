//! Sorting the files of a project's test folders into families that are likely to run alike.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::config::Sidecars;

use super::split;

const STDIN: &[&str] = &["in", "stdin", "input"];
const STDOUT: &[&str] = &[
    "expected", "expout", "stdout", "golden", "exp", "ok", "good", "right", "ans", "output", "out",
];
const STDERR: &[&str] = &["experr", "stderr", "err"];
const STATUS: &[&str] = &["exprc", "rc", "status", "exit"];
const NEVER: &[&str] =
    &["am", "at", "bad", "build", "cmake", "gz", "h", "log", "m4", "o", "tar", "trs"];

/// So many files that start alike, as `t.1` and `t.for` do, are a family whatever their endings.
const PREFIX_FAMILY: usize = 6;

/// Files that one glob matches.
#[derive(Debug)]
pub(super) struct Family<'a> {
    pub(super) glob: String,
    /// Files that the glob matches but that are no cases.
    pub(super) exclude: Vec<String>,
    pub(super) files: Vec<&'a str>,
    /// The folder that holds them all.
    pub(super) folder: &'a str,
    /// They are in a folder of benchmarks, or their runner times them.
    pub(super) slow: bool,
    pub(super) stdin: Option<String>,
    pub(super) expect: Sidecars,
    /// The files in `folder` that look like input for all of them: each list is one guess.
    pub(super) data: Vec<Vec<&'a str>>,
    /// The options that a script beside them puts before a file, as words of a command.
    pub(super) options: Option<String>,
}

/// Whether a folder of this name is likely to hold cases.
pub(super) fn is_for_tests(name: &str) -> bool {
    let starts = ["test", "regress", "bugs", "example", "sample", "fixture", "golden", "vector"];
    let name = name.to_lowercase();
    ["t", "spec", "specs", "cases", "check", "checks", "e2e"].contains(&&*name)
        || name.ends_with("tests")
        || is_for_speed(&name)
        || starts.iter().any(|start| name.starts_with(start))
}

fn is_for_speed(name: &str) -> bool {
    name.starts_with("bench") || name == "perf"
}

/// The families among a project's files, largest first.
pub(super) fn find(files: &[String]) -> Vec<Family<'_>> {
    let mut by_top: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for file in files.iter().filter(|file| !file.ends_with('~')) {
        if let Some(top) = top_folder(file) {
            by_top.entry(top).or_default().insert(file);
        }
    }
    let mut families = Vec::new();
    for (top, all) in &by_top {
        let mut by_pattern: BTreeMap<String, Vec<&str>> = BTreeMap::new();
        let cases: Vec<_> = all.iter().copied().filter(|file| is_case(file, all)).collect();
        let prefixes = prefixes(&cases);
        // Among `t.1` and `t.for`, `t.in` and `t.exit` are cases too.
        let by_prefix = |file: &str| prefixes.contains(split(stem_and_extension(file).0).1);
        for file in all.iter().copied().filter(|file| by_prefix(file) || is_case(file, all)) {
            by_pattern.entry(pattern(file, &prefixes)).or_default().push(file);
        }
        families.extend(
            by_pattern.into_iter().map(|(pattern, cases)| family(top, &pattern, cases, all, files)),
        );
    }
    families.retain(|family| family.exclude.len() <= family.files.len());
    families.sort_by_key(|family| std::cmp::Reverse(family.files.len()));
    families
}

/// The folder of benchmarks that a file is in, or else its outermost folder of tests.
fn top_folder(file: &str) -> Option<&str> {
    let folders = || file.match_indices('/').map(|(at, _)| &file[..at]);
    let slow = folders().find(|folder| is_for_speed(split(folder).1));
    // In TRACTOR's layout, `test_case` is the program.
    slow.or_else(|| {
        folders().find(|folder| is_for_tests(split(folder).1) && *folder != "test_case")
    })
}

fn is_case(file: &str, all: &BTreeSet<&str>) -> bool {
    let (stem, extension) = stem_and_extension(file);
    let name = split(file).1.to_lowercase();
    let has_sibling = |wanted: &dyn Fn(&str) -> bool| {
        let siblings = all.range(stem..).take_while(|other| other.starts_with(stem));
        siblings
            .map(|other| stem_and_extension(other))
            .any(|(its, ending)| its == stem && wanted(ending))
    };
    let is_result =
        |ending: &str| [STDOUT, STDERR, STATUS, NEVER].iter().any(|kind| kind.contains(&ending));
    let is_stdin = STDIN.contains(&extension)
        && (all.contains(stem)
            || has_sibling(&|ending| !is_result(ending) && !STDIN.contains(&ending)));
    let is_drivers_input = extension != "sh" && has_sibling(&|ending| ending == "sh");
    let is_paperwork =
        ["readme", "makefile", "cmakelists", "license"].iter().any(|word| name.starts_with(word));
    !(is_result(extension) || is_stdin || is_drivers_input || is_paperwork)
}

/// What comes before the first dot, where that groups the files better than their endings do.
fn prefixes<'a>(files: &[&'a str]) -> BTreeSet<&'a str> {
    let mut endings: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for file in files {
        if let Some((prefix, _)) = split(file).1.split_once('.') {
            endings.entry(prefix).or_default().insert(stem_and_extension(file).1);
        }
    }
    endings
        .into_iter()
        .filter(|(_, found)| found.len() >= PREFIX_FAMILY)
        .map(|(prefix, _)| prefix)
        .collect()
}

fn pattern(file: &str, prefixes: &BTreeSet<&str>) -> String {
    match split(file).1.split_once('.') {
        Some((prefix, _)) if prefixes.contains(prefix) => format!("{}.*", globset::escape(prefix)),
        Some(_) => format!("*.{}", globset::escape(stem_and_extension(file).1)),
        None => "*".into(),
    }
}

fn family<'a>(
    top: &'a str,
    pattern: &str,
    files: Vec<&'a str>,
    all: &BTreeSet<&'a str>,
    project: &[String],
) -> Family<'a> {
    let first = split(files[0]).0;
    let flat = files.iter().all(|file| split(file).0 == first);
    let folder = if flat { first } else { top };
    let glob = format!("{}/{}{pattern}", globset::escape(folder), if flat { "" } else { "**/" });
    let sidecar = |endings: &[&str]| {
        let uses = |template: &String| {
            let paths = files.iter().map(|file| beside(file, template));
            paths
                .filter(|path| all.contains(&**path) && files.binary_search(&&**path).is_err())
                .count()
        };
        let templates =
            endings.iter().flat_map(|end| [format!("{{stem}}.{end}"), format!("{{file}}.{end}")]);
        templates.rev().max_by_key(uses).filter(|template| uses(template) > 0)
    };
    let is_data = |file: &&str| {
        let (its_folder, name) = split(file);
        its_folder == folder
            && !files.contains(file)
            && (name.starts_with("test.") || name.contains("data") || name.starts_with("input"))
    };
    Family {
        exclude: strays(&glob, top, &files, project),
        slow: is_for_speed(split(top).1),
        stdin: sidecar(STDIN),
        expect: Sidecars {
            stdout: sidecar(STDOUT),
            stderr: sidecar(STDERR),
            output: None,
            status: sidecar(STATUS),
        },
        data: all.iter().copied().filter(is_data).map(|file| vec![file]).collect(),
        options: None,
        glob,
        folder,
        files,
    }
}

/// A few globs for what `glob` matches besides `files`.
fn strays(glob: &str, top: &str, files: &[&str], project: &[String]) -> Vec<String> {
    let Ok(built) = globset::GlobBuilder::new(glob).literal_separator(true).build() else {
        return Vec::new();
    };
    let (matcher, members) = (built.compile_matcher(), BTreeSet::from_iter(files.iter().copied()));
    let endings: BTreeSet<_> = files.iter().map(|file| stem_and_extension(file).1).collect();
    let strays =
        project.iter().filter(|file| matcher.is_match(file) && !members.contains(file.as_str()));
    let globs = strays.map(|file| match (top_folder(file), stem_and_extension(file).1) {
        (Some(other), _) if other != top => globset::escape(other),
        (_, ending) if !ending.is_empty() && !endings.contains(ending) => {
            format!("**/*.{}", globset::escape(ending))
        }
        _ => globset::escape(file),
    });
    globs.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The path from the root that a sidecar's template gives for a file.
pub(super) fn beside(file: &str, template: &str) -> String {
    match template.strip_prefix("{stem}") {
        Some(ending) => format!("{}{ending}", stem_and_extension(file).0),
        None => template.replacen("{file}", file, 1),
    }
}

fn stem_and_extension(file: &str) -> (&str, &str) {
    file.rsplit_once('.').filter(|(_, extension)| !extension.contains('/')).unwrap_or((file, ""))
}
