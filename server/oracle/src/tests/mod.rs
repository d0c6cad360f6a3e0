//! Tests that build and run small real programs.

mod building;
mod capturing;
mod crates;
mod dependencies;
mod discovery;
mod doubting;
mod faults;
mod observing;
mod rebuilding;
mod recording;
mod running;

use std::fs;
use std::path::{Path, PathBuf};

use ferry_model::Result;
use ferry_model::config::{Config, SandboxConfig, SandboxKind};
use ferry_sandbox::Sandbox;
use tempfile::TempDir;

use crate::{Recording, tree};

const PROGRAM: &str = "[program]\nname = 'echo2'\nbuild = 'cc main.c -o prog'\nbinary = 'prog'\n";

/// Each file in `t` is a shell script.
const SCRIPTS: &str = "[[tests]]\nfiles = 't/*'\nrun = 'sh {file}'\n";

/// Prints its arguments, or with `-` its stdin, or with `@FILE` that file.
const ECHO: &str = r#"#include <stdio.h>
static void copy(FILE *from) {
    for (int c; from && (c = getc(from)) != EOF;)
        putchar(c);
}
int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++) {
        if (argv[i][0] == '-')
            copy(stdin);
        else if (argv[i][0] == '@')
            copy(fopen(argv[i] + 1, "r"));
        else
            puts(argv[i]);
    }
    return 0;
}
"#;

struct Project(TempDir);

impl Project {
    fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::with_prefix("my projé ").unwrap());
        project.write(files);
        project
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root().join(name)
    }

    fn write(&self, files: &[(&str, &str)]) {
        let overlay = files.iter().map(|&(name, text)| (name.to_owned(), Some(text.into())));
        tree::apply(&overlay.collect(), self.root()).unwrap();
    }

    fn record(&self, sandbox: &Sandbox, toml: &str) -> Result<Recording> {
        let out = self.path(".ferry/recording");
        crate::record(self.root(), &config(toml), sandbox, &out, &mut |_| {})
    }
}

/// With [`PROGRAM`], unless `toml` has its own.
fn config(toml: &str) -> Config {
    let program = if toml.contains("[program]") { "" } else { PROGRAM };
    Config::parse(&format!("{program}{toml}")).unwrap()
}

fn sandbox() -> Sandbox {
    Sandbox::detect(&SandboxConfig::default()).unwrap()
}

fn is_ci() -> bool {
    std::env::var_os("CI").is_some()
}

/// Both sandboxes. One that does not work here is left out, except under CI.
fn sandboxes() -> Vec<Sandbox> {
    let start = |kind| Sandbox::detect(&SandboxConfig { kind: Some(kind), ..Default::default() });
    let started = [SandboxKind::Bubblewrap, SandboxKind::Landlock].map(start);
    let needed = is_ci() || started.iter().all(Result::is_err);
    started.into_iter().filter(|sandbox| needed || sandbox.is_ok()).map(Result::unwrap).collect()
}

/// GCC, and Clang if it is installed or this is CI.
fn compilers() -> Vec<&'static str> {
    let has_clang = is_ci() || fs::exists("/usr/bin/clang").unwrap();
    ["gcc"].into_iter().chain(has_clang.then_some("clang")).collect()
}

fn text(bytes: &[u8]) -> &str {
    str::from_utf8(bytes).unwrap()
}
