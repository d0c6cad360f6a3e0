use std::ffi::OsStr;
use std::fs::File;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use super::*;
use crate::Dependencies;

/// Why the project would be recorded again, or nothing.
fn cause(project: &Project, dependencies: &Dependencies, toml: &str) -> String {
    let change = dependencies.first_change(project.root(), &config(toml)).unwrap();
    change.map(|change| change.to_string()).unwrap_or_default()
}

/// The cause while the file `name` has other contents, or none.
fn cause_with(
    project: &Project,
    recording: &Recording,
    toml: &str,
    name: &str,
    text: Option<&str>,
) -> String {
    let set = |bytes| tree::apply(&[(name.to_owned(), bytes)].into(), project.root()).unwrap();
    let old = fs::read(project.path(name)).ok();
    set(text.map(Vec::from));
    let cause = cause(project, recording.dependencies(), toml);
    set(old);
    cause
}

#[test]
fn only_what_the_build_or_a_case_can_notice_counts() {
    let makefile = "TABLES = table.dat\nprog: main.c table.h\n\tcat VERSION parts/* $(wildcard *.cfg)\n\
        \tcc main.c -o prog\ntable.h: $(TABLES)\n\ttouch $@\nclean:\n\trm -f *.log\n";
    let project = Project::new(&[
        ("Makefile", makefile),
        ("main.c", &format!("/* See NOTES.md */\n#define RC \"echo2.rc\"\n{ECHO}")),
        ("VERSION", "1"),
        ("parts/one", ""),
        ("table.dat", ""),
        ("README.md", "unread"),
        ("old.log", ""),
        ("docs/README", "read by a case"),
        ("docs/guide", ""),
        ("listed/a", ""),
        ("bench/b", "echo2 @bench/large"),
        ("bench/large", ""),
        ("t/a.sh", "echo2 @docs/README @maybe.txt; ls listed"),
        ("t/b.sh", "echo2 b"),
    ]);
    project.write(&[("table.h", "")]);
    let toml = "[program]\nname = 'echo2'\nbuild = 'make'\nbinary = 'prog'\n\
        [[tests]]\nfiles = 't/*.sh'\nrun = 'sh {file}'\nstdin = 'in/{stem}'\n\
        [[bench]]\nfiles = 'bench/b'\nrun = 'sh {file}'\n";
    fs::create_dir_all(project.path("in/t")).unwrap();
    let recording = project.record(&sandbox(), toml).unwrap();
    let write = |name| cause_with(&project, &recording, toml, name, Some("other"));
    let remove = |name| cause_with(&project, &recording, toml, name, None);

    let notes = "README.md old.log docs/guide run.log anything.txt nohup.out x.xml report.html a.html \
        NOTES.md docs/new.md t/README.md t/a.sh~ t/a.sh.bak main.c~ main.c.orig main.o";
    for name in notes.split(' ') {
        assert_eq!((name, write(name), remove(name)), (name, String::new(), String::new()));
    }
    for name in "main.c Makefile VERSION table.dat docs/README bench/large".split(' ') {
        assert_eq!(write(name), format!("{name} has changed"));
        assert_eq!(remove(name), format!("{name} is gone"));
    }
    let new = "docs/new.h GNUmakefile a.cfg parts/two maybe.txt echo2.rc listed/b in/t/a t/a.data";
    for name in new.split(' ') {
        assert_eq!(write(name), format!("{name} is new"));
    }
    assert_eq!(remove("listed/a"), "listed/a is gone");
    assert_eq!(write("t/c.sh"), "the case t/c.sh is new");
    assert_eq!(write("t/b.sh"), "the case t/b.sh has changed");
    assert_eq!(remove("t/b.sh"), "the case t/b.sh is gone");

    let with = |toml: &str| cause(&project, recording.dependencies(), toml);
    assert_eq!(with(&toml.replace("'make'", "'make -s'")), "the [program] table has changed");
    assert_eq!(with(&toml.replace("in/", "")), "a [[tests]] table has changed");
    assert_eq!(with(&format!("{toml}[sandbox]\nprocesses = 9")), "");
}

#[test]
fn a_growing_log_never_counts_even_if_a_case_reads_everything() {
    let project = Project::new(&[("main.c", ECHO), ("t/a", "echo2 a; cat *.log; ls")]);
    let mut log = File::create(project.path("run.log")).unwrap();
    writeln!(log, "recording").unwrap();
    let recording = project.record(&sandbox(), SCRIPTS).unwrap();
    writeln!(log, "recorded").unwrap();
    assert_eq!(cause(&project, recording.dependencies(), SCRIPTS), "");
    assert!(!recording.stage().join("run.log").exists());
    assert_eq!(
        cause_with(&project, &recording, SCRIPTS, "ended.log", Some("")),
        "ended.log is new"
    );
}

#[test]
fn files_count_when_they_are_reached_by_links_moves_or_odd_names() {
    let project = Project::new(&[
        ("main.c", ECHO),
        ("real/case", "echo2 a"),
        ("moved/data", ""),
        ("t/a", "mv moved there; cat there/*; cat \"$(printf 'caf\\351')\""),
    ]);
    let odd = project.root().join(OsStr::from_bytes(b"caf\xe9"));
    fs::write(&odd, "").unwrap();
    symlink("../real/case", project.path("t/b")).unwrap();
    let recording = project.record(&sandbox(), SCRIPTS).unwrap();
    assert_eq!(cause(&project, recording.dependencies(), SCRIPTS), "");
    for name in ["real/case", "moved/data"] {
        let cause = cause_with(&project, &recording, SCRIPTS, name, Some("x"));
        assert_eq!(cause, format!("{name} has changed"));
    }
    fs::write(odd, "x").unwrap();
    assert_eq!(cause(&project, recording.dependencies(), SCRIPTS), "caf\u{fffd} has changed");
}

#[test]
fn a_recording_that_does_not_list_its_dependencies_depends_on_the_whole_tree() {
    let project = Project::new(&[("main.c", ECHO), ("t/a", "echo2 a")]);
    project.record(&sandbox(), SCRIPTS).unwrap();
    fs::remove_file(project.path(".ferry/recording/dependencies.json")).unwrap();
    let recording = Recording::load(&project.path(".ferry/recording")).unwrap().unwrap();
    assert_eq!(cause(&project, recording.dependencies(), SCRIPTS), "");
    assert_ne!(cause_with(&project, &recording, SCRIPTS, "README", Some("")), "");
}
