//! What a finished migration leaves: the crate's own suite, its history, and JUnit for CI.

use std::process::Command;

use serde_json::json;

use crate::project::{Project, assert_has, port, writes};

const SUITE: &str = "rust/tests/ferry";

/// Runs a program beside the project. Returns whether it succeeded, and all that it said.
fn beside(project: &Project, program: &str, args: &[&str]) -> (bool, String) {
    let mut command = Command::new(program);
    command.args(args).current_dir(project.outside("")).env("CARGO_TARGET_DIR", "target");
    let output = command.output().expect("the program starts");
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    (output.status.success(), said)
}

/// Runs `cargo test` on a copy of `rust/`, away from the project.
pub(crate) fn cargo_test(project: &Project) -> (bool, String) {
    let rust = project.root.join("rust");
    assert!(beside(project, "cp", &["-rT", &rust.to_string_lossy(), "alone"]).0);
    let args = ["test", "--offline", "--manifest-path", "alone/Cargo.toml", "--", "--nocapture"];
    let (passes, said) = beside(project, env!("CARGO"), &args);
    assert!(!said.contains("warning:"), "{said}");
    (passes, said)
}

#[test]
fn the_suite_comes_with_the_last_accept_and_goes_with_undo_and_rollback() {
    let project = Project::scripted(&[]);
    project.migrate(3, "later");
    let has_suite = || project.root.join(SUITE).exists();
    assert_has(&project.exits(1, &["export", "history", "../history"]).stderr, &["no level is"]);
    for level in ["FL0", "FL1", "FL2"] {
        assert!(!has_suite());
        project.exits(0, &["accept", level]);
    }
    assert!(has_suite());

    // The suite starts processes, which the audit would refuse in the crate.
    project.exits(0, &["check", "--rust", "rust"]);
    project.migrate(0, "later");
    assert_eq!(
        (project.events("edited").len(), &project.json(&["status"])["done"]),
        (0, &json!(true))
    );

    project.exits(0, &["export", "history", "../history"]);
    assert!(beside(&project, "git", &["clone", "--quiet", "history", "clone"]).0);
    let (_, subjects) = beside(&project, "git", &["-C", "clone", "log", "--format=%s"]);
    assert_eq!(subjects.lines().map(|line| &line[..3]).collect::<Vec<_>>(), ["FL2", "FL1", "FL0"]);
    assert_eq!(project.read("../clone/src/main.rs"), port(2));
    assert!(project.outside("clone/tests/ferry/cases.pack").exists());

    project.exits(0, &["rollback", "FL1"]);
    assert!(!project.root.join("rust/tests").exists());
    project.exits(0, &["undo"]);
    assert!(has_suite());
    project.exits(0, &["undo"]);
    assert!(!has_suite());

    std::fs::create_dir_all(project.root.join(SUITE)).unwrap();
    project.write("rust/tests/ferry/main.rs", "// Mine.\n");
    assert_has(&project.exits(0, &["accept", "FL2"]).stderr, &["is not Ferry's"]);
    project.exits(0, &["undo"]);
    assert_eq!(project.read("rust/tests/ferry/main.rs"), "// Mine.\n");
}

#[test]
fn the_suite_honours_what_a_case_sets_and_catches_a_fault() {
    let project = Project::scripted(&[writes(0, &port(0), "done")]);
    project.append(
        "ferry.toml",
        r#"
[[tests]]
files = "tests/say/day.txt"
cwd = "tests/say"
stdin = "{file}"
env = { WORD = "été" }
run = '''
cat >in; {bin} in >said; rm hello.txt; echo $WORD $PWD; echo at $(date +%N) sharp
printf 'a\nb\nc\nd\n' | shuf >lines; date +%N >noise.log; date +%N >&2; exit 7'''
relax = [{ filters = ['at \d+', '^[a-d]$'], ignore_stderr = true, ignore_files = ["**/*.log"] }]

[[tests]]
files = "tests/say/hello.txt"
run = "{bin} {file}; seq 9 | shuf"
relax = [{ unordered = true }]
"#,
    );
    project.migrate(0, "none");
    let (passes, said) = cargo_test(&project);
    assert!(passes, "{said}");
    assert_has(&said, &["7 of 7 cases pass"]);

    project.replace("rust/src/main.rs", "println!(\"{text}\")", "println!(\"<{text}\\x01\")");
    let (passes, said) = cargo_test(&project);
    assert!(!passes, "{said}");
    assert_has(&said, &["2 of 7 cases pass", "tests/say/said line 1: expected"]);

    project.exits(1, &["check", "--junit", "../out/junit.xml"]);
    let read = "import xml.etree.ElementTree as tree\n\
        for case in tree.parse('out/junit.xml').iter('testcase'):\n  \
        print(case.get('name'), [it.tag for it in case])";
    let (_, tests) = beside(&project, "python3", &["-c", read]);
    assert_has(
        &tests,
        &["audit and build []", "tests/count/one.txt []", "tests/flip/abc.txt ['failure']"],
    );
}

#[test]
fn the_suite_sees_what_a_caller_sees_and_says_what_it_leaves_out() {
    let project = Project::scripted(&[writes(0, &port(0), "done")]);
    // A case does as the C did, or slips, by whether the program still says what it said.
    let table = |keys: &str, faithful: &str, slip: &str| {
        let run = format!("if {{bin}} {{file}} | grep -q '<'; then {slip}; else {faithful}; fi");
        format!("\n[[tests]]\nfiles = 'tests/say/day.txt'\nrun = '''{run}'''\n{keys}\n")
    };
    let stdin = "stdin = '{file}'\ntimeout = '2s'";
    let tables = [
        table("umask = '077'", "echo >key", "echo >key; chmod 644 key"),
        table("", "touch -d @7 old", "touch old"),
        table("", "mkfifo pipe; ln -s pipe link; mkdir -m 500 new", "ln -s pipe link"),
        table("unset = ['TZ']", "echo ${TZ-none} >~/.rc", "echo other >~/.rc"),
        table(stdin, "true", "cat >/dev/null"),
        table(stdin, "cat", "tac | tac"),
        table("", "echo out; echo err >&2", "echo err >&2; echo out"),
        table("relax = [{ ignore = ['modes'] }]", "chmod 400 {file}", "true"),
        table("", "mktemp >/dev/null", "true"),
        table("terminal = true", "true", "false"),
    ];
    project.append("ferry.toml", &tables.concat());
    project.migrate(0, "none");
    assert_has(&project.read("rust/tests/ferry/README.md"), &["#11: it needs a terminal"]);
    let (passes, said) = cargo_test(&project);
    assert!(passes, "{said}");

    project.replace("rust/src/main.rs", "println!(\"{text}\")", "println!(\"<{text}\")");
    let (_, said) = cargo_test(&project);
    let faults = [
        "#2: key has mode 0644, expected 0600",
        "#3: old is dated now, expected @7",
        "#4: new is absent, expected a folder",
        "#5: /tmp/.rc line 1: expected \"none",
        "#6: read ",
        "#7: holds output back",
        "#8: with 2>&1",
    ];
    assert_has(&said, &faults);
    assert!(!said.contains("#9") && !said.contains("#10"), "{said}");
}
