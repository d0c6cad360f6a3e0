//! Saying why a build gave no program, and what to do about it.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use ferry_model::case::Exit;
use ferry_model::text::{list, printable, tail};
use ferry_model::{Error, Result};
use regex::Regex;

use super::is_elf;
use crate::Artifacts;

const ADD_A_DRIVER: &str = "Ferry migrates programs: write a small main.c that calls the library as \
    its arguments or stdin say and prints the results, build that, and name it in program.binary";

pub(super) fn failed_build(exit: Exit, log: &str) -> Error {
    let missing = Regex::new(
        r"(?m)([^\s:]+): (?:command )?not found$|^make\S*: ([^\s:]+): No such file or directory$",
    )
    .expect("the pattern is valid");
    let hint = match missing.captures(log).map(|found| found.extract()) {
        Some((_, [tool])) => format!(
            "install {}; if it is outside /usr, add its folder to sandbox.read in ferry.toml",
            printable(tool)
        ),
        None if exit == Exit::MemoryLimit => "raise sandbox.memory_mib in ferry.toml".to_owned(),
        None if exit == Exit::ProcessLimit => "raise sandbox.processes in ferry.toml".to_owned(),
        None => "check program.build in ferry.toml: it runs in a copy of the project, without the \
                 network, your environment or your home folder"
            .to_owned(),
    };
    let said = printable(&tail(log, 20));
    Error::usage(format!("the build failed ({exit})\n{said}").trim_end()).hint(hint)
}

/// The program that a build left at `name`. `made` is every file that it wrote.
pub(super) fn binary(project: &Path, name: &str, made: &[PathBuf]) -> Result<Artifacts> {
    let path = project.join(name).canonicalize().ok();
    let Some(path) = path.filter(|path| path.starts_with(project) && path.is_file()) else {
        let is_program = |path: &&PathBuf| {
            !is_library(path) && !crate::files::is_object(path) && is_elf(&project.join(path))
        };
        let programs: Vec<_> = made.iter().filter(is_program).map(|path| path.display()).collect();
        let hint = if !programs.is_empty() {
            format!("it built {}; set program.binary", list(programs, 5))
        } else if made.iter().any(|path| is_library(path)) {
            format!("it built only a library. {ADD_A_DRIVER}")
        } else {
            "it built no program at all; check program.build".to_owned()
        };
        return Err(Error::usage(format!("the build made no {name}")).hint(hint));
    };
    if is_library(&path) {
        return Err(Error::usage(format!("{name} is a library")).hint(ADD_A_DRIVER));
    }
    let link_statically = "link the project's code into the program, as --disable-shared or \
                           -DBUILD_SHARED_LIBS=OFF does";
    if !is_elf(&path) {
        return Err(Error::usage(format!("{name} is not a compiled program"))
            .hint(format!("set program.binary; if it is a libtool wrapper, {link_statically}")));
    }
    let binary = Artifacts::load(&path)?;
    let mut shared = made.iter().filter_map(|path| path.file_name()?.to_str()?.split_once(".so"));
    match shared.find(|(stem, _)| {
        stem.starts_with("lib") && binary.program.contains_str(format!("\0{stem}.so"))
    }) {
        Some((stem, _)) => {
            Err(Error::usage(format!("{name} needs the project's {stem}.so")).hint(link_statically))
        }
        None => Ok(binary),
    }
}

fn is_library(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.")
}
