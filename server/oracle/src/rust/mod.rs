//! Building a crate that nobody has vouched for.

mod cargo;
mod checked;
mod coverage;
mod debuggable;
mod diagnostics;
mod guided;
mod manifest;
mod products;
mod testing;

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use ferry_boundary::{CAPI, PACKAGE};
use ferry_model::gate::Finding;
use ferry_model::{Context, Result};
use ferry_sandbox::Sandbox;

pub use checked::{Checked, checked};
pub use coverage::{Counting, Region, counting, coverage};
pub use debuggable::debuggable;
pub use ferry_sandbox::Toolchain;
pub use guided::guided;
pub use products::{Products, install};
pub use testing::{Tested, test};

use self::cargo::{Cargo, Compiled};
use self::manifest::{Capi, Manifest};
use crate::Artifacts;
use crate::tree::{self, Entry, Kind};
use crate::{files, machine};

/// How long a build may take.
pub const TIMEOUT: Duration = Duration::from_secs(20 * 60);

/// What a crate may use, and what it has to yield.
#[derive(Debug, Clone, Default)]
pub struct Policy {
    /// Unsafe code and unstable features, as c2rust's output needs.
    pub allow_unsafe: bool,
    /// The crates that it may depend on.
    pub crates: Vec<String>,
    /// Its programs and its library. Without this, it yields the one binary that [`Crate`] names.
    pub products: Option<Products>,
}

/// A crate to build.
#[derive(Debug, Clone, Copy)]
pub struct Crate<'a> {
    /// The folder with its `Cargo.toml`. It is only read.
    pub dir: &'a Path,
    /// A folder that builds share to be quick. They take turns in it.
    pub target: &'a Path,
    /// The name of its binary.
    pub name: &'a str,
    /// What it may use.
    pub policy: &'a Policy,
}

/// What came of a build.
#[derive(Debug)]
pub struct Build {
    /// The optimised program, if the crate compiled, with or without warnings.
    pub binary: Option<Artifacts>,
    /// Of the rules `error`, `warning`, `unsafe`, `crate` and `build`.
    pub findings: Vec<Finding>,
    /// Whether the sandbox stopped the build at a limit, so that the verdict is not to be cached.
    pub transient: bool,
}

/// Builds a copy of the crate in the sandbox: offline, and without anyone's cargo configuration.
///
/// A build that the machine spoils, as with a full disk or a missing linker, is an error.
pub fn build(sandbox: &Sandbox, toolchain: &Toolchain, krate: Crate<'_>) -> Result<Build> {
    let cargo = match CargoBuild::enter(sandbox, toolchain, krate)? {
        Ok(cargo) => cargo,
        Err(findings) => return Ok(Build { binary: None, findings, transient: false }),
    };
    let Compiled { succeeded, mut findings, stopped } = cargo.run("build", Wrapper::Rustc)?;
    if !succeeded {
        return Ok(Build { binary: None, findings, transient: stopped });
    }
    let binary = match cargo.artifacts(Wrapper::Rustc)? {
        Ok(binary) => binary,
        Err(finding) => {
            findings.insert(0, finding);
            return Ok(Build { binary: None, findings, transient: false });
        }
    };
    let mut transient = false;
    // A caller may let dead code pass, and that must not hide a silenced warning.
    let may_pass = findings.iter().all(|finding| finding.dead_code);
    if cargo.may_silence_warnings && may_pass && !krate.policy.allow_unsafe {
        let strict = cargo.run("check", Wrapper::NoWarnings)?;
        let as_warning = |finding| Finding { rule: "warning".to_owned(), ..finding };
        // Forbidding warnings also objects to allowing one lint by name, which a crate may do.
        let names_one_lint = |finding: &Finding| {
            finding.message.contains("previous forbid") && !finding.message.contains("(warnings)")
        };
        let place = |finding: &Finding| (finding.file.clone(), finding.line, finding.dead_code);
        let shown: Vec<_> = findings.iter().map(place).collect();
        let is_hidden = |it: &Finding| it.rule != "build" && !shown.contains(&place(it));
        let hidden = strict.findings.into_iter().filter(is_hidden);
        findings.extend(hidden.filter(|finding| !names_one_lint(finding)).map(as_warning));
        transient = strict.stopped;
    }
    Ok(Build { binary: Some(binary), findings, transient })
}

