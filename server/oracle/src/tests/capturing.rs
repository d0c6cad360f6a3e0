use ferry_model::case::Exit;

use super::*;
use crate::{Artifacts, Origin, Runner, compare};

const MAKE: &str = "[program]\nname = 'echo2'\nbuild = 'make'\nbinary = 'prog'\n";

/// The object depends on a system header, which is newer than the files of an ordinary case.
const RULES: &str = "prog: main.o\n\tcc main.o -o prog\nmain.o: /usr/include/stdio.h\n";

fn capture(command: &str) -> String {
    format!("[[tests]]\ncapture = '{command}'\n")
}

/// The name of each captured call, and what it prints.
fn calls(recording: &Recording) -> Vec<String> {
    let captured = recording.cases.iter().filter(|case| case.origin == Origin::Captured);
    let printed = |case| recording.expected(case).unwrap().stdout;
    captured.map(|it| format!("{}: {}", it.case.name, text(&printed(it)).trim_end())).collect()
}

#[test]
fn each_call_of_a_suite_stands_alone_and_is_the_same_in_every_recording() {
    let script = r#"set -e
        here=$(pwd)
        work=$(mktemp -d)
        echo temporary >$work/data
        "$here/prog" @$work/data
        "$here/prog" @$here/t/input
        ./prog - <t/input
        printf 'one\ntwo\n' | while read word; do ./prog $word; done
        echo piped | env -i ./prog - 2>/dev/null
        date +%N >unrelated
        cd $work; echo near >near; MODE=x echo2 @near"#;
    let makefile = format!("{RULES}check: prog\n\t./prog direct\n\tsh t/all.sh\n");
    let project = Project::new(&[
        ("main.c", ECHO),
        ("Makefile", &makefile),
        ("t/all.sh", script),
        ("t/input", "given\n"),
    ]);
    let mut digests = Vec::new();
    for sandbox in sandboxes() {
        let recording =
            project.record(&sandbox, &format!("{MAKE}{}", capture("make check"))).unwrap();
        assert_eq!(
            calls(&recording),
            [
                "Makefile@direct: direct",
                "t/all.sh@data: temporary",
                "t/all.sh@input: given",
                "t/all.sh@-_input: given",
                "t/all.sh@one: one",
                "t/all.sh@two: two",
                "t/all.sh@-_piped.e4e0: piped",
                "t/all.sh@near: near",
            ]
        );
        let near = &recording.case("t/all.sh@near").unwrap().case;
        assert_eq!((&*near.cwd, &*near.command), (".tmp/1", "echo2 @near"));
        assert_eq!(near.env, [("MODE".to_owned(), "x".to_owned())].into());
        digests.push(recording.cases.iter().map(|it| it.digest.clone()).collect::<Vec<_>>());

        // The whole suite judges the program that is under test, which make leaves in its place.
        let whole = recording.case("make check").unwrap();
        let expected = recording.expected(whole).unwrap();
        let runner = Runner::new(&sandbox, &recording);
        let fails = |program: &Artifacts| {
            compare(&whole.case, &expected, &runner.run(program, &whole.case).unwrap().outcome)
        };
        assert_eq!(fails(&recording.artifacts().unwrap()), None);
        assert!(fails(&Artifacts::new(b"#!/bin/sh\necho wrong".as_slice())).is_some());
    }
    assert!(digests.iter().all(|each| *each == digests[0]));
}

#[test]
fn ctest_and_meson_are_watched_like_any_other_suite() {
    let cmake = "cmake_minimum_required(VERSION 3.10)\nproject(p C)\nenable_testing()\n\
                 add_executable(prog main.c)\nadd_test(NAME a COMMAND prog hello)\n";
    let meson = "project('p', 'c')\np = executable('prog', 'main.c')\n\
                 test('a', p, args: 'hello')\ntest('b', p, args: 'again')\n";
    let project =
        Project::new(&[("main.c", ECHO), ("CMakeLists.txt", cmake), ("meson.build", meson)]);
    let record = |build: &str, command: &str| {
        let program = format!("[program]\nname = 'p'\nbuild = '{build}'\nbinary = 'b/prog'\n");
        let recording = project.record(&sandbox(), &(program + &capture(command))).unwrap();
        assert_eq!(recording.case(command).unwrap().exit, Exit::Code(0));
        let mut calls = calls(&recording);
        calls.sort();
        calls
    };
    assert_eq!(
        record("cmake -B b && cmake --build b", "ctest --test-dir b"),
        ["CMakeLists.txt@hello: hello"]
    );
    assert_eq!(
        record("meson setup b && meson compile -C b", "meson test -C b --no-rebuild"),
        ["meson.build@again: again", "meson.build@hello: hello"]
    );
}

#[test]
fn a_suite_that_misses_or_rebuilds_the_program_is_refused() {
    let makefile = format!("{RULES}none:\n\t@echo ok\nanew:\n\tcc main.c -o prog\n\t./prog\n");
    let project = Project::new(&[("main.c", ECHO), ("Makefile", &makefile)]);
    let error =
        |table: &str| project.record(&sandbox(), &format!("{MAKE}{table}")).unwrap_err().message;
    assert_eq!(error(&capture("make none")), "`make none` never calls prog (exit status 0)\nok");
    assert_eq!(error(&capture("make anew")), "`make anew` builds the program again");
    let as_a_driver = error("[[tests]]\nfiles = 'Makefile'\nrun = 'make -s anew'");
    assert!(as_a_driver.contains("Makefile: it builds prog again"), "{as_a_driver}");
}

#[test]
fn a_call_keeps_the_name_by_which_it_was_made() {
    let main = "#include <stdio.h>\nint main(int n, char **v) { return puts(v[0]) < 0; }";
    let script = "set -e; ln -s prog own; for name in prog hard soft own; do\n\
                  [ $(./$name) = ./$name ]; done";
    let project = Project::new(&[("main.c", main), ("all", script)]);
    let toml = "[program]\nname = 'p'\nbinary = 'prog'\n\
        build = 'cc main.c -o prog && ln prog hard && ln -s prog soft'\n\
        [[tests]]\ncapture = 'sh all'\n\
        [[tests]]\nfiles = 'main.c'\nrun = './hard; ./soft'\nsplit = true";
    let recording = project.record(&sandbox(), toml).unwrap();
    let calls =
        recording.cases.iter().filter(|it| matches!(it.origin, Origin::Call | Origin::Captured));
    let printed: Vec<u8> =
        calls.flat_map(|call| recording.expected(call).unwrap().stdout).collect();
    assert_eq!(text(&printed), "./prog\n./hard\n./soft\n./own\n./hard\n./soft\n");
}
