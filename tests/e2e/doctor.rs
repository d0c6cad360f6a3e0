//! `ferry doctor`, and the same trials before a run, on machines with something wrong.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};

use crate::project::{Project, assert_has, items, text};

/// Puts a shell script in the folder `bin` beside the project. A shell writes it, since a file that
/// this process has just written may still be open in a forked test.
fn install(project: &Project, name: &str, script: &str) {
    let mut shell = Command::new("sh");
    shell.args(["-c", r#"mkdir -p "${0%/*}" && printf '%s\n' "$1" >"$0" && chmod +x "$0""#]);
    shell.arg(project.outside("bin").join(name)).arg(script);
    assert!(shell.status().expect("sh runs").success());
}

/// Runs `ferry` with that folder first on `PATH`, and gives its status and its JSON.
fn ferry(project: &Project, args: &[&str]) -> (i32, Value) {
    let mut command = project.command(&project.root, &[args, &["--json"]].concat());
    let path = command.get_envs().find(|(name, _)| *name == "PATH").and_then(|(_, path)| path);
    let path =
        format!("{}:{}", project.outside("bin").display(), path.unwrap_or_default().display());
    let output = command.env("PATH", path).output().expect("ferry starts");
    let result = serde_json::from_slice(&output.stdout).expect("it is JSON");
    (output.status.code().unwrap_or(-1), result)
}

/// What the checks of one name and health say, with their hints.
fn said(report: &Value, name: &str, health: &str) -> String {
    let checks = items(&report["checks"]);
    let fitting = checks.iter().filter(|it| it["name"] == name && it["health"] == health);
    fitting.map(|it| format!("{}\n{}\n", text(&it["message"]), text(&it["hint"]))).collect()
}

#[test]
fn where_bubblewrap_is_blocked_it_says_why_and_an_agent_still_has_cargo() {
    let work = "sed -i s/helo/hello/ src/main.rs && cargo fmt && cargo clippy -q && ferry check";
    let acts = json!([{ "run": work }, { "cost": 0.25 }, { "report": "done" }]);
    let project = Project::scripted(&[json!({ "acts": acts })]);
    install(&project, "bwrap", "#!/bin/sh\necho 'bwrap: setting up uid map: denied' >&2; exit 1");
    install(&project, "cc", "#!/bin/sh\nexit 1");
    // Under Landlock, a tool that looks above the project sees these and cannot read them.
    fs::create_dir(project.outside(".cargo")).unwrap();
    for settings in [".cargo/config.toml", "Cargo.toml", "rustfmt.toml", "clippy.toml"] {
        fs::write(project.outside(settings), "").unwrap();
    }

    let (status, report) = ferry(&project, &["doctor", "--agent", "fake", "--live"]);
    if said(&report, "sandbox", "error").contains("Landlock") && std::env::var_os("CI").is_none() {
        return;
    }
    assert_eq!((status, &report["ok"]), (0, &json!(true)), "{report:#}");
    assert_has(&said(&report, "sandbox", "ok"), &["landlock"]);
    let warnings = said(&report, "sandbox", "warning");
    assert_has(&warnings, &["setting up uid map: denied", "no private /tmp"]);
    assert!(!warnings.contains("install the package"), "{warnings}");
    assert_has(&said(&report, "C compiler", "warning"), &["do not use your cc", "sandbox.read"]);
    assert_has(&said(&report, "sanitizers", "ok"), &["runs a program with ASan"]);
    assert_has(&said(&report, "agent fake", "ok"), &["it answers", "cargo work in its sandbox"]);
    assert_has(&said(&report, "live task", "ok"), &["$0.25"]);
    assert_eq!(report["spend"]["usd"], 0.25);
    assert!(project.tasks().is_empty() && !project.root.join(".ferry/homes/doctor").exists());
}

#[test]
fn a_hidden_link_to_another_compiler_is_a_warning() {
    let project = Project::new();
    let bin = project.outside("bin");
    fs::create_dir(&bin).unwrap();
    symlink("/usr/bin/clang", bin.join("gcc")).unwrap();
    symlink("/usr/bin/cc", bin.join("cc")).unwrap();
    let (_, report) = ferry(&project, &["doctor"]);
    assert_has(&said(&report, "C compiler", "warning"), &["builds do not use your gcc"]);
}

#[test]
fn what_would_fail_a_run_is_found_before_its_first_task() {
    let project = Project::scripted(&[json!({ "acts": [{ "report": "done" }] })]);
    project.replace("ferry.toml", "count = 0", "count = 9");
    let bin = project.outside("bin");
    project.append("ferry.toml", &format!("[sandbox]\nread = [{}]", json!(bin)));
    project.append("ferry.toml", "[agents.old]\ncommand = ['old']\n[roles]\nmanager = 'old'");
    install(&project, "old", "#!/usr/bin/env node");
    install(&project, "node", "#!/bin/sh\n[ $1 = --version ] && echo v20.1.0 || echo Syntax >&2");
    fs::write(bin.join("package.json"), r#"{"engines": {"node": ">=22.0.0"}}"#).unwrap();
    let no_sanitizers = "#!/bin/sh\ncase $* in *-fsanitize=*) echo 'ld: no -lasan'; exit 1; esac\n\
        exec /usr/bin/gcc \"$@\"";
    for compiler in ["cc", "gcc", "clang"] {
        install(&project, compiler, no_sanitizers);
    }

    let (status, report) = ferry(&project, &["doctor", "--agent", "fake", "--live"]);
    assert_eq!(status, 1);
    assert_has(&said(&report, "C compiler", "ok"), &["runs a program with coverage"]);
    assert_has(&said(&report, "sanitizers", "error"), &["ld: no -lasan", "libasan-static"]);
    assert_has(&said(&report, "agent old", "error"), &["Node 22 or later", "v20.1.0", "Syntax"]);
    assert_has(&said(&report, "live task", "error"), &["did not mend"]);

    let refusal = |args: &[&str]| {
        let (status, result) = ferry(&project, args);
        assert_eq!(status, 2, "{result}");
        text(&result["error"])
    };
    assert_has(&refusal(&["run", "--agent=fake"]), &["ld: no -lasan"]);
    project.replace("ferry.toml", "count = 9", "count = 0");
    assert_has(&refusal(&["run", "--agent=fake", "--detach"]), &["agent `old`", "Node 22"]);
    assert!(project.tasks().is_empty() && !project.root.join(".ferry/recording").exists());
}
