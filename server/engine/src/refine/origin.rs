//! The crate that a refinement starts from.

use std::fs;
use std::path::Path;

use ferry_model::config::{self, decode};
use ferry_model::text::list;
use ferry_model::{Context, Digest, Error, ErrorKind, Files, Result, TreeId};
use ferry_oracle::Summary;
use ferry_oracle::c2rust::C2rust;
use ferry_store::folder;
use ferry_syntax::rust::{assemble, assemble_library, functions};

use super::Refiner;
use super::judge::Reference;
use crate::project::Paths;
use crate::project::observe::Observer;
use crate::session::Session;

/// Makes `dir` a project without C, for refining the crate in `rust`, unless it is in a project.
pub fn start_project(dir: &Path, rust: &Path) -> Result<()> {
    if Paths::find(dir).is_ok_and(|paths| paths.config().is_file()) {
        return Ok(());
    }
    let manifest = fs::read(rust.join("Cargo.toml")).map_err(|_| no_crate(rust))?;
    let manifest = decode(&manifest).parse::<toml_edit::DocumentMut>().ok();
    let name = manifest
        .as_ref()
        .and_then(|it| it.get("package")?.get("name")?.as_str())
        .unwrap_or("crate");
    let text = format!(
        "# There are no [[tests]], so `ferry refine --rust DIR` checks with `cargo test`.\n\
         [program]\nname = {name:?}\nbuild = \"cargo build\"\nbinary = {:?}\n",
        format!("target/debug/{name}"),
    );
    folder::write(&dir.join(config::FILE), text.as_bytes())
}

impl Refiner<'_> {
    pub(super) fn origin(&self) -> Result<Files> {
        match (&self.options.rust, self.judge.reference) {
            (Some(dir), _) => read_crate(dir, &self.events.project.paths),
            (None, Reference::C(session)) => transpile(session),
            (None, Reference::OwnTests(_)) => {
                Err(Error::usage("there is neither C nor a crate to refine"))
            }
        }
    }

    /// Adds what to do to the error about a crate that fails before anything was changed.
    pub(super) fn explain(&self, origin: &Files, error: Error) -> Error {
        if self.options.rust.is_some() || error.kind != ErrorKind::Refused {
            return error;
        }
        let kept = self.events.project.paths.transpiled();
        match folder::replace(&kept, origin) {
            Ok(()) => error.hint(format!(
                "c2rust's output is in {}; mend a copy and pass it with `--rust DIR`, or use `ferry run`",
                kept.display()
            )),
            Err(error) => error,
        }
    }
}

/// c2rust's translation of the project's C.
fn transpile(session: &Session<'_>) -> Result<Files> {
    let Session { project, recording, events, .. } = session;
    let version = env!("CARGO_PKG_VERSION");
    let key = Digest::of_value(&("c2rust", &recording.summary.fingerprint, version));
    let files = match project.journal.cached::<TreeId>(&key)? {
        Some(tree) => project.repo.read(&tree)?,
        None => {
            let program = &session.config.program;
            if program.ported_files().len() > 1 {
                return Err(Error::usage(
                    "c2rust is run on one program or one library, not on several",
                )
                .hint(
                    "refine a workspace that has them all with `--rust DIR`, or use `ferry run`",
                ));
            }
            let mut progress = |done, total| events.part_of_step("running c2rust", done, total);
            let c2rust = C2rust::find(&project.host.vars)?;
            let modules = c2rust.transpile(&session.sandbox, recording, &mut progress)?;
            match &program.library {
                Some(library) => assemble_library(&library.name, &modules),
                None => assemble(&program.name, &modules),
            }
        }
    };
    refuse_omissions(&recording.summary, &files)?;
    project.journal.cache(&key, &project.repo.write(&files)?)?;
    hazards(&files).iter().for_each(|hazard| events.warning(hazard));
    Ok(files)
}

