//! The machine's faults, the log and the number of jobs.

use std::process::{Command, Output};

use crate::project::{Project, assert_has, items, port, text};

/// Writes `count` bytes to a file and removes it. A write that fails changes what it prints.
const WRITER: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    static char block[1 << 20];
    FILE *file = fopen("out", "w");
    for (int left = atoi(argv[1]); left > 0; left--)
        fwrite(block, 1, sizeof block, file);
    puts(ferror(file) | fclose(file) ? "failed" : "written");
    return remove("out");
}
"#;

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}

fn with_variable(project: &Project, name: &str, value: &str, args: &[&str]) -> Output {
    project.command(&project.root, args).env(name, value).output().expect("ferry starts")
}

/// Runs `ferry` with a file system of its own as the temporary folder. `None` if this machine lets
/// nobody mount one, which is a failure under CI.
fn with_tmpfs(project: &Project, options: &str, args: &[&str]) -> Option<Output> {
    let folder = project.outside("tmp");
    std::fs::create_dir_all(&folder).expect("it is writable");
    let ferry = project.command(&project.root, args);
    let script = r#"mount -t tmpfs -o "$0" tmpfs "$TMPDIR" && echo mounted && exec "$@""#;
    let output = Command::new("unshare")
        .args(["--map-root-user", "--mount", "sh", "-c", script, options])
        .arg(ferry.get_program())
        .args(ferry.get_args())
        .current_dir(&project.root)
        .env_clear()
        .envs(ferry.get_envs().filter_map(|(name, value)| Some((name, value?))))
        .env("TMPDIR", folder)
        .output();
    let output = output.ok().filter(|output| output.stdout.starts_with(b"mounted"));
    assert!(output.is_some() || std::env::var_os("CI").is_none(), "cannot mount a tmpfs");
    output
}

/// A project whose cases have [`WRITER`] write these numbers of MiB.
fn writer(sizes: &[u32]) -> Project {
    let project = Project::empty();
    project.write("w.c", WRITER);
    project.write(
        "ferry.toml",
        "[program]\nname = 'w'\nbuild = 'cc -o w w.c'\nbinary = 'w'\n\
         [[tests]]\nfiles = '*.size'\nrun = '{bin} {stem}'\n[fuzz]\ncount = 0\n",
    );
    for size in sizes {
        project.write(&format!("{size}.size"), "");
    }
    project
}

fn write_crate(project: &Project, name: &str, main: &str) {
    std::fs::create_dir_all(project.root.join("rust/src")).expect("the project is writable");
    project.write("rust/Cargo.toml", &format!("[package]\nname = '{name}'\nedition = '2024'\n"));
    project.write("rust/src/main.rs", main);
}

#[test]
fn an_unusable_temporary_folder_is_named_and_nothing_is_recorded() {
    let project = writer(&[80]);
    let missing = with_variable(&project, "TMPDIR", "/no/such/folder", &["record"]);
    assert_has(&stderr(&missing), &["temporary folder /no/such/folder", "TMPDIR"]);
    for (options, cause) in [
        ("noexec", "noexec"),
        ("size=3m", "too full"),
        ("nr_inodes=40", "more files"),
        // The C removes its unfinished file, so the disk is full for only a moment.
        ("size=64m", "too full"),
    ] {
        let Some(output) = with_tmpfs(&project, options, &["record"]) else { break };
        assert!(!output.status.success(), "{options}");
        assert_has(&stderr(&output), &["the temporary folder", cause]);
    }
    assert!(!project.root.join(".ferry/recording").exists());
}

#[test]
fn a_program_that_fills_the_disk_fails_its_own_case_and_no_other() {
    let project = writer(&[1, 2, 3, 4]);
    project.exits(0, &["record"]);
    let main = r#"use std::io::Write;
        fn main() {
            let size: usize = std::env::args().nth(1).unwrap().parse().unwrap();
            let mut file = std::fs::File::create("out").unwrap();
            while size == 2 {
                file.write_all(&[0; 1 << 20]).unwrap();
            }
            file.write_all(&vec![0; size << 20]).unwrap();
            std::fs::remove_file("out").unwrap();
            println!("written");
        }"#;
    write_crate(&project, "w", main);
    let Some(output) = with_tmpfs(&project, "size=64m", &["check", "--jobs=4"]) else { return };
    assert_eq!(output.status.code(), Some(1), "{}", stderr(&output));
    assert_has(&String::from_utf8_lossy(&output.stdout), &["2.size", "3 of 4"]);
}

#[test]
fn the_log_goes_to_stderr_and_only_when_asked() {
    let project = Project::new();
    let logged = project.exits(0, &["record", "--json", "-v"]);
    assert_has(&logged.stderr, &["the sandbox is", "building the C"]);
    assert!(!logged.stderr.contains("TRACE") && !logged.stderr.contains("hunter2"));
    assert!(serde_json::from_str::<serde_json::Value>(&logged.stdout).is_ok());

    write_crate(&project, "words", &port(2));
    let traced = stderr(&with_variable(&project, "FERRY_LOG", "ferry_oracle=trace", &["check"]));
    assert_has(&traced, &["cargo build", "TRACE"]);
    assert!(!traced.contains("the sandbox is"));
    assert!(!project.exits(0, &["check"]).stderr.contains("DEBUG"));
}

#[test]
fn a_bad_filter_or_number_of_jobs_is_refused() {
    let project = Project::new();
    for (name, value) in [
        ("FERRY_LOG", "loud"),
        ("FERRY_LOG", "ferry=loud"),
        ("FERRY_JOBS", "0"),
        ("FERRY_JOBS", "x"),
    ] {
        let output = with_variable(&project, name, value, &["status"]);
        assert_eq!(output.status.code(), Some(2));
        assert_has(&stderr(&output), &[name, "hint"]);
    }
    project.exits(2, &["status", "--jobs=0"]);
}

#[test]
fn generated_cases_do_not_depend_on_the_number_of_jobs() {
    let findings = |jobs: &str| {
        // The scripted port panics on an empty file and on text that is not UTF-8.
        let project = Project::scripted(&[]);
        project.replace("ferry.toml", "count = 0", "count = 40\nrounds = 1");
        project.append("ferry.toml", "[run]\npatience = 1\n");
        let run = ["run", "--agent=fake", "--review=none", "--until=FL0", "--jobs", jobs];
        project.run_in(&project.root, &run);
        let judged = project.events("judged").pop().unwrap();
        items(&judged["verdict"]["findings"])
            .iter()
            .map(|it| text(&it["message"]))
            .collect::<String>()
    };
    let alone = findings("1");
    assert_has(&alone, &["generated/"]);
    assert_eq!(alone, findings("3"));
}
