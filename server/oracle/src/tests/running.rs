use std::ops::ControlFlow;

use ferry_model::case::{Bytes, Case, Exit, Outcome};

use super::*;
use crate::{Artifacts, Runner, compare};

fn recorded(sandbox: &Sandbox) -> (Project, Recording, Runner) {
    let project =
        Project::new(&[("main.c", ECHO), ("t/a", "a\n"), ("t/b", "b\n"), ("d/e/f", "f\n")]);
    let recording =
        project.record(sandbox, "[[tests]]\nfiles = 't/*'\nrun = '{bin} @{file}'").unwrap();
    let runner = Runner::new(sandbox, &recording);
    (project, recording, runner)
}

#[test]
fn whatever_a_case_does_the_next_sees_the_same_world() {
    let look = Case::new(
        "look",
        "ls -lRA --full-time . ../bin ../tmp | grep -v '^total'; cat t/* d/e/f; umask; env | sort",
    );
    let deeds = [
        ("echo x >t/a; echo y >new", "new=y\n t/a=x\n"),
        ("echo a >t/a; touch t/b d; chmod 0 d/e/f d/e", ""),
        ("rm -r d", "d/e/f removed"),
        ("mv d moved; echo g >moved/e/g", "d/e/f removed moved/e/f=f\n moved/e/g=g\n"),
        ("rm -r d; ln -s t d", "d=t d/e/f removed"),
        ("ln t/a d/link; echo x >>d/link", "d/link=a\nx\n t/a=a\nx\n"),
        ("mkfifo t/pipe; echo x >$TMPDIR/left; rm ../bin/echo2", ""),
        ("rm prog", "prog removed"),
        ("chmod 500 $TMPDIR ..", ""),
        ("echo x >d/e/f", "d/e/f=x\n"),
    ];
    for sandbox in sandboxes() {
        let (_project, recording, runner) = recorded(&sandbox);
        let binary = recording.artifacts().unwrap();
        let run = |case: &Case| runner.run(&binary, case).unwrap().outcome;
        let world = run(&look);
        assert!(text(&world.stdout).contains("2020-01-01 00:00:00.000000000 +0000 a\n"));
        assert!(text(&world.stdout).contains("\nPWD=/ferry/project\n"));
        for (deed, wanted) in deeds {
            let files = run(&Case::new("deed", deed)).files.into_iter().map(|file| match file {
                (path, Some(bytes)) => format!("{path}={}", text(&bytes)),
                (path, None) => format!("{path} removed"),
            });
            assert_eq!(files.collect::<Vec<_>>().join(" "), wanted, "{deed}");
            assert_eq!(compare(&look, &world, &run(&look)), None, "after {deed}");
        }
        let carried = [("t/a", "mine\n"), ("x/y/z", "z\n")];
        let files = carried.map(|(path, text)| (path.to_owned(), Bytes(text.into()))).into();
        let mut case =
            Case { files, stdin: Bytes(b"in".into()), ..Case::new("", "echo2 @t/a @x/y/z -") };
        let outcome = run(&case);
        assert_eq!((text(&outcome.stdout), outcome.files.len()), ("mine\nz\nin", 0));
        assert_eq!(compare(&look, &world, &run(&look)), None);
        case.files.insert("../../out".into(), Bytes::default());
        assert!(runner.run(&binary, &case).unwrap_err().message.contains("not inside the project"));
    }
}

#[test]
fn a_port_reaches_neither_the_c_nor_the_expected_results() {
    for sandbox in sandboxes() {
        let (project, recording, runner) = recorded(&sandbox);
        let all: Vec<_> = recording.cases.iter().collect();
        let check = |binary: &Artifacts| {
            let failures = runner.check(&recording, binary, &all, |_, _| ControlFlow::Continue(()));
            failures
                .unwrap()
                .into_iter()
                .map(|(case, _)| case.case.name.clone())
                .collect::<Vec<_>>()
        };
        assert!(check(&recording.artifacts().unwrap()).is_empty());
        assert_eq!(check(&Artifacts::new(b"#!/bin/sh\necho a".as_slice())), ["t/b"]);

        let port = format!(
            "#!/bin/sh\ncat '{}'/*; grep -rl 'EL[F]' ..",
            project.path(".ferry/recording").display()
        );
        let run = runner.run(&Artifacts::new(port.as_bytes()), &all[0].case).unwrap();
        assert_eq!(text(&run.outcome.stdout), "");
    }
}

