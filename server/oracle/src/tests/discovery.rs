use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use ferry_model::case::Case;

use super::*;
use crate::cases;

fn discover(project: &Project, toml: &str) -> Result<Vec<Case>> {
    let config = config(toml);
    cases::discover(project.root(), &config.program, &config.tests)
}

#[test]
fn placeholders_are_quoted_and_relative_to_cwd() {
    let files = ["t/-a.x", "t/it's {bin}.x", "t/skip.x", "t/.#lock.x", "t/deep/b.x", "t/-a.in"];
    let project = Project::new(&files.map(|name| (name, "input")));
    let toml = "[[tests]]\nfiles = './t/*.x'\nexclude = 't/skip.*'\ncwd = 't'\nstdin = '{stem}.in'\n\
        run = '{bin} {file} {stem} ${file}'\n[[tests]]\nfiles = '**/-a.x'\nrun = '{bin} {stem}'";
    let cases = discover(&project, toml).unwrap();
    let cases: Vec<_> = cases.iter().map(|c| (&*c.name, &*c.command, text(&c.stdin.0))).collect();
    assert_eq!(
        cases,
        [
            ("t/-a.x", "../prog ./-a.x ./-a ${file}", "input"),
            ("t/it's {bin}.x", r"../prog 'it'\''s {bin}.x' 'it'\''s {bin}' ${file}", ""),
            ("t/-a.x#2", "./prog t/-a", ""),
        ]
    );
}

#[test]
fn a_glob_that_matches_nothing_is_an_error() {
    let project = Project::new(&[("t/a.txt", "")]);
    let error = discover(&project, "[[tests]]\nfiles = 't/*.x'\nrun = ''").unwrap_err();
    assert_eq!(error.message, "no file matches \"t/*.x\"");
    assert!(error.hint.unwrap().ends_with("there are t/a.txt"));
    for files in ["'../*'", "'/etc/*'", "'t/['", "[]", "'t/*'\nexclude = 't'"] {
        assert!(
            discover(&project, &format!("[[tests]]\nfiles = {files}\nrun = ''")).is_err(),
            "{files}"
        );
    }
}

#[test]
fn latin_1_names_and_links_work() {
    let outside = Project::new(&[("linked", "from outside\n")]);
    let project = Project::new(&[("main.c", ECHO), ("real/plain", "plain\n")]);
    fs::write(project.path("real").join(OsStr::from_bytes(b"caf\xe9")), "latin\n").unwrap();
    symlink(project.path("real"), project.path("t")).unwrap();
    symlink(outside.path("linked"), project.path("real/linked")).unwrap();
    symlink("..", project.path("loop")).unwrap();
    let recording =
        project.record(&sandbox(), "[[tests]]\nfiles = 't/*'\nrun = '{bin} @{file}'").unwrap();
    let printed: Vec<_> =
        recording.cases.iter().map(|case| recording.expected(case).unwrap().stdout).collect();
    assert_eq!(text(&printed.concat()), "latin\nfrom outside\nplain\n");
}

#[test]
fn a_malformed_vector_is_pointed_at() {
    for (json, message) in [
        ("{\n\"argv\": [1]}", "v/a.json:2: this is not a test vector: invalid type: integer"),
        ("{\"lib_state_in\": {}}", "v/a.json:1: this vector sets a library's state"),
        ("{\"args\": []}", "v/a.json:1: this is not a test vector: `args` should be `argv`"),
        (
            "{\"stdout\": {\"pattern\": \"(\", \"is_regex\": true}}",
            "v/a.json:1: this is not a test vector: bad pattern",
        ),
    ] {
        let project = Project::new(&[("v/a.json", json)]);
        let error =
            discover(&project, "[[tests]]\nfiles = 'v/*'\nrun = '{bin} {argv}'").unwrap_err();
        assert!(error.to_string().starts_with(message), "{error}");
    }
}

#[test]
fn a_vector_may_be_a_folder_with_a_setup() {
    let reads = r#"{"argv": ["@in", "-"], "stdin": "fed\n", "stdout": {"pattern": "kept\nfed\n"}}"#;
    let moves = "#!/bin/sh -e\nmkdir sub; cp \"$TEST_RESOURCES/in.json\" sub/in; cat; echo noise\n\
        echo \"$CANDO_DEFAULT_RUN_DIR/sub\" >\"$WORKING_DIR_FILE\"";
    let project = Project::new(&[
        ("main.c", ECHO),
        ("v/configuration.json", r#"{"BITS": 32}"#),
        ("v/plain.json", r#"{"argv": ["a"], "stdout": {"pattern": "a\n"}}"#),
        ("v/bare/cando_vector.json", "{}"),
        ("v/it's here/cando_vector.json", reads),
        ("v/it's here/setup", "echo kept >in"),
        ("v/moved/cando_vector.json", reads),
        ("v/moved/setup", moves),
        ("v/moved/resources/in.json", "kept\n"),
    ]);
    let table = |files| format!("[[tests]]\nfiles = '{files}'\nrun = '{{bin}} {{argv}}'");
    for files in ["v/*.json", "v/*", "v/**/*.json", "v/**"] {
        assert_eq!(discover(&project, &table(files)).unwrap().len(), 4, "{files}");
    }
    for sandbox in sandboxes() {
        let recording = project.record(&sandbox, &table("v/*.json")).unwrap();
        let printed: Vec<_> =
            recording.cases.iter().map(|case| recording.expected(case).unwrap().stdout).collect();
        assert_eq!(text(&printed.concat()), "kept\nfed\nkept\nfed\na\n");
    }
}

#[test]
fn the_fingerprint_follows_only_what_a_recording_depends_on() {
    let project = Project::new(&[("main.c", "a"), ("t/a", "")]);
    let fingerprint = |toml: &str| tree::fingerprint(project.root(), &config(toml)).unwrap();
    let first = fingerprint(SCRIPTS);
    let noise =
        ["main.o", "prog", ".git/x", ".ferry/x", "rust/x", "ferry.plan.toml", "out/CACHEDIR.TAG"];
    project.write(&noise.map(|name| (name, "")));
    project.write(&[("main.c", "a")]);
    assert_eq!(fingerprint(&format!("{SCRIPTS}[sandbox]\nprocesses = 9")), first);
    assert_ne!(fingerprint(&format!("{SCRIPTS}timeout = '1s'")), first);
    project.write(&[("main.c", "b")]);
    assert_ne!(fingerprint(SCRIPTS), first);
}

#[test]
fn a_project_past_the_limit_is_refused_before_it_is_copied() {
    let (project, to) = (Project::new(&[]), Project::new(&[]));
    fs::File::create(project.path("big")).unwrap().set_len(tree::MAX_BYTES + 1).unwrap();
    let error = tree::copy_project(project.root(), to.root()).unwrap_err();
    assert_eq!(error.message, "the project is over the limit of 100000 files and 1 GiB, at big");
    assert!(!to.path("big").exists());
}
