//! Each mistake gets one clear error with a hint, and correcting it is all that it takes.

use crate::project::{Project, assert_has};

#[track_caller]
fn check(file: &str, old: &str, new: &str, expected: &[&str]) {
    let project = Project::new();
    let sound = project.read(file);
    project.replace(file, old, new);
    let stderr = project.exits(2, &["run", "--until", "plan"]).stderr;
    assert_has(&stderr, &[expected, &["hint: "]].concat());
    assert_eq!(stderr.lines().filter(|line| line.starts_with("error: ")).count(), 1, "{stderr}");
    project.write(file, &sound);
    project.exits(0, &["run", "--until", "plan"]);
}

#[test]
fn a_build_that_fails_or_makes_another_file() {
    check("src/words.c", "return 0;", "return nought;", &["nought"]);
    check("ferry.toml", "-o words", "-o other", &["words", "other"]);
    check("ferry.toml", "cc -o", "no-such-cc -o", &["no-such-cc"]);
}

#[test]
fn a_glob_that_matches_nothing() {
    check("ferry.toml", "*.txt", "*.text", &["tests/*/*.text"]);
}

#[test]
fn a_misspelt_key() {
    check(
        "ferry.toml",
        "binary =",
        "binery =",
        &["ferry.toml:4: unknown key `binery`", "`binary`"],
    );
    check(
        "ferry.plan.toml",
        "name = \"count\"",
        "nmae = \"count\"",
        &["ferry.plan.toml:10: ", "`name`"],
    );
}

#[test]
fn a_case_that_hangs_is_set_aside() {
    let project = Project::new();
    project.write("hang.sh", "sleep 600");
    project
        .append("ferry.toml", "[[tests]]\nfiles = 'hang.sh'\nrun = 'sh {file}'\ntimeout = '1s'\n");
    assert_has(&project.exits(0, &["record"]).stderr, &["hang.sh", "hint: "]);
    let record = project.json(&["record"]);
    assert_eq!([&record["cases"], &record["flaky"]], [5, 1]);
}

#[test]
fn a_wrong_name_is_answered_with_the_right_ones() {
    let project = Project::new();
    assert_has(
        &project.exits(2, &["run", "--agent", "extrenal", "--detach"]).stderr,
        &["did you mean `external`?"],
    );
    assert_has(&project.exits(2, &["diff", "c", "FL7"]).stderr, &["no level FL7", "FL0, FL1, FL2"]);
    assert_has(&project.exits(2, &["answer", "4", "--accept"]).stderr, &["no escalation 4"]);
    assert_has(&project.exits(2, &["export", "c", "FL0", "src"]).stderr, &["is not empty"]);
    assert_has(&project.exits(2, &["check"]).stderr, &["there is no crate in", "--rust DIR"]);
    assert_has(
        &Project::empty().exits(2, &["status"]).stderr,
        &["there is no ferry.toml", "`ferry init`"],
    );
}
