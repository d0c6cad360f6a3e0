//! The variables that tell coverage and sanitizers where to write, and what those wrote.
//!
//! Only a build with instruments gets the variables, so no expected result can hold them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use crate::Artifacts;

/// The workspace's folder for what instrumentation writes.
pub(crate) const PROBES: &str = "probes";

/// A build with any of these in it has a runtime that reads the variables.
const SIGNS: [&str; 4] = ["GCOV_PREFIX", "SAN_OPTIONS", "__asan_init", "__ubsan_handle_"];

/// Those of a C build with instruments, in the workspace that cases see at `inside`.
pub(crate) fn variables(inside: &str) -> BTreeMap<String, String> {
    let log = format!("log_path='{inside}/{PROBES}/sanitizer'");
    let variables = [
        ("GCOV_PREFIX", format!("{inside}/{PROBES}")),
        ("GCOV_PREFIX_STRIP", Path::new(inside).iter().count().to_string()),
        ("ASAN_OPTIONS", format!("{log}:detect_leaks=0:allocator_may_return_null=1")),
        ("UBSAN_OPTIONS", format!("{log}:print_stacktrace=1")),
    ];
    variables.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// The variables that these artifacts need. A plain build needs none.
pub(crate) fn variables_for(artifacts: &Artifacts, inside: &str) -> BTreeMap<String, String> {
    if artifacts.profiled {
        return [("LLVM_PROFILE_FILE".into(), format!("{inside}/{PROBES}/%m.profraw"))].into();
    }
    let mut files = [&artifacts.program].into_iter().chain(artifacts.others.values());
    if files.any(|bytes| SIGNS.iter().any(|sign| bytes.contains_str(sign))) {
        return variables(inside);
    }
    BTreeMap::new()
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
