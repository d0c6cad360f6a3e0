//! Saying why a build gave no program, and what to do about it.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::case::Exit;
use ferry_model::text::{list, printable, tail};
use ferry_model::{Context, Error, Result};
use regex::Regex;

use super::is_elf;

const NAME_THE_LIBRARY: &str = "describe a library in a [library] table, in place of [program]";

const INSTALL_RUNTIME: &str = "install the compiler's runtime libraries: for GCC libasan and \
    libubsan, or libasan-static and libubsan-static on Fedora and RHEL; for Clang, compiler-rt";

pub(super) fn failed_build(exit: Exit, log: &str) -> Error {
    let missing = Regex::new(
        r"(?m)([^\s:]+): (?:command )?not found$|^make\S*: ([^\s:]+): No such file or directory$",
    )
    .expect("the pattern is valid");
    let hint = match missing.captures(log).map(|found| found.extract()) {
        _ if lacks_runtime(log) => INSTALL_RUNTIME.to_owned(),
        _ if let Some(hint) = missing_library(log).or_else(|| other_make(log)) => hint,
        Some((_, [tool])) => format!(
            "install {}; if it is outside /usr, add its folder to sandbox.read in ferry.toml",
            printable(tool)
        ),
        None if exit == Exit::MemoryLimit => "raise sandbox.memory_mib in ferry.toml".to_owned(),
        None if exit == Exit::ProcessLimit => "raise sandbox.processes in ferry.toml".to_owned(),
        None => "check `build` in ferry.toml: it runs in a copy of the project, without the \
                 network, your environment or your home folder"
            .to_owned(),
    };
    let said = printable(&tail(log, 20));
    Error::usage(format!("the build failed ({exit})\n{said}").trim_end()).hint(hint)
}

/// Whether the linker lacks a part of the compiler that Ferry's instrumentation needs.
fn lacks_runtime(log: &str) -> bool {
    let sign = r"(?:cannot find|cannot open|unable to find).*(?:(?:-l|lib)(?:a|ub)san|libclang_rt)";
    Regex::new(sign).expect("the pattern is valid").is_match(&tail(log, 40))
}

/// What to install, if the compiler, the linker or a build system says that it lacks a library.
fn missing_library(log: &str) -> Option<String> {
    let signs = [
        (r"fatal error: '?([\w./+-]+\.h)(?:: No such file|' file not found)", "that has "),
        (r"(?:cannot find|unable to find library) -l([\w.+-]+)", "lib"),
        (r"No package '([^']+)' found", ""),
        (r"Package '?([\w.+-]+)'?,? (?:required by .*not found|was not found)", ""),
        (r#"ERROR: (?:Dependency|C shared or static library) ["']([^"']+)["'] not found"#, ""),
        (r"CMake Error.*\n\s*Could NOT find (\S+)", ""),
        (r"configure: error: .*?\b(lib[\w+-]+)\b.*(?:not found|required|missing)", ""),
    ];
    // The last sign is nearest to the failure. Earlier ones may be of optional libraries.
    let end = tail(log, 40);
    let found = signs.iter().filter_map(|(pattern, start)| {
        let pattern = Regex::new(pattern).expect("the pattern is valid");
        let name = pattern.captures_iter(&end).last()?.get(1)?;
        Some((name.start(), format!("{start}{}", printable(name.as_str()).replace("library", ""))))
    });
    let (_, name) = found.max().filter(|(_, name)| !name.is_empty())?;
    Some(format!(
        "install the library {name}, with its headers; if it is outside /usr, add its folder to \
         sandbox.read in ferry.toml"
    ))
}

/// Which `make` to use, if one has choked on the other's syntax.
fn other_make(log: &str) -> Option<String> {
    let hint = if log.contains("*** missing separator.") {
        "install bmake and build with that, if the makefile is for BSD make, with lines such as \
         `.include` and `.if`; otherwise that line needs a tab"
    } else if log.contains("Need an operator") || log.contains("Invalid line type") {
        "install GNU make and build with that, since the makefile is not for BSD make"
    } else {
        return None;
    };
    Some(hint.to_owned())
}

/// The program that a build left at `name`. `made` is every file that it wrote.
pub(super) fn binary(project: &Path, name: &str, made: &[PathBuf]) -> Result<Vec<u8>> {
    let path = project.join(name).canonicalize().ok();
    let Some(path) = path.filter(|path| path.starts_with(project) && path.is_file()) else {
        let is_program = |path: &&PathBuf| {
            !is_library(path) && !crate::files::is_object(path) && is_elf(&project.join(path))
        };
        let programs: Vec<_> = made.iter().filter(is_program).map(|path| path.display()).collect();
        let hint = if !programs.is_empty() {
            format!("it built {}; set program.binary", list(programs, 5))
        } else if made.iter().any(|path| is_library(path)) {
            format!("it built only a library; {NAME_THE_LIBRARY}")
        } else {
            "it built no program at all; check `build`".to_owned()
        };
        return Err(Error::usage(format!("the build made no {name}")).hint(hint));
    };
    if is_library(&path) {
        return Err(Error::usage(format!("{name} is a library")).hint(NAME_THE_LIBRARY));
    }
    let link_statically = "link the project's code into the program, as --disable-shared or \
                           -DBUILD_SHARED_LIBS=OFF does, or port that too in a [library] table";
    if !is_elf(&path) {
        return Err(Error::usage(format!("{name} is not a compiled program"))
            .hint(format!("set program.binary; if it is a libtool wrapper, {link_statically}")));
    }
    let binary = fs::read(&path).cannot(format_args!("read {name}"))?;
    let mut shared = made.iter().filter_map(|path| path.file_name()?.to_str()?.split_once(".so"));
    match shared
        .find(|(stem, _)| stem.starts_with("lib") && binary.contains_str(format!("\0{stem}.so")))
    {
        Some((stem, _)) => {
            Err(Error::usage(format!("{name} needs the project's {stem}.so")).hint(link_statically))
        }
        None => Ok(binary),
    }
}

pub(super) fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.")
}