/// Reads a crate. If it is the project's root, Ferry's own files there are no part of it.
fn read_crate(dir: &Path, paths: &Paths) -> Result<Files> {
    if !dir.join("Cargo.toml").is_file() {
        return Err(no_crate(dir));
    }
    if dir.canonicalize().ok().as_ref() != Some(&paths.root) {
        return folder::read(dir);
    }
    let mut files = Files::new();
    for entry in fs::read_dir(dir).cannot("read the crate")?.flatten() {
        let (name, path) = (entry.file_name().to_string_lossy().into_owned(), entry.path());
        if [".ferry", ".git", "rust", "target", config::FILE].contains(&&*name) || path.is_symlink()
        {
            continue;
        }
        if path.is_dir() {
            files.extend(
                folder::read(&path)?.into_iter().map(|(at, bytes)| (format!("{name}/{at}"), bytes)),
            );
        } else if path.is_file() {
            files.insert(name, fs::read(path).cannot("read the crate")?);
        }
    }
    Ok(files)
}

fn no_crate(dir: &Path) -> Error {
    Error::usage(format!("there is no Cargo.toml in {}", dir.display()))
        .hint("name the folder of a crate")
}

/// c2rust says when it skips a function, but the compiler's list is the proof. It rightly leaves
/// out one that is static and unused, so only those that a case runs are demanded.
fn refuse_omissions(summary: &Summary, files: &Files) -> Result<()> {
    let translated: Vec<_> = files.values().flat_map(|bytes| functions(&decode(bytes))).collect();
    let run = summary.sources.iter().flat_map(|source| {
        source.functions.iter().filter(|function| summary.coverage.enters(&source.path, function))
    });
    let missing =
        run.filter(|c| !translated.iter().any(|rust| is_translation(&rust.name, &c.name)));
    match missing.map(|function| &function.name).collect::<Vec<_>>() {
        missing if missing.is_empty() => Ok(()),
        missing => Err(Error::refused(format!("c2rust left out {}", list(missing, 8)))
            .hint("use `ferry run`, which needs no c2rust")),
    }
}

/// c2rust keeps a function's name, or numbers it if it is taken: `main` becomes `main_0`.
pub(super) fn is_translation(rust: &str, c: &str) -> bool {
    let is_number =
        |suffix: &str| suffix.strip_prefix('_').is_some_and(|it| it.parse::<u8>().is_ok());
    rust.strip_prefix(c).is_some_and(|suffix| suffix.is_empty() || is_number(suffix))
}

/// Where c2rust's output is unsound though it may pass every case.
fn hazards(files: &Files) -> Vec<Error> {
    let having = |found: &dyn Fn(&str) -> bool| {
        let files = files.iter().filter(|(_, bytes)| found(&decode(bytes)));
        Some(list(files.map(|(path, _)| path), 4)).filter(|paths| !paths.is_empty())
    };
    let jumps = having(&|text| text.contains("setjmp(")).map(|paths| {
        Error::usage(format!("setjmp is called in {paths}, and Rust has no function that returns twice"))
            .hint("the optimiser may break it at any rebuild; replace it with `Result` by hand, or use `ferry run`")
    });
    let ends_in_stub = |text: &str| {
        let fields = text.lines().zip(text.lines().skip(1)).filter(|(_, next)| *next == "}");
        fields.into_iter().any(|(line, _)| {
            line.contains("pub ") && (line.ends_with("; 0],") || line.ends_with("; 1],"))
        })
    };
    let flexible = having(&ends_in_stub).map(|paths| {
        Error::usage(format!("a struct in {paths} ends in a flexible array"))
            .hint("a reference to it, or a copy, does not cover the array; reach that only through raw pointers")
    });
    jumps.into_iter().chain(flexible).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numbered_name_is_a_translation() {
        assert!(is_translation("main_0", "main") && is_translation("run", "run"));
        assert!(!is_translation("main_loop", "main") && !is_translation("run2", "run"));
    }

    #[test]
    fn jumps_and_flexible_arrays_are_pointed_out() {
        let files = Files::from([
            ("a.rs".into(), b"pub struct N {\n    pub args: [u8; 1],\n}\n".into()),
            (
                "b.rs".into(),
                b"pub struct F {\n    pub pad: [u8; 1],\n    pub n: u8,\n}\n_setjmp(env)".into(),
            ),
        ]);
        let said: Vec<String> = hazards(&files).into_iter().map(|it| it.message).collect();
        assert!(said[0].starts_with("setjmp is called in b.rs,"), "{said:?}");
        assert_eq!(said[1..], ["a struct in a.rs ends in a flexible array"]);
    }
}
