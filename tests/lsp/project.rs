//! A C program of two levels, and a scripted stand-in for the agent that translates it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use tempfile::TempDir;

pub(crate) const C: &str = r#"#include <stdio.h>
#include <string.h>

/* café */ static void greet(void) {
    puts("hello");
}

static void sayBye(void) {
    puts("bye");
}

void unused(void) {
    puts("never");
}

int main(int argc, char **argv) {
    if (argc > 1 && strcmp(argv[1], "bye") == 0) {
        sayBye();
    } else if (argc > 1) {
        greet();
    }
    return 0;
}
"#;

pub(crate) const CONFIG: &str = r#"[program]
name = "hi"
build = "cc -o hi *.c"
binary = "hi"

[[tests]]
files = "cases/*"
run = "{bin} $(cat {file})"

[roles]
translator = "external"

[fuzz]
count = 0
"#;

pub(crate) const PLAN: &str = r#"version = 1

[[level]]
id = "FL0"
name = "greeting"
cases = ["cases/hello", "cases/quiet"]

[[level]]
id = "FL1"
name = "farewell"
cases = ["cases/bye"]
"#;

pub(crate) const FL0: &str = r#"//! Says hello.

#[doc(alias = "greet")]
fn welcome() {
    println!("hello");
}

fn main() {
    let word = std::env::args().nth(1);
    match word.as_deref() {
        None => {}
        Some(_) => welcome(),
    }
}
"#;

/// [`FL0`] with three hunks: one that only changes a comment, and two that the level needs.
pub(crate) fn fl1() -> String {
    let arm = "Some(\"bye\") => say_bye(),\n        Some(_) => welcome(),";
    let body = FL0.replace("hello.", "hello and bye.").replace("Some(_) => welcome(),", arm);
    body + "\nfn say_bye() {\n    println!(\"bye\");\n}\n"
}

/// A project in a folder whose name needs escaping in a URI.
pub(crate) struct Project {
    pub root: PathBuf,
    home: TempDir,
}

impl Project {
    /// A folder with nothing in it.
    pub(crate) fn empty() -> Self {
        let home = tempfile::tempdir().unwrap();
        let root = home.path().canonicalize().unwrap().join("é + x");
        fs::create_dir(&root).unwrap();
        Self { root, home }
    }

    /// The project as its author left it, with `c` as the file `name`.
    pub(crate) fn with(name: &str, c: &[u8]) -> Self {
        let project = Self::empty();
        project.write(name, c);
        let cases = [("cases/hello", "hello"), ("cases/bye", "bye"), ("cases/quiet", "")];
        for (name, text) in [("ferry.toml", CONFIG), ("ferry.plan.toml", PLAN)].iter().chain(&cases)
        {
            project.write(name, text);
        }
        project
    }

    pub(crate) fn new() -> Self {
        Self::with("hi.c", C.as_bytes())
    }

    pub(crate) fn reduced(self) -> Self {
        self.ferry(&["run", "--until", "reduce"]);
        self
    }

    /// Both levels wait for review, and no run is going on.
    pub(crate) fn proposed() -> Self {
        let project = Self::new();
        project.ferry(&["run", "--detach"]);
        project.translate(FL0, "done", "");
        project.translate(&fl1(), "done", "");
        project.await_status(|status| status["levels"][1]["state"] == "in-review");
        project.ferry(&["stop"]);
        project
    }

    /// Does the next task by making `main` the crate's `src/main.rs`. Returns the task's prompt.
    pub(crate) fn translate(&self, main: &str, status: &str, message: &str) -> String {
        let task = self.ferry(&["task", "next", "--wait", "600"]);
        fs::write(Path::new(task["dir"].as_str().unwrap()).join("src/main.rs"), main).unwrap();
        self.ferry(&["task", "done", &task["id"].to_string(), "--status", status, "-m", message]);
        task["prompt"].as_str().unwrap().to_owned()
    }

    pub(crate) fn await_status(&self, holds: impl Fn(&Value) -> bool) {
        loop {
            let status = self.ferry(&["status"]);
            if holds(&status) {
                return;
            }
            assert!(status["running"] == true && status["escalations"][0].is_null(), "{status:#}");
            std::thread::sleep(std::time::Duration::from_millis(200));
        }
    }

    /// Runs a command that must succeed, and returns its JSON.
    pub(crate) fn ferry(&self, arguments: &[&str]) -> Value {
        let output = self.attempt(arguments);
        let [out, err] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
        assert!(output.status.success(), "ferry {arguments:?}: {out}{err}");
        serde_json::from_str(&out).unwrap_or_default()
    }

    pub(crate) fn attempt(&self, arguments: &[&str]) -> Output {
        self.command().arg("--json").args(arguments).current_dir(&self.root).output().unwrap()
    }

    /// `ferry`, which sees the system's tools and the Rust toolchain and nothing else.
    pub(crate) fn command(&self) -> Command {
        let toolchain = Path::new(env!("CARGO")).parent().unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_ferry"));
        command.env_clear().current_dir(self.home.path()).env("HOME", self.home.path());
        command.env(
            "PATH",
            env::join_paths([toolchain, "/usr/bin".as_ref(), "/bin".as_ref()]).unwrap(),
        );
        command
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }
}

impl Drop for Project {
    fn drop(&mut self) {
        self.attempt(&["stop"]);
    }
}
