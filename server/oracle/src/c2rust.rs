//! Driving c2rust from the recorded compile commands.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use bstr::ByteSlice;
use ferry_model::text::{list, tail};
use ferry_model::{Context, Error, Result};
use ferry_sandbox::{Confinement, Job, Sandbox};
use regex::bytes::Regex;
use serde_json::json;

use crate::c::Compile;
use crate::machine;
use crate::scratch::Scratch;
use crate::{Recording, tree};

/// How long c2rust may take over one file.
const TIMEOUT: Duration = Duration::from_secs(10 * 60);
/// Each round of hoisting can uncover another name.
const MAX_ROUNDS: usize = 8;

/// An installed c2rust.
#[derive(Debug, Clone)]
pub struct C2rust {
    /// `c2rust` itself only starts this program, which is installed beside it.
    transpiler: PathBuf,
}

impl C2rust {
    /// Looks on the `PATH` of `vars`, and then where `cargo install` puts programs.
    pub fn find(vars: &BTreeMap<String, String>) -> Result<Self> {
        let path = vars.get("PATH").into_iter().flat_map(std::env::split_paths);
        let home = vars.get("HOME").map(|home| Path::new(home).join(".cargo"));
        let cargo = vars.get("CARGO_HOME").map(PathBuf::from).or(home).map(|it| it.join("bin"));
        let found = path.chain(cargo).find_map(|folder| {
            let c2rust = folder.join("c2rust").canonicalize().ok()?;
            c2rust.with_file_name("c2rust-transpile").canonicalize().ok()
        });
        found.map(|transpiler| Self { transpiler }).ok_or_else(|| {
            Error::usage("c2rust is not installed").hint(
                "install clang, libclang-dev, llvm-dev, cmake and git, then run `cargo install \
                 --locked c2rust@0.22.1`; or start from a crate with `ferry refine --rust DIR`",
            )
        })
    }

    /// One Rust module for each C file of the binary, by the C file's path. c2rust carries on past
    /// what it cannot translate; this does not.
    pub fn transpile(
        &self,
        sandbox: &Sandbox,
        recording: &Recording,
        progress: &mut dyn FnMut(usize, usize),
    ) -> Result<BTreeMap<String, String>> {
        let (scratch, stage) = (Scratch::new()?, recording.stage());
        let root = scratch.path().join("c");
        tree::copy(&stage, &tree::list_built(&stage)?, &root)?;
        let compiles = &recording.summary.compiles;
        let mut modules = BTreeMap::new();
        for (done, compile) in compiles.iter().enumerate() {
            progress(done, compiles.len());
            modules.insert(compile.file.clone(), self.module(sandbox, &scratch, compile)?);
        }
        Ok(modules)
    }

    fn module(&self, sandbox: &Sandbox, scratch: &Scratch, compile: &Compile) -> Result<String> {
        let (source, out) =
            (scratch.path().join("c").join(&compile.file), scratch.path().join("out"));
        let mut said = String::new();
        for _ in 0..MAX_ROUNDS {
            crate::files::remove(&out).cannot("clear c2rust's output")?;
            let succeeded;
            (succeeded, said) = self.run(sandbox, scratch, compile)?;
            let files = walkdir::WalkDir::new(&out).into_iter().flatten().map(|it| it.into_path());
            let module =
                files.into_iter().find(|path| path.extension().is_some_and(|it| it == "rs"));
            if let Some(module) = module.filter(|_| succeeded && !said.contains("error:")) {
                return fs::read_to_string(module).cannot("read c2rust's output");
            }
            let text = fs::read(&source).cannot("read the C")?;
            let hoisted = hoist_externs(&text, &quoted_after(&said, "name not declared: '", '\''));
            if hoisted == text {
                break;
            }
            crate::files::remove(&source)
                .and_then(|()| fs::write(&source, hoisted))
                .cannot("repair a copy of the C")?;
        }
        Err(refusal(&compile.file, &said))
    }

