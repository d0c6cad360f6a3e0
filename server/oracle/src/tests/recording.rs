use super::*;
use crate::{Origin, Remark, Summary};

fn lines(remarks: &[Remark]) -> Vec<String> {
    remarks.iter().map(|Remark { case, reason }| format!("{case}: {reason}")).collect()
}

#[test]
fn cases_that_cannot_judge_are_set_aside_and_doubtful_ones_are_named() {
    let project = Project::new(&[
        ("main.c", ECHO),
        ("t/clock", "date +%s"),
        ("t/crashes", "kill -SEGV $$"),
        ("t/good", "echo2 hello"),
        ("t/missing", "echo2 a; no-such-tool"),
        ("t/silent", "echo2 a >/dev/null"),
        ("t/size", "wc -c <prog"),
        ("t/writes", "echo2 a >out"),
        ("hangs", "sleep 600"),
    ]);
    let hangs = "[[tests]]\nfiles = 'hangs'\nrun = 'sh {file}'\ntimeout = '200ms'";
    let summary = project.record(&sandbox(), &format!("{SCRIPTS}{hangs}")).unwrap().summary;
    let wanted = [
        "t/clock: varies between two builds: stdout line 1: expected \"1",
        "t/crashes: the C crashes",
        "t/size: varies between two builds",
        "hangs: timed out after 200ms",
    ];
    assert_eq!(summary.set_aside.len(), wanted.len());
    for (line, start) in lines(&summary.set_aside).iter().zip(wanted) {
        assert!(line.starts_with(start), "{line}");
    }
    assert_eq!((summary.cases, summary.weak.join(" ")), (4, "t/silent".to_owned()));
    assert_eq!(
        summary.suspect.iter().map(|remark| &remark.case).collect::<Vec<_>>(),
        ["t/missing"]
    );
    assert!(summary.warnings().iter().any(|warning| warning.message.contains("run only")));

    let error = project.record(&sandbox(), hangs).unwrap_err();
    assert_eq!(error.message, "no case is usable. hangs: timed out after 200ms");
    let kept = Summary::load(&project.path(".ferry/recording")).unwrap().unwrap();
    assert_eq!(kept.fingerprint, summary.fingerprint);
}

#[test]
fn a_project_with_no_cases_is_told_how_to_add_some() {
    let error = Project::new(&[]).record(&sandbox(), "").unwrap_err();
    assert!(error.hint.unwrap().contains("[[tests]]"));
}

#[test]
fn a_digest_changes_only_with_its_case() {
    let project = Project::new(&[("main.c", ECHO), ("t/a", "a"), ("t/b", "b")]);
    let digests = || {
        let recording =
            project.record(&sandbox(), "[[tests]]\nfiles = 't/*'\nrun = '{bin} {file}'");
        recording.unwrap().cases.into_iter().map(|case| case.digest).collect::<Vec<_>>()
    };
    let before = digests();
    project.write(&[("t/a", "changed"), ("main.c", &format!("\n{ECHO}"))]);
    let after = digests();
    assert!(before[0] != after[0] && before[1] == after[1]);
    project.write(&[("main.c", &ECHO.replace("puts(", "printf(\"%s!\", "))]);
    assert_ne!(digests()[1], after[1]);
}

#[test]
fn damage_is_noticed() {
    let project = Project::new(&[("main.c", ECHO)]);
    let recording =
        project.record(&sandbox(), "[[tests]]\nfiles = '*.c'\nrun = '{bin} a'").unwrap();
    let dir = project.path(".ferry/recording");
    fs::write(dir.join("results"), "b\n").unwrap();
    let error = recording.expected(&recording.cases[0]).unwrap_err();
    assert_eq!(error.message, "cannot read the recording: it is damaged");
    fs::write(dir.join("cases.json"), "[1,").unwrap();
    assert!(Recording::load(&dir).unwrap().is_none());
}

