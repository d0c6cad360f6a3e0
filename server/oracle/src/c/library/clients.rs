//! The programs that use a library and are not ported: its tests, its tools and its driver.

use std::fs;
use std::path::{Path, PathBuf};

use ferry_boundary::{Linkage, Symbol};
use ferry_model::config::{DRIVER_FILE, InsidePath, LIBRARY_FOLDER, Library};
use ferry_model::text::{list, tail};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::Job;

use super::headers::include_flags;
use super::soname;
use crate::c::shims::{self, Call};
use crate::c::{BuildDir, TIMEOUT, diagnose, is_elf};
use crate::shell::quote;
use crate::slot::PROJECT;
use crate::{Remark, cases, files};

/// Starts the one line that stands for all that a program would do which cannot judge a port.
pub(crate) const NOT_USABLE: &str = "ferry: not run, since ";

/// The programs of a build that use its library.
#[derive(Debug, Default)]
pub(crate) struct Clients {
    /// Those that load the library under test, and call only what callers may.
    pub(crate) usable: Vec<InsidePath>,
    /// The others, each with the reason.
    pub(crate) unusable: Vec<Remark>,
}

impl BuildDir<'_> {
    /// Makes each program that uses the library load it, and builds the driver. A program that cannot
    /// judge a port becomes a script that says so, which lets a suite go on to its other tests.
    pub(crate) fn link_clients(&mut self) -> Result<Clients> {
        let mut clients = Clients::default();
        let Some(library) = &self.program.library else { return Ok(clients) };
        let (_, own) = self.placed_library(library)?;
        let folder = self.inside.join(PROJECT).join(LIBRARY_FOLDER);
        let loading = [format!("-L{}", folder.display()), format!("-l:{}", soname(library, &own)?)];
        let declared = self.declarations(library)?.words;
        let left_out = cases::globs(&library.leave_out)?;
        let is_public = |name: &String| declared.contains_key(name) && !left_out.is_match(name);

        let made = self.made_files()?;
        for path in self.other_programs(&made) {
            let mut linkage = self.linkage(&path);
            let had_copy = has_copy(&linkage, &own);
            let is_linked = !had_copy || self.link_again(&path, &own, &loading)?;
            if had_copy {
                linkage = self.linkage(&path);
            }
            let used: Vec<&Symbol> = own.exports.iter().filter(|it| linkage.uses(it)).collect();
            let internal: Vec<_> =
                used.iter().map(|it| &it.name).filter(|it| !is_public(it)).collect();
            let reason = if !is_linked {
                "cannot be linked with the library as a shared object".to_owned()
            } else if has_copy(&linkage, &own) {
                "has a copy of the library's code in it".to_owned()
            } else if !internal.is_empty() {
                format!("uses the library's internals: {}", list(internal, 3))
            } else {
                let path = InsidePath::try_from(path.to_string_lossy().into_owned());
                clients.usable.extend(path.ok().filter(|_| !used.is_empty()));
                continue;
            };
            let name = path.display().to_string();
            let script =
                format!("#!/bin/sh\necho {} >&2\n", quote(format!("{NOT_USABLE}{name} {reason}")));
            let file = self.project().join(&path);
            files::remove(&file)
                .and_then(|()| files::write(&file, script.as_bytes(), true))
                .cannot(format_args!("replace {name}"))?;
            clients.unusable.push(Remark { case: name, reason: format!("it {reason}") });
        }
        if self.build_driver(library, &made, &loading)? {
            clients.usable.extend(InsidePath::try_from(DRIVER_FILE.to_owned()));
        }
        Ok(clients)
    }

    /// Returns whether there is a driver.
    fn build_driver(
        &mut self,
        library: &Library,
        made: &[PathBuf],
        loading: &[String],
    ) -> Result<bool> {
        let Some(source) = library.driver_source() else { return Ok(false) };
        let mut words = include_flags(library);
        words.extend(["-O2", &format!("./{source}"), "-o", DRIVER_FILE].map(str::to_owned));
        words.extend(loading.iter().cloned().chain(self.system_libraries(made)));
        self.compile(words.iter().map(String::as_str))?.map_err(|log| {
            Error::usage(format!("the driver does not build\n{}", tail(&log, 30)))
                .hint(format!("correct {source}, or `driver` under [library]"))
        })?;
        Ok(true)
    }

    /// The executables among `made` that are not ported.
    fn other_programs(&self, made: &[PathBuf]) -> Vec<PathBuf> {
        let ported = self.program.ported();
        let is_ported = |path: &Path| ported.iter().any(|it| path == Path::new(it.binary.as_str()));
        let is_other = |path: &&PathBuf| {
            let is_linkable = diagnose::is_library(path) || files::is_object(path);
            let is_ferrys = is_ported(path) || path.starts_with(LIBRARY_FOLDER);
            !is_linkable && !is_ferrys && is_elf(&self.project().join(path))
        };
        made.iter().filter(is_other).cloned().collect()
    }

    /// Repeats the call that linked `program`, with the shared object ahead of any archive and in
    /// place of the library's own objects and sources. Returns whether that worked.
    fn link_again(&mut self, program: &Path, own: &Linkage, loading: &[String]) -> Result<bool> {
        let makes_it = |call: &Call| {
            let mut after_flag = call.arguments.iter().skip_while(|word| *word != "-o").skip(1);
            let output = after_flag.next().map_or("a.out", String::as_str);
            self.locate(&call.cwd, output).is_some_and(|output| Path::new(&output) == program)
        };
        let Some(call) = shims::all_calls(self.scratch.path()).into_iter().rfind(makes_it) else {
            return Ok(false);
        };
        let is_the_librarys = |word: &String| {
            let Some(path) = self.locate(&call.cwd, word) else { return false };
            if word.ends_with(".o") {
                let object = self.linkage(Path::new(&path));
                return has_copy(&object, own) && !object.defined.contains("main");
            }
            word.ends_with(".c") && own.sources.iter().any(|it| Path::new(&path).ends_with(it))
        };
        let mut argv = vec![call.name(), "-Wl,--push-state,--no-as-needed"];
        argv.extend(loading.iter().map(String::as_str).chain(["-Wl,--pop-state"]));
        argv.extend(call.arguments.iter().filter(|it| !is_the_librarys(it)).map(String::as_str));
        let job = Job { cwd: call.cwd.as_str().into(), ..Job::new(argv, TIMEOUT) };
        let linked = self.run_tool(&job)?;
        if let Err(log) = &linked {
            tracing::info!("{} cannot be linked again: {log}", program.display());
        }
        Ok(linked.is_ok())
    }

    pub(super) fn linkage(&self, path: &Path) -> Linkage {
        let bytes = fs::read(self.project().join(path)).unwrap_or_default();
        Linkage::of(&bytes).unwrap_or_default()
    }
}

/// Whether a program or an object has the code of any function that the library exports.
fn has_copy(linkage: &Linkage, library: &Linkage) -> bool {
    let mut functions = library.exports.iter().filter(|export| export.bytes.is_none());
    functions.any(|function| linkage.defined.contains(&function.name))
}