#[test]
fn a_run_of_many_stops_when_told() {
    let (_project, recording, runner) = recorded(&sandbox());
    let mut seen = 0;
    let each = |_, _| {
        seen += 1;
        ControlFlow::Break(())
    };
    runner.run_all(&recording.artifacts().unwrap(), &[&recording.cases[0].case; 50], each).unwrap();
    assert_eq!(seen, 1);
}

fn printing(stdout: &[u8]) -> Outcome {
    Outcome { stdout: stdout.into(), ..Outcome::new(Exit::Code(0)) }
}

#[test]
fn a_mismatch_shows_every_byte() {
    let case = Case::new("", "");
    let mismatch = compare(&case, &printing(b"a\nb\nc\n"), &printing(b"a\nb\r\n\xe9\x1b")).unwrap();
    assert_eq!(mismatch.summary, r#"stdout line 2: expected "b", got "b\r""#);
    let diff = "stdout, from line 1 (- expected, + actual):\n a\n-b\n-c\n+b\\r\n+\\xe9\\u{1b} (no newline)\n";
    assert_eq!(mismatch.diff, diff);

    let long =
        compare(&case, &printing(&b"a\n".repeat(9999)), &printing(&b"b\n".repeat(9999))).unwrap();
    assert!(long.diff.lines().count() < 25 && long.diff.contains("+b"));
    let stopped =
        compare(&case, &printing(b""), &Outcome { exit: Exit::TimedOut, ..printing(b"") }).unwrap();
    assert_eq!((&*stopped.summary, stopped.transient), ("timed out, expected exit status 0", true));
}

#[test]
fn each_relaxation_allows_its_own_difference_and_no_other() {
    let expected = printing(b"0x55d0c0ffee10\n2026-01-02 03:04:05, 1.5 ms\nin /a/b.c\n7/8/9\n");
    let with = |from: &str, to: &str| printing(text(&expected.stdout).replace(from, to).as_bytes());
    let rows = [
        ("filters = ['addresses']", with("c0ffee", "decade")),
        ("filters = ['times']", with("02 03:04:05, 1.5", "09 13:14:15, 22")),
        ("filters = ['paths']", with("/a/b.c", "/x/y/z")),
        (r"filters = ['^\d/\d']", with("7/8", "1/2")),
        ("unordered = true", with("in /a/b.c\n7/8/9\n", "7/8/9\nin /a/b.c\n")),
        ("ignore_stderr = true", Outcome { stderr: b"x".into(), ..expected.clone() }),
        (
            "ignore_files = ['*.log']",
            Outcome { files: [("a.log".into(), None)].into(), ..expected.clone() },
        ),
    ];
    for (allowed, (relax, _)) in rows.iter().enumerate() {
        let relax = config(&format!("{SCRIPTS}[[tests.relax]]\n{relax}")).tests[0].relax[0].clone();
        let case = Case { relax, ..Case::new("", "") };
        for (index, (name, actual)) in rows.iter().enumerate() {
            assert_eq!(
                compare(&case, &expected, actual).is_none(),
                index == allowed,
                "{name} {case:?}"
            );
        }
    }
}

#[test]
fn all_the_artifacts_are_swapped_together() {
    let project = Project::new(&[("main.c", ECHO), ("data", "old "), ("t/a", "echo2 a")]);
    let recording = project.record(&sandbox(), SCRIPTS).unwrap();
    let runner = Runner::new(&sandbox(), &recording);
    let path = |name: &str| name.to_owned().try_into().unwrap();
    let alone = crate::Artifacts::new(b"#!/bin/sh\ncat data; lib/tool".as_slice());
    let with_tool = |script: &str| alone.clone().with_file(&path("lib/tool"), script.as_bytes());
    let first = with_tool("echo one").with_file(&path("data"), b"new ".as_slice());
    let second = with_tool("echo two");
    for (artifacts, printed) in [(&first, "new one\n"), (&second, "old two\n"), (&alone, "old ")] {
        let outcome = runner.run(artifacts, &recording.cases[0].case).unwrap().outcome;
        assert_eq!(text(&outcome.stdout), printed);
        assert!(outcome.files.is_empty());
    }
}