/// What clippy finds with its default lints. Nothing, if the toolchain has no clippy.
pub fn clippy(sandbox: &Sandbox, toolchain: &Toolchain, krate: Crate<'_>) -> Result<Vec<Finding>> {
    if !toolchain.tool("clippy-driver").is_file() {
        return Ok(Vec::new());
    }
    let Ok(cargo) = CargoBuild::enter(sandbox, toolchain, krate)? else { return Ok(Vec::new()) };
    let findings = cargo.run("check", Wrapper::Clippy)?.findings;
    Ok(findings.into_iter().filter(|finding| finding.rule == "clippy").collect())
}

/// What cargo calls in place of rustc for the crate itself, its library and build script included,
/// but not for its dependencies. Cargo keeps the results of each wrapper apart.
#[derive(Clone, Copy)]
enum Wrapper {
    Rustc,
    NoWarnings,
    Clippy,
    Debuggable,
    Checked,
    Coverage,
    Guided { is_optimised: bool },
}

/// The shared folder, locked, with the crate copied in and its dependencies fetched.
struct CargoBuild<'a> {
    sandbox: &'a Sandbox,
    toolchain: &'a Toolchain,
    krate: Crate<'a>,
    root: PathBuf,
    /// The member that holds a library's C interface.
    capi: Option<Capi>,
    /// The crate has the word that it would need for `allow(warnings)`.
    may_silence_warnings: bool,
    /// The result is for users, so it gets the crate's own profile and not one that builds quickly.
    is_shipped: bool,
    _lock: File,
}

impl<'a> CargoBuild<'a> {
    fn enter(
        sandbox: &'a Sandbox,
        toolchain: &'a Toolchain,
        krate: Crate<'a>,
    ) -> Result<Result<Self, Vec<Finding>>> {
        let manifest = match Manifest::read(krate.dir, krate.policy) {
            Ok(manifest) => manifest,
            Err(findings) => return Ok(Err(findings)),
        };
        let lock = || {
            fs::create_dir_all(krate.target.join("target"))?;
            let lock = File::create(krate.target.join("lock"))?;
            lock.lock()?;
            Ok::<_, io::Error>((krate.target.canonicalize()?, lock))
        };
        let (root, _lock) = lock().cannot(format_args!("use {}", krate.target.display()))?;
        machine::check_cargo_folder(&root)?;
        let lockfile = krate.dir.join("Cargo.lock");
        if let Some(finding) = manifest.fetch(toolchain, &root.join("crates"), &lockfile)? {
            return Ok(Err(vec![finding]));
        }
        let may_silence_warnings = copy_in(krate.dir, &manifest, &root)?;
        if let Some(package) = krate.policy.library() {
            let files = package.files().into_iter();
            let overlay = files.map(|(path, bytes)| (format!("{PACKAGE}/{path}"), Some(bytes)));
            files::remove(&root.join("crate").join(PACKAGE)).cannot("copy the crate")?;
            tree::apply(&overlay.collect(), &root.join("crate"))?;
        }
        let capi = manifest.capi;
        Ok(Ok(Self {
            sandbox,
            toolchain,
            krate,
            root,
            capi,
            may_silence_warnings,
            is_shipped: false,
            _lock,
        }))
    }

    /// Builds or checks the programs, and then the library.
    fn run(&self, verb: &str, wrapper: Wrapper) -> Result<Compiled> {
        let cargo = self.cargo().wrapper(&self.script(wrapper)?);
        let bins = self.programs().into_iter().map(|(name, _)| format!("--bin={name}"));
        let bins: Vec<String> = bins.collect();
        let mut compiled = Compiled { succeeded: true, findings: Vec::new(), stopped: false };
        if !bins.is_empty() {
            let bins = bins.iter().map(String::as_str);
            compiled =
                cargo.compile(&[verb, "--release"].into_iter().chain(bins).collect::<Vec<_>>())?;
        }
        let Some(capi) = self.capi.as_ref().filter(|_| compiled.succeeded) else {
            return Ok(compiled);
        };
        let package = format!("--package={}", capi.package);
        let mut library = match verb {
            "build" => {
                cargo.compile(&["rustc", "--release", "--lib", &package, "--crate-type=staticlib"])
            }
            _ => cargo.compile(&[verb, "--release", "--lib", &package]),
        }?;
        // Both calls report on the core.
        compiled.findings.retain(|finding| !library.findings.contains(finding));
        library.findings.extend(compiled.findings);
        Ok(library)
    }

