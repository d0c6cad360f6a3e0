//! A crate's dependencies: which are allowed, and fetching those.

use std::fs;
use std::path::Path;

use ferry_boundary::CAPI;
use ferry_model::config::decode;
use ferry_model::gate::Finding;
use ferry_model::text::{line_at, tail};
use ferry_model::{Context, Digest, Error, Result};
use toml::{Table, Value};

use super::{Policy, Toolchain, cargo};
use crate::files;

const FILE: &str = "Cargo.toml";

pub(super) struct Manifest {
    table: Table,
    /// The dependencies of the crate for any target, each with its name in the manifest.
    dependencies: Vec<(String, Value)>,
    /// The member that holds a library's C interface.
    pub(super) capi: Option<Capi>,
}

pub(super) struct Capi {
    /// Its name for cargo.
    pub(super) package: String,
    /// Its name for rustc.
    pub(super) krate: String,
    /// Its first source file, from its own folder.
    pub(super) root: String,
    /// Its manifest to build with.
    pub(super) text: String,
}

impl Manifest {
    pub(super) fn read(dir: &Path, policy: &Policy) -> Result<Self, Vec<Finding>> {
        let mut manifest = Self::read_one(dir, FILE, &policy.crates)?;
        // Without this, cargo would look for a workspace in the folders above.
        let workspace = manifest.table.entry("workspace").or_insert_with(|| Table::new().into());
        if policy.library().is_none() {
            return Ok(manifest);
        }
        if let Some(workspace) = workspace.as_table_mut() {
            workspace.insert("members".to_owned(), vec![CAPI].into());
            workspace.remove("default-members");
        }
        let allowed = [&policy.crates[..], &["libc".to_owned()]].concat();
        let Self { table, dependencies, .. } =
            Self::read_one(dir, &format!("{CAPI}/{FILE}"), &allowed)?;
        let text_at = |section, key| table.get(section)?.get(key)?.as_str();
        let package = text_at("package", "name").unwrap_or_default().to_owned();
        let krate = text_at("lib", "name").unwrap_or(&package).replace('-', "_");
        let root = text_at("lib", "path").unwrap_or("src/lib.rs").to_owned();
        manifest.capi = Some(Capi { package, krate, root, text: table.to_string() });
        manifest.dependencies.extend(dependencies);
        Ok(manifest)
    }

    /// Reads the manifest `file`, which may depend on the crates `allowed`.
    fn read_one(dir: &Path, file: &str, allowed: &[String]) -> Result<Self, Vec<Finding>> {
        let path = dir.join(file);
        let is_linked =
            Path::new(file).ancestors().any(|part| part != "" && dir.join(part).is_symlink());
        let Some(bytes) = fs::read(&path).ok().filter(|_| !is_linked) else {
            return Err(vec![Finding::new("build", format!("the crate has no {file}"))]);
        };
        let text = decode(&bytes);
        let mut table: Table = toml::from_str(&text).map_err(|error| {
            let line = error.span().map_or(1, |span| line_at(&text, span.start));
            vec![Finding::new("build", error.message().trim()).at(file, line)]
        })?;
        if let Some(key) = ["patch", "replace"].into_iter().find(|key| table.contains_key(*key)) {
            let message = format!("[{key}] is not allowed: crates must come from crates.io");
            return Err(vec![Finding::new("crate", message)]);
        }

        let mut dependencies = take_dependencies(&mut table);
        let targets = table.get_mut("target").and_then(Value::as_table_mut).into_iter().flatten();
        for target in targets.filter_map(|(_, target)| target.as_table_mut()) {
            dependencies.extend(take_dependencies(target));
        }
        let is_the_core = |spec: &Value| {
            let path = spec.get("path").and_then(Value::as_str);
            file != FILE && path.is_some_and(|path| Path::new(path) == "..")
        };
        dependencies.retain(|(_, spec)| !is_the_core(spec));
        let refusal = |(name, spec): &(String, Value)| {
            let package = spec.get("package").and_then(Value::as_str).unwrap_or(name);
            let elsewhere = ["path", "git", "registry", "registry-index", "workspace"];
            let message = if elsewhere.iter().any(|key| spec.get(key).is_some()) {
                format!("the crate `{package}` must come from crates.io")
            } else if !allowed.iter().any(|allowed| allowed == package) {
                format!("the crate `{package}` is not on the allowed list")
            } else {
                return None;
            };
            let line = text.lines().position(|line| line.contains(package)).unwrap_or(0) + 1;
            Some(Finding::new("crate", message).at(file, line.try_into().unwrap_or(1)))
        };
        let refused: Vec<_> = dependencies.iter().filter_map(refusal).collect();
        if refused.is_empty() { Ok(Self { table, dependencies, capi: None }) } else { Err(refused) }
    }