    /// Whether it exited with success, and what it said.
    fn run(
        &self,
        sandbox: &Sandbox,
        scratch: &Scratch,
        compile: &Compile,
    ) -> Result<(bool, String)> {
        let inside = sandbox.inside(scratch.path());
        // With optimisation on, glibc's headers turn calls into macros and inline functions.
        let arguments =
            compile.arguments.iter().filter(|it| !it.starts_with("-O") && !it.starts_with("-W"));
        let database = json!([{
            "directory": inside.join("c").join(&compile.cwd),
            "file": inside.join("c").join(&compile.file),
            "arguments": arguments.collect::<Vec<_>>(),
        }]);
        let name = "compile_commands.json";
        fs::write(scratch.path().join(name), database.to_string())
            .cannot("write c2rust's input")?;
        let confinement = Confinement {
            read: vec![self.transpiler.clone()],
            workspace: Some(scratch.path().to_owned()),
            cwd: inside.clone(),
            limits: sandbox.limits(),
            ..Confinement::default()
        };
        let argv =
            [self.transpiler.clone(), inside.join(name), "--output-dir".into(), inside.join("out")];
        let flags = ["--emit-modules", "--disable-rustfmt"].map(PathBuf::from);
        let job = Job::new(argv.into_iter().chain(flags), TIMEOUT);
        tracing::debug!("running {} on {}", self.transpiler.display(), compile.file);
        let output = sandbox.run(&confinement, &job)?;
        if !output.exit.success() {
            machine::check_failed_build(
                scratch.path(),
                output.exit,
                &output.stderr.to_str_lossy(),
            )?;
        }
        let colours = Regex::new(r"\x1b\[[0-9;]*m").expect("the pattern is valid");
        Ok((
            output.exit.success(),
            colours.replace_all(&output.stderr, b"").to_str_lossy().into_owned(),
        ))
    }
}

/// Each piece of `text` that lies between `opening` and `closing`.
fn quoted_after<'a>(text: &'a str, opening: &str, closing: char) -> BTreeSet<&'a str> {
    text.split(opening).skip(1).filter_map(|rest| rest.split(closing).next()).collect()
}

/// c2rust knows a name that is declared `extern` in a block only in the first function that does
/// so. This moves the declarations of `names` to just before their functions, on the same line so
/// that `__LINE__` stays as it was.
fn hoist_externs(text: &[u8], names: &BTreeSet<&str>) -> Vec<u8> {
    let declaration = Regex::new(r"\bextern\s[^;{}\n]*;").expect("the pattern is valid");
    let declares = |found: &[u8]| {
        let mut words = found.split(|byte| !byte.is_ascii_alphanumeric() && *byte != b'_');
        words.any(|word| names.iter().any(|name| name.as_bytes() == word))
    };
    let mut hoisted = text.to_vec();
    for function in ferry_syntax::c::functions(text).into_iter().rev() {
        let mut moved = Vec::new();
        let body = declaration.replace_all(
            &text[function.extent.clone()],
            |found: &regex::bytes::Captures<'_>| {
                if !declares(&found[0]) {
                    return found[0].to_vec();
                }
                moved.extend([&found[0], b" "].concat());
                Vec::new()
            },
        );
        hoisted.splice(function.extent, [&moved, &*body].concat());
    }
    hoisted
}

fn refusal(file: &str, said: &str) -> Error {
    let skipped = quoted_after(said, "Failed to translate ", ':');
    let what = if skipped.is_empty() {
        file.to_owned()
    } else {
        format!("{} in {file}", list(skipped, 8))
    };
    let causes: Vec<&str> = said.lines().filter(|line| line.contains("error")).take(8).collect();
    let causes = if causes.is_empty() { tail(said, 8) } else { causes.join("\n") };
    Error::refused(format!("c2rust cannot translate {what}:\n{causes}")).hint(
        "it has no Rust for computed goto and some other GNU extensions; turn them off in the \
         build if the program has a switch for that, or use `ferry run`, which needs no c2rust",
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_named_externs_move_and_no_line_does() {
        let text = "void a(void)\n{\n\textern char *name, *other;\n}\n\
                    void b(void) {\n\textern int names;\n\textern char *name;\n}\n";
        let hoisted = hoist_externs(text.as_bytes(), &["name"].into());
        let expected = "extern char *name, *other; void a(void)\n{\n\t\n}\n\
                        extern char *name; void b(void) {\n\textern int names;\n\t\n}\n";
        assert_eq!(hoisted.to_str_lossy(), expected);
    }

    #[test]
    fn a_refusal_names_what_was_skipped() {
        let said = "error: Failed to translate run: no indirect goto\n\nwarning: x\n";
        let expected = "c2rust cannot translate run in vm.c:\nerror: Failed to translate run: no indirect goto";
        assert_eq!(refusal("vm.c", said).message, expected);
    }

    #[test]
    fn a_missing_c2rust_comes_with_the_way_to_install_it() {
        let error = C2rust::find(&BTreeMap::new()).unwrap_err();
        assert!(error.hint.unwrap().contains("cargo install --locked c2rust"));
    }
}
