//! Which files become part of the program, following `#[path]` and the `include` macros.

use std::collections::{BTreeMap, BTreeSet};

use ferry_model::gate::Finding;

use super::code::is_renamed;
use super::rule;
use super::tokens::Source;
use crate::rust::Files;

/// Everything that the compiler may read.
pub(super) struct Program<'a> {
    /// Every `.rs` file, and every other file that is compiled as Rust.
    pub sources: Vec<Source>,
    /// The files of `include_str!` and `include_bytes!` outside tests.
    pub data: BTreeMap<&'a str, &'a [u8]>,
    /// The sources that only `cargo test` compiles.
    test_files: BTreeSet<String>,
}

impl Program<'_> {
    /// The sources that go into the binary.
    pub(super) fn shipped(&self) -> impl Iterator<Item = &Source> {
        self.sources.iter().filter(|source| !self.test_files.contains(&source.path))
    }
}

/// A place where one file names another.
struct Reference {
    index: usize,
    /// `None` if the path is computed.
    path: Option<String>,
    is_code: bool,
}

/// `roots` are the files that the manifest names as targets.
pub(super) fn follow<'a>(
    files: &'a Files,
    roots: &[String],
    findings: &mut Vec<Finding>,
) -> Program<'a> {
    let is_source = |path: &String| path.ends_with(".rs") || roots.contains(path);
    let mut sources: Vec<Source> = files
        .iter()
        .filter(|(path, _)| is_source(path))
        .map(|(path, bytes)| Source::new(path, bytes))
        .collect();
    let mut test_files = test_files(&sources, roots);
    let indirect = sources.iter().any(builds_macro_calls);
    let mut data = BTreeMap::new();

    let mut next = 0;
    while let Some(source) = sources.get(next) {
        next += 1;
        let mut compiled = BTreeMap::new();
        for Reference { index, path, is_code } in references(source, indirect) {
            let is_shipped = !source.tokens[index].in_test && !test_files.contains(&source.path);
            let targets = path.as_deref().map(|path| resolve(files, source, index, path));
            let message = match (&path, targets.as_deref()) {
                (Some(path), Some([])) => format!("`{path}` is not a file of this crate"),
                (None, _) => "a file is included by a path that is not written out".to_owned(),
                _ => String::new(),
            };
            if !message.is_empty() && (is_code || is_shipped) {
                findings.push(source.finding(index, rule::INCLUDE, message));
            }
            for (target, bytes) in targets.into_iter().flatten() {
                if is_code {
                    compiled.insert(target, bytes);
                }
                if is_shipped && is_code {
                    test_files.remove(target);
                } else if is_shipped {
                    data.insert(target, bytes);
                }
            }
        }
        compiled.retain(|path, _| sources.iter().all(|source| source.path != *path));
        sources.extend(compiled.into_iter().map(|(path, bytes)| Source::new(path, bytes)));
    }
    Program { sources, data, test_files }
}

/// `path` as seen from the folder of `file`, or `None` if it leaves the crate.
pub(super) fn beside(file: &str, path: &str) -> Option<String> {
    let mut parts: Vec<&str> = file.split('/').collect();
    parts.pop();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    (!path.starts_with('/')).then(|| parts.join("/"))
}

/// The files that a reference can mean. Inline modules shift the folder that `#[path]` starts
/// from, so for it any file whose path ends the same way is taken as well.
fn resolve<'a>(
    files: &'a Files,
    source: &Source,
    index: usize,
    path: &str,
) -> Vec<(&'a str, &'a [u8])> {
    let Some(exact) = beside(&source.path, path) else { return Vec::new() };
    let tail = format!("/{}", path.rsplit("./").next().unwrap_or(path));
    let is_module = source.text(index) == "path";
    let is_meant = |file: &str| {
        let is_inside = file.strip_prefix(&exact).is_some_and(|rest| rest.starts_with('/'));
        file == exact || is_module && (file.ends_with(&tail) || is_inside && file.ends_with(".rs"))
    };
    let files = files.iter().map(|(file, bytes)| (file.as_str(), bytes.as_slice()));
    files.filter(|(file, _)| is_meant(file)).collect()
}

/// With `indirect`, a macro can turn a bare `include` or `path = "…"` into the real thing.
fn references(source: &Source, indirect: bool) -> Vec<Reference> {
    let literal = |index: usize| source.tokens.get(index).and_then(|token| token.string.clone());
    let is_argument = |index: usize| {
        (0..index).filter_map(|call| source.macro_arguments(call)).any(|all| all.contains(&index))
    };
    let reference = |index: usize| match source.text(index) {
        word @ ("include" | "include_str" | "include_bytes") => {
            let path = match source.macro_arguments(index) {
                Some(arguments) => literal(arguments.start),
                None if is_renamed(source, index) || indirect && is_argument(index) => None,
                None => return None,
            };
            Some(Reference { index, path, is_code: word == "include" })
        }
        "path" if source.text(index + 1) == "=" => {
            let path = literal(index + 2);
            let is_passed = indirect && path.is_some() && is_argument(index);
            let is_used = source.tokens[index].in_attribute || is_passed;
            is_used.then_some(Reference { index, path, is_code: true })
        }
        _ => None,
    };
    (0..source.tokens.len()).filter_map(reference).collect()
}

/// Whether a macro takes an attribute or the name of another macro as an argument.
fn builds_macro_calls(source: &Source) -> bool {
    (0..source.tokens.len()).filter(|&index| source.text(index) == "$").any(|index| {
        source.tokens[index].in_attribute || source.macro_arguments(index + 1).is_some()
    })
}

fn test_files(sources: &[Source], roots: &[String]) -> BTreeSet<String> {
    let modules = || sources.iter().flat_map(|source| &source.modules);
    let is_test_module = |name: &str| {
        let mut declarations = modules().filter(|(module, _)| module == name).peekable();
        declarations.peek().is_some() && declarations.all(|(_, in_test)| *in_test)
    };
    let is_test = |path: &String| {
        let mut parts = path.trim_end_matches(".rs").split('/');
        match parts.next() {
            _ if roots.contains(path) => false,
            Some("tests" | "benches" | "examples") => true,
            _ => parts.filter(|part| !["main", "lib"].contains(part)).any(is_test_module),
        }
    };
    sources.iter().map(|source| source.path.clone()).filter(is_test).collect()
}
