//! What `Cargo.toml`, and the files that cargo reads beside it, may not ask for.

use std::collections::BTreeSet;

use ferry_model::gate::Finding;
use ferry_model::text::line_at;
use toml::{Table, Value};

use super::boundary::is_in_capi;
use super::code::{BLANKET_LINTS, BROAD_LINTS};
use super::includes::beside;
use super::{Policy, rule};
use crate::rust::Files;

/// Every `Cargo.toml` of a crate: a workspace has several.
pub(super) struct Manifests {
    readable: Vec<Manifest>,
    unreadable: Vec<Finding>,
}

struct Manifest {
    path: String,
    text: String,
    table: Table,
}

pub(super) fn read(files: &Files) -> Manifests {
    let mut manifests = Manifests { readable: Vec::new(), unreadable: Vec::new() };
    if !files.contains_key("Cargo.toml") {
        manifests.unreadable.push(Finding::new(rule::MANIFEST, "the crate has no Cargo.toml"));
    }
    for (path, bytes) in files.iter().filter(|(path, _)| file_name(path) == "Cargo.toml") {
        let text = String::from_utf8_lossy(bytes).into_owned();
        match text.parse::<Table>() {
            Ok(table) => manifests.readable.push(Manifest { path: path.clone(), text, table }),
            Err(error) => {
                let line = line_at(&text, error.span().map_or(0, |span| span.start));
                let finding = Finding::new(rule::MANIFEST, error.message().trim());
                manifests.unreadable.push(finding.at(path, line));
            }
        }
    }
    manifests
}

impl Manifests {
    pub(super) fn findings(&self, files: &Files, policy: &Policy) -> Vec<Finding> {
        let mut findings = self.unreadable.clone();
        for manifest in &self.readable {
            manifest.check_build(files, &mut findings);
            manifest.check_dependencies(policy, &mut findings);
            manifest.check_lints(&mut findings);
        }
        for path in files.keys() {
            let is_cargo_folder = path.split('/').any(|part| part == ".cargo");
            if is_cargo_folder || file_name(path).starts_with("rust-toolchain") {
                let message = "this file changes how the crate is built";
                findings.push(Finding::new(rule::CARGO_CONFIG, message).at(path, 1));
            }
        }
        findings
    }

    /// The files that the manifests name as a library or a binary.
    pub(super) fn roots(&self) -> Vec<String> {
        let paths = self.readable.iter().flat_map(|manifest| {
            manifest.target_paths().filter_map(|path| beside(&manifest.path, path))
        });
        paths.collect()
    }

    pub(super) fn unlisted_crates(&self, policy: &Policy) -> Vec<String> {
        let names = self.readable.iter().flat_map(|manifest| {
            manifest.dependencies().filter_map(|(key, entry)| manifest.unlisted(key, entry, policy))
        });
        names.map(str::to_owned).collect::<BTreeSet<_>>().into_iter().collect()
    }
}

impl Manifest {
    fn check_build(&self, files: &Files, findings: &mut Vec<Finding>) {
        let package = |key| self.get("package", key).or_else(|| self.get("project", key));
        let script = beside(&self.path, "build.rs").filter(|path| files.contains_key(path));
        match (package("build"), script) {
            (Some(Value::Boolean(false)), _) | (None, None) => {}
            (None, Some(script)) => {
                let message = "a build script is not allowed";
                findings.push(Finding::new(rule::BUILD_SCRIPT, message).at(script, 1));
            }
            (Some(_), _) => {
                findings.push(self.at(
                    "build",
                    rule::BUILD_SCRIPT,
                    "a build script is not allowed",
                ));
            }
        }
        let library = self.table.get("lib").map(Value::to_string).unwrap_or_default();
        if library.replace('_', "-").contains("proc-macro") {
            findings.push(self.at("proc", rule::BUILD_SCRIPT, "a procedural macro is not allowed"));
        }
        if package("links").is_some() {
            findings.push(self.at("links", rule::EXTERN, "`links` names a native library"));
        }
        if package("workspace").is_some() {
            let message = "`package.workspace` takes settings from outside the crate";
            findings.push(self.at("workspace", rule::CARGO_CONFIG, message));
        }
        if self.table.contains_key("cargo-features") {
            let message = "unstable cargo features are not allowed";
            findings.push(self.at("cargo-features", rule::CARGO_CONFIG, message));
        }
        let members = self.get("workspace", "members").and_then(Value::as_array);
        let members = members.into_iter().flatten().filter_map(Value::as_str);
        for path in self.target_paths().chain(members) {
            if beside(&self.path, path).is_none() {
                let message = format!("`{path}` is outside the crate");
                findings.push(self.at(path, rule::INCLUDE, message));
            }
        }
    }

