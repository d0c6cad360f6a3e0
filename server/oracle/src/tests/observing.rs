//! What a caller controls and sees beyond the streams' bytes. Scripts stand in for the C and its ports.

use std::ops::ControlFlow;

use ferry_model::caller::{Caller, Signal, Sink};
use ferry_model::case::{Bytes, Case, Exit, Outcome};
use ferry_model::config::Aspect;

use super::*;
use crate::c::Flavor;
use crate::{Artifacts, Runner, compare};

/// A runner for a project with the files `t/a` and `d/f`, and the empty folder `old`.
struct World {
    _project: Project,
    runner: Runner,
}

impl World {
    fn new(sandbox: &Sandbox) -> Self {
        let project = Project::new(&[("main.c", ECHO), ("t/a", "echo2 a"), ("d/f", "f\n")]);
        fs::create_dir(project.path("old")).unwrap();
        let runner = Runner::new(sandbox, &project.record(sandbox, SCRIPTS).unwrap());
        Self { _project: project, runner }
    }

    fn run(&self, case: &Case, program: &str) -> Outcome {
        self.runner.run(&script(program), case).unwrap().outcome
    }

    /// The first way in which `port` does not do what `c` does, or nothing.
    fn difference(&self, case: &Case, c: &str, port: &str) -> String {
        let mismatch = compare(case, &self.run(case, c), &self.run(case, port));
        mismatch.map(|mismatch| mismatch.summary).unwrap_or_default()
    }
}

fn script(text: &str) -> Artifacts {
    Artifacts::new(format!("#!/bin/sh\n{text}").into_bytes())
}

fn call(stdin: impl AsRef<[u8]>, caller: Caller) -> Case {
    Case { stdin: Bytes(stdin.as_ref().into()), caller, ..Case::new("", "./prog") }
}

fn ignoring(aspects: impl IntoIterator<Item = Aspect>, case: &Case) -> Case {
    let mut case = case.clone();
    case.relax.ignore.extend(aspects);
    case
}