    /// The manifest to build with.
    pub(super) fn text(&self) -> String {
        self.table.to_string()
    }

    /// Makes sure that `folder/vendor` holds the dependencies, at the versions of `lockfile` if any.
    ///
    /// This runs outside the sandbox, with the user's registry settings. So cargo is shown only a
    /// manifest of Ferry's making, and compiles nothing.
    pub(super) fn fetch(
        &self,
        toolchain: &Toolchain,
        folder: &Path,
        lockfile: &Path,
    ) -> Result<Option<Finding>> {
        let mut manifest: Table = toml::toml! {
            [package]
            name = "fetch"
            edition = "2024"
            [lib]
            path = "Cargo.toml"
            [workspace]
        };
        let mut wanted = Table::new();
        for (index, (name, spec)) in self.dependencies.iter().enumerate() {
            // A table of its own for each lets two targets ask for different versions.
            let one = Table::from_iter([(name.clone(), spec.clone())]);
            let table = Table::from_iter([("dependencies".to_owned(), one.into())]);
            wanted.insert(format!("cfg(wanted{index})"), table.into());
        }
        manifest.insert("target".to_owned(), wanted.into());
        let manifest = manifest.to_string();
        // A lock file can name other sources, which are not for the crate to choose.
        let is_local = |lock: &String| {
            let mut sources =
                lock.lines().filter(|line| line.contains('+') && line.contains("source"));
            sources.all(|line| {
                line.ends_with("\"registry+https://github.com/rust-lang/crates.io-index\"")
            })
        };
        let lock = fs::read_to_string(lockfile).ok().filter(|_| !lockfile.is_symlink());
        let lock = lock.filter(is_local).unwrap_or_default();
        let key = Digest::of_all([&manifest, &lock, &toolchain.version]);
        if fs::read(folder.join("key")).is_ok_and(|fetched| fetched == key.as_ref()) {
            return Ok(None);
        }

        let prepare = || {
            files::remove(&folder.join("key"))?;
            fs::create_dir_all(folder.join("vendor"))?;
            fs::write(folder.join(FILE), &manifest)?;
            fs::write(folder.join("Cargo.lock"), &lock)
        };
        prepare().cannot("prepare to fetch crates")?;
        if !self.dependencies.is_empty() {
            let output = cargo::vendor(toolchain, folder, &["--versioned-dirs"])?;
            let said = String::from_utf8_lossy(&output.stderr);
            let crates_fault = ["no matching package", "failed to select", "failed to parse"];
            if !output.status.success() && crates_fault.iter().any(|sign| said.contains(sign)) {
                return Ok(Some(
                    Finding::new("build", "cannot resolve the dependencies").detail(said),
                ));
            } else if !output.status.success() {
                return Err(Error::system(format!("cannot fetch crates: {}", tail(&said, 8)))
                    .hint("check the network and cargo's registry settings, and try again"));
            }
        }
        fs::write(folder.join("key"), key).cannot("note the fetched crates")?;
        Ok(None)
    }
}

/// Lists what a build needs, and removes what only the crate's own tests do.
fn take_dependencies(table: &mut Table) -> Vec<(String, Value)> {
    table.retain(|key, _| key.replace('_', "-") != "dev-dependencies");
    let kinds = table.iter().filter(|(key, _)| key.ends_with("dependencies"));
    kinds.filter_map(|(_, kind)| kind.as_table().cloned()).flatten().collect()
}