    fn check_dependencies(&self, policy: &Policy, findings: &mut Vec<Finding>) {
        for table in ["patch", "replace"].into_iter().filter(|key| self.table.contains_key(*key)) {
            let message = format!("`[{table}]` swaps a crate for other code");
            findings.push(self.at(table, rule::DEPENDENCY, message));
        }
        let is_the_core = |entry: &Value| {
            let path = entry.get("path").and_then(Value::as_str);
            self.is_capi(policy)
                && path.and_then(|it| beside(&self.path, it)).as_deref() == Some("")
        };
        if self.is_capi(policy) && !self.dependencies().any(|(_, entry)| is_the_core(entry)) {
            let message = "capi/ does not depend on the safe core, as `path = \"..\"`";
            findings.push(self.at("[dependencies", rule::LOGIC, message));
        }
        for (key, entry) in self.dependencies().filter(|(_, entry)| !is_the_core(entry)) {
            if let Some(source) = foreign_source(entry) {
                let message =
                    format!("`{key}` is a {source} dependency; only crates.io is allowed");
                findings.push(self.at(key, rule::DEPENDENCY, message));
            } else if let Some(name) = self.unlisted(key, entry, policy) {
                let message = format!("the crate `{name}` is not on the allowed list");
                findings.push(self.at(key, rule::UNLISTED_CRATE, message));
            }
        }
    }

    fn check_lints(&self, findings: &mut Vec<Finding>) {
        let tables = [self.table.get("lints"), self.get("workspace", "lints")];
        let tools = tables.into_iter().flat_map(entries);
        for (lint, setting) in tools.flat_map(|(_, lints)| entries(Some(lints))) {
            let name = lint.replace('-', "_");
            let is_wide = BLANKET_LINTS.contains(&&*name) || BROAD_LINTS.contains(&&*name);
            if is_wide && setting.get("level").unwrap_or(setting).as_str() == Some("allow") {
                let message = format!("allowing `{lint}` here hides warnings wholesale");
                findings.push(self.at(lint, rule::SILENCED_WARNINGS, message));
            }
        }
    }

    fn dependencies(&self) -> impl Iterator<Item = (&str, &Value)> {
        let platforms = entries(self.table.get("target")).map(|(_, platform)| platform);
        let nested = platforms.chain(self.table.get("workspace")).filter_map(Value::as_table);
        std::iter::once(&self.table)
            .chain(nested)
            .flatten()
            .filter(|(key, _)| key.ends_with("dependencies"))
            .flat_map(|(_, table)| entries(Some(table)))
    }

    /// The real name of a dependency from crates.io, if the policy does not allow it.
    fn unlisted<'a>(&self, key: &'a str, entry: &'a Value, policy: &Policy) -> Option<&'a str> {
        let name = entry.get("package").and_then(Value::as_str).unwrap_or(key);
        let is_same = |allowed: &String| allowed.replace('_', "-") == name.replace('_', "-");
        let is_allowed =
            policy.allowed_crates.iter().any(is_same) || name == "libc" && self.is_capi(policy);
        let is_judged_elsewhere =
            foreign_source(entry).is_some() || entry.get("workspace").is_some();
        (!is_judged_elsewhere && !is_allowed).then_some(name)
    }

    fn is_capi(&self, policy: &Policy) -> bool {
        policy.boundary.is_some() && is_in_capi(&self.path)
    }

    fn target_paths(&self) -> impl Iterator<Item = &str> {
        let binaries = self.table.get("bin").and_then(Value::as_array).into_iter().flatten();
        binaries.chain(self.table.get("lib")).filter_map(|target| target.get("path")?.as_str())
    }

    fn get(&self, table: &str, key: &str) -> Option<&Value> {
        self.table.get(table)?.get(key)
    }

    /// A finding on the line that starts with `word`, or else first mentions it.
    fn at(&self, word: &str, rule: &str, message: impl Into<String>) -> Finding {
        let start = self.text.find(&format!("\n{word}")).map(|newline| newline + 1);
        let offset = start.or_else(|| self.text.find(word)).unwrap_or(0);
        Finding::new(rule, message).at(&self.path, line_at(&self.text, offset))
    }
}

fn entries(table: Option<&Value>) -> impl Iterator<Item = (&str, &Value)> {
    table.and_then(Value::as_table).into_iter().flatten().map(|(key, value)| (key.as_str(), value))
}

fn foreign_source(entry: &Value) -> Option<&'static str> {
    ["path", "git", "registry", "registry-index"].into_iter().find(|key| entry.get(key).is_some())
}

fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}