#[test]
fn each_effect_on_files_is_seen_and_only_its_own_relaxation_hides_it() {
    use Aspect::{Kinds, Modes, TemporaryFiles, Times};
    let rows = [
        (Modes, "umask 77; echo >key", "echo >key", "key has mode 0644, expected 0600"),
        (Modes, "chmod 0 d/f", "", "d/f has mode 0644, expected 0000"),
        (Modes, "", "chmod 700 d", "d has mode 0700, expected 0755"),
        (Modes, "ln t/a b; chmod 400 b", "ln t/a b; chmod 0 b", "b has mode 0000, expected 0400"),
        (Times, "touch -d @1.5 n", "touch n", "n is dated now, expected @1.500000000"),
        (Times, "touch d/f", "", "d/f is dated @1577836800, expected now"),
        (Times, "touch n; touch -a -d @7 n", "touch n", "n has the access time now, expected @7"),
        (Kinds, "mkdir new", "", "new is absent, expected a folder"),
        (Kinds, "rmdir old", "", "old is a folder, expected absent"),
        (Kinds, "mkfifo p", "", "p is absent, expected a fifo"),
        (Kinds, "ln -s x l", "printf x >l", "l is a file, expected a link"),
        (Kinds, "echo >a; ln a b", "echo >a; cp a b", "a has a link count of 1, expected 2"),
        (TemporaryFiles, "echo >$HOME/.rc", "", "/tmp/.rc is absent, expected a file"),
        (TemporaryFiles, "echo 1 >~/x", "echo 2 >~/x", r#"/tmp/x line 1: expected "1", got "2""#),
    ];
    for sandbox in sandboxes() {
        let world = World::new(&sandbox);
        let case = call("", Caller::default());
        for (aspect, c, port, summary) in rows {
            let expected = world.run(&case, c);
            let actual = world.run(&case, port);
            let others =
                [Modes, Times, Kinds, TemporaryFiles].into_iter().filter(|it| *it != aspect);
            let mismatch = compare(&ignoring(others, &case), &expected, &actual);
            assert_eq!(mismatch.map(|it| it.summary).as_deref(), Some(summary));
            assert_eq!(compare(&ignoring([aspect], &case), &expected, &actual), None, "{c}");
            assert_eq!(compare(&case, &expected, &world.run(&case, c)), None, "{c}");
        }
        let lossy = world.difference(&case, r"echo >$(printf 'n\377')", "echo >n\u{fffd}");
        assert_eq!(lossy, "n\u{fffd} is a file, expected absent");
        let by_way_of_scratch = "echo x >d/tmp; mv d/tmp d/f; mktemp | xargs rm";
        assert_eq!(world.difference(&case, "echo x >d/f", by_way_of_scratch), "");
    }
}

#[test]
fn a_caller_sets_up_files_and_variables_for_one_case_only() {
    let caller = Caller {
        umask: Some(0o077),
        unset: ["HOME".into()].into(),
        folders: ["x/y".into()].into(),
        links: [("l", "nowhere"), ("t/a", "../d/f"), ("d", "t"), ("../../out", "t")]
            .map(|(path, target)| (path.into(), target.into()))
            .into(),
        modes: [("d/f".into(), 0), ("old".into(), 0o500), ("l".into(), 0), ("no".into(), 0)].into(),
        times: [("d/f".into(), 5), ("d".into(), 6)].into(),
        ..Caller::default()
    };
    let look = "umask; echo ${HOME+set}; stat -c '%n %F %a %Y' d d/f l old t/a x/y; cat d/f";
    for sandbox in sandboxes() {
        let world = World::new(&sandbox);
        let usual = world.run(&call("", Caller::default()), look);
        let outcome = world.run(&call("", caller.clone()), look);
        let seen = "0077\n\nd directory 755 6\nd/f regular file 0 5\n\
            l symbolic link 777 1577836800\nold directory 500 1577836800\n\
            t/a symbolic link 777 1577836800\nx/y directory 755 1577836800\n";
        assert_eq!(text(&outcome.stdout), seen);
        assert_eq!(text(&outcome.stderr), "cat: d/f: Permission denied\n");
        assert!(outcome.effects.entries.is_empty(), "{outcome:?}");
        world.run(&call("", caller.clone()), "rm -f d/f l; rmdir old");
        assert_eq!(world.run(&call("", Caller::default()), look), usual);
    }
}

#[test]
fn stdin_must_be_left_unread_unless_a_buffer_explains_it() {
    let world = World::new(&sandbox());
    let case = call("line\n".repeat(200_000), Caller::default());
    let reads = |bytes| format!("head -c {bytes} >/dev/null");
    let rows = [
        (0, 8192, "read 8192 bytes of stdin, expected 0"),
        (5, 8192, "read 8192 bytes of stdin, expected 5"),
        (4096, 8192, ""),
        (4096, 5, ""),
        (4096, 1_000_000, "read 1000000 bytes of stdin, expected 4096"),
        (1_000_000, 8192, "read 8192 bytes of stdin, expected 1000000"),
    ];
    for (c, port, summary) in rows {
        assert_eq!(world.difference(&case, &reads(c), &reads(port)), summary);
    }
    assert_eq!(world.difference(&ignoring([Aspect::StdinRead], &case), "", "cat >/dev/null"), "");
}

#[test]
fn an_answer_must_arrive_before_more_input_unless_a_buffer_sent_it() {
    let answers = "while read x; do echo $x; done";
    let holds_back = "x=$(cat); echo \"$x\"";
    for sandbox in sandboxes() {
        let world = World::new(&sandbox);
        let case = call("a\nb\n", Caller { pauses: [0, 2].into(), ..Caller::default() });
        let late = r#"waits for more input after 2 bytes, before "a" has arrived on stdout"#;
        assert_eq!(world.difference(&case, answers, holds_back), late);
        assert_eq!(world.difference(&case, holds_back, answers), "");
        assert_eq!(world.difference(&case, answers, "sleep 0.05; cat | cat"), "");
        assert_eq!(world.difference(&ignoring([Aspect::Flushing], &case), answers, holds_back), "");
        assert_eq!(text(&world.run(&case, "dd count=1 status=none").stdout), "a\n");

        let block = "head -c 4096 /dev/zero";
        let [early, at_the_end] = [format!("{block}; cat >f"), format!("cat >f; {block}")];
        assert_eq!(world.difference(&case, &early, &at_the_end), "");
        let prompt = world.difference(&case, "printf ? >&2; cat >f", "cat >f; printf ? >&2");
        assert!(prompt.ends_with("has arrived on stderr"), "{prompt}");
    }
}

#[test]
fn stdout_may_overtake_stderr_on_a_pipe_but_not_fall_behind() {
    let world = World::new(&sandbox());
    let flushed = "echo out; echo err >&2";
    let buffered = "echo err >&2; echo out";
    let case = call("", Caller { one_pipe: true, ..Caller::default() });
    let behind = r#"with 2>&1, stderr line 1 comes before stdout's "out", expected after it"#;
    assert_eq!(world.difference(&case, flushed, buffered), behind);
    assert_eq!(world.difference(&case, buffered, flushed), "");
    assert_eq!(world.difference(&ignoring([Aspect::StreamOrder], &case), flushed, buffered), "");

    let case = call("", Caller { terminal: true, ..case.caller });
    let ahead = r#"with 2>&1, stderr line 1 comes after stdout's "out", expected before it"#;
    assert_eq!(world.difference(&case, buffered, flushed), ahead);
}

#[test]
fn a_terminal_delivers_any_bytes_and_ends_as_often_as_it_is_read() {
    let stdin: Vec<u8> = (0..=255).chain([b'x'; 9000]).chain(*b"\nno newline").collect();
    let program = "[ -t 0 -a -t 1 -a -t 2 ] && echo $TERM $(stty size </dev/tty) >&2; cat; cat";
    for sandbox in sandboxes() {
        let case = call(&stdin, Caller { terminal: true, ..Caller::default() });
        let outcome = World::new(&sandbox).run(&case, program);
        assert_eq!((outcome.exit, text(&outcome.stderr)), (Exit::Code(0), "xterm 24 80\n"));
        assert_eq!(Bytes(outcome.stdout), case.stdin);
    }
}

#[test]
fn signals_come_once_the_program_waits_and_are_no_crash() {
    for sandbox in sandboxes() {
        let world = World::new(&sandbox);
        let signals = vec![Signal::Usr1, Signal::Int];
        let case = call("a\n", Caller { signals, ..Caller::default() });
        let outcome = world.run(&case, "trap 'echo got $x' USR1; read x; read y; read y; echo end");
        assert_eq!((outcome.exit, text(&outcome.stdout)), (Exit::Code(130), "got a\n"));

        let to =
            |stdout| world.run(&call("", Caller { stdout, ..Caller::default() }), "exec seq 3");
        assert_eq!(to(Sink::Closed).exit, Exit::Code(141));
        assert!(text(&to(Sink::Full).stderr).contains("No space left"));
    }
}

/// Answers each line at once with `flush`, and makes a file of a new name with `temp`.
const ANSWERS: &str = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
    char line[99], name[999];
    while (fgets(line, sizeof line, stdin)) {
        fputs(line, stdout);
        if (argv[1][0] == 'f')
            fflush(stdout);
    }
    sprintf(name, "%s/XXXXXX", getenv("TMPDIR"));
    if (argv[1][0] == 't')
        mkstemp(name);
    fputs("done\n", stderr);
}
"#;

