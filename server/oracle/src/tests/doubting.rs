use super::*;
use crate::DoubtKind;
use crate::c::{self, Flavor};

#[test]
fn cases_that_record_the_wrong_thing_are_named() {
    let project = Project::new(&[
        ("main.c", ECHO),
        ("t/own", "echo2 a"),
        ("t/installed", "/bin/echo a"),
        ("fail/a", "echo2 a; echo error: function square not defined >&2"),
        ("fail/b", "echo2 b; echo error: function negate not defined >&2"),
        ("differ/a", "echo2 a; echo no such file >&2; exit 1"),
        ("differ/b", "echo2 b; echo syntax error at line 3 >&2; exit 1"),
        ("in/a.t", "#!/usr/bin/perl\n"),
        ("in/b.c", "int main(void) { return 0; }\n"),
        ("in/c.md", "c\n"),
        ("in/c.html", "c\nend\n"),
    ]);
    let toml = format!(
        "{SCRIPTS}[[tests]]\nfiles = 'fail/*'\nrun = 'sh {{file}}'\n\
         [[tests]]\nfiles = 'differ/*'\nrun = 'sh {{file}}'\n\
         [[tests]]\nfiles = 'in/*'\nrun = '{{bin}} - end <{{file}}'"
    );
    let summary = project.record(&sandbox(), &toml).unwrap().summary;
    assert_eq!(summary.idle, ["t/installed"]);
    let doubts: Vec<_> = summary.doubts.iter().map(|it| (it.kind, it.cases.join(" "))).collect();
    assert_eq!(
        doubts,
        [
            (DoubtKind::FailAlike, "fail/a fail/b".to_owned()),
            (DoubtKind::Scripts, "in/a.t".to_owned()),
            (DoubtKind::CTests, "in/b.c".to_owned()),
            (DoubtKind::ExpectedOutputs, "in/c.html".to_owned()),
        ]
    );
    let messages: Vec<_> = summary.warnings().into_iter().map(|it| it.message).collect();
    assert!(messages.contains(&"the program under test never ran in 1 case".to_owned()));
    assert!(messages[0].starts_with("all 2 cases of a table fail alike"), "{messages:?}");
}

#[test]
fn a_failed_build_names_the_missing_library_or_the_other_make() {
    let project = Project::new(&[
        ("main.c", ECHO),
        ("needs.c", "#include <frob/nicate.h>\n"),
        ("Makefile", "PROG= prog\n.include <bsd.prog.mk>\n"),
    ]);
    let hint = |build: &str| {
        let config = config(&format!("[program]\nname = 'p'\nbuild = '{build}'\nbinary = 'prog'"));
        let unchanged = tree::Overlay::new();
        let built =
            c::build(&sandbox(), &config.program, project.root(), &unchanged, Flavor::Quick);
        built.unwrap().unwrap_err().error.hint.unwrap()
    };
    assert!(hint("cc needs.c").starts_with("install the library that has frob/nicate.h,"));
    assert!(hint("cc main.c -lfrob").starts_with("install the library libfrob,"));
    assert!(hint("cc main.c -lasan_absent").contains("libasan-static"));
    assert!(hint("cc main.c libclang_rt.asan.a").contains("compiler-rt"));
    assert!(hint("make").starts_with("install bmake"));
}

#[test]
fn coverage_survives_every_way_out() {
    // Each way has a line of its own, and strict C keeps the compiler from noticing exec and fork.
    let main = r#"#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    switch (argv[1][0]) {
    case 'a': _exit(0);
    case 'b': execlp("true", "true", (char *)0); break;
    case 'c': if (!vfork()) _exit(0); wait(0); break;
    case 'd': if (fork()) { wait(0); break; }
        _Exit(0);
    case 'e': signal(SIGTERM, SIG_DFL); raise(SIGTERM); break;
    case 'f': if (signal(SIGPIPE, SIG_IGN) != SIG_DFL) return 9;
        pause();
    }
    return 0;
}
"#;
    let project = Project::new(&[("main.c", main)]);
    let table = |run: &str| format!("[[tests]]\nfiles = 'main.c'\nrun = '{run}'\nsplit = false\n");
    let mut tables =
        ["{bin} a", "{bin} b", "{bin} c", "{bin} d", "{bin} e; :", "{bin} f"].map(table);
    tables[5] += "signals = ['INT']";
    for compiler in compilers() {
        let build = format!("{compiler} -std=c99 main.c -o prog");
        let program = format!("[program]\nname = 'p'\nbuild = '{build}'\nbinary = 'prog'\n");
        let recording = project.record(&sandbox(), &(program + &tables.concat())).unwrap();
        assert_eq!(recording.summary.set_aside, []);
        assert_eq!(recording.summary.idle, [""; 0]);
        // Clang's counters are inexact in a function that does not return.
        if compiler == "gcc" {
            for (case, line) in recording.cases.iter().zip([8, 9, 17, 12, 13, 15]) {
                let lines = &recording.coverage(case).unwrap().0["main.c"];
                assert!(lines.contains(&line), "{}: {lines:?}", case.case.command);
            }
        }
    }
}
