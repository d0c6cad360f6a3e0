//! The variables that tell coverage and sanitizers where to write, and what those wrote.
//!
//! Only a build with instruments gets the variables, so no expected result can hold them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::Artifacts;

/// The workspace's folder for what instrumentation writes.
pub(crate) const PROBES: &str = "probes";

/// A sanitizer's runtime has one of these in it, whether it is linked in or loaded.
const SANITIZER_SIGNS: [&str; 4] =
    ["__asan_init", "__ubsan_handle_", "AddressSanitizer", "UndefinedBehaviorSanitizer"];

/// A runtime for coverage has all of these in it. A program may well have one for its own reasons.
const COVERAGE_SIGNS: [&str; 3] = ["GCOV_PREFIX", "GCOV_PREFIX_STRIP", ".gcda"];

/// Those of every instrument of the C, in the workspace that cases see at `inside`.
pub(crate) fn variables(inside: &str) -> BTreeMap<String, String> {
    let log = format!("log_path='{inside}/{PROBES}/sanitizer'");
    let variables = [
        ("GCOV_PREFIX", format!("{inside}/{PROBES}")),
        ("GCOV_PREFIX_STRIP", Path::new(inside).iter().count().to_string()),
        ("ASAN_OPTIONS", format!("{log}:detect_leaks=0:allocator_may_return_null=1")),
        ("UBSAN_OPTIONS", log.clone()),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// The variables that these artifacts need. A plain build needs none.
pub(crate) fn variables_for(artifacts: &Artifacts, inside: &str) -> BTreeMap<String, String> {
    if artifacts.profiled {
        return [("LLVM_PROFILE_FILE".into(), format!("{inside}/{PROBES}/%m.profraw"))].into();
    }
    let mut variables = variables(inside);
    // The spy finds its folder by them, and passes them on to a program that it does not know.
    if artifacts.is_spy {
        return variables;
    }
    let has = |sign: &&str| artifacts.contents().any(|bytes| bytes.contains_str(sign));
    let has_coverage = artifacts.notes.is_some() || COVERAGE_SIGNS.iter().all(has);
    let has_sanitizer = SANITIZER_SIGNS.iter().any(has);
    variables.retain(|name, _| if name.starts_with("GCOV") { has_coverage } else { has_sanitizer });
    variables
}

/// `text` as it would be without the variables, if it lists the environment.
pub(crate) fn hide(variables: &BTreeMap<String, String>, mut text: Vec<u8>) -> Vec<u8> {
    if variables.is_empty() || !text.contains_str(PROBES) {
        return text;
    }
    for (name, value) in variables {
        for end in ["\n", "\0"] {
            text = text.replace(format!("{name}={value}{end}"), "");
        }
    }
    text
}

/// The logs of the sanitizers in all of a run's processes, in the order in which those started.
pub(crate) fn sanitizer_report(probes: &BTreeMap<PathBuf, Vec<u8>>) -> Option<String> {
    let is_log = |path: &Path| path.file_stem().is_some_and(|stem| stem == "sanitizer");
    let mut logs: Vec<_> = probes.iter().filter(|(path, _)| is_log(path)).collect();
    // A log's name ends in its process's number, so the shorter name is the earlier one.
    logs.sort_by_key(|(path, _)| path.as_os_str().len());
    let texts: Vec<_> = logs.into_iter().map(|(_, text)| text.to_str_lossy()).collect();
    (!texts.is_empty()).then(|| texts.join("\n"))
}