#[test]
fn a_given_case_is_watched_where_the_c_flushes_and_keeps_what_the_c_repeats() {
    let project = Project::new(&[
        ("main.c", ANSWERS),
        ("buffer", "a\nb\n"),
        ("flush", "a\nb\n"),
        ("temp", "a\n"),
    ]);
    let table =
        "[[tests]]\nfiles = ['buffer', 'flush', 'temp']\nrun = '{bin} {file}'\nstdin = '{file}'";
    let recording = project.record(&sandbox(), table).unwrap();
    let unsteady = &recording.summary.unsteady;
    assert_eq!((unsteady.len(), &*unsteady[0].case, &*unsteady[0].reason), (1, "temp", "/tmp"));
    assert_eq!(recording.cases[2].unsteady, [Aspect::TemporaryFiles].into());
    assert_eq!(recording.cases[0].watched().caller, Caller::default());

    let runner = Runner::new(&sandbox(), &recording);
    let all: Vec<_> = recording.cases.iter().collect();
    let failures = |port: &Artifacts| -> Vec<String> {
        let failed =
            runner.check(&recording, port, &all, |_, _| ControlFlow::Continue(())).unwrap();
        failed.iter().map(|(it, how)| format!("{}: {}", it.case.name, &how.summary[..9])).collect()
    };
    assert!(failures(&recording.artifacts().unwrap()).is_empty());
    assert!(failures(&script("cat; echo done >&2")).is_empty());
    assert_eq!(failures(&script("sort; echo done >&2")), ["flush: waits for"]);
    assert_eq!(failures(&script("echo done >&2; cat")), ["flush: with 2>&1"]);
}