    /// Writes the wrapper's script, and returns its path.
    fn script(&self, wrapper: Wrapper) -> Result<PathBuf> {
        let policy = self.krate.policy;
        let calling = |name: &str, call| (name.to_owned(), format!("#!/bin/sh\nexec {call}\n"));
        let (script, text) = match wrapper {
            Wrapper::Rustc if policy.allow_unsafe => calling("lenient", r#""$@""#),
            Wrapper::Rustc if self.capi.is_some() => {
                let lint = by_member("unsafe_op_in_unsafe_fn", "unsafe_code");
                calling("boundary", &format!(r#""$@" -F {lint}"#))
            }
            Wrapper::Rustc => calling("safe", r#""$@" -F unsafe_code"#),
            Wrapper::NoWarnings => calling("strict", r#""$@" -F warnings"#),
            Wrapper::Clippy => calling("clippy", r#"clippy-driver "$@" --cap-lints warn"#),
            Wrapper::Coverage => {
                calling("counting", r#""$@" -C instrument-coverage -C opt-level=1 -C strip=none"#)
            }
            Wrapper::Debuggable => debuggable::wrapper(),
            Wrapper::Checked => checked::wrapper(),
            Wrapper::Guided { is_optimised } => guided::wrapper(is_optimised),
        };
        let script = self.root.join(script);
        if !script.exists() {
            let draft = script.with_extension("new");
            files::write(&draft, text.as_bytes(), true)
                .and_then(|()| fs::rename(draft, &script))
                .cannot("write a wrapper for rustc")?;
        }
        Ok(script)
    }

    fn cargo(&self) -> Cargo<'_> {
        let Self { toolchain, root, krate: Crate { policy, .. }, .. } = self;
        let vendor = root.join("crates/vendor");
        let cargo = Cargo::new(self.sandbox, toolchain, &root.join("crate"), &vendor, root)
            .env("RUSTC_BOOTSTRAP", if policy.allow_unsafe { "1" } else { "0" });
        if self.is_shipped {
            return cargo;
        }
        cargo
            .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "3")
            .env("CARGO_PROFILE_RELEASE_INCREMENTAL", "true")
            .env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", "16")
            .env("CARGO_PROFILE_RELEASE_LTO", "false")
            .env("CARGO_PROFILE_RELEASE_DEBUG", "false")
    }
}

/// A word of a wrapper's script, which is `in_capi` for that member and `elsewhere` for any other.
fn by_member(in_capi: &str, elsewhere: &str) -> String {
    format!(
        r#""$(case $CARGO_MANIFEST_DIR in (*/crate/{CAPI}) echo {in_capi} ;; (*) echo {elsewhere} ;; esac)""#
    )
}

/// Copies the crate afresh. Every file is then newer than the last build, so cargo cannot take that
/// for this one, while rustc still reuses the work for what has not changed.
///
/// Returns whether any file has the word `warnings`.
fn copy_in(dir: &Path, manifest: &Manifest, root: &Path) -> Result<bool> {
    let mut entries = tree::list_crate(dir)?;
    entries.retain(|entry| entry.path != Path::new("Cargo.toml"));
    let copy = || {
        let to = root.join("crate");
        for folder in [&to, &root.join("home")] {
            files::remove(folder)?;
            fs::create_dir(folder)?;
        }
        let text = manifest.text();
        let mut has_word = text.contains("warnings");
        fs::write(to.join("Cargo.toml"), text)?;
        for Entry { path, kind } in &entries {
            match kind {
                Kind::Folder => fs::create_dir(to.join(path))?,
                Kind::Link(target) => symlink(target, to.join(path))?,
                Kind::File(_) => {
                    let bytes = fs::read(dir.join(path))?;
                    has_word |= bytes.contains_str("warnings");
                    fs::write(to.join(path), bytes)?;
                }
            }
        }
        if let Some(capi) = &manifest.capi {
            fs::write(to.join(CAPI).join("Cargo.toml"), &capi.text)?;
        }
        Ok::<_, io::Error>(has_word)
    };
    copy().cannot("copy the crate")
}
