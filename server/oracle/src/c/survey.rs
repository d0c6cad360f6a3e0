//! What went into a binary, as the compiler tells it.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use bstr::ByteSlice;
use ferry_model::coverage::{Coverage, SourceFile};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::Job;
use serde::{Deserialize, Serialize};

use super::branches::{self, Branch};
use super::shims::{self, Call};
use super::{BuildDir, TIMEOUT};
use crate::Artifacts;
use crate::files;
use crate::gcov::Notes;
use crate::slot::PROJECT;

/// How one C file of the binary is compiled.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Compile {
    /// Where the compiler runs, from the project's root.
    pub cwd: String,
    /// The C file, from the project's root.
    pub file: String,
    /// The compiler, its flags, `-c` and the file. Paths into the project are relative to `cwd`.
    pub arguments: Vec<String>,
}

pub(crate) struct Survey {
    /// The binary, with notes for its counters.
    pub(crate) binary: Artifacts,
    pub(crate) sources: Vec<SourceFile>,
    pub(crate) compiles: Vec<Compile>,
    pub(crate) uncompiled: Vec<Branch>,
}

impl BuildDir<'_> {
    /// Surveys the binary that a build for coverage has made here.
    pub(crate) fn survey(&mut self, mut binary: Artifacts) -> Result<Survey> {
        let notes = notes(self, &binary)?;
        let calls =
            shims::calls(self.scratch.path(), &binary.contents().collect::<Vec<_>>().concat());
        let mut compiles: Vec<_> = calls.iter().flat_map(|call| self.compiles(call)).collect();
        compiles.sort_by(|a, b| a.file.cmp(&b.file));

        let mut compiled = Coverage::default();
        for compile in &compiles {
            compiled.0.entry(compile.file.clone()).or_default();
            let argv =
                compile.arguments.iter().map(String::as_str).chain(["-E", "-dD", "-dI", "-w"]);
            let job = Job { cwd: compile.cwd.as_str().into(), ..Job::new(argv, TIMEOUT) };
            let text = self.session.run(&job)?.stdout;
            compiled.merge(&branches::lines_kept(&text, |file| self.locate(&compile.cwd, file)));
        }

        let mut executable = notes.executable().0;
        let mut sources = Vec::new();
        let mut uncompiled = Vec::new();
        for (path, kept) in compiled.0 {
            let text = fs::read(self.project().join(&path)).cannot(format_args!("read {path}"))?;
            let generated = self.made(Path::new(&path)) || is_from_a_generator(&text);
            if !generated {
                uncompiled.extend(branches::uncompiled(&path, &text, &kept));
            }
            let executable = executable.remove(&path).unwrap_or_default();
            sources.push(SourceFile {
                functions: notes.functions(&path, &text),
                path,
                generated,
                executable,
            });
        }
        binary.notes = Some(Arc::new(notes));
        Ok(Survey { binary, sources, compiles, uncompiled })
    }

    /// One compile for each C file of a call, without the flags that name outputs or libraries.
    pub(super) fn compiles(&self, call: &Call) -> Vec<Compile> {
        let Some(cwd) = self.locate("", &call.cwd) else { return Vec::new() };
        let root = self.inside.join(PROJECT).to_string_lossy().into_owned();
        let way_up = files::relative(Path::new(""), Path::new(&cwd)).to_string_lossy().into_owned();
        let (mut flags, mut files) = (vec![call.compiler.clone()], Vec::new());
        let mut words = call.arguments.iter().map(|word| word.replace(&root, &way_up));
        while let Some(word) = words.next() {
            let starts = |prefixes: &[&str]| prefixes.iter().any(|start| word.starts_with(start));
            match word.as_str() {
                "-o" | "-MF" | "-MT" | "-MQ" | "-L" | "-l" | "-Xlinker" => drop(words.next()),
                "-I" | "-D" | "-U" | "-x" | "-include" | "-imacros" | "-isystem" | "-iquote"
                | "-idirafter" | "-isysroot" | "-Xclang" | "-target" | "--param" => {
                    flags.extend([word].into_iter().chain(words.next()));
                }
                _ if word == "-c" || starts(&["-o", "-M", "-L", "-l", "-Wl,", "-Wp,-M"]) => {}
                _ if starts(&["-", "@"]) => flags.push(word),
                _ if word.ends_with(".c") => files.push(word),
                _ => {}
            }
        }
        let compile = |word: String| {
            let file = self.locate(&cwd, &word)?;
            let arguments = flags.iter().cloned().chain(["-c".to_owned(), word]).collect();
            Some(Compile { cwd: cwd.clone(), file, arguments })
        };
        files.into_iter().filter_map(compile).collect()
    }
}

/// Reads the notes of each object in the binary, which holds the paths of their counters.
pub(super) fn notes(build_dir: &BuildDir<'_>, binary: &Artifacts) -> Result<Notes> {
    let bytes = binary.contents().collect::<Vec<_>>().concat();
    let calls = shims::calls(build_dir.scratch.path(), &bytes);
    let folders: BTreeSet<&str> = calls.iter().map(|call| call.cwd.as_str()).collect();
    let mut notes = Notes::default();
    let mut found = BTreeSet::new();
    let inside = build_dir.inside.as_os_str().as_bytes();
    for end in bytes.find_iter(".gcda\0") {
        let text = bytes[..end].rsplit_str("\0").next().unwrap_or_default();
        let Some((_, stem)) = text.split_once_str(inside) else { continue };
        let file = |suffix: &str| {
            [build_dir.scratch.path().as_os_str().as_bytes(), stem, suffix.as_bytes()].concat()
        };
        let Ok(gcno) = fs::read(OsStr::from_bytes(&file(".gcno"))) else { continue };
        // An object of the library is also in each program that links it statically.
        if !found.insert(stem) {
            continue;
        }
        let locate = |noted: Option<&str>, file: &str| {
            noted
                .into_iter()
                .chain(folders.iter().copied())
                .find_map(|cwd| build_dir.locate(cwd, file))
        };
        notes.add(Path::new(OsStr::from_bytes(&file(".gcda"))), &gcno, locate).ok_or_else(
            || {
                Error::usage("cannot read the compiler's coverage notes")
                    .hint("build with GCC 8 or later, or Clang 11 or later")
            },
        )?;
    }
    if found.is_empty() {
        let program = build_dir.program;
        let binary = program.library.as_ref().map_or(&program.binary, |it| &it.file).as_str();
        return Err(Error::usage(format!("{binary} was built without Ferry's instrumentation"))
            .hint(
                "have `build` compile it from source, calling cc, gcc or clang by name and not \
             by an absolute path, as in `make CC=cc`",
            ));
    }
    Ok(notes)
}

/// A parser or scanner that the user's own build left behind is not written again.
fn is_from_a_generator(text: &[u8]) -> bool {
    let head = &text[..text.len().min(1024)];
    let banners = [
        "A Bison parser, made by",
        "#define YYBYACC",
        "scanner generated by flex",
        "Generated by re2c",
    ];
    banners.iter().any(|banner| head.contains_str(banner))
}