#[test]
fn a_table_sets_how_its_cases_are_called() {
    let project =
        Project::new(&[("main.c", ECHO), ("t/a", "umask; echo $TERM ${TZ-none}; echo2 -")]);
    let keys = "umask = '027'\nunset = ['TZ']\nterminal = true\nsignals = ['TERM']";
    let recording = project.record(&sandbox(), &format!("{SCRIPTS}{keys}")).unwrap();
    let expected = recording.expected(&recording.cases[0]).unwrap();
    assert_eq!((expected.exit, text(&expected.stdout)), (Exit::Code(143), "0027\nxterm none\n"));
}

#[test]
fn a_program_that_prints_its_environment_never_shows_ferrys_variables() {
    let c = r#"#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv, char **environment) {
    while (*environment)
        puts(*environment++);
    return getenv("ASAN_OPTIONS") != NULL;
}
"#;
    let project = Project::new(&[("main.c", c), ("t/a", "")]);
    for sandbox in sandboxes() {
        let recording =
            project.record(&sandbox, "[[tests]]\nfiles = 't/*'\nrun = '{bin}'").unwrap();
        let printed = recording.expected(&recording.cases[0]).unwrap().stdout;
        let names: Vec<_> = text(&printed).lines().filter_map(|it| it.split('=').next()).collect();
        assert_eq!(names, ["HOME", "LC_ALL", "PATH", "PWD", "TMPDIR", "TZ"]);
    }
}

#[test]
fn a_report_has_the_log_of_every_process() {
    let c = "int main(int n, char **a) { return n > 1 ? 1 << (30 + n) : n + 2147483647; }";
    let project = Project::new(&[("main.c", c), ("t/a", "echo2; echo2 shift; true")]);
    let recording = project.record(&sandbox(), SCRIPTS).unwrap();
    let source = recording.source();
    let built =
        crate::c::build(&sandbox(), &recording.program, &source, &[].into(), Flavor::Sanitized);
    let sanitized = built.unwrap().unwrap().binary;
    let run = Runner::new(&sandbox(), &recording).run(&sanitized, &recording.cases[0].case);
    let report = run.unwrap().sanitizer.unwrap();
    let place = |error| report.find(error).unwrap_or_else(|| panic!("no {error} in {report}"));
    assert!(place("signed integer overflow") < place("shift exponent"));
}

#[test]
fn a_recording_of_an_earlier_release_opens_and_holds_a_port_to_no_effect() {
    let project = Project::new(&[("main.c", ECHO), ("t/a", "echo2 a; mkdir new")]);
    let new = project.record(&sandbox(), SCRIPTS).unwrap();
    let path = project.path(".ferry/recording/cases.json");
    let mut stored: serde_json::Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    stored[1][1][0]["expected"].as_object_mut().unwrap().remove("effects").unwrap();
    fs::write(&path, stored.to_string()).unwrap();

    let old = Recording::load(&project.path(".ferry/recording")).unwrap().unwrap();
    assert_eq!((old.lacks_effects(), new.lacks_effects()), (true, false));
    let case = &old.cases[0];
    let run = Runner::new(&sandbox(), &old).run(&old.artifacts().unwrap(), &case.case).unwrap();
    assert_eq!(compare(&case.case, &old.expected(case).unwrap(), &run.outcome), None);
}