#[test]
fn a_driver_is_split_into_calls_that_stand_alone() {
    let driver = r#"echo first >data; echo unused >other
        ../prog @data >result
        echo second >data
        echo2 @data "it's"
        echo piped | echo2 -
        mkdir deep; cd deep; echo deeper >data
        MODE=x ../../prog @data "$(printf '\351')"
        echo2 same; echo2 same
        echo lost >$TMPDIR/away; echo2 @$TMPDIR/away"#;
    let project =
        Project::new(&[("main.c", ECHO), ("t/many", driver), ("t/few", "echo2 a; echo2 b")]);
    let toml = "[[tests]]\nfiles = 't/*'\ncwd = 't'\nrun = 'sh {file}'\n";
    for sandbox in sandboxes() {
        let recording = project.record(&sandbox, toml).unwrap();
        let origins: Vec<_> = recording.cases.iter().map(|case| case.origin).take(3).collect();
        assert_eq!(origins, [Origin::File, Origin::Driver, Origin::Call]);
        let calls = &recording.cases[2..];
        let printed = calls.iter().flat_map(|call| recording.expected(call).unwrap().stdout);
        assert_eq!(
            printed.collect::<Vec<_>>(),
            b"first\nsecond\nit's\npiped\ndeeper\n\xe9\nsame\n"
        );
        assert_eq!(
            (&*calls[1].case.name, &*calls[1].case.command),
            ("t/many@2", r"echo2 @data 'it'\''s'")
        );
        assert_eq!(calls[0].case.files.keys().collect::<Vec<_>>(), ["t/data"]);
        assert_eq!(calls[3].case.env, [("MODE".to_owned(), "x".to_owned())].into());
    }
    let calls = |split| {
        project.record(&sandbox(), &format!("{toml}split = {split}")).unwrap().summary.calls
    };
    assert_eq!((calls(true), calls(false)), (7, 0));
}

#[test]
fn the_projects_own_expectations_are_checked_and_hidden() {
    let project = Project::new(&[
        ("main.c", ECHO),
        ("t/right.sh", "echo2 a; echo b >&2; echo2 c"),
        ("t/right.out", "\u{feff}a\r\nc\r\n"),
        ("t/right.ok", "a\nb\nc\n"),
        ("t/right.rc", "0\r\n"),
        ("t/wrong.sh", "echo2 a"),
        ("t/wrong.out", "b\n"),
        (
            "v/a.json",
            "\u{feff}{\"argv\": [\"a b\", \"-\"], \"stdin\": \"c\", \"stdout\": {\"pattern\": \"^a b\\\\s+c$\", \"is_regex\": true}}",
        ),
        ("v/loud.json", r#"{"argv": ["a"]}"#),
        ("v/rc.json", r#"{"rc": 2.0}"#),
        ("v/ub.json", r#"{"has_ub": "overflow"}"#),
    ]);
    let toml = "[[tests]]\nfiles = 't/*.sh'\nrun = 'sh {file}'\n\
        expect = { stdout = '{stem}.out', output = '{stem}.ok', status = '{stem}.rc' }\n\
        [[tests]]\nfiles = 'v/*.json'\nrun = '{bin} {argv}'";
    let recording = project.record(&sandbox(), toml).unwrap();
    assert_eq!(
        lines(&recording.summary.disagreements),
        [
            "t/wrong.sh: stdout line 1: expected \"b\", got \"a\"",
            "v/loud.json: stdout line 1: expected nothing, got \"a\"",
            "v/rc.json: exit status 0, expected exit status 2",
        ]
    );
    assert_eq!(recording.cases.len(), 5);
    assert!(["t/right.out", "v/a.json"].iter().all(|file| !recording.stage().join(file).exists()));
}

#[test]
fn a_filter_makes_a_varying_case_usable() {
    let project = Project::new(&[("main.c", ECHO), ("t/a", "date +%T"), ("t/b", "date +%T")]);
    let toml = format!("{SCRIPTS}[[tests.relax]]\ncases = 't/a'\nfilters = ['times']");
    let recording = project.record(&sandbox(), &toml).unwrap();
    assert!(recording.case("t/a").is_some() && recording.case("t/b").is_none());
}
