//! The files that a build of a crate yields: its programs, and its library as the C's was linked.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_boundary::{PACKAGE, Package};
use ferry_model::config::{Executable, LIBRARY_FILE};
use ferry_model::gate::Finding;
use ferry_model::text::tail;
use ferry_model::{Context, Result};
use ferry_sandbox::Sandbox;

use super::{CargoBuild, Crate, Policy, Toolchain, Wrapper, guided};
use crate::shell::quote;
use crate::{Artifacts, files, machine, tree};

/// The folder in cargo's `target` to which the library is installed.
const INSTALLED: &str = "target/installed";

/// What a crate has to yield.
#[derive(Debug, Clone, Default)]
pub struct Products {
    /// Its binaries, each with the file that it replaces.
    pub programs: Vec<Executable>,
    /// The library of its member `capi/`.
    pub library: Option<Arc<Package>>,
}

impl Policy {
    /// The library that the crate has to yield.
    pub fn library(&self) -> Option<&Package> {
        self.products.as_ref()?.library.as_deref()
    }
}

/// Builds the crate, and writes its library's `lib/` and `include/` to `dir`. The inner error is why
/// it does not build.
pub fn install(
    sandbox: &Sandbox,
    toolchain: &Toolchain,
    krate: Crate<'_>,
    dir: &Path,
) -> Result<Result<(), Vec<Finding>>> {
    let cargo = match CargoBuild::enter(sandbox, toolchain, krate)? {
        Ok(cargo) => CargoBuild { is_shipped: true, ..cargo },
        Err(findings) => return Ok(Err(findings)),
    };
    let compiled = cargo.run("build", Wrapper::Rustc)?;
    if !compiled.succeeded {
        return Ok(Err(compiled.findings));
    }
    if let Err(finding) = cargo.link(Wrapper::Rustc)? {
        return Ok(Err(vec![finding]));
    }
    let installed = cargo.root.join(INSTALLED);
    tree::copy(&installed, &tree::list_crate(&installed)?, dir).map(Ok)
}

impl CargoBuild<'_> {
    /// The name of each binary, and the file that it replaces.
    pub(super) fn programs(&self) -> Vec<(&str, &str)> {
        match &self.krate.policy.products {
            Some(products) => {
                products.programs.iter().map(|it| (&*it.name, it.binary.as_str())).collect()
            }
            None => vec![(self.krate.name, "")],
        }
    }

    /// What a build with `wrapper` has just made.
    pub(super) fn artifacts(&self, wrapper: Wrapper) -> Result<Result<Artifacts, Finding>> {
        match self.files(wrapper)? {
            Ok(files) => read(&files).map(Ok),
            Err(finding) => Ok(Err(finding)),
        }
    }

    /// The same on disk, each with its path in the project.
    pub(super) fn files(
        &self,
        wrapper: Wrapper,
    ) -> Result<Result<Vec<(String, PathBuf)>, Finding>> {
        let mut files = Vec::new();
        for (name, place) in self.programs() {
            match self.product(&format!("target/release/{name}"))? {
                Ok(file) => files.push((place.to_owned(), file)),
                Err(finding) => return Ok(Err(finding)),
            }
        }
        if self.capi.is_some() {
            match self.link(wrapper)? {
                Ok(file) => files.push((LIBRARY_FILE.to_owned(), file)),
                Err(finding) => return Ok(Err(finding)),
            }
        }
        Ok(Ok(files))
    }

    /// The static library of `capi/`.
    pub(super) fn archive(&self) -> Result<Result<PathBuf, Finding>> {
        let name = self.capi.as_ref().map_or("", |capi| &capi.krate);
        self.product(&format!("target/release/lib{name}.a"))
    }

    /// Links the static library of `capi/` with the port's own script, and returns the shared object.
    pub(super) fn link(&self, wrapper: Wrapper) -> Result<Result<PathBuf, Finding>> {
        let archive = match self.archive()? {
            Ok(archive) => archive,
            failed => return Ok(failed),
        };
        let settings = match wrapper {
            Wrapper::Rustc | Wrapper::NoWarnings | Wrapper::Clippy => String::new(),
            Wrapper::Coverage => "LDFLAGS=".to_owned(),
            Wrapper::Debuggable | Wrapper::Checked => "CFLAGS=-g LDFLAGS=".to_owned(),
            Wrapper::Guided { .. } => guided::linking_library(),
        };
        let installed = self.root.join(INSTALLED);
        files::remove(&installed).cannot("clear the build folder")?;
        let paths = [self.root.join("crate").join(PACKAGE).join("build.sh"), installed, archive];
        let paths = paths.map(|path| quote(path.as_os_str().as_encoded_bytes()));
        let output = self.cargo().shell(&format!("{settings} sh {}", paths.join(" ")))?;
        if !output.exit.success() {
            let said = output.stderr.to_str_lossy();
            machine::check_failed_build(&self.root, output.exit, &said)?;
            return Ok(Err(unlinked(&said)));
        }
        let soname = self.krate.policy.library().map_or("", |package| &package.soname);
        self.product(&format!("{INSTALLED}/lib/{soname}"))
    }

    /// A file that a build has made, unless something else has taken its place.
    fn product(&self, path: &str) -> Result<Result<PathBuf, Finding>> {
        let product = self.root.join(path);
        if product.canonicalize().ok().as_ref() == Some(&product) {
            return Ok(Ok(product));
        }
        files::remove(&self.root.join("target")).cannot("clear the build folder")?;
        Ok(Err(Finding::new("build", "the build left no binary in its place")))
    }
}

/// Reads what [`CargoBuild::files`] lists.
pub(super) fn read(files: &[(String, PathBuf)]) -> Result<Artifacts> {
    let read = |(place, file): &(String, PathBuf)| {
        Ok((place.clone(), fs::read(file).cannot(format_args!("read {}", file.display()))?))
    };
    files.iter().map(read).collect::<Result<_>>().map(Artifacts::of_files)
}

fn unlinked(said: &str) -> Finding {
    let undefined =
        said.split("undefined reference to `").nth(1).and_then(|it| it.split('\'').next());
    let message = match undefined {
        Some(name) => format!("the library uses `{name}`, which neither it nor libc has"),
        None => "the library does not link".to_owned(),
    };
    Finding::new("build", message).detail(tail(said, 20))
}
