//! A library in a build: the shared object that cases load, and the programs that load it.
//!
//! Cases always load the library as a shared object, so that one file takes the Rust's place for all
//! of them. An archive is linked into one, and the programs that had it linked in are linked again.

mod clients;
mod headers;
mod survey;

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use bstr::ByteSlice;
use ferry_boundary::Linkage;
use ferry_model::config::{LIBRARY_FILE, LIBRARY_FOLDER, Library};
use ferry_model::text::{list, printable, tail};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::Job;

pub(crate) use self::clients::{Clients, NOT_USABLE};
pub use self::headers::Header;
pub use self::survey::{Client, RecordedLibrary};
use super::{BuildDir, Flavor, TIMEOUT, diagnose, shims};
use crate::files;

/// What a library's build needs beside its flavor's flags.
pub(super) fn flags(library: Option<&Library>, flavor: Flavor) -> String {
    let Some(library) = library else { return String::new() };
    let for_flavor = match flavor {
        // The interface is read from the debug information.
        Flavor::Coverage => "-g",
        // The library finds the instruments' runtime in the program that loads it.
        Flavor::Sanitized | Flavor::Disturbed | Flavor::Guided => "-rdynamic -Wl,-z,undefs",
        Flavor::Plain | Flavor::Quick | Flavor::Debug => "",
    };
    let movable = if library.is_archive() { "-fPIC -fno-semantic-interposition" } else { "" };
    format!("{for_flavor} {movable}")
}

impl BuildDir<'_> {
    /// Puts the library that the build has made at [`LIBRARY_FILE`], and returns it. `made` is every
    /// file that the build wrote.
    pub(super) fn shared_object(&mut self, library: &Library, made: &[PathBuf]) -> Result<Vec<u8>> {
        let project = self.project();
        let name = library.file.as_str();
        let path = project.join(name).canonicalize().ok();
        let Some(path) = path.filter(|path| path.starts_with(&project) && path.is_file()) else {
            let others = made.iter().filter(|path| diagnose::is_library(path));
            let hint = match others.map(|path| path.display()).collect::<Vec<_>>() {
                others if others.is_empty() => "it built no library; check library.build".into(),
                others => format!("it built {}; set library.file", list(others, 5)),
            };
            return Err(Error::usage(format!("the build made no {name}")).hint(hint));
        };
        let folder = project.join(LIBRARY_FOLDER);
        files::remove(&folder)
            .and_then(|()| fs::create_dir(&folder))
            .cannot("place the library")?;
        if library.is_archive() {
            let start = ["-shared", "-Wl,-Bsymbolic-functions", "-Wl,--whole-archive"];
            let archive = format!("./{name}");
            let end = [&archive, "-Wl,--no-whole-archive", "-o", LIBRARY_FILE, "-Wl,--as-needed"];
            let others = self.system_libraries(made);
            let words = start.into_iter().chain(end).chain(others.iter().map(String::as_str));
            self.compile(words)?.map_err(|log| {
                Error::usage(format!(
                    "{name} cannot be linked into a shared object\n{}",
                    tail(&log, 20)
                ))
                .hint("have the build call its compiler by name, or make a shared object itself")
            })?;
        } else {
            fs::copy(path, project.join(LIBRARY_FILE)).cannot("place the library")?;
        }
        let bytes = fs::read(project.join(LIBRARY_FILE)).cannot("read the library")?;
        let linkage = linkage_of(library, &bytes)?;
        symlink("library", folder.join(soname(library, &linkage)?)).cannot("place the library")?;
        Ok(bytes)
    }

    /// The library that [`Self::shared_object`] has placed.
    fn placed_library(&self, library: &Library) -> Result<(Vec<u8>, Linkage)> {
        let bytes = fs::read(self.project().join(LIBRARY_FILE)).cannot("read the library")?;
        let linkage = linkage_of(library, &bytes)?;
        Ok((bytes, linkage))
    }

    /// The `-l` flags of the build for libraries that it does not make itself.
    fn system_libraries(&self, made: &[PathBuf]) -> BTreeSet<String> {
        let is_made = |flag: &str| {
            let start = format!("lib{}.", &flag[2..]);
            made.iter().any(|path| {
                path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(&start))
            })
        };
        let words =
            shims::all_calls(self.scratch.path()).into_iter().flat_map(|call| call.arguments);
        let flags = words.filter(|word| word.starts_with("-l") && word.len() > 2 && !is_made(word));
        flags.chain(["-lm".to_owned()]).collect()
    }

    /// Runs the compiler that the build used, at the project's root. The inner result is what it
    /// wrote to stdout, or else its complaints.
    fn compile<'w>(
        &mut self,
        arguments: impl IntoIterator<Item = &'w str>,
    ) -> Result<Result<Vec<u8>, String>> {
        let calls = shims::all_calls(self.scratch.path());
        let compiler = calls.iter().map(shims::Call::name).find(|name| !name.contains("++"));
        let mut argv = vec![compiler.unwrap_or("cc").to_owned()];
        argv.extend(arguments.into_iter().map(str::to_owned));
        self.run_tool(&Job::new(argv, TIMEOUT))
    }

    fn run_tool(&mut self, job: &Job) -> Result<Result<Vec<u8>, String>> {
        let output = self.session.run(job)?;
        if output.exit.success() {
            return Ok(Ok(output.stdout));
        }
        let log = output.stderr.to_str_lossy();
        crate::machine::check_failed_build(self.scratch.path(), output.exit, &log)?;
        Ok(Err(printable(&log)))
    }
}

fn linkage_of(library: &Library, bytes: &[u8]) -> Result<Linkage> {
    let name = library.file.as_str();
    Linkage::of(bytes).filter(|linkage| !linkage.exports.is_empty()).ok_or_else(|| {
        Error::usage(format!("{name} is no shared object or archive with exports"))
            .hint("set library.file to the `.so` or the `.a`; libtool keeps those in `.libs`")
    })
}

/// The name by which programs load the library. One that has none of its own goes by its file's.
fn soname(library: &Library, linkage: &Linkage) -> Result<String> {
    let name = match &linkage.soname {
        Some(soname) => soname.clone(),
        None if library.is_archive() => format!("lib{}.so", library.link_name()),
        None => library.file.as_str().rsplit('/').next().unwrap_or_default().to_owned(),
    };
    if name.contains(".so") && !name.contains('/') {
        return Ok(name);
    }
    Err(Error::usage(format!("the library is loaded as `{}`", printable(&name)))
        .hint("give it a soname such as `libname.so.1`, with no folder in it"))
}
